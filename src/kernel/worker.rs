//! A Python function in a process of its own, which serves every call until it crashes.

use std::ffi::OsString;
use std::time::Duration;

use super::python_process::{PythonProcess, Silence};
use super::{Kernel, Launch, Session, message};
use crate::context::Context;
use crate::diagnostic::{Error, Finding, Result};
use crate::operator::{Answer, Call, OutputSignature};

/// Importing a kernel may compile it, which takes longer than any call.
const TIMEOUTS_TO_START: u32 = 10;

pub(crate) struct Worker {
    /// `FILE:FUNCTION`, or a file that has a `ModelNew`.
    pub target: String,
    /// Where its tensors lie. Without one, the worker chooses.
    pub device: Option<String>,
    pub interpreter: Option<OsString>,
    pub timeout: Duration,
    pub guards: bool,
}

struct Started<'a> {
    worker: &'a Worker,
    /// `None` once it has ended.
    process: Option<PythonProcess>,
}

impl Kernel for Worker {
    fn start(&self, context: &Context) -> Result<Box<dyn Session + '_>> {
        let arguments = [self.target.clone(), self.device.clone().unwrap_or_default()].map(OsString::from);
        let mut process = PythonProcess::start(self.interpreter.clone(), "_worker", &arguments)?;
        match process.receive(context, self.timeout.saturating_mul(TIMEOUTS_TO_START))? {
            Ok(ready) => message::reply(ready).and(Ok(Box::new(Started { worker: self, process: Some(process) }))),
            Err(silence) => {
                let (how, said) = process.end(&silence)?;
                let how = if matches!(silence, Silence::Ended) { how } else { "took too long".to_owned() };
                let said = said.map(|text| format!("; it said: {}", text.lines().last().unwrap_or_default()));
                let message = format!("Python {how} while it loaded {}{}", self.target, said.unwrap_or_default());
                Err(Error::usage(message).with_fix("check that the file can be imported; --timeout gives it more time"))
            }
        }
    }

    fn shares_memory(&self) -> bool {
        true
    }
}

impl Session for Started<'_> {
    fn call(&mut self, context: &Context, call: &Call, wanted: &OutputSignature) -> Result<Launch> {
        let Some(mut process) = self.process.take() else { unreachable!("a session is dropped once it has ended") };
        process.send(&message::request(call, wanted, self.worker.guards)?);
        let silence = match process.receive(context, self.worker.timeout)? {
            Ok(reply) => {
                self.process = Some(process);
                return message::reply(reply);
            }
            Err(silence) => silence,
        };
        let (how, stderr) = process.end(&silence)?;
        let finding = match silence {
            Silence::Ended => Finding::WorkerEnded(how),
            Silence::TimedOut => Finding::TimedOut(self.worker.timeout),
        };
        Ok(Launch { stderr, ..Answer::Failed(finding).into() })
    }
}
