//! All that a cause may guess from.

use std::ops::Range;
use std::sync::OnceLock;

use super::patch::{Decoder, Patch, least_telling};
use super::spans::dense_spans;
use super::survey::{Point, Survey, lot};
use super::zone::Direction;
use crate::compare::{Column, Criterion, Pair, RELATIVE_FLOOR, Record, Rows, Standard, Test, count_mismatches};
use crate::diagnostic::{Error, Result};
use crate::dtype::{Dtype, Scalar};
use crate::tensor::Tensor;
use crate::words::to_digits;

/// Fewer mismatches than this show no pattern in their values.
pub(super) const ENOUGH: u64 = 8;

pub(super) struct Evidence<'a> {
    /// With no third party.
    pub pair: Pair<'a>,
    pub record: &'a Record,
    pub criterion: Criterion,
    pub mismatches: u64,
    pub survey: Survey,
    /// The axes, and last the flat order.
    pub directions: Vec<Direction>,
    /// The fault shows even where the golden is near zero, so every right element lies outside it.
    pub zeros_testify: bool,
    /// Why no rearrangement can be tried, if a copy failed.
    pub obstacle: Option<Error>,
    spans: OnceLock<Vec<Vec<Range<u64>>>>,
}

/// How near an output must come to a prediction: the standard's allowance, plus the output's own rounding.
#[derive(Clone, Copy)]
pub(super) struct Leeway {
    pub atol: f64,
    pub rtol: f64,
    pub least_gap: f64,
    pub epsilon: f64,
}

impl Leeway {
    pub(super) fn new(test: Test, dtype: Dtype) -> Self {
        let (least_gap, epsilon) = match dtype.part().format() {
            Some(format) => (format.ulp(0.0), format.epsilon()),
            None if dtype.is_integer() => (0.0, 0.0),
            None => (0.0, 0.25),
        };
        let (atol, rtol) = match test {
            Test::Within { atol, rtol } => (atol, rtol),
            Test::Relative { limit } => (limit * RELATIVE_FLOOR, limit),
            Test::Ulps { most, .. } => (most * least_gap, most * epsilon),
            Test::Steps(_) | Test::Identical | Test::Never => (0.0, 0.0),
        };
        Self { atol, rtol, least_gap, epsilon }
    }

    /// The allowance at `golden` is stretched by `gain`, as the predicted transform stretches errors.
    #[inline(always)]
    pub(super) fn at(self, actual: f64, golden: f64, gain: f64) -> f64 {
        (self.atol + self.rtol * golden.abs()) * gain + self.least_gap + self.epsilon * actual.abs()
    }

    /// A mismatch must also be far nearer the prediction than the golden, or the prediction explains nothing.
    #[inline(always)]
    pub(super) fn accepts(self, point: Point, predicted: f64, gain: f64) -> bool {
        let miss = (point.actual - predicted).abs();
        let is_near = (miss <= self.at(predicted, point.golden, gain)) & (miss < f64::INFINITY);
        let is_nearer = !point.mismatches | (2.0 * miss < (point.actual - point.golden).abs());
        (is_near & is_nearer) | (!point.mismatches & !point.golden.is_finite())
    }
}

impl<'a> Evidence<'a> {
    pub(super) fn gather(pair: &Pair<'a>, standard: &dyn Standard, record: &'a Record) -> Result<Self> {
        // Rearrangements are tried at random places, and the copy that this may take then serves every pass.
        let mut obstacle = None;
        let [actual, golden] = [&pair.actual, &pair.golden].map(|tensor| match record.mismatches {
            1..ENOUGH => tensor.clone(),
            _ => tensor.random_access().unwrap_or_else(|error| {
                obstacle = Some(error);
                tensor.clone()
            }),
        });
        let pair = Pair { actual, golden, third_party: None, ..pair.clone() };
        let (mut criterion, mut mismatches) = (Criterion { bands: None, ..standard.criterion() }, record.mismatches);
        let stand_in = (mismatches == 0 || criterion.test == Test::Never).then(|| stand_in(standard, record));
        if let Some(atol) = stand_in {
            criterion.test = Test::Within { atol, rtol: Leeway::new(criterion.test, pair.actual.dtype).epsilon };
            mismatches = count_mismatches(&pair, criterion)?;
        }
        let mut survey = Survey::of(&pair, &criterion, record.compared, mismatches)?;
        (survey.histogram.nonfinite_mismatches, survey.histogram.stand_in) = (record.nonfinite_mismatches, stand_in);
        if matches!(criterion.test, Test::Within { .. }) {
            survey.histogram.agree_with(mismatches.saturating_sub(record.nonfinite_mismatches));
        }
        // In no order, so that the first few are a fair sample too.
        for points in [&mut survey.mismatches, &mut survey.elements] {
            points.sort_by_cached_key(|point| lot(point.position).to_bits());
        }
        let directions = Direction::all(&pair.actual.shape);
        let blank_share = |points: &[Point]| {
            let least = least_telling(criterion.test);
            points.iter().filter(|point| point.golden.abs() <= least).count() as f64 / points.len() as f64
        };
        let zeros_testify = blank_share(&survey.mismatches) > 0.8 * blank_share(&survey.elements);
        Ok(Self {
            pair,
            record,
            criterion,
            mismatches,
            survey,
            directions,
            zeros_testify,
            obstacle,
            spans: OnceLock::new(),
        })
    }

