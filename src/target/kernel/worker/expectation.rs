//! What a written buffer must hold after a launch, and how closely.

use super::checker::Checker;
use crate::spec::{Comparison, Element, Tolerance};
use crate::store::Statistic;
use crate::target::kernel::driver::Driver;
use crate::target::kernel::protocol::{Buffer, Trouble};

/// The usual size of a buffer's values is taken from this many stretches of this many elements.
const SAMPLED: usize = 64;

/// A sum is taken on the host, this many elements at a time.
const SUMMED: usize = 1 << 16;

pub struct Expectation<D: Driver> {
    content: Expected<D::Memory>,
    tolerance: Tolerance,
}

enum Expected<M> {
    Elements(M),
    Sum(f64),
}

impl<D: Driver> Expectation<D> {
    pub fn new(
        driver: &D,
        buffer: &Buffer,
        content: D::Memory,
        tolerance: Option<Tolerance>,
    ) -> Result<Self, Trouble> {
        Ok(Expectation {
            tolerance: tolerance.map_or_else(|| usual_tolerance(driver, buffer, &content), Ok)?,
            content: match buffer.comparison {
                Comparison::Sum => Expected::Sum(sum(driver, buffer, &content)?),
                _ => Expected::Elements(content),
            },
        })
    }

    /// What is wrong with `found`, if anything.
    pub fn breach(
        &self,
        driver: &D,
        checker: &Checker<D>,
        buffer: &Buffer,
        found: &D::Memory,
    ) -> Result<Option<String>, Trouble> {
        let (name, element, tolerance) = (&buffer.name, buffer.element, self.tolerance);
        let (what, found, expected) = match &self.content {
            Expected::Sum(expected) => {
                let found = sum(driver, buffer, found)?;
                let allowed = tolerance.absolute + tolerance.relative * expected.abs();
                if found == *expected
                    || (allowed.is_finite() && (found - expected).abs() <= allowed)
                {
                    return Ok(None);
                }
                (format!("the sum of {name}"), found, *expected)
            }
            Expected::Elements(expected) => {
                let pair = [found, expected];
                let first =
                    checker.first_difference(driver, pair, element, buffer.length, tolerance);
                let Some(index) = first? else { return Ok(None) };
                let value = |memory| elements(driver, element, memory, index, 1).map(|one| one[0]);
                (format!("{name}[{index}]"), value(found)?, value(expected)?)
            }
        };
        // The debug form has an exponent where that is shorter.
        let [found, expected] = [found, expected].map(|value| match element {
            Element::F16 | Element::F32 => format!("{:?}", value as f32),
            _ => format!("{value:?}"),
        });
        let [found, expected] = [&found, &expected].map(|text| text.trim_end_matches(".0"));
        Ok(Some(format!(
            "{what} is {found}, and {expected} is expected"
        )))
    }
}

fn elements<D: Driver>(
    driver: &D,
    element: Element,
    memory: &D::Memory,
    first: usize,
    count: usize,
) -> Result<Vec<f64>, Trouble> {
    let mut bytes = vec![0; count * element.bytes()];
    driver.read(memory, first * element.bytes(), &mut bytes)?;
    Ok(bytes
        .chunks(element.bytes())
        .map(|bytes| element.decode(bytes))
        .collect())
}

fn sum<D: Driver>(driver: &D, buffer: &Buffer, memory: &D::Memory) -> Result<f64, Trouble> {
    let part = |first| {
        let count = SUMMED.min(buffer.length - first);
        elements(driver, buffer.element, memory, first, count).map(|part| part.iter().sum::<f64>())
    };
    (0..buffer.length).step_by(SUMMED).map(part).sum()
}

/// A sum that nearly cancels keeps the error of its terms. So the absolute part follows the usual
/// size of the values: a fixed one would pass anything in a buffer of tiny numbers.
fn usual_tolerance<D: Driver>(
    driver: &D,
    buffer: &Buffer,
    expected: &D::Memory,
) -> Result<Tolerance, Trouble> {
    let mut sizes = Vec::new();
    for first in (0..buffer.length).step_by(buffer.length.div_ceil(SAMPLED).max(SAMPLED)) {
        let count = SAMPLED.min(buffer.length - first);
        let values = elements(driver, buffer.element, expected, first, count)?.into_iter();
        sizes.extend(values.map(f64::abs).filter(|size| size.is_normal()));
    }
    let relative = buffer.element.usual_tolerance();
    Ok(Tolerance {
        absolute: relative * Statistic::Median.of(&sizes).unwrap_or(0.0),
        relative,
    })
}
