//! Errors that point at the line of the spec.

use std::io;
use std::path::PathBuf;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

use super::Span;
use crate::space::expr::SyntaxError;
use crate::value::Name;

#[derive(Debug, thiserror::Error)]
pub enum SpecError {
    #[error("cannot read {path}: {source}")]
    Read { path: PathBuf, source: io::Error },
    #[error("{path}: {problem}")]
    Unusable { path: PathBuf, problem: String },
    /// A [`Mistake`], drawn with the line that holds it.
    #[error("{0}")]
    Invalid(String),
}

#[derive(Debug)]
pub struct Mistake {
    pub span: Span,
    pub message: String,
    pub help: Option<String>,
    /// Where the mistake is a name that an expression does not know.
    pub unknown_name: Option<Name>,
}

impl Mistake {
    pub fn new(span: Span, message: impl Into<String>) -> Self {
        Mistake {
            span,
            message: message.into(),
            help: None,
            unknown_name: None,
        }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Mistake {
            help: Some(help.into()),
            ..self
        }
    }

    pub(super) fn of_syntax(span: Span, error: SyntaxError) -> Self {
        Mistake {
            span,
            message: error.message,
            help: error.help,
            unknown_name: error.unknown_name,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Source {
    pub path: PathBuf,
    pub text: String,
}

impl Source {
    pub fn error(&self, mistake: Mistake) -> SpecError {
        let path = self.path.display().to_string();
        let span = self.text.floor_char_boundary(mistake.span.start)
            ..self.text.ceil_char_boundary(mistake.span.end);
        let snippet = Snippet::source(&self.text)
            .path(&path)
            .annotation(AnnotationKind::Primary.span(span));
        let (title, detail) = mistake
            .message
            .split_once('\n')
            .unwrap_or((&mistake.message, ""));
        let report = Level::ERROR
            .no_name()
            .primary_title(title)
            .element(snippet)
            .elements((!detail.is_empty()).then(|| Level::NOTE.message(detail)))
            .elements(
                mistake
                    .help
                    .as_deref()
                    .map(|help| Level::HELP.message(help)),
            );
        SpecError::Invalid(Renderer::plain().render(&[report]))
    }
}
