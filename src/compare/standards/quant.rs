use super::parameters::PTOL;
use super::quantised::{MAX_DIFFERING, Quantised};
use super::{Definition, Dtypes};

use crate::dtype::Dtype;

pub(super) const DEFINITION: Definition = Definition {
    name: "quant",
    aliases: &[],
    manual: "A quantised integer may be off by one. An element mismatches when `|out - golden| > 1`, and the output \
        passes when at most `ptol` of them do.",
    parameters: &[PTOL, MAX_DIFFERING],
    dtypes: Dtypes {
        include: |dtype| matches!(dtype, Dtype::Int4 | Dtype::Int8 | Dtype::Uint8),
        in_words: "int4, int8 and uint8",
    },
    build: |settings, _| Quantised::within_one(settings),
};
