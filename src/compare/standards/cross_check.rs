use super::parameters::{Domain, size};
use super::{Definition, Dtypes, Judgement, Parameter, SUM_ERROR, Standard, is_borderline};
use crate::compare::criterion::Bands;
use crate::compare::record::Errors;
use crate::compare::{Criterion, Record, Test};
use crate::dtype::{Dtype, power_of_two};
use crate::words::{comma_list, exact, short, with_commas};

pub(super) const DEFINITION: Definition = Definition {
    name: "cross_check",
    aliases: &[],
    manual: "The kernel must be about as accurate as a third party's result, given by `--third-party`. Where \
        `|golden| >= small_value`, its largest relative error, mean relative error and RMSE, each over the third \
        party's (or over `small_value` if that is more), must be at most `mare_ratio`, `mere_ratio` and `rmse_ratio`. \
        Level L0 sets those to 10, 2 and 2, L1 to 5, 1.5 and 1.5, and L2 to 2, 1.2 and 1.2. On smaller goldens it may \
        have at most twice as many errors above `small_value_atol`. Where any of the three values is not finite, the \
        output must equal the third party's or the rounded golden.",
    parameters: &[
        Parameter { name: "level", meaning: "a set of the three ratios", domain: Domain::OneOf(&["L0", "L1", "L2"]) },
        size("mare_ratio", "the limit for the largest relative error"),
        size("mere_ratio", "the limit for the mean relative error"),
        size("rmse_ratio", "the limit for the root-mean-square error"),
        size("small_value", "goldens below this are small"),
        size("small_value_atol", "the error that counts against a small golden"),
    ],
    dtypes: Dtypes {
        include: |dtype| matches!(dtype, Dtype::Float16 | Dtype::Bfloat16 | Dtype::Float32),
        in_words: "float16, bfloat16 and float32",
    },
    build: |settings, dtype| {
        let defaults = match settings.word("level", "L1").as_str() {
            "L0" => [10.0, 2.0, 2.0],
            "L1" => [5.0, 1.5, 1.5],
            _ => [2.0, 1.2, 1.2],
        };
        let (value_exponent, atol_exponent) = match dtype {
            Dtype::Float16 => (-11, -16),
            Dtype::Bfloat16 => (-8, -16),
            _ => (-14, -30),
        };
        Box::new(CrossCheck {
            limits: [0, 1, 2].map(|which| settings.number(RATIOS[which].0, defaults[which])),
            bands: Bands {
                small_value: settings.number("small_value", power_of_two(value_exponent)),
                small_value_atol: settings.number("small_value_atol", power_of_two(atol_exponent)),
            },
        })
    },
};

type Statistic = fn(&Errors) -> f64;

const RATIOS: [(&str, &str, Statistic); 3] = [
    ("mare_ratio", "largest relative error", |errors| errors.relative_max),
    ("mere_ratio", "mean relative error", Errors::relative_mean),
    ("rmse_ratio", "RMSE", Errors::rmse),
];

struct CrossCheck {
    limits: [f64; 3],
    bands: Bands,
}

impl Standard for CrossCheck {
    fn criterion(&self) -> Criterion {
        Criterion { bands: Some(self.bands), ..Criterion::new(Test::Never) }
    }

    fn requirement(&self) -> String {
        let [max, mean, rmse] = self.limits.map(exact);
        format!(
            "have at most {max}, {mean} and {rmse} times the third party's largest relative, mean relative and RMS error"
        )
    }

    fn judge(&self, record: &Record) -> Judgement {
        let (ours, theirs) = (record.cross.ours, record.cross.theirs);
        let mut judgement = Judgement::default();
        for ((name, words, statistic), limit) in RATIOS.into_iter().zip(self.limits) {
            let (our_error, their_error) = (statistic(&ours.errors), statistic(&theirs.errors));
            let floor = self.bands.small_value;
            let ratio = if (our_error, their_error) == (0.0, 0.0) { 1.0 } else { our_error / their_error.max(floor) };
            if (ratio > limit || ratio.is_nan()) && judgement.violation.is_none() {
                let divisor = match their_error < floor {
                    true => format!("the floor of {} (the third party's is {})", short(floor), short(their_error)),
                    false => "the third party's".to_owned(),
                };
                judgement.violation =
                    Some(format!("{words} is {} times {divisor}, above {}", short(ratio), exact(limit)));
                judgement.deciding =
                    (name == RATIOS[0].0).then_some(Test::Relative { limit: our_error * (1.0 - SUM_ERROR) });
            }
            judgement.borderline |= is_borderline(ratio, limit);
            judgement.metrics.push((name, ratio));
        }
        if ours.small_mismatches > 2 * theirs.small_mismatches.max(1) {
            let (ours, theirs) = (with_commas(ours.small_mismatches), with_commas(theirs.small_mismatches));
            judgement.violation.get_or_insert(format!("it misses {ours} small goldens, and the third party {theirs}"));
        }
        if let Some(violation) = &mut judgement.violation {
            let ratios = judgement.metrics.iter().map(|(name, ratio)| format!("{name} {}", short(*ratio)));
            *violation += &format!(" ({})", comma_list(ratios));
        }
        judgement
    }
}
