//! The checks, one file for each group of rules. Each reads what it can and leaves a mistyped node to the schema.

pub(super) mod broadcast;
mod cases;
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
pub(super) mod schema;
pub(super) mod shapes;
pub(super) mod support;
pub(super) mod tolerances;

use super::field::{Field, quoted};
use super::findings::Findings;
use super::subject::{Subject, holds_integers, role};
use super::tables::{self, Vocabulary};
use super::{Rule, python};
