//! How many elements have errors of each size.

use serde::{Deserialize, Serialize};

use super::decoded::DecodedBlock;
use crate::compare::{Test, count_set};
use crate::cpu::Cpu;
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
    pub substitute_atol: Option<f64>,
}

impl Histogram {
    /// `buffer` is scratch space, kept between blocks.
    pub(super) fn add<L: Lane>(&mut self, test: Test, decoded: &DecodedBlock<L>, buffer: &mut Vec<L>) {
        // Without an allowance, errors are counted in gaps between neighbouring values of the output's dtype.
        let dtype = decoded.block.actual.dtype;
        let one_gap = match dtype.part().format() {
            Some(format) => Some(Test::Ulps { max: 1.0, format }),
            None => dtype.is_integer().then(|| Test::within(1.0, 0.0)),
        };
        let units = match test.has_allowance().then_some(test).or(one_gap) {
            _ if let Some(own) = decoded.block.allowance => own.dtype.widen(Cpu::best(), own.bytes, buffer),
            Some(test) => test.allowances(Cpu::best(), decoded.golden, buffer),
            None => {
                buffer.clear();
                buffer
                    .extend(decoded.golden.iter().map(|&golden| L::from_f64(dtype.gap(golden.into()).unwrap_or(1.0))));
                buffer
            }
        };
        self.count(decoded, units);
        // Outside the region both sides read as zero.
        self.finite -= decoded.block.active.map_or(0, |active| active.len() as u64 - count_set(active));
    }

    fn count<L: Lane>(&mut self, decoded: &DecodedBlock<L>, allowances: &[L]) {
        let (actual, golden) = (decoded.actual, decoded.golden);
        let (edges, infinity) = (EDGES.map(L::from_f64), L::from(f32::INFINITY));
        let (finite, above) = Cpu::best().run(
            #[inline(always)]
            move || {
                let (mut finite, mut above) = (0u32, [0u32; EDGES.len()]);
                for ((&actual, &golden), &allowance) in actual.iter().zip(golden).zip(allowances) {
                    let is_finite = (actual.magnitude() < infinity) & (golden.magnitude() < infinity);
                    let error = if is_finite { (actual - golden).magnitude() } else { L::default() };
                    finite += u32::from(is_finite);
                    above.iter_mut().zip(edges).for_each(|(above, edge)| *above += u32::from(error > edge * allowance));
                }
                (finite, above)
            },
        );
        self.merge(&Self { finite: finite.into(), above: above.map(u64::from), ..Self::default() });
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
        let unit = match self.substitute_atol {
            Some(allowance) => format!(" x {}", exact(allowance)),
            None if test.has_allowance() => " x allowed".to_owned(),
            None if dtype.is_integer() => String::new(),
            None => " ulp".to_owned(),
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
