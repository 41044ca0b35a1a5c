//! Says where two outputs first differ.

use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::process::Capture;
use crate::spec::Tolerance;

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
                let common = found
                    .into_iter()
                    .flatten()
                    .zip(expected.into_iter().flatten())
                    .take_while(|(a, b)| a == b)
                    .count();
                let [found, expected] = [found, expected].map(|line| show(line, common));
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

/// The part of a line around a position.
fn show(line: Option<&[u8]>, position: usize) -> String {
    line.map_or("the end".to_owned(), |line| {
        let part = &line[position.saturating_sub(40)..line.len().min(position + 40)];
        format!("{:?}", String::from_utf8_lossy(part))
    })
}
