//! A second copy of this executable, which stands between specchk and one program, and ends all that the program starts.
//!
//! A process can leave its group and its session, but not its ancestors: Linux gives an orphan to the nearest one that
//! is a "child subreaper". Each program has its own supervisor, so every child of a supervisor belongs to that program,
//! and never to another case or to whoever started specchk.
//!
//! A socket is the supervisor's standard input. When specchk closes it, or dies, the supervisor stops the program. It
//! answers with one number: the program's wait status, or the negated error code if the program could not be started.

use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use rustix::io::retry_on_intr;
use rustix::process::{self, Pid, Signal, WaitId, WaitIdOptions, WaitOptions};

use crate::kernel::Program;

const EXECUTABLE: &str = "/proc/self/exe";
const FLAG: &str = "--supervise-kernel";
/// How long to wait for killed processes. One that is stuck in a driver, or is another user's, may never end.
const PATIENCE: Duration = Duration::from_secs(10);

/// Whether this executable knows [`FLAG`]. A host of the library, such as Python, does not.
static IS_AVAILABLE: AtomicBool = AtomicBool::new(false);

/// specchk's end of the socket.
pub(super) struct Link(UnixStream);

/// Changes the command to run under a supervisor, if there can be one.
pub(super) fn wrap(command: &mut Command) -> io::Result<Option<Link>> {
    if !IS_AVAILABLE.load(Relaxed) || !Path::new(EXECUTABLE).exists() {
        return Ok(None);
    }
    let (ours, theirs) = UnixStream::pair()?;
    let mut outer = Command::new(EXECUTABLE);
    outer.arg0("specchk").arg(FLAG).arg(command.get_program()).args(command.get_args()).stdin(OwnedFd::from(theirs));
    for (name, value) in command.get_envs() {
        match value {
            Some(value) => outer.env(name, value),
            None => outer.env_remove(name),
        };
    }
    if let Some(folder) = command.get_current_dir() {
        outer.current_dir(folder);
    }
    *command = outer;
    Ok(Some(Link(ours)))
}

impl Link {
    /// Has every process ended, and gives the program's status. `None` if the supervisor died without an answer.
    pub(super) fn finish(mut self) -> Option<io::Result<ExitStatus>> {
        let (_, mut answer) = (self.0.shutdown(Shutdown::Write), [0; 4]);
        self.0.set_read_timeout(Some(2 * PATIENCE)).and_then(|()| self.0.read_exact(&mut answer)).ok()?;
        Some(match i32::from_ne_bytes(answer) {
            status @ 0.. => Ok(ExitStatus::from_raw(status)),
            code => Err(io::Error::from_raw_os_error(-code)),
        })
    }
}

impl Program {
    /// Does not return if this process was started as a supervisor. An executable that calls this can be one.
    ///
    /// `survive_signals` must keep a request to end from killing the supervisor before it has cleaned up.
    pub(crate) fn supervise_if_asked(survive_signals: fn()) {
        IS_AVAILABLE.store(true, Relaxed);
        let mut words = env::args_os().skip(1);
        let Some((_, program)) = words.next().filter(|flag| flag == FLAG).zip(words.next()) else { return };
        survive_signals();
        // In a group of its own, a script's `kill 0` does not reach the supervisor.
        let status = supervise(Command::new(program).args(words).stdin(Stdio::null()).process_group(0));
        let answer = status.unwrap_or_else(|cause| -cause.raw_os_error().unwrap_or(libc::EINVAL));
        let socket = io::stdin().as_fd().try_clone_to_owned().map(UnixStream::from);
        let sent = socket.and_then(|mut socket| socket.write_all(&answer.to_ne_bytes()));
        std::process::exit(if sent.is_ok() { 0 } else { 2 });
    }
}

/// Gives the program's wait status.
fn supervise(command: &mut Command) -> io::Result<i32> {
    // An emulator may refuse this. The program then still runs, and is still stopped.
    let _ = process::set_child_subreaper(Some(process::getpid()));
    let ((stop, stop_requested), (report, statuses)) = (mpsc::channel(), mpsc::channel());
    let program_ended = stop.clone();
    thread::Builder::new().spawn(move || (io::copy(&mut io::stdin(), &mut io::sink()), stop.send(())))?;
    let program = Pid::from_child(&command.spawn()?);
    // This thread ends, and so closes `statuses`, when no child is left.
    let reaper = thread::Builder::new().spawn(move || {
        while let Ok(Some((pid, status))) = retry_on_intr(|| process::wait(WaitOptions::empty())) {
            if pid == program {
                let _ = (report.send(status.as_raw()), program_ended.send(()));
            }
        }
    });
    reaper.inspect_err(|_| kill_children())?;
    let _ = stop_requested.recv();
    let (stopped, mut status) = (Instant::now(), libc::SIGKILL);
    while stopped.elapsed() < PATIENCE {
        match statuses.recv_timeout(Duration::from_millis(2)) {
            Ok(reported) => status = reported,
            // Their children become ours, and are killed in the next round.
            Err(RecvTimeoutError::Timeout) => kill_children(),
            Err(RecvTimeoutError::Disconnected) => break,
        }
    }
    Ok(status)
}

fn kill_children() {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    for pid in entries.filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)) {
        // This fails unless the process is our child.
        if process::waitid(WaitId::Pid(pid), WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT)
            .is_ok()
        {
            let _ = process::kill_process(pid, Signal::KILL);
        }
    }
}
