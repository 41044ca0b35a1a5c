#!/bin/sh
# Fuzzes the readers: scripts/fuzz.sh [SECONDS [READER...]]. It prints where it saves each finding.
set -eu

# Cargo calls this script back, as rustc's wrapper for this package alone: the dependencies of a
# release build serve as they are.
if [ -n "${FUZZ_WRAPPING-}" ]; then
    case "$*" in *"--crate-name tunewright "*)
        set -- "$@" -Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-level=3 \
            -Cllvm-args=-sanitizer-coverage-inline-8bit-counters -Copt-level=1 ;;
    esac
    exec "$@" -Coverflow-checks -Cdebug-assertions -Cstrip=none
fi

cd "$(dirname "$0")/.."
FUZZ_WRAPPING=1 RUSTC_WORKSPACE_WRAPPER="$PWD/scripts/fuzz.sh" cargo build --locked --release --example fuzz

# Runaway memory ends in an abort.
ulimit -v 4000000
RAYON_NUM_THREADS=1 exec target/release/examples/fuzz "$@"
