//! The errors of an output and of its baseline, by the size of the golden. A binade holds the values of one exponent.

use super::criterion::magnitude;
use super::wide_float::WideFloat;
use super::{Distance, Pair};
use crate::diagnostic::Result;
use crate::tensor::Blocks;

/// One for each exponent of a float64. The first holds the zeros.
const BINADES: usize = 2047;

#[derive(Clone, Copy, Default)]
pub(super) struct ErrorSum {
    squares: WideFloat,
    largest: f64,
}

/// The errors over some elements, where the golden and the baseline are finite.
#[derive(Clone, Copy, Default)]
pub(super) struct Band {
    pub count: u64,
    pub output: ErrorSum,
    pub baseline: ErrorSum,
    /// Of the golden rounded to the output's dtype.
    pub rounded: ErrorSum,
    /// Of an output of zeros, which makes them the sizes of the golden.
    pub zeros: ErrorSum,
}

impl Band {
    fn merged(mut self, other: Self) -> Self {
        self.count += other.count;
        for (own, other) in self.sums().into_iter().zip([other.output, other.baseline, other.rounded, other.zeros]) {
            own.squares += other.squares;
            own.largest = own.largest.max(other.largest);
        }
        self
    }

    fn sums(&mut self) -> [&mut ErrorSum; 4] {
        [&mut self.output, &mut self.baseline, &mut self.rounded, &mut self.zeros]
    }

    /// The RMSE and the largest error of one of its sums.
    pub(super) fn figures(&self, sum: ErrorSum) -> [f64; 2] {
        [sum.squares.over((self.count.max(1) as f64).into()).sqrt().to_f64(), sum.largest]
    }
}

#[derive(Default)]
pub(super) struct Binades {
    /// Empty, or one for each binade.
    bands: Vec<Band>,
    /// Where the baseline is not finite and the golden is.
    pub not_finite: u64,
}

impl Binades {
    /// Takes one pass over the pair and its third party.
    pub(super) fn measure(pair: &Pair) -> Result<Self> {
        pair.sweep(&[], |blocks| Self::of(pair, blocks), Self::merge)
    }

    fn of(pair: &Pair, blocks: &Blocks) -> Self {
        let mut found = Self { bands: vec![Band::default(); BINADES], not_finite: 0 };
        blocks.for_each(|block| {
            let block = pair.block(&block);
            let Some(baseline) = block.third_party else { return };
            for at in block.active_indices() {
                let (ours, golden, theirs) = (block.actual.get(at), block.golden.get(at), baseline.get(at));
                let rounded = block.actual.dtype.round_scalar(golden);
                if !rounded.is_finite() {
                    continue;
                } else if !theirs.is_finite() {
                    found.not_finite += 1;
                    continue;
                }
                let band = &mut found.bands[(magnitude(golden).to_bits() >> 52) as usize];
                band.count += 1;
                // An output that is not finite fails for that.
                let values = [if ours.is_finite() { ours } else { golden }, theirs, rounded, 0.0.into()];
                for (sum, value) in band.sums().into_iter().zip(values) {
                    let distance = Distance::between(value, golden).value;
                    sum.squares += WideFloat::product(distance, distance);
                    sum.largest = sum.largest.max(distance);
                }
            }
        });
        found
    }

    fn merge(mut self, other: Self) -> Self {
        self.bands.resize(BINADES, Band::default());
        self.bands.iter_mut().zip(other.bands).for_each(|(own, other)| *own = own.merged(other));
        Self { not_finite: self.not_finite + other.not_finite, ..self }
    }

    /// Each binade that has an element, with the errors in it and in all those below it.
    pub(super) fn cumulative(&self) -> Vec<(usize, Band)> {
        let used = self.bands.iter().enumerate().filter(|(_, band)| band.count > 0);
        let add = |sum: &mut Band, (binade, band): (usize, &Band)| {
            *sum = sum.merged(*band);
            Some((binade, *sum))
        };
        used.scan(Band::default(), add).collect()
    }
}
