//! Each size in turn past the limits of a block, a grid and a 16-bit counter, with the others small.

use super::{Probe, Recipe, Scope};
use crate::cases::Sizes;
use crate::operator::{Conditions, Layout, Special};

pub(super) const PROBE: Probe = Probe { name: "long_axes", prefix: "long_axes", share: 28, recipes };

/// Each size, and the turn of its dtype. Terms of one sign do not cancel, and the exponentials of tiny values are all 1,
/// so a narrow accumulator stalls or overflows on those.
const ROUNDS: [(u64, usize, Option<Special>); 8] = [
    (65_539, 0, None),
    (4099, 1, Some(Special::Positive)),
    (16_384, 2, None),
    (1031, 1, None),
    (32_771, 2, Some(Special::Positive)),
    (2053, 0, Some(Special::Trend)),
    (65_539, 1, Some(Special::Tiny)),
    (65_539, 2, Some(Special::Tiny)),
];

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
    for (size, dtype_turn, special) in ROUNDS {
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
            recipes.push(Recipe { sizes: Sizes::Long { turn, size }, ..Recipe::new(dtype_turn, conditions) });
        }
    }
    Some(recipes).filter(|all| !all.is_empty()).ok_or("no size can be that large")
}
