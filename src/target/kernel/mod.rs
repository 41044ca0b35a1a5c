//! An OpenCL or CUDA kernel. All device work happens in worker processes, and the one that has
//! built a kernel also times it, so nothing built has to move.

pub mod buffers;
mod calls;
pub mod devices;
mod driver;
mod element;
mod link;
mod protocol;
mod worker;

use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::{Build, Failure, Fault, Host, Sample, Setting, Target, TargetError, Worker};
use crate::process::Limit;
use crate::quoting::quote;
use crate::spec::{Element, Experiment, KernelSpec, Mistake, Trial};
use crate::store::{Record, Status};
use crate::value::Value;
use calls::Caller;
use link::{Link, Silence};
use protocol::{Call, Dataset, Job, Reply, Request, Stage, Trouble};

pub use protocol::Device;
pub use worker::{can_start_workers, serve_if_worker};

/// What a process's context and code take on a device, besides its buffers.
const CONTEXT_BYTES: u64 = 768 << 20;

/// A GPU that has rested this long may have lowered its clock, and is warmed up before timing:
/// for longer the first time.
const REST: Duration = Duration::from_millis(500);
const WARM_UP: Duration = Duration::from_millis(20);
const FIRST_WARM_UP: Duration = Duration::from_millis(200);

pub struct Kernel<'a> {
    experiment: &'a Experiment,
    spec: &'a KernelSpec,
    host: Host<'a>,
    /// All of one model.
    stations: Vec<Station<'a>>,
    /// How many workers each station has.
    crews: Mutex<Vec<usize>>,
    caller: Caller<'a>,
    datasets: Vec<Dataset>,
    setting: Setting,
}

struct Station<'a> {
    device: Device,
    /// Processes whose workers have finished, kept since they are slow to start.
    idle: Mutex<Vec<Link<'a>>>,
    last_timed: Mutex<Option<Instant>>,
}

struct KernelWorker<'a, 'k> {
    kernel: &'k Kernel<'a>,
    station: usize,
    link: Option<Link<'a>>,
}

impl<'a> Kernel<'a> {
    pub fn open(
        experiment: &'a Experiment,
        spec: &'a KernelSpec,
        devices: Vec<Device>,
        host: Host<'a>,
    ) -> Result<Self, TargetError> {
        let scratch = host.supervisor.scratch();
        let caller = Caller::new(experiment, spec, &spec.launch, scratch.join("kernel"))?;
        let reference = spec
            .reference
            .as_ref()
            .map(|launch| Caller::new(experiment, spec, launch, scratch.join("reference")))
            .transpose()?;
        let dataset = |workload| {
            let buffers = buffers::of_workload(experiment, spec, workload, scratch)?;
            let call = reference
                .as_ref()
                .unwrap_or(&caller)
                .call(&experiment.baseline(workload))
                .map_err(|fault| match fault {
                    Fault::Failed(failure) => reference_error(experiment, spec, &failure.message),
                    _ => TargetError::Device("cannot describe the reference".to_owned()),
                })?;
            let is_needed = buffers
                .iter()
                .any(|buffer| buffer.is_checked() && buffer.expected.is_none());
            Ok(Dataset {
                workload,
                buffers,
                reference: is_needed.then_some(call),
                reference_is_baseline: reference.is_none(),
                tolerance: spec.tolerance,
            })
        };
        let datasets = (0..experiment.workloads.len())
            .map(dataset)
            .collect::<Result<_, TargetError>>()?;
        let device = &devices[0];
        let setting = Setting {
            compiler: device.compiler.as_str().into(),
            device: Some(device.name.as_str().into()),
            gpus: (devices.iter().filter(|device| !device.is_cpu))
                .map(|device| {
                    device
                        .address
                        .clone()
                        .unwrap_or_else(|| format!("{}-{}", device.platform, device.index))
                })
                .collect(),
            toolchain: device.driver.clone(),
        };
        let station = |device| Station {
            device,
            idle: Mutex::default(),
            last_timed: Mutex::default(),
        };
        Ok(Kernel {
            experiment,
            spec,
            host,
            crews: vec![0; devices.len()].into(),
            stations: devices.into_iter().map(station).collect(),
            caller,
            datasets,
            setting,
        })
    }

    fn model(&self) -> &Device {
        &self.stations[0].device
    }

    fn job(&self, trial: &Trial, station: usize) -> Result<Job, Fault> {
        Ok(Job {
            api: self.spec.api,
            device: self.stations[station].device.clone(),
            call: self.caller.call(trial)?,
            dataset: self.datasets[trial.workload].clone(),
            cold_cache: self.spec.cold_cache,
            energy: self.spec.energy,
            has_double: self
                .datasets
                .iter()
                .flat_map(|dataset| &dataset.buffers)
                .any(|buffer| buffer.element == Element::F64),
        })
    }

