//! What the process does before a command runs, or in place of one.

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use crate::words::{Spelled, printable};

/// Past `ulimit -f` a write should fail like any other, with a message, and not kill the process.
#[allow(unsafe_code)]
pub(super) fn survive_file_size_limit() {
    #[cfg(unix)]
    // SAFETY: ignoring a signal installs no code, and no other thread exists yet.
    unsafe {
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
    }
}

/// Prints the help, the version or the usage error that parsing ended in.
pub(super) fn explain_usage<Cli: clap::Parser>(outcome: clap::Error) -> ExitCode {
    // clap quotes an argument as it is, and a glob may have brought in any file's name.
    let harmless = std::env::args_os().map(|word| printable(&word.spelled()).replace("##", "# #"));
    let outcome = Cli::try_parse_from(harmless).err().unwrap_or(outcome);
    match outcome.print().and_then(|()| std::io::stdout().flush()) {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => {
            let _ = writeln!(std::io::stderr(), "the standard output cannot be written: {cause}");
            ExitCode::from(2)
        }
        _ => ExitCode::from(if outcome.use_stderr() { 2 } else { 0 }),
    }
}
