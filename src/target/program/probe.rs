//! Asks the installed compiler which flags it takes. The answer is kept in the user's cache.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::{env, fs};

use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_128;

use super::compiler::Compiler;
use super::profile::Profiler;
use crate::flags::{self, Choice, Family, PROFILE, Tier};
use crate::machine::MACHINE;
use crate::target::Host;

const C: &str = "int a[99], b[99];\nint main(void) { int i; for (i = 0; i < 99; i++) a[i] += b[i] * b[0]; return a[1]; }\n";
const RUST: &str = "fn main() {}\n";

/// Flags are tried this many at once, and a batch that is refused is halved.
const BATCH: usize = 32;

struct Probe<'a> {
    compiler: &'a Compiler,
    host: Host<'a>,
    source: PathBuf,
}

/// `None` when the compiler does not build a small program without any flag.
pub fn accepted(compiler: &Compiler, host: Host) -> Option<Vec<Choice>> {
    let (family, profiler) = (compiler.family(), compiler.profiler(host));
    let mut choices = family.choices();
    let key = format!(
        "{} {} {profiler:?} {choices:?} {}",
        compiler.signature,
        MACHINE.cpu,
        env!("CARGO_PKG_VERSION")
    );
    let cache = cache_folder()
        .map(|folder| folder.join(format!("flags-{:032x}.json", xxh3_128(key.as_bytes()))));
    if let Some(known) = cache
        .as_ref()
        .and_then(|path| serde_json::from_slice(&fs::read(path).ok()?).ok())
    {
        return Some(known);
    }

    let (name, text) = if family == Family::Rust {
        ("probe.rs", RUST)
    } else {
        ("probe.c", C)
    };
    let source = host.supervisor.scratch().join(name);
    fs::write(&source, text).ok()?;
    let probe = Probe {
        compiler,
        host,
        source,
    };
    // A wrapper may have something to say every time.
    let usual = probe.compile(&[], true)?;
    if family == Family::Gcc {
        let help = compiler.ask(&["-O3", "-Q", "--help=optimizers", "--help=params"], host);
        choices.extend(flags::listed_by_gcc(&help.unwrap_or_default().stdout));
    }
    let profiles = probe.makes_profiles(&profiler);
    let units = choices.iter().flat_map(|choice| {
        flags::units(choice.flags)
            .into_iter()
            .map(|unit| (unit.as_str(), choice.tier))
    });
    let taken: Vec<&str> = (batches(units).par_iter())
        .flat_map(|(batch, links)| probe.taken(batch, *links, &usual))
        .collect();
    choices.retain(|choice| {
        let is_taken = |unit: &str| {
            if unit == PROFILE {
                profiles
            } else {
                taken.contains(&unit)
            }
        };
        flags::units(choice.flags).iter().all(|unit| is_taken(unit))
    });
    // A switch that cannot be moved is no choice.
    let movable = choices.iter().filter(|choice| choice.tier != Tier::Usual);
    let movable: HashSet<String> = movable
        .flat_map(|choice| flags::split(choice.flags).map(flags::option))
        .collect();
    choices.retain(|choice| {
        choice.tier != Tier::Usual || movable.contains(&flags::option(&choice.flags))
    });
    // A signal or a full disk would have passed for refusals.
    if let Some(path) = cache.filter(|_| probe.compile(&[], true).is_some()) {
        // Without the cache, the next run only takes a moment longer.
        let _ = fs::create_dir_all(path.with_file_name(""))
            .and_then(|()| fs::write(path, serde_json::to_vec(&choices)?));
    }
    Some(choices)
}

fn cache_folder() -> Option<PathBuf> {
    let given = env::var_os("XDG_CACHE_HOME")
        .map(PathBuf::from)
        .filter(|path| path.is_absolute());
    Some(
        given
            .or_else(|| Some(env::home_dir()?.join(".cache")))?
            .join("tunewright"),
    )
}

/// Each with whether it is linked too, as the large levers need the linker's help. No batch sets
/// an option twice, since a compiler judges only the last setting.
fn batches<'a>(units: impl Iterator<Item = (&'a str, Tier)>) -> Vec<(Vec<&'a str>, bool)> {
    let mut rounds: Vec<Vec<&str>> = Vec::new();
    let mut batches = Vec::new();
    let mut settings: HashMap<String, Vec<&str>> = HashMap::new();
    for (unit, tier) in units.filter(|(unit, _)| *unit != PROFILE) {
        let earlier = settings.entry(flags::option(unit)).or_default();
        if earlier.contains(&unit) {
            continue;
        }
        if tier <= Tier::Lever || unit.starts_with("-flto") || unit.starts_with("-O") {
            batches.push((vec![unit], true));
        } else {
            rounds.resize(rounds.len().max(earlier.len() + 1), Vec::new());
            rounds[earlier.len()].push(unit);
        }
        earlier.push(unit);
    }
    let chunks = rounds.iter().flat_map(|round| round.chunks(BATCH));
    batches.extend(chunks.map(|batch| (batch.to_vec(), false)));
    batches
}

impl Probe<'_> {
    /// What the compiler says, if it succeeds.
    fn compile(&self, flags: &[&str], links: bool) -> Option<String> {
        let folder = tempfile::tempdir_in(self.host.supervisor.scratch()).ok()?;
        let out = folder.path().join("probe");
        let (level, no_link, language) = match self.compiler.family() {
            // Linking is what takes rustc's time, and its options for it do not depend on the system.
            Family::Rust => (["-Copt-level=3", "--emit=obj"], None, None),
            _ => (["-O3", "-pipe"], (!links).then_some("-c"), Some("-xc")),
        };
        let words = shell_words::split(&flags.join(" ")).ok()?;
        let arguments = level
            .into_iter()
            .chain(no_link)
            .chain(language)
            .chain(words.iter().map(String::as_str));
        let paths = [self.source.to_str()?, "-o", out.to_str()?];
        Some(
            self.compiler
                .ask(&Vec::from_iter(arguments.chain(paths)), self.host)?
                .stderr,
        )
    }

    /// A warning means that a flag is ignored.
    fn taken<'f>(&self, batch: &[&'f str], links: bool, usual: &str) -> Vec<&'f str> {
        if self
            .compile(batch, links)
            .is_some_and(|said| said.lines().count() <= usual.lines().count())
        {
            return batch.to_vec();
        }
        let halves = batch
            .chunks(batch.len().div_ceil(2))
            .filter(|_| batch.len() > 1);
        halves
            .flat_map(|half| self.taken(half, links, usual))
            .collect()
    }

    fn makes_profiles(&self, profiler: &Profiler) -> bool {
        let flags = profiler.generating(&[PROFILE.to_owned()], Path::new("profile"), true);
        (profiler.family == Family::Gcc || profiler.merger.is_some())
            && self
                .compile(&Vec::from_iter(flags.iter().map(String::as_str)), true)
                .is_some()
    }
}
