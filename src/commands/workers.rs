//! Works through cases on a few threads, for the commands that start programs.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::context::Context;
use crate::diagnostic::{Reason, Result};

/// Lifts out the errors that every other case would meet too.
pub(super) fn unless_fatal<T>(result: Result<T>) -> Result<Result<T>> {
    match result {
        Err(error) if matches!(error.reason(), Reason::Incomplete | Reason::Unwritable | Reason::BadUsage) => {
            Err(error)
        }
        other => Ok(other),
    }
}

/// Works through the items on this thread and `workers - 1` others, and stops at the first error.
///
/// These are not rayon's threads. Each spends its time waiting for a program, and a rayon thread that waits inside a
/// formula would take up more cases, with their memory.
pub(super) fn in_turn<Item: Sync, Output: Send>(
    context: &Context,
    items: &[Item],
    workers: usize,
    work: impl Fn(&Item) -> Result<Output> + Sync,
) -> Result<Vec<Output>> {
    context.items.add_total(items.len() as u64);
    let next = AtomicUsize::new(0);
    let worker = || {
        let mut done = Vec::new();
        loop {
            let position = next.fetch_add(1, Relaxed);
            let Some(item) = items.get(position) else { return Ok(done) };
            let output = context.check_cancelled().and_then(|()| work(item));
            done.push((position, output.inspect_err(|_| next.store(items.len(), Relaxed))?));
            context.items.add_done(1);
        }
    };
    let shares: Vec<Result<Vec<_>>> = std::thread::scope(|scope| {
        // A thread that cannot be started leaves its share to the others.
        let start = |_| std::thread::Builder::new().stack_size(8 << 20).spawn_scoped(scope, worker).ok();
        let others: Vec<_> = (1..workers.min(items.len())).filter_map(start).collect();
        let join = |other: std::thread::ScopedJoinHandle<_>| {
            other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        };
        [worker()].into_iter().chain(others.into_iter().map(join)).collect()
    });
    let mut done: Vec<_> = shares.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
    context.check_cancelled()?;
    done.sort_by_key(|(position, _)| *position);
    Ok(done.into_iter().map(|(_, output)| output).collect())
}
