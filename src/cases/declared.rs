//! The cases that an operator's author asks for. What they leave out is drawn.

use super::attempts::ATTEMPTS;
use super::{Maker, Prepared, Sizes};
use crate::diagnostic::{Diagnostic, Error, Result, WarningCode};
use crate::operator::{Outline, Rejection};

impl<'a> Maker<'a> {
    /// The one at this place. `findings` gets what making it has shown to be wrong with the operator.
    pub(super) fn declared(&self, number: usize, findings: &mut Vec<Diagnostic>) -> Result<Prepared<'a>> {
        let name = format!("{}/{}", self.operator.name(), self.operator.declared_names()[number]);
        let cannot_be_made = |rejection: Rejection| rejection.not_generated(&format!("{name} cannot be made"));
        let outline = self.operator.declared(number).map_err(cannot_be_made)?;
        let prepared = self.declared_case(&outline).map_err(cannot_be_made);
        let Some([title, expectation]) = &outline.places else { return prepared };
        let prepared = prepared.map_err(|error| match error.diagnostic().line {
            Some(_) => error,
            None => Error::caused_by(error.reason(), title.place(error.into())),
        })?;
        findings.extend(prepared.expected.false_expectation(self.context).map(|fact| {
            let message = format!("{name} expects what the formula does not give: {fact}");
            let fix = "correct the `machine_check` or the formula; the formula's result is the golden".to_owned();
            expectation.place(Diagnostic::warning(WarningCode::FalseExpectation, message).with_fix(fix))
        }));
        Ok(prepared)
    }

    pub(crate) fn declared_case(&self, outline: &Outline) -> Result<Prepared<'a>, Rejection> {
        let (start, signature) = (&outline.start, self.signature);
        let lacks_input = signature.inputs.iter().any(|input| {
            let is_absent = outline.presence.contains(&(&input.name, false));
            !is_absent && start.input(&input.name).is_none()
        });
        let lacks_attribute =
            signature.attributes.iter().any(|own| own.is_required && start.attribute(&own.name).is_none());
        let has_indices = outline.dtypes.iter().flatten().flatten().any(|dtype| dtype.is_integer());
        // With nothing left to draw, a second attempt would fail as the first did.
        let attempts = if lacks_input || lacks_attribute || has_indices { ATTEMPTS } else { 1 };
        self.search((0, attempts), Sizes::Small, &mut None, |draw| {
            // The case may state sizes, and those must not be cut down.
            draw.max_elements = u64::MAX;
            draw.case(outline)
        })
    }
}
