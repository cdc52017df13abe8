//! Whether a failure goes away at another size.

use std::collections::BTreeSet;

use super::{Experiments, relation};
use crate::cases::SizeClass;
use crate::diagnostic::Result;
use crate::operator::Case;
use crate::results::Trigger;
use crate::search::steadiness;
use crate::words::{series, with_commas};

/// An axis up to this long is an ordinary one.
const MAX_USUAL_SIZE: u64 = 1023;
/// A failure that goes away below this size has only run out of elements.
const MIN_BOUNDARY: u64 = 5;

impl Experiments<'_, '_, '_, '_> {
    /// Where random values decide too: the sizes for which a few passes of a smaller case would mean something.
    fn sizes_beyond_chance(&mut self, case: &Case) -> Result<Vec<SizeClass>> {
        let is_borne_out = |class: &SizeClass| {
            let mut failing = self.run.iter().filter(|own| own.1).map(|own| class.size_in(own.0));
            class.size >= MIN_BOUNDARY && (self.has_pattern || failing.all(|size| size >= Some(class.size)))
        };
        let (long, usual): (Vec<_>, Vec<_>) =
            SizeClass::all(case).into_iter().partition(|own| own.size > MAX_USUAL_SIZE);
        let mut classes = Vec::from_iter(usual.into_iter().filter(is_borne_out));
        // Rounding errors grow with a size, and pass their limit anywhere.
        self.trusts_sizes = self.trusts_sizes
            && !self.failure.has_small_errors()
            && classes.len() + long.len() > 0
            && steadiness::fails_often(self.lab, case)?;
        classes.retain(|_| self.trusts_sizes);
        Ok(long.into_iter().chain(classes).collect())
    }

    pub(super) fn sizes(&mut self, case: &Case) -> Result<()> {
        let maker = self.lab.maker;
        if self.has(Trigger::Race) || self.has(Trigger::State) {
            return Ok(());
        }
        let is_by_chance = self.lucky.is_some();
        let classes = if is_by_chance { self.sizes_beyond_chance(case)? } else { SizeClass::all(case) };
        if is_by_chance && classes.is_empty() {
            return Ok(());
        }
        if case.conditions.count() == 0
            && case.longest_axis() <= MAX_USUAL_SIZE
            && !self.lab.is_costly()
            && let Some(evidence) = relation::deciding_relation(self.lab, case, self.run)?
        {
            self.found.push(evidence);
            return Ok(());
        }
        // At the least sizes, a view may be no different from its copy.
        let needs_room = self.has(Trigger::Layout) || self.has(Trigger::Huge) || self.needs_special_values();
        let passed_example = self.run.iter().find(|&&(own, fails)| !fails && maker.signature.is_example(own));
        for class in classes.iter().filter(|class| !needs_room || class.size >= MIN_BOUNDARY).take(6) {
            let below = (1..class.size).rev().take(256).find(|&size| maker.accepted_size(class, size) == size);
            let is_rare = self.found.is_empty()
                && 2 * self.run.iter().filter(|own| own.1).count() < self.run.len()
                && passed_example.is_some();
            let below = below.filter(|_| (class.size >= MIN_BOUNDARY || is_rare) && self.trusts_sizes);
            let round = Some(maker.round_size(class))
                .filter(|&size| size != class.size && size > 2 && class.size <= MAX_USUAL_SIZE);
            let usual = Some(maker.accepted_size(class, 64)).filter(|_| class.size > MAX_USUAL_SIZE);
            let mut passing = Vec::new();
            let even =
                Some(class.size.next_power_of_two()).filter(|&size| size > class.size.max(2) && size <= MAX_USUAL_SIZE);
            // The place of a NaN moves with the size, so a larger size may pass just by that.
            let [even, round] = [even, round].map(|size| size.filter(|_| !self.has(Trigger::NonFinite)));
            for size in [below, even, round, usual].into_iter().flatten() {
                if (size >= class.size || passing.is_empty())
                    && passing.iter().all(|own: &(u64, Case)| own.0 != size)
                    && let Some(passes) = self.lab.passes(class.resized(case, size), case)?
                    // One pass may be luck. Shrinking has tried the next smaller size with other values.
                    && (Some(size) == below || !steadiness::fails_with_other_values(self.lab, &passes, 4)?)
                {
                    passing.push((size, passes));
                }
            }
            // The example may be the only size that the kernel gets right.
            let given = passed_example.and_then(|own| class.size_in(own.0)).filter(|&size| size != class.size);
            if let Some(size) = given.filter(|_| passing.is_empty() && self.found.is_empty()) {
                passing.extend(self.lab.passes(class.resized(case, size), case)?.map(|passes| (size, passes)));
            }
            // A size at which the run has failed is no cure. Just below the failing size, it still marks a boundary.
            let has_failed_at = |size: u64| {
                self.run
                    .iter()
                    .any(|&(own, fails)| fails && own.conditions.count() == 0 && class.size_in(own) == Some(size))
            };
            passing.retain(|own| Some(own.0) == below || !has_failed_at(own.0));
            passing.sort_by_key(|(size, _)| *size);
            let Some((_, passes)) = passing.first().cloned() else { continue };
            let (name, sizes) =
                (maker.size_name(case, class), series(passing.iter().map(|own| with_commas(own.0)), "or"));
            let trigger = if class.size > MAX_USUAL_SIZE { Trigger::LongAxis } else { Trigger::Shape };
            // The larger sizes that shrinking has tried tell a threshold from a remainder.
            let fails_at = |&size: &u64| self.lab.known_verdict(&class.resized(case, size)).is_some_and(|own| own.1);
            let larger = class.larger_sizes().into_iter().map(|size| maker.accepted_size(class, size)).filter(fails_at);
            let failing = series(BTreeSet::from_iter(larger.chain([class.size])).into_iter().map(with_commas), "or");
            // A case of the run may show that this size does not decide alone.
            let is_against = |&(own, fails): &(&Case, bool)| {
                let size = if fails { passing[0].0 } else { class.size };
                let is_alike = own.conditions.count() + case.conditions.count() == 0
                    && own.has_ordinary_values()
                    && own.has_choices_of(case);
                let has_other_sizes = class.resized(own, class.size).sizes != case.sizes;
                is_alike && class.size_in(own) == Some(size) && has_other_sizes
            };
            let against = self
                .run
                .iter()
                .copied()
                .filter(is_against)
                .min_by_key(|own| (own.0.sizes.iter().any(|size| size.1 == 1), own.0.elements()));
            let limit = against.map_or(String::new(), |(own, fails)| {
                format!("; other sizes matter too, since it {} at {own}", if fails { "fails" } else { "passes" })
            });
            let message = match is_by_chance {
                true => format!(
                    "fails on some random values when `{name}` is {failing}, and was not seen to when it is {sizes}"
                ),
                false => format!("fails when `{name}` is {failing}, and passes when it is {sizes}{limit}"),
            };
            self.add(trigger, message, Some(passes));
            break;
        }
        if let Some((example, _)) = passed_example.filter(|_| self.found.is_empty())
            && let Some(passes) = self.passes_with(case, |case| case.sizes.clone_from(&example.sizes))?
        {
            let message = "passes at the example's sizes, and fails at those of the case below".to_owned();
            self.add(Trigger::Shape, message, Some(passes));
        }
        Ok(())
    }
}
