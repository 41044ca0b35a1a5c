//! What a program shows of how it was compiled, where that is not what was asked for.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use iced_x86::{Decoder, DecoderOptions};
use object::{Architecture, Object, ObjectSection};

/// How the programs of a build differ from what the compiler that records name would have made.
pub enum Stranger {
    /// That compiler has had no part in them. With the mark of one that has.
    Instead(String),
    Besides(String),
}

fn read_section<T>(path: &Path, name: &str, read: impl Fn(&object::File, &[u8]) -> T) -> Option<T> {
    let bytes = fs::read(path).ok()?;
    let file = object::File::parse(&*bytes).ok()?;
    Some(read(&file, file.section_by_name(name)?.data().ok()?))
}

/// GCC and Clang sign each object. `compiler` is such as `GCC 12.2.0`.
pub fn stranger<'a>(compiler: &str, files: impl Iterator<Item = &'a Path>) -> Option<Stranger> {
    let (family, version) = compiler
        .split_once(' ')
        .filter(|(it, _)| ["GCC", "Clang"].contains(it))?;
    let text = |_: &object::File, bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    let comments = Vec::from_iter(files.filter_map(|path| read_section(path, ".comment", text)));
    let marks = comments.iter().flat_map(|comment| comment.split('\0'));
    let [gcc, clang] =
        ["GCC: ", "clang version"].map(|sign| marks.clone().filter(move |it| it.contains(sign)));
    let mut own = if family == "GCC" {
        gcc.clone()
    } else {
        clang.clone()
    };
    // Every program has GCC's mark from its start-up code, so Clang's tells more.
    match own.any(|mark| mark.contains(version)) {
        false => Some(Stranger::Instead(clang.chain(gcc).next()?.to_owned())),
        true => Some(Stranger::Besides(
            clang.into_iter().find(|_| family == "GCC")?.to_owned(),
        )),
    }
}

/// Whether the program has the instructions into which the vectoriser of GCC 12.2 fuses complex
/// products, even under `-ffp-contract=off`.
pub fn fuses_complex_products(path: &Path) -> bool {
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
