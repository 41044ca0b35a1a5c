//! A winner as a build system wants it.

use serde::Serialize;

use super::{Family, PROFILE, holds, join, split};
use crate::quoting::quote;
use crate::value::Name;

/// The options of rustc that a Cargo profile has a key for.
const PROFILE_KEYS: [&str; 4] = ["opt-level", "codegen-units", "lto", "panic"];

#[derive(Debug, Serialize)]
pub struct Usage {
    /// What it is for, such as `cmake`, and its lines.
    #[serde(flatten)]
    pub forms: indexmap::IndexMap<&'static str, Vec<String>>,
}

impl Usage {
    pub fn of(flags: Name, family: Family) -> Self {
        let forms = match family {
            Family::Rust => cargo(flags),
            _ => c(flags, family),
        };
        Usage {
            forms: forms
                .into_iter()
                .filter(|(_, lines)| !lines.is_empty())
                .collect(),
        }
    }
}

type Forms = Vec<(&'static str, Vec<String>)>;

fn c(flags: Name, family: Family) -> Forms {
    let is_guided = holds(flags, PROFILE);
    let (generate, merge, using) = match family {
        Family::Gcc => ("-fprofile-generate", None, PROFILE),
        _ => (
            "-fprofile-generate=/tmp/profile",
            Some("llvm-profdata merge -o /tmp/app.profdata /tmp/profile".to_owned()),
            "-fprofile-use=/tmp/app.profdata",
        ),
    };
    let with = |step| join(split(flags).map(|flag| if flag == PROFILE { step } else { flag }));
    let variables = |flags: Name| {
        let flags = quote(&flags);
        format!("CFLAGS={flags} CXXFLAGS={flags} LDFLAGS={flags}")
    };
    // These follow the build type's own -O3, which CMAKE_C_FLAGS does not.
    let listed = with(using)
        .replace('\\', r"\\")
        .replace('"', "\\\"")
        .replace('$', r"\$")
        .replace(';', r"\;");
    let cmake = ["compile", "link"].map(|step| format!("add_{step}_options(\"SHELL:{listed}\")"));
    let steps = [
        Some(format!(
            "build with {generate} in place of {using}, and with -fprofile-update=atomic if it has threads"
        )),
        Some("run it on typical input".to_owned()),
        merge,
        Some(format!(
            "build it all again, in the same folder, with {using}"
        )),
    ];
    let steps = steps.into_iter().flatten().filter(|_| is_guided);
    vec![
        ("make", vec![variables(with(using))]),
        ("cmake", cmake.into()),
        (
            "profile",
            (1..)
                .zip(steps)
                .map(|(number, step)| format!("{number}. {step}"))
                .collect(),
        ),
    ]
}

fn cargo(flags: Name) -> Forms {
    let (mut profile, mut others) = (Vec::new(), toml::value::Array::new());
    for flag in split(flags) {
        let setting = flag
            .strip_prefix("-C")
            .and_then(|rest| rest.trim().split_once('='));
        match setting.filter(|(key, _)| PROFILE_KEYS.contains(key)) {
            Some((key, value)) => {
                let value = (value.parse::<i64>().map(toml::Value::from).ok())
                    .or(value.parse::<bool>().map(toml::Value::from).ok())
                    .unwrap_or_else(|| value.into());
                profile.push(format!("{key} = {value}"));
            }
            None => others.extend(
                shell_words::split(flag)
                    .into_iter()
                    .flatten()
                    .map(Into::into),
            ),
        }
    }
    let table = |heading: &str, lines: Vec<String>| {
        let heading = (!lines.is_empty()).then(|| heading.to_owned());
        heading.into_iter().chain(lines).collect()
    };
    let rustflags =
        (!others.is_empty()).then(|| format!("rustflags = {}", toml::Value::from(others)));
    vec![
        ("Cargo.toml", table("[profile.release]", profile)),
        (
            ".cargo/config.toml",
            table("[build]", Vec::from_iter(rustflags)),
        ),
    ]
}
