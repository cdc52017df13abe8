//! What an operator's category and paradigms demand of the rest of its spec.

use super::python::Usage;
use super::{Checker, Group, rules};
use crate::diagnostic::Severity;
use crate::spec::{Declaration, Inputs, Role, RuleRunner, Spec};
use crate::words::series;

rules! {
    ParadigmRule;
    Error RequiredParadigmMissing("category_paradigm_consistency.required_paradigm_missing")
        "`op.paradigms` lacks one that the category implies. Where the Python validator is not known to demand \
         it, this is a warning."
    Error TooFewBasicParadigms("category_paradigm_consistency.fused_composite_basics")
        "A FusedComposite operator has fewer than two of Broadcast, Reduction, Contraction, ArgReduce and \
         LayoutTransform."
    Error MutuallyExclusive("category_paradigm_consistency.mutually_exclusive")
        "An operator is both ScatterUpdate and AtomicUpdate."
    Error BroadcastKindRequiresParadigm("category_paradigm_consistency.broadcast_kind_requires_paradigm")
        "`broadcast.kind` is `numpy`, but Broadcast is not among the paradigms."
    Error ShapeRuleBroadcastRequiresParadigm("category_paradigm_consistency.shape_rule_broadcast_requires_paradigm")
        "A shape rule calls `np.broadcast_shapes`, but Broadcast is not among the paradigms."
    Error StabilityNotRequired("paradigm_constraint.numerical_stable")
        "A NumericalStable operator does not set `numerical_stability.required`."
    Error ReductionAxisMissing("paradigm_constraint.reduction_axis_missing")
        "Nothing says which axes a Reduction reduces: no input or attribute called `axis`, `axes` or `dim`, and \
         no fixed source."
    Error NoIndexOutput("paradigm_constraint.argreduce_dtype")
        "No output of an ArgReduce operator is int32 or int64, so none can hold the indices."
    Error StateMissing("paradigm_constraint.stateful_state_or_inplace")
        "A Stateful operator has no `state` input and no in-place output."
    Error ScaleMissing("paradigm_constraint.quantization_attrs")
        "A Quantization operator has no scale among its inputs and attributes, and no `quant` in its name."
    Error VariableOutputFlag("paradigm_constraint.variable_output_flag")
        "An output of a VariableOutput operator lacks `data_dependent_shape: true`."
    Error SeedMissing("paradigm_constraint.random_sampling_seed")
        "A RandomSampling operator has no `seed` attribute."
    Error HcclNotRequired("paradigm_constraint.collective_hccl")
        "A CollectiveCommunication operator does not set `requires_hccl`."
    Warning AccumulatorDtypeMissing("paradigm_constraint.accumulator_dtype_missing")
        "A contraction, or a reduction that is composite or must be stable, does not say what type it sums in."
    Warning InvariantMissing("paradigm_constraint.invariant_missing")
        "A ReductionComposite or NumericalStable operator states no invariant."
    Warning AccumulationRequiresNormal("data_distribution.accumulation_requires_normal")
        "A floating input of an accumulating operator does not ask for normally distributed test data."
    Warning DistributionUnused("data_distribution.non_accumulation_must_omit")
        "An input sets `data_distribution`, which only accumulating operators use."
}

pub(in crate::lint) const GROUP: Group = Group { check, rules: &[ParadigmRule::ENTRIES] };

/// The paradigms that a fusion is made of.
pub(super) const BASIC_PARADIGMS: [&str; 5] = ["Broadcast", "Reduction", "Contraction", "ArgReduce", "LayoutTransform"];
const ACCUMULATING_CATEGORIES: [&str; 5] =
    ["Reduction", "ReductionComposite", "Recurrence", "AtomicUpdate", "Histogram"];
const AXIS_NAMES: [&str; 3] = ["axis", "axes", "dim"];
/// Each is a set of names that together give a quantization its scale.
const SCALE_NAMES: [&[&str]; 4] = [&["scale"], &["dequant_scale"], &["deqScale"], &["x1Scale", "x2Scale"]];

fn check(spec: &Spec, checker: &mut Checker<'_>) {
    if spec.op().paradigms.is_list() {
        check_category(spec, checker);
        check_broadcasting(spec, checker);
    }
    check_flags(spec, checker);
    check_interface(spec, checker);
    check_distribution(spec, checker);
}

