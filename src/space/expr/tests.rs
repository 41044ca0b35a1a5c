use super::*;

fn eval(text: &str) -> Result<String, String> {
    let mut scope = Scope::default();
    scope.add_slot("N");
    scope.define(
        "TWICE",
        Expr::parse("sum(N for i in range(2))", &scope).unwrap(),
    );
    let expr = Expr::parse(text, &scope).map_err(|error| error.to_string())?;
    let values = expr
        .eval_list(&[Value::Int(10)])
        .map_err(|error| error.to_string())?;
    Ok(values
        .iter()
        .map(Value::to_string)
        .collect::<Vec<_>>()
        .join(" "))
}

#[test]
fn results_are_pythons() {
    for (text, expected) in [
        ("-7 // 2", "-4"),
        ("-7 % 3", "2"),
        ("7 % -3", "-2"),
        ("N / 4", "2.5"),
        ("N % (N / 4)", "0.0"),
        ("1 // 0.1", "9.0"),
        ("-2 ** 2", "-4"),
        ("2 ** 3 ** 2", "512"),
        ("2 ** -1", "0.5"),
        ("1 + 2 * 3 << 1 | 1", "15"),
        ("8 - 2 - 1", "5"),
        ("1 <= N <= 9", "0"),
        ("not N == 3 and N", "10"),
        ("0 or 'a' + 'b'", "ab"),
        ("N == 10.0", "1"),
        ("N != 'ten'", "1"),
        ("1 if N < 5 else 2 if N < 20 else 1 // 0", "2"),
        ("N in (1, 10) and N not in [10.5]", "1"),
        ("round(2.5) + math.ceil(N / 3) + int(-1.5)", "5"),
        ("max([1, 5, 3]) + min(4, 2) + abs(-3)", "10"),
        ("[4, 5, 6][-1]", "6"),
        (
            "(4 if N > 9 else [1, 2]) + (4 if N < 9 else [1, 2])",
            "4 1 2",
        ),
        ("[1] + list(range(32, 8, -8))", "1 32 24 16"),
        ("[2**i for i in range(5) if i != 2]", "1 2 8 16"),
        (
            "[a * b + TWICE for a in (1, 2) for b in range(a)]",
            "20 20 22",
        ),
        ("1_000 + 0x10 + 1e1", "1026.0"),
    ] {
        assert_eq!(eval(text).as_deref(), Ok(expected), "{text}");
    }
}

#[test]
fn errors_name_their_cause() {
    for (text, cause) in [
        ("N +", "ends where a value"),
        ("N && 1", "found `&&`"),
        ("M", "unknown name `M`"),
        ("ceil(1, 2)", "2 arguments"),
        ("1 % 0", "division by zero"),
        ("9 ** 99", "too large"),
        ("range(10**12)", "limited"),
        (
            &format!(
                "[max({}) for a in range(999) for b in range(999) if 0]",
                "a, ".repeat(999)
            ),
            "steps",
        ),
        (
            &format!("['{}' + 'b' for a in range(10**6)]", "a".repeat(1 << 16)),
            "steps",
        ),
        (&"(".repeat(100_000), "nest"),
        (&"1+".repeat(100_000), "operators"),
        (&"-".repeat(100_000), "nest"),
    ] {
        let error = eval(text).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn the_deepest_allowed_expressions_evaluate() {
    assert_eq!(
        eval(&format!("{}1{}", "(".repeat(39), ")".repeat(39))).unwrap(),
        "1"
    );
    assert_eq!(eval(&format!("{}1", "1+".repeat(399))).unwrap(), "400");
}

#[test]
fn floor_division_and_remainder_agree() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..500 {
        let (a, b) = (
            rng.i64(-999..999),
            rng.i64(1..50) * if rng.bool() { 1 } else { -1 },
        );
        let law = format!(
            "({a} // {b}) * {b} + {a} % {b} == {a} and {a} // {b} == floor({a} / {b}) == {a}.0 // {b}"
        );
        assert_eq!(eval(&law).unwrap(), "1", "{law}");
    }
}

#[test]
fn token_soup_gives_a_value_or_an_error() {
    let words: Vec<&str> =
        "N TWICE i 0 1 -1 2.5 9223372036854775807 'é' ' ( ) [ ] , + - * ** // % << >> ~ < == \
        in not and or if else for range( max( len( sum( . é"
            .split_whitespace()
            .collect();
    let mut rng = fastrand::Rng::with_seed(2);
    let mut values = 0;
    for _ in 0..30_000 {
        let soup: Vec<&str> = (0..rng.usize(1..9))
            .map(|_| words[rng.usize(..words.len())])
            .collect();
        values += usize::from(eval(&soup.join(" ")).is_ok());
    }
    assert!(values > 500, "{values}");
}
