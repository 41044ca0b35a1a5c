//! A dispatcher as data, for any other language.

use indexmap::IndexMap;
use serde_json::{Value as Json, json};

use super::Dispatcher;
use super::tree::{Test, Tree};

impl Dispatcher {
    pub fn json(&self) -> Json {
        let inputs = self
            .inputs
            .iter()
            .map(|(name, kind)| json!({ "name": name, "type": kind }));
        let configurations = self
            .choices
            .iter()
            .map(|choice| IndexMap::<_, _>::from_iter(self.values(choice)));
        let caps = self
            .caps
            .iter()
            .map(|(name, input)| (name, self.inputs[*input].0));
        json!({
            "name": self.name,
            "loss_limit": self.limit,
            "inputs": Vec::from_iter(inputs),
            "configurations": Vec::from_iter(configurations),
            "requires": Vec::from_iter((0..self.choices.len()).map(|choice| self.requirement(choice))),
            "knows_constraints": self.knows_constraints,
            "unchecked_constraints": self.unchecked,
            "caps": IndexMap::<_, _>::from_iter(caps),
            "tree": self.node(&self.tree),
            "machines": self.qualities,
        })
    }

    fn node(&self, tree: &Tree) -> Json {
        let name = |at: &usize| self.inputs[*at].0;
        let (test, sides) = match tree {
            Tree::Leaf(choices) => {
                let mut leaf = json!({ "configuration": choices.first() });
                if let [_, others @ ..] = &choices[..]
                    && !others.is_empty()
                {
                    leaf["otherwise"] = json!(others);
                }
                return leaf;
            }
            Tree::Split(test, sides) => (test, sides),
        };
        let test = match test {
            Test::Below(factors, bound) => {
                json!({ "product": Vec::from_iter(factors.iter().map(name)), "below": bound })
            }
            Test::Multiple(at, step) => json!({ "input": name(at), "multiple_of": step }),
            Test::Is(values) => {
                json!({ "equal": IndexMap::<_, _>::from_iter(values.iter().map(|(at, value)| (name(at), value))) })
            }
        };
        // `json!` would copy each side again at every level.
        Json::from_iter([
            ("if", test),
            ("then", self.node(&sides[0])),
            ("else", self.node(&sides[1])),
        ])
    }
}
