//! What the standards share that test each element and let a share of them mismatch.

use super::{Judgement, Settings, Standard, tally};
use crate::compare::{Criterion, Record, Test};
use crate::words::{exact, percent};

pub(super) struct PerElement(Criterion);

impl PerElement {
    pub(super) fn boxed(test: Test, settings: &mut Settings, default_ptol: f64) -> Box<dyn Standard> {
        let allowed_share = settings.number("ptol", default_ptol);
        Box::new(Self(Criterion { allowed_share, equal_nan: settings.equal_nan(), ..Criterion::new(test) }))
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
        self.0
    }

    fn requirement(&self) -> String {
        let each = match self.0.test {
            Test::Within { atol, rtol } => bound_in_words(atol, rtol),
            Test::Ulps { most, .. } => format!("lie within {} ulp of the golden", exact(most)),
            _ => "lie within one representable value of the rounded golden".to_owned(),
        };
        match self.0.allowed_share {
            0.0 => each,
            share => format!("{each} in all but {} of its elements", percent(share)),
        }
    }

    fn judge(&self, record: &Record) -> Judgement {
        let in_ulps = matches!(self.0.test, Test::Ulps { .. }).then_some(("max_ulp", record.largest_measure));
        Judgement {
            breach: (record.mismatch_share() > self.0.allowed_share).then(|| tally(record, "outside tolerance")),
            borderline: false,
            metrics: in_ulps.into_iter().collect(),
        }
    }
}
