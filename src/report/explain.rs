//! What `explain` prints for people.

use super::terminal::{BOLD, Columns, DIM, Look, Page};
use crate::manual::Topic;
use crate::suite::Report;

const LINE_WIDTH: usize = 100;

pub(crate) fn index(report: &Report<Topic>, look: Look) -> String {
    let mut page = Page::new(look);
    for section in report.outputs.chunk_by(|left, right| left.section == right.section) {
        page.gap();
        page.styled(&[(BOLD, section[0].section)]);
        let rows: Vec<Vec<String>> =
            section.iter().map(|topic| vec![topic.name.clone(), topic.summary().to_owned()]).collect();
        Columns::lines(&rows, |_| false).iter().for_each(|line| page.line(line));
    }
    page.finish()
}

pub(crate) fn entries(report: &Report<Topic>, look: Look) -> String {
    let mut page = Page::new(look);
    for topic in &report.outputs {
        page.gap();
        page.styled(&[(BOLD, &topic.name), (DIM, &format!("  ({})", topic.section))]);
        for paragraph in topic.text.split("\n\n") {
            page.gap();
            if let Some(header) = paragraph.lines().next().and_then(|line| line.strip_prefix('|')) {
                page.line(&format!("{} by output dtype:", header.split('|').nth(1).unwrap_or_default().trim()));
                // Either cell can be most of a line long, so each gets its own.
                for row in paragraph.lines().skip(2) {
                    let (dtypes, text) = row.trim_matches(['|', ' ']).split_once(" | ").unwrap_or_default();
                    page.line(&format!("  {dtypes}:"));
                    page.line(&format!("      {text}"));
                }
            } else {
                textwrap::wrap(paragraph, LINE_WIDTH).iter().for_each(|line| page.line(line));
            }
        }
    }
    page.finish()
}
