//! `//` and `%`, which round down as in Python. Each rewrite holds for every sign and any divisor but 0.

use super::{ArithmeticError, ArithmeticResult, AtomKind, Interval, Size, Term};

pub(super) fn gcd(mut left: u64, mut right: u64) -> u64 {
    while right != 0 {
        (left, right) = (right, left % right);
    }
    left
}

impl Size {
    pub(in crate::rule) fn floor_div(&self, divisor: &Self) -> ArithmeticResult {
        if let Some((left, right)) = self.as_constant().zip(divisor.as_constant()) {
            let (quotient, _) = divide_integers(left, right)?;
            return i64::try_from(quotient).map(Self::from).map_err(|_| ArithmeticError::Overflow);
        }
        if divisor.as_constant().is_some_and(|divisor| divisor < 0) {
            return self.negated()?.floor_div(&divisor.negated()?);
        }
        let (whole, rest) = self.split(divisor)?;
        let fraction = match divisor.as_constant() {
            _ if rest.as_constant() == Some(0) => rest,
            Some(divisor) => rest.fraction_of(divisor)?,
            None => rest.quotient_atom(divisor.clone())?,
        };
        whole.plus(&fraction)
    }

    pub(in crate::rule) fn modulo(&self, divisor: &Self) -> ArithmeticResult {
        if let Some((left, right)) = self.as_constant().zip(divisor.as_constant()) {
            return divide_integers(left, right).map(|(_, remainder)| remainder.into());
        }
        let (_, rest) = self.split(divisor)?;
        let is_below_divisor = rest.range().low >= 0 && rest.difference_range(divisor).high < 0;
        if rest.as_constant() == Some(0) || is_below_divisor {
            return Ok(rest);
        }
        match rest.as_constant().and(divisor.as_constant()) {
            Some(_) => rest.modulo(divisor),
            None => {
                Self::compound(AtomKind::Remainder([rest, divisor.clone()]), Interval::remainders_of(divisor.range()))
            }
        }
    }

    /// `(whole, rest)` with `self == whole * divisor + rest`, where `whole` takes the terms that divide exactly.
    fn split(&self, divisor: &Self) -> ArithmeticResult<(Self, Self)> {
        let leading = divisor.summands().next().ok_or(ArithmeticError::DivisionByZero)?;
        let mut whole = Self::from_terms(self.summands().filter_map(|term| term.divided_by(&leading)))?;
        if let Some(divisor) = divisor.as_constant().filter(|&divisor| divisor > 0) {
            whole.constant = self.constant.div_euclid(divisor);
        }
        let rest = self.minus(&whole.times(divisor)?)?;
        // If the divisor is a sum, dividing only some terms would make the rest longer.
        let is_simpler = divisor.summands().count() == 1 || rest.as_constant().is_some();
        Ok(if is_simpler { (whole, rest) } else { (Self::from(0), self.clone()) })
    }

    /// `self // divisor`, where the divisor is positive and divides no term.
    fn fraction_of(&self, divisor: i64) -> ArithmeticResult {
        if self.terms.is_none() {
            return Ok(Self::from(self.constant.div_euclid(divisor)));
        }
        // a // d == -((-a + d - 1) // d), which turns the idiom -(-N // d) into a plain quotient.
        if self.terms().iter().all(|term| term.coefficient < 0) {
            return Self::from(divisor - 1).minus(self)?.floor_div(&divisor.into())?.negated();
        }
        // (g * a + k) // (g * d) == (a + k // g) // d
        let coefficients = self.terms().iter().map(|term| term.coefficient.unsigned_abs());
        let common = coefficients.fold(divisor.unsigned_abs(), gcd) as i64;
        if common > 1 {
            return self.split(&common.into())?.0.floor_div(&(divisor / common).into());
        }
        // (a // c + k) // d == (a + k * c) // (c * d)
        if let Some(AtomKind::Quotient([inner, inner_divisor])) = self.offset_atom()
            && inner_divisor.as_constant().is_some()
            && let Ok(both) = inner_divisor.times(&divisor.into())
        {
            return inner.plus(&inner_divisor.times(&self.constant.into())?)?.floor_div(&both);
        }
        self.clone().quotient_atom(divisor.into())
    }

    fn quotient_atom(self, divisor: Self) -> ArithmeticResult {
        let range = self.range().floor_div(divisor.range());
        Self::compound(AtomKind::Quotient([self, divisor]), range)
    }
}

impl Term {
    fn divided_by(mut self, divisor: &Self) -> Option<Self> {
        for factor in &divisor.factors {
            let position = self.factors.iter().position(|own| own == factor)?;
            self.factors.remove(position);
        }
        (self.coefficient.checked_rem(divisor.coefficient)? == 0)
            .then(|| Self { factors: self.factors, coefficient: self.coefficient / divisor.coefficient })
    }
}

fn divide_integers(left: i64, right: i64) -> ArithmeticResult<(i128, i64)> {
    let (left, right) = (i128::from(left), i128::from(right));
    let quotient = (left * right.signum()).checked_div_euclid(right.abs()).ok_or(ArithmeticError::DivisionByZero)?;
    Ok((quotient, (left - quotient * right) as i64))
}
