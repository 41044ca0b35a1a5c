//! One workload's reactions, and which solution won.

use foldhash::HashSet;

use super::reaction::{find_twins, reactions};
use super::{Identity, Reaction, SolutionId, Solutions};
use crate::proof::{self, Best, Gain, Standing, Verdict};
use crate::store::{Phase, Record};
use crate::value::Name;

pub struct Workload<'a> {
    pub identity: Identity,
    /// Those of the newest fingerprint and generation, in time order.
    pub records: Vec<&'a Record>,
    /// How many records belong to older ones.
    pub outdated: usize,
    /// The fingerprints of earlier searches.
    pub superseded: HashSet<Name>,
    /// One per solution, in the order of their first evaluation.
    pub reactions: Vec<Reaction<'a>>,
    /// Whether only a snapshot's solutions can be the class.
    pub ruled_by_snapshot: bool,
    /// The snapshot's solutions that were not measured, where the snapshot rules.
    pub missing: Vec<SolutionId>,
    /// `None` when there is no baseline, or it has no time.
    pub answer: Option<Answer<'a>>,
    /// The baseline's time in the search, if it can be trusted.
    pub baseline_s: Option<f64>,
}

pub struct Answer<'a> {
    pub baseline: SolutionId,
    /// The baseline's fastest search record.
    pub baseline_record: &'a Record,
    pub solution: SolutionId,
    pub best: Best<'a>,
    /// The best has the baseline's binary, so its gain is noise.
    pub noise: bool,
    /// `None` when the baseline is too short to give any speedup.
    pub class: Option<SolutionId>,
    /// The baseline as it was measured again, and the finalists against it.
    pub confirmation: Option<(&'a Record, Vec<Finalist<'a>>)>,
}

pub struct Finalist<'a> {
    pub solution: SolutionId,
    pub record: &'a Record,
    pub gain: Gain,
}

impl Answer<'_> {
    pub fn speedup(&self) -> Option<f64> {
        Some(self.best.speedup).filter(|speedup| self.class.is_some() && speedup.is_normal())
    }

    /// Whether the class is another solution than the baseline.
    pub fn improved(&self) -> bool {
        self.class.is_some_and(|class| class != self.baseline)
    }

    /// Then the flags act at run time, and equal binaries say nothing.
    fn is_a_proven_twin(&self) -> bool {
        let (best, baseline) = (self.best.record, self.baseline_record);
        self.best.verdict == Verdict::Confirmed
            && best.binary_hash == baseline.binary_hash
            && best.dimensions.params == baseline.dimensions.params
    }

    /// What a figure marks: a proven gain of any size, or else the class.
    pub fn winner(&self) -> Option<SolutionId> {
        match self.best.verdict {
            Verdict::Confirmed => Some(self.solution),
            _ => self.class,
        }
    }
}

impl<'a> Workload<'a> {
    pub(super) fn new(
        identity: Identity,
        mut records: Vec<&'a Record>,
        solutions: &Solutions,
        solution_of: impl Fn(&Record) -> SolutionId,
        threshold: f64,
    ) -> Self {
        let all = records.len();
        // A replay on later sources does not outdate the search.
        let newest = records
            .iter()
            .max_by_key(|r| (r.phase == Phase::Search, r.at));
        let newest = newest.map(|r| r.fingerprint);
        let others = records.extract_if(.., |record| Some(record.fingerprint) != newest);
        let superseded = others
            .filter(|it| it.phase == Phase::Search)
            .map(|it| it.fingerprint)
            .collect();
        let records = proof::current(records);
        let baseline = proof::reference(&records).map(&solution_of);

        let mut reactions = reactions(&records, baseline, &solution_of);
        find_twins(&mut reactions, &records, baseline, &solution_of);
        let mut workload = Workload {
            identity,
            outdated: all - records.len(),
            superseded,
            records,
            ruled_by_snapshot: false,
            missing: Vec::new(),
            reactions,
            answer: None,
            baseline_s: None,
        };
        workload.apply_snapshot(solutions, baseline);
        workload.answer = workload.judge(baseline, &solution_of, threshold);

        let baseline = workload.answer.as_ref().filter(|a| a.class.is_some());
        workload.baseline_s = baseline.and_then(|answer| answer.baseline_record.typical_s());
        workload
    }

