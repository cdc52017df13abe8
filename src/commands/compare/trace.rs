//! `--trace`: the outputs in the order in which a model made them, and the first that diverges.

use std::collections::HashMap;

use crate::diagnostic::{Reason, Verdict};
use crate::discover::Listing;
use crate::dtype::Dtype;
use crate::results::OutputReport;
use crate::words::{DisplayEscaped, natural_order};

/// Rounding errors grow slowly from layer to layer. A layer that multiplies the error by this has added its own.
const JUMP: f64 = 4.0;
/// The relative error that one long float32 sum can have.
const MIN_TREND: f64 = 2.5e-6;

/// The place of each golden, by its file and its member.
pub(super) struct StoredOrder(HashMap<(String, Option<String>), usize>);

impl StoredOrder {
    pub(super) fn of(golden: &Listing) -> Self {
        let mut keys: Vec<_> = golden
            .entries
            .iter()
            .map(|entry| (entry.path.display_escaped(), entry.member().map(str::to_owned)))
            .collect();
        // The sort is stable, so the members of one container keep their order.
        keys.sort_by(|left, right| natural_order(&left.0, &right.0));
        Self(keys.into_iter().zip(0..).collect())
    }

    pub(super) fn sort(&self, outputs: &mut [OutputReport]) {
        outputs.sort_by_cached_key(|output| {
            let key = output.golden_file.clone().map(|file| (file, output.golden_member.clone()));
            key.and_then(|key| self.0.get(&key).copied()).unwrap_or(usize::MAX)
        });
    }
}

/// The relative error of one rounding, in the narrowest type that either side has passed through.
fn rounding_error(output: &OutputReport) -> f64 {
    // A 16-bit tensor is often widened to be saved, and its worst elements then still show that.
    let holds_the_output = |dtype: &Dtype| {
        let values = output.worst.iter().map(|miss| miss.actual.to_f64()).filter(|value| value.is_normal());
        values.clone().count() >= 4 && values.clone().all(|value| dtype.round(value) == value)
    };
    let widened = [Dtype::Bfloat16, Dtype::Float16].into_iter().find(holds_the_output);
    let gaps = [output.dtype, output.golden_dtype, widened].into_iter().flatten().filter_map(|dtype| dtype.gap(1.0));
    gaps.fold(0.0, f64::max) / 2.0
}

pub(super) fn first_divergence(outputs: &[OutputReport]) -> Option<String> {
    let mut trend = MIN_TREND;
    let diverges = |output: &&OutputReport| {
        let error = output.metric("rel_l2").map(|error| error.to_f64());
        let has_no_trend =
            output.standard.as_deref() == Some("baseline") || output.dtype.is_some_and(Dtype::is_integer);
        match (output.verdict, error) {
            (Verdict::Fail, _) if output.reason != Some(Reason::ToleranceExceeded) && output.dtype.is_some() => true,
            (verdict, _) if has_no_trend => verdict == Verdict::Fail,
            (_, Some(error)) => {
                let limit = JUMP * trend.max(rounding_error(output));
                trend = trend.max(error);
                error > limit
            }
            (verdict, None) => verdict == Verdict::Fail && output.compared > 0,
        }
    };
    outputs.iter().find(diverges).map(|output| output.name.clone())
}
