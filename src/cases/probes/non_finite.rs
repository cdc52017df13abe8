//! NaN and infinities, in one input at a time.

use super::{Probe, Recipe, Scope, in_rounds};
use crate::operator::Special;

pub(super) const PROBE: Probe = Probe { name: "non_finite", prefix: "non_finite", share: 16, recipes };

fn recipes(scope: &Scope) -> Result<Vec<Recipe>, &'static str> {
    scope.has_reference.then_some(()).ok_or("only a reference can say which results a NaN may change")?;
    let kinds = Special::ALL.iter().filter(|special| special.is_non_finite());
    let kinds: Vec<_> = kinds.map(|&special| (special, scope.inputs_for(special))).collect();
    let recipe = |(turn, special, input)| Recipe::with_values(turn, [input], special);
    Ok(in_rounds(&kinds, 2).into_iter().map(recipe).collect())
}
