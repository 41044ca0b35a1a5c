//! Gives each configuration a number that lasts, per compiler.

use std::collections::BTreeMap;
use std::ops::{Index, Range};

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::Map;
use crate::store::Record;
use crate::value::{Name, Value, label};

/// Solution 0, wherever it is a baseline.
pub const REFERENCE_FLAGS: &str = "-O3";

/// Solutions that someone else has numbered.
#[derive(Clone, Debug)]
pub struct Snapshot {
    /// In lower case, with dashes for spaces.
    pub compiler: String,
    pub solutions: Vec<(u32, Name)>,
}

/// Per compiler, the digest and number of every solution that was ever numbered.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Numbering(BTreeMap<Name, Vec<(u64, u32)>>);

/// Ordered by compiler, then by number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SolutionId(u32);

#[derive(Clone, Copy, Debug)]
pub struct Solution<'a> {
    pub compiler: Name,
    pub number: u32,
    /// Whether a snapshot has it.
    pub listed: bool,
    pub flags: Name,
    pub params: &'a [(Name, Value)],
}

impl Solution<'_> {
    pub fn params_label(&self) -> String {
        label(self.params)
    }

    /// The flags and parameters in one line, for people.
    pub fn describe(&self) -> String {
        match format!("{} {}", self.flags, self.params_label()).trim() {
            "" => "(defaults)".to_owned(),
            text => text.to_owned(),
        }
    }
}

#[derive(Default)]
pub struct Solutions<'a> {
    all: Vec<Solution<'a>>,
    listed: HashMap<Name, Vec<SolutionId>>,
    pub numbering: Numbering,
}

/// Finds the solution of any record that was numbered.
pub(super) struct Lookup(HashMap<Name, HashMap<u64, SolutionId>>);

impl Lookup {
    pub fn get(&self, record: &Record) -> SolutionId {
        self.0[&record.compiler][&digest(record.flags, &record.dimensions.params)]
    }
}

impl<'a> Solutions<'a> {
    /// A snapshot's numbers come first, then those of the earlier analysis. Other solutions
    /// follow in the order in which they were first measured, which new records do not change.
    pub(super) fn number(
        records: &'a [Record],
        snapshots: &[Snapshot],
        earlier: Numbering,
    ) -> (Self, Lookup) {
        let mut by_compiler: Map<Name, Vec<&Record>> = Map::default();
        for record in records {
            by_compiler.entry(record.compiler).or_default().push(record);
        }
        by_compiler.sort_unstable_keys();
        let mut solutions = Solutions {
            numbering: earlier,
            ..Solutions::default()
        };
        let mut lookup = Lookup(HashMap::default());
        for (compiler, mut records) in by_compiler {
            records.sort_by_key(|record| record.at);
            let slug = compiler.to_lowercase().replace(' ', "-");
            let snapshots = snapshots.iter().filter(|s| s.compiler == slug);
            let listed: Vec<_> = snapshots.flat_map(|s| &s.solutions).copied().collect();
            let ids = solutions.add(compiler, &records, &listed);
            let digests = ids.map(SolutionId).map(|id| (solutions[id].digest(), id));
            lookup.0.insert(compiler, digests.collect());
        }
        (solutions, lookup)
    }

    fn add(
        &mut self,
        compiler: Name,
        records: &[&'a Record],
        listed: &[(u32, Name)],
    ) -> Range<u32> {
        let solution = |flags, params, listed| Solution {
            compiler,
            number: 0,
            listed,
            flags,
            params,
        };
        let plain = |flags| digest(flags, &[]);
        let baselines = records.iter().filter(|record| record.baseline);
        let baselines = baselines.map(|record| digest(record.flags, &record.dimensions.params));
        let reference = plain(REFERENCE_FLAGS.into());
        let zero = baselines.min_by_key(|baseline| *baseline != reference);

        let numbering = self.numbering.0.entry(compiler).or_default();
        let mut numbers = Numbers::default();
        if !listed.is_empty() {
            numbers.claim(reference, 0);
        }
        (listed.iter()).for_each(|(number, flags)| numbers.claim(plain(*flags), *number));
        (numbering.drain(..)).for_each(|(digest, number)| numbers.claim(digest, number));
        zero.into_iter().for_each(|zero| numbers.claim(zero, 0));

        let first = self.all.len();
        let mut added = HashSet::default();
        let of_snapshot = listed.iter().map(|(_, flags)| solution(*flags, &[], true));
        let measured = (records.iter()).map(|r| solution(r.flags, &r.dimensions.params, false));
        for solution in of_snapshot.chain(measured) {
            let digest = solution.digest();
            if added.insert(digest) {
                let number = numbers.of(digest);
                self.all.push(Solution { number, ..solution });
            }
        }
        self.all[first..].sort_unstable_by_key(|solution| solution.number);
        numbering.extend(numbers.by_digest);
        numbering.sort_unstable_by_key(|(_, number)| *number);

        let ids = first as u32..self.all.len() as u32;
        let listed = ids.clone().map(SolutionId).filter(|id| self[*id].listed);
        self.listed.insert(compiler, listed.collect());
        ids
    }

    /// The solutions of the compiler's snapshot; none without one.
    pub fn listed(&self, compiler: Name) -> &[SolutionId] {
        self.listed.get(&compiler).map_or(&[], Vec::as_slice)
    }
}

impl<'a> Index<SolutionId> for Solutions<'a> {
    type Output = Solution<'a>;

    fn index(&self, id: SolutionId) -> &Solution<'a> {
        &self.all[id.0 as usize]
    }
}

impl Solution<'_> {
    fn digest(&self) -> u64 {
        digest(self.flags, self.params)
    }
}

/// The numbers handed out for one compiler.
#[derive(Default)]
struct Numbers {
    by_digest: HashMap<u64, u32>,
    taken: HashSet<u32>,
    highest: u32,
}

impl Numbers {
    /// The first claim on a solution or on a number stands.
    fn claim(&mut self, digest: u64, number: u32) {
        let sane = number < u32::MAX / 2;
        if sane && !self.by_digest.contains_key(&digest) && self.taken.insert(number) {
            self.by_digest.insert(digest, number);
            self.highest = self.highest.max(number);
        }
    }

    fn of(&mut self, digest: u64) -> u32 {
        *self.by_digest.entry(digest).or_insert_with(|| {
            self.highest += 1;
            self.highest
        })
    }
}

/// Tells configurations apart, whatever the order of their parameters. It is stored with a
/// report, so it must stay the same from release to release.
pub(super) fn digest(flags: Name, params: &[(Name, Value)]) -> u64 {
    let of_param = |(name, value): &(Name, Value)| {
        let seed = xxh3_64(name.as_bytes());
        match value {
            Value::Bool(flag) => xxh3_64_with_seed(&[u8::from(*flag)], seed ^ 1),
            Value::Int(int) => xxh3_64_with_seed(&int.to_le_bytes(), seed ^ 2),
            Value::Float(float) => xxh3_64_with_seed(&float.to_le_bytes(), seed ^ 3),
            Value::Text(text) => xxh3_64_with_seed(text.as_bytes(), seed),
        }
    };
    (params.iter().map(of_param)).fold(xxh3_64(flags.trim().as_bytes()), u64::wrapping_add)
}
