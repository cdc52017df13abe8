//! The sweep: cases that cover the dtypes, ranks and attributes of a spec, and the sizes at which tiled loops go wrong.

use super::draw::{DROPS_EDGE, Draw};
use super::{Case, Design, Fill, Maker, Rejection, Values};
use crate::diagnostic::Error;
use crate::dtype::Scalar;
use crate::formula::Limits;
use crate::spec::{Conformance, InputDomain, Inputs, Output, OutputId};
use crate::words::series;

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

const ATTEMPTS: usize = 56;
const OTHER_TURNS: usize = 3;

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
        let mut case = found?;
        // A golden that is not finite says little about a kernel.
        for fill in [Fill::Unit, Fill::Positive] {
            if case.design.values.fill != fill && !self.has_finite_goldens(&case) {
                let other = self.make(&Design { values: Values { fill, ..case.design.values }, ..case.design.clone() });
                case = other.ok().filter(|other| self.has_finite_goldens(other)).unwrap_or(case);
            }
        }
        case.design.title = case.design.describe();
        Ok(case)
    }

    /// The dtypes, attribute values and optional inputs with which no case can be made, each in words and with why.
    ///
    /// The sweep draws again when a design fails, so it would leave these out without a sign. Confirming one with
    /// large inputs takes seconds, so that is done only if `is_wanted` accepts why the small inputs failed.
    pub(crate) fn impossible_choices(&self, is_wanted: impl Fn(&Rejection) -> bool) -> Vec<(String, Rejection)> {
        let mut found = Vec::new();
        let mut probe = |words: String, design: &dyn Fn(&mut Draw<'_, 'a>) -> Result<Design, Rejection>| {
            let search = |turn, sizes| self.search((turn, ATTEMPTS), sizes, &mut None, design).err();
            let others = || (1..=OTHER_TURNS).all(|turn| search(turn, Sizes::TileEdges).is_some());
            let is_confirmed = |first: &Rejection| is_wanted(first) && !first.is_past_limit() && others();
            found.extend(search(0, Sizes::Small).filter(is_confirmed).map(|why| (words, why)));
        };
        let start = Design { name: "probe".to_owned(), ..Design::default() };
        for attribute in &self.attributes {
            for value in attribute.choices.iter().flatten() {
                let start = Design { attributes: vec![(attribute.name.to_owned(), value.clone())], ..start.clone() };
                probe(format!("`{}` = {}", attribute.name, value.to_text()), &|draw| {
                    draw.design(&start, None, &|_| None)
                });
            }
        }
        for input in self.inputs.iter().filter(|input| input.declaration.is_optional()) {
            for (is_present, word) in [(true, "present"), (false, "absent")] {
                let is_present = |other: &InputDomain| (other.name == input.name).then_some(is_present);
                probe(format!("`{}` {word}", input.name), &|draw| draw.design(&start, None, &is_present));
            }
        }
        for row in self.combinations.iter().filter(|_| self.combinations.len() > 1) {
            let dtypes = self
                .inputs
                .iter()
                .zip(row)
                .filter_map(|(input, dtype)| Some(format!("`{}` of {}", input.name, (*dtype)?)));
            probe(series(dtypes, "and"), &|draw| draw.design(&start, Some(row), &|_| None));
        }
        found
    }

    /// The outputs that have just one value throughout the first `count` cases, each with that value.
    pub(crate) fn constant_outputs(&self, count: usize) -> Vec<(&'a str, Scalar)> {
        const MAX_PROBES: usize = 60;
        const MIN_ELEMENTS: usize = 16;
        // The first value of each output that may still be constant, and how many elements have had it.
        let mut seen: Vec<Option<(Option<Scalar>, usize)>> = vec![Some((None, 0)); self.spec.outputs().len()];
        for number in 0..count.min(MAX_PROBES) {
            let reference = self.sweep_case(number, Sizes::TileEdges, &mut None).ok().and_then(|case| case.reference);
            let Some(reference) = reference else { continue };
            for id in reference.present_outputs(self.context, Some(self.spec)).unwrap_or_default() {
                let Ok(computed) = reference.output(self.context, id, None) else { continue };
                seen[id.index] = seen[id.index].and_then(|(mut first, elements)| {
                    let is_first = |at| first.get_or_insert(computed.get(at)).same_value(computed.get(at));
                    (0..computed.len()).all(is_first).then_some((first, elements + computed.len()))
                });
            }
            if seen.iter().all(Option::is_none) {
                break;
            }
        }
        let constant = |(output, seen): (&'a Output, Option<(Option<Scalar>, usize)>)| {
            Some((output.name.as_str(), seen.filter(|&(_, elements)| elements >= MIN_ELEMENTS)?.0?))
        };
        self.spec.outputs().iter().zip(seen).filter_map(constant).collect()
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
