//! The pictures of the HTML report, as numbers and paths for the template.

use crate::causes::{AxisProfile, ErrorMap};
use crate::results::Report;
use crate::tensor::{element_count, unravel};
use crate::words::{bracketed, counted, short, with_commas};

const HEAT_LEVELS: u8 = 5;
const MAX_TICKS: u64 = 6;

/// A label, and its place along an axis in percent.
pub(super) type Tick = (String, f64);

pub(super) struct Heat {
    pub caption: String,
    pub width: usize,
    pub height: usize,
    /// An SVG path for each level of density, the least first.
    pub paths: Vec<String>,
    pub across: Vec<Tick>,
    pub down: Vec<Tick>,
}

/// The mismatches along one axis.
pub(super) struct Strip {
    pub axis: usize,
    pub width: usize,
    pub paths: Vec<String>,
    pub ticks: Vec<Tick>,
}

fn rounded(value: f64) -> f64 {
    (value * 100.0).round() / 100.0
}

/// At multiples of `unit` times a power of two, since tiles end there.
fn ticks(size: u64, unit: u64, label: impl Fn(u64) -> String) -> Vec<Tick> {
    let step = unit * size.div_ceil(unit * MAX_TICKS).next_power_of_two();
    (0..size).step_by(step as usize).map(|at| (label(at), rounded(at as f64 / size as f64 * 100.0))).collect()
}

/// Rows of shares, from 0 to 255, as a path for each level.
fn paths(rows: &[Vec<u8>]) -> Vec<String> {
    let mut paths = vec![String::new(); HEAT_LEVELS.into()];
    let level = |share: &u8| share.div_ceil(u8::MAX / HEAT_LEVELS);
    for (y, row) in rows.iter().enumerate() {
        let mut x = 0;
        for run in row.chunk_by(|left, right| level(left) == level(right)) {
            if let Some(path) = level(&run[0]).checked_sub(1).map(|level| &mut paths[usize::from(level)]) {
                *path += &format!("M{x} {y}h{0}v1h-{0}z", run.len());
            }
            x += run.len();
        }
    }
    paths
}

pub(super) fn heat(map: &ErrorMap, shape: &[u64]) -> Option<Heat> {
    let (width, height) = (map.heat.first()?.len(), map.heat.len());
    let has_rows =
        shape.len() > 1 && shape.last() == Some(&map.columns) && element_count(shape) == map.rows * map.columns;
    let down = match shape.iter().find(|&&size| size > 1).filter(|_| has_rows) {
        Some(first) => {
            let index = |row: u64| unravel(row, &shape[..shape.len() - 1]).into_iter().map(|at| at.to_string());
            ticks(map.rows, (map.rows / first).max(1), |row| bracketed(index(row).chain([":".to_owned()])))
        }
        None => ticks(map.rows, 1, |row| format!("flat {}", with_commas(row * map.columns))),
    };
    Some(Heat {
        caption: format!("{} of {}", counted(map.rows, "row"), with_commas(map.columns)),
        width,
        height,
        paths: paths(&map.heat),
        across: ticks(map.columns, 1, with_commas),
        down,
    })
}

pub(super) fn strip(profile: &AxisProfile) -> Strip {
    let share = |letter: char| match letter {
        '-' => 25,
        '+' => 100,
        '*' => 200,
        '#' => u8::MAX,
        _ => 0,
    };
    let shares: Vec<u8> = profile.line.chars().map(share).collect();
    // A saved report may hold any size.
    let ticks = ticks(profile.size.min(1 << 56), 1, with_commas);
    Strip { axis: profile.axis, width: shares.len(), paths: paths(&[shares]), ticks }
}

/// `rel_l2` by layer, on a logarithmic scale. Places are in percent, from the top left.
pub(super) struct Trace {
    pub layers: Vec<Layer>,
    pub decades: Vec<Tick>,
    pub names: Vec<Tick>,
}

pub(super) struct Layer {
    pub left: f64,
    pub top: f64,
    pub description: String,
    pub diverges: bool,
}

impl Trace {
    /// `None` unless the run had `--trace`.
    pub(super) fn of(report: &Report) -> Option<Self> {
        let first = report.first_divergence.as_ref()?;
        let errors: Vec<Option<f64>> = report
            .outputs
            .iter()
            .map(|output| {
                output.metric("rel_l2").map(|error| error.to_f64()).filter(|_| output.nonfinite_mismatches == 0)
            })
            .collect();
        let exponents = || errors.iter().flatten().filter(|error| error.is_normal()).map(|error| error.log10());
        // An exact layer lies on the bottom edge, and one with no finite error on the top edge.
        let lowest = exponents().reduce(f64::min).map_or(-8.0, |least| (least - 0.1).floor());
        let highest = exponents().reduce(f64::max).map_or(0.0, |most| (most + 0.1).ceil());
        let top = |exponent: f64| rounded((highest - exponent.clamp(lowest, highest)) / (highest - lowest) * 100.0);
        let left = |at: usize| rounded((at as f64 + 0.5) / errors.len() as f64 * 100.0);
        let layer = |(at, (output, error)): (usize, (&crate::results::OutputReport, &Option<f64>))| {
            let diverges = first.as_ref() == Some(&output.name);
            let figure = error.map_or(output.message.clone(), short);
            (output.compared > 0 || diverges).then(|| Layer {
                left: left(at),
                top: top(error.filter(|error| !error.is_nan()).map_or(highest, f64::log10)),
                description: format!("{}: {figure}", output.name),
                diverges,
            })
        };
        let decades =
            (lowest as i32..=highest as i32).step_by(((highest - lowest) as usize).div_ceil(MAX_TICKS as usize));
        let named = report.outputs.iter().enumerate().step_by(errors.len().div_ceil(MAX_TICKS as usize).max(1));
        Some(Self {
            layers: report.outputs.iter().zip(&errors).enumerate().filter_map(layer).collect(),
            decades: decades.map(|exponent| (format!("1e{exponent}"), top(exponent.into()))).collect(),
            names: named.map(|(at, output)| (output.name.clone(), left(at))).collect(),
        })
    }
}
