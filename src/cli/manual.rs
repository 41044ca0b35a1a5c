//! `completions` and `man`, both made from the command line's own definition.

use std::io::{self, Write};

use clap_complete::Shell;
use clap_mangen::Man;

use super::exit::{Exit, print};
use super::{definition, examples};

const EXIT_STATUS: &str = "0 when done, with or without a gain; 1 after a failure; 2 for bad usage or a wrong spec; \
    3 when replay finds a regression; 128 plus the signal when interrupted.";

const ENVIRONMENT: [(&str, &str); 4] = [
    ("NO_COLOR", "Turns colours and bold text off."),
    ("TMPDIR", "Where builds go."),
    (
        "TUNEWRIGHT_LOCK_DIR",
        "Where the runs on one machine keep the locks by which they take turns. Default: /tmp.",
    ),
    (
        "XDG_CACHE_HOME",
        "Where each compiler's options are remembered.",
    ),
];

#[derive(clap::Args, Debug)]
pub struct Completions {
    #[arg(ignore_case = true)]
    shell: Shell,
}

pub fn completions(Completions { shell }: Completions) -> Result<(), Exit> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut definition(), "tunewright", &mut script);
    print(String::from_utf8_lossy(&script).trim_end())
}

pub fn man() -> Result<(), Exit> {
    let mut page = Vec::new();
    write_page(&mut page).map_err(Exit::failed)?;
    print(String::from_utf8_lossy(&page).trim_end())
}

/// One page, with a section for each command.
fn write_page(page: &mut Vec<u8>) -> io::Result<()> {
    let mut all = definition().disable_help_subcommand(true);
    all.build();
    let main = Man::new(all.clone());
    main.render_title(page)?;
    main.render_name_section(page)?;
    main.render_synopsis_section(page)?;
    main.render_description_section(page)?;
    write_commands(page, &all, "")?;
    writeln!(page, ".SH \"EXIT STATUS\"\n{EXIT_STATUS}\n.SH ENVIRONMENT")?;
    (ENVIRONMENT.iter()).try_for_each(|(name, meaning)| writeln!(page, ".TP\n.B {name}\n{meaning}"))
}

fn write_commands(page: &mut Vec<u8>, outer: &clap::Command, prefix: &str) -> io::Result<()> {
    for command in outer.get_subcommands() {
        let name = format!("{prefix}{}", command.get_name());
        let (man, mut section) = (Man::new(command.clone()), Vec::new());
        man.render_synopsis_section(&mut section)?;
        man.render_description_section(&mut section)?;
        man.render_options_section(&mut section)?;
        let section = String::from_utf8_lossy(&section).replace("\n.SH ", "\n.SS ");
        writeln!(
            page,
            ".SH \"{}\"\n{section}.SS EXAMPLES",
            name.to_uppercase()
        )?;
        for (line, purpose) in examples::of(&name) {
            let line = line
                .replace('\\', r"\e")
                .replace('-', r"\-")
                .replace('\'', r"\(aq");
            writeln!(page, ".TP\n\\fBtunewright {line}\\fR\n{purpose}")?;
        }
        write_commands(page, command, &format!("{name} "))?;
    }
    Ok(())
}
