//! Sizes that are one of their operands: `min`, `max`, `abs` and a broadcast.

use super::{ArithmeticResult, AtomKind, Interval, Size};

impl Size {
    pub(in crate::rule) fn minimum(&self, other: &Self) -> ArithmeticResult {
        let operands = |size: &Self| match size.as_atom() {
            Some(AtomKind::Min(operands)) => operands.clone(),
            _ => vec![size.clone()],
        };
        let kept = unbeaten([operands(self), operands(other)], |size, rival| size.difference_range(rival).high <= 0);
        Self::one_of(kept, AtomKind::Min, Interval::minimum)
    }

    pub(in crate::rule) fn maximum(&self, other: &Self) -> ArithmeticResult {
        let operands = |size: &Self| match size.as_atom() {
            Some(AtomKind::Max(operands)) => operands.clone(),
            _ => vec![size.clone()],
        };
        let kept = unbeaten([operands(self), operands(other)], |size, rival| size.difference_range(rival).low >= 0);
        Self::one_of(kept, AtomKind::Max, Interval::maximum)
    }

    pub(in crate::rule) fn abs(&self) -> ArithmeticResult {
        self.maximum(&self.negated()?)
    }

    /// `None` if the two can never broadcast.
    pub(in crate::rule) fn broadcast(&self, other: &Self) -> Option<ArithmeticResult> {
        let broadcasts_to = |size: &Self, constant: i64| size.range().contains(1) || size.range().contains(constant);
        let kept = match (self.as_constant(), other.as_constant()) {
            _ if self == other || other.range().only_value() == Some(1) => self,
            _ if self.range().only_value() == Some(1) => other,
            (Some(constant), _) => broadcasts_to(other, constant).then_some(self)?,
            (_, Some(constant)) => broadcasts_to(self, constant).then_some(other)?,
            (None, None) => {
                let operands = |size: &Self| match size.as_atom() {
                    Some(AtomKind::Broadcast(operands)) => operands.clone(),
                    _ => vec![size.clone()],
                };
                let distinct = unbeaten([operands(self), operands(other)], Self::eq);
                return Some(Self::one_of(distinct, AtomKind::Broadcast, Interval::hull));
            }
        };
        Some(Ok(kept.clone()))
    }

    fn one_of(
        mut sizes: Vec<Self>,
        kind: fn(Vec<Self>) -> AtomKind,
        join: fn(Interval, Interval) -> Interval,
    ) -> ArithmeticResult {
        if let [only] = &sizes[..] {
            return Ok(only.clone());
        }
        // Constants last, as in `max(N, 1)`.
        sizes.sort_by(|left, right| (left.terms.is_none(), left).cmp(&(right.terms.is_none(), right)));
        let range = sizes.iter().map(Self::range).reduce(join).unwrap_or(Interval::ANY);
        Self::compound(kind(sizes), range)
    }
}

/// Merges two groups of sizes, and drops each size that another is known to beat.
fn unbeaten([mut kept, more]: [Vec<Size>; 2], beats: impl Fn(&Size, &Size) -> bool) -> Vec<Size> {
    for size in more {
        if !kept.iter().any(|rival| beats(rival, &size)) {
            kept.retain(|rival| !beats(&size, rival));
            kept.push(size);
        }
    }
    kept
}
