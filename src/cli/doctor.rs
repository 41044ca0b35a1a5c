//! `doctor`: what this machine has for tuning, how steady it is, and how to fix what is not.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use serde::Serialize;

use super::collect::unless_interrupted;
use super::exit::{Exit, print};
use crate::machine::{self, MACHINE};
use crate::process::{Cancel, Ending, Limit, Supervisor};
use crate::spec::Api;
use crate::target::Host;
use crate::target::kernel::devices;
use crate::target::program::compiler;

/// Noise up to this lets a gain of a few percent be confirmed at the first look.
const QUIET: f64 = 0.02;

#[derive(clap::Args, Debug)]
pub struct Args {
    /// Print the findings as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Finding {
    topic: &'static str,
    found: String,
    /// `None` when all is well.
    fix: Option<String>,
}

impl Finding {
    fn new(topic: &'static str, found: impl ToString, fix: Option<&str>) -> Self {
        Finding {
            topic,
            found: found.to_string(),
            fix: fix.map(str::to_owned),
        }
    }
}

pub fn run(args: Args) -> Result<(), Exit> {
    let (supervisor, cancel) = (
        Supervisor::start().map_err(Exit::failed)?,
        Cancel::on_signals().map_err(Exit::failed)?,
    );
    let host = Host {
        supervisor: &supervisor,
        cancel: &cancel,
        pin: None,
    };
    let noise = machine::timing_noise(&cancel).map_err(Exit::failed)?;
    let findings: Vec<Finding> = [
        compilers(host),
        vec![first_build(host)],
        kernel_devices(host),
        steadiness(noise),
    ]
    .into_iter()
    .flatten()
    .collect();
    unless_interrupted(&cancel)?;
    if args.json {
        let report = serde_json::json!({ "cpu": MACHINE.cpu, "platform": MACHINE.platform, "cores": MACHINE.cores, "noise": noise, "findings": findings });
        return print(format_args!("{report:#}"));
    }
    print(format_args!(
        "ok   {:9} {}, {} cores, {}",
        "machine", MACHINE.cpu, MACHINE.cores, MACHINE.platform
    ))?;
    for Finding { topic, found, fix } in findings {
        print(format_args!(
            "{:4} {topic:9} {found}",
            if fix.is_some() { "note" } else { "ok" }
        ))?;
        fix.iter()
            .flat_map(|fix| fix.lines())
            .try_for_each(|line| print(format_args!("{:15}{line}", "")))?;
    }
    Ok(())
}

fn compilers(host: Host) -> Vec<Finding> {
    let find = |(command, package): (&str, &str)| match compiler::identify(
        &[command.to_owned()],
        Path::new("."),
        host,
    ) {
        Some(compiler) => Finding::new("compiler", format!("{command}: {}", compiler.name), None),
        None => Finding::new(
            "compiler",
            format!("{command}: not found"),
            Some(&format!("To tune with it, install the package {package}.")),
        ),
    };
    [
        ("cc", "gcc"),
        ("gcc", "gcc"),
        ("g++", "g++"),
        ("clang", "clang"),
        ("rustc", "rustc"),
    ]
    .map(find)
    .into()
}

/// A compiler may lack the C library's headers, and a cluster's `/tmp` the right to run programs.
fn first_build(host: Host) -> Finding {
    let succeeds = |script| {
        let (mut shell, timeout) = (Command::new("sh"), Duration::from_secs(30));
        shell
            .args(["-c", script])
            .current_dir(host.supervisor.scratch());
        let limit = Limit {
            timeout,
            cancel: host.cancel,
        };
        let ending = host
            .supervisor
            .run(&mut shell, None, limit)
            .map(|run| run.ending);
        matches!(ending, Ok(Ending::Exited(exit)) if exit.success())
    };
    let (found, fix) =
        if !succeeds("echo '#include <stdio.h>\nint main(void) {}' | cc -x c - -o first") {
            (
                "cc cannot build a C program",
                Some("Install the package build-essential, or its like."),
            )
        } else if !succeeds("./first") {
            (
                "what cc builds does not run",
                Some("Set TMPDIR to a folder that is not mounted noexec."),
            )
        } else {
            ("a C program builds and runs", None)
        };
    Finding::new("builds", found, fix)
}

fn kernel_devices(host: Host) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (topic, api) in [("OpenCL", Api::OpenCl), ("CUDA", Api::Cuda)] {
        match devices::list(api, host) {
            Ok(devices) => findings.extend(devices.iter().enumerate().map(|(at, device)| {
                let limits = format!(
                    "{} threads and {} KiB a work-group",
                    device.max_group,
                    device.local_bytes >> 10
                );
                Finding::new(
                    topic,
                    format!(
                        "device {at} ({}:{}): {}, {}, {limits}",
                        device.platform, device.index, device.name, device.compiler
                    ),
                    None,
                )
            })),
            Err(error) => findings.push(Finding::new(topic, "no device", Some(&error.to_string()))),
        }
    }
    findings
}

fn steadiness(noise: Option<f64>) -> Vec<Finding> {
    let governor = machine::governor();
    let varies = governor.is_some_and(|governor| governor != "performance");
    let load = machine::load();
    let noise = noise.unwrap_or(0.0);
    vec![
        Finding::new(
            "governor",
            governor.map_or("none: the frequency cannot be seen or set here", |governor| governor.as_str()),
            varies.then_some("The clock changes with the load. Pass --max-frequency, as root, to hold it."),
        ),
        Finding::new("load", format!("{load:.2}"), (load > 0.5 * MACHINE.cores as f64).then_some("Other work is running. Stop it, or give the runs cores of their own with --pin.")),
        Finding::new(
            "noise",
            format!("{:.2}% between runs of a fixed loop", 100.0 * noise),
            (noise > QUIET).then_some("Verdicts stay true, but small gains will go unconfirmed. Quieten the machine, or use --pin."),
        ),
    ]
}
