//! Stage 3: declared shapes, and each output's rule on them.

use std::collections::HashSet;

use super::python::Usage;
use super::{Field, Findings, Rule, Subject, Vocabulary, cases, portability, quoted, tables};
use crate::diagnostic::{Diagnostic, Span, nearest};
use crate::rule::Dim;
use crate::spec::{Inputs, Output, Trial};
use crate::words::series;

const MOST_LIKELY_AXES: usize = 16;
/// How many axes a rule may add to the largest input before it looks like a slip.
const MOST_ADDED_AXES: usize = 4;

pub(in crate::lint) fn check(spec: &Subject<'_>, found: &mut Findings<'_>) {
    spec.probe.malformed_shapes().for_each(|fault| found.adopt(fault.clone()));
    symbols(spec, found);
    let Some(trial) = spec.probe.symbolic(&Inputs::default()) else { return };
    let mut sound = Vec::new();
    for output in spec.probe.spec().outputs() {
        let Some(entry) = spec.outputs.get(&output.name) else { continue };
        let kind = entry.get("shape_rule_kind");
        match kind.text() {
            Some("data_dependent") => {
                data_dependent(spec, entry, found);
                trial.faulty_bounds(output).into_iter().for_each(|warning| found.adopt(warning));
            }
            Some("textual_only") => textual(spec, entry, found),
            Some("numpy_expr") | None => {
                if !kind.exists() {
                    let message = format!("{} has no `shape_rule_kind`", entry.name());
                    found.add(Rule::ShapeKindMissing, &kind, message, "add `shape_rule_kind: numpy_expr`");
                }
                sound.extend(rule_is_sound(spec, &trial, output, entry, found).then_some(output));
            }
            Some(_) => {
                found.unknown(Rule::ShapeKindUnknown, &kind, "a kind of shape rule", Vocabulary::ShapeRuleKind.words())
            }
        }
    }
    cases::check(spec, &sound, found);
}

fn symbols(spec: &Subject<'_>, found: &mut Findings<'_>) {
    let listed: Vec<_> = spec.root.at("shape_constraints.symbols").entries().map(|(name, _)| name.word()).collect();
    let mut known: HashSet<_> = listed.iter().copied().collect();
    let well_formed =
        spec.inputs.entries.iter().filter(|input| spec.probe.declared_shape(input.get("name").word()).is_some());
    for axis in well_formed.flat_map(|input| input.at("shape.symbolic").items()) {
        let name = axis.word();
        if name.starts_with(|first: char| first.is_ascii_uppercase())
            && known.insert(name)
            && !found.is_full(Rule::UnregisteredSymbol)
        {
            let fix = match nearest(name, &listed) {
                Some(near) => format!("did you mean {}? If not, add it there", quoted(near)),
                None => format!("add `{name}: {{kind: dim}}` there"),
            };
            found.add(
                Rule::UnregisteredSymbol,
                &axis,
                format!("{} is not in `shape_constraints.symbols`", axis.shown()),
                fix,
            );
        }
    }
}

fn data_dependent(spec: &Subject<'_>, output: &Field<'_>, found: &mut Findings<'_>) {
    let subject = format!("the shape of {} depends on the data", output.name());
    if !spec.is("VariableOutput")
        && !spec.is("DynamicShape")
        && !tables::DATA_DEPENDENT_CATEGORIES.contains(&spec.category)
    {
        let message = format!("{subject}, which no paradigm of the operator allows for");
        found.add(
            Rule::DependentParadigm,
            &output.get("shape_rule_kind"),
            message,
            "add VariableOutput or DynamicShape, or write a rule",
        );
    }
    let flag = output.get("data_dependent_shape");
    if !flag.is_true() {
        found.add(
            Rule::DependentFlag,
            &flag,
            format!("{subject}, but is not marked so"),
            "set `data_dependent_shape: true`",
        );
    }
    for (rule, path) in
        [(Rule::DependentBounds, "shape_bounds.max_elements"), (Rule::DependentDescription, "shape_rule_description")]
    {
        let field = output.at(path);
        if field.word().trim().is_empty() {
            found.add(rule, &field, format!("{subject}, and has no `{path}`"), format!("add `{path}`"));
        }
    }
}

