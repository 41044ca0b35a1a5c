//! Reads a number out of a program's text, and refuses where that would be a guess.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::spec::seconds_per;

/// How much text on each side of a match is looked at.
const CONTEXT: usize = 24;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Number {
    pub value: f64,
    /// What one unit of the last printed digit is worth.
    pub step: f64,
    /// Seconds per unit, where the text names a unit of time.
    pub unit: Option<f64>,
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(?<number>[-+]?(?<whole>[0-9]*)(?:\.(?<fraction>[0-9]*))?(?:[eE](?<exponent>[-+]?[0-9]{1,3}))?)[ \t]*(?<unit>[a-zA-Zµμ]*)[.,;:]?$",
    )
});
static UNIT_AFTER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^[ \t]*([a-zA-Zµμ]+)(?:$|[^a-zA-Z0-9_=:/])"));
/// Text after a match that carries the number on.
static GOES_ON: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?:[.:']?[0-9]|[eE][-+]?[0-9]|[mh] ?[0-9])"));
/// Text before a match in which the number has begun.
static BEGAN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?:[0-9]\.?|\b[0-9]+:|[0-9][eE][-+]?|\b0*[1-9][0-9]*[mh] ?|[ =]\.|[ =]-)$")
});

/// The number at `span` of the text.
pub fn read(text: &[u8], span: Range<usize>) -> Result<Number, String> {
    let decode = |range: Range<usize>| String::from_utf8_lossy(&text[range]);
    let before = decode(span.start.saturating_sub(CONTEXT)..span.start);
    let after = decode(span.end..text.len().min(span.end + CONTEXT));
    let matched = decode(span.start..span.end.min(span.start + 100));
    let unreadable = || match matched.contains(',') {
        true => format!(
            "`{matched}` has a comma, which could mark decimals or thousands: print it like 1234.5"
        ),
        false => format!("`{matched}` is not a number"),
    };
    let parts = NUMBER.captures(matched.trim()).ok_or_else(unreadable)?;
    let value = parts["number"]
        .parse()
        .ok()
        .filter(|value: &f64| value.is_finite())
        .ok_or_else(unreadable)?;

    let fraction = parts.name("fraction").map(|digits| digits.len() as i32);
    let digit_comma = |mut characters: Box<dyn Iterator<Item = char> + '_>| {
        characters.next() == Some(',') && characters.next().is_some_and(|c| c.is_ascii_digit())
    };
    // Beside a number with a point, a comma separates fields, unless it could mark thousands.
    let split_at_comma = (fraction.is_none() && digit_comma(Box::new(after.chars())))
        || ((fraction.is_none() || parts["whole"].len() == 3)
            && digit_comma(Box::new(before.chars().rev())));
    let cut_short = parts["unit"].is_empty()
        && matched.ends_with(|c: char| !c.is_whitespace())
        && GOES_ON.is_match(&after);
    if split_at_comma
        || cut_short
        || (!matched.starts_with(char::is_whitespace) && BEGAN.is_match(&before))
    {
        let line = format!(
            "{}{matched}{}",
            before.rsplit('\n').next().unwrap_or(""),
            after.lines().next().unwrap_or("")
        );
        return Err(format!(
            "the pattern takes `{matched}` out of a longer number in `{}`: capture all of it, printed like 1234.5",
            line.trim()
        ));
    }

    let unit = match &parts["unit"] {
        "" => UNIT_AFTER
            .captures(&after)
            .and_then(|found| seconds_per(&found[1])),
        unit => Some(seconds_per(unit).ok_or_else(unreadable)?),
    };
    let exponent: i32 = parts
        .name("exponent")
        .and_then(|digits| digits.as_str().parse().ok())
        .unwrap_or(0);
    Ok(Number {
        value,
        step: 10f64.powi(exponent - fraction.unwrap_or(0)),
        unit,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The match is between the square brackets.
    fn seconds(marked: &str) -> Result<f64, String> {
        let span = marked.find('[').unwrap()..marked.find(']').unwrap() - 1;
        let number = read(marked.replace(['[', ']'], "").as_bytes(), span)?;
        Ok(number.value * number.unit.unwrap_or(1.0))
    }

    #[test]
    fn units_are_honoured_inside_and_after_the_match() {
        for text in [
            "took [0.5] s",
            "[500 ms]",
            "[500]ms",
            "took [5e5] µs\n",
            "[0.5s].",
            "3,[0.5],7",
            "real 0m[0.5]s",
            "t1:[.5] ms=3",
            "[0.5] steps",
        ] {
            assert_eq!(seconds(text), Ok(0.5), "{text}");
        }
    }

    #[test]
    fn part_of_a_number_is_never_taken_for_the_whole() {
        for text in [
            "[1,5]",
            "[1],5 s",
            "1,[5] s",
            "1,[234.5] s",
            "[1].5",
            "1.[5]",
            "[1.5]e-3",
            "1e-[3]",
            "1m[2.5]s",
            "[1]m2.5s",
            "1:[02.5]",
            "t=-[3]",
            "[nan]",
            "[]",
            "[12 cycles]",
            "[1e999]",
        ] {
            assert!(seconds(text).is_err(), "{text}");
        }
    }

    #[test]
    fn printed_numbers_read_back_with_their_step() {
        let mut rng = fastrand::Rng::with_seed(6);
        for _ in 0..500 {
            let (value, digits) = (rng.f64() * 1e3, rng.usize(..9));
            for text in [format!("{value:.digits$}"), format!("{value:.digits$e}")] {
                let number = read(text.as_bytes(), 0..text.len()).unwrap();
                assert!((number.value - value).abs() <= number.step * 0.51, "{text}");
            }
        }
    }
}
