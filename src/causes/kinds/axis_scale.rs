use super::{Check, Definition, Guess, Specificity};
use crate::causes::evidence::{Evidence, quantile};
use crate::causes::fit::axes::Sharing;
use crate::causes::fit::{Free, crossed};

pub(super) const DEFINITION: Definition = Definition {
    kind: "axis_scale",
    manual: "The ratio of output to golden depends only on the indices of some axes, or is the same within each tile of a \
        row. A weight or a quantisation scale is missing or indexed by the wrong axis, or each tile is normalised \
        alone. A weight for each column may have a bias after it.",
    guess,
};

const WEIGHT: &str = "a weight or a scale were missing or indexed wrongly";

fn guess<'e>(evidence: &'e Evidence<'e>) -> Vec<Guess<'e>> {
    let changes = evidence.finite_mismatches().map(|point| point.distance() / point.golden.abs());
    // Factors within a step or two of 1 differ from each other by rounding alone.
    if quantile(changes, 0.9).is_none_or(|change| change < 2.0 * evidence.fit_tolerance().epsilon) {
        return Vec::new();
    }
    let Some(sharing) = Sharing::find(evidence, Free::Scale) else {
        return with_bias(evidence).or_else(|| on_the_wrong_axis(evidence)).into_iter().collect();
    };
    let (specificity, meaning) = match &sharing {
        Sharing::Rows => return Vec::new(),
        // `row_scale` holds too, and says less.
        Sharing::Axes(axes, _) if axes.iter().all(|axis| axis.stride > 1) => (Specificity::LooseTransform, WEIGHT),
        Sharing::Axes(..) => (Specificity::Fit, WEIGHT),
        Sharing::Stretches(_) => (Specificity::Fit, "each tile were normalised alone, or had the wrong scale"),
    };
    let examples = super::scale::examples(evidence, |point| point.actual / point.golden);
    let message =
        format!("the output is the golden times a factor for {}, {examples}, as if {meaning}", sharing.in_words());
    vec![Guess::new(specificity, Check::Values(sharing.into_test(evidence, Free::Scale)), message)]
}

fn with_bias<'e>(evidence: &Evidence) -> Option<Guess<'e>> {
    let sharing = evidence.is_beyond_rounding().then(|| Sharing::columns(evidence))??;
    // One factor for all columns is no weight. It is what a wrong variance leaves, which `row_affine` tells.
    if let Sharing::Axes(_, lines) = &sharing {
        let [low, high] = [0.1, 0.9].map(|share| quantile(lines.iter().map(|line| line.scale), share));
        if low.zip(high).is_some_and(|(low, high)| high - low < (low.midpoint(high) - 1.0).abs() / 4.0) {
            return None;
        }
    }
    let message =
        format!("the output is the golden times a factor, plus an offset, for {}, as if {WEIGHT}", sharing.in_words());
    Some(Guess::new(Specificity::Fit, Check::Values(sharing.into_test(evidence, Free::Both)), message))
}

fn on_the_wrong_axis<'e>(evidence: &'e Evidence<'e>) -> Option<Guess<'e>> {
    let (axes, test) = crossed::test(evidence, Free::Scale)?;
    let message = format!(
        "the output is the golden times a factor for {axes}, as if a scale or a normaliser ran along the wrong axis"
    );
    Some(Guess::new(Specificity::Fit, Check::Values(test), message))
}
