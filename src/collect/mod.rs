//! The collector stage: opens an experiment's target and its stored records, and runs it.

mod histories;

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use parking_lot::Mutex;

use crate::analysis::units::abridged;
use crate::fingerprint::{self, FingerprintError, Notes, Settled, Watch};
use crate::machine::{self, Cores, FrequencyError};
use crate::process::{Cancel, Supervisor};
use crate::runner::{self, Event, History, Processors, RunError, Runner, Sink, Task};
use crate::shard::{self, Part};
use crate::spec::Experiment;
use crate::store::{self, Appender, Record};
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
    let (setting, cancel) = (target.setting(), host.cancel);
    let note = |note: &str| observer(Event::Note(note));
    if options.max_frequency {
        hold_frequency(setting, host.supervisor)?;
    }
    let (folder, run) = (options.data.join(experiment.name.as_str()), store::new_id());

    let _claim =
        shard::claim(&folder, experiment, options.part, cancel, &note).map_err(RunError::from)?;
    let stored = store::read_folder(&folder).map_err(RunError::from)?;
    for damage in &stored.damage {
        note(&damage.to_string());
    }
    let sink = DataFolder {
        path: &folder,
        appender: Mutex::new(Appender::new(&folder, &run)),
        observer,
        watch: OnceLock::new(),
    };
    let ignores_relatives = options.fresh || matches!(options.run.task, Task::Deal(_));
    let mut run_options = runner::Options {
        advice: (options.run.advice).with_relatives(
            histories::relatives(experiment, setting, &stored.records)
                .filter(|_| !ignores_relatives),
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
    let notes = Notes::new(&folder, experiment);
    target.recall_generated(notes.generated());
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
        let gaps = shard::partly_searched(
            experiment,
            &options.run,
            (setting.compiler, &ids),
            &stored.records,
        );
        if !gaps.is_empty() {
            note(&format!(
                "warning: a shard is missing or had a smaller budget, as the configurations with a result are {}",
                abridged(gaps.into_iter(), REASONS_SHOWN).join(", ")
            ));
        }
    }
    if !reasons.is_empty() {
        let shown = abridged(reasons.into_iter(), REASONS_SHOWN);
        let news = match options.part {
            Part::Confirm => {
                "some stored times do not compare with this machine's, so their finalists are measured here"
            }
            _ => "starting afresh",
        };
        note(&format!("{news}: {}", shown.join(", ")));
    }

    let stamp = histories::stamp(experiment, setting, &run);
    let histories = histories::current(experiment, &stamp, &ids, stored.records, options.fresh);
    match histories.iter().map(|history| history.records.len()).sum() {
        0 => {}
        count => note(&format!("resuming from {count} stored records")),
    }
    let runner = Runner {
        options: &run_options,
        ..runner
    };
    let outcome = work(&runner, histories);
    notes.keep_generated(&target.generated())?;
    Ok(outcome?)
}

/// Of the GPUs that are timed, or else of the CPU.
fn hold_frequency(setting: &Setting, supervisor: &Supervisor) -> Result<(), FrequencyError> {
    match &setting.gpus[..] {
        [] => machine::hold_cpu(supervisor),
        gpus => gpus
            .iter()
            .try_for_each(|gpu| machine::hold_gpu(supervisor, gpu)),
    }
}
