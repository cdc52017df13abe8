use super::{Check, Definition, Guess, Specificity, unwritten};
use crate::causes::evidence::{Evidence, MIN_MISMATCHES};
use crate::causes::guess::NAN_REASONS;
use crate::causes::survey::Sample;
use crate::tensor::unravel;
use crate::words::{bracketed, counted, series};

pub(super) const DEFINITION: Definition = Definition {
    kind: "special_values",
    manual: "The mismatches hold NaN, an infinity or one other value, wherever they lie. Typical reasons are an overflow in \
        `exp`, 0/0 or `inf - inf` in a masked row, padding or an initial value that wins a maximum, and elements that \
        are never written.",
    guess,
};

/// One or two may be anything, and the table of the worst elements shows them.
const MIN_NONFINITE: usize = 3;

fn guess<'e>(evidence: &'e Evidence<'e>) -> Vec<Guess<'e>> {
    let everywhere = unwritten::only_value(evidence).filter(|(value, _)| !value.is_finite()).map(|(value, check)| {
        let value = evidence.dtype().display(value);
        let message = format!("the output is {value} throughout, as if {NAN_REASONS} reached every element");
        Guess::new(Specificity::NonfiniteThroughout, check, message)
    });
    [everywhere, among_mismatches(evidence), nonfinite_part(evidence)].into_iter().flatten().collect()
}

#[inline(always)]
fn is_only_output(point: &Sample) -> bool {
    !point.actual.is_finite() & point.golden.is_finite()
}

fn among_mismatches<'e>(evidence: &Evidence) -> Option<Guess<'e>> {
    let sample = &evidence.survey.mismatches;
    let mut finite: Vec<f64> = sample.iter().map(|point| point.actual).filter(|actual| actual.is_finite()).collect();
    finite.sort_by(f64::total_cmp);
    let commonest = finite.chunk_by(|left, right| left == right).max_by_key(|equal| equal.len());
    // Where the output has few values, as a mask has, the mismatches share one by chance.
    let is_telling = |equal: &&[f64]| {
        let mut goldens: Vec<u64> = evidence.survey.elements.iter().map(|point| point.golden.to_bits()).collect();
        goldens.sort_unstable();
        goldens.dedup();
        equal.len() as u64 >= MIN_MISMATCHES && equal.len() * 10 >= sample.len() && goldens.len() > 4
    };
    let value = commonest.filter(|_| evidence.has_real_values()).filter(is_telling).map(|equal| equal[0]);
    let nonfinite: Vec<f64> = sample.iter().filter(|point| is_only_output(point)).map(|point| point.actual).collect();
    if value.is_none() && nonfinite.len() < MIN_NONFINITE {
        return None;
    }
    let mut held: Vec<String> =
        nonfinite.iter().chain(&value).map(|&value| evidence.dtype().display(value.into())).collect();
    held.sort_by(|left, right| right.cmp(left));
    held.dedup();
    let reasons = match nonfinite.len() {
        0 => "padding, an initial value or a clamp took the result's place, or those elements were never written",
        _ => &format!("{NAN_REASONS} reached them, or they were never written"),
    };
    let message = format!("wherever it is wrong, the output is {}, as if {reasons}", series(held, "or"));
    let value = value.unwrap_or(f64::NAN);
    Some(Guess::pointwise(
        Specificity::Special,
        message,
        #[inline(always)]
        move |point| !point.mismatches | is_only_output(&point) | (point.actual == value),
    ))
}

/// Among other mismatches that have no cause, NaNs are still the best place to start.
fn nonfinite_part<'e>(evidence: &Evidence) -> Option<Guess<'e>> {
    let record = evidence.record;
    let count = record.nonfinite_mismatches.saturating_sub(record.golden.nan + record.golden.infinite);
    let first = record.worst.sorted().into_iter().find(|miss| !miss.actual.is_finite() && miss.golden.is_finite())?;
    let message = format!(
        "the output is not finite in {}, such as {}, as if {NAN_REASONS} reached them",
        counted(count, "element"),
        bracketed(unravel(first.position, evidence.shape()))
    );
    let is_exact = count == record.nonfinite_mismatches && count >= MIN_NONFINITE as u64;
    is_exact.then(|| Guess::new(Specificity::Noise, Check::Counted(count), message))
}
