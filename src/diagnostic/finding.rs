//! What became of a call of a kernel, as facts. Each is worded here and nowhere else, for the front end in use.

use std::time::Duration;

use super::{Reason, Verdict, by_front_end};
use crate::words::{counted, excerpt, short};

/// An empty `expected` stands for an error of any type.
#[derive(Debug, Clone)]
pub(crate) enum Finding {
    RejectedAsExpected {
        given: String,
    },
    WrongError {
        given: String,
        expected: String,
    },
    RejectedLegalCase {
        given: String,
    },
    AcceptedInvalidCase {
        expected: String,
    },
    /// A saved case expects an error, and nothing shows that the kernel ran it.
    NeverRun,
    NothingGiven {
        output: String,
    },
    TimedOut(Duration),
    /// The signal's name.
    Killed(String),
    Exited(i32),
    /// A function raised this exception.
    Raised(String),
    /// A function returned what is no tensor.
    Unusable(super::Error),
    /// With this text, on a call that it may refuse.
    Refused(String),
    RefusedExample(String),
    /// With this exception. No later call in that process can be trusted.
    BrokeDevice(String),
    /// The process that serves the calls ended in this way during one.
    WorkerEnded(String),
    /// `distance` counts elements past the end of the tensor. It is negative before its start, and 0 in a gap.
    WroteOutside {
        tensor: String,
        distance: i64,
    },
    Overwrote {
        input: String,
        count: u64,
    },
    /// The name of the result.
    OverwroteResult(String),
    /// The name of the result whose gradient it is.
    OverwroteUpstream(String),
    OtherStructure {
        given: String,
        expected: String,
    },
    LostGraph {
        output: String,
    },
    /// The memory that the call needs cannot be had, so the kernel was not called.
    NoRoom,
    /// `promise` is what the spec says under `bitwise_reproducible`.
    BitsDiffer {
        launch: u64,
        promise: Option<bool>,
    },
}

/// The return codes of CANN's aclnn functions, for a null pointer and for any other invalid argument.
const ACLNN_NULL: &str = "161001";
const ACLNN_INVALID: &str = "161002";

/// The text starts with the error's type. An explanation may follow.
fn names_error(text: &str, expected: &str) -> bool {
    let given = text.split(|letter: char| letter.is_whitespace() || ":,;(".contains(letter)).next().unwrap_or_default();
    match given {
        "" => false,
        _ if expected.is_empty() || given.eq_ignore_ascii_case(expected) || text == expected => true,
        ACLNN_NULL => expected == "null_input",
        ACLNN_INVALID => !matches!(expected, "null_input" | ACLNN_NULL),
        _ => false,
    }
}

impl Finding {
    /// For a kernel that rejected a case which it must reject.
    pub(crate) fn of_rejection(expected: &str, given: &str) -> Self {
        match names_error(given, expected) {
            true => Self::RejectedAsExpected { given: given.to_owned() },
            false => Self::WrongError { given: given.to_owned(), expected: expected.to_owned() },
        }
    }

    pub(crate) fn verdict(&self) -> (Verdict, Option<Reason>) {
        let reason = match self {
            Self::RejectedAsExpected { .. } => return (Verdict::Pass, None),
            Self::WrongError { .. } => Reason::WrongError,
            Self::RejectedLegalCase { .. } => Reason::RejectedValidInput,
            Self::AcceptedInvalidCase { .. } => Reason::AcceptedInvalidInput,
            Self::NeverRun | Self::NothingGiven { .. } => Reason::NoOutput,
            Self::TimedOut(_) => Reason::TimedOut,
            Self::Killed(_) | Self::Exited(_) => Reason::Crashed,
            Self::Raised(_) | Self::Unusable(_) => Reason::Crashed,
            Self::BrokeDevice(_) | Self::WorkerEnded(_) => Reason::Crashed,
            Self::Refused(_) | Self::NoRoom => Reason::Refused,
            Self::RefusedExample(_) => Reason::RejectedValidInput,
            Self::WroteOutside { .. } => Reason::OutOfBoundsWrite,
            Self::Overwrote { .. } | Self::OverwroteUpstream(_) => Reason::InputOverwritten,
            Self::OverwroteResult(_) => Reason::ResultOverwritten,
            Self::OtherStructure { .. } => Reason::StructureMismatch,
            Self::LostGraph { .. } => Reason::NoGradient,
            Self::BitsDiffer { .. } => Reason::Nondeterministic,
        };
        (reason.verdict(), Some(reason))
    }

