//! The warnings of a comparison, and their entries in the manual.

use serde::{Deserialize, Serialize};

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
    pub(crate) fn new(code: &str, message: impl Into<String>) -> Self {
        debug_assert!(WARNINGS.iter().any(|(known, _)| *known == code), "{code} has no entry in the manual");
        Self { code: code.to_owned(), message: message.into() }
    }
}

/// Every warning of a comparison, with its entry in the manual.
pub(crate) const WARNINGS: &[(&str, &str)] = &[
    (
        "weak_tolerance",
        "An output of all zeros would have passed too, or under a plain bound one constant would. The tolerance is \
         wider than the values, as when softmax results near 1e-4 are checked with an atol of 1e-2. Tighten it, or \
         test with larger values. Needs 16 compared elements and a golden that varies.",
    ),
    (
        "degenerate_golden",
        "The golden is all NaN, or one value throughout, so the test cannot tell kernels apart. Choose inputs that \
         give varied results. Needs 16 compared elements.",
    ),
    (
        "clustered_outliers",
        "An allowance such as `ptol` let through a whole row or a long run of mismatches. One dead row of 200 is only \
         0.5% of a tensor, but outliers from rounding would be scattered. Needs 16 compared elements.",
    ),
    (
        "rounding_bias",
        "Against a wider golden, the errors lean toward zero by a quarter of an ulp or more on average, beyond \
         chance. The kernel probably truncates, which passes each call and drifts over many. It is measured on about \
         512 evenly spaced elements, and needs 16. A right float32 kernel can draw it when all of those share one \
         rounded sum, as in a softmax of a single row.",
    ),
    ("same_file", "The output and the golden are one file, which usually means a wrong path in a script."),
    (
        "spec_shape",
        "The tensors agree with each other but not with the spec's shape rule under default attributes. With \
         `--input` or `--attr` the disagreement is a failure.",
    ),
    (
        "spec_dtype",
        "The output has a dtype that the spec does not give it. With `--input-dtype` the disagreement is a failure.",
    ),
    (
        "bad_spec",
        "The spec's rule for this output cannot be evaluated, so its shape was not checked. With `--input` or \
         `--attr` that is an error.",
    ),
    (
        "output_unidentified",
        "The tensor is none of the spec's outputs by name, so it got the tolerance for its dtype and no shape rule. \
         `--output` says which output a single pair is.",
    ),
    (
        "dtype_in_name",
        "The output's file holds integers, and its name ends in a narrow float of the same width. It was compared as \
         integers. `--dtype` reads it as that float.",
    ),
    (
        "shared_nan",
        "Under `cross_check` the output has more NaNs than the golden, and passed because the third party has them \
         too. Both may be wrong.",
    ),
    (
        "trailing_bytes",
        "A `.npy` file goes on after its last element. It may have been appended to, or written over a longer file.",
    ),
    (
        "nothing_compared",
        "Every output was skipped, or an empty golden made a whole output padding, so no value was checked.",
    ),
    (
        "passed_over",
        "Both folders hold a file of one name that seems to be data, in a form that is not read as a tensor, such as \
         `y.dat`, `y.csv` or a JSON file of one number. It was not compared.",
    ),
    ("unexpected_pass", "A case that `case.yaml` marks `xfail` passed. Remove the mark, so that a relapse fails."),
    ("unused_flag", "A flag or a key of `case.yaml` had nothing to act on, so the run checked less than it seems to."),
    ("not_diagnosed", "The output failed, and the second look that explains failures could not read or copy it."),
];
