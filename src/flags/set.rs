//! A set of flags is one line of shell words. These take it apart and put it together.

use std::fmt;

use super::known::NO_FUSING;
use crate::value::Name;

/// Options whose operand is a word of its own that starts with a dash.
const WRAPPERS: [&str; 3] = ["-mllvm", "-Xclang", "-Xlinker"];

/// The single flags. Each keeps its operand, as in `--param max-unroll-times=4`.
pub fn split(flags: Name) -> impl Iterator<Item = &'static str> {
    let mut rest = flags.as_str().trim();
    std::iter::from_fn(move || {
        let starts_flag = |at: &usize| {
            let (before, after) = rest.split_at(*at);
            (after.starts_with(" -") || after.starts_with(" '-"))
                && !WRAPPERS.iter().any(|wrapper| before.ends_with(wrapper))
                && (!before.contains('\'') || shell_words::split(before).is_ok())
        };
        let end = rest.match_indices(' ').map(|(at, _)| at).find(starts_flag);
        let (flag, tail) = rest.split_at(end.unwrap_or(rest.len()));
        rest = tail.trim_start();
        Some(flag.trim_end()).filter(|flag| !flag.is_empty())
    })
}

pub fn holds(flags: Name, flag: &str) -> bool {
    split(flags).any(|own| own == flag)
}

pub fn join<T: AsRef<str>>(flags: impl IntoIterator<Item = T>) -> Name {
    let flags: Vec<T> = flags.into_iter().collect();
    let flags: Vec<&str> = flags.iter().map(AsRef::as_ref).collect();
    flags.join(" ").into()
}

/// What a flag sets: equal for `-O2` and `-O3`, and for `-ftracer` and `-fno-tracer`.
pub fn option(flag: &str) -> String {
    if flag.starts_with("-O") {
        return "-O".to_owned();
    }
    let flag = flag.replace("--param ", "--param=").replace("-C ", "-C");
    let flag = flag.trim_end_matches(&format!(" {NO_FUSING}"));
    let name = flag.rsplit_once('=').map_or(flag, |(name, _)| name);
    name.replacen("-fno-", "-f", 1).replacen("-mno-", "-m", 1)
}

/// Whether the flag sets the level of optimisation.
pub fn is_level(flag: &str) -> bool {
    ["-O", "-Copt-level"].contains(&option(flag).as_str())
}

/// The flags that come and go by themselves. The one that keeps fused multiply-add out stays with
/// the one that would bring it in.
pub fn units(flags: Name) -> Vec<Name> {
    let mut units: Vec<Name> = split(flags).map(Name::from).collect();
    let cpu = units.iter().position(|flag| super::needs_this_cpu(flag));
    if let Some((cpu, guard)) = cpu.zip(units.iter().position(|flag| *flag == NO_FUSING)) {
        units[cpu] = join([units[cpu], units[guard]]);
        units.remove(guard);
    }
    units
}

/// The units that the flags have and the baseline lacks.
pub fn additions(baseline: Name, flags: Name) -> Vec<Name> {
    units(join(split(flags).filter(|flag| !holds(baseline, flag))))
}

/// One difference between a baseline and another set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Edit {
    pub add: Option<Name>,
    /// The baseline's flag that goes.
    pub remove: Option<Name>,
}

impl fmt::Display for Edit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.add, self.remove) {
            (Some(add), _) => f.write_str(&add),
            (None, remove) => write!(f, "leaving out {}", remove.unwrap_or_default()),
        }
    }
}

pub fn edits(baseline: Name, flags: Name) -> Vec<Edit> {
    let mut gone = additions(flags, baseline);
    let mut edits = Vec::new();
    for add in additions(baseline, flags) {
        let replaced = gone.iter().position(|old| option(old) == option(&add));
        edits.push(Edit {
            add: Some(add),
            remove: replaced.map(|at| gone.remove(at)),
        });
    }
    edits.extend(gone.into_iter().map(|old| Edit {
        add: None,
        remove: Some(old),
    }));
    edits
}

pub fn edited(baseline: Name, edits: &[Edit]) -> Name {
    let in_place = split(baseline).filter_map(|flag| {
        let removes = |edit: &&Edit| edit.remove.is_some_and(|unit| holds(unit, flag));
        match edits.iter().find(removes) {
            None => Some(flag.into()),
            Some(edit) => edit
                .add
                .filter(|_| edit.remove.is_some_and(|unit| unit.starts_with(flag))),
        }
    });
    let further = edits.iter().filter(|edit| edit.remove.is_none());
    join(in_place.chain(further.filter_map(|edit| edit.add)))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn a_flag_keeps_its_operand_and_its_quotes() {
        let flags = " -O3  --param a=1 -mllvm -unroll-count=4 -I x '-DA=b -c' -g ".into();
        let expected = [
            "-O3",
            "--param a=1",
            "-mllvm -unroll-count=4",
            "-I x",
            "'-DA=b -c'",
            "-g",
        ];
        assert_eq!(Vec::from_iter(split(flags)), expected);
        assert_eq!(split("".into()).count(), 0);
    }

    #[test]
    fn spellings_of_one_option_agree() {
        for (a, b) in [
            ("-O2", "-Ofast"),
            ("-fno-align-loops", "-falign-loops=32"),
            ("--param x=1", "--param=x=2"),
            ("-C opt-level=2", "-Copt-level=s"),
            ("-march=native -ffp-contract=off", "-march=znver3"),
        ] {
            assert_eq!(option(a), option(b));
        }
        assert_ne!(option("--param=x=1"), option("--param=y=1"));
        assert_ne!(option("-mllvm -force-a=1"), option("-mllvm -force-b=1"));
    }

    #[test]
    fn all_edits_give_the_flags_and_none_the_baseline_and_no_part_lets_fusing_in() {
        let pool = [
            "-O2",
            "-O3",
            "-g",
            "-flto",
            "-fno-lto",
            "--param x=1",
            "--param x=2",
            "-I a",
        ];
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let mut draw = || {
                let mut flags: Vec<&str> = pool.into_iter().filter(|_| rng.bool()).collect();
                flags.extend(["-march=native", NO_FUSING].iter().take(2 * rng.usize(..2)));
                rng.shuffle(&mut flags);
                join(flags)
            };
            let (baseline, flags) = (draw(), draw());
            let mut edits = edits(baseline, flags);
            let as_set = |flags| BTreeSet::from_iter(split(flags));
            assert_eq!(as_set(edited(baseline, &edits)), as_set(flags));
            assert_eq!(edited(baseline, &[]), baseline);
            edits.retain(|_| rng.bool());
            let part = edited(baseline, &edits);
            assert_eq!(holds(part, "-march=native"), holds(part, NO_FUSING));
        }
    }
}
