//! The warnings and infos of a comparison, with their entries in the manual.

use serde::{Deserialize, Serialize};

use super::Id;

/// A reason to doubt a result.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Warning {
    /// Such as `weak_tolerance`.
    pub code: String,
    /// What was seen.
    pub message: String,
}

impl Warning {
    pub(crate) fn new(code: WarningCode, message: impl Into<String>) -> Self {
        Self { code: code.id().to_owned(), message: message.into() }
    }
}

macro_rules! codes {
    ($name:ident: $($variant:ident $id:literal $meaning:literal)*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub(crate) enum $name { $($variant,)* }

        impl $name {
            pub(crate) const ALL: &[Self] = &[$(Self::$variant),*];

            pub(crate) fn meaning(self) -> &'static str {
                match self { $(Self::$variant => $meaning,)* }
            }
        }

        impl Id for $name {
            fn id(self) -> &'static str {
                match self { $(Self::$variant => $id,)* }
            }
        }
    };
}

codes! { WarningCode:
    WeakTolerance "weak_tolerance"
        "An output of all zeros would have passed too, or under a plain bound one constant would. The tolerance is \
         wider than the values, as when softmax results near 1e-4 are checked with an atol of 1e-2. Tighten it, or \
         test with larger values. Needs 16 compared elements and a golden that varies."
    DegenerateGolden "degenerate_golden"
        "The golden is all NaN, or one value throughout, so the test cannot tell kernels apart. Choose inputs that \
         give varied results. Needs 16 compared elements."
    ClusteredOutliers "clustered_outliers"
        "An allowance such as `ptol`, or the `cosine` standard, let through a whole row or a long run of wrong values. \
         One dead row of 200 is only 0.5% of a tensor, but outliers from rounding would be scattered. Needs 16 \
         compared elements."
    WrongScale "wrong_scale"
        "The output passed `cosine`, which ignores size, and it is more than 10% larger or smaller than the golden. \
         Needs 16 compared elements."
    RoundingBias "rounding_bias"
        "The errors lean one way by a quarter of a step or more on average, beyond chance. The kernel probably \
         truncates where it should round, which passes each call and drifts over many. It is measured on about 512 \
         evenly spaced elements, and needs 16. The output must be quantised, or have a wider golden."
    BeyondRounding "beyond_rounding"
        "The output met the spec's tolerance, and is further from the formula than rounding explains. The tolerance \
        is probably loose enough to hide a bug. `--standard derived` shows the elements, and looks for the cause."
    GoldenDisagrees "golden_disagrees"
        "Under `derived` a golden file was given, and it is further from the formula than rounding to its own dtype \
        explains. The golden is stale, or the formula does not say what the golden's script does."
    Nondeterministic "nondeterministic"
        "Under `--repeat` the output's bits differ between launches, as the spec's `bitwise_reproducible: false` \
        allows. Each launch met the tolerance."
    FalseExpectation "false_expectation"
        "What a declared case's `machine_check` expects is not what the formula gives. The formula's result is the golden."
    SpecShape "spec_shape"
        "The tensors agree with each other but not with the spec's shape rule under default attributes. With \
         `--input` or `--attr` the disagreement is a failure."
    BadSpec "bad_spec"
        "One of the spec's rules for this output cannot be evaluated, so it was not applied. Once the shapes or the \
         dtypes that it needs are given, that is an error."
    RuleUndecided "rule_undecided"
        "The output's shape rule depends on an input or an attribute that was not given, so it was not applied."
    OutputAbsent "output_absent"
        "The spec declares an output that neither side of a dump holds."
    AmbiguousMask "ambiguous_mask"
        "The mask has one axis, and fits both the output's first axis and its last. It was laid over the last, as \
         numpy does. Give it an axis of size 1 for each that it does not cover."
    SuspiciousSkip "suspicious_skip"
        "The marker says that the operator or an input was not found. The output is skipped, but newer versions of \
         ops-test-kit count this as a failure. Write `SUPPRESSED` if the skip is meant."
    NothingChecked "nothing_checked" "The stages that `lint --stage` selects have nothing to check."
    OutputUnidentified "output_unidentified"
        "The tensor is none of the spec's outputs by name, so it got the tolerance for its dtype and no shape rule. \
         `--output` says which output a single pair is."
    DtypeInName "dtype_in_name"
        "The output's file holds integers, and its name ends in a narrow float of the same width. It was compared as \
         integers. `--dtype` reads it as that float. Or a file that is `float8_e4m3` by its name holds NaN, as it would \
         if its writer meant `float8_e4m3fn`."
    SharedNan "shared_nan"
        "Under `cross_check` the output has NaNs that the golden lacks, and passed because the third party has them \
         too. Both may be wrong."
    SharedInfinity "shared_infinity"
        "Under `cross_check` the output is infinite where the golden is not, or finite where the golden is not. It \
         passed because the third party has the same values. Both may be wrong."
    TrailingBytes "trailing_bytes"
        "A `.npy` file has up to 512 bytes after its last element. It may be padded, or written over a longer file. \
         With more, the file is `unreadable`."
    NothingCompared "nothing_compared"
        "Every output was skipped, or an empty golden made a whole output padding, so no value was checked."
    PassedOver "passed_over"
        "A file that looks like a result was not checked. It is a tensor, a marker or a `case.yaml` that lies in no \
         case. Or it is a number in the output's PyTorch file, such as a loss, that has no golden."
    UnexpectedPass "unexpected_pass"
        "A case that `case.yaml` marks `xfail` passed. Remove the mark, so that a relapse fails."
    UnusedFlag "unused_flag"
        "A flag or a key of `case.yaml` had nothing to act on, so the run checked less than it seems to."
    OnlyExampleShape "only_example_shape"
        "The kernel passed at the example's shapes, and at no others. It refused them, or the reference did. If other \
         shapes are legal, give `inputs` as a function of the sizes."
    ExampleLeftOut "example_left_out"
        "The reference would need too much time or memory for the example, so the kernel was tested at smaller sizes only."
    NotDiagnosed "not_diagnosed"
        "The output failed, and the second look that explains failures could not read or copy it."
}

codes! { InfoCode:
    NoCases "no_cases" "An operator has a spec and no golden, so `check` did not test it."
    NotASpec "not_a_spec" "A YAML file in a folder of specs has none of a spec's sections, so it was passed over."
    CaseFileUnread "case_file_unread" "`compare` failed on a folder whose `case.yaml` only `check` reads."
}
