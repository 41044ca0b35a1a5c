//! The library with kernels. Their workers are copies of this program, so it has its own `main`.
//! With `TUNEWRIGHT_TEST_API=cuda` they go through CUDA.

mod support;

use std::sync::mpsc;
use std::time::Duration;

use support::{Project, assert_mentions};
use tunewright::{Api, Error, Kernel, Outcome, Status, Tuner};

const LENGTH: usize = 1000;

const TESTS: [(&str, fn()); 5] = [
    (
        "any_argument_of_a_spec_is_taken",
        any_argument_of_a_spec_is_taken,
    ),
    (
        "a_bad_kernel_costs_only_itself",
        a_bad_kernel_costs_only_itself,
    ),
    (
        "a_reference_judges_the_baseline",
        a_reference_judges_the_baseline,
    ),
    (
        "a_run_resumes_until_a_slice_changes",
        a_run_resumes_until_a_slice_changes,
    ),
    (
        "a_mistake_is_an_error_that_names_it",
        a_mistake_is_an_error_that_names_it,
    ),
];

fn main() {
    tunewright::serve_if_worker();
    let filter = std::env::args().skip(1).find(|word| !word.starts_with('-'));
    for (name, test) in TESTS {
        if name.contains(filter.as_deref().unwrap_or_default()) {
            test();
            println!("test {name} ... ok");
        }
    }
}

fn api() -> Api {
    match std::env::var("TUNEWRIGHT_TEST_API").as_deref() {
        Ok("cuda") => Api::Cuda,
        _ => Api::OpenCl,
    }
}

fn source(body: &str) -> String {
    format!(
        "__kernel void k(int n, float by, __global const int *x, __global float *y) {{
        const int i = get_global_id(0);
        if (i >= n) return;
        {body}\n}}"
    )
}

fn with_arguments(kernel: Kernel, first: i32) -> Kernel {
    let x: Vec<i32> = (first..).take(LENGTH).collect();
    (kernel.api(api()).global([LENGTH]).local([64]))
        .scalar("n", LENGTH as i32)
        .scalar("by", 0.5_f32)
        .read("x", &x)
        .read_write("y", &[1.0_f32; LENGTH])
}

fn kernel(body: &str) -> Kernel {
    with_arguments(Kernel::opencl(&source(body), "k"), 0)
}

fn tuner(modes: usize) -> Tuner {
    let mut tuner = Tuner::new("kernel");
    tuner.param("MODE", 0..modes);
    tuner.jobs(1);
    tuner
}

fn statuses(outcome: &Outcome) -> Vec<Status> {
    outcome.measurements.iter().map(|m| m.status).collect()
}

fn a_bad_kernel_costs_only_itself() {
    // The slow one ends by itself, so that a GPU is never left hanging.
    let body = "
        y[i] += by * x[i] + (MODE == 1 && i == 7);
        #if MODE == 2
        y[(long)1 << 44] = 1;
        #elif MODE == 3
        not a statement;
        #elif MODE == 4
        float value = by;
        for (long n = 0; n < 1500000000; n++) value = value * value * by + 0.25f;
        y[i] = value;
        #endif";
    let expected: Vec<f32> = (0..LENGTH).map(|i| 1.0 + 0.5 * i as f32).collect();
    let kernel = kernel(body)
        .expected("y", &expected)
        .timeout(Duration::from_secs(1));
    let outcome = tuner(6).tune(kernel).unwrap();
    use Status::*;
    assert_eq!(
        statuses(&outcome),
        [Ok, WrongOutput, Crashed, BuildFailed, Timeout, Ok]
    );
    assert_mentions(
        &outcome.measurements[1].to_string(),
        &["y[7] is 5.5, and 4.5 is expected"],
    );
}

