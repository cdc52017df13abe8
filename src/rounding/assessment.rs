//! Draws samples of a reference until it is clear whether rounding explains the errors of an output.
//!
//! Most outputs are the true values rounded once, and need no sample. Others pass after a few, by stricter limits than
//! the last. Only an output that is close to a limit, or past it, gets them all.

use super::overall::Figures;
use super::study::{Look, Study, WATCHED};
use super::{Provenance, Ranking, RoundingModel, Sample};
use crate::diagnostic::Result;
use crate::dtype::Dtype;
use crate::tensor::Tensor;

/// How many samples there are at each look, and the share of `sigmas` that is allowed then.
const STAGES: [(usize, f64); 5] = [(0, 1.0 / 6.0), (1, 1.0 / 3.0), (2, 0.5), (6, 0.5), (Sample::FIRST_WIDE, 1.0)];
/// An error is gross if it is this many times what rounding does to any element.
const GROSS: f64 = 2.0;

/// In a float64 output, it stands for an element that lies outside the compared region.
pub(crate) const NOT_COMPARED: f64 = f64::from_bits(0x7ff8_5a5a_5a5a_5a5a);

/// One result of one run of a reference.
#[derive(Clone)]
pub(crate) struct Values {
    /// float64, complex128 or integers.
    pub tensor: Tensor<'static>,
    /// The last step is a cast to this narrow float, which has not been applied.
    pub pending_cast: Option<Dtype>,
    pub provenance: Provenance,
    pub ranking: Option<Ranking>,
}

/// What each element of an output is judged against.
pub(crate) struct Bound {
    /// The true values, with the output's own where it has made another choice that is just as right.
    pub golden: Tensor<'static>,
    /// float64: the error that each element may have.
    pub allowance: Tensor<'static>,
    pub assessment: Assessment,
}

/// What is known of an output beside the errors of single elements.
#[derive(Debug, Clone, Default)]
pub(crate) struct Assessment {
    /// Which test of the whole output it fails.
    pub violation: Option<String>,
    pub figures: Figures,
    /// The elements that rounding decides, so that they are not tested.
    pub left_out: u64,
    pub(super) rejects_zeros: bool,
    pub(super) is_inaccurate: bool,
}

impl Assessment {
    /// Zeros would pass too, and the output is not close to the true values.
    pub(crate) fn proves_nothing(&self) -> bool {
        !self.rejects_zeros && self.is_inaccurate
    }

    /// For two parts of one output.
    pub(crate) fn merge(self, other: Self) -> Self {
        Self {
            violation: self.violation.or(other.violation),
            figures: if other.figures.typical > self.figures.typical { other.figures } else { self.figures },
            left_out: self.left_out + other.left_out,
            rejects_zeros: self.rejects_zeros || other.rejects_zeros,
            is_inaccurate: self.is_inaccurate || other.is_inaccurate,
        }
    }
}

/// `actual` can be read at random, and has an element for each true value. `run` gives `None` if the reference fails
/// under that sample's rounding. With `is_hasty`, a gross error fails early. On rare occasions all the samples would have
/// explained it, so this is only for a kernel that has failed with all of them.
pub(crate) fn assess(
    (model, is_hasty): (RoundingModel, bool),
    truth: &Values,
    actual: &Tensor,
    mut run: impl FnMut(Sample) -> Result<Option<Values>>,
) -> Result<Bound> {
    let mut run = |number| {
        let fits = |sample: &Values| sample.tensor.shape == truth.tensor.shape;
        run(Sample { model, number }).map(|sample| sample.filter(fits))
    };
    let (mut study, mut drawn) = (Study::new(model, truth, actual)?, 0);
    for (count, share) in STAGES {
        for number in drawn..count {
            run(number)?.map_or(Ok(()), |sample| study.add(&sample))?;
        }
        drawn = count;
        let look = study.look(share, count < 2)?;
        let (is_last, outside) = (count == Sample::FIRST_WIDE, look.outside as f64 / study.length as f64);
        let is_plain = look.outside == 0 && (count == 0 || look.figures.are_plainly_usual()) && !model.is_guess;
        if is_plain || is_last && (look.outside == 0 || model.is_guess) {
            return study.finish(look, !is_plain);
        }
        // More samples of a large output take long, and cannot save one that is wrong nearly everywhere.
        let is_hopeless = match model.is_guess {
            true => outside > 0.1 || look.figures.typical < 0.03,
            false => outside > 0.5 && study.length > 2 * WATCHED,
        };
        if count > 1 && is_hopeless || is_hasty && count == 2 && is_gross(&study, &look, &mut run)? {
            let look = study.look(1.0, false)?;
            return study.finish(look, true);
        }
    }
    // A value near a kink or a boundary may cross it in a kernel, although it did so in no sample.
    for number in drawn..2 * drawn {
        run(number)?.map_or(Ok(()), |sample| study.add_wide(&sample))?;
    }
    let look = study.look(1.0, false)?;
    study.finish(look, true)
}

/// Wide samples show the jumps, such as those of a cast to integers, that the first few may have missed.
fn is_gross(study: &Study, look: &Look, mut run: impl FnMut(usize) -> Result<Option<Values>>) -> Result<bool> {
    if look.largest_miss <= GROSS * look.largest_allowance {
        return Ok(false);
    }
    for number in (Sample::FIRST_WIDE..).take(4) {
        if let Some(sample) = run(number)?
            && look.largest_miss <= GROSS * study.largest_error(&sample)?
        {
            return Ok(false);
        }
    }
    Ok(true)
}
