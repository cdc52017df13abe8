//! Matches outputs with their goldens and inputs with their names, and accounts for all that is owed.

mod globs;
mod inputs;
mod job;
mod ledger;
mod owed;
mod slots;
mod spec_names;

pub(crate) use globs::Globs;
pub(crate) use inputs::{CallInputs, FormulaOptions, InputTensors};
pub(crate) use job::{FormulaSource, Job, JobSettings, OutputOptions, hash_of};
pub(crate) use ledger::{Ledger, Waiver, out_of_place, unpaired_extras};
pub(crate) use owed::{absent_members, absent_outputs};
pub(crate) use slots::Slot;
pub(crate) use spec_names::{Declared, SpecNames, unused_standard};
