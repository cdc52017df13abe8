//! What the process does before a command runs, or in place of one.

use std::io::{ErrorKind, Write};
use std::process::ExitCode;
use std::sync::atomic::AtomicBool;

use crate::words::{DisplayEscaped, printable, without_log_commands};

/// Past `ulimit -f` a write should fail like any other, with a message, and not kill the process.
///
/// This is the first thing that the process does. If it was started to supervise a kernel, it does that and exits.
#[allow(unsafe_code)]
pub(super) fn start() {
    #[cfg(target_os = "linux")]
    crate::kernel::Program::supervise_if_asked(|| _ = catch_interrupts());
    #[cfg(unix)]
    // SAFETY: ignoring a signal installs no code, and no other thread exists yet.
    unsafe {
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
    }
}

/// Gives a flag that Ctrl-C, a request to end, and the loss of the terminal set, in place of ending the process.
#[allow(unsafe_code)]
pub(super) fn catch_interrupts() -> &'static AtomicBool {
    static INTERRUPTED: AtomicBool = AtomicBool::new(false);
    #[cfg(unix)]
    for signal in [libc::SIGINT, libc::SIGQUIT, libc::SIGTERM, libc::SIGHUP] {
        extern "C" fn note(_: libc::c_int) {
            INTERRUPTED.store(true, std::sync::atomic::Ordering::Relaxed);
        }
        // SAFETY: the handler only stores to an atomic, which is allowed in a signal handler.
        unsafe {
            let before = libc::signal(signal, note as *const () as libc::sighandler_t);
            // Under `nohup` a run must outlive its terminal.
            if signal == libc::SIGHUP && before == libc::SIG_IGN {
                libc::signal(signal, before);
            }
        }
    }
    &INTERRUPTED
}

/// Prints the help, the version or the usage error that parsing ended in.
pub(super) fn explain_usage<Cli: clap::Parser>(outcome: clap::Error) -> ExitCode {
    // clap quotes an argument as it is, and a glob may have brought in any file's name.
    let harmless = std::env::args_os().map(|word| without_log_commands(&printable(&word.display_escaped())));
    let outcome = Cli::try_parse_from(harmless).err().unwrap_or(outcome);
    match outcome.print().and_then(|()| std::io::stdout().flush()) {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => {
            let _ = writeln!(std::io::stderr(), "the standard output cannot be written: {cause}");
            ExitCode::from(2)
        }
        _ => ExitCode::from(if outcome.use_stderr() { 2 } else { 0 }),
    }
}
