use super::{Check, Class, Definition, Guess};

use crate::diagnose::evidence::{ENOUGH, Evidence};
use crate::diagnose::patch::{Patch, flag_equal};

pub(super) const DEFINITION: Definition = Definition {
    kind: "unwritten",
    manual: "The output is one bit pattern throughout. The launch may have failed, the host may have read the buffer \
        before a sync, or the kernel may have written somewhere else.",
    guess,
};

fn guess<'e>(evidence: &'e Evidence<'e>) -> Vec<Guess<'e>> {
    let Some(fill) = evidence.commonest_wrong_bytes().filter(|_| evidence.record.compared >= ENOUGH) else {
        return Vec::new();
    };
    // One odd value in a golden of zeros does not show that the zeros were never written.
    if evidence.mismatches < 2 {
        return Vec::new();
    }
    let value = evidence.dtype().display(evidence.dtype().decode(&fill, 0));
    let message = format!("the output is {value} throughout, as if the kernel never ran or was read before a sync");
    let test = move |patch: &Patch, fits: &mut [bool]| {
        let mut equal = Vec::new();
        flag_equal(patch.rows.actual, Some(&fill), &mut equal);
        fits.copy_from_slice(&equal);
    };
    vec![Guess::new(Class::Constant, Check::Everywhere(Box::new(test)), message)]
}
