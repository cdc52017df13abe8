//! The worst mismatches of a scan, in fixed memory.

use std::cmp::Ordering;

use super::Distance;
use crate::dtype::Scalar;

#[derive(Debug, Clone, Copy)]
pub(crate) struct ComparedElement {
    pub position: u64,
    pub actual: Scalar,
    pub golden: Scalar,
    /// `None` for a non-finite mismatch.
    pub distance: Option<Distance>,
}

impl ComparedElement {
    /// Non-finite ones first, then by falling distance, then by position.
    pub(super) fn rank(&self, other: &Self) -> Ordering {
        let by_distance = match (self.distance, other.distance) {
            (Some(own), Some(other)) => other.partial_cmp(&own).unwrap_or(Ordering::Equal),
            (own, other) => own.is_some().cmp(&other.is_some()),
        };
        by_distance.then(self.position.cmp(&other.position))
    }
}

#[derive(Debug, Clone, Default)]
pub(crate) struct WorstElements {
    capacity: usize,
    /// Up to twice `capacity`, so that sorting is rare.
    elements: Vec<ComparedElement>,
    /// The last to make the list when it was last cut.
    cutoff: Option<ComparedElement>,
    /// A distance that enough elements of other parts are known to be above.
    beaten_elsewhere: Option<f64>,
}

impl WorstElements {
    pub(super) fn new(capacity: usize) -> Self {
        Self { capacity, ..Self::default() }
    }

    /// An empty list for another part of the same scan, which skips what could not make this one.
    pub(super) fn for_another_part(&self) -> Self {
        // An equal distance still wins if it comes earlier.
        let beaten_elsewhere = self.cutoff.map(|_| self.distance_to_beat().next_down());
        Self { beaten_elsewhere, ..Self::new(self.capacity) }
    }

    pub(super) fn offer(&mut self, element: ComparedElement) {
        if self.capacity > 0 && self.cutoff.is_none_or(|cutoff| element.rank(&cutoff).is_lt()) {
            self.elements.push(element);
            if self.elements.len() >= if self.cutoff.is_some() { 2 * self.capacity } else { self.capacity } {
                self.cut();
            }
        }
    }

    fn cut(&mut self) {
        self.elements.sort_unstable_by(ComparedElement::rank);
        self.elements.truncate(self.capacity);
        self.cutoff = self.elements.last().copied().filter(|_| self.elements.len() == self.capacity);
    }

    /// A later element can make the list only with a distance above this.
    pub(super) fn distance_to_beat(&self) -> f64 {
        let own = match self.cutoff {
            None if self.capacity > 0 => -1.0,
            cutoff => cutoff.and_then(|element| element.distance).map_or(f64::INFINITY, |distance| distance.value),
        };
        own.max(self.beaten_elsewhere.unwrap_or(own))
    }

    /// Whether a later non-finite mismatch could still make the list.
    pub(super) fn wants_nonfinite(&self) -> bool {
        self.capacity > 0 && self.cutoff.is_none_or(|element| element.distance.is_some())
    }

    pub(super) fn merge(&mut self, other: Self) {
        self.capacity = self.capacity.max(other.capacity);
        self.elements.extend(other.elements);
        self.cut();
    }

    pub(crate) fn sorted(&self) -> Vec<ComparedElement> {
        let mut worst = self.clone();
        worst.cut();
        worst.elements
    }
}
