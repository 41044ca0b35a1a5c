#!/bin/sh
# Installs tunewright into a scratch folder, and tunes a bundled program with it outside the checkout.
#
#   scripts/try-install.sh crate    from what `cargo package` builds
#   scripts/try-install.sh git      from the last commit, through a git URL
#
# The debug profile and the checkout's target folder spare it building the dependencies again.
set -eu
cd "$(dirname "$0")/.."
checkout=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export CARGO_TARGET_DIR="${CARGO_TARGET_DIR:-$checkout/target}"

case ${1-} in
crate)
    cargo package --quiet --locked --no-verify --allow-dirty --target-dir "$scratch"
    tar -xzf "$scratch"/package/tunewright-*.crate -C "$scratch"
    set -- --path "$scratch"/tunewright-*
    ;;
git) set -- --git "file://$checkout" --rev "$(git rev-parse HEAD)" ;;
*) echo "usage: $0 crate|git" >&2 && exit 2 ;;
esac
cargo install --quiet --locked --debug --root "$scratch" "$@"

mkdir "$scratch/elsewhere"
cd "$scratch/elsewhere"
rm -rf "$scratch"/tunewright-*
PATH=$scratch/bin:$PATH
tunewright init --example cargo
test -f cargo/Cargo.toml
tunewright init --example sort
tunewright tune sort --input ORDER=random --budget 3
test -s reports/sort/index.html
