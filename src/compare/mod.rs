//! Scans a pair of tensors into statistics, which a standard turns into a verdict. Nothing here knows a file format.

mod bias;
mod binades;
mod criterion;
mod exact;
mod metrics;
mod padding;
mod pair;
mod pass_checks;
#[cfg(test)]
mod properties;
mod record;
mod scan;
pub(crate) mod standards;
mod test;
mod vector;
mod wide_float;

mod worst;

use crate::cpu::Cpu;
use crate::diagnostic::{Reason, Result};
use crate::tensor::unravel;
use crate::words::{bracketed, counted, with_commas};
pub(crate) use bias::Lean;
pub(crate) use criterion::{Criterion, Distance};
pub(crate) use exact::{Block, OperandBlock};
pub(crate) use metrics::{Metrics, small_error_share};
pub use padding::Padding;
pub(crate) use pair::Pair;
pub(crate) use pass_checks::{Cluster, PassChecks};
pub(crate) use record::Record;
pub(crate) use scan::Observer;
use scan::{Scan, ScanPath};
pub(crate) use standards::Standard;
pub(crate) use test::{LinearBound, Test};
pub(crate) use vector::{MismatchFlagger, count_set, for_each_set, restrict};

pub(crate) struct Comparison {
    pub record: Record,
    pub pass_checks: PassChecks,
    pub metrics: Metrics,
    /// Why the output fails, if it does.
    pub violation: Option<(Reason, String)>,
}

/// Judges the pair, keeping its `top` worst elements.
pub(crate) fn compare(pair: &Pair, standard: &dyn Standard, top: usize) -> Result<Comparison> {
    Ok(compare_observed(pair, standard, top, &())?.0)
}

pub(crate) fn compare_observed<O: Observer>(
    pair: &Pair,
    standard: &dyn Standard,
    top: usize,
    observer: &O,
) -> Result<(Comparison, O::Output)> {
    let scan = Scan { pair, criterion: standard.criterion(), top, path: ScanPath::Vector(Cpu::best()) };
    let (mut record, pass_checks, observed) = scan.run_observed(observer)?;
    let mut judgement = standard.judge(&record);
    if judgement.borderline && record.nonfinite_mismatches == 0 {
        record = Scan { path: ScanPath::Exact, ..scan }.run()?.0;
        judgement = standard.judge(&record);
    }
    let mut metrics = metrics::common(&record, scan.criterion.test);
    metrics.extend(judgement.metrics.into_iter().map(|(name, value)| (name.to_owned(), Some(value.into()))));

    if judgement.violation.is_some() && record.mismatches == 0 && top > 0 {
        let any_error = Criterion::new(judgement.deciding.unwrap_or(Test::within(0.0, 0.0)));
        record.worst = Scan { criterion: any_error, ..scan }.run()?.0.worst;
    }
    let violation = nonfinite_violation(&record)
        .or(judgement.violation.map(|message| (Reason::ToleranceExceeded, message)))
        .or_else(|| padding_violation(&record, pair));
    Ok((Comparison { record, pass_checks, metrics, violation }, observed))
}

/// The record alone, with a few of the worst elements.
pub(crate) fn scan(pair: &Pair, criterion: Criterion) -> Result<Record> {
    Ok(Scan { pair, criterion, top: 16, path: ScanPath::Vector(Cpu::best()) }.run()?.0)
}

pub(crate) fn count_mismatches(pair: &Pair, criterion: Criterion) -> Result<u64> {
    Ok(Scan { pair, criterion, top: 0, path: ScanPath::Vector(Cpu::best()) }.run()?.0.mismatches)
}

/// A second scan, for a standard that tests no single element: where do the elements lie that fail this test?
pub(crate) fn find_clusters(pair: &Pair, test: Test) -> Result<(Record, PassChecks)> {
    let criterion = Criterion { allowed_share: 1.0, ..Criterion::new(test) };
    Scan { pair, criterion, top: 0, path: ScanPath::Vector(Cpu::best()) }.run()
}

fn nonfinite_violation(record: &Record) -> Option<(Reason, String)> {
    let others = record.mismatches - record.nonfinite_mismatches;
    let others =
        if others > 0 { format!(", and {} more outside tolerance", with_commas(others)) } else { String::new() };
    let others = match record.cross.only_third_party_nonfinite {
        0 => others,
        theirs => format!(", which for {} is in the third party's result{others}", with_commas(theirs)),
    };
    let (count, compared) = (with_commas(record.nonfinite_mismatches), with_commas(record.compared));
    let message = format!("{count} of {compared} with an unmatched NaN or infinity{others}");
    (record.nonfinite_mismatches > 0).then_some((Reason::NonfiniteMismatch, message))
}

fn padding_violation(record: &Record, pair: &Pair) -> Option<(Reason, String)> {
    let (position, value) = record.padding.first?;
    let (index, value) = (bracketed(unravel(position, &pair.actual.shape)), pair.actual.dtype.display(value));
    let count = counted(record.padding.count, "element");
    Some((Reason::PaddingViolated, format!("the padding is not {} in {count}; {index} holds {value}", pair.padding)))
}
