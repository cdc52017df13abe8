//! What `gen` prints for people.

use std::path::Path;

use super::page::{Columns, MAX_DIAGNOSTICS, Page, TextStyle};
use crate::commands::generate::GeneratedCase;
use crate::diagnostic::Verdict;
use crate::results::Report;
use crate::words::{DisplayEscaped, counted, with_commas};

/// A line for each folder that was written, or else for each case.
pub(crate) fn text(report: &Report<GeneratedCase>, style: TextStyle) -> String {
    let mut page = Page::new(style);
    let made: Vec<&GeneratedCase> =
        report.outputs.iter().filter(|case| case.verdict == Verdict::Pass && !style.quiet).collect();
    let parent = |case: &GeneratedCase| Some(Path::new(case.folder.as_ref()?).parent()?.display_escaped());
    for cases in made.chunk_by(|left, right| parent(left) == parent(right)) {
        if let Some(folder) = parent(cases[0]) {
            page.line(&format!("wrote {} to {folder}", counted(cases.len() as u64, "case")));
            continue;
        }
        let row = |case: &&GeneratedCase| {
            let error =
                case.raises_error.as_ref().map(|kind| format!(" (must be rejected: {kind})")).unwrap_or_default();
            vec![case.case.clone(), case.title.clone().unwrap_or_default() + &error.replace(": )", ")")]
        };
        let rows: Vec<Vec<String>> = cases.iter().map(row).collect();
        let columns = Columns::of(&rows, |_| false);
        rows.iter().for_each(|row| page.line(&columns.join(row, 0)));
    }
    page.diagnostics(&report.diagnostics, report.strict, MAX_DIAGNOSTICS);
    let failed = report.summary.error;
    let rest = if failed > 0 { format!(", and {} that could not be made", with_commas(failed)) } else { String::new() };
    page.conclude(report, &(counted(report.summary.pass, "case") + &rest))
}
