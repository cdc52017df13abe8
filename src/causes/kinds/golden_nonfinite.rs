use super::{Definition, Guess, Specificity};
use crate::causes::evidence::Evidence;
use crate::causes::survey::Sample;

pub(in crate::causes) const DEFINITION: Definition = Definition {
    kind: "golden_nonfinite",
    manual: "The golden is NaN or infinite where the output is finite. Check the reference before the kernel: a row that \
        is wholly masked, or an overflow in the reference's own type, often has a defined result in a kernel. If the \
        golden is meant, the kernel loses a NaN or an infinity, as `fmax` and fast-math flags do.",
    guess,
};

#[inline(always)]
fn is_only_golden(point: Sample) -> bool {
    !point.golden.is_finite() & point.actual.is_finite()
}

/// Whether the golden, and not the output, is what is odd about most mismatches.
pub(super) fn is_prevalent(evidence: &Evidence) -> bool {
    let sample = &evidence.survey.mismatches;
    2 * sample.iter().filter(|point| is_only_golden(**point)).count() >= sample.len().max(1)
}

fn guess<'e>(evidence: &'e Evidence<'e>) -> Vec<Guess<'e>> {
    if !is_prevalent(evidence) {
        return Vec::new();
    }
    let held = match (evidence.record.golden.nan, evidence.record.golden.infinite) {
        (_, 0) => "NaN",
        (0, _) => "infinite",
        _ => "NaN or infinite",
    };
    let message = format!(
        "the golden is {held} where the output is finite, so either the kernel loses it, as a maximum or a clamp \
         does, or the reference has a wholly masked row or an overflow"
    );
    let guess = Guess::pointwise(
        Specificity::Golden,
        message,
        #[inline(always)]
        |point| is_only_golden(point) | !point.mismatches,
    );
    vec![guess.explaining_part()]
}
