//! What a program shows of how it was compiled, where that is not what was asked for.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use iced_x86::{Decoder, DecoderOptions};
use object::{Architecture, Object, ObjectSection};

use super::binary::Products;
use super::commands::Commands;
use super::maker::Maker;
use crate::flags::{self, NO_FUSING};
use crate::source_files::is_compiled;
use crate::spec::{Builtin, Mistake, Template, Trial, calls_only_a_compiler};
use crate::target::{Fault, TargetError};
use crate::value::Name;

/// How the programs of a build differ from what the compiler that records name would have made.
enum Stranger {
    /// That compiler has had no part in them. With the mark of one that has.
    Instead(String),
    Besides(String),
}

impl Maker<'_> {
    /// What is amiss with a build's programs. The first build tells of the compiler for all.
    pub(super) fn doubt(
        &self,
        command: &Template,
        trial: &Trial,
        products: &Products,
        is_first: bool,
    ) -> Result<Option<Name>, Fault> {
        let mut programs = Vec::from_iter(products.files().map(Path::to_owned));
        if let Some(origin) = self.origin().filter(|_| is_first) {
            let now = self.footprint(trial, self.folder())?;
            programs.extend(now.written_since(origin).cloned());
        }
        programs.retain(|path| is_compiled(path));
        let of_compiler = match is_first && !calls_only_a_compiler(command) {
            true => self.doubt_the_compiler(command, &programs)?,
            false => None,
        };
        Ok(of_compiler.or_else(|| self.doubt_the_rounding(trial, &programs)))
    }

    /// A Makefile's own `CC` beats the environment's.
    fn doubt_the_compiler(
        &self,
        command: &Template,
        programs: &[PathBuf],
    ) -> Result<Option<Name>, Fault> {
        let (Commands { experiment, spec }, named) = (self.commands, self.compiler);
        let advice = "pass it as `make CC=\"{cc}\" CXX=\"{cxx}\"`, or name the build's own as `compiler` in [flags]";
        let problem = match stranger(&named, programs.iter().map(PathBuf::as_path)) {
            None => return Ok(None),
            Some(Stranger::Besides(mark)) => {
                format!("some or all of the program is compiled by `{mark}`, and not by {named}")
            }
            Some(Stranger::Instead(mark)) => {
                let problem = format!("the program is compiled by `{mark}`, and not by {named}");
                if spec.exported().next().is_some() {
                    let mistake = Mistake::new(command.span.clone(), problem).help(advice);
                    return Err(TargetError::from(experiment.source.error(mistake)).into());
                }
                problem
            }
        };
        Ok(Some(
            match command.names(Builtin::Cc) && command.names(Builtin::Cxx) {
                true => problem.into(),
                false => format!("{problem}; {advice}").into(),
            },
        ))
    }

    fn doubt_the_rounding(&self, trial: &Trial, programs: &[PathBuf]) -> Option<Name> {
        let experiment = self.commands.experiment;
        let [own, baseline] = [experiment.flags(trial), experiment.flag_sets.baseline()];
        let is_promised = flags::holds(own, NO_FUSING) && !flags::holds(baseline, NO_FUSING);
        let is_broken = || programs.iter().any(|it| fuses_complex_products(it));
        (is_promised && self.compiler.starts_with("GCC") && is_broken()).then(|| {
            "GCC may have fused multiplications in spite of -ffp-contract=off, which can change the last bits on other input; --portable keeps them out".into()
        })
    }
}

fn read_section<T>(path: &Path, name: &str, read: impl Fn(&object::File, &[u8]) -> T) -> Option<T> {
    let bytes = fs::read(path).ok()?;
    let file = object::File::parse(&*bytes).ok()?;
    Some(read(&file, file.section_by_name(name)?.data().ok()?))
}

/// GCC and Clang sign each object. `compiler` is such as `GCC 12.2.0`.
fn stranger<'a>(compiler: &str, files: impl Iterator<Item = &'a Path>) -> Option<Stranger> {
    let (family, version) = compiler
        .split_once(' ')
        .filter(|(it, _)| ["GCC", "Clang"].contains(it))?;
    let text = |_: &object::File, bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    let comments = Vec::from_iter(files.filter_map(|path| read_section(path, ".comment", text)));
    let marks = comments.iter().flat_map(|comment| comment.split('\0'));
    let [gcc, mut clang] =
        ["GCC: ", "clang version"].map(|sign| marks.clone().filter(move |it| it.contains(sign)));
    let mut own = if family == "GCC" {
        gcc.clone()
    } else {
        clang.clone()
    };
    // Every program has GCC's mark from its start-up code, so Clang's tells more.
    match own.any(|mark| mark.contains(version)) {
        false => Some(Stranger::Instead(clang.chain(gcc).next()?.to_owned())),
        true if family == "GCC" => Some(Stranger::Besides(clang.next()?.to_owned())),
        true => None,
    }
}

/// Whether the program has the instructions into which the vectoriser of GCC 12.2 fuses complex
/// products, even under `-ffp-contract=off`.
fn fuses_complex_products(path: &Path) -> bool {
    let has_one = |file: &object::File, text: &[u8]| {
        let names = Decoder::new(64, text, DecoderOptions::NONE)
            .into_iter()
            .map(|it| it.mnemonic());
        let is_one = |name| {
            ["Vfmaddsub", "Vfmsubadd"]
                .iter()
                .any(|it| format!("{name:?}").starts_with(it))
        };
        file.architecture() == Architecture::X86_64
            && HashSet::<_>::from_iter(names).into_iter().any(is_one)
    };
    read_section(path, ".text", has_one) == Some(true)
}
