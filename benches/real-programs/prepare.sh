#!/bin/sh
# Fetches the C sources of bzip2, zlib and Lua into vendor/, and generates the files in datasets/.
# Needs cargo and a C compiler. The same files result every time.
set -eu
cd "$(dirname "$0")"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

cat > "$scratch/Cargo.toml" <<'MANIFEST'
[package]
name = "sources"
version = "0.0.0"
edition = "2021"

[lib]
path = "lib.rs"

[dependencies]
bzip2-sys = "=0.1.13"
libz-sys = { version = "=1.1.33", default-features = false }
lua-src = "=551.1.1"

[workspace]
MANIFEST
touch "$scratch/lib.rs"
crates=$scratch/crates
cargo vendor --quiet --respect-source-config --manifest-path "$scratch/Cargo.toml" "$crates" > /dev/null

rm -rf vendor datasets
mkdir -p vendor/bzip2 vendor/zlib vendor/lua datasets

# Only what the drivers link, so that the specs can build *.c.
for file in LICENSE bzlib.h bzlib_private.h blocksort.c bzlib.c compress.c crctable.c decompress.c huffman.c \
    randtable.c; do
    cp "$crates/bzip2-sys/bzip2-1.0.8/$file" vendor/bzip2
done
cp "$crates"/libz-sys/src/zlib/*.[ch] "$crates/libz-sys/src/zlib/LICENSE" vendor/zlib
rm vendor/zlib/gz*.c vendor/zlib/infback.c
cp "$crates"/lua-src/lua-5.4.9/*.[ch] vendor/lua

# bzip2 is the slower, so it gets the small files.
${CC:-cc} -O2 make_dataset.c -o "$scratch/make_dataset"
for kind in text table samples; do
    "$scratch/make_dataset" $kind 700000 > datasets/$kind.small
    "$scratch/make_dataset" $kind 1600000 > datasets/$kind.large
done
echo "Ready: tunewright collect $(pwd)"
