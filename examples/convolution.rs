//! Tunes the 7x7 convolution of `kernels/conv2d` on a square image, 4096 pixels wide by default.
//!
//!     cargo run --release --example convolution [WIDTH [CONFIGURATIONS [cuda]]]

use tunewright::{Api, Budget, Kernel, Tuner};

const CONVOLUTION: &str = include_str!("../kernels/conv2d/conv2d.cl");
const REFERENCE: &str = include_str!("../kernels/conv2d/reference.cl");

fn main() -> Result<(), Box<dyn std::error::Error>> {
    tunewright::serve_if_worker();
    let mut arguments = std::env::args().skip(1);
    let width: usize = arguments.next().map_or(Ok(4096), |text| text.parse())?;
    let budget = arguments.next().map_or(Ok(100), |text| text.parse())?;
    let wants_cuda = arguments.next().is_some_and(|text| text == "cuda");

    let mut tuner = Tuner::new("convolution");
    let tbx = tuner.param("TBX", [8, 16, 32, 64]);
    let tby = tuner.param("TBY", [8, 16, 32, 64]);
    let local = tuner.param("LOCAL", [0, 1]);
    let wptx = tuner.param("WPTX", [1, 2, 4, 8]);
    tuner.param("WPTY", [1, 2, 4, 8]);
    let vector = tuner.param("VECTOR", [1, 2, 4]);
    tuner.param("UNROLL_FACTOR", [1, 7]);
    let padding = tuner.param("PADDING", [0, 1]);
    tuner
        .constraint((wptx, vector), |(wptx, vector)| wptx % vector == 0)
        .constraint((local, padding), |(local, pad)| local > 0 || pad == 0)
        .input("N", width)
        .budget(Budget::Count(budget))
        .on_measurement(|measurement| eprintln!("{measurement}"));

    let pitch = (width + 8).next_multiple_of(32);
    let pixels = 0..pitch * (width + 6);
    let image: Vec<f32> = pixels.map(|at| (at * at % 251) as f32).collect();
    let reference = Kernel::opencl(REFERENCE, "conv2d_reference");
    let kernel = Kernel::opencl(CONVOLUTION, "conv2d")
        .api(if wants_cuda { Api::Cuda } else { Api::OpenCl })
        .global(["N / WPTX", "N / WPTY"])
        .local(["TBX", "TBY"])
        .local_memory("LOCAL * 4 * (TBY * WPTY + 6) * (TBX * WPTX + 6 + PADDING)")
        .scalar("width", width as i32)
        .scalar("height", width as i32)
        .scalar("pitch", pitch as i32)
        .read("input", &image)
        .read("weights", &[1.0_f32 / 49.0; 49])
        .write("output", &vec![0.0_f32; width * width])
        .reference(reference.global([width, width]).local([8, 8]));

    let outcome = tuner.tune(kernel)?;
    let threads = outcome.best.get(tbx) * outcome.best.get(tby);
    println!("{outcome}\n{threads} threads on {}", outcome.processor);
    Ok(())
}
