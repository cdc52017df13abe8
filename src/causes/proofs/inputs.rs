//! The kernel computed the right formula, on other inputs than it was given.

use super::Trials;
use crate::compare::{Block, Criterion, MismatchFlagger, OperandBlock, Test, count_set, for_each_set};
use crate::formula::{Argument, Dialect, Formula, Settings};
use crate::rule::Literal;
use crate::tensor::{Blocks, Tensor};
use crate::words::{bracketed, output_noun, short};

const CHANGED: &str = "input_changed";
const MISREAD: &str = "input_misread";
/// Dozens of changes are tried on each tensor, and one of them often fits fewer wrong elements by chance.
const MIN_TELLING_MISMATCHES: u64 = 6;

pub(super) const CHANGED_MANUAL: (&str, &str) = (
    CHANGED,
    "The output is the formula with one input or attribute changed: 0, 1, negated, scaled, off by one or read as \
    unsigned. The kernel ignores it, applies it twice or converts it wrongly. An output that still equals an input where \
    it is wrong is reported so too. It needs the formula and the inputs.",
);

pub(super) const MISREAD_MANUAL: (&str, &str) = (
    MISREAD,
    "The output is the formula with one input read from the wrong places: transposed, flipped, shifted, from its first \
    batch or tile only, or in exchange for another input. A stride or an offset is wrong. It needs the formula and the \
    inputs.",
);

