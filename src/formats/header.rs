//! A workload's winner as a C header.

use super::single::Unfit;
use crate::analysis::Workload;

pub fn header(workload: &Workload) -> Result<String, Unfit> {
    let (record, ..) = workload.best().ok_or(Unfit::Empty)?;
    let mut about = vec![
        format!(
            "{} on {}, tuned for {}",
            record.experiment,
            record.dataset,
            record.device.unwrap_or(record.cpu)
        ),
        format!("verdict: {}", workload.verdict()),
    ];
    about.extend((!record.flags.is_empty()).then(|| format!("flags: {}", record.flags)));
    // Text must neither start a line of its own, nor end a comment, nor run on into the next line.
    let one_line = |text: &str| {
        text.replace(char::is_control, " ")
            .trim_end_matches(['\\', ' '])
            .to_owned()
    };
    let comments = about.iter().map(|line| {
        format!(
            "/* {} */\n",
            one_line(line).replace("*/", "* /").replace("/*", "/ *")
        )
    });
    let defines = record
        .dimensions
        .params
        .iter()
        .map(|(name, value)| one_line(&format!("#define {name} {value}")) + "\n");
    Ok(comments.chain(defines).collect())
}
