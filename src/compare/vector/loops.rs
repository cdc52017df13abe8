//! Further passes over a block that is already in cache. They are plain loops that the compiler vectorises, and they do
//! the definition's own `f64` arithmetic, so what they decide is exact.

use crate::cpu::{Cpu, LINE_BYTES, aligned};
use crate::dtype::Lane;

/// How many elements a search skips at a time.
const GROUP: usize = 32;

pub(crate) fn count_set(flags: &[bool]) -> u64 {
    let (lines, rest) = bytemuck::cast_slice::<bool, u8>(flags).as_chunks::<LINE_BYTES>();
    let mut total = rest.iter().map(|&flag| u64::from(flag)).sum::<u64>();
    Cpu::best().run(
        #[inline(always)]
        move || {
            // A bool is a byte of 0 or 1, so this many lines cannot overflow a line of counts.
            for lines in lines.chunks(u8::MAX.into()) {
                let mut counts = [0u8; LINE_BYTES];
                for line in lines {
                    (0..LINE_BYTES).for_each(|at| counts[at] += line[at]);
                }
                total += u64::from(counts.into_iter().map(u32::from).sum::<u32>());
            }
            total
        },
    )
}

#[inline]
pub(crate) fn for_each_set(flags: &[bool], mut visit: impl FnMut(usize)) {
    let (groups, rest) = bytemuck::cast_slice::<bool, u8>(flags).as_chunks::<64>();
    for (number, group) in groups.iter().enumerate() {
        // The multiplication gathers the low bit of each of eight bytes into the top byte.
        let packed = |word: &[u8; 8]| u64::from_le_bytes(*word).wrapping_mul(0x0102_0408_1020_4080) >> 56;
        let mut bits = group.as_chunks().0.iter().rev().fold(0, |bits, word| bits << 8 | packed(word));
        while bits != 0 {
            visit(number * 64 + bits.trailing_zeros() as usize);
            bits &= bits - 1;
        }
    }
    (flags.len() - rest.len()..flags.len()).filter(|&at| flags[at]).for_each(visit);
}

#[inline(always)]
pub(super) fn distance<L: Lane>(actual: L, golden: L) -> f64 {
    (actual.into() - golden.into()).abs()
}

/// Sets each flag to what `test` says of its pair.
#[inline(always)]
pub(super) fn flag<L: Lane>(
    cpu: Cpu,
    actual: &[L],
    golden: &[L],
    flags: &mut [bool],
    test: impl Fn(L, L) -> bool + Copy,
) {
    cpu.run(
        #[inline(always)]
        move || {
            for ((&actual, &golden), flag) in actual.iter().zip(golden).zip(flags) {
                *flag = test(actual, golden);
            }
        },
    );
}

/// Visits, in order, the pairs farther apart than `threshold`. The visitor returns the threshold from then on.
pub(super) fn for_each_beyond<L: Lane>(
    cpu: Cpu,
    actual: &[L],
    golden: &[L],
    mut threshold: f64,
    mut visit: impl FnMut(usize) -> f64,
) {
    cpu.run(
        #[inline(always)]
        move || {
            for (number, (actual, golden)) in actual.chunks(GROUP).zip(golden.chunks(GROUP)).enumerate() {
                let pairs = || actual.iter().zip(golden);
                if pairs().map(|(&a, &g)| u64::from(distance(a, g) > threshold)).sum::<u64>() == 0 {
                    continue;
                }
                for (at, (&actual, &golden)) in pairs().enumerate() {
                    if distance(actual, golden) > threshold {
                        threshold = threshold.max(visit(number * GROUP + at));
                    }
                }
            }
        },
    );
}

pub(super) fn all_zero<L: Lane>(cpu: Cpu, values: &[L]) -> bool {
    cpu.run(
        #[inline(always)]
        move || values.iter().map(|&value| u32::from(value != L::default())).sum::<u32>() == 0,
    )
}

/// A copy with zeros where `kept` is false.
pub(super) fn keep<'a, L: Lane>(cpu: Cpu, values: &[L], kept: &[bool], copy: &'a mut Vec<L>) -> &'a [L] {
    let copy = aligned(copy, values.len());
    let slots = &mut *copy;
    cpu.run(
        #[inline(always)]
        move || {
            for ((copy, &value), &kept) in slots.iter_mut().zip(values).zip(kept) {
                *copy = if kept { value } else { L::default() };
            }
        },
    );
    copy
}

/// Sets the flags that are set in `more`.
pub(super) fn include(cpu: Cpu, flags: &mut [bool], more: &[bool]) {
    cpu.run(
        #[inline(always)]
        move || flags.iter_mut().zip(more).for_each(|(flag, more)| *flag |= more),
    );
}

/// Clears the flags of the elements that are not active.
pub(crate) fn restrict(flags: &mut [bool], active: Option<&[bool]>) {
    flags.iter_mut().zip(active.unwrap_or_default()).for_each(|(flag, active)| *flag &= active);
}
