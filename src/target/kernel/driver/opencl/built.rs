//! What OpenCL tells of a build: its log, and its kernel's parameters.

use opencl3::kernel::{CL_KERNEL_ARG_ADDRESS_LOCAL, CL_KERNEL_ARG_ADDRESS_PRIVATE, Kernel};

use crate::spec::Element;
use crate::target::kernel::driver::{Parameter, Place};

/// NVIDIA's compiler ignores `#line`, and counts lines in the joined text.
pub fn in_own_files(log: &str, text: &str) -> String {
    let relocate = |line: &str| {
        let (number, rest) = line.strip_prefix("<kernel>:")?.split_once(':')?;
        let before: Vec<&str> = text.lines().take(number.parse().ok()?).collect();
        let (offset, file) = before
            .iter()
            .rev()
            .enumerate()
            .find_map(|(offset, line)| Some((offset, line.strip_prefix("#line 1 ")?)))?;
        Some(format!("{}:{offset}:{rest}", file.trim_matches('"')))
    };
    log.lines()
        .map(|line| relocate(line).unwrap_or_else(|| line.to_owned()) + "\n")
        .collect()
}

/// From the log of NVIDIA's compiler.
pub fn registers(log: &str, kernel: &str) -> Option<f64> {
    let (_, rest) = log.split_once(&format!("'{kernel}'"))?;
    let (count, _) = rest.split_once("Used ")?.1.split_once(" registers")?;
    count.parse().ok()
}

pub fn parameter(kernel: &Kernel, index: u32) -> Option<Parameter> {
    let type_name = kernel.get_arg_type_name(index).ok()?;
    let pointee = type_name.strip_suffix('*');
    let number = pointee.map_or(&*type_name, |vector| {
        vector.trim_end_matches(char::is_numeric)
    });
    Some(Parameter::Declared {
        name: kernel.get_arg_name(index).ok()?,
        place: match kernel.get_arg_address_qualifier(index).ok()? {
            CL_KERNEL_ARG_ADDRESS_PRIVATE => Place::Value,
            CL_KERNEL_ARG_ADDRESS_LOCAL => Place::Local,
            _ => Place::Buffer,
        },
        element: Element::ALL.into_iter().find(|it| c_name(*it) == number),
        type_name,
    })
}

fn c_name(element: Element) -> &'static str {
    match element {
        Element::I8 => "char",
        Element::I16 => "short",
        Element::I32 => "int",
        Element::I64 => "long",
        Element::U8 => "uchar",
        Element::U16 => "ushort",
        Element::U32 => "uint",
        Element::U64 => "ulong",
        Element::F16 => "half",
        Element::F32 => "float",
        Element::F64 => "double",
    }
}
