//! `predict explain`: the decision trees, as text.

use super::Data;
use super::source::Source;
use crate::cli::exit::{Exit, print};
use crate::cli::sources::Filters;
use crate::prediction::Explanation;
use crate::report::inert;

#[derive(clap::Args, Debug)]
pub struct Args {
    #[command(flatten)]
    data: Data,
    #[command(flatten)]
    filters: Filters,
    /// Which classifiers to print
    #[arg(long, default_value = "tree")]
    model: Readable,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Readable {
    /// The tree that tells a workload's class
    Tree,
    /// A tree for each single flag, which says YES or NO
    Flags,
}

pub fn run(args: Args) -> Result<(), Exit> {
    let set = Source::read(&args.data.paths)?.only_set(&args.filters)?;
    if !set.has_features() {
        return Err(Exit::failed(
            "no workload there has features, so a tree has nothing to ask",
        ));
    }
    let trees = match args.model {
        Readable::Tree => vec![Explanation::of_classes(&set)],
        Readable::Flags => Explanation::of_flags(&set),
    };
    if args.data.json {
        return print(format_args!("{:#}", serde_json::json!({ "trees": trees })));
    }
    let texts = trees.iter().map(|tree| {
        let heading = (!tree.flags.is_empty()).then(|| inert(&tree.flags.join(" ")));
        let indent = if heading.is_some() { "  " } else { "" };
        let rules = tree
            .rules
            .iter()
            .map(|line| format!("{indent}{}", inert(line)));
        Vec::from_iter(heading.into_iter().chain(rules)).join("\n")
    });
    print(Vec::from_iter(texts).join("\n\n"))
}
