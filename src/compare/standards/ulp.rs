use super::parameters::{EQUAL_NAN, PTOL, size};
use super::per_element::PerElement;
use super::{Definition, Dtypes};
use crate::compare::Test;
use crate::words::exact;

pub(super) const DEFINITION: Definition = Definition {
    name: "ulp",
    aliases: &[],
    manual: "Every element must lie within a few units in the last place of its golden. An element mismatches when \
        `|out - golden| > max_ulp * ulp(golden)`, where `ulp` is the gap between neighbouring values of the output's \
        dtype at the golden. The output passes when at most `ptol` of them do.",
    parameters: &[size("max_ulp", "how many ulps an element may be off"), PTOL, EQUAL_NAN],
    dtypes: Dtypes {
        include: |dtype| dtype.format().is_some(),
        in_words: "real floats other than hifloat8 and float8_e8m0",
    },
    build: |settings, dtype| {
        let format = dtype.format().expect("`dtypes` lets only such dtypes through");
        let max = settings.number("max_ulp", 1.0);
        let requirement = format!("lie within {} ulp of the golden", exact(max));
        Box::new(PerElement {
            metric: Some("max_ulp"),
            ..PerElement::new(Test::Ulps { max, format }, requirement, settings, 0.0)
        })
    },
};
