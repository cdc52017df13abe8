//! How many elements have errors of each size.

use serde::{Deserialize, Serialize};

use super::patch::Patch;
use crate::compare::{RELATIVE_FLOOR, Test, count_set};
use crate::cpu::{Cpu, Lookahead};
use crate::dtype::{Dtype, Lane, Scalar};
use crate::words::exact;

/// One bar of the histogram of errors.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Bin {
    /// The errors that it counts, in words.
    pub label: String,
    /// Its largest error, as a multiple of the allowance. `None` for non-finite mismatches.
    pub up_to: Option<Scalar>,
    /// How many elements it holds.
    pub count: u64,
}

const EDGES: [f64; 6] = [0.0, 0.1, 1.0, 10.0, 100.0, 1000.0];

#[derive(Default)]
pub(super) struct Histogram {
    /// Pairs that are finite on both sides, and how many of those lie above each edge.
    finite: u64,
    above: [u64; EDGES.len()],
    pub nonfinite_mismatches: u64,
    /// The allowance that was used, if the standard blames no single element.
    pub stand_in: Option<f64>,
}

impl Histogram {
    pub(super) fn add<L: Lane>(&mut self, test: Test, patch: &Patch<L>) {
        let dtype = patch.rows.actual.dtype;
        match (test, dtype.part().format()) {
            (Test::Within { atol, rtol }, _) => {
                let (atol, rtol) = (L::from_f64(atol), L::from_f64(rtol));
                self.count(patch, move |golden| atol + rtol * golden.magnitude());
            }
            (Test::Relative { limit }, _) => {
                self.count(patch, move |golden| L::from_f64(limit * (golden.into().abs() + RELATIVE_FLOOR)))
            }
            (Test::Ulps { most, format }, _) => {
                self.count(patch, move |golden| L::from_f64(most * format.ulp(golden.into())))
            }
            (_, Some(format)) => self.count(patch, move |golden| L::from_f64(format.ulp(golden.into()))),
            (_, None) if dtype.is_integer() => self.count(patch, |_| L::from(1.0)),
            (_, None) => self.count(patch, move |golden| L::from_f64(dtype.gap(golden.into()).unwrap_or(1.0))),
        }
        // Outside the region both sides read as zero.
        self.finite -= patch.rows.active.map_or(0, |active| active.len() as u64 - count_set(active));
    }

    #[inline(always)]
    fn count<L: Lane>(&mut self, patch: &Patch<L>, allowance: impl Fn(L) -> L + Copy) {
        const PIECE: usize = 512;
        let (within, beyond) = ([EDGES[0], EDGES[1], EDGES[2]], [EDGES[3], EDGES[4], EDGES[5]]);
        let mut lookahead = Lookahead::past([patch.rows.actual.bytes, patch.rows.golden.bytes], patch.rows.len, PIECE);
        for (actual, golden) in patch.actual.chunks(PIECE).zip(patch.golden.chunks(PIECE)) {
            lookahead.advance();
            let (finite, [a, b, c]) = count_above(actual, golden, within, allowance);
            let [d, e, f] = if c > 0 { count_above(actual, golden, beyond, allowance).1 } else { [0; 3] };
            self.merge(&Self { finite, above: [a, b, c, d, e, f], ..Self::default() });
        }
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.finite += other.finite;
        self.above.iter_mut().zip(other.above).for_each(|(own, other)| *own += other);
    }

    /// Lanes round, so the one edge that the verdict also draws is put where the scan put it.
    pub(super) fn agree_with(&mut self, finite_mismatches: u64) {
        let (below, above) = self.above.split_at_mut(2);
        above[0] = finite_mismatches.min(self.finite);
        below.iter_mut().for_each(|count| *count = (*count).max(above[0]));
        above.iter_mut().for_each(|count| *count = (*count).min(finite_mismatches));
    }

    pub(super) fn bins(&self, test: Test, dtype: Dtype) -> Vec<Bin> {
        let unit = match (self.stand_in, test) {
            (Some(allowance), _) => format!(" x {}", exact(allowance)),
            (_, Test::Within { .. } | Test::Relative { .. } | Test::Ulps { .. }) => " x allowed".to_owned(),
            _ if dtype.is_integer() => String::new(),
            (_, Test::Steps(_) | Test::Identical | Test::Never) => " ulp".to_owned(),
        };
        let at_least = [self.finite].into_iter().chain(self.above);
        let counts = at_least.zip(self.above.into_iter().chain([0])).map(|(from, beyond)| from - beyond);
        let sized = EDGES.into_iter().chain([f64::INFINITY]).zip(counts).map(|(edge, count)| {
            let label = match edge {
                0.0 => "exact".to_owned(),
                f64::INFINITY => format!("> {}{unit}", EDGES[EDGES.len() - 1]),
                _ => format!("<= {edge}{unit}"),
            };
            Bin { label, up_to: Some(edge.into()), count }
        });
        sized.chain([Bin { label: "non-finite".to_owned(), up_to: None, count: self.nonfinite_mismatches }]).collect()
    }
}

/// How many pairs are finite, and how many of those have an error above each multiple of their allowance.
#[inline(always)]
fn count_above<L: Lane>(actual: &[L], golden: &[L], edges: [f64; 3], allowance: impl Fn(L) -> L) -> (u64, [u64; 3]) {
    let (edges, infinity) = (edges.map(L::from_f64), L::from(f32::INFINITY));
    Cpu::best().run(
        #[inline(always)]
        move || {
            let (mut finite, mut above) = (0, [0; 3]);
            for (&actual, &golden) in actual.iter().zip(golden) {
                let is_finite = (actual.magnitude() < infinity) & (golden.magnitude() < infinity);
                let error = if is_finite { (actual - golden).magnitude() } else { L::default() };
                let allowance = allowance(golden);
                finite += u32::from(is_finite);
                above.iter_mut().zip(edges).for_each(|(above, edge)| *above += u32::from(error > edge * allowance));
            }
            (finite.into(), above.map(u64::from))
        },
    )
}
