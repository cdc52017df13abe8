//! Calls that follow others: on the same memory, with the same shapes, or just the same.

use super::{Probe, Recipe, Scope};
use crate::cases::Sizes;
use crate::operator::{Conditions, Earlier};

pub(super) const PROBE: Probe = Probe { name: "repeats", prefix: "repeats", share: 8, recipes };

fn recipes(scope: &Scope) -> Result<Vec<Recipe>, &'static str> {
    // A race needs enough tiles for several to run at once.
    let again =
        |turn| Recipe { sizes: Sizes::Large, ..Recipe::new(turn, Conditions { repeats: 3, ..Conditions::default() }) };
    let after = |(turn, earlier)| Recipe {
        sizes: Sizes::Awkward,
        ..Recipe::new(turn, Conditions { earlier: Some(earlier), ..Conditions::default() })
    };
    let choices = scope.signature.attributes.iter().filter_map(|own| {
        let value = own.alternatives().iter().find(|&value| *value != own.default)?.to_text();
        Some(Earlier::OtherChoice { attribute: own.name.clone(), value })
    });
    // A program is a new process for each call, so it remembers nothing.
    let earlier =
        [Earlier::OtherValues].into_iter().chain(choices).chain([Earlier::OtherValues]).filter(|_| scope.shares_memory);
    Ok([again(0)].into_iter().chain(earlier.enumerate().map(after)).chain([again(1)]).collect())
}
