//! Rounding to a dtype, and the spacing of its values.

use super::{Dtype, Kind, Lane, Scalar};
use crate::words;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct FloatFormat {
    pub fraction_bits: i32,
    /// The exponent of the least normal value.
    pub min_exponent: i32,
    pub max: f64,
    pub has_infinity: bool,
}

/// `2^exponent`, for an exponent in `f64`'s normal range.
pub(crate) const fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

impl FloatFormat {
    pub(crate) fn min_normal(self) -> f64 {
        power_of_two(self.min_exponent)
    }

    pub(crate) fn epsilon(self) -> f64 {
        power_of_two(-self.fraction_bits)
    }

    /// The gap between neighbouring values at `value`.
    #[inline(always)]
    pub(crate) fn ulp(self, value: f64) -> f64 {
        // `f64::max` would spend instructions on NaN, which a binade never is.
        let (binade, least) = (value.own_binade(), self.min_normal());
        (if binade > least { binade } else { least }) * self.epsilon()
    }

    /// The number whose last bit is worth one ulp at `magnitude`, so that adding it rounds. Not for float64.
    #[inline(always)]
    pub(super) fn rounder(self, magnitude: f64) -> f64 {
        self.ulp(magnitude) * power_of_two(52)
    }

    /// As if the values went on past the largest. Far past it, this may be NaN.
    #[inline(always)]
    fn nearest(self, value: f64) -> f64 {
        let rounder = self.rounder(value);
        if self.max == f64::MAX { value } else { (value.abs() + rounder - rounder).copysign(value) }
    }
}

impl Dtype {
    /// Rounds to nearest. Ties go to even, but away from zero in hifloat8 and float8_e8m0.
    /// Past a float's range the result is an infinity, or NaN if it has none.
    #[inline(always)]
    pub(crate) fn round(self, value: f64) -> f64 {
        match self.format() {
            Some(format) if value.abs() <= format.max => format.nearest(value),
            _ => self.round_unusual(value),
        }
    }

    /// The rest of [`Self::round`], which is kept out of the loops that call it.
    #[inline(never)]
    fn round_unusual(self, value: f64) -> f64 {
        let overflow = |has_infinity| if has_infinity { f64::INFINITY } else { f64::NAN }.copysign(value);
        match self.part().kind() {
            _ if !value.is_finite() => value,
            Kind::Float(format) => {
                let rounded = format.nearest(value);
                if rounded.abs() <= format.max { rounded } else { overflow(format.has_infinity) }
            }
            Kind::Tapered => {
                let (ladder, has_infinity) = (self.ladder(), self == Self::Hifloat8);
                // Half a step above the top value, as if the values went on.
                let limit = ladder.top() * if has_infinity { 1.25 } else { 1.5 };
                if value.abs() >= limit { overflow(has_infinity) } else { ladder.nearest(value.abs()).copysign(value) }
            }
            _ => value.round_ties_even(),
        }
    }

    pub(crate) fn round_scalar(self, value: Scalar) -> Scalar {
        match value {
            _ if self.is_integer() => value,
            Scalar::Complex(real, imaginary) => Scalar::Complex(self.round(real), self.round(imaginary)),
            _ => Scalar::Float(self.round(value.to_f64())),
        }
    }

    /// What a cast to this float type gives in numpy and ml_dtypes. Unlike [`Self::round`], it is always a value of the
    /// type: one with no infinity gives NaN in its place, and one with no NaN either gives its largest value.
    #[inline]
    pub(crate) fn cast(self, value: f64) -> f64 {
        let rounded = self.round(value);
        match self.format() {
            Some(_) if self.bits() < 8 && value.is_nan() => -0.0,
            Some(format) if self.bits() < 8 && !rounded.is_finite() => format.max.copysign(value),
            Some(format) if rounded.is_infinite() && !format.has_infinity => f64::NAN.copysign(value),
            _ if self == Self::Float8E8m0 && (value <= 0.0 || value.is_infinite()) => f64::NAN,
            _ if rounded == 0.0 && self.has_nan_for_negative_zero() => 0.0,
            _ => rounded,
        }
    }

    pub(crate) fn cast_scalar(self, value: Scalar) -> Scalar {
        if self.is_real_float() { Scalar::Float(self.cast(value.to_f64())) } else { self.round_scalar(value) }
    }

