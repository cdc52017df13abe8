//! Progress on standard error, for work that turns out to be long.

use std::io::Write;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use crate::context::Context;

const DELAY: Duration = Duration::from_millis(500);
const TICK: Duration = Duration::from_millis(100);
const BETWEEN_LINES: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Display {
    /// It counts outputs or cases when there are many, and otherwise bytes.
    Bar,
    BarOfCases,
    /// For a log, which cannot redraw a bar.
    Lines,
}

pub(super) fn with_progress<T>(context: &Context, display: Display, work: impl FnOnce() -> T) -> T {
    let (working, finished) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        let draw = move || {
            let (mut bar, mut wait) = (None, if display == Display::Lines { BETWEEN_LINES } else { DELAY });
            while finished.recv_timeout(wait) == Err(RecvTimeoutError::Timeout) {
                if display == Display::Lines {
                    let (done, total) = context.items.done_and_total();
                    let _ = writeln!(std::io::stderr(), "specchk: {done} of {total} cases");
                } else {
                    update(context, display, bar.get_or_insert_with(ProgressBar::no_length));
                    wait = TICK;
                }
            }
            if let Some(bar) = bar {
                bar.finish_and_clear();
            }
        };
        // The work matters more than its bar.
        let _ = std::thread::Builder::new().spawn_scoped(scope, draw);
        let result = work();
        drop(working);
        result
    })
}

fn update(context: &Context, display: Display, bar: &ProgressBar) {
    let ((done, total), template) = match context.items.done_and_total() {
        items if items.1 >= 16 || display == Display::BarOfCases => {
            (items, "{wide_bar} {human_pos}/{human_len}, {eta} left")
        }
        _ => (context.bytes.done_and_total(), "{wide_bar} {bytes}/{total_bytes}, {eta} left"),
    };
    bar.set_style(ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()));
    bar.set_length(total.max(1));
    bar.set_position(done);
    bar.tick();
}
