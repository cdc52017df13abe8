//! Products whose axes have labels, as in `einsum`. They are lowered to batched matrix products.

use std::collections::BTreeMap;

use super::array::*;
use super::cast::common_dtype;
use super::env::Env;
use super::error::{Result, invalid};
use super::matmul::batched_product;
use super::sum::sum;
use super::value::promoted;

/// An array with a label for each axis.
pub(super) type Labelled = (Array, Vec<usize>);

/// Multiplies the operands, and sums over every label that `output` lacks. An axis of length 1 broadcasts.
pub(super) fn contract(env: &Env, operands: Vec<Labelled>, output: &[usize]) -> Result<Array> {
    let arrays: Vec<Array> = operands.iter().map(|(array, _)| array.clone().with_form(Form::Array)).collect();
    let dtype = common_dtype(&arrays.iter().collect::<Vec<_>>());
    let mut lengths: BTreeMap<usize, usize> = BTreeMap::new();
    for (&length, &label) in operands.iter().flat_map(|(array, labels)| array.shape().iter().zip(labels)) {
        let known = lengths.entry(label).or_insert(length);
        if *known != 1 && length != 1 && *known != length {
            return Err(invalid(format!("axes of lengths {known} and {length} do not match")));
        }
        *known = if length == 1 { *known } else { length };
    }
    let size = |labels: &[usize]| labels.iter().fold(1usize, |size, label| size.saturating_mul(lengths[label]));
    let mut pending = operands.into_iter().map(with_distinct_labels).collect::<Result<Vec<_>>>()?;
    // A sum of no terms is 0, even where another operand holds NaN.
    if lengths.values().any(|&length| length == 0) {
        let zeros = Array::zeros(env, dtype, output.iter().map(|label| lengths[label]).collect())?;
        return Ok(zeros.scalar_if_no_axes());
    }
    // The labels of these operands that the output or another operand needs.
    let needed = |pending: &[Labelled], taken: [usize; 2]| {
        let others = pending.iter().enumerate().filter(|(number, _)| !taken.contains(number));
        let is_needed =
            |label: &usize| output.contains(label) || others.clone().any(|(_, other)| other.1.contains(label));
        let is_taken = |label: &usize| taken.iter().any(|&number| pending[number].1.contains(label));
        lengths.keys().copied().filter(is_taken).filter(is_needed).collect::<Vec<_>>()
    };
    for number in 0..pending.len() {
        let (kept, (array, labels)) = (needed(&pending, [number; 2]), &pending[number]);
        let axes: Vec<usize> = (0..labels.len()).filter(|&axis| !kept.contains(&labels[axis])).collect();
        if !axes.is_empty() {
            let array = promoted(env, array, dtype)?;
            pending[number] =
                (sum(env, &array, &axes)?, labels.iter().copied().filter(|label| kept.contains(label)).collect());
        }
    }
    while pending.len() > 1 {
        env.count_steps(pending.len().pow(3))?;
        let pairs = (1..pending.len()).flat_map(|second| (0..second).map(move |first| [first, second]));
        let [first, second] = pairs.min_by_key(|&pair| size(&needed(&pending, pair))).unwrap_or([0, 1]);
        let kept = needed(&pending, [first, second]);
        let ((b, of_b), (a, of_a)) = (pending.remove(second), pending.remove(first));
        let pick =
            |labels: &[usize], keep: &dyn Fn(&usize) -> bool| labels.iter().copied().filter(keep).collect::<Vec<_>>();
        let batch = pick(&of_a, &|label| of_b.contains(label) && kept.contains(label));
        let summed = pick(&of_a, &|label| !kept.contains(label));
        let (rows, columns) =
            (pick(&of_a, &|label| !of_b.contains(label)), pick(&of_b, &|label| !of_a.contains(label)));
        let grouped = |array: &Array, labels: &[usize], groups: [&[usize]; 3]| {
            in_order(array, labels, &groups.concat()).reshape(env, groups.map(size).to_vec())
        };
        let (a, b) = (grouped(&a, &of_a, [&batch, &rows, &summed])?, grouped(&b, &of_b, [&batch, &summed, &columns])?);
        let labels = [batch, rows, columns].concat();
        let product =
            batched_product(env, &a, &b, dtype)?.reshape(env, labels.iter().map(|label| lengths[label]).collect())?;
        pending.push((product, labels));
    }
    let (result, labels) = pending.pop().ok_or_else(|| invalid("a product needs an operand"))?;
    let result =
        in_order(&result, &labels, output).reshape(env, output.iter().map(|label| lengths[label]).collect())?;
    Ok(result.scalar_if_no_axes())
}

/// Orders the axes as `order` does, which may have more labels.
fn in_order(array: &Array, labels: &[usize], order: &[usize]) -> Array {
    array.permuted(&order.iter().filter_map(|label| labels.iter().position(|own| own == label)).collect::<Vec<_>>())
}

/// Takes the diagonal of axes with one label, and drops the axes of length 1.
fn with_distinct_labels((array, labels): Labelled) -> Result<Labelled> {
    let (mut layout, mut distinct) = (array.layout.with_axes(&[]), Vec::new());
    for (axis, label) in labels.iter().enumerate() {
        let (length, stride) = (array.shape()[axis], array.layout.strides[axis]);
        if labels.iter().zip(array.shape()).any(|(other, &other_length)| other == label && other_length != length) {
            return Err(invalid("the axes of a diagonal differ in length"));
        }
        match distinct.iter().position(|known| known == label) {
            Some(first) => layout.strides[first] += stride,
            None if length == 1 => {}
            None => (distinct.push(*label), layout.shape.push(length), layout.strides.push(stride)).0,
        }
    }
    Ok((array.view(layout), distinct))
}
