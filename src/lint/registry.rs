//! The groups of rules in each stage. `lint`, `explain` and the reference all read this table.

use super::group::{Group, RuleEntry};
use super::rules::*;

pub(super) struct Stage {
    pub id: u8,
    pub name: &'static str,
    /// Why specchk does only a part of this stage. Such a stage can fail, but it never passes.
    pub not_checked: Option<&'static str>,
    /// Whether the stage runs shape or dtype rules, and so is incomplete if their steps run out.
    pub runs_rules: bool,
    pub groups: &'static [Group],
}

const fn stage(id: u8, name: &'static str, groups: &'static [Group]) -> Stage {
    Stage { id, name, not_checked: None, runs_rules: false, groups }
}

const fn runs_rules(id: u8, name: &'static str, groups: &'static [Group]) -> Stage {
    Stage { runs_rules: true, ..stage(id, name, groups) }
}

const fn needs_python(id: u8, name: &'static str, groups: &'static [Group]) -> Stage {
    Stage {
        not_checked: Some("the oracle's framework is needed, so only its wiring is checked"),
        ..stage(id, name, groups)
    }
}

pub(super) static STAGES: [Stage; 12] = [
    stage(1, "schema_static", &[schema::GROUP, portability::GROUP]),
    runs_rules(
        2,
        "category_paradigm_consistency",
        &[
            names::GROUP,
            paradigms::GROUP,
            groups::GROUP,
            composition::GROUP,
            invariants::GROUP,
            expectations::GROUP,
            platform::GROUP,
            support::GROUP,
            lists::GROUP,
            contracts::GROUP,
        ],
    ),
    runs_rules(3, "shape_closure", &[shapes::GROUP, running::AGREEMENT]),
    runs_rules(4, "dtype_closure", &[dtypes::GROUP]),
    stage(5, "broadcast_legality", &[broadcast::GROUP]),
    stage(6, "boundary_min_set", &[coverage::GROUP]),
    stage(7, "tolerance_coverage", &[tolerances::GROUP]),
    stage(8, "formula_smoke_eval", &[formula::GROUP, running::GROUP]),
    needs_python(9, "oracle_reachable", &[oracle::GROUP]),
    needs_python(10, "formula_oracle_equiv", &[]),
    stage(11, "invariant_exec", &[claims::INVARIANTS]),
    stage(12, "extreme_check", &[claims::EXPECTATIONS]),
];

/// Whether a group checks what a short spec may contain. The others ask for sections of the whole format.
pub(super) fn applies_to_short_specs(group: &Group) -> bool {
    let whole_format_only = [&paradigms::GROUP, &groups::GROUP, &platform::GROUP, &support::GROUP, &coverage::GROUP];
    whole_format_only.iter().all(|other| other.rules[0][0].id != group.rules[0][0].id)
}

/// The single rules that only ask for a key, or a spelling, of the whole format.
pub(super) fn asks_for_whole_format(id: &str) -> bool {
    const RULES: &str = "not_portable shape_rule_kind_missing unregistered_symbol data_dependent_requires_variable_output \
        data_dependent_flag_missing data_dependent_missing_bounds data_dependent_missing_description \
        textual_only_requires_format_variants textual_only_requires_description no_combination uncovered_output_dtype \
        tensor_list_length_missing error_codes_undeclared tolerance_inherit_required";
    RULES.split(' ').any(|rule| id.rsplit('.').next() == Some(rule))
}

/// Every rule, with the number of its stage.
pub(crate) fn all_rules() -> impl Iterator<Item = (u8, &'static RuleEntry)> {
    STAGES.iter().flat_map(|stage| {
        let entries = stage.groups.iter().flat_map(|group| group.rules).copied().flatten();
        entries.map(|entry| (stage.id, entry))
    })
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    #[test]
    fn no_two_rules_have_the_same_id() {
        let mut ids = HashSet::new();
        for (_, rule) in super::all_rules() {
            assert!(ids.insert(rule.id), "{}", rule.id);
        }
    }
}
