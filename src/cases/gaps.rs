//! What a sweep would leave out with no sign: choices that it cannot make, and goldens that tell nothing.

use super::attempts::{ATTEMPTS, OTHER_TURNS};
use super::draw::{DROPS_ATTRIBUTES, Draw};
use super::{Maker, Sizes};
use crate::diagnostic::{Diagnostic, Error, Reason, WarningCode};
use crate::dtype::{Dtype, Scalar};
use crate::operator::{Case, GoldenSource, Outline, Rejection};
use crate::words::{DisplayEscaped, series};

impl<'a> Maker<'a> {
    /// An error for each thing that the operator's author must say before the sweep can cover it.
    pub(crate) fn gaps(&self) -> Vec<Error> {
        const SAMPLES: usize = 24;
        let samples = (0..SAMPLES).filter_map(|number| self.sweep_case(number, Sizes::Small, &mut None).ok());
        self.operator.gaps(&mut samples.map(|prepared| prepared.call))
    }

    /// The dtypes, attribute values and optional inputs with which no case can be made, each in words and with why.
    ///
    /// The sweep draws again when a case fails, so it would leave these out without a sign. Confirming one with
    /// large inputs takes seconds, so that is done only if `is_wanted` accepts why the small inputs failed.
    pub(crate) fn impossible_choices(&self, is_wanted: impl Fn(&Rejection) -> bool) -> Vec<(String, Rejection)> {
        let mut found = Vec::new();
        let mut try_one = |words: String, draw: &dyn Fn(&mut Draw<'_, 'a>) -> Result<Case, Rejection>| {
            let search = |turn, sizes| self.search((turn, ATTEMPTS), sizes, &mut None, draw).err();
            let others = || (1..=OTHER_TURNS).all(|turn| search(turn, Sizes::TileEdges).is_some());
            let is_confirmed = |first: &Rejection| is_wanted(first) && !first.is_past_limit() && others();
            found.extend(search(0, Sizes::Small).filter(is_confirmed).map(|why| (words, why)));
        };
        let blank = || Outline { start: Case { name: "probe".to_owned(), ..Case::default() }, ..Outline::default() };
        for attribute in &self.signature.attributes {
            if attribute.may_be_unset() && !attribute.is_stuck() {
                try_one(format!("a value for `{}`", attribute.name), &|draw| {
                    draw.attempt %= DROPS_ATTRIBUTES;
                    while draw.leaves_unset(attribute) {
                        draw.number += 1;
                    }
                    draw.case(&blank())
                });
            }
            let stated = if attribute.listed.is_empty() && !attribute.is_computed {
                &attribute.choices
            } else {
                &attribute.listed
            };
            for value in stated.iter().chain(attribute.may_be_unset().then_some(&attribute.default)) {
                let mut outline = blank();
                outline.start.set(attribute, value.clone());
                try_one(format!("`{}` = {}", attribute.name, value.to_text()), &|draw| draw.case(&outline));
            }
        }
        for input in self.signature.inputs.iter().filter(|input| input.is_optional) {
            for (is_present, word) in [(true, "present"), (false, "absent")] {
                let outline = Outline { presence: vec![(&input.name, is_present)], ..blank() };
                try_one(format!("`{}` {word}", input.name), &|draw| draw.case(&outline));
            }
        }
        for row in self.signature.dtypes.iter().filter(|_| self.signature.dtypes.len() > 1) {
            let inputs = self.signature.inputs.iter().zip(row);
            let dtypes = inputs.filter_map(|(input, dtype)| Some(format!("`{}` of {}", input.name, (*dtype)?)));
            try_one(series(dtypes, "and"), &|draw| draw.case(&Outline { dtypes: Some(row.clone()), ..blank() }));
        }
        found
    }

    /// A finding for each output that has just one value throughout the first `count` cases.
    pub(super) fn constant_outputs(&self, count: usize) -> Vec<Diagnostic> {
        const MAX_CASES: usize = 60;
        const MIN_ELEMENTS: usize = 16;
        let names = self.operator.outputs().all();
        // For each output that may still be constant: its first value with its dtype, and how many elements had it.
        let mut seen = vec![Some((None::<(Scalar, Dtype)>, 0)); names.len()];
        for prepared in (0..count.min(MAX_CASES)).filter_map(|at| self.sweep_case(at, Sizes::TileEdges, &mut None).ok())
        {
            for (id, computed, _) in prepared.expected.results(self.context) {
                seen[id.index] = seen[id.index].and_then(|(mut first, elements)| {
                    let is_first =
                        |at| first.get_or_insert((computed.get(at), computed.dtype)).0.same_value(computed.get(at));
                    (0..computed.len()).all(is_first).then_some((first, elements + computed.len()))
                });
            }
            if prepared.expected.source != GoldenSource::Formula || seen.iter().all(Option::is_none) {
                return Vec::new();
            }
        }
        let finding = |output: &str, (value, dtype): (Scalar, Dtype)| {
            let (operator, shown) = (self.operator.name(), value.short());
            let message =
                format!("`{output}` is {shown} throughout the sweep of `{operator}`, which cannot tell kernels apart");
            // An operator may fill its output with one number. None gives only NaN, or asks a question with one answer.
            let found = match value.is_nan() || dtype == Dtype::Bool {
                true => Diagnostic::from(Error::new(Reason::NothingCompared, message)),
                false => Diagnostic::warning(WarningCode::DegenerateGolden, message),
            };
            let fix = "give the inputs `test_values` for which the result varies".to_owned();
            Diagnostic { file: Some(self.operator.path().display_escaped()), ..found.with_fix(fix) }
        };
        let constant = names
            .into_iter()
            .zip(seen)
            .filter_map(|(name, seen)| Some((name, seen.filter(|own| own.1 >= MIN_ELEMENTS)?.0?)));
        constant.map(|(name, first)| finding(name, first)).collect()
    }
}