    /// A failure outside the configuration's own stages is not recorded against it.
    fn fault(&self, stage: Stage, failure: Failure) -> Fault {
        match stage {
            Stage::Timed | Stage::Untimed => failure.into(),
            Stage::Reference => {
                reference_error(self.experiment, self.spec, &failure.message).into()
            }
            Stage::Setup => TargetError::Device(format!(
                "cannot set up {}: {}",
                self.model().name,
                failure.message
            ))
            .into(),
        }
    }
}

fn reference_error(experiment: &Experiment, spec: &KernelSpec, cause: &str) -> TargetError {
    let (what, launch) = spec
        .reference
        .as_ref()
        .map_or(("baseline", &spec.launch), |launch| {
            ("reference kernel", launch)
        });
    experiment
        .source
        .error(Mistake::new(
            launch.name.span.clone(),
            format!("the {what} fails\n{cause}"),
        ))
        .into()
}

impl Target for Kernel<'_> {
    fn setting(&self) -> &Setting {
        &self.setting
    }

    fn max_workers(&self) -> usize {
        let sizes = || self.datasets.iter().map(Dataset::device_bytes);
        let held = sizes()
            .sum::<u64>()
            .min(worker::HELD_BYTES)
            .max(sizes().max().unwrap_or(0));
        let fit = |Station { device, .. }: &Station| match device.exclusive {
            true => 1,
            false => (device.free_bytes * 9 / 10 / (held + CONTEXT_BYTES)).max(1) as usize,
        };
        // Workers are spread evenly.
        self.stations.iter().map(fit).min().unwrap_or(1) * self.stations.len()
    }

    fn devices(&self) -> usize {
        self.stations.len()
    }

    /// On the device that has the fewest. So the first, which confirms, is on the first device.
    fn worker(&self) -> Box<dyn Worker + '_> {
        let mut crews = self.crews.lock();
        let station = (0..crews.len()).min_by_key(|at| crews[*at]).unwrap_or(0);
        crews[station] += 1;
        Box::new(KernelWorker {
            kernel: self,
            station,
            link: self.stations[station].idle.lock().pop(),
        })
    }

    fn annotate(&self, trial: &Trial, record: &mut Record) {
        let Ok(Call {
            program, geometry, ..
        }) = self.caller.call(trial)
        else {
            return;
        };
        let words: Vec<_> = program.options.iter().map(|option| quote(option)).collect();
        record.replay = (!words.is_empty()).then(|| words.join(" ").into());

        let (device, number) = (self.model(), |number: usize| Value::Int(number as i64));
        let floats = self.datasets[trial.workload]
            .buffers
            .iter()
            .map(|buffer| buffer.element)
            .filter(|element| element.kind() == 'f');
        let details = [
            ("kernel.name", Some(program.name.as_str().into())),
            (
                "kernel.threads",
                geometry.local.map(|sizes| number(sizes.iter().product())),
            ),
            (
                "kernel.precision",
                floats.map(|element| 8 * element.bytes()).max().map(number),
            ),
            (
                "device.type",
                Some(
                    if device.is_gpu {
                        "GPU"
                    } else if device.is_cpu {
                        "CPU"
                    } else {
                        "accelerator"
                    }
                    .into(),
                ),
            ),
            ("device.vendor", Some(device.vendor.as_str().into())),
            ("device.driver", Some(device.driver.as_str().into())),
            (
                "device.architecture",
                device.architecture.as_deref().map(Value::from),
            ),
            ("device.clock_mhz", Some(number(device.clock_mhz))),
            ("device.compute_units", Some(number(device.compute_units))),
        ];
        record.dimensions.details = details
            .into_iter()
            .filter_map(|(key, value)| Some((key.into(), value?)))
            .collect::<Vec<_>>()
            .into();
    }
}

impl Drop for Kernel<'_> {
    fn drop(&mut self) {
        // All at once: a process takes a while to give up its context.
        for station in &mut self.stations {
            station.idle.get_mut().iter().for_each(Link::kill);
        }
    }
}

impl KernelWorker<'_, '_> {
    fn ask(&mut self, request: &Request, what: &str, limit: Limit) -> Result<Reply, Fault> {
        let kernel = self.kernel;
        let is_used = self.link.is_some();
        let mut link = self
            .link
            .take()
            .map_or_else(|| Link::start(kernel.host, &kernel.experiment.folder), Ok)?;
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
        let Reply::Ran(timing) = self.ask(
            &Request::Run {
                job: kernel.job(trial, self.station)?,
                warm_up,
            },
            "the kernel",
            limit,
        )?
        else {
            return Err(out_of_turn());
        };
        *station.last_timed.lock() = Some(Instant::now());
        let checked = kernel.datasets[trial.workload]
            .buffers
            .iter()
            .filter(|buffer| buffer.is_checked());
        let checked: Vec<&str> = checked.map(|buffer| buffer.name.as_str()).collect();
        let protocol::Timing {
            time_s,
            resolution_s,
            wall,
            metrics,
        } = timing;
        Ok(Sample {
            time_s,
            wall,
            resolution_s,
            metrics,
            check: Sample::check_of(&checked),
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
