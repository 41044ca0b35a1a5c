//! Kernels, on whatever device OpenCL prefers. With `TUNEWRIGHT_TEST_API=cuda` the same kernels
//! go through CUDA, and the tests of what only CUDA has run too.

mod support;

use support::{Json, Project, assert_mentions, assert_outcome, bundled, with};

fn api() -> String {
    std::env::var("TUNEWRIGHT_TEST_API").unwrap_or("opencl".to_owned())
}

/// `keys` go into `[kernel]`, and may open further tables.
fn project(source: &str, keys: &str) -> Project {
    let spec = format!(
        "[kernel]\napi = '{}'\nsource = 'k.cl'\nname = 'k'\n{keys}",
        api()
    );
    let project = Project::in_folder("a $project", &spec);
    project.write("k.cl", source);
    project
}

const X_AND_Y: &str = r#"
global = [1024]
local = [64]
arguments = [
  { name = "x", type = "f32", length = 1024, fill = "random", access = "read" },
  { name = "y", type = "f32", length = 1024, access = "write" },
]"#;

/// A kernel over `x` and `y`, tried with each `MODE` below `modes`.
fn modes(body: &str, modes: usize, keys: &str) -> Project {
    let source = format!(
        "__kernel void k(__global float *x, __global float *y) {{\n const int i = get_global_id(0);\n{body}\n}}"
    );
    project(
        &source,
        &format!("{keys}\n{X_AND_Y}\n[params]\nMODE = 'range({modes})'"),
    )
}

fn npy(descr: &str, length: usize, data: impl IntoIterator<Item = u8>) -> Vec<u8> {
    let header = format!(
        "{:117}\n",
        format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': ({length},), }}")
    );
    b"\x93NUMPY\x01\x00\x76\x00"
        .iter()
        .copied()
        .chain(header.bytes())
        .chain(data)
        .collect()
}

#[test]
fn the_convolution_matches_its_reference() {
    let (project, spec) = (Project::new(""), bundled("kernels/conv2d/conv2d.toml"));
    let plan = project.json(&format!("plan {spec}"));
    assert_eq!(
        (&plan["cartesian"], &plan["valid"]),
        (&9216.into(), &5248.into())
    );

    let output = project.succeed(&format!(
        "tune {spec} --api {} --input X=250 --input Y=131 --budget 6 --strategy random",
        api()
    ));
    assert_mentions(&output.stdout, &["-DTBX=", " -DPADDING="]);
    assert_eq!(project.searched().len(), 5);
    for record in project.records() {
        assert_outcome(&record, "ok", "");
        assert_eq!(record["check"], "output");
        assert!(record["device"].is_string() && record["metric.shared_bytes"].is_number());
        let expected = 99.0 * 250.0 * 131.0 / record["time_s"].as_f64().unwrap() / 1e9;
        assert!((record["metric.gflops"].as_f64().unwrap() / expected - 1.0).abs() < 1e-9);
    }
    assert_eq!(
        project.table("reports/conv2d/best.csv")[0]["dataset"],
        "X=250 Y=131"
    );
}

#[test]
fn every_kind_of_wrong_answer_is_caught_and_costs_only_itself() {
    let body = "
        if (MODE == 2 && i >= 512) return;
        y[i] = MODE == 1 && i == 700 ? 9 : MODE == 3 && i == 5 ? as_float(0x7fc00000) : 2 * x[i];
        if (MODE == 4 && i == 0) y[1025] = 1;
        if (MODE == 5 && i == 9) x[i] = -1;
        if (MODE == 6) y[i] *= 1.00001f;
        if (MODE == 7) y[i] *= 1.01f;";
    let records = modes(body, 9, "").collect();
    for (mode, cause) in [
        (1, "y[700] is 9,"),
        (2, "y[512] is 0,"),
        (3, "y[5] is NaN"),
        (4, "y[1025], past the end"),
        (5, "x[9]"),
        (7, "y[0]"),
    ] {
        assert_outcome(with(&records, "MODE", mode), "wrong_output", cause);
    }
    for mode in [6, 8] {
        assert_outcome(with(&records, "MODE", mode), "ok", "");
    }
}

