use std::path::{Path, PathBuf};

use super::session::{ReportArgs, Session};
use crate::diagnostic::Verdict;
use crate::suite::check::merge;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  specchk merge shard-*.json
  specchk merge shard-*.json --report junit.xml --format markdown")]
pub(super) struct Args {
    /// The JSON report of each shard, in any order
    #[arg(value_name = "REPORT", required = true)]
    shards: Vec<PathBuf>,
    #[command(flatten)]
    reports: ReportArgs,
}

impl Args {
    pub(super) fn run(&self, session: &Session) -> Verdict {
        let inputs: Vec<&Path> = self.shards.iter().map(PathBuf::as_path).collect();
        session.deliver("check", &self.reports, &inputs, || Ok(merge(&self.shards, session.strict)))
    }
}
