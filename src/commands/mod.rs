//! The logic of each command. Each takes options and gives a report, and none prints.

pub(crate) mod call;
pub(crate) mod check;
pub(crate) mod compare;
pub(crate) mod eval;
pub(crate) mod generate;
mod job;
pub(crate) mod kernel;
mod ledger;
mod owed;
pub(crate) mod pad;
mod pairing;
pub(crate) mod run;
mod selection;
pub(crate) mod show;
mod spec_names;
mod workers;
