//! Designs the cases of an operator, gives them values, and reads and writes saved ones. Nothing here calls a kernel.

mod draw;
mod edits;
mod fill;
mod gaps;
mod probes;
mod random;
pub(crate) mod saved;
mod search;
mod select;
mod sizes;
mod suite;

use crate::context::Context;
use crate::diagnostic::Result;
use crate::formula::Limits;
use crate::operator::{Call, Case, Expected, Operator, Rejection, Signature};
pub(crate) use draw::Sizes;
pub(crate) use edits::SizeClass;
pub(crate) use select::Selection;
pub(crate) use suite::{Planned, Suite};

/// A call, and what a kernel must give for it.
pub(crate) struct Prepared<'a> {
    pub call: Call,
    pub expected: Expected<'a>,
}

/// Makes the cases of one operator.
#[derive(Clone, Copy)]
pub(crate) struct Maker<'a> {
    pub context: &'a Context,
    pub operator: &'a dyn Operator,
    pub signature: &'a Signature,
    seed: u64,
    limits: Limits,
}

impl<'a> Maker<'a> {
    pub(crate) fn new(context: &'a Context, operator: &'a dyn Operator, seed: u64, limits: Limits) -> Result<Self> {
        Ok(Self { context, operator, signature: operator.signature()?, seed, limits })
    }

    /// Makes the call and runs the reference. It rejects a case that is not legal, unless the case expects an error.
    pub(crate) fn prepare(&self, case: Case) -> Result<Prepared<'a>, Rejection> {
        let case = self.operator.complete(case)?;
        let inputs = self.fill(&case)?;
        let call = Call { operator: self.operator.name().to_owned(), name: case.name.clone(), case, inputs };
        let mut expected = self.operator.expect(&call, self.limits)?;
        expected.title = call.case.title.clone().or_else(|| Some(call.case.to_string()));
        Ok(Prepared { call, expected })
    }
}

impl Prepared<'_> {
    /// Such a case tests no value, and many kernels refuse it, as they do a window that is larger than its image.
    pub(crate) fn has_only_empty_outputs(&self) -> bool {
        let outputs = &self.expected.outputs.tensors;
        !outputs.is_empty()
            && outputs.iter().all(|output| output.shape.as_ref().is_some_and(|shape| shape.contains(&0)))
    }
}
