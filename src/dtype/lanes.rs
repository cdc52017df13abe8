//! Widening blocks of any real dtype to the two float types that vector code works in.

use std::ops::{Add, Mul, Sub};

use super::Dtype;
use super::codec::sign_extend;
use crate::cpu::Cpu;

/// `f32` or `f64`.
pub(crate) trait Lane:
    bytemuck::Pod
    + Default
    + PartialOrd
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + From<f32>
    + Into<f64>
    + Send
    + Sync
{
    const DTYPE: Dtype;

    fn from_f64(value: f64) -> Self;

    fn magnitude(self) -> Self;

    fn widen_halves(cpu: Cpu, halves: &[[u8; 2]], wide: &mut [Self]);

    /// Narrows so that rounding the result to a few bits gives what rounding `self` would.
    fn narrow_keeping_sticky_bit(self) -> f32;
}

impl Lane for f32 {
    const DTYPE: Dtype = Dtype::Float32;

    #[inline(always)]
    fn from_f64(value: f64) -> Self {
        value as f32
    }

    #[inline(always)]
    fn magnitude(self) -> Self {
        self.abs()
    }

    fn widen_halves(cpu: Cpu, halves: &[[u8; 2]], wide: &mut [Self]) {
        cpu.widen_halves(halves, wide);
    }

    #[inline(always)]
    fn narrow_keeping_sticky_bit(self) -> f32 {
        self
    }
}

impl Lane for f64 {
    const DTYPE: Dtype = Dtype::Float64;

    #[inline(always)]
    fn from_f64(value: f64) -> Self {
        value
    }

    #[inline(always)]
    fn magnitude(self) -> Self {
        self.abs()
    }

    fn widen_halves(cpu: Cpu, halves: &[[u8; 2]], wide: &mut [Self]) {
        let mut singles = [0.0; 256];
        for (halves, wide) in halves.chunks(singles.len()).zip(wide.chunks_mut(singles.len())) {
            let singles = &mut singles[..halves.len()];
            cpu.widen_halves(halves, singles);
            convert(cpu, bytemuck::cast_slice(singles), wide, |bytes| f32::from_ne_bytes(bytes).into());
        }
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

/// An 8-bit float is a float16 with fewer bits, times `scale`. That converts far faster than a table can be read.
#[inline(always)]
fn widen_through_halves<L: Lane>(
    cpu: Cpu,
    codes: &[u8],
    wide: &mut [L],
    scale: f32,
    half_of: impl Fn(u8) -> u16 + Copy,
) {
    let mut halves = [[0; 2]; 1024];
    for (codes, wide) in codes.chunks(halves.len()).zip(wide.chunks_mut(halves.len())) {
        let halves = &mut halves[..codes.len()];
        convert(cpu, codes, halves, move |[code]| half_of(code).to_le_bytes());
        L::widen_halves(cpu, halves, wide);
        if scale != 1.0 {
            cpu.run(
                #[inline(always)]
                move || wide.iter_mut().for_each(|value| *value = *value * L::from(scale)),
            );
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
        // The buffer never shrinks, since growing it again would fill it with zeros.
        let len = bytes.len() / self.width();
        buffer.resize(buffer.len().max(len), L::default());
        let wide = &mut buffer[..len];
        let single = |value: f32| L::from(value);
        match self {
            Self::Bool | Self::Uint2 | Self::Uint4 | Self::Uint8 => {
                convert(cpu, bytes, wide, |[byte]| single(byte.into()))
            }
            Self::Int2 => convert(cpu, bytes, wide, |[byte]| single(sign_extend(byte, 2).into())),
            Self::Int4 => convert(cpu, bytes, wide, |[byte]| single(sign_extend(byte, 4).into())),
            Self::Int8 => convert(cpu, bytes, wide, |b| single(i8::from_le_bytes(b).into())),
            Self::Int16 => convert(cpu, bytes, wide, |b| single(i16::from_le_bytes(b).into())),
            Self::Uint16 => convert(cpu, bytes, wide, |b| single(u16::from_le_bytes(b).into())),
            Self::Int32 => convert(cpu, bytes, wide, |b| L::from_f64(i32::from_le_bytes(b).into())),
            Self::Uint32 => convert(cpu, bytes, wide, |b| L::from_f64(u32::from_le_bytes(b).into())),
            Self::Int64 => convert(cpu, bytes, wide, |b| L::from_f64(i64::from_le_bytes(b) as f64)),
            Self::Uint64 => convert(cpu, bytes, wide, |b| L::from_f64(u64::from_le_bytes(b) as f64)),
            Self::Float16 => L::widen_halves(cpu, bytes.as_chunks().0, wide),
            Self::Float8E5m2 => widen_through_halves(cpu, bytes, wide, 1.0, |code| u16::from(code) << 8),
            Self::Float8E4m3fn => widen_through_halves(cpu, bytes, wide, 256.0, |code| {
                let magnitude = if code & 0x7f == 0x7f { 0x7e00 } else { u16::from(code & 0x7f) << 7 };
                u16::from(code & 0x80) << 8 | magnitude
            }),
            Self::Bfloat16 => {
                convert(cpu, bytes, wide, |b| single(f32::from_bits(u32::from(u16::from_le_bytes(b)) << 16)));
            }
            Self::Float32 => convert(cpu, bytes, wide, |b| single(f32::from_le_bytes(b))),
            Self::Float64 => convert(cpu, bytes, wide, |b| L::from_f64(f64::from_le_bytes(b))),
            Self::Complex32 | Self::Complex64 | Self::Complex128 => {
                unreachable!("complex values are widened part by part")
            }
            _ => {
                let values = self.values();
                convert(cpu, bytes, wide, move |[code]| L::from(values[usize::from(code)]));
            }
        }
        &buffer[..len]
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
