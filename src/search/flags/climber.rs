//! Climbs from the best set of flags so far, and learns which choices are worth trying again.
//!
//! Most of a compiler's options leave a given program as it is, so unlikely ones are tried many
//! at once. A group that gains is then halved until the flags that matter are left.

use std::collections::HashSet;

use fastrand::Rng;
use indexmap::IndexMap;

use crate::flags::{self, Catalogue, PROFILE, Tier};
use crate::value::Name;

/// What each flag must gain to be kept, and what a profile must gain besides: its builds are slow.
const FLAG_PRICE: f64 = 0.003;
const PROFILE_PRICE: f64 = 0.008;

/// Changes of log time within these are taken for noise.
const GAIN: f64 = -0.015;
const LOSS: f64 = 0.04;

/// The climb ends when no choice has more hope than this.
const LAST_HOPE: f64 = 0.0001;

/// A leader is judged by its variations too once it has this many: it may have been lucky.
const WITNESSES: usize = 6;

const LARGEST_GROUP: usize = 64;

/// The hope that a choice starts with, and how many like it are tried at once.
fn prior(tier: Tier) -> (f64, usize) {
    match tier {
        Tier::Recipe => (0.0, 1),
        Tier::Lever => (1.0, 1),
        Tier::Known => (0.3, 3),
        Tier::Listed => (0.07, 10),
        Tier::Setting => (0.05, 30),
        Tier::Usual => (0.03, LARGEST_GROUP),
    }
}

struct Prospect {
    units: Vec<Name>,
    options: Vec<Name>,
    hope: f64,
    first_hope: f64,
    /// The largest group that it may join.
    company: usize,
    /// It is set aside while this binary, which it left as it was, is the one to vary.
    idle_in: Option<Name>,
}

/// A set of flags that has a result.
struct Point {
    units: Vec<Name>,
    options: Vec<Name>,
    /// The logarithm; `None` after a failure.
    cost: Option<f64>,
    binary: Option<Name>,
    /// What it adds to the nearest earlier point.
    fresh: Vec<Name>,
    /// The first point with this binary, which may be this one.
    original: usize,
    /// Of an original: the costs of the points that add to it or to its twins, in order.
    variations: Vec<f64>,
}

fn options(units: &[Name]) -> Vec<Name> {
    units
        .iter()
        .map(|unit| flags::option(unit).into())
        .collect()
}

fn within(part: &[Name], whole: &[Name]) -> bool {
    part.len() <= whole.len() && part.iter().all(|one| whole.contains(one))
}

fn outside(own: &[Name], others: &[Name]) -> Vec<Name> {
    own.iter()
        .filter(|one| !others.contains(one))
        .copied()
        .collect()
}

pub struct Climber<'a> {
    catalogue: &'a Catalogue,
    prospects: Vec<Prospect>,
    points: IndexMap<Name, Point>,
    rng: Rng,
}

impl<'a> Climber<'a> {
    pub fn new(catalogue: &'a Catalogue, rng: Rng) -> Self {
        let prospects = catalogue
            .choices
            .iter()
            .filter(|choice| choice.tier != Tier::Recipe)
            .map(|choice| {
                let (units, (hope, company)) = (flags::units(choice.flags), prior(choice.tier));
                Prospect {
                    options: options(&units),
                    units,
                    hope,
                    first_hope: hope,
                    company,
                    idle_in: None,
                }
            });
        Climber {
            catalogue,
            prospects: prospects.collect(),
            points: IndexMap::new(),
            rng,
        }
    }

    /// Of several results for one set, the first stands.
    pub fn tell(&mut self, flags: Name, cost: Option<f64>, binary: Option<Name>) {
        if self.points.contains_key(&flags) {
            return;
        }
        let units = flags::additions(self.catalogue.baseline, flags);
        let twin = self
            .points
            .values()
            .position(|other| binary.is_some() && other.binary == binary && cost.is_some());
        let mut point = Point {
            options: options(&units),
            cost: twin
                .and_then(|twin| self.points[twin].cost)
                .or(cost.map(f64::ln)),
            original: twin.unwrap_or(self.points.len()),
            variations: Vec::new(),
            binary,
            fresh: Vec::new(),
            units,
        };
        let earlier =
            self.points.values().enumerate().filter(|(_, other)| {
                other.cost.is_some() && within(&other.options, &point.options)
            });
        let nearest = earlier.min_by_key(|(_, other)| {
            (outside(&point.units, &other.units).len(), other.units.len())
        });
        if let Some((parent, _)) = nearest {
            point.fresh = outside(&point.units, &self.points[parent].units);
            self.learn(parent, &point);
        }
        // The program has become another, so what did nothing for it may do something now.
        let best = self
            .points
            .values()
            .filter_map(|other| other.cost)
            .reduce(f64::min);
        if point
            .cost
            .zip(best)
            .is_some_and(|(cost, best)| cost < best - LOSS)
        {
            for prospect in &mut self.prospects {
                prospect.hope = prospect
                    .hope
                    .max(prospect.first_hope.min(4.0 * prospect.hope));
            }
        }
        self.points.insert(flags, point);
    }

