//! What the features need to know of a machine instruction, whatever the architecture.

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Instruction {
    pub address: u64,
    pub flow: Flow,
    /// A bit for each [`Kind`].
    kinds: u8,
}

/// Where control goes next.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Flow {
    Next,
    Call,
    Jump(u64),
    /// To the target, or else on.
    Branch(u64),
    IndirectJump,
    Stop,
}

/// An instruction may be of several kinds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Load,
    Store,
    Branch,
    Call,
    Float,
    Vector,
    Multiply,
    Divide,
}

impl Kind {
    /// Each with its name in features, and what its instructions do.
    pub const ALL: [(Kind, &str, &str); 8] = [
        (Kind::Load, "load", "read memory"),
        (Kind::Store, "store", "write memory"),
        (Kind::Branch, "branch", "branch on a condition"),
        (Kind::Call, "call", "call a function"),
        (Kind::Float, "float", "compute in floating point"),
        (Kind::Vector, "vector", "work on packed values"),
        (Kind::Multiply, "multiply", "multiply"),
        (Kind::Divide, "divide", "divide or take a root"),
    ];
}

impl Instruction {
    pub fn new(address: u64, flow: Flow) -> Self {
        let plain = Instruction {
            address,
            flow,
            kinds: 0,
        };
        plain
            .with(Kind::Branch, matches!(flow, Flow::Branch(_)))
            .with(Kind::Call, matches!(flow, Flow::Call))
    }

    pub fn with(mut self, kind: Kind, holds: bool) -> Self {
        self.kinds |= u8::from(holds) << kind as u8;
        self
    }

    pub fn is(&self, kind: Kind) -> bool {
        self.kinds >> kind as u8 & 1 == 1
    }
}
