//! Tolerance tables, presets and flags, and which of them applies to an output.

mod flags;
mod misplaced;
mod policy;
mod presets;
mod table;

pub use flags::Tolerance;
pub(crate) use policy::{AppliedTolerance, Reach, TolerancePolicy};
pub(crate) use presets::{PRESETS, Preset};
pub(crate) use table::{METRICS, Table, bad_tolerance, unfit};
