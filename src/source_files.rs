//! A project's files: telling their kinds, following their includes, and hashing them.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::bytes::Regex;
use xxhash_rust::xxh3::Xxh3;

const SOURCES: [&str; 15] = [
    "c", "cc", "cpp", "cxx", "c++", "cu", "cl", "s", "f", "f77", "f90", "f95", "f03", "m", "hip",
];
const HEADERS: [&str; 9] = ["h", "hh", "hpp", "hxx", "cuh", "inc", "inl", "def", "tpp"];
pub const OTHER_LANGUAGES: [&str; 10] = [
    "rs", "go", "zig", "java", "py", "sh", "pl", "lua", "js", "jl",
];

/// In the order in which Make seeks them.
pub const MAKEFILES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];
pub const PROJECT_FILES: [&str; 3] = ["CMakeLists.txt", "Cargo.toml", "meson.build"];

/// The file's name, or nothing when a macro gives it.
static INCLUDE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?m)^[^#\n]{0,1}[ \t]*#[ \t]*(?:include|include_next|import|embed)\b[ \t]*(?:["<]([^">\n]+)[">])?"#).expect("the pattern is valid")
});

pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|extension| {
        extensions
            .iter()
            .any(|known| extension.eq_ignore_ascii_case(known))
    })
}

/// Whether the file is one that a C, C++, Fortran or kernel compiler is given.
pub fn is_source(path: &Path) -> bool {
    has_extension(path, &SOURCES)
}

pub fn is_code(path: &Path) -> bool {
    is_source(path) || has_extension(path, &HEADERS)
}

/// Whether the file is an object, a library or a program.
pub fn is_binary(path: &Path) -> bool {
    let is_executable = |file: fs::Metadata| file.is_file() && file.mode() & 0o100 != 0;
    has_extension(path, &["o", "a", "so"]) || path.metadata().is_ok_and(is_executable)
}

/// Whether a compiler, a linker or an archiver has made the file.
pub fn is_compiled(path: &Path) -> bool {
    let mut start = [0; 4];
    is_binary(path)
        && File::open(path)
            .and_then(|mut file| file.read_exact(&mut start))
            .is_ok()
        && [b"\x7fELF", b"!<ar", b"BC\xc0\xde"].contains(&&start)
}

pub fn is_shared_library(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.ends_with(".so") || name.contains(".so.")
}

/// Whether the file is compiled, and can be started.
pub fn is_program(path: &Path) -> bool {
    let may_run = path
        .metadata()
        .is_ok_and(|file| file.is_file() && file.mode() & 0o111 != 0);
    may_run && is_compiled(path) && !is_shared_library(path)
}

pub fn is_makefile(path: &Path) -> bool {
    has_extension(path, &["mk"]) || MAKEFILES.iter().any(|name| path.ends_with(name))
}

/// Whether the file says how a project is built.
pub fn is_build_file(path: &Path) -> bool {
    is_makefile(path) || PROJECT_FILES.iter().any(|name| path.ends_with(name))
}

/// Whether the file is a program's text in any usual language.
pub fn is_authored(path: &Path) -> bool {
    is_code(path) || has_extension(path, &OTHER_LANGUAGES)
}

/// Files of the operating system, such as /proc/cpuinfo, differ each time they are read.
pub fn is_volatile(path: &Path) -> bool {
    let starts = ["/proc/", "/sys/", "/dev/std", "/dev/fd/"];
    let path = path.as_os_str().as_encoded_bytes();
    starts
        .iter()
        .any(|start| path.starts_with(start.as_bytes()))
}

pub fn is_log(path: &Path) -> bool {
    has_extension(path, &["log"]) || path.ends_with("nohup.out")
}

/// The files, and every header that they could include. Conditions are not evaluated, so this
/// covers every configuration and not the baseline alone.
pub fn with_headers(
    files: impl IntoIterator<Item = PathBuf>,
    include_folders: &[PathBuf],
) -> BTreeSet<PathBuf> {
    let (code, others): (Vec<_>, Vec<_>) = files.into_iter().partition(|path| is_code(path));
    let mut found = code_with_headers(code, include_folders);
    found.extend(others);
    found
}

/// As [`with_headers`], for files that are code whatever their names.
pub fn code_with_headers(
    mut unread: Vec<PathBuf>,
    include_folders: &[PathBuf],
) -> BTreeSet<PathBuf> {
    let mut found = BTreeSet::from_iter(unread.iter().cloned());
    // One header has many spellings, and a cycle through `..` has no end of them.
    let mut seen: BTreeSet<PathBuf> = found.iter().flat_map(fs::canonicalize).collect();
    while let Some(path) = unread.pop() {
        let folders = || {
            path.parent()
                .into_iter()
                .chain(include_folders.iter().map(PathBuf::as_path))
        };
        let bytes = fs::read(&path).unwrap_or_default();
        for include in INCLUDE.captures_iter(encoding_rs::UTF_8.decode(&bytes).0.as_bytes()) {
            let candidates: Vec<PathBuf> = match include.get(1) {
                Some(name) => folders()
                    .map(|folder| folder.join(String::from_utf8_lossy(name.as_bytes()).as_ref()))
                    .collect(),
                None => {
                    let entries = folders().flat_map(fs::read_dir).flatten().flatten();
                    entries
                        .map(|entry| entry.path())
                        .filter(|path| has_extension(path, &HEADERS))
                        .collect()
                }
            };
            for header in candidates.into_iter().filter(|path| path.is_file()) {
                if fs::canonicalize(&header).is_ok_and(|real| seen.insert(real)) {
                    found.insert(header.clone());
                    unread.push(header);
                }
            }
        }
    }
    found
}

pub fn hash_file(path: &Path) -> io::Result<String> {
    let mut hasher = Xxh3::new();
    io::copy(
        &mut io::BufReader::with_capacity(1 << 18, File::open(path)?),
        &mut hasher,
    )?;
    Ok(format!("{:032x}", hasher.digest128()))
}
