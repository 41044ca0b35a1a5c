//! A kernel's results in CLTune's and CLBlast's formats, and as a header.

mod support;

use std::process::Command;

use support::{Json, Project, assert_mentions, finish};

#[test]
fn cltune_and_clblast_get_their_files() {
    let project = Project::new(
        "name = 'copy'\n[kernel]\nsource = 'k.cl'\nname = 'Copy'\nglobal = ['M']\nlocal = ['DIM']
        arguments = [{ name = 'y', type = 'f64', length = 'M' }]\n[params]\nDIM = [16, 4, 8]\n[inputs]\nM = [64]",
    );
    project
        .write(
            "k.cl",
            "__kernel void Copy(__global double *y) { y[get_global_id(0)] = DIM == 4; }",
        )
        .succeed("collect spec.toml --jobs 1");
    project.succeed("export data --format cltune --out results.csv");
    let columns = |name: &str, wanted: &[usize]| -> Vec<String> {
        project
            .read(name)
            .lines()
            .map(|line| {
                wanted
                    .iter()
                    .map(|at| line.split(';').nth(*at).unwrap())
                    .collect::<Vec<_>>()
                    .join(" ")
            })
            .collect()
    };
    assert!(
        project
            .read("results.csv")
            .starts_with("name;time;threads;DIM;\n")
    );
    assert_eq!(
        columns("results.csv", &[0, 2, 3, 4])[1..],
        ["Copy 8 8 ", "Copy 16 16 "]
    );
    assert_eq!(
        columns("results.log", &[0, 1]),
        ["step index", "0 2", "1 0", "2 1"]
    );
    assert_eq!(
        columns("results.log", &[2])[2],
        "340282346638528859811704183484516925440.000"
    );

    project.succeed("export data --format clblast --out blast");
    for name in ["results.json", "blast/clblast_copy_64.json"] {
        let json: Json = serde_json::from_str(&project.read(name)).unwrap();
        assert!(
            json.as_object()
                .unwrap()
                .iter()
                .all(|(key, value)| key == "results" || value.is_string())
        );
        assert_eq!(
            (&json["device"], json["results"].as_array().unwrap().len()),
            (&project.records()[0]["device"], 2)
        );
        assert_eq!(
            (
                &json["results"][1]["kernel"],
                &json["results"][1]["parameters"]["DIM"]
            ),
            (&"Copy".into(), &8.into())
        );
        assert!(
            json["device_compute_units"]
                .as_str()
                .unwrap()
                .parse::<u32>()
                .unwrap()
                > 0
        );
    }
    let json: Json = serde_json::from_str(&project.read("blast/clblast_copy_64.json")).unwrap();
    assert_eq!(
        [
            &json["kernel_family"],
            &json["precision"],
            &json["arg_m"],
            &json["best_kernel"]
        ],
        ["copy", "64", "64", "Copy"]
    );
    assert_eq!(
        json["results"][0]["parameters"],
        serde_json::json!({ "DIM": 16, "PRECISION": 64 })
    );
    assert!(
        ["type", "vendor", "architecture", "name"]
            .iter()
            .all(|key| json[format!("clblast_device_{key}")].is_string())
    );
}

#[test]
fn the_winner_compiles_as_a_header() {
    let project = Project::new(
        "[program]\nrun = 'echo took {TILE}.000 s'\ntime = 'took (\\S+) s'\n[params]\nTILE = [8, 2]\nTYPE = ['unsigned int']\n[inputs]\nFILE = [\"*/ a\\nb\"]",
    );
    project.succeed("collect spec.toml");
    project.succeed("export data --format header --out tuned.h");
    project.write(
        "use.c",
        "#include \"tuned.h\"\n_Static_assert(TILE == 2 && (TYPE)-1 > 0, \"\");",
    );
    assert_eq!(
        finish(
            Command::new("cc")
                .args(["-Wall", "-fsyntax-only", "use.c"])
                .current_dir(&project.folder)
        )
        .stderr,
        ""
    );
    assert_mentions(
        &project.fail("export data --format cltune --out x.csv", 2),
        &["whole numbers", "TYPE is unsigned int"],
    );
}
