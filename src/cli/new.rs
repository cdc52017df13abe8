use super::invocation::Invocation;
use crate::commands::new;
use crate::diagnostic::Verdict;
use crate::results::Report;
use crate::words::DisplayEscaped;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  specchk new
  specchk new rms_norm")]
pub(super) struct Args {
    /// Write NAME.yaml in this folder; without a name, list the built-in specs
    name: Option<String>,
}

impl Args {
    pub(super) fn run(&self, invocation: &Invocation) -> Verdict {
        match self.name.as_deref().map(new::write) {
            None => invocation.print(Verdict::Pass, |out| {
                new::list().try_for_each(|(name, about)| writeln!(out, "{name:19}{about}"))
            }),
            Some(Ok(path)) => invocation.print(Verdict::Pass, |out| writeln!(out, "wrote {}", path.display_escaped())),
            Some(Err(error)) => invocation.print_errors(&<Report>::stopped("new", false, error)),
        }
    }
}
