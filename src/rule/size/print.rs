//! A size as Python source that has the same value.

use std::fmt::{self, Display, Formatter};

use super::{AtomKind, Size, Term};
use crate::words::comma_list;

impl Display for Size {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if let Some(quotient) = self.as_one_quotient() {
            return quotient.fmt(f);
        }
        let mut summands: Vec<Term> = self.summands().collect();
        if summands.is_empty() {
            return f.write_str("0");
        }
        // `W - KW` and `5 - N` read better than a leading minus.
        if let Some(positive) = summands.iter().position(|term| term.coefficient > 0) {
            summands[..=positive].rotate_right(1);
        }
        for (position, term) in summands.iter().enumerate() {
            let sign = match (position, term.coefficient < 0) {
                (0, false) => "",
                (0, true) => "-",
                (_, false) => " + ",
                (_, true) => " - ",
            };
            f.write_str(sign)?;
            term.write_magnitude(f, sign == "-")?;
        }
        Ok(())
    }
}

impl Size {
    /// `(H + 1) // 2 - 1` as `(H - 1) // 2`. A bare numerator stays bare, as in `N // 2 + 1`.
    fn as_one_quotient(&self) -> Option<AtomKind> {
        let AtomKind::Quotient([numerator, divisor]) = self.offset_atom()? else { return None };
        if self.constant == 0 || numerator.constant == 0 {
            return None;
        }
        let numerator = numerator.plus(&divisor.as_constant()?.checked_mul(self.constant)?.into()).ok()?;
        Some(AtomKind::Quotient([numerator, divisor.clone()]))
    }
}

impl Term {
    /// A leading minus binds tighter than `//`, so after one even a lone quotient needs brackets.
    fn write_magnitude(&self, f: &mut Formatter<'_>, follows_unary_minus: bool) -> fmt::Result {
        let magnitude = self.coefficient.unsigned_abs();
        let shows_coefficient = magnitude != 1 || self.factors.is_empty();
        if shows_coefficient {
            write!(f, "{magnitude}")?;
        }
        let stands_alone = !shows_coefficient && !follows_unary_minus && self.factors.len() == 1;
        for (position, atom) in self.factors.iter().enumerate() {
            if shows_coefficient || position > 0 {
                f.write_str(" * ")?;
            }
            write_operand(f, &atom.kind, atom.kind.is_division() && !stands_alone)?;
        }
        Ok(())
    }
}

impl AtomKind {
    fn is_division(&self) -> bool {
        matches!(self, Self::Quotient(_) | Self::Remainder(_))
    }
}

impl Display for AtomKind {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Product(fold) => write!(f, "prod({fold})"),
            Self::Rank(fold) => write!(f, "len({fold})"),
            Self::Axis(prefix, index) => write!(f, "{}[{index}]", prefix.name),
            Self::Symbol { name, .. } => f.write_str(name),
            Self::Quotient(pair) => write_division(f, pair, " // "),
            Self::Remainder(pair) => write_division(f, pair, " % "),
            Self::Min(sizes) => write!(f, "min({})", comma_list(sizes)),
            Self::Max(sizes) => write!(f, "max({})", comma_list(sizes)),
            Self::Broadcast(sizes) => write!(f, "broadcast({})", comma_list(sizes)),
        }
    }
}

fn write_division(f: &mut Formatter<'_>, [numerator, divisor]: &[Size; 2], operator: &str) -> fmt::Result {
    write_operand(f, numerator, numerator.summands().count() > 1)?;
    f.write_str(operator)?;
    let is_simple = divisor.terms.is_none() || divisor.as_atom().is_some_and(|atom| !atom.is_division());
    write_operand(f, divisor, !is_simple)
}

fn write_operand(f: &mut Formatter<'_>, operand: &impl Display, needs_brackets: bool) -> fmt::Result {
    if needs_brackets { write!(f, "({operand})") } else { operand.fmt(f) }
}
