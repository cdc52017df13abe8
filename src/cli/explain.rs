use super::session::{PlainFormat, Session};
use crate::diagnostic::{Error, Result, Verdict, nearest};
use crate::manual::{Topic, topics};
use crate::report::terminal::{BOLD, Columns, DIM, Look, Page};
use crate::suite::Report;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  specchk explain
  specchk explain mix_tolerance
  specchk explain weak_tolerance")]
pub(super) struct Args {
    /// A standard, preset, cause, warning, reason or rule id [default: list them all]
    name: Option<String>,
    /// What to print
    #[arg(long, value_enum, default_value = "text", ignore_case = true)]
    format: PlainFormat,
}

const LINE_WIDTH: usize = 100;

impl Args {
    pub(super) fn run(&self, session: &Session) -> Verdict {
        let report = self.look_up().map(|topics| Report::new("explain", session.strict, topics, Vec::new()));
        session.print_plain(
            self.format,
            &session.conclude("explain", report),
            if self.name.is_some() { entries } else { index },
        )
    }

    fn look_up(&self) -> Result<Vec<Topic>> {
        let (all, Some(name)) = (topics(), &self.name) else { return Ok(topics()) };
        let found: Vec<Topic> = all.iter().filter(|topic| topic.answers_to(name)).cloned().collect();
        if !found.is_empty() {
            return Ok(found);
        }
        let names = all.iter().flat_map(|topic| [topic.name.as_str()].into_iter().chain(topic.name.rsplit('.').next()));
        let fix = nearest(name, names)
            .map_or("`specchk explain` lists every name".to_owned(), |near| format!("did you mean `{near}`?"));
        Err(Error::usage(format!("there is no entry for `{name}`")).with_fix(fix))
    }
}

fn index(report: &Report<Topic>, look: Look) -> String {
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

fn entries(report: &Report<Topic>, look: Look) -> String {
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
