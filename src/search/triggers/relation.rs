//! Finds out how several sizes together decide a failure, as when one does not divide another.

use crate::cases::SizeClass;
use crate::diagnostic::Result;
use crate::operator::Case;
use crate::results::{Evidence, Trigger};
use crate::search::lab::Lab;
use crate::words::series;

type Relation = (&'static str, fn(u64, u64) -> bool);

const RELATIONS: [Relation; 5] = [
    ("is greater than", |first, second| first > second),
    ("is at least", |first, second| first >= second),
    ("differs from", |first, second| first != second),
    ("is equal to", |first, second| first == second),
    ("is not a multiple of", |first, second| second != 0 && first % second != 0),
];

/// No two relations agree on these pairs. Nor does any agree with a rule about one size, or about odd and even sizes.
const PAIRS: [(u64, u64); 12] =
    [(6, 3), (6, 6), (3, 6), (7, 7), (4, 3), (3, 3), (6, 7), (14, 7), (9, 3), (5, 9), (32, 32), (40, 16)];

/// No more relations are tested once this many calls have gone to wrong ones. Most are refuted by the second call.
const MAX_CALLS_IN_VAIN: u64 = 12;

/// `run` has the cases of the run, and whether each failed.
pub(super) fn deciding_relation(lab: &mut Lab, case: &Case, run: &[(&Case, bool)]) -> Result<Option<Evidence>> {
    let classes = Vec::from_iter(SizeClass::all(case).into_iter().filter(|class| class.size_in(case).is_some()));
    let known = Vec::from_iter(run.iter().copied().chain(lab.seen.iter().map(|(case, &fails)| (case, fails))));
    let mut suspects = Vec::new();
    for (at, first) in classes.iter().enumerate() {
        for (other, second) in classes.iter().enumerate().filter(|own| own.0 != at) {
            // A relation that is the same both ways is tried once.
            let fits =
                |(_, holds): &Relation| holds(first.size, second.size) && (at < other || holds(3, 6) != holds(6, 3));
            let suspect = |own: Relation| Some((support(case, &known, [first, second], own)?, first, second, own));
            suspects.extend(RELATIONS.into_iter().filter(fits).filter_map(suspect));
        }
    }
    suspects.sort_by(|left, right| right.0.total_cmp(&left.0));
    let last_call = lab.launches + MAX_CALLS_IN_VAIN;
    for (_, first, second, relation) in suspects.into_iter().filter(|own| own.0 > 0.0) {
        let evidence = test(lab, case, [first, second], relation)?;
        if evidence.is_some() || lab.launches >= last_call {
            return Ok(evidence);
        }
    }
    Ok(None)
}

/// How much more often the cases of the run fail where the relation holds. `None` if one of them refutes it.
fn support(case: &Case, run: &[(&Case, bool)], [first, second]: [&SizeClass; 2], (_, holds): Relation) -> Option<f64> {
    let on_side = |side: bool| {
        run.iter().filter(move |(own, _)| {
            let is_on_side =
                first.size_in(own).zip(second.size_in(own)).is_some_and(|sizes| holds(sizes.0, sizes.1) == side);
            is_on_side && own.conditions.count() == 0 && !own.conditions.is_long
        })
    };
    // A size of 1 can hide any mistake.
    let is_telling = |own: &Case| own.has_choices_of(case) && own.sizes.iter().all(|size| size.1 > 1);
    let share_that_fails =
        |side| on_side(side).filter(|own| own.1).count() as f64 / on_side(side).count().max(1) as f64;
    on_side(true)
        .all(|&(own, fails)| fails || !is_telling(own))
        .then(|| share_that_fails(true) - share_that_fails(false))
}

/// The relation must foretell the verdict on every pair.
fn test(
    lab: &mut Lab,
    case: &Case,
    [first, second]: [&SizeClass; 2],
    (words, holds): Relation,
) -> Result<Option<Evidence>> {
    let maker = lab.maker;
    let unit = maker.accepted_size(first, 1).max(maker.accepted_size(second, 1));
    let (mut sides, mut passes) = ([Vec::new(), Vec::new()], None);
    for (one, other) in PAIRS.map(|(one, other)| (one * unit, other * unit)) {
        let edited = second.resized(&first.resized(case, one), other);
        match lab.verdict(edited, case)? {
            Some((_, fails)) if fails != holds(one, other) => return Ok(None),
            Some((case, fails)) => {
                sides[usize::from(fails)].push(format!("({one}, {other})"));
                passes = passes.or((!fails).then(|| case.to_string()));
            }
            None => {}
        }
    }
    // A kernel may refuse the pairs on one side, as those with more queries than keys.
    if sides.iter().any(|side| side.len() < 3) || sides.iter().map(Vec::len).sum::<usize>() < 2 * PAIRS.len() / 3 {
        return Ok(None);
    }
    let [passing, failing] = sides.map(|side| series(side.iter().take(3), "and"));
    let [first, second] = [first, second].map(|class| maker.size_name(case, class));
    let message = format!("fails when `{first}` {words} `{second}`: it fails at {failing}, and passes at {passing}");
    Ok(Some(Evidence { trigger: Trigger::Shape, message, passes }))
}

/// For a failure that needs only one size to be 2: which others would do as well. Those have the wrong offset.
pub(super) fn axes_that_matter(lab: &mut Lab, case: &Case) -> Result<Option<String>> {
    let (maker, classes) = (lab.maker, SizeClass::all(case));
    let is_least = classes.iter().map(|class| class.size).sum::<u64>() == classes.len() as u64 + 1;
    if !is_least || case.sizes.len() < 2 || case.conditions.count() > 0 {
        return Ok(None);
    }
    let ones = classes[0].resized(case, 1);
    if lab.passes(ones.clone(), case)?.is_none() {
        return Ok(None);
    }
    let mut sides = [Vec::new(), vec![format!("`{}`", maker.size_name(case, &classes[0]))]];
    for class in &classes[1..] {
        let mut verdicts = Vec::new();
        for edited in [2, 5].map(|size| class.resized(&ones, size)) {
            verdicts.extend(lab.verdict(edited, case)?.map(|own| own.1));
        }
        if let [first, second] = verdicts[..]
            && first == second
        {
            sides[usize::from(first)].push(format!("`{}`", maker.size_name(case, class)));
        }
    }
    let is_telling = !sides[0].is_empty();
    let [passing, failing] = sides.map(|side| series(side, "or"));
    Ok(is_telling.then(|| format!("fails when only {failing} is above 1, and passes when only {passing} is")))
}

#[cfg(test)]
mod tests {
    use super::{PAIRS, RELATIONS};

    #[test]
    fn the_pairs_tell_each_relation_from_the_others_and_from_any_rule_about_one_size() {
        let verdicts = RELATIONS.map(|(_, holds)| PAIRS.map(|(first, second)| holds(first, second)));
        for (at, own) in verdicts.iter().enumerate() {
            assert!(!verdicts[..at].contains(own), "{}", RELATIONS[at].0);
            let parities = PAIRS.map(|(first, second)| first % 2 * 2 + second % 2);
            for sizes in [PAIRS.map(|pair| pair.0), PAIRS.map(|pair| pair.1), parities] {
                let splits = |one: usize| (0..one).any(|other| sizes[one] == sizes[other] && own[one] != own[other]);
                assert!((0..PAIRS.len()).any(splits), "{}", RELATIONS[at].0);
            }
        }
    }
}
