//! Draws a case again and again until it is legal.

use super::draw::{DROPS_EDGE, Draw};
use super::{Maker, Prepared, Sizes};
use crate::diagnostic::Error;
use crate::formula::Limits;
use crate::operator::{Case, Rejection, random_stream};

/// Sizes are cut down until the inputs have about this many elements, if the spec's fixed sizes let them.
const USUAL_ELEMENTS: u64 = 1 << 18;
/// The operations that the formula may take on a case, until only a larger one is found to be legal.
const USUAL_OPERATIONS: u64 = 1 << 26;

/// Each has run the whole formula, and the first is already an error.
const MAX_DISAGREEMENTS: usize = 6;

pub(super) const ATTEMPTS: usize = 56;
pub(super) const OTHER_TURNS: usize = 3;

impl<'a> Maker<'a> {
    /// The first legal case that `draw` gives. On failure, gives the rejection that got furthest.
    pub(super) fn search(
        &self,
        (number, attempts): (usize, usize),
        sizes: Sizes,
        disagreement: &mut Option<Error>,
        draw: impl Fn(&mut Draw<'_, 'a>) -> Result<Case, Rejection>,
    ) -> Result<Prepared<'a>, Rejection> {
        let (mut furthest, mut empty, mut costly_failures, mut disagreements) = (None::<Rejection>, None, 0, 0);
        let mut max_elements = if sizes == Sizes::Small { 1 << 12 } else { USUAL_ELEMENTS };
        let progress = |rejection: &Rejection| match rejection {
            Rejection::Illegal(_) => 0,
            Rejection::Formula(..) => 1,
            Rejection::Disagreement(_) | Rejection::Fatal(_) => 2,
        };
        for attempt in 0..attempts {
            self.context.check_cancelled().map_err(Rejection::Fatal)?;
            let random = random_stream(self.seed, &["design", &number.to_string(), &attempt.to_string()]);
            let is_of_spec = self.rules.is_none();
            let operations = match sizes {
                Sizes::TileEdges if is_of_spec && attempt < DROPS_EDGE => USUAL_OPERATIONS,
                Sizes::TileEdges | Sizes::Small | Sizes::Example => u64::MAX,
                _ if is_of_spec => 2 * USUAL_OPERATIONS,
                _ => u64::MAX,
            };
            let maker = self.within(Limits { operations: self.limits.operations.min(operations), ..self.limits });
            let mut next = Draw { maker: &maker, number, attempt, sizes, max_elements, random, dtype_turn: None };
            let drawn = draw(&mut next);
            let is_large = drawn.as_ref().is_ok_and(|case| case.elements() > 4 * USUAL_ELEMENTS);
            let rejection = match drawn.and_then(|case| maker.prepare(case)) {
                Ok(case) if case.expected.own_claim().is_none() && case.has_only_empty_outputs() => {
                    empty.get_or_insert(case);
                    continue;
                }
                Ok(case) => return Ok(case),
                Err(Rejection::Fatal(error)) => return Err(Rejection::Fatal(error)),
                Err(rejection) => rejection,
            };
            if let Rejection::Disagreement(error) = &rejection {
                disagreement.get_or_insert_with(|| error.clone());
                disagreements += 1;
            }
            // A formula can cost far more than its inputs suggest, and each such attempt costs the whole budget.
            max_elements /= if rejection.is_past_limit() { 32 } else { 1 };
            let is_last_limit = operations != USUAL_OPERATIONS && (is_of_spec || sizes != Sizes::TileEdges);
            let is_past_limit = rejection.is_past_limit() && is_last_limit;
            costly_failures += usize::from(is_past_limit || is_large && progress(&rejection) > 0);
            furthest = furthest.filter(|furthest| progress(furthest) >= progress(&rejection)).or(Some(rejection));
            let most = if matches!(sizes, Sizes::Long { .. }) { 1 } else { 2 };
            if costly_failures > most || sizes == Sizes::Small && disagreements == MAX_DISAGREEMENTS {
                break;
            }
        }
        empty.ok_or_else(|| furthest.expect("there is at least one attempt"))
    }
}
