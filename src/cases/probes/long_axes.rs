//! Each size in turn past the limits of a block, a grid and a 16-bit counter, with the others small.

use super::{Probe, Recipe, Scope};
use crate::cases::Sizes;
use crate::dtype::Dtype;
use crate::operator::{Attribute, Conditions, Layout, Special};

pub(super) const PROBE: Probe = Probe { name: "long_axes", prefix: "long_axes", share: 5 * ROUNDS.len(), recipes };

/// Each size, and the turn of its dtype. Terms of one sign do not cancel, and the exponentials of tiny values are nearly 1,
/// so a narrow accumulator stalls or overflows on those. For that their sum must be past the range of float16.
const ROUNDS: [(u64, Turn, Option<Special>); 8] = [
    (65_539, Turn::Number(0), None),
    (4099, Turn::Number(1), Some(Special::Positive)),
    (16_384, Turn::Number(2), None),
    (1031, Turn::Number(1), None),
    (32_771, Turn::Number(2), Some(Special::Positive)),
    (2053, Turn::Number(0), Some(Special::Trend)),
    (70_001, Turn::Of(Dtype::Float16), Some(Special::Tiny)),
    (70_001, Turn::Of(Dtype::Bfloat16), Some(Special::Tiny)),
];

enum Turn {
    Number(usize),
    Of(Dtype),
}

/// The sweep reaches a stated size up to this.
const MAX_SWEPT: u64 = 128;

fn recipes(scope: &Scope) -> Result<Vec<Recipe>, &'static str> {
    let (signature, mut recipes) = (scope.signature, Vec::new());
    // After the symbols come the last and the first axis of a folded dimension.
    let folded = signature.inputs.iter().map(|input| input.ranks.end().saturating_sub(input.axes.len())).max();
    let turns = signature.symbols.len() + folded.filter(|_| signature.example.is_none()).unwrap_or(0).min(2);
    for (turn, &size) in signature.stated_sizes.iter().enumerate().filter(|(_, size)| **size > MAX_SWEPT) {
        let conditions = Conditions { is_long: true, ..Conditions::default() };
        recipes.push(Recipe { sizes: Sizes::Long { turn, size }, ..Recipe::new(0, conditions) });
    }
    for (round, (size, dtype, special)) in ROUNDS.into_iter().enumerate() {
        let dtype_turn = match dtype {
            Turn::Number(turn) => turn,
            Turn::Of(dtype) => signature.turn_of(dtype).unwrap_or(round),
        };
        // The choices stay for a whole round, so that the axis which one of them names is long in some call.
        let choices = signature.attributes.iter().filter(|own| signature.example.is_some() && !own.is_dtype());
        let setting =
            |(own, pace): (&Attribute, usize)| own.setting(own.listed[round / pace % own.listed.len()].clone());
        let settings: Vec<_> = choices.zip([1, 2, 3].into_iter().cycle()).map(setting).collect();
        let is_open = |turn: &usize| {
            signature
                .symbols
                .get(*turn)
                .is_none_or(|own| own.range.contains(&size) && own.listed.is_empty() && !own.is_computed)
        };
        for turn in (0..turns).filter(is_open) {
            let mut conditions = Conditions { is_long: true, ..Conditions::default() };
            if let Some(special) = special.filter(|_| scope.has_reference) {
                conditions.values =
                    scope.inputs_for(special).into_iter().map(|input| (input.name.clone(), special)).collect();
                conditions.upstream = signature.has_gradients.then_some(Layout::Constant);
            }
            let (sizes, settings) = (Sizes::Long { turn, size }, settings.clone());
            recipes.push(Recipe { sizes, settings, ..Recipe::new(dtype_turn, conditions) });
        }
    }
    Some(recipes).filter(|all| !all.is_empty()).ok_or("no size can be that large")
}
