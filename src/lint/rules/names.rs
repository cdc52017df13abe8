//! Declarations that contradict each other: repeated names, dangling references, bad defaults and empty ranges.

use super::{Checker, Group, rules};
use crate::diagnostic::{Diagnostic, nearest};
use crate::spec::{Inputs, Spec};

rules! {
    NameRule;
    Error DuplicateName("duplicate_name")
        "Two inputs, attributes, outputs, invariants or primitives have one name, or an attribute has an input's."
    Error UnknownReference("unknown_reference")
        "An invariant, an alias, a switch, a constraint's target or a fused primitive is named but not declared."
    Error InvalidDefault("invalid_default")
        "An attribute's default is not of its `type`, or breaks its `machine_constraint`."
    Error EmptyRange("empty_range")
        "A `rank_range`, or the `range` of a symbol or an invariant, has its greater end first, so nothing lies \
         in it."
}

pub(in crate::lint) const GROUP: Group = Group { check, rules: &[NameRule::ENTRIES] };

fn check(spec: &Spec, checker: &mut Checker<'_>) {
    // Rules see inputs and attributes side by side. An output may share an input's name, as when it is in place.
    let arguments = spec.declared.inputs.iter().chain(spec.declared.attributes.iter());
    checker.report_duplicates(
        NameRule::DuplicateName,
        "inputs or attributes",
        arguments.map(|entry| entry.get("name")),
    );
    checker.report_duplicates(
        NameRule::DuplicateName,
        "outputs",
        spec.declared.outputs.iter().map(|entry| entry.get("name")),
    );
    check_references(spec, checker);
    check_defaults(spec, checker);
    let symbols = spec.symbols().map(|symbol| symbol.range);
    let invariants = spec.math_semantics().invariants().map(|invariant| invariant.range);
    for range in spec.declared.inputs.iter().map(|input| input.get("rank_range")).chain(symbols).chain(invariants) {
        if let [low, high] = range.item_nodes()
            && low.as_f64().zip(high.as_f64()).is_some_and(|(low, high)| low > high)
            && let Some((low, high)) = low.written().zip(high.written())
        {
            checker.report(
                NameRule::EmptyRange,
                &range,
                format!("nothing lies from {low} to {high}"),
                format!("write `[{high}, {low}]`"),
            );
        }
    }
}

fn check_references(spec: &Spec, checker: &mut Checker<'_>) {
    for aliasing in spec.declared.tensors().map(|tensor| tensor.get("aliasing")) {
        let Some((kind, name)) = aliasing.text().strip_suffix(')').and_then(|call| call.split_once('(')) else {
            continue;
        };
        if kind == "inplace_with" && spec.declared.inputs.lacks(name) {
            checker.report_unknown_name(
                NameRule::UnknownReference,
                &aliasing,
                name,
                "an input",
                spec.declared.inputs.names(),
            );
        } else if spec.declared.inputs.lacks(name) && spec.declared.outputs.lacks(name) {
            let tensors = spec.declared.inputs.names().chain(spec.declared.outputs.names());
            checker.report_unknown_name(NameRule::UnknownReference, &aliasing, name, "an input or an output", tensors);
        }
    }
    for target in spec.declared.attributes.iter().map(|attribute| attribute.constraint().target) {
        // The target may be an output, since an operator that adds axes counts them in its output.
        if target.written().is_some_and(|name| spec.declared.inputs.lacks(name) && !spec.declared.outputs.has(name)) {
            checker.report_unknown(NameRule::UnknownReference, &target, "an input", spec.declared.inputs.names());
        }
    }
    for limit in spec.declared.attributes.iter().flat_map(|attribute| attribute.constraint().limits().map(Clone::clone))
    {
        // A limit that cannot be evaluated is not applied, so a typo in one would go unnoticed.
        let Some((before, argument)) = limit.written().and_then(|text| text.split_once('(')) else { continue };
        let function = before.rsplit(|letter: char| !letter.is_alphanumeric()).next().unwrap_or_default();
        let name = argument.split(')').next().unwrap_or_default().trim();
        if function == "rank" && spec.declared.inputs.lacks(name) && !spec.declared.outputs.has(name) {
            checker.report_unknown_name(
                NameRule::UnknownReference,
                &limit,
                name,
                "an input",
                spec.declared.inputs.names(),
            );
        } else if function != "rank" && nearest(function, ["rank"]).is_some() {
            checker.report_unknown_name(NameRule::UnknownReference, &limit, function, "a function of limits", ["rank"]);
        }
    }
}

fn check_defaults(spec: &Spec, checker: &mut Checker<'_>) {
    let default_of = |name: &str| {
        spec.declared.attributes.get(name).map(|attribute| (attribute.get("default"), attribute.get("type")))
    };
    let runner = checker.runner;
    for (name, example) in runner.defaults_of_wrong_type() {
        let Some((default, declared)) = default_of(name) else { continue };
        let message = format!("the default, {}, is not of type {}", default.quoted(), declared.quoted());
        checker.report(
            NameRule::InvalidDefault,
            &default,
            message,
            format!("write a value such as `{example}`, or change the type"),
        );
    }
    let Some(trial) = runner.symbolic_call(&Inputs::default()) else { return };
    for (name, error) in trial.constraint_errors() {
        let Some((default, _)) = default_of(name) else { continue };
        let diagnostic =
            Diagnostic::error(NameRule::InvalidDefault, &error.message).with_fix(error.suggested_fix.clone());
        checker.add(default.place(diagnostic));
    }
}
