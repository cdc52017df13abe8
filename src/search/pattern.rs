//! Says what separates the failing cases from the passing ones.

use std::collections::BTreeSet;

use crate::operator::{Axis, Case, Setting, Signature};
use crate::rule::Literal;
use crate::tensor::element_count;

/// The facts about one case that a pattern may use, and its verdict.
struct Observation {
    fails: bool,
    /// A passing case says something only if its values are ordinary. Others may hide a bug.
    is_ordinary: bool,
    /// From the most telling to the least.
    facts: Vec<(String, Fact)>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Fact {
    Size(u64),
    /// A rank, or an integer attribute.
    Integer(i64),
    Word(String),
}

impl Observation {
    fn new(signature: &Signature, case: &Case, fails: bool) -> Self {
        let mut facts: Vec<(String, Fact)> =
            signature.named_sizes(case).map(|(name, size)| (name.to_owned(), Fact::Size(size))).collect();
        facts.extend(
            case.inputs.iter().map(|input| (format!("{}.dtype", input.name), Fact::Word(input.dtype.to_string()))),
        );
        facts.extend(case.attributes.iter().map(|Setting { name, value, .. }| match value {
            Literal::Int(value) => (name.clone(), Fact::Integer(*value)),
            other => (name.clone(), Fact::Word(other.to_text())),
        }));
        // The shapes of an operator that makes its own inputs follow from its sizes.
        for declared in signature.inputs.iter().filter(|_| signature.example.is_none()) {
            let (name, input) = (&declared.name, case.input(&declared.name));
            facts.push((format!("given({name})"), Fact::Word(input.is_some().to_string())));
            let Some((input, shape)) = input.and_then(|input| Some((input, input.shapes.first()?))) else { continue };
            facts.extend(input.is_list.then(|| (format!("len({name})"), Fact::Integer(input.shapes.len() as i64))));
            facts.push((format!("rank({name})"), Fact::Integer(shape.len() as i64)));
            if !matches!(declared.axes.last(), Some(Axis::Symbol(..))) {
                facts.push((format!("{name}.shape[-1]"), Fact::Size(shape.last().copied().unwrap_or(1))));
            }
            for attribute in signature.attributes.iter().filter(|attribute| !attribute.axis_of.is_empty()) {
                if let Some(&Literal::Int(axis)) = case.attribute(&attribute.name).filter(|_| !shape.is_empty()) {
                    let axis = axis.rem_euclid(shape.len() as i64) as usize;
                    facts.push((format!("{name}.shape[{}]", attribute.name), Fact::Size(shape[axis])));
                    facts.push((
                        format!("is_last_axis({})", attribute.name),
                        Fact::Word((axis + 1 == shape.len()).to_string()),
                    ));
                }
            }
            let batch = &shape[..shape.len().saturating_sub(declared.axes.len().max(1))];
            facts.push((
                format!("prod({name}.shape[:-{}])", declared.axes.len().max(1)),
                Fact::Size(element_count(batch)),
            ));
            facts.push((format!("{name}.size"), Fact::Size(element_count(shape))));
        }
        if let [first, second, ..] = &case.inputs[..]
            && signature.example.is_none()
        {
            facts.push((
                format!("same_shape({}, {})", first.name, second.name),
                Fact::Word((first.shapes == second.shapes).to_string()),
            ));
        }
        let values = case.patterns.first().map_or(case.values.name(), |(_, pattern)| pattern.to_string());
        facts.push(("values".to_owned(), Fact::Word(values)));
        Self { fails, is_ordinary: case.has_ordinary_values(), facts }
    }

