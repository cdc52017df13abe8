use super::{Definition, Guess, Specificity};
use crate::causes::evidence::Evidence;
use crate::words::short;

pub(super) const DEFINITION: Definition = Definition {
    kind: "flush_to_zero",
    manual: "The mismatches are zeros where the golden is subnormal in the output's dtype. The hardware or a compiler \
        flag flushes subnormals. Turn that off, or flush the golden too if it is meant.",
    guess,
};

fn guess<'e>(evidence: &'e Evidence<'e>) -> Vec<Guess<'e>> {
    let Some(format) = evidence.dtype().format().filter(|_| evidence.mismatches >= 3) else { return Vec::new() };
    let (least_normal, fit_tolerance) = (format.min_normal(), evidence.fit_tolerance());
    let message = format!(
        "the output is 0 wherever the golden is subnormal (below {}), as if the kernel flushed to zero",
        short(least_normal)
    );
    vec![Guess::pointwise(
        Specificity::Transform,
        message,
        #[inline(always)]
        move |point| {
            let is_subnormal = point.golden.abs() < least_normal;
            let is_flushed = is_subnormal & (point.actual == 0.0);
            // A subnormal that survived speaks against flushing, unless it rounded up to a normal value.
            let survived = is_subnormal
                & (point.actual != 0.0)
                & (point.actual.abs() < least_normal)
                & (point.golden.abs() > fit_tolerance.bound.atol);
            is_flushed | (!point.mismatches & !survived)
        },
    )]
}
