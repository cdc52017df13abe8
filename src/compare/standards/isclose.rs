use super::parameters::{ATOL, EQUAL_NAN, PTOL, RTOL};
use super::per_element::PerElement;
use super::{ANY_DTYPE, Definition};
use crate::compare::LinearBound;
use crate::dtype::Dtype;

pub(super) const DEFINITION: Definition = Definition {
    name: "isclose",
    aliases: &["close"],
    manual: "The test of `allclose` with the defaults of CANN's ops-test-kit, which let a small share mismatch.",
    parameters: &[RTOL, ATOL, PTOL, EQUAL_NAN],
    dtypes: ANY_DTYPE,
    build: |settings, dtype| {
        let tolerance = match dtype.part() {
            Dtype::Float16 | Dtype::Bfloat16 => 1e-3,
            Dtype::Float8E4m3fn => 0.25,
            Dtype::Float8E5m2 => 0.5,
            _ => 1e-4,
        };
        let bound = LinearBound { rtol: settings.number("rtol", tolerance), atol: settings.number("atol", 1e-8) };
        PerElement::within(bound, settings, tolerance)
    },
};