    /// Shares the difference between two points among the choices that make it.
    fn learn(&mut self, parent: usize, point: &Point) {
        let original = self.points[parent].original;
        if let Some(cost) = point.cost.filter(|_| point.original == self.points.len()) {
            let variations = &mut self.points[original].variations;
            variations.insert(variations.partition_point(|other| *other < cost), cost);
        }
        let (parent, is_twin) = (&self.points[parent], point.original == original);
        let change = point
            .cost
            .zip(parent.cost)
            .map_or(f64::INFINITY, |(after, before)| after - before);
        let count = point.fresh.len();
        let is_cause = |prospect: &&mut Prospect| {
            within(&prospect.units, &point.units) && !within(&prospect.units, &parent.units)
        };
        for prospect in self.prospects.iter_mut().filter(is_cause) {
            let is_alone = within(&point.fresh, &prospect.units);
            // What does no harm is next tried in more company, where it may meet its partner.
            let wider = (3 * prospect.company).min(LARGEST_GROUP);
            match change {
                _ if is_twin => {
                    prospect.hope *= 0.15;
                    prospect.idle_in = parent.binary;
                    prospect.company = wider;
                }
                ..GAIN => {
                    prospect.hope = prospect.hope.max(1.0 / count as f64);
                    prospect.company = count.div_ceil(2);
                }
                LOSS.. if is_alone => prospect.hope *= 0.03,
                LOSS.. => {
                    prospect.hope *= 0.3;
                    prospect.company = prospect.company.min(count.div_ceil(2));
                }
                _ => {
                    prospect.hope *= 0.12;
                    prospect.company = wider;
                }
            }
        }
    }

    /// The lower the better.
    fn demerit(&self, point: &Point) -> Option<f64> {
        let (own, variations) = (point.cost?, &self.points[point.original].variations);
        let witnessed = match variations.len() {
            count @ WITNESSES.. => own.midpoint(variations[count / 4]).max(own),
            _ => own,
        };
        let is_guided = point.units.iter().any(|unit| *unit == PROFILE);
        // A large group that gains must come to lead, or it would never be halved.
        let (fresh, all) = (point.fresh.len() as f64, point.units.len() as f64);
        let flags = all - fresh + (1.0 + fresh).log2();
        Some(witnessed + FLAG_PRICE * flags + PROFILE_PRICE * f64::from(is_guided))
    }

    /// The best sets, one for each binary.
    fn leaders(&self, most: usize) -> Vec<usize> {
        let points = self.points.values().enumerate();
        let mut ranked: Vec<(f64, usize)> = points
            .filter_map(|(at, point)| Some((self.demerit(point)?, at)))
            .collect();
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (ranked, mut seen) = (ranked.into_iter().map(|(_, at)| at), HashSet::new());
        ranked
            .filter(|at| seen.insert(self.points[*at].original))
            .take(most)
            .collect()
    }

    pub fn leader(&self) -> Option<Name> {
        self.points
            .get_index(*self.leaders(1).first()?)
            .map(|(flags, _)| *flags)
    }

    pub fn knows(&self, flags: Name) -> bool {
        self.points.contains_key(&flags)
    }

    /// A set that has no result, and is neither `pending` nor `refused`.
    pub fn ask(&mut self, pending: &[Name], refused: &HashSet<Name>) -> Option<Name> {
        let leaders = self.leaders(3);
        let leader = *leaders.first()?;
        let is_free = |flags: &Name| !pending.contains(flags) && !refused.contains(flags);
        if let Some(shorter) = self
            .shortenings(&self.points[leader])
            .find(|flags| is_free(flags) && !self.knows(*flags))
        {
            return Some(shorter);
        }
        // The leader's lead may be noise, so the next best get a turn now and then.
        let other = leaders[self.rng.usize(..leaders.len())];
        let is_close = self.points[other].cost < self.points[leader].cost.map(|cost| cost + LOSS);
        let first = if is_close && self.rng.bool() {
            other
        } else {
            leader
        };
        [first, leader]
            .into_iter()
            .find_map(|point| self.extension(point, pending, is_free))
    }

