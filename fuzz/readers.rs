//! Each reader, and what the product goes on to do with what it has read.

use std::fs;
use std::io::sink;
use std::path::{Path, PathBuf};

use tunewright::analysis::{Analysis, Numbering, Settings, Sweep, Tables};
use tunewright::dispatch::{Dispatcher, Language};
use tunewright::formats::Single::{Clblast, Cltune, Header, KernelTuner, T4};
use tunewright::formats::{self, Found, Measured, ck, ml, winners::Winners};
use tunewright::plugin::Protocol;
use tunewright::prediction::{self, Grouping};
use tunewright::report::{self, Contents, Folder, PlotFormat};
use tunewright::search::{Advice, Method};
use tunewright::simulation::{Recorded, Simulation};
use tunewright::space::expr::{Expr, Scope};
use tunewright::spec::{self, Budget, Experiment, Overrides, Subject, Template};
use tunewright::target::kernel::buffers;
use tunewright::value::Value;

pub struct Reader {
    pub name: &'static str,
    /// Takes the folder of its samples and the one file that was changed. False when it finds a fault.
    pub read: fn(&Path, &Path) -> bool,
    #[cfg_attr(not(test), expect(dead_code))]
    pub quick_inputs: usize,
}

const fn reader(name: &'static str, read: fn(&Path, &Path) -> bool, quick_inputs: usize) -> Reader {
    Reader {
        name,
        read,
        quick_inputs,
    }
}

impl Reader {
    pub fn samples(&self) -> PathBuf {
        Path::new("fuzz/seeds").join(self.name.replace("report", "records"))
    }
}

pub const READERS: [Reader; 18] = [
    reader("expression", expression, 2000),
    reader("template", template, 1000),
    reader("spec", |_, file| spec(file), 300),
    reader("t1", |_, file| spec(file), 100),
    reader("inputs", inputs, 300),
    reader("makefile", makefile, 100),
    reader("npy", npy, 300),
    reader("plugin", plugin, 300),
    reader("records", |_, file| results(file), 60),
    reader("ck", |folder, _| results(folder), 60),
    reader("ck-input-aware", |_, file| results(file), 60),
    reader("kernel-tuner", |_, file| results(file), 60),
    reader("t4", |_, file| results(file), 60),
    reader("cltune", |_, file| results(file), 60),
    reader("constraints", constraints, 100),
    reader("report", report, 10),
    reader("prediction", prediction, 60),
    reader("winner", winner, 300),
];

const VALUES: [Value; 3] = [Value::Int(10), Value::Float(-2.5), Value::Bool(true)];

fn text(file: &Path) -> String {
    String::from_utf8_lossy(&fs::read(file).unwrap()).into()
}

fn scope() -> Scope {
    let mut scope = Scope::default();
    for name in ["N", "X", "ON"] {
        scope.add_slot(name);
    }
    let list = Expr::parse("[str(N * i) + ' \"$' for i in range(3)]", &scope);
    scope.define("LIST", list.unwrap());
    scope
}

fn expression(_: &Path, file: &Path) -> bool {
    let text = text(file);
    match Expr::parse(&text, &scope()) {
        Ok(expr) => expr.eval_list(&VALUES).is_ok() | expr.eval_size(&VALUES).is_ok(),
        Err(error) => {
            assert!(text.get(error.span).is_some());
            false
        }
    }
}

fn template(_: &Path, file: &Path) -> bool {
    Template::parse(&text(file), &scope())
        .is_ok_and(|template| template.command(&VALUES, |_| vec!["a 'b".into()]).is_ok())
}

fn spec(file: &Path) -> bool {
    // Patterns and file names stay inside the scratch folder.
    let text = text(file);
    if ["\"/", "'/", ".."].iter().any(|way| text.contains(way)) {
        return false;
    }
    let Ok(experiment) = spec::load(file, &Overrides::default()) else {
        return false;
    };
    let (space, baseline) = (&experiment.workloads[0].space, experiment.baseline(0));
    assert!(experiment.allows(&baseline));
    assert_ne!(space.count(), Some(0));
    let sample = space.sample(&mut fastrand::Rng::with_seed(0));
    assert!(sample.is_none_or(|config| space.contains(&config)));
    space.removals();
    if let Subject::Kernel(kernel) = &experiment.subject {
        let _ = kernel.launch.global_size(&experiment.values(&baseline));
    }
    true
}

fn beside(file: &Path, text: String) -> Option<Experiment> {
    let path = file.with_extension("toml");
    spec::parse(spec::Source { path, text }, &Overrides::default()).ok()
}

fn inputs(_: &Path, file: &Path) -> bool {
    let text = format!("program.run = 'true'\ninputs.shape.file = {file:?}");
    beside(file, text).is_some()
}

