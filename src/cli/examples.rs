//! The examples at the end of each `--help`, and in the man page.

/// A command line without the program's name, and what it is for.
type Example = (&'static str, &'static str);

#[rustfmt::skip]
const FIRST_STEPS: &[Example] = &[
    ("init --example stencil", "Write out a bundled experiment"),
    ("tune stencil", "Tune it, and write reports/stencil/index.html"),
    ("tune main.c --budget 2m", "Find flags for a program of your own"),
];

#[rustfmt::skip]
const EXAMPLES: &[Example] = &[
    ("tune main.c --budget 2m", "Search the compiler's options for one file"),
    ("tune sort.c --time 'took (\\S+) s' -- words.txt", "The same, with an argument, and a time that the program prints"),
    ("tune matmul.toml --input N=512,1024", "Tune a spec on other inputs"),
    ("tune conv2d.toml --device 1 --budget 300", "Try 300 configurations of a kernel on the second device"),
    ("collect specs --compiler gcc --compiler clang --out reports", "Run every spec with two compilers, into one report"),
    ("collect specs --tag cpu --sample 10 --seed 7", "Run ten pairs of a program and a dataset"),
    ("collect specs --shard 2/8", "Search the second of eight parts"),
    ("collect specs --slurm --shards 16 --sbatch '--partition=batch --time=2:00:00'", "Run on 16 nodes, confirm, and analyse"),
    ("analyze data", "Write reports/index.html from all records"),
    ("analyze data --where 'compiler=GCC*' --out reports/gcc", "Keep one compiler's results"),
    ("plan matmul.toml", "Check a spec, and count its configurations"),
    ("prune main.c", "Reduce the stored winner to the flags that matter"),
    ("prune main.c --flags '-O3 -flto -funroll-loops'", "Reduce a given set"),
    ("replay matmul.toml", "Measure the stored winners again; exit with 3 if one has regressed"),
    ("init", "Draft tunewright.toml for the project in this folder"),
    ("init --example conv2d", "Write a bundled experiment into conv2d/"),
    ("simulate cache.json --strategy bayes --budget 100 --seeds 20", "See how near a strategy gets on a recorded space"),
    ("export data --format parquet --out results.parquet", "Write all records as one table"),
    ("dispatch data/matmul", "Write code that picks each input's winner"),
    ("predict prog.c", "Rank solutions for a new program, from the results in data/"),
    ("predict prog.c --try 3", "Measure the first three, and confirm the best"),
    ("predict evaluate data", "See what such suggestions gain on programs that are held out"),
    ("predict explain data", "Print the decision tree"),
    ("merge from-cluster from-laptop --data data", "Add two folders' records to data/"),
    ("doctor", "See what is missing, and how noisy the timing is"),
    ("completions bash > ~/.local/share/bash-completion/completions/tunewright", "Install them for bash"),
    ("completions fish > ~/.config/fish/completions/tunewright.fish", "Install them for fish"),
    ("man > ~/.local/share/man/man1/tunewright.1", "Install the page"),
    ("schema > tunewright.schema.json", "Then start a spec with the line #:schema ./tunewright.schema.json"),
];

/// `command` has several words for one inside another.
pub fn of(command: &str) -> impl Iterator<Item = &'static Example> {
    let start = format!("{command} ");
    (EXAMPLES.iter()).filter(move |(line, _)| format!("{line} ").starts_with(&start))
}

pub fn attach(all: clap::Command) -> clap::Command {
    attach_within(all.after_help(listed(FIRST_STEPS.iter())), "")
}

fn attach_within(outer: clap::Command, prefix: &str) -> clap::Command {
    outer.mut_subcommands(|command| {
        let name = format!("{prefix}{}", command.get_name());
        attach_within(command.after_help(listed(of(&name))), &format!("{name} "))
    })
}

fn listed<'a>(examples: impl Iterator<Item = &'a Example>) -> String {
    let lines = examples.map(|(line, purpose)| format!("\n  tunewright {line}\n      {purpose}"));
    format!("Examples:{}", String::from_iter(lines))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cli::definition;

    #[test]
    fn every_command_has_examples_and_each_is_valid() {
        for name in definition().get_subcommands().map(clap::Command::get_name) {
            assert!(of(name).next().is_some(), "{name} has no example");
        }
        for (line, _) in FIRST_STEPS.iter().chain(EXAMPLES) {
            let words = shell_words::split(&format!("tunewright {line}")).unwrap();
            let parsed =
                definition().try_get_matches_from(words.iter().take_while(|word| *word != ">"));
            assert!(parsed.is_ok(), "{line}: {}", parsed.unwrap_err());
        }
    }
}
