//! Which flags may be tried without being asked for by name.

use std::sync::LazyLock;

use regex::Regex;

use super::known::NO_FUSING;
use super::{edited, edits, holds, is_level, option, split};
use crate::value::Name;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

/// Those that change floating-point results, `errno` or floating-point exceptions. LLVM takes a
/// forced vector width as leave to reorder sums.
static FAST_MATH: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x)^-(?: Ofast | mrecip | mfpmath | mfma | mdaz | (?:mllvm\ | C\ ?llvm-args=)-force-vector-width | f(?:
            fast-math | unsafe-math | associative-math | reciprocal-math | finite-math | approx-func
            | no-math-errno | no-trapping-math | no-signed-zeros | no-honor- | no-protect-parens
            | fp-contract=(?:fast|on) | fp-model | denormal-fp | excess-precision | cx-
            | complex-arithmetic | single-precision-constant | float-store | veclib ))",
    )
});

/// In either polarity: the ABI, what the language promises, and hardening.
static MEANING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x)^-(?: Cpanic | Coverflow-checks | Cdebug-assertions | -param=\w+-interference-size | f(?:
            allow-store-data-races | pack-struct | short- | (?:reg|pcc)-struct-return | call-(?:saved|used)
            | whole-program | semantic-interposition | merge-all-constants | strict-(?:aliasing|enums|volatile|flex|overflow)
            | wrapv | trapv | finite-loops | delete-null-pointer | lifetime-dse | unconstrained-commons
            | .*exceptions | .*unwind-tables | rtti | threadsafe-statics | nothrow-opt | assume-sane | stack-reuse
            | stack-(?:check|clash|protector) | harden | zero-call | trivial-auto-var | keep-gc-roots
            | (?:un)?signed-char | tree-parallelize | loop-parallelize ))",
    )
});

/// The shapes of flags that steer an optimiser. None can hold a path.
static TUNING: LazyLock<Regex> = LazyLock::new(|| {
    let shapes = r"(?x)^(?: -O\w* | (?: -[fm] | --param[\ =] | -mllvm\ - | -Wa,-m | -C\ ?llvm-args=- ) [\w+-]+ (?:=[\w+,:-]+)?
        | -C\ ?(?:opt-level | target-cpu | codegen-units | lto | no-vectorize-\w+) (?:=[\w-]+)? )$";
    pattern(shapes)
});

/// Those of them that load code, or read or write files.
static REACHING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        "-fplugin|-plugin=|-load=|dump|opt-info|output|profile-generate|(?:file|filename|path|dir|profile|-use|-note|list|mapper)=",
    )
});

/// A set may come from anybody, and a define or a path means something else in another program.
fn is_for_tuning(flag: &str) -> bool {
    TUNING.is_match(flag) && !REACHING.is_match(flag)
}

static CPU: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^-(?:march=|mcpu=|m(?:avx|sse[34]|ssse|fma|bmi|popcnt|lzcnt|f16c)|xHost|C ?target-(?:cpu|feature)=)",
    )
});

/// Whether a program that is built with the flag may not run on another processor.
pub fn needs_this_cpu(flag: &str) -> bool {
    CPU.is_match(flag)
}

/// Whether a sound program may compute something else with the flag, or not link with other code.
pub fn changes_results(flag: &str) -> bool {
    FAST_MATH.is_match(flag) || MEANING.is_match(&option(flag))
}

#[derive(Clone, Debug, Default)]
pub struct Policy {
    pub portable: bool,
    pub fast_math: bool,
    /// Asked for by name.
    pub extra: Vec<Name>,
    pub exclude: Vec<glob::Pattern>,
}

impl Policy {
    /// Whether the user has ruled out one of the flags that these add to the baseline.
    pub fn bars(&self, baseline: Name, flags: Name) -> bool {
        split(flags)
            .filter(|flag| !holds(baseline, flag))
            .any(|flag| {
                let is_tuned = flag.starts_with("-mtune=native");
                (self.portable && (is_tuned || needs_this_cpu(flag)))
                    || self.exclude.iter().any(|pattern| pattern.matches(flag))
            })
    }

    /// Whether a search may add the unit to the baseline. Of the baseline's own flags only the
    /// level is open to change: the others may be what keeps the program right.
    pub fn allows(&self, baseline: Name, unit: Name) -> bool {
        let is_asked = |flag: &str| {
            self.extra.iter().any(|extra| holds(*extra, flag))
                || (self.fast_math && FAST_MATH.is_match(flag))
        };
        let is_free =
            |flag: &str| is_level(flag) || !split(baseline).any(|own| option(own) == option(flag));
        // On x86, fused multiply-add comes with the newer instruction sets.
        let brings_fusing = unit.starts_with("-march=")
            && !(self.fast_math || holds(unit, NO_FUSING) || holds(baseline, NO_FUSING));
        !self.bars(baseline, unit)
            && split(unit).all(|flag| {
                is_asked(flag)
                    || (is_for_tuning(flag)
                        && is_free(flag)
                        && !changes_results(flag)
                        && !brings_fusing
                        && unit != NO_FUSING)
            })
    }

    /// The baseline with those of the flags that are allowed.
    pub fn restrict(&self, baseline: Name, flags: Name) -> Name {
        let mut edits = edits(baseline, flags);
        edits.retain(|edit| edit.add.is_some_and(|unit| self.allows(baseline, unit)));
        edited(baseline, &edits)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_safe_or_asked_for_is_left() {
        let flags = "-O2 -march=native -ffp-contract=off -ffast-math -fpack-struct=4 -fno-wrapv -ftracer -fno-web -fplugin=x -B/x -DX";
        let left = |policy: Policy| policy.restrict("-O3 -fweb".into(), flags.into());
        let safe = "-O2 -fweb -march=native -ffp-contract=off";
        assert_eq!(left(Policy::default()), format!("{safe} -ftracer"));
        let bold = Policy {
            fast_math: true,
            extra: vec!["-fpack-struct=4".into()],
            exclude: vec![glob::Pattern::new("-ftr*").unwrap()],
            ..Policy::default()
        };
        assert_eq!(left(bold), format!("{safe} -ffast-math -fpack-struct=4"));
        let portable = Policy {
            portable: true,
            ..Policy::default()
        };
        assert_eq!(left(portable), "-O2 -fweb -ftracer");
        assert_eq!(
            Policy::default().restrict("-O3".into(), "-O3 -march=native".into()),
            "-O3"
        );
    }

    #[test]
    fn only_flags_for_the_optimiser_carry_over() {
        let good = "-Os -fprofile-use -flto=thin -march=x86-64-v3 --param a-b=1 --param=a=2 -mllvm -slp-threshold=-10 \
            -Wa,-mbranches-within-32B-boundaries -Cllvm-args=-unroll-count=2 -C lto=fat -fprofile-partial-training \
            -mllvm -enable-load-pre=false -falign-loops=32:8";
        assert_eq!(split(good.into()).find(|flag| !is_for_tuning(flag)), None);
        let bad = "-DNDEBUG -o out -I inc -include h -wrapper sh -specs=s -B dir -fplugin=p -fpass-plugin=p -O2 @file \
            -fopt-info=Makefile -fdump-tree-all -fprofile-use=dir -fuse-ld=/bin/sh -mllvm -load=x -Clinker=sh -Wl,-s -O2 a.c";
        assert_eq!(split(bad.into()).find(|flag| is_for_tuning(flag)), None);
    }
}
