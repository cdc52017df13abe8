use super::{Check, Class, Definition, Guess};
use crate::compare::{Column, Flagger, Rows};
use crate::diagnose::evidence::{ENOUGH, Evidence};
use crate::diagnose::patch::Patch;
use crate::tensor::swap_bytes;

pub(super) const DEFINITION: Definition = Definition {
    kind: "byte_order",
    manual: "The output matches once the bytes of each value are reversed. It was written in one byte order and \
        labelled with the other. Raw files are always read as little-endian.",
    guess,
};

fn guess<'e>(evidence: &'e Evidence<'e>) -> Vec<Guess<'e>> {
    let width = evidence.dtype().part().width();
    let message = "the output matches once its bytes are swapped, so it has the other byte order".to_owned();
    let guess = rewritten(evidence, message, move |_, bytes| swap_bytes(bytes, width));
    (width > 1 && evidence.mismatches >= ENOUGH / 2).then_some(guess).into_iter().collect()
}

/// A guess that the output matches once `rewrite` has changed the bytes of each block, given its start.
pub(super) fn rewritten<'e>(
    evidence: &Evidence,
    message: String,
    rewrite: impl Fn(u64, &mut [u8]) + Sync + 'e,
) -> Guess<'e> {
    let criterion = evidence.telling_criterion();
    let test = move |patch: &Patch, fits: &mut [bool]| {
        let mut bytes = patch.rows.actual.bytes.to_vec();
        rewrite(patch.rows.start, &mut bytes);
        let (rows, mut flagger) =
            (Rows { actual: Column { bytes: &bytes, ..patch.rows.actual }, ..patch.rows }, Flagger::default());
        fits.iter_mut().zip(flagger.flag(&criterion, &rows)).for_each(|(fits, mismatches)| *fits = !mismatches);
    };
    Guess::new(Class::Misread, Check::Values(Box::new(test)), message)
}
