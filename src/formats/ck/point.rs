//! One point of an entry: a configuration and how it fared.

use serde::Deserialize;

use super::flat::Flat;
use crate::formats::text::number;
use crate::store::{Dimensions, FORMAT, Record, Status};
use crate::value::{Name, Named, Value};

/// CK does not trust times under 0.5 s, and a record is trusted from five timer steps up.
const RESOLUTION_S: f64 = 0.1;

/// Figures of a run that are times or bookkeeping. The others are metrics.
const NOT_METRICS: [&str; 4] = [
    "execution_time",
    "total_execution_time",
    "repeat",
    "return_code",
];

/// What a point says by itself. Its entry fills in the rest.
pub struct Point {
    pub record: Record,
    /// `None` when the point reused an earlier build.
    pub flags: Option<Name>,
    /// How many inner loops one time covers.
    pub repeat: Option<f64>,
}

impl Point {
    pub fn new(flat: &Flat) -> Self {
        let name = |key| flat.text(key).map(Name::from);
        let repeat = flat.number("characteristics#run#repeat");
        let repeat = repeat.filter(|repeat| *repeat > 0.0);
        let times_s = times(flat, repeat);
        let (status, message) = match failure(flat) {
            Some((status, cause)) => (status, Some(cause.as_str().into())),
            None if times_s.is_empty() => (Status::Invalid, Some("no time was recorded".into())),
            None => (Status::Ok, None),
        };
        let checked = flat.get("characteristics#run#output_check_failed");
        let size = flat.number("characteristics#compile#binary_size");
        let record = Record {
            format: FORMAT,
            program: name("choices#data_uoa").unwrap_or_default(),
            command: name("choices#cmd_key").unwrap_or_default(),
            dataset: name("choices#dataset_uoa").unwrap_or_default(),
            compiler: compiler(flat).unwrap_or_default(),
            cpu: name("features#platform#cpu#name").unwrap_or_default(),
            platform: name("features#platform#platform#name").unwrap_or_default(),
            dimensions: Dimensions {
                params: run_time_choices(flat),
                metrics: metrics(flat),
                ..Dimensions::default()
            },
            status,
            message,
            times_s,
            resolution_s: Some(RESOLUTION_S),
            check: Some(checked.map_or("none", |_| "output").into()),
            build_s: flat.number("characteristics#compile#compilation_time"),
            binary_bytes: size.filter(|size| *size > 0.0).map(|size| size as u64),
            binary_hash: name("characteristics#compile#md5_sum").filter(|hash| !hash.is_empty()),
            ..Record::default()
        };
        let flags = name("characteristics#compile#joined_compiler_flags");
        Point {
            record,
            flags,
            repeat,
        }
    }
}

/// `GCC 7.1.0`, from the family in `gcc-7.1.0-auto` and the version that was really found.
fn compiler(flat: &Flat) -> Option<Name> {
    let description = flat.text("choices#compiler_description_uoa")?;
    let family = match description.split('-').next()? {
        "llvm" | "clang" => "Clang".to_owned(),
        other => other.to_uppercase(),
    };
    let version = flat.text("features#compiler_version#str")?;
    Some(format!("{family} {version}").trim().into())
}

fn times(flat: &Flat, repeat: Option<f64>) -> Vec<f64> {
    let all = flat.list("characteristics#run#execution_time_kernel_0#all");
    let all: Vec<f64> = all.iter().filter_map(number).collect();
    let of_one_loop = || flat.number("characteristics#run#execution_time");
    let minimum = (flat.number("characteristics#run#execution_time_kernel_0"))
        .or_else(|| Some(of_one_loop()? * repeat.unwrap_or(1.0)));
    match minimum {
        Some(minimum) if all.iter().copied().reduce(f64::min) != Some(minimum) => vec![minimum],
        _ => all,
    }
}

fn failure(flat: &Flat) -> Option<(Status, String)> {
    let says = |key: &str, word: &str, truth: bool| {
        flat.text(key) == Some(word) || flat.get(&format!("{key}_bool")) == Some(&truth.into())
    };
    let cause = |key: &str, otherwise: &str| {
        let reasons = [key, "pipeline_state#fail_reason"].into_iter();
        let mut reasons = reasons.filter_map(|key| flat.text(key));
        (reasons
            .find(|reason| !reason.is_empty())
            .unwrap_or(otherwise))
        .to_owned()
    };
    let run_cause = |otherwise: &str| cause("characteristics#run#fail_reason", otherwise);
    let checks = flat.list("characteristics#run#output_check_failed#all");
    let exit = flat.number("characteristics#run#return_code");
    let exit = exit.filter(|code| *code != 0.0);
    // A program may be meant to exit with another status, and then CK calls the run a success.
    let unjudged = flat.get("characteristics#run#run_success").is_none();

    if says("characteristics#compile#compilation_success", "no", false) {
        let cause = cause("characteristics#compile#fail_reason", "compilation failed");
        Some((Status::BuildFailed, cause))
    } else if says("characteristics#run#output_check_failed", "yes", true)
        || checks.iter().any(|failed| failed == "yes")
    {
        Some((Status::WrongOutput, run_cause("the output check failed")))
    } else if says("characteristics#run#run_success", "no", false) || unjudged && exit.is_some() {
        let exit = exit.map(|code| format!("exit status {code}"));
        let cause = run_cause(exit.as_deref().unwrap_or("the run failed"));
        match cause.contains("timed out") {
            true => Some((Status::Timeout, cause)),
            false => Some((Status::Crashed, cause)),
        }
    } else if says("pipeline_state#fail", "yes", true) {
        Some((Status::Invalid, run_cause("CK rejected the measurement")))
    } else {
        None
    }
}

fn run_time_choices(flat: &Flat) -> Named {
    (flat
        .under("choices#env#")
        .chain(flat.under("choices#run_cmd_key_")))
    .filter_map(|(name, value)| Some((name.into(), Value::deserialize(value).ok()?)))
    .collect()
}

fn metrics(flat: &Flat) -> Named<f64> {
    (flat.under("characteristics#run#"))
        .filter(|(name, _)| !name.contains('#'))
        .filter(|(name, _)| !NOT_METRICS.iter().any(|start| name.starts_with(start)))
        .filter_map(|(name, value)| Some((name.into(), value.as_f64()?)))
        .collect()
}
