//! One file for each group of rules, with their ids, their manual entries and their checks.
//!
//! A check reads what it can. It ignores a value of the wrong type, which the schema check reports.

pub(super) mod broadcast;
mod cases;
pub(super) mod claims;
pub(super) mod composition;
pub(super) mod contracts;
pub(super) mod coverage;
pub(super) mod dtypes;
pub(super) mod expectations;
pub(super) mod formula;
pub(super) mod groups;
mod guard;
pub(super) mod invariants;
pub(super) mod lists;
pub(super) mod names;
pub(super) mod oracle;
pub(super) mod paradigms;
pub(super) mod platform;
pub(super) mod portability;
pub(super) mod running;
pub(super) mod schema;
pub(super) mod shapes;
pub(super) mod support;
pub(super) mod tolerances;

use super::checker::{Checker, is_reliable};
use super::group::{Group, LintRule, rules};
use super::python;