fn textual(spec: &Subject<'_>, output: &Field<'_>, found: &mut Findings<'_>) {
    if spec.root.at("math_semantics.format_variants").list().is_empty() {
        let message = "`textual_only` is for shapes that differ by format, and the spec lists no formats";
        found.add(
            Rule::TextualVariants,
            &output.get("shape_rule_kind"),
            message,
            "add `math_semantics.format_variants`, or write a rule",
        );
    }
    let description = output.get("shape_rule_description");
    if description.word().trim().is_empty() {
        found.add(
            Rule::TextualDescription,
            &description,
            format!("nothing describes the shape of {}", output.name()),
            "add `shape_rule_description`",
        );
    }
}

fn rule_is_sound(
    spec: &Subject<'_>,
    trial: &Trial<'_>,
    output: &Output,
    entry: &Field<'_>,
    found: &mut Findings<'_>,
) -> bool {
    let rule = entry.get("shape_rule");
    if !rule.exists() {
        let fix = format!("add {}", quoted(&format!("shape_rule: {}.shape = ...", output.name)));
        found.add(Rule::ShapeParse, &rule, format!("{} has no `shape_rule`", entry.name()), fix);
        return false;
    }
    if let Some(span) = placeholder(spec, rule.word()) {
        found.add(
            Rule::Placeholder,
            &rule.part(found.source, span),
            "the rule is marked as unfinished",
            "finish it, and remove the mark",
        );
    }
    let (shape, findings) = trial.shape(output);
    let is_sound = !findings.iter().any(Diagnostic::is_error);
    findings.into_iter().filter(|finding| spec.bears_out(finding)).for_each(|finding| found.adopt(finding));
    if !is_sound {
        return false;
    }
    if let Ok(usage) = Usage::of(rule.word()) {
        portability::check_rule(spec, &rule, &usage, "shape", found);
        if spec.category == "Reduction"
            && spec.is("Reduction")
            && usage.copied_shape.is_some_and(|(_, input)| spec.inputs.has(&input))
        {
            let fix = "use `np.reduce_shape`, or the category ReductionComposite if the shape is kept";
            found.add(
                Rule::ReductionIdentity,
                &rule,
                "a reduction whose output has its input's shape reduces nothing",
                fix,
            );
        }
    }
    let axes = shape.iter().flatten().filter(|dim| matches!(dim, Dim::Size(_))).count();
    let largest = spec.inputs.names().filter_map(|name| Some(*spec.probe.declared_shape(name)?.1.end())).max();
    let limit = largest.map_or(MOST_LIKELY_AXES, |rank| MOST_LIKELY_AXES.min(rank + MOST_ADDED_AXES));
    if axes > limit {
        found.add(
            Rule::RankOverflow,
            &rule,
            format!("the rule gives {axes} axes, where {limit} is the most"),
            "check the rule, and the inputs' `rank_range`",
        );
    }
    under_other_values(spec, output, found);
    true
}

/// Tries the branches that the defaults do not take, one attribute at a time.
fn under_other_values(spec: &Subject<'_>, output: &Output, found: &mut Findings<'_>) {
    for (name, values) in spec.probe.switches(output, false) {
        let mut failures = values.iter().flatten().filter_map(|value| {
            let (_, findings) = spec.probe.symbolic(&Inputs::default().attr(name, value))?.shape(output);
            Some((value, findings.into_iter().find(|finding| finding.is_error() && spec.bears_out(finding))?))
        });
        if let Some((first, fault)) = failures.next() {
            let values = [first].into_iter().chain(failures.map(|(value, _)| value));
            let when =
                format!("the rule fails when {} is {}", quoted(name), series(values.map(|value| quoted(value)), "or"));
            found.adopt_as(Rule::ShapeFailsOnAttribute, &when, fault);
        }
    }
}

fn placeholder(spec: &Subject<'_>, rule: &str) -> Option<Span> {
    let mut start = 0;
    for word in rule.as_bytes().split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_') {
        let end = start + word.len();
        if tables::PLACEHOLDER_WORDS.iter().any(|mark| word.eq_ignore_ascii_case(mark.as_bytes()))
            && !spec.declares(&rule[start..end])
        {
            return Some(Span::new(start, end));
        }
        start = end + 1;
    }
    tables::PLACEHOLDER_PHRASES
        .iter()
        .find_map(|mark| rule.find(mark).map(|start| Span::new(start, start + mark.len())))
}
