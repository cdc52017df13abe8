//! Stage 3: declared shapes, and each output's rule on them.

use std::collections::HashSet;

use super::cases::CaseRule;
use super::python::Usage;
use super::{Checker, Group, cases, is_reliable, portability, rules};
use crate::diagnostic::{Diagnostic, RuleId, Span, nearest};
use crate::rule::Dim;
use crate::spec::{AttributeChoices, Declaration, Inputs, Output, RuleKind, ShapeRuleKind, Spec, TrialCall};
use crate::words::series;
use crate::yaml::quoted;

rules! {
    ShapeRule;
    Error ParseError(RuleId::ShapeParseError.name())
        "A shape rule is missing, blank or not Python, or an element of a symbolic shape is malformed."
    Error EvalError(RuleId::ShapeEvalError.name())
        "A shape rule uses a refused construct or a wrong type, divides by zero, passes a limit, or gives \
         something that is no shape."
    Error UnresolvedSymbol(RuleId::ShapeUnresolvedSymbol.name())
        "A shape rule reads an unknown name, or never assigns its output."
    Error IncompatibleDims(RuleId::ShapeIncompatibleDims.name())
        "Sizes do not broadcast, an index is beyond the rank, or an assertion fails. Broadcasting two different \
         symbols is a warning."
    Error FoldedDimMisuse(RuleId::FoldedDimMisuse.name())
        "A folded prefix is not first in a declared shape, or a result would hold two."
    Warning RankUnhandled(RuleId::RankUnhandled.name())
        "A shape rule fails at some of the ranks that `rank_range` allows."
    Warning UnregisteredSymbol("shape_closure.unregistered_symbol")
        "An input uses a symbol that `shape_constraints.symbols` does not list."
    Error KindMissing("shape_closure.shape_rule_kind_missing")
        "An output has no `shape_rule_kind`."
    Error UnknownKind(RuleId::ShapeRuleKindUnknown.name())
        "A `shape_rule_kind` is not `numpy_expr`, `data_dependent` or `textual_only`."
    Error DataDependentWithoutParadigm("shape_closure.data_dependent_requires_variable_output")
        "An output's shape depends on the data, in an operator whose category and paradigms do not allow for \
         that."
    Error DataDependentFlagMissing("shape_closure.data_dependent_flag_missing")
        "A `data_dependent` output lacks `data_dependent_shape: true`."
    Error DataDependentMissingBounds("shape_closure.data_dependent_missing_bounds")
        "A `data_dependent` output has no `shape_bounds.max_elements`."
    Warning DataDependentMissingDescription("shape_closure.data_dependent_missing_description")
        "A `data_dependent` output has no `shape_rule_description`."
    Error TextualOnlyRequiresFormatVariants("shape_closure.textual_only_requires_format_variants")
        "A `textual_only` output stands for shapes that differ by format, and the spec lists no \
         `format_variants`."
    Error TextualOnlyRequiresDescription("shape_closure.textual_only_requires_description")
        "A `textual_only` output has no `shape_rule_description`."
    Error Placeholder("shape_closure.shape_rule_placeholder")
        "A shape rule, or a comment in it, says that it is unfinished."
    Error ReductionKeepsShape("shape_closure.reduction_shape_identity_suspicious")
        "A plain reduction's rule only copies the shape of an input."
    Error RankOverflow("shape_closure.rank_overflow")
        "A shape rule gives over 16 axes, or over 4 more than any input may have."
    Warning FailsOnAttribute("shape_closure.fails_on_attribute")
        "A shape rule works with the defaults, and fails under another value of a bool or enum attribute."
}

pub(in crate::lint) const GROUP: Group = Group { check, rules: &[ShapeRule::ENTRIES, CaseRule::ENTRIES] };

/// The categories in which any output may be `data_dependent`.
const DATA_DEPENDENT_CATEGORIES: [&str; 5] =
    ["VariableOutput", "Reduction", "ReductionComposite", "ArgReduce", "IndexGather"];
const PLACEHOLDER_WORDS: [&str; 4] = ["todo", "fixme", "tbd", "placeholder"];
const PLACEHOLDER_PHRASES: [&str; 4] = ["占位", "待补", "临时", "简化"];

const MAX_LIKELY_AXES: usize = 16;
/// How many axes a rule may add to the largest input before it looks like a mistake.
const MAX_ADDED_AXES: usize = 4;

