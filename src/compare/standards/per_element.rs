//! What the standards share that test each element and let a share of them mismatch.

use super::{Judgement, Settings, Standard, tally};
use crate::compare::{Criterion, LinearBound, Record, Test};
use crate::words::{exact, percent};

#[derive(Clone)]
pub(super) struct PerElement {
    pub criterion: Criterion,
    /// What each element must do, in words.
    pub requirement: String,
    /// The name under which the largest error in the test's own unit is reported.
    pub metric: Option<&'static str>,
}

impl PerElement {
    pub(super) fn new(test: Test, requirement: String, settings: &mut Settings, default_ptol: f64) -> Self {
        let allowed_share = settings.number("ptol", default_ptol);
        let criterion = Criterion { allowed_share, equal_nan: settings.equal_nan(), ..Criterion::new(test) };
        Self { criterion, requirement, metric: None }
    }

    pub(super) fn within(bound: LinearBound, settings: &mut Settings, default_ptol: f64) -> Box<dyn Standard> {
        Box::new(Self::new(Test::Within(bound), bound_in_words(bound.atol, bound.rtol), settings, default_ptol))
    }
}

pub(super) fn bound_in_words(atol: f64, rtol: f64) -> String {
    let relative = format!("{} * |golden|", exact(rtol));
    let bound = match (atol, rtol) {
        (_, 0.0) => exact(atol),
        (0.0, _) => relative,
        _ => format!("{} + {relative}", exact(atol)),
    };
    format!("meet |out - golden| <= {bound}")
}

impl Standard for PerElement {
    fn criterion(&self) -> Criterion {
        self.criterion
    }

    fn requirement(&self) -> String {
        match self.criterion.allowed_share {
            0.0 => self.requirement.clone(),
            share => format!("{} in all but {} of its elements", self.requirement, percent(share)),
        }
    }

    fn judge(&self, record: &Record) -> Judgement {
        Judgement {
            violation: (record.mismatch_share() > self.criterion.allowed_share)
                .then(|| tally(record, "outside tolerance")),

            metrics: self.metric.iter().map(|&name| (name, record.max_scaled_error)).collect(),
            ..Judgement::default()
        }
    }
}
