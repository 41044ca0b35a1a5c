//! The proof's promises, through the real runner on a simulated machine with noise, outliers
//! and drift. `--nocapture` prints the figures.

use std::sync::Mutex;

use fastrand::Rng;
use tunewright::process::{Cancel, Limit};
use tunewright::proof::{FINALISTS, Standing, Verdict};
use tunewright::runner::{Event, History, Options, Processors, RunError, Runner, Sink};
use tunewright::search::Method;
use tunewright::spec::{self, Overrides, Source, Trial};
use tunewright::store::{Phase, Record, Statistic};
use tunewright::target::{Build, Fault, Sample, Setting, Target, Worker};

const RUNS: u64 = 200;

#[derive(Clone, Copy)]
struct Weather {
    /// The standard deviation of a time's logarithm.
    noise: f64,
    /// The chance that a run takes up to three times as long.
    outliers: f64,
    /// How much the machine slows down with each run, and how far it swings about that.
    slope: f64,
    swing: f64,
}

const CALM: Weather = Weather {
    noise: 0.02,
    outliers: 0.0,
    slope: 0.0,
    swing: 0.0,
};
const STORMY: Weather = Weather {
    noise: 0.02,
    outliers: 0.05,
    slope: -0.001,
    swing: 0.05,
};

struct Machine {
    /// The true time of each configuration, the baseline's first.
    truth: Vec<f64>,
    weather: Weather,
    /// With the runs so far.
    rng: Mutex<(Rng, f64)>,
    setting: Setting,
}

impl Target for Machine {
    fn setting(&self) -> &Setting {
        &self.setting
    }

    fn worker(&self) -> Box<dyn Worker + '_> {
        Box::new(self)
    }
}

impl Worker for &Machine {
    fn build(&mut self, _: &Trial, _: Limit) -> Result<Build, Fault> {
        Ok(Build::default())
    }

    fn run(&mut self, trial: &Trial, _: Limit) -> Result<Sample, Fault> {
        let (rng, runs) = &mut *self.rng.lock().unwrap();
        *runs += 1.0;
        let Weather {
            noise,
            outliers,
            slope,
            swing,
        } = self.weather;
        let normal = (0..12).map(|_| rng.f64()).sum::<f64>() - 6.0;
        let outlier = if rng.f64() < outliers {
            1.2 + 1.8 * rng.f64()
        } else {
            1.0
        };
        let time_s = self.truth[trial.config[1] as usize]
            * outlier
            * (noise * normal + slope * *runs + swing * (*runs / 40.0).sin()).exp();
        Ok(Sample {
            time_s,
            ..Sample::default()
        })
    }
}

struct Nowhere;

impl Sink for Nowhere {
    fn store(&self, _: &[Record]) -> Result<(), RunError> {
        Ok(())
    }

    fn tell(&self, _: Event) {}
}

struct Outcome {
    /// The confirmed winner, and its interval.
    winner: Option<(usize, (f64, f64))>,
    finalists: Vec<usize>,
    /// Of the leading finalist, confirmed or not: which it is, and its interval.
    leader: Option<(usize, (f64, f64))>,
    search_runs: usize,
    all_runs: f64,
}

fn tune(truth: Vec<f64>, weather: Weather, seed: u64, overrides: &Overrides) -> Outcome {
    let text = format!(
        "[program]\nrun = 'true'\n[params]\nX = 'range({})'",
        truth.len()
    );
    let experiment = spec::parse(
        Source {
            path: "simulated.toml".into(),
            text,
        },
        overrides,
    )
    .unwrap();
    let machine = Machine {
        truth,
        weather,
        rng: Mutex::new((Rng::with_seed(seed), 0.0)),
        setting: Setting::default(),
    };
    let options = Options {
        budget: None,
        method: Method {
            seed,
            ..Method::default()
        },
        advice: Default::default(),
        jobs: 1,
        retry_failed: false,
        ..Options::default()
    };
    let runner = Runner {
        experiment: &experiment,
        target: &machine,
        processors: &Processors::default(),
        options: &options,
        sink: &Nowhere,
        cancel: &Cancel::default(),
    };
    let stamp = Record {
        statistic: experiment.measuring.statistic,
        ..Record::default()
    };
    let records = runner
        .run(vec![History {
            is_overtaken: false,
            stamp,
            records: Vec::new(),
        }])
        .unwrap()
        .remove(0);

    let standing = Standing::of(&records.iter().collect::<Vec<_>>()).unwrap();
    let index = |record: &Record| record.dimensions.params[0].1.as_i64().unwrap() as usize;
    let (best, contenders) = (
        standing.best(),
        &standing.confirmation.as_ref().unwrap().contenders,
    );
    Outcome {
        winner: (best.verdict == Verdict::Confirmed)
            .then(|| (index(best.record), best.interval.unwrap())),
        finalists: standing
            .finalists
            .iter()
            .take(FINALISTS)
            .map(|record| index(record))
            .collect(),
        leader: contenders
            .first()
            .map(|leader| (index(leader.record), (leader.gain.low, leader.gain.high))),
        search_runs: records
            .iter()
            .filter(|record| record.phase == Phase::Search)
            .map(|record| record.times_s.len())
            .sum(),
        all_runs: machine.rng.lock().unwrap().1,
    }
}