fn check(spec: &Spec, checker: &mut Checker<'_>) {
    let runner = checker.runner;
    for error in runner.shape_errors() {
        checker.add(error.clone());
    }
    check_symbols(spec, checker);
    let Some(trial) = runner.symbolic_call(&Inputs::default()) else { return };
    let mut valid_outputs = Vec::new();
    for output in spec.outputs() {
        let declaration = &output.declaration;
        let kind = declaration.get("shape_rule_kind");
        match output.shape_rule_kind {
            Some(ShapeRuleKind::DataDependent) => {
                check_data_dependent(spec, declaration, checker);
                for warning in trial.bound_warnings(output) {
                    checker.add(warning);
                }
            }
            Some(ShapeRuleKind::TextualOnly) => check_textual(spec, declaration, checker),
            Some(ShapeRuleKind::NumpyExpr) => {
                if !kind.exists() {
                    let message = format!("{} has no `shape_rule_kind`", declaration.quoted_name());
                    checker.report(ShapeRule::KindMissing, &kind, message, "add `shape_rule_kind: numpy_expr`");
                }
                if check_rule(spec, &trial, output, checker) {
                    valid_outputs.push(output);
                }
            }
            None => checker.report_unknown(
                ShapeRule::UnknownKind,
                &kind,
                "a kind of shape rule",
                ShapeRuleKind::NAMES.iter().copied(),
            ),
        }
    }
    cases::check(spec, &valid_outputs, checker);
}

fn check_symbols(spec: &Spec, checker: &mut Checker<'_>) {
    let runner = checker.runner;
    let listed: Vec<_> = spec.symbols().map(|symbol| symbol.name.text()).collect();
    let mut known: HashSet<_> = listed.iter().copied().collect();
    let well_formed = spec.declared.inputs.iter().filter(|input| runner.declared_shape(input.name()).is_some());
    for axis in well_formed.flat_map(|input| input.at("shape.symbolic").items()) {
        let name = axis.text();
        if name.starts_with(|first: char| first.is_ascii_uppercase())
            && known.insert(name)
            && !checker.is_full(ShapeRule::UnregisteredSymbol)
        {
            let fix = match nearest(name, &listed) {
                Some(near) => format!("did you mean {}? If not, add it there", quoted(near)),
                None => format!("add `{name}: {{kind: dim}}` there"),
            };
            checker.report(
                ShapeRule::UnregisteredSymbol,
                &axis,
                format!("{} is not in `shape_constraints.symbols`", axis.quoted()),
                fix,
            );
        }
    }
}

fn check_data_dependent(spec: &Spec, output: &Declaration, checker: &mut Checker<'_>) {
    let subject = format!("the shape of {} depends on the data", output.quoted_name());
    if !spec.has_paradigm("VariableOutput")
        && !spec.has_paradigm("DynamicShape")
        && !DATA_DEPENDENT_CATEGORIES.contains(&spec.category())
    {
        let message = format!("{subject}, which no paradigm of the operator allows for");
        checker.report(
            ShapeRule::DataDependentWithoutParadigm,
            &output.get("shape_rule_kind"),
            message,
            "add VariableOutput or DynamicShape, or write a rule",
        );
    }
    let flag = output.get("data_dependent_shape");
    if !flag.is_true() {
        checker.report(
            ShapeRule::DataDependentFlagMissing,
            &flag,
            format!("{subject}, but is not marked so"),
            "set `data_dependent_shape: true`",
        );
    }
    for (rule, path) in [
        (ShapeRule::DataDependentMissingBounds, "shape_bounds.max_elements"),
        (ShapeRule::DataDependentMissingDescription, "shape_rule_description"),
    ] {
        let field = output.at(path);
        if field.text().trim().is_empty() {
            checker.report(rule, &field, format!("{subject}, and has no `{path}`"), format!("add `{path}`"));
        }
    }
}

fn check_textual(spec: &Spec, output: &Declaration, checker: &mut Checker<'_>) {
    if spec.math_semantics().format_variants.item_nodes().is_empty() {
        let message = "`textual_only` is for shapes that differ by format, and the spec lists no formats";
        checker.report(
            ShapeRule::TextualOnlyRequiresFormatVariants,
            &output.get("shape_rule_kind"),
            message,
            "add `math_semantics.format_variants`, or write a rule",
        );
    }
    let description = output.get("shape_rule_description");
    if description.text().trim().is_empty() {
        checker.report(
            ShapeRule::TextualOnlyRequiresDescription,
            &description,
            format!("nothing describes the shape of {}", output.quoted_name()),
            "add `shape_rule_description`",
        );
    }
}

