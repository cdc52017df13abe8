//! Each poison at awkward sizes. The calls of the other probes lie between poisoned bands too.

use super::{NEEDS_MEMORY, Probe, Recipe, Scope};
use crate::cases::Sizes;
use crate::operator::{Conditions, Poison};

pub(super) const PROBE: Probe = Probe { name: "memory", prefix: "memory", share: 4, recipes };

fn recipes(scope: &Scope) -> Result<Vec<Recipe>, &'static str> {
    let recipe = |(turn, poison)| {
        let conditions = Conditions { around: poison, fresh: poison, ..Conditions::default() };
        Recipe { sizes: Sizes::Awkward, ..Recipe::new(turn, conditions) }
    };
    scope.shares_memory.then(|| Poison::HARMFUL.into_iter().enumerate().map(recipe).collect()).ok_or(NEEDS_MEMORY)
}
