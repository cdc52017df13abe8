//! Offsets past 2^31 elements: by a wide stride, and on a device also in a dense tensor of repeated rows.

use super::{NEEDS_MEMORY, Probe, Recipe, Scope};
use crate::cases::Sizes;
use crate::operator::{Conditions, Input, Layout};

pub(super) const PROBE: Probe = Probe { name: "huge", prefix: "huge", share: 6, recipes };

fn recipes(scope: &Scope) -> Result<Vec<Recipe>, &'static str> {
    scope.shares_memory.then_some(()).ok_or(NEEDS_MEMORY)?;
    let inputs: Vec<&Input> = scope.signature.inputs.iter().filter(|input| *input.ranks.end() > 1).collect();
    let alone = inputs.iter().map(|&input| Recipe::with_layout(0, [input], Layout::Huge));
    let mut recipes: Vec<Recipe> = alone.map(|recipe| Recipe { sizes: Sizes::Round, ..recipe }).collect();
    recipes.insert(recipes.len().min(1), Recipe::new(0, Conditions { is_tiled: true, ..Conditions::default() }));
    Ok(recipes)
}
