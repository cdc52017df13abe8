//! Turns the failures of one operator into a few bugs, each with its smallest case and its triggers.

use std::collections::BTreeSet;

use super::lab::{Lab, kind_of};
use super::pattern::separating_pattern;
use super::shrink::{MAX_TRIALS, Shrinker};
use super::trial::{Tester, Trial};
use super::triggers::Experiments;
use super::{Tried, misreadings, steadiness, unless_fatal};
use crate::cases::{Maker, Prepared, SizeClass};
use crate::causes::Cause;
use crate::diagnostic::{Reason, Result, Verdict};
use crate::kernel::Launch;
use crate::operator::{Case, Layout, Special};
use crate::results::{Evidence, OutputReport, Trigger};

const MAX_BUGS: usize = 3;
/// How many failures are looked at, in case they are other bugs.
const MAX_SUSPECTS: usize = 8;

pub(super) struct Bug<'a> {
    pub prepared: Prepared<'a>,
    /// `None` if the failure did not come again.
    pub launch: Option<Launch>,
    pub outputs: Vec<OutputReport>,
    pub evidence: Vec<Evidence>,
    pub proof: Option<String>,
    pub pattern: Option<String>,
    /// A case that is one smaller on some axis, and passes.
    pub passing_neighbour: Option<Case>,
    pub script: Option<String>,
    pub launches: u64,
}

pub(super) fn failure_of(outputs: &[OutputReport]) -> Option<Reason> {
    outputs.iter().find(|output| output.verdict == Verdict::Fail)?.reason
}

/// What a failure looks like before its sizes are cut. Two failures that look alike are taken for one bug.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Look {
    reason: Option<Reason>,
    /// Whether it has a view, a huge offset, a NaN or an infinity, other special values, an earlier call or a long axis.
    conditions: [bool; 6],
    choices: Vec<String>,
}

impl Look {
    fn of(case: &Case, reason: Option<Reason>, maker: &Maker) -> Self {
        let (own, is_huge) = (&case.conditions, |layout: &Layout| *layout == Layout::Huge);
        let conditions = [
            own.upstream.is_some() || !own.layouts.values().all(is_huge),
            own.is_tiled || own.layouts.values().any(is_huge),
            own.has_non_finite(),
            !own.values.is_empty() && !own.has_non_finite() && !own.is_long,
            own.earlier.is_some(),
            own.is_long,
        ];
        let is_choice = |name: &str| {
            maker.signature.attributes.iter().any(|own| own.name == name && !own.choices.is_empty() && !own.is_dtype())
        };
        let changed = case.attributes.iter().filter(|own| !own.is_default && is_choice(&own.name));
        Self { reason: kind_of(reason), conditions, choices: changed.map(|own| own.name.clone()).collect() }
    }
}

pub(super) fn find<'a>(
    maker: &Maker<'a>,
    tester: &mut Tester,
    tried: &mut [&mut Tried],
    are_saved: bool,
) -> Result<Vec<Bug<'a>>> {
    let is_judged = |own: &Tried| matches!(own.verdict(), Some(Verdict::Pass | Verdict::Fail));
    let judged =
        tried.iter().filter(|own| is_judged(own)).filter_map(|own| Some((own.case.as_ref()?, &own.outputs[..])));
    let run: Vec<(&Case, bool)> = judged.clone().map(|(case, outputs)| (case, failure_of(outputs).is_some())).collect();
    let mut suspects: Vec<_> = judged.filter(|(_, outputs)| failure_of(outputs).is_some()).collect();
    // A single element fails for reasons of its own, so the user's example is the better start.
    suspects.sort_by_key(|&(case, _)| (case.conditions.is_long, !maker.signature.is_example(case), case));
    suspects.sort_by_key(|(case, _)| case.conditions.has_non_finite());
    let (all_suspects, mut looks) = (suspects.clone(), BTreeSet::new());
    suspects.retain(|(case, outputs)| looks.insert(Look::of(case, failure_of(outputs), maker)));

    // A special value that fails where ordinary ones pass says more than a few failures by chance.
    let lead = special_lead(maker, tester, &run, &all_suspects)?;
    suspects.splice(..0, lead.as_ref().map(|(case, outputs)| (case, *outputs)));

    let (mut bugs, mut known): (Vec<Bug>, Vec<Look>) = Default::default();
    for (case, outputs) in suspects.into_iter().take(MAX_SUSPECTS) {
        let name = if bugs.is_empty() { "shrunk".to_owned() } else { format!("shrunk_{}", bugs.len() + 1) };
        let mut lab = Lab::new(maker, tester, name, failure_of(outputs));
        let bug = investigate(
            &mut lab,
            (Case { title: None, ..case.clone() }, outputs),
            (&run, &mut known, &bugs),
            are_saved,
        )?;
        let is_costly = lab.is_costly();
        bugs.extend(bug);
        if bugs.len() == MAX_BUGS
            || is_costly
            || bugs.first().is_some_and(|first| first.has(Trigger::Race) || first.has(Trigger::State))
        {
            break;
        }
    }
    if let Some(first) = bugs.first() {
        let keeps = |cause: &Cause| first.agrees_with(cause, tester.shares_memory());
        tried.iter_mut().flat_map(|own| &mut own.outputs).for_each(|output| output.causes.retain(keeps));
    }
    Ok(bugs)
}

