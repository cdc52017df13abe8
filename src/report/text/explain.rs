//! What `explain` prints for people.

use super::page::{BOLD, Columns, DIM, Page, TextStyle};
use crate::manual::Topic;
use crate::results::Report;

const LINE_WIDTH: usize = 100;

pub(crate) fn index(report: &Report<Topic>, style: TextStyle) -> String {
    let mut page = Page::new(style);
    for section in report.outputs.chunk_by(|left, right| left.section == right.section) {
        page.gap();
        page.styled(&[(BOLD, section[0].section)]);
        let rows: Vec<Vec<String>> =
            section.iter().map(|topic| vec![topic.name.clone(), topic.summary().to_owned()]).collect();
        Columns::lines(&rows, |_| false).iter().for_each(|line| page.line(line));
    }
    page.finish()
}

pub(crate) fn entries(report: &Report<Topic>, style: TextStyle) -> String {
    let mut page = Page::new(style);
    for topic in &report.outputs {
        page.gap();
        page.styled(&[(BOLD, &topic.name), (DIM, &format!("  ({})", topic.section))]);
        for paragraph in topic.prose.split("\n\n") {
            page.gap();
            for line in textwrap::wrap(paragraph, LINE_WIDTH) {
                page.line(&line);
            }
        }
        if let Some(table) = &topic.table {
            page.gap();
            page.line(&format!("{} by output dtype:", table.header));
            // Either cell can be most of a line long, so each gets its own.
            for (dtypes, text) in &table.rows {
                page.line(&format!("  {dtypes}:"));
                page.line(&format!("      {text}"));
            }
        }
    }
    page.finish()
}
