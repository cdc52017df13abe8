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
            if paragraph.starts_with('|') {
                let cells = |line: &str| line.trim_matches(['|', ' ']).split(" | ").map(str::to_owned).collect();
                let rows: Vec<Vec<String>> =
                    paragraph.lines().filter(|line| !line.starts_with("|-")).map(cells).collect();
                Columns::lines(&rows, |_| false).iter().for_each(|line| page.line(line));
            } else {
                textwrap::wrap(paragraph, LINE_WIDTH).iter().for_each(|line| page.line(line));
            }
        }
    }
    page.finish()
}
