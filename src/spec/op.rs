//! `op`: the operator's name, and the kinds of computation that it does.

use std::collections::BTreeSet;

use super::Spec;
use super::vocabulary::{Vocabulary, category_named};
use crate::yaml::Field;

#[derive(Debug)]
pub(crate) struct Op<'a> {
    pub name: Field<'a>,
    /// The list as it is written. [`Spec::paradigms`] gives the known names in it.
    pub paradigms: Field<'a>,
    pub error_codes: Field<'a>,
    /// Whether an attribute decides how many outputs there are, as in a split. Otherwise the data may decide it.
    pub counts_outputs_by_attribute: bool,
}

/// The category and the paradigms, resolved against the schema.
#[derive(Debug)]
pub(super) struct Classification {
    category: &'static str,
    paradigms: BTreeSet<&'static str>,
}

impl Spec {
    pub(crate) fn op(&self) -> Op<'_> {
        let mut fields = self.root().get("op").reader();
        Op {
            name: fields.get("name"),
            paradigms: fields.get("paradigms"),
            error_codes: fields.get("error_codes"),
            counts_outputs_by_attribute: fields.get("output_count_determined_by").text() == "attribute",
        }
    }

    /// The category in its current spelling, or an empty text if it is unknown.
    pub(crate) fn category(&self) -> &'static str {
        self.classification().category
    }

    /// The listed paradigms that the format knows.
    pub(crate) fn paradigms(&self) -> &BTreeSet<&'static str> {
        &self.classification().paradigms
    }

    pub(crate) fn has_paradigm(&self, paradigm: &str) -> bool {
        self.paradigms().contains(paradigm)
    }

    fn classification(&self) -> &Classification {
        self.classification.get_or_init(|| {
            let listed = self.op().paradigms.item_texts();
            Classification {
                category: category_named(self.root().at("op.category").text()).unwrap_or_default(),
                paradigms: Vocabulary::Paradigm
                    .names()
                    .filter(|known| listed.clone().any(|name| name == *known))
                    .collect(),
            }
        })
    }
}
