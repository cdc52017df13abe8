//! A Python function in this process as a kernel.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use pyo3::prelude::*;
use pyo3::types::PyByteArray;

use super::array::BorrowedArray;
use super::threads::Caller;
use crate::context::Context;
use crate::diagnostic::Result;
use crate::kernel::message::{self, Message};
use crate::kernel::{Kernel, Launch, Session};
use crate::operator::{Call, OutputSignature};

pub(super) fn byte_arrays<'py>(py: Python<'py>, message: &Message) -> Vec<Bound<'py, PyByteArray>> {
    message.blocks.iter().map(|block| PyByteArray::new(py, block)).collect()
}

/// It wraps `Launcher` in `python/specchk/_launch.py`.
pub(super) struct InProcess<'a> {
    launcher: Arc<Py<PyAny>>,
    caller: &'a Caller,
    guards: bool,
    uses_a_device: AtomicBool,
    has_broken_its_device: AtomicBool,
}

impl<'a> InProcess<'a> {
    pub(super) fn new(launcher: Py<PyAny>, caller: &'a Caller, guards: bool) -> Self {
        let (uses_a_device, has_broken_its_device) = Default::default();
        Self { launcher: Arc::new(launcher), caller, guards, uses_a_device, has_broken_its_device }
    }
}

impl Kernel for InProcess<'_> {
    fn start(&self, _: &Context) -> Result<Box<dyn Session + '_>> {
        Ok(Box::new(self))
    }

    fn shares_memory(&self) -> bool {
        true
    }

    fn may_become_unusable(&self) -> bool {
        self.uses_a_device.load(Relaxed)
    }

    fn is_usable(&self) -> bool {
        !self.has_broken_its_device.load(Relaxed)
    }
}

impl Session for &InProcess<'_> {
    fn call(&mut self, _: &Context, call: &Call, outputs: &OutputSignature) -> Result<Launch> {
        let (launcher, request) = (self.launcher.clone(), message::request(call, outputs, self.guards)?);
        let (reply, uses_a_device) = self.caller.call(move |py| {
            let (header, arrays): (String, Vec<Bound<PyAny>>) =
                launcher.bind(py).call1((&request.header, byte_arrays(py, &request)))?.extract()?;
            let blocks =
                arrays.iter().map(|array| BorrowedArray::new(String::new(), array).map(|own| own.bytes().to_vec()));
            let uses_a_device = launcher.bind(py).call_method0("uses_a_device")?.extract()?;
            Ok((Message { header, blocks: blocks.collect::<PyResult<_>>()? }, uses_a_device))
        })?;
        let launch = message::reply(reply)?;
        self.uses_a_device.fetch_or(uses_a_device, Relaxed);
        self.has_broken_its_device.fetch_or(launch.ends_the_session(), Relaxed);
        Ok(launch)
    }
}