#[test]
fn the_usual_tolerance_follows_the_size_of_the_values() {
    let project = modes("y[i] = MODE ? 0 : 1e-9f * x[i];", 2, "");
    assert_outcome(&project.collect()[0], "wrong_output", "y[0] is 0,");
    let project = modes(
        "y[i] = MODE ? 0 : 1e-9f * x[i];",
        2,
        "tolerance = { absolute = 1e-6 }",
    );
    assert_outcome(&project.collect()[0], "ok", "");
}

#[test]
fn a_kernel_that_does_not_build_faults_or_hangs_costs_that_configuration() {
    // The slow one ends by itself, so that a GPU is never left hanging.
    let body = "
        float value = x[i];
        #if MODE == 1
        not a statement;
        #elif MODE == 3
        y[(long)1 << 44] = 1;
        #elif MODE == 5
        for (long n = 0; n < 1500000000; n++) value = value * value * 0.5f + x[i];
        #endif
        y[i] = value;";
    let project = modes(body, 7, "timeout = '1s'");
    project.succeed("collect spec.toml --jobs 1");
    let records = project.searched();
    assert_outcome(
        with(&records, "MODE", 1),
        "build_failed",
        if api() == "cuda" { "k.cl(6)" } else { "k.cl:6" },
    );
    assert_outcome(with(&records, "MODE", 3), "crashed", "");
    assert_outcome(with(&records, "MODE", 5), "timeout", "stopped after 1.0 s");
    for mode in [2, 4, 6] {
        assert_outcome(with(&records, "MODE", mode), "ok", "");
    }
}

#[test]
fn an_in_place_kernel_starts_from_the_same_data_each_time() {
    let keys = "global = ['N / WORK']\nlocal = [16]\ncold_cache = true
        arguments = [{ name = 'y', type = 'i32', length = 'N', fill = 'i', expected = { fill = '3 * i + 1' } }]
        [inputs]\nN = [64, 256]\n[params]\nWORK = [1, 4]";
    let source = "__kernel void k(__global int *y) {
        for (int i = get_global_id(0) * WORK, n = 0; n < WORK; n++) y[i + n] = 3 * y[i + n] + 1; }";
    let project = project(source, keys);
    assert_eq!(project.collect().len(), 2);
    project
        .records()
        .iter()
        .for_each(|record| assert_outcome(record, "ok", ""));
}

#[test]
fn every_type_is_passed_and_compared() {
    let types = [
        ("i8", "signed char"),
        ("u8", "uchar"),
        ("i16", "short"),
        ("u16", "ushort"),
        ("i32", "int"),
        ("u32", "uint"),
        ("i64", "long"),
        ("u64", "ulong"),
        ("f32", "float"),
        ("f64", "double"),
        ("f16", "ushort"),
    ];
    let (mut parameters, mut body, mut arguments) = (Vec::new(), String::new(), String::new());
    for (mode, (name, c)) in (1..).zip(types) {
        parameters.push(format!("{c} s_{name}, __global {c} *b_{name}"));
        // For the half, whose bits are copied, 64 more in the bits is 4.25.
        let error = if name == "f16" { 64 } else { 1 };
        body += &format!("b_{name}[i] = s_{name} + (MODE == {mode} && i == 3) * {error};\n");
        arguments += &format!(
            "{{ name = 's_{name}', type = '{name}', value = 4 }}, {{ name = 'b_{name}', type = '{name}', length = 7, fill = 'random', expected = {{ fill = 4 }} }},\n"
        );
    }
    let source = format!(
        "__kernel void k({}) {{ const int i = get_global_id(0);\n{body} }}",
        parameters.join(", ")
    );
    let records = project(
        &source,
        &format!(
            "global = [7]\nlocal = [1]\narguments = [{arguments}]\n[params]\nMODE = 'range(12)'"
        ),
    )
    .collect();
    for (mode, (name, _)) in (1..).zip(types) {
        let found = if name == "f16" { "4.25" } else { "5" };
        assert_outcome(
            with(&records, "MODE", mode),
            "wrong_output",
            &format!("b_{name}[3] is {found}, and 4 is expected"),
        );
    }
}

