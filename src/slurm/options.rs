//! The options for `sbatch`: the user's own, and the usual ones that they overrule.

use std::env;
use std::str::FromStr;

/// Slurm does not requeue a job that runs out of time, so it is asked for a signal ahead of that.
/// It may send it up to a minute early.
const USUAL: [&str; 2] = ["--requeue", "--signal=B:USR1@20"];

#[derive(Clone, Debug)]
pub struct SbatchOptions(Vec<String>);

impl FromStr for SbatchOptions {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let words = shell_words::split(text).map_err(|error| error.to_string())?;
        let has = |starts: &[&str]| {
            (words.iter()).any(|word| starts.iter().any(|start| word.starts_with(start)))
        };
        if has(&["--array", "-a"]) {
            Err("the array is set by --shards".to_owned())
        } else if has(&["--wrap", "-W"]) || words.iter().any(|word| word == "--wait") {
            Err("tunewright writes the job's script, and waits for it".to_owned())
        } else if words.first().is_some_and(|word| !word.starts_with('-')) {
            Err("expected options, such as --partition=gpu".to_owned())
        } else {
            Ok(SbatchOptions(words))
        }
    }
}

/// What every job gets. Of two options, `sbatch` takes the later.
pub(super) fn for_every_job(own: &[SbatchOptions]) -> Vec<String> {
    let own = own
        .iter()
        .flat_map(|options| &options.0)
        .map(String::as_str);
    // Neighbours on a node spoil timings.
    let shares = own
        .clone()
        .any(|word| ["-s", "--oversubscribe"].contains(&word));
    let name = env::var_os("SBATCH_JOB_NAME")
        .is_none()
        .then_some("--job-name=tunewright");
    let usual = name
        .into_iter()
        .chain(USUAL)
        .chain((!shares).then_some("--exclusive"));
    let all = usual.chain(own).chain(["--nodes=1", "--open-mode=append"]);
    all.map(String::from).collect()
}
