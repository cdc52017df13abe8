//! What `pad` prints when it writes files.

use super::terminal::{Look, Page};
use crate::suite::Report;
use crate::suite::pad::Made;
use crate::words::bracketed;

pub(crate) fn text(report: &Report<Made>, look: Look) -> String {
    let mut page = Page::new(look);
    for made in report.outputs.iter().filter(|_| !look.quiet) {
        let file = made.file.as_deref().unwrap_or_default();
        page.line(&format!("wrote {}{} to {file}", made.dtype, bracketed(&made.shape)));
    }
    page.finish()
}
