use std::path::{Path, PathBuf};

use super::delivery::ReportArgs;
use super::invocation::Invocation;
use crate::commands::merge::merge;
use crate::diagnostic::Verdict;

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
    pub(super) fn run(&self, invocation: &Invocation) -> Verdict {
        let inputs: Vec<&Path> = self.shards.iter().map(PathBuf::as_path).collect();
        self.reports.deliver(invocation, "check", &inputs, || Ok(merge(&self.shards, invocation.strict)))
    }
}
