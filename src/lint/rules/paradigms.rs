//! What an operator's category and paradigms demand of the rest of its spec.

use super::python::Usage;
use super::{Findings, Rule, Subject, dtypes, holds_integers, role, tables};
use crate::diagnostic::Severity;
use crate::spec::Inputs;
use crate::words::series;

pub(in crate::lint) fn check(spec: &Subject<'_>, found: &mut Findings<'_>) {
    if spec.root.at("op.paradigms").is_list() {
        category(spec, found);
        broadcasting(spec, found);
    }
    flags(spec, found);
    interface(spec, found);
    distribution(spec, found);
}

fn category(spec: &Subject<'_>, found: &mut Findings<'_>) {
    let paradigms = spec.root.at("op.paradigms");
    let (mut missing, is_certain) = tables::required_paradigms(spec.category);
    missing.retain(|paradigm| !paradigm.is_empty() && !spec.is(paradigm));
    if !missing.is_empty() {
        let severity = if is_certain { Severity::Error } else { Severity::Warning };
        let message = format!("the category {} implies {}", spec.category, series(missing, "and"));
        found.add_as(
            severity,
            Rule::RequiredParadigm,
            &paradigms,
            message,
            "add what is missing, or change the category",
        );
    }
    if spec.category == "FusedComposite" && tables::BASIC_PARADIGMS.iter().filter(|basic| spec.is(basic)).count() < 2 {
        let fix = format!("list two of {}, or change the category", series(tables::BASIC_PARADIGMS, "and"));
        found.add(Rule::FusedBasics, &paradigms, "a FusedComposite operator fuses at least two basic paradigms", fix);
    }
    if spec.is("ScatterUpdate") && spec.is("AtomicUpdate") {
        let fix = "keep AtomicUpdate if colliding indices accumulate, and ScatterUpdate if not";
        found.add(Rule::MutuallyExclusive, &paradigms, "ScatterUpdate and AtomicUpdate exclude each other", fix);
    }
}

fn broadcasting(spec: &Subject<'_>, found: &mut Findings<'_>) {
    const FIX: &str = "add Broadcast to `op.paradigms`";
    if spec.is("Broadcast") {
        return;
    }
    let kind = spec.root.at("broadcast.kind");
    if kind.word() == "numpy" {
        found.add(Rule::BroadcastKindParadigm, &kind, "the inputs broadcast, but Broadcast is not a paradigm", FIX);
    }
    for rule in spec.outputs.entries.iter().map(|output| output.get("shape_rule")) {
        let usage =
            Some(rule.word()).filter(|text| text.contains("broadcast_shapes")).and_then(|text| Usage::of(text).ok());
        if let Some(call) =
            usage.iter().flat_map(|usage| &usage.members).find(|member| member.name == "broadcast_shapes")
        {
            let call = rule.part(found.source, call.span);
            found.add(Rule::BroadcastRuleParadigm, &call, "the rule broadcasts, but Broadcast is not a paradigm", FIX);
        }
    }
}

/// Settings that a paradigm needs.
fn flags(spec: &Subject<'_>, found: &mut Findings<'_>) {
    for (paradigm, rule, path) in [
        ("NumericalStable", Rule::NumericalStable, "numerical_stability.required"),
        ("CollectiveCommunication", Rule::CollectiveHccl, "op.platform_constraints.requires_hccl"),
    ] {
        let flag = spec.root.at(path);
        if spec.is(paradigm) && !flag.is_true() {
            found.add(
                rule,
                &flag,
                format!("a {paradigm} operator needs `{path}: true`"),
                "set it, or drop the paradigm",
            );
        }
    }
    if spec.is("VariableOutput") && !spec.counts_outputs_by_attribute() {
        for output in spec.outputs.entries.iter().filter(|output| !output.get("data_dependent_shape").is_true()) {
            let message =
                format!("the operator is VariableOutput, but the shape of {} is not marked as variable", output.name());
            let fix = "add `data_dependent_shape: true`, or `op.output_count_determined_by: attribute` for a split";
            found.add(Rule::VariableOutputFlag, &output.get("data_dependent_shape"), message, fix);
        }
    }
    let is_delicate = spec.category == "ReductionComposite" || spec.is("NumericalStable");
    let policy = spec.root.get("dtype_policy");
    let accumulates = spec.category == "Contraction" || is_delicate && spec.is("Reduction");
    if accumulates && policy.is_mapping() && !policy.has_key("accumulator_dtype") {
        let message = "the operator accumulates, but the spec does not say in what type";
        found.add(
            Rule::AccumulatorMissing,
            &policy.get("accumulator_dtype"),
            message,
            "add `accumulator_dtype`, such as float32",
        );
    }
    let invariants = spec.root.at("math_semantics.invariants");
    if is_delicate && invariants.is_list() && invariants.list().is_empty() {
        let message = "a composite reduction or a NumericalStable operator should state an invariant";
        found.add(Rule::InvariantMissing, &invariants, message, "add one, such as a bound on the output");
    }
}