#[test]
fn arguments_come_from_raw_and_npy_files_of_the_right_size_and_type() {
    let keys = "global = [4]\nlocal = [1]\narguments = [
        { name = 'x', type = 'f32', length = 4, file = 'x.bin', access = 'read' },
        { name = 'y', file = 'y.npy', expected = 'sum.npy' }]\n[params]\nMODE = [0, 1]";
    let project = project(
        "__kernel void k(__global float *x, __global float *y) { y[get_global_id(0)] += x[get_global_id(0)] + MODE; }",
        keys,
    );
    let floats = |values: [f32; 4]| {
        values
            .into_iter()
            .flat_map(f32::to_le_bytes)
            .collect::<Vec<_>>()
    };
    project
        .write("x.bin", floats([1.0, 2.0, 3.0, 4.0]))
        .write("y.npy", npy("<f4", 4, floats([10.0; 4])));
    project.write("sum.npy", npy("<f4", 4, floats([11.0, 12.0, 13.0, 14.0])));
    assert_outcome(
        &project.collect()[0],
        "wrong_output",
        "y[0] is 12, and 11 is expected",
    );

    project.write("sum.npy", npy("<f8", 2, [0; 16]));
    assert_mentions(
        &project.fail("collect spec.toml", 2),
        &["sum.npy", "holds f64", "f32", "spec.toml:9"],
    );
    project.write("sum.npy", npy("<f4", 4, [0; 12]));
    assert_mentions(
        &project.fail("collect spec.toml", 2),
        &["sum.npy", "not a whole array"],
    );
    project.write("x.bin", [0; 20]);
    assert_mentions(
        &project.fail("collect spec.toml", 2),
        &["x.bin", "holds 5 elements", "length is 4"],
    );
}

#[test]
fn a_file_is_read_by_what_it_holds_and_text_is_not_taken_for_numbers() {
    let keys = "global = [4]\nlocal = [1]\narguments = [
        { name = 'mask', file = 'mask.bin', access = 'read' }, { name = 'z', file = 'z.npy', access = 'read' },
        { name = 'y', type = 'f32', length = 4, expected = { fill = 'i % 2 * 3' } }]";
    let source = "__kernel void k(__global uchar *mask, __global float *z, __global float *y) {
        y[get_global_id(0)] = mask[get_global_id(0)] * z[get_global_id(0)]; }";
    let project = project(source, keys);
    let complex = npy("<c8", 2, [3_f32.to_le_bytes(); 4].concat());
    project
        .write("mask.bin", npy("|b1", 4, [0, 1, 0, 1]))
        .write("z.npy", complex)
        .succeed("collect spec.toml");
    project.write("z.CSV", "3,3,3,3,3,3,3,3\n");
    project.edit("spec.toml", "'z.npy'", "'z.CSV', type = 'f32'");
    assert_mentions(
        &project.fail("collect spec.toml", 2),
        &["z.CSV", "numpy.save"],
    );
    project.write("k.cl", " ".repeat(17 << 20));
    assert_mentions(&project.fail("collect spec.toml", 2), &["k.cl", "16 MiB"]);
}

#[test]
fn partial_sums_are_compared_by_their_total() {
    let source = "__kernel void k(__global float *x, __global float *partial) {
        for (int i = get_global_id(0); i < 1000; i += 1000 / WORK) partial[get_global_id(0)] += x[i] * (WORK != 8 || i < 999); }";
    let keys = "global = ['1000 / WORK']\nlocal = [1]\narguments = [
        { name = 'x', type = 'f32', length = 1000, fill = 'i', access = 'read' },
        { name = 'partial', type = 'f32', length = 70000, check = 'sum' }]\n[params]\nWORK = [1, 4, 8]";
    let records = project(source, keys).collect();
    assert_outcome(with(&records, "WORK", 4), "ok", "");
    let cause = "the sum of partial is 498501, and 499500 is expected";
    assert_outcome(with(&records, "WORK", 8), "wrong_output", cause);
}