    /// Whether the process that ran the kernel is gone, or cannot be trusted any more.
    pub(crate) fn ends_the_session(&self) -> bool {
        matches!(
            self,
            Self::TimedOut(_) | Self::Killed(_) | Self::Exited(_) | Self::BrokeDevice(_) | Self::WorkerEnded(_)
        )
    }

    pub(crate) fn words(&self) -> String {
        let error = |text: &str, if_empty: &str| {
            if text.is_empty() { if_empty.to_owned() } else { format!("`{}`", excerpt(text)) }
        };
        let no_type = by_front_end("an error file that names no error", "a `specchk.Rejected` that names no error");
        let no_rejection = by_front_end("wrote no error file", "did not raise `specchk.Rejected`");
        let (named, wanted) = (|given| error(given, no_type), |expected| error(expected, "an error"));
        match self {
            Self::RejectedAsExpected { given } => format!("rejected with {}, as expected", named(given)),
            Self::WrongError { given, expected } => {
                format!("the kernel gave {}, and the case expects {}", named(given), wanted(expected))
            }
            Self::RejectedLegalCase { given } => format!("the kernel rejected a legal case with {}", named(given)),
            Self::AcceptedInvalidCase { expected } => {
                format!("the kernel {no_rejection}, and the case expects {}", wanted(expected))
            }
            Self::NeverRun => "the case expects an error, and has no folder among the outputs".to_owned(),
            Self::NothingGiven { output } => format!("the kernel reported no error, and gave no `{output}`"),
            Self::TimedOut(limit) => {
                format!("the kernel was stopped after {} s; --timeout sets that limit", short(limit.as_secs_f64()))
            }
            Self::Killed(signal) => format!("the program died by {signal}"),
            Self::Exited(code) => format!("the program exited with code {code}, and wrote no `error` file"),
            Self::Raised(exception) => format!("the kernel raised {exception}"),
            Self::Unusable(error) => error.to_string(),
            Self::Refused(text) => text.clone(),
            Self::RefusedExample(text) => format!("the kernel refused the example: {text}"),
            Self::BrokeDevice(exception) => format!("the kernel broke its device: {exception}"),
            Self::WorkerEnded(how) => format!("the kernel's process {how}"),
            Self::WroteOutside { tensor, distance } => match *distance {
                0 => format!("the kernel wrote between the elements of {tensor}, which is a view"),
                1.. => format!(
                    "the kernel wrote up to {} past the end of {tensor}",
                    counted(distance.unsigned_abs(), "element")
                ),
                _ => format!(
                    "the kernel wrote up to {} before the start of {tensor}",
                    counted(distance.unsigned_abs(), "element")
                ),
            },
            Self::Overwrote { input, count } => {
                let setting = by_front_end(format!("--may-overwrite {input}"), format!("may_overwrite=[{input:?}]"));
                format!(
                    "the kernel changed {} of its input `{input}`; if that is meant, pass {setting}",
                    counted(*count, "element")
                )
            }
            Self::OverwroteUpstream(name) => format!(
                "the backward pass changed the gradient of `{name}` that it was given; autograd may give that tensor to \
                 another branch too, as after a residual connection; if it never does in your model, pass {}",
                by_front_end("--may-overwrite grad_output", "may_overwrite=[\"grad_output\"]")
            ),
            Self::OverwroteResult(name) => format!("the kernel changed the `{name}` that the call before had returned"),
            Self::OtherStructure { given, expected } => {
                format!("the kernel returns {given}, and the reference returns {expected}")
            }
            Self::LostGraph { output } => format!("`{output}` has no gradient function, and the reference's has one"),
            Self::NoRoom => "there is no room for the inputs".to_owned(),
            Self::BitsDiffer { launch, promise } => {
                let rest = match promise {
                    Some(true) => ", and the spec says `bitwise_reproducible: true`",
                    Some(false) => "",
                    None => "; if that is intended, add `determinism: {bitwise_reproducible: false}` to the spec",
                };
                format!("launch {launch} gave other bits than launch 1{rest}")
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::names_error;

    #[test]
    fn only_the_expected_type_or_its_aclnn_code_counts() {
        for (text, expected, counts) in [
            ("shape_mismatch", "shape_mismatch", true),
            ("SHAPE_MISMATCH: 3 is not 4", "shape_mismatch", true),
            ("shape_mismatch_2", "shape_mismatch", false),
            ("not a shape_mismatch", "shape_mismatch", false),
            ("161002", "shape_mismatch", true),
            ("161002", "null_input", false),
            ("161001", "null_input", true),
            ("161001", "shape_mismatch", false),
            ("anything", "", true),
            ("", "", false),
        ] {
            assert_eq!(names_error(text, expected), counts, "{text} for {expected}");
        }
    }
}
