use super::byte_order::rewritten;
use super::{Definition, Guess};
use crate::causes::evidence::{Evidence, MIN_MISMATCHES};

pub(super) const DEFINITION: Definition = Definition {
    kind: "nibble_swap",
    manual: "Neighbouring 4-bit values are exchanged. The kernel packs the first of two values into the high half of \
        their byte, and specchk reads it from the low half.",
    guess,
};

fn guess<'e>(evidence: &'e Evidence<'e>) -> Vec<Guess<'e>> {
    let message =
        "each two neighbours are exchanged, as if the kernel packed the first value into the high nibble".to_owned();
    let guess = rewritten(evidence, message, |start, values| {
        values[start as usize % 2..].as_chunks_mut::<2>().0.iter_mut().for_each(|pair| pair.reverse());
    });
    (evidence.dtype().bits() == 4 && evidence.mismatches >= MIN_MISMATCHES).then_some(guess).into_iter().collect()
}