#[test]
fn integer_sums_are_exact_and_may_wrap_and_a_pointer_may_be_null() {
    let source =
        "__kernel void k(__global const int *absent, __global uint *narrow, __global ulong *wide) {
        for (int i = get_global_id(0); i < 1000 && !absent; i += 1000 / WORK) {
            narrow[get_global_id(0)] += i * 2654435761u;
            wide[get_global_id(0)] += ((ulong)i << 40) + i + (WORK == 8 && i == 0);
        } }";
    let keys = "global = ['1000 / WORK']\nlocal = [1]\narguments = [
        { name = 'absent', type = 'u64', value = 0 },
        { name = 'narrow', type = 'u32', length = 1000, check = 'sum' },
        { name = 'wide', type = 'u64', length = 1000, check = 'sum' }]\n[params]\nWORK = [1, 4, 8]";
    let records = project(source, keys).collect();
    assert_outcome(with(&records, "WORK", 4), "ok", "");
    let total = (499_500_u64 << 40) + 499_500;
    let cause = format!("the sum of wide is {}, and {total} is expected", total + 1);
    assert_outcome(with(&records, "WORK", 8), "wrong_output", &cause);
}

#[test]
fn slips_that_no_check_would_catch_are_warned_of() {
    let project = modes("y[i] = x[i];", 2, "");
    let (unused, idle) = ("nor the launch uses `MODE`", "does nothing would pass");
    let shown = project.succeed("collect spec.toml").stdout;
    assert!(shown.contains(unused) && !shown.contains(idle), "{shown}");

    project.edit("spec.toml", "fill = \"random\", ", "");
    project.edit("k.cl", "x[i]", "x[i] * (1 + MODE)");
    let shown = project.succeed("collect spec.toml").stdout;
    assert!(shown.contains(idle) && !shown.contains(unused), "{shown}");

    project.edit(
        "spec.toml",
        "\"x\", type = \"f32\"",
        "\"x\", type = \"i64\"",
    );
    let shown = project.succeed("collect spec.toml --api opencl").stdout;
    assert_mentions(
        &shown,
        &["`x` is a buffer of i64, and the kernel takes `float* x`"],
    );

    project.edit("k.cl", "*x, __global float *y", "*y, __global float *x");
    let shown = project.succeed("collect spec.toml --api opencl").stdout;
    assert_mentions(&shown, &["the spec's `x` is the kernel's `y`"]);
}

#[test]
fn the_usual_mistakes_are_named() {
    let source = "__kernel void k(int n, __global int *count, __global int *kept) { kept[atomic_inc(count)] = n; }";
    let keys = "global = ['N']\nlocal = [4]\narguments = [{ name = 'n', type = 'i32', value = 'N' },
        { name = 'count', type = 'i32', length = 1 }, { name = 'kept', type = 'i32', length = 8, access = 'write' }]
        [inputs]\nN = [8]";
    let project = project(source, keys);
    project.succeed("collect spec.toml");
    let sized = "__kernel __attribute__((reqd_work_group_size(2, 1, 1)))";
    for (file, from, to, arguments, cause) in [
        ("k.cl", "= n;", "= N;", "", "add options = [\"-DN={N}\"]"),
        (
            "k.cl",
            "__kernel",
            sized,
            "",
            "launch 8 threads in groups of 4",
        ),
        (
            "spec.toml",
            "'i32', value",
            "'i64', value",
            "",
            "1, `n`, is a scalar of i64",
        ),
        (
            "spec.toml",
            "'i32', value",
            "'f32', value",
            "--api opencl",
            "f32, and the kernel takes `int n`",
        ),
        (
            "spec.toml",
            "value = 'N'",
            "length = 1",
            "",
            "1, `n`, is a buffer of i32",
        ),
        (
            "spec.toml",
            "1 }",
            "1, access = 'write' }",
            "",
            "kept[8], past the end of its 8 elements, when launched on its own result",
        ),
    ] {
        let sound = project.read(file);
        project.edit(file, from, to);
        assert_mentions(
            &project.fail(&format!("collect spec.toml {arguments}"), 2),
            &[cause],
        );
        project.write(file, sound);
    }
}

