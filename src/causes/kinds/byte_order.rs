use super::{Check, Definition, Guess, Specificity};
use crate::causes::decoded::DecodedBlock;
use crate::causes::evidence::{Evidence, MIN_MISMATCHES};
use crate::compare::{Block, MismatchFlagger, OperandBlock};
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
    (width > 1 && evidence.mismatches >= MIN_MISMATCHES / 2).then_some(guess).into_iter().collect()
}

/// A guess that the output matches once `rewrite` has changed the bytes of each block, given its start.
pub(super) fn rewritten<'e>(
    evidence: &Evidence,
    message: String,
    rewrite: impl Fn(u64, &mut [u8]) + Send + Sync + 'e,
) -> Guess<'e> {
    let criterion = evidence.strict_criterion();
    let test = move |decoded: &DecodedBlock, fits: &mut [bool]| {
        let mut bytes = decoded.block.actual.bytes.to_vec();
        rewrite(decoded.block.start, &mut bytes);
        let (block, mut flagger) = (
            Block { actual: OperandBlock { bytes: &bytes, ..decoded.block.actual }, ..decoded.block },
            MismatchFlagger::default(),
        );
        fits.iter_mut().zip(flagger.flag(&criterion, &block)).for_each(|(fits, mismatches)| *fits = !mismatches);
    };
    Guess::new(Specificity::Misread, Check::Values(Box::new(test)), message)
}
