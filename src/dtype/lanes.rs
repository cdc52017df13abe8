//! Widening blocks of any real dtype to the two float types that vector code works in.

use std::ops::{Add, AddAssign, Div, Mul, Sub};

use super::{Dtype, WithNarrow};
use crate::cpu::{Cpu, NARROW_LANES, aligned};

/// `f32` or `f64`.
pub(crate) trait Lane:
    bytemuck::Pod
    + Default
    + PartialOrd
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + From<f32>
    + Into<f64>
    + Send
    + Sync
{
    const DTYPE: Dtype;

    /// The unsigned integer of the same width. Magnitudes are ordered as their bits are, with NaN last. Loops over
    /// bits can be vectorised, and run faster than those that compare floats.
    type Bits: Copy + Default + Ord + AddAssign + From<bool> + Into<u64>;

    fn bits(self) -> Self::Bits;

    fn with_bits(bits: Self::Bits) -> Self;

    /// How many values this lies above `other`. Neither may be negative. It wraps round if `other` is the larger.
    fn steps_above(self, other: Self) -> Self::Bits;

    /// 1 if this is above `other`, and otherwise 0. Neither may be negative.
    fn count_above(self, other: Self) -> Self::Bits;

    /// The power of two at or below the magnitude. It is 0 for a subnormal value, and infinite for one that is not finite.
    fn own_binade(self) -> Self;

    fn from_f64(value: f64) -> Self;

    fn magnitude(self) -> Self;

    /// Zero in place of a NaN, such as no error over no allowance.
    #[inline(always)]
    fn or_zero(self) -> Self {
        if self > Self::default() { self } else { Self::default() }
    }

    /// Narrows so that rounding the result to a few bits gives what rounding `self` would.
    fn narrow_keeping_sticky_bit(self) -> f32;
}

macro_rules! bit_methods {
    ($bits:ty) => {
        type Bits = $bits;

        #[inline(always)]
        fn bits(self) -> $bits {
            self.to_bits()
        }

        #[inline(always)]
        fn with_bits(bits: $bits) -> Self {
            Self::from_bits(bits)
        }

        #[inline(always)]
        fn steps_above(self, other: Self) -> $bits {
            self.to_bits().wrapping_sub(other.to_bits())
        }

        #[inline(always)]
        fn count_above(self, other: Self) -> $bits {
            other.steps_above(self) >> (<$bits>::BITS - 1)
        }

        #[inline(always)]
        fn own_binade(self) -> Self {
            Self::from_bits(self.to_bits() & Self::INFINITY.to_bits())
        }
    };
}

impl Lane for f32 {
    const DTYPE: Dtype = Dtype::Float32;

    bit_methods!(u32);

    #[inline(always)]
    fn from_f64(value: f64) -> Self {
        value as f32
    }

    #[inline(always)]
    fn magnitude(self) -> Self {
        self.abs()
    }

    #[inline(always)]
    fn narrow_keeping_sticky_bit(self) -> f32 {
        self
    }
}

impl Lane for f64 {
    const DTYPE: Dtype = Dtype::Float64;

    bit_methods!(u64);

    #[inline(always)]
    fn from_f64(value: f64) -> Self {
        value
    }

    #[inline(always)]
    fn magnitude(self) -> Self {
        self.abs()
    }

    #[inline(always)]
    fn narrow_keeping_sticky_bit(self) -> f32 {
        const DROPPED: u64 = (1 << 29) - 1;
        let bits = self.to_bits();
        f64::from_bits(bits & !DROPPED | u64::from(bits & DROPPED != 0) << 29) as f32
    }
}

#[inline(always)]
fn convert<const WIDTH: usize, L>(cpu: Cpu, bytes: &[u8], wide: &mut [L], value_of: impl Fn([u8; WIDTH]) -> L) {
    cpu.run(
        #[inline(always)]
        move || bytes.as_chunks().0.iter().zip(wide).for_each(|(bytes, wide)| *wide = value_of(*bytes)),
    );
}

