//! A progress bar on standard error, for work that turns out to be long.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use crate::progress::{BYTES, ITEMS};

const PATIENCE: Duration = Duration::from_millis(500);
const TICK: Duration = Duration::from_millis(100);

pub(super) fn watch<T>(work: impl FnOnce() -> T) -> T {
    let (working, finished) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        let draw = move || {
            let (mut bar, mut wait) = (None, PATIENCE);
            while finished.recv_timeout(wait) == Err(RecvTimeoutError::Timeout) {
                update(bar.get_or_insert_with(ProgressBar::no_length));
                wait = TICK;
            }
            bar.iter().for_each(ProgressBar::finish_and_clear);
        };
        // The work matters more than its bar.
        let _ = std::thread::Builder::new().spawn_scoped(scope, draw);
        let result = work();
        drop(working);
        result
    })
}

/// Counts outputs or cases when there are many, and otherwise bytes.
fn update(bar: &ProgressBar) {
    let ((done, total), template) = match ITEMS.read() {
        items @ (_, 16..) => (items, "{wide_bar} {human_pos}/{human_len}, {eta} left"),
        _ => (BYTES.read(), "{wide_bar} {bytes}/{total_bytes}, {eta} left"),
    };
    bar.set_style(ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()));
    bar.set_length(total.max(1));
    bar.set_position(done);
    bar.tick();
}
