//! The collector stage: opens an experiment's target and its stored records, and runs it.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use parking_lot::Mutex;

use crate::analysis::units::abridged;
use crate::fingerprint::{self, FingerprintError, Settled, Watch};
use crate::machine::{self, Cores, FrequencyError, MACHINE};
use crate::process::{Cancel, Supervisor};
use crate::runner::{self, Event, History, Processors, RunError, Runner, Sink, Task};
use crate::shard::{self, Part};
use crate::spec::Experiment;
use crate::store::{self, Appender, Dimensions, FORMAT, Record};
use crate::target::{self, Host, Setting, Target, TargetError};
use crate::value::Name;

const REASONS_SHOWN: usize = 5;

#[derive(Clone, Debug)]
pub struct Options {
    pub data: PathBuf,
    /// Ignore the stored records.
    pub fresh: bool,
    pub pin: Option<Cores>,
    pub max_frequency: bool,
    pub device: Option<String>,
    pub part: Part,
    pub run: runner::Options,
}

#[derive(Debug, thiserror::Error)]
pub enum CollectError {
    #[error(transparent)]
    Run(#[from] RunError),
    #[error(transparent)]
    Fingerprint(#[from] FingerprintError),
    #[error(transparent)]
    Frequency(#[from] FrequencyError),
}

impl CollectError {
    /// Whether the spec or the arguments are to blame.
    pub fn is_usage(&self) -> bool {
        use {RunError as Run, TargetError as Target};
        matches!(
            self,
            CollectError::Run(
                Run::Baseline(_)
                    | Run::Uncountable
                    | Run::TooLarge(..)
                    | Run::Target(Target::Spec(_) | Target::NoSuchDevice(_))
            )
        )
    }
}

type Observer<'a> = &'a (dyn Fn(Event) + Sync);

struct DataFolder<'a> {
    path: &'a Path,
    appender: Mutex<Appender>,
    observer: Observer<'a>,
    /// Set once the fingerprints are known.
    watch: OnceLock<Watch>,
}

impl Sink for DataFolder<'_> {
    fn store(&self, records: &[Record]) -> Result<(), RunError> {
        match self.watch.get().and_then(Watch::edited) {
            Some(path) => Err(RunError::Edited(path)),
            None => Ok(self.appender.lock().append(records)?),
        }
    }

    fn tell(&self, event: Event) {
        (self.observer)(event);
    }

    fn folder(&self) -> Option<&Path> {
        Some(self.path)
    }
}

/// Gives each workload's current records, old and new, in time order.
pub fn collect(
    experiment: &mut Experiment,
    options: &Options,
    observer: Observer,
    cancel: &Cancel,
) -> Result<Vec<Vec<Record>>, CollectError> {
    with_runner(
        experiment,
        options,
        observer,
        cancel,
        |runner, histories| runner.run(histories),
    )
}

/// Hands a runner and each workload's stored records to `work`.
pub fn with_runner<T: Default>(
    experiment: &mut Experiment,
    options: &Options,
    observer: Observer,
    cancel: &Cancel,
    work: impl FnOnce(&Runner, Vec<History>) -> Result<T, RunError>,
) -> Result<T, CollectError> {
    let supervisor =
        Supervisor::start().map_err(|error: io::Error| RunError::from(TargetError::from(error)))?;
    let host = Host {
        supervisor: &supervisor,
        cancel,
        pin: options.pin.as_ref(),
    };
    let note = |note: &str| observer(Event::Note(note));
    let devices = match target::fit(experiment, options.device.as_deref(), host, &note) {
        Err(_) if cancel.is_set() => return Ok(T::default()),
        devices => devices.map_err(RunError::from)?,
    };
    let mut options = options.clone();
    if let Part::Shard(shard, place) = options.part {
        let Some(task) = shard.take(place, experiment, &options.run) else {
            return Ok(T::default());
        };
        options.run = options.run.for_shard(task);
    }
    let target = match target::open(experiment, devices, host) {
        Err(_) if cancel.is_set() => return Ok(T::default()),
        target => target.map_err(RunError::from)?,
    };
    with_open_target(experiment, target.as_ref(), host, &options, observer, work)
}

/// As [`with_runner`], with a target that is already open.
pub fn with_open_target<T>(
    experiment: &Experiment,
    target: &dyn Target,
    host: Host,
    options: &Options,
    observer: Observer,
    work: impl FnOnce(&Runner, Vec<History>) -> Result<T, RunError>,
) -> Result<T, CollectError> {
    let (supervisor, cancel) = (host.supervisor, host.cancel);
    let setting = target.setting();
    if options.max_frequency {
        for gpu in &setting.gpus {
            machine::hold_gpu(supervisor, gpu)?;
        }
        if setting.gpus.is_empty() {
            machine::hold_cpu(supervisor)?;
        }
    }

    let (folder, run) = (options.data.join(experiment.name.as_str()), store::new_id());
    let waiting = |note: &str| observer(Event::Note(note));
    let _claim = shard::claim(&folder, experiment, options.part, cancel, &waiting)
        .map_err(RunError::from)?;
    let stored = store::read_folder(&folder).map_err(RunError::from)?;
    stored
        .damage
        .iter()
        .for_each(|damage| observer(Event::Note(&damage.to_string())));
    let sink = DataFolder {
        path: &folder,
        appender: Mutex::new(Appender::new(&folder, &run)),
        observer,
        watch: OnceLock::new(),
    };
    let ignores_relatives = options.fresh || matches!(options.run.task, Task::Deal(_));
    let mut run_options = runner::Options {
        advice: (options.run.advice).with_relatives(
            relatives(experiment, setting, &stored.records).filter(|_| !ignores_relatives),
        ),
        ..options.run.clone()
    };
    let processors = Processors::shared_with_other_runs(setting);
    let runner = Runner {
        experiment,
        target,
        processors: &processors,
        options: &options.run,
        sink: &sink,
        cancel,
    };
    let rehearse = |workloads: &[usize]| {
        let known: HashSet<Name> = stored.records.iter().map(|record| record.dataset).collect();
        runner.rehearse(workloads, |at| {
            known.contains(&experiment.workloads[at].dataset)
        })?;
        Ok::<_, CollectError>(target.products())
    };
    let Settled {
        ids,
        watch,
        reasons,
    } = fingerprint::settle(
        experiment,
        (setting, host.pin),
        (&folder, &stored.records),
        rehearse,
    )?;
    sink.watch.get_or_init(|| watch);
    if let Some(rules) = experiment.rules() {
        rules.keep(&folder).map_err(RunError::from)?;
    }
    if let Part::Confirm = options.part {
        let finalists =
            shard::others_finalists(experiment, setting.compiler, &ids, &stored.records);
        run_options.task = Task::Confirm(finalists);
    }
    if !reasons.is_empty() {
        let shown = abridged(reasons.into_iter(), REASONS_SHOWN);
        let news = match options.part {
            Part::Confirm => {
                "some stored times do not compare with this machine's, so their finalists are measured here"
            }
            _ => "starting afresh",
        };
        observer(Event::Note(&format!("{news}: {}", shown.join(", "))));
    }

    let stamp = Record {
        format: FORMAT,
        run: run.into(),
        experiment: experiment.name,
        program: experiment.program,
        command: experiment.command,
        compiler: setting.compiler,
        cpu: MACHINE.cpu,
        platform: MACHINE.platform,
        device: setting.device,
        statistic: experiment.measuring.statistic,
        objective: experiment.measuring.objective,
        governor: machine::governor(),
        ..Record::default()
    };
    let histories = histories(experiment, &stamp, &ids, stored.records, options.fresh);
    match histories.iter().map(|history| history.records.len()).sum() {
        0 => {}
        count => observer(Event::Note(&format!(
            "resuming from {count} stored records"
        ))),
    }
    Ok(work(
        &Runner {
            options: &run_options,
            ..runner
        },
        histories,
    )?)
}

/// The records that this machine has of inputs that are no part of this run.
fn relatives<'a>(
    experiment: &Experiment,
    setting: &Setting,
    stored: &'a [Record],
) -> impl Iterator<Item = &'a Record> {
    let current: HashSet<Name> = experiment.workloads.iter().map(|w| w.dataset).collect();
    let ours = (
        MACHINE.cpu,
        setting.device,
        setting.compiler,
        experiment.measuring.objective,
    );
    stored.iter().filter(move |record| {
        (record.cpu, record.device, record.compiler, record.objective) == ours
            && !current.contains(&record.dataset)
    })
}

fn histories(
    experiment: &Experiment,
    stamp: &Record,
    fingerprints: &[Name],
    stored: Vec<Record>,
    fresh: bool,
) -> Vec<History> {
    let mut groups: HashMap<(Name, Name), Vec<Record>> = HashMap::new();
    for record in stored {
        groups
            .entry((record.fingerprint, record.dataset))
            .or_default()
            .push(record);
    }
    let history = |(workload, fingerprint): (&crate::spec::Workload, &Name)| {
        let mut records = groups
            .remove(&(*fingerprint, workload.dataset))
            .unwrap_or_default();
        let newest = records.iter().map(|record| record.generation).max();
        let generation = newest.map_or(0, |newest| newest.saturating_add(fresh.into()));
        records.retain(|record| record.generation == generation);
        let dimensions = Dimensions {
            inputs: workload.inputs[..].into(),
            ..Dimensions::default()
        };
        History {
            stamp: Record {
                dataset: workload.dataset,
                fingerprint: *fingerprint,
                generation,
                dimensions,
                ..stamp.clone()
            },
            records,
        }
    };
    experiment
        .workloads
        .iter()
        .zip(fingerprints)
        .map(history)
        .collect()
}
