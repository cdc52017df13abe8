//! Looks for the least legal case that fails as the first one did.
//!
//! `best` always fails, and each step replaces it with a lesser case, so the search ends.

use super::lab::Lab;
use super::trial::Trial;
use crate::cases::SizeClass;
use crate::diagnostic::{Reason, Result};
use crate::operator::Case;

/// How many smaller cases are tried for one bug. A few more then test the pattern.
pub(super) const MAX_TRIALS: usize = 96;
/// Each of these may cost a whole timeout.
const MAX_TRIALS_AFTER_TIMEOUT: usize = 6;
/// A failure that comes and goes takes many calls for each trial.
const MAX_TRIALS_WITH_REPEATS: usize = 24;
/// The sizes to try first. A bug that needs a tail shows just above a power of two, and one that needs a full tile at it.
const LADDER: [u64; 31] = [
    1, 2, 3, 4, 5, 8, 9, 16, 17, 32, 33, 64, 65, 128, 129, 256, 257, 512, 513, 1024, 1025, 2048, 2049, 4096, 4097,
    32_767, 32_768, 32_769, 65_535, 65_536, 65_537,
];

pub(super) struct Shrinker<'l, 'm, 's, 'a> {
    pub lab: &'l mut Lab<'m, 's, 'a>,
    pub best: Case,
    /// The trial of `best`, once that is another case than the first.
    pub best_trial: Option<Trial<'a>>,
    max_trials: usize,
    /// The failure was seen to need its special values, so a smaller case must need them too.
    needs_its_values: bool,
}

impl<'l, 'm, 's, 'a> Shrinker<'l, 'm, 's, 'a> {
    pub(super) fn new(lab: &'l mut Lab<'m, 's, 'a>, start: Case) -> Self {
        let max_trials = match lab.reason {
            Some(Reason::TimedOut) => MAX_TRIALS_AFTER_TIMEOUT,
            _ if start.conditions.repeats > 0 => MAX_TRIALS_WITH_REPEATS,
            _ => MAX_TRIALS,
        };
        Self { max_trials: lab.edits_tried() + max_trials, lab, best: start, best_trial: None, needs_its_values: false }
    }

    /// The trial of an edit of `best`, if that is legal and new, and fails in the same way.
    fn fails(&mut self, edited: Case) -> Result<Option<Trial<'a>>> {
        if self.lab.edits_tried() >= self.max_trials {
            return Ok(None);
        }
        Ok(self.lab.try_new(edited, &self.best)?.filter(|trial| self.lab.fails_alike(trial)))
    }

    fn try_instead(&mut self, edited: Case) -> Result<bool> {
        let Some(trial) = self.fails(edited)? else { return Ok(false) };
        // At a small size ordinary values may be special by chance, as when there is only one index to choose.
        let mut ordinary = trial.prepared.call.case.clone();
        if self.needs_its_values && !std::mem::take(&mut ordinary.conditions.values).is_empty() {
            self.max_trials += 1;
            if self.lab.passes(ordinary, &self.best)?.is_none() {
                return Ok(false);
            }
        }
        self.best = self.best_trial.insert(trial).prepared.call.case.clone();
        Ok(true)
    }

    /// Takes away what the failure does not need, apart from sizes.
    pub(super) fn simplify(&mut self) -> Result<bool> {
        let mut is_simpler = false;
        'again: loop {
            for case in self.lab.maker.simpler_cases(&self.best) {
                if self.try_instead(case)? {
                    is_simpler = true;
                    continue 'again;
                }
            }
            return Ok(is_simpler);
        }
    }

    pub(super) fn cut_sizes(&mut self) -> Result<bool> {
        let mut is_smaller = false;
        self.needs_its_values = true;
        // Setting the other axes to their least first makes each later launch cheap.
        for only_to_least in [true, false] {
            let mut number = 0;
            while let Some(class) = SizeClass::all(&self.best).into_iter().nth(number) {
                let least = self.lab.maker.accepted_size(&class, 1);
                let was_cut = if only_to_least {
                    class.size > least && self.try_instead(class.resized(&self.best, least))?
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
        let (maker, mut passing, mut failing) = (self.lab.maker, 0, class.size);
        for size in
            LADDER.into_iter().map(|size| maker.accepted_size(class, size)).take_while(|&size| size < class.size)
        {
            if self.try_instead(class.resized(&self.best, size))? {
                failing = size;
                break;
            }
            passing = size;
        }
        while let Some(middle) = Some(maker.accepted_size(class, passing.midpoint(failing)))
            .filter(|own| (passing + 1..failing).contains(own))
        {
            *(if self.try_instead(class.resized(&self.best, middle))? { &mut failing } else { &mut passing }) = middle;
        }
        Ok(failing < class.size)
    }

    /// Tries a few larger sizes, which tell a threshold from a remainder and one tile from another.
    pub(super) fn try_larger_sizes(&mut self) -> Result<()> {
        self.max_trials += self.max_trials / 8;
        for class in SizeClass::all(&self.best).into_iter().filter(|class| (3..=1025).contains(&class.size)).take(2) {
            for size in class.larger_sizes() {
                self.fails(class.resized(&self.best, self.lab.maker.accepted_size(&class, size)))?;
            }
        }
        Ok(())
    }

    pub(super) fn passing_neighbour(&self) -> Option<Case> {
        let classes = SizeClass::all(&self.best).into_iter().filter(|class| class.size > 1);
        let mut known = classes.filter_map(|class| self.lab.known_verdict(&class.resized(&self.best, class.size - 1)));
        known.find(|(_, fails)| !fails).map(|(case, _)| case.clone())
    }
}
