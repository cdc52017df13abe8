//! Finds out, before a failure is shrunk, whether it comes again and whether it needs an earlier call.

use std::collections::{BTreeSet, HashSet};

use super::lab::Lab;
use super::trial::Trial;
use crate::cases::{Maker, SizeClass};
use crate::diagnostic::{Reason, Result, Verdict};
use crate::operator::{Call, Case, Earlier, Fill};
use crate::results::{Evidence, Trigger};

const REPEATS: usize = 4;
/// A failure that did not come in those gets this many more.
const MORE_REPEATS: usize = 12;
/// Each trial of a failure that comes and goes makes its call this many times more.
const REPEATS_IN_A_TRIAL: u32 = 7;
/// A race, or a failure that needs rare values, could follow the pattern of a few pairs by chance.
const PAIRS: usize = 5;

/// The case to shrink, and what was found. There is no case if the failure never came again.
pub(super) fn examine(lab: &mut Lab, start: &Case, known: &[&Case]) -> Result<(Option<Case>, Option<Evidence>)> {
    let mut case = start.clone();
    case.conditions.repeats = 0;
    if matches!(lab.reason, Some(Reason::TimedOut | Reason::Nondeterministic)) || case.expected_error.is_some() {
        let message = "gives other bits each time that it is called".to_owned();
        let varies = Some(Evidence { trigger: Trigger::Race, message, passes: None });
        return Ok((Some(case), varies.filter(|_| lab.reason == Some(Reason::Nondeterministic))));
    }
    if let Some((case, evidence)) = needs_earlier_call(lab, &case, known)? {
        return Ok((Some(case), Some(evidence)));
    }
    let (mut extents, mut are_small) = (Vec::new(), true);
    while extents.len() < if extents.iter().all(Option::is_none) { REPEATS + MORE_REPEATS } else { REPEATS } {
        let Some(trial) = lab.again(&case)? else { break };
        extents.push(lab.fails_alike(&trial).then(|| extent(&trial)));
        are_small &= !lab.fails_alike(&trial) || trial.has_small_errors();
        if lab.is_costly() {
            break;
        }
    }
    let failed: Vec<u64> = extents.iter().flatten().copied().collect();
    let (least, most) = (failed.iter().min().unwrap_or(&0), failed.iter().max().unwrap_or(&0));
    // Atomics move an element or two across its limit. A race moves whole tiles.
    if failed.len() == extents.len() && most - least <= most / 8 + 1 {
        let alone = without_earlier_call(&case);
        let needs_none =
            case.conditions.earlier.is_none() || lab.again(&alone)?.is_some_and(|trial| lab.fails_alike(&trial));
        let evidence = (!needs_none).then(|| after_earlier_call(&case, lab.reason));
        return Ok((Some(if needs_none { alone } else { case }), evidence));
    }
    if failed.is_empty() && needs_first_call(lab, &case, known)? {
        let message = "fails on the first call with new sizes, and passes when that call is made again; suspect an \
            autotuner whose trial runs write to the real tensors, or a cache that is read before it is filled";
        return Ok((None, Some(Evidence { trigger: Trigger::State, message: message.to_owned(), passes: None })));
    }
    let suspect =
        if are_small { "its errors are small, so suspect the order of atomic additions" } else { "suspect a race" };
    let message = match (failed.len(), extents.len()) {
        (0, all) => format!(
            "failed once, and passed the same call {all} times after that; suspect a race, or state that an earlier call left"
        ),
        (some, all) if some < all => {
            format!("has a failure that comes and goes: the same call failed {some} of {all} times; {suspect}")
        }
        _ => format!(
            "has a failure that comes and goes: the same call had from {least} to {most} wrong elements; {suspect}"
        ),
    };
    case.conditions.repeats = REPEATS_IN_A_TRIAL;
    Ok((Some(case).filter(|_| !failed.is_empty()), Some(Evidence { trigger: Trigger::Race, message, passes: None })))
}

fn extent(trial: &Trial) -> u64 {
    trial.outcomes.each.iter().map(|outcome| outcome.details.statistics.mismatches).sum()
}

