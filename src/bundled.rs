//! The bundled experiments, built into the binary so that an installed one can write them out.

/// Cargo would take a folder with a `Cargo.toml` for another package: it would leave it out of the
/// crate, and ask which of the two to install. So such an example's files have this added.
const TEMPLATE: &str = ".in";

pub struct Example {
    /// In the source tree.
    folder: &'static str,
    files: &'static [(&'static str, &'static str)],
}

macro_rules! examples {
    ($($folder:literal: [$($file:literal),*],)*) => {
        &[$(Example {
            folder: $folder,
            files: &[$(($file, include_str!(concat!("../", $folder, "/", $file)))),*],
        }),*]
    };
}

/// A test fails when a file is missing here.
pub const EXAMPLES: &[Example] = examples! {
    "kernels/compress": ["compress.c", "compress.toml"],
    "kernels/conv2d": ["conv2d.cl", "conv2d.toml", "reference.cl"],
    "kernels/gemm": ["gemm.c", "gemm.toml"],
    "kernels/graph": ["graph.c", "graph.toml"],
    "kernels/hash": ["hash.c", "hash.toml"],
    "kernels/interpreter": ["interpreter.c", "interpreter.toml"],
    "kernels/matmul": ["matmul.c", "matmul.toml", "wide.c", "wide.toml"],
    "kernels/nbody": ["nbody.c", "nbody.toml"],
    "kernels/sgemm": ["alexnet.csv", "plugin.py", "plugin.toml", "reference.cl", "sgemm.cl", "sgemm.toml", "wide.cl", "wide.toml"],
    "kernels/sort": ["sort.c", "sort.toml"],
    "kernels/stencil": ["stencil.c", "stencil.toml"],
    "examples/projects/cargo": ["Cargo.toml.in", "hamming.toml.in", "src/main.rs"],
    "examples/projects/cmake": ["CMakeLists.txt", "floyd.cpp", "floyd.h", "main.cpp", "paths.toml"],
    "examples/projects/make": ["Makefile", "include/life.h", "life.toml", "src/life.c", "src/main.c"],
};

impl Example {
    pub fn name(&self) -> &'static str {
        self.folder.rsplit('/').next().unwrap_or(self.folder)
    }

    /// Each path in its folder, with the text.
    pub fn files(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        (self.files.iter()).map(|(path, text)| (path.trim_end_matches(TEMPLATE), *text))
    }
}