#[test]
fn headers_count_however_they_and_the_source_are_saved_and_named() {
    let project = modes(
        "y[i] = TWO * x[i] + MODE;",
        2,
        "reference = { name = 'k', source = 'plain.cl' }",
    );
    let source = project.read("k.cl");
    let wide = format!("\u{feff}#include \"inner/a.h\"\r\n{source}");
    project
        .write(
            "src/k.src",
            Vec::from_iter(wide.encode_utf16().flat_map(u16::to_le_bytes)),
        )
        .write(
            "inner/a.h",
            "#include \"tunewright.h\"\n#include \"../b.h\"\n",
        )
        .write("b.h", b"\xef\xbb\xbf// caf\xe9\r\n#define TWO \\\r\n 2\r\n")
        .write("plain.cl", source.replace("TWO", "2"))
        .edit("spec.toml", "'k.cl'", "'src/k.src'");
    assert_outcome(&project.collect()[0], "wrong_output", "y[0]");
    project.write("b.h", "#define TWO 3");
    assert_mentions(
        &project.fail("collect spec.toml", 2),
        &["the baseline gives a wrong answer"],
    );
}

#[test]
fn a_dataset_that_growth_does_not_reach_is_never_made() {
    let keys = "global = [4]\nlocal = [1]\narguments = [{ name = 'y', type = 'i32', length = 'N', fill = 'i' }]
        [inputs]\nN = [4, 10000000000]\n[growth]\nwork = 'N'\nbytes = '4 * N'\nmax_bytes = 1e6";
    let project = project("__kernel void k(__global int *y) { y[0] = 1; }", keys);
    project.succeed("collect spec.toml");
    assert_eq!(support::distinct(&project.records(), "dataset"), ["N=4"]);
}

#[test]
fn several_kernels_from_several_files_meet_one_reference() {
    let spec = format!(
        "[kernel]\napi = '{}'\nsource = ['common.cl', 'kernels.cl']\nname = '{{KERNEL}}'\ninclude = ['my headers']\noptions = ['-DONE=1']
         reference = {{ source = 'plain.cl', name = 'plain' }}\n{X_AND_Y}\n[params]\nKERNEL = ['added', 'scaled', 'halved', 'absent']",
        api()
    );
    let project = Project::new(&spec);
    project.write("my headers/two.h", "#define TWO (ONE + 1)\n");
    project.write("common.cl", "\u{feff}#include \"two.h\"\r\n#include \"tunewright.h\"\r\n#define MAP(name, f) __kernel void name(__global float *x, __global float *y) { float v = x[get_global_id(0)]; y[get_global_id(0)] = f; }");
    project.write(
        "kernels.cl",
        "MAP(added, v + v) MAP(scaled, TWO * v) MAP(halved, v / TWO)",
    );
    project.write("plain.cl", "__kernel void plain(__global float *x, __global float *y) { y[get_global_id(0)] = 2 * x[get_global_id(0)]; }");
    let records = project.collect();
    assert_outcome(with(&records, "KERNEL", "scaled"), "ok", "");
    assert_outcome(with(&records, "KERNEL", "halved"), "wrong_output", "y[");
    assert_outcome(with(&records, "KERNEL", "absent"), "build_failed", "absent");

    // No build cache may hide the change.
    project.write("my headers/two.h", "#define TWO 3\n");
    assert_mentions(
        &project.succeed("collect spec.toml").stderr,
        &["two.h changed", "KERNEL=scaled: wrong_output"],
    );
    project.edit("plain.cl", "2 *", "4 *");
    assert_mentions(
        &project.fail("collect spec.toml", 2),
        &["the baseline gives a wrong answer"],
    );
    project.edit("plain.cl", "4 *", "four *");
    assert_mentions(
        &project.fail("collect spec.toml", 2),
        &["the reference kernel fails", "four", "spec.toml:7"],
    );
}

