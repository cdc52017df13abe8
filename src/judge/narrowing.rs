//! Where nothing states an output's dtype, a kernel could loosen its own tolerance by narrowing its result.

use super::{Strictness, Task};
use crate::compare::Pair;
use crate::context::Context;
use crate::diagnostic::Result;
use crate::dtype::Dtype;
use crate::rounding::Precision;
use crate::tensor::Blocks;
use crate::tolerance::AppliedTolerance;

fn has_stated_dtype(task: &Task) -> bool {
    task.rules.is_some_and(|(rules, id)| !rules.binding.allowed_dtypes(id).is_empty())
}

/// How the output is narrower than the formula that judges it, if it is.
///
/// numpy often widens a result on the way, so one that is as precise as a float input is fine too.
pub(super) fn beside_formula(
    context: &Context,
    task: &Task,
    tolerance: Option<&AppliedTolerance>,
    dtype: Dtype,
) -> Option<String> {
    let formula = task.formula?;
    let is_generated = task.rules.is_some_and(|(rules, _)| rules.strictness == Strictness::GeneratedCase);
    let gains = |tolerance: &AppliedTolerance| {
        !dtype.is_integer() && (tolerance.name == "derived" || formula.makes_golden && !tolerance.has_flagged_bound())
    };
    if !is_generated && !tolerance.is_some_and(gains) {
        return None;
    }
    let reference = formula.reference.as_ref().ok()?;
    let is_coarser_than = |wide: Precision| Precision::of(dtype).is_none_or(|own| own.is_coarser_than(wide));
    let typed = reference.arguments.iter().filter(|(name, _)| !formula.untyped_inputs.contains(name));
    let inputs = typed.flat_map(|(_, argument)| argument.tensors());
    let mut precisions: Vec<Precision> = inputs.filter_map(|input| Precision::of(input.dtype)).collect();
    precisions.extend(precisions.is_empty().then(Precision::float32));
    if !precisions.into_iter().all(is_coarser_than) || has_stated_dtype(task) {
        return None;
    }
    let computed = reference.output(context, formula.output).ok()?.dtype;
    let fix = match task.rules {
        Some(_) => "give the output a `dtype_rule`".to_owned(),
        None if reference.formula().is_none() => format!("end the reference with `.to(torch.{dtype})`"),
        None => format!("end the formula with `.astype(np.{dtype})`"),
    };
    Precision::of(computed).is_some_and(is_coarser_than).then(|| {
        format!("the output is {dtype}, but the {} gives {computed}; if that is meant, {fix}", reference.noun())
    })
}

/// How the output is narrower than its baseline, if it is. A baseline that was only widened to be saved is as narrow.
pub(super) fn beside_baseline(pair: &Pair, task: &Task) -> Result<Option<String>> {
    let (dtype, Some(baseline)) = (pair.actual.dtype, &pair.third_party) else { return Ok(None) };
    let is_coarser = dtype.gap(1.0).zip(baseline.dtype.gap(1.0)).is_some_and(|(ours, theirs)| ours > theirs);
    if !is_coarser || has_stated_dtype(task) {
        return Ok(None);
    }
    let has_finer_value = |blocks: &Blocks| {
        let mut found = false;
        blocks.for_each(|block| {
            let block = pair.block(&block);
            let mut values = block.active_indices().filter_map(|at| Some(block.third_party?.get(at)));
            found = found || values.any(|value| !dtype.round_scalar(value).same_value(value));
        });
        found
    };
    Ok(pair.sweep(&[], has_finer_value, |first, second| first || second)?.then(|| {
        format!(
            "the output is {dtype}, but its baseline is {}; if that is meant, cast the baseline to {dtype}",
            baseline.dtype
        )
    }))
}
