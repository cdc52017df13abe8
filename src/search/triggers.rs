//! Changes one thing in the smallest failing call, and calls again. A change that ends the failure is a trigger.

use std::collections::BTreeSet;

use super::lab::Lab;
use super::trial::Trial;
use super::{relation, steadiness};
use crate::cases::SizeClass;
use crate::diagnostic::{Finding, Reason, Result, Verdict};
use crate::dtype::{Dtype, Scalar};
use crate::formula::Argument;
use crate::operator::{Answer, Attribute, Call, Case, Conditions, Layout, Poison};
use crate::results::{Evidence, Trigger};
use crate::rule::Literal;
use crate::words::{comma_list, series, with_commas};

/// An axis up to this long is an ordinary one.
const MAX_USUAL_SIZE: u64 = 1023;
/// A failure that goes away below this size has only run out of elements.
const MIN_BOUNDARY: u64 = 5;
const MAX_OTHER_CHOICES: usize = 8;
const MAX_CALLS: u64 = 30;

pub(super) struct Experiments<'l, 'm, 's, 'a> {
    pub lab: &'l mut Lab<'m, 's, 'a>,
    pub failure: &'l Trial<'a>,
    /// The cases of the run that got a verdict, and whether each failed.
    pub run: &'l [(&'l Case, bool)],
    /// Whether a size that passes does so with any values.
    pub trusts_sizes: bool,
    /// The failing case passes with these other random values. So one changed call that passes proves little.
    pub lucky: Option<Call>,
    /// The sizes alone tell the failing cases of the run from the others.
    pub has_pattern: bool,
    pub found: Vec<Evidence>,
}

impl Experiments<'_, '_, '_, '_> {
    /// The most telling come first.
    pub(super) fn make(mut self) -> Result<Vec<Evidence>> {
        self.lab.max_launches = self.lab.launches + MAX_CALLS;
        let case = &self.failure.prepared.call.case;
        self.by_the_failure_itself();
        self.layouts(case)?;
        self.values(case)?;
        if self.lab.reason == Some(Reason::ToleranceExceeded) && self.lab.tester.shares_memory() {
            self.poisons(case)?;
        }
        // Beside NaN, a worker puts a page that cannot be read. Beside any other poison it does not.
        if matches!(self.failure.launch.answer, Answer::Failed(Finding::WorkerEnded(_)))
            && case.conditions.around == Poison::Nan
            && self
                .lab
                .again(&Case {
                    conditions: Conditions { around: Poison::Zero, ..case.conditions.clone() },
                    ..case.clone()
                })?
                .is_some_and(|trial| !trial.launch.ends_the_session())
        {
            let message = "crashes when an input ends at a page that cannot be read, and not otherwise, so it reaches past that end";
            self.add(Trigger::OutOfBounds, message.to_owned(), None);
        }
        if self.lab.reason != Some(Reason::TimedOut) {
            self.choices(case)?;
            self.sizes(case)?;
        }
        if self.lucky.is_some()
            && self.found.iter().all(|own| matches!(own.trigger, Trigger::Gradient | Trigger::Dtype))
        {
            // Where nearly every call fails, it is the pass that needs luck.
            let (failed, all) = self.tally(case, |_| true);
            let any = (4 * failed < 3 * all)
                .then(|| "fails on some random values, and passes on others of the same shapes".to_owned());
            if let Some(message) = self.deciding_input()?.or(any) {
                self.add(Trigger::SpecialValue, message, None);
            }
        } else if self.trusts_sizes
            && !self.lab.is_costly()
            && self.found.iter().all(|own| own.trigger == Trigger::Gradient)
        {
            let trigger = if self.found.is_empty() { Trigger::Any } else { Trigger::Shape };
            if let Some(message) = relation::axes_that_matter(self.lab, case)? {
                self.add(trigger, message, None);
            }
        }
        // With no trigger, a report says that ordinary calls fail.
        if self.found.is_empty() && case.conditions.count() > 0 {
            self.add(Trigger::Any, "fails on this case, and no single change to it was seen to pass".to_owned(), None);
        }
        self.found.sort_by_key(|evidence| evidence.trigger);
        self.found.dedup_by_key(|evidence| evidence.trigger);
        self.lab.max_launches = u64::MAX;
        Ok(self.found)
    }

    fn add(&mut self, trigger: Trigger, message: String, passes: Option<Case>) {
        self.found.push(Evidence { trigger, message, passes: passes.map(|case| case.to_string()) });
    }

    fn has(&self, trigger: Trigger) -> bool {
        self.found.iter().any(|evidence| evidence.trigger == trigger)
    }

