//! A failure as a few lines of Python.

use super::lab::Lab;
use super::trial::Trial;
use crate::cases::Prepared;
use crate::diagnostic::{Finding, Result, Verdict};
use crate::dtype::Dtype;
use crate::operator::{Answer, Script};
use crate::results::{Evidence, Mismatch, OutputReport, Trigger};

/// Lines that repeat the failure with torch alone. They are given only if their own inputs fail too.
pub(super) fn script<'a>(
    lab: &mut Lab<'_, '_, 'a>,
    failure: &Trial<'a>,
    evidence: &[Evidence],
) -> Result<Option<String>> {
    let needs_our_memory = |own: &Evidence| {
        matches!(
            own.trigger,
            Trigger::State | Trigger::OutOfBounds | Trigger::Huge | Trigger::Uninitialised | Trigger::Race
        )
    };
    let (Prepared { call, expected }, maker) = (&failure.prepared, lab.maker);
    let failed = failure.failed().next().map_or("*", |own| &own.name);
    let is_unseen = matches!(failure.launch.answer, Answer::Failed(Finding::OverwroteUpstream(_)));
    let made = (!is_unseen && lab.tester.is_usable() && !evidence.iter().any(needs_our_memory))
        .then(|| maker.operator.script(call, &expected.outputs, failed));
    let Some(Script { asserting, printing, inputs }) = made.flatten() else { return Ok(None) };
    let trial = lab.launch(maker.unhurried().prepare_with(call, inputs).ok())?;
    let Some(mut trial) = trial.filter(|trial| lab.fails_alike(trial)) else { return Ok(None) };
    lab.tester.examiner.diagnose(&mut trial)?;
    let (outputs, _) = trial.outcomes.into_reports(None);
    Ok(Some(if outputs.iter().any(fails_in_torch) { asserting } else { printing }))
}

/// `torch.testing.assert_close` allows more than `derived` does for small values.
fn fails_in_torch(output: &OutputReport) -> bool {
    let rtol = match output.dtype {
        Some(Dtype::Float16) => 1e-3,
        Some(Dtype::Bfloat16) => 1.6e-2,
        _ => 1.3e-6,
    };
    let is_close =
        |own: &Mismatch| (own.actual.to_f64() - own.golden.to_f64()).abs() <= 1e-5 + rtol * own.golden.to_f64().abs();
    output.verdict == Verdict::Fail && (output.worst.is_empty() || !output.worst.iter().all(is_close))
}