    /// The point less half of what it adds, less a quarter, and so on; then less each older flag.
    fn shortenings<'s>(&'s self, point: &'s Point) -> impl Iterator<Item = Name> + 's {
        let sizes = std::iter::successors(Some(point.fresh.len().div_ceil(2).max(1)), |size| {
            (*size > 1).then(|| size.div_ceil(2))
        });
        let parts = sizes
            .flat_map(|size| point.fresh.chunks(size))
            .chain(point.units.chunks(1));
        parts.map(|part| self.catalogue.with(outside(&point.units, part)))
    }

    /// The point with the group of choices that has most hope.
    fn extension(
        &mut self,
        point: usize,
        pending: &[Name],
        is_free: impl Fn(&Name) -> bool,
    ) -> Option<Name> {
        let point = &self.points[point];
        let out: Vec<Name> = pending
            .iter()
            .flat_map(|flags| flags::units(*flags))
            .collect();
        let mut open = Vec::new();
        for (at, prospect) in self.prospects.iter().enumerate() {
            let lacking = outside(&prospect.units, &point.units);
            let is_idle = prospect.idle_in.is_some() && prospect.idle_in == point.binary;
            // One that brings a lever along would hide what the others of its group do.
            let (hope, company) = match lacking.len() {
                ..=1 => (prospect.hope, prospect.company),
                _ => (prospect.hope / 2.0, 1),
            };
            if !is_idle && !within(&lacking, &out) && hope > LAST_HOPE {
                open.push((hope * (1.0 + self.rng.f64()), company, at));
            }
        }
        open.sort_by(|a, b| b.0.total_cmp(&a.0));
        while let Some(&(_, size, _)) = open.first() {
            let (mut units, mut set, mut members) = (point.units.clone(), Vec::new(), 0);
            open.retain(|&(_, company, at)| {
                let prospect = &self.prospects[at];
                let lacking = prospect
                    .units
                    .iter()
                    .zip(&prospect.options)
                    .filter(|(unit, _)| !point.units.contains(unit));
                let joins = members < size
                    && company >= size
                    && !lacking.clone().any(|(_, option)| set.contains(option));
                if joins {
                    members += 1;
                    units.extend(&prospect.units);
                    set.extend(lacking.map(|(_, option)| *option));
                }
                !joins
            });
            let flags = self.catalogue.with(units);
            if is_free(&flags) && !self.knows(flags) {
                return Some(flags);
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::flags::{Choice, Policy};

    /// Of 300 switches, one gains, one gains only beside it, one breaks the build, and a tenth
    /// change the binary for the worse.
    fn outcome(flags: Name) -> (Option<f64>, Option<Name>) {
        let has = |number: usize| flags::holds(flags, &format!("-fs{number}"));
        let acting: Vec<usize> = (0..300)
            .filter(|n| has(*n) && (n % 10 == 0 || *n == 7 || (*n == 123 && has(7))))
            .collect();
        let factor = |number: &usize| match number {
            7 => 0.8,
            123 => 0.9,
            _ => 1.01,
        };
        let built = (!has(55)).then(|| {
            (
                acting.iter().map(factor).product(),
                format!("{acting:?}").into(),
            )
        });
        built.unzip()
    }

    #[test]
    fn finds_the_few_flags_that_matter_in_far_fewer_trials_than_there_are_flags() {
        let choices = Vec::from_iter((0..300).map(|n| Choice {
            flags: format!("-fs{n}").into(),
            tier: Tier::Listed,
        }));
        let catalogue = Catalogue::new("-O3".into(), &choices, &Policy::default());
        for seed in 0..10 {
            let mut climber = Climber::new(&catalogue, Rng::with_seed(seed));
            let mut next = Some(catalogue.baseline);
            for _ in 0..170 {
                let Some(flags) = next else { break };
                let (cost, binary) = outcome(flags);
                climber.tell(flags, cost, binary);
                next = climber.ask(&[], &HashSet::new());
            }
            assert_eq!(climber.leader().unwrap(), "-O3 -fs123 -fs7", "seed {seed}");
        }
    }
}
