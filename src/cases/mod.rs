//! Designs the cases of an operator, gives them values, and reads and writes saved ones. Nothing here calls a kernel.

mod attempts;
mod declared;
mod draw;
mod edits;
mod fill;
mod gaps;
mod named_sizes;
mod probes;
mod random;
mod recipes;
pub(crate) mod saved;
mod select;
mod size_rules;
mod sizes;
mod special;
mod suite;
mod sweep;

use std::sync::Arc;

use crate::context::Context;
use crate::diagnostic::Result;
use crate::formula::{Arguments, Limits};
use crate::operator::{Call, Case, Earlier, Expected, Operator, OutputSignature, Rejection, Signature};
use draw::Change;
pub(crate) use draw::Sizes;
pub(crate) use edits::SizeClass;
pub(crate) use probes::{PROBES, SWEEP};
use recipes::unfit;
pub(crate) use select::Selection;
use size_rules::SizeRules;
pub(crate) use suite::{Design, LeftOut, Planned, Suite};

/// A call, and what a kernel must give for it.
pub(crate) struct Prepared<'a> {
    pub call: Call,
    pub expected: Expected<'a>,
}

/// Makes the cases of one operator.
#[derive(Clone)]
pub(crate) struct Maker<'a> {
    pub context: &'a Context,
    pub operator: &'a dyn Operator,
    pub signature: &'a Signature,
    seed: u64,
    /// What the reference may use on the case in hand, and what the user allows it at most.
    limits: Limits,
    full_limits: Limits,
    rules: Option<Arc<SizeRules>>,
}

impl<'a> Maker<'a> {
    pub(crate) fn new(context: &'a Context, operator: &'a dyn Operator, seed: u64, limits: Limits) -> Result<Self> {
        Ok(Self { context, operator, signature: operator.signature()?, seed, limits, full_limits: limits, rules: None })
    }

    fn within(&self, limits: Limits) -> Self {
        Self { limits, ..self.clone() }
    }

    /// With no limit on the reference but the user's, for a case that has been made before.
    pub(crate) fn unhurried(&self) -> Self {
        self.within(self.full_limits)
    }

    /// Makes the call and runs the reference. It rejects a case that is not legal, unless the case expects an error.
    pub(crate) fn prepare(&self, case: Case) -> Result<Prepared<'a>, Rejection> {
        self.expect(self.call(case)?)
    }

    /// The same call with other values.
    pub(crate) fn prepare_with(&self, call: &Call, inputs: Arguments<'static>) -> Result<Prepared<'a>, Rejection> {
        self.expect(Call { inputs, ..call.clone() })
    }

    fn call(&self, case: Case) -> Result<Call, Rejection> {
        let case = self.operator.complete(case, self.limits)?;
        let (inputs, template) = match self.operator.own_inputs(&case, self.limits)? {
            Some((inputs, template)) => (inputs, Some(template)),
            None => (self.fill(&case)?, None),
        };
        let inputs = self.under_conditions(&case, inputs).ok_or_else(|| unfit("a special value"))?;
        Ok(Call { template, ..Call::new(self.operator.name(), case, inputs) })
    }

    fn expect(&self, mut call: Call) -> Result<Prepared<'a>, Rejection> {
        let mut expected = self.operator.expect(&mut call, self.limits)?;
        expected.title = call.case.title.clone().or_else(|| Some(call.case.to_string()));
        expected.outputs.may_overwrite = self.signature.overwritable_inputs();
        call.earlier = self.earlier_call(&call.case)?;
        let prepared = Prepared { call, expected };
        if prepared.call.case.conditions.is_tiled {
            self.require_independent_rows(&prepared).ok_or_else(|| unfit("repeating the rows"))?;
        }
        Ok(prepared)
    }

    /// The case of the call that comes before this one, if there is one.
    pub(crate) fn earlier_case(&self, case: &Case) -> Option<Case> {
        let mut earlier = Case { title: None, ..case.clone() };
        match earlier.conditions.earlier.take()? {
            Earlier::OtherValues => earlier.name += " before",
            Earlier::OtherChoice { attribute, value } => {
                let attribute = self.signature.attributes.iter().find(|own| own.name == attribute)?;
                let mut values = attribute.alternatives().iter().chain([&attribute.default]);
                earlier.set(attribute, values.find(|own| own.to_text() == value)?.clone());
            }
        }
        Some(earlier)
    }

    /// The reference runs on it too, so that the kernel never gets an illegal call.
    fn earlier_call(&self, case: &Case) -> Result<Option<Box<(Call, OutputSignature)>>, Rejection> {
        let Some(earlier) = self.earlier_case(case) else { return Ok(None) };
        self.prepare(earlier).map(|own| Some(Box::new((own.call, own.expected.outputs))))
    }
}

impl Prepared<'_> {
    /// Its values still depend on the name of its case.
    pub(crate) fn renamed(mut self, name: &str) -> Self {
        name.clone_into(&mut self.call.name);
        self.expected.label = self.call.full_name().into();
        self
    }

    /// Such a case tests no value, and many kernels refuse it, as they do a window that is larger than its image.
    pub(crate) fn has_only_empty_outputs(&self) -> bool {
        let outputs = &self.expected.outputs.tensors;
        !outputs.is_empty()
            && outputs.iter().all(|output| output.shape.as_ref().is_some_and(|shape| shape.contains(&0)))
    }
}
