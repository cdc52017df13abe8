//! `op.paradigm_groups`: how several paradigms relate.

use super::names::NameRule;
use super::paradigms::BASIC_PARADIGMS;
use super::{Checker, Group, rules};
use crate::spec::{Declaration, Spec};
use crate::words::series;
use crate::yaml::Field;

rules! {
    ParadigmGroupRule;
    Warning GroupsMissing("paradigm_groups.combination_should_exist")
        "The operator has several computing paradigms, and no `paradigm_groups` to say how they relate."
    Warning ModeSwitch("paradigm_groups.mode_switch_may_need_combination")
        "An attribute looks like a switch that can turn the computation off, and there is no group for each mode."
    Error TooFewBasicParadigms("paradigm_groups.fusion_min_basic")
        "A fusion group has fewer than two basic paradigms."
    Error CombinationMissingSwitch("paradigm_groups.combination_missing_switch")
        "A combination group does not name the attribute that picks it."
    Error CombinationMissingWhen("paradigm_groups.combination_missing_when")
        "A combination group does not say which value picks it."
    Error UnlistedParadigm("paradigm_groups.mismatch")
        "A group names a paradigm that `op.paradigms` lacks."
}

pub(in crate::lint) const GROUP: Group = Group { check, rules: &[ParadigmGroupRule::ENTRIES] };

/// The paradigms that qualify a computation and are none themselves.
const MODIFIER_PARADIGMS: [&str; 9] = [
    "NumericalStable",
    "FusedComposite",
    "Quantization",
    "RandomSampling",
    "DynamicShape",
    "VariableOutput",
    "Stateful",
    "Sparse",
    "CollectiveCommunication",
];
/// Values of an attribute that turn the computation off.
const BYPASS_MODES: [&str; 3] = ["none", "identity", "passthrough"];

/// An integer with more values than this is a quantity, not a choice of mode.
const MAX_MODES: i128 = 8;

fn check(spec: &Spec, checker: &mut Checker<'_>) {
    let groups = spec.root().at("op.paradigm_groups");
    if groups.item_nodes().is_empty() {
        check_missing_groups(spec, checker);
    }
    for group in groups.items() {
        let members = group.get("paradigms");
        for member in members.items().filter(|member| member.written().is_some_and(|name| !spec.has_paradigm(name))) {
            checker.report_unknown(
                ParadigmGroupRule::UnlistedParadigm,
                &member,
                "one of `op.paradigms`",
                spec.paradigms().iter().copied(),
            );
        }
        let basics = BASIC_PARADIGMS.iter().filter(|basic| members.item_texts().any(|member| member == **basic));
        match group.get("kind").text() {
            "fusion" if basics.count() < 2 => {
                let fix = format!("list two of {}", series(BASIC_PARADIGMS, "and"));
                checker.report(
                    ParadigmGroupRule::TooFewBasicParadigms,
                    &members,
                    "a fusion needs at least two basic paradigms",
                    fix,
                );
            }
            "combination" => check_combination(spec, &group, checker),
            _ => {}
        }
    }
}

fn check_combination(spec: &Spec, group: &Field<'_>, checker: &mut Checker<'_>) {
    let switch = group.get("switch");
    if switch.text().is_empty() {
        checker.report(
            ParadigmGroupRule::CombinationMissingSwitch,
            &switch,
            "no attribute picks this combination",
            "add `switch: ATTRIBUTE`",
        );
    } else if spec.declared.attributes.lacks(switch.text()) {
        checker.report_unknown(NameRule::UnknownReference, &switch, "an attribute", spec.declared.attributes.names());
    }
    if !group.has_key("when") {
        checker.report(
            ParadigmGroupRule::CombinationMissingWhen,
            &group.get("when"),
            "no value picks this combination",
            "add `when: VALUE`, or `when: \"*\"` for the rest",
        );
    }
}

fn check_missing_groups(spec: &Spec, checker: &mut Checker<'_>) {
    let computing: Vec<_> = spec.paradigms().iter().filter(|name| !MODIFIER_PARADIGMS.contains(name)).collect();
    if computing.len() > 1 {
        let message = format!("nothing says how {} relate", series(computing, "and"));
        let fix = "add `paradigm_groups`: a `fusion` if all run, or a `combination` for each if an attribute picks one";
        checker.report(ParadigmGroupRule::GroupsMissing, &spec.op().paradigms, message, fix);
    } else if let Some(switch) = spec.declared.attributes.iter().find(|attribute| may_bypass(attribute))
        && !spec.has_paradigm("Elementwise")
    {
        let message = format!("{} looks like a switch between modes of computation", switch.quoted_name());
        let fix = "if one mode is elementwise, add that paradigm and a `combination` group for each mode";
        checker.report(ParadigmGroupRule::ModeSwitch, &switch.get("name"), message, fix);
    }
}

/// Whether an attribute looks like a switch with a value that turns the computation off.
fn may_bypass(attribute: &Declaration) -> bool {
    let constraint = attribute.constraint();
    match constraint.kind.text() {
        "string_in" | "enum_in" => {
            constraint.values.item_texts().any(|value| BYPASS_MODES.iter().any(|mode| mode.eq_ignore_ascii_case(value)))
        }
        "int_in_range" => {
            let upper = constraint.upper_inclusive.as_int().or(constraint.upper_exclusive.as_int());
            constraint.lower_inclusive.as_int() == Some(0) && upper.is_some_and(|upper| upper <= MAX_MODES)
        }
        _ => false,
    }
}
