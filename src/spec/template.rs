//! Commands with placeholders. A value is quoted to suit the place where it stands, so the
//! shell reads it as text wherever that is.

use std::sync::LazyLock;

use regex::Regex;

use super::node::{Node, Parsed};
use super::{Mistake, Span};
use crate::quoting::quote;
use crate::space::expr::{EvalError, Expr, Scope};
use crate::spelling;
use crate::value::Value;

#[derive(Clone, Debug)]
pub struct Template {
    pub text: String,
    pub span: Span,
    placeholders: Vec<Placeholder>,
}

#[derive(Clone, Debug)]
struct Placeholder {
    at: Span,
    field: Field,
    /// What encloses it, outermost first.
    within: Vec<Enclosure>,
}

#[derive(Clone, Debug)]
enum Field {
    Builtin(Builtin),
    Value(Expr),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Builtin {
    Cc,
    Cxx,
    Flags,
    Defines,
    Dir,
    Exe,
    Stdout,
    BaselineStdout,
}

impl Builtin {
    pub const ALL: [(&str, Builtin); 8] = [
        ("cc", Builtin::Cc),
        ("cxx", Builtin::Cxx),
        ("flags", Builtin::Flags),
        ("defines", Builtin::Defines),
        ("dir", Builtin::Dir),
        ("exe", Builtin::Exe),
        ("stdout", Builtin::Stdout),
        ("baseline_stdout", Builtin::BaselineStdout),
    ];
}

#[derive(Clone, Debug, PartialEq)]
enum Enclosure {
    Single,
    Double,
    Backticks,
    Brackets,
    /// `$((`, or a bracket within it. Quotes protect nothing there, and `<<` is a shift.
    Arithmetic,
    Comment,
    /// A here-document, which expands unless its delimiter is quoted.
    Document {
        delimiter: String,
        expands: bool,
    },
}

/// Linux passes no longer argument to `sh`.
const MAX_BYTES: usize = 128 << 10;

/// Each pair of backticks doubles the backslashes in a value.
const MAX_NESTING: usize = 20;

static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^\{([A-Za-z_][A-Za-z0-9_]*)\}").expect("the pattern is valid"));
static DOCUMENT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"^<<-?[ \t]*(['"\\]?)([A-Za-z_][A-Za-z0-9_]*)['"]?"#)
        .expect("the pattern is valid")
});

impl Template {
    pub(super) fn read(node: Node, scope: &Scope) -> Parsed<Self> {
        let text = node.text()?;
        let placeholders = scan(text, scope).map_err(|mistake| Mistake {
            span: node.span_within(mistake.span),
            ..mistake
        })?;
        Ok(Template {
            text: text.to_owned(),
            span: node.span(),
            placeholders,
        })
    }

    /// Takes text that is not in a TOML file; a mistake's span is within that text.
    pub fn parse(text: &str, scope: &Scope) -> Parsed<Self> {
        Ok(Template {
            text: text.to_owned(),
            span: 0..0,
            placeholders: scan(text, scope)?,
        })
    }

    /// The inputs, parameters and derived values that it names.
    pub fn exprs(&self) -> impl Iterator<Item = &Expr> {
        self.placeholders
            .iter()
            .filter_map(|placeholder| match &placeholder.field {
                Field::Value(expr) => Some(expr),
                Field::Builtin(_) => None,
            })
    }

    pub fn names(&self, builtin: Builtin) -> bool {
        self.placeholders.iter().any(
            |placeholder| matches!(placeholder.field, Field::Builtin(named) if named == builtin),
        )
    }

    /// The text for `sh`.
    pub fn command(
        &self,
        values: &[Value],
        words: impl Fn(Builtin) -> Vec<String>,
    ) -> Result<String, EvalError> {
        self.expand(values, words, |placeholder, words| {
            let several = matches!(
                placeholder.field,
                Field::Builtin(Builtin::Cc | Builtin::Cxx | Builtin::Flags | Builtin::Defines)
            );
            escape(words, several, &placeholder.within)
        })
    }

    /// The text as a path or a name, where nothing needs quoting.
    pub fn plain(
        &self,
        values: &[Value],
        words: impl Fn(Builtin) -> Vec<String>,
    ) -> Result<String, EvalError> {
        self.expand(values, words, |_, words| words.join(" "))
    }

