//! A probe is one family of cases. Each is a file here that lists its recipes, and a line in [`PROBES`].

mod gradients;
mod huge;
mod layouts;
mod long_axes;
mod memory;
mod non_finite;
mod repeats;
mod shapes;
mod special_values;

use super::Sizes;
use crate::operator::{Conditions, Input, Layout, Setting, Signature, Special};

/// In the order in which their cases run.
pub(crate) const PROBES: [&Probe; 9] = [
    &shapes::PROBE,
    &memory::PROBE,
    &layouts::PROBE,
    &gradients::PROBE,
    &special_values::PROBE,
    &non_finite::PROBE,
    &repeats::PROBE,
    &long_axes::PROBE,
    &huge::PROBE,
];

/// The name of the probe that varies only sizes, dtypes and attributes.
pub(crate) const SWEEP: &str = shapes::PROBE.name;

pub(crate) struct Probe {
    pub name: &'static str,
    /// What the names of its cases start with.
    pub prefix: &'static str,
    /// The most cases that it gets by default.
    share: usize,
    /// Its cases, with those first that have found the most bugs. The error says why it has none.
    recipes: fn(&Scope) -> Result<Vec<Recipe>, &'static str>,
}

/// What decides which cases are of use.
pub(crate) struct Scope<'a> {
    pub signature: &'a Signature,
    /// The kernel gets its tensors in memory that specchk lays out, and not in files.
    pub shares_memory: bool,
    /// The goldens come from the reference, and not from another kernel.
    pub has_reference: bool,
}

/// What is fixed in a case. The rest is drawn.
#[derive(Clone, Default)]
pub(crate) struct Recipe {
    pub sizes: Sizes,
    /// Those that do not fit the drawn case are dropped, as long as one stays.
    pub conditions: Conditions,
    pub settings: Vec<Setting>,
    /// It picks the dtype, so that a recipe which comes again meets another.
    pub turn: usize,
}

const NEEDS_MEMORY: &str = "the kernel reads files";

impl Recipe {
    /// Most bugs need an awkward size too. Round ones stay, since a kernel may take its fast path only there.
    fn new(turn: usize, conditions: Conditions) -> Self {
        let sizes = if turn % 4 == 3 { Sizes::Round } else { Sizes::Awkward };
        Self { sizes, conditions, settings: Vec::new(), turn }
    }

    fn with_layout<'a>(turn: usize, inputs: impl IntoIterator<Item = &'a Input>, layout: Layout) -> Self {
        let layouts = inputs.into_iter().map(|input| (input.name.clone(), layout)).collect();
        Self::new(turn, Conditions { layouts, ..Conditions::default() })
    }

    fn with_values<'a>(turn: usize, inputs: impl IntoIterator<Item = &'a Input>, special: Special) -> Self {
        let values = inputs.into_iter().map(|input| (input.name.clone(), special)).collect();
        Self::new(turn, Conditions { values, ..Conditions::default() })
    }

    /// A wrong kernel may break its device on it, and then no later case could run.
    pub(crate) fn is_risky(&self) -> bool {
        self.conditions.is_tiled
            || self.conditions.layouts.values().any(|&own| matches!(own, Layout::Offset | Layout::Huge))
    }
}

impl Scope<'_> {
    /// The inputs that can have these values in some dtype.
    fn inputs_for(&self, special: Special) -> Vec<&Input> {
        let fits = |(input, dtypes): &(&Input, Vec<_>)| dtypes.iter().any(|&dtype| special.fits(dtype, &input.domain));
        self.signature.typed_inputs().filter(fits).map(|(input, _)| input).collect()
    }
}

/// Gives each item's inputs in turn, a round at a time. Each item starts at another input, so that any run covers all.
fn in_rounds<'a, Item: Copy>(items: &[(Item, Vec<&'a Input>)], rounds: usize) -> Vec<(usize, Item, &'a Input)> {
    let most = items.iter().map(|(_, inputs)| inputs.len()).max().unwrap_or(0).max(rounds);
    let round = |round: usize| {
        let due = items.iter().enumerate().filter(move |(_, own)| !own.1.is_empty() && round < own.1.len().max(rounds));
        due.map(move |(at, (item, inputs))| {
            // The first input is the one that most bugs need, so every item starts there.
            let other = if round == 0 || inputs.len() == 1 { 0 } else { (round + at) % (inputs.len() - 1) + 1 };
            (round + at + 1, *item, inputs[if round < inputs.len() { other } else { 0 }])
        })
    };
    (0..most).flat_map(round).collect()
}

/// The recipes of each probe, or why it has none. `count` is how many the user wants in all.
pub(crate) fn plan(scope: &Scope, count: Option<usize>, skipped: &[String]) -> Vec<Result<Vec<Recipe>, &'static str>> {
    let of = |probe: &&Probe| match skipped.iter().any(|name| name == probe.name) {
        true => Err("it was turned off"),
        false => {
            (probe.recipes)(scope).and_then(|all| Some(all).filter(|all| !all.is_empty()).ok_or("no input suits it"))
        }
    };
    let all: Vec<_> = PROBES.iter().map(of).collect();
    let usual =
        |(probe, recipes): (&&Probe, &Result<Vec<Recipe>, _>)| recipes.as_ref().map_or(0, Vec::len).min(probe.share);
    let usual: Vec<usize> = PROBES.iter().zip(&all).map(usual).collect();
    let shares = count.map_or(usual.clone(), |count| shares_of(count, &usual));
    let take = |(at, (recipes, share)): (usize, (Result<Vec<Recipe>, &'static str>, usize))| {
        let recipes =
            recipes.and_then(|all| Some(all).filter(|_| share > 0).ok_or("the count leaves no call for it"))?;
        let again = |number: usize| match recipes.get(number) {
            None if at == 0 => Recipe::default(),
            _ => Recipe {
                turn: recipes[number % recipes.len()].turn + number / recipes.len(),
                ..recipes[number % recipes.len()].clone()
            },
        };
        let mut taken: Vec<Recipe> = (0..share).map(again).collect();
        // The time of each long axis says whether the next can be afforded.
        taken.sort_by_key(|recipe| if let Sizes::Long { size, .. } = recipe.sizes { size } else { 0 });
        Ok(taken)
    };
    all.into_iter().zip(shares).enumerate().map(take).collect()
}

/// The sweep is served first. The rest of the count goes to the others, and past their usual shares to all.
fn shares_of(count: usize, usual: &[usize]) -> Vec<usize> {
    let mut shares = vec![0; usual.len()];
    shares[0] = count.min(usual[0]);
    for _ in shares[0]..count {
        let served = |at: usize| (2 * shares[at] + 1) as f64 / usual[at] as f64;
        let neediest = (0..usual.len()).filter(|&at| usual[at] > 0).min_by(|&a, &b| served(a).total_cmp(&served(b)));
        let Some(at) = neediest else { break };
        shares[at] += 1;
    }
    shares
}

#[cfg(test)]
mod tests {
    use super::shares_of;

    #[test]
    fn a_count_is_met_exactly_and_a_small_one_goes_to_the_sweep() {
        let usual = [60, 4, 0, 36];
        assert_eq!(shares_of(25, &usual), [25, 0, 0, 0]);
        assert_eq!(shares_of(80, &usual), [60, 2, 0, 18]);
        assert_eq!(shares_of(100, &usual), usual);
        assert_eq!(shares_of(300, &usual), [180, 12, 0, 108]);
    }
}
