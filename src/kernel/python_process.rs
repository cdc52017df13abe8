//! A module of the Python package in a process of its own, and the socket on which it takes and sends messages.
//!
//! The socket starts as its standard output, which is the one stream that a supervisor passes on. The module moves it
//! away at once, so that whatever the user's code prints goes to the standard error.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use super::message::Message;
use super::process::{self, Exit, Group, Stderr, TICK};
use crate::context::Context;
use crate::diagnostic::{Error, Result};
use crate::words::DisplayEscaped;

/// The line before the first message. An interpreter may print other things as it starts.
const GREETING: &str = concat!("specchk ", env!("CARGO_PKG_VERSION"), "\n");

pub(crate) struct PythonProcess {
    interpreter: OsString,
    group: Group,
    stderr: Stderr,
    requests: Box<dyn Write>,
    /// `None` stands for the greeting. It disconnects when the process closes the socket.
    replies: Receiver<Option<Message>>,
    has_greeted: bool,
}

/// Why no message came.
pub(crate) enum Silence {
    Ended,
    TimedOut,
}

/// That of the environment which this program was installed in, or else the one on the path.
fn interpreter() -> OsString {
    let beside = |name| std::env::current_exe().ok().map(|own| own.with_file_name(name)).filter(|path| path.is_file());
    ["python3", "python"].into_iter().find_map(beside).map_or("python3".into(), OsString::from)
}

/// Ours to read, ours to write, and theirs.
type Ends = (Box<dyn Read + Send>, Box<dyn Write>, Stdio);

#[cfg(unix)]
fn socket() -> io::Result<Ends> {
    let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
    Ok((Box::new(ours.try_clone()?), Box::new(ours), std::os::fd::OwnedFd::from(theirs).into()))
}

#[cfg(not(unix))]
fn socket() -> io::Result<Ends> {
    Err(io::Error::other("a worker needs Linux or macOS"))
}

fn read_block(from: &mut impl Read) -> io::Result<Vec<u8>> {
    let (mut length, mut block) = ([0; 8], Vec::new());
    from.read_exact(&mut length)?;
    let length = u64::from_le_bytes(length);
    block.reserve(length.min(1 << 26) as usize);
    (from.take(length).read_to_end(&mut block)? as u64 == length)
        .then_some(block)
        .ok_or(io::ErrorKind::UnexpectedEof.into())
}

/// The number of blocks, the header, and the blocks.
fn read_message(from: &mut impl Read) -> io::Result<Message> {
    let mut count = [0; 8];
    from.read_exact(&mut count)?;
    let header = String::from_utf8_lossy(&read_block(from)?).into_owned();
    Ok(Message { header, blocks: (0..u64::from_le_bytes(count)).map(|_| read_block(from)).collect::<io::Result<_>>()? })
}

impl PythonProcess {
    /// Runs `main` in a module of the package. A process that is Python itself names its own interpreter.
    pub(crate) fn start(interpreter_in_use: Option<OsString>, module: &str, arguments: &[OsString]) -> Result<Self> {
        let interpreter = interpreter_in_use.unwrap_or_else(interpreter);
        let started = socket().and_then(|(replies, requests, theirs)| {
            let mut command = Command::new(&interpreter);
            command.args(["-c", &format!("from specchk.{module} import main; main()")]).args(arguments);
            let ((group, stderr), (sender, receiver)) = (process::start(command, theirs)?, mpsc::channel());
            std::thread::Builder::new().spawn(move || {
                let (mut replies, mut line) = (BufReader::new(replies), Vec::new());
                while !line.ends_with(GREETING.as_bytes())
                    && replies.read_until(b'\n', &mut line).is_ok_and(|count| count > 0)
                {}
                let greeting = line.ends_with(GREETING.as_bytes()).then_some(None);
                let messages = std::iter::from_fn(|| read_message(&mut replies).ok().map(Some));
                let _ = greeting.into_iter().chain(messages).try_for_each(|message| sender.send(message));
            })?;
            Ok(Self {
                interpreter: interpreter.clone(),
                group,
                stderr,
                requests,
                replies: receiver,
                has_greeted: false,
            })
        });
        started.map_err(|cause| cannot_start(&interpreter, &cause))
    }

    /// A process that is gone takes nothing. The wait for its reply then says how it ended.
    pub(super) fn send(&mut self, message: &Message) {
        let mut out = io::BufWriter::new(&mut self.requests);
        let mut blocks = [message.header.as_bytes()].into_iter().chain(message.blocks.iter().map(Vec::as_slice));
        let _ = out.write_all(&(message.blocks.len() as u64).to_le_bytes()).and_then(|()| {
            blocks.try_for_each(|block| {
                out.write_all(&(block.len() as u64).to_le_bytes()).and_then(|()| out.write_all(block))
            })?;
            out.flush()
        });
    }

    pub(crate) fn receive(&mut self, context: &Context, timeout: Duration) -> Result<Result<Message, Silence>> {
        let started = Instant::now();
        loop {
            context.check_cancelled()?;
            match self.replies.recv_timeout(TICK) {
                Ok(Some(message)) => return Ok(Ok(message)),
                Ok(None) => self.has_greeted = true,
                Err(RecvTimeoutError::Disconnected) => return Ok(Err(Silence::Ended)),
                Err(RecvTimeoutError::Timeout) if started.elapsed() >= timeout => return Ok(Err(Silence::TimedOut)),
                Err(RecvTimeoutError::Timeout) => {}
            }
        }
    }

    /// Ends the process. It gives how that ended, such as `exited with code 3`, and the last lines that it printed.
    /// It fails if the process never reached the package.
    pub(crate) fn end(mut self, silence: &Silence) -> Result<(String, Option<String>)> {
        if matches!(silence, Silence::Ended) {
            self.group.linger(Duration::from_secs(5));
        }
        let how = match self.group.exit().map_err(|cause| cannot_start(&self.interpreter, &cause))? {
            Exit::Code(code) => format!("exited with code {code}"),
            Exit::Signal(signal) => format!("died by {signal}"),
            Exit::Stopped => "was stopped".to_owned(),
        };
        let said = self.stderr.tail(is_of_the_package);
        if self.has_greeted {
            return Ok((how, said));
        }
        let (interpreter, last) =
            (self.interpreter.display_escaped(), said.as_deref().and_then(|text| text.lines().last()));
        let message = format!(
            "`{interpreter}` cannot load version {} of the Python package of specchk",
            env!("CARGO_PKG_VERSION")
        );
        Err(Error::usage(last.map_or(message.clone(), |last| format!("{message}: {last}")))
            .with_fix("run `pip install .` in specchk's folder, in the environment that has your kernel's packages"))
    }
}

fn cannot_start(interpreter: &OsString, cause: &io::Error) -> Error {
    Error::usage(format!("the Python interpreter `{}` cannot be started: {cause}", interpreter.display_escaped()))
        .with_fix("activate the environment that has the specchk package and your kernel's packages")
}

/// After a crash, Python lists the package's own frames and every compiled module. They would push out the kernel's.
fn is_of_the_package(line: &str) -> bool {
    let is_frame = line.starts_with("  File \"") && !line.contains(", in ");
    line.starts_with("Extension modules:") || is_frame && (line.contains("/specchk/_") || line.contains("File \"<"))
}