#[test]
fn the_devices_limits_apply_before_building() {
    let keys = "global = [64]\nlocal = ['BLOCK']\nlocal_memory = 'BYTES'\n[params]\nBLOCK = [1000000, 8, 16]\nBYTES = [0, 1000000000]";
    let project = project("__kernel void k() {}", keys);
    let output = project.succeed("collect spec.toml");
    assert_mentions(&output.stderr, &["2 of 6 configurations"]);
    assert_mentions(&output.stdout, &["nothing was checked"]);
    assert_eq!(
        (
            &project.records()[0]["param.BLOCK"],
            project.searched().len()
        ),
        (&8.into(), 1)
    );
}

#[test]
fn a_device_is_chosen_by_index_place_or_name() {
    let project = modes("y[i] = x[i];", 1, "");
    project.succeed("collect spec.toml --device 0");
    let name = project.records()[0]["device"].as_str().unwrap().to_owned();
    for device in ["0:0", &name[..5].to_uppercase()] {
        assert_mentions(
            &project
                .succeed(&format!("collect spec.toml --device '{device}'"))
                .stderr,
            &["resuming"],
        );
    }
    for device in ["99", "7:0", "abacus"] {
        assert_mentions(
            &project.fail(&format!("collect spec.toml --device {device}"), 2),
            &["no device", &name],
        );
    }
}

#[test]
fn a_missing_driver_and_wrong_arguments_are_explained() {
    let project = modes("y[i] = x[i];", 1, "");
    let mut command = project.command("collect spec.toml");
    command
        .env("OCL_ICD_VENDORS", project.temporary())
        .env_remove("OCL_ICD_FILENAMES")
        .env("CUDA_VISIBLE_DEVICES", "");
    let output = support::finish(&mut command);
    assert_eq!(output.status, 1);
    assert_mentions(&output.stderr, &["finds no device"]);

    project.edit("k.cl", "*y)", "*y, int n)");
    assert_mentions(
        &project.fail("collect spec.toml", 2),
        &["takes 3 arguments", "the spec gives 2"],
    );
}

#[test]
fn a_t1_file_runs_as_it_is() {
    let source = "#include \"tunewright.h\"
        __kernel void scale(__global float *y, __global float *x, float factor) {
            for (int n = 0, i = get_global_id(0) * work; n < work && i + n < 1000; n++) y[i + n] = x[i + n] * factor + (work == 4); }";
    let mut t1 = serde_json::json!({
        "ConfigurationSpace": {
            "TuningParameters": [
                { "Name": "block_size_x", "Type": "uint", "Values": "[8] + list(range(16, 32+1, 16))", "Default": "16.0" },
                { "Name": "work", "Type": "int", "Values": "[2**i for i in range(3)]", "Default": [2] }],
            "Conditions": [{ "Parameters": ["work"], "Expression": "16 <= block_size_x * work <= 32" }] },
        "KernelSpecification": {
            "Language": api(), "KernelName": "scale", "KernelFile": "scale.src", "GlobalSizeType": "CUDA",
            "GlobalSize": { "X": "1" }, "LocalSize": { "X": "block_size_x" }, "ProblemSize": [1000], "GridDivX": ["block_size_x", "work"],
            "Arguments": [
                { "Name": "y", "Type": "float", "MemoryType": "Vector", "Size": "ProblemSize[0]", "FillType": "Constant", "FillValue": 0.0, "Output": 1 },
                { "Name": "x", "Type": "float", "MemoryType": "Vector", "Size": "250 * max(work)", "AccessType": "ReadOnly", "FillType": "Generator", "DataSource": "i if i < 500 else 0.5" },
                { "Type": "float", "MemoryType": "Scalar", "FillValue": 2.0 }],
            "ReferenceArguments": [{ "Name": "r", "TargetName": "y", "FillType": "Generator", "DataSource": "2 * i if i < 500 else 1", "ValidationThreshold": 0.01 }] }
    });
    let project = Project::new("");
    project
        .write("scale.src", source)
        .write("scale.json", t1.to_string());
    project.succeed("collect scale.json");
    let (baseline, records) = (&project.records()[0], project.searched());
    assert_eq!(
        (
            &baseline["param.block_size_x"],
            &baseline["param.work"],
            records.len()
        ),
        (&16.into(), &2.into(), 4)
    );
    assert_outcome(
        with(&records, "work", 4),
        "wrong_output",
        "y[0] is 1, and 0 is expected",
    );
    assert_eq!(
        records
            .iter()
            .filter(|record| record["status"] == "ok")
            .count(),
        3
    );

    // KTT's way with sizes, and a budget.
    let kernel = t1["KernelSpecification"].as_object_mut().unwrap();
    kernel.remove("ProblemSize");
    kernel["GlobalSize"]["X"] = "1024 // (block_size_x * work)".into();
    kernel["Arguments"][0]["Size"] = 1000.into();
    t1["Budget"] = serde_json::json!([{ "Type": "ConfigurationCount", "BudgetValue": 2 }]);
    project
        .write("ktt.json", t1.to_string())
        .succeed("collect ktt.json");
    assert_eq!(
        project
            .searched()
            .iter()
            .filter(|record| record["experiment"] == "ktt")
            .count(),
        1
    );

    project.edit("ktt.json", "16 <= block", "16 <= blok");
    assert_mentions(
        &project.fail("plan ktt.json", 2),
        &["ktt.json:1", "did you mean `block_size_x`"],
    );
}

