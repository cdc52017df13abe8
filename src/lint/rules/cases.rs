//! Checks each case that should succeed against the spec's own declarations and shape rules.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::{Checker, LintRule, is_reliable, rules};
use crate::diagnostic::Diagnostic;
use crate::rule::Dim;
use crate::spec::vocabulary::usual_dtype;
use crate::spec::{
    CaseInputs, Declaration, DeclaredCase, ExpectationKind, Inputs, NamedValue, Output, ShapeMismatch, Spec,
    parse_case_shape,
};
use crate::words::bracketed;
use crate::yaml::{Field, quoted};

rules! {
    CaseRule;
    Warning SynthesizeParseError("shape_closure.synthesize_parse_error")
        "A shape in a case is not a list of sizes."
    Warning SampleUnknownName("shape_closure.sample_unknown_name")
        "A case gives a shape, a value or a pattern to a name that is not declared."
    Warning SampleRank("shape_closure.sample_rank")
        "A case that should succeed has a shape outside its input's `rank_range`."
    Warning SampleDimension("shape_closure.sample_dimension")
        "A case that should succeed has a size that breaks a constant axis or a symbol's range."
    Warning SampleAttribute("shape_closure.sample_attribute")
        "A case that should succeed gives an attribute a value that breaks its type or constraint."
    Warning SampleDtype("shape_closure.sample_dtype")
        "A case that should succeed asks for a `dtype` outside the `dtype_set` of its inputs."
    Warning CaseNotEmpty("shape_closure.case_not_empty")
        "A case expects an empty result, but the shape rules give every output some elements."
    Warning FailsOnCase("shape_closure.fails_on_case")
        "A shape rule fails on a case that should succeed."
}

/// What a case gives, by declared name.
struct Call<'a> {
    /// The case's `synthesize`.
    field: Field<'a>,
    shapes: BTreeMap<&'a str, Field<'a>>,
    attributes: BTreeMap<&'a str, Field<'a>>,
}

/// Only the rules of `valid_outputs` are run, since the others already fail on the declared shapes.
pub(super) fn check(spec: &Spec, valid_outputs: &[&Output], checker: &mut Checker<'_>) {
    // A layout variant may put the axes in another order than `symbolic` does.
    let variants = spec.root().at("layout_contract.variants").items().filter(|variant| variant.get("when").exists());
    let references = variants.flat_map(|variant| variant.get("tensors").items());
    let reordered: HashSet<_> =
        references.filter_map(|tensor| tensor.get("ref").text().strip_prefix("input.")).collect();
    let dtypes = spec.declared.inputs.iter().flat_map(dtype_set).collect();
    for case in spec.cases().filter(|case| !case.expects_error()) {
        let inputs = case.inputs();
        check_dtype(spec, &inputs.dtype, &dtypes, checker);
        let call = Call::read(spec, inputs, checker);
        if let Some(given) = call.legal_shapes(spec, &reordered, checker) {
            run_shape_rules(spec, &case, &call, given, valid_outputs, checker);
        }
    }
}

fn dtype_set(input: &Declaration) -> BTreeSet<&str> {
    input.get("dtype_set").item_texts().map(usual_dtype).collect()
}

/// A case gives one dtype for all inputs, or a mapping with one for each.
fn check_dtype(spec: &Spec, wanted: &Field<'_>, of_any_input: &BTreeSet<&str>, checker: &mut Checker<'_>) {
    let mut check_allowed = |wanted: &Field<'_>, allowed: &BTreeSet<&str>, what: &str| {
        if wanted.written().is_some_and(|name| !allowed.is_empty() && !allowed.contains(usual_dtype(name))) {
            checker.report_unknown(CaseRule::SampleDtype, wanted, what, allowed.iter().copied());
        }
    };
    check_allowed(wanted, of_any_input, "in the `dtype_set` of any input");
    for (name, wanted) in wanted.entries() {
        check_allowed(
            &wanted,
            &spec.declared.inputs.get(name.text()).map(dtype_set).unwrap_or_default(),
            "in that input's `dtype_set`",
        );
    }
}

impl<'a> Call<'a> {
    /// Keeps the values for declared names, and reports the other names.
    fn read(spec: &Spec, inputs: CaseInputs<'a>, checker: &mut Checker<'_>) -> Self {
        let CaseInputs { field, shapes, attributes, patterns, .. } = inputs;
        let mut call = Self { field, shapes: BTreeMap::new(), attributes: BTreeMap::new() };
        let sides = [
            (shapes, &spec.declared.inputs, "an input", &mut call.shapes),
            (attributes, &spec.declared.attributes, "an attribute", &mut call.attributes),
        ];
        for (given, declared, what, kept) in sides {
            for NamedValue { name, key, value } in given {
                if declared.has(name) {
                    kept.insert(name, value);
                } else if declared.lacks(name) && !spec.declared.outputs.has(name) {
                    checker.report_unknown_name(CaseRule::SampleUnknownName, &key, name, what, declared.names());
                }
            }
        }
        for target in patterns.into_iter().flatten().map(|step| step.target) {
            if target.written().is_some_and(|name| spec.declared.inputs.lacks(name)) {
                checker.report_unknown(CaseRule::SampleUnknownName, &target, "an input", spec.declared.inputs.names());
            }
        }
        call
    }

