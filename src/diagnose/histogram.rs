//! How many elements have errors of each size.

use serde::{Deserialize, Serialize};

use super::patch::Patch;
use crate::compare::{Criterion, Test};
use crate::cpu::{Cpu, Lookahead};
use crate::dtype::{Dtype, Scalar};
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
    pub(super) fn add(&mut self, test: Test, patch: &Patch) {
        let format = patch.rows.actual.dtype.part().format();
        match (test, format) {
            (Test::Within { atol, rtol }, _) => self.count(patch, move |golden| atol + rtol * golden.abs()),
            (Test::Relative { limit }, _) => self.count(patch, move |golden| limit * (golden.abs() + 1e-7)),
            (Test::Ulps { most, format }, _) => self.count(patch, move |golden| most * format.ulp(golden)),
            (_, Some(format)) => self.count(patch, move |golden| format.ulp(golden)),
            (_, None) => self.count(patch, move |golden| Dtype::gap(patch.rows.actual.dtype, golden).unwrap_or(1.0)),
        }
        // Outside the region both sides read as zero.
        self.finite -= patch.rows.active.map_or(0, |active| active.len() as u64 - crate::compare::count_set(active));
    }

    #[inline(always)]
    fn count(&mut self, patch: &Patch, allowance: impl Fn(f64) -> f64 + Copy) {
        const PIECE: usize = 256;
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

    pub(super) fn bins(&self, criterion: &Criterion) -> Vec<Bin> {
        let unit = match (self.stand_in, criterion.test) {
            (Some(allowance), _) => format!(" x {}", exact(allowance)),
            (_, Test::Within { .. } | Test::Relative { .. } | Test::Ulps { .. }) => " x allowed".to_owned(),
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
fn count_above(actual: &[f64], golden: &[f64], edges: [f64; 3], allowance: impl Fn(f64) -> f64) -> (u64, [u64; 3]) {
    Cpu::best().run(
        #[inline(always)]
        move || {
            let (mut finite, mut above) = (0, [0; 3]);
            for (&actual, &golden) in actual.iter().zip(golden) {
                let (error, allowance) = ((actual - golden).abs(), allowance(golden));
                let is_finite = error < f64::INFINITY;
                let error = if is_finite { error } else { 0.0 };
                finite += u64::from(is_finite);
                above.iter_mut().zip(edges).for_each(|(above, edge)| *above += u64::from(error > edge * allowance));
            }
            (finite, above)
        },
    )
}
