//! The sweep: cases that cover the dtypes, ranks and attributes of a spec, and the sizes at which tiled loops go wrong.

use super::design::MAX_DAMPING;
use super::draw::{DROPS_EDGE, Draw};
use super::{Case, Design, Fill, Maker, Rejection, Values};
use crate::diagnostic::Error;
use crate::formula::{Computed, Limits};
use crate::spec::{Conformance, Inputs, OutputId};

/// Which sizes a sweep draws.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Sizes {
    /// Around the edges of tiles, for a kernel.
    TileEdges,
    /// A few elements to an axis, for `lint`.
    Small,
}

/// Sizes are cut down until the inputs have about this many elements, if the spec's fixed sizes let them.
const USUAL_ELEMENTS: u64 = 1 << 18;
/// The operations that the formula may take on a case, until only a larger one is found to be legal.
const USUAL_OPERATIONS: u64 = 1 << 26;

pub(super) const ATTEMPTS: usize = 56;
pub(super) const OTHER_TURNS: usize = 3;

impl<'a> Maker<'a> {
    pub(crate) fn sweep_name(number: usize) -> String {
        format!("sweep_{:03}", number + 1)
    }

    /// How many cases it takes to give each choice each of its values.
    pub(crate) fn longest_round(&self) -> usize {
        let choices = self.attributes.iter().filter_map(|attribute| attribute.choices.as_ref()).map(Vec::len);
        choices.chain([self.combinations.len()]).max().unwrap_or(1)
    }

    /// `disagreement` gets the first design, if any, for which the formula and a shape rule differ.
    pub(crate) fn sweep_case(
        &self,
        number: usize,
        sizes: Sizes,
        disagreement: &mut Option<Error>,
    ) -> Result<Case, Rejection> {
        let start = Design { name: Self::sweep_name(number), ..Design::default() };
        let mut search =
            |turn| self.search((turn, ATTEMPTS), sizes, disagreement, |draw| draw.design(&start, None, &|_| None));
        let mut found = search(number);
        // Some turns ask for what cannot be had together, such as a dtype and an attribute. Far turns stand in for them.
        for other in (1..=OTHER_TURNS).filter(|_| sizes == Sizes::TileEdges) {
            if found.as_ref().is_err_and(|rejection| !rejection.is_past_limit()) {
                found = search(number + other * 1_000_003).or(found);
            }
        }
        let mut case = self.with_telling_values(found?);
        case.design.title = case.design.describe();
        Ok(case)
    }

    /// A golden that is not finite, or is one value throughout, says little about a kernel. So the values are changed
    /// as little as it takes to get another.
    fn with_telling_values(&self, case: Case) -> Case {
        let own = case.design.values;
        let remake = |values| {
            let other = self.make(&Design { values, ..case.design.clone() });
            other.ok().filter(|other| self.has_finite_goldens(other))
        };
        if self.has_finite_goldens(&case) {
            let whole = self.has_constant_goldens(&case).then(|| remake(Values { fill: Fill::Whole, ..own })).flatten();
            return whole.filter(|whole| !self.has_constant_goldens(whole)).unwrap_or(case);
        }
        let at_unit_scale = |is_positive| remake(Values { fill: Fill::Unit, is_positive, ..own });
        let Some(unit) =
            (own.fill != Fill::Unit).then(|| at_unit_scale(false)).flatten().or_else(|| at_unit_scale(true))
        else {
            return case;
        };
        let is_positive = unit.design.values.is_positive;
        let mut steps = (u8::from(!is_positive)..MAX_DAMPING).filter(|_| matches!(own.fill, Fill::Small | Fill::Large));
        steps.find_map(|damping| remake(Values { damping, is_positive, ..own })).unwrap_or(unit)
    }

    fn has_constant_goldens(&self, case: &Case) -> bool {
        let Some(reference) = &case.reference else { return false };
        reference.present_outputs(self.context, Some(self.spec)).unwrap_or_default().into_iter().all(|id| {
            let is_constant =
                |all: Computed| all.len() > 1 && (1..all.len()).all(|at| all.get(at).same_value(all.get(0)));
            reference.output(self.context, id, None).is_ok_and(is_constant)
        })
    }

