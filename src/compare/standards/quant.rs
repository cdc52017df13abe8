use super::parameters::PTOL;
use super::per_element::PerElement;
use super::{Definition, Dtypes};
use crate::compare::Test;
use crate::dtype::Dtype;

pub(super) const DEFINITION: Definition = Definition {
    name: "quant",
    aliases: &[],
    manual: "A quantised integer may be off by one. An element mismatches when `|out - golden| > 1`, and the output \
        passes when at most `ptol` of them do.",
    parameters: &[PTOL],
    dtypes: Dtypes {
        include: |dtype| matches!(dtype, Dtype::Int4 | Dtype::Int8 | Dtype::Uint8),
        in_words: "int4, int8 and uint8",
    },
    build: |settings, _| PerElement::boxed(Test::Within { atol: 1.0, rtol: 0.0 }, settings, 0.0),
};
