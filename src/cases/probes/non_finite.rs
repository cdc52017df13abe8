//! NaN and infinities, in one input at a time.

use super::{Probe, Recipe, Scope, in_rounds};
use crate::cases::Sizes;
use crate::operator::Special;

pub(super) const PROBE: Probe = Probe { name: "non_finite", prefix: "non_finite", share: 27, recipes };

const SEVERAL_TILES: u64 = 771;
/// A mask or a bias is usually among the last inputs.
const MAX_MASKED: usize = 2;

fn recipes(scope: &Scope) -> Result<Vec<Recipe>, &'static str> {
    scope.has_reference.then_some(()).ok_or("only a reference can say which results a NaN may change")?;
    let kinds = Special::ALL.iter().filter(|special| special.is_non_finite());
    let kinds: Vec<_> = kinds.map(|&special| (special, scope.inputs_for(special))).collect();
    let recipe = |(turn, special, input)| Recipe::with_values(turn, [input], special);
    // A running softmax goes wrong only if a whole tile is masked, and the longest axis is the likeliest to be tiled.
    let example = scope.signature.example.iter().flatten().enumerate();
    let long = example.max_by_key(|(_, size)| **size).map(|(turn, _)| Sizes::Long { turn, size: SEVERAL_TILES });
    let masked = scope.inputs_for(Special::MinusInfinityFirst).into_iter().rev().take(MAX_MASKED);
    let masked =
        masked.filter_map(|input| Some(Recipe { sizes: long?, ..recipe((0, Special::MinusInfinityFirst, input)) }));
    Ok(masked.chain(in_rounds(&kinds, 2).into_iter().map(recipe)).collect())
}
