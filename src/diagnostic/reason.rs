//! Verdicts, and the reasons for every verdict but a pass.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The outcome for one output or a whole run, ordered so that the greater outranks the lesser.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Verdict {
    /// Waived by name, and not checked.
    Skip,
    /// Checked, and it holds.
    Pass,
    /// Checked, and it does not hold.
    Fail,
    /// Could not be checked.
    Error,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Skip => "SKIP",
            Self::Pass => "PASS",
            Self::Fail => "FAIL",
            Self::Error => "ERROR",
        })
    }
}

macro_rules! reasons {
    ($($variant:ident $id:literal $verdict:ident $meaning:literal)*) => {
        /// Why an output did not pass, or why a run stopped.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum Reason {
            $(#[doc = $meaning] #[serde(rename = $id)] $variant,)*
        }

        impl Reason {
            pub(crate) const ALL: &[Self] = &[$(Self::$variant),*];

            /// The name in reports, such as `tolerance_exceeded`.
            pub fn id(self) -> &'static str {
                match self { $(Self::$variant => $id,)* }
            }

            pub(crate) fn verdict(self) -> Verdict {
                match self { $(Self::$variant => Verdict::$verdict,)* }
            }

            pub(crate) fn meaning(self) -> &'static str {
                match self { $(Self::$variant => $meaning,)* }
            }
        }
    };
}

reasons! {
    Marker "marker" Fail "A `.status` file stands in for the tensor. A word that waives the output, such as `SUPPRESSED`, is a skip; any other fails."
    NoOutput "no_output" Fail "A golden has no output."
    ShapeMismatch "shape_mismatch" Fail "The output and the golden differ in shape."
    SpecMismatch "spec_mismatch" Fail "The output's shape or dtype is not what the spec's rule gives, or its dtype is narrower than its inputs and its formula."
    DtypeMismatch "dtype_mismatch" Fail "A bitwise comparison met two different types that are not both integers, the output is narrower than its baseline, or a kernel's result has another dtype than its PyTorch reference gives."
    AttributeMismatch "attribute_mismatch" Fail "In Python, the two arrays differ in what an option such as `check_dtype` asks about."
    NonfiniteMismatch "nonfinite_mismatch" Fail "A NaN or an infinity has no match on the other side. No tolerance covers that."
    ToleranceExceeded "tolerance_exceeded" Fail "The values do not meet the standard."
    PaddingViolated "padding_violated" Fail "Outside the valid region, the output does not hold what `--padding` asks for."
    AcceptedInvalidInput "accepted_invalid_input" Fail "The kernel ran a case that it should have rejected."
    WrongError "wrong_error" Fail "The kernel rejected a case with another error than the case expects."
    RejectedValidInput "rejected_valid_input" Fail "The kernel rejected a legal case."
    Crashed "crashed" Fail "The kernel died by a signal, exited with a code other than 0 and wrote no error file, broke its device, or raised an exception that is no refusal."
    OutOfBoundsWrite "out_of_bounds_write" Fail "The kernel wrote outside an input or a tensor that it allocated, or into the gaps of a view."
    InputOverwritten "input_overwritten" Fail "The kernel changed an input that the reference leaves alone, and `may_overwrite` does not name it."
    ResultOverwritten "result_overwritten" Fail "A call of the kernel changed what the call before it had returned, and the reference returns new memory each time."
    StructureMismatch "structure_mismatch" Fail "The kernel's results are not nested as those of its PyTorch reference are."
    NoGradient "no_gradient" Fail "A result of the reference has a gradient, and the kernel's is not connected to its inputs."
    Refused "refused" Skip "The kernel refused a call that nothing promises, such as one with a transposed input. The case is skipped."
    UnreadableOutput "unreadable_output" Fail "The kernel of a `run` wrote a file that cannot be read as its output, such as a raw file of the wrong size."
    TimedOut "timed_out" Fail "The kernel ran for longer than `--timeout`."
    InvariantViolated "invariant_violated" Fail "The output meets its tolerance, but breaks an invariant or a case's expectation by more than rounding explains."
    Nondeterministic "nondeterministic" Fail "The output's bits differ between two launches on one case, and the spec does not say `bitwise_reproducible: false`."
    NotGenerated "not_generated" Error "A case cannot be made or saved, or the sweep would have to leave out something that the spec allows."
    NoGolden "no_golden" Error "An output has no golden, or the spec calls for one that neither side has."
    NoSpec "no_spec" Error "An operator has no spec."
    BadGolden "bad_golden" Error "The golden's shape is not what the spec's rule gives, or the formula that made it now gives other values. It is stale or misplaced."
    Unreadable "unreadable" Error "A file is missing, damaged or of a kind that cannot be read."
    AmbiguousDtype "ambiguous_dtype" Error "A file does not state its dtype, and nothing else settles it."
    LimitExceeded "limit_exceeded" Error "An input is past one of the documented limits."
    BadTolerance "bad_tolerance" Error "The standard is unknown or missing, or does not fit its parameters or the dtype."
    BadSpec "bad_spec" Error "The spec is not valid YAML, or the part of it that is needed cannot be used."
    BadFormula "bad_formula" Error "The formula or the PyTorch reference cannot be run: it is wrong, does not fit its inputs, or uses something that specchk lacks."
    BadCase "bad_case" Error "A `case.yaml` cannot be used, or its inputs break the spec."
    BadUsage "bad_usage" Error "A flag names something that does not exist, or does not fit the files."
    ThirdPartyMissing "third_party_missing" Error "`cross_check` or `baseline` has no third party's result for this output."
    BadBaseline "bad_baseline" Error "The baseline is further from the golden than rounding explains, or is not finite where the golden is."
    Unbounded "unbounded" Error "Only in reports of earlier versions: rounding could move an element by any amount."
    Inconclusive "inconclusive" Error "Under `derived`, rounding could hide the values, so that zeros would pass too, and the output is not close to them. A generated case is skipped instead, if another case tests that output in that dtype."
    SameFile "same_file" Error "The output is the same file or memory as its golden, its third party or an input of its formula."
    DuplicateTensor "duplicate_tensor" Error "One side holds two tensors or markers of the same name."
    NothingToCompare "nothing_to_compare" Error "No tensor and no marker was found, or a selection matched none."
    NothingCompared "nothing_compared" Error "No element was compared, or the golden is NaN throughout, so a pass would prove nothing."
    BadShards "bad_shards" Error "The reports to merge are not each shard of one run exactly once."
    Unwritable "unwritable" Error "A result could not be written."
    Incomplete "incomplete" Error "The run that was to write this report did not finish."
}

impl Reason {
    /// For an id in a saved report.
    pub(crate) fn from_id(id: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|reason| reason.id() == id)
    }
}

impl super::Id for Reason {
    fn id(self) -> &'static str {
        self.id()
    }

    fn reason(self) -> Option<Reason> {
        Some(self)
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.id())
    }
}

impl Reason {
    /// Garbage may be NaN in one call and a number in the next, and that is one kind of failure.
    pub(crate) fn kind(self) -> Self {
        if self == Self::NonfiniteMismatch { Self::ToleranceExceeded } else { self }
    }

    /// Whether every other case of a run would meet this error too.
    pub(crate) fn ends_the_run(self) -> bool {
        matches!(self, Self::Incomplete | Self::Unwritable | Self::BadUsage)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reason_that_only_stored_reports_have_is_still_read() {
        assert_eq!(serde_json::from_str::<Reason>("\"unbounded\"").unwrap(), Reason::Unbounded);
    }
}
