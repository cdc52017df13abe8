//! The error that one element may have, given the spread of its samples.

use super::noise::larger;
use super::{Precision, Provenance, RoundingModel};
use crate::dtype::{Dtype, FloatFormat};

/// Errors this many times larger than all below them belong to other values, such as a mask of -1e9.
const MIN_GAP: f64 = 128.0;

/// One or two elements lie this far below the others only by such a cause, and never by chance.
const CERTAIN_GAP: f64 = 1e6;
/// Values below this may be masked ones, even where no wide gap parts them from the others.
const MAX_MASK: f64 = -50.0;

pub(super) struct Allowances {
    /// The type that the kernel rounds its result to in the end.
    pub stored: Dtype,
    format: Option<FloatFormat>,
    /// The relative standard error of one rounding.
    one_rounding: f64,
    /// For each group of elements in rising order: its largest error, and the least that its elements may have.
    floors: Vec<(f64, f64)>,
    limits: Limits,
}

/// The numbers that are the same for all elements. A loop is vectorised only if it has its own copy of them.
#[derive(Clone, Copy)]
struct Limits {
    /// How many standard errors are allowed.
    sigmas: f64,
    /// The least standard error of a value that was rounded: a share of it, and a fixed size.
    least: (f64, f64),
    /// That share for a value which is exact in the samples, as `a + w * (a - a)` is. `(1 - w) * a + w * a` is not.
    where_exact: f64,
}

impl Limits {
    #[inline(always)]
    fn above_floor(self, value: f64, spread: f64, floor: f64) -> f64 {
        let share = if spread > 0.0 { self.least.0 } else { self.where_exact };
        larger(larger(spread, share * value.abs()), larger(floor, self.least.1))
    }

    #[inline(always)]
    fn around(self, value: f64, standard_error: f64, gap: impl Fn(f64) -> f64) -> (f64, f64) {
        let reach = self.sigmas * standard_error;
        (reach, reach + gap(value.abs() + reach) / 2.0)
    }
}

impl Allowances {
    /// It is given some of the elements. Before any sample, there are no spreads.
    pub(super) fn new(
        (model, provenance, stored): (RoundingModel, Provenance, Dtype),
        values: &[f64],
        spreads: &[f64],
    ) -> Self {
        let is_sampled = !spreads.is_empty();
        let registers = model.registers().finer(Precision::float32());
        let rounds = f64::from(provenance.is_rounded && !stored.is_integer());
        let one_rounding = 0.4 * model.working(provenance).unit_roundoff() * rounds;
        let sizes_of = |masks: bool| {
            let size = |value: f64, spread: f64| {
                let size = larger(one_rounding * value.abs(), spread);
                let is_counted = (size < f64::INFINITY) & ((value < MAX_MASK) == masks) & (rounds > 0.0);
                Size::new(if is_counted { size } else { 0.0 }, !is_sampled | (spread != 0.0))
            };
            let mut sizes = match is_sampled {
                true => Vec::from_iter(values.iter().zip(spreads).map(|(&value, &spread)| size(value, spread))),
                false => Vec::from_iter(values.iter().map(|&value| size(value, 0.0))),
            };
            sizes.retain(|size| size.value() > 0.0);
            sizes
        };
        let sizes = Some(sizes_of(false)).filter(|sizes| !sizes.is_empty()).unwrap_or_else(|| sizes_of(true));
        // A 16-bit step may also round among the subnormal values.
        let subnormal = stored.gap(0.0).filter(|_| stored.bits() == 16 && model.working(provenance).is_narrow());
        let smallest = registers.format.min_normal().max(0.3 * subnormal.unwrap_or(0.0));
        let share = 2.0 * registers.unit_roundoff() * rounds;
        let least = (if is_sampled { share.max(one_rounding) } else { share }, smallest * rounds);
        let limits = Limits { sigmas: model.sigmas, least, where_exact: if is_sampled { share / 4.0 } else { share } };
        Self { stored, format: stored.part().format(), one_rounding, floors: floors(sizes), limits }
    }

    /// A kernel may use other algebra, which cancels in other places. So no element must be far more exact than the
    /// typical one.
    #[inline(always)]
    pub(super) fn standard_error(&self, value: f64, spread: f64) -> f64 {
        let size = larger(spread, self.one_rounding * value.abs());
        self.limits.above_floor(
            value,
            spread,
            self.floors.iter().find(|group| size <= group.0).map_or(0.0, |group| group.1),
        )
    }