    fn get(&self, name: &str) -> Option<&Fact> {
        self.facts.iter().find(|(own, _)| own == name).map(|(_, fact)| fact)
    }
}

type Condition = (String, Box<dyn Fn(&Fact) -> bool>);

/// The conditions on one fact that hold for all these values, the plainest first.
fn conditions(name: &str, values: &BTreeSet<&Fact>, others: &BTreeSet<&Fact>) -> Vec<Condition> {
    let number = |fact: &Fact| match *fact {
        Fact::Size(size) => Some(size as i64),
        Fact::Integer(value) => Some(value),
        Fact::Word(_) => None,
    };
    let text =
        |fact: &Fact| if let Fact::Word(word) = fact { word.clone() } else { number(fact).unwrap_or(0).to_string() };
    let mut found: Vec<Condition> = Vec::new();
    let equals =
        |only: Fact| -> Condition { (format!("{name} == {}", text(&only)), Box::new(move |fact| *fact == only)) };
    let (only, is_size) = (
        values.first().filter(|_| values.len() == 1).map(|only| (*only).clone()),
        matches!(values.first(), Some(Fact::Size(_))),
    );
    found.extend(only.clone().filter(|only| !is_size || *only <= Fact::Size(1)).map(equals));
    let is_uneven = move |fact: &Fact| number(fact).is_some_and(|size| !size.unsigned_abs().is_power_of_two());
    let has_round_size = values.iter().any(|fact| number(fact).is_some_and(|size| size % 32 == 0));
    if is_size && has_round_size {
        found.push((format!("{name} != 2**k"), Box::new(is_uneven)));
    }
    // The largest divisor claims the least, and stays true if a size that was not tried fails too.
    for divisor in [256, 128, 64, 32, 16, 8, 4, 2].into_iter().filter(|_| is_size) {
        found.push((
            format!("{name} % {divisor} != 0"),
            Box::new(move |fact| number(fact).is_some_and(|size| size % divisor != 0)),
        ));
    }
    if let Some((least, greatest)) =
        values.first().and_then(|least| number(least)).zip(values.last().and_then(|greatest| number(greatest)))
    {
        let round = (least > 2 && is_size).then(|| 1 << (least - 1).ilog2());
        for limit in round.into_iter().chain([least.saturating_sub(1)]) {
            found.push((
                format!("{name} > {limit}"),
                Box::new(move |fact| number(fact).is_some_and(|value| value > limit)),
            ));
        }
        // A kernel changes its method at a round size. Any other limit is only the largest size that has failed.
        let (limit, round) = (greatest.saturating_add(1), greatest.unsigned_abs().next_power_of_two() as i64);
        for limit in if is_size { [round, round.saturating_add(1)] } else { [limit; 2] } {
            found.push((
                format!("{name} < {limit}"),
                Box::new(move |fact| number(fact).is_some_and(|value| value < limit)),
            ));
        }
    }
    for divisor in [256, 128, 64, 32, 16, 8, 4, 2].into_iter().filter(|_| is_size) {
        found.push((
            format!("{name} % {divisor} == 0"),
            Box::new(move |fact| number(fact).is_some_and(|size| size % divisor == 0)),
        ));
    }
    for other in others.difference(values).filter(|_| !is_size).map(|other| (*other).clone()) {
        found.push((format!("{name} != {}", text(&other)), Box::new(move |fact| *fact != other)));
    }
    found.retain(|(_, holds)| values.iter().all(|value| holds(value)));
    found
}

/// The fewest conditions that hold together for every failing case, and for no passing case with ordinary values.
/// `seen` has each case, and whether it failed.
pub(super) fn separating_pattern(signature: &Signature, seen: &[(Case, bool)], may_use_sizes: bool) -> Option<String> {
    /// Three conditions out of many fit almost any few cases.
    const MIN_CASES_FOR_THREE: usize = 8;
    const MIN_RULED_OUT: usize = 2;
    const MAX_CONDITIONS: usize = 150;
    let observations: Vec<_> = seen.iter().map(|(case, fails)| Observation::new(signature, case, *fails)).collect();
    let failing: Vec<&Observation> = observations.iter().filter(|seen| seen.fails).collect();
    let passing: Vec<&Observation> = observations.iter().filter(|seen| !seen.fails && seen.is_ordinary).collect();
    // Each condition, with the passing cases that it leaves unexplained.
    let mut candidates: Vec<(String, Vec<bool>)> = Vec::new();
    let is_about_size = |name: &str, fact: &Fact| {
        matches!(fact, Fact::Size(_)) || ["rank(", "len(", "same_shape("].iter().any(|start| name.starts_with(start))
    };
    for (name, _) in failing.first()?.facts.iter().filter(|(name, fact)| may_use_sizes || !is_about_size(name, fact)) {
        let Some(values) = failing.iter().map(|seen| seen.get(name)).collect::<Option<BTreeSet<_>>>() else { continue };
        for (text, holds) in conditions(name, &values, &passing.iter().filter_map(|seen| seen.get(name)).collect()) {
            let left: Vec<bool> = passing.iter().map(|seen| seen.get(name).is_some_and(&holds)).collect();
            if left.contains(&false)
                && candidates.iter().all(|(_, known)| *known != left)
                && candidates.len() < MAX_CONDITIONS
            {
                candidates.push((text, left));
            }
        }
    }
    let count = candidates.len();
    let singles = (0..count).map(|first| vec![first]);
    let pairs = (0..count).flat_map(|second| (0..second).map(move |first| vec![first, second]));
    let triples = (0..count).filter(|_| failing.len() >= MIN_CASES_FOR_THREE);
    let triples = triples
        .flat_map(|third| (0..third).flat_map(move |second| (0..second).map(move |first| vec![first, second, third])));
    let separates = |chosen: &Vec<usize>| {
        (0..passing.len()).all(|case| chosen.iter().any(|&condition| !candidates[condition].1[case]))
    };
    // Some condition can always be found to rule out one case that passed by chance.
    let is_needed = |chosen: &[usize], own: usize| {
        let only_it_rules_out = |&case: &usize| chosen.iter().all(|&other| candidates[other].1[case] == (other != own));
        (0..passing.len()).filter(only_it_rules_out).count() >= MIN_RULED_OUT
    };
    let chosen = singles.chain(pairs).chain(triples).find(separates)?;
    chosen.iter().all(|&own| is_needed(&chosen, own)).then_some(())?;
    Some(chosen.into_iter().map(|condition| candidates[condition].0.as_str()).collect::<Vec<_>>().join(" and "))
}
