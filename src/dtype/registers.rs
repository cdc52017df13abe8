//! Widens the types of 16 bits or fewer to `f32` in registers, for loops that would be slowed by a copy.

use super::Dtype;
use super::codec::sign_extend;
use crate::cpu::{Cpu, NARROW_LANES, WithHalves};

/// A loop over stored values. Its method must be `#[inline(always)]`, to be compiled for each instruction set.
pub(crate) trait WithNarrow {
    type Output;

    fn with<const WIDTH: usize>(
        self,
        widen: impl Fn([[u8; WIDTH]; NARROW_LANES]) -> [f32; NARROW_LANES],
    ) -> Self::Output;
}

impl Dtype {
    /// `None` for a wider type.
    #[inline]
    pub(crate) fn with_narrow<Work: WithNarrow>(self, cpu: Cpu, work: Work) -> Option<Work::Output> {
        (self.width() <= 2).then(|| cpu.with_halves(ByDtype(self, work)))
    }
}

struct ByDtype<Work>(Dtype, Work);

impl<Work: WithNarrow> WithHalves for ByDtype<Work> {
    type Output = Work::Output;

    #[inline(always)]
    fn with(self, widen: impl Fn([u16; NARROW_LANES]) -> [f32; NARROW_LANES]) -> Self::Output {
        let Self(dtype, work) = self;
        match dtype {
            Dtype::Float16 => work.with(
                #[inline(always)]
                |stored| widen(each(stored, u16::from_le_bytes)),
            ),
            Dtype::Bfloat16 => plainly(work, |bytes| f32::from_bits(u32::from(u16::from_le_bytes(bytes)) << 16)),
            // An 8-bit float is a float16 with fewer bits, times a scale. That converts far faster than a table is read.
            Dtype::Float8E5m2 => work.with(
                #[inline(always)]
                |stored| widen(each(stored, |[code]| u16::from(code) << 8)),
            ),
            Dtype::Float8E4m3fn => work.with(
                #[inline(always)]
                |stored| each(widen(each(stored, e4m3fn_as_half)), |value| value * 256.0),
            ),
            Dtype::Int16 => plainly(work, |bytes| i16::from_le_bytes(bytes).into()),
            Dtype::Uint16 => plainly(work, |bytes| u16::from_le_bytes(bytes).into()),
            Dtype::Int2 | Dtype::Int4 | Dtype::Int8 => {
                let bits = dtype.bits();
                plainly(work, move |[byte]| sign_extend(byte, bits).into())
            }
            Dtype::Bool | Dtype::Uint2 | Dtype::Uint4 | Dtype::Uint8 => plainly(work, |[byte]| byte.into()),
            _ => {
                let values = dtype.values();
                plainly(work, move |[code]| values[usize::from(code)])
            }
        }
    }
}

#[inline(always)]
fn plainly<const WIDTH: usize, Work: WithNarrow>(
    work: Work,
    value_of: impl Fn([u8; WIDTH]) -> f32 + Copy,
) -> Work::Output {
    work.with(
        #[inline(always)]
        move |stored| each(stored, value_of),
    )
}

#[inline(always)]
fn e4m3fn_as_half([code]: [u8; 1]) -> u16 {
    let magnitude = if code & 0x7f == 0x7f { 0x7e00 } else { u16::from(code & 0x7f) << 7 };
    u16::from(code & 0x80) << 8 | magnitude
}

/// `array::map` is not always inlined, and is then not vectorised.
#[inline(always)]
fn each<Old: Copy, New: Copy + Default>(old: [Old; NARROW_LANES], convert: impl Fn(Old) -> New) -> [New; NARROW_LANES] {
    let mut new = [New::default(); NARROW_LANES];
    for lane in 0..NARROW_LANES {
        new[lane] = convert(old[lane]);
    }
    new
}
