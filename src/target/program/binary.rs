//! Tells whether two builds made the same program.

use std::path::{Path, PathBuf};
use std::{fs, io};

use object::{Object, ObjectKind, ObjectSection, SectionFlags};
use xxhash_rust::xxh3::Xxh3;

use crate::value::Name;

fn files(dir: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = walkdir::WalkDir::new(dir)
        .sort_by_file_name()
        .into_iter()
        .flatten();
    entries
        .map(walkdir::DirEntry::into_path)
        .filter(|path| path.is_file())
}

pub fn folder_bytes(dir: &Path) -> u64 {
    files(dir)
        .filter_map(|path| Some(path.metadata().ok()?.len()))
        .sum()
}

/// A hash of everything in the folder; `None` when it is empty.
pub fn hash(dir: &Path) -> io::Result<Option<Name>> {
    let mut hasher = None;
    for path in files(dir) {
        let hasher = hasher.get_or_insert_with(Xxh3::new);
        let bytes = fs::read(&path)?;
        hasher.update(
            path.strip_prefix(dir)
                .unwrap_or(&path)
                .as_os_str()
                .as_encoded_bytes(),
        );
        if hash_loaded_sections(&bytes, hasher).is_none() {
            hasher.update(&bytes);
        }
    }
    Ok(hasher.map(|hasher| format!("x{:032x}", hasher.digest128()).into()))
}

/// Of a program or a shared library only what is loaded counts: debug information and the build
/// identifier differ with flags that leave the code alone.
fn hash_loaded_sections(bytes: &[u8], hasher: &mut Xxh3) -> Option<()> {
    let file = object::File::parse(bytes).ok()?;
    if !matches!(file.kind(), ObjectKind::Executable | ObjectKind::Dynamic) {
        return None;
    }
    file.section_by_name(".text")?;
    hasher.update(&file.entry().to_le_bytes());
    for section in file.sections() {
        let is_loaded = matches!(section.flags(), SectionFlags::Elf { sh_flags, .. } if sh_flags.contains(object::elf::SHF_ALLOC));
        if is_loaded && section.name() != Ok(".note.gnu.build-id") {
            hasher.update(&section.address().to_le_bytes());
            hasher.update(&section.size().to_le_bytes());
            hasher.update(section.data().ok()?);
        }
    }
    Some(())
}
