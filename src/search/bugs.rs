//! Turns the failures of one operator into a few bugs, each with its smallest case and its triggers.

use std::collections::BTreeSet;

use super::Tried;
use super::failure_kind::FailureKind;
use super::investigation::Investigation;
use super::lab::Lab;
use super::trial::Tester;
use crate::cases::{Maker, Prepared, SizeClass};
use crate::causes::Cause;
use crate::diagnostic::{Reason, Result, Verdict};
use crate::kernel::Launch;
use crate::operator::{Case, Special};
use crate::results::{Evidence, OutputReport, Trigger};

const FIRST_NAME: &str = "shrunk";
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
    /// Unlike a proof, it does not give the whole output, so it leaves room for a cause.
    pub dependence: Option<String>,
    pub pattern: Option<String>,
    /// A case that is one smaller on some axis, and passes.
    pub passing_neighbour: Option<Case>,
    pub script: Option<String>,
    pub launches: u64,
}

pub(super) fn failure_of(outputs: &[OutputReport]) -> Option<Reason> {
    outputs.iter().find(|output| output.verdict == Verdict::Fail)?.reason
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
    suspects.sort_by_key(|&(case, _)| {
        (case.conditions.has_non_finite(), case.conditions.is_long, !maker.signature.is_example(case), case)
    });
    let (all_suspects, mut kinds) = (suspects.clone(), BTreeSet::new());
    suspects.retain(|(case, outputs)| kinds.insert(FailureKind::of(case, failure_of(outputs), maker)));

    // A special value that fails where ordinary ones pass says more than a few failures by chance.
    let lead = special_lead(maker, tester, &run, &all_suspects)?;
    suspects.splice(..0, lead.as_ref().map(|(case, outputs)| (case, *outputs)));

    let (mut bugs, mut known): (Vec<Bug>, Vec<FailureKind>) = Default::default();
    for (case, outputs) in suspects.into_iter().take(MAX_SUSPECTS) {
        let name = if bugs.is_empty() { FIRST_NAME.to_owned() } else { format!("{FIRST_NAME}_{}", bugs.len() + 1) };
        let mut lab = Lab::new(maker, tester, name, failure_of(outputs));
        let start = Case { title: None, ..case.clone() };
        let bug =
            Investigation { lab: &mut lab, run: &run, earlier: &bugs, are_saved }.of(start, outputs, &mut known)?;
        let is_costly = lab.is_costly();
        if let Some(bug) = bug {
            // What an earlier call has left can fail any case, and then seems to depend on its sizes.
            if bug.has(Trigger::State)
                && bugs.iter().all(|own| own.evidence.iter().all(|own| !own.trigger.is_a_mechanism()))
            {
                bugs = vec![bug.renamed(FIRST_NAME)];
            } else {
                bugs.push(bug);
            }
        }
        if bugs.len() == MAX_BUGS
            || is_costly
            || bugs.first().is_some_and(|first| first.has(Trigger::Race) || first.has(Trigger::State))
        {
            break;
        }
    }
    for output in tried.iter_mut().flat_map(|own| &mut own.outputs) {
        // Any bug that fails in the same way may be the one in this case.
        for (number, bug) in bugs.iter().enumerate() {
            if number == 0 || failure_of(&bug.outputs) == output.reason {
                bug.drop_other_causes(output);
            }
        }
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
        let mut lab = Lab::new(maker, tester, FIRST_NAME.to_owned(), failure_of(outputs));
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

impl<'a> Bug<'a> {
    pub(super) fn new(
        prepared: Prepared<'a>,
        outputs: Vec<OutputReport>,
        evidence: Vec<Evidence>,
        launches: u64,
    ) -> Self {
        let (launch, proof, dependence, pattern, passing_neighbour, script) = Default::default();
        Self { prepared, launch, outputs, evidence, proof, dependence, pattern, passing_neighbour, script, launches }
    }

    fn renamed(mut self, name: &str) -> Self {
        let prepared = self.prepared.renamed(name);
        self.outputs.iter_mut().for_each(|output| output.case = Some(prepared.call.full_name()));
        Self { prepared, ..self }
    }

    fn has(&self, trigger: Trigger) -> bool {
        self.evidence.iter().any(|evidence| evidence.trigger == trigger)
    }

    /// Whether another failure with these triggers is likely to be this bug again. `is_by_sizes` says that its sizes
    /// decide it, whatever its values.
    pub(super) fn explains(&self, later: &[Evidence], reason: Option<Reason>, is_by_sizes: bool) -> bool {
        let first = |all: &[Evidence]| all.first().map(|own| own.trigger).filter(|&trigger| trigger != Trigger::Any);
        let (ours, theirs) = (first(&self.evidence), first(later));
        let is_of_values = |trigger| matches!(trigger, Some(Trigger::SpecialValue | Trigger::Indices));
        let share_a_shape = self.has(Trigger::Shape) && later.iter().any(|own| own.trigger == Trigger::Shape);
        // A huge offset comes from a wide stride.
        if self.has(Trigger::Layout) && theirs == Some(Trigger::Huge) {
            return true;
        } else if failure_of(&self.outputs).map(Reason::kind) != reason {
            // A kernel that ignores a stride both reads and writes in the wrong places.
            return theirs.is_some_and(|trigger| self.has(trigger) && trigger.is_a_mechanism());
        }
        // A kernel that fails under every change passes only where its error is small by chance.
        ours.is_none()
            || ours == theirs
            || later.iter().all(|own| self.has(own.trigger) || own.trigger >= Trigger::Dtype)
            // A special value can show a mistake where ordinary ones hide it, and ordinary ones can be special by chance.
            || is_of_values(theirs) && (self.prepared.call.case.conditions.count() == 0 || is_of_values(ours))
            || theirs == Some(Trigger::NonFinite) && share_a_shape
            || is_of_values(ours) && theirs > Some(Trigger::SpecialValue) && (!is_by_sizes || ours == Some(Trigger::Indices))
    }

    /// A later cause only adds to the one before it, so it goes with that one.
    pub(super) fn drop_other_causes(&self, output: &mut OutputReport) {
        let agreeing = output.causes.iter().take_while(|cause| self.agrees_with(cause)).count();
        output.causes.truncate(agreeing);
        output.causes.iter_mut().for_each(Cause::drop_usual_reason);
    }

    /// Whether the experiments leave room for a cause that was found in one output.
    fn agrees_with(&self, cause: &Cause) -> bool {
        let mechanism = self.evidence.iter().map(|own| own.trigger).find(|trigger| trigger.is_a_mechanism());
        match mechanism {
            _ if self.proof.is_some() => false,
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
