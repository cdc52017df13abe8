//! Floats that depend on a symbol, such as `H / 2`, kept as exact fractions so that `ceil` and `floor` can undo them.
//!
//! A fraction stands in for a float only while rounding cannot carry the float across an integer. For sizes that
//! a tensor can have, that holds for exact values, for one division of exact values, and for such a quotient plus an
//! exact value. Anything else has no ratio.

use crate::rule::size::{ArithmeticResult, Size};
use crate::rule::syntax::Operator;

/// A float constant counts as exact if it is a modest multiple of one over this.
const MAX_EXACT_DENOMINATOR: i64 = 1 << 12;

#[derive(Debug, Clone)]
pub(super) struct Ratio {
    pub numerator: Size,
    /// Never negative.
    pub denominator: Size,
}

impl Ratio {
    pub(super) fn whole(numerator: Size) -> Self {
        Self { numerator, denominator: 1.into() }
    }

    pub(super) fn from_float(value: f64) -> Option<Self> {
        let mut denominators = (0..=MAX_EXACT_DENOMINATOR.ilog2()).map(|power| 1i64 << power);
        let denominator = denominators.find(|&denominator| (value * denominator as f64).fract() == 0.0)?;
        let numerator = value * denominator as f64;
        (numerator.abs() <= f64::from(1 << 24))
            .then(|| Self { numerator: (numerator as i64).into(), denominator: denominator.into() })
    }

    /// Whether a float holds this value without rounding.
    fn is_exact(&self) -> bool {
        self.denominator.as_constant().is_some_and(|denominator| denominator.count_ones() == 1)
    }

    pub(super) fn operate(&self, operator: Operator, other: &Self) -> ArithmeticResult<Option<Self>> {
        let is_sum = matches!(operator, Operator::Add | Operator::Subtract);
        if !(self.is_exact() && other.is_exact() || is_sum && (self.is_exact() || other.is_exact())) {
            return Ok(None);
        }
        let (left, right) = (self.numerator.times(&other.denominator)?, other.numerator.times(&self.denominator)?);
        let common = self.denominator.times(&other.denominator)?;
        let (numerator, denominator) = match operator {
            Operator::Add => (left.plus(&right)?, common),
            Operator::Subtract => (left.minus(&right)?, common),
            Operator::Multiply => (self.numerator.times(&other.numerator)?, common),
            Operator::FloorDivide => (left.floor_div(&right)?, 1.into()),
            Operator::Modulo => (left.modulo(&right)?, common),
            Operator::Divide if right.range().low >= 0 => (left, right),
            Operator::Divide if right.range().high <= 0 => (left.negated()?, right.negated()?),
            Operator::Divide | Operator::Power => return Ok(None),
        };
        // Fails for a denominator of 0.
        Size::from(0).floor_div(&denominator)?;
        Ok(Some(Self { numerator, denominator }))
    }

    pub(super) fn floor(&self) -> ArithmeticResult {
        self.numerator.floor_div(&self.denominator)
    }

    pub(super) fn ceil(&self) -> ArithmeticResult {
        self.numerator.plus(&self.denominator)?.minus(&1.into())?.floor_div(&self.denominator)
    }

    /// Rounds towards zero, as `int` does.
    pub(super) fn truncate(&self) -> ArithmeticResult {
        let part = |numerator: Size| numerator.maximum(&0.into())?.floor_div(&self.denominator);
        match self.denominator.as_constant() {
            Some(1) => self.floor(),
            _ => part(self.numerator.clone())?.minus(&part(self.numerator.negated()?)?),
        }
    }
}
