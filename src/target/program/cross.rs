//! Programs that run on another processor than the one that builds them.

use std::sync::LazyLock;

use regex::Regex;

use super::Commands;
use super::compiler::Compiler;
use crate::flags::{self, Choice};
use crate::target::Host;

/// How Clang, rustc and Cargo are told of a target. CMake's `--target` names no triple.
static TARGET: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?:^|[\s'\x22=])--?target[= ]+(\w+)(?:-\w+)*-(?:linux|none|elf|eabi|wasi|unknown)")
        .expect("the pattern is valid")
});

/// Leaves out the choices that were made for this processor, if the program runs on another.
pub fn confine(
    choices: &mut Vec<Choice>,
    commands: Commands,
    compiler: Option<&Compiler>,
    host: Host,
) {
    let (spec, baseline) = (commands.spec, commands.experiment.flag_sets.baseline());
    let is_foreign = |triple: &str| !triple.starts_with(std::env::consts::ARCH);
    let names_another = |text: &str| {
        TARGET
            .captures(text)
            .is_some_and(|found| is_foreign(&found[1]))
    };
    // The compiler has been asked for its options without these words.
    let is_unprobed = names_another(&baseline)
        || spec
            .build
            .as_ref()
            .is_some_and(|build| names_another(&build.text));
    let own_target = || {
        compiler?
            .ask(&["-dumpmachine"], host)
            .map(|answer| answer.stdout)
    };
    let is_triple = |text: &String| text.trim().contains('-') && !text.trim().contains(' ');
    if is_unprobed
        || spec.device.is_some()
        || names_another(&spec.cc.join(" "))
        || own_target()
            .filter(is_triple)
            .is_some_and(|triple| is_foreign(&triple))
    {
        let is_for_ours = |flag: &str| {
            let is_of_the_machine =
                flag.starts_with("-Wa,") || (flag.starts_with("-m") && flag != "-mllvm");
            flag.ends_with("=native") || (is_unprobed && is_of_the_machine)
        };
        choices.retain(|choice| !flags::split(choice.flags).any(is_for_ours));
    }
}
