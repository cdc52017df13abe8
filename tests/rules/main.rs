//! Shape and dtype rules, through the public API.

mod diagnostics;
mod dtypes;
mod inputs;
mod law;
mod limits;
mod python;
mod recipes;
mod snapshots;
mod support;
mod symbolic;
