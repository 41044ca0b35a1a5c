//! The header of a NumPy `.npy` file: a mark, a version, a length, and then a Python dictionary.

use std::io::Read;
use std::sync::LazyLock;

use regex::Regex;

pub const MARK: &[u8; 6] = b"\x93NUMPY";

/// NumPy's own limit.
const MAX_HEADER_BYTES: u32 = 10_000;

static ENTRY: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"['"](\w+)['"]\s*:\s*(?:['"]([^'"]*)|\(([^)]*)\)|(True|False|\[.*\]))"#)
        .expect("the pattern is valid")
});

#[derive(Debug, PartialEq)]
pub struct Header {
    /// The elements' type, such as `<f4`.
    pub descr: String,
    pub length: u64,
    /// Whether the elements lie otherwise than in C.
    pub is_transposed: bool,
}

impl Header {
    /// Leaves the reader at the first element.
    pub fn read(reader: &mut impl Read) -> Result<Self, &'static str> {
        let mut fill = |bytes: &mut [u8]| reader.read_exact(bytes).or(Err("its header is cut off"));
        let (mut start, mut size) = ([0; 8], [0; 4]);
        fill(&mut start)?;
        match start.strip_prefix(MARK) {
            Some([1, _]) => fill(&mut size[..2])?,
            Some([2 | 3, _]) => fill(&mut size)?,
            _ => return Err("it is no .npy file of version 1, 2 or 3"),
        }
        let size @ ..=MAX_HEADER_BYTES = u32::from_le_bytes(size) else {
            return Err("its header is over the limit of 10,000 bytes");
        };
        let mut text = vec![0; size as usize];
        fill(&mut text)?;
        Header::parse(&String::from_utf8_lossy(&text)).ok_or("its header is damaged")
    }

    fn parse(text: &str) -> Option<Self> {
        let value = |key| {
            let mut entries = ENTRY.captures_iter(text).map(|entry| entry.extract().1);
            Some(entries.find(|[name, _]| *name == key)?[1])
        };
        // Python 2 wrote an `L` after a long integer.
        let extents = value("shape")?
            .split([',', 'L', ' '])
            .filter(|part| !part.is_empty());
        let extents: Vec<u64> = extents
            .map(|part| part.parse().ok())
            .collect::<Option<_>>()?;
        let axes = extents.iter().filter(|extent| **extent > 1).count();
        Some(Header {
            descr: value("descr")?.to_owned(),
            length: extents.into_iter().try_fold(1, u64::checked_mul)?,
            is_transposed: value("fortran_order")? == "True" && axes > 1,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(order: &str, shape: &str) -> Result<(u64, bool), &'static str> {
        let text = format!("{{'descr': '<f4', 'fortran_order': {order}, 'shape': {shape}, }}\n");
        let size = (text.len() as u32).to_le_bytes();
        let bytes = [&MARK[..], &[2, 0], &size, text.as_bytes()].concat();
        Header::read(&mut &bytes[..]).map(|header| (header.length, header.is_transposed))
    }

    #[test]
    fn a_header_gives_its_length_or_its_fault() {
        assert_eq!(read("False", "(2, 3)"), Ok((6, false)));
        assert_eq!(read("True", "(2L, 3L)"), Ok((6, true)));
        assert_eq!(read("True", "(1, 3)"), Ok((3, false)));
        assert_eq!(read("False", "()"), Ok((1, false)));
        for shape in ["(4294967296, 4294967296)", "(-1,)", &"(".repeat(5_000)] {
            assert_eq!(read("False", shape), Err("its header is damaged"));
        }
        let huge = Header::read(&mut &b"\x93NUMPY\x02\x00\xff\xff\xff\xff"[..]);
        assert!(huge.unwrap_err().contains("limit"));
    }
}
