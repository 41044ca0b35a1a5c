//! The types of a kernel's arguments, as bytes. Devices are little-endian.

use fastrand::Rng;
use half::f16;

use crate::spec::Element;
use crate::value::Value;

impl Element {
    pub fn bytes(self) -> usize {
        match self {
            Element::I8 | Element::U8 => 1,
            Element::I16 | Element::U16 | Element::F16 => 2,
            Element::I32 | Element::U32 | Element::F32 => 4,
            Element::I64 | Element::U64 | Element::F64 => 8,
        }
    }

    /// NumPy's letter for the kind of number.
    pub fn kind(self) -> char {
        match self {
            Element::I8 | Element::I16 | Element::I32 | Element::I64 => 'i',
            Element::U8 | Element::U16 | Element::U32 | Element::U64 => 'u',
            Element::F16 | Element::F32 | Element::F64 => 'f',
        }
    }

    pub fn is_float(self) -> bool {
        self.kind() == 'f'
    }

    pub fn name(self) -> String {
        format!("{}{}", self.kind(), 8 * self.bytes())
    }

    /// How far two right answers may differ, relatively, when sums are taken in another order.
    pub fn usual_tolerance(self) -> f64 {
        match self {
            Element::F16 => 5e-3,
            Element::F32 => 1e-4,
            Element::F64 => 1e-10,
            _ => 0.0,
        }
    }

    /// Appends the value. `None` when the type cannot hold it.
    pub fn encode(self, value: Value, bytes: &mut Vec<u8>) -> Option<()> {
        match self {
            Element::F16 => bytes.extend(f16::from_f64(value.as_f64()?).to_le_bytes()),
            Element::F32 => bytes.extend((value.as_f64()? as f32).to_le_bytes()),
            Element::F64 => bytes.extend(value.as_f64()?.to_le_bytes()),
            _ => {
                let (whole, span) = (i128::from(value.as_i64()?), 1_i128 << (8 * self.bytes()));
                let least = if self.kind() == 'i' { -span / 2 } else { 0 };
                (least..least + span)
                    .contains(&whole)
                    .then(|| bytes.extend(&whole.to_le_bytes()[..self.bytes()]))?;
            }
        }
        Some(())
    }

    /// One element's bytes as an integer, with its sign if it has one.
    pub fn bits(self, bytes: &[u8]) -> i128 {
        let is_negative = self.kind() == 'i' && bytes.last().is_some_and(|last| *last >= 0x80);
        let mut wide = [if is_negative { 0xff } else { 0 }; 16];
        wide[..bytes.len()].copy_from_slice(bytes);
        i128::from_le_bytes(wide)
    }

    /// Takes one element's bytes.
    pub fn decode(self, bytes: &[u8]) -> f64 {
        let bits = self.bits(bytes);
        match self {
            Element::F16 => f16::from_bits(bits as u16).to_f64(),
            Element::F32 => f32::from_bits(bits as u32).into(),
            Element::F64 => f64::from_bits(bits as u64),
            _ => bits as f64,
        }
    }

    /// Floats from 0 to 1, and integers from 0 to 127, which every type holds.
    pub fn fill_random(self, bytes: &mut [u8], seed: u64) {
        let mut rng = Rng::with_seed(seed);
        match self {
            Element::F16 => bytes
                .as_chunks_mut()
                .0
                .fill_with(|| f16::from_f32(rng.f32()).to_le_bytes()),
            Element::F32 => bytes
                .as_chunks_mut()
                .0
                .fill_with(|| rng.f32().to_le_bytes()),
            Element::F64 => bytes
                .as_chunks_mut()
                .0
                .fill_with(|| rng.f64().to_le_bytes()),
            _ => bytes.chunks_mut(self.bytes()).for_each(|element| {
                element.fill(0);
                element[0] = rng.u8(..128);
            }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_type_holds_reads_back_and_the_rest_is_refused() {
        let mut rng = Rng::with_seed(7);
        for element in Element::ALL {
            for _ in 0..200 {
                let (value, mut bytes) = (rng.i64(-300..300), Vec::new());
                let fits = match (element.kind(), element.bytes()) {
                    ('i', 1) => i8::try_from(value).is_ok(),
                    ('u', 1) => u8::try_from(value).is_ok(),
                    (kind, _) => kind != 'u' || value >= 0,
                };
                let read = element
                    .encode(Value::Int(value), &mut bytes)
                    .map(|()| element.decode(&bytes));
                assert_eq!(read, fits.then_some(value as f64), "{element:?}");
            }
        }
    }
}
