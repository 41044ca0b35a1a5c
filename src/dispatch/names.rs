//! Users' names as identifiers that suit C, C++ and Rust.

use std::collections::HashSet;

use crate::value::Name;

/// Keywords, macros that compilers and standard headers define, and the generated code's own names.
const TAKEN: &str = "abort abstract alignas alignof and as asm async auto await become bitand bitor bool \
    box break case catch char choose class compl concept config const consteval constexpr constinit \
    continue crate decltype default delete dispatch do double dyn else enum errno explicit export \
    extern false final float fn for friend gen goto if impl in inline int int64_t let linux long loop macro \
    match mod move mut mutable namespace new noexcept not nullptr operator or override priv private \
    protected pub public ref register requires restrict return self short signed sizeof static \
    stderr stdin stdout strcmp struct super switch template this throw trait true try type typedef \
    typeid typename typeof union unix unsafe unsigned unsized use using virtual void volatile where \
    while xor yield and_eq char8_t char16_t char32_t co_await co_return co_yield const_cast \
    dynamic_cast not_eq or_eq reinterpret_cast static_assert static_cast thread_local typeof_unqual \
    wchar_t xor_eq";

/// In lower case, since the spec's own names are likely to be macros in the code that includes it.
pub fn identifier(name: &str) -> String {
    let words = name
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty());
    let name = Vec::from_iter(words).join("_").to_lowercase();
    match name.starts_with(|c: char| c.is_ascii_alphabetic()) {
        true => name,
        false => format!("x{name}"),
    }
}

/// No two are the same.
pub fn identifiers<T>(named: &[(Name, T)]) -> Vec<String> {
    let mut taken: HashSet<String> = TAKEN.split_whitespace().map(str::to_owned).collect();
    let claim = |(name, _): &(Name, T)| {
        let stem = identifier(name);
        let mut options = [stem.clone(), format!("{stem}_")]
            .into_iter()
            .chain((2..).map(|n| format!("{stem}_{n}")));
        options.find(|option| taken.insert(option.clone()))
    };
    named.iter().filter_map(claim).collect()
}
