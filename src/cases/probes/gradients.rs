//! Upstream gradients that are not contiguous. The calls of the other probes have a backward pass too.

use super::{Probe, Recipe, Scope};
use crate::operator::{Conditions, Layout};

pub(super) const PROBE: Probe = Probe { name: "gradients", prefix: "gradients", share: 6, recipes };

fn recipes(scope: &Scope) -> Result<Vec<Recipe>, &'static str> {
    use Layout::{Constant, Padded, Stepped, Swapped, Transposed};
    let layouts = [Some(Constant), Some(Stepped), None, Some(Transposed), Some(Padded), Some(Swapped)];
    let recipe = |(turn, upstream)| Recipe::new(turn, Conditions { upstream, ..Conditions::default() });
    let recipes = layouts.into_iter().enumerate().map(recipe).collect();
    Some(recipes).filter(|_| scope.signature.has_gradients).ok_or("no input requires a gradient")
}