fn a_reference_judges_the_baseline() {
    let project = Project::new("");
    project.write(
        "k.cl",
        format!("#include \"off.h\"\n{}", source("y[i] = x[i] + OFF;")),
    );
    project.write("off.h", "#define OFF 0.25f");
    let kernel = with_arguments(Kernel::file(project.path("k.cl"), "k"), 0)
        .reference(Kernel::opencl(&source("y[i] = x[i];"), "k"));
    let outcome = tuner(1).tune(kernel.clone());
    assert!(
        matches!(&outcome, Err(Error::Baseline(text)) if text.contains("y[0] is 0.25")),
        "{outcome:?}"
    );
    assert_eq!(
        statuses(&tuner(1).tune(kernel.tolerance(0.3, 0.0)).unwrap()),
        [Status::Ok]
    );
}

fn any_argument_of_a_spec_is_taken() {
    let source = "__kernel void k(int part, __global int *sums) { sums[part] = 5 + (part == 2); }";
    let kernel = (Kernel::opencl(source, "k")
        .api(api())
        .global([1])
        .local([1]))
    .argument("name = 'part', type = 'i32', value = 'MODE'")
    .argument("name = 'sums', type = 'i32', length = 3, check = 'sum'");
    let mut tuner = tuner(3);
    tuner.param("UNUSED", [0, 1]);
    let outcome = tuner.tune(kernel).unwrap();
    let wrong = (statuses(&outcome).into_iter()).filter(|status| *status != Status::Ok);
    assert_eq!(Vec::from_iter(wrong), [Status::WrongOutput; 2]);
    assert_eq!(
        outcome.warnings,
        ["neither the source nor the launch uses `UNUSED`"]
    );
}

fn a_run_resumes_until_a_slice_changes() {
    let (project, mut tuner, (sender, seen)) = (Project::new(""), tuner(2), mpsc::channel());
    tuner
        .data(project.path("data"))
        .on_measurement(move |_| sender.send(()).unwrap());
    for (first, measured) in [(0, 2), (0, 0), (1, 2)] {
        let kernel = with_arguments(Kernel::opencl(&source("y[i] = x[i];"), "k"), first);
        assert_eq!(statuses(&tuner.tune(kernel).unwrap()), [Status::Ok; 2]);
        assert_eq!(seen.try_iter().count(), measured);
    }
}

fn a_mistake_is_an_error_that_names_it() {
    let kernel = || kernel("y[i] = x[i];");
    let mistakes = [
        (kernel().local(["MOED"]), "did you mean `MODE`"),
        (
            kernel().expected("z", &[0.0_f32]),
            "`z`: no `write` or `read_write` has that name",
        ),
        (
            kernel().expected("x", &[0; LENGTH]),
            "`x`: no `write` or `read_write` has that name",
        ),
        (
            kernel().expected("y", &[0.0; LENGTH]),
            "[f64; 1000], and the argument is [f32; 1000]",
        ),
        (
            kernel().read::<u8>("none", &[]),
            "`none`: a buffer holds from 1",
        ),
        (kernel().reference(kernel()), "unknown key `arguments`"),
        (
            kernel().reference(kernel().spec("energy = true")),
            "takes no `spec`",
        ),
        (kernel().spec("cold_cash = true"), "`cold_cache`"),
        (kernel().scalar("more", 1), "takes 4 arguments"),
        (kernel().device("no such"), "there is no device `no such`"),
        (
            with_arguments(Kernel::file("absent.cl", "k"), 0),
            "cannot read absent.cl",
        ),
    ];
    for (kernel, cause) in mistakes {
        assert_mentions(&tuner(1).tune(kernel).unwrap_err().to_string(), &[cause]);
    }

    // Rust takes a bare number for an `i32` or an `f64`.
    let source = "__kernel void k(float by, __global float4 *y) { *y *= by; }";
    let kernel = || Kernel::opencl(source, "k").global([1]);
    let mistakes = [
        (
            kernel().scalar("by", 2).read_write("y", &[1_f32; 4]),
            "1, `by`, is a scalar of i32, and the kernel takes `float by`",
        ),
        (
            kernel().scalar("by", 2_f32).read_write("y", &[1.0; 4]),
            "2, `y`, is a buffer of f64, and the kernel takes `float4* y`",
        ),
    ];
    for (kernel, cause) in mistakes {
        let error = tuner(1).tune(kernel).unwrap_err();
        assert_mentions(&error.to_string(), &[cause]);
    }
}
