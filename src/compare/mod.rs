//! Scans a pair of tensors into statistics, which a standard turns into a verdict. Nothing here knows a file format.

mod criterion;
mod exact;
mod metrics;
mod padding;
#[cfg(test)]
mod properties;
mod record;
mod scan;
pub(crate) mod standards;
mod vector;
mod watch;
mod wide;
mod worst;

use crate::cpu::Cpu;
use crate::diagnostic::{Reason, Result};
use crate::tensor::{Region, Tensor, unravel};
use crate::words::{bracketed, counted, grouped};
pub(crate) use criterion::{Criterion, Distance, RELATIVE_FLOOR, Test};
pub(crate) use exact::{Column, Rows};
pub(crate) use metrics::Metrics;
pub use padding::Padding;
pub(crate) use record::Record;
use scan::{Path, Scan};
pub(crate) use standards::Standard;
pub(crate) use vector::{Flagger, count_set, for_each_set, restrict};
pub(crate) use watch::{Cluster, Sightings};

/// Tensors of equal length, and the part of them to compare.
#[derive(Clone)]
pub(crate) struct Pair<'a> {
    pub actual: Tensor<'a>,
    pub golden: Tensor<'a>,
    pub third_party: Option<Tensor<'a>>,
    pub region: Region<'a>,
    pub padding: Padding,
}

impl<'a> Pair<'a> {
    pub(crate) fn new(actual: Tensor<'a>, golden: Tensor<'a>) -> Self {
        Self { actual, golden, third_party: None, region: Region::default(), padding: Padding::Ignore }
    }
}

pub(crate) struct Comparison {
    pub record: Record,
    pub sightings: Sightings,
    pub metrics: Metrics,
    /// Why the output fails, if it does.
    pub breach: Option<(Reason, String)>,
}

/// Judges the pair, keeping its `top` worst elements.
pub(crate) fn compare(pair: &Pair, standard: &dyn Standard, top: usize) -> Result<Comparison> {
    let scan = Scan { pair, criterion: standard.criterion(), top, path: Path::Vector(Cpu::best()) };
    let (mut record, sightings) = scan.run()?;
    let mut judgement = standard.judge(&record);
    if judgement.borderline && record.nonfinite_mismatches == 0 {
        record = Scan { path: Path::Exact, ..scan }.run()?.0;
        judgement = standard.judge(&record);
    }
    let mut metrics = metrics::common(&record, scan.criterion.test);
    metrics.extend(judgement.metrics.into_iter().map(|(name, value)| (name.to_owned(), Some(value.into()))));

    if judgement.breach.is_some() && record.mismatches == 0 && top > 0 {
        let any_error = Criterion { bands: None, ..Criterion::new(Test::Within { atol: 0.0, rtol: 0.0 }) };
        record.worst = Scan { criterion: any_error, ..scan }.run()?.0.worst;
    }
    let breach = nonfinite_breach(&record)
        .or(judgement.breach.map(|message| (Reason::ToleranceExceeded, message)))
        .or_else(|| padding_breach(&record, pair));
    Ok(Comparison { record, sightings, metrics, breach })
}

pub(crate) fn count_mismatches(pair: &Pair, criterion: Criterion) -> Result<u64> {
    Ok(Scan { pair, criterion, top: 0, path: Path::Vector(Cpu::best()) }.run()?.0.mismatches)
}

fn nonfinite_breach(record: &Record) -> Option<(Reason, String)> {
    let others = record.mismatches - record.nonfinite_mismatches;
    let others = if others > 0 { format!(", and {} more outside tolerance", grouped(others)) } else { String::new() };
    let others = match record.cross.only_theirs_nonfinite {
        0 => others,
        theirs => format!(", which for {} is in the third party's result{others}", grouped(theirs)),
    };
    let (count, compared) = (grouped(record.nonfinite_mismatches), grouped(record.compared));
    let message = format!("{count} of {compared} with an unmatched NaN or infinity{others}");
    (record.nonfinite_mismatches > 0).then_some((Reason::NonfiniteMismatch, message))
}

fn padding_breach(record: &Record, pair: &Pair) -> Option<(Reason, String)> {
    let (position, value) = record.padding.first?;
    let (index, value) = (bracketed(unravel(position, &pair.actual.shape)), pair.actual.dtype.display(value));
    let count = counted(record.padding.count, "element");
    Some((Reason::PaddingViolated, format!("the padding is not {} in {count}; {index} holds {value}", pair.padding)))
}
