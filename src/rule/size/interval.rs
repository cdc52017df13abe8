//! The range of values that a size can have.

/// Ends beyond this count as unbounded, which leaves room to add two of them.
const MAX_FINITE: i128 = 1 << 80;
const UNBOUNDED: i128 = 1 << 120;

/// An inclusive range that holds every value of an expression, and possibly more.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Interval {
    pub low: i128,
    pub high: i128,
}

impl Interval {
    pub(crate) const ANY: Self = Self { low: -UNBOUNDED, high: UNBOUNDED };
    pub(crate) const SIZES: Self = Self { low: 0, high: UNBOUNDED };

    pub(crate) fn new(low: i128, high: i128) -> Self {
        Self {
            low: if low < -MAX_FINITE { -UNBOUNDED } else { low.min(MAX_FINITE) },
            high: if high > MAX_FINITE { UNBOUNDED } else { high.max(-MAX_FINITE) },
        }
    }

    pub(super) fn point(value: i64) -> Self {
        Self { low: value.into(), high: value.into() }
    }

    pub(crate) fn contains(self, value: impl Into<i128>) -> bool {
        (self.low..=self.high).contains(&value.into())
    }

    pub(crate) fn only_value(self) -> Option<i64> {
        i64::try_from(self.low).ok().filter(|_| self.low == self.high)
    }

    pub(super) fn plus(self, other: Self) -> Self {
        Self::new(self.low + other.low, self.high + other.high)
    }

    pub(super) fn times(self, other: Self) -> Self {
        Self::over_corners(self, other, i128::saturating_mul)
    }

    pub(super) fn floor_div(self, divisor: Self) -> Self {
        if divisor.low < 0 {
            let magnitude = self.high.abs().max(self.low.abs());
            return Self::new(-magnitude, magnitude);
        }
        // A divisor of 0 gives no value at all.
        let positive = Self::new(divisor.low.max(1), divisor.high.max(1));
        Self::over_corners(
            self,
            positive,
            |end, divisor| if end.abs() == UNBOUNDED { end } else { end.div_euclid(divisor) },
        )
    }

    pub(super) fn remainders_of(divisor: Self) -> Self {
        Self::new((divisor.low + 1).min(0), (divisor.high - 1).max(0))
    }

    pub(super) fn minimum(self, other: Self) -> Self {
        Self::new(self.low.min(other.low), self.high.min(other.high))
    }

    pub(super) fn maximum(self, other: Self) -> Self {
        Self::new(self.low.max(other.low), self.high.max(other.high))
    }

    pub(super) fn hull(self, other: Self) -> Self {
        Self::new(self.low.min(other.low), self.high.max(other.high))
    }

    fn over_corners(left: Self, right: Self, operation: impl Fn(i128, i128) -> i128) -> Self {
        let corners = [(left.low, right.low), (left.low, right.high), (left.high, right.low), (left.high, right.high)];
        let values = corners.map(|(left, right)| operation(left, right));
        Self::new(values.into_iter().fold(i128::MAX, i128::min), values.into_iter().fold(i128::MIN, i128::max))
    }
}
