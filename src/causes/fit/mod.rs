//! The fit of `out = scale * golden + offset`, which many causes share. They differ in which of the two numbers is
//! free, and in which elements share a line: all of them, those of a row, or those with the same indices on some axes.

pub(super) mod axes;
pub(super) mod crossed;

use super::counts::ValueTest;
use super::decoded::DecodedBlock;
use super::evidence::{Evidence, FitTolerance, median};
use super::least_squares::{dot, least_squares, sum_of};
use super::survey::Sample;
use crate::cpu::Cpu;
use crate::dtype::Lane;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Line {
    pub scale: f64,
    pub offset: f64,
}

impl Line {
    pub(super) const IDENTITY: Self = Self { scale: 1.0, offset: 0.0 };

    #[inline(always)]
    pub(super) fn at(self, golden: f64) -> f64 {
        self.scale * golden + self.offset
    }
}

/// The outputs that lie within `width * |golden|` of `scale * golden`. It is tested in the values' own lanes.
#[derive(Clone, Copy)]
pub(super) struct Band {
    scale: f64,
    width: f64,
}

impl Band {
    /// A band whose elements all pass [`FitTolerance::accepts`] for this factor, with room for the rounding of `f32`.
    pub(super) fn inside(tolerance: FitTolerance, scale: f64) -> Option<Self> {
        let width = (tolerance.bound.rtol * scale.abs() / 2.0).min((scale - 1.0).abs() / 8.0);
        let is_moderate = (1e-6..1e6).contains(&scale.abs());
        (is_moderate && width >= 4.0 * f64::from(f32::EPSILON) * scale.abs()).then_some(Self { scale, width })
    }

    pub(super) fn holds_all<L: Lane>(self, actual: &[L], golden: &[L]) -> bool {
        let [scale, width, tiny] = [self.scale, self.width, 1e-36].map(L::from_f64);
        Cpu::best().run(
            #[inline(always)]
            move || {
                let mut holds = true;
                for (&actual, &golden) in actual.iter().zip(golden) {
                    // Below `tiny` a product may have lost its digits, unless it is zero.
                    let size = golden.magnitude();
                    let miss = (actual - scale * golden).magnitude() + if size < tiny { size } else { tiny };
                    holds &= miss - width * size <= L::default();
                }
                holds
            },
        )
    }
}

/// Which numbers of a [`Line`] a fit may choose.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Free {
    Scale,
    Offset,
    Both,
}

impl Free {
    /// The line of least squares through the pairs that are finite. A scale of 0 is no line, since it shows nothing of
    /// the golden.
    pub(super) fn fit(self, actual: &[f64], golden: &[f64]) -> Option<Line> {
        let mean = |value: fn(f64, f64) -> f64| {
            sum_of(actual, golden, value) / sum_of(actual, golden, |actual, golden| 1.0 + 0.0 * (actual - golden))
        };
        let line = match self {
            Self::Scale => Line { scale: dot(actual, golden) / dot(golden, golden), offset: 0.0 },
            Self::Offset => Line { scale: 1.0, offset: mean(|actual, golden| actual - golden) },
            Self::Both => {
                let [scale, offset] = least_squares([golden, &vec![1.0; golden.len()]], actual);
                Line { scale, offset }
            }
        };
        (line.scale.is_normal() && line.offset.is_finite()).then_some(line)
    }

    /// The line through one pair.
    pub(super) fn through(self, point: Sample) -> Line {
        match self {
            Self::Scale => Line { scale: point.actual / point.golden, offset: 0.0 },
            Self::Offset | Self::Both => Line { scale: 1.0, offset: point.actual - point.golden },
        }
    }

    /// [`Self::fit`] without the points that lie far from the median line.
    pub(super) fn fit_robustly(self, points: impl IntoIterator<Item = Sample>) -> Option<Line> {
        let number = |point: &Sample| match self {
            Self::Scale => self.through(*point).scale,
            Self::Offset | Self::Both => self.through(*point).offset,
        };
        let mut points: Vec<Sample> = points.into_iter().filter(|point| number(point).is_finite()).collect();
        let size = median(points.iter().map(|point| point.golden.abs()))?;
        // The ratio of two small values is mostly their rounding.
        points.retain(|point| self != Self::Scale || point.golden.abs() >= size);
        let middle = median(points.iter().map(number))?;
        let usual_miss = median(points.iter().map(|point| (number(point) - middle).abs()))?;
        points.retain(|point| self == Self::Both || (number(point) - middle).abs() <= 4.0 * usual_miss);
        // Squares of very large or very small values would leave the range of a float.
        let unit = if self == Self::Scale { size } else { 1.0 };
        let (actual, golden): (Vec<f64>, Vec<f64>) =
            points.iter().map(|point| (point.actual / unit, point.golden / unit)).unzip();
        self.fit(&actual, &golden)
    }
}

/// Tests elements against lines.
#[derive(Clone, Copy)]
pub(super) struct LineTest {
    pub tolerance: FitTolerance,
    /// A quantised output stops at the ends of its type.
    pub limits: (f64, f64),
}

impl LineTest {
    pub(super) fn new(evidence: &Evidence) -> Self {
        let (tolerance, range) = (evidence.noisy_fit_tolerance(), evidence.dtype().integer_range());
        Self {
            // An integer times a fraction is rounded too.
            tolerance: FitTolerance { least_gap: tolerance.least_gap + f64::from(range.is_some()), ..tolerance },
            limits: range.map_or((f64::NEG_INFINITY, f64::INFINITY), |(least, most)| (least as f64, most as f64)),
        }
    }

    /// [`Free::fit`] without the outputs that may have been clamped.
    pub(super) fn fit(self, free: Free, actual: &[f64], golden: &[f64]) -> Option<Line> {
        if self.limits.1.is_infinite() {
            return free.fit(actual, golden);
        }
        let pairs =
            actual.iter().zip(golden).filter(|(actual, _)| self.limits.0 < **actual && **actual < self.limits.1);
        let (actual, golden): (Vec<f64>, Vec<f64>) = pairs.unzip();
        free.fit(&actual, &golden)
    }

    /// Sets the flags of the elements in `part` of a block that lie on their lines.
    #[inline(always)]
    pub(super) fn flag(
        self,
        decoded: &DecodedBlock,
        part: std::ops::Range<usize>,
        lines: impl Iterator<Item = Line>,
        fits: &mut [bool],
    ) {
        let values = decoded.actual[part.clone()].iter().zip(&decoded.golden[part.clone()]);
        let elements = values.zip(&decoded.mismatches[part.clone()]).zip(lines).zip(&mut fits[part]);
        Cpu::best().run(
            #[inline(always)]
            move || {
                for ((((&actual, &golden), &mismatches), line), fits) in elements {
                    let predicted = line.at(golden).max(self.limits.0).min(self.limits.1);
                    let point = Sample::unplaced(actual, golden, mismatches);
                    *fits = self.tolerance.accepts(point, predicted, line.scale.abs());
                }
            },
        );
    }

    /// Gives each stretch of `width` elements of a row a line of its own.
    pub(super) fn by_stretch(self, free: Free, row_length: u64, width: u64) -> ValueTest<'static> {
        Box::new(move |decoded, fits| {
            fits.fill(true);
            for part in decoded.wrong_stretches(row_length, width) {
                let line = self.fit(free, &decoded.actual[part.clone()], &decoded.golden[part.clone()]);
                self.flag(decoded, part, std::iter::repeat(line.unwrap_or(Line::IDENTITY)), fits);
            }
        })
    }
}
