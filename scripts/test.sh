#!/bin/sh
# Installs what the tests need, on Debian or Ubuntu, and runs them. Arguments go to `cargo test`.
set -eu
cd "$(dirname "$0")/.."

missing=
for package in build-essential clang llvm libclang-rt-dev cmake pocl-opencl-icd ocl-icd-libopencl1 poppler-utils \
    chromium xz-utils locales libbenchmark-dev python3-venv slurmctld slurmd slurm-client munge qemu-user \
    gcc-aarch64-linux-gnu libc6-dev-arm64-cross man-db jq; do
    # Ubuntu has no package of that name, and its users have the browser from elsewhere.
    if [ "$package" = chromium ] && { command -v chromium || command -v google-chrome; } >/dev/null; then
        continue
    fi
    # On ARM itself, the plain compiler goes by that name.
    case $(uname -m):$package in aarch64:*-aarch64-* | aarch64:*-arm64-*) continue ;; esac
    dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing="$missing $package"
done
if [ -n "$missing" ]; then
    as_root=$([ "$(id -u)" = 0 ] || echo sudo)
    $as_root apt-get update -q
    $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -q --no-install-recommends $missing
fi

# Kernel Tuner and the table readers themselves judge the files that are exported for them.
[ -x target/python/bin/pip ] || python3 -m venv target/python
target/python/bin/pip install -q --disable-pip-version-check kernel_tuner==1.5.0 jsonschema \
    scikit-learn==1.9.1 pandas==3.1.2 pyarrow==27.0.0 polars==2.2.0 duckdb==2.0.1

TUNEWRIGHT_PYTHON="$PWD/target/python/bin/python" cargo test --locked "$@"
