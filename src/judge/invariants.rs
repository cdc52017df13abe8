//! Checks an output that has met its tolerance against the spec's invariants, and against what its case expects.

use super::claims::{ClaimTolerance, NamedClaim, Subject};
use super::formula::{allowances, is_derived};
use super::{Operands, Task};
use crate::compare::LinearBound;
use crate::context::Context;
use crate::diagnostic::Result;
use crate::dtype::{Dtype, Scalar};
use crate::formula::Argument;
use crate::tensor::Tensor;
use crate::tolerance::AppliedTolerance;

/// How the output breaks a claim by more than rounding and the claim's own tolerance explain, if it does.
pub(super) fn broken_claim(
    context: &Context,
    operands: &Operands,
    task: &Task,
    tolerance: &AppliedTolerance,
) -> Result<Option<String>> {
    let (actual, golden) = (&operands.actual.tensor, &operands.golden.tensor);
    // Within the derived bound, every claim that the formula keeps holds already.
    let Some((rules, id)) = task.rules.filter(|_| !is_derived(tolerance)) else { return Ok(None) };
    let mut claims: Vec<&NamedClaim> =
        task.claims.iter().filter(|named| named.output.is_none_or(|index| index == id.index)).collect();
    if claims.is_empty() || actual.is_ragged() || actual.len() != golden.len() {
        return Ok(None);
    }
    let attributes =
        rules.binding.attributes().map(|(name, value)| (name.to_owned(), Argument::Literal(value.clone())));
    let reference = task.formula.and_then(|formula| formula.reference.as_ref().ok());
    let arguments = reference.map_or_else(|| attributes.collect(), |reference| reference.arguments.clone());
    let violation = |named: &NamedClaim, values: &[Scalar], slack: &dyn Fn(usize) -> f64, tolerance| {
        named.claim.violation(&Subject { values, shape: &actual.shape, slack, tolerance, arguments: &arguments })
    };
    let read = |tensor: &Tensor| tensor.to_seekable(context)?.values_at(0, tensor.len() as usize);
    let values = read(actual)?;
    claims.retain(|named| violation(named, &values, &|_| 0.0, LinearBound::default()).is_some());
    if claims.is_empty() {
        return Ok(None);
    }
    let expected = read(golden)?;
    let allowed = match allowances(context, actual, task, tolerance)? {
        Some(allowed) => allowed,
        None => usual_rounding(&expected, actual.dtype),
    };
    Ok(claims.into_iter().find_map(|named| {
        let tolerance = match named.tolerance {
            ClaimTolerance::Inherited => tolerance.standard.criterion().test.approximate_bound(),
            ClaimTolerance::Own(bound) => bound,
        };
        // A claim that the golden itself breaks says nothing of the kernel.
        violation(named, &expected, &|at| allowed[at] / 2.0, LinearBound::default()).is_none().then_some(())?;
        Some(format!("{} is broken: {}", named.source, violation(named, &values, &|at| allowed[at], tolerance)?))
    }))
}

/// With no formula to say more: one step of the output's dtype, and what many steps in float32 can add to it.
fn usual_rounding(golden: &[Scalar], dtype: Dtype) -> Vec<f64> {
    const ARITHMETIC: f64 = 64.0 * f32::EPSILON as f64;
    let sizes = || golden.iter().map(|value| if value.is_finite() { value.to_f64().abs() } else { 0.0 });
    let typical = sizes().sum::<f64>() / golden.len() as f64;
    let allowed = |size: f64| dtype.gap(size).unwrap_or(0.0) + ARITHMETIC * (size + typical);
    sizes().map(|size| if dtype.is_integer() { 0.0 } else { allowed(size) }).collect()
}