/// A case of the usual sizes that fails only with its special values, if some cases with ordinary values fail too.
fn special_lead<'t>(
    maker: &Maker,
    tester: &mut Tester,
    run: &[(&Case, bool)],
    suspects: &[(&Case, &'t [OutputReport])],
) -> Result<Option<(Case, &'t [OutputReport])>> {
    const MAX_TRIED: usize = 4;
    let plain = || run.iter().filter(|(case, _)| case.conditions.count() == 0);
    if maker.signature.example.is_none()
        || plain().all(|own| !own.1)
        || plain().any(|own| own.1 && maker.signature.is_example(own.0))
    {
        return Ok(None);
    }
    let kind = |case: &Case| case.conditions.values.values().next().copied().filter(|_| !case.conditions.is_long);
    let mut special: Vec<_> =
        suspects.iter().filter(|own| kind(own.0).is_some_and(|kind| !kind.is_non_finite())).collect();
    let passes_of = |own: &Case| run.iter().filter(|(case, fails)| !fails && kind(case) == kind(own)).count();
    special.sort_by_key(|own| (!kind(own.0).is_some_and(Special::is_of_indices), passes_of(own.0), kind(own.0)));
    special.dedup_by_key(|own| kind(own.0));
    for &(case, outputs) in special.into_iter().take(MAX_TRIED) {
        let mut lab = Lab::new(maker, tester, "shrunk".to_owned(), failure_of(outputs));
        let mut usual =
            SizeClass::all(case).iter().fold(case.clone(), |case, class| class.resized(&case, maker.round_size(class)));
        let failed = lab.try_new(usual.clone(), case)?.filter(|trial| lab.fails_alike(trial));
        usual.conditions.values.clear();
        if let Some(trial) = failed
            && lab.passes(usual, case)?.is_some()
        {
            return Ok(Some((trial.prepared.call.case, outputs)));
        }
    }
    Ok(None)
}

/// `None` if it is one of the `known` bugs, or if its case cannot be made again.
fn investigate<'a>(
    lab: &mut Lab<'_, '_, 'a>,
    (start, first_outputs): (Case, &[OutputReport]),
    (run, known, earlier): (&[(&Case, bool)], &mut Vec<Look>, &[Bug]),
    are_saved: bool,
) -> Result<Option<Bug<'a>>> {
    let (maker, is_first) = (lab.maker, known.is_empty());
    let mut start = start;
    if !is_first {
        let mut shrinker = Shrinker::new(lab, start);
        shrinker.simplify()?;
        start = shrinker.best;
        let look = Look::of(&start, lab.reason, maker);
        let needs_more = |other: &Look| {
            look.reason != other.reason
                || look.conditions[..5] != other.conditions[..5]
                || look.choices.iter().any(|own| !other.choices.contains(own))
        };
        if known.iter().any(|other| *other == look || !needs_more(other) && other.conditions[5]) {
            return Ok(None);
        }
    }
    maker.context.items.add_total(MAX_TRIALS as u64);
    let cases: Vec<&Case> = run.iter().map(|own| own.0).collect();
    let (steady, unsteadiness) = steadiness::examine(lab, &start, &cases)?;
    let mut shrinker = Shrinker::new(lab, steady.clone().unwrap_or(start.clone()));
    let (mut neighbour, mut trusts_sizes) = (None, unsteadiness.is_none());
    // Any other call may be refused, so nothing can be learned from one.
    let is_refused_example =
        maker.signature.is_example(&start) && shrinker.lab.reason == Some(Reason::RejectedValidInput);
    let is_legal = start.expected_error.is_none() && !is_refused_example;
    if steady.is_some() && is_legal {
        shrinker.simplify()?;
    }
    known.push(Look::of(&shrinker.best, shrinker.lab.reason, maker));
    if steady.is_some() && is_legal {
        while shrinker.cut_sizes()? && shrinker.simplify()? {}
    }
    // The cases that have the conditions of the smallest one, and so can show what else it needs.
    let best = shrinker.best.clone();
    let is_alike =
        |case: &Case| Look::of(case, None, maker).conditions[..5] == Look::of(&best, None, maker).conditions[..5];
    if trusts_sizes && is_legal {
        shrinker.try_larger_sizes()?;
        neighbour = shrinker.passing_neighbour();
        // The fewer elements a case has, the likelier it is to pass by chance.
        let seen = run.iter().copied().chain(shrinker.lab.seen.iter().map(|(case, &fails)| (case, fails)));
        let passing = seen
            .filter(|(case, fails)| !fails && case.elements() > 0 && case.expected_error.is_none() && is_alike(case));
        let least = passing.min_by_key(|(case, _)| case.elements()).map(|(case, _)| case.clone());
        for case in neighbour.iter().chain(least.iter().filter(|_| best.conditions.count() == 0)) {
            trusts_sizes = trusts_sizes && !shrinker.fails_with_other_values(case)?;
        }
    }
    let is_by_chance = is_legal && unsteadiness.is_none() && shrinker.fails_by_chance()?;
    let evidence = match shrinker.evidence.filter(|trial| trial.prepared.call.case == best) {
        None if steady.is_some() => lab.again(&best)?.filter(|trial| lab.fails_alike(trial)),
        evidence => evidence,
    };
    let found = Vec::from_iter(unsteadiness);
    let Some(mut failure) = evidence else {
        // The failure did not come again. The first case is then kept, with what was seen of it.
        let Some(prepared) = maker.unhurried().prepare(start).ok().filter(|_| !are_saved && is_first) else {
            return Ok(None);
        };
        let Ok(prepared) = unless_fatal(lab.tester.with_goldens(lab.renamed(prepared)))? else { return Ok(None) };
        let (launch, proof, pattern, passing_neighbour, script) = Default::default();
        let (outputs, launches) = (first_outputs.to_vec(), lab.launches);
        return Ok(Some(Bug {
            prepared,
            launch,
            outputs,
            evidence: found,
            proof,
            pattern,
            passing_neighbour,
            script,
            launches,
        }));
    };
    let seen = run.iter().copied().chain(lab.seen.iter().map(|(case, &fails)| (case, fails)));
    let seen: Vec<(Case, bool)> = seen
        .filter(|(case, _)| case.expected_error.is_none() && is_alike(case))
        .map(|(case, fails)| (case.clone(), fails))
        .collect();
    let has_pattern = is_first && !is_refused_example && found.is_empty() && best.conditions.count() == 0;
    let pattern = has_pattern.then(|| separating_pattern(maker.signature, &seen, trusts_sizes)).flatten();

    let mut experiments = Experiments {
        lab,
        failure: &failure,
        run,
        trusts_sizes,
        is_by_chance,
        has_pattern: pattern.is_some() && trusts_sizes,
        found,
    };
    if is_legal {
        experiments.make()?;
    } else {
        let message = if is_refused_example {
            "refuses its own example"
        } else {
            "does not reject an invalid call as its spec says"
        };
        experiments.found.push(Evidence { trigger: Trigger::Any, message: message.to_owned(), passes: None });
    }
    let evidence = experiments.found;
    if earlier.iter().any(|bug| bug.explains(&evidence, lab.reason, trusts_sizes && !is_by_chance)) {
        return Ok(None);
    }
    let (mut proof, script) = (misreadings::prove(lab, &failure), script(lab, &failure, &evidence)?);
    if !misreadings::has_enough_elements(&failure) && lab.reason == Some(Reason::ToleranceExceeded) {
        let classes = SizeClass::all(&best);
        let larger = classes.first().map(|class| class.resized(&best, maker.accepted_size(class, 7)));
        let larger = lab.launch(larger.and_then(|larger| maker.prepare_edit(larger, &best)))?;
        proof = larger.filter(|trial| lab.fails_alike(trial)).and_then(|trial| misreadings::prove(lab, &trial));
    }
    lab.tester.diagnose(&mut failure)?;
    let (outputs, _) = failure.outcomes.into_reports(Some(&failure.prepared.call.full_name()));
    let (prepared, launch, passing_neighbour) =
        (failure.prepared, Some(failure.launch), neighbour.filter(|_| trusts_sizes));
    let mut bug =
        Bug { prepared, launch, outputs, evidence, proof, pattern, passing_neighbour, script, launches: lab.launches };
    let mut outputs = std::mem::take(&mut bug.outputs);
    outputs
        .iter_mut()
        .for_each(|output| output.causes.retain(|cause| bug.agrees_with(cause, lab.tester.shares_memory())));
    Ok(Some(Bug { outputs, ..bug }))
}

