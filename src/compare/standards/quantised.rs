//! What `quant` and `requant` share: a value may be one step off, and the share that is can be limited.

use super::parameters::Domain;
use super::per_element::PerElement;
use super::{Judgement, Parameter, Settings, Standard};
use crate::compare::{Criterion, Record, Test};
use crate::words::{percent, with_commas};

pub(super) const MAX_DIFFERING: Parameter = Parameter {
    name: "max_differing",
    meaning: "the share of the elements that may differ at all from the rounded golden; any, unless given",
    domain: Domain::Share,
};

pub(super) struct Quantised {
    per_element: PerElement,
    max_differing: Option<f64>,
}

impl Quantised {
    pub(super) fn boxed(
        test: Test,
        requirement: &str,
        settings: &mut Settings,
        default_ptol: f64,
    ) -> Box<dyn Standard> {
        let per_element = PerElement::new(test, requirement.to_owned(), settings, default_ptol);
        Box::new(Self { per_element, max_differing: settings.number_if_given(MAX_DIFFERING.name) })
    }

    /// For values whose steps are 1.
    pub(super) fn within_one(settings: &mut Settings) -> Box<dyn Standard> {
        Self::boxed(Test::within(1.0, 0.0), "meet |out - golden| <= 1", settings, 0.0)
    }
}

impl Standard for Quantised {
    fn criterion(&self) -> Criterion {
        Criterion { counts_differing: true, ..self.per_element.criterion() }
    }

    fn requirement(&self) -> String {
        let limit = self.max_differing.map(|share| format!(", and differ from it in at most {}", percent(share)));
        self.per_element.requirement() + &limit.unwrap_or_default()
    }

    fn judge(&self, record: &Record) -> Judgement {
        let (mut judgement, share) =
            (self.per_element.judge(record), record.differing as f64 / record.compared.max(1) as f64);
        if let Some(limit) = self.max_differing.filter(|&limit| share > limit) {
            let (differing, compared) = (with_commas(record.differing), with_commas(record.compared));
            let violation = format!("{differing} of {compared} differ ({}), above {}", percent(share), percent(limit));
            judgement.violation.get_or_insert(violation);
        }
        judgement.metrics.push(("differing_ratio", share));
        judgement
    }
}
