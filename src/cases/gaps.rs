//! What a sweep would leave out with no sign: choices that it cannot make, and goldens that tell nothing.

use super::draw::{DROPS_ATTRIBUTES, Draw};
use super::sweep::{ATTEMPTS, OTHER_TURNS};
use super::{Design, Maker, Rejection, Sizes};
use crate::diagnostic::{Error, Reason};
use crate::dtype::{Dtype, Scalar};
use crate::rule::Literal;
use crate::spec::{InputDomain, Output};
use crate::words::series;

impl<'a> Maker<'a> {
    /// An error for each thing that the spec must say before the sweep can cover it.
    pub(crate) fn gaps(&self) -> Vec<Error> {
        let mut gaps = Vec::new();
        // A formula that never reads an attribute shows that its value does not matter.
        let matters = |name: &str| self.code.as_ref().is_none_or(|code| code.formula.reads(name));
        for attribute in self.attributes.iter().filter(|attribute| attribute.is_stuck() && matters(attribute.name)) {
            let message = format!("no value is known for `{}` but {}", attribute.name, attribute.default.to_text());
            let fix = "list the values to try under `test_values`, even if there is only one";
            gaps.push(attribute.declaration.get("name").error(Reason::NotGenerated, message, fix));
        }
        for (position, input) in self.inputs.iter().enumerate().filter(|_| self.code.is_none()) {
            let is_open = self.combinations.iter().any(|row| {
                row[position].is_some_and(|dtype| dtype.is_integer() && dtype.bits() >= 16)
                    && row.iter().flatten().any(|dtype| !dtype.is_integer())
            });
            if is_open && !input.declaration.get("test_values").exists() {
                let message = format!("with no formula, nothing says whether `{}` holds indices or data", input.name);
                let fix = "give it `test_values`, such as `rng.integers(0, N, shape)`";
                gaps.push(input.declaration.get("name").error(Reason::NotGenerated, message, fix));
            }
        }
        gaps.extend(self.unusable_constraints());
        gaps
    }

    /// Those that can be evaluated for none of the cases.
    fn unusable_constraints(&self) -> Vec<Error> {
        const PROBES: usize = 24;
        let mut open: Vec<_> = self.constraints.checks.iter().map(|check| (check, None)).collect();
        for number in 0..PROBES {
            if open.is_empty() {
                break;
            }
            let Ok(case) = self.sweep_case(number, Sizes::Small, &mut None) else { continue };
            let scope = self.constraint_scope(&case.design, &case.arguments);
            open.retain_mut(|(check, error)| {
                *error = check.holds(self.context, &scope).err();
                error.is_some()
            });
        }
        open.into_iter().filter_map(|(_, error)| error).collect()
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
            let listed = attribute.declaration.get("test_values");
            let read = listed
                .items()
                .filter_map(|item| item.node.map_or(Some(Literal::None), |node| attribute.read(node).ok()));
            let mut values: Vec<Literal> = read.collect();
            if !listed.exists() {
                values.extend(attribute.choices.iter().flatten().cloned());
                values.extend(attribute.may_be_null().then(|| attribute.default.clone()));
            }
            if attribute.may_be_null() && !listed.exists() && !attribute.is_stuck() {
                probe(format!("a value for `{}`", attribute.name), &|draw| {
                    // The choice between null and a value is made by turn, so this steps to the next turn with a value.
                    while draw.turn(&format!("has {}", attribute.name), 3) == 0 {
                        draw.number += 1;
                    }
                    draw.attempt %= DROPS_ATTRIBUTES;
                    draw.design(&start, None, &|_| None)
                });
            }
            for value in &values {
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

    /// The outputs that have just one value throughout the first `count` cases, each with its dtype and that value.
    pub(crate) fn constant_outputs(&self, count: usize) -> Vec<(&'a str, Dtype, Scalar)> {
        const MAX_PROBES: usize = 60;
        const MIN_ELEMENTS: usize = 16;
        // The first value of each output that may still be constant, and how many elements have had it.
        let mut seen: Vec<Option<(Option<(Dtype, Scalar)>, usize)>> = vec![Some((None, 0)); self.spec.outputs().len()];
        for number in 0..count.min(MAX_PROBES) {
            let reference = self.sweep_case(number, Sizes::TileEdges, &mut None).ok().and_then(|case| case.reference);
            let Some(reference) = reference else { continue };
            for id in reference.present_outputs(self.context, Some(self.spec)).unwrap_or_default() {
                let Ok(computed) = reference.output(self.context, id, None) else { continue };
                seen[id.index] = seen[id.index].and_then(|(mut first, elements)| {
                    let is_first =
                        |at| first.get_or_insert((computed.dtype, computed.get(at))).1.same_value(computed.get(at));
                    (0..computed.len()).all(is_first).then_some((first, elements + computed.len()))
                });
            }
            if seen.iter().all(Option::is_none) {
                break;
            }
        }
        let constant = |(output, seen): (&'a Output, Option<(Option<(Dtype, Scalar)>, usize)>)| {
            let (dtype, value) = seen.filter(|&(_, elements)| elements >= MIN_ELEMENTS)?.0?;
            Some((output.name.as_str(), dtype, value))
        };
        self.spec.outputs().iter().zip(seen).filter_map(constant).collect()
    }
}
