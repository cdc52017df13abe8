//! Works through cases on a few threads: to run several programs at once, or to make cases while others are tried.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::sync_channel;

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

const AHEAD: &str = "specchk-ahead";

/// Whether this is a thread of [`ahead_of`].
#[cfg(feature = "python")]
pub(crate) fn is_working_ahead() -> bool {
    std::thread::current().name() == Some(AHEAD)
}

/// Makes something of each item on other threads, a little ahead of `work`, which gets them in order. It gets nothing
/// if no thread can start.
pub(super) fn ahead_of<Item: Sync, Made: Send, Output>(
    items: &[Item],
    make: impl Fn(&Item) -> Made + Send + Sync,
    work: impl FnOnce(&mut dyn Iterator<Item = Made>) -> Output,
) -> Output {
    // One can ask Python for something while the other works on its answer.
    const THREADS: usize = 2;
    // They have a pool of their own, since they wait most of the time, and the package never starts the global one.
    let new_pool = || {
        rayon::ThreadPoolBuilder::new()
            .num_threads(THREADS)
            .thread_name(|_| AHEAD.to_owned())
            .stack_size(8 << 20)
            .build()
    };
    let Some(Ok(pool)) = (items.len() > 1).then(new_pool) else { return work(&mut std::iter::empty()) };
    let (senders, queues): (Vec<_>, Vec<_>) = (0..THREADS).map(|_| sync_channel(1)).unzip();
    let senders = Mutex::new(Vec::from_iter(senders.into_iter().map(Some)));
    pool.in_place_scope(|scope| {
        // A broadcast gives each thread its own share. Otherwise one that waits in rayon could take up the other's.
        scope.spawn_broadcast(move |_, thread| {
            // Its end of the queue goes with it, so that `work` does not wait for a thread that has panicked.
            let Some(sender) = senders.lock().ok().and_then(|mut all| all[thread.index()].take()) else { return };
            let mut own = items.iter().skip(thread.index()).step_by(THREADS);
            drop(own.try_for_each(|item| sender.send(make(item))));
        });
        work(&mut (0..items.len()).map_while(move |at| queues[at % THREADS].recv().ok()))
    })
}
