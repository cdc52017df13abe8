//! Sums of products that neither overflow nor underflow, whatever finite `f64` values go in.

use crate::dtype::power_of_two;

/// `fraction * 2^exponent`. The exponent is 0 for all ordinary data, and then this is plain `f64` arithmetic.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct WideFloat {
    fraction: f64,
    exponent: i32,
}

/// Exponents are multiples of this.
const STEP: i32 = 400;

impl WideFloat {
    #[inline]
    pub(super) fn product(left: f64, right: f64) -> Self {
        let fraction = left * right;
        if (power_of_two(-2 * STEP)..power_of_two(2 * STEP)).contains(&fraction.abs()) {
            return Self { fraction, exponent: 0 };
        }
        Self::from(left).times(Self::from(right))
    }

    /// The same value with its fraction between 2^-STEP and 2^STEP.
    fn normalized(mut self) -> Self {
        if self.fraction == 0.0 || !self.fraction.is_finite() {
            return Self { exponent: 0, ..self };
        }
        while !(power_of_two(-STEP)..power_of_two(STEP)).contains(&self.fraction.abs()) {
            let step = if self.fraction.abs() > 1.0 { STEP } else { -STEP };
            self = Self { fraction: self.fraction * power_of_two(-step), exponent: self.exponent + step };
        }
        self
    }

    pub(crate) fn times(self, other: Self) -> Self {
        let (left, right) = (self.normalized(), other.normalized());
        Self { fraction: left.fraction * right.fraction, exponent: left.exponent + right.exponent }.normalized()
    }

    pub(crate) fn over(self, other: Self) -> Self {
        let (left, right) = (self.normalized(), other.normalized());
        Self { fraction: left.fraction / right.fraction, exponent: left.exponent - right.exponent }
    }

    pub(crate) fn sqrt(self) -> Self {
        let odd = self.normalized().exponent.rem_euclid(2 * STEP);
        let Self { fraction, exponent } = self.normalized();
        Self { fraction: (fraction * power_of_two(odd)).sqrt(), exponent: (exponent - odd) / 2 }
    }

    pub(crate) fn is_zero(self) -> bool {
        self.fraction == 0.0
    }

    pub(crate) fn to_f64(self) -> f64 {
        self.scaled_to(0)
    }

    fn scaled_to(self, exponent: i32) -> f64 {
        let steps = (self.exponent - exponent) / STEP;
        (0..steps.abs()).fold(self.fraction, |value, _| value * power_of_two(STEP * steps.signum()))
    }
}

impl From<f64> for WideFloat {
    fn from(fraction: f64) -> Self {
        Self { fraction, exponent: 0 }.normalized()
    }
}

impl std::ops::AddAssign for WideFloat {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        if self.exponent == other.exponent {
            self.fraction += other.fraction;
        } else if self.is_zero() {
            *self = other;
        } else if !other.is_zero() {
            let (left, right) = (self.normalized(), other.normalized());
            let exponent = left.exponent.max(right.exponent);
            *self = Self { fraction: left.scaled_to(exponent) + right.scaled_to(exponent), exponent };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_norm_is_right_at_any_scale() {
        for scale in [5e-324, 1e-200, 1.0, 1e200, 1e307] {
            let mut squares = WideFloat::product(3.0 * scale, 3.0 * scale);
            squares += WideFloat::product(0.0, scale);
            squares += WideFloat::product(4.0 * scale, 4.0 * scale);
            assert!((squares.sqrt().to_f64() / scale - 5.0).abs() < 1e-14, "{scale}");
        }
    }
}