/// Returns whether the rule works on the declared shapes.
fn check_rule(spec: &Spec, trial: &TrialCall<'_>, output: &Output, checker: &mut Checker<'_>) -> bool {
    let (runner, declaration) = (checker.runner, &output.declaration);
    let rule = declaration.get("shape_rule");
    if !rule.exists() {
        // In a short spec the formula alone may give the shape.
        if checker.is_short() && spec.formula().is_some() {
            return false;
        }
        let fix = format!("add {}", quoted(&format!("shape_rule: {}.shape = ...", output.name)));
        checker.report(ShapeRule::ParseError, &rule, format!("{} has no `shape_rule`", declaration.quoted_name()), fix);
        return false;
    }
    if let Some(span) = find_placeholder(spec, rule.text()) {
        checker.report(
            ShapeRule::Placeholder,
            &rule.part(span),
            "the rule is marked as unfinished",
            "finish it, and remove the mark",
        );
    }
    let (shape, diagnostics) = trial.shape(output);
    let is_valid = !diagnostics.iter().any(Diagnostic::is_error);
    for diagnostic in diagnostics.into_iter().filter(|diagnostic| is_reliable(spec, diagnostic)) {
        checker.add(diagnostic);
    }
    if !is_valid {
        return false;
    }
    if let Some(usage) = Usage::of_rule(rule.text()) {
        portability::check_rule(spec, &rule, &usage, RuleKind::Shape, checker);
        if spec.category() == "Reduction"
            && spec.has_paradigm("Reduction")
            && usage.copied_shape.is_some_and(|input| spec.declared.inputs.has(&input))
        {
            let fix = "use `np.reduce_shape`, or the category ReductionComposite if the shape is kept";
            checker.report(
                ShapeRule::ReductionKeepsShape,
                &rule,
                "a reduction whose output has its input's shape reduces nothing",
                fix,
            );
        }
    }
    let axes = shape.iter().flatten().filter(|dim| matches!(dim, Dim::Size(_))).count();
    let largest = spec.declared.inputs.names().filter_map(|name| Some(*runner.declared_shape(name)?.1.end())).max();
    let limit = largest.map_or(MAX_LIKELY_AXES, |rank| MAX_LIKELY_AXES.min(rank + MAX_ADDED_AXES));
    if axes > limit {
        checker.report(
            ShapeRule::RankOverflow,
            &rule,
            format!("the rule gives {axes} axes, where {limit} is the most"),
            "check the rule, and the inputs' `rank_range`",
        );
    }
    check_other_attribute_values(spec, output, checker);
    true
}

/// Tries the branches that the defaults do not take, one attribute at a time.
fn check_other_attribute_values(spec: &Spec, output: &Output, checker: &mut Checker<'_>) {
    let runner = checker.runner;
    for AttributeChoices { name, values } in runner.attribute_choices(output, RuleKind::Shape) {
        let mut failures = values.iter().flatten().filter_map(|value| {
            let (_, diagnostics) = runner.symbolic_call(&Inputs::default().attr(name, value))?.shape(output);
            Some((
                value,
                diagnostics.into_iter().find(|diagnostic| diagnostic.is_error() && is_reliable(spec, diagnostic))?,
            ))
        });
        if let Some((first, error)) = failures.next() {
            let values = [first].into_iter().chain(failures.map(|(value, _)| value));
            let when =
                format!("the rule fails when {} is {}", quoted(name), series(values.map(|value| quoted(value)), "or"));
            checker.add_with_context(ShapeRule::FailsOnAttribute, &when, error);
        }
    }
}

/// The first word, such as `TODO`, that marks a rule as unfinished.
fn find_placeholder(spec: &Spec, rule: &str) -> Option<Span> {
    let mut start = 0;
    for word in rule.as_bytes().split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_') {
        let end = start + word.len();
        if PLACEHOLDER_WORDS.iter().any(|mark| word.eq_ignore_ascii_case(mark.as_bytes()))
            && !spec.declared.has(&rule[start..end])
        {
            return Some(Span::new(start, end));
        }
        start = end + 1;
    }
    PLACEHOLDER_PHRASES.iter().find_map(|mark| rule.find(mark).map(|start| Span::new(start, start + mark.len())))
}
