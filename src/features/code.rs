//! Static features, from the machine code of a program and of the libraries built with it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;

use object::{Architecture, Object, ObjectSection, ObjectSymbol, SymbolKind};

use super::instruction::{Flow, Instruction, Kind};
use super::loops::Graph;
use super::{Places, aarch64, percent, x86};
use crate::source_files::{is_program, is_shared_library};
use crate::value::{Named, Value};

pub const MEANINGS: [(&str, &str); 13] = [
    (
        "binary_bytes",
        "The size of the baseline's binary, in bytes",
    ),
    ("functions", "Functions"),
    ("instructions", "Machine instructions, without padding"),
    ("blocks", "Basic blocks"),
    ("calls", "Call instructions"),
    ("indirect_jumps", "Jumps through a register or a table"),
    ("loops", "Loops"),
    ("loop_depth", "The deepest nesting of loops"),
    ("inner_loops", "Loops with no other loop inside"),
    (
        "vector_loops",
        "Inner loops that are vectorised: they work on packed values",
    ),
    (
        "inner_loop_instructions",
        "Instructions in the median inner loop",
    ),
    ("block_instructions", "Instructions in the median block"),
    (
        "in_loops_pct",
        "Percent of all instructions that are in a loop",
    ),
];

/// Larger files are passed over, and code beyond this much is, to bound the time.
const MAX_FILE_BYTES: u64 = 512 << 20;
const MAX_CODE_BYTES: usize = 8 << 20;

/// What the C library adds to every program.
const START_UP: [&str; 6] = [
    "_start",
    "call_weak_fn",
    "deregister_tm_clones",
    "register_tm_clones",
    "__do_global_dtors_aux",
    "frame_dummy",
];

pub fn meaning_of_share(name: &str) -> Option<String> {
    let (name, whole) = match name.strip_prefix("loop_") {
        Some(name) => (name, "the instructions in inner loops"),
        None => (name, "all instructions"),
    };
    let name = name.strip_suffix("_pct")?;
    let (.., action) = Kind::ALL.iter().find(|(_, known, _)| *known == name)?;
    Some(format!("Percent of {whole} that {action}"))
}

/// The user's programs that the command names, or else all that were built; and the shared
/// libraries that were built.
pub fn files(places: &Places) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(places.build).into_iter().flatten();
    let built = entries
        .filter(|entry| entry.file_type().is_file())
        .map(walkdir::DirEntry::into_path);
    let (libraries, others): (Vec<_>, Vec<_>) = built.partition(|path| is_shared_library(path));

    let words = shell_words::split(places.command).unwrap_or_default();
    let named = words
        .iter()
        .map(|word| places.folder.join(word.trim_matches([';', '(', ')'])));
    let own =
        named.filter(|path| path.starts_with(places.build) || path.starts_with(places.folder));
    // An input may be a binary too, so only the first counts.
    let mut programs = BTreeSet::from_iter(
        [places.exe.to_owned()]
            .into_iter()
            .chain(own)
            .find(|path| is_program(path)),
    );
    if programs.is_empty() {
        programs.extend(others.into_iter().filter(|path| is_program(path)));
    }
    programs.extend(libraries);
    programs.into_iter().collect()
}

/// None when the files hold no code of an architecture that is known here.
pub fn features(files: &[PathBuf]) -> Named {
    let mut tally = Tally::default();
    let mut room = MAX_CODE_BYTES;
    let is_small = |path: &&PathBuf| {
        path.metadata()
            .is_ok_and(|file| file.len() <= MAX_FILE_BYTES)
    };
    for bytes in files.iter().filter(is_small).flat_map(fs::read) {
        for_each_function(&bytes, &mut room, |code| tally.add(code));
    }
    match tally.functions {
        0 => Named::new(),
        _ => tally.features(),
    }
}

fn for_each_function(
    bytes: &[u8],
    room: &mut usize,
    mut visit: impl FnMut(&[Instruction]),
) -> Option<()> {
    let file = object::File::parse(bytes).ok()?;
    let decode = match file.architecture() {
        Architecture::X86_64 => x86::decode,
        Architecture::Aarch64 => aarch64::decode,
        _ => return None,
    };
    let section = file.section_by_name(".text")?;
    let text = section.data().ok()?;
    let text = &text[..text.len().min(*room)];
    *room -= text.len();
    let code = decode(text, section.address());

    let symbols = file.symbols().filter(|symbol| {
        symbol.kind() == SymbolKind::Text && symbol.section_index() == Some(section.index())
    });
    let mut starts: BTreeMap<u64, &str> = symbols
        .map(|symbol| (symbol.address(), symbol.name().unwrap_or_default()))
        .collect();
    if starts.is_empty() {
        let name = |start| if start == file.entry() { "_start" } else { "" };
        starts.extend(
            unwound(&file)
                .unwrap_or_default()
                .into_iter()
                .map(|start| (start, name(start))),
        );
    }
    let mut rest = &code[..];
    for (start, name) in [(0, "")].into_iter().chain(starts).rev() {
        let (before, function) =
            rest.split_at(rest.partition_point(|earlier| earlier.address < start));
        if !function.is_empty() && !START_UP.contains(&name) {
            visit(function);
        }
        rest = before;
    }
    Some(())
}

