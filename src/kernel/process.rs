//! Runs a program to its end or to a deadline, and ends whatever it has started.

#[cfg(target_os = "linux")]
mod supervisor;

use std::collections::VecDeque;
use std::io::{self, Read};
use std::process::{Child, ChildStderr, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use crate::context::Context;
use crate::files::decode_text;

pub(super) enum Exit {
    Code(i32),
    /// Such as `signal: 11 (SIGSEGV)`.
    Signal(String),
    /// It ran past the deadline, or the run was cancelled.
    Stopped,
}

/// How often a wait looks whether the run was cancelled.
pub(super) const TICK: Duration = Duration::from_millis(20);
const TAIL_BYTES: usize = 2000;
const TAIL_LINES: usize = 12;

/// The standard output is dropped, and only the end of the standard error is kept.
pub(super) fn run_to_end(context: &Context, command: Command, timeout: Duration) -> io::Result<(Exit, Stderr)> {
    let (mut group, stderr) = start(command, Stdio::null())?;
    let (started, mut has_ended) = (Instant::now(), watch(&group.child)?);
    while !has_ended(&mut group.child, TICK.min(timeout)) {
        if started.elapsed() >= timeout || context.check_cancelled().is_err() {
            return Ok((Exit::Stopped, stderr));
        }
    }
    Ok((group.exit()?, stderr))
}

pub(super) fn start(mut command: Command, stdout: Stdio) -> io::Result<(Group, Stderr)> {
    command.stdin(Stdio::null());
    #[cfg(target_os = "linux")]
    let supervisor = supervisor::wrap(&mut command)?;
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    let child = command.stdout(stdout).stderr(Stdio::piped()).spawn()?;
    // It holds the supervisor's end of the socket, which must close when the supervisor ends.
    drop(command);
    let mut group = Group {
        child,
        has_ended: false,
        #[cfg(target_os = "linux")]
        supervisor,
    };
    let stderr = Stderr::read(group.child.stderr.take().ok_or(io::ErrorKind::BrokenPipe)?)?;
    Ok((group, stderr))
}

/// A program and its process group, which end when this is dropped.
pub(super) struct Group {
    child: Child,
    has_ended: bool,
    /// If there is one, `child` is the supervisor, and the program is its child.
    #[cfg(target_os = "linux")]
    supervisor: Option<supervisor::Link>,
}

impl Group {
    /// How the program has ended.
    pub(super) fn exit(&mut self) -> io::Result<Exit> {
        let status = self.end()?;
        Ok(status.code().map_or_else(|| Exit::Signal(status.to_string().replacen(':', "", 1)), Exit::Code))
    }

    /// Waits a little for a program that is about to end, so that its own status is not lost.
    pub(super) fn linger(&mut self, patience: Duration) {
        let started = Instant::now();
        let Ok(mut has_ended) = watch(&self.child) else { return };
        while !has_ended(&mut self.child, TICK) && started.elapsed() < patience {}
    }

    /// A child that the program left behind could still change the outputs, so it ends too.
    fn end(&mut self) -> io::Result<ExitStatus> {
        #[cfg(target_os = "linux")]
        if let Some(status) = self.supervisor.take().and_then(supervisor::Link::finish) {
            self.has_ended = true;
            return self.child.wait().and(status);
        }
        // Until the program is reaped, its number cannot belong to another group.
        #[cfg(unix)]
        if !self.has_ended {
            let _ = rustix::process::kill_process_group(pid_of(&self.child), rustix::process::Signal::KILL);
        }
        self.has_ended = true;
        let _ = self.child.kill();
        self.child.wait()
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        let _ = self.end();
    }
}

#[cfg(unix)]
fn pid_of(child: &Child) -> rustix::process::Pid {
    rustix::process::Pid::from_child(child)
}

/// Gives a function that waits up to some time, and says whether the program has ended. It does not reap it.
#[cfg(unix)]
fn watch(child: &Child) -> io::Result<impl FnMut(&mut Child, Duration) -> bool + use<>> {
    use rustix::process::{WaitId, WaitIdOptions, waitid};
    let (pid, (sender, ended)) = (pid_of(child), mpsc::channel());
    thread::Builder::new().spawn(move || {
        let _ = rustix::io::retry_on_intr(|| waitid(WaitId::Pid(pid), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT));
        let _ = sender.send(());
    })?;
    Ok(move |_: &mut Child, wait| ended.recv_timeout(wait).is_ok())
}

#[cfg(not(unix))]
fn watch(_: &Child) -> io::Result<impl FnMut(&mut Child, Duration) -> bool + use<>> {
    Ok(|child: &mut Child, _| {
        thread::sleep(Duration::from_millis(1));
        !matches!(child.try_wait(), Ok(None))
    })
}

/// The last bytes of a program's standard error, which a thread of its own keeps reading.
pub(super) struct Stderr {
    last: Arc<Mutex<VecDeque<u8>>>,
    /// Disconnects at the end of the stream.
    closed: Receiver<()>,
}

impl Stderr {
    fn read(mut stream: ChildStderr) -> io::Result<Self> {
        let (last, (open, closed)) = (Arc::new(Mutex::new(VecDeque::new())), mpsc::channel());
        let kept = Arc::downgrade(&last);
        thread::Builder::new().spawn(move || {
            let (_open, mut buffer) = (open, vec![0; 1 << 16]);
            while let (Ok(count @ 1..), Some(kept)) = (stream.read(&mut buffer), kept.upgrade()) {
                let mut kept = kept.lock().unwrap_or_else(PoisonError::into_inner);
                kept.extend(&buffer[count.saturating_sub(TAIL_BYTES)..count]);
                let excess = kept.len().saturating_sub(TAIL_BYTES);
                kept.drain(..excess);
            }
        })?;
        Ok(Self { last, closed })
    }

    /// The last few lines that are not noise, unless there are none.
    pub(super) fn tail(self, is_noise: fn(&str) -> bool) -> Option<String> {
        // A process that could not be ended may hold the stream open for ever.
        let _ = self.closed.recv_timeout(Duration::from_millis(200));
        let mut last = self.last.lock().unwrap_or_else(PoisonError::into_inner);
        let text = decode_text(last.make_contiguous()).0;
        let lines: Vec<&str> = text.trim().lines().filter(|line| !is_noise(line)).collect();
        (!lines.is_empty()).then(|| lines[lines.len().saturating_sub(TAIL_LINES)..].join("\n").trim_end().to_owned())
    }
}
