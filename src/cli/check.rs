use super::delivery::ReportArgs;
use super::flags::{MemoryArgs, ToleranceArgs};
use super::invocation::Invocation;
use crate::commands::check::CheckRequest;
use crate::diagnostic::Verdict;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  specchk check out/
  specchk check out/ golden/ --filter 'matmul/*' --report junit.xml --report report.html
  specchk check out/ --shard 2/8 --report shard-2.json
  specchk check dump/ --layout ttk")]
pub(super) struct Args {
    #[command(flatten)]
    request: CheckRequest,
    #[command(flatten)]
    tolerance: ToleranceArgs,
    #[command(flatten)]
    memory: MemoryArgs,
    #[command(flatten)]
    reports: ReportArgs,
}

impl Args {
    pub(super) fn run(&self, invocation: &Invocation) -> Verdict {
        self.reports.deliver(invocation, "check", &self.request.inputs(), || {
            self.request.check(&invocation.context, &self.tolerance.settings(&self.memory, invocation.strict)?)
        })
    }
}