fn without_earlier_call(case: &Case) -> Case {
    let mut alone = case.clone();
    alone.conditions.earlier = None;
    alone
}

fn after_earlier_call(case: &Case, reason: Option<Reason>) -> Evidence {
    let message = match &case.conditions.earlier {
        _ if reason == Some(Reason::ResultOverwritten) => {
            "returns memory that its next call writes to; suspect a result that lies in a workspace or a cache".to_owned()
        }
        Some(Earlier::OtherChoice { attribute, value }) => format!(
            "fails after a call of the same shapes with {attribute}={value}, and passes as the first call of its shapes; \
             suspect a cache whose key lacks `{attribute}`"
        ),
        _ => "fails after an earlier call of the same shapes, and passes as the first; suspect a cache, or a buffer that is not reset"
            .to_owned(),
    };
    Evidence { trigger: Trigger::State, message, passes: None }
}

/// An accepted size that is larger by this many sixteenths.
fn larger_size(maker: &Maker, class: &SizeClass, steps: u64) -> u64 {
    maker.accepted_size(class, class.size + steps * class.size.div_ceil(16))
}

/// Whether some size, each time that it is new, fails once and then passes.
fn needs_first_call(lab: &mut Lab, case: &Case, known: &[&Case]) -> Result<bool> {
    let maker = lab.maker;
    let is_new = |size: &u64| !known.iter().any(|own| SizeClass::all(own).iter().any(|class| class.size == *size));
    for class in SizeClass::all(case).into_iter().take(4) {
        let sizes = (1..=64).map(|steps| larger_size(maker, &class, steps));
        let mut shown = 0;
        for size in BTreeSet::from_iter(sizes.filter(is_new)).into_iter().take(PAIRS) {
            let first = lab.launch(maker.prepare_edit(class.resized(case, size), case))?;
            let Some(first) = first.filter(|trial| lab.fails_alike(trial)) else { break };
            let again = lab.again(&first.prepared.call.case)?;
            shown += usize::from(again.is_some_and(|trial| trial.outcomes.verdict() == Verdict::Pass));
        }
        if shown == PAIRS {
            return Ok(true);
        }
    }
    Ok(false)
}

/// A kernel may remember a shape for good. So each call here has sizes that it has never seen.
fn needs_earlier_call(lab: &mut Lab, case: &Case, known: &[&Case]) -> Result<Option<(Case, Evidence)>> {
    if !lab.tester.shares_memory() || !matches!(lab.reason, Some(Reason::ToleranceExceeded)) {
        return Ok(None);
    }
    let (maker, mut used) = (lab.maker, Vec::from_iter(known.iter().map(|&own| own.clone())));
    let (mut classes, mut offered) = (SizeClass::all(case), HashSet::new());
    classes.sort_by_key(|class| class.size);
    let grown = |case: Case, class: &SizeClass, steps| class.resized(&case, larger_size(maker, class, steps));
    let one_new = classes.iter().flat_map(|class| (1..=16).map(move |more| grown(case.clone(), class, more)));
    // The key of a cache may be any one of the sizes, so in these none has been seen on its axis.
    let has_known_size = |edited: &Case| {
        let is_known = |(at, size): (usize, &(String, u64))| known.iter().any(|own| own.sizes.get(at) == Some(size));
        edited.sizes.iter().enumerate().any(|own| own.1 != &case.sizes[own.0] && is_known(own))
    };
    let all_new = (1..=64).map(|more| classes.iter().fold(case.clone(), |edited, class| grown(edited, class, more)));
    let mut edits: Vec<Case> = one_new.collect();
    let mut unseen = |edits: &[Case], earlier: Option<Earlier>| {
        edits.iter().cloned().find_map(|mut edited| {
            edited.conditions.earlier.clone_from(&earlier);
            offered.insert((edited.sizes.clone(), Vec::from_iter(edited.shapes().cloned()))).then_some(())?;
            let prepared = maker.prepare_edit(edited, case)?;
            used.iter().all(|own| !own.shapes().eq(prepared.call.case.shapes())).then_some(())?;
            used.push(prepared.call.case.clone());
            Some(prepared)
        })
    };
    let choices = maker.signature.attributes.iter().filter(|own| !own.is_dtype()).filter_map(|own| {
        let other = [&own.default]
            .into_iter()
            .chain(own.alternatives())
            .find(|&value| Some(value) != case.attribute(&own.name))?;
        Some(Earlier::OtherChoice { attribute: own.name.clone(), value: other.to_text() })
    });
    let suspects: Vec<Earlier> =
        case.conditions.earlier.clone().into_iter().chain([Earlier::OtherValues]).chain(choices).collect();
    let has_passed = |trial: Option<Trial>| trial.is_some_and(|trial| trial.outcomes.verdict() == Verdict::Pass);
    if !has_passed(lab.launch(unseen(&edits, None))?) {
        edits = all_new.filter(|edited| case.sizes.len() > 1 && !has_known_size(edited)).collect();
        if !has_passed(lab.launch(unseen(&edits, None))?) {
            return Ok(None);
        }
    }
    'suspects: for earlier in suspects.into_iter().take(6) {
        let mut found = None;
        for pair in 0..PAIRS {
            let trial = lab.launch(unseen(&edits, Some(earlier.clone())))?.filter(|trial| lab.fails_alike(trial));
            if trial.is_none() || pair > 0 && !has_passed(lab.launch(unseen(&edits, None))?) {
                continue 'suspects;
            }
            found = found.or(trial.map(|trial| trial.prepared.call.case));
        }
        return Ok(found.map(|case| (case.clone(), after_earlier_call(&case, lab.reason))));
    }
    Ok(None)
}

