//! Interprets shape and dtype rules over symbolic or concrete shapes. Nothing here knows YAML or opens a file.
//!
//! A symbolic answer is right for every call: with any legal sizes in place of its symbols, it equals what Python and
//! numpy give.

mod answer;
mod diagnostic;
mod dtypes;
mod interpreter;
mod refold;
mod scope;
mod shape;
mod size;
mod syntax;

pub(crate) use answer::{DtypeAnswer, OutputQuery, RankTable, ShapeAnswer, ShapeOutcome};
pub(crate) use diagnostic::{DiagnosticKind, RuleDiagnostic};
pub(crate) use dtypes::canonical_dtype;
pub(crate) use scope::{Literal, Presence, Scope, ScopeInput};
pub(crate) use shape::{Dim, Fold, Prefix, may_match};
pub(crate) use size::{Interval, Size};
pub(crate) use syntax::Rule;
