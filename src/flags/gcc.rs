//! Reads what `gcc -O3 -Q --help=optimizers --help=params` prints.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::{Choice, Tier};

/// A name, perhaps its range or its values, and its state.
static LINE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^  (-f[\w-]+|--param=[\w-]+)(=)?(?:<(-?\d+),(-?\d+)>|\[([\w|-]+)\]|<number>)?[ \t]*(.*)$")
        .expect("the pattern is valid")
});

/// Options for other purposes than speed, or for floating-point modes, which are listed by hand.
static BESIDE_THE_POINT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?x) math | fp- | cx- | float-store | single-precision | signed-zeros | nans | profile | branch-probabilities | opt-info | record | patch
        | var-?track | debug | analyzer | [at]san | use-after-scope | ggc- | lto- | openacc | parloops | ssp-
        | stack-clash | =tm- | uninit | cxx- | modules | gimple-fe | hash-table | canonical-types
        | integer-share | pagesize | codegen-errors | toplevel-reorder | induction-float",
    )
    .expect("the pattern is valid")
});

/// Both polarities of each switch are given, since `-Q` misreports some states.
pub fn listed_by_gcc(help: &str) -> Vec<Choice> {
    let mut choices = Vec::new();
    for line in LINE.captures_iter(help) {
        let (name, state) = (&line[1], line[6].trim());
        let mut add = |tier, flag: String| {
            choices.push(Choice {
                flags: flag.into(),
                tier,
            })
        };
        let bound = |group| line.get(group)?.as_str().parse::<i64>().ok();
        if BESIDE_THE_POINT.is_match(name)
            || state.starts_with("-f")
            || state.starts_with("[available")
        {
            continue;
        } else if line.get(2).is_none() {
            let on = name.replacen("-fno-", "-f", 1);
            let tier = |usual: &str| {
                if state == usual {
                    Tier::Usual
                } else {
                    Tier::Listed
                }
            };
            add(tier("[disabled]"), on.replacen("-f", "-fno-", 1));
            add(tier("[enabled]"), on);
        } else if let Some(values) = line.get(5) {
            let others = values.as_str().split('|').filter(|value| *value != state);
            others.for_each(|value| add(Tier::Listed, format!("{name}={value}")));
        } else if let Some(usual) = state.parse().ok().filter(|_| name.starts_with("--param")) {
            let values = around(
                usual,
                bound(3).unwrap_or(0),
                bound(4).unwrap_or(i32::MAX.into()),
            );
            values.for_each(|value| add(Tier::Setting, format!("{name}={value}")));
        }
    }
    choices
}

/// A threshold changes the code only when it is crossed, so the steps are long.
fn around(usual: i64, least: i64, most: i64) -> impl Iterator<Item = i64> {
    let values = match usual {
        ..=0 => [0, 1, 4, 32],
        _ => [
            usual / 8,
            usual / 2,
            usual.saturating_mul(2),
            usual.saturating_mul(8),
        ],
    };
    let within = BTreeSet::from(values.map(|value| value.min(most).max(least)));
    within.into_iter().filter(move |value| *value != usual)
}
