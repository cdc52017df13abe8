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
    has_broken_its_device: AtomicBool,
}

impl<'a> InProcess<'a> {
    pub(super) fn new(launcher: Py<PyAny>, caller: &'a Caller, guards: bool) -> Self {
        Self { launcher: Arc::new(launcher), caller, guards, has_broken_its_device: AtomicBool::new(false) }
    }
}

impl Kernel for InProcess<'_> {
    fn start(&self, _: &Context) -> Result<Box<dyn Session + '_>> {
        Ok(Box::new(self))
    }

    fn shares_memory(&self) -> bool {
        true
    }

    fn can_start_again(&self) -> bool {
        false
    }

    fn is_usable(&self) -> bool {
        !self.has_broken_its_device.load(Relaxed)
    }
}

impl Session for &InProcess<'_> {
    fn call(&mut self, _: &Context, call: &Call, outputs: &OutputSignature) -> Result<Launch> {
        let (launcher, request) = (self.launcher.clone(), message::request(call, outputs, self.guards)?);
        let launch = message::reply(self.caller.call(move |py| {
            let (header, arrays): (String, Vec<Bound<PyAny>>) =
                launcher.bind(py).call1((&request.header, byte_arrays(py, &request)))?.extract()?;
            let blocks =
                arrays.iter().map(|array| BorrowedArray::new(String::new(), array).map(|own| own.bytes().to_vec()));
            Ok(Message { header, blocks: blocks.collect::<PyResult<_>>()? })
        })?)?;
        self.has_broken_its_device.fetch_or(launch.ends_the_session(), Relaxed);
        Ok(launch)
    }
}
