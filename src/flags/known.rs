//! What is worth trying with each compiler. All of it is probed before use, so an entry that a
//! version or a processor lacks does no harm. `{a,b}` stands for each of its values.

use super::{Choice, Tier};

/// Stands for a profile-guided build: instrument, run, and build again.
pub const PROFILE: &str = "-fprofile-use";

pub const NO_FUSING: &str = "-ffp-contract=off";

/// Other processors fuse multiply-add at any level, so their baseline's results already have it.
const NATIVE: &str = if cfg!(any(target_arch = "x86_64", target_arch = "x86")) {
    "-march=native -ffp-contract=off"
} else {
    "-mcpu=native"
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Gcc,
    /// And any other compiler that takes such flags.
    Clang,
    Rust,
}

/// Whole answers, the likeliest first. Neighbours take about as long to build as each other.
///
/// Inlining cold calls opens up wrappers of `malloc`, and only then can GCC tell arrays apart and
/// reorder the loops over them.
const GCC_RECIPES: &str = "
    -O3 NATIVE -funroll-loops
    -O3 NATIVE -flto --param=max-inline-insns-size=40
    -O3 NATIVE -flto -fprofile-use
    -O3 -flto -fprofile-use
    -O3 NATIVE -mprefer-vector-width=512
    -O2";

const CLANG_RECIPES: &str = "
    -O3 NATIVE
    -O3 NATIVE -flto
    -O3 NATIVE -flto -fprofile-use
    -O3 -fprofile-use
    -O3 NATIVE -mprefer-vector-width=512
    -O2";

const C_LEVERS: &str = "
    -O{3,2}
    NATIVE
    -fprofile-use
    -flto
    -funroll-loops
    NATIVE -mprefer-vector-width={512,128}";

const GCC_LEVERS: &str = "
    -flto --param=max-inline-insns-size=40
    -fno-crossjumping -fno-gcse
    -floop-nest-optimize
    -fno-tree-vectorize
    -falign-loops=64
    -fschedule-insns -fsched-pressure
    -fipa-pta
    -fno-tree-pre";

const GCC_KNOWN: &str = "
    -O{s,1}
    NATIVE -mprefer-vector-width=256
    NATIVE -mtune=generic
    NATIVE -mno-{avx512f,avx2,bmi2}
    -mtune=native
    -mbranch-cost={0,1,5}
    -minline-all-stringops
    -Wa,-mbranches-within-32B-boundaries
    -falign-loops=32
    -falign-functions={32,64}
    -falign-jumps={32,64}
    -falign-labels={16,32}
    -fno-align-{loops,jumps,functions}
    -fprofile-use -fprofile-partial-training
    -fprofile-use -fno-{tracer,unroll-loops,peel-loops,vpt}
    -funroll-all-loops
    -funroll-loops --param=max-unroll-times={2,4,16}
    -funroll-loops --param=max-unrolled-insns=1000 --param=max-average-unrolled-insns=400
    -funroll-loops -fno-{rename-registers,web,split-ivs-in-unroller}
    -fgraphite-identity
    -floop-nest-optimize --param=loop-block-tile-size={0,16,128,512}
    --param=unroll-jam-min-percent=0 --param=unroll-jam-max-unroll={2,8}
    --param=loop-interchange-stride-ratio=1
    --param=max-completely-peel-times={0,4,64}
    --param=max-completely-peeled-insns=2000
    --param=max-inline-insns-auto={100,400}
    --param=max-inline-insns-single=1000 --param=inline-unit-growth=300
    --param=early-inlining-insns=60
    --param=vect-max-version-for-alias-checks=40
    --param=vect-epilogues-nomask=0
    --param=max-rtl-if-conversion-unpredictable-cost=200 --param=max-rtl-if-conversion-insns=40
    --param=max-goto-duplication-insns=200
    -fvect-cost-model={unlimited,cheap}
    -fprefetch-loop-arrays
    -fno-tree-{slp-vectorize,loop-vectorize,partial-pre,ter,reassoc,sink,ch,loop-im,dominator-opts}
    -fno-tree-loop-distribute-patterns
    -fno-{if-conversion,if-conversion2,split-paths,split-loops,unswitch-loops,peel-loops,thread-jumps}
    -fno-{predictive-commoning,loop-unroll-and-jam,loop-interchange,ivopts,code-hoisting,ssa-phiopt}
    -fno-{gcse,crossjumping,jump-tables,schedule-insns2,guess-branch-probability,reorder-blocks,plt}
    -fno-inline-functions
    -fno-inline-functions-called-once
    -freorder-blocks-algorithm=simple
    -ftree-loop-if-convert
    -f{tracer,rename-registers,web,gcse-las,gcse-sm,ira-loop-pressure,live-range-shrinkage}
    -fira-region=all
    -fira-algorithm=priority
    -fselective-scheduling2";

