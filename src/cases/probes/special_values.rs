//! Finite values that random numbers never give: in all the inputs at once, and then in each alone.

use super::{Probe, Recipe, Scope, in_rounds};
use crate::operator::Special;

pub(super) const PROBE: Probe = Probe { name: "special_values", prefix: "special_values", share: 44, recipes };

fn recipes(scope: &Scope) -> Result<Vec<Recipe>, &'static str> {
    // With no reference, nothing could tell a tolerance that is too tight for these from a wrong kernel.
    let cancels = |special: &Special| {
        matches!(special, Special::Large | Special::VeryNegative | Special::LargeMean | Special::Outlier)
    };
    let kinds = Special::ALL.iter().filter(|own| !own.is_non_finite() && (scope.has_reference || !cancels(own)));
    let kinds: Vec<_> = kinds.map(|&special| (special, scope.inputs_for(special))).collect();
    // A product of two large inputs is so large that a correct backward pass keeps few digits of its exponential.
    let is_too_large = |special, inputs: &[_]| scope.signature.has_gradients && inputs.len() > 1 && cancels(special);
    let together =
        kinds.iter().filter(|(special, inputs)| !inputs.is_empty() && !is_too_large(special, inputs)).enumerate();
    let together = together.map(|(turn, (special, inputs))| Recipe::with_values(turn, inputs.clone(), *special));
    let alone =
        in_rounds(&kinds, 2).into_iter().map(|(turn, special, input)| Recipe::with_values(turn, [input], special));
    Ok(together.chain(alone).collect())
}
