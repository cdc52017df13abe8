//! What `eval` prints for people.

use super::page::{MAX_DIAGNOSTICS, Page, TextStyle};
use crate::commands::eval::EvaluatedOutput;
use crate::results::Report;
use crate::tensor::element_count;
use crate::words::{bracketed, comma_list};

pub(crate) fn text(report: &Report<EvaluatedOutput>, style: TextStyle) -> String {
    let mut page = Page::new(style);
    for output in report.outputs.iter().filter(|_| !style.quiet) {
        let tensor = format!("{}{}", output.dtype, bracketed(&output.shape));
        let more =
            (element_count(&output.shape) > output.preview.len() as u64).then(|| "... (-o saves them all)".to_owned());
        page.line(&match &output.file {
            Some(file) => format!("wrote {} as {tensor} to {file}", output.name),
            None => format!(
                "{}  {tensor}  {}",
                output.name,
                comma_list(output.preview.iter().map(ToString::to_string).chain(more))
            ),
        });
    }
    page.diagnostics(&report.diagnostics, report.strict, MAX_DIAGNOSTICS);
    page.finish()
}
