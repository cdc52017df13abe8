//! The sweep: dtypes, ranks, attributes, and the sizes at which tiled loops go wrong.

use super::{Probe, Recipe, Scope};
use crate::cases::{Change, Sizes};

pub(super) const PROBE: Probe = Probe { name: "shapes", prefix: "sweep", share: SHARE, recipes };

const SHARE: usize = 60;
const MAX_SINGLE_CHANGES: usize = 40;

fn recipes(scope: &Scope) -> Result<Vec<Recipe>, &'static str> {
    let (signature, mut recipes) = (scope.signature, Vec::new());
    if signature.example.is_some() {
        let defaults: Vec<_> = signature.attributes.iter().map(|own| own.setting(own.default.clone())).collect();
        recipes.push(Recipe { sizes: Sizes::Example, settings: defaults.clone(), ..Recipe::default() });
        for (at, attribute) in signature.attributes.iter().enumerate() {
            for value in &attribute.listed[1..] {
                let mut settings = defaults.clone();
                settings[at] = attribute.setting(value.clone());
                recipes.push(Recipe { sizes: Sizes::Round, settings, ..Recipe::default() });
            }
        }
        for change in [Change::OneMore, Change::Least, Change::StepLess] {
            let sizes = (0..signature.symbols.len()).map(|turn| Sizes::One { turn, change });
            recipes.extend(sizes.map(|sizes| Recipe { sizes, ..Recipe::default() }));
        }
        recipes.truncate(MAX_SINGLE_CHANGES);
        recipes.iter_mut().enumerate().for_each(|(turn, recipe)| recipe.turn = turn);
        if signature.symbols.is_empty() {
            return Ok([recipes, vec![Recipe::default(); 4]].concat());
        }
    }
    recipes.resize(SHARE, Recipe::default());
    Ok(recipes)
}
