//! Products of arrays. Each gives its operands' axes labels, and leaves the rest to `contract`.

use super::call::distinct_axes;
use super::{Call, Function, function, method, ufunc};
use crate::dtype::{Dtype, Kind};
use crate::formula::array::{Array, broadcast_shapes};
use crate::formula::contraction::{Labelled, contract};
use crate::formula::env::Env;
use crate::formula::error::{Result, invalid};
use crate::formula::value::Value;
use crate::words::{counted, excerpt};

pub(super) const FUNCTIONS: &[Function] = &[
    function("np.matmul", "x1, x2", |call| Ok(matmul(call.env, call.array("x1")?, call.array("x2")?)?.into())),
    method("np.dot", "a, b", |call| {
        let (a, b) = (call.array("a")?, call.array("b")?);
        match (a.rank(), b.rank()) {
            (0, _) | (_, 0) => Ok(ufunc(call.env, "multiply", &[&a, &b])?.into()),
            (left, right) => tensordot(call.env, (a, &[left - 1]), (b, &[right.saturating_sub(2)])),
        }
    }),
    function("np.inner", "a, b", |call| {
        let (a, b) = (call.array("a")?, call.array("b")?);
        let axes = (a.axis(-1)?, b.axis(-1)?);
        tensordot(call.env, (a, &[axes.0]), (b, &[axes.1]))
    }),
    function("np.outer", "a, b", |call| {
        let (a, b) = (call.array("a")?, call.array("b")?.flat(call.env)?);
        Ok(ufunc(call.env, "multiply", &[&a.reshape(call.env, vec![a.size(), 1])?, &b])?.into())
    }),
    function("np.tensordot", "a, b, axes=2", |call| {
        let (a, b) = (call.array("a")?, call.array("b")?);
        let (left, right) = match &call.get("axes").one_or_many(call.env)?[..] {
            [left, right] => (left.integers(call.env)?, right.integers(call.env)?),
            _ => call
                .get("axes")
                .length()
                .map(|count| count.min(65) as i128)
                .map(|count| ((-count..0).collect(), (0..count).collect()))?,
        };
        let (left, right) = (distinct_axes(&left, a.rank())?, distinct_axes(&right, b.rank())?);
        tensordot(call.env, (a, &left), (b, &right))
    }),
    function("np.einsum", "subscripts, *operands, optimize=False", einsum),
];

/// Only `einsum` lets an axis that is summed over broadcast.
fn require_equal(left: usize, right: usize) -> Result<()> {
    if left == right {
        Ok(())
    } else {
        Err(invalid(format!("the axes to sum over have the lengths {left} and {right}")))
    }
}

/// `matmul` and `einsum` have no loops for the types of ml_dtypes, so those become the narrowest type that numpy has.
fn use_numpys_types(operands: &mut [Labelled]) {
    let has_uint =
        operands.iter().any(|(operand, _)| operand.dtype.kind() == Kind::Unsigned && operand.dtype.bits() >= 8);
    let own_type = |dtype: Dtype| match dtype.kind() {
        Kind::Unsigned if dtype.bits() < 8 && has_uint => Dtype::Uint8,
        Kind::Unsigned | Kind::Signed if dtype.bits() < 8 => Dtype::Int8,
        Kind::Float(_) | Kind::Tapered if dtype.bits() <= 16 && dtype != Dtype::Float16 => Dtype::Float32,
        _ => dtype,
    };
    // Each value fits the wider type, so only the tag changes.
    operands.iter_mut().for_each(|(operand, _)| operand.dtype = own_type(operand.dtype));
}

