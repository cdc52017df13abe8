//! Changes the values of an input, as the conditions of its case ask.

use fastrand::Rng;

use super::random::integers;
use crate::operator::{Case, Domain, Special};
use crate::tensor::Tensor;

/// `None` if the tensor cannot have such values within its domain.
pub(super) fn with_special(
    tensor: &Tensor,
    (special, domain): (Special, &Domain),
    case: &Case,
    random: &mut Rng,
) -> Option<Tensor<'static>> {
    let (label, dtype, shape) = (tensor.label().to_string_lossy(), tensor.dtype, tensor.shape.clone());
    let length = shape.last().map_or(1, |&length| length as usize);
    if tensor.len() == 0 {
        return None;
    } else if special == Special::LargeIntegers {
        // Past what float32 holds exactly, or float64 for a 64-bit type. A sum of two still fits.
        let (least, greatest) = dtype.integer_range()?;
        let reach = if dtype.bits() > 16 { greatest >> (dtype.bits() / 8 + 1) } else { greatest };
        let (low, high) = (least.max(-reach - 1), reach);
        let bytes = integers(dtype, low..=high, tensor.len() as usize, random);
        return Some(Tensor::from_bytes(&label, dtype, shape, bytes));
    }
    let mut values = tensor.floats_at(0, tensor.len() as usize).ok()?;
    match special.is_of_indices() {
        true => change_indices(&mut values, special, (length, case), random)?,
        false => change_floats(&mut values, special, (length, dtype.bits()), random),
    }
    if let (Special::Infinity, [_, .., rows, _]) = (special, &shape[..]) {
        scatter_infinities(&mut values, (*rows as usize, length), random);
    }
    let domain = if special.is_of_indices() { Domain { sign: 0, ..*domain } } else { *domain };
    domain.impose(&mut values, length).then(|| Tensor::of_floats(&label, dtype, shape, &values))?
}

fn change_floats(values: &mut [f64], special: Special, (length, bits): (usize, u32), random: &mut Rng) {
    let squares: f64 = values.iter().map(|value| value * value).sum();
    let scale = Some((squares / values.len() as f64).sqrt()).filter(|&scale| scale > 0.0).unwrap_or(1.0);
    let (last_row, first) = (values.len() - length, values[0]);
    let mut each = |change: &mut dyn FnMut(f64) -> f64| values.iter_mut().for_each(|value| *value = change(*value));
    match special {
        Special::Large => each(&mut |value| 60.0 * value),
        Special::Tiny => each(&mut |value| 1e-3 * value),
        Special::VeryNegative => each(&mut |value| -120.0 * scale - 40.0 * value.abs()),
        // A 16-bit type has too few digits for a larger one.
        Special::LargeMean => each(&mut |value| value + scale * if bits > 16 { 1000.0 } else { 30.0 }),
        Special::Positive => each(&mut f64::abs),
        Special::Ties => each(&mut |value| (1.5 * value / scale).round() * scale.log2().round().exp2() + 0.0),
        Special::Zeros => each(&mut |value| if random.u8(..3) == 0 { 0f64.copysign(value) } else { value }),
        Special::Ones => each(&mut |value| if random.u8(..3) == 0 { value.signum() } else { value }),
        Special::ZeroRow => values[..length].fill(0.0),
        Special::ConstantRow => values[..length].fill(first),
        Special::ZeroColumn => values.iter_mut().step_by(length).for_each(|value| *value = 0.0),
        Special::EqualRows => {
            (length..values.len()).step_by(length).for_each(|start| values.copy_within(..length, start))
        }
        // The tiles of a row then differ in their mean and their maximum, so a wrong merge of two tiles shows.
        Special::Trend => {
            let rise = |at: usize| 6.0 * scale * ((at % length) as f64 / length as f64 - 0.5);
            values.iter_mut().enumerate().for_each(|(at, value)| *value += rise(at))
        }
        Special::Outlier => values[last_row + length - 1] = 2000.0 * scale,
        Special::Nan => values[last_row + length / 2] = f64::NAN,
        Special::Infinity => values[last_row + length / 2] = f64::INFINITY,
        Special::MinusInfinityFirst => values[..(3 * length / 4).max(1)].fill(f64::NEG_INFINITY),
        Special::MinusInfinityLast => values[length / 2..length].fill(f64::NEG_INFINITY),
        Special::MinusInfinityRow => values[..length].fill(f64::NEG_INFINITY),
        Special::LargeIntegers | Special::RepeatedIndices | Special::EdgeIndices => {}
    }
}

/// A kernel may read rows that the reference leaves out, such as those before a window, and multiply them by 0. To hit
/// such a row, each column of a few matrices gets an infinity in a row of its own. Most matrices stay as they are.
fn scatter_infinities(values: &mut [f64], (rows, length): (usize, usize), random: &mut Rng) {
    const MAX_MATRICES: usize = 4;
    for matrix in values.chunks_mut(rows * length).skip(2).step_by(3).take(MAX_MATRICES) {
        (0..length).for_each(|column| matrix[random.usize(..rows) * length + column] = f64::INFINITY);
    }
}

fn change_indices(
    values: &mut [f64],
    special: Special,
    (length, case): (usize, &Case),
    random: &mut Rng,
) -> Option<()> {
    if special == Special::EdgeIndices {
        // The reference rejects the case if this is not the size that they index.
        let greatest = values.iter().copied().fold(0.0, f64::max);
        let sizes = case.shapes().flatten().chain(case.sizes.iter().map(|(_, size)| size));
        let bound = sizes.filter(|&&size| size as f64 > greatest).min()?;
        let (last, row) = ((bound - 1) as f64, values.len() - length);
        // The indices of one row may have to differ, as those of `topk` do.
        if !values[..length].contains(&0.0) {
            values[0] = 0.0;
        }
        if !values[row..].contains(&last) {
            values[row + length - 1] = last;
        }
        return Some(());
    }
    let unit = if values.len() > length { length } else { 1 };
    for start in (unit..values.len()).step_by(unit).filter(|&start| start == unit || random.bool()) {
        values.copy_within(..unit, start);
    }
    (values.len() > 1).then_some(())
}
