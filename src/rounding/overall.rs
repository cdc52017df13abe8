//! The two tests of a whole output: the size of its typical error, and a factor that is common to its elements.

use crate::words::{round_to_digits, short};

/// One element, as these tests see it.
#[derive(Clone, Copy)]
pub(super) struct Element {
    /// Its place among the errors of a sample.
    pub number: usize,
    pub value: f64,
    pub error: f64,
    /// The error of the true value once it is rounded to the output's dtype.
    pub least_error: f64,
    pub standard_error: f64,
}

/// How an output's errors compare with those of the samples.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Figures {
    /// How many elements they come from.
    pub count: usize,
    /// The root mean square of the errors, in standard errors.
    pub typical: f64,
    /// The median error as a share of that. Rounding gives about 0.6, and a mistake in some elements far less.
    pub evenness: f64,
    /// The factor that fits the output best to the true values.
    pub factor: f64,
    /// How far that factor is from 1, in its own standard errors.
    pub factor_sigmas: f64,
    /// The root mean square of the true values, in standard errors.
    pub(super) signal: f64,
    /// The errors follow the values, as those of a wrong factor or a wrong constant do. Only a guess is tested for it.
    pub has_trend: bool,
    /// The most that `typical` may be.
    limit: f64,
}

impl Figures {
    /// Fewer elements say too little about the spread of their errors.
    pub(crate) const MIN_TELLING: usize = 64;

    /// `samples` hold the errors of each sample. `slack` is a standard error that the factor has in any case.
    pub(super) fn of(elements: &[Element], samples: &[Vec<f64>], slack: f64) -> Self {
        if elements.is_empty() {
            return Self { factor: 1.0, limit: f64::INFINITY, ..Self::default() };
        }
        let count = elements.len() as f64;
        // The root mean square of some errors, and their part along the true values.
        let measure = |error: &dyn Fn(&Element) -> f64| {
            let (squares, along) = elements.iter().fold((0.0, 0.0), |(squares, along), element| {
                let error = error(element) / element.standard_error;
                (squares + error * error, along + error * (element.value / element.standard_error))
            });
            (f64::sqrt(squares / count), along)
        };
        let ((typical, along), (_, whole)) = (measure(&|own| own.error), measure(&|own| own.value));
        let (least_typical, least_along) = measure(&|own| own.least_error);
        let usual: Vec<(f64, f64)> = samples.iter().map(|errors| measure(&|own| errors[own.number])).collect();
        let mean = |part: &dyn Fn(&(f64, f64)) -> f64| usual.iter().map(part).sum::<f64>() / usual.len().max(1) as f64;

        // Where elements err together, the typical error varies much from one sample to the next.
        let middle = mean(&|sample| sample.0);
        let variation = mean(&|sample| 2.0 * (sample.0 - middle).max(0.0).powi(2)).sqrt();
        let usual_along = mean(&|sample| sample.1.powi(2)).max(whole).sqrt().hypot(least_along / 4.0);
        let mut sizes: Vec<u64> = elements.iter().map(|own| (own.error / own.standard_error).abs().to_bits()).collect();
        let median = f64::from_bits(*sizes.select_nth_unstable(elements.len() / 2).1);
        Self {
            count: elements.len(),
            typical,
            evenness: median / typical,
            factor: 1.0 + along / whole,
            factor_sigmas: (along.abs() / usual_along.hypot(slack * whole)).max(0.0),
            signal: (whole / count).sqrt(),
            has_trend: false,
            limit: 1.6 * least_typical.max(1.0) + 12.0 * variation + 4.0 / count.sqrt(),
        }
    }

    pub(super) fn without_factor(self) -> Self {
        Self { factor_sigmas: 0.0, ..self }
    }

    /// Whether a few samples are enough to show that it passes.
    pub(super) fn are_plainly_usual(&self) -> bool {
        self.typical <= 1.3 && self.factor_sigmas <= 3.0
    }

    /// `looseness` is 1 by default.
    pub(super) fn violation(&self, looseness: f64) -> Option<String> {
        // One element has no common factor, and has had its own test.
        if self.factor_sigmas > 6.0 * looseness && self.count > 1 {
            let change = round_to_digits(self.factor - 1.0, 2);
            let direction = if change > 0.0 { "large" } else { "small" };
            return Some(match change.abs() < 1.0 {
                true => format!("the values are {}% too {direction} on average", short(100.0 * change.abs())),
                false => {
                    format!("the values are {} times the true ones on average", short(round_to_digits(self.factor, 2)))
                }
            });
        }
        (self.typical > self.limit * looseness).then(|| {
            format!("the typical error is {} times what rounding causes", short(round_to_digits(self.typical, 2)))
        })
    }
}

/// Whether the means of groups of similar values account for much of the errors, or for far more than in the samples.
pub(super) fn has_trend(elements: &[Element], samples: &[Vec<f64>]) -> bool {
    let mut sorted = elements.to_vec();
    sorted.sort_unstable_by(|left, right| left.value.total_cmp(&right.value));
    let groups = (sorted.len() / 32).clamp(1, 16);
    let share = |error: &dyn Fn(&Element) -> f64| {
        let sum = |group: &[Element], power| {
            group.iter().map(|own| (error(own) / own.standard_error).powi(power)).sum::<f64>()
        };
        let parts = sorted.chunks(sorted.len().div_ceil(groups).max(1));
        parts.map(|group| sum(group, 1).powi(2) / group.len() as f64).sum::<f64>() / sum(&sorted, 2)
    };
    let usual = samples.iter().map(|errors| share(&|own| errors[own.number])).fold(0.0, f64::max);
    share(&|own| own.error) > (2.0 * usual + 2.0 * groups as f64 / sorted.len() as f64).min(0.25)
}
