//! What each probe of a run tried.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

/// By the probe's name.
pub(crate) type Coverage = BTreeMap<String, ProbeCoverage>;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct ProbeCoverage {
    pub pass: u64,
    pub fail: u64,
    pub refused: u64,
    /// How many cases were not tried, for each reason.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub left_out: BTreeMap<String, u64>,
    /// For a PyTorch reference: the least and the greatest of each size in the calls that got a verdict.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub sizes: BTreeMap<String, (u64, u64)>,
    /// For the sweep of an example: the arguments that had no values but the example's.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub constants: BTreeSet<String>,
    /// Why it made no call at all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skipped: Option<String>,
}

impl ProbeCoverage {
    pub(crate) fn calls(&self) -> u64 {
        self.pass + self.fail + self.refused
    }

    pub(crate) fn add_size(&mut self, name: &str, (least, greatest): (u64, u64)) {
        let known = self.sizes.entry(name.to_owned()).or_insert((least, greatest));
        *known = (known.0.min(least), known.1.max(greatest));
    }

    /// For another shard of the run, or another probe.
    pub(crate) fn add(&mut self, other: Self) {
        (self.pass, self.fail, self.refused) =
            (self.pass + other.pass, self.fail + other.fail, self.refused + other.refused);
        other.left_out.into_iter().for_each(|(why, count)| *self.left_out.entry(why).or_default() += count);
        other.sizes.iter().for_each(|(name, &range)| self.add_size(name, range));
        self.constants.extend(other.constants);
        self.skipped = self.skipped.take().or(other.skipped).filter(|_| self.calls() == 0);
    }
}
