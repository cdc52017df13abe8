//! Each size in turn past the limits of a block, a grid and a 16-bit counter, with the others small.

use super::{Probe, Recipe, Scope};
use crate::cases::Sizes;
use crate::operator::{Conditions, Layout, Special};

pub(super) const PROBE: Probe = Probe { name: "long_axes", prefix: "long_axes", share: 28, recipes };

const SIZES: [u64; 6] = [65_539, 4099, 16_384, 1031, 32_771, 2053];

fn recipes(scope: &Scope) -> Result<Vec<Recipe>, &'static str> {
    let (signature, mut recipes) = (scope.signature, Vec::new());
    // After the symbols come the last and the first axis of a folded dimension.
    let folded = signature.inputs.iter().map(|input| input.ranks.end().saturating_sub(input.axes.len())).max();
    let turns = signature.symbols.len() + folded.filter(|_| signature.example.is_none()).unwrap_or(0).min(2);
    for (round, size) in SIZES.into_iter().enumerate() {
        let is_open = |turn: &usize| {
            signature
                .symbols
                .get(*turn)
                .is_none_or(|own| own.range.contains(&size) && own.listed.is_empty() && !own.is_computed)
        };
        for turn in (0..turns).filter(is_open) {
            let mut conditions = Conditions { is_long: true, ..Conditions::default() };
            // Terms of one sign do not cancel, so a narrow accumulator stalls or overflows.
            if round % 3 == 1 && scope.has_reference {
                let inputs = scope.inputs_for(Special::Positive).into_iter();
                conditions.values = inputs.map(|input| (input.name.clone(), Special::Positive)).collect();
                conditions.upstream = signature.has_gradients.then_some(Layout::Constant);
            }
            recipes.push(Recipe { sizes: Sizes::Long { turn, size }, ..Recipe::new(round + round / 3, conditions) });
        }
    }
    Some(recipes).filter(|all| !all.is_empty()).ok_or("no size can be that large")
}
