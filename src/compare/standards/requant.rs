use super::parameters::{EQUAL_NAN, PTOL};
use super::quantised::{MAX_DIFFERING, Quantised};
use super::{Definition, REAL_DTYPES};
use crate::compare::Test;

pub(super) const DEFINITION: Definition = Definition {
    name: "requant",
    aliases: &["re_quantize"],
    manual: "An 8-bit float may be the rounded golden or one of its two neighbours. Steps follow values, not codes, \
        both zeros are one value, and a golden beyond the range rounds to the largest finite value. For any other \
        dtype an element mismatches when `|out - golden| > 1`. The output passes when at most `ptol` mismatch.",
    parameters: &[PTOL, MAX_DIFFERING, EQUAL_NAN],
    dtypes: REAL_DTYPES,
    build: |settings, dtype| match dtype.is_float8() {
        true => Quantised::boxed(
            Test::Steps(dtype),
            "lie within one representable value of the rounded golden",
            settings,
            0.001,
        ),
        false => Quantised::within_one(settings),
    },
};