    fn expand(
        &self,
        values: &[Value],
        words: impl Fn(Builtin) -> Vec<String>,
        write: impl Fn(&Placeholder, &[String]) -> String,
    ) -> Result<String, EvalError> {
        let (mut text, mut copied) = (String::new(), 0);
        for placeholder in &self.placeholders {
            let words = match &placeholder.field {
                Field::Builtin(builtin) => words(*builtin),
                Field::Value(expr) => expr
                    .eval_list(values)?
                    .iter()
                    .map(Value::to_string)
                    .collect(),
            };
            text += &self.text[copied..placeholder.at.start];
            text += &write(placeholder, &words);
            copied = placeholder.at.end;
        }
        Ok(text + &self.text[copied..])
    }
}

fn escape(words: &[String], several: bool, within: &[Enclosure]) -> String {
    let backslashed = |text: String, special: &str| {
        special
            .chars()
            .fold(text, |text, c| text.replace(c, &format!("\\{c}")))
    };
    let bare = matches!(
        within.last(),
        None | Some(Enclosure::Brackets | Enclosure::Backticks)
    );
    // Several words inside quotes go to another shell, as in `make CFLAGS="{flags}"`.
    let text = if bare || several {
        words
            .iter()
            .map(|word| quote(word))
            .collect::<Vec<_>>()
            .join(" ")
    } else {
        words.join(" ")
    };
    let text = match within.last() {
        Some(Enclosure::Single) => text.replace('\'', r"'\''"),
        Some(Enclosure::Double) => backslashed(text, "\\\"$`"),
        Some(Enclosure::Document { expands: true, .. }) => backslashed(text, "\\$`"),
        Some(Enclosure::Arithmetic) => backslashed(text, "\\\"'$`()"),
        _ => text,
    };
    let backticks = within
        .iter()
        .filter(|enclosure| **enclosure == Enclosure::Backticks);
    backticks.fold(text, |text, _| backslashed(text, "\\$`"))
}

/// Follows the shell's quoting through the text, and notes it at each placeholder.
fn scan(text: &str, scope: &Scope) -> Parsed<Vec<Placeholder>> {
    use Enclosure::{Arithmetic, Backticks, Brackets, Comment, Document, Double, Single};
    if text.len() > MAX_BYTES {
        return Err(Mistake::new(0..1, "a command is limited to 128 KiB"));
    }
    let mut placeholders = Vec::new();
    let mut within: Vec<Enclosure> = Vec::new();
    let mut next_line: Option<Enclosure> = None;
    let mut at = 0;
    while let Some(character) = text[at..].chars().next() {
        let (before, rest) = text.split_at(at);
        let mut length = character.len_utf8();
        match (within.last(), character) {
            (Some(Comment), '\n') => {
                within.pop();
                length = 0;
            }
            (Some(Comment), _) => {}
            (_, '{') if !before.ends_with('$') => {
                if let Some(found) = PLACEHOLDER.captures(rest) {
                    let span = at..at + found[0].len();
                    if let Some(field) = resolve(&found[1], &span, scope, within.is_empty())? {
                        placeholders.push(Placeholder {
                            at: span,
                            field,
                            within: within.clone(),
                        });
                    }
                }
            }
            (Some(Document { delimiter, .. }), '\n')
                if rest[1..].lines().next().map(str::trim_start) == Some(delimiter) =>
            {
                within.pop();
            }
            (Some(Single), '\'')
            | (Some(Double), '"')
            | (Some(Backticks), '`')
            | (Some(Brackets | Arithmetic), ')') => {
                within.pop();
            }
            (Some(Single | Document { expands: false, .. }), _) => {}
            (_, '\\') => length += rest[1..].chars().next().map_or(0, char::len_utf8),
            (_, '`') => within.push(Backticks),
            (_, '(') if before.ends_with('$') => within.push(match rest.starts_with("((") {
                true => Arithmetic,
                false => Brackets,
            }),
            (Some(Arithmetic), '(') => within.push(Arithmetic),
            (Some(Double | Arithmetic | Document { .. }), _) => {}
            (_, '(') => within.push(Brackets),
            (_, '\'') => within.push(Single),
            (_, '"') => within.push(Double),
            (_, '#') if before.chars().next_back().is_none_or(char::is_whitespace) => {
                within.push(Comment)
            }
            (_, '\n') if next_line.is_some() => {
                // The document sees this line's end too, as it may be empty.
                within.extend(next_line.take());
                length = 0;
            }
            (_, '<') if rest.starts_with("<<<") => length = 3,
            (_, '<') => {
                if let Some(found) = DOCUMENT.captures(rest) {
                    next_line = Some(Document {
                        delimiter: found[2].to_owned(),
                        expands: found[1].is_empty(),
                    });
                    length = found[0].len();
                }
            }
            _ => {}
        }
        if within.len() > MAX_NESTING {
            let message = format!("a command may nest {MAX_NESTING} deep");
            return Err(Mistake::new(at..at + length, message));
        }
        at += length;
    }
    Ok(placeholders)
}

