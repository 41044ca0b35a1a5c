//! Finds the device, and turns its limits into constraints.

use std::collections::BTreeSet;
use std::time::Duration;

use super::link::Link;
use super::protocol::{Device, Reply, Request, Trouble};
use crate::process::Limit;
use crate::space::Constraint;
use crate::space::expr::Expr;
use crate::spec::{Api, KernelSpec, Passing};
use crate::target::{Host, TargetError};
use crate::value::Value;

impl Device {
    pub fn kind(&self) -> &'static str {
        match (self.is_gpu, self.is_cpu) {
            (true, _) => "GPU",
            (_, true) => "CPU",
            _ => "accelerator",
        }
    }

    /// What tells it from the machine's other devices.
    pub fn place(&self) -> String {
        (self.address.clone()).unwrap_or_else(|| format!("{}-{}", self.platform, self.index))
    }
}

/// Asks a worker, since even listing devices runs a driver's code.
pub fn list(api: Api, host: Host) -> Result<Vec<Device>, TargetError> {
    let limit = Limit {
        timeout: Duration::MAX,
        cancel: host.cancel,
    };
    match Link::start(host)?.ask(&Request::List(api), limit) {
        Ok(Reply::Devices(devices)) => Ok(devices),
        Ok(Reply::Trouble(Trouble::Unavailable(cause))) => Err(TargetError::Device(cause)),
        _ => Err(TargetError::Device(format!(
            "the {api} driver failed while listing its devices"
        ))),
    }
}

/// One or more devices of one model: `all`, or a list with commas. Unless told, every GPU that is
/// like the first, or without any the first device.
pub fn choose(devices: &[Device], wanted: Option<&str>) -> Result<Vec<Device>, TargetError> {
    let is_alike = |a: &Device, b: &Device| (a.platform, &a.name) == (b.platform, &b.name);
    let like = |first: Device| {
        devices
            .iter()
            .filter(|other| is_alike(other, &first))
            .cloned()
            .collect()
    };
    let mut chosen: Vec<Device> = match wanted {
        None => match choose_one(devices, None)? {
            gpu if gpu.is_gpu => like(gpu),
            other => vec![other],
        },
        Some(all) if all.eq_ignore_ascii_case("all") => like(choose_one(devices, None)?),
        // A name may hold a comma.
        Some(list) => match choose_one(devices, wanted) {
            Ok(one) => vec![one],
            Err(_) => (list.split(',').map(|one| choose_one(devices, Some(one))))
                .collect::<Result<_, _>>()?,
        },
    };
    if let Some(other) = chosen.iter().find(|other| !is_alike(other, &chosen[0])) {
        return Err(TargetError::NoSuchDevice(format!(
            "`{}` and `{}` differ, so their times do not compare. Give each a run of its own",
            chosen[0].name, other.name
        )));
    }
    let mut seen = BTreeSet::new();
    chosen.retain(|device| seen.insert(device.index));
    Ok(chosen)
}

/// By index, by `PLATFORM:INDEX`, or by part of the name. Unless told, a GPU before any other.
fn choose_one(devices: &[Device], wanted: Option<&str>) -> Result<Device, TargetError> {
    let number = |text: &str| text.trim().parse::<usize>().ok();
    let by_name = |wanted: &str| {
        devices
            .iter()
            .find(|device| device.name.to_lowercase().contains(&wanted.to_lowercase()))
    };
    let chosen = match wanted {
        None => devices
            .iter()
            .find(|device| device.is_gpu)
            .or(devices.first()),
        Some(wanted) => match (
            number(wanted),
            wanted
                .split_once(':')
                .and_then(|(a, b)| number(a).zip(number(b))),
        ) {
            // A large number is a model's, as in 4090.
            (Some(index @ ..100), _) => devices.get(index),
            (_, Some(place)) => devices
                .iter()
                .find(|device| (device.platform, device.index) == place),
            _ => by_name(wanted),
        },
    };
    chosen.cloned().ok_or_else(|| {
        let present: Vec<String> = devices
            .iter()
            .enumerate()
            .map(|(at, device)| {
                format!(
                    "\n  {at} ({}:{}) {}",
                    device.platform, device.index, device.name
                )
            })
            .collect();
        TargetError::NoSuchDevice(format!(
            "there is no device `{}`. These are present:{}",
            wanted.unwrap_or_default(),
            present.concat()
        ))
    })
}

/// A size that has no value passes here, and is recorded with its cause when it is tried.
pub fn limits(spec: &KernelSpec, device: &Device) -> Vec<Constraint> {
    let slots = |exprs: &mut dyn Iterator<Item = &Expr>| -> BTreeSet<usize> {
        exprs.flat_map(Expr::slots).copied().collect()
    };
    let (launch, most, most_each) = (
        spec.launch.clone(),
        device.max_group,
        device.max_group_sizes,
    );
    let threads = Constraint::new(
        &format!("at most {most} threads in a work-group on {}", device.name),
        slots(&mut launch.local.iter()),
        move |values| {
            let Ok(Some(sizes)) = launch.local_size(values) else {
                return true;
            };
            sizes
                .iter()
                .zip(most_each)
                .all(|(size, most)| *size <= most)
                && sizes.iter().product::<usize>() <= most
        },
    );

    let arguments = spec
        .arguments
        .iter()
        .filter_map(|argument| match &argument.passing {
            Passing::Local(length) => Some((length.clone(), argument.element?.bytes())),
            _ => None,
        });
    let declared: Vec<(Expr, usize)> = arguments
        .chain(spec.local_memory.clone().map(|bytes| (bytes, 1)))
        .collect();
    let dynamic: Vec<(Expr, usize)> = spec
        .launch
        .shared_memory
        .iter()
        .map(|bytes| (bytes.clone(), 1))
        .collect();
    let used = slots(&mut declared.iter().chain(&dynamic).map(|(expr, _)| expr));
    let (most_declared, most) = (
        device.declared_local_bytes as f64,
        device.local_bytes as f64,
    );
    let memory = Constraint::new(
        &format!("at most {most} bytes of local memory on {}", device.name),
        used,
        move |values| {
            let bytes = |parts: &[(Expr, usize)]| -> f64 {
                parts
                    .iter()
                    .filter_map(|(count, each)| {
                        Some(count.eval(values).ok().and_then(Value::as_f64)? * *each as f64)
                    })
                    .sum()
            };
            bytes(&declared) <= most_declared && bytes(&declared) + bytes(&dynamic) <= most
        },
    );
    vec![threads.of_a_device(), memory.of_a_device()]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_gpu_like_the_first_is_used_unless_others_are_named() {
        let device = |(platform, index, name): (usize, usize, &str)| Device {
            platform,
            index,
            name: name.to_owned(),
            is_gpu: platform == 1,
            ..Device::default()
        };
        let devices = [(0, 0, "CPU"), (1, 0, "Big"), (1, 1, "Small"), (1, 2, "Big")].map(device);
        let chosen = |wanted| {
            choose(&devices, wanted)
                .ok()
                .map(|all| Vec::from_iter(all.iter().map(|one| one.index)))
        };
        assert_eq!(chosen(None), Some(vec![0, 2]));
        assert_eq!(chosen(Some("big")), Some(vec![0]));
        assert_eq!(chosen(Some("3, 1:0,3")), Some(vec![2, 0]));
        assert_eq!(chosen(Some("1,2")), None);
    }
}
