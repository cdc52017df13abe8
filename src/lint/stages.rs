//! Which checks make up each stage.

use super::findings::Findings;
use super::rules::*;
use super::subject::Subject;

type Check = fn(&Subject<'_>, &mut Findings<'_>);

pub(super) struct Stage {
    pub id: u8,
    pub name: &'static str,
    /// What the stage would do and specchk does not. Such a stage can fail, but never pass.
    pub left_out: Option<&'static str>,
    pub runs_rules: bool,
    pub checks: &'static [Check],
}

const fn stage(id: u8, name: &'static str, checks: &'static [Check]) -> Stage {
    Stage { id, name, left_out: None, runs_rules: false, checks }
}

const fn with_rules(id: u8, name: &'static str, checks: &'static [Check]) -> Stage {
    Stage { runs_rules: true, ..stage(id, name, checks) }
}

const fn in_python(id: u8, name: &'static str, checks: &'static [Check]) -> Stage {
    Stage {
        left_out: Some("Python is needed, so only the formula's text and the oracle's wiring are checked"),
        ..stage(id, name, checks)
    }
}

pub(super) static STAGES: [Stage; 12] = [
    stage(1, "schema_static", &[schema::check, portability::check_numbers]),
    with_rules(
        2,
        "category_paradigm_consistency",
        &[
            names::check,
            paradigms::check,
            groups::check,
            composition::check,
            invariants::check,
            expectations::check,
            platform::check,
            support::check,
            lists::check,
            contracts::check,
        ],
    ),
    with_rules(3, "shape_closure", &[shapes::check]),
    with_rules(4, "dtype_closure", &[dtypes::check]),
    stage(5, "broadcast_legality", &[broadcast::check]),
    stage(6, "boundary_min_set", &[coverage::check]),
    stage(7, "tolerance_coverage", &[tolerances::check]),
    in_python(8, "formula_smoke_eval", &[formula::check]),
    in_python(9, "oracle_reachable", &[oracle::check]),
    in_python(10, "formula_oracle_equiv", &[]),
    in_python(11, "invariant_exec", &[]),
    in_python(12, "extreme_check", &[]),
];
