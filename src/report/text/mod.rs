//! What each command prints for people, and the page that they all print on.

pub(crate) mod comparison;
pub(crate) mod eval;
pub(crate) mod explain;
pub(crate) mod generate;
pub(crate) mod lint;
pub(crate) mod pad;
pub(super) mod page;
pub(super) mod run;
pub(crate) mod shape;
pub(crate) mod show;
mod snippet;

use crate::results::Report;
pub(crate) use page::TextStyle;
use page::{MAX_DIAGNOSTICS, Page};

/// For `compare`, `check`, `run` and `merge`.
pub(crate) fn results(report: &Report, style: TextStyle) -> String {
    if report.command == "run" { run::text(report, style) } else { comparison::text(report, style) }
}

/// For a command with nothing to show but its diagnostics.
pub(crate) fn diagnostics_only<Output>(report: &Report<Output>, style: TextStyle) -> String {
    let mut page = Page::new(style);
    page.diagnostics(&report.diagnostics, report.strict, MAX_DIAGNOSTICS);
    page.finish()
}
