//! The random values of an input that has no `test_values`.

use std::ops::RangeInclusive;

use fastrand::Rng;

use super::Maker;
use crate::cpu::Cpu;
use crate::diagnostic::{Error, Reason};
use crate::dtype::Dtype;
use crate::formula::{IntegerUse, normal_pair};
use crate::operator::{Case, CaseInput, Fill, MAX_DAMPING, Rejection, Values};
use crate::tensor::{BLOCK, element_count, unravel};

impl Maker<'_> {
    /// The little-endian bytes of the elements.
    pub(super) fn random_values(
        &self,
        case: &Case,
        &CaseInput { ref name, dtype, .. }: &CaseInput,
        shape: &[u64],
        random: &mut Rng,
    ) -> Result<Vec<u8>, Rejection> {
        let (values, count) = (case.values, element_count(shape) as usize);
        let Some((least, greatest)) = dtype.integer_range() else { return Ok(floats(values, dtype, count, random)) };
        let (is_wide, floats) = (dtype.bits() >= 16, case.inputs.iter().filter(|own| !own.dtype.is_integer()).count());
        // Where nothing shows an integer's purpose, small values are the ones that are legal whatever it is.
        let unknown = IntegerUse { is_position: is_wide && floats > 0, stores: true, ..IntegerUse::default() };
        let used = self
            .signature
            .inputs
            .iter()
            .find(|input| input.name == *name)
            .and_then(|input| input.integer_use)
            .unwrap_or(unknown);
        let is_index = match (used.is_position, used.has_bit_fields) {
            (true, false) => dtype != Dtype::Bool,
            (true, true) => values.has_only_indices,
            (false, true) => false,
            (false, false) => values.has_only_indices && is_wide,
        };
        if is_index {
            let bound = values.index_bound.clamp(1, greatest.min(1 << 62) as u64 + 1);
            return indices(used, (dtype, shape), bound, random).ok_or_else(|| {
                let error =
                    Error::new(Reason::NotGenerated, format!("`{name}` has more indices than there are places"));
                Rejection::Illegal(error.with_fix("give sizes for which no place is written twice"))
            });
        }
        // Past what float32, or float64 for a 64-bit type, holds exactly. Two integers must still add up.
        let large_bits = match dtype.bits() {
            64 => 55,
            32 => 26,
            _ => 14,
        };
        let large = 1 << (large_bits - (large_bits - 8) * values.damping / MAX_DAMPING);
        let (low, high) = match values.fill {
            _ if used.has_bit_fields || dtype == Dtype::Bool => (least, greatest),
            Fill::Large if floats > 0 && floats + 1 == case.inputs.len() && values.damping == 0 => (least, greatest),
            Fill::Large => (-large, large),
            _ if values.is_positive => (1, 7),
            Fill::Unit => (-128, 255),
            Fill::Small => (-3, 3),
            Fill::Negative => (-128, 0),
            Fill::Whole => (-1, 1),
        };
        let low = if values.is_positive && dtype != Dtype::Bool { 1 } else { low };
        Ok(integers(dtype, low.max(least)..=high.min(greatest), count, random))
    }
}

/// `range` must lie within that of the dtype.
pub(super) fn integers(dtype: Dtype, range: RangeInclusive<i128>, count: usize, random: &mut Rng) -> Vec<u8> {
    let mut bytes = Vec::new();
    dtype.encode_low_bits((0..count).map(|_| random.i128(range.clone()) as u64), &mut bytes);
    bytes
}

fn floats(values: Values, dtype: Dtype, count: usize, random: &mut Rng) -> Vec<u8> {
    let largest = dtype.part().format().map_or(32768.0, |format| format.max);
    let undamped = match values.fill {
        Fill::Small => 0.05,
        Fill::Large => 30.0,
        Fill::Unit | Fill::Negative | Fill::Whole => 1.0,
    };
    let scale = libm::pow(undamped, 1.0 - f64::from(values.damping) / f64::from(MAX_DAMPING));
    let (part, parts) = (dtype.part(), count * (1 + usize::from(dtype.is_complex())));
    let (mut bytes, mut block) = (Vec::with_capacity(count * dtype.width()), vec![0.0; parts.min(BLOCK)]);
    for start in (0..parts).step_by(BLOCK) {
        let block = &mut block[..BLOCK.min(parts - start)];
        block.chunks_mut(2).for_each(|pair| pair.copy_from_slice(&normal_pair(random)[..pair.len()]));
        match values.fill {
            _ if dtype == Dtype::Float8E8m0 => change(block, largest, f64::exp2),
            _ if values.is_positive => change(block, largest, move |value| (0.1 + value.abs()) * scale),
            Fill::Negative => change(block, largest, |value| -0.1 - value.abs()),
            // Adding zero turns -0 into 0.
            Fill::Whole => change(block, largest, |value| value.round() + 0.0),
            _ => change(block, largest, move |value| value * scale),
        }
        part.encode_floats(block, &mut bytes).expect("the values are finite, and within the range of the type");
    }
    bytes
}

fn change(values: &mut [f64], largest: f64, changed: impl Fn(f64) -> f64) {
    Cpu::best().run(
        #[inline(always)]
        move || values.iter_mut().for_each(|value| *value = changed(*value).clamp(-largest, largest)),
    );
}

/// Values below `bound`. `None` if they must differ and cannot.
fn indices(used: IntegerUse, (dtype, shape): (Dtype, &[u64]), bound: u64, random: &mut Rng) -> Option<Vec<u8>> {
    let count = element_count(shape);
    let mut drawn: Vec<u64> = Vec::with_capacity(count as usize);
    if used.stores && shape.iter().all(|&size| size <= bound) {
        let mut order = Vec::from_iter(0..bound.min(count.max(1 << 20)));
        (1..order.len()).for_each(|at| order.swap(at, random.u64(..=at as u64) as usize));
        // If they are too many to differ all, they still differ along each axis, as `put_along_axis` needs.
        let place = |at| if count <= bound { at } else { unravel(at, shape).iter().sum::<u64>() % bound };
        drawn.extend((0..count).map(|at| order[place(at) as usize]));
    } else if used.must_differ && count > 0 {
        return None;
    } else {
        // Chance alone seldom repeats one of a few indices, and a kernel that adds without atomics fails only then.
        for at in 0..count {
            let is_repeat = at > 0 && random.u8(..4) == 0;
            drawn.push(if is_repeat { drawn[random.u64(..at) as usize] } else { random.u64(..bound) });
        }
    }
    let mut bytes = Vec::new();
    dtype.encode_low_bits(drawn.into_iter(), &mut bytes);
    Some(bytes)
}