    /// [`Self::of`] without a branch, for finite values, if the output is of floats and has at most one floor.
    pub(super) fn of_plain(&self) -> Option<impl Fn(f64, f64) -> (f64, f64) + use<>> {
        let floor = match self.floors[..] {
            [] => 0.0,
            [(f64::INFINITY, floor)] => floor,
            _ => return None,
        };
        let (format, limits) = (self.format?, self.limits);
        Some(
            #[inline(always)]
            move |value, spread| {
                limits.around(value, limits.above_floor(value, spread, floor), |size| format.ulp(size))
            },
        )
    }

    /// The gap between neighbouring values of the output.
    #[inline(always)]
    pub(super) fn gap(&self, size: f64) -> f64 {
        self.format.map_or_else(|| self.stored.gap(size).unwrap_or(1.0), |format| format.ulp(size))
    }

    /// The part that comes from the standard error, and the whole. An integer gets nothing from its spread: only the
    /// values that the samples reach count for it.
    #[inline(always)]
    pub(super) fn of(&self, value: f64, spread: f64) -> (f64, f64) {
        if self.format.is_none() && self.stored.is_integer() || !value.is_finite() {
            return (0.0, 0.0);
        }
        self.limits.around(value, self.standard_error(value, spread), |size| self.gap(size))
    }

    /// The allowance for an element that some sample has moved this far.
    pub(super) fn reaching(&self, value: f64, distance: f64) -> f64 {
        match self.stored.is_integer() {
            // One step is a value at a boundary. More is a sum of such values, which could have gone further.
            true => (2.0 * distance - 1.0).max(distance),
            false => distance + self.gap(value.abs() + distance) / 2.0,
        }
    }

    /// Whether a kernel may store `actual` for a value at the end of the dtype's range. A type with no infinity gives
    /// NaN there in numpy, and its largest value on most hardware.
    pub(super) fn may_overflow_to(&self, value: f64, allowance: f64, actual: f64) -> bool {
        let Some(format) = self.format.filter(|_| value.is_finite()) else { return false };
        let farthest = value + (allowance - self.gap(value.abs()) / 2.0).copysign(value);
        let overflow = self.stored.part().round(farthest);
        let is_saturated = !format.has_infinity && actual == format.max.copysign(value) && farthest.abs() > format.max;
        is_saturated || !overflow.is_finite() && (actual == overflow || actual.is_nan() && overflow.is_nan())
    }
}

/// The error of one element, and in the last bit whether it is more than a guess from the value. Positive floats have
/// the order of their bits, which are faster to sort.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Size(u64);

impl Size {
    fn new(value: f64, is_known: bool) -> Self {
        Self(value.to_bits() << 1 | u64::from(is_known))
    }

    fn value(self) -> f64 {
        f64::from_bits(self.0 >> 1)
    }

    fn binade(self) -> usize {
        (self.0 >> 53) as usize
    }
}

fn floors(mut sizes: Vec<Size>) -> Vec<(f64, f64)> {
    // Most outputs are one group, and sorting would take longer than judging them.
    let mut has_binade = [false; 2048];
    sizes.iter().for_each(|size| has_binade[size.binade()] = true);
    let binades = Vec::from_iter((0..2048).filter(|&binade| has_binade[binade]));
    if !sizes.is_empty() && binades.windows(2).all(|pair| pair[1] - pair[0] < MIN_GAP.log2() as usize) {
        return vec![(f64::INFINITY, median_of_known(sizes) / 2.0)];
    }
    sizes.sort_unstable();
    let (mut floors, mut start) = (Vec::new(), 0);
    for end in 1..=sizes.len() {
        let (last, next) = (sizes[end - 1].value(), sizes.get(end).map_or(f64::INFINITY, |next| next.value()));
        let is_group = end - start >= 3 || 2 * (end - start) >= sizes.len() || end == sizes.len();
        if next > if is_group { MIN_GAP } else { CERTAIN_GAP } * last {
            floors.push((last.sqrt() * next.sqrt(), median_of_known(sizes[start..end].to_vec()) / 2.0));
            start = end;
        }
    }
    floors
}

fn median_of_known(mut sizes: Vec<Size>) -> f64 {
    sizes.retain(|size| size.0 & 1 == 1);
    sizes.len().checked_sub(1).map_or(0.0, |last| sizes.select_nth_unstable(last / 2).1.value())
}