fn check_category(spec: &Spec, checker: &mut Checker<'_>) {
    let paradigms = spec.op().paradigms;
    let (mut missing, is_certain) = required_paradigms(spec.category());
    missing.retain(|paradigm| !paradigm.is_empty() && !spec.has_paradigm(paradigm));
    if !missing.is_empty() {
        let severity = if is_certain { Severity::Error } else { Severity::Warning };
        let message = format!("the category {} implies {}", spec.category(), series(missing, "and"));
        checker.report_as(
            severity,
            ParadigmRule::RequiredParadigmMissing,
            &paradigms,
            message,
            "add what is missing, or change the category",
        );
    }
    if spec.category() == "FusedComposite"
        && BASIC_PARADIGMS.iter().filter(|basic| spec.has_paradigm(basic)).count() < 2
    {
        let fix = format!("list two of {}, or change the category", series(BASIC_PARADIGMS, "and"));
        checker.report(
            ParadigmRule::TooFewBasicParadigms,
            &paradigms,
            "a FusedComposite operator fuses at least two basic paradigms",
            fix,
        );
    }
    if spec.has_paradigm("ScatterUpdate") && spec.has_paradigm("AtomicUpdate") {
        let fix = "keep AtomicUpdate if colliding indices accumulate, and ScatterUpdate if not";
        checker.report(
            ParadigmRule::MutuallyExclusive,
            &paradigms,
            "ScatterUpdate and AtomicUpdate exclude each other",
            fix,
        );
    }
}

/// The paradigms that a category needs, and whether the Python validator is known to demand them.
fn required_paradigms(category: &'static str) -> (Vec<&'static str>, bool) {
    match category {
        "ReductionComposite" => (vec!["Reduction", "FusedComposite"], true),
        "FusedComposite" | "SlidingWindow" | "ArgReduce" | "AtomicUpdate" => (vec![category], true),
        "Collective" => (vec!["CollectiveCommunication"], false),
        _ => (vec![category], false),
    }
}

fn check_broadcasting(spec: &Spec, checker: &mut Checker<'_>) {
    const FIX: &str = "add Broadcast to `op.paradigms`";
    if spec.has_paradigm("Broadcast") {
        return;
    }
    let kind = spec.root().at("broadcast.kind");
    if kind.text() == "numpy" {
        checker.report(
            ParadigmRule::BroadcastKindRequiresParadigm,
            &kind,
            "the inputs broadcast, but Broadcast is not a paradigm",
            FIX,
        );
    }
    for rule in spec.declared.outputs.iter().map(|output| output.get("shape_rule")) {
        if rule.text().contains("broadcast_shapes")
            && let Some(usage) = Usage::of_rule(rule.text())
            && let Some(call) = usage.attributes.iter().find(|attribute| attribute.name == "broadcast_shapes")
        {
            let call = rule.part(call.span);
            checker.report(
                ParadigmRule::ShapeRuleBroadcastRequiresParadigm,
                &call,
                "the rule broadcasts, but Broadcast is not a paradigm",
                FIX,
            );
        }
    }
}

/// Settings that a paradigm needs.
fn check_flags(spec: &Spec, checker: &mut Checker<'_>) {
    for (paradigm, rule, path) in [
        ("NumericalStable", ParadigmRule::StabilityNotRequired, "numerical_stability.required"),
        ("CollectiveCommunication", ParadigmRule::HcclNotRequired, "op.platform_constraints.requires_hccl"),
    ] {
        let flag = spec.root().at(path);
        if spec.has_paradigm(paradigm) && !flag.is_true() {
            checker.report(
                rule,
                &flag,
                format!("a {paradigm} operator needs `{path}: true`"),
                "set it, or drop the paradigm",
            );
        }
    }
    if spec.has_paradigm("VariableOutput") && !spec.op().counts_outputs_by_attribute {
        for output in spec.declared.outputs.iter().filter(|output| !output.get("data_dependent_shape").is_true()) {
            let message = format!(
                "the operator is VariableOutput, but the shape of {} is not marked as variable",
                output.quoted_name()
            );
            let fix = "add `data_dependent_shape: true`, or `op.output_count_determined_by: attribute` for a split";
            checker.report(ParadigmRule::VariableOutputFlag, &output.get("data_dependent_shape"), message, fix);
        }
    }
    let is_precision_sensitive = spec.category() == "ReductionComposite" || spec.has_paradigm("NumericalStable");
    let policy = spec.dtype_policy();
    let accumulates = spec.category() == "Contraction" || is_precision_sensitive && spec.has_paradigm("Reduction");
    if accumulates && policy.field.is_mapping() && !policy.field.has_key("accumulator_dtype") {
        let message = "the operator accumulates, but the spec does not say in what type";
        checker.report(
            ParadigmRule::AccumulatorDtypeMissing,
            &policy.accumulator_dtype,
            message,
            "add `accumulator_dtype`, such as float32",
        );
    }
    let invariants = spec.math_semantics().invariant_list;
    if is_precision_sensitive && invariants.is_list() && invariants.item_nodes().is_empty() {
        let message = "a composite reduction or a NumericalStable operator should state an invariant";
        checker.report(ParadigmRule::InvariantMissing, &invariants, message, "add one, such as a bound on the output");
    }
}