#[test]
fn the_public_t1_files_are_counted_without_a_device_or_a_kernel() {
    for (name, valid) in [
        ("convolution", 4362),
        ("dedispersion", 11130),
        ("gemm", 116_928),
        ("hotspot", 82984),
    ] {
        let Some(path) = support::shared(&format!("spaces/{name}.t1.json")) else {
            return;
        };
        assert_eq!(
            Project::new("").json(&format!("plan {path}"))["valid"],
            valid
        );
    }
}

#[test]
fn opencl_takes_local_memory_as_an_argument() {
    let source = "__kernel void k(__global int *y, __local int *tile) {
        tile[get_local_id(0)] = get_global_id(0); barrier(CLK_LOCAL_MEM_FENCE);
        y[get_global_id(0)] = tile[get_local_id(0) ^ 1]; }";
    let keys = "global = [64]\nlocal = ['B']\narguments = [{ name = 'y', type = 'i32', length = 64, expected = { fill = 'i ^ 1' } },
        { name = 'tile', type = 'i32', length = 'B * SPARE', memory = 'local' }]\n[params]\nB = [8, 16]\nSPARE = [1, 100000000]";
    let project = project(source, keys);
    project.succeed("collect spec.toml --api opencl");
    assert_eq!(
        project
            .searched()
            .iter()
            .map(|record| &record["status"])
            .collect::<Vec<_>>(),
        ["ok"]
    );
}

