//! A worker's open device, with the kernels and the buffers that it holds.

use std::cell::Cell;
use std::rc::Rc;
use std::time::{Duration, Instant};

use indexmap::IndexMap;

use super::checker::Checker;
use super::resident::{self, Resident, Staged};
use super::timing::Stopwatch;
use super::{Announce, signature};
use crate::store::Status;
use crate::target::Failure;
use crate::target::kernel::driver::{Driver, Source};
use crate::target::kernel::protocol::{Call, Job, Program, Stage, Timing, Trouble};

/// Enough for the baselines and the finalists; the least recently used goes first.
const KERNELS_HELD: usize = 32;

const UNCHANGED: &str = "the right answer is what the buffers were filled with, so a kernel that does nothing would pass; \
    see that the inputs have a `fill`, and that the kernel has work";

pub struct Session<D: Driver> {
    // The driver is last, so that it outlives what it has made.
    kernels: IndexMap<Program, Result<Rc<Built<D>>, Failure>>,
    /// By workload, the one used last at the end.
    residents: IndexMap<usize, Resident<D>>,
    /// The content of one workload's buffers, made while building, since that needs no lease.
    staged: Option<(usize, Staged)>,
    checker: Checker<D>,
    /// Read to push everything else out of the cache.
    ballast: Option<(D::Memory, usize)>,
    driver: D,
}

pub struct Built<D: Driver> {
    pub kernel: D::Kernel,
    seconds: f64,
    /// Its first launch loads it, and on a CPU compiles it.
    pub launched: Cell<bool>,
}

impl<D: Driver> Session<D> {
    pub fn open(job: &Job) -> Result<Self, Trouble> {
        let driver = D::open(&job.device)?;
        // NVIDIA's OpenCL reports its first-level caches, so the floor does the work there.
        let ballast_bytes = (2 * job.device.cache_bytes as usize).max(256 << 20);
        Ok(Session {
            kernels: IndexMap::new(),
            residents: IndexMap::new(),
            staged: None,
            checker: Checker::new(&driver, &job.device)?,
            ballast: job
                .cold_cache
                .then(|| driver.allocate(ballast_bytes))
                .transpose()?
                .map(|memory| (memory, ballast_bytes)),
            driver,
        })
    }

    /// Gives the seconds that the configuration's own build took.
    pub fn build(&mut self, job: &Job, announce: Announce) -> Result<f64, Trouble> {
        let workload = job.dataset.workload;
        if !self.residents.contains_key(&workload) {
            if self.staged.is_none() {
                self.staged = Some((workload, resident::stage(&job.dataset)?));
            }
            self.reference(job, announce)?;
        }
        announce(Stage::Timed);
        Ok(self.kernel(&job.call.program)?.seconds)
    }

    pub fn run(
        &mut self,
        job: &Job,
        warm_up: Duration,
        announce: Announce,
    ) -> Result<Timing, Trouble> {
        let resident = match self.residents.shift_remove(&job.dataset.workload) {
            Some(resident) => resident,
            None => self.load(job, announce)?,
        };
        announce(Stage::Untimed);
        let timing = self.kernel(&job.call.program).and_then(|built| {
            let stopwatch = self.stopwatch(job, &job.call, &built, &resident, announce)?;
            let parameters = D::parameters(&built.kernel).unwrap_or_default();
            let of_arguments = signature::doubts(parameters, &job.call, job);
            let idle = resident.passes_unchanged.then(|| UNCHANGED.to_owned());
            Ok(Timing {
                doubts: of_arguments.into_iter().chain(idle).collect(),
                ..stopwatch.measure(warm_up)?
            })
        });
        // A wrong kernel may have written anywhere, so its buffers are not used again.
        if !matches!(&timing, Err(Trouble::Failed(failure)) if failure.status == Status::WrongOutput)
        {
            self.residents.insert(job.dataset.workload, resident);
        }
        timing
    }

    fn stopwatch<'a>(
        &'a self,
        job: &'a Job,
        call: &'a Call,
        built: &'a Built<D>,
        resident: &'a Resident<D>,
        announce: Announce<'a>,
    ) -> Result<Stopwatch<'a, D>, Trouble> {
        if let Some(parameters) = D::parameters(&built.kernel) {
            signature::check(parameters, call, job)?;
        }
        Ok(Stopwatch {
            driver: &self.driver,
            checker: &self.checker,
            ballast: self.ballast.as_ref(),
            job,
            call,
            built,
            resident,
            announce,
        })
    }

    /// Puts a workload's buffers on the device, with what is expected of them.
    fn load(&mut self, job: &Job, announce: Announce) -> Result<Resident<D>, Trouble> {
        let dataset = &job.dataset;
        let held = |all: &IndexMap<_, Resident<D>>| all.values().map(|it| it.bytes).sum::<u64>();
        // Workloads come round in turn, so the one used last is the last to be needed again.
        while held(&self.residents) + dataset.device_bytes() > job.held_bytes
            && self.residents.pop().is_some()
        {}
        let staged = match self
            .staged
            .take_if(|(workload, _)| *workload == dataset.workload)
        {
            Some((_, staged)) => staged,
            None => resident::stage(dataset)?,
        };
        let mut resident = Resident::upload(&self.driver, dataset, staged)?;
        if let Some((call, built)) = dataset
            .reference
            .as_ref()
            .zip(self.reference(job, announce)?)
        {
            let as_reference = |_| announce(Stage::Reference);
            let announce = if dataset.reference_is_baseline {
                announce
            } else {
                &as_reference
            };
            self.stopwatch(job, call, &built, &resident, announce)?
                .first_launch()?;
            resident.check_guards(&self.driver)?;
        }
        announce(Stage::Setup);
        resident.expect(&self.driver, &self.checker)?;
        Ok(resident)
    }

    fn reference(
        &mut self,
        job: &Job,
        announce: Announce,
    ) -> Result<Option<Rc<Built<D>>>, Trouble> {
        let Some(call) = &job.dataset.reference else {
            return Ok(None);
        };
        announce(if job.dataset.reference_is_baseline {
            Stage::Untimed
        } else {
            Stage::Reference
        });
        self.kernel(&call.program).map(Some)
    }

    fn kernel(&mut self, program: &Program) -> Result<Rc<Built<D>>, Trouble> {
        let known = match self.kernels.shift_remove(program) {
            Some(known) => known,
            None => match self.compile(program) {
                Err(Trouble::Failed(failure)) if !failure.out_of_memory => Err(failure),
                other => Ok(Rc::new(other?)),
            },
        };
        if self.kernels.len() == KERNELS_HELD {
            self.kernels.shift_remove_index(0);
        }
        self.kernels.insert(program.clone(), known.clone());
        known.map_err(Trouble::Failed)
    }

    fn compile(&self, program: &Program) -> Result<Built<D>, Trouble> {
        let text = std::fs::read_to_string(&program.source)
            .map_err(resident::unreadable(&program.source))?;
        let (defines, options) = program.defines_and_options();
        let text = format!("{defines}{text}");
        let start = Instant::now();
        let kernel = self.driver.compile(Source {
            text: &text,
            name: &program.name,
            options: &options,
            include: &program.include,
        })?;
        Ok(Built {
            kernel,
            seconds: start.elapsed().as_secs_f64(),
            launched: Cell::new(false),
        })
    }
}
