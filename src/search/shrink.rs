//! Looks for the least legal case that fails as the first one did.
//!
//! `best` always fails, and each step replaces it with a lesser case, so the search ends. Only the last one is diagnosed.

use std::collections::BTreeMap;

use super::pattern::separating_pattern;
use super::trial::{Tester, Trial};
use super::{Tried, unless_fatal};
use crate::cases::{Maker, Prepared, SizeClass};
use crate::diagnostic::{Reason, Result, Verdict};
use crate::judge::Depth;
use crate::kernel::Launch;
use crate::operator::{Case, Fill};
use crate::results::OutputReport;

/// How many smaller cases are tried for one operator. A few more then test the pattern.
const MAX_TRIALS: usize = 96;
/// Each of these may cost a whole timeout.
const MAX_TRIALS_AFTER_TIMEOUT: usize = 6;
/// The sizes to try first. A bug that needs a tail shows just above a power of two, and one that needs a full tile at it.
const LADDER: [u64; 19] = [1, 2, 3, 4, 5, 8, 9, 16, 17, 32, 33, 64, 65, 128, 129, 256, 257, 512, 513];
/// What the kernel and the report call every case of the search.
const NAME: &str = "shrunk";

pub(super) struct Smallest<'a> {
    pub prepared: Prepared<'a>,
    /// `None` if the failure did not come again.
    pub launch: Option<Launch>,
    pub outputs: Vec<OutputReport>,
    pub reason: Option<Reason>,
    pub pattern: Option<String>,
    /// A case that is one smaller on some axis, and passes.
    pub passing_neighbour: Option<Case>,
    pub launches: u64,
}

fn failure_of(outputs: &[OutputReport]) -> Option<Reason> {
    outputs.iter().find(|output| output.verdict == Verdict::Fail)?.reason
}

/// `None` if nothing failed, or if the case that did cannot be made again.
pub(super) fn smallest_failure<'a>(
    maker: &Maker<'a>,
    tester: &mut Tester,
    tried: &[&Tried],
    are_saved: bool,
) -> Result<Option<Smallest<'a>>> {
    let made = tried.iter().filter_map(|own| Some((own.case.as_ref()?, &own.outputs[..])));
    let Some((start, first_outputs)) =
        made.clone().filter(|(_, outputs)| failure_of(outputs).is_some()).min_by_key(|(case, _)| *case)
    else {
        return Ok(None);
    };
    let (start, reason) = (Case { title: None, ..start.clone() }, failure_of(first_outputs));
    let max_trials = if reason == Some(Reason::TimedOut) { MAX_TRIALS_AFTER_TIMEOUT } else { MAX_TRIALS };
    maker.context.items.add_total(max_trials as u64);
    let mut shrinker = Shrinker {
        maker,
        tester,
        reason,
        max_trials,
        best: start.clone(),
        evidence: None,
        tried: BTreeMap::new(),
        edits: BTreeMap::new(),
        launches: 0,
    };

    let was_judged =
        |outputs: &[OutputReport]| outputs.iter().all(|own| matches!(own.verdict, Verdict::Pass | Verdict::Fail));
    let legal = made.filter(|(case, outputs)| case.expected_error.is_none() && was_judged(outputs));
    let mut seen: Vec<(Case, bool)> =
        legal.map(|(case, outputs)| (case.clone(), failure_of(outputs).is_some())).collect();
    let (mut neighbour, mut depends_on_values) = (None, false);
    if start.expected_error.is_none() {
        while shrinker.simplify()? | shrinker.cut_sizes()? {}
        shrinker.try_larger_sizes()?;
        neighbour = shrinker.passing_neighbour();
        seen.extend(shrinker.tried.clone());
        // The fewer elements a case has, the likelier it is to pass by chance.
        let passing = seen.iter().filter(|(case, fails)| !fails && case.elements() > 0).map(|(case, _)| case);
        for case in neighbour.iter().chain(passing.min_by_key(|case| case.elements())) {
            depends_on_values = depends_on_values || shrinker.fails_with_other_values(case)?;
        }
    }
    if shrinker.evidence.is_none() {
        shrinker.evidence =
            shrinker.launch(maker.prepare(start.clone()).ok())?.filter(|trial| trial.outcomes.failure() == reason);
    }
    let Shrinker { evidence, launches, tester, .. } = shrinker;
    let (prepared, launch, outputs) = match evidence {
        Some(mut trial) => {
            tester.diagnose(&mut trial)?;
            let (outputs, _) = trial.outcomes.into_reports(Some(&trial.prepared.call.full_name()));
            (trial.prepared, Some(trial.launch), outputs)
        }
        // The failure comes and goes. The first case is then kept, with what was seen of it.
        None if !are_saved
            && let Ok(prepared) = maker.prepare(start)
            && let Ok(prepared) = unless_fatal(tester.with_goldens(renamed(prepared)))? =>
        {
            (prepared, None, first_outputs.to_vec())
        }
        None => return Ok(None),
    };
    // A failure that did not come again is no fact about its case.
    let pattern = launch.as_ref().and_then(|_| separating_pattern(maker.signature, &seen, !depends_on_values));
    let passing_neighbour = neighbour.filter(|_| launch.is_some() && !depends_on_values);
    Ok(Some(Smallest { prepared, launch, outputs, reason, pattern, passing_neighbour, launches }))
}

fn renamed(mut prepared: Prepared) -> Prepared {
    prepared.call.name = NAME.to_owned();
    prepared.expected.label = prepared.call.full_name().into();
    prepared
}

