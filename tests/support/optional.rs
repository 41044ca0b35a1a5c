//! What a machine may lack. Without it a test skips, except in CI.

use std::env;

pub fn required<T>(found: Option<T>, name: &str) -> Option<T> {
    if found.is_none() {
        assert!(env::var("CI").as_deref() != Ok("true"), "{name} is missing");
        eprintln!("skipped: {name} is missing");
    }
    found
}

/// A path in the public data beside the checkout, where Cargo starts tests.
pub fn shared(path: &str) -> Option<String> {
    let found = env::current_dir()
        .unwrap()
        .join("../shared/data")
        .join(path);
    required(
        found.exists().then(|| found.display().to_string()),
        &format!("../shared/data/{path}"),
    )
}
