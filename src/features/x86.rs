//! Sorts x86-64 instructions into kinds.

use foldhash::HashMap;
use iced_x86::{
    Decoder, DecoderOptions, FlowControl, InstructionInfoFactory, Mnemonic, OpAccess, Register,
};

use super::instruction::{Flow, Instruction, Kind};

/// Padding is left out.
pub fn decode(bytes: &[u8], address: u64) -> Vec<Instruction> {
    let mut factory = InstructionInfoFactory::new();
    let mut names: HashMap<Mnemonic, String> = HashMap::default();
    let is_padding =
        |mnemonic| matches!(mnemonic, Mnemonic::Nop | Mnemonic::Int3 | Mnemonic::Endbr64);
    let decoded = Decoder::with_ip(64, bytes, address, DecoderOptions::NONE).into_iter();
    let sorted = decoded
        .filter(|raw| !is_padding(raw.mnemonic()))
        .map(|raw| {
            let name = names.entry(raw.mnemonic()).or_insert_with_key(|mnemonic| {
                let name = format!("{mnemonic:?}").to_lowercase();
                name.trim_start_matches('v').to_owned()
            });
            let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
            let info = factory.info(&raw);
            let accesses = |wanted: [OpAccess; 2]| {
                let mut accesses = info.used_memory().iter().map(|memory| memory.access());
                let both = [OpAccess::ReadWrite, OpAccess::ReadCondWrite];
                accesses.any(|access| wanted.contains(&access) || both.contains(&access))
            };
            let is_simd = (0..raw.op_count()).any(|at| raw.op_register(at).is_vector_register());
            let is_float = match is_simd {
                true => ends(name, &["ss", "sd", "ps", "pd"]) && !starts(name, &["mov", "p"]),
                false => name.starts_with('f'),
            };
            let instruction = Instruction::new(raw.ip(), flow(&raw));
            // Calls and returns use the stack, but not for data.
            let has_data = matches!(instruction.flow, Flow::Next);
            instruction
                .with(
                    Kind::Load,
                    has_data && accesses([OpAccess::Read, OpAccess::CondRead]),
                )
                .with(
                    Kind::Store,
                    has_data && accesses([OpAccess::Write, OpAccess::CondWrite]),
                )
                .with(Kind::Float, is_float)
                .with(Kind::Vector, is_simd && is_packed(name, &raw))
                .with(Kind::Multiply, has(&["mul", "madd", "msub"]))
                .with(Kind::Divide, has(&["div", "sqrt"]))
        });
    sorted.collect()
}

fn flow(raw: &iced_x86::Instruction) -> Flow {
    let target = raw.near_branch_target();
    match raw.flow_control() {
        FlowControl::UnconditionalBranch => Flow::Jump(target),
        FlowControl::ConditionalBranch => Flow::Branch(target),
        FlowControl::IndirectBranch => Flow::IndirectJump,
        FlowControl::Call | FlowControl::IndirectCall => Flow::Call,
        FlowControl::Return | FlowControl::Exception => Flow::Stop,
        _ => Flow::Next,
    }
}

/// Scalar code also uses packed instructions: to copy, spill and clear registers, and for signs.
fn is_packed(name: &str, raw: &iced_x86::Instruction) -> bool {
    let last = raw.op_count() - 1;
    if starts(name, &["movap", "movup", "movdq"]) {
        !matches!(
            raw.memory_base(),
            Register::None | Register::RIP | Register::RSP
        )
    } else if name.starts_with("pxor") {
        raw.op_register(last) != raw.op_register(last - 1)
    } else {
        let is_for_scalars = starts(name, &["mov", "xor", "and", "or", "unpck", "blend"]);
        (name.starts_with('p') || ends(name, &["ps", "pd"])) && !is_for_scalars
    }
}

fn starts(name: &str, parts: &[&str]) -> bool {
    parts.iter().any(|part| name.starts_with(part))
}

fn ends(name: &str, parts: &[&str]) -> bool {
    parts.iter().any(|part| name.ends_with(part))
}