    /// Only a snapshot's solutions can be the class, unless none of them was measured.
    /// It has no say over what was measured afresh.
    fn apply_snapshot(&mut self, solutions: &Solutions, baseline: Option<SolutionId>) {
        let listed = |r: &Reaction| solutions[r.solution].listed && Some(r.solution) != baseline;
        let measured = (self.reactions.iter()).any(|r| listed(r) && r.time_s().is_some());
        if !measured || self.records.iter().any(|r| r.phase == Phase::Confirm) {
            return;
        }
        self.ruled_by_snapshot = true;
        for reaction in &mut self.reactions {
            reaction.candidate = listed(reaction) || Some(reaction.solution) == baseline;
        }
        let present: HashSet<SolutionId> = self.reactions.iter().map(|r| r.solution).collect();
        let listed = solutions.listed(self.identity.compiler).iter().copied();
        self.missing = listed.filter(|id| !present.contains(id)).collect();
    }

    fn judge(
        &self,
        baseline: Option<SolutionId>,
        solution_of: &impl Fn(&Record) -> SolutionId,
        threshold: f64,
    ) -> Option<Answer<'a>> {
        let baseline = baseline?;
        let standing_without = |barred: &dyn Fn(&Reaction) -> bool| {
            let barred = self.reactions.iter().filter(|reaction| barred(reaction));
            let barred: HashSet<SolutionId> = barred.map(|r| r.solution).collect();
            if barred.is_empty() {
                return Standing::of(&self.records);
            }
            let admitted = self
                .records
                .iter()
                .filter(|r| !barred.contains(&solution_of(r)));
            Standing::of(&Vec::from_iter(admitted.copied()))
        };
        let is_noise = |reaction: &Reaction| reaction.twin == Some(baseline);
        let standing = standing_without(&|reaction| !reaction.candidate)?;
        let mut best = standing.best();
        let leader = self.reaction(solution_of(best.record));
        let mut noise = best.verdict == Verdict::Unconfirmed && leader.is_some_and(is_noise);
        if noise {
            // Luck with the baseline's own binary must not hide a gain from another.
            let other = standing_without(&|r| !r.candidate || is_noise(r))?.best();
            if other.gain >= threshold && other.gain > 1.0 {
                (best, noise) = (other, false);
            }
        }
        let solution = solution_of(best.record);
        let class = match best.gain >= threshold && !noise {
            true => solution,
            false => baseline,
        };
        let confirmation = standing.confirmation.map(|confirmation| {
            let finalists = confirmation.contenders.iter().map(|contender| Finalist {
                solution: solution_of(contender.record),
                record: contender.record,
                gain: contender.gain,
            });
            (confirmation.baseline, finalists.collect())
        });
        Some(Answer {
            baseline,
            baseline_record: standing.baseline,
            solution,
            best,
            noise,
            class: Some(class).filter(|_| !standing.baseline.too_short()),
            confirmation,
        })
    }

    pub fn reaction(&self, solution: SolutionId) -> Option<&Reaction<'a>> {
        self.reactions.iter().find(|r| r.solution == solution)
    }

    pub fn is_baseline(&self, reaction: &Reaction) -> bool {
        (self.answer.as_ref()).is_some_and(|answer| answer.baseline == reaction.solution)
    }

    /// Whether the reaction has the baseline's binary, so that its speedup is noise.
    pub fn is_noise(&self, reaction: &Reaction) -> bool {
        (self.answer.as_ref()).is_some_and(|answer| {
            reaction.twin == Some(answer.baseline) && !answer.is_a_proven_twin()
        })
    }

    /// The baseline's time over the reaction's, both from the search.
    pub fn speedup(&self, reaction: &Reaction) -> Option<f64> {
        Some(self.baseline_s? / reaction.trusted_s()?).filter(|speedup| speedup.is_normal())
    }

    /// The speedup with noise taken as no change.
    pub fn real_speedup(&self, reaction: &Reaction) -> Option<f64> {
        let speedup = self.speedup(reaction)?;
        Some(if self.is_noise(reaction) {
            1.0
        } else {
            speedup
        })
    }

    pub fn verdict(&self) -> Verdict {
        (self.answer.as_ref()).map_or(Verdict::Unconfirmed, |answer| answer.best.verdict)
    }

    /// The reactions with a time to trust, and that time.
    pub fn timed(&self) -> impl Iterator<Item = (&Reaction<'a>, f64)> + Clone {
        (self.reactions.iter()).filter_map(|reaction| Some((reaction, reaction.trusted_s()?)))
    }

    /// The best record and its time: the answer's or, without a baseline, simply the fastest.
    pub fn best(&self) -> Option<(&'a Record, SolutionId, f64)> {
        if let Some(answer) = &self.answer {
            return Some((answer.best.record, answer.solution, answer.best.best_s));
        }
        let fastest = self.timed().min_by(|a, b| a.1.total_cmp(&b.1));
        fastest.map(|(reaction, time)| (reaction.record, reaction.solution, time))
    }

    /// Whether the best configuration ran without a check of its output.
    pub fn unchecked(&self) -> bool {
        (self.best()).is_some_and(|(record, ..)| record.check.is_some_and(|check| check == "none"))
    }
}
