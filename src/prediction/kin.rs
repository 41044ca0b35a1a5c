//! Which known workloads a program on this machine learns from.

use super::set::Set;
use crate::analysis::Identity;
use crate::spec::FlagSets;
use crate::value::Name;

/// What results must share with this run, to be learnt from.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Kin {
    Machine,
    Compiler,
    /// Another version, or a set that does not name its compiler.
    Family,
}

impl Kin {
    fn holds(self, ours: &Identity, theirs: &Identity) -> bool {
        let family = |compiler: Name| compiler.as_str().split(' ').next().map(str::to_lowercase);
        let is_kin = match self {
            Kin::Machine => theirs.toolchain() == ours.toolchain(),
            Kin::Compiler => theirs.compiler == ours.compiler,
            Kin::Family => {
                theirs.compiler.is_empty() || family(theirs.compiler) == family(ours.compiler)
            }
        };
        is_kin && theirs.program != ours.program
    }

    /// The other programs of the nearest kin up to this one, with their solutions adapted to our
    /// `flags`. `select` gives the set of the workloads that it is told to admit.
    pub fn nearest(
        self,
        ours: &Identity,
        flags: &FlagSets,
        select: impl Fn(&dyn Fn(&Identity) -> bool) -> Set,
    ) -> Option<Set> {
        let of_kin = |kin: Kin| {
            let mut set = select(&|theirs| kin.holds(ours, theirs));
            set.adapt(flags.baseline(), &flags.policy);
            Some(set).filter(|set| !set.examples.is_empty())
        };
        let kins = [Kin::Machine, Kin::Compiler, Kin::Family].into_iter();
        kins.filter(|kin| *kin <= self).find_map(of_kin)
    }
}
