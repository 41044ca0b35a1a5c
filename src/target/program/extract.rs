//! Finds the time and the metrics in what a run wrote.

use regex::bytes::Regex;
use serde_json::Value as Json;
use serde_json_path::JsonPath;

use super::commands::Job;
use super::number::{self, Number};
use super::outputs::read_written;
use super::taken::Taken;
use crate::process::Finished;
use crate::spec::{Combine, Locator, Reading, seconds_per};
use crate::store::{Statistic, Status};
use crate::target::Fault;
use crate::target::fault::excerpt;

/// No timer in use is coarser than this, so a time with fewer digits is taken as exact.
const COARSEST_STEP_S: f64 = 0.010_001;

/// A run's output, and which parts of it have been read as measurements.
pub struct Streams<'a> {
    finished: &'a Finished,
    job: &'a Job<'a>,
    pub taken: Taken,
}

impl<'a> Streams<'a> {
    pub fn new(finished: &'a Finished, job: &'a Job<'a>) -> Self {
        Streams {
            finished,
            job,
            taken: Taken::default(),
        }
    }

    /// The time and the step of its timer, in seconds.
    pub fn time(&mut self, reading: &Reading) -> Result<(f64, f64), Fault> {
        let invalid =
            |cause| Fault::failed(Status::Invalid, format!("cannot read the time: {cause}"));
        let (mut times, mut step) = (Vec::new(), 0.0_f64);
        for number in self.numbers(reading, true)?.map_err(invalid)? {
            if number
                .unit
                .zip(reading.unit)
                .is_some_and(|(printed, stated)| printed != stated)
            {
                return Err(invalid(
                    "the output's unit is not the `unit` in the spec".to_owned(),
                ));
            }
            let unit = number.unit.or(reading.unit).unwrap_or(1.0);
            times.push(number.value * unit);
            step = step.max(number.step * unit);
        }
        match combine(&times, reading.combine).map_err(invalid)? {
            time if time > 0.0 && time.is_finite() => {
                Ok((time, if step <= COARSEST_STEP_S { step } else { 0.0 }))
            }
            time => Err(invalid(format!(
                "it is {time}; print more digits, or time more work"
            ))),
        }
    }

    pub fn metric(&mut self, name: &str, reading: &Reading) -> Result<f64, Fault> {
        // In a file among the outputs, a metric may be the very answer.
        let numbers = self.numbers(reading, reading.file.is_none())?;
        let values = numbers.map(|numbers| {
            numbers
                .iter()
                .map(|number| number.value)
                .collect::<Vec<_>>()
        });
        let value = values.and_then(|values| combine(&values, reading.combine));
        value.map_err(|cause| {
            Fault::failed(
                Status::Invalid,
                format!("cannot read the metric `{name}`: {cause}"),
            )
        })
    }

    /// What it `takes` is left out of the comparison.
    fn numbers(
        &mut self,
        reading: &Reading,
        takes: bool,
    ) -> Result<Result<Vec<Number>, String>, Fault> {
        let Finished { stdout, stderr, .. } = self.finished;
        let path = (reading.file.as_ref().map(|file| self.job.path(file))).transpose()?;
        let file = (path.as_ref().zip(reading.file.as_ref()))
            .map(|(path, file)| read_written(path, &file.text, Status::Invalid))
            .transpose()?;
        let text = &file.as_ref().unwrap_or(stdout).bytes;
        let numbers = match &reading.locator {
            Locator::Regex(regex) if file.is_none() && !regex.is_match(text) => {
                matches(regex, &stderr.bytes)
            }
            Locator::Regex(regex) => {
                if takes {
                    self.taken.of(path).add_matches(regex, text);
                }
                matches(regex, text)
            }
            Locator::Json(query) => match documents(text) {
                Err(error) => Err(format!("the output is not JSON: {error}")),
                Ok(json) => {
                    if takes {
                        self.taken.of(path).add_fields(query, &json);
                    }
                    fields(query, &json)
                }
            },
        };
        Ok(numbers.and_then(|numbers| match numbers.is_empty() {
            true => Err(format!(
                "nothing matches in the output\n{}",
                excerpt(&String::from_utf8_lossy(text))
            )),
            false => Ok(numbers),
        }))
    }
}

/// An array of the documents in the text: one, or one a line.
fn documents(text: &[u8]) -> serde_json::Result<Json> {
    let (text, ..) = encoding_rs::UTF_8.decode(text);
    serde_json::Deserializer::from_str(&text)
        .into_iter::<Json>()
        .collect()
}

fn matches(regex: &Regex, text: &[u8]) -> Result<Vec<Number>, String> {
    let captured = regex
        .captures_iter(text)
        .filter_map(|groups| groups.iter().skip(1).flatten().next());
    captured
        .map(|group| number::read(text, group.range()))
        .collect()
}

fn fields(path: &JsonPath, documents: &Json) -> Result<Vec<Number>, String> {
    let mut numbers = Vec::new();
    for document in documents.as_array().into_iter().flatten() {
        for field in path.query_located(document) {
            let mut number = match field.node() {
                Json::String(text) => number::read(text.as_bytes(), 0..text.len())?,
                // Parsing has lost how many digits there were.
                other => Number {
                    value: other
                        .as_f64()
                        .ok_or(format!("{} is not a number", field.location()))?,
                    step: 0.0,
                    unit: None,
                },
            };
            // Google Benchmark gives each entry's unit beside its times.
            let pointer = field.location().to_json_pointer();
            let beside = pointer
                .rsplit_once('/')
                .and_then(|(entry, _)| document.pointer(entry)?.get("time_unit")?.as_str());
            number.unit = number.unit.or(beside.and_then(seconds_per));
            numbers.push(number);
        }
    }
    Ok(numbers)
}

fn combine(values: &[f64], how: Option<Combine>) -> Result<f64, String> {
    let combined = match (values, how) {
        ([only], _) => Some(*only),
        (_, None) => None,
        (_, Some(Combine::First)) => values.first().copied(),
        (_, Some(Combine::Last)) => values.last().copied(),
        (_, Some(Combine::Sum)) => Some(values.iter().sum()),
        (_, Some(Combine::Max)) => values.iter().copied().reduce(f64::max),
        (_, Some(Combine::Min)) => Statistic::Minimum.of(values),
        (_, Some(Combine::Mean)) => Statistic::Mean.of(values),
        (_, Some(Combine::Median)) => Statistic::Median.of(values),
    };
    combined.ok_or_else(|| {
        format!("there are {} matches. Say how to combine them, as in {{ regex = '...', combine = \"sum\" }}: first, last, sum, min, max, mean or median", values.len())
    })
}
