//! The worst mismatches of a scan, in fixed memory.

use std::cmp::Ordering;

use super::Distance;
use crate::dtype::Scalar;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Miss {
    pub position: u64,
    pub actual: Scalar,
    pub golden: Scalar,
    /// `None` for a non-finite mismatch.
    pub distance: Option<Distance>,
}

impl Miss {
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
pub(crate) struct Worst {
    most: usize,
    /// Up to twice `most`, so that sorting is rare.
    misses: Vec<Miss>,
    /// The last to make the list when it was last cut.
    cutoff: Option<Miss>,
}

impl Worst {
    pub(super) fn new(most: usize) -> Self {
        Self { most, ..Self::default() }
    }

    pub(super) fn offer(&mut self, miss: Miss) {
        if self.most > 0 && self.cutoff.is_none_or(|cutoff| miss.rank(&cutoff).is_lt()) {
            self.misses.push(miss);
            if self.misses.len() >= if self.cutoff.is_some() { 2 * self.most } else { self.most } {
                self.cut();
            }
        }
    }

    fn cut(&mut self) {
        self.misses.sort_unstable_by(Miss::rank);
        self.misses.truncate(self.most);
        self.cutoff = self.misses.last().copied().filter(|_| self.misses.len() == self.most);
    }

    /// A later element can make the list only with a distance above this.
    pub(super) fn distance_to_beat(&self) -> f64 {
        match self.cutoff {
            None if self.most > 0 => -1.0,
            cutoff => cutoff.and_then(|miss| miss.distance).map_or(f64::INFINITY, |distance| distance.value),
        }
    }

    /// Whether a later non-finite mismatch could still make the list.
    pub(super) fn wants_nonfinite(&self) -> bool {
        self.most > 0 && self.cutoff.is_none_or(|miss| miss.distance.is_some())
    }

    pub(super) fn merge(&mut self, other: Self) {
        self.most = self.most.max(other.most);
        self.misses.extend(other.misses);
        self.cut();
    }

    pub(crate) fn sorted(&self) -> Vec<Miss> {
        let mut worst = self.clone();
        worst.cut();
        worst.misses
    }
}
