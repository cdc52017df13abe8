//! Tells failures apart before any experiment is made on them.

use crate::cases::Maker;
use crate::diagnostic::Reason;
use crate::operator::{Case, Layout};

/// What a failure looks like before its sizes are cut. Two failures that look alike are taken for one bug.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct FailureKind {
    reason: Option<Reason>,
    needs: Needs,
    is_long: bool,
    choices: Vec<String>,
}

/// The kinds of condition that a case has, apart from its sizes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Needs {
    view: bool,
    huge_offset: bool,
    non_finite: bool,
    special_values: bool,
    earlier_call: bool,
}

impl Needs {
    pub(super) fn of(case: &Case) -> Self {
        let (own, is_huge) = (&case.conditions, |layout: &Layout| *layout == Layout::Huge);
        Self {
            view: own.upstream.is_some() || !own.layouts.values().all(is_huge),
            huge_offset: own.is_tiled || own.layouts.values().any(is_huge),
            non_finite: own.has_non_finite(),
            special_values: !own.values.is_empty() && !own.has_non_finite() && !own.is_long,
            earlier_call: own.earlier.is_some(),
        }
    }
}

impl FailureKind {
    pub(super) fn of(case: &Case, reason: Option<Reason>, maker: &Maker) -> Self {
        let is_choice = |name: &str| {
            maker.signature.attributes.iter().any(|own| own.name == name && !own.choices.is_empty() && !own.is_dtype())
        };
        let changed = case.attributes.iter().filter(|own| !own.is_default && is_choice(&own.name));
        let choices = changed.map(|own| own.name.clone()).collect();
        Self { reason: reason.map(Reason::kind), needs: Needs::of(case), is_long: case.conditions.is_long, choices }
    }

    /// Whether this failure is that one again, or needs no more than that one beside a long axis.
    pub(super) fn is_known_as(&self, other: &Self) -> bool {
        let has_no_more = (self.reason, self.needs) == (other.reason, other.needs)
            && self.choices.iter().all(|own| other.choices.contains(own));
        self == other || has_no_more && other.is_long
    }
}