/// Inside quotes, an unknown name may be another language's, as in `awk '{print}'`: there it
/// is a mistake only when it is near a known name.
fn resolve(name: &str, span: &Span, scope: &Scope, bare: bool) -> Parsed<Option<Field>> {
    if let Some((_, builtin)) = Builtin::ALL.iter().find(|(known, _)| *known == name) {
        return Ok(Some(Field::Builtin(*builtin)));
    }
    if let Some(expr) = scope.get(name) {
        return Ok(Some(Field::Value(expr.clone())));
    }
    let known = scope
        .names()
        .chain(Builtin::ALL[..6].iter().map(|(name, _)| *name));
    if bare || (name.len() > 2 && spelling::nearest(name, known.clone()).is_some()) {
        return Err(
            Mistake::new(span.clone(), format!("unknown placeholder `{{{name}}}`"))
                .help(spelling::advice(name, known)),
        );
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shell(template: &str, value: &str) -> String {
        let mut scope = Scope::default();
        scope.add_slot("V");
        let flags = |_| vec!["-O3".to_owned(), "-DA=b c".to_owned()];
        let command = Template::parse(template, &scope)
            .unwrap()
            .command(&[value.into()], flags)
            .unwrap();
        let output = std::process::Command::new("sh")
            .args(["-c", &command])
            .output()
            .unwrap();
        String::from_utf8(output.stdout).unwrap()
    }

    #[test]
    fn any_text_reaches_the_program_unchanged_in_any_place() {
        let template = r#"printf '<%s>' {V} "{V}" '{V}' "$(printf %s {V})" "$(printf %s "{V}")" # it's {V}
            x=`printf %s {V}`; printf '<%s>' "$x"; cat <<END; printf '<%s>' {V}
it's <{V}>
END
printf '<%s>' {V}"#;
        let alphabet: Vec<char> = "a é'\"$`\\(){}*?~#;&|<>=!\t\n".chars().collect();
        let mut rng = fastrand::Rng::with_seed(5);
        for _ in 0..100 {
            let value: String = (0..rng.usize(..6))
                .map(|_| alphabet[rng.usize(..alphabet.len())])
                .chain(['z'])
                .collect();
            let once = format!("<{value}>");
            assert_eq!(
                shell(template, &value),
                format!("{}it's {once}\n{once}{once}", once.repeat(6))
            );
        }
    }

    #[test]
    fn a_shift_and_an_empty_document_leave_later_lines_quoted() {
        let template = "n=2; echo $(((1<<n) + 1))\ncat <<END\nEND\nprintf '<%s>' {V}";
        assert_eq!(shell(template, "a b;c"), "5\n<a b;c>");
    }

    #[test]
    fn arithmetic_takes_numbers_and_runs_no_text() {
        assert_eq!(shell("echo $((2 * ({V} + 1)))", "-3"), "-4\n");
        assert_eq!(shell("exec 3>&1; : $(({V}))", "$(echo ran >&3)"), "");
    }

    #[test]
    fn flags_are_several_words_bare_and_one_in_quotes() {
        assert_eq!(
            shell(r#"printf '<%s>' {flags} "{flags}""#, ""),
            "<-O3><-DA=b c><-O3 '-DA=b c'>"
        );
    }

    #[test]
    fn the_shells_own_braces_pass_through() {
        assert_eq!(
            shell("V=1; { echo ${V} {V}; } | awk '{print}'", "2"),
            "1 2\n"
        );
    }
}
