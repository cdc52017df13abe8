use super::{Check, Definition, Guess, Specificity, golden_nonfinite};
use crate::causes::decoded::{DecodedBlock, flag_equal};
use crate::causes::evidence::{Evidence, MIN_MISMATCHES};
use crate::dtype::Scalar;

pub(in crate::causes) const DEFINITION: Definition = Definition {
    kind: "unwritten",
    manual: "The output is one bit pattern throughout. The launch may have failed, the host may have read the buffer \
        before a sync, or the kernel may have written somewhere else. A kernel can also compute one value everywhere, so \
        for NaN or an infinity `special_values` comes first.",
    guess,
};

/// The value that may fill the whole output, and the check that it does.
pub(super) fn only_value<'e>(evidence: &Evidence) -> Option<(Scalar, Check<'e>)> {
    // One odd value in a golden of zeros does not show that the zeros were never written.
    let has_enough = evidence.record.compared >= MIN_MISMATCHES && evidence.mismatches >= 2;
    let fill = evidence.commonest_wrong_bytes().filter(|_| has_enough && !golden_nonfinite::is_prevalent(evidence))?;
    let value = evidence.dtype().decode(&fill, 0);
    let test = move |decoded: &DecodedBlock, fits: &mut [bool]| {
        let mut equal = Vec::new();
        flag_equal(decoded.block.actual, Some(&fill), &mut equal);
        fits.copy_from_slice(&equal);
    };
    Some((value, Check::Everywhere(Box::new(test))))
}

fn guess<'e>(evidence: &'e Evidence<'e>) -> Vec<Guess<'e>> {
    let Some((value, check)) = only_value(evidence) else { return Vec::new() };
    let text = evidence.dtype().display(value);
    let message = match value.is_finite() {
        true => format!(
            "the output is {text} throughout, as if the kernel never ran, was read before a sync, or computed only that"
        ),
        false => format!("or the buffer held {text} beforehand, and the kernel never ran or was read before a sync"),
    };
    vec![Guess::new(Specificity::Constant, check, message)]
}