/// Inputs, attributes and outputs that a paradigm needs.
fn check_interface(spec: &Spec, checker: &mut Checker<'_>) {
    let paradigms = spec.op().paradigms;
    let runner = checker.runner;
    let mut require = |paradigm: &str, rule: ParadigmRule, is_met: &dyn Fn() -> bool, need: &str, fix: &str| {
        if let Some(entry) = paradigms.items().find(|entry| entry.text() == paradigm)
            && spec.declared.knows_every_argument()
            && !is_met()
        {
            checker.report(rule, &entry, format!("{paradigm} needs {need}"), fix);
        }
    };
    let has_axis = || {
        let is_given = |name: &&str| {
            spec.declared.attributes.has(name)
                || spec.declared.inputs.get(name).is_some_and(Declaration::holds_integers)
        };
        spec.has_paradigm("Recurrence")
            || AXIS_NAMES.iter().any(is_given)
            || matches!(spec.root().at("reduction.axis_source").text(), "fixed" | "implicit_all")
    };
    let fix = "declare `axis`, `axes` or `dim`, or set `reduction.axis_source` to `fixed` or `implicit_all`";
    require("Reduction", ParadigmRule::ReductionAxisMissing, &has_axis, "to know which axes to reduce", fix);

    let fix = "let a `dtype_rule` give `np.int32` or `np.int64`";
    require(
        "ArgReduce",
        ParadigmRule::NoIndexOutput,
        &|| may_give_indices(spec, runner),
        "an output that can hold indices",
        fix,
    );

    let has_state = || {
        spec.declared.inputs.iter().any(|input| input.role() == Some(Role::State))
            || spec.declared.outputs.iter().any(|output| output.get("aliasing").text().starts_with("inplace_with("))
    };
    let fix = "give an input `role: state`, or an output `aliasing: inplace_with(NAME)`";
    require("Stateful", ParadigmRule::StateMissing, &has_state, "a place for its state", fix);

    let has_scale = || {
        let is_argument = |name: &&str| spec.declared.inputs.has(name) || spec.declared.attributes.has(name);
        spec.op().name.text().to_lowercase().contains("quant")
            || SCALE_NAMES.iter().any(|names| names.iter().all(is_argument))
    };
    require("Quantization", ParadigmRule::ScaleMissing, &has_scale, "a scale", "declare an input or attribute `scale`");
    require(
        "RandomSampling",
        ParadigmRule::SeedMissing,
        &|| spec.declared.attributes.has("seed"),
        "a seed",
        "declare an attribute `seed`",
    );
}

/// One integer output is enough, since an operator may return the values too.
fn may_give_indices(spec: &Spec, runner: &RuleRunner<'_>) -> bool {
    let row = spec.dtype_policy().combinations().next().map(|row| row.input_dtypes()).unwrap_or_default();
    let Some(trial) = runner.call_with_dtypes(&row, &Inputs::default()) else { return true };
    spec.outputs()
        .iter()
        .any(|output| !matches!(trial.dtype(output), Ok(Some(dtype)) if !matches!(dtype, "int32" | "int64")))
}

fn check_distribution(spec: &Spec, checker: &mut Checker<'_>) {
    let accumulates = ACCUMULATING_CATEGORIES.contains(&spec.category());
    let is_data = |input: &&Declaration| {
        input.role() == Some(Role::Tensor) && !input.holds_integers() && !spec.category().is_empty()
    };
    for input in spec.declared.inputs.iter().filter(is_data) {
        let distribution = input.get("data_distribution");
        if accumulates && distribution.text() != "normal" {
            let message = format!(
                "a {} operator accumulates {}, so its test data should be normal",
                spec.category(),
                input.quoted_name()
            );
            checker.report(
                ParadigmRule::AccumulationRequiresNormal,
                &distribution,
                message,
                "set `data_distribution: normal`",
            );
        } else if !accumulates && distribution.exists() {
            let message = format!("`data_distribution` has no use in the category {}", spec.category());
            checker.report(ParadigmRule::DistributionUnused, &distribution, message, "remove it");
        }
    }
}