    /// A special value has a place in its tensor, so another choice or size may pass just by moving it.
    fn needs_special_values(&self) -> bool {
        self.has(Trigger::SpecialValue) || self.has(Trigger::NonFinite)
    }

    fn passes_with(&mut self, case: &Case, change: impl FnOnce(&mut Case)) -> Result<Option<Case>> {
        let mut edited = case.clone();
        change(&mut edited);
        self.lab.passes(edited, case)
    }

    fn by_the_failure_itself(&mut self) {
        let outcomes = &self.failure.outcomes.each;
        let failed: Vec<&str> =
            outcomes.iter().filter(|own| own.verdict() == Verdict::Fail).map(|own| own.name.as_str()).collect();
        let names = series(failed.iter().map(|name| format!("`{name}`")), "and");
        match self.lab.reason {
            Some(Reason::OutOfBoundsWrite) => {
                self.add(Trigger::OutOfBounds, "writes to memory that is not its own".to_owned(), None)
            }
            _ if matches!(self.failure.launch.answer, Answer::Failed(Finding::OverwroteUpstream(_))) => self.add(
                Trigger::OverwrittenInput,
                "writes to the upstream gradient in its backward pass".to_owned(),
                None,
            ),
            Some(Reason::InputOverwritten) => {
                self.add(Trigger::OverwrittenInput, "changes an input that the reference leaves alone".to_owned(), None)
            }
            Some(Reason::NoGradient) => {
                self.add(Trigger::Gradient, "gives a result that has no backward pass".to_owned(), None)
            }
            _ if failed.iter().all(|name| name.ends_with(".grad"))
                && self.failure.prepared.expected.outputs.effects.is_some() =>
            {
                let verb = if failed.len() > 1 { "are" } else { "is" };
                self.add(
                    Trigger::Gradient,
                    format!(
                        "fails in the backward pass: the results are right, and in the case below {names} {verb} wrong"
                    ),
                    None,
                )
            }
            _ => {}
        }
    }

    fn layouts(&mut self, case: &Case) -> Result<()> {
        let conditions = &case.conditions;
        for input in &case.inputs {
            let (name, asked) = (&input.name, conditions.layouts.get(&input.name).copied());
            if asked.is_none() && input.strides.is_none() {
                continue;
            }
            let plain = |case: &mut Case| match input.strides {
                Some(_) => _ = case.conditions.layouts.insert(name.clone(), Layout::Contiguous),
                None => _ = case.conditions.layouts.remove(name),
            };
            // An expanded input has other values than the plain one, so those are kept.
            let passes = match asked.filter(|layout| layout.overlaps()) {
                Some(_) => self.passes_on_same_values(case, plain)?,
                None => self.passes_with(case, plain)?,
            };
            let Some(passes) = passes else { continue };
            let (trigger, advice) = match asked {
                Some(Layout::Huge) => (Trigger::Huge, "; suspect an index that is multiplied by a stride in 32 bits"),
                _ => (Trigger::Layout, ""),
            };
            let layout = asked.map_or("strided as in the example", Layout::words);
            self.add(
                trigger,
                format!("fails when `{name}` is {layout}, and passes on a contiguous copy{advice}"),
                Some(passes),
            );
        }
        let same_values = conditions.upstream.filter(|&layout| layout == Layout::Constant).map(|_| Layout::Contiguous);
        if let Some(layout) = conditions.upstream
            && let Some(passes) = self.passes_with(case, |case| case.conditions.upstream = same_values)?
        {
            let example = if layout == Layout::Constant { ", as after `.sum()`" } else { "" };
            let message = format!(
                "fails when the upstream gradient is {}{example}, and passes with a contiguous one",
                layout.words()
            );
            self.add(Trigger::Layout, message, Some(passes));
        }
        if conditions.is_tiled
            && let Some(passes) = self.passes_with(case, |case| case.conditions.is_tiled = false)?
        {
            // A library may choose another method for so large a call.
            let advice = if self.failure.has_small_errors() { "" } else { "; suspect a 32-bit offset" };
            let message =
                format!("fails when a tensor has over 2^31 elements, and passes on the same rows alone{advice}");
            self.add(Trigger::Huge, message, Some(passes));
        }
        Ok(())
    }

    fn passes_on_same_values(&mut self, case: &Case, change: impl FnOnce(&mut Case)) -> Result<Option<Case>> {
        let mut call = self.failure.prepared.call.clone();
        change(&mut call.case);
        let prepared = self.lab.maker.prepare_with(&call, call.inputs.clone()).ok();
        let trial = self.lab.launch(prepared)?.filter(|trial| trial.outcomes.verdict() == Verdict::Pass);
        Ok(trial.map(|_| call.case).filter(|changed| changed != case))
    }

