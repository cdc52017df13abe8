//! What `pad` prints when it writes files.

use super::page::{Page, TextStyle};
use crate::commands::pad::PaddedArray;
use crate::results::Report;
use crate::words::bracketed;

pub(crate) fn text(report: &Report<PaddedArray>, style: TextStyle) -> String {
    let mut page = Page::new(style);
    for made in report.outputs.iter().filter(|_| !style.quiet) {
        let file = made.file.as_deref().unwrap_or_default();
        page.line(&format!("wrote {}{} to {file}", made.dtype, bracketed(&made.shape)));
    }
    page.finish()
}