fn each_statistic() -> [Overrides; 3] {
    [Statistic::Minimum, Statistic::Median, Statistic::Mean].map(|statistic| Overrides {
        statistic: Some(statistic),
        ..Overrides::default()
    })
}

/// Twenty configurations, of which one, at a place that moves with the seed, is 5% faster.
fn one_gain(seed: u64) -> (Vec<f64>, usize) {
    let fast = 1 + seed as usize % 19;
    (
        (0..20)
            .map(|at| if at == fast { 1.0 / 1.05 } else { 1.0 })
            .collect(),
        fast,
    )
}

#[test]
fn parameters_that_do_nothing_are_rarely_a_gain() {
    for overrides in each_statistic() {
        let gains = (0..RUNS)
            .filter(|seed| {
                tune(vec![1.0; 20], STORMY, *seed, &overrides)
                    .winner
                    .is_some()
            })
            .count();
        println!(
            "{:?}: false gains in {gains} of {RUNS}",
            overrides.statistic
        );
        assert!(gains <= 10);
    }
}

#[test]
fn a_real_gain_is_confirmed_and_lies_in_its_interval() {
    let usual = Overrides::default();
    let cases = each_statistic().map(|overrides| ("calm", CALM, overrides, 180));
    for (name, weather, overrides, least) in
        cases.into_iter().chain([("stormy", STORMY, usual, 140)])
    {
        let (mut found, mut held) = (0, 0);
        for seed in 0..RUNS {
            let (truth, fast) = one_gain(seed);
            let outcome = tune(truth.clone(), weather, seed, &overrides);
            found += usize::from(outcome.winner.is_some_and(|(winner, _)| winner == fast));
            held += usize::from(
                outcome
                    .winner
                    .or(outcome.leader)
                    .is_some_and(|(at, (low, high))| (low..=high).contains(&(1.0 / truth[at]))),
            );
        }
        println!(
            "{name}, {:?}: confirmed in {found} of {RUNS}, in the interval in {held}",
            overrides.statistic
        );
        assert!(found >= least && held >= 186);
    }
}

#[test]
fn drift_favours_neither_early_nor_late_configurations() {
    for slope in [0.0, -0.002, 0.002] {
        let weather = Weather { slope, ..CALM };
        let places: Vec<usize> = (0..RUNS)
            .flat_map(|seed| tune(vec![1.0; 41], weather, seed, &Overrides::default()).finalists)
            .collect();
        let early =
            places.iter().filter(|place| **place <= 20).count() as f64 / places.len() as f64;
        println!("slope {slope}: {early:.2} of the finalists are from the first half");
        assert!((0.38..=0.62).contains(&early));
    }
}

#[test]
fn adaptive_repeats_find_the_same_winner_in_a_third_of_the_runs() {
    let fixed = Overrides {
        repeats: Some(10),
        ..Overrides::default()
    };
    let (mut same, mut search_runs, mut all_runs) = (0, [0, 0], [0.0, 0.0]);
    for seed in 0..100 {
        // A hundred configurations spread over a factor of two, and one that is 5% ahead of all.
        let mut rng = Rng::with_seed(seed);
        let mut truth: Vec<f64> = (0..100)
            .map(|at| if at == 0 { 1.5 } else { 1.05 + rng.f64() })
            .collect();
        truth[rng.usize(1..100)] = 1.0;
        let outcomes = [&Overrides::default(), &fixed]
            .map(|overrides| tune(truth.clone(), CALM, seed, overrides));
        same += usize::from(outcomes[0].winner.unwrap().0 == outcomes[1].winner.unwrap().0);
        for (at, outcome) in outcomes.iter().enumerate() {
            search_runs[at] += outcome.search_runs;
            all_runs[at] += outcome.all_runs;
        }
    }
    println!(
        "the same winner in {same} of 100; search runs {search_runs:?}; all runs {all_runs:?}"
    );
    assert!(same >= 95 && 3.0 * all_runs[0] <= all_runs[1]);
}
