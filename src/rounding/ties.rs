//! Indices from a sort or a search. Where keys tie within their errors, a kernel may choose any of them.

use std::collections::{HashMap, HashSet};

use crate::diagnostic::Result;
use crate::tensor::Tensor;

/// What the indices in a result were chosen by.
#[derive(Clone)]
pub(crate) struct Ranking {
    /// A row for each lane that was sorted or searched.
    pub keys: Tensor<'static>,
    /// For each element of the result, the number of its lane from 1. It is 0 for an element that is no such index.
    pub lanes: Tensor<'static>,
    /// Equal keys must keep their order.
    pub is_stable: bool,
}

/// The elements in which a kernel has chosen another index than the reference.
pub(super) struct Choices {
    /// Each element's lane, its index in the reference and its index in the output.
    elements: Vec<(u64, f64, f64)>,
    others: Vec<Choice>,
    samples: usize,
}

struct Choice {
    position: usize,
    /// Where the reference's key and the kernel's lie.
    keys: [u64; 2],
    difference: f64,
    is_open: bool,
    /// The sum of the squared errors of `difference`.
    squares: f64,
}

impl Choices {
    pub(super) fn new(ranking: &Ranking, truth: &[f64], actual: &[f64]) -> Result<Self> {
        let length = ranking.keys.shape.last().copied().unwrap_or(1);
        let lanes = ranking.lanes.floats_at(0, truth.len())?;
        let elements: Vec<_> = (0..truth.len()).map(|at| (lanes[at] as u64, truth[at], actual[at])).collect();
        let mut others = Vec::new();
        for (position, &(lane, ours, theirs)) in elements.iter().enumerate() {
            let is_index = |index: f64| index.fract() == 0.0 && (0.0..length as f64).contains(&index);
            if lane > 0 && theirs != ours && is_index(ours) && is_index(theirs) {
                let keys = [ours, theirs].map(|index| (lane - 1) * length + index as u64);
                let [ours, theirs] = [ranking.keys.values_at(keys[0], 1)?[0], ranking.keys.values_at(keys[1], 1)?[0]];
                let is_open = ours.same_value(theirs) && !ranking.is_stable;
                others.push(Choice {
                    position,
                    keys,
                    difference: ours.to_f64() - theirs.to_f64(),
                    is_open,
                    squares: 0.0,
                });
            }
        }
        Ok(Self { elements, others, samples: 0 })
    }

    pub(super) fn is_index(&self, position: usize) -> bool {
        self.elements[position].0 > 0
    }

    pub(super) fn add(&mut self, sample: &Ranking) -> Result<()> {
        let keys = sample.keys.floats_at(0, sample.keys.len() as usize)?;
        for choice in &mut self.others {
            let [ours, theirs] = choice.keys.map(|at| keys.get(at as usize).copied().unwrap_or(f64::NAN));
            choice.squares += (ours - theirs - choice.difference).powi(2);
        }
        self.samples += 1;
        Ok(())
    }

    /// The positions at which the kernel's index is just as right. If a lane gives one index for two ranks, none of
    /// its indices is.
    pub(super) fn accepted(&self, sigmas: f64) -> Vec<usize> {
        let is_tie = |choice: &&Choice| {
            let spread = sigmas * (choice.squares / self.samples as f64).sqrt();
            choice.is_open || spread > 0.0 && spread.is_finite() && choice.difference.abs() <= spread
        };
        let mut tied: Vec<usize> = self.others.iter().filter(is_tie).map(|choice| choice.position).collect();
        let lanes: HashSet<u64> = tied.iter().map(|&at| self.elements[at].0).collect();
        let (mut ranks, mut repeating) = (HashMap::new(), HashSet::new());
        for &(lane, ours, theirs) in self.elements.iter().filter(|element| lanes.contains(&element.0)) {
            if *ranks.entry((lane, theirs.to_bits())).or_insert(ours) != ours {
                repeating.insert(lane);
            }
        }
        tied.retain(|&at| !repeating.contains(&self.elements[at].0));
        tied
    }
}
