//! `math_semantics.composition`: the primitives that a fused operator is made of.

use std::collections::BTreeSet;

use super::{Field, Findings, Rule, Subject, Vocabulary};

pub(in crate::lint) fn check(spec: &Subject<'_>, found: &mut Findings<'_>) {
    let composition = spec.root.at("math_semantics.composition");
    let primitives = composition.get("primitives");
    match (spec.is("FusedComposite"), primitives.list().len()) {
        (true, _) if !composition.exists() => {
            let message = "a FusedComposite operator must say what it is composed of";
            found.add(Rule::CompositionMissing, &composition, message, "add `composition` with its `primitives`");
        }
        (true, count) => {
            if count < 2 {
                found.add(
                    Rule::MinPrimitives,
                    &primitives,
                    "a fusion needs at least two primitives",
                    "list each step, or drop FusedComposite",
                );
            }
            dataflow(spec, &composition, found);
        }
        (false, 0) => {}
        (false, 1) => {
            found.add(Rule::CompositionSingle, &composition, "one primitive is no composition", "remove `composition`")
        }
        (false, _) => {
            let message = "the operator is composed of primitives, but FusedComposite is not a paradigm";
            found.add(
                Rule::CompositionWithoutFused,
                &composition,
                message,
                "add the paradigm, or remove `composition`",
            );
        }
    }
    found.repeats(Rule::DuplicateName, "primitives", primitives.items().map(|primitive| primitive.get("id")));
    let ids: BTreeSet<_> = primitives.items().filter_map(|primitive| primitive.get("id").text()).collect();
    for member in composition.at("dataflow.fusable_groups").items().flat_map(|group| group.items()) {
        if member.text().is_some_and(|id| !ids.contains(id)) {
            found.unknown(Rule::UnknownReference, &member, "a primitive", ids.iter().copied());
        }
    }
}

fn dataflow(spec: &Subject<'_>, composition: &Field<'_>, found: &mut Findings<'_>) {
    let mut available: BTreeSet<&str> = spec.inputs.names().collect();
    for primitive in composition.get("primitives").items().filter(Field::is_mapping) {
        let op = primitive.get("op");
        if !Vocabulary::Primitive.has(op.word()) {
            found.unknown(Rule::PrimitiveUnknown, &op, "a primitive operation", Vocabulary::Primitive.words());
        }
        for operand in primitive.get("inputs").items() {
            if operand.text().is_some_and(|name| spec.inputs.lacks(name) && !available.contains(name)) {
                found.unknown(
                    Rule::DataflowUnclosed,
                    &operand,
                    "an input or an earlier result",
                    available.iter().copied(),
                );
            }
        }
        available.extend(primitive.get("outputs").words());
    }
    if composition.at("dataflow.no_leak").is_true() {
        for leak in composition.at("dataflow.intermediates").items().filter(|name| spec.outputs.has(name.word())) {
            let message = format!("{} is an output, though `no_leak` keeps intermediates inside", leak.shown());
            found.add(Rule::IntermediateLeak, &leak, message, "remove it from `intermediates`");
        }
    }
}
