//! The last step: the cause of a failure, or the doubts about a pass. Nothing here changes the verdict.

use super::expectation::Expectation;
use super::values::Scan;
use super::{Conclusion, Details, Operands, Task, formula};
use crate::causes;
use crate::compare::Record;
use crate::diagnostic::{Reason, Warning, WarningCode};
use crate::words::counted;

pub(super) fn explain<'a>(
    (operands, task): (&Operands<'a>, &Task<'a>),
    (expectation, scan): (&Expectation<'a>, Scan),
    conclusion: &mut Conclusion,
    details: &mut Details,
) {
    let (pair, Scan { comparison, gathered, tighter }) = (expectation.pair(), scan);
    let applied = tighter
        .as_ref()
        .map_or((&expectation.tolerance, expectation.standard()), |tighter| (tighter, &*tighter.standard));
    match (conclusion, &comparison.violation) {
        (Conclusion::Pass(_), _) => {
            details.warnings.extend(causes::pass_warnings(pair, applied.1, &comparison));
            details.warnings.extend(excused_by_third_party(&comparison.record));
            if expectation.derived.is_none() {
                details.warnings.extend(formula::beyond_rounding(pair.context, operands, task, &expectation.tolerance));
            }
        }
        (Conclusion::NotPassed(reason, message), Some(_)) if *reason != Reason::PaddingViolated => {
            let has_formula = task.formula.is_some_and(|formula| formula.reference.is_ok());
            let error = match causes::explain(pair, applied, &comparison, gathered, has_formula) {
                Ok(diagnosis) => {
                    details.diagnosis = diagnosis;
                    details.diagnosis.copy_error.take()
                }
                Err(error) => Some(error),
            };
            details.warnings.extend(error.map(|error| Warning::new(WarningCode::NotDiagnosed, error.to_string())));
            if matches!(reason, Reason::ToleranceExceeded | Reason::NonfiniteMismatch) {
                let found = (details.statistics.mismatches, &mut details.diagnosis.causes);
                formula::prove_causes(pair, operands, (task, &expectation.tolerance), found);
                message.extend(shape_advice(operands, task, details));
            }
        }
        _ => {}
    }
}

fn excused_by_third_party(record: &Record) -> impl Iterator<Item = Warning> {
    let kinds = [
        (WarningCode::SharedNan, record.cross.shared_nan, "is NaN"),
        (WarningCode::SharedInfinity, record.cross.shared_others, "is infinite, or else the golden is not finite,"),
    ];
    kinds.into_iter().filter(|&(_, count, _)| count > 0).map(|(code, count, fact)| {
        let elements = counted(count, "element");
        Warning::new(code, format!("the output {fact} in {elements} that only the third party's values excuse"))
    })
}

/// Most causes lie along an axis, which raw files without a shape do not have.
fn shape_advice(operands: &Operands, task: &Task, details: &Details) -> Option<String> {
    let is_flat = !operands.actual.has_stated_shape && !operands.golden.has_stated_shape;
    let setting = task.settings_place.value("shape", task.name, "SHAPE")?;
    (is_flat
        && details.statistics.mismatches >= 8
        && details.diagnosis.causes.iter().all(|cause| cause.lacks_a_place()))
    .then(|| format!("; with {setting}, the diagnosis can look along each axis"))
}