    /// The gap between neighbouring values of a float type at `value`.
    pub(crate) fn gap(self, value: f64) -> Option<f64> {
        match self.part().kind() {
            Kind::Float(format) => Some(format.ulp(value)),
            Kind::Tapered => Some(self.ladder().gap(value.abs())),
            _ => None,
        }
    }

    /// An element with no more digits than it takes to tell it from its neighbours in this type.
    pub(crate) fn display(self, value: Scalar) -> String {
        // A narrow value is short as it is, and 0.9375 shown as 0.9 would mislead.
        let fewest = if self.bits() <= 8 { 7 } else { 5 };
        let shortest = |value: f64| {
            let mut candidates = (fewest..17).map(|digits| words::round_to_digits(value, digits));
            candidates.find(|&candidate| self.round(candidate) == value).unwrap_or(value)
        };
        match value {
            Scalar::Float(value) => Scalar::Float(shortest(value)),
            Scalar::Complex(real, imaginary) => Scalar::Complex(shortest(real), shortest(imaginary)),
            Scalar::Int(_) => value,
        }
        .to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_is_to_nearest_even_in_one_step() {
        let tie = 1.0 + power_of_two(-11);
        assert_eq!(Dtype::Float16.round(tie), 1.0);
        assert_eq!(Dtype::Float16.round(tie.next_up()), 1.0 + power_of_two(-10));
        assert_eq!(Dtype::Float16.round(power_of_two(-25)), 0.0);
        assert_eq!(Dtype::Float64.round(5e-324), 5e-324);
    }

    #[test]
    fn rounding_gives_the_nearest_whole_number_of_ulps() {
        let mut random = fastrand::Rng::with_seed(1);
        for (dtype, format) in Dtype::all().filter_map(|dtype| Some((dtype, dtype.format()?))) {
            for _ in 0..20_000 {
                // Few digits give ties.
                let (digits, reach) = (random.i64(..) >> random.u32(10..64), random.choice([40, 200, 960]).unwrap());
                let value = digits as f64 * power_of_two(random.i32(-reach..reach));
                let expected = (value / format.ulp(value)).round_ties_even() * format.ulp(value);
                match expected.abs() <= format.max {
                    true => assert_eq!(dtype.round(value).to_bits(), expected.to_bits(), "{value} as {dtype}"),
                    false => assert!(!dtype.round(value).is_finite(), "{value} as {dtype}"),
                }
            }
        }
    }

    #[test]
    fn overflow_starts_half_a_step_past_the_largest_value() {
        assert_eq!([65519.9, 65520.0].map(|value| Dtype::Float16.round(value)), [65504.0, f64::INFINITY]);
        assert_eq!(Dtype::Float8E4m3fn.round(464.0), 448.0);
        assert!(Dtype::Float8E4m3fn.round(465.0).is_nan());
        assert_eq!([-40959.0, -40960.0].map(|value| Dtype::Hifloat8.round(value)), [-32768.0, f64::NEG_INFINITY]);
    }

    #[test]
    fn a_cast_gives_only_values_that_the_type_has() {
        assert_eq!([7.0, -1e9, f64::INFINITY, 2.4].map(|value| Dtype::Float4E2m1.cast(value)), [6.0, -6.0, 6.0, 2.0]);
        assert!(Dtype::Float8E4m3fn.cast(f64::INFINITY).is_nan() && Dtype::Float8E8m0.cast(0.0).is_nan());
        assert!(Dtype::Float8E5m2fnuz.cast(-1e-9).is_sign_positive());
        for dtype in Dtype::all().filter(|dtype| dtype.is_real_float()) {
            for value in [f64::NAN, f64::INFINITY, f64::MIN, -0.0, -1.0, 1e-300] {
                assert!(dtype.encode(dtype.cast(value).into(), &mut Vec::new()).is_some(), "{value} as {dtype}");
            }
        }
    }

    #[test]
    fn elements_print_with_the_digits_of_their_type() {
        assert_eq!(Dtype::Float32.display(Scalar::Float(0.1f32.into())), "0.1");
        assert_eq!(Dtype::Float16.display(Scalar::Float(4.11328125)), "4.1133");
    }

    #[test]
    fn tapered_types_round_ties_away_from_zero() {
        assert_eq!([0.78125, -0.78125, 0.84375].map(|value| Dtype::Hifloat8.round(value)), [0.8125, -0.8125, 0.875]);
        assert_eq!([1.5, 3.0].map(|value| Dtype::Float8E8m0.round(value)), [2.0, 4.0]);
    }
}
