//! A cause, as a report gives it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::offer::Offer;
use crate::compare::standards::Param;

/// What the kernel probably did wrong.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Cause {
    /// Such as `tail` or `transposed`.
    pub kind: String,
    /// How many mismatches lie in the named region, or vanish once the named transform is undone.
    pub explains: u64,
    /// The cause in the kernel author's terms.
    pub message: String,
    /// If rounding explains the failure, the parameters under which the output would pass, with `standard` if that changes.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub suggested_params: BTreeMap<String, Param>,
}

impl Cause {
    pub(super) fn new(kind: &str, explains: u64, message: String) -> Self {
        Self { kind: kind.to_owned(), explains, message, suggested_params: BTreeMap::new() }
    }

    /// Whether it says which elements are wrong only in vague terms.
    pub(crate) fn lacks_a_place(&self) -> bool {
        matches!(
            self.kind.as_str(),
            "special_values" | "scattered_rows" | "value_dependent" | "missing_terms" | "extra_terms"
        )
    }

    /// Whether a changed reference gave the whole output. The others are guesses from a pattern.
    pub(crate) fn is_proved(&self) -> bool {
        matches!(self.kind.as_str(), "partial_reduction" | "input_changed" | "input_misread")
    }

    /// Keeps what the data shows. The words after "as if" are a guess, which has no place beside experiments.
    pub(crate) fn drop_usual_reason(&mut self) {
        if let Some(start) = self.message.find(", as if ") {
            let end = self.message[start..].find("; ").map_or(self.message.len(), |length| start + length);
            self.message.replace_range(start..end, "");
        }
    }

    pub(crate) fn is_about_a_region(&self) -> bool {
        matches!(self.kind.as_str(), "unwritten" | "tail" | "block" | "border" | "periodic")
    }

    pub(crate) fn is_about_range(&self) -> bool {
        matches!(self.kind.as_str(), "saturation" | "flush_to_zero" | "narrow_intermediate")
    }

    pub(crate) fn is_about_precision(&self) -> bool {
        self.kind == "low_precision"
    }

    pub(super) fn offering(self, offer: Offer) -> Self {
        Self { suggested_params: offer.0.into_iter().map(|(name, value)| (name.to_owned(), value)).collect(), ..self }
    }
}
