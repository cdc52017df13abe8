//! Explains an output whose shape is not its golden's, when it is the golden laid out another way.

use super::cause::Cause;
use super::evidence::MIN_MISMATCHES;
use super::kinds::{fractal_nz, transposed};
use crate::compare::{Criterion, Pair, Standard, Test, count_mismatches};
use crate::context::Context;
use crate::tensor::Tensor;

/// Each layout costs a pass, and only a shape with many equal axes has more.
const MAX_LAYOUTS: usize = 24;

pub(crate) fn explain_shapes(
    context: &Context,
    actual: &Tensor,
    golden: &Tensor,
    standard: &dyn Standard,
) -> Vec<Cause> {
    explain(context, actual, golden, standard.criterion()).into_iter().collect()
}

fn explain(context: &Context, actual: &Tensor, golden: &Tensor, criterion: Criterion) -> Option<Cause> {
    let layouts_exist = actual.len() == golden.len() || fractal_nz::could_pad(&golden.shape, actual.len());
    if golden.len() < MIN_MISMATCHES || !layouts_exist {
        return None;
    }
    let test = if criterion.test == Test::Never || criterion.test.anywhere() != criterion.test {
        Test::within(1e-3, 0.02)
    } else {
        criterion.test
    };
    let criterion = Criterion { test, bands: None, ..criterion };
    let (actual, golden) = (actual.to_seekable(context).ok()?, golden.to_seekable(context).ok()?);
    let as_it_lies = actual.restrided(vec![golden.len()], vec![1])?;
    let before = count_mismatches(&Pair::new(context, as_it_lies, golden.clone()), criterion).ok()?;

    let layouts = transposed::of_other_shape(context, &actual, &golden)
        .chain(fractal_nz::of_other_shape(context, &actual, &golden));
    let mut causes = layouts.take(MAX_LAYOUTS).filter_map(|(kind, pair, message)| {
        let after = count_mismatches(&pair, criterion).ok()?;
        (before >= MIN_MISMATCHES / 2 && after * 10 <= before).then(|| Cause::new(kind, before - after, message))
    });
    causes.next().filter(|_| causes.next().is_none())
}
