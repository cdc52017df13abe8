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
    /// The sizes that the inputs of a PyTorch function were made from.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub sizes: Map<String, Value>,
}

/// What a failure needs in order to happen. The most telling come first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Trigger {
    State,
    Race,
    OverwrittenInput,
    OutOfBounds,
    Huge,
    Layout,
    NonFinite,
    Indices,
    SpecialValue,
    LongAxis,
    Uninitialised,
    Gradient,
    Attribute,
    Shape,
    Precision,
    Dtype,
    Any,
}

impl Trigger {
    /// Whether it shows a mistake in the kernel's logic, which neither rounding nor a pattern in the output explains.
    pub(crate) fn is_a_mechanism(self) -> bool {
        self <= Self::Attribute && !matches!(self, Self::LongAxis | Self::Gradient)
    }
}

/// One experiment on the smallest failing case.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Evidence {
    pub trigger: Trigger,
    /// What was changed, and what became of the failure.
    pub message: String,
    /// The title of the changed case, if that passes.
    pub passes: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct ShrunkCase {
    pub op: String,
    /// `OP/shrunk`, and `OP/shrunk_2` for a second bug.
    pub case: String,
    /// The inputs and the attributes, in words.
    pub title: String,
    #[serde(flatten)]
    pub call: CallSummary,
    pub reason: Option<Reason>,
    #[serde(default)]
    pub triggers: Vec<Trigger>,
    /// The experiment that shows each trigger.
    #[serde(default)]
    pub evidence: Vec<Evidence>,
    /// A change to the call for which the reference gives just what the kernel gave.
    pub proof: Option<String>,
    /// An element of the output that changes with the wrong elements of an input.
    pub dependence: Option<String>,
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
    /// Lines of Python that repeat it with nothing but torch.
    pub script: Option<String>,
    /// The verdicts on this case. The run's summary does not count them.
    pub outputs: Vec<OutputReport>,
}

impl ShrunkCase {
    /// One small case says less about precision than all the outputs of the run together.
    pub(crate) fn settle_precision(&mut self, all: &[OutputReport]) {
        let mut others = all.iter().filter(|own| own.operator() == Some(&self.op));
        let dtypes: Vec<_> = self.outputs.iter().map(|output| output.dtype).collect();
        let agreed = others
            .find_map(|own| own.causes.iter().find(|cause| cause.is_about_precision() && dtypes.contains(&own.dtype)));
        for output in
            self.outputs.iter_mut().filter(|own| agreed.is_none() && own.standard.as_deref() == Some("derived"))
        {
            output.causes.retain(|cause| !cause.is_about_precision());
        }
        if let Some(cause) = agreed.filter(|_| !self.triggers.iter().any(|trigger| trigger.is_a_mechanism())) {
            let message = cause.message.replacen("this is as", "is only as", 1);
            self.evidence.insert(0, Evidence { trigger: Trigger::Precision, message, passes: None });
            self.triggers = self.evidence.iter().map(|evidence| evidence.trigger).collect();
        }
    }

    /// Of all its inputs together.
    pub(crate) fn elements(&self) -> u64 {
        let shapes = self.call.inputs.values().filter_map(|input| input["shape"].as_array());
        let counts = shapes.map(|shape| shape.iter().filter_map(Value::as_u64).fold(1, u64::saturating_mul));
        counts.fold(0, u64::saturating_add)
    }
}
