//! The features that a run stores of its program.

mod support;

use serde_json::Map;
use support::{Json, Project};

const LOOPS: &str = r#"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
__attribute__((noinline)) void scale(float *restrict a, float *restrict b) {
    for (int i = 0; i < 1024; i++) a[i] = 3 * b[i];
}
__attribute__((noinline)) unsigned chain(unsigned x, unsigned n) {
    for (unsigned i = 1; i < n; i++) for (unsigned j = 1; j < n; j++) x = x / j * 7 + i;
    return x;
}
float a[1024], b[1024];
char *volatile block;
int main(int count, char **words) {
    size_t bytes = (size_t)atoi(words[1]) << 20;
    block = malloc(bytes + 1);
    memset(block, 1, bytes);
    scale(a, b);
    printf("%u %f\n", chain(count, 20 * count), a[3]);
}
"#;

fn project(build: &str, run: &str, baseline: &str) -> Project {
    let project = Project::new(&format!(
        "[program]\nbuild = '''{build}'''\nrun = '''{run}'''\n[inputs]\nMB = [0]\n\
         [flags]\ncompiler = 'gcc'\nbaseline = '{baseline}'\ncandidates = ['{baseline} -g']\n"
    ));
    project.write("loops.c", LOOPS);
    project
}

fn plain(baseline: &str) -> Project {
    project("{cc} {flags} loops.c -o {exe}", "{exe} {MB}", baseline)
}

/// Those of each record that has any.
fn features(project: &Project, options: &str) -> Vec<Map<String, Json>> {
    project.succeed(&format!("collect spec.toml --repeats 1 {options}"));
    let of_record = |record: &Json| {
        let keys = record.as_object().unwrap().iter();
        let features = keys.filter_map(|(key, value)| {
            Some((key.strip_prefix("feature.")?.to_owned(), value.clone()))
        });
        let features = Map::from_iter(features);
        assert!(
            features.is_empty() || record["baseline"] == true,
            "{record:#}"
        );
        Some(features).filter(|features| !features.is_empty())
    };
    project.records().iter().filter_map(of_record).collect()
}

fn statics(features: &Map<String, Json>) -> Map<String, Json> {
    let mut statics = features.clone();
    statics.retain(|name, _| !name.starts_with("run_"));
    statics
}

fn counts(features: &Map<String, Json>, names: &str) -> Vec<f64> {
    names
        .split(' ')
        .map(|name| features[name].as_f64().unwrap())
        .collect()
}

#[test]
fn loops_are_counted_and_the_vectorised_one_is_told_apart() {
    let names = "functions loops inner_loops loop_depth vector_loops";
    let scalar = &features(&plain("-O1"), "")[0];
    assert_eq!(counts(scalar, names), [3.0, 3.0, 2.0, 2.0, 0.0]);
    let vector = &features(&plain("-O1 -ftree-vectorize"), "")[0];
    assert_eq!(counts(vector, names), [3.0, 3.0, 2.0, 2.0, 1.0]);
    assert!(
        counts(
            vector,
            "loop_divide_pct loop_float_pct loop_store_pct calls"
        )
        .iter()
        .all(|n| *n > 0.0)
    );
    assert_eq!(vector["loop_call_pct"], 0.0);
    let clang = &features(&plain("-O2 -fno-unroll-loops"), "--compiler clang")[0];
    assert_eq!(counts(clang, names), [3.0, 3.0, 2.0, 2.0, 1.0]);
    let stripped = &features(&plain("-O1 -s"), "")[0];
    assert_eq!(statics(stripped), statics(scalar));
}

#[test]
fn static_features_repeat_and_dynamic_ones_follow_the_dataset() {
    let project = plain("-O2");
    let first = features(&project, "--input MB=0,100");
    assert_eq!(first.len(), 2, "one record of each dataset has them");
    let memory = |at: usize| counts(&first[at], "run_memory_bytes")[0] / f64::from(1 << 20);
    assert!(
        memory(0) < 4.0 && (100.0..110.0).contains(&memory(1)),
        "{first:#?}"
    );
    assert!(
        counts(&first[1], "run_time_s run_cpu_pct run_page_faults")
            .iter()
            .all(|n| *n > 0.0)
    );

    let all = [features(&project, "--fresh"), features(&plain("-O2"), "")].concat();
    assert_eq!(all.len(), 4);
    assert!(
        all.iter()
            .all(|features| statics(features) == statics(&first[0]))
    );

    let manual = std::fs::read_to_string("docs/features.md").unwrap();
    for name in first[0].keys() {
        let listed = |name: &str| manual.contains(&format!("`{name}`"));
        assert!(
            listed(name) || listed(name.trim_start_matches("loop_")),
            "{name} is not documented"
        );
    }
}

