//! The dot product of two blocks. It is right to within 1e-6 of the product of their norms, or else not finite.

use bytemuck::{Zeroable, cast_slice};
use pulp::{Simd, WithSimd};

use super::kernel::{MAX_LANES, TERMS, add_lanes, fold_halves};
use super::lanes::Lanes;
use crate::cpu::Cpu;

/// Several running sums, so that no addition waits for the one before it.
const SUMS: usize = 4;

pub(super) fn dot_product<L: Lanes>(cpu: Cpu, sides: [&[L]; 2]) -> f64 {
    cpu.dispatch(DotProduct(sides))
}

struct DotProduct<'a, L>([&'a [L]; 2]);

impl<L: Lanes> WithSimd for DotProduct<'_, L> {
    type Output = f64;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> f64 {
        let Self([left, right]) = self;
        let width = size_of::<L::Vector<S>>() / size_of::<L>();
        let whole = left.len() - left.len() % (SUMS * width);
        let vectors = |lanes| cast_slice::<L, L::Vector<S>>(lanes).as_chunks::<SUMS>().0.chunks(TERMS);
        let mut totals = [0.0; MAX_LANES];
        for (left, right) in vectors(&left[..whole]).zip(vectors(&right[..whole])) {
            let mut sums = [L::Vector::<S>::zeroed(); SUMS];
            for (left, right) in left.iter().zip(right) {
                for at in 0..SUMS {
                    sums[at] = L::mul_add(simd, left[at], right[at], sums[at]);
                }
            }
            for sum in sums {
                add_lanes::<L, S>(&mut totals, sum);
            }
        }
        let rest = left[whole..].iter().zip(&right[whole..]).map(|(&left, &right)| left.into() * right.into());
        fold_halves(totals, width, |left, right| left + right) + rest.sum::<f64>()
    }
}