/// Where the functions of a stripped file start, from the index of its unwinding tables.
fn unwound(file: &object::File) -> Option<Vec<u64>> {
    let index = file.section_by_name(".eh_frame_hdr")?;
    // Version 1, as every linker encodes it: a pointer, a count, and pairs of 32-bit offsets.
    let pairs = index
        .data()
        .ok()?
        .strip_prefix(&[1, 0x1B, 0x03, 0x3B])?
        .get(8..)?;
    let offsets = pairs.as_chunks().0.iter().step_by(2);
    let start = |offset: &[u8; 4]| {
        index
            .address()
            .wrapping_add_signed(i32::from_le_bytes(*offset).into())
    };
    Some(offsets.map(start).collect())
}

#[derive(Default)]
struct Tally {
    functions: usize,
    indirect_jumps: usize,
    loops: usize,
    loop_depth: usize,
    vector_loops: usize,
    in_loops: usize,
    block_sizes: Vec<usize>,
    inner_loop_sizes: Vec<usize>,
    all: Mix,
    inner: Mix,
}

#[derive(Default)]
struct Mix {
    instructions: usize,
    kinds: [usize; Kind::ALL.len()],
}

impl Mix {
    fn add(&mut self, instruction: &Instruction) {
        self.instructions += 1;
        for (kind, ..) in Kind::ALL {
            self.kinds[kind as usize] += usize::from(instruction.is(kind));
        }
    }

    fn shares(&self, prefix: &str) -> [(String, Value); Kind::ALL.len()] {
        Kind::ALL.map(|(kind, name, _)| {
            let share = percent(self.kinds[kind as usize] as f64, self.instructions as f64);
            (format!("{prefix}{name}_pct"), share)
        })
    }
}

impl Tally {
    fn add(&mut self, code: &[Instruction]) {
        self.functions += 1;
        for instruction in code {
            self.all.add(instruction);
            self.indirect_jumps += usize::from(instruction.flow == Flow::IndirectJump);
        }
        let graph = Graph::of(code);
        let mut depths = vec![0; graph.blocks.len()];
        for found in graph.loops() {
            self.loops += 1;
            found.blocks.iter().for_each(|block| depths[*block] += 1);
            if found.is_innermost {
                let mut body = found
                    .blocks
                    .iter()
                    .flat_map(|block| &code[graph.blocks[*block].clone()]);
                body.clone()
                    .for_each(|instruction| self.inner.add(instruction));
                self.inner_loop_sizes.push(body.clone().count());
                self.vector_loops +=
                    usize::from(body.any(|instruction| instruction.is(Kind::Vector)));
            }
        }
        for (block, depth) in graph.blocks.iter().zip(depths) {
            self.block_sizes
                .extend(Some(block.len()).filter(|size| *size > 0));
            self.in_loops += block.len() * depth.min(1);
            self.loop_depth = self.loop_depth.max(depth);
        }
    }

    fn features(mut self) -> Named {
        let median = |sizes: &mut [usize]| {
            sizes.sort_unstable();
            sizes.get(sizes.len() / 2).copied().unwrap_or(0)
        };
        let counts = [
            ("functions", self.functions),
            ("instructions", self.all.instructions),
            ("blocks", self.block_sizes.len()),
            ("calls", self.all.kinds[Kind::Call as usize]),
            ("indirect_jumps", self.indirect_jumps),
            ("loops", self.loops),
            ("loop_depth", self.loop_depth),
            ("inner_loops", self.inner_loop_sizes.len()),
            ("vector_loops", self.vector_loops),
            (
                "inner_loop_instructions",
                median(&mut self.inner_loop_sizes),
            ),
            ("block_instructions", median(&mut self.block_sizes)),
        ];
        let in_loops = percent(self.in_loops as f64, self.all.instructions as f64);
        let shares = self
            .all
            .shares("")
            .into_iter()
            .chain(self.inner.shares("loop_"));
        (counts.into_iter())
            .map(|(name, count)| (name.into(), Value::Int(count as i64)))
            .chain([("in_loops_pct".into(), in_loops)])
            .chain(shares.map(|(name, share)| (name.into(), share)))
            .collect()
    }
}
