//! The full story of one output, as lines of plain text that several formats share.

use super::terminal::Columns;
use crate::dtype::{Dtype, Scalar};
use crate::suite::{NonfiniteCounts, OutputReport};
use crate::words::{bracketed, counted, grouped, printable};

/// `float16[512, 1000]`.
pub(super) fn type_of(output: &OutputReport) -> String {
    output
        .dtype
        .zip(output.shape.as_ref())
        .map(|(dtype, shape)| format!("{dtype}{}", bracketed(shape)))
        .unwrap_or_default()
}

/// Where each dtype came from that its file does not state.
pub(super) fn inferred_dtypes(output: &OutputReport) -> Option<String> {
    let note = |side: &str, dtype: Option<Dtype>, source: &Option<String>| {
        Some(format!("{side} {} from {}", dtype?, source.as_ref()?))
    };
    let notes = [
        note("dtype", output.dtype, &output.dtype_source),
        note("golden's", output.golden_dtype, &output.golden_dtype_source),
    ];
    Some(notes.into_iter().flatten().collect::<Vec<_>>().join(", ")).filter(|notes| !notes.is_empty())
}

pub(super) fn requirement(output: &OutputReport) -> Option<String> {
    let (requirement, source) = (output.requirement.as_ref()?, output.tolerance_source.as_ref()?);
    Some(format!("`{}` {requirement}  ({source})", output.title()))
}

pub(super) fn causes(output: &OutputReport) -> impl Iterator<Item = String> {
    output.causes.iter().map(|cause| {
        let extent = match output.mismatches {
            0 => String::new(),
            all if all == cause.explains => format!(" (explains all {})", grouped(all)),
            all => format!(" (explains {} of {})", grouped(cause.explains), grouped(all)),
        };
        format!("{}{extent}", cause.message)
    })
}

/// A header, and then a row for each of the worst elements.
pub(super) fn worst_rows(output: &OutputReport) -> Vec<Vec<String>> {
    let has_allowance = output.worst.iter().any(|miss| miss.allowed.is_some());
    let value = |dtype: Option<Dtype>, value: Scalar| dtype.unwrap_or(Dtype::Float64).display(value);
    let figure = |figure: Option<Scalar>| figure.map_or("-".to_owned(), Scalar::short);
    let rows = output.worst.iter().map(|miss| {
        [
            bracketed(&miss.index),
            value(output.dtype, miss.actual),
            value(output.golden_dtype, miss.golden),
            figure(miss.error),
            figure(miss.allowed),
        ]
    });
    let header = ["index", "out", "golden", "error", "allowed"].map(str::to_owned);
    [header].into_iter().chain(rows).map(|row| row[..4 + usize::from(has_allowance)].to_vec()).collect()
}

pub(super) fn nonfinite(output: &OutputReport) -> String {
    let NonfiniteCounts { actual_nan, actual_inf, golden_nan, golden_inf } = output.nonfinite_counts;
    let side = |nan, inf| format!("{} NaN and {} inf", grouped(nan), grouped(inf));
    match actual_nan + actual_inf + golden_nan + golden_inf {
        0 => "no NaN or infinity on either side".to_owned(),
        _ => format!("{} in the output, {} in the golden", side(actual_nan, actual_inf), side(golden_nan, golden_inf)),
    }
}

/// The cause first, then the elements, the histogram and the map. Empty if no value was compared and no cause found.
pub(super) fn lines(output: &OutputReport) -> Vec<String> {
    let mut lines: Vec<String> = requirement(output).filter(|_| output.compared > 0).into_iter().collect();
    lines.extend(causes(output).map(|cause| format!("  cause: {cause}")));
    if !output.worst.is_empty() {
        lines.push(String::new());
        lines.extend(Columns::lines(&worst_rows(output), |column| column > 0));
    }
    if let Some(tallest) = output.histogram.iter().map(|bin| bin.count).max() {
        let bar = |count: u64| "#".repeat((count as f64 / tallest as f64 * 24.0).ceil() as usize);
        let bins = output.histogram.iter().filter(|bin| bin.count > 0);
        let rows: Vec<Vec<String>> =
            bins.map(|bin| vec![bin.label.clone(), grouped(bin.count), bar(bin.count)]).collect();
        lines.extend([String::new(), format!("  errors ({}):", nonfinite(output))]);
        lines.extend(Columns::lines(&rows, |column| column == 1).into_iter().map(|line| format!("  {line}")));
    }
    if let Some(map) = &output.map {
        let size = format!("{} of {}", counted(map.rows, "row"), grouped(map.columns));
        lines.extend([String::new(), format!("  where, in {size} (. none, - few, + some, * most, # all):")]);
        lines.extend(map.lines.iter().map(|line| format!("    {line}")));
    }
    lines
}

/// [`lines`] as one printable text, with any warnings.
pub(super) fn text(output: &OutputReport) -> String {
    let warnings = output.warnings.iter().map(|warning| format!("warning[{}]: {}", warning.code, warning.message));
    lines(output).into_iter().chain(warnings).map(|line| printable(&line).into_owned()).collect::<Vec<_>>().join("\n")
}
