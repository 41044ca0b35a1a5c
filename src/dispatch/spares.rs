//! What to fall back on where a new input breaks a constraint of the tree's configuration.

use indexmap::IndexSet;

use super::guards::Guards;
use super::losses::{Row, lowest, total_penalty};
use super::term::Term;
use crate::value::Value;

/// New inputs are imagined near this many of the measured ones.
const MOST_PROBED: usize = 8;
const STEPS: [i64; 7] = [1, 2, 4, 8, 16, 32, 64];

pub struct Spares<'g> {
    guards: &'g Guards,
    choices: Vec<usize>,
}

impl<'g> Spares<'g> {
    /// The configurations in use, and a few of the `sound` ones that suit inputs that those do not.
    pub fn new(
        guards: &'g Guards,
        used: &[usize],
        sound: &[usize],
        rows: &[&Row],
        limit: f64,
    ) -> Self {
        let (mut choices, mut open) = (used.to_vec(), probes(rows));
        open.retain(|inputs| !used.iter().any(|choice| guards.allow(*choice, inputs)));
        let mut others = if open.is_empty() {
            Vec::new()
        } else {
            one_for_each_guard(guards, sound, rows, limit)
        };
        loop {
            let helped = |choice: &usize| {
                open.iter()
                    .filter(|inputs| guards.allow(*choice, inputs))
                    .count()
            };
            others.retain(|choice| helped(choice) > 0);
            let Some(widest) = lowest(others.iter().copied(), |choice| -(helped(choice) as f64))
            else {
                return Spares { guards, choices };
            };
            open.retain(|inputs| !guards.allow(widest, inputs));
            choices.push(widest);
        }
    }

    /// What a leaf tries in turn: its own configuration, and then the best for its rows.
    pub fn after(&self, own: usize, rows: &[&Row], limit: f64) -> Vec<usize> {
        let is_certain = |choice: &usize| self.guards.term(*choice) == Some(&Term::TRUE);
        let mut order = vec![own];
        if !is_certain(&own) {
            let others = one_for_each_guard(self.guards, &self.choices, rows, limit);
            let differs =
                |other: &usize| self.guards.of_choice[*other] != self.guards.of_choice[own];
            order.extend(others.into_iter().filter(differs));
        }
        order.truncate(
            order
                .iter()
                .position(is_certain)
                .map_or(order.len(), |at| at + 1),
        );
        order
    }
}

/// The best first.
fn one_for_each_guard(guards: &Guards, choices: &[usize], rows: &[&Row], limit: f64) -> Vec<usize> {
    let mut choices = choices.to_vec();
    // Penalties are not negative, so their bits are in their order.
    choices.sort_by_cached_key(|choice| total_penalty(rows, *choice, limit).to_bits());
    let mut seen = IndexSet::new();
    choices.retain(|choice| seen.insert(guards.of_choice[*choice]));
    choices
}

/// Inputs as awkward as a caller may bring, in one size or in all.
fn probes(rows: &[&Row]) -> Vec<Vec<Value>> {
    // Off by a little, tiny, and huge.
    let changes: [fn(i64, i64) -> i64; 3] = [
        |size, step| size + step,
        |_, step| step,
        |size, step| size * step * step,
    ];
    let mut probes = IndexSet::new();
    for Row { inputs, .. } in rows.iter().step_by(rows.len().div_ceil(MOST_PROBED).max(1)) {
        for (change, step) in changes
            .iter()
            .flat_map(|change| STEPS.map(|step| (change, step)))
        {
            let changed = |value: &Value| match *value {
                Value::Int(size @ 2..=0xffff_ffff) => Value::Int(change(size, step)),
                other => other,
            };
            probes.insert(Vec::from_iter(inputs.iter().map(changed)));
            for (at, value) in inputs.iter().enumerate() {
                probes.insert([&inputs[..at], &[changed(value)], &inputs[at + 1..]].concat());
            }
        }
    }
    probes.into_iter().collect()
}
