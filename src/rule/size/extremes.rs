//! Sizes that are one of their operands: `min`, `max`, `abs` and a broadcast.

use super::{Checked, Form, Interval, Size};

impl Size {
    pub(in crate::rule) fn least(&self, other: &Self) -> Checked {
        let operands = |size: &Self| match size.as_atom() {
            Some(Form::Min(operands)) => operands.clone(),
            _ => vec![size.clone()],
        };
        let kept = contenders([operands(self), operands(other)], |size, rival| size.lead_over(rival).high <= 0);
        Self::one_of(kept, Form::Min, Interval::least)
    }

    pub(in crate::rule) fn greatest(&self, other: &Self) -> Checked {
        let operands = |size: &Self| match size.as_atom() {
            Some(Form::Max(operands)) => operands.clone(),
            _ => vec![size.clone()],
        };
        let kept = contenders([operands(self), operands(other)], |size, rival| size.lead_over(rival).low >= 0);
        Self::one_of(kept, Form::Max, Interval::greatest)
    }

    pub(in crate::rule) fn magnitude(&self) -> Checked {
        self.greatest(&self.negated()?)
    }

    /// `None` if the two can never broadcast.
    pub(in crate::rule) fn broadcast(&self, other: &Self) -> Option<Checked> {
        let stretches_to = |size: &Self, constant: i64| size.range().contains(1) || size.range().contains(constant);
        let kept = match (self.as_constant(), other.as_constant()) {
            _ if self == other || other.range().only_value() == Some(1) => self,
            _ if self.range().only_value() == Some(1) => other,
            (Some(constant), _) => stretches_to(other, constant).then_some(self)?,
            (_, Some(constant)) => stretches_to(self, constant).then_some(other)?,
            (None, None) => {
                let operands = |size: &Self| match size.as_atom() {
                    Some(Form::Broadcast(operands)) => operands.clone(),
                    _ => vec![size.clone()],
                };
                let distinct = contenders([operands(self), operands(other)], Self::eq);
                return Some(Self::one_of(distinct, Form::Broadcast, Interval::hull));
            }
        };
        Some(Ok(kept.clone()))
    }

    fn one_of(mut sizes: Vec<Self>, form: fn(Vec<Self>) -> Form, join: fn(Interval, Interval) -> Interval) -> Checked {
        if let [only] = &sizes[..] {
            return Ok(only.clone());
        }
        // Constants last, as in `max(N, 1)`.
        sizes.sort_by(|left, right| (left.terms.is_none(), left).cmp(&(right.terms.is_none(), right)));
        let range = sizes.iter().map(Self::range).reduce(join).unwrap_or(Interval::ANY);
        Self::compound(form(sizes), range)
    }
}

/// The sizes of both groups that no other is known to beat.
fn contenders([mut kept, more]: [Vec<Size>; 2], beats: impl Fn(&Size, &Size) -> bool) -> Vec<Size> {
    for size in more {
        if !kept.iter().any(|rival| beats(rival, &size)) {
            kept.retain(|rival| !beats(&size, rival));
            kept.push(size);
        }
    }
    kept
}
