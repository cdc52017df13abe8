use super::parameters::size;
use super::{ANY_DTYPE, Definition, Judgement, Standard, is_borderline, tally};
use crate::compare::record::Errors;
use crate::compare::{Criterion, Distance, Pair, Record, Test};
use crate::diagnostic::{Error, Reason, Result};
use crate::tensor::Blocks;
use crate::words::{counted, exact, short};

pub(super) const DEFINITION: Definition = Definition {
    name: "baseline",
    aliases: &[],
    manual: "The kernel must be about as accurate as another implementation, given by `--baseline`. Its RMSE may be \
        `rmse_ratio` times the baseline's, and its largest error `max_error_ratio` times the baseline's. Each of the \
        baseline's figures is first raised to that of simply rounding the golden to the output's dtype. An integer output \
        must be exact. A baseline that is no closer to the golden than zeros are, or is not finite where the golden is, \
        is refused.",
    parameters: &[
        size("rmse_ratio", "the limit for the root-mean-square error"),
        size("max_error_ratio", "the limit for the largest error"),
    ],
    dtypes: ANY_DTYPE,
    build: |settings, dtype| {
        let limits = [settings.number("rmse_ratio", 2.0), settings.number("max_error_ratio", 4.0)];
        Box::new(Baseline { limits, is_exact: dtype.is_integer(), errors: [0.0; 2] })
    },
};

/// Each array holds the figure for the RMSE, and then for the largest error.
#[derive(Clone, Copy)]
struct Baseline {
    limits: [f64; 2],
    is_exact: bool,
    /// The baseline's. They are 0, which allows nothing, until they have been measured.
    errors: [f64; 2],
}

/// The errors of the baseline, of the rounded golden and of zeros, where the golden is finite.
#[derive(Default)]
struct Measured {
    errors: [Errors; 3],
    largest: [f64; 3],
    not_finite: u64,
}

impl Measured {
    fn merge(mut self, other: Self) -> Self {
        (0..3).for_each(|side| self.errors[side].merge(other.errors[side]));
        Self {
            largest: [0, 1, 2].map(|side| self.largest[side].max(other.largest[side])),
            not_finite: self.not_finite + other.not_finite,
            ..self
        }
    }

    fn of(pair: &Pair, blocks: &Blocks) -> Self {
        let mut measured = Self::default();
        blocks.for_each(|block| {
            let block = pair.block(&block);
            let Some(baseline) = block.third_party else { return };
            for at in block.active_indices() {
                let (golden, theirs) = (block.golden.get(at), baseline.get(at));
                let rounded = block.actual.dtype.round_scalar(golden);
                if !rounded.is_finite() {
                    continue;
                } else if !theirs.is_finite() {
                    measured.not_finite += 1;
                    continue;
                }
                for (side, value) in [theirs, rounded, 0.0.into()].into_iter().enumerate() {
                    let distance = Distance::between(value, golden).value;
                    measured.errors[side].add(distance, 1.0);
                    measured.largest[side] = measured.largest[side].max(distance);
                }
            }
        });
        measured
    }
}

impl Standard for Baseline {
    fn criterion(&self) -> Criterion {
        Criterion::new(if self.is_exact { Test::within(0.0, 0.0) } else { Test::Never })
    }

    fn needs_third_party(&self) -> bool {
        true
    }

    fn calibrated(&self, pair: &Pair) -> Result<Option<Box<dyn Standard>>> {
        let Some(label) = pair.third_party.as_ref().map(|baseline| baseline.label()).filter(|_| !self.is_exact) else {
            return Ok(None);
        };
        let measured = pair.sweep(&[], |blocks| Measured::of(pair, blocks), Measured::merge)?;
        let [theirs, rounded, zeros] = measured.errors.map(|errors| errors.rmse());
        let problem = match measured.not_finite {
            0 if theirs < zeros || theirs <= rounded => {
                let errors = [theirs.max(rounded), measured.largest[0].max(measured.largest[1])];
                return Ok(Some(Box::new(Self { errors, ..*self })));
            }
            0 => "is no closer to the golden than zeros are".to_owned(),
            count => format!("is not finite in {} where the golden is", counted(count, "element")),
        };
        Err(Error::in_file(Reason::BadBaseline, label, format!("{problem}, so it shows no accuracy to match"))
            .with_fix("give another implementation's result for the same inputs"))
    }

    fn requirement(&self) -> String {
        match self.limits.map(exact) {
            _ if self.is_exact => "equal the golden exactly".to_owned(),
            [rmse, largest] => {
                format!("have at most {rmse} times the baseline's RMSE, and {largest} times its largest error")
            }
        }
    }

    fn judge(&self, record: &Record) -> Judgement {
        if self.is_exact {
            return Judgement {
                violation: (record.mismatches > 0).then(|| tally(record, "differ")),
                ..Judgement::default()
            };
        }
        let mut judgement = Judgement::default();
        let figures = [
            ("rmse_ratio", "RMSE", record.errors.rmse()),
            ("max_error_ratio", "largest error", record.max_abs_error().to_f64()),
        ];
        for (side, (name, words, error)) in figures.into_iter().enumerate() {
            let (ratio, limit) = (if error == 0.0 { 0.0 } else { error / self.errors[side] }, self.limits[side]);
            if ratio > limit || ratio.is_nan() {
                judgement.violation.get_or_insert(format!(
                    "the {words} is {} times the baseline's, above {}",
                    short(ratio),
                    exact(limit)
                ));
            }
            judgement.borderline |= is_borderline(ratio, limit);
            judgement.metrics.push((name, ratio));
        }
        judgement
    }
}
