use super::parameters::{EQUAL_NAN, PTOL};
use super::per_element::PerElement;
use super::{Definition, REAL_DTYPES};
use crate::compare::Test;

pub(super) const DEFINITION: Definition = Definition {
    name: "requant",
    aliases: &["re_quantize"],
    manual: "An 8-bit float may be the rounded golden or one of its two neighbours. Steps follow values, not codes, \
        both zeros are one value, and a golden beyond the range rounds to the largest finite value. For any other \
        dtype an element mismatches when `|out - golden| > 1`. The output passes when at most `ptol` mismatch.",
    parameters: &[PTOL, EQUAL_NAN],
    dtypes: REAL_DTYPES,
    build: |settings, dtype| match dtype.is_float8() {
        true => PerElement::boxed(Test::Steps(dtype), settings, 0.001),
        false => PerElement::boxed(Test::Within { atol: 1.0, rtol: 0.0 }, settings, 0.0),
    },
};
