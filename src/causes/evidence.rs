//! All that a cause may guess from.

use std::ops::Range;
use std::sync::OnceLock;

use super::decoded::{DecodedBlock, Decoder, largest_golden_matching_zero};
use super::spans::dense_spans;
use super::survey::{Sample, Survey, unit_hash};
use super::zone::Direction;
use crate::compare::{Block, Criterion, LinearBound, OperandBlock, Pair, Record, Standard, Test, count_mismatches};
use crate::diagnostic::{Error, Result};
use crate::dtype::{Dtype, Scalar};
use crate::tensor::Tensor;
use crate::tolerance::AppliedTolerance;
use crate::words::round_to_digits;

/// Fewer mismatches than this show no pattern in their values.
pub(super) const MIN_MISMATCHES: u64 = 8;

pub(super) struct Evidence<'a> {
    /// With no third party.
    pub pair: Pair<'a>,
    pub record: &'a Record,
    pub tolerance: &'a AppliedTolerance,
    pub criterion: Criterion,
    pub mismatches: u64,
    pub survey: Survey,
    /// The formula is known, so it has been tried already and is no advice.
    pub has_formula: bool,
    /// The axes, and last the flat order.
    pub directions: Vec<Direction>,
    /// The bug shows even where the golden is near zero, so every right element lies outside it.
    pub fails_at_zero_golden: bool,
    /// Why no rearrangement can be tried, if a copy failed.
    pub copy_error: Option<Error>,
    spans: OnceLock<Vec<Vec<Range<u64>>>>,
    /// What the methods with these names have worked out.
    pub rounding_rmse: OnceLock<f64>,
    pub wrong_rows: OnceLock<Vec<Run>>,
    pub pairs_along_axes: OnceLock<Vec<Vec<[Sample; 2]>>>,
}

/// Consecutive elements of both sides.
pub(super) struct Run {
    pub actual: Vec<f64>,
    pub golden: Vec<f64>,
}

impl Run {
    pub(super) fn errors(&self) -> Vec<f64> {
        self.actual.iter().zip(&self.golden).map(|(actual, golden)| actual - golden).collect()
    }
}

/// How near an output must come to a prediction: the standard's allowance, plus the output's own rounding.
#[derive(Clone, Copy)]
pub(super) struct FitTolerance {
    pub bound: LinearBound,
    pub least_gap: f64,
    pub epsilon: f64,
}

impl FitTolerance {
    pub(super) fn new(test: Test, dtype: Dtype) -> Self {
        let (least_gap, epsilon) = match dtype.part().format() {
            Some(format) => (format.ulp(0.0), format.epsilon()),
            None if dtype.is_integer() => (0.0, 0.0),
            None => (0.0, 0.25),
        };
        Self { bound: test.approximate_bound(), least_gap, epsilon }
    }

    /// The allowance at `golden` is stretched by `gain`, as the predicted transform stretches errors.
    #[inline(always)]
    pub(super) fn at(self, actual: f64, golden: f64, gain: f64) -> f64 {
        self.bound.at(golden.abs()) * gain + self.least_gap + self.epsilon * actual.abs()
    }

    /// A mismatch must also be far nearer the prediction than the golden, or the prediction explains nothing.
    #[inline(always)]
    pub(super) fn accepts(self, point: Sample, predicted: f64, gain: f64) -> bool {
        let miss = (point.actual - predicted).abs();
        let is_near = (miss <= self.at(predicted, point.golden, gain)) & (miss < f64::INFINITY);
        let is_nearer = !point.mismatches | (2.0 * miss < (point.actual - point.golden).abs());
        (is_near & is_nearer) | (!point.mismatches & !point.golden.is_finite())
    }
}

