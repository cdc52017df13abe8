use super::parameters::{ATOL, EQUAL_NAN, PTOL, RTOL};
use super::per_element::PerElement;
use super::{ANY_DTYPE, Definition};
use crate::compare::LinearBound;
use crate::dtype::Dtype;

pub(super) const DEFINITION: Definition = Definition {
    name: "allclose",
    aliases: &[],
    manual: "Every element must lie within an absolute plus a relative allowance of its golden. An element mismatches \
        when `|out - golden| > atol + rtol * |golden|`, and the output passes when at most `ptol` of them do. The \
        defaults are PyTorch's.",
    parameters: &[RTOL, ATOL, PTOL, EQUAL_NAN],
    dtypes: ANY_DTYPE,
    build: |settings, dtype| {
        let (rtol, atol) = match dtype.part() {
            Dtype::Float16 => (1e-3, 1e-5),
            Dtype::Bfloat16 => (1.6e-2, 1e-5),
            Dtype::Float32 => (1.3e-6, 1e-5),
            Dtype::Float64 => (1e-7, 1e-7),
            _ => (0.0, 0.0),
        };
        let bound = LinearBound { rtol: settings.number("rtol", rtol), atol: settings.number("atol", atol) };
        PerElement::within(bound, settings, 0.0)
    },
};
