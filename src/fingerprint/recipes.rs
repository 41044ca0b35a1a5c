//! The code outside a project's folder that its build files lead to.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::FingerprintError;
use super::files::Paths;
use super::folders::kept_under;
use crate::makefile::Makefile;
use crate::mentions::Mentions;
use crate::source_files::{has_extension, is_authored, is_build_file, is_code, is_makefile};

static CMAKE_FOLDER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\$\{(?:CMAKE_CURRENT_(?:SOURCE|LIST)|(?:CMAKE|PROJECT)_SOURCE)_DIR\}/")
        .expect("the pattern is valid")
});

fn is_recipe(path: &Path) -> bool {
    is_build_file(path) || has_extension(path, &["sh", "cmake"])
}

/// Also gives the folders in which headers may be. `files` are the project's own.
pub fn code_beside(root: &Path, files: &Paths) -> Result<(Paths, Vec<PathBuf>), FingerprintError> {
    let (mut found, mut include_folders) = (Paths::new(), vec![root.to_owned()]);
    let mut seen: Paths = files.iter().flat_map(fs::canonicalize).collect();
    let mut unread = Vec::from_iter(files.iter().filter(|path| is_recipe(path)).cloned());
    let (mut searched, mut walked) = (Paths::new(), Paths::new());
    let mut new = match workspace(root) {
        Some(top) => kept_under(&top, |it| {
            is_code(it) || has_extension(it, &["rs", "toml", "lock"])
        })?,
        None => Paths::new(),
    };
    loop {
        for file in std::mem::take(&mut new)
            .into_iter()
            .filter(|it| !is_cached(it, root))
        {
            if is_new(&file, &mut seen) {
                unread.extend(is_recipe(&file).then(|| file.clone()));
                found.insert(file);
            }
        }
        let Some(recipe) = unread.pop() else {
            return Ok((found, include_folders));
        };
        let (mentions, included) = read(&recipe);
        let folder = recipe.parent().unwrap_or(root);
        include_folders.extend(
            mentions
                .include_folders(folder)
                .into_iter()
                .filter(|it| is_new(it, &mut searched)),
        );
        let is_beside =
            |path: &PathBuf| path.starts_with(folder.join("..")) && !path.ends_with("..");
        let beside = mentions.existing(folder).into_iter().filter(is_beside);
        for path in beside.filter(|it| is_new(it, &mut walked)) {
            new.extend(kept_under(&path, |it| is_authored(it) || is_recipe(it))?);
        }
        new.extend(included.into_iter().filter(is_beside));
    }
}

/// One place has many spellings.
fn is_new(path: &Path, seen: &mut Paths) -> bool {
    fs::canonicalize(path).is_ok_and(|real| seen.insert(real))
}

/// Whether a tool has put the file into a folder of its own, such as Cargo's `target`.
fn is_cached(file: &Path, root: &Path) -> bool {
    let mut above = file.ancestors().skip(1).take_while(|it| *it != root);
    above.any(|it| {
        ["CACHEDIR.TAG", "pyvenv.cfg"]
            .iter()
            .any(|tag| it.join(tag).exists())
    })
}

/// What a recipe names, also through variables that lead upwards, and the files that it includes.
fn read(recipe: &Path) -> (Mentions, Vec<PathBuf>) {
    let text_of = |path: &Path| fs::read_to_string(path).unwrap_or_default();
    let (mut mentions, mut text) = (Mentions::default(), text_of(recipe));
    (CMAKE_FOLDER.replace_all(&text, "").lines()).for_each(|line| mentions.add_command(line));
    let Some(makefile) = is_makefile(recipe)
        .then(|| Makefile::read(recipe))
        .flatten()
    else {
        return (mentions, Vec::new());
    };
    text.extend(
        makefile
            .included
            .iter()
            .flat_map(|path| ["\n".to_owned(), text_of(path)]),
    );
    let expanded = makefile.expand(&text);
    let upwards = expanded
        .split_whitespace()
        .filter(|word| word.contains(".."));
    BTreeSet::from_iter(upwards)
        .into_iter()
        .for_each(|word| mentions.add_command(word));
    (mentions, makefile.included)
}

/// The Cargo workspace above a package, which holds its profiles and may hold its dependencies.
fn workspace(root: &Path) -> Option<PathBuf> {
    let manifest = |folder: &Path| fs::read_to_string(folder.join("Cargo.toml")).ok();
    let is_workspace =
        |folder: &Path| manifest(folder).is_some_and(|text| text.contains("[workspace"));
    manifest(root).filter(|_| !is_workspace(root))?;
    let above = std::iter::successors(Some(root.join("..")), |it| Some(it.join("..")));
    above
        .take(root.components().count())
        .find(|it| is_workspace(it))
}