/// Fills the lanes from stored values.
struct Widening<'a, L>(&'a [u8], &'a mut [L]);

impl<L: Lane> WithNarrow for Widening<'_, L> {
    type Output = ();

    #[inline(always)]
    fn with<const WIDTH: usize>(self, widen: impl Fn([[u8; WIDTH]; NARROW_LANES]) -> [f32; NARROW_LANES]) {
        let (groups, rest) = self.0.as_chunks().0.as_chunks();
        let (wide_groups, wide_rest) = self.1.as_chunks_mut::<NARROW_LANES>();
        for (&group, wide) in groups.iter().zip(wide_groups) {
            let values = widen(group);
            (0..NARROW_LANES).for_each(|lane| wide[lane] = values[lane].into());
        }
        if !rest.is_empty() {
            let mut last = [[0; WIDTH]; NARROW_LANES];
            last[..rest.len()].copy_from_slice(rest);
            wide_rest.iter_mut().zip(widen(last)).for_each(|(wide, value)| *wide = value.into());
        }
    }
}

impl Dtype {
    /// Whether `f32` holds every value of this type.
    pub(crate) fn fits_f32(self) -> bool {
        !self.is_complex() && (self.bits() <= 16 || self == Self::Float32)
    }

    /// The values of a real type as lanes: `bytes` itself where that is possible, and otherwise `buffer`.
    pub(crate) fn widen<'a, L: Lane>(self, cpu: Cpu, bytes: &'a [u8], buffer: &'a mut Vec<L>) -> &'a [L] {
        if self == L::DTYPE
            && cfg!(target_endian = "little")
            && let Ok(lanes) = bytemuck::try_cast_slice(bytes)
        {
            return lanes;
        }
        let wide = aligned(buffer, bytes.len() / self.width());
        match self {
            Self::Int32 => convert(cpu, bytes, wide, |b| L::from_f64(i32::from_le_bytes(b).into())),
            Self::Uint32 => convert(cpu, bytes, wide, |b| L::from_f64(u32::from_le_bytes(b).into())),
            Self::Int64 => convert(cpu, bytes, wide, |b| L::from_f64(i64::from_le_bytes(b) as f64)),
            Self::Uint64 => convert(cpu, bytes, wide, |b| L::from_f64(u64::from_le_bytes(b) as f64)),
            Self::Float32 => convert(cpu, bytes, wide, |b| f32::from_le_bytes(b).into()),
            Self::Float64 => convert(cpu, bytes, wide, |b| L::from_f64(f64::from_le_bytes(b))),
            _ => self.with_narrow(cpu, Widening(bytes, wide)).expect("complex values are widened part by part"),
        }
        wide
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dtype::Scalar;

    #[test]
    fn widening_agrees_with_decoding_at_any_alignment() {
        let mut random = fastrand::Rng::with_seed(1);
        let noise: Vec<u8> = (0..8 * 1003 + 1).map(|_| random.u8(..)).collect();
        for (dtype, cpu) in Dtype::all().flat_map(|dtype| Cpu::available().map(move |cpu| (dtype, cpu))) {
            for bytes in [&noise[1..], &noise[..noise.len() - 1]].into_iter().filter(|_| !dtype.is_complex()) {
                let agrees = |index, lane: f64| Scalar::Float(lane).same_value(dtype.decode(bytes, index));
                assert!(dtype.widen(cpu, bytes, &mut Vec::new()).iter().enumerate().all(|(i, &lane)| agrees(i, lane)));
                if dtype.fits_f32() {
                    let mut buffer = Vec::<f32>::new();
                    let lanes = dtype.widen(cpu, bytes, &mut buffer);
                    assert!(lanes.iter().enumerate().all(|(i, &lane)| agrees(i, lane.into())), "{dtype} on {cpu:?}");
                }
            }
        }
    }
}
