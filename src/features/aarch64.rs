//! Sorts AArch64 instructions into kinds, by the fixed bits of their encodings.

use super::instruction::{Flow, Instruction, Kind};

/// Which bits are fixed, and their values.
type Pattern = (u32, u32);

const HINT: Pattern = (0xFFFF_F01F, 0xD503_201F);
const MEMORY: Pattern = (0x0A00_0000, 0x0800_0000);
/// With the load bit, from a literal, and extending the sign.
const LOADS: [Pattern; 3] = [
    (0x0A40_0000, 0x0840_0000),
    (0x3B00_0000, 0x1800_0000),
    (0x3E80_0000, 0x3880_0000),
];
/// Scalar, and packed with three operands.
const FLOATS: [Pattern; 2] = [(0x5E00_0000, 0x1E00_0000), (0x9F20_C400, 0x0E20_C400)];
/// Neon and SVE.
const VECTORS: [Pattern; 2] = [(0x9E00_0000, 0x0E00_0000), (0x1E00_0000, 0x0400_0000)];
/// Scalar code uses these too, to copy and to set registers.
const VECTOR_MOVES: [Pattern; 2] = [(0xBFE0_FC00, 0x0EA0_1C00), (0x9FF8_0400, 0x0F00_0400)];
/// `madd`, `fmadd` and `fmul`; then the packed `fmul`, `fmla` and `mul`.
const MULTIPLIES: [Pattern; 6] = [
    (0x1F00_0000, 0x1B00_0000),
    (0x5F00_0000, 0x1F00_0000),
    (0x5F20_7C00, 0x1E20_0800),
    (0xBFA0_FC00, 0x2E20_DC00),
    (0xBF20_FC00, 0x0E20_CC00),
    (0xBF20_FC00, 0x0E20_9C00),
];
/// `sdiv` and `udiv`, `fdiv` and `fsqrt`; then the packed `fdiv` and `fsqrt`.
const DIVIDES: [Pattern; 5] = [
    (0x5FE0_F800, 0x1AC0_0800),
    (0x5F20_FC00, 0x1E20_1800),
    (0x5F3F_FC00, 0x1E21_C000),
    (0xBFA0_FC00, 0x2E20_FC00),
    (0xBFBF_FC00, 0x2EA1_F800),
];

/// Padding is left out.
pub fn decode(bytes: &[u8], address: u64) -> Vec<Instruction> {
    let words = bytes.as_chunks().0.iter().zip(0..);
    let sorted = words.filter_map(|(bytes, index)| {
        let (word, address) = (u32::from_le_bytes(*bytes), address.wrapping_add(4 * index));
        let is = |patterns: &[Pattern]| patterns.iter().any(|(mask, bits)| word & mask == *bits);
        (!is(&[HINT])).then(|| {
            Instruction::new(address, flow(word, address))
                .with(Kind::Load, is(&LOADS))
                .with(Kind::Store, is(&[MEMORY]) && !is(&LOADS))
                .with(Kind::Float, is(&FLOATS))
                .with(Kind::Vector, is(&VECTORS) && !is(&VECTOR_MOVES))
                .with(Kind::Multiply, is(&MULTIPLIES))
                .with(Kind::Divide, is(&DIVIDES))
        })
    });
    sorted.collect()
}

fn flow(word: u32, address: u64) -> Flow {
    // A signed count of instructions, in `width` bits from bit `low` up.
    let target = |low: u32, width: u32| {
        let offset = (word << (32 - low - width)).cast_signed() >> (32 - width);
        address.wrapping_add_signed(4 * i64::from(offset))
    };
    match word >> 24 {
        0x14..=0x17 => Flow::Jump(target(0, 26)),
        0x94..=0x97 => Flow::Call,
        0x54 | 0x34 | 0x35 | 0xB4 | 0xB5 => Flow::Branch(target(5, 19)),
        0x36 | 0x37 | 0xB6 | 0xB7 => Flow::Branch(target(5, 14)),
        0xD6 | 0xD7 => match word >> 21 & 7 {
            0 => Flow::IndirectJump,
            1 => Flow::Call,
            _ => Flow::Stop,
        },
        _ => Flow::Next,
    }
}
