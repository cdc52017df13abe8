//! An operator: which calls of it are legal, and what a kernel must give for each.
//!
//! A [`Case`] says how to make a call, a [`Call`] holds its tensors, and an [`Expected`] judges the kernel's answer.
//! Nothing here chooses cases or calls a kernel.

mod call;
mod case;
mod conditions;
mod domain;
mod expected;
#[cfg_attr(not(feature = "python"), allow(dead_code, reason = "only the Python package has such a function"))]
pub(crate) mod function;
mod layout;
mod results;
mod signature;
mod spec;

use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::Arc;

use crate::diagnostic::{Diagnostic, Error, Reason, Result};
use crate::dtype::Scalar;
use crate::formula::{Arguments, ErrorKind, Limits};
use crate::pairing::SpecNames;
use crate::rule::Literal;
pub(crate) use call::{Call, Effects, OutputSignature};
pub(crate) use case::{Case, CaseInput, Fill, MAX_DAMPING, Setting, Values, random_stream};
pub(crate) use conditions::{Conditions, Earlier, Poison, Special};
pub(crate) use domain::{Domain, Integers, Rows};
pub(crate) use expected::{Answer, Expected, GoldenSource};
pub(crate) use layout::{Layout, Placement};
pub(crate) use signature::{Attribute, Axis, Input, Signature};
pub(crate) use spec::{SpecOperator, refuse_mistakes};

/// The inputs of a call, and the template of its arguments.
type OwnInputs = (Arguments<'static>, Arc<[u8]>);

/// The name of the case that is the user's own call.
pub(crate) const EXAMPLE: &str = "example";

/// What the design of cases and the search need of an operator. The methods with a body are for an operator that knows
/// more than its [`Signature`] can say.
pub(crate) trait Operator: Sync {
    /// The `OP` in the names of its cases.
    fn name(&self) -> &str;

    /// The file that defines it.
    fn path(&self) -> &Path;

    /// Its outputs, and the tolerances that apply to them.
    fn outputs(&self) -> SpecNames<'_>;

    /// Fails if no new case can be made. Saved cases may still run.
    fn signature(&self) -> Result<&Signature>;

    /// Runs the reference. It rejects a call whose values are not legal. The call may get upstream gradients.
    fn expect(&self, call: &mut Call, limits: Limits) -> Result<Expected<'_>, Rejection>;

    /// The names of the cases that its author asks for.
    fn declared_names(&self) -> &[String] {
        &[]
    }

    /// What the one at this place says.
    fn declared(&self, _number: usize) -> Result<Outline<'_>, Rejection> {
        Ok(Outline::default())
    }

    /// Whether any call can give the attribute this value.
    fn admits(&self, _attribute: &str, _value: &Literal) -> bool {
        true
    }

    /// The optional inputs that a case with these dtypes and attributes must have, or must lack.
    fn decided_inputs(&self, _case: &Case) -> Vec<(&str, bool)> {
        Vec::new()
    }

    /// Changes the size of each symbol that depends on others. `draft` has the attributes, and any fixed inputs.
    fn settle_sizes(&self, _draft: &Case, _sizes: &mut [u64], _attempt: usize) -> Result<(), Rejection> {
        Ok(())
    }

    /// How many members a list may have, after the inputs that `draft` has so far.
    fn list_lengths(&self, _input: &Input, _draft: &Case) -> Option<RangeInclusive<u64>> {
        None
    }

    /// Gives the case all that follows from its sizes. It rejects a case that is illegal whatever its values.
    fn complete(&self, case: Case, _limits: Limits) -> Result<Case, Rejection> {
        Ok(case)
    }

    /// The inputs of a complete case, if it makes them itself.
    fn own_inputs(&self, _case: &Case, _limits: Limits) -> Result<Option<OwnInputs>, Rejection> {
        Ok(None)
    }

    /// Lines of Python that make this call or one like it, and the inputs that they really make.
    fn script(&self, _call: &Call, _outputs: &OutputSignature, _failed: &str) -> Option<Script> {
        None
    }

    /// The values of one tensor, if random ones would not be legal. `earlier` are the inputs before it.
    fn legal_values(
        &self,
        _case: &Case,
        _tensor: InputTensor,
        _earlier: &Arguments<'static>,
    ) -> Result<Option<Vec<Scalar>>, Rejection> {
        Ok(None)
    }

    /// An error for each thing that its author must say before the cases can cover it. `samples` are small legal calls.
    fn gaps(&self, _samples: &mut dyn Iterator<Item = Call>) -> Vec<Error> {
        Vec::new()
    }
}

/// Lines of Python that make a call again, with two endings, and the inputs that they make.
pub(crate) struct Script {
    /// It ends in `torch.testing.assert_close`.
    pub asserting: String,
    /// It prints both results, for an error that is within that function's tolerance.
    pub printing: String,
    pub inputs: Arguments<'static>,
}

/// One tensor of a case: an input, or a member of a list.
#[derive(Clone, Copy)]
pub(crate) struct InputTensor<'a> {
    pub input: &'a str,
    /// Such as `xs_0`.
    pub label: &'a str,
    pub shape: &'a [u64],
}

/// What is fixed in a case before the rest is drawn.
#[derive(Default)]
pub(crate) struct Outline<'a> {
    /// It may have some inputs and attributes already.
    pub start: Case,
    /// The dtype of each input. With these, the attributes that are left out have their defaults.
    pub dtypes: Option<Vec<Option<crate::dtype::Dtype>>>,
    /// Optional inputs that are there, or are not.
    pub presence: Vec<(&'a str, bool)>,
    /// Where it was written: its title, and what it expects.
    pub places: Option<[crate::yaml::Field<'a>; 2]>,
}

/// Why a case is not legal.
#[derive(Clone)]
pub(crate) enum Rejection {
    /// It breaks a declaration, a constraint or a shape rule.
    Illegal(Error),
    /// The reference fails on it.
    Formula(ErrorKind, Error),
    /// The reference and a shape rule give different shapes for it.
    Disagreement(Error),
    /// No case could do better, as when `test_values` cannot be read.
    Fatal(Error),
}

impl Rejection {
    pub(crate) fn error(&self) -> &Error {
        let (Self::Illegal(error) | Self::Formula(_, error) | Self::Disagreement(error) | Self::Fatal(error)) = self;
        error
    }

    pub(crate) fn is_past_limit(&self) -> bool {
        matches!(self, Self::Formula(ErrorKind::Limit, _))
    }

    /// As the error `not_generated`, which starts with `subject`.
    pub(crate) fn not_generated(&self, subject: &str) -> Error {
        let (error, found) = (self.error(), self.error().diagnostic().clone());
        let fix = match self {
            Self::Fatal(_) if error.reason() == Reason::Incomplete => return error.clone(),
            Self::Formula(..) | Self::Illegal(_) if !self.is_past_limit() => {
                let advice = "`test_values` on an input, an attribute or a symbol says which values are legal";
                Some(found.suggested_fix.as_ref().map_or(advice.to_owned(), |own| format!("{own}; {advice}")))
            }
            _ => found.suggested_fix.clone(),
        };
        let message = format!("{subject}: {}", found.message);
        Error::caused_by(Reason::NotGenerated, Diagnostic { message, ..found }.with_fix(fix))
    }
}