/// Inputs, attributes and outputs that a paradigm needs.
fn interface(spec: &Subject<'_>, found: &mut Findings<'_>) {
    let paradigms = spec.root.at("op.paradigms");
    let mut demand = |paradigm: &str, rule: Rule, is_met: &dyn Fn() -> bool, need: &str, fix: &str| {
        if let Some(entry) = paradigms.items().find(|entry| entry.word() == paradigm)
            && spec.knows_every_name()
            && !is_met()
        {
            found.add(rule, &entry, format!("{paradigm} needs {need}"), fix);
        }
    };
    let has_axis = || {
        let is_given = |name: &&str| spec.attributes.has(name) || spec.inputs.get(name).is_some_and(holds_integers);
        spec.is("Recurrence")
            || tables::AXIS_NAMES.iter().any(is_given)
            || matches!(spec.root.at("reduction.axis_source").word(), "fixed" | "implicit_all")
    };
    let fix = "declare `axis`, `axes` or `dim`, or set `reduction.axis_source` to `fixed` or `implicit_all`";
    demand("Reduction", Rule::ReductionAxis, &has_axis, "to know which axes to reduce", fix);

    let fix = "let a `dtype_rule` give `np.int32` or `np.int64`";
    demand("ArgReduce", Rule::ArgReduceDtype, &|| may_give_indices(spec), "an output that can hold indices", fix);

    let has_state = || {
        spec.inputs.entries.iter().any(|input| role(input) == "state")
            || spec.outputs.entries.iter().any(|output| output.get("aliasing").word().starts_with("inplace_with("))
    };
    let fix = "give an input `role: state`, or an output `aliasing: inplace_with(NAME)`";
    demand("Stateful", Rule::StatefulState, &has_state, "a place for its state", fix);

    let has_scale = || {
        let is_argument = |name: &&str| spec.inputs.has(name) || spec.attributes.has(name);
        spec.root.at("op.name").word().to_lowercase().contains("quant")
            || tables::SCALE_NAMES.iter().any(|names| names.iter().all(is_argument))
    };
    demand("Quantization", Rule::QuantizationScale, &has_scale, "a scale", "declare an input or attribute `scale`");
    demand(
        "RandomSampling",
        Rule::RandomSeed,
        &|| spec.attributes.has("seed"),
        "a seed",
        "declare an attribute `seed`",
    );
}

/// One integer output is enough, since an operator may return the values too.
fn may_give_indices(spec: &Subject<'_>) -> bool {
    let row = spec.combinations().next().map(|row| dtypes::input_dtypes(&row)).unwrap_or_default();
    let Some(trial) = spec.probe.combination(&row, &Inputs::default()) else { return true };
    spec.probe
        .spec()
        .outputs()
        .iter()
        .any(|output| !matches!(trial.dtype(output), Ok(Some(dtype)) if !matches!(dtype, "int32" | "int64")))
}

fn distribution(spec: &Subject<'_>, found: &mut Findings<'_>) {
    let accumulates = tables::ACCUMULATING_CATEGORIES.contains(&spec.category);
    let is_data =
        |input: &&super::Field<'_>| role(input) == "tensor" && !holds_integers(input) && !spec.category.is_empty();
    for input in spec.inputs.entries.iter().filter(is_data) {
        let distribution = input.get("data_distribution");
        if accumulates && distribution.word() != "normal" {
            let message =
                format!("a {} operator accumulates {}, so its test data should be normal", spec.category, input.name());
            found.add(Rule::NormalRequired, &distribution, message, "set `data_distribution: normal`");
        } else if !accumulates && distribution.exists() {
            let message = format!("`data_distribution` has no use in the category {}", spec.category);
            found.add(Rule::DistributionUnwanted, &distribution, message, "remove it");
        }
    }
}
