//! The details of one output, as lines of plain text that several formats share.

use anstyle::Style;

use super::text::page::{BOLD, Columns, PLAIN};
use crate::causes::AxisProfile;
use crate::dtype::{Dtype, Scalar};
use crate::results::{NonfiniteCounts, OutputReport};
use crate::words::{bracketed, counted, printable, with_commas};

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
    output.causes.iter().enumerate().map(|(number, cause)| {
        let extent = match output.mismatches {
            0 => String::new(),
            _ if number > 0 && cause.explains == output.causes[0].explains => String::new(),
            all if all == cause.explains => format!(" (explains all {})", with_commas(all)),
            all => format!(" (explains {} of {})", with_commas(cause.explains), with_commas(all)),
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
    let side = |nan, inf| format!("{} NaN and {} inf", with_commas(nan), with_commas(inf));
    match actual_nan + actual_inf + golden_nan + golden_inf {
        0 => "no NaN or infinity on either side".to_owned(),
        _ => format!("{} in the output, {} in the golden", side(actual_nan, actual_inf), side(golden_nan, golden_inf)),
    }
}

/// The cause first, then the elements, the histogram and the map. Empty if no value was compared and no cause found.
pub(super) fn lines(output: &OutputReport) -> impl Iterator<Item = (Style, String)> {
    let requirement = requirement(output).filter(|_| output.compared > 0).map(|line| (PLAIN, line));
    let causes = causes(output).map(|cause| (BOLD, format!("  cause: {cause}")));
    requirement.into_iter().chain(causes).chain(evidence_lines(output).into_iter().map(|line| (PLAIN, line)))
}

/// The end of what a kernel that failed wrote to its standard error.
fn stderr_label(text: &str) -> &'static str {
    if text.starts_with("Traceback") { "it raised" } else { "the end of its stderr" }
}

pub(super) fn stderr_lines(output: &OutputReport) -> Vec<String> {
    let Some(text) = &output.stderr else { return Vec::new() };
    [format!("  {}:", stderr_label(text))].into_iter().chain(text.lines().map(|line| format!("    | {line}"))).collect()
}

fn evidence_lines(output: &OutputReport) -> Vec<String> {
    let mut lines = stderr_lines(output);
    if !output.worst.is_empty() {
        lines.push(String::new());
        lines.extend(Columns::lines(&worst_rows(output), |column| column > 0));
    }
    if let Some(tallest) = output.histogram.iter().map(|bin| bin.count).max() {
        let bar = |count: u64| "#".repeat((count as f64 / tallest as f64 * 24.0).ceil() as usize);
        let bins = output.histogram.iter().filter(|bin| bin.count > 0);
        let rows: Vec<Vec<String>> =
            bins.map(|bin| vec![bin.label.clone(), with_commas(bin.count), bar(bin.count)]).collect();
        lines.extend([String::new(), format!("  errors ({}):", nonfinite(output))]);
        lines.extend(Columns::lines(&rows, |column| column == 1).into_iter().map(|line| format!("  {line}")));
    }
    if let Some(map) = &output.map {
        let size = format!("{} of {}", counted(map.rows, "row"), with_commas(map.columns));
        lines.extend([String::new(), format!("  where, in {size} (. none, - few, + some, * most, # all):")]);
        lines.extend(map.lines.iter().map(|line| format!("    {line}")));
        let row = |axis: &AxisProfile| {
            vec![
                format!("axis {}", axis.axis),
                format!("0 to {}", with_commas(axis.size.saturating_sub(1))),
                axis.line.clone(),
            ]
        };
        let rows: Vec<Vec<String>> = map.axes.iter().map(row).collect();
        lines.extend((!rows.is_empty()).then(|| [String::new(), "  uneven along:".to_owned()]).into_iter().flatten());
        lines.extend(Columns::lines(&rows, |_| false).into_iter().map(|line| format!("  {line}")));
    }
    lines
}

/// [`lines`] as one printable text, with any warnings.
pub(super) fn text(output: &OutputReport) -> String {
    let warnings = output.warnings.iter().map(|warning| format!("warning[{}]: {}", warning.code, warning.message));
    lines(output)
        .map(|(_, line)| line)
        .chain(warnings)
        .map(|line| printable(&line).into_owned())
        .collect::<Vec<_>>()
        .join("\n")
}
