//! The `[flags]` table.

use indexmap::IndexSet;
use parking_lot::RwLock;

use super::Overrides;
use super::compilers::is_rust;
use super::node::{Node, Parsed, Table};
use crate::flags::{self, Policy};
use crate::quoting::quote;
use crate::store::Phase;
use crate::value::{Name, Value};

const KEYS: [&str; 8] = [
    "compiler",
    "cxx",
    "baseline",
    "candidates",
    "portable",
    "fast_math",
    "extra",
    "exclude",
];

/// The values of the first parameter: the sets that the spec lists, and after them any others that
/// a run comes to try.
#[derive(Debug)]
pub struct FlagSets {
    sets: RwLock<IndexSet<Name>>,
    listed: usize,
    /// Whether a command takes the flags.
    pub are_used: bool,
    /// Whether the compiler's options are searched.
    pub are_searched: bool,
    reach: Reach,
    pub policy: Policy,
}

/// Which stored results count, by their flags.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Reach {
    /// The listed sets, and what pruning leaves of them.
    Listed,
    /// Also any that a search could try.
    Searchable,
    /// All that the user has not ruled out.
    Unbarred,
}

impl FlagSets {
    pub fn listed(&self) -> Vec<Value> {
        self.sets.read()[..self.listed]
            .iter()
            .copied()
            .map(Value::Text)
            .collect()
    }

    pub fn baseline(&self) -> Name {
        self.get(0)
    }

    pub fn get(&self, index: u32) -> Name {
        self.sets.read()[index as usize]
    }

    pub fn index(&self, flags: Name) -> u32 {
        self.sets.write().insert_full(flags).0 as u32
    }

    /// Whether a run can try other flags than the baseline's.
    pub fn vary(&self) -> bool {
        self.reach > Reach::Listed || self.listed > 1
    }

    /// Lets results with these flags count too. False if the user has ruled them out.
    pub fn admit(&mut self, flags: Name) -> bool {
        self.widen(Reach::Searchable);
        self.policy.extra.push(flags);
        !self.policy.bars(self.baseline(), flags)
    }

    /// Lets every stored result count, whichever options its run was given.
    pub fn admit_all(&mut self) {
        self.widen(Reach::Unbarred);
    }

    fn widen(&mut self, reach: Reach) {
        if self.are_used {
            self.reach = self.reach.max(reach);
        }
    }

    /// Whether a stored result with these flags can be an answer today.
    pub fn count_today(&self, flags: Name, phase: Phase) -> bool {
        let (baseline, sets) = (self.baseline(), self.sets.read());
        if sets.get_index_of(&flags).is_some_and(|at| at < self.listed) {
            return true;
        } else if self.reach == Reach::Listed && phase == Phase::Search {
            return false;
        }
        let listed = &sets[..self.listed];
        let is_listed = |flag: &str| listed.iter().any(|set| flags::holds(*set, flag));
        flags::additions(baseline, flags).into_iter().all(|unit| {
            flags::split(unit).all(is_listed)
                || (self.reach >= Reach::Searchable && self.policy.allows(baseline, unit))
                || (self.reach == Reach::Unbarred && !self.policy.bars(baseline, unit))
        })
    }
}

pub(super) struct Flags<'a> {
    table: Option<Table<'a>>,
}

impl<'a> Flags<'a> {
    pub fn read(root: &Table<'a>) -> Parsed<Self> {
        Ok(Flags {
            table: root.optional("flags", |node| node.table(&KEYS))?,
        })
    }

    pub fn get(&self, key: &str) -> Option<Node<'a>> {
        self.table.as_ref()?.get(key)
    }

    fn each<T>(&self, key: &str, read: impl FnMut(Node<'a>) -> Parsed<T>) -> Parsed<Vec<T>> {
        (self.table.as_ref()).map_or(Ok(Vec::new()), |table| table.each(key, read))
    }

    /// `subject` is the `[program]` or `[kernel]` table.
    pub fn sets(&self, subject: &Table, overrides: &Overrides) -> Parsed<FlagSets> {
        let command = |key| subject.get(key).and_then(Node::as_text).unwrap_or_default();
        let are_used = ["build", "run"]
            .iter()
            .any(|key| command(key).contains("{flags}"));
        if !are_used {
            let span = self.get("candidates").map(Node::span);
            let is_asked = overrides.search_flags || !overrides.candidates.is_empty();
            if let Some(span) = span.or(is_asked.then(|| subject.span.clone())) {
                let mistake = super::Mistake::new(span, "no command uses these flags");
                return Err(mistake.help("put `{flags}` in the build command"));
            }
        }
        let set = |node| Ok(spelt(&words(node)?));
        let baseline = match self.get("baseline") {
            Some(node) => set(node)?,
            None if !are_used => Name::default(),
            None if is_rust(
                command("build"),
                self.get("compiler").and_then(Node::as_text),
            ) =>
            {
                "-Copt-level=3".into()
            }
            None => "-O3".into(),
        };
        let switch = |key| Ok(self.get(key).map(Node::boolean).transpose()? == Some(true));
        let pattern =
            |node: Node| glob::Pattern::new(node.text()?).map_err(|error| node.mistake(error.msg));
        let policy = Policy {
            portable: switch("portable")? || overrides.portable,
            fast_math: switch("fast_math")? || overrides.fast_math,
            extra: self.each("extra", set)?,
            exclude: self.each("exclude", pattern)?,
        };
        let listed = self.each("candidates", set)?;
        let is_open = are_used
            && (overrides.search_flags
                || (self.table.is_some() && self.get("candidates").is_none()));
        let are_searched = is_open && overrides.candidates.is_empty();
        let mut candidates = match &overrides.candidates[..] {
            [] if are_searched => Vec::new(),
            [] => listed,
            given => given.to_vec(),
        };
        candidates.retain(|flags| !policy.bars(baseline, *flags));
        let sets = IndexSet::from_iter(std::iter::once(baseline).chain(candidates));
        Ok(FlagSets {
            listed: sets.len(),
            sets: sets.into(),
            are_used,
            are_searched,
            reach: if is_open {
                Reach::Searchable
            } else {
                Reach::Listed
            },
            policy,
        })
    }
}

/// One spelling for all ways of quoting and spacing the same words.
fn spelt(words: &[String]) -> Name {
    flags::join(words.iter().map(|word| quote(word)))
}

/// A set of flags as it is typed in a shell.
pub fn parse_flags(text: &str) -> Result<Name, shell_words::ParseError> {
    shell_words::split(text).map(|words| spelt(&words))
}

pub(super) fn words(node: Node) -> Parsed<Vec<String>> {
    shell_words::split(node.text()?).map_err(|error| node.mistake(error.to_string()))
}
