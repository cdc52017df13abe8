use super::parameters::size;
use super::{ANY_DTYPE, Definition, Judgement, Standard, is_borderline, tally};
use crate::compare::binades::{Band, Binades};
use crate::compare::{Criterion, Pair, Record, Test};
use crate::diagnostic::{Error, Reason, Result};
use crate::words::{counted, exact, percent, short};

pub(super) const DEFINITION: Definition = Definition {
    name: "baseline",
    aliases: &[],
    manual: "The kernel must be about as accurate as another implementation, given by `--baseline`. Its RMSE may be \
        `rmse_ratio` times the baseline's, and its largest error `max_error_ratio` times the baseline's. Each of the \
        baseline's figures is first raised to that of simply rounding the golden to the output's dtype. The same limits \
        apply to the small values by themselves, so a large value excuses no error in them. An integer output must be \
        exact. A baseline is refused if it is further from the golden than rounding explains, or is not finite where the \
        golden is.",
    parameters: &[
        size("rmse_ratio", "the limit for the root-mean-square error"),
        size("max_error_ratio", "the limit for the largest error"),
    ],
    dtypes: ANY_DTYPE,
    build: |settings, dtype| {
        let limits = [settings.number("rmse_ratio", 2.0), settings.number("max_error_ratio", 4.0)];
        Box::new(Baseline { limits, is_exact: dtype.is_integer(), errors: [0.0; 2], among_small_values: None })
    },
};

/// The figures in each array here, by the names of their metrics and in words.
const FIGURES: [(&str, &str); 2] = [("rmse_ratio", "RMSE"), ("max_error_ratio", "largest error")];

/// Steps in 16 bits, or operands in 8, leave errors below these shares of the golden's RMS and of its largest value.
const MAX_ROUNDING_SHARES: [f64; 2] = [1.0 / 16.0, 1.0 / 8.0];
/// A narrower output may be rounded this often on top of that.
const MAX_ROUNDINGS: f64 = 3.0;

/// Small values may have the errors that the baseline has in values this many binades larger.
const NEARBY_BINADES: usize = 4;
/// Values lie apart from all larger ones if the next is this many binades away.
const GAP_BINADES: usize = 8;
/// Fewer values than this are small by chance, unless they are most of the tensor.
const MIN_VALUES: u64 = 16;

#[derive(Clone)]
struct Baseline {
    limits: [f64; 2],
    is_exact: bool,
    /// The baseline's. They are 0, which allows nothing, until they have been measured.
    errors: [f64; 2],
    /// How the output breaks the limits once the large values are left out, if it does.
    among_small_values: Option<String>,
}

/// The elements whose golden is below some size.
struct SmallValues {
    own: Band,
    with_nearby: Band,
    /// They are a group of their own, as the scores beside a mask of -1e9 are.
    lie_apart: bool,
}

impl SmallValues {
    /// Values near zero that cancellation gave have the errors of large ones, and they are neither common nor apart.
    fn all_in(bands: &[(usize, Band)]) -> impl Iterator<Item = Self> {
        let zeros = bands.first().filter(|(binade, _)| *binade == 0).map_or(0, |(_, band)| band.count);
        let total = bands.last().map_or(0, |(_, band)| band.count) - zeros;
        bands.windows(2).filter_map(move |pair| {
            let ((binade, own), count) = (pair[0], pair[0].1.count - zeros);
            let lie_apart = pair[1].0 >= binade + GAP_BINADES && (count >= MIN_VALUES || 2 * count >= total);
            let are_common = count >= MIN_VALUES && 8 * count >= total;
            let nearby = bands.partition_point(|(other, _)| *other <= binade + NEARBY_BINADES);
            ((lie_apart || are_common) && nearby < bands.len()).then(|| Self {
                own,
                with_nearby: bands[nearby - 1].1,
                lie_apart,
            })
        })
    }

    fn in_words(&self) -> String {
        format!("among the values up to {}, ", short(self.own.figures(self.own.zeros)[1]))
    }

