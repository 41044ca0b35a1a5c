//! The formats whose files hold one workload each.

use std::io::{self, Write};

use super::{Measured, cltune, header, kernel_tuner, t4};
use crate::analysis::Workload;
use crate::value::{Name, Value};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Single {
    T4,
    KernelTuner,
    Cltune,
    Clblast,
    Header,
}

#[derive(Debug, thiserror::Error)]
pub enum Unfit {
    #[error("this format holds whole numbers from 0 up, and {0} is {1}")]
    Parameter(Name, Value),
    #[error("this format holds parameters, and these results differ in their flags")]
    Flags,
    #[error("no configuration has a time")]
    Empty,
    #[error("CLBlast takes one kernel and one PRECISION a file, and these results have several")]
    Mixed,
}

type Writer<'a> = dyn Fn(&mut dyn Write) -> io::Result<()> + 'a;

/// A file that is yet to be written, so that its text is never in memory whole.
pub struct Output<'a> {
    /// In a folder, the name that the format asks for.
    pub stem: Option<String>,
    pub extension: &'static str,
    pub write: Box<Writer<'a>>,
}

impl<'a> Output<'a> {
    pub(super) fn new(
        extension: &'static str,
        write: impl Fn(&mut dyn Write) -> io::Result<()> + 'a,
    ) -> Self {
        Output {
            stem: None,
            extension,
            write: Box::new(write),
        }
    }
}

impl Single {
    pub fn outputs<'a>(self, workload: &'a Workload<'a>) -> Result<Vec<Output<'a>>, Unfit> {
        let measured = || Measured::of(workload);
        Ok(match self {
            Single::T4 => vec![Output::new("t4.json", move |out| {
                t4::write(&measured(), out)
            })],
            Single::KernelTuner => vec![Output::new("json", move |out| {
                kernel_tuner::write(&measured(), out)
            })],
            Single::Cltune => cltune::cltune(workload)?,
            Single::Clblast => vec![cltune::clblast(workload)?],
            Single::Header => {
                let text = header::header(workload)?;
                vec![Output::new("h", move |out| out.write_all(text.as_bytes()))]
            }
        })
    }
}
