//! The sweep of a spec: cases that are drawn until they cover its dtypes, ranks, attributes and sizes.

use super::attempts::{ATTEMPTS, OTHER_TURNS};
use super::recipes::poisoned;
use super::{Maker, Prepared, Sizes};
use crate::diagnostic::{Diagnostic, Error, Result, Severity};
use crate::formula::Computed;
use crate::operator::{Case, Conditions, Fill, MAX_DAMPING, Outline, Rejection, Values};

fn name(number: usize) -> String {
    format!("sweep_{:03}", number + 1)
}

impl<'a> Maker<'a> {
    /// What a sweep of `count` cases would leave out. An error means that it has no legal case at all.
    pub(super) fn survey(&self, count: usize) -> Result<Vec<Diagnostic>> {
        const TRIAL_CASES: usize = 2;
        let operator = self.operator.name();
        let rejections = (0..TRIAL_CASES).map(|number| self.sweep_case(number, Sizes::TileEdges, &mut None).err());
        if let Some(rejections) = rejections.collect::<Option<Vec<_>>>() {
            return Err(rejections[0].not_generated(&format!("no legal case was found for `{operator}`")));
        }
        let impossible = self.impossible_choices(|_| true).into_iter().map(|(choice, rejection)| {
            let error = rejection.not_generated(&format!("no case of `{operator}` can have {choice}"));
            // A constraint that rules a choice out is the author's own word. A reference that fails on it is not.
            let is_ruled_out = matches!(rejection, Rejection::Illegal(_));
            Diagnostic { severity: if is_ruled_out { Severity::Info } else { Severity::Error }, ..error.into() }
        });
        Ok(impossible
            .chain(self.gaps().into_iter().map(Diagnostic::from))
            .chain(self.constant_outputs(count))
            .collect())
    }

    /// `findings` gets what making it has shown to be wrong with the operator.
    pub(super) fn swept(&self, number: usize, findings: &mut Vec<Diagnostic>) -> Result<Prepared<'a>> {
        let mut disagreement = None;
        let prepared = self.sweep_case(number, Sizes::TileEdges, &mut disagreement).map_err(|rejection| {
            rejection.not_generated(&format!("{}/{} cannot be made", self.operator.name(), name(number)))
        })?;
        // Another case was taken, and the kernel would never meet these inputs.
        findings.extend(disagreement.map(Diagnostic::from));
        Ok(prepared)
    }

    /// `disagreement` gets the first case, if any, for which the reference and a shape rule differ.
    pub(crate) fn sweep_case(
        &self,
        number: usize,
        sizes: Sizes,
        disagreement: &mut Option<Error>,
    ) -> Result<Prepared<'a>, Rejection> {
        let start = Case { name: name(number), conditions: poisoned(Conditions::default(), number), ..Case::default() };
        let outline = Outline { start, ..Outline::default() };
        let mut search = |turn| self.search((turn, ATTEMPTS), sizes, disagreement, |draw| draw.case(&outline));
        let mut found = search(number);
        // Some turns ask for what cannot be had together, such as a dtype and an attribute. Far turns stand in for them.
        for other in (1..=OTHER_TURNS).filter(|_| sizes == Sizes::TileEdges) {
            if found.as_ref().is_err_and(|rejection| !rejection.is_past_limit()) {
                found = search(number + other * 1_000_003).or(found);
            }
        }
        found.map(|found| self.with_telling_values(found))
    }

    /// A golden that is not finite, or is one value throughout, says little about a kernel. So the values are changed
    /// as little as it takes to get another.
    pub(super) fn with_telling_values(&self, first: Prepared<'a>) -> Prepared<'a> {
        let own = first.call.case.values;
        let remake = |values| {
            self.prepare(Case { values, ..first.call.case.clone() }).ok().filter(|other| self.is_finite(other))
        };
        if self.is_finite(&first) {
            let whole = self.is_constant(&first).then(|| remake(Values { fill: Fill::Whole, ..own })).flatten();
            return whole.filter(|whole| !self.is_constant(whole)).unwrap_or(first);
        }
        let at_unit_scale = |is_positive| remake(Values { fill: Fill::Unit, is_positive, ..own });
        let Some(unit) =
            (own.fill != Fill::Unit).then(|| at_unit_scale(false)).flatten().or_else(|| at_unit_scale(true))
        else {
            return first;
        };
        let is_positive = unit.call.case.values.is_positive;
        let mut steps = (u8::from(!is_positive)..MAX_DAMPING).filter(|_| matches!(own.fill, Fill::Small | Fill::Large));
        steps.find_map(|damping| remake(Values { damping, is_positive, ..own })).unwrap_or(unit)
    }

    fn is_constant(&self, prepared: &Prepared) -> bool {
        let is_constant = |all: &Computed| {
            let first = (all.len() > 1).then(|| all.get(0));
            first.is_some_and(|first| all.iter().all(|value| value.same_value(first)))
        };
        let results = prepared.expected.results(self.context);
        !results.is_empty() && results.iter().all(|(_, computed, _)| is_constant(computed))
    }

    /// Whether each result is finite in the dtype that the kernel will give it.
    fn is_finite(&self, prepared: &Prepared) -> bool {
        prepared.expected.results(self.context).into_iter().all(|(_, computed, dtype)| {
            let of_integer = dtype.integer_range().map(|(least, greatest)| greatest.max(-least) as f64);
            computed.largest_magnitude()
                <= dtype.part().format().map(|format| format.max).or(of_integer).unwrap_or(f64::MAX)
        })
    }
}
