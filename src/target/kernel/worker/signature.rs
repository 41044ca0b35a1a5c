//! Holds the spec's arguments against the kernel's parameters. A driver takes any bytes of the
//! right size, and CUDA any list of them, so a slip would give noise or a crash.

use crate::spec::{Api, Comparison, Element, Memory};
use crate::store::Status;
use crate::target::kernel::driver::{Parameter, Place};
use crate::target::kernel::protocol::{Buffer, Call, Job, Passed, Trouble};

const POINTER_BYTES: usize = 8;

pub fn check(parameters: &[Parameter], call: &Call, job: &Job) -> Result<(), Trouble> {
    let given = as_parameters(call, job);
    if parameters.len() != given.len() {
        let names = Vec::from_iter(parameters.iter().filter_map(Parameter::name)).join(", ");
        let names = format!(" ({names})").replace(" ()", "");
        let (takes, gives) = (parameters.len(), given.len());
        let message =
            format!("the kernel takes {takes} arguments{names}, and the spec gives {gives}");
        return Err(Trouble::failed(Status::Invalid, message));
    }
    for (number, (parameter, (name, passed))) in (1..).zip(parameters.iter().zip(given)) {
        if let Some(what) = misfit(parameter, passed, &job.dataset.buffers) {
            let message =
                format!("argument {number}, `{name}`, is {what}, and the kernel takes {parameter}");
            return Err(Trouble::failed(Status::Invalid, message));
        }
    }
    Ok(())
}

/// What may be meant, and is more often a slip.
pub fn doubts(parameters: &[Parameter], call: &Call, job: &Job) -> Vec<String> {
    let doubt = |(parameter, (name, passed)): (&Parameter, (&str, &Passed))| {
        let Parameter::Declared {
            name: own, element, ..
        } = parameter
        else {
            return None;
        };
        if own != name && parameters.iter().any(|other| other.name() == Some(name)) {
            return Some(format!(
                "arguments go by their order, so the spec's `{name}` is the kernel's `{own}`"
            ));
        }
        let Passed::Buffer(at) = passed else {
            return None;
        };
        let given = &job.dataset.buffers[*at];
        (given.comparison != Comparison::Nothing && !is_alike(given.element, (*element)?)).then(
            || {
                format!(
                    "`{name}` is a buffer of {}, and the kernel takes {parameter}",
                    given.element.name()
                )
            },
        )
    };
    let pairs = parameters.iter().zip(as_parameters(call, job));
    pairs.filter_map(doubt).collect()
}

fn as_parameters<'a>(call: &'a Call, job: &Job) -> Vec<(&'a str, &'a Passed)> {
    let is_a_variable = |passed: &Passed| matches!(passed, Passed::Buffer(at) if job.dataset.buffers[*at].memory == Memory::Constant);
    let arguments = call.arguments.iter();
    arguments
        .filter(|(_, passed)| job.api == Api::OpenCl || !is_a_variable(passed))
        .map(|(name, passed)| (name.as_str(), passed))
        .collect()
}

/// What is passed, unless the parameter can take it.
fn misfit(parameter: &Parameter, passed: &Passed, buffers: &[Buffer]) -> Option<String> {
    let fits = match (parameter, passed) {
        (Parameter::Unknown, _) => true,
        (Parameter::Bytes(size), Passed::Scalar(bytes, _)) => *size == bytes.len(),
        (Parameter::Bytes(size), _) => *size == POINTER_BYTES,
        (Parameter::Declared { place, element, .. }, passed) => match (place, passed) {
            (Place::Value, Passed::Scalar(_, given)) => {
                element.is_none_or(|taken| is_alike(*given, taken))
            }
            (Place::Buffer, Passed::Buffer(at)) => {
                element.is_none_or(|taken| is_buffer_of(&buffers[*at], taken))
            }
            // A null pointer.
            (Place::Buffer, Passed::Scalar(bytes, _)) => bytes[..] == [0; POINTER_BYTES],
            (place, passed) => matches!((place, passed), (Place::Local, Passed::LocalBytes(_))),
        },
    };
    (!fits).then(|| match passed {
        Passed::Scalar(_, element) => format!("a scalar of {}", element.name()),
        Passed::LocalBytes(_) => "local memory".to_owned(),
        Passed::Buffer(at) => format!("a buffer of {}", buffers[*at].element.name()),
    })
}

/// Signs do not count, and where there is no `half`, its bits go in a `ushort`.
fn is_alike(given: Element, taken: Element) -> bool {
    given.bytes() == taken.bytes() && (given.is_float() == taken.is_float() || given.bytes() == 2)
}

/// Kernels read integers as wider ones and as bits, and use a scratch buffer as they like.
fn is_buffer_of(given: &Buffer, taken: Element) -> bool {
    let are_floats = given.element.is_float() && taken.is_float();
    given.element == taken || !are_floats || given.comparison == Comparison::Nothing
}