impl<'a> Evidence<'a> {
    /// `standard` is the tolerance's, with any limits that were measured on this pair.
    pub(super) fn gather(
        pair: &Pair<'a>,
        (tolerance, standard): (&'a AppliedTolerance, &dyn Standard),
        record: &'a Record,
        survey: Option<Survey>,
    ) -> Result<Self> {
        // Rearrangements are tried at random places, and the copy that this may take then serves every pass.
        let mut copy_error = None;
        let [actual, golden] = [&pair.actual, &pair.golden].map(|tensor| match record.mismatches {
            1..MIN_MISMATCHES => tensor.clone(),
            _ => tensor.to_seekable(pair.context).unwrap_or_else(|error| {
                copy_error = Some(error);
                tensor.clone()
            }),
        });
        let pair = Pair { actual, golden, third_party: None, ..pair.clone() };
        let (mut criterion, mut mismatches) = (Criterion { bands: None, ..standard.criterion() }, record.mismatches);
        if let Some(allowance) = &pair.allowance {
            criterion.test = Test::PerElement(typical_bound(&pair.golden, allowance));
        }
        let substitute_atol =
            (mismatches == 0 || criterion.test == Test::Never).then(|| substitute_atol(standard, record));
        if let Some(atol) = substitute_atol {
            criterion.test = Test::within(atol, FitTolerance::new(criterion.test, pair.actual.dtype).epsilon);
            mismatches = count_mismatches(&pair, criterion)?;
        }
        let mut survey = survey.map_or_else(|| Survey::of(&pair, &criterion, record.compared, mismatches), Ok)?;
        (survey.histogram.nonfinite_mismatches, survey.histogram.substitute_atol) =
            (record.nonfinite_mismatches, substitute_atol);
        if criterion.test.anywhere().linear_bound().is_some() {
            survey.histogram.agree_with(mismatches.saturating_sub(record.nonfinite_mismatches));
        }
        Ok(Self { copy_error, ..Self::new(pair, record, tolerance, (criterion, mismatches), survey) })
    }

    /// The same pair, where only the errors beyond this bound count as mismatches.
    pub(super) fn beyond(&self, bound: LinearBound) -> Result<Self> {
        let own = self.criterion.test.approximate_bound();
        let criterion =
            Criterion { test: Test::within(bound.atol.max(own.atol), bound.rtol.max(own.rtol)), ..self.criterion };
        let mismatches = count_mismatches(&self.pair, criterion)?;
        let survey = Survey::of(&self.pair, &criterion, self.record.compared, mismatches)?;
        Ok(Self::new(self.pair.clone(), self.record, self.tolerance, (criterion, mismatches), survey))
    }

    pub(super) fn new(
        pair: Pair<'a>,
        record: &'a Record,
        tolerance: &'a AppliedTolerance,
        (criterion, mismatches): (Criterion, u64),
        mut survey: Survey,
    ) -> Self {
        // In no order, so that the first few are a fair sample too.
        for points in [&mut survey.mismatches, &mut survey.elements] {
            points.sort_by_cached_key(|point| unit_hash(point.position).to_bits());
        }
        let directions = Direction::all(&pair.actual.shape);
        let blank_share = |points: &[Sample]| {
            let least = largest_golden_matching_zero(criterion.test);
            points.iter().filter(|point| point.golden.abs() <= least).count() as f64 / points.len() as f64
        };
        let fails_at_zero_golden = blank_share(&survey.mismatches) > 0.8 * blank_share(&survey.elements);
        Self {
            pair,
            record,
            tolerance,
            criterion,
            mismatches,
            survey,
            has_formula: false,
            directions,
            fails_at_zero_golden,
            copy_error: None,
            spans: OnceLock::new(),
            rounding_rmse: OnceLock::new(),
            wrong_rows: OnceLock::new(),
            pairs_along_axes: OnceLock::new(),
        }
    }

    pub(super) fn dtype(&self) -> Dtype {
        self.pair.actual.dtype
    }

    pub(super) fn shape(&self) -> &[u64] {
        &self.pair.actual.shape
    }

    pub(super) fn fit_tolerance(&self) -> FitTolerance {
        FitTolerance::new(self.criterion.test, self.dtype())
    }

    /// With room for the rounding inside a kernel, which does not shrink with a result and may exceed the tolerance.
    pub(super) fn noisy_fit_tolerance(&self) -> FitTolerance {
        let tolerance = self.fit_tolerance();
        let error = median(self.finite_mismatches().take(64).map(|point| point.distance())).unwrap_or(0.0);
        let noise = if self.dtype().is_integer() { 0.0 } else { (4.0 * self.max_rounding_rmse()).min(error / 32.0) };
        FitTolerance { least_gap: tolerance.least_gap + noise, ..tolerance }
    }

    /// The criterion with an atol well below the golden's values, since a wider one lets any tiny value fit.
    pub(super) fn strict_criterion(&self) -> Criterion {
        let Some(LinearBound { atol, rtol }) = self.criterion.test.anywhere().linear_bound() else {
            return self.criterion;
        };
        Criterion { test: Test::within(atol.min(self.record.golden_rms() / 16.0), rtol), ..self.criterion }
    }

    /// Whether the sampled values are the real ones, and there are enough of them to fit a transform to.
    pub(super) fn has_real_values(&self) -> bool {
        self.mismatches >= MIN_MISMATCHES && !self.dtype().is_complex() && !self.pair.golden.dtype.is_complex()
    }

    /// A fair sample of at most this many.
    pub(super) fn some_mismatches(&self, most: usize) -> &[Sample] {
        &self.survey.mismatches[..self.survey.mismatches.len().min(most)]
    }

    pub(super) fn finite_mismatches(&self) -> impl Iterator<Item = Sample> {
        self.survey.mismatches.iter().copied().filter(|point| point.actual.is_finite() && point.golden.is_finite())
    }

    /// How many right elements the bug would have made wrong, had it reached them.
    pub(super) fn right_elements(&self) -> u64 {
        if self.fails_at_zero_golden { self.record.compared - self.mismatches } else { self.survey.right_elements }
    }

    /// Whether enough of the output is demonstrably right for the wrong part to have a place.
    pub(super) fn is_partly_right(&self) -> bool {
        self.right_elements() >= MIN_MISMATCHES
    }

    /// The stretches of each direction in which the sampled mismatches crowd.
    pub(super) fn spans(&self) -> &[Vec<Range<u64>>] {
        self.spans.get_or_init(|| {
            let is_whole = self.survey.mismatches.len() as u64 == self.mismatches;
            let spans = |(direction, bounds): (&Direction, &Range<u64>)| {
                let coordinates = self.survey.mismatches.iter().map(|point| direction.coordinate(point.position));
                dense_spans(coordinates.collect(), bounds, is_whole)
            };
            self.directions.iter().zip(&self.survey.bounds).map(spans).collect()
        })
    }

    /// The output and the golden, where any element is cheap to reach. `None` for a padded or ragged one.
    pub(super) fn seekable_sides(&self) -> Option<[&Tensor<'a>; 2]> {
        let sides = [&self.pair.actual, &self.pair.golden];
        (self.mismatches >= MIN_MISMATCHES && sides.iter().all(|side| side.is_row_major_and_seekable()))
            .then_some(sides)
    }

    pub(super) fn matches(&self, actual: Scalar, golden: Scalar) -> bool {
        !Criterion { test: self.criterion.test.anywhere(), ..self.criterion }.mismatches(self.dtype(), actual, golden)
    }

    /// Tries a rearrangement on a few points. It gives, for a position, the places in the output and the golden
    /// that it would bring together there, or `None` if it says nothing of that position.
    pub(super) fn rearrangement_fits(&self, places: impl Fn(u64) -> Option<[u64; 2]>) -> bool {
        let Some(sides) = self.seekable_sides() else { return false };
        let moved = || self.survey.mismatches.iter().filter_map(|point| places(point.position));
        let right_elements = self.survey.elements.iter().filter(|point| point.is_right).take(16);
        let (mut tried, mut failed) = (0, 0);
        for places in moved().take(48).chain(right_elements.filter_map(|point| places(point.position))) {
            let [actual, golden] = [0, 1].map(|side| sides[side].values_at(places[side], 1).map(|values| values[0]));
            tried += 1;
            failed +=
                u32::from(!actual.ok().zip(golden.ok()).is_some_and(|(actual, golden)| self.matches(actual, golden)));
            if failed > 3 + tried / 8 {
                return false;
            }
        }
        failed * 4 < tried && moved().nth(3).is_some()
    }

    pub(super) fn for_each_kept_block(&self, mut visit: impl FnMut(&DecodedBlock)) {
        let mut decoder = <Decoder>::default();
        for (_, block) in &self.survey.blocks {
            let block = Block {
                start: block.start,
                len: block.actual.len() / self.dtype().width(),
                actual: OperandBlock { dtype: self.dtype(), bytes: &block.actual },
                golden: OperandBlock { dtype: self.pair.golden.dtype, bytes: &block.golden },
                third_party: None,
                allowance: block.allowance.as_deref().map(|bytes| OperandBlock { dtype: Dtype::Float64, bytes }),
                active: block.valid.as_deref(),
            };
            visit(&decoder.decode(&self.criterion, block));
        }
    }

    /// The output's commonest value among the sampled mismatches, as its bytes, if most of them have it.
    pub(super) fn commonest_wrong_bytes(&self) -> Option<Vec<u8>> {
        let (width, mut values) = (self.dtype().width(), Vec::new());
        self.for_each_kept_block(|decoded| {
            let wrong = decoded.block.actual.bytes.chunks(width).zip(decoded.mismatches).filter(|(_, wrong)| **wrong);
            values.extend(wrong.take(16).map(|(bytes, _)| bytes.to_vec()));
        });
        values.sort();
        let middle = values.get(values.len() / 2)?;
        (2 * values.iter().filter(|bytes| *bytes == middle).count() > values.len()).then(|| middle.clone())
    }
}

/// A linear bound that covers most of the allowances of single elements.
fn typical_bound(golden: &Tensor, allowance: &Tensor) -> LinearBound {
    let value = |tensor: &Tensor, position| Some(tensor.values_at(position, 1).ok()?.pop()?.to_f64().abs());
    let positions = (0..256).map(|number| (unit_hash(number) * golden.len() as f64) as u64);
    let pairs = positions.filter_map(|position| value(golden, position).zip(value(allowance, position)));
    let pairs: Vec<(f64, f64)> = pairs.filter(|(golden, allowed)| golden.is_finite() && allowed.is_finite()).collect();
    let relative = pairs.iter().filter(|(golden, _)| *golden > 0.0).map(|(golden, allowed)| allowed / golden);
    let rtol = quantile(relative, 0.25).unwrap_or(0.0);
    LinearBound {
        rtol,
        atol: quantile(pairs.iter().map(|(golden, allowed)| (allowed - rtol * golden).max(0.0)), 0.9).unwrap_or(0.0),
    }
}

/// The allowance that picks the elements to look at, when the standard fails no single element.
fn substitute_atol(standard: &dyn Standard, record: &Record) -> f64 {
    let allowance = match standard.judge(record).violation {
        // A few huge errors must not make every other output look right.
        Some(_) => record.errors.rmse().min(record.golden_rms()) / 16.0,
        // Only the non-finite elements are wrong.
        None => 2.0 * record.max_abs_error().to_f64(),
    };
    round_to_digits(allowance, 1)
}

/// `None` if there is no value.
pub(super) fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    quantile(values, 0.5)
}

pub(super) fn quantile(values: impl IntoIterator<Item = f64>, share: f64) -> Option<f64> {
    let mut values: Vec<f64> = values.into_iter().collect();
    let middle = (values.len().checked_sub(1)? as f64 * share) as usize;
    Some(*values.select_nth_unstable_by(middle, f64::total_cmp).1)
}
