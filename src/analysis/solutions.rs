//! Gives each configuration a number that lasts, per compiler.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Index;

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::Map;
use crate::store::{Record, describe};
use crate::value::{Name, Named, Value, label};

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
    params: &'a Named,
}

impl Solution<'_> {
    pub fn params_label(&self) -> String {
        label(self.params)
    }

    /// The flags and parameters in one line, for people.
    pub fn describe(&self) -> String {
        describe(self.flags, self.params)
    }
}

#[derive(Default)]
pub struct Solutions<'a> {
    all: Vec<Solution<'a>>,
    listed: HashMap<Name, Vec<SolutionId>>,
}

/// The solution of each record that was numbered.
pub(super) struct Lookup<'a> {
    records: &'a [Record],
    solutions: Vec<SolutionId>,
}

impl Lookup<'_> {
    pub fn get(&self, record: &Record) -> SolutionId {
        self.solutions[self.position(record)]
    }

    fn position(&self, record: &Record) -> usize {
        (std::ptr::from_ref(record).addr() - self.records.as_ptr().addr()) / size_of::<Record>()
    }
}

impl<'a> Solutions<'a> {
    /// A snapshot's numbers come first, then those of the earlier analysis. Other solutions
    /// follow in the order in which they were first measured, which new records do not change.
    pub(super) fn number(
        records: &'a [Record],
        snapshots: &[Snapshot],
        numbering: &mut Numbering,
    ) -> (Self, Lookup<'a>) {
        let mut by_compiler: Map<Name, Vec<&Record>> = Map::default();
        for record in records {
            by_compiler.entry(record.compiler).or_default().push(record);
        }
        by_compiler.sort_unstable_keys();
        let mut solutions = Solutions::default();
        let mut lookup = Lookup {
            records,
            solutions: vec![SolutionId(0); records.len()],
        };
        for (compiler, mut records) in by_compiler {
            records.sort_unstable_by_key(|record| (record.at, lookup.position(record)));
            let slug = compiler.to_lowercase().replace(' ', "-");
            let snapshots = snapshots.iter().filter(|s| s.compiler == slug);
            let listed: Vec<_> = snapshots.flat_map(|s| &s.solutions).copied().collect();
            let numbering = numbering.0.entry(compiler).or_default();
            let ids = solutions.add(compiler, &records, &listed, numbering);
            for (record, id) in records.iter().zip(ids) {
                let position = lookup.position(record);
                lookup.solutions[position] = id;
            }
        }
        (solutions, lookup)
    }

    /// Adds one compiler's solutions, and returns each record's.
    fn add(
        &mut self,
        compiler: Name,
        records: &[&'a Record],
        listed: &[(u32, Name)],
        numbering: &mut Vec<(u64, u32)>,
    ) -> Vec<SolutionId> {
        static NO_PARAMS: Named = Vec::new();

        let mut numbers = Numbers::claimed(listed, std::mem::take(numbering), records);
        let first = self.all.len();
        let mut added = HashSet::default();
        let mut add = |flags, params: &'a Named, listed| {
            let number = numbers.of(digest(flags, params));
            if added.insert(number) {
                self.all.push(Solution {
                    compiler,
                    number,
                    listed,
                    flags,
                    params,
                });
            }
            number
        };
        let listed: Vec<u32> = (listed
            .iter()
            .map(|(_, flags)| add(*flags, &NO_PARAMS, true)))
        .collect();
        let measured = records
            .iter()
            .map(|r| add(r.flags, &r.dimensions.params, false));
        let measured: Vec<u32> = measured.collect();
        drop(added);
        numbering.extend(numbers.by_digest);
        numbering.sort_unstable_by_key(|(_, number)| *number);

        let own = &mut self.all[first..];
        own.sort_unstable_by_key(|solution| solution.number);
        let id = |number| SolutionId((first + own.partition_point(|s| s.number < number)) as u32);
        let listed = BTreeSet::from_iter(listed.into_iter().map(id));
        self.listed.insert(compiler, Vec::from_iter(listed));
        measured.into_iter().map(id).collect()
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

/// The numbers handed out for one compiler.
#[derive(Default)]
struct Numbers {
    by_digest: HashMap<u64, u32>,
    highest: u32,
}

impl Numbers {
    fn claimed(listed: &[(u32, Name)], earlier: Vec<(u64, u32)>, records: &[&Record]) -> Self {
        let reference = digest(REFERENCE_FLAGS.into(), &[]);
        let baselines = records.iter().filter(|record| record.baseline);
        let baselines = baselines.map(|record| digest(record.flags, &record.dimensions.params));
        let zero = baselines.min_by_key(|baseline| *baseline != reference);
        let claims = (listed.first().map(|_| (reference, 0)).into_iter())
            .chain(
                listed
                    .iter()
                    .map(|(number, flags)| (digest(*flags, &[]), *number)),
            )
            .chain(earlier)
            .chain(zero.map(|zero| (zero, 0)));

        // The first claim on a solution or on a number stands.
        let (mut numbers, mut taken) = (Numbers::default(), HashSet::default());
        for (digest, number) in claims.filter(|(_, number)| *number < u32::MAX / 2) {
            if !numbers.by_digest.contains_key(&digest) && taken.insert(number) {
                numbers.by_digest.insert(digest, number);
                numbers.highest = numbers.highest.max(number);
            }
        }
        numbers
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
