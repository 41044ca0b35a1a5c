//! How much of a time budget the search gets, on a made-up target whose builds only claim their time.

use std::collections::HashSet;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use tunewright::process::{Cancel, Limit};
use tunewright::runner::{Event, History, Options, Processors, RunError, Runner, Sink};
use tunewright::spec::{self, Budget, Source, Trial};
use tunewright::store::Record;
use tunewright::target::{Build, Fault, Sample, Setting, Target, Worker};

const BUDGET: Duration = Duration::from_secs(600);

/// As with a kernel, each worker builds for itself. A first build takes 5 s.
#[derive(Default)]
struct Driver {
    rebuild_s: f64,
    built: Mutex<HashSet<Trial>>,
    search_ends: Mutex<Option<Instant>>,
    setting: Setting,
}

impl Target for Driver {
    fn setting(&self) -> &Setting {
        &self.setting
    }

    fn worker(&self) -> Box<dyn Worker + '_> {
        Box::new(self)
    }
}

impl Worker for &Driver {
    fn build(&mut self, trial: &Trial, _: Limit) -> Result<Build, Fault> {
        let is_new = self.built.lock().unwrap().insert(trial.clone());
        Ok(Build {
            seconds: Some(if is_new { 5.0 } else { self.rebuild_s }),
            ..Build::default()
        })
    }

    fn run(&mut self, _: &Trial, _: Limit) -> Result<Sample, Fault> {
        Ok(Sample {
            time_s: 1.0,
            ..Sample::default()
        })
    }
}

impl Sink for Driver {
    fn store(&self, _: &[Record]) -> Result<(), RunError> {
        Ok(())
    }

    fn tell(&self, event: Event) {
        if let Event::Searched { deadline, .. } = event {
            *self.search_ends.lock().unwrap() = deadline;
        }
    }
}

fn seconds_kept_back(rebuild_s: f64) -> u64 {
    let source = Source {
        path: "made-up.toml".into(),
        text: "[program]\nrun = 'true'\n[params]\nX = 'range(5)'\n[inputs]\nN = 'range(20)'".into(),
    };
    let driver = Driver {
        rebuild_s,
        ..Driver::default()
    };
    let options = Options {
        budget: Some(Budget::Time(BUDGET)),
        jobs: 1,
        ..Options::default()
    };
    let runner = Runner {
        experiment: &spec::parse(source, &Default::default()).unwrap(),
        target: &driver,
        processors: &Processors::default(),
        options: &options,
        sink: &driver,
        cancel: &Cancel::default(),
    };
    let history = |_| History {
        is_overtaken: false,
        stamp: Record::default(),
        records: Vec::new(),
    };
    runner.run((0..20).map(history).collect()).unwrap();
    let search_ends = driver.search_ends.lock().unwrap().unwrap();
    (options.started + BUDGET - search_ends).as_secs()
}

#[test]
fn time_is_kept_for_building_the_finalists_again_only_where_no_cache_has_them() {
    // The builds in hand, and then three finalists on each of 20 inputs.
    assert_eq!(seconds_kept_back(5.0), 20 + 300);
    assert_eq!(seconds_kept_back(0.01), 20 + 2);
}
