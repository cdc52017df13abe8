//! Declarations that contradict each other: repeated names, dangling references, bad defaults and empty ranges.

use super::{Field, Findings, Rule, Subject};
use crate::diagnostic::{Diagnostic, nearest};
use crate::spec::Inputs;

pub(in crate::lint) fn check(spec: &Subject<'_>, found: &mut Findings<'_>) {
    // Rules see inputs and attributes side by side. An output may share an input's name, as when it is in place.
    let arguments = spec.inputs.entries.iter().chain(&spec.attributes.entries);
    found.repeats(Rule::DuplicateName, "inputs or attributes", arguments.map(|entry| entry.get("name")));
    found.repeats(Rule::DuplicateName, "outputs", spec.outputs.entries.iter().map(|entry| entry.get("name")));
    references(spec, found);
    defaults(spec, found);
    let symbols = spec.root.at("shape_constraints.symbols").entries().map(|(_, symbol)| symbol.get("range"));
    let invariants = spec.root.at("math_semantics.invariants").items().map(|invariant| invariant.get("range"));
    for range in spec.inputs.entries.iter().map(|input| input.get("rank_range")).chain(symbols).chain(invariants) {
        if let [low, high] = range.list()
            && low.as_f64().zip(high.as_f64()).is_some_and(|(low, high)| low > high)
            && let Some((low, high)) = low.written().zip(high.written())
        {
            found.add(
                Rule::EmptyRange,
                &range,
                format!("nothing lies from {low} to {high}"),
                format!("write `[{high}, {low}]`"),
            );
        }
    }
}

fn references(spec: &Subject<'_>, found: &mut Findings<'_>) {
    for aliasing in spec.tensors().map(|tensor| tensor.get("aliasing")) {
        let Some((kind, name)) = aliasing.word().strip_suffix(')').and_then(|call| call.split_once('(')) else {
            continue;
        };
        if kind == "inplace_with" && spec.inputs.lacks(name) {
            found.unknown_name(Rule::UnknownReference, &aliasing, name, "an input", spec.inputs.names());
        } else if spec.inputs.lacks(name) && spec.outputs.lacks(name) {
            let tensors = spec.inputs.names().chain(spec.outputs.names());
            found.unknown_name(Rule::UnknownReference, &aliasing, name, "an input or an output", tensors);
        }
    }
    for target in spec.attributes.entries.iter().map(|attribute| attribute.at("machine_constraint.target")) {
        // The axis of an operator that adds axes counts in its output.
        if target.text().is_some_and(|name| spec.inputs.lacks(name) && !spec.outputs.has(name)) {
            found.unknown(Rule::UnknownReference, &target, "an input", spec.inputs.names());
        }
    }
    let sides = ["lower_inclusive", "lower_exclusive", "upper_inclusive", "upper_exclusive"];
    for limit in spec
        .attributes
        .entries
        .iter()
        .flat_map(|attribute| sides.map(|side| attribute.get("machine_constraint").get(side)))
    {
        // A limit that cannot be evaluated is not applied, so a typo in one would go unnoticed.
        let Some((before, argument)) = limit.text().and_then(|text| text.split_once('(')) else { continue };
        let function = before.rsplit(|letter: char| !letter.is_alphanumeric()).next().unwrap_or_default();
        let name = argument.split(')').next().unwrap_or_default().trim();
        if function == "rank" && spec.inputs.lacks(name) && !spec.outputs.has(name) {
            found.unknown_name(Rule::UnknownReference, &limit, name, "an input", spec.inputs.names());
        } else if function != "rank" && nearest(function, ["rank"]).is_some() {
            found.unknown_name(Rule::UnknownReference, &limit, function, "a function of limits", ["rank"]);
        }
    }
}

fn defaults(spec: &Subject<'_>, found: &mut Findings<'_>) {
    let default_of = |name: &str| {
        spec.attributes.get(name).map(|attribute: &Field<'_>| (attribute.get("default"), attribute.get("type")))
    };
    for (name, example) in spec.probe.mistyped_defaults() {
        let Some((default, declared)) = default_of(name) else { continue };
        let message = format!("the default, {}, is not of type {}", default.shown(), declared.shown());
        found.add(
            Rule::InvalidDefault,
            &default,
            message,
            format!("write a value such as `{example}`, or change the type"),
        );
    }
    let Some(trial) = spec.probe.symbolic(&Inputs::default()) else { return };
    for (name, breach) in trial.breaches() {
        let Some((default, _)) = default_of(name) else { continue };
        let finding =
            Diagnostic::error(Rule::InvalidDefault.id(), &breach.message).with_fix(breach.suggested_fix.clone());
        found.adopt(found.placed(&default, finding));
    }
}
