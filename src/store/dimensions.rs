//! The keys of a record that have a prefix, such as `param.*`, `input.*` and `metric.*`.

use std::borrow::Cow;
use std::cell::RefCell;
use std::ops::Deref;
use std::sync::LazyLock;

use parking_lot::Mutex;
use serde::de::{DeserializeSeed, IgnoredAny, IntoDeserializer, MapAccess};
use serde::ser::SerializeMap;
use serde::{Deserialize, Serialize, Serializer};

use crate::value::{Name, Named, Value};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Dimensions {
    pub params: Named,
    pub inputs: Shared,
    pub metrics: Named<f64>,
    /// Under their whole keys: a program's `feature.*`, or a kernel's `kernel.*` and `device.*`.
    pub details: Shared,
}

/// A list that thousands of records have in common, kept once.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Shared(Option<&'static Named>);

impl From<&[(Name, Value)]> for Shared {
    fn from(list: &[(Name, Value)]) -> Self {
        type Known = foldhash::HashMap<&'static [(Name, Value)], &'static Named>;
        static KNOWN: LazyLock<Mutex<Known>> = LazyLock::new(Mutex::default);
        Shared((!list.is_empty()).then(|| {
            let mut known = KNOWN.lock();
            known.get(list).copied().unwrap_or_else(|| {
                let kept: &Named = Box::leak(Box::new(list.to_vec()));
                known.insert(kept, kept);
                kept
            })
        }))
    }
}

impl From<Named> for Shared {
    fn from(list: Named) -> Self {
        list[..].into()
    }
}

impl Deref for Shared {
    type Target = [(Name, Value)];

    fn deref(&self) -> &Self::Target {
        self.0.map_or(&[], Vec::as_slice)
    }
}

impl Serialize for Dimensions {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        for (prefix, values) in [("param", &self.params[..]), ("input", &self.inputs)] {
            for (name, value) in values {
                map.serialize_entry(&format_args!("{prefix}.{name}"), value)?;
            }
        }
        for (name, value) in &self.metrics {
            map.serialize_entry(&format_args!("metric.{name}"), value)?;
        }
        for (key, value) in self.details.iter() {
            map.serialize_entry(key, value)?;
        }
        map.end()
    }
}

/// Borrowed from the line, unless it has escapes.
#[derive(Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

/// Where one thread gathers a record's lists, so that each is then allocated once, at its size.
#[derive(Default)]
struct Gathered {
    params: Named,
    inputs: Named,
    metrics: Named<f64>,
    details: Named,
    /// The names in the last record, which are likely to be those of the next.
    names: Vec<Name>,
    seen: usize,
}

/// A record's map without the keys that have a prefix. Serde's `flatten` would buffer those,
/// which takes as long as parsing the rest.
pub(super) struct Sieve<'g, A> {
    map: A,
    gathered: &'g mut Gathered,
}

impl Dimensions {
    /// Takes its own keys from the map, and lets `rest` read the others.
    pub(super) fn sift<A, T>(map: A, rest: impl FnOnce(Sieve<A>) -> T) -> (Self, T) {
        thread_local!(static GATHERED: RefCell<Gathered> = RefCell::default());
        GATHERED.with_borrow_mut(|gathered| {
            gathered.seen = 0;
            let rest = rest(Sieve { map, gathered });
            let dimensions = Dimensions {
                params: gathered.params.drain(..).as_slice().to_vec(),
                inputs: gathered.inputs.drain(..).as_slice().into(),
                metrics: gathered.metrics.drain(..).as_slice().to_vec(),
                details: gathered.details.drain(..).as_slice().into(),
            };
            (dimensions, rest)
        })
    }
}

impl Gathered {
    fn name(&mut self, text: &str) -> Name {
        if self.names.get(self.seen).is_none_or(|name| *name != text) {
            self.names.truncate(self.seen);
            self.names.push(text.into());
        }
        self.seen += 1;
        self.names[self.seen - 1]
    }
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for Sieve<'_, A> {
    type Error = A::Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, A::Error> {
        fn push<T>(name: Name, values: &mut Named<T>, value: Option<T>) {
            values.extend(value.map(|value| (name, value)));
        }
        let Sieve { map, gathered: all } = self;
        while let Some(Key(key)) = map.next_key()? {
            let dot = key.bytes().position(|byte| byte == b'.');
            match dot.map(|dot| (&key[..dot], &key[dot + 1..])) {
                None => return seed.deserialize(key.into_deserializer()).map(Some),
                Some(("param", name)) => push(all.name(name), &mut all.params, map.next_value()?),
                Some(("input", name)) => push(all.name(name), &mut all.inputs, map.next_value()?),
                Some(("metric", name)) => push(all.name(name), &mut all.metrics, map.next_value()?),
                Some(("kernel" | "device" | "feature", _)) => {
                    push(all.name(&key), &mut all.details, map.next_value()?)
                }
                Some(_) => drop(map.next_value::<IgnoredAny>()?),
            }
        }
        Ok(None)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, A::Error> {
        self.map.next_value_seed(seed)
    }
}