#[test]
fn the_program_is_found_wherever_the_build_puts_it() {
    let expected = statics(&features(&plain("-O1"), "")[0]);
    for (build, run) in [
        ("{cc} {flags} loops.c -o here", "./here {MB} /bin/sh"),
        (
            "mkdir {dir}/bin && {cc} {flags} loops.c -o {dir}/bin/p",
            "cd {dir}/bin && ./p {MB}",
        ),
    ] {
        assert_eq!(
            statics(&features(&project(build, run, "-O1"), "")[0]),
            expected,
            "{build}"
        );
    }
    let build =
        "{cc} {flags} -shared -fPIC loops.c -o {dir}/libl.so && {cc} {dir}/libl.so -o {exe}";
    assert_eq!(
        features(&project(build, "{exe} {MB}", "-O1"), "")[0]["loops"],
        3
    );
}

#[test]
fn a_script_or_a_damaged_binary_has_dynamic_features_alone() {
    for made in ["echo 'echo 1'", "head -c 900 /bin/sh"] {
        let build = format!("{made} > {{exe}} && chmod +x {{exe}} # {{flags}}");
        let features = &features(&project(&build, "echo {exe} {MB} | wc -l", "-O1"), "")[0];
        assert!(statics(features).is_empty() && features.contains_key("run_time_s"));
    }
}

/// Ten instructions in a loop, and ten around it, for each architecture.
#[test]
fn each_kind_of_instruction_has_its_share() {
    let x86 = "push %rbx; pxor %xmm0,%xmm0; movaps %xmm0,%xmm1; nop; call *%rax; lea 8(%rax),%rax; cqto; idiv %rcx
        1: mov (%rdi),%eax; addl $1,(%rsi); imul %eax,%eax; vmulps %ymm0,%ymm1,%ymm1; paddd %xmm2,%xmm3
        divsd %xmm4,%xmm5; sqrtsd (%rdx),%xmm6; inc %rdi; cmp %rdi,%rcx; jne 1b
        pop %rbx; xor %eax,%eax; ret";
    let arm = "str x19,[sp,#-16]!; movi v0.2d,#0; mov v1.16b,v0.16b; nop; blr x8; add x0,x0,#8; mov x3,x4; sdiv x1,x1,x2
        1: ldrsw x5,[x0]; ldp x6,x7,[x1]; ldr d6,[x2]; str w6,[x1]; mul w5,w5,w5; fmul v1.4s,v1.4s,v0.4s
        add v3.4s,v3.4s,v2.4s; fdiv d5,d5,d4; fsqrt d6,d6; cbnz x3,1b
        ldr x19,[sp],#16; mov w0,#0; ret";
    for (target, code) in [("x86_64", x86), ("aarch64", arm)] {
        let build = format!(
            "clang --target={target}-linux-gnu -c f.s -o {{exe}} && chmod +x {{exe}} # {{flags}}"
        );
        let project = project(&build, "echo {exe} {MB} | wc -l", "-O1");
        project.write("f.s", format!(".text\n.type f,@function\nf: {code}\n"));
        let features = &features(&project, "")[0];
        let shares = |prefix: &str| {
            let kinds = [
                "load", "store", "branch", "call", "float", "vector", "multiply", "divide",
            ];
            kinds.map(|kind| features[&format!("{prefix}{kind}_pct")].as_f64().unwrap())
        };
        assert_eq!(
            counts(features, "instructions blocks loops in_loops_pct"),
            [20.0, 3.0, 1.0, 50.0],
            "{target}"
        );
        assert_eq!(
            shares("loop_"),
            [30.0, 10.0, 10.0, 0.0, 30.0, 20.0, 20.0, 20.0],
            "{target}"
        );
        assert_eq!(
            shares(""),
            [20.0, 10.0, 5.0, 5.0, 15.0, 10.0, 10.0, 15.0],
            "{target}"
        );
    }
}