    /// The shapes, unless one is malformed or breaks its declaration.
    fn legal_shapes(&self, spec: &Spec, reordered: &HashSet<&str>, checker: &mut Checker<'_>) -> Option<Inputs> {
        let mut given = Some(Inputs::default());
        for (&name, field) in &self.shapes {
            // The format does not say how a case gives the shapes of the members of a list.
            let Some(node) =
                field.node.filter(|_| spec.declared.inputs.get(name).is_some_and(|input| !input.is_list()))
            else {
                continue;
            };
            let Some(shape) = parse_case_shape(node) else {
                let shown = if field.is_list() { quoted(&bracketed(field.item_texts())) } else { field.quoted() };
                checker.report(
                    CaseRule::SynthesizeParseError,
                    field,
                    format!("{shown} is not a shape"),
                    "write sizes of 0 or more, like `[2, 3]`",
                );
                given = None;
                continue;
            };
            let (rule, error) = match checker.runner.check_input_shape(name, &shape) {
                Some(ShapeMismatch::Rank(error)) => (CaseRule::SampleRank, error),
                Some(ShapeMismatch::Size(error)) if !reordered.contains(name) => (CaseRule::SampleDimension, error),
                _ => {
                    given = given.map(|given| given.shape(name, shape));
                    continue;
                }
            };
            report_contradiction(rule, field, &error, checker);
            given = None;
        }
        given
    }
}

/// Reports that a case breaks a declaration, which `error` points at, and points at both.
fn report_contradiction(rule: CaseRule, field: &Field<'_>, error: &Diagnostic, checker: &mut Checker<'_>) {
    let fix = "correct the case or the declaration, or expect `raises_error`".to_owned();
    let mut diagnostic = field.place(Diagnostic::new(rule.severity(), rule, &error.message).with_fix(fix));
    if let Some((span, _)) = error.labels.first() {
        diagnostic = diagnostic.with_label(*span, "declared here");
    }
    checker.add(diagnostic);
}

fn run_shape_rules(
    spec: &Spec,
    case: &DeclaredCase<'_>,
    call: &Call<'_>,
    shapes: Inputs,
    valid_outputs: &[&Output],
    checker: &mut Checker<'_>,
) {
    let values = call.attributes.iter().filter_map(|(name, value)| Some((*name, value.node?.clone())));
    let given = values.fold(shapes, |given, (name, value)| given.attr_node(name, value));
    let trial = match checker.runner.call(&given) {
        Some(Ok(trial)) => trial,
        Some(Err(error)) => {
            return report_contradiction(CaseRule::SampleAttribute, &call.field, error.diagnostic(), checker);
        }
        None => return,
    };
    let mut is_legal = true;
    for (value, error) in
        trial.constraint_errors().filter_map(|(name, error)| Some((call.attributes.get(name)?, error)))
    {
        report_contradiction(CaseRule::SampleAttribute, value, error, checker);
        is_legal = false;
    }
    if !is_legal {
        return;
    }
    let title = &case.title;
    let mut non_empty = Vec::new();
    for output in valid_outputs {
        let (shape, diagnostics) = trial.shape(output);
        if let Some(error) =
            diagnostics.into_iter().find(|diagnostic| diagnostic.is_error() && is_reliable(spec, diagnostic))
        {
            let error = error.with_label(title.span(), "this case should succeed");
            checker.add_with_context(
                CaseRule::FailsOnCase,
                &format!("the rule fails on the case {}", title.quoted()),
                error,
            );
        }
        let sizes: Option<Vec<u64>> = shape.and_then(|dims| dims.iter().map(Dim::as_constant).collect());
        if let Some(sizes) = sizes.filter(|sizes| !sizes.contains(&0)) {
            non_empty.push((&output.name, sizes));
        }
    }

    if let Some((name, sizes)) = non_empty.first()
        && case.expectation.kind == Some(ExpectationKind::ReturnsEmpty)
        && non_empty.len() == spec.declared.outputs.iter().count()
    {
        let message =
            format!("the case expects no elements, but the rule gives {} the shape {}", quoted(name), bracketed(sizes));
        checker.report(
            CaseRule::CaseNotEmpty,
            &case.expectation.kind_field,
            message,
            "expect the value that an empty input gives, or correct the shapes or the rule",
        );
    }
}