    /// Where no gap parts them from the rest, another method may lose some of their digits, but not the leading ones.
    /// It may also lose what float32 steps on values of the whole tensor's size cannot hold, as in the tail of a GELU.
    fn violation(&self, limits: [f64; 2], whole: &Band) -> Option<String> {
        let (errors, size) = (self.own.figures(self.own.output), self.own.figures(self.own.zeros)[1]);
        let cancelled = MAX_ROUNDINGS * f64::from(f32::EPSILON) * whole.figures(whole.zeros)[0];
        let harmless = if self.lie_apart { 0.0 } else { cancelled.max(MAX_ROUNDING_SHARES[1] * size) };
        // Hardware may flush a subnormal value to zero.
        if errors[1] <= harmless.max(f32::MIN_POSITIVE.into()) {
            return None;
        }
        Some(self.in_words() + &above_limits(ratios(errors, errors_to_match(&self.with_nearby)), limits)?)
    }

    /// A baseline that has lost these values altogether may have lost them to cancellation, which is rounding.
    fn unexplained_error(&self) -> Option<String> {
        let [error, size] = [self.own.baseline, self.own.zeros].map(|sum| self.own.figures(sum)[0]);
        let problem = unexplained_error(&self.own).filter(|_| self.lie_apart && error < 0.9 * size)?;
        Some(self.in_words() + &problem)
    }
}

fn errors_to_match(band: &Band) -> [f64; 2] {
    [0, 1].map(|figure| band.figures(band.baseline)[figure].max(band.figures(band.rounded)[figure]))
}

/// How the baseline is further from the golden than rounding explains, if it is.
fn unexplained_error(band: &Band) -> Option<String> {
    let [errors, rounded, sizes] = [band.baseline, band.rounded, band.zeros].map(|sum| band.figures(sum));
    if errors[0] <= rounded[0] {
        return None;
    } else if errors[0] >= sizes[0] {
        return Some("zeros are as close".to_owned());
    }
    let limit = |figure: usize| (MAX_ROUNDING_SHARES[figure] * sizes[figure]).max(MAX_ROUNDINGS * rounded[figure]);
    let figure = (0..2).find(|&figure| errors[figure] > limit(figure))?;
    let (share, whole) = (percent(errors[figure] / sizes[figure]), ["RMS", "largest value"][figure]);
    Some(format!("its {} is {share} of the golden's {whole}", FIGURES[figure].1))
}

fn ratios(ours: [f64; 2], theirs: [f64; 2]) -> [f64; 2] {
    [0, 1].map(|figure| if ours[figure] == 0.0 { 0.0 } else { ours[figure] / theirs[figure] })
}

fn above_limits(ratios: [f64; 2], limits: [f64; 2]) -> Option<String> {
    let figure = (0..2).find(|&figure| ratios[figure] > limits[figure] || ratios[figure].is_nan())?;
    let (words, ratio, limit) = (FIGURES[figure].1, short(ratios[figure]), exact(limits[figure]));
    Some(format!("the {words} is {ratio} times the baseline's, above {limit}"))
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
        let measured = Binades::measure(pair)?;
        let bands = measured.cumulative();
        let whole = bands.last().map(|(_, band)| *band).unwrap_or_default();
        let unexplained =
            unexplained_error(&whole).or_else(|| SmallValues::all_in(&bands).find_map(|some| some.unexplained_error()));
        let problem = match (measured.not_finite, unexplained) {
            (0, None) => {
                let violations = SmallValues::all_in(&bands).filter_map(|some| some.violation(self.limits, &whole));
                let (errors, among_small_values) = (errors_to_match(&whole), violations.last());
                return Ok(Some(Box::new(Self { errors, among_small_values, ..*self })));
            }
            (0, Some(error)) => format!("is further from the golden than rounding explains ({error})"),
            (count, _) => format!("is not finite in {} where the golden is", counted(count, "element")),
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
        let ratios = ratios([record.errors.rmse(), record.max_abs_error().to_f64()], self.errors);
        Judgement {
            violation: above_limits(ratios, self.limits).or_else(|| self.among_small_values.clone()),
            borderline: ratios.into_iter().zip(self.limits).any(|(ratio, limit)| is_borderline(ratio, limit)),
            metrics: FIGURES.into_iter().map(|(name, _)| name).zip(ratios).collect(),
            deciding: None,
        }
    }
}