/// Lines that repeat the failure with torch alone. They are given only if their own inputs fail too.
fn script<'a>(lab: &mut Lab<'_, '_, 'a>, failure: &Trial<'a>, evidence: &[Evidence]) -> Result<Option<String>> {
    let needs_our_memory = |own: &Evidence| {
        matches!(
            own.trigger,
            Trigger::State | Trigger::OutOfBounds | Trigger::Huge | Trigger::Uninitialised | Trigger::Race
        )
    };
    let (Prepared { call, expected }, maker) = (&failure.prepared, lab.maker);
    let failed = failure.outcomes.each.iter().find(|own| own.verdict() == Verdict::Fail).map_or("*", |own| &own.name);
    let made = (!evidence.iter().any(needs_our_memory)).then(|| maker.operator.script(call, &expected.outputs, failed));
    let Some((text, inputs)) = made.flatten() else { return Ok(None) };
    let trial = lab.launch(maker.unhurried().prepare_with(call, inputs).ok())?;
    Ok(trial.filter(|trial| lab.fails_alike(trial)).map(|_| text))
}

impl Bug<'_> {
    fn has(&self, trigger: Trigger) -> bool {
        self.evidence.iter().any(|evidence| evidence.trigger == trigger)
    }

    /// Whether another failure with these triggers is likely to be this bug again. `is_by_sizes` says that its sizes
    /// decide it, whatever its values.
    fn explains(&self, later: &[Evidence], reason: Option<Reason>, is_by_sizes: bool) -> bool {
        let (ours, theirs) = (self.evidence.first().map(|own| own.trigger), later.first().map(|own| own.trigger));
        let is_of_values = |trigger| matches!(trigger, Some(Trigger::SpecialValue | Trigger::Indices));
        let share_a_shape = self.has(Trigger::Shape) && later.iter().any(|own| own.trigger == Trigger::Shape);
        if kind_of(failure_of(&self.outputs)) != reason {
            // A kernel that ignores a stride both reads and writes in the wrong places.
            return theirs.is_some_and(|trigger| self.has(trigger) && trigger.is_a_mechanism());
        }
        ours == theirs
            || later.iter().all(|own| self.has(own.trigger) || own.trigger == Trigger::Dtype)
            // A special value can show a mistake where ordinary ones hide it, and ordinary ones can be special by chance.
            || is_of_values(theirs) && (self.prepared.call.case.conditions.count() == 0 || is_of_values(ours))
            || theirs == Some(Trigger::NonFinite) && share_a_shape
            || is_of_values(ours) && theirs > Some(Trigger::SpecialValue) && (!is_by_sizes || ours == Some(Trigger::Indices))
            || ours == Some(Trigger::Layout) && theirs == Some(Trigger::Huge)
    }

    /// Whether the experiments leave room for a cause that was found in one output.
    fn agrees_with(&self, cause: &Cause, is_poisoned: bool) -> bool {
        let is_unwritten = cause.message.contains("never written");
        let mechanism = self.evidence.iter().map(|own| own.trigger).find(|trigger| trigger.is_a_mechanism());
        match mechanism {
            _ if self.proof.is_some() => false,
            _ if is_unwritten && is_poisoned && self.prepared.expected.outputs.effects.is_some() => {
                self.has(Trigger::Uninitialised)
            }
            _ if cause.lacks_a_place() && self.prepared.expected.outputs.effects.is_some() => false,
            None => true,
            // With a choice that matters, a pattern in the output still says what that choice gets wrong.
            Some(Trigger::Attribute) => !cause.is_about_precision(),
            Some(Trigger::Uninitialised) => cause.is_about_a_region(),
            Some(Trigger::SpecialValue) => cause.is_proved() || cause.is_about_range(),
            Some(_) => false,
        }
    }
}
