//! Keeps a tolerance that specchk chose from passing a wrong output. One that the user gave is applied as it is.

use super::align::align;
use super::{Conclusion, Details, Operands, Task};
use crate::compare::{self, Comparison, Criterion, LinearBound, Test};
use crate::context::Context;
use crate::diagnostic::{Reason, Result};
use crate::dtype::Dtype;
use crate::tolerance::AppliedTolerance;
use crate::words::{counted, round_to_digits, short};

/// An error that any element may have is at most this share of the golden's RMS, so zeros are far from passing.
const MAX_FIXED_SHARE: f64 = 1.0 / 256.0;

/// A number that was written without a point may be a float, but no rounding turns it into another whole number.
const MAX_WHOLE_NUMBER_ERROR: f64 = 0.5f64.next_down();

/// The default preset goes by the output's dtype, and a kernel must not gain a tolerance by writing a count as a float.
pub(super) fn for_golden(tolerance: AppliedTolerance, operands: &Operands) -> AppliedTolerance {
    let (dtype, golden) = (operands.actual.tensor.dtype, &operands.golden);
    match tolerance.is_default("rtol") && golden.tensor.dtype.is_integer() && !golden.notation.has_implied_dtype {
        true => tolerance.changed("allclose", &[("rtol", 0.0), ("atol", 0.0)], dtype, "exact for an integer golden"),
        false => tolerance,
    }
}

/// The error that every element may have among values of this size. It always covers rounding to a subnormal value.
fn fixed_allowance(dtype: Dtype, size: f64) -> f64 {
    let step = dtype.gap(0.0).unwrap_or(0.0) * if dtype.is_complex() { std::f64::consts::SQRT_2 } else { 1.0 };
    round_to_digits(MAX_FIXED_SHARE * size, 2).max(if size > 2.0 * step { step } else { step / 2.0 })
}

/// The default preset is made for values near 1. Returns the tolerance to judge by instead, if they are far smaller.
///
/// There is none if the comparison shows that the output would meet it too, so such a pass needs no second scan.
pub(super) fn for_small_values(
    tolerance: &AppliedTolerance,
    dtype: Dtype,
    comparison: &mut Comparison,
) -> Option<AppliedTolerance> {
    let Comparison { record, pass_checks, violation, .. } = comparison;
    let size = Some(record.golden_rms()).filter(|&size| size > 0.0 && tolerance.is_default("atol"))?;
    let (limit, is_met) = match tolerance.standard.criterion().test.linear_bound() {
        Some(bound) => {
            let atol = Some(fixed_allowance(dtype, size)).filter(|&atol| atol < bound.atol)?;
            (("atol", atol), record.is_surely_within(LinearBound { atol, ..bound }))
        }
        // An 8-bit float may be one step off, and every value is within one step of zero.
        None if pass_checks.zeros.is_some() && tolerance.is_default("max_differing") => {
            (("max_differing", 0.0), record.differing == 0)
        }
        None => return None,
    };
    if is_met && violation.is_none() {
        pass_checks.zeros = None;
        pass_checks.passing_constants = None;
        return None;
    }
    Some(tolerance.changed(tolerance.name, &[limit], dtype, &format!("tightened for values near {}", short(size))))
}

/// Fails a passing output that has another whole number where the golden was written as one.
pub(super) fn wrong_whole_numbers<'a>(
    context: &'a Context,
    operands: &Operands<'a>,
    (task, tolerance): (&Task, &AppliedTolerance),
    details: &mut Details,
) -> Result<Option<Conclusion>> {
    let largest = details.statistics.metrics.get("max_abs_error").copied().flatten();
    if !tolerance.is_default("rtol") || largest.is_none_or(|error| error.to_f64() <= MAX_WHOLE_NUMBER_ERROR) {
        return Ok(None);
    }
    let golden = &operands.golden;
    let all = Some(&golden.tensor).filter(|tensor| tensor.dtype.is_integer());
    let Some(integers) = all.or(golden.notation.integers.as_ref()) else { return Ok(None) };
    let Ok(pair) = align(context, &operands.with_golden(integers.clone()), task.alignment)? else { return Ok(None) };
    let record = compare::scan(&pair, Criterion::new(Test::within(MAX_WHOLE_NUMBER_ERROR, 0.0)))?;
    let wrong = record.mismatches - record.nonfinite_mismatches;
    let allowed = tolerance.standard.criterion().allowed_share * record.compared as f64;
    let Some(largest) = record.largest.filter(|_| wrong as f64 > allowed) else { return Ok(None) };
    details.statistics.mismatches = wrong;
    details.statistics.metrics.remove("matched_ratio");
    let message = format!(
        "{} of the golden must be exact, but the output has {} for {}; give a tolerance if that is rounding",
        counted(wrong, "integer"),
        largest.actual.to_f64(),
        largest.golden.to_f64()
    );
    Ok(Some(Conclusion::NotPassed(Reason::ToleranceExceeded, message)))
}
