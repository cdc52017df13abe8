//! Works through cases on a few threads: to run several programs at once, or to make cases while others are tried.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, sync_channel};

use crate::context::Context;
use crate::diagnostic::Result;

/// Lifts out the errors that every other case would meet too.
pub(crate) fn unless_fatal<T>(result: Result<T>) -> Result<Result<T>> {
    match result {
        Err(error) if error.reason().ends_the_run() => Err(error),
        other => Ok(other),
    }
}

/// Works through the items on this thread and `workers - 1` others, and stops at the first error. This thread
/// works with the state `own`, and each other one with a new state.
///
/// These are not rayon's threads. Each spends its time waiting for a program, and a rayon thread that waits inside a
/// formula would take up more cases, with their memory.
pub(crate) fn in_turn<State, Item: Sync, Output: Send>(
    context: &Context,
    items: &[Item],
    (own, workers, new_state): (&mut State, usize, &(impl Fn() -> State + Sync)),
    work: impl Fn(&mut State, &Item) -> Result<Output> + Sync,
) -> Result<Vec<Output>> {
    context.items.add_total(items.len() as u64);
    let next = AtomicUsize::new(0);
    let worker = |state: &mut State| {
        let mut done = Vec::new();
        loop {
            let position = next.fetch_add(1, Relaxed);
            let Some(item) = items.get(position) else { return Ok(done) };
            let output = context.check_cancelled().and_then(|()| work(state, item));
            done.push((position, output.inspect_err(|_| next.store(items.len(), Relaxed))?));
            context.items.add_done(1);
        }
    };
    let shares: Vec<Result<Vec<_>>> = std::thread::scope(|scope| {
        // A thread that cannot be started leaves its share to the others.
        let start =
            |_| std::thread::Builder::new().stack_size(8 << 20).spawn_scoped(scope, || worker(&mut new_state())).ok();
        let others: Vec<_> = (1..workers.min(items.len())).filter_map(start).collect();
        let join = |other: std::thread::ScopedJoinHandle<_>| {
            other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        };
        [worker(own)].into_iter().chain(others.into_iter().map(join)).collect()
    });
    let mut done: Vec<_> = shares.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
    context.check_cancelled()?;
    done.sort_by_key(|(position, _)| *position);
    Ok(done.into_iter().map(|(_, output)| output).collect())
}

/// Makes something of each item on another thread, a little ahead of `work`. That gets nothing if no thread can start.
pub(super) fn ahead_of<Item: Sync, Made: Send, Output>(
    items: &[Item],
    make: impl Fn(&Item) -> Made + Send,
    work: impl FnOnce(Receiver<Made>) -> Output,
) -> Output {
    let (sender, made) = sync_channel(2);
    // It has a pool of its own, since it waits most of the time, and Python's package never starts the global one.
    let pool = (!items.is_empty()).then(|| rayon::ThreadPoolBuilder::new().num_threads(1).stack_size(8 << 20).build());
    let Some(Ok(pool)) = pool else {
        drop(sender);
        return work(made);
    };
    pool.in_place_scope(|scope| {
        scope.spawn(move |_| drop(items.iter().try_for_each(|item| sender.send(make(item)))));
        work(made)
    })
}
