//! A case that the kernel must reject, and the file in which a kernel says that it did.

use std::path::Path;

use crate::diagnostic::Reason;
use crate::files;
use crate::judge::Conclusion;
use crate::words::excerpt;

pub(crate) const ERROR_FILE: &str = "error";

/// The return codes of CANN's aclnn functions, for a null pointer and for any other invalid argument.
const ACLNN_NULL: &str = "161001";
const ACLNN_INVALID: &str = "161002";

/// What the kernel wrote to reject its arguments, or `None` if it wrote no such file.
pub(crate) fn read_error_file(outputs: &Path) -> Option<String> {
    let path = outputs.join(ERROR_FILE);
    path.symlink_metadata().ok()?;
    // A file that cannot be read names no error type.
    Some(files::read_text(&path, 1).unwrap_or_default().trim().to_owned())
}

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

pub(crate) fn describe_error(text: &str) -> String {
    if text.is_empty() { "an error file that names no error".to_owned() } else { format!("`{}`", excerpt(text)) }
}

pub(crate) fn rejected_legal_case(given: &str) -> Conclusion {
    let message = format!("the kernel rejected a legal case with {}", describe_error(given));
    Conclusion::Rejected(Reason::RejectedValidInput, message)
}

/// An empty `expected` stands for an error of any type.
pub(crate) fn judge_error(expected: &str, given: Option<&str>) -> Conclusion {
    let wanted = if expected.is_empty() { "an error".to_owned() } else { format!("`{}`", excerpt(expected)) };
    match given {
        Some(text) if names_error(text, expected) => {
            Conclusion::Pass(format!("rejected with {}, as expected", describe_error(text)))
        }
        Some(text) => Conclusion::Rejected(
            Reason::WrongError,
            format!("the kernel gave {}, and the case expects {wanted}", describe_error(text)),
        ),
        None => Conclusion::Rejected(
            Reason::AcceptedInvalidInput,
            format!("the kernel wrote no error file, and the case expects {wanted}"),
        ),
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
