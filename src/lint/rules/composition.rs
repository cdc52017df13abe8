//! `math_semantics.composition`: the primitives that a fused operator is made of.

use std::collections::BTreeSet;

use super::names::NameRule;
use super::portability::PortabilityRule;
use super::{Checker, Group, rules};
use crate::spec::Spec;
use crate::spec::vocabulary::Vocabulary;
use crate::yaml::Field;

rules! {
    CompositionRule;
    Warning ParadigmMissing("composition_without_fused_composite")
        "The spec composes several primitives but lacks the FusedComposite paradigm."
    Warning SinglePrimitive("composition_single_primitive")
        "A composition of one primitive says nothing that the formula does not."
    Error Missing("paradigm_constraint.fused_composite_composition_missing")
        "A FusedComposite operator has no `math_semantics.composition`."
    Error TooFewPrimitives("paradigm_constraint.fused_composite_min_primitives")
        "A FusedComposite operator is composed of fewer than two primitives."
    Error UnknownPrimitive("paradigm_constraint.primitive_not_whitelisted")
        "A primitive's `op` is not one of the eleven."
    Error IntermediateLeak("paradigm_constraint.intermediate_leak")
        "`no_leak` is set, yet an intermediate is also an output."
    Error DataflowUnclosed("paradigm_constraint.dataflow_unclosed")
        "A primitive reads a value that is neither an input nor made by an earlier primitive."
}

pub(in crate::lint) const GROUP: Group = Group { check, rules: &[CompositionRule::ENTRIES] };

fn check(spec: &Spec, checker: &mut Checker<'_>) {
    let composition = spec.math_semantics().composition;
    let primitives = composition.get("primitives");
    if composition.is_mapping() && !composition.get("dataflow").exists() {
        let message = "the Python validator refuses a composition with no `dataflow`";
        checker.report(PortabilityRule::NotPortable, &composition, message, "add `dataflow: {}`");
    }
    match (spec.has_paradigm("FusedComposite"), primitives.item_nodes().len()) {
        (true, _) if !composition.exists() => {
            let message = "a FusedComposite operator must say what it is composed of";
            checker.report(CompositionRule::Missing, &composition, message, "add `composition` with its `primitives`");
        }
        (true, count) => {
            if count < 2 {
                checker.report(
                    CompositionRule::TooFewPrimitives,
                    &primitives,
                    "a fusion needs at least two primitives",
                    "list each step, or drop FusedComposite",
                );
            }
            check_dataflow(spec, &composition, checker);
        }
        (false, 0) => {}
        (false, 1) => checker.report(
            CompositionRule::SinglePrimitive,
            &composition,
            "one primitive is no composition",
            "remove `composition`",
        ),
        (false, _) => {
            let message = "the operator is composed of primitives, but FusedComposite is not a paradigm";
            checker.report(
                CompositionRule::ParadigmMissing,
                &composition,
                message,
                "add the paradigm, or remove `composition`",
            );
        }
    }
    checker.report_duplicates(
        NameRule::DuplicateName,
        "primitives",
        primitives.items().map(|primitive| primitive.get("id")),
    );
    let ids: BTreeSet<_> = primitives.items().filter_map(|primitive| primitive.get("id").written()).collect();
    for member in composition.at("dataflow.fusable_groups").items().flat_map(|group| group.items()) {
        if member.written().is_some_and(|id| !ids.contains(id)) {
            checker.report_unknown(NameRule::UnknownReference, &member, "a primitive", ids.iter().copied());
        }
    }
}

fn check_dataflow(spec: &Spec, composition: &Field<'_>, checker: &mut Checker<'_>) {
    let mut available: BTreeSet<&str> = spec.declared.inputs.names().collect();
    for primitive in composition.get("primitives").items().filter(Field::is_mapping) {
        let op = primitive.get("op");
        if !Vocabulary::Primitive.has(op.text()) {
            checker.report_unknown(
                CompositionRule::UnknownPrimitive,
                &op,
                "a primitive operation",
                Vocabulary::Primitive.names(),
            );
        }
        for operand in primitive.get("inputs").items() {
            if operand.written().is_some_and(|name| spec.declared.inputs.lacks(name) && !available.contains(name)) {
                checker.report_unknown(
                    CompositionRule::DataflowUnclosed,
                    &operand,
                    "an input or an earlier result",
                    available.iter().copied(),
                );
            }
        }
        available.extend(primitive.get("outputs").item_texts());
    }
    if composition.at("dataflow.no_leak").is_true() {
        for leak in
            composition.at("dataflow.intermediates").items().filter(|name| spec.declared.outputs.has(name.text()))
        {
            let message = format!("{} is an output, though `no_leak` keeps intermediates inside", leak.quoted());
            checker.report(CompositionRule::IntermediateLeak, &leak, message, "remove it from `intermediates`");
        }
    }
}
