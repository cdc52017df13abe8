//! What `run` reports of the smallest case that fails.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::OutputReport;
use crate::diagnostic::Reason;

/// The arguments of one call.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct CallSummary {
    /// The `shape` and the `dtype` of each input, and of each member of a list.
    pub inputs: Map<String, Value>,
    pub attrs: Map<String, Value>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct ShrunkCase {
    pub op: String,
    /// `OP/shrunk`.
    pub case: String,
    /// The inputs and the attributes, in words.
    pub title: String,
    #[serde(flatten)]
    pub call: CallSummary,
    pub reason: Option<Reason>,
    /// What holds for every failing case, and for no passing case with ordinary values.
    pub pattern: Option<String>,
    /// The title of a case that is one smaller on an axis, and passes.
    pub passing_neighbour: Option<String>,
    /// How often the kernel was started in the search.
    pub launches: u64,
    /// Where the case was saved.
    pub folder: Option<String>,
    /// The command that runs the saved case again.
    pub repeat_command: Option<String>,
    /// The verdicts on this case. The run's summary does not count them.
    pub outputs: Vec<OutputReport>,
}

impl ShrunkCase {
    /// Of all its inputs together.
    pub(crate) fn elements(&self) -> u64 {
        let shapes = self.call.inputs.values().filter_map(|input| input["shape"].as_array());
        let counts = shapes.map(|shape| shape.iter().filter_map(Value::as_u64).fold(1, u64::saturating_mul));
        counts.fold(0, u64::saturating_add)
    }
}
