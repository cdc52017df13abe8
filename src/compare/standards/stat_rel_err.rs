use super::parameters::{EQUAL_NAN, size};
use super::{ANY_DTYPE, Definition, Judgement, Standard, is_borderline, tally};
use crate::compare::{Criterion, Record, Test};
use crate::dtype::{Dtype, power_of_two};
use crate::words::{exact, round_to_digits, short};

pub(super) const DEFINITION: Definition = Definition {
    name: "stat_rel_err",
    aliases: &[],
    manual: "The mean and the largest relative error must each stay below a limit. With \
        `e = |out - golden| / (|golden| + 1e-7)`, the output passes when `mean(e) < threshold` and \
        `max(e) < max_threshold`. An element mismatches when its `e` reaches `max_threshold`.",
    parameters: &[
        size("threshold", "the limit of the mean relative error"),
        size("max_threshold", "the limit of each relative error; 10 times `threshold` unless given"),
        EQUAL_NAN,
    ],
    dtypes: ANY_DTYPE,
    build: |settings, dtype| {
        let exponent = match dtype.part() {
            Dtype::Float16 => -10,
            Dtype::Bfloat16 => -7,
            Dtype::Float8E4m3fn => -3,
            Dtype::Float8E5m2 => -2,
            _ => -13,
        };
        let threshold = settings.number("threshold", power_of_two(exponent));
        let max_threshold = settings.number("max_threshold", (10.0 * threshold).min(f64::MAX));
        Box::new(StatRelErr { threshold, max_threshold, equal_nan: settings.equal_nan() })
    },
};

struct StatRelErr {
    threshold: f64,
    max_threshold: f64,
    equal_nan: bool,
}

impl Standard for StatRelErr {
    fn criterion(&self) -> Criterion {
        Criterion { equal_nan: self.equal_nan, ..Criterion::new(Test::Relative { limit: self.max_threshold }) }
    }

    fn requirement(&self) -> String {
        format!(
            "keep its relative error below {} on average and {} everywhere",
            exact(self.threshold),
            exact(round_to_digits(self.max_threshold, 12))
        )
    }

    fn judge(&self, record: &Record) -> Judgement {
        let mean = record.errors.relative_mean();
        let violation = match record.mismatches {
            0 if mean < self.threshold || record.errors.count == 0 => None,
            0 => Some(format!("mean relative error {} is not below {}", short(mean), short(self.threshold))),
            _ => Some(tally(record, "outside tolerance")),
        };
        Judgement {
            violation,
            borderline: record.mismatches == 0 && is_borderline(mean, self.threshold),
            ..Judgement::default()
        }
    }
}
