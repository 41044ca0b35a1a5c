//! Takes one sample of a kernel: a checked launch, and then as many as a good time needs.

use std::time::{Duration, Instant};

use super::Announce;
use super::checker::Checker;
use super::resident::Resident;
use super::session::Built;
use crate::spec::{Access, Element, Tolerance};
use crate::store::Status;
use crate::target::kernel::driver::{Driver, Nvml};
use crate::target::kernel::protocol::{Call, Job, Stage, Timing, Trouble};
use crate::value::Named;

/// A shorter kernel is launched until this is filled, so the timer's step and the cost of
/// starting and stopping it do not count.
const BATCH_S: f64 = 1e-3;
const LARGEST_BATCH: usize = 100;

/// A GPU's energy counter moves only some ten times a second.
const ENERGY_SPAN: Duration = Duration::from_millis(500);

pub struct Stopwatch<'a, D: Driver> {
    pub driver: &'a D,
    pub checker: &'a Checker<D>,
    pub ballast: Option<&'a (D::Memory, usize)>,
    pub job: &'a Job,
    pub call: &'a Call,
    pub built: &'a Built<D>,
    pub resident: &'a Resident<D>,
    pub announce: Announce<'a>,
}

impl<D: Driver> Stopwatch<'_, D> {
    pub fn measure(&self, warm_up: Duration) -> Result<Timing, Trouble> {
        if !self.built.launched.get() {
            self.first_launch()?;
            self.resident.verify(self.driver, self.checker)?;
        }
        let start = Instant::now();
        while start.elapsed() < warm_up {
            self.launch(1)?;
        }

        let start = Instant::now();
        let mut time_s = self.launch(1)?;
        self.resident.verify(self.driver, self.checker)?;
        let batch = ((BATCH_S / time_s).ceil() as usize).clamp(1, LARGEST_BATCH);
        if batch > 1 {
            time_s = self.batch(batch)?;
        }
        if time_s <= 0.0 {
            return Err(Trouble::failed(
                Status::Invalid,
                "the device gave a time of zero",
            ));
        }
        let mut metrics = if self.job.energy {
            self.energy(time_s)?
        } else {
            Vec::new()
        };
        metrics.extend(self.driver.resources(&self.built.kernel));
        Ok(Timing {
            time_s,
            resolution_s: self.job.device.resolution_s / batch as f64,
            wall: start.elapsed(),
            metrics,
            doubts: Vec::new(),
        })
    }

    /// The timeout starts only when the kernel does.
    pub fn first_launch(&self) -> Result<(), Trouble> {
        (self.announce)(Stage::Untimed);
        self.resident.restore(self.driver)?;
        let (arguments, on_start) = (self.resident.bind(&self.call.arguments), || {
            (self.announce)(Stage::Timed)
        });
        self.driver.launch(
            &self.built.kernel,
            self.call.geometry,
            &arguments,
            1,
            Some(&on_start),
        )?;
        (self.announce)(Stage::Untimed);
        self.built.launched.set(true);
        Ok(())
    }

    /// Launches back to back, on restored buffers, and gives the mean time.
    fn launch(&self, count: usize) -> Result<f64, Trouble> {
        self.resident.restore(self.driver)?;
        if let Some((ballast, bytes)) = self.ballast {
            self.checker.first_difference(
                self.driver,
                [ballast, ballast],
                Element::U64,
                bytes / 8,
                Tolerance::EXACT,
            )?;
        }
        (self.announce)(Stage::Timed);
        let total = self.driver.launch(
            &self.built.kernel,
            self.call.geometry,
            &self.resident.bind(&self.call.arguments),
            count,
            None,
        )?;
        (self.announce)(Stage::Untimed);
        Ok(total / count as f64)
    }

    /// A kernel that reads what it writes must not be launched on its own result.
    fn batch(&self, count: usize) -> Result<f64, Trouble> {
        let is_in_place = self
            .job
            .dataset
            .buffers
            .iter()
            .any(|buffer| buffer.access == Access::ReadWrite);
        if !is_in_place && self.ballast.is_none() {
            // Damage that is left here would be blamed on the next configuration.
            let checked = |time_s| self.resident.check_guards(self.driver).map(|()| time_s);
            return self.launch(count).and_then(checked).map_err(on_own_result);
        }
        // What comes between the launches takes time too, which only the start and end bound.
        let (start, mut times) = (Instant::now(), Vec::new());
        while times.len() < count
            && (times.len() < 3 || start.elapsed().as_secs_f64() < 20.0 * BATCH_S)
        {
            times.push(self.launch(1)?);
        }
        Ok(times.iter().sum::<f64>() / times.len() as f64)
    }

    /// The GPU's power while it runs nothing but this kernel, between two moves of its counter.
    fn energy(&self, time_s: f64) -> Result<Named<f64>, Trouble> {
        let unavailable = || {
            Trouble::Unavailable(
                "`energy` needs an NVIDIA GPU from Volta on, and its NVML library".to_owned(),
            )
        };
        let meter = self
            .job
            .device
            .address
            .as_deref()
            .and_then(Nvml::device)
            .ok_or_else(unavailable)?;
        let count = ((5.0 * BATCH_S / time_s).ceil() as usize).min(10 * LARGEST_BATCH);
        let (begun, mut moves) = (Instant::now(), Vec::<(Instant, f64)>::new());
        // The first reading is no move, and the power is still rising at the second.
        while moves.len() < 4 || moves[moves.len() - 1].0 - moves[2].0 < ENERGY_SPAN {
            self.batch(count)?;
            let joules = meter
                .joules()
                .filter(|_| moves.len() > 1 || begun.elapsed() < 20 * ENERGY_SPAN)
                .ok_or_else(unavailable)?;
            if moves.last().is_none_or(|(_, last)| joules != *last) {
                moves.push((Instant::now(), joules));
            }
        }
        let ((from, before), (to, after)) = (moves[2], moves[moves.len() - 1]);
        let watts = (after - before) / (to - from).as_secs_f64();
        Ok(vec![
            ("energy_j".into(), watts * time_s),
            ("power_w".into(), watts),
        ])
    }
}

fn on_own_result(mut trouble: Trouble) -> Trouble {
    if let Trouble::Spoilt(failure) = &mut trouble {
        failure.message += ", when launched on its own result; a buffer that it also reads or adds to needs `access = \"read_write\"`";
    }
    trouble
}
