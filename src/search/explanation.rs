//! Says what the kernel computed in its smallest failing case.
//!
//! Many mistakes give the same answer where an axis has one or two elements. So an explanation must also hold in the
//! *witnesses*, which are larger calls that fail too.

use super::bugs::Bug;
use super::lab::Lab;
use super::script::script;
use super::trial::Trial;
use super::{dependence, misreadings};
use crate::cases::SizeClass;
use crate::causes::Cause;
use crate::diagnostic::{Reason, Result};
use crate::operator::{Case, Poison};
use crate::results::{Evidence, Trigger};

/// The most elements in a witness.
const MAX_ELEMENTS: u64 = 1 << 16;
/// What the short axes grow to. They differ, so that one axis cannot stand for another.
const ROOMY_SIZES: [u64; 5] = [7, 3, 5, 6, 4];
const MIN_ROOMY_SIZE: u64 = 3;

/// `run` has the cases of the run, and whether each failed.
pub(super) fn explain<'a>(
    lab: &mut Lab<'_, '_, 'a>,
    mut failure: Trial<'a>,
    evidence: Vec<Evidence>,
    run: &[(&Case, bool)],
) -> Result<Bug<'a>> {
    let mut proof = None;
    if lab.reason == Some(Reason::ToleranceExceeded) {
        let mut stages = grown(lab, &failure.prepared.call.case, &evidence)?;
        let mut witnesses = Vec::from_iter(stages.pop());
        witnesses.extend(largest_alike(lab, &failure.prepared.call.case, run)?);
        let small = [&failure].into_iter().chain(&stages).chain(&witnesses).find(|own| own.has_several_elements());
        if let Some(small) = small {
            let is_smallest = std::ptr::eq(small, &failure);
            proof = misreadings::prove(lab, (small, is_smallest), &witnesses)?;
        }
        if let Some(witness) = witnesses.first_mut().filter(|_| proof.is_none() && causes(&failure).next().is_some()) {
            lab.tester.examiner.diagnose(witness)?;
            keep_shared_causes(&mut failure, witness);
        }
        // These leave the kernel's value a matter of its inputs alone.
        let is_of_the_call = |own: &Evidence| {
            use Trigger::{Any, Attribute, Dtype, Gradient, Indices, LongAxis, Shape, SpecialValue};
            matches!(own.trigger, Shape | LongAxis | Attribute | Gradient | Indices | Dtype | Any)
                || own.trigger == SpecialValue && failure.prepared.call.case.has_ordinary_values()
        };
        if proof.is_none() && !causes(&failure).any(Cause::is_proved) && evidence.iter().all(is_of_the_call) {
            let dependence = dependence::wrong_dependence(lab, &failure)?;
            return Ok(Bug { dependence, ..report(lab, failure, evidence, None)? });
        }
    }
    report(lab, failure, evidence, proof)
}

fn report<'a>(
    lab: &mut Lab<'_, '_, 'a>,
    failure: Trial<'a>,
    evidence: Vec<Evidence>,
    proof: Option<String>,
) -> Result<Bug<'a>> {
    let script = script(lab, &failure, &evidence)?;
    let (mut outputs, _) = failure.outcomes.into_reports(Some(&failure.prepared.call.full_name()));
    let bug = Bug::new(failure.prepared, Vec::new(), evidence, lab.launches);
    let bug = Bug { launch: Some(failure.launch), proof, script, ..bug };
    outputs.iter_mut().for_each(|output| bug.drop_other_causes(output));
    Ok(Bug { outputs, ..bug })
}

fn causes<'t>(trial: &'t Trial) -> impl Iterator<Item = &'t Cause> {
    trial.failed().flat_map(|own| &own.details.diagnosis.causes)
}

/// The case with one short axis after another grown, as far as it still fails.
fn grown<'a>(lab: &mut Lab<'_, '_, 'a>, smallest: &Case, evidence: &[Evidence]) -> Result<Vec<Trial<'a>>> {
    let (mut case, mut stages, mut stuck) = (smallest.clone(), Vec::new(), 0);
    // An answer of NaN would fit every wrong reading.
    if evidence.iter().any(|own| own.trigger == Trigger::Layout) {
        case.conditions.around = Poison::Small;
    }
    for size in ROOMY_SIZES.into_iter().filter(|_| smallest.elements() <= MAX_ELEMENTS / 8) {
        let mut short =
            SizeClass::all(&case).into_iter().filter(|own| own.size < MIN_ROOMY_SIZE && !own.is_argument(&case));
        let Some(class) = short.nth(stuck).filter(|_| case.elements() * size <= MAX_ELEMENTS) else { break };
        let grown = lab.maker.prepare_edit(class.resized(&case, lab.maker.accepted_size(&class, size)), smallest);
        let mut trial = lab.launch(grown)?.inspect(|trial| lab.remember(trial)).filter(|trial| lab.fails_alike(trial));
        // If it fails without its layout too, it has met a second bug.
        if let Some(mut plain) = trial.as_ref().map(|own| own.prepared.call.case.clone())
            && !std::mem::take(&mut plain.conditions.layouts).is_empty()
            && lab.passes(plain, smallest)?.is_none()
        {
            trial = None;
        }
        match trial {
            Some(trial) => case = stages.push_mut(trial).prepared.call.case.clone(),
            None => stuck += 1,
        }
    }
    if stages.is_empty() && case.conditions != smallest.conditions {
        stages.extend(lab.again(&case)?.filter(|trial| lab.fails_alike(trial)));
    }
    Ok(stages)
}

/// Many values of an attribute do the same in a small case, as every window does that is longer than the row.
fn largest_alike<'a>(lab: &mut Lab<'_, '_, 'a>, smallest: &Case, run: &[(&Case, bool)]) -> Result<Option<Trial<'a>>> {
    let is_alike = |own: &Case| {
        own.has_choices_of(smallest)
            && own.conditions.count() + smallest.conditions.count() == 0
            && (smallest.elements() + 1..=MAX_ELEMENTS).contains(&own.elements())
    };
    let largest = run.iter().filter(|&&(own, fails)| fails && is_alike(own)).max_by_key(|own| own.0.elements());
    let largest = largest.map(|own| lab.again(own.0)).transpose()?.flatten();
    Ok(largest.filter(|trial| lab.fails_alike(trial)))
}

fn keep_shared_causes(failure: &mut Trial, witness: &Trial) {
    // The numbers of a proof depend on the sizes, and its words do not.
    let gist =
        |cause: &Cause| (cause.kind.clone(), cause.is_proved().then(|| cause.message.replace(char::is_numeric, "")));
    let shared = Vec::from_iter(causes(witness).map(gist));
    for outcome in &mut failure.outcomes.each {
        outcome.details.diagnosis.causes.retain(|cause| cause.is_about_precision() || shared.contains(&gist(cause)));
    }
}
