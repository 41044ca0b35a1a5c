//! The metric against the size of the input: tuned for each, the best for all, and the baseline.

use super::axis::{Axis, Plot};
use super::*;
use crate::analysis::{Reaction, Sweep};
use crate::store::Record;
use crate::value::Name;

const FIXED: Colour = Colour::hex(0xe69f00);
const SHAPE: Style = Style::NOTE.sized(7.0);

/// Shapes are named along the axis up to this many.
const MOST_NAMED: usize = 40;

pub fn against_size(sweep: &Sweep) -> Option<Scene> {
    let quantity = Quantity::of(sweep)?;
    let tuned = sweep.workloads.iter().map(|workload| {
        let best = workload.costs().min_by(|a, b| a.1.total_cmp(&b.1));
        best.map(|(reaction, _)| reaction)
    });
    let baseline = (sweep.workloads.iter())
        .map(|workload| workload.reaction(workload.answer.as_ref()?.baseline));
    let (fixed_name, fixed) = best_fixed(sweep).unzip();
    let series = [
        baseline.collect(),
        fixed.unwrap_or_default(),
        tuned.collect(),
    ];
    let series = series.map(|reactions: Vec<Option<&Reaction>>| {
        let value = |reaction: &Reaction| reaction.cost().and(quantity.value(reaction.record));
        let values = reactions.into_iter().enumerate();
        Vec::from_iter(values.filter_map(|(at, reaction)| Some((at, value(reaction?)?))))
    });
    series[2].get(1)?;

    let (varying, count) = (sweep.varying(), sweep.workloads.len());
    let title = names::input_title(sweep, &varying);
    let sizes: Option<Vec<f64>> = match varying[..] {
        [only] => sweep
            .workloads
            .iter()
            .map(|w| w.inputs()[only].1.as_f64())
            .collect(),
        _ => None,
    };
    let values = series.iter().flatten().map(|(_, value)| *value);
    let plot = Plot {
        area: AREA,
        x: match &sizes {
            Some(sizes) => Axis::spanning(&title, sizes.iter().copied(), 1.0),
            None => Axis::of_names("", [], count as f64),
        },
        y: match quantity {
            Quantity::Time => Axis::of_times(values),
            Quantity::Metric(name) => Axis::spanning(&name, values, 1.0),
        },
    };
    let x = |at: usize| sizes.as_ref().map_or(at as f64 + 0.5, |sizes| sizes[at]);
    // Files and other texts have no size that is known here.
    let has_sizes = sweep
        .workloads
        .iter()
        .any(|w| w.size() != sweep.workloads[0].size());
    let (against, order) = match has_sizes {
        true => ("against size", ", in order of size"),
        false => ("on each input", ""),
    };
    let mut scene = Scene::new(&format!("{} {against}", quantity.name()));
    plot.frame(&mut scene);
    if sizes.is_none() {
        for at in (0..count).step_by(count.div_ceil(MOST_NAMED)) {
            let name = SHAPE.shorten(&names::inputs(sweep.workloads[at], &varying), 120.0);
            let under = (plot.at(x(at), 0.0).0, AREA.bottom() + 5.0);
            scene.upright_text(&name, under, Anchor::End, SHAPE);
        }
        let under = (AREA.centre().0, scene.extent().bottom() + 10.0);
        scene.text(
            &format!("{title}{order}"),
            under,
            Anchor::Middle,
            Style::LABEL,
        );
    }
    let pens = [
        (BASELINE_LINE, BASELINE),
        (Pen::new(FIXED, 2.6), FIXED),
        (Pen::new(BEST, 1.1), BEST),
    ];
    // The widest line goes first, since two may coincide.
    for (points, (pen, colour)) in [1, 0, 2].map(|at| (&series[at], pens[at])) {
        let points = Vec::from_iter(points.iter().map(|(at, value)| plot.at(x(*at), *value)));
        scene.lines(
            Vec::from_iter((points.len() > 1).then(|| points.clone())),
            pen,
        );
        scene.dots(points, dot_size(3 * count), colour);
    }
    let legend = [
        Some((Swatch::Line(pens[2].0), "tuned for each input")),
        fixed_name
            .as_ref()
            .map(|_| (Swatch::Line(pens[1].0), "best fixed")),
        series[0]
            .first()
            .map(|_| (Swatch::Line(pens[0].0), "baseline")),
    ];
    add_legend(&mut scene, &legend);
    let fixed = fixed_name.map(|name| format!(" The best fixed configuration is {name}."));
    scene.head(&format!(
        "{}.{}",
        names::sweep(&sweep.identity),
        fixed.unwrap_or_default()
    ));
    Some(scene)
}

/// Of the configurations that have a time on the most inputs, the best by geometric mean.
fn best_fixed<'w, 'a>(sweep: &Sweep<'w, 'a>) -> Option<(String, Vec<Option<&'w Reaction<'a>>>)> {
    let choices = sweep.leaders(|_, _| true);
    let rows = Vec::from_iter(sweep.workloads.iter().map(|w| sweep.reactions(w, &choices)));
    let least = Vec::from_iter(sweep.workloads.iter().map(|w| w.least_cost()));
    let standing = |choice: usize| {
        let losses = (rows.iter().zip(&least))
            .filter_map(|(row, least)| Some((row[choice]?.cost()? / least).ln()));
        (losses.clone().count(), -losses.sum::<f64>())
    };
    let standings = (0..choices.len()).map(|choice| (standing(choice), choice));
    let (_, best) = standings.max_by(|(a, _), (b, _)| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)))?;
    Some((
        sweep.describe(&choices[best]),
        rows.iter().map(|row| row[best]).collect(),
    ))
}

#[derive(Clone, Copy)]
enum Quantity {
    Time,
    Metric(Name),
}

impl Quantity {
    /// The objective; or else a rate such as GFLOPS, which compares better across sizes than the
    /// time does. A rate is known by being inversely proportional to the time.
    fn of(sweep: &Sweep) -> Option<Self> {
        let timed = sweep
            .workloads
            .iter()
            .max_by_key(|w| w.reactions.len())?
            .timed();
        let (first, first_s) = timed.clone().next()?;
        let is_rate = |name: &Name| {
            let work = |(reaction, time): (&Reaction, f64)| {
                Some(time * Quantity::Metric(*name).value(reaction.record)?)
            };
            let ratios = timed
                .clone()
                .map(|other| Some(work(other)? / work((first, first_s))?));
            timed.clone().any(|(_, time)| time != first_s)
                && ratios
                    .into_iter()
                    .all(|ratio| ratio.is_some_and(|r| (r - 1.0).abs() < 1e-3))
        };
        let mut metrics = first
            .record
            .dimensions
            .metrics
            .iter()
            .map(|(name, _)| *name);
        let objective = first.record.objective.map(|objective| objective.name);
        Some(
            objective
                .or_else(|| metrics.find(is_rate))
                .map_or(Quantity::Time, Quantity::Metric),
        )
    }

    fn name(self) -> &'static str {
        match self {
            Quantity::Time => "Time",
            Quantity::Metric(name) => name.as_str(),
        }
    }

    fn value(self, record: &Record) -> Option<f64> {
        let Quantity::Metric(name) = self else {
            return record.typical_s();
        };
        let metric = record
            .dimensions
            .metrics
            .iter()
            .find(|(own, _)| *own == name);
        record.objective_value().or(metric.map(|(_, value)| *value))
    }
}
