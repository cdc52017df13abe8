//! Runs a spec's formula on small trial inputs and on its declared cases, once for all the stages that need that.

use super::checker::Shared;
use crate::cases::{Maker, Prepared, Sizes};
use crate::diagnostic::Error;
use crate::formula::Limits;
use crate::operator::{Operator, Rejection, SpecOperator};
use crate::spec::DeclaredCase;

/// For one run of the formula.
const LIMITS: Limits = Limits { memory: 256 << 20, steps: 100_000, operations: 1 << 27 };
/// The input elements of all the trials together, and of all the declared cases.
const MAX_ELEMENTS: u64 = 1 << 22;
const MAX_DECLARED: usize = 200;
const MIN_TRIALS: usize = 8;
const MAX_TRIALS: usize = 32;

pub(super) struct Trials<'a> {
    pub maker: Maker<'a>,
    /// The trials that ran.
    pub sweep: Vec<Prepared<'a>>,
    /// Why the others did not.
    pub rejections: Vec<Rejection>,
    /// The first trial for which the formula and a shape rule differ.
    pub disagreement: Option<Error>,
    /// A case that expects an error is made as if it did not. `None` for one that is past the budget.
    pub declared: Vec<(DeclaredCase<'a>, Option<Result<Prepared<'a>, Rejection>>)>,
}

impl<'a> Trials<'a> {
    /// On failure, says why the stages that need trials are skipped.
    pub(super) fn run(shared: &'a Shared<'a>) -> Result<Self, &'static str> {
        let (context, spec) = (shared.context, shared.spec);
        spec.formula().ok_or("there is no formula to run")?.map_err(|_| "the formula cannot be run")?;
        let has_names =
            spec.declared.inputs.iter().chain(spec.declared.attributes.iter()).all(|declared| declared.name.is_some());
        let operator = shared.operator.get_or_init(|| SpecOperator::lenient(context, spec, shared.tolerance, LIMITS));
        let maker =
            Maker::new(context, operator, 0, LIMITS).ok().filter(|_| has_names).ok_or("no trial input can be made")?;
        let (mut sweep, mut rejections, mut disagreement, mut elements) = (Vec::new(), Vec::new(), None, 0);
        // Each dtype, and each value of a bool or an enum, gets its turn.
        let choices = maker.signature.attributes.iter().map(|attribute| attribute.choices.len());
        for number in 0..choices.fold(maker.signature.dtypes.len(), usize::max).clamp(MIN_TRIALS, MAX_TRIALS) {
            match maker.sweep_case(number, Sizes::Small, &mut disagreement) {
                Ok(case) => {
                    elements += case.call.case.elements();
                    sweep.push(case);
                }
                Err(rejection) => rejections.push(rejection),
            }
            if elements > MAX_ELEMENTS || rejections.len() > 1 + sweep.len() {
                break;
            }
        }
        let mut elements = 0;
        let as_legal = |number| {
            let mut outline = operator.declared(number)?;
            outline.start.expected_error = None;
            maker.declared_case(&outline)
        };
        let make = |(number, (_, entry))| {
            let made = (elements <= MAX_ELEMENTS && number < MAX_DECLARED).then(|| as_legal(number));
            elements += match &made {
                Some(Ok(case)) => case.call.case.elements(),
                Some(Err(rejection)) if rejection.is_past_limit() => MAX_ELEMENTS / 8,
                // Only the first is reported, and each has run the formula many times.
                Some(Err(Rejection::Disagreement(_))) => MAX_ELEMENTS + 1,
                _ => 0,
            };
            (entry, made)
        };
        let declared = spec.named_cases().enumerate().map(make).collect();
        Ok(Self { maker, sweep, rejections, disagreement, declared })
    }

    /// The declared cases that should succeed, with what became of each.
    pub(super) fn should_succeed(&self) -> impl Iterator<Item = (&DeclaredCase<'a>, &Result<Prepared<'a>, Rejection>)> {
        self.declared
            .iter()
            .filter(|(entry, _)| !entry.expects_error())
            .filter_map(|(entry, made)| Some((entry, made.as_ref()?)))
    }
}
