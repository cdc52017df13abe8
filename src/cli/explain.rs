use super::invocation::{Invocation, PlainFormat};
use crate::diagnostic::Verdict;
use crate::manual::{look_up, topics};
use crate::report::text::explain::{entries, index};
use crate::results::Report;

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

impl Args {
    pub(super) fn run(&self, invocation: &Invocation) -> Verdict {
        let found = self.name.as_deref().map_or_else(|| Ok(topics()), look_up);
        let report = found.map(|topics| Report::new("explain", invocation.strict, topics, Vec::new()));
        let render = if self.name.is_some() { entries } else { index };
        invocation.print_plain(self.format, &invocation.conclude("explain", report), render)
    }
}
