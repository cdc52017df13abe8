//! `op.paradigm_groups`: how several paradigms relate.

use super::{Field, Findings, Rule, Subject, tables};
use crate::words::series;

/// An integer with more values than this is a quantity, not a choice of mode.
const MOST_MODES: i128 = 8;

pub(in crate::lint) fn check(spec: &Subject<'_>, found: &mut Findings<'_>) {
    let groups = spec.root.at("op.paradigm_groups");
    if groups.list().is_empty() {
        without_groups(spec, found);
    }
    for group in groups.items() {
        let members = group.get("paradigms");
        for member in members.items().filter(|member| member.text().is_some_and(|name| !spec.is(name))) {
            found.unknown(Rule::GroupMismatch, &member, "one of `op.paradigms`", spec.paradigms.iter().copied());
        }
        let basics = tables::BASIC_PARADIGMS.iter().filter(|basic| members.words().any(|member| member == **basic));
        match group.get("kind").word() {
            "fusion" if basics.count() < 2 => {
                let fix = format!("list two of {}", series(tables::BASIC_PARADIGMS, "and"));
                found.add(Rule::FusionBasics, &members, "a fusion needs at least two basic paradigms", fix);
            }
            "combination" => combination(spec, &group, found),
            _ => {}
        }
    }
}

fn combination(spec: &Subject<'_>, group: &Field<'_>, found: &mut Findings<'_>) {
    let switch = group.get("switch");
    if switch.word().is_empty() {
        found.add(Rule::MissingSwitch, &switch, "no attribute picks this combination", "add `switch: ATTRIBUTE`");
    } else if spec.attributes.lacks(switch.word()) {
        found.unknown(Rule::UnknownReference, &switch, "an attribute", spec.attributes.names());
    }
    if !group.has_key("when") {
        found.add(
            Rule::MissingWhen,
            &group.get("when"),
            "no value picks this combination",
            "add `when: VALUE`, or `when: \"*\"` for the rest",
        );
    }
}

fn without_groups(spec: &Subject<'_>, found: &mut Findings<'_>) {
    let computing: Vec<_> = spec.paradigms.iter().filter(|name| !tables::MODIFIER_PARADIGMS.contains(name)).collect();
    if computing.len() > 1 {
        let message = format!("nothing says how {} relate", series(computing, "and"));
        let fix = "add `paradigm_groups`: a `fusion` if all run, or a `combination` for each if an attribute picks one";
        found.add(Rule::GroupsMissing, &spec.root.at("op.paradigms"), message, fix);
    } else if let Some(switch) = spec.attributes.entries.iter().find(|attribute| may_bypass(attribute))
        && !spec.is("Elementwise")
    {
        let message = format!("{} looks like a switch between modes of computation", switch.name());
        let fix = "if one mode is elementwise, add that paradigm and a `combination` group for each mode";
        found.add(Rule::ModeSwitch, &switch.get("name"), message, fix);
    }
}

fn may_bypass(attribute: &Field<'_>) -> bool {
    let constraint = attribute.get("machine_constraint");
    match constraint.get("kind").word() {
        "string_in" | "enum_in" => constraint
            .get("values")
            .words()
            .any(|value| tables::BYPASS_MODES.iter().any(|mode| mode.eq_ignore_ascii_case(value))),
        "int_in_range" => {
            let upper = constraint.get("upper_inclusive").int().or(constraint.get("upper_exclusive").int());
            constraint.get("lower_inclusive").int() == Some(0) && upper.is_some_and(|upper| upper <= MOST_MODES)
        }
        _ => false,
    }
}
