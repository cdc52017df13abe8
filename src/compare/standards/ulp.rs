use super::Definition;
use super::parameters::{EQUAL_NAN, PTOL, size};
use super::per_element::PerElement;
use crate::compare::Test;

pub(super) const DEFINITION: Definition = Definition {
    name: "ulp",
    aliases: &[],
    manual: "Every element must lie within a few units in the last place of its golden. An element mismatches when \
        `|out - golden| > max_ulp * ulp(golden)`, where `ulp` is the gap between neighbouring values of the output's \
        dtype at the golden. The output passes when at most `ptol` of them do.",
    parameters: &[size("max_ulp", "how many ulps an element may be off"), PTOL, EQUAL_NAN],
    fits: (|dtype| dtype.format().is_some(), "real floats other than hifloat8 and float8_e8m0"),
    build: |settings, dtype| {
        let format = dtype.format().expect("`fits` lets only such dtypes through");
        PerElement::boxed(Test::Ulps { most: settings.number("max_ulp", 1.0), format }, settings, 0.0)
    },
};
