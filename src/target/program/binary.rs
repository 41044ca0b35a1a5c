//! What a build has made, and whether another has made the same.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{fs, io};

use object::{Object, ObjectKind, ObjectSection, SectionFlags};
use regex::bytes::Regex;
use xxhash_rust::xxh3::Xxh3;

use crate::source_files::is_compiled;
use crate::value::Name;

/// What compilers and build tools keep for themselves. It names the flags, and no run reads it.
static BOOKKEEPING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?x) /(?: CMakeFiles | \.fingerprint | incremental | meson-(?:info|logs|private) )/
        | /(?: CMakeCache\.txt | Makefile | compile_commands\.json | \.rustc_info\.json | \.ninja_\w+ | config\.status )$
        | /build/[^/]+-[0-9a-f]{16}/ | /deps/[^/]+-[0-9a-f]{16}$
        | \.(?: o | a | d | lo | log | cmake | ninja | rlib | rmeta )$",
    )
    .expect("the pattern is valid")
});

static OBJECT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\.(?:o|a|rlib)\b|\s-L").expect("the pattern is valid"));

/// Symbols through which a program starts threads.
static THREADS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("pthread_create|thrd_create|GOMP_parallel|__kmpc_fork|_M_start_thread|libtbb")
        .expect("the pattern is valid")
});

pub struct Products {
    files: Vec<PathBuf>,
    /// The build's own folder, whose name is no difference between two builds.
    root: PathBuf,
}

impl Products {
    pub fn among(mut files: Vec<PathBuf>, root: &Path, run: &str) -> Self {
        let is_product = |path: &PathBuf| {
            let inner = Path::new("/").join(path.strip_prefix(root).unwrap_or(path));
            !BOOKKEEPING.is_match(inner.as_os_str().as_encoded_bytes())
        };
        // A run may be given an object: when it says so, or there is no program or library.
        if !OBJECT.is_match(run.as_bytes())
            && files
                .iter()
                .any(|path| is_product(path) && is_compiled(path))
        {
            files.retain(is_product);
        }
        Products {
            files,
            root: root.to_owned(),
        }
    }

    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().map(PathBuf::as_path)
    }

    pub fn bytes(&self) -> u64 {
        self.files
            .iter()
            .filter_map(|path| Some(path.metadata().ok()?.len()))
            .sum()
    }

    pub fn mention(&self, path: &Path) -> bool {
        let finder = memchr::memmem::Finder::new(path.as_os_str().as_encoded_bytes());
        self.files
            .iter()
            .flat_map(fs::read)
            .any(|bytes| finder.find(&bytes).is_some())
    }

    /// True too when there is nothing to tell by.
    pub fn may_start_threads(&self) -> bool {
        let mut compiled = self
            .files
            .iter()
            .filter(|path| is_compiled(path))
            .peekable();
        compiled.peek().is_none()
            || compiled
                .flat_map(fs::read)
                .any(|bytes| THREADS.is_match(&bytes))
    }

    /// `None` when there is nothing.
    pub fn hash(&self) -> io::Result<Option<Name>> {
        let mut hasher = Xxh3::new();
        let own_name = self.root.file_name().unwrap_or_default().as_encoded_bytes();
        let mut update = |bytes: &[u8]| {
            let mut start = 0;
            for at in memchr::memmem::find_iter(bytes, own_name) {
                hasher.update(&bytes[start..at]);
                start = at + own_name.len();
            }
            hasher.update(&bytes[start..]);
        };
        for path in &self.files {
            let bytes = fs::read(path)?;
            update(
                path.strip_prefix(&self.root)
                    .unwrap_or(path)
                    .as_os_str()
                    .as_encoded_bytes(),
            );
            if loaded_sections(&bytes, &mut update).is_none() {
                update(&bytes);
            }
        }
        Ok((!self.files.is_empty()).then(|| format!("x{:032x}", hasher.digest128()).into()))
    }
}

/// Of a program or a shared library only what is loaded counts: debug information and the build
/// identifier differ with flags that leave the code alone.
fn loaded_sections(bytes: &[u8], update: &mut impl FnMut(&[u8])) -> Option<()> {
    let file = object::File::parse(bytes).ok()?;
    if !matches!(file.kind(), ObjectKind::Executable | ObjectKind::Dynamic) {
        return None;
    }
    file.section_by_name(".text")?;
    update(&file.entry().to_le_bytes());
    for section in file.sections() {
        let is_loaded = matches!(section.flags(), SectionFlags::Elf { sh_flags, .. } if sh_flags.contains(object::elf::SHF_ALLOC));
        if is_loaded && section.name() != Ok(".note.gnu.build-id") {
            update(&section.address().to_le_bytes());
            update(&section.size().to_le_bytes());
            update(section.data().ok()?);
        }
    }
    Some(())
}
