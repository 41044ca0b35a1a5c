//! Compares buffers on the device, where it takes a fraction of the time of reading them back.

use crate::spec::{Element, Tolerance};
use crate::target::kernel::driver::{Bound, Driver, Source};
use crate::target::kernel::protocol::{Device, Geometry, Trouble};
use crate::target::kernel::sources::PORTABLE_HEADER;
use crate::value::Value;

const GROUP: usize = 256;

pub struct Checker<D: Driver> {
    kernel: D::Kernel,
    first: D::Memory,
    /// The type that tolerances are worked in.
    real: Element,
    group: usize,
}

impl<D: Driver> Checker<D> {
    pub fn new(driver: &D, device: &Device) -> Result<Self, Trouble> {
        let (define, real) = match device.has_double {
            true => ("#define HAS_DOUBLE\n", Element::F64),
            false => ("", Element::F32),
        };
        let text = [define, PORTABLE_HEADER, include_str!("compare.cl")].concat();
        Ok(Checker {
            kernel: driver.compile(Source {
                text: &text,
                name: "compare",
                options: &[],
                include: &[],
            })?,
            first: driver.allocate(4)?,
            real,
            group: GROUP.min(device.max_group_sizes[0]).min(device.max_group),
        })
    }

    /// The index of the first element found that is not close to the one expected.
    pub fn first_difference(
        &self,
        driver: &D,
        [found, expected]: [&D::Memory; 2],
        element: Element,
        length: usize,
        tolerance: Tolerance,
    ) -> Result<Option<usize>, Trouble> {
        let kind = element.bytes()
            + match element.kind() {
                'i' => 10,
                'f' => 20,
                _ => 0,
            };
        let [absolute, relative] = [tolerance.absolute, tolerance.relative].map(|part| {
            let mut bytes = Vec::new();
            self.real.encode(Value::Float(part), &mut bytes);
            bytes
        });
        let [length_bytes, kind_bytes] = [length, kind].map(|number| (number as u32).to_le_bytes());
        let scalars = [&length_bytes[..], &kind_bytes, &absolute, &relative].map(Bound::Scalar);
        let buffer = |memory| Bound::Buffer(memory, None);
        let arguments: Vec<_> = [buffer(found), buffer(expected)]
            .into_iter()
            .chain(scalars)
            .chain([buffer(&self.first)])
            .collect();
        let geometry = Geometry {
            dimensions: 1,
            global: [length.next_multiple_of(self.group), 1, 1],
            local: Some([self.group, 1, 1]),
            shared_bytes: 0,
        };

        let mut first = u32::MAX.to_le_bytes();
        driver.write(&self.first, &first)?;
        driver.launch(&self.kernel, geometry, &arguments, 1, None)?;
        driver.read(&self.first, 0, &mut first)?;
        Ok(Some(u32::from_le_bytes(first) as usize).filter(|first| *first < length))
    }
}
