//! How many evaluations the search needs to come within 5% of each input's optimum, when inputs
//! learn from one another and when each is searched by itself.
//!
//!     cargo bench --bench neighbours                  # three simulated families of 15 inputs
//!     cargo bench --bench neighbours -- SPEC DATA     # the records of a full search of SPEC
//!
//! `JOBS=16` keeps that many trials out at a time, as that many builders do.

mod family;
mod measure;
mod simulated;

use std::error::Error;

use family::Family;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments = Vec::from_iter(std::env::args().skip(1).filter(|word| word != "--bench"));
    let families = match &arguments[..] {
        [] => simulated::ALL
            .iter()
            .map(Family::simulated)
            .collect::<Result<_, _>>()?,
        [spec, data] => vec![Family::recorded(spec.as_ref(), data.as_ref())?],
        _ => return Err("expected no arguments, or a spec and its records".into()),
    };
    let jobs = std::env::var("JOBS").map_or(Ok(1), |jobs| jobs.parse())?;
    families
        .iter()
        .for_each(|family| measure::compare(family, jobs));
    Ok(())
}
