//! How many elements have errors of each size.

use serde::{Deserialize, Serialize};

use super::decoded::DecodedBlock;
use crate::compare::{LinearBound, Test, count_set};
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
        match test.has_allowance().then_some(test).or(one_gap) {
            _ if let Some(own) = decoded.block.allowance => {
                self.count(decoded, own.dtype.widen(Cpu::best(), own.bytes, buffer), |own| own)
            }
            // The common test stays in its lanes, where twice as many fit a vector.
            Some(test) if let Some(LinearBound { atol, rtol }) = test.linear_bound() => {
                let (atol, rtol) = (L::from_f64(atol), L::from_f64(rtol));
                self.count(decoded, decoded.golden, move |golden| atol + rtol * golden.magnitude())
            }
            Some(test) => self.count(decoded, test.allowances(Cpu::best(), decoded.golden, buffer), |own| own),
            None => self.count(decoded, decoded.golden, |golden| L::from_f64(dtype.gap(golden.into()).unwrap_or(1.0))),
        }
        // Outside the region both sides read as zero.
        self.finite -= decoded.block.active.map_or(0, |active| active.len() as u64 - count_set(active));
    }

    /// Each element's allowance is made from its entry in `sources`.
    #[inline(always)]
    fn count<L: Lane>(&mut self, decoded: &DecodedBlock<L>, sources: &[L], allowance_of: impl Fn(L) -> L + Copy) {
        let pairs = || decoded.actual.iter().copied().zip(decoded.golden.iter().copied());
        let allowances = || sources.iter().copied().map(allowance_of);
        let (mut finite, infinity) = (decoded.block.len, L::from(f32::INFINITY));
        let (mut above, largest) = count_above(pairs().map(|(actual, golden)| actual - golden), allowances());
        if largest >= infinity.bits() {
            let is_finite =
                move |(actual, golden): (L, L)| (actual.magnitude() < infinity) & (golden.magnitude() < infinity);
            let errors = pairs().map(move |pair| if is_finite(pair) { pair.0 - pair.1 } else { L::default() });
            above = count_above(errors, allowances()).0;
            finite = Cpu::best().run(
                #[inline(always)]
                move || pairs().map(|pair| u32::from(is_finite(pair))).sum::<u32>() as usize,
            );
        }
        self.merge(&Self { finite: finite as u64, above, ..Self::default() });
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

/// How many errors lie above each edge, and the bits of the largest.
#[inline(always)]
fn count_above<L: Lane>(
    errors: impl Iterator<Item = L>,
    allowances: impl Iterator<Item = L>,
) -> ([u64; EDGES.len()], L::Bits) {
    // The compiler would turn subtractions from known edges back into comparisons.
    let (edges, one) = std::hint::black_box((EDGES.map(L::from_f64), L::Bits::from(true)));
    Cpu::best().run(
        #[inline(always)]
        move || {
            let (mut above, mut largest) = ([L::Bits::default(); EDGES.len()], L::Bits::default());
            for (error, allowance) in errors.map(L::magnitude).zip(allowances) {
                let multiple = (error / allowance).or_zero();
                largest = largest.max(error.bits());
                // The multiple of a tiny error may underflow.
                above[0] += error.bits().min(one);
                (1..EDGES.len()).for_each(|edge| above[edge] += multiple.count_above(edges[edge]));
            }
            (above.map(Into::into), largest)
        },
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::decoded::Decoder;
    use crate::compare::{Block, Criterion, OperandBlock};

    fn counts<L: Lane>(test: Test, actual: &[f32], golden: &[f32]) -> Vec<u64> {
        let operand = |values| OperandBlock { dtype: Dtype::Float32, bytes: bytemuck::cast_slice(values) };
        let (len, actual, golden) = (actual.len(), operand(actual), operand(golden));
        let block = Block { start: 0, len, actual, golden, third_party: None, allowance: None, active: None };
        let mut histogram = Histogram::default();
        histogram.add(test, &Decoder::<L>::default().decode(&Criterion::new(test), block), &mut Vec::new());
        histogram.bins(test, Dtype::Float32).iter().take(EDGES.len() + 1).map(|bin| bin.count).collect()
    }

    #[test]
    fn each_finite_pair_is_counted_in_its_bin() {
        for counts in [counts::<f32>, counts::<f64>] {
            let edges = [0.0, 1.0, 10.0, 100.0, 1e3, 1e4f32];
            let around = [edges, edges.map(f32::next_up)].concat();
            assert_eq!(counts(Test::within(10.0, 0.0), &around, &[0.0; 12]), [1, 2, 2, 2, 2, 2, 1]);

            let actual = [0.0, 1e-45, f32::NAN, f32::INFINITY, 1.0, f32::MAX];
            let golden = [0.0, 0.0, 1.0, f32::INFINITY, f32::INFINITY, f32::MIN];
            assert_eq!(counts(Test::within(0.0, 0.0), &actual, &golden), [1, 0, 0, 0, 0, 0, 2]);
        }
    }
}
