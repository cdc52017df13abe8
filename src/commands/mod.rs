//! Each command turns a request into calls of other modules, and gives a report. None prints.
//!
//! clap fills a request from flags, and the Python package fills the same type from a function's arguments.

pub(crate) mod check;
pub(crate) mod compare;
pub(crate) mod eval;
pub(crate) mod generate;
pub(crate) mod merge;
pub(crate) mod new;
pub(crate) mod pad;
pub(crate) mod run;
pub(crate) mod show;
pub(crate) mod suite;
