//! Other processors: several devices at once, and a cross compiler with an emulator.

mod support;

use support::{Project, assert_mentions, assert_outcome, column, distinct, finish, has};

#[test]
fn each_of_several_devices_takes_a_worker_and_the_first_confirms() {
    let project = Project::new(
        "[kernel]\nsource = 'k.cl'\nname = 'k'\nglobal = 64\n\
         arguments = [{ name = 'y', type = 'i32', length = 64 }]\n[params]\nX = 'range(7)'",
    );
    project.write(
        "k.cl",
        "__kernel void k(__global int *y) { y[get_global_id(0)] = 1; }",
    );
    // PoCL offers the processor as several devices. No driver but that is loaded.
    let run = |devices: &str, arguments: &str| {
        let mut command = project.command(&format!("collect spec.toml --jobs 1 {arguments}"));
        finish(
            command
                .env("OCL_ICD_VENDORS", "pocl.icd")
                .env("POCL_DEVICES", devices),
        )
    };
    let output = run("pthread pthread", "--device all");
    assert_mentions(&output.stderr, &["using 2 × "]);
    assert_eq!(column(&project.searched(), "status"), ["ok"; 6]);
    assert_eq!(distinct(&project.searched(), "device.index"), ["0", "1"]);
    let mut confirming = project.records();
    confirming.retain(|record| record["phase"] == "confirm");
    assert_eq!(distinct(&confirming, "device.index"), ["0"]);

    assert_mentions(&run("pthread pthread", "--device 1").stderr, &["resuming"]);
    let mixed = run("pthread basic", "--device 0,1");
    assert_eq!(mixed.status, 2);
    assert_mentions(&mixed.stderr, &["do not compare"]);
}

const ARM_ONLY: &str = "#include <stdio.h>\n#ifndef __aarch64__\n#error not for ARM\n#endif\nint main(void) { puts(\"arm\"); }";

#[test]
#[cfg(target_arch = "x86_64")]
fn a_cross_compilers_options_are_searched_through_an_emulator_and_none_is_native() {
    if !has(&["aarch64-linux-gnu-gcc", "qemu-aarch64"]) {
        return;
    }
    for (compiler, target) in [
        ("aarch64-linux-gnu-gcc", ""),
        ("clang", "--target=aarch64-linux-gnu"),
    ] {
        let project = Project::new(&format!(
            "[program]\nbuild = '{{cc}} {target} {{flags}} p.c -o {{exe}}'\n\
             run = 'qemu-aarch64 -L /usr/aarch64-linux-gnu {{exe}}'\n[flags]\ncompiler = '{compiler}'\nexclude = ['-fprofile*']"
        ));
        project
            .write("p.c", ARM_ONLY)
            .succeed("collect spec.toml --budget 6 --repeats 1 --shard 1/1");
        assert_eq!(project.searched().len(), 5);
        for record in project.searched() {
            assert_outcome(&record, "ok", "");
            assert!(!record["flags"].to_string().contains("native"), "{record}");
        }
    }
}

#[test]
fn a_wrapper_takes_the_program_to_a_board_that_the_records_name() {
    let project = Project::new(
        "[program]\nbuild = '{cc} {flags} p.c -o {exe}'\nrun = 'sh on-board.sh {exe} {N}'\n\
         time = 'took (\\S+)'\ndevice = 'A board'\n[flags]\n[inputs]\nN = [3]",
    );
    project
        .write(
            "on-board.sh",
            "board=$(mktemp -d) && cp \"$1\" $board/p && shift && cd $board && env -i ./p \"$@\"",
        )
        .write(
            "p.c",
            "#include <stdio.h>\nint main(int n, char **v) { printf(\"took %s.000\\n\", v[1]); }",
        )
        .succeed("collect spec.toml --budget 5 --repeats 1");
    let records = project.records();
    assert_eq!(
        [distinct(&records, "device"), distinct(&records, "time_s")],
        [["A board"], ["3.0"]]
    );
    assert!(!distinct(&records, "flags").concat().contains("native"));
}