pub(in crate::formula) fn matmul(env: &Env, a: Array, b: Array) -> Result<Array> {
    const ROW: usize = 100;
    const TERM: usize = 101;
    const COLUMN: usize = 102;
    if a.rank() == 0 || b.rank() == 0 {
        return Err(invalid("a matrix product does not take a scalar").with_fix("use `*`"));
    }
    require_equal(a.shape()[a.rank() - 1], b.shape()[b.rank().saturating_sub(2)])?;
    let batch = broadcast_shapes([&a, &b].map(|side| &side.shape()[..side.rank().saturating_sub(2)]))?.len();
    let labels = |side: &Array, last: [usize; 2]| match side.rank() {
        1 => vec![TERM],
        rank => (batch + 2 - rank..batch).chain(last).collect(),
    };
    let output: Vec<usize> =
        (0..batch).chain((a.rank() > 1).then_some(ROW)).chain((b.rank() > 1).then_some(COLUMN)).collect();
    let (of_a, of_b, is_row_major) =
        (labels(&a, [ROW, TERM]), labels(&b, [TERM, COLUMN]), a.is_row_major_in_numpy() && b.is_row_major_in_numpy());
    let mut operands = vec![(a, of_a), (b, of_b)];
    use_numpys_types(&mut operands);
    Ok(contract(env, operands, &output)?.copy(env)?.in_row_major_order(is_row_major || batch == 0))
}

fn tensordot(env: &Env, (a, left): (Array, &[usize]), (b, right): (Array, &[usize])) -> Result<Value> {
    if left.len() != right.len() {
        return Err(invalid("the two lists of axes differ in length"));
    }
    left.iter().zip(right).try_for_each(|(&left, &right)| require_equal(a.shape()[left], b.shape()[right]))?;
    let of_a: Vec<usize> = (0..a.rank()).collect();
    let label = |axis: usize| right.iter().position(|&summed| summed == axis).map_or(a.rank() + axis, |at| left[at]);
    let of_b: Vec<usize> = (0..b.rank()).map(label).collect();
    let output: Vec<usize> = of_a.iter().chain(&of_b).copied().filter(|label| !left.contains(label)).collect();
    Ok(contract(env, vec![(a, of_a), (b, of_b)], &output)?.into())
}

/// A letter's label is its code. The axes of `...` count down from here, so that they line up from the right.
const LAST_UNNAMED: usize = 1000;

fn einsum(call: &Call) -> Result<Value> {
    let (text, arrays) =
        (call.get("subscripts").text()?.replace(' ', "").replace("...", "\u{2026}"), call.arrays("operands")?);
    let (inputs, output) =
        text.split_once("->").map_or((text.as_str(), None), |(inputs, output)| (inputs, Some(output)));
    if inputs.split(',').count() != arrays.len() {
        let terms = counted(inputs.split(',').count() as u64, "operand");
        return Err(invalid(format!("the subscripts are for {terms}, not {}", arrays.len())));
    }
    let (mut operands, mut unnamed) = (Vec::new(), 0);
    for (term, array) in inputs.split(',').zip(&arrays) {
        let own_unnamed = array.rank().saturating_sub(term.chars().filter(char::is_ascii_alphabetic).count());
        let labels = labels_of(term, own_unnamed)?;
        if labels.len() != array.rank() {
            return Err(invalid(format!("`{}` does not fit an array of rank {}", excerpt(term), array.rank())));
        }
        unnamed = unnamed.max(own_unnamed);
        operands.push((array.clone(), labels));
    }
    let uses = |label: usize| operands.iter().flat_map(|(_, labels)| labels).filter(|&&own| own == label).count();
    let output = match output {
        Some(term) if unnamed > 0 && !term.contains('\u{2026}') => return Err(invalid("the output needs `...` too")),
        Some(term) => labels_of(term, unnamed)?,
        None => (LAST_UNNAMED - unnamed..LAST_UNNAMED).chain((0..128).filter(|&label| uses(label) == 1)).collect(),
    };
    if output.iter().enumerate().any(|(at, label)| uses(*label) == 0 || output[..at].contains(label)) {
        return Err(invalid("each letter of the output must be that of an operand, and appear once"));
    }
    if operands.len() > 1 {
        use_numpys_types(&mut operands);
    }
    let result = contract(call.env, operands, &output)?;
    Ok(if let [only] = &arrays[..] { result.possibly_a_view_of(only) } else { result }.into())
}

fn labels_of(term: &str, unnamed: usize) -> Result<Vec<usize>> {
    let mut labels = Vec::new();
    for letter in term.chars() {
        match letter {
            '\u{2026}' if term.matches(letter).count() == 1 => labels.extend(LAST_UNNAMED - unnamed..LAST_UNNAMED),
            _ if letter.is_ascii_alphabetic() => labels.push(letter as usize),
            _ => return Err(invalid("subscripts are letters, with at most one `...` for each operand")),
        }
    }
    Ok(labels)
}