struct Shrinker<'m, 's, 'a> {
    maker: &'m Maker<'a>,
    tester: &'m mut Tester<'s>,
    reason: Option<Reason>,
    max_trials: usize,
    best: Case,
    /// The trial of `best`, once that is another case than the first.
    evidence: Option<Trial<'a>>,
    /// Each case that was tried, and whether it failed in any way.
    tried: BTreeMap<Case, bool>,
    /// The case that each edit became. The two differ where an attribute is worked out from the sizes.
    edits: BTreeMap<Case, Case>,
    launches: u64,
}

impl<'a> Shrinker<'_, '_, 'a> {
    /// `None` for a case that could not be made, which costs no call.
    fn launch(&mut self, prepared: Option<Prepared<'a>>) -> Result<Option<Trial<'a>>> {
        let Some(prepared) = prepared else { return Ok(None) };
        let trial = unless_fatal(self.tester.try_case(renamed(prepared), Depth::VerdictOnly))?.ok();
        self.launches += trial.as_ref().map_or(0, |trial| trial.launches);
        self.maker.context.items.add_done(1);
        Ok(trial)
    }

    /// The trial of an edit of `best`, if that is legal and new, and fails in the same way.
    fn fails(&mut self, edited: Case) -> Result<Option<Trial<'a>>> {
        if self.edits.len() >= self.max_trials || self.edits.contains_key(&edited) || self.tried.contains_key(&edited) {
            return Ok(None);
        }
        self.maker.context.check_cancelled()?;
        let Some(trial) = self.launch(self.maker.prepare_edit(edited.clone(), &self.best))? else { return Ok(None) };
        let failure = trial.outcomes.failure();
        self.edits.insert(edited, trial.prepared.call.case.clone());
        self.tried.insert(trial.prepared.call.case.clone(), failure.is_some());
        Ok((failure == self.reason).then_some(trial))
    }

    fn try_instead(&mut self, edited: Case) -> Result<bool> {
        let Some(trial) = self.fails(edited)? else { return Ok(false) };
        self.best = self.evidence.insert(trial).prepared.call.case.clone();
        Ok(true)
    }

    fn simplify(&mut self) -> Result<bool> {
        let mut is_simpler = false;
        'again: loop {
            for case in self.maker.simpler_cases(&self.best) {
                if self.try_instead(case)? {
                    is_simpler = true;
                    continue 'again;
                }
            }
            return Ok(is_simpler);
        }
    }

    fn cut_sizes(&mut self) -> Result<bool> {
        let mut is_smaller = false;
        // Setting the other axes to 1 first makes each later launch cheap.
        for only_to_one in [true, false] {
            let mut number = 0;
            while let Some(class) = SizeClass::all(&self.best).into_iter().nth(number) {
                let was_cut = if only_to_one {
                    class.size > 1 && self.try_instead(class.resized(&self.best, 1))?
                } else {
                    self.cut(&class)?
                };
                (number, is_smaller) = if was_cut { (0, true) } else { (number + 1, is_smaller) };
            }
        }
        Ok(is_smaller)
    }

    /// Climbs the ladder to the first size that fails, and then halves the step below that.
    fn cut(&mut self, class: &SizeClass) -> Result<bool> {
        let (mut passing, mut failing) = (0, class.size);
        for size in LADDER.into_iter().take_while(|&size| size < class.size) {
            if self.try_instead(class.resized(&self.best, size))? {
                failing = size;
                break;
            }
            passing = size;
        }
        while passing + 1 < failing {
            let middle = passing.midpoint(failing);
            *(if self.try_instead(class.resized(&self.best, middle))? { &mut failing } else { &mut passing }) = middle;
        }
        Ok(failing < class.size)
    }

    /// Tries a few larger sizes, which tell a threshold from a remainder and one tile from another.
    fn try_larger_sizes(&mut self) -> Result<()> {
        self.max_trials += self.max_trials / 8;
        for class in SizeClass::all(&self.best).into_iter().filter(|class| class.size > 2).take(2) {
            let tile = 1 << class.size.ilog2();
            for size in [class.size + 1, tile + tile / 2, 2 * tile, 3 * tile, 2 * tile + 1] {
                self.fails(class.resized(&self.best, size))?;
            }
        }
        Ok(())
    }

    fn passing_neighbour(&self) -> Option<Case> {
        let classes = SizeClass::all(&self.best).into_iter().filter(|class| class.size > 1);
        let edits = classes.map(|class| class.resized(&self.best, class.size - 1));
        let mut neighbours = edits.filter_map(|edit| self.tried.get_key_value(self.edits.get(&edit).unwrap_or(&edit)));
        neighbours.find(|(_, fails)| !**fails).map(|(case, _)| case.clone())
    }

    /// Whether a case that passed fails in the same way with other ordinary values, or with those of one sign.
    fn fails_with_other_values(&mut self, case: &Case) -> Result<bool> {
        const DRAWS: usize = 8;
        for draw in 0..DRAWS.min(self.max_trials / 3) {
            let mut other = Case { name: format!("{} {draw}", case.name), ..case.clone() };
            match draw {
                0 if other.values.fill == Fill::Unit && !other.values.is_positive => other.values.fill = Fill::Negative,
                1 if other.values.fill == Fill::Unit => other.values.is_positive = true,
                _ => {}
            }
            if self.launch(self.maker.prepare(other).ok())?.is_some_and(|trial| trial.outcomes.failure() == self.reason)
            {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
