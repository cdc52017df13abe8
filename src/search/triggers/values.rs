//! Whether a failure needs certain values.

use std::collections::BTreeSet;

use super::Experiments;
use crate::diagnostic::{Result, Verdict};
use crate::dtype::{Dtype, Scalar};
use crate::formula::Argument;
use crate::operator::{Call, Case, Special};
use crate::results::Trigger;
use crate::words::{comma_list, series};

impl Experiments<'_, '_, '_, '_> {
    pub(super) fn values(&mut self, case: &Case) -> Result<()> {
        // If both kinds of values fail only now and then, one ordinary call that passes shows nothing.
        if self.lucky.is_some()
            && self.run.iter().any(|&(own, fails)| fails && own.conditions.count() == 0 && own.has_ordinary_values())
        {
            return Ok(());
        }
        if let Some((_, &special)) = case.conditions.values.first_key_value()
            && let Some(passes) = self.passes_with(case, |case| case.conditions.values.clear())?
        {
            let names = series(case.conditions.values.keys().map(|name| format!("`{name}`")), "and");
            let verb = if case.conditions.values.len() > 1 { "have" } else { "has" };
            let trigger = match special {
                _ if special.is_non_finite() => Trigger::NonFinite,
                _ if special.is_of_indices() => Trigger::Indices,
                _ => Trigger::SpecialValue,
            };
            let kinds = series([special].into_iter().chain(self.other_kinds(case, special)?).map(Special::words), "or");
            self.add(
                trigger,
                format!("fails when {names} {verb} {kinds}, and passes with ordinary values"),
                Some(passes),
            );
        } else if !case.has_ordinary_values()
            && let Some(ordinary) = self.lab.maker.simpler_cases(case).into_iter().find(Case::has_ordinary_values)
            && let Some(passes) = self.lab.passes(ordinary, case)?
        {
            let pattern = case
                .patterns
                .first()
                .map(|(input, pattern)| (format!("`{input}` with {pattern}"), pattern.to_string()));
            let is_non_finite = pattern.as_ref().is_some_and(|(_, name)| name.contains("nan") || name.contains("inf"));
            let values = pattern.map_or(format!("{} values", case.values.name()), |(words, _)| words);
            let trigger = if is_non_finite { Trigger::NonFinite } else { Trigger::SpecialValue };
            self.add(trigger, format!("fails on {values}, and passes with ordinary ones"), Some(passes));
        }
        Ok(())
    }

    /// The other kinds of special value that fail in the same place. What they have in common is what the failure needs.
    fn other_kinds(&mut self, case: &Case, special: Special) -> Result<Vec<Special>> {
        const MAX_TRIED: usize = 6;
        let failed = self.run.iter().filter(|own| own.1).flat_map(|own| own.0.conditions.values.values().copied());
        let is_alike = |own: &Special| *own != special && own.is_non_finite() == special.is_non_finite();
        let mut failing = Vec::new();
        for other in BTreeSet::from_iter(failed.filter(is_alike)).into_iter().take(MAX_TRIED) {
            let mut edited = case.clone();
            edited.conditions.values.values_mut().for_each(|own| *own = other);
            let trial = if self.lab.is_costly() { None } else { self.lab.try_new(edited, case)? };
            failing.extend(trial.filter(|trial| self.lab.fails_alike(trial)).map(|_| other));
        }
        Ok(failing)
    }

    /// Swaps each input between the failing call and the lucky one. It decides if both verdicts go with it.
    pub(super) fn deciding_input(&mut self) -> Result<Option<String>> {
        let (failing, mut deciding) = (&self.failure.prepared.call, Vec::new());
        let Some(lucky) = self.lucky.as_ref().filter(|own| own.inputs.len() > 1 && own.has_shapes_of(failing)) else {
            return Ok(None);
        };
        for (at, ((name, bad), (_, good))) in failing.inputs.iter().zip(&lucky.inputs).enumerate() {
            let mut verdict = |call: &Call, other: &Argument<'static>| {
                let mut inputs = call.inputs.clone();
                inputs[at].1 = other.clone();
                let trial = self.lab.launch(self.lab.maker.prepare_with(call, inputs).ok())?;
                Result::<_>::Ok(trial.map(|trial| trial.outcomes.verdict()))
            };
            if verdict(failing, good)? == Some(Verdict::Pass) && verdict(lucky, bad)? == Some(Verdict::Fail) {
                deciding.push((name, listed(bad).zip(listed(good))));
            }
        }
        Ok(match &deciding[..] {
            [(name, Some((bad, good)))] => {
                Some(format!("fails when `{name}` is {bad}, and passes when only that is changed, to {good}"))
            }
            [(name, None)] => Some(format!("fails on some random values of `{name}`, and passes on others")),
            _ => None,
        })
    }
}

/// The values of a few integers or flags.
fn listed(argument: &Argument) -> Option<String> {
    let [tensor] = argument.tensors() else { return None };
    let values =
        (tensor.dtype.is_integer() && tensor.len() <= 8).then(|| tensor.values_at(0, tensor.len() as usize))?;
    let text = |value: Scalar| match tensor.dtype {
        Dtype::Bool => (value.to_f64() != 0.0).to_string(),
        dtype => dtype.display(value),
    };
    Some(format!("[{}]", comma_list(values.ok()?.into_iter().map(text))))
}
