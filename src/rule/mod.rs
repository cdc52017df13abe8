//! Interprets shape and dtype rules over symbolic or concrete shapes. Nothing here knows YAML or opens a file.
//!
//! The law: put any legal concrete shapes into a symbolic answer, and you get what Python and numpy give.

mod answer;
mod dtypes;
mod finding;
mod machine;
mod refold;
mod scope;
mod shape;
mod size;
pub(crate) mod syntax;

pub(crate) use answer::{Answer, Dtypes, Question, RankTable};
pub(crate) use dtypes::canonical_dtype;
pub(crate) use finding::{Code, Finding};
pub(crate) use scope::{Literal, Presence, Scope, Tensor};
pub(crate) use shape::{Dim, Fold, Prefix, may_be};
pub(crate) use size::{Interval, Size};
pub(crate) use syntax::Rule;