    pub(super) fn dtype(&self) -> Dtype {
        self.pair.actual.dtype
    }

    pub(super) fn shape(&self) -> &[u64] {
        &self.pair.actual.shape
    }

    pub(super) fn leeway(&self) -> Leeway {
        Leeway::new(self.criterion.test, self.dtype())
    }

    /// The criterion with an atol well below the golden's values, since a wider one lets any tiny value fit.
    pub(super) fn telling_criterion(&self) -> Criterion {
        let Test::Within { atol, rtol } = self.criterion.test else { return self.criterion };
        Criterion { test: Test::Within { atol: atol.min(self.record.golden_rms() / 16.0), rtol }, ..self.criterion }
    }

    /// Whether the sampled values are the real ones, and there are enough of them to fit a transform to.
    pub(super) fn has_real_values(&self) -> bool {
        self.mismatches >= ENOUGH && !self.dtype().is_complex() && !self.pair.golden.dtype.is_complex()
    }

    /// A fair sample of at most this many.
    pub(super) fn some_mismatches(&self, most: usize) -> &[Point] {
        &self.survey.mismatches[..self.survey.mismatches.len().min(most)]
    }

    pub(super) fn finite_mismatches(&self) -> impl Iterator<Item = Point> {
        self.survey.mismatches.iter().copied().filter(|point| point.actual.is_finite() && point.golden.is_finite())
    }

    /// How many right elements the fault would have made wrong, had it reached them.
    pub(super) fn witnesses(&self) -> u64 {
        if self.zeros_testify { self.record.compared - self.mismatches } else { self.survey.witnesses }
    }

    /// Whether enough of the output is demonstrably right for the wrong part to have a place.
    pub(super) fn is_partly_right(&self) -> bool {
        self.witnesses() >= ENOUGH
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
    pub(super) fn random_access(&self) -> Option<[&Tensor<'a>; 2]> {
        let sides = [&self.pair.actual, &self.pair.golden];
        (self.mismatches >= ENOUGH && sides.iter().all(|side| side.lies_in_order())).then_some(sides)
    }

    pub(super) fn matches(&self, actual: Scalar, golden: Scalar) -> bool {
        !self.criterion.mismatches(self.dtype(), actual, golden)
    }

    /// Tries a rearrangement on a few points. It gives, for a position, the places in the output and the golden
    /// that it would bring together there, or `None` if it says nothing of that position.
    pub(super) fn rearrangement_fits(&self, places: impl Fn(u64) -> Option<[u64; 2]>) -> bool {
        let Some(sides) = self.random_access() else { return false };
        let moved = || self.survey.mismatches.iter().filter_map(|point| places(point.position));
        let witnesses = self.survey.elements.iter().filter(|point| point.is_witness).take(16);
        let (mut tried, mut failed) = (0, 0);
        for places in moved().take(48).chain(witnesses.filter_map(|point| places(point.position))) {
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

    pub(super) fn for_each_kept_block(&self, mut visit: impl FnMut(&Patch)) {
        let mut decoder = <Decoder>::default();
        for (_, block) in &self.survey.blocks {
            let rows = Rows {
                start: block.start,
                len: block.actual.len() / self.dtype().width(),
                actual: Column { dtype: self.dtype(), bytes: &block.actual },
                golden: Column { dtype: self.pair.golden.dtype, bytes: &block.golden },
                third_party: None,
                active: block.valid.as_deref(),
            };
            visit(&decoder.decode(&self.criterion, rows));
        }
    }

    /// The output's commonest value among the sampled mismatches, as its bytes, if most of them have it.
    pub(super) fn commonest_wrong_bytes(&self) -> Option<Vec<u8>> {
        let (width, mut values) = (self.dtype().width(), Vec::new());
        self.for_each_kept_block(|patch| {
            let wrong = patch.rows.actual.bytes.chunks(width).zip(patch.mismatches).filter(|(_, wrong)| **wrong);
            values.extend(wrong.take(16).map(|(bytes, _)| bytes.to_vec()));
        });
        values.sort();
        let middle = values.get(values.len() / 2)?;
        (2 * values.iter().filter(|bytes| *bytes == middle).count() > values.len()).then(|| middle.clone())
    }
}

/// The allowance that picks the elements to look at, when the standard blames none.
fn stand_in(standard: &dyn Standard, record: &Record) -> f64 {
    let allowance = match standard.judge(record).breach {
        // A few huge errors must not make every other output look right.
        Some(_) => record.errors.rmse().min(record.golden_rms()) / 16.0,
        // Only the non-finite elements are at fault.
        None => 2.0 * record.max_abs_error().to_f64(),
    };
    to_digits(allowance, 1)
}

/// `None` if there is no value.
pub(super) fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<f64> = values.into_iter().collect();
    let middle = values.len().checked_sub(1)? / 2;
    Some(*values.select_nth_unstable_by(middle, f64::total_cmp).1)
}