const CLANG_LEVERS: &str = "
    -fno-vectorize
    -fno-unroll-loops
    -mllvm -inline-threshold=1000
    -mllvm -unroll-threshold=1000";

const CLANG_KNOWN: &str = "
    -O{s,1}
    NATIVE -mprefer-vector-width=256
    NATIVE -mtune=generic
    NATIVE -mno-{avx512f,avx2,bmi2}
    -mtune=native
    -mbranches-within-32B-boundaries
    -flto=thin
    -falign-functions={32,64}
    -falign-loops={32,64}
    -fno-{slp-vectorize,jump-tables,plt,inline-functions}
    -mllvm -polly
    -mllvm LLVM";

const LLVM: &str = "
    -inline-threshold={75,500}
    -unroll-threshold={75,4000}
    -unroll-count={2,4,8}
    -unroll-runtime=false
    -force-vector-interleave={1,2,8}
    -force-vector-width={4,8,16}
    -vectorizer-maximize-bandwidth=true
    -enable-interleaved-mem-accesses=false
    -enable-epilogue-vectorization=false
    -enable-loopinterchange=true
    -enable-loop-distribute=true
    -enable-unroll-and-jam=true
    -enable-loop-flatten=true
    -enable-gvn-hoist=true
    -enable-load-pre=false
    -enable-misched=false
    -enable-tail-merge=false
    -enable-dfa-jump-thread=true
    -extra-vectorizer-passes=true
    -slp-threshold={-10,10}
    -x86-cmov-converter=false
    -phi-node-folding-threshold={0,8}
    -tail-dup-size={10,40}
    -align-all-nofallthru-blocks={4,5}";

const RUST_RECIPES: &str = "
    -Copt-level=3 -Ctarget-cpu=native
    -Copt-level=3 -Ccodegen-units=1
    -Copt-level=3 -Ccodegen-units=1 -Clto=fat -Ctarget-cpu=native
    -Copt-level=3 -Ccodegen-units=1 -Clto=fat";

const RUST_LEVERS: &str = "
    -Copt-level={3,2}
    -Ctarget-cpu=native
    -Ccodegen-units=1
    -Clto={fat,thin}";

const RUST_KNOWN: &str = "
    -Copt-level=s
    -Cno-vectorize-{loops,slp}
    -Cllvm-args=-align-all-functions={5,6}
    -Cllvm-args=LLVM";

/// Tried only when asked for. Fused multiply-add comes with `-march=native` alone.
const FAST_MATH: &str = "
    -march=native -ffast-math
    -march=native
    -ffast-math
    -fno-math-errno
    -fno-trapping-math
    -funsafe-math-optimizations
    -ffinite-math-only";

impl Family {
    /// By the name that the compiler has in the records.
    pub fn of(compiler: &str) -> Self {
        match compiler.split(' ').next() {
            Some("GCC") => Family::Gcc,
            Some("rustc") => Family::Rust,
            _ => Family::Clang,
        }
    }

    pub fn choices(self) -> Vec<Choice> {
        use Tier::{Known, Lever, Recipe};
        let c = |recipes, levers, known| {
            vec![
                (Recipe, recipes),
                (Lever, C_LEVERS),
                (Lever, FAST_MATH),
                (Lever, levers),
                (Known, known),
            ]
        };
        let tables = match self {
            Family::Gcc => c(GCC_RECIPES, GCC_LEVERS, GCC_KNOWN),
            Family::Clang => c(CLANG_RECIPES, CLANG_LEVERS, CLANG_KNOWN),
            Family::Rust => vec![
                (Recipe, RUST_RECIPES),
                (Lever, RUST_LEVERS),
                (Known, RUST_KNOWN),
            ],
        };
        let choices = |(tier, table)| {
            entries(table).into_iter().map(move |flags| Choice {
                flags: flags.into(),
                tier,
            })
        };
        tables.into_iter().flat_map(choices).collect()
    }
}

fn entries(table: &str) -> Vec<String> {
    let expand = |line: &str| {
        if let Some(wrapper) = line.strip_suffix("LLVM") {
            return entries(LLVM)
                .iter()
                .map(|flag| format!("{wrapper}{flag}"))
                .collect();
        }
        let line = line.replace("NATIVE", NATIVE);
        match line.strip_suffix('}').and_then(|line| line.split_once('{')) {
            Some((start, values)) => values
                .split(',')
                .map(|value| format!("{start}{value}"))
                .collect(),
            None => vec![line],
        }
    };
    table
        .trim()
        .lines()
        .map(str::trim)
        .flat_map(expand)
        .collect()
}
