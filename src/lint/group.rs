//! How a file declares its group of rules.

use super::checker::Checker;
use crate::diagnostic::{Id, Severity};
use crate::spec::Spec;

/// Related rules, and the function that checks them.
pub(super) struct Group {
    pub check: fn(&Spec, &mut Checker<'_>),
    /// The entries of each enum of rules that belongs to the group.
    pub rules: &'static [&'static [RuleEntry]],
}

/// What `explain` and the reference say about one rule.
#[derive(Debug, Clone, Copy)]
pub(crate) struct RuleEntry {
    pub id: &'static str,
    /// The usual severity. A check may report some cases with another.
    pub severity: Severity,
    pub meaning: &'static str,
}

/// An enum of rules, as `rules!` defines it.
pub(super) trait LintRule: Id {
    fn severity(self) -> Severity;
}

/// Defines an enum of rules. After the enum's name, each rule is written as `Severity Variant(id) "manual entry"`.
macro_rules! rules {
    ($name:ident; $($severity:ident $variant:ident($id:expr) $meaning:literal)*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub(super) enum $name {
            $($variant,)*
        }

        impl $name {
            pub(super) const ENTRIES: &[$crate::lint::RuleEntry] = &[$(Self::$variant.entry()),*];

            const fn entry(self) -> $crate::lint::RuleEntry {
                match self {
                    $(Self::$variant => $crate::lint::RuleEntry {
                        id: $id,
                        severity: $crate::diagnostic::Severity::$severity,
                        meaning: $meaning,
                    },)*
                }
            }
        }

        impl $crate::lint::group::LintRule for $name {
            fn severity(self) -> $crate::diagnostic::Severity {
                self.entry().severity
            }
        }

        impl $crate::diagnostic::Id for $name {
            fn id(self) -> &'static str {
                self.entry().id
            }
        }
    };
}
pub(super) use rules;