    /// Whether each result is finite in the dtype that the kernel will give it.
    fn has_finite_goldens(&self, case: &Case) -> bool {
        let (Some(reference), Ok(binding)) = (&case.reference, self.spec.bind(&case.inputs)) else { return true };
        reference.present_outputs(self.context, Some(self.spec)).unwrap_or_default().into_iter().all(|id| {
            let Ok(computed) = reference.output(self.context, id, None) else { return true };
            let dtype = binding.allowed_dtypes(id).first().copied().unwrap_or(computed.dtype);
            let of_integer = dtype.integer_range().map(|(least, greatest)| greatest.max(-least) as f64);
            computed.largest_magnitude()
                <= dtype.part().format().map(|format| format.max).or(of_integer).unwrap_or(f64::MAX)
        })
    }

    /// Such a case tests no value, and many kernels refuse it, as they do a window that is larger than its image.
    pub(super) fn has_only_empty_outputs(&self, inputs: &Inputs) -> bool {
        let Ok(binding) = self.spec.bind(inputs) else { return false };
        (0..self.spec.outputs().len()).all(|index| {
            let with = |count| binding.check_element_count(OutputId { index, member: None }, count);
            matches!((with(0), with(1)), (Conformance::Fits, Conformance::Differs(_)))
        })
    }

    /// The first legal design that `design` draws. On failure, gives the rejection that got furthest.
    pub(super) fn search(
        &self,
        (number, attempts): (usize, usize),
        sizes: Sizes,
        disagreement: &mut Option<Error>,
        design: impl Fn(&mut Draw<'_, 'a>) -> Result<Design, Rejection>,
    ) -> Result<Case, Rejection> {
        let (mut furthest, mut empty, mut costly_failures) = (None::<Rejection>, None, 0);
        let mut max_elements = if sizes == Sizes::Small { 1 << 12 } else { USUAL_ELEMENTS };
        let progress = |rejection: &Rejection| match rejection {
            Rejection::Illegal(_) => 0,
            Rejection::Formula(..) => 1,
            Rejection::Disagreement(_) | Rejection::Fatal(_) => 2,
        };
        for attempt in 0..attempts.min(ATTEMPTS) {
            self.context.check_cancelled().map_err(Rejection::Fatal)?;
            let random = self.random(&["design", &number.to_string(), &attempt.to_string()]);
            let operations =
                if attempt < DROPS_EDGE && sizes == Sizes::TileEdges { USUAL_OPERATIONS } else { u64::MAX };
            let limits = Limits { operations: self.limits.operations.min(operations), ..self.limits };
            let drawn = design(&mut Draw { maker: self, number, attempt, sizes, max_elements, random });
            let is_large = drawn.as_ref().is_ok_and(|design| design.elements() > 4 * USUAL_ELEMENTS);
            let rejection = match drawn.and_then(|design| self.make_within(&design, limits)) {
                Ok(case) if case.design.claim.is_none() && self.has_only_empty_outputs(&case.inputs) => {
                    empty.get_or_insert(case);
                    continue;
                }
                Ok(case) => return Ok(case),
                Err(Rejection::Fatal(error)) => return Err(Rejection::Fatal(error)),
                Err(rejection) => rejection,
            };
            if let Rejection::Disagreement(error) = &rejection {
                disagreement.get_or_insert_with(|| error.clone());
            }
            // A formula can cost far more than its inputs suggest, and each such attempt costs the whole budget.
            max_elements /= if rejection.is_past_limit() { 32 } else { 1 };
            let is_past_limit = rejection.is_past_limit() && operations == u64::MAX;
            costly_failures += usize::from(is_past_limit || is_large && progress(&rejection) > 0);
            furthest = furthest.filter(|furthest| progress(furthest) >= progress(&rejection)).or(Some(rejection));
            if costly_failures > 2 {
                break;
            }
        }
        empty.ok_or_else(|| furthest.expect("there is at least one attempt"))
    }
}
