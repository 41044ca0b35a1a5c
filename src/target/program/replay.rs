//! A shell line that builds and runs a trial by hand, in the spec's folder.

use std::path::Path;

use super::commands::Job;
use super::maker::Maker;
use crate::quoting::{quote, with_variable};
use crate::space::expr::EvalError;
use crate::spec::{Trial, calls_only_a_compiler};

const DIR: &str = "./tuned";

pub fn line(maker: &Maker, trial: &Trial) -> Result<String, EvalError> {
    let (commands, dir) = (maker.commands, Path::new(DIR));
    let run = |job: &Job| Ok(step(job.variables(), &job.command(&commands.spec.run)?));
    let mut job = commands.job(trial, dir);
    let mut steps = Vec::new();
    if let Some(command) = &commands.spec.build {
        // Make would otherwise keep the objects that other flags have left in the folder.
        let mut words = command.text.split_whitespace();
        let rebuilds = words.clone().any(|word| word == "make")
            && !words.any(|word| ["-B", "cmake"].contains(&word));
        let build = |job: &Job| {
            let forced = rebuilds.then(|| ("MAKEFLAGS", "B".to_owned()));
            Ok(step(
                job.build_variables().chain(forced),
                &job.command(command)?,
            ))
        };
        if let Some(trainer) = commands.trainer(trial) {
            let (flags, profile) = (job.flags.clone(), dir.join("profile"));
            job.flags = maker
                .profiler
                .generating(&flags, &profile, maker.may_have_threads());
            steps.extend([
                format!("rm -rf {DIR}/profile"),
                build(&job)?,
                run(&commands.job(&trainer, dir))?,
            ]);
            steps.extend(maker.profiler.merging(&profile));
            job.flags = maker.profiler.using(&flags, &profile);
        }
        steps.push(build(&job)?);
    }
    steps.push(run(&job)?);

    let line = steps.join(" && ");
    let is_guided_by_a_tool =
        commands.trainer(trial).is_some() && !commands.spec.build.iter().all(calls_only_a_compiler);
    let changes_folder = is_guided_by_a_tool
        || ["cd ", " -C ", "cmake"]
            .iter()
            .any(|sign| line.contains(sign));
    Ok(match (line.contains(DIR), changes_folder) {
        (false, _) => line,
        (true, false) => format!("mkdir -p tuned && {line}"),
        // A relative path would not outlast a change of folder.
        (true, true) => format!(
            "mkdir -p tuned && tuned=$PWD/tuned && {}",
            with_variable(line.split(DIR), "", "tuned")
        ),
    })
}

/// A command with its environment. Brackets keep a script's `cd`, `exit` and `;` to itself.
fn step<'a>(environment: impl Iterator<Item = (&'a str, String)>, command: &str) -> String {
    let variables: String = environment
        .map(|(name, value)| format!("{name}={} ", quote(&value)))
        .collect();
    let command = command.trim();
    if !command.contains([';', '&', '|', '\n', '#', '(', '$', '`']) {
        return format!("{variables}{command}");
    }
    let export = if variables.is_empty() {
        variables
    } else {
        format!("export {}; ", variables.trim_end())
    };
    format!(
        "({export}{command}{})",
        if command.contains(['\n', '#']) {
            "\n"
        } else {
            ""
        }
    )
}
