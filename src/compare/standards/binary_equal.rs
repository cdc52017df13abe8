use super::{ANY_DTYPE, Definition, Judgement, Standard, tally};
use crate::compare::{Criterion, Record, Test};

pub(super) const DEFINITION: Definition = Definition {
    name: "binary_equal",
    aliases: &["bin", "binary", "exact"],
    manual: "Every element must have the bits of its golden. So +0 is not -0, but any two NaNs match. Integers and \
        bools of different types compare by value, and any other two types fail as `dtype_mismatch`.",
    parameters: &[],
    dtypes: ANY_DTYPE,
    build: |_, _| Box::new(BinaryEqual),
};

struct BinaryEqual;

impl Standard for BinaryEqual {
    fn criterion(&self) -> Criterion {
        Criterion::new(Test::Identical)
    }

    fn requirement(&self) -> String {
        "equal the golden exactly".to_owned()
    }

    fn judge(&self, record: &Record) -> Judgement {
        Judgement { violation: (record.mismatches > 0).then(|| tally(record, "differ")), ..Judgement::default() }
    }
}
