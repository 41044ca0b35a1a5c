//! Typed handles of parameters, and the configurations that they read.

use std::fmt;
use std::marker::PhantomData;

use super::table::text;
use crate::store::Record;
use crate::value::{Name, Named, Value};

/// A parameter whose values are of type `T`. [`Tuner::param`](super::Tuner::param) makes one.
#[derive(Debug)]
pub struct Param<T> {
    name: Name,
    values: PhantomData<fn() -> T>,
}

/// A value for each parameter. It prints as `TILE=32 UNROLL=4`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Config {
    pub(super) flags: Name,
    pub(super) params: Named,
}

/// What a parameter's values can be: integers, floats, booleans or strings.
pub trait ParamValue: Sized + 'static {
    #[doc(hidden)]
    fn literal(&self) -> String;

    #[doc(hidden)]
    fn of(value: Value) -> Option<Self>;
}

/// One [`Param`], or a tuple of up to twelve.
pub trait Params: Copy {
    /// The value, or the tuple of values.
    type Values;

    #[doc(hidden)]
    fn names(self) -> Vec<Name>;

    /// Takes a value for each name.
    #[doc(hidden)]
    fn read(values: &mut dyn Iterator<Item = Value>) -> Option<Self::Values>;
}

impl<T> Param<T> {
    pub(super) fn new(name: &str) -> Self {
        Param {
            name: name.into(),
            values: PhantomData,
        }
    }
}

// Deriving these would ask the same of `T`.
impl<T> Copy for Param<T> {}

impl<T> Clone for Param<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl Config {
    /// The value of a parameter.
    ///
    /// # Panics
    ///
    /// If the handle is from a tuner with other parameters.
    #[track_caller]
    pub fn get<T: ParamValue>(&self, param: Param<T>) -> T {
        let entry = self.params.iter().find(|(name, _)| *name == param.name);
        match entry.and_then(|(_, value)| T::of(*value)) {
            Some(value) => value,
            None => panic!("`{}` is another tuner's parameter", param.name),
        }
    }

    /// A program's compiler flags. A closure and a kernel have none.
    pub fn flags(&self) -> &str {
        &self.flags
    }
}

impl fmt::Display for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut record = Record {
            flags: self.flags,
            ..Record::default()
        };
        record.dimensions.params = self.params.clone();
        f.pad(&record.describe())
    }
}

impl<T: ParamValue> Params for Param<T> {
    type Values = T;

    fn names(self) -> Vec<Name> {
        vec![self.name]
    }

    fn read(values: &mut dyn Iterator<Item = Value>) -> Option<T> {
        T::of(values.next()?)
    }
}

macro_rules! tuples {
    () => {};
    ($First:ident $first:ident $($Other:ident $other:ident)*) => {
        impl<$First: Params, $($Other: Params),*> Params for ($First, $($Other),*) {
            type Values = ($First::Values, $($Other::Values),*);

            fn names(self) -> Vec<Name> {
                let ($first, $($other),*) = self;
                [$first.names(), $($other.names()),*].concat()
            }

            fn read(values: &mut dyn Iterator<Item = Value>) -> Option<Self::Values> {
                Some(($First::read(values)?, $($Other::read(values)?),*))
            }
        }
        tuples!($($Other $other)*);
    };
}

tuples!(A a B b C c D d E e F f G g H h I i J j K k L l);

macro_rules! param_values {
    ($($kind:ty),+: $pattern:pat => $read:expr, $write:expr) => {$(
        impl ParamValue for $kind {
            fn literal(&self) -> String {
                $write(self)
            }

            fn of(value: Value) -> Option<Self> {
                match value {
                    $pattern => $read,
                    _ => None,
                }
            }
        }
    )+};
}

/// Rust writes numbers and booleans as TOML does, but for the capitals of `NaN`.
fn plain(value: &impl fmt::Debug) -> String {
    format!("{value:?}").to_lowercase()
}

param_values!(i8, i16, i32, isize, u8, u16, u32, u64, usize: Value::Int(int) => int.try_into().ok(), plain);
param_values!(i64: Value::Int(int) => Some(int), plain);
param_values!(f32: Value::Float(float) => Some(float as f32), plain);
param_values!(f64: Value::Float(float) => Some(float), plain);
param_values!(bool: Value::Bool(flag) => Some(flag), plain);
param_values!(&'static str: Value::Text(name) => Some(name.as_str()), text);
param_values!(String: Value::Text(name) => Some(name.to_string()), text);
