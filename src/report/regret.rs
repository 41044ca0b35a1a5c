//! The files of a simulation: a plot, and the table behind it.

use std::io::Write;
use std::path::{Path, PathBuf};

use super::{WriteError, charts, write_file};
use crate::analysis::Workload;
use crate::formats::FileNames;
use crate::simulation::Curve;

/// Gives the path of the plot.
pub fn write_regret(
    curves: &[Curve],
    workload: &Workload,
    seeds: u16,
    folder: &Path,
) -> Result<PathBuf, WriteError> {
    let stem = FileNames::default().claim(&["regret", &workload.identity.experiment]);
    let path = |extension: &str| folder.join(format!("{stem}.{extension}"));
    write_file(&path("csv"), |file| {
        let mut table = csv::Writer::from_writer(file);
        let mut points = curves.iter().flat_map(|curve| &curve.0);
        points.try_for_each(|point| table.serialize(point))?;
        table.flush()
    })?;
    let scene = charts::regret(curves, workload, seeds);
    write_file(&path("svg"), |file| file.write_all(scene.svg().as_bytes()))?;
    write_file(&path("pdf"), |file| file.write_all(&scene.pdf()?))?;
    write_file(&path("png"), |file| file.write_all(&scene.png()?))?;
    Ok(path("svg"))
}
