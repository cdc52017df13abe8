//! Runs work with the GIL released, so that Ctrl-C can stop it and a panic becomes an exception.
//!
//! No pool outlives a call, and rayon's global pool is never started. So a process that forks loses no thread.

use std::ops::Add;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use pyo3::prelude::*;
use rayon::{ThreadPoolBuildError, ThreadPoolBuilder};

use crate::context::Context;
use crate::diagnostic::{Error, Reason, Result};
use crate::search;

/// How long Ctrl-C may wait to be seen.
const POLL: Duration = Duration::from_millis(20);
const BETWEEN_NEWS: Duration = Duration::from_millis(200);
/// Comparing this many elements takes several times as long as starting a thread.
const ELEMENTS_PER_THREAD: u64 = 1 << 20;

/// About how many elements a piece of work reads.
#[derive(Clone, Copy)]
pub(super) struct Workload(pub u64);

impl Workload {
    pub(super) const NONE: Self = Self(0);
    /// The least that gets a thread of its own, with its large stack.
    pub(super) const LIGHT: Self = Self(ELEMENTS_PER_THREAD);
    pub(super) const UNKNOWN: Self = Self(u64::MAX);
}

impl Add for Workload {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

struct Request {
    code: Box<dyn FnOnce(Python) -> PyResult<()> + Send>,
    /// It is for a later case, so it can fill the time in which Rust judges this one.
    can_wait: bool,
}

/// The thread that called into this module. A kernel must run there, since a device's context belongs to a thread.
#[derive(Clone)]
pub(super) struct Caller(Sender<Request>);

impl Caller {
    /// An exception ends the whole work, and is raised to the caller.
    pub(super) fn call<T: Send + 'static>(
        &self,
        code: impl FnOnce(Python) -> PyResult<T> + Send + 'static,
    ) -> Result<T> {
        let (reply, answer) = mpsc::channel();
        // A request that is not served is dropped with its `reply`, which ends the wait.
        let code = Box::new(move |py: Python| code(py).map(|value| drop(reply.send(value))));
        let _ = self.0.send(Request { code, can_wait: search::is_working_ahead() });
        answer.recv().map_err(|_| Error::new(Reason::Incomplete, "the run was interrupted"))
    }
}

/// For work that ends at once. Waking another thread would take longer.
pub(super) fn on_this_thread<T: Send>(py: Python, work: impl FnOnce(&Context) -> T + Send) -> PyResult<T> {
    detached(py, || {
        // In a pool of this one thread, rayon does everything in turn.
        if rayon::current_thread_index().is_none() {
            std::mem::forget(ThreadPoolBuilder::new().num_threads(1).use_current_thread().build().map_err(no_threads)?);
        }
        Ok(work(&Context::default()))
    })
}

pub(super) fn in_background<T: Send>(
    py: Python,
    workload: Workload,
    work: impl FnOnce(&Context, &Caller) -> T + Send,
) -> PyResult<T> {
    with_progress(py, (workload, None), work)
}

/// `progress` is called now and then with how many cases are done, and how many there are.
pub(super) fn with_progress<T: Send>(
    py: Python,
    (workload, progress): (Workload, Option<Py<PyAny>>),
    work: impl FnOnce(&Context, &Caller) -> T + Send,
) -> PyResult<T> {
    let (sender, requests) = mpsc::channel();
    let threads = match workload.0 / ELEMENTS_PER_THREAD {
        0 => return on_this_thread(py, |context| work(context, &Caller(mpsc::channel().0))),
        1 => 1,
        // rayon takes 0 for a thread on each core, or as many as RAYON_NUM_THREADS says.
        wanted if wanted >= std::thread::available_parallelism().map_or(1, usize::from) as u64 => 0,
        wanted => wanted as usize,
    };
    detached(py, move || {
        let pool = ThreadPoolBuilder::new().num_threads(threads).stack_size(8 << 20).build().map_err(no_threads)?;
        let (context, mut result) = (Context::default(), None);
        pool.in_place_scope(|scope| {
            scope.spawn(|_| result = Some(work(&context, &Caller(sender))));
            serve(requests, &context, progress).inspect_err(|_| context.cancel())
        })?;
        Ok(result.expect("the scope waits for the work"))
    })
}

/// Returns when the work has dropped every [`Caller`].
fn serve(requests: Receiver<Request>, context: &Context, progress: Option<Py<PyAny>>) -> PyResult<()> {
    let (mut last_told, mut waiting) = (Instant::now(), Vec::<Request>::new());
    loop {
        waiting.extend(requests.try_iter());
        let next = (0..waiting.len()).min_by_key(|&at| waiting[at].can_wait).map(|at| waiting.remove(at));
        match next.map_or_else(|| requests.recv_timeout(POLL), Ok) {
            Ok(request) => Python::attach(request.code)?,
            Err(RecvTimeoutError::Timeout) => Python::attach(|py| py.check_signals())?,
            Err(RecvTimeoutError::Disconnected) => return Ok(()),
        }
        if let Some(progress) = progress.as_ref().filter(|_| last_told.elapsed() > BETWEEN_NEWS) {
            Python::attach(|py| progress.call1(py, context.items.done_and_total()).map(drop))?;
            last_told = Instant::now();
        }
    }
}

fn detached<T: Send>(py: Python, work: impl FnOnce() -> PyResult<T> + Send) -> PyResult<T> {
    py.detach(|| catch_unwind(AssertUnwindSafe(work))).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        let error = Error::new(Reason::Incomplete, format!("specchk has a bug: {}", text.unwrap_or("it panicked")));
        Err(error.with_fix("please report it, with the call that shows it").into())
    })
}

fn no_threads(cause: ThreadPoolBuildError) -> Error {
    Error::new(Reason::LimitExceeded, format!("the threads could not be started: {cause}"))
        .with_fix("set RAYON_NUM_THREADS to a smaller number")
}