fn makefile(folder: &Path, file: &Path) -> bool {
    // Includes stay inside the scratch folder.
    let stays = !["/", ".."].iter().any(|way| text(file).contains(way));
    stays && {
        let draft = spec::draft(folder).text;
        draft.parse::<toml::Table>().unwrap();
        !draft.contains("could be followed")
    }
}

fn npy(folder: &Path, file: &Path) -> bool {
    let kernel = "[kernel]\nsource = 'k.cl'\nname = 'k'\nglobal = [1]";
    let text = format!("{kernel}\narguments = [{{ name = 'x', file = {file:?} }}]");
    let experiment = beside(file, text).unwrap();
    let Subject::Kernel(kernel) = &experiment.subject else {
        unreachable!()
    };
    buffers::of_workload(&experiment, kernel, 0, folder).is_ok()
}

fn plugin(_: &Path, file: &Path) -> bool {
    let spec = "program.run = 'true'\ninputs.N = [64, 128]\n[params]\nKIND = ['a', 'b']
        RATE = [0.5, 2.0]\nTILE = { values = 'range(8, N, 8)', when = 'KIND == \"a\"' }";
    let experiment = beside(file, spec.into()).unwrap();
    let trials = Protocol::new(&experiment).understand(text(file).trim());
    for trial in trials.iter().flatten().flatten() {
        experiment.allows(trial);
    }
    trials.is_ok()
}

fn analyse(
    path: &Path,
    then: impl for<'a> FnOnce(&'a Found, &'a Analysis<'a>, &Tables<'a>),
) -> bool {
    let (found, settings) = (formats::find(&[path.into()]).unwrap(), Settings::default());
    if !found.records.is_empty() {
        let numbering = &mut Numbering::default();
        let analysis = Analysis::new(&found.records, &found.snapshots, numbering, settings);
        then(&found, &analysis, &Tables::of(&analysis));
    }
    found.unreadable.is_empty()
}

/// Tabulates, exports, dispatches and simulates.
fn results(path: &Path) -> bool {
    analyse(path, |found, analysis, tables| {
        let records = formats::record_table(&found.records);
        for table in tables.all().into_iter().chain([&records]) {
            formats::write_csv(table, sink()).unwrap();
        }
        let _ = formats::write_arrow(&records, sink());
        ck::reaction_files(analysis);
        ml::tables(&prediction::gather(analysis, prediction::Noise::Kept, |_| true).0);
        let sweeps = Sweep::all(&analysis.workloads);
        let _ = ck::Aggregate::of(&sweeps);
        let _ = Dispatcher::new(sweeps, None, 0.05).map(|it| (it.json(), it.code(Language::C)));
        let advice = &Advice::new(&found.records, |record| record.cost());
        for workload in &analysis.workloads {
            for format in [T4, KernelTuner, Cltune, Clblast, Header] {
                for output in format.outputs(workload).unwrap_or_default() {
                    (output.write)(&mut sink()).unwrap();
                }
            }
            let measured = Measured::of(workload);
            if let Some(recorded) = &Recorded::new(&measured) {
                let simulation = Simulation {
                    recorded,
                    budget: Budget::Count(12),
                    batch: 1,
                    advice,
                };
                simulation.run(&Method::default(), 1);
            }
        }
    })
}

/// Those that are stored beside the records, and that a dispatcher's code checks.
fn constraints(_: &Path, file: &Path) -> bool {
    serde_json::from_str(&text(file)).is_ok_and(|rules| {
        analyse(
            Path::new("fuzz/seeds/records/sizes.jsonl"),
            |_, analysis, _| {
                let dispatcher =
                    Dispatcher::new(Sweep::all(&analysis.workloads), Some(&rules), 0.05);
                let _ =
                    dispatcher.map(|it| (it.json(), it.code(Language::C), it.code(Language::Rust)));
            },
        )
    })
}

/// Draws, which is too slow to do for every input of the other readers.
fn report(folder: &Path, file: &Path) -> bool {
    analyse(file, |found, analysis, tables| {
        let contents = Contents {
            analysis,
            tables,
            unreadable: &found.unreadable,
            plot_formats: &[PlotFormat::Svg, PlotFormat::Pdf],
            all_plots: false,
        };
        report::write(&contents, &Folder::new(&folder.join("out"), "fuzz")).unwrap();
    })
}

fn prediction(folder: &Path, _: &Path) -> bool {
    let Ok(set) = ml::read(folder) else {
        return false;
    };
    if set.groups(Grouping::Program).len() > 1 {
        prediction::evaluate(&[set], Grouping::Program, Default::default());
    }
    true
}

fn winner(_: &Path, file: &Path) -> bool {
    Winners::read(file).is_some_and(|read| {
        read.is_ok_and(|all| {
            (all.workloads.iter()).all(|w| spec::parse_flags(&w.best_flags).is_ok())
        })
    })
}