    fn values(&mut self, case: &Case) -> Result<()> {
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
            self.add(
                trigger,
                format!("fails when {names} {verb} {}, and passes with ordinary values", special.words()),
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

    /// Swaps each input between the failing call and the lucky one. It decides if both verdicts go with it.
    fn deciding_input(&mut self) -> Result<Option<String>> {
        let (failing, mut deciding) = (&self.failure.prepared.call, Vec::new());
        let Some(lucky) = self.lucky.as_ref().filter(|_| failing.inputs.len() > 1) else { return Ok(None) };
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

    /// A result that changes with memory which the kernel should never read shows that it does read it.
    fn poisons(&mut self, case: &Case) -> Result<()> {
        let bits = |lab: &Lab, trial: &Trial| trial.launch.answer.fingerprint(lab.maker.context);
        let before = bits(self.lab, self.failure);
        if self.has(Trigger::Race) || self.lab.again(case)?.is_none_or(|trial| bits(self.lab, &trial) != before) {
            return Ok(());
        }
        let (mut fresh, mut around) = (case.clone(), case.clone());
        (fresh.conditions.fresh, around.conditions.around) = (Poison::Zero, Poison::Zero);
        let experiments = [
            (
                Trigger::Uninitialised,
                fresh,
                "the memory that `torch.empty` gives it",
                "it leaves some of that unwritten, or reads it first",
            ),
            (
                Trigger::OutOfBounds,
                around,
                "the memory beside its tensors",
                "it reads outside them, as a load without a mask does",
            ),
        ];
        for (trigger, edited, memory, meaning) in experiments {
            // The gaps of a view are poisoned too, so a wrong stride reads them.
            let is_explained =
                trigger == Trigger::OutOfBounds && (self.has(Trigger::Layout) || self.has(Trigger::Huge));
            let Some(trial) =
                if is_explained { None } else { self.lab.again(&edited)? }.filter(|own| bits(self.lab, own) != before)
            else {
                continue;
            };
            let message = match trial.outcomes.verdict() {
                Verdict::Pass => format!("fails unless {memory} holds zeros, so {meaning}"),
                _ => format!("gives a result that changes with {memory}, so {meaning}"),
            };
            self.add(trigger, message, None);
        }
        Ok(())
    }

    /// A small case may pass under another choice by chance, so no such case of the run may have failed.
    fn choices(&mut self, case: &Case) -> Result<()> {
        let (maker, mut others) = (self.lab.maker, Vec::new());
        for attribute in maker.signature.attributes.iter().filter(|own| !own.is_computed) {
            let Some(own) = case.attribute(&attribute.name) else { continue };
            let usual = Some(&attribute.default).filter(|_| !attribute.is_required);
            for value in usual.into_iter().chain(attribute.alternatives().iter().take(2)).filter(|&value| value != own)
            {
                let mut other = case.clone();
                other.set(attribute, value.clone());
                others.push((other, Some(attribute).filter(|own| !own.is_dtype())));
            }
        }
        others
            .sort_by_key(|(_, attribute)| attribute.is_none_or(|own| case.attribute(&own.name) == Some(&own.default)));
        others.truncate(MAX_OTHER_CHOICES);
        others.extend(maker.other_dtypes(case).into_iter().take(3).map(|other| (other, None)));
        // Each choice that the failure needs, the choice that ends it, and the case with that one.
        let mut needed: Vec<(&Attribute, String, String, Case)> = Vec::new();
        for (other, attribute) in others {
            let is_known = match attribute {
                Some(attribute) => needed.iter().any(|own| own.0.name == attribute.name),
                None => self.has(Trigger::Dtype),
            };
            let Some(passes) = (if is_known { None } else { self.lab.passes(other, case)? }) else { continue };
            let changed =
                case.inputs.iter().find(|own| passes.input(&own.name).is_some_and(|new| new.dtype != own.dtype));
            let choice = |of: &Case| match attribute {
                Some(attribute) => setting(of, attribute),
                None => Some(of.input(&changed?.name)?.dtype.to_string()),
            };
            let Some((failing, passing)) = choice(case).zip(choice(&passes)) else { continue };
            let [ours, theirs] =
                [&failing, &passing].map(|words| self.tally(case, |own| choice(own).as_ref() == Some(words)));
            let may_be_axis = |own: &Attribute| matches!(case.attribute(&own.name), Some(Literal::Int(-4..=4)));
            let may_be_chance =
                self.lucky.is_some() || attribute.is_some_and(may_be_axis) && self.needs_special_values();
            match attribute {
                _ if theirs.0 > 0 || ours.0 <= 2 && may_be_chance => {}
                Some(attribute) => needed.push((attribute, failing, passing, passes)),
                None => {
                    let (failing, passing) = (format!("in {failing}"), format!("in {passing}"));
                    let counts = counts((ours, &failing), (theirs, &passing));
                    self.add(Trigger::Dtype, format!("fails {failing}, and passes {passing}{counts}"), Some(passes));
                }
            }
        }
        let Some((_, _, other, passes)) = needed.first() else { return Ok(()) };
        let has_all =
            |own: &Case| needed.iter().all(|(attribute, words, ..)| setting(own, attribute).as_ref() == Some(words));
        let ours = self.tally(case, has_all);
        let failing = format!("with {}", series(needed.iter().map(|own| &own.1), "and"));
        let message = if let [(attribute, ..)] = needed[..] {
            let (theirs, passing) =
                (self.tally(case, |own| setting(own, attribute).as_ref() == Some(other)), format!("with {other}"));
            format!("fails {failing}, and passes {passing}{}", counts((ours, &failing), (theirs, &passing)))
        } else {
            let passing = series(needed.iter().map(|own| &own.2), "or");
            format!("fails {failing} together, and passes with any one of {passing}")
        };
        self.add(Trigger::Attribute, message, Some(passes.clone()));
        Ok(())
    }

    /// Among the cases of the run that are no more special than this one: how many fail, and how many there are.
    fn tally(&self, case: &Case, is_counted: impl Fn(&Case) -> bool) -> Tally {
        let alike =
            self.run.iter().filter(|(own, _)| own.conditions.count() <= case.conditions.count() && is_counted(own));
        alike.fold((0, 0), |(failed, all), own| (failed + u64::from(own.1), all + 1))
    }

    fn sizes(&mut self, case: &Case) -> Result<()> {
        let (maker, classes) = (self.lab.maker, SizeClass::all(case));
        if self.has(Trigger::Race)
            || self.has(Trigger::State)
            || self.lucky.is_some() && !self.has_pattern && case.longest_axis() <= MAX_USUAL_SIZE
        {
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
            passing.sort_by_key(|(size, _)| *size);
            let Some((_, passes)) = passing.first().cloned() else { continue };
            let (name, sizes) =
                (maker.size_name(case, class), series(passing.iter().map(|own| with_commas(own.0)), "or"));
            let trigger = if class.size > MAX_USUAL_SIZE { Trigger::LongAxis } else { Trigger::Shape };
            // The larger sizes that shrinking has tried tell a threshold from a remainder.
            let fails_at = |&size: &u64| self.lab.known_verdict(&class.resized(case, size)).is_some_and(|own| own.1);
            let larger = class.larger_sizes().into_iter().map(|size| maker.accepted_size(class, size)).filter(fails_at);
            let failing = series(BTreeSet::from_iter(larger.chain([class.size])).into_iter().map(with_commas), "or");
            let is_passing = |size| passing.iter().any(|own| own.0 == size);
            let needs_others = self.run.iter().any(|&(own, fails)| {
                fails && own.conditions.count() == 0 && class.size_in(own).is_some_and(is_passing)
            });
            let limit = if needs_others { "; with other sizes than those below, that can fail too" } else { "" };
            self.add(
                trigger,
                format!("fails when `{name}` is {failing}, and passes when it is {sizes}{limit}"),
                Some(passes),
            );
            break;
        }
        if let Some((example, _)) = passed_example.filter(|_| self.found.is_empty())
            && let Some(passes) = self.passes_with(case, |case| case.sizes.clone_from(&example.sizes))?
        {
            let message = "passes at the example's sizes, and fails when several of them change".to_owned();
            self.add(Trigger::Shape, message, Some(passes));
        }
        Ok(())
    }
}

type Tally = (u64, u64);

fn setting(case: &Case, attribute: &Attribute) -> Option<String> {
    Some(format!("{}={}", attribute.name, case.attribute(&attribute.name)?.to_text()))
}

/// Nothing, unless there were enough calls on both sides for the counts to say something.
fn counts(((failed, all), failing): (Tally, &str), ((_, others), passing): (Tally, &str)) -> String {
    let [some, all, none] = [failed, all, others].map(with_commas);
    if failed > 2 && others > 2 {
        format!(" ({some} of {all} calls fail {failing}, and none of {none} {passing})")
    } else {
        String::new()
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