#[test]
fn cuda_has_templates_constant_memory_large_shared_memory_and_energy() {
    if api() != "cuda" {
        return eprintln!("skipped: needs TUNEWRIGHT_TEST_API=cuda, and a GPU");
    }
    let spec = "[kernel]\nsource = 'k.cu'\nname = 'space::k<float, {WORDS}>'\ngrid = [4]\nlocal = [64]\nshared_memory = '4 * WORDS'\nenergy = true
        arguments = [{ name = 'factors', type = 'f32', length = 2, fill = '2 + i', memory = 'constant' },
                     { name = 'y', type = 'f32', length = 256, access = 'write', expected = { fill = '3 * (i % 64)' } }]
        [params]\nWORDS = [64, 16000, 1000000]\n[metrics]\nmillijoules = '1000 * energy_j'";
    let project = Project::new(spec);
    project.write(
        "k.cu",
        "#include <cstdint>
        #include <float.h>
        #include <cmath>
        float root(float x) { return std::sqrt(x); }
        #include <cuda_fp16.h>
        #include <cuda/std/cstdint>
        static_assert(sizeof(std::uint64_t) == 8 && FLT_MAX > 3e38f, \"\");
        __constant__ float factors[2];
        namespace space { template <typename T, int N> __global__ void k(T *y) {
            extern __shared__ T words[];
            words[N - 1 - threadIdx.x] = __half2float(__int2half_rn(threadIdx.x)); __syncthreads();
            y[blockIdx.x * 64 + threadIdx.x] = factors[1] * words[N - 1 - threadIdx.x]; } }",
    );
    let records = project.collect();
    let metric = |name: &str| records[0][format!("metric.{name}")].as_f64().unwrap();
    assert_eq!(
        (records.len(), &records[0]["status"], metric("shared_bytes")),
        (1, &Json::from("ok"), 64000.0)
    );
    assert!(metric("registers") > 0.0 && (10.0..2000.0).contains(&metric("power_w")));
    assert_eq!(metric("millijoules"), 1000.0 * metric("energy_j"));
}

#[test]
fn a_reference_keeps_to_its_own_headers() {
    let project = modes(
        "#include \"factor.h\"\ny[i] = FACTOR * x[i];",
        1,
        "reference = { source = 'old/k.cl', name = 'k', local = [32] }",
    );
    project
        .write("old/k.cl", project.read("k.cl"))
        .write("old/factor.h", "#define FACTOR 2")
        .write("factor.h", "#define FACTOR 3");
    assert_mentions(&project.fail("collect spec.toml", 2), &["y[0] is"]);
    project.edit("factor.h", "3", "2");
    project.succeed("collect spec.toml");
}

#[test]
fn options_take_values_with_spaces_and_their_headers_count() {
    let project = modes(
        "#include \"factor.h\"\ny[i] = (T)FACTOR * x[i];",
        1,
        "options = ['-DT={TYPE}', '-I{PLACE}']",
    );
    let inputs = "[inputs]\nTYPE = ['unsigned int']\nPLACE = ['v1']\n[params]";
    project
        .write("v1/factor.h", "#define FACTOR 2")
        .edit("spec.toml", "[params]", inputs);
    project.succeed("collect spec.toml");
    project.edit("v1/factor.h", "2", "3");
    assert_mentions(
        &project.succeed("collect spec.toml").stderr,
        &["factor.h changed"],
    );
}

#[test]
fn a_fill_that_stands_for_infinity_does_not_widen_the_tolerance() {
    let project = modes("if (i % 4 == 0) y[i] = x[i] + 0.5f * MODE;", 2, "");
    project.edit("spec.toml", "access = \"write\"", "fill = 1e9");
    assert_outcome(with(&project.collect(), "MODE", 1), "wrong_output", "y[0]");

    project.edit(
        "spec.toml",
        "fill = 1e9",
        "fill = 1e9, tolerance = { absolute = 1 }",
    );
    assert_mentions(&project.succeed("collect spec.toml").stdout, &["(2 ok)"]);
    project.edit(
        "spec.toml",
        "access = \"read\"",
        "access = \"read\", expected = { fill = 5 }",
    );
    assert_mentions(&project.fail("plan spec.toml", 2), &["only read"]);
}

#[test]
fn each_reference_of_a_t1_file_has_its_own_threshold() {
    let project = project(
        "__kernel void k(__global float *a, __global float *b) { a[0] = OFF ? 1.5f : 1; b[0] = 1.5f; }",
        "",
    );
    let buffer = |name| serde_json::json!({"Name": name, "Type": "float", "Size": 1, "AccessType": "WriteOnly"});
    let reference = |name, threshold| serde_json::json!({"TargetName": name, "FillValue": 1, "ValidationThreshold": threshold});
    let t1 = serde_json::json!({
        "ConfigurationSpace": {"TuningParameters": [{"Name": "OFF", "Values": "[True, False]", "Default": "False"}]},
        "KernelSpecification": {
            "Language": "OpenCL", "KernelFile": "k.cl", "KernelName": "k",
            "GlobalSize": {"X": "1"}, "LocalSize": {"X": "1"},
            "Arguments": [buffer("a"), buffer("b")],
            "ReferenceArguments": [reference("a", 1e-6), reference("b", 1.0)],
        },
    });
    project
        .write("t.json", t1.to_string())
        .succeed("collect t.json");
    assert_outcome(
        with(&project.searched(), "OFF", true),
        "wrong_output",
        "a[0]",
    );
}
