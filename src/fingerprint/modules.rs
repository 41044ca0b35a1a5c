//! The modules that a Python script imports from beside it.

use std::fs;
use std::sync::LazyLock;

use regex::Regex;

use super::files::Paths;
use crate::source_files::has_extension;

/// The names on a line of Python that imports.
static IMPORT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^[ \t]*(?:from[ \t]+([\w.]+)[ \t]+)?import[ \t]+(\([^)]*\)|.*)")
        .expect("the pattern is valid")
});

/// The files, and the modules beside them that the Python scripts among them import.
pub fn with_modules(mut files: Paths) -> Paths {
    let scripts = files.iter().filter(|path| has_extension(path, &["py"]));
    let mut unread = Vec::from_iter(scripts.map(|path| (path.clone(), path.with_file_name(""))));
    while let Some((script, top)) = unread.pop() {
        let text = fs::read_to_string(&script).unwrap_or_default();
        for import in IMPORT.captures_iter(&text) {
            let package = import.get(1).map_or("", |it| it.as_str());
            let start = match package.len() - package.trim_start_matches('.').len() {
                0 => &top,
                dots => script.ancestors().nth(dots).unwrap_or(&top),
            };
            for name in import[2].split(|c: char| !c.is_alphanumeric() && !"._".contains(c)) {
                let mut path = start.to_owned();
                for part in package
                    .split('.')
                    .chain(name.split('.'))
                    .filter(|it| !it.is_empty())
                {
                    path.push(part);
                    for module in [path.with_extension("py"), path.join("__init__.py")] {
                        if module.is_file() && files.insert(module.clone()) {
                            unread.push((module, top.clone()));
                        }
                    }
                }
            }
        }
    }
    files
}
