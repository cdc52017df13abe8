//! Second looks at a block that is already in cache. They are plain loops that the compiler vectorises, and they do
//! the definition's own `f64` arithmetic, so what they decide is exact.

use crate::compare::Test;
use crate::compare::criterion::relative_error;
use crate::cpu::Cpu;
use crate::dtype::Lane;

/// How many elements a search skips at a time.
const GROUP: usize = 32;

pub(crate) fn count_set(flags: &[bool]) -> u64 {
    let count = |flags: &[bool]| u64::from(flags.iter().map(|&flag| u8::from(flag)).sum::<u8>());
    flags.chunks(128).map(count).sum()
}

#[inline]
pub(crate) fn for_each_set(flags: &[bool], mut visit: impl FnMut(usize)) {
    let (words, rest) = bytemuck::cast_slice::<bool, u8>(flags).as_chunks::<8>();
    for (number, word) in words.iter().enumerate() {
        let mut word = u64::from_le_bytes(*word);
        while word != 0 {
            visit(number * 8 + word.trailing_zeros() as usize / 8);
            word &= word - 1;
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
pub(super) fn flag<L: Lane>(cpu: Cpu, actual: &[L], golden: &[L], flags: &mut [bool], test: impl Fn(L, L) -> bool) {
    cpu.run(
        #[inline(always)]
        || {
            for ((&actual, &golden), flag) in actual.iter().zip(golden).zip(flags) {
                *flag = test(actual, golden);
            }
        },
    );
}

/// Flags the finite pairs that fail. Returns the most steps between any pair, for the test that counts them.
pub(super) fn flag_failures<L: Lane>(cpu: Cpu, test: Test, actual: &[L], golden: &[L], flags: &mut [bool]) -> u32 {
    match test {
        Test::Never => flags.fill(false),
        Test::Within { atol, rtol } => {
            flag(cpu, actual, golden, flags, |a, g| distance(a, g) > atol + rtol * g.into().abs())
        }
        Test::Relative { limit } => {
            flag(cpu, actual, golden, flags, |a, g| relative_error(distance(a, g), g.into()) >= limit)
        }
        Test::Ulps { most, format } => {
            flag(cpu, actual, golden, flags, |a, g| distance(a, g) > most * format.ulp(g.into()))
        }
        Test::Identical => flag(cpu, actual, golden, flags, |a, g| a.into().to_bits() != g.into().to_bits()),
        Test::Steps(dtype) => {
            let (steps_between, mut most) = (dtype.ladder().fast_steps(), 0);
            let groups = actual.chunks(GROUP).zip(golden.chunks(GROUP)).zip(flags.chunks_mut(GROUP));
            for ((actual, golden), flags) in groups {
                if bytemuck::cast_slice::<L, u8>(actual) == bytemuck::cast_slice::<L, u8>(golden) {
                    flags.fill(false);
                    continue;
                }
                for ((actual, golden), flag) in actual.iter().zip(golden).zip(flags) {
                    let steps = steps_between(actual.narrow_keeping_sticky_bit(), golden.narrow_keeping_sticky_bit());
                    (*flag, most) = (steps > 1, most.max(steps));
                }
            }
            return most;
        }
    }
    0
}

/// Visits, in order, the pairs farther apart than `bar`. The visitor returns the bar from then on.
pub(super) fn for_each_beyond<L: Lane>(
    cpu: Cpu,
    actual: &[L],
    golden: &[L],
    mut bar: f64,
    mut visit: impl FnMut(usize) -> f64,
) {
    cpu.run(
        #[inline(always)]
        || {
            for (number, (actual, golden)) in actual.chunks(GROUP).zip(golden.chunks(GROUP)).enumerate() {
                let pairs = || actual.iter().zip(golden);
                if pairs().map(|(&a, &g)| u64::from(distance(a, g) > bar)).sum::<u64>() == 0 {
                    continue;
                }
                for (at, (&actual, &golden)) in pairs().enumerate() {
                    if distance(actual, golden) > bar {
                        bar = bar.max(visit(number * GROUP + at));
                    }
                }
            }
        },
    );
}

pub(super) fn dot_product<L: Lane>(cpu: Cpu, actual: &[L], golden: &[L]) -> f64 {
    cpu.run(
        #[inline(always)]
        || {
            let ((actual, actual_rest), (golden, golden_rest)) = (actual.as_chunks::<16>(), golden.as_chunks::<16>());
            let mut sums = [0.0; 16];
            for (actual, golden) in actual.iter().zip(golden) {
                for lane in 0..16 {
                    sums[lane] += actual[lane].into() * golden[lane].into();
                }
            }
            let rest = actual_rest.iter().zip(golden_rest).map(|(&actual, &golden)| actual.into() * golden.into());
            sums.into_iter().chain(rest).sum()
        },
    )
}

pub(super) fn all_zero<L: Lane>(cpu: Cpu, values: &[L]) -> bool {
    cpu.run(
        #[inline(always)]
        || values.iter().map(|&value| u32::from(value != L::default())).sum::<u32>() == 0,
    )
}

/// A copy with zeros where `kept` is false.
pub(super) fn keep<'a, L: Lane>(cpu: Cpu, values: &[L], kept: &[bool], copy: &'a mut Vec<L>) -> &'a [L] {
    copy.resize(values.len(), L::default());
    cpu.run(
        #[inline(always)]
        || {
            for ((copy, &value), &kept) in copy.iter_mut().zip(values).zip(kept) {
                *copy = if kept { value } else { L::default() };
            }
        },
    );
    copy
}

/// Clears the flags of the elements that are not active.
pub(super) fn restrict(flags: &mut [bool], active: Option<&[bool]>) {
    flags.iter_mut().zip(active.unwrap_or_default()).for_each(|(flag, active)| *flag &= active);
}
