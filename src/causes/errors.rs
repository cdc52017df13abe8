//! Measures of the errors themselves: their size beside rounding, and whether they have any structure.

use super::evidence::{Evidence, median, quantile};
use super::moments::Moments;
use super::stripes::stripes;
use super::survey::Sample;
use super::zone::{Pattern, Stripe, Zone};
use crate::compare::LinearBound;

/// A float32 kernel's long sums and approximate functions stay within this share of the golden's RMS. It is 1,024
/// roundings, and the same number serves for float64.
const WIDE_ROUNDINGS: f64 = 1024.0;

/// A right 16-bit kernel computes in float32 and rounds once. Simulated ones had up to 1.27 times the RMSE of that
/// rounding, and the mildest 16-bit accumulator about twice.
const NARROW_ROUNDINGS: f64 = 1.5;

impl Sample {
    pub(super) fn error(&self) -> f64 {
        self.actual - self.golden
    }

    /// The error's size, which is infinite for a mismatch that is not finite.
    pub(super) fn distance(&self) -> f64 {
        match self.error().abs() {
            finite if finite.is_finite() => finite,
            _ if self.mismatches => f64::INFINITY,
            _ => 0.0,
        }
    }
}

impl Evidence<'_> {
    /// The RMSE that just rounding the golden to the output's dtype would give.
    pub(super) fn rounding_rmse(&self) -> f64 {
        *self.rounding_rmse.get_or_init(|| self.measure_rounding())
    }

    fn measure_rounding(&self) -> f64 {
        let (dtype, size) = (self.dtype().part(), self.record.golden_rms());
        let goldens = self.survey.elements.iter().map(|point| point.golden).filter(|golden| golden.is_normal());
        let (gaps, squares) = goldens.fold((0.0, 0.0), |(gaps, squares), golden| {
            (gaps + (dtype.gap(golden).unwrap_or(1.0) / size).powi(2), squares + (golden / size).powi(2))
        });
        // An error that is spread evenly over one gap has an RMS of the gap over the root of 12.
        if dtype.is_integer() { (1.0f64 / 12.0).sqrt() } else { (gaps / squares / 12.0).sqrt() * size }
    }

    /// The RMSE as a multiple of [`Self::rounding_rmse`].
    pub(super) fn roundings(&self) -> f64 {
        self.record.errors.rmse() / self.rounding_rmse()
    }

    /// The RMSE as a share of the golden's RMS.
    pub(super) fn relative_rmse(&self) -> f64 {
        self.record.errors.rmse() / self.record.golden_rms()
    }

    /// The largest RMSE that a right kernel of this dtype is taken to have.
    pub(super) fn max_rounding_rmse(&self) -> f64 {
        let dtype = self.dtype().part();
        if dtype.bits() >= 32 && !dtype.is_integer() {
            return WIDE_ROUNDINGS * self.fit_tolerance().epsilon / 2.0 * self.record.golden_rms();
        }
        // A golden of the output's type has a rounding of its own.
        let sides = if self.pair.golden.dtype.part().bits() <= dtype.bits() { 2f64.sqrt() } else { 1.0 };
        NARROW_ROUNDINGS * sides * self.rounding_rmse()
    }

    /// Whether the errors are too large for a fit or a trend in them to be a trait of rounding.
    pub(super) fn is_beyond_rounding(&self) -> bool {
        self.has_real_values() && self.record.errors.rmse() > 2.0 * self.max_rounding_rmse()
    }

    /// Whether the mismatches are a class of their own, far above the errors of the other elements.
    pub(super) fn mismatches_stand_apart(&self) -> bool {
        let right = self.survey.elements.iter().filter(|point| !point.mismatches).map(Sample::distance);
        let wrong = median(self.survey.mismatches.iter().map(Sample::distance));
        wrong.zip(quantile(right, 0.75)).is_some_and(|(wrong, right)| wrong > 12.0 * right)
    }

    /// A bound between two classes of mismatch, if there are two: those as small as rounding, and far larger ones.
    pub(super) fn bound_between_classes(&self) -> Option<LinearBound> {
        let size = self.record.golden_rms();
        // An allowance for each element has rounding in it already, and integers have no small errors.
        if self.pair.allowance.is_some() || self.dtype().is_integer() {
            return None;
        }
        let share = |point: &Sample| point.distance() / (point.golden.abs().min(f64::MAX) + size);
        let shares: Vec<f64> = self.survey.mismatches.iter().map(share).collect();
        let rounding = 4.0 * self.max_rounding_rmse() / size;
        let edge = 4.0 * quantile(shares.iter().copied().filter(|&share| share <= rounding), 0.9)?;
        let count = |from: f64, to: f64| shares.iter().filter(|&&share| from < share && share <= to).count();
        let largest = self
            .record
            .largest
            .map_or(0.0, |element| share(&Sample::unplaced(element.actual.to_f64(), element.golden.to_f64(), true)));
        let has_large = largest > 4.0 * edge || self.record.nonfinite_mismatches > 0;
        // The errors of one bug thin out smoothly, and leave no gap above the small ones.
        let (small, between) = (count(0.0, edge), count(edge, 3.0 * edge));
        let has_gap = small * 20 > shares.len() && small >= 2 && between * 4 < count(edge / 8.0, edge);
        (has_large && has_gap).then_some(LinearBound { atol: edge * size, rtol: edge })
    }

    /// Whether a zone's mismatches begin at once. Otherwise its edge is only where a smooth error crosses the tolerance.
    pub(super) fn has_sharp_edges(&self, zone: &Zone) -> bool {
        const NEAREST: usize = 4;
        let tolerance = self.fit_tolerance();
        let excess = |point: &Sample| point.distance() / tolerance.at(point.golden, point.golden, 1.0);
        zone.stripes().iter().all(|stripe| {
            let nearest = |points: &[Sample], is_inside: bool, edge: u64| {
                let points = points.iter().filter(|point| point.mismatches == is_inside && point.golden != 0.0);
                let points = points.filter(|point| zone.borders_on(stripe, point.position, is_inside));
                let mut found: Vec<_> =
                    points.map(|point| (stripe.distance_to(edge, point.position), excess(point))).collect();
                found.sort_by_key(|(distance, _)| *distance);
                let reach = found.get(NEAREST - 1).or(found.last())?.0;
                found.retain(|(distance, _)| *distance <= reach);
                let excesses = found.iter().map(|(_, excess)| *excess);
                // Outside, a smooth error soon falls to nothing, and a median would miss its last steps.
                if is_inside { median(excesses) } else { Some(excesses.sum::<f64>() / found.len() as f64) }
            };
            let is_soft = |edge: u64| {
                let sides =
                    nearest(&self.survey.mismatches, true, edge).zip(nearest(&self.survey.elements, false, edge));
                sides.is_some_and(|(inside, outside)| inside < 6.0 && inside < 10.0 * outside)
            };
            !stripe.edges().any(is_soft)
        })
    }

    fn finite_elements(&self) -> impl Iterator<Item = &Sample> + Clone {
        self.survey.elements.iter().filter(|point| point.error().is_finite())
    }

    /// The error over the golden's own size plus a typical one.
    pub(super) fn scaled_error(&self, point: &Sample) -> f64 {
        point.error() / (point.golden.abs() + self.record.golden_rms())
    }

    /// In noise, mismatches are the tail of the errors that all elements have, and not a class of their own.
    pub(super) fn has_outliers(&self) -> bool {
        let size = self.record.golden_rms();
        let rounding = if self.dtype().is_integer() { 1.0 / size } else { self.fit_tolerance().epsilon / 2.0 };
        let largest = self.survey.mismatches.iter().map(|point| self.scaled_error(point).abs()).fold(0.0, f64::max);
        let nonzero = self.finite_elements().map(|point| self.scaled_error(point).abs()).filter(|&error| error > 0.0);
        let is_widespread = nonzero.clone().count() >= 4 || largest <= 4.0 * rounding;
        largest > 40.0 * median(nonzero).unwrap_or(0.0).max(rounding / 8.0) || !is_widespread
    }

    /// Whether the errors are mostly up or down, or mostly toward or away from zero.
    pub(super) fn errors_lean(&self) -> bool {
        let count = self.finite_elements().count().max(1) as f64;
        let mean = |term: &dyn Fn(&Sample) -> f64| self.finite_elements().map(term).sum::<f64>() / count;
        let usual = mean(&|point| self.scaled_error(point).powi(2)).sqrt();
        let leans =
            [mean(&|point| self.scaled_error(point)), mean(&|point| self.scaled_error(point) * point.golden.signum())];
        leans.into_iter().any(|lean| lean.abs() > usual * (0.4 + 2.0 / count.sqrt()))
    }

    /// The sampled errors, less the output's own rounding, which follows the golden.
    pub(super) fn errors_before_rounding(&self) -> Vec<(Sample, f64)> {
        self.finite_elements().map(|point| (*point, point.actual - self.dtype().round(point.golden))).collect()
    }

    /// The sampled errors, less their best line in the golden.
    pub(super) fn errors_about_their_line(&self) -> Vec<(Sample, f64)> {
        let moments = Moments::of_samples(self.finite_elements());
        let slope = Some(moments.covariance() / moments.golden_variance()).filter(|slope| slope.is_finite());
        let line = |golden: f64| moments.error_mean() + slope.unwrap_or(0.0) * (golden - moments.golden_mean());
        // The exact zeros of a sparse golden would all lie on one side of the line.
        let points = self.finite_elements().filter(|point| point.golden != 0.0 || point.actual != 0.0);
        points.map(|point| (*point, point.error() - line(point.golden))).collect()
    }

    /// Whether the sign of one of these errors can be told from its index on some axis, or from its golden.
    pub(super) fn is_predictable(&self, errors: &[(Sample, f64)]) -> bool {
        let on_axis = |axis: &super::zone::Direction| {
            neighbours_agree(errors, |point| axis.coordinate(point.position) as f64, true)
        };
        self.directions.iter().any(on_axis) || neighbours_agree(errors, |point| point.golden, false)
    }

    /// Whether the mismatches keep to a part of the places where they could be.
    pub(super) fn is_confined(&self) -> bool {
        let sample = self.some_mismatches(256);
        let spans = self.directions.iter().zip(self.spans());
        let crowds = spans.map(|(&direction, spans)| Stripe { direction, pattern: Pattern::Spans(spans.clone()) });
        let is_confining = |stripe: Stripe| {
            let zone = Zone::Intersection(vec![stripe]);
            let inside = sample.iter().filter(|point| zone.contains(point.position)).count();
            inside * 10 >= sample.len() * 8 && zone.share() < 0.55 && inside as f64 * -zone.share().ln() > 30.0
        };
        crowds.chain(stripes(self)).any(is_confining)
    }
}

/// Whether errors that are next to each other in the order of `key` have the same sign more often than chance allows.
pub(super) fn neighbours_agree(errors: &[(Sample, f64)], key: impl Fn(&Sample) -> f64, must_tie: bool) -> bool {
    let signed = errors.iter().filter(|(_, error)| error.is_finite() && *error != 0.0);
    let mut keyed: Vec<(f64, bool)> = signed.map(|(point, error)| (key(point), *error > 0.0)).collect();
    keyed.sort_by(|left, right| left.0.total_cmp(&right.0));
    let pairs = keyed.windows(2).filter(|pair| !must_tie || pair[0].0 == pair[1].0);
    let (count, agreeing) = (pairs.clone().count() as f64, pairs.filter(|pair| pair[0].1 == pair[1].1).count() as f64);
    agreeing / count > 0.6 + 2.0 / count.sqrt()
}
