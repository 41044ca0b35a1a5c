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
    Sum(Sum),
}

#[derive(Default)]
struct Sum {
    rounded: f64,
    /// Means something only for integers.
    exact: i128,
}

impl<D: Driver> Expectation<D> {
    pub fn new(
        driver: &D,
        buffer: &Buffer,
        (content, fill): (D::Memory, &D::Memory),
    ) -> Result<Self, Trouble> {
        Ok(Expectation {
            tolerance: buffer
                .tolerance
                .map_or_else(|| usual_tolerance(driver, buffer, [&content, fill]), Ok)?,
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
                let gap = match element.is_float() {
                    true if found.rounded == expected.rounded => return Ok(None),
                    true => found.rounded - expected.rounded,
                    false => wrapped(found.exact - expected.exact, element) as f64,
                };
                let allowed = tolerance.absolute + tolerance.relative * expected.rounded.abs();
                if allowed.is_finite() && gap.abs() <= allowed {
                    return Ok(None);
                } else if !element.is_float() {
                    let [found, expected] = [found.exact, expected.exact];
                    return Ok(Some(format!(
                        "the sum of {name} is {found}, and {expected} is expected"
                    )));
                }
                (
                    format!("the sum of {name}"),
                    found.rounded,
                    expected.rounded,
                )
            }
            Expected::Elements(expected) => {
                let pair = [found, expected];
                let first =
                    checker.first_difference(driver, pair, element, buffer.length, tolerance);
                let Some(index) = first? else { return Ok(None) };
                let value = |memory| {
                    read(driver, element, memory, index, 1).map(|one| element.decode(&one))
                };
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

fn read<D: Driver>(
    driver: &D,
    element: Element,
    memory: &D::Memory,
    first: usize,
    count: usize,
) -> Result<Vec<u8>, Trouble> {
    let mut bytes = vec![0; count * element.bytes()];
    driver.read(memory, first * element.bytes(), &mut bytes)?;
    Ok(bytes)
}

fn sum<D: Driver>(driver: &D, buffer: &Buffer, memory: &D::Memory) -> Result<Sum, Trouble> {
    let (element, mut sum) = (buffer.element, Sum::default());
    for first in (0..buffer.length).step_by(SUMMED) {
        let count = SUMMED.min(buffer.length - first);
        for bytes in read(driver, element, memory, first, count)?.chunks(element.bytes()) {
            sum.rounded += element.decode(bytes);
            sum.exact += element.bits(bytes);
        }
    }
    Ok(sum)
}

/// Partial sums may wrap around. Narrow ones may not, as too many wrong totals would then pass.
fn wrapped(difference: i128, element: Element) -> i128 {
    match element.bytes() {
        4 => (difference as i32).into(),
        8 => (difference as i64).into(),
        _ => difference,
    }
}

/// A sum that nearly cancels keeps the error of its terms. So the absolute part follows the usual
/// size of the values: a fixed one would pass anything in a buffer of tiny numbers. What is still
/// as it was filled may stand for infinity, and tells nothing of that size.
fn usual_tolerance<D: Driver>(
    driver: &D,
    buffer: &Buffer,
    expected_and_fill: [&D::Memory; 2],
) -> Result<Tolerance, Trouble> {
    let mut sizes = Vec::new();
    for first in (0..buffer.length).step_by(buffer.length.div_ceil(SAMPLED).max(SAMPLED)) {
        let count = SAMPLED.min(buffer.length - first);
        let [expected, fill] =
            expected_and_fill.map(|memory| read(driver, buffer.element, memory, first, count));
        let (expected, fill, width) = (expected?, fill?, buffer.element.bytes());
        let written = (expected.chunks(width).zip(fill.chunks(width))).filter(|(a, b)| a != b);
        let values = written.map(|(one, _)| buffer.element.decode(one));
        sizes.extend(values.map(f64::abs).filter(|size| size.is_normal()));
    }
    let relative = buffer.element.usual_tolerance();
    Ok(Tolerance {
        absolute: relative * Statistic::Median.of(&sizes).unwrap_or(0.0),
        relative,
    })
}