/// The kind, the changed input as an expression in `x`, and the change in words.
type Change = (&'static str, String, String);

fn tensor_changes(tensor: &Tensor) -> Vec<Change> {
    let (shape, dtype) = (&tensor.shape, tensor.dtype);
    let change = |kind, expression: &str, words: &str| (kind, expression.to_owned(), words.to_owned());
    let mut changes = vec![
        change(CHANGED, "np.zeros_like(x)", "= 0"),
        change(CHANGED, "np.ones_like(x)", "= 1"),
        change(CHANGED, "~x if x.dtype == np.bool_ else -x", "negated"),
        change(CHANGED, "x * 2", "doubled, as if it were applied twice"),
    ];
    if dtype.is_integer() {
        changes.extend([change(CHANGED, "x + 1", "one too high"), change(CHANGED, "x - 1", "one too low")]);
        let unsigned = format!("x.astype(np.int64) % 2 ** {}", dtype.bits());
        changes.extend((dtype.bits() < 64).then(|| change(CHANGED, &unsigned, "read as unsigned")));
        for bits in [8, 16].into_iter().filter(|&bits| bits < dtype.bits()) {
            changes.push(change(CHANGED, &format!("x % 2 ** {bits}"), &format!("cut to {bits} bits")));
        }
    } else {
        changes.extend([
            change(CHANGED, "x / 2", "halved"),
            change(CHANGED, "1 / x", "inverted"),
            change(CHANGED, "x * x", "squared"),
        ]);
    }
    if let [ref batch @ .., rows, columns] = shape[..]
        && rows.min(columns) > 1
    {
        let words = format!("read as {}, so transposed", bracketed(batch.iter().chain(&[columns, rows])));
        changes.push(change(MISREAD, "x.reshape(*x.shape[:-2], x.shape[-1], -1).mT", &words));
        changes.extend(
            (rows != columns)
                .then(|| change(MISREAD, "x.mT.reshape(x.shape)", "stored column by column and read row by row")),
        );
        changes.push(change(MISREAD, "x[..., ::-1, ::-1]", "flipped along its last two axes"));
        let mut pitches = [8, 16, 32, 64].map(|step| columns.next_multiple_of(step)).to_vec();
        pitches.dedup();
        for pitch in pitches.into_iter().filter(|&pitch| pitch > columns) {
            let places = format!("np.arange(x.size // {columns})[:, None] * {pitch} + np.arange({columns})");
            let words = format!("read with a row pitch of {pitch} for {columns}");
            changes.push(change(MISREAD, &format!("x.reshape(-1)[({places}) % x.size].reshape(x.shape)"), &words));
        }
    }
    for (axis, &length) in shape.iter().enumerate().filter(|(_, length)| **length > 1) {
        let mut read_at = |indices: &str, words: String| {
            changes.push((MISREAD, format!("i = np.arange({length})\nnp.take(x, {indices}, axis={axis})"), words));
        };
        read_at("i * 0", format!("read from index 0 of axis {axis} only, as if a loop or an offset were missing"));
        read_at("i[::-1]", format!("flipped along axis {axis}"));
        read_at("i // 2", format!("read at half of each index on axis {axis}, as if a group's size were doubled"));
        if length.is_multiple_of(2) {
            read_at("i ^ 1", format!("read with each pair swapped on axis {axis}, as if packed in the other order"));
        }
        for (sign, word) in [('+', "ahead"), ('-', "behind")] {
            read_at(&format!("(i {sign} 1) % {length}"), format!("read one index {word} on axis {axis}"));
        }
        for tile in [16, 32, 64, 128, 256, 512, 1024].into_iter().filter(|&tile| tile < length && tile * 64 >= length) {
            read_at(
                &format!("i % {tile}"),
                format!(
                    "read only at its first {tile} indices of axis {axis}, as if later tiles were dropped or had no offset"
                ),
            );
        }
    }
    changes
}

fn attribute_changes(value: &Literal) -> Vec<(Literal, String)> {
    let floats = |value: f64| {
        let others = [
            (0.0, ""),
            (1.0, ""),
            (-value, ", so negated"),
            (2.0 * value, ", so doubled"),
            (value / 2.0, ", so halved"),
            (1.0 / value, ", so inverted"),
            (value * value, ", so squared"),
            (value.sqrt(), ", which is its root"),
            (10.0 * value, ""),
            (value / 10.0, ""),
            (value * std::f64::consts::LOG2_E, ", as if it had an extra factor of log2(e)"),
            (value * std::f64::consts::LN_2, ", as if exp2 were used without a factor of log2(e)"),
        ];
        let usual_epsilons = [1e-5, 1e-6, 1e-8, 1e-12].into_iter().filter(move |_| value < 1e-2);
        others.into_iter().chain(usual_epsilons.map(|other| (other, ""))).filter(|(other, _)| other.is_finite())
    };
    let changes: Vec<(Literal, String)> = match *value {
        Literal::Bool(value) => vec![(Literal::Bool(!value), (!value).to_string())],
        Literal::Int(value) => {
            let others = [0, 1, value.saturating_sub(1), value.saturating_add(1), value.saturating_neg(), -1];
            others.map(|other| (Literal::Int(other), other.to_string())).to_vec()
        }
        Literal::Float(value) => {
            floats(value).map(|(other, how)| (Literal::Float(other), short(other) + how)).collect()
        }
        _ => Vec::new(),
    };
    changes.into_iter().filter(|(other, _)| other != value).collect()
}

/// Some operators of torch, such as `ctc_loss`, do not check an index, and would write outside their memory.
fn stays_in_range(given: &Argument, changed: &Argument) -> bool {
    let range = |argument: &Argument| {
        let indices = argument.tensors().iter().filter(|own| own.dtype.is_integer() && own.dtype.bits() >= 32);
        let values = indices.flat_map(|own| own.floats_at(0, own.len() as usize).unwrap_or_default());
        values.fold((0.0, 0.0), |(least, greatest), value| (value.min(least), value.max(greatest)))
    };
    range(changed).0 >= range(given).0 && range(changed).1 <= range(given).1
}

pub(super) fn prove(trials: &Trials) -> Option<(&'static str, String)> {
    let (reference, context) = (trials.failure.reference, trials.failure.pair.context);
    let (noun, output) = (reference.noun(), output_noun(&reference.name_of(trials.failure.output)));
    let read = || reference.arguments.iter().enumerate().filter(|(_, (name, _))| reference.reads(name));
    let reproduces = |replaced: &[(usize, Argument<'static>)]| {
        let mut arguments = reference.arguments.clone();
        replaced.iter().for_each(|(position, argument)| arguments[*position].1 = argument.clone());
        let is_safe = |(position, new): &(usize, Argument)| stays_in_range(&reference.arguments[*position].1, new);
        (reference.formula().is_some() || replaced.iter().all(is_safe)) && trials.reproduces(arguments, None)
    };
    for (position, (name, argument)) in read() {
        let Argument::Literal(value) = argument else { continue };
        if let Some((_, words)) = attribute_changes(value)
            .into_iter()
            .find(|(other, _)| reproduces(&[(position, Argument::Literal(other.clone()))]))
        {
            return Some((CHANGED, format!("{output} is the {noun} with `{name}` = {words}")));
        }
    }
    if trials.failure.mismatches < MIN_TELLING_MISMATCHES {
        return None;
    }
    let tensors = read().filter_map(|(position, (name, argument))| match argument {
        Argument::Tensor(tensor) => Some((position, name, tensor)),
        _ => None,
    });
    let mut tensors: Vec<_> = tensors.collect();
    // A small input, such as a bias, is the likelier one to be forgotten.
    tensors.sort_by_key(|(.., tensor)| tensor.len());
    let mut changes: Vec<_> = tensors
        .iter()
        .flat_map(|input| tensor_changes(input.2).into_iter().enumerate().map(move |change| (change, input)))
        .collect();
    changes.sort_by_key(|((order, _), _)| *order);
    for ((_, (kind, expression, words)), &(position, name, tensor)) in
        changes.into_iter().take_while(|_| trials.has_budget())
    {
        let input = [("x".to_owned(), Argument::Tensor(tensor.clone()))];
        let changed = Formula::parse(&expression, Dialect::Formula)
            .and_then(|formula| formula.value(context, &input, &Settings::default()));
        let Ok(changed) = changed else { continue };
        let changed = changed.to_tensor_of(name, tensor.dtype).unwrap_or_else(|_| changed.tensor().clone());
        if reproduces(&[(position, Argument::Tensor(changed))]) {
            return Some((kind, format!("{output} is the {noun} with `{name}` {words}")));
        }
    }
    let pairs =
        tensors.iter().enumerate().flat_map(|(at, first)| tensors[at + 1..].iter().map(move |second| (first, second)));
    let mut alike = pairs.filter(|(first, second)| first.2.shape == second.2.shape);
    let (first, second) = alike.find(|(first, second)| {
        reproduces(&[(first.0, Argument::Tensor(second.2.clone())), (second.0, Argument::Tensor(first.2.clone()))])
    })?;
    Some((MISREAD, format!("{output} is the {noun} with `{}` and `{}` exchanged", first.1, second.1)))
}

/// An input that the output equals wherever it is wrong.
pub(super) fn unchanged(trials: &Trials) -> Option<String> {
    const MIN_MISMATCHES: u64 = 4;
    let (failure, pair) = (trials.failure, trials.failure.pair);
    let (criterion, equal) =
        (Criterion { bands: None, ..failure.tolerance.standard.criterion() }, Criterion::new(Test::within(0.0, 0.0)));
    let is_unchanged_from = |input: &Tensor| {
        let count_tile = |blocks: &Blocks| {
            let ([mut wrong, mut changed], mut counts) = (<[MismatchFlagger; 2]>::default(), [0, 0]);
            blocks.for_each(|swept| {
                let block = pair.block(&swept);
                let golden = OperandBlock { dtype: input.dtype, bytes: pair.extra_bytes(&swept, 0) };
                let (wrong, changed) = (
                    wrong.flag(&criterion, &block),
                    changed.flag(&equal, &Block { golden, third_party: None, ..block }),
                );
                counts[0] += count_set(wrong);
                // A zero may be the same in both by chance.
                for_each_set(wrong, |at| counts[1] += u64::from(!changed[at] && golden.get(at).to_f64() != 0.0));
            });
            counts
        };
        let counts = pair.sweep(&[input], count_tile, |first, second| [first[0] + second[0], first[1] + second[1]]);
        counts.is_ok_and(|[wrong, same]| wrong >= MIN_MISMATCHES && same * 100 >= wrong * 99)
    };
    let mut inputs = failure
        .reference
        .arguments
        .iter()
        .flat_map(|(name, argument)| argument.tensors().iter().map(move |tensor| (name, tensor)));
    let (name, _) = inputs.find(|(_, input)| input.shape == pair.actual.shape && is_unchanged_from(input))?;
    Some(format!(
        "wherever it is wrong, the output is unchanged from `{name}`, as if those elements were never updated"
    ))
}
