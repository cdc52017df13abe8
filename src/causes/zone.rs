//! Sets of positions that a kernel's loops could leave wrong.

use std::ops::Range;

use crate::tensor::{element_count, row_major_strides};
use crate::words::bracketed;

/// An axis, or the flat order.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Direction {
    pub axis: Option<usize>,
    pub size: u64,
    pub stride: u64,
}

impl Direction {
    pub(super) fn all(shape: &[u64]) -> Vec<Self> {
        let axes = shape.iter().zip(row_major_strides(shape)).enumerate();
        let flat = Self { axis: None, size: element_count(shape), stride: 1 };
        axes.map(|(axis, (&size, stride))| Self { axis: Some(axis), size, stride }).chain([flat]).collect()
    }

    pub(super) fn coordinate(self, position: u64) -> u64 {
        position / self.stride % self.size
    }

    /// The position that differs from this one only in having this coordinate.
    pub(super) fn moved_to(self, position: u64, coordinate: u64) -> u64 {
        position - self.coordinate(position) * self.stride + coordinate * self.stride
    }
}

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Pattern {
    Spans(Vec<Range<u64>>),
    /// These spans of every period.
    Repeating(u64, Vec<Range<u64>>),
}

/// The positions whose coordinate in one direction follows a pattern.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Stripe {
    pub direction: Direction,
    pub pattern: Pattern,
}

impl Stripe {
    pub(super) fn span(direction: Direction, span: Range<u64>) -> Self {
        Self { direction, pattern: Pattern::Spans(vec![span]) }
    }

    fn period_and_spans(&self) -> (u64, &[Range<u64>]) {
        match &self.pattern {
            Pattern::Spans(spans) => (self.direction.size, spans),
            Pattern::Repeating(period, spans) => (*period, spans),
        }
    }

    pub(super) fn spans(&self) -> &[Range<u64>] {
        self.period_and_spans().1
    }

    /// The coordinates within a period at which it starts or ends, other than the ends of its direction.
    pub(super) fn edges(&self) -> impl Iterator<Item = u64> {
        let ends = self.spans().iter().flat_map(|span| [span.start, span.end]);
        ends.filter(|&end| end > 0 && end < self.period_and_spans().0)
    }

    /// How many coordinates lie between a position and one of [`Self::edges`].
    pub(super) fn distance_to(&self, edge: u64, position: u64) -> u64 {
        let coordinate = self.direction.coordinate(position) % self.period_and_spans().0;
        coordinate.checked_sub(edge).unwrap_or_else(|| edge - 1 - coordinate)
    }

    pub(super) fn contains(&self, position: u64) -> bool {
        let (period, spans) = self.period_and_spans();
        spans.iter().any(|span| span.contains(&(self.direction.coordinate(position) % period)))
    }

    fn share(&self) -> f64 {
        let (period, spans) = self.period_and_spans();
        spans.iter().map(|span| span.end - span.start).sum::<u64>() as f64 / period as f64
    }

    /// Sets the flags of its positions from `start` on, and clears the others.
    fn fill(&self, start: u64, flags: &mut [bool]) {
        let (Direction { size, stride, .. }, (period, spans)) = (self.direction, self.period_and_spans());
        let (lap_length, end) = (size * stride, start + flags.len() as u64);
        flags.fill(false);
        for lap in (start - start % lap_length..end).step_by(lap_length as usize) {
            let first_cycle = lap + start.saturating_sub(lap) / (period * stride) * period * stride;
            let lap_end = end.min(lap + lap_length);
            for cycle in (first_cycle..lap_end).step_by((period * stride) as usize) {
                let place = |coordinate: u64| ((cycle + coordinate * stride).clamp(start, lap_end) - start) as usize;
                spans.iter().for_each(|span| flags[place(span.start)..place(span.end)].fill(true));
            }
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Zone {
    Intersection(Vec<Stripe>),
    Union(Vec<Stripe>),
}

impl Zone {
    pub(super) fn contains(&self, position: u64) -> bool {
        match self {
            Self::Intersection(stripes) => stripes.iter().all(|stripe| stripe.contains(position)),
            Self::Union(stripes) => stripes.iter().any(|stripe| stripe.contains(position)),
        }
    }

    pub(super) fn stripes(&self) -> &[Stripe] {
        let (Self::Intersection(stripes) | Self::Union(stripes)) = self;
        stripes
    }

    /// Whether a position is inside the zone, or outside it, because of this one of its stripes.
    pub(super) fn borders_on(&self, stripe: &Stripe, position: u64, is_inside: bool) -> bool {
        let mut others = self.stripes().iter().filter(|other| *other != stripe);
        stripe.contains(position) == is_inside
            && others.all(|other| other.contains(position) == matches!(self, Self::Intersection(_)))
    }

    /// Whether it is the same in each stretch of this many positions.
    pub(super) fn repeats_every(&self, length: u64) -> bool {
        self.stripes().iter().all(|stripe| {
            let (Direction { size, stride, .. }, period) = (stripe.direction, stripe.period_and_spans().0);
            length.is_multiple_of(size * stride)
                || size.is_multiple_of(period) && length.is_multiple_of(period * stride)
        })
    }

    /// About what share of all positions it holds.
    pub(super) fn share(&self) -> f64 {
        match self {
            Self::Intersection(stripes) => stripes.iter().map(Stripe::share).product(),
            Self::Union(stripes) => 1.0 - stripes.iter().map(|stripe| 1.0 - stripe.share()).product::<f64>(),
        }
    }

    pub(super) fn fill(&self, start: u64, flags: &mut [bool]) {
        let stripes = self.stripes();
        stripes[0].fill(start, flags);
        for stripe in &stripes[1..] {
            let mut other = vec![false; flags.len()];
            stripe.fill(start, &mut other);
            let is_union = matches!(self, Self::Union(_));
            flags
                .iter_mut()
                .zip(other)
                .for_each(|(flag, other)| *flag = if is_union { *flag | other } else { *flag & other });
        }
    }
}

/// `32:48`, `960:` or `7`.
pub(super) fn slice_text(span: &Range<u64>, size: u64) -> String {
    match (span.start, span.end) {
        (0, end) if end == size => ":".to_owned(),
        (start, end) if end == size => format!("{start}:"),
        (start, end) if end == start + 1 => start.to_string(),
        (0, end) => format!(":{end}"),
        (start, end) => format!("{start}:{end}"),
    }
}

/// `[:, 960:]`, or `flat[960:]`.
pub(super) fn index_text(direction: Direction, slice: &str, rank: usize) -> String {
    match direction.axis {
        Some(own) => bracketed((0..rank).map(|axis| if axis == own { slice } else { ":" })),
        None => format!("flat[{slice}]"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn filling_a_block_agrees_with_asking_each_position() {
        let directions = Direction::all(&[5, 7, 11]);
        let stripes = directions.into_iter().flat_map(|direction| {
            [Stripe::span(direction, 2..4), Stripe { direction, pattern: Pattern::Repeating(3, vec![0..1, 2..3]) }]
        });
        for stripe in stripes {
            let mut flags = [false; 200];
            stripe.fill(93, &mut flags);
            assert!((0..200).all(|at| flags[at] == stripe.contains(93 + at as u64)), "{stripe:?}");
        }
    }
}
