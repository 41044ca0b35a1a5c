//! `collect --slurm`, on a real Slurm of two nodes that `scripts/slurm.sh` starts.

mod support;

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use support::{
    Project, assert_mentions, bundled, column, distinct, finish, has, timed, wait_until,
};

/// Stops when its input closes.
struct Cluster {
    script: Child,
    configuration: String,
}

impl Cluster {
    fn start() -> Option<Self> {
        has(&["slurmctld", "slurmd", "munged", "sbatch"]).then(|| {
            let mut script = Command::new(bundled("scripts/slurm.sh"));
            script.args(["sh", "-c", "echo $SLURM_CONF; cat"]);
            let mut script = script
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .spawn()
                .unwrap();
            let mut lines = BufReader::new(script.stdout.take().unwrap()).lines();
            let configuration = lines.next().expect("Slurm starts").unwrap();
            Cluster {
                script,
                configuration,
            }
        })
    }

    fn ask(&self, line: &str) -> String {
        let output = finish(
            Command::new("sh")
                .args(["-c", line])
                .env("SLURM_CONF", &self.configuration),
        );
        assert_eq!(output.status, 0, "{line}: {}", output.stderr);
        output.stdout
    }

    fn collect(&self, project: &Project, arguments: &str) -> support::Output {
        let arguments =
            format!("collect --plot-formats svg --slurm --jobs 1 spec.toml {arguments}");
        finish(
            project
                .command(&arguments)
                .env("SLURM_CONF", &self.configuration)
                // A user's own view of the queue must hide nothing from tunewright.
                .env("SQUEUE_STATES", "suspended"),
        )
    }

    /// Gives the array's job id.
    fn submit(&self, project: &Project, arguments: &str) -> String {
        let output = self.collect(project, &format!("{arguments} --detach"));
        assert_eq!(output.status, 0, "{}", output.stderr);
        output.stdout.split(' ').nth(1).unwrap().to_owned()
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.script.stdin = None;
        self.script.wait().unwrap();
    }
}

/// The best `X` is 5. The first run of 8 and of 7, the fourth of shards 1 and 2, hangs.
fn project() -> Project {
    let run = "echo $(cat {dir}/node) $(printenv SLURMD_NODENAME) >> nodes.log; case $X in 7|8) mkdir hung-$X && sleep 100; esac; echo took $((X == 5 ? 50 : 100)).000 s";
    let build = "build = 'printenv SLURMD_NODENAME > {dir}/node'";
    timed(
        run,
        &format!("{build}\ntimeout = '200s'\n[params]\nX = 'range(11)'\n[measure]\nrepeats = 1"),
    )
}

#[test]
fn tasks_that_are_requeued_or_near_their_limit_resume_and_the_last_job_confirms() {
    let (Some(cluster), project) = (Cluster::start(), project()) else {
        return;
    };
    let arguments = "--shards 2 --sbatch '--time=30 --comment=\"my words\"'";
    let array = cluster.submit(&project, arguments);
    let hung = |x: u32| project.path(&format!("hung-{x}")).exists();
    // The nodes are one machine, where runs take turns. So only one hangs at a time.
    wait_until(|| hung(7) || hung(8));
    let [first, second] = if hung(8) { [1, 2] } else { [2, 1] };
    let job = cluster.ask(&format!("scontrol show job {array}_{first}"));
    assert_mentions(
        &job,
        &[
            "TimeLimit=00:30:00",
            "Comment=my words",
            "OverSubscribe=NO",
            "NumCPUs=2",
        ],
    );
    cluster.ask(&format!("scontrol requeue {array}_{first}"));
    wait_until(|| hung(7) && hung(8));
    cluster.ask(&format!("scancel --batch --signal=USR1 {array}_{second}"));

    let output = cluster.collect(&project, arguments);
    assert_eq!(output.status, 0, "{}", output.stderr);
    assert_mentions(
        &output.stderr,
        &["in the queue already", "results; 0 of 2 shards ended"],
    );
    assert_mentions(
        &output.stdout,
        &["confirmed", "winner: X=5", "Report: reports/index.html"],
    );
    assert_eq!(project.table("reports/best.csv")[0]["verdict"], "confirmed");
    let searched = project.searched();
    assert_eq!(
        column(&searched, "param.X"),
        Vec::from_iter((1..11).map(|x| x.to_string()))
    );
    assert_eq!(distinct(&searched, "status"), ["ok"]);
    assert_eq!(distinct(&searched, "run").len(), 4);
    let nodes =
        std::collections::BTreeSet::from_iter(project.read("nodes.log").lines().map(String::from));
    assert_eq!(
        Vec::from_iter(nodes),
        ["one one", "two two"],
        "each node runs its own builds"
    );
}

#[test]
fn the_last_job_names_a_missing_shard_and_the_same_command_fills_it_in() {
    let (Some(cluster), project) = (Cluster::start(), project()) else {
        return;
    };
    assert_mentions(
        &cluster
            .collect(&project, "--sbatch=--partition=none")
            .stderr,
        &["sbatch failed", "partition"],
    );
    project.write("hung-8/once", "");
    let array = cluster.submit(&project, "--shards 2");
    wait_until(|| project.path("hung-7").exists());
    cluster.ask(&format!("scancel {array}_2"));

    let output = cluster.collect(&project, "--shards 2");
    assert_eq!(output.status, 1, "{}", output.stderr);
    assert_mentions(
        &output.stderr,
        &[
            "missing 1 of 2 shards",
            "shard 2/2 was stopped",
            "shard-2.log",
        ],
    );
    assert_mentions(&output.stdout, &["winner: X=5"]);
    assert_eq!(project.searched().len(), 8);

    assert_eq!(cluster.collect(&project, "--shards 2").status, 0);
    assert_eq!(column(&project.searched(), "status"), ["ok"; 10]);
}

#[test]
fn a_shard_is_missing_for_a_spec_that_fails_there_and_not_for_one_that_fails_everywhere() {
    let (Some(cluster), project) = (Cluster::start(), Project::new("[program]\nrun = 'exit 1'"))
    else {
        return;
    };
    let run = "test x$(printenv SLURM_ARRAY_TASK_ID) != x2";
    project.write(
        "some.toml",
        format!("[program]\nrun = '{run}'\n[params]\nX = 'range(3)'"),
    );
    let output = cluster.collect(&project, "some.toml --shards 2");
    assert_eq!(output.status, 2, "{}", output.stderr);
    let causes = [
        "1 of 2 specs failed: spec",
        "missing 1 of 2 shards",
        "shard 2/2 failed on some;",
    ];
    assert_mentions(&output.stderr, &causes);
}

#[test]
fn mistakes_show_before_anything_is_submitted() {
    let project = project();
    let without_slurm = |arguments: &str| {
        finish(
            project
                .command(&format!("collect spec.toml {arguments}"))
                .env("PATH", ""),
        )
    };
    for (arguments, status, cause) in [
        ("--slurm", 1, "cannot run sbatch"),
        ("--slurm --input N=1", 2, "not an input"),
        ("--slurm --sbatch=--array=1-9", 2, "--shards"),
        ("--slurm --sbatch gpu", 2, "expected options"),
        ("--slurm --fresh", 2, "--fresh"),
        ("--shards 2", 2, "--slurm"),
    ] {
        let output = without_slurm(arguments);
        assert_eq!(output.status, status, "{}", output.stderr);
        assert_mentions(&output.stderr, &[cause]);
    }
}
