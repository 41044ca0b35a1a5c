//! An OpenCL or CUDA kernel. All device work happens in worker processes, and the one that has
//! built a kernel also times it, so nothing built has to move.

pub mod buffers;
mod calls;
pub mod devices;
mod driver;
mod element;
pub mod headers;
mod link;
mod npy;
mod protocol;
mod sources;
mod station;
mod worker;

use std::sync::OnceLock;

use parking_lot::Mutex;

use super::{Failure, Fault, Host, Setting, Target, TargetError, Worker};
use crate::quoting::quote;
use crate::spec::{Experiment, KernelSpec, Mistake, Trial};
use crate::store::{Record, Status};
use crate::value::{Name, Value};
use calls::Caller;
use protocol::{Call, Dataset, Job, Stage};
use station::{KernelWorker, Station};

pub use protocol::Device;
pub use worker::{can_start_workers, serve_if_worker};

/// What a process's context and code take on a device, besides its buffers.
const CONTEXT_BYTES: u64 = 768 << 20;

/// A CPU's memory is the user's too, so a worker there holds this much of several workloads at most.
const HELD_ON_A_CPU: u64 = 1 << 30;

pub struct Kernel<'a> {
    experiment: &'a Experiment,
    spec: &'a KernelSpec,
    host: Host<'a>,
    /// All of one model.
    stations: Vec<Station<'a>>,
    /// How many workers each station has.
    crews: Mutex<Vec<usize>>,
    caller: Caller<'a>,
    reference: Option<Caller<'a>>,
    /// By workload.
    datasets: Vec<OnceLock<Dataset>>,
    /// By workload: what its first run has shown to be odd.
    doubts: Vec<OnceLock<Option<Name>>>,
    setting: Setting,
}

impl<'a> Kernel<'a> {
    pub fn open(
        experiment: &'a Experiment,
        spec: &'a KernelSpec,
        devices: Vec<Device>,
        host: Host<'a>,
    ) -> Result<Self, TargetError> {
        let caller = |launch, name| {
            Caller::new(
                experiment,
                spec,
                launch,
                &host.supervisor.scratch().join(name),
            )
        };
        let (model, workloads) = (&devices[0], experiment.workloads.len());
        let gpus = devices.iter().filter(|device| !device.is_cpu);
        let kernel = Kernel {
            experiment,
            spec,
            host,
            caller: caller(&spec.launch, "kernel")?,
            reference: (spec.reference.as_ref().map(|it| caller(it, "reference"))).transpose()?,
            datasets: vec![OnceLock::new(); workloads],
            doubts: vec![OnceLock::new(); workloads],
            setting: Setting {
                compiler: model.compiler.as_str().into(),
                device: Some(model.name.as_str().into()),
                gpus: gpus.map(Device::place).collect(),
                toolchain: model.driver.clone(),
            },
            crews: vec![0; devices.len()].into(),
            stations: devices.into_iter().map(Station::new).collect(),
        };
        // A slip shows at once, except in datasets that grow, which may never be reached.
        let certain = if experiment.growth.is_some() {
            1
        } else {
            workloads
        };
        for workload in 0..certain {
            kernel.dataset(workload)?;
        }
        Ok(kernel)
    }

    fn dataset(&self, workload: usize) -> Result<&Dataset, TargetError> {
        if let Some(dataset) = self.datasets[workload].get() {
            return Ok(dataset);
        }
        let (experiment, scratch) = (self.experiment, self.host.supervisor.scratch());
        let buffers = buffers::of_workload(experiment, self.spec, workload, scratch)?;
        let call = (self.reference.as_ref().unwrap_or(&self.caller))
            .call(&experiment.baseline(workload))
            .map_err(|failure| self.reference_error(&failure.message))?;
        let is_needed = (buffers.iter()).any(|it| it.is_checked() && it.expected.is_none());
        let dataset = self.datasets[workload].get_or_init(|| Dataset {
            workload,
            buffers,
            reference: is_needed.then_some(call),
            reference_is_baseline: self.reference.is_none(),
        });
        // A larger dataset leaves room for fewer workers, one of which is at work.
        let spare = self.max_workers() / self.stations.len() - 1;
        self.stations.iter().for_each(|it| it.keep_idle(spare));
        Ok(dataset)
    }

