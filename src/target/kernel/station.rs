//! One device, and the workers on it. A worker replaces its process when that dies.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::Kernel;
use super::link::{Link, Silence};
use super::protocol::{Device, Reply, Request, Stage, Trouble};
use crate::process::Limit;
use crate::spec::Trial;
use crate::store::Status;
use crate::target::{Build, Failure, Fault, Sample, TargetError, Worker};

/// A GPU that has rested this long may have lowered its clock, and is warmed up before timing:
/// for longer the first time.
const REST: Duration = Duration::from_millis(500);
const WARM_UP: Duration = Duration::from_millis(20);
const FIRST_WARM_UP: Duration = Duration::from_millis(200);

pub struct Station<'a> {
    pub device: Device,
    /// Processes whose workers have finished, kept since they are slow to start.
    idle: Mutex<Vec<Link<'a>>>,
    last_timed: Mutex<Option<Instant>>,
}

pub struct KernelWorker<'a, 'k> {
    kernel: &'k Kernel<'a>,
    station: usize,
    link: Option<Link<'a>>,
}

impl Station<'_> {
    pub fn new(device: Device) -> Self {
        Station {
            device,
            idle: Mutex::default(),
            last_timed: Mutex::default(),
        }
    }

    pub fn keep_idle(&self, most: usize) {
        self.idle.lock().truncate(most);
    }

    /// Starts the end of its processes, each of which takes a while to give up its context.
    pub fn close(&mut self) {
        self.idle.get_mut().iter().for_each(Link::kill);
    }
}

impl<'a, 'k> KernelWorker<'a, 'k> {
    /// On the device that has the fewest. So the first, which confirms, is on the first device.
    pub fn new(kernel: &'k Kernel<'a>) -> Self {
        let mut crews = kernel.crews.lock();
        let station = (0..crews.len()).min_by_key(|at| crews[*at]).unwrap_or(0);
        crews[station] += 1;
        KernelWorker {
            kernel,
            station,
            link: kernel.stations[station].idle.lock().pop(),
        }
    }

    fn ask(&mut self, request: &Request, what: &str, limit: Limit) -> Result<Reply, Fault> {
        let kernel = self.kernel;
        let is_used = self.link.is_some();
        let mut link = self
            .link
            .take()
            .map_or_else(|| Link::start(kernel.host), Ok)?;
        let crashed = if matches!(request, Request::Build(_)) {
            Status::BuildFailed
        } else {
            Status::Crashed
        };
        let answer = link.ask(request, limit);
        let stage = link.stage;
        let failure = match answer {
            Err(Silence::Cancelled) => return Err(Fault::Cancelled),
            Err(Silence::Died(_)) if limit.cancel.signal().is_some() => {
                return Err(Fault::Cancelled);
            }
            Err(Silence::Died(exit)) => Failure {
                out_of_memory: exit.contains("SIGKILL"),
                ..Failure::new(crashed, format!("{what} ended its process: {exit}"))
            },
            Err(Silence::TimedOut(after)) => Failure::timed_out(what, after),
            Ok(Reply::Trouble(Trouble::Unavailable(cause))) => {
                return Err(TargetError::Device(cause).into());
            }
            Ok(Reply::Trouble(Trouble::Spoilt(failure))) => failure,
            Ok(Reply::Trouble(Trouble::Failed(failure))) => {
                self.link = Some(link);
                return Err(kernel.fault(stage, failure));
            }
            Ok(answer) => {
                self.link = Some(link);
                return Ok(answer);
            }
        };
        drop(link);
        if is_used && matches!(stage, Stage::Setup | Stage::Reference) {
            // An earlier kernel may have done damage that shows only now.
            return self.ask(request, what, limit);
        }
        Err(kernel.fault(stage, failure))
    }
}

fn out_of_turn() -> Fault {
    TargetError::Device("a worker answered out of turn".to_owned()).into()
}

impl Worker for KernelWorker<'_, '_> {
    fn device(&self) -> usize {
        self.station
    }

    fn build(&mut self, trial: &Trial, limit: Limit) -> Result<Build, Fault> {
        match self.ask(
            &Request::Build(self.kernel.job(trial, self.station)?),
            "the build",
            limit,
        )? {
            Reply::Built { seconds } => Ok(Build {
                seconds: Some(seconds),
                ..Build::default()
            }),
            _ => Err(out_of_turn()),
        }
    }

    fn run(&mut self, trial: &Trial, limit: Limit) -> Result<Sample, Fault> {
        let kernel = self.kernel;
        let station = &kernel.stations[self.station];
        let warm_up = match *station.last_timed.lock() {
            _ if station.device.is_cpu => Duration::ZERO,
            None => FIRST_WARM_UP,
            Some(last) if last.elapsed() > REST => WARM_UP,
            Some(_) => Duration::ZERO,
        };
        let job = kernel.job(trial, self.station)?;
        let checked = job.dataset.buffers.iter().filter(|it| it.is_checked());
        let check = Sample::check_of(&Vec::from_iter(checked.map(|it| it.name.as_str())));
        let request = Request::Run { job, warm_up };
        let Reply::Ran(timing) = self.ask(&request, "the kernel", limit)? else {
            return Err(out_of_turn());
        };
        *station.last_timed.lock() = Some(Instant::now());
        kernel.doubts[trial.workload].get_or_init(|| {
            let doubts = [kernel.caller.doubts_of_parameters(), timing.doubts].concat();
            (!doubts.is_empty()).then(|| doubts.join("; ").into())
        });
        Ok(Sample {
            time_s: timing.time_s,
            wall: timing.wall,
            resolution_s: timing.resolution_s,
            metrics: timing.metrics,
            check,
            device: (kernel.stations.len() > 1).then_some(station.device.index),
        })
    }
}

impl Drop for KernelWorker<'_, '_> {
    fn drop(&mut self) {
        self.kernel.stations[self.station]
            .idle
            .lock()
            .extend(self.link.take());
        self.kernel.crews.lock()[self.station] -= 1;
    }
}