/// The same case with other random values.
pub(super) fn redrawn(case: &Case, draw: usize) -> Case {
    Case { name: format!("{} {draw}", case.name), ..case.clone() }
}

/// A call of the same case that passes with other random values. With floats alone, two must pass.
pub(super) fn lucky_call(lab: &mut Lab, case: &Case) -> Result<Option<Call>> {
    // A few flags or lengths often decide a small case, and then each draw is a toss of a coin.
    let (draws, needed) = if case.inputs.iter().any(|input| input.dtype.is_integer()) { (8, 1) } else { (3, 2) };
    let mut passed = Vec::new();
    for draw in 0..if lab.is_costly() { 0 } else { draws } {
        let trial = lab.launch(lab.maker.prepare(redrawn(case, draw)).ok())?;
        // Zeros, as after a ReLU, hide any mistake.
        let is_telling = |trial: &Trial| trial.outcomes.verdict() == Verdict::Pass && !trial.has_only_zeros();
        passed.extend(trial.filter(is_telling).map(|trial| trial.prepared.call));
        if passed.len() == needed {
            return Ok(passed.pop());
        }
    }
    Ok(None)
}

/// Whether a case fails with so many other random values that eight passes in a row would be rare.
pub(super) fn fails_often(lab: &mut Lab, case: &Case) -> Result<bool> {
    const DRAWS: usize = 8;
    const MIN_FAILURES: usize = 3;
    let mut failures = 0;
    for draw in DRAWS..2 * DRAWS {
        let trial = lab.launch(lab.maker.prepare(redrawn(case, draw)).ok())?;
        failures += usize::from(trial.is_some_and(|trial| lab.fails_alike(&trial)));
        if failures == MIN_FAILURES {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether a case that passed fails in the same way with other ordinary values, or with those of one sign.
pub(super) fn fails_with_other_values(lab: &mut Lab, case: &Case, draws: usize) -> Result<bool> {
    let has_fills = lab.maker.signature.example.is_none();
    for draw in 0..if lab.is_costly() { 2 } else { draws } {
        let mut other = redrawn(case, draw);
        match draw {
            0 if has_fills && other.values.fill == Fill::Unit && !other.values.is_positive => {
                other.values.fill = Fill::Negative
            }
            1 if has_fills && other.values.fill == Fill::Unit => other.values.is_positive = true,
            _ => {}
        }
        if lab.launch(lab.maker.prepare(other).ok())?.is_some_and(|trial| lab.fails_alike(&trial)) {
            return Ok(true);
        }
    }
    Ok(false)
}
