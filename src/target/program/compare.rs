//! Says where two outputs first differ.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::process::Capture;
use crate::spec::Tolerance;
use crate::store::private;

/// In bytes: what a message shows on each side of a difference, and what is searched for variables.
const SHOWN: usize = 40;
const LONGEST_VALUE: usize = 1 << 14;

/// A word, so that the digits in `x86` are no number; a number; or any other visible byte.
/// Spaces are left out, since their count changes with a number's width.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i-u)[-+]?(?:nan|inf(?:inity)?)\b|[a-z_]\w*|0x[0-9a-f]+|[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|[^ \t]").expect("the pattern is valid")
});

pub fn difference(
    found: &Capture,
    expected: &Capture,
    tolerance: Option<Tolerance>,
) -> Option<String> {
    if found == expected {
        return None;
    }
    let [mut found_lines, mut expected_lines] =
        [found, expected].map(|capture| capture.bytes.split(|byte| *byte == b'\n'));
    for number in 1.. {
        match (found_lines.next(), expected_lines.next()) {
            (None, None) => break,
            (Some(found), Some(expected)) if found == expected => {}
            (Some(found), Some(expected))
                if tolerance.is_some_and(|tolerance| close(found, expected, tolerance)) => {}
            (found, expected) => {
                let [found, expected] = show([found, expected]);
                return Some(format!(
                    "differs from the baseline's at line {number}: {found} instead of {expected}"
                ));
            }
        }
    }
    (found.dropped != expected.dropped).then(|| {
        "differs from the baseline's past its first 16 MiB, where only equal bytes pass".to_owned()
    })
}

fn close(found: &[u8], expected: &[u8], tolerance: Tolerance) -> bool {
    let number = |token: &[u8]| str::from_utf8(token).ok()?.parse::<f64>().ok();
    let [mut found, mut expected] =
        [found, expected].map(|line| TOKEN.find_iter(line).map(|token| token.as_bytes()));
    loop {
        match (found.next(), expected.next()) {
            (None, None) => return true,
            (Some(a), Some(b))
                if a == b
                    || number(a)
                        .zip(number(b))
                        .is_some_and(|(a, b)| tolerance.accepts(a, b)) => {}
            _ => return false,
        }
    }
}

/// The parts of two lines around their first difference.
fn show(lines: [Option<&[u8]>; 2]) -> [String; 2] {
    let whole =
        around_difference(lines, LONGEST_VALUE).map(|it| it.map(|it| private::without_values(&it)));
    let shown = around_difference(
        whole.each_ref().map(|it| it.as_deref().map(str::as_bytes)),
        SHOWN,
    );
    shown.map(|part| part.map_or("the end".to_owned(), |part| format!("{part:?}")))
}

fn around_difference(lines: [Option<&[u8]>; 2], reach: usize) -> [Option<Cow<'_, str>>; 2] {
    let [a, b] = lines.map(Option::unwrap_or_default);
    let at = a.iter().zip(b).take_while(|(a, b)| a == b).count();
    lines.map(|line| {
        line.map(|it| {
            String::from_utf8_lossy(&it[at.saturating_sub(reach)..it.len().min(at + reach)])
        })
    })
}
