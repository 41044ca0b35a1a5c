//! Changes a file by whole tokens, mostly, so that it often gets past the syntax.

use std::ops::Range;
use std::sync::LazyLock;

use fastrand::Rng;
use regex::bytes::Regex;

const MOST_BYTES: usize = 64 << 10;

const NUMBERS: &str = "0 1 -1 2 3 255 65536 999999 2147483648 4294967295 4294967296 \
    9223372036854775807 -9223372036854775808 18446744073709551615 0.0 -0.0 0.5 -2.5 1e-320 1e-300 \
    1e-9 1e38 1e300 1.7e308 -1.7e308 1e999 NaN Infinity inf";
const VALUES: &str = r#"null true false [] {} [[]] [0] [null] "" "\u0000" "é" "\n" "0" "NaN" '' 0"#;
const MARKS: &str = "( ) [ ] { } \" ' ` \\ , ; : . # $ = - * % < é \u{feff} \r \n \t \0";

/// Kinds of token, and what may replace one besides another of its kind. The first, which
/// break the syntax least, are chosen most.
static KINDS: LazyLock<[(Regex, &str); 6]> = LazyLock::new(|| {
    [
        (r"-?\b[0-9]+(\.[0-9]+)?(e-?[0-9]+)?\b", NUMBERS),
        (r#""[^"\n,:]*"|\[[^\[\]]*\]|\{[^{}]*\}|\b[0-9.]+\b"#, VALUES),
        (r"[A-Za-z_][A-Za-z0-9_]*", ""),
        (r"[^\w\s]+", MARKS),
        (r"[^,\n]*,", ""),
        (r".*\n", ""),
    ]
    .map(|(pattern, extremes)| (Regex::new(pattern).unwrap(), extremes))
});

/// `donor` is another input, to take tokens from.
pub fn once(bytes: &mut Vec<u8>, donor: &[u8], rng: &mut Rng) {
    let (kind, extremes) = &KINDS[rng.usize(..KINDS.len()).min(rng.usize(..=KINDS.len()))];
    let (own, theirs) = (token(kind, bytes, rng), &donor[token(kind, donor, rng)]);
    let extreme = rng.choice(Vec::from_iter(extremes.split(' '))).unwrap();
    let anywhere = rng.usize(..=bytes.len());
    let (place, new) = match rng.u8(..20) {
        0..6 => (own, extreme.into()),
        6..12 => (own, theirs.into()),
        12..14 => (own.start..own.start, theirs.into()),
        14 => {
            let times = (1 << rng.u8(1..13)).min(MOST_BYTES / own.len().max(1));
            (own.clone(), bytes[own].repeat(times))
        }
        15 => {
            let old = bytes[own.clone()].to_vec();
            let everywhere = Regex::new(&regex::escape(&String::from_utf8_lossy(&old)));
            let new = rng.choice([extreme.as_bytes(), theirs]).unwrap();
            match everywhere {
                Ok(found) if !old.is_empty() && new.len() < 64 => {
                    (0..bytes.len(), found.replace_all(bytes, new).into())
                }
                _ => return,
            }
        }
        16 => (anywhere..anywhere, extreme.into()),
        17 => (anywhere..bytes.len(), Vec::new()),
        _ => (anywhere.saturating_sub(1)..anywhere, vec![rng.u8(..)]),
    };
    *bytes = [&bytes[..place.start], &new, &bytes[place.end..]].concat();
    bytes.truncate(MOST_BYTES);
}

fn token(kind: &Regex, bytes: &[u8], rng: &mut Rng) -> Range<usize> {
    let all = Vec::from_iter(kind.find_iter(bytes).map(|found| found.range()));
    rng.choice(all).unwrap_or(0..0)
}
