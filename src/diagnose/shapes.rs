//! Explains an output whose shape is not its golden's, when it is the golden laid out another way.

use super::Cause;
use super::causes::{fractal_nz, transposed};
use super::evidence::ENOUGH;
use crate::compare::{Criterion, Pair, Standard, Test, count_mismatches};
use crate::tensor::Tensor;

/// Each layout costs a pass, and only a shape with many equal axes has more.
const MOST_LAYOUTS: usize = 24;

pub(crate) fn explain_shapes(actual: &Tensor, golden: &Tensor, standard: &dyn Standard) -> Vec<Cause> {
    explain(actual, golden, standard.criterion()).into_iter().collect()
}

fn explain(actual: &Tensor, golden: &Tensor, criterion: Criterion) -> Option<Cause> {
    let layouts_exist = actual.len() == golden.len() || fractal_nz::could_pad(&golden.shape, actual.len());
    if golden.len() < ENOUGH || !layouts_exist {
        return None;
    }
    let test = if criterion.test == Test::Never { Test::Within { atol: 1e-3, rtol: 0.02 } } else { criterion.test };
    let criterion = Criterion { test, bands: None, ..criterion };
    let (actual, golden) = (actual.random_access().ok()?, golden.random_access().ok()?);
    let as_it_lies = actual.restrided(vec![golden.len()], vec![1])?;
    let before = count_mismatches(&Pair::new(as_it_lies, golden.clone()), criterion).ok()?;

    let layouts = transposed::of_other_shape(&actual, &golden).chain(fractal_nz::of_other_shape(&actual, &golden));
    let mut causes = layouts.take(MOST_LAYOUTS).filter_map(|(kind, pair, message)| {
        let after = count_mismatches(&pair, criterion).ok()?;
        (before >= ENOUGH / 2 && after * 10 <= before).then(|| Cause {
            kind: kind.to_owned(),
            explains: before - after,
            message,
        })
    });
    causes.next().filter(|_| causes.next().is_none())
}
