//! A guard as an expression of a spec, which is Python.

use super::term::{Relation, Term};
use crate::space::expr::literal;
use crate::value::Value;

pub fn python(term: &Term, inputs: &[&str]) -> String {
    let part = |part: &Term| match part {
        _ if binding(part) > binding(term) => python(part, inputs),
        _ => format!("({})", python(part, inputs)),
    };
    let joined =
        |word: &str| Vec::from_iter(term.parts().iter().map(part)).join(&format!(" {word} "));
    match term {
        Term::Known(Value::Bool(truth)) => if *truth { "True" } else { "False" }.to_owned(),
        Term::Known(value) => literal(*value),
        Term::Whole(at) | Term::Real(at) | Term::Text(at) => inputs[*at].to_owned(),
        Term::Is(at, text) => format!("{} == {}", inputs[*at], literal(Value::Text(*text))),
        Term::Apply(operation, _) => joined(operation.symbol()),
        Term::Compare(relation, _) => joined(relation.symbol()),
        Term::Not(inner) => match &**inner {
            Term::Compare(Relation::Equal, pair)
                if pair.iter().all(|side| binding(side) > binding(inner)) =>
            {
                format!("{} != {}", part(&pair[0]), part(&pair[1]))
            }
            _ => format!("not {}", part(inner)),
        },
        Term::All(_) => joined("and"),
        Term::Any(_) => joined("or"),
        Term::If(parts) => format!(
            "{} if {} else {}",
            part(&parts[1]),
            part(&parts[0]),
            part(&parts[2])
        ),
    }
}

/// How tightly it holds its parts together. All arithmetic counts as one level.
fn binding(term: &Term) -> u8 {
    match term {
        Term::If(_) => 0,
        Term::Any(_) => 1,
        Term::All(_) => 2,
        Term::Not(_) => 3,
        Term::Is(..) | Term::Compare(..) => 4,
        Term::Apply(..) => 5,
        Term::Known(_) | Term::Whole(_) | Term::Real(_) | Term::Text(_) => 6,
    }
}
