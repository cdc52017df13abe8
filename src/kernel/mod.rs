//! Calls a kernel: a program, or a Python function in a worker or in this process. Each kind is one file that implements [`Kernel`].

mod error_file;
mod golden;
pub(crate) mod message;
mod process;
mod program;
mod python_process;
mod worker;

use std::time::{Duration, Instant};

use tempfile::TempDir;

use crate::context::Context;
use crate::diagnostic::{Error, Reason, Result};
use crate::operator::{Answer, Call, OutputSignature};
pub(crate) use error_file::read_error_file;
pub(crate) use program::{Program, Protocol};
pub(crate) use python_process::PythonProcess;
pub(crate) use worker::Worker;

pub(crate) trait Kernel: Sync {
    /// Does what is needed once before the calls, such as starting an interpreter. An error ends the whole run.
    fn start(&self, context: &Context) -> Result<Box<dyn Session + '_>>;

    /// What tells it from another maker of goldens, so that shards with different ones are not merged.
    fn name(&self) -> String {
        String::new()
    }

    /// Whether it gets its tensors in memory that specchk lays out and guards, and serves many calls in one process.
    fn shares_memory(&self) -> bool {
        false
    }

    /// Whether it runs on a device of this process, which cannot start again once it is broken.
    fn may_become_unusable(&self) -> bool {
        false
    }

    /// False once it has harmed this process for good.
    fn is_usable(&self) -> bool {
        true
    }
}

/// A kernel that has started. It serves one call at a time, in order, until it is dropped.
pub(crate) trait Session {
    /// An error means that no case can run, so it ends the whole run.
    fn call(&mut self, context: &Context, call: &Call, outputs: &OutputSignature) -> Result<Launch>;
}

/// What one call left.
pub(crate) struct Launch {
    pub answer: Answer,
    /// The end of what the kernel said, if it failed.
    pub stderr: Option<String>,
    /// The folder of the outputs, which lasts as long as this does.
    pub scratch: Option<TempDir>,
    /// How long it took. It is zero if that says nothing of the next call, as when the kernel was compiled in it.
    pub elapsed: Option<Duration>,
}

impl From<Answer> for Launch {
    fn from(answer: Answer) -> Self {
        Self { answer, stderr: None, scratch: None, elapsed: None }
    }
}

impl Launch {
    pub(crate) fn ends_the_session(&self) -> bool {
        matches!(&self.answer, Answer::Failed(finding) if finding.ends_the_session())
    }
}

/// Keeps a session of one kernel open for one thread. It starts at the first call, and again after a crash.
pub(crate) struct Runner<'a> {
    context: &'a Context,
    kernel: &'a dyn Kernel,
    session: Option<Box<dyn Session + 'a>>,
}

impl<'a> Runner<'a> {
    pub(crate) fn new(context: &'a Context, kernel: &'a dyn Kernel) -> Self {
        Self { context, kernel, session: None }
    }

    pub(crate) fn call(&mut self, call: &Call, outputs: &OutputSignature) -> Result<Launch> {
        let fatal = |error: Error| {
            if error.reason().ends_the_run() { error } else { Error::caused_by(Reason::Incomplete, error.into()) }
        };
        let mut session = self.session.take().map_or_else(|| self.kernel.start(self.context), Ok).map_err(fatal)?;
        let started = Instant::now();
        let launch = session.call(self.context, call, outputs).map_err(fatal)?;
        // After a crash or a timeout, nothing that the session holds can be trusted.
        self.session = (!launch.ends_the_session()).then_some(session);
        Ok(Launch { elapsed: launch.elapsed.or(Some(started.elapsed())), ..launch })
    }
}