    /// What each worker keeps on the device. Loading a workload again costs far more than a
    /// build, so a GPU has fewer workers before it has them do that.
    fn held_bytes(&self) -> u64 {
        let known = self.datasets.iter().filter_map(OnceLock::get);
        let sizes = Vec::from_iter(known.map(Dataset::device_bytes));
        let most = match self.model().is_cpu {
            true => HELD_ON_A_CPU,
            false => self.room_bytes().saturating_sub(CONTEXT_BYTES),
        };
        let largest = sizes.iter().copied().max().unwrap_or(0);
        sizes.iter().sum::<u64>().min(most).max(largest)
    }

    /// On the fullest device.
    fn room_bytes(&self) -> u64 {
        let free = self.stations.iter().map(|it| it.device.free_bytes);
        free.min().unwrap_or(0) / 10 * 9
    }

    fn model(&self) -> &Device {
        &self.stations[0].device
    }

    fn job(&self, trial: &Trial, station: usize) -> Result<Job, Fault> {
        Ok(Job {
            api: self.spec.api,
            device: self.stations[station].device.clone(),
            call: self.caller.call(trial)?,
            dataset: self.dataset(trial.workload)?.clone(),
            cold_cache: self.spec.cold_cache,
            energy: self.spec.energy,
            held_bytes: self.held_bytes(),
        })
    }

    /// A failure outside the configuration's own stages is not recorded against it.
    fn fault(&self, stage: Stage, mut failure: Failure) -> Fault {
        if let Some(advice) = self.caller.advice_on(&failure.message) {
            failure.message = format!("{}\n{advice}", failure.message);
        }
        match stage {
            Stage::Timed | Stage::Untimed => failure.into(),
            Stage::Reference => self.reference_error(&failure.message).into(),
            Stage::Setup => {
                let (device, cause) = (&self.model().name, failure.message);
                TargetError::Device(format!("cannot set up {device}: {cause}")).into()
            }
        }
    }

    fn reference_error(&self, cause: &str) -> TargetError {
        let (what, launch) = match &self.spec.reference {
            Some(launch) => ("reference kernel", launch),
            None => ("baseline", &self.spec.launch),
        };
        let mistake = Mistake::new(
            launch.name.span.clone(),
            format!("the {what} fails\n{cause}"),
        );
        self.experiment.source.error(mistake).into()
    }
}

impl Target for Kernel<'_> {
    fn setting(&self) -> &Setting {
        &self.setting
    }

    fn max_workers(&self) -> usize {
        let each = match self.stations.iter().any(|it| it.device.exclusive) {
            true => 1,
            false => (self.room_bytes() / (self.held_bytes() + CONTEXT_BYTES)).max(1) as usize,
        };
        each * self.stations.len()
    }

    fn devices(&self) -> usize {
        self.stations.len()
    }

    fn worker(&self) -> Box<dyn Worker + '_> {
        Box::new(KernelWorker::new(self))
    }

    fn annotate(&self, trial: &Trial, record: &mut Record) {
        if record.baseline && record.status == Status::Ok {
            record.message = self.doubts[trial.workload].get().copied().flatten();
        }
        let Ok(Call {
            program, geometry, ..
        }) = self.caller.call(trial)
        else {
            return;
        };
        let words: Vec<_> = program.options.iter().map(|option| quote(option)).collect();
        record.replay = (!words.is_empty()).then(|| words.join(" ").into());

        let (device, number) = (self.model(), |number: usize| Value::Int(number as i64));
        let buffers = self.datasets[trial.workload]
            .get()
            .into_iter()
            .flat_map(|it| &it.buffers);
        let floats = buffers.map(|it| it.element).filter(|it| it.is_float());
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
            ("device.type", Some(device.kind().into())),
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
        self.stations.iter_mut().for_each(Station::close);
    }
}
