//! Holds each case that should succeed against the spec's own declarations and shape rules.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::tables::usual_dtype;
use super::{Field, Findings, Rule, Subject, quoted, role};
use crate::diagnostic::Diagnostic;
use crate::rule::Dim;
use crate::spec::yaml::Node;
use crate::spec::{Inputs, Misfit, Output, list_in};
use crate::words::bracketed;

/// What a case gives, by declared name.
#[derive(Default)]
struct Call<'a> {
    shapes: BTreeMap<&'a str, Field<'a>>,
    attributes: BTreeMap<&'a str, Field<'a>>,
}

/// `sound` are the outputs whose rule works on the declared shapes.
pub(super) fn check(spec: &Subject<'_>, sound: &[&Output], found: &mut Findings<'_>) {
    // A layout variant may put the axes in another order than `symbolic` does.
    let variants = spec.root.at("layout_contract.variants").items().filter(|variant| variant.get("when").exists());
    let references = variants.flat_map(|variant| variant.get("tensors").items());
    let reordered: HashSet<_> =
        references.filter_map(|tensor| tensor.get("ref").word().strip_prefix("input.")).collect();
    let dtypes = spec.inputs.entries.iter().flat_map(dtype_set).collect();
    for case in spec.cases().filter(|case| case.at("machine_check.kind").word() != "raises_error") {
        check_dtype(spec, &case.at("synthesize.dtype"), &dtypes, found);
        let call = Call::read(spec, &case.get("synthesize"), found);
        if let Some(given) = call.legal_shapes(spec, &reordered, found) {
            run(spec, &case, &call, given, sound, found);
        }
    }
}

fn dtype_set<'a>(input: &Field<'a>) -> BTreeSet<&'a str> {
    input.get("dtype_set").words().map(usual_dtype).collect()
}

/// A case gives one dtype for all inputs, or a mapping with one for each.
fn check_dtype(spec: &Subject<'_>, wanted: &Field<'_>, of_any_input: &BTreeSet<&str>, found: &mut Findings<'_>) {
    let mut hold = |wanted: &Field<'_>, allowed: &BTreeSet<&str>, what: &str| {
        if wanted.text().is_some_and(|name| !allowed.is_empty() && !allowed.contains(usual_dtype(name))) {
            found.unknown(Rule::SampleDtype, wanted, what, allowed.iter().copied());
        }
    };
    hold(wanted, of_any_input, "in the `dtype_set` of any input");
    for (name, wanted) in wanted.entries() {
        hold(&wanted, &spec.inputs.get(name.word()).map(dtype_set).unwrap_or_default(), "in that input's `dtype_set`");
    }
}

impl<'a> Call<'a> {
    /// The flat keys, `x.shape` and `attr.k`, outrank the nested ones.
    fn read(spec: &Subject<'_>, synthesize: &Field<'a>, found: &mut Findings<'_>) -> Self {
        let mut call = Self::default();
        let named = |(key, value): (Field<'a>, Field<'a>)| (key.word(), key, value);
        let mut shapes: Vec<_> = synthesize.get("shapes").entries().map(named).collect();
        let mut attributes: Vec<_> =
            synthesize.get("attr").entries().chain(synthesize.get("attrs").entries()).map(named).collect();
        for (word, key, value) in synthesize.entries().map(named) {
            if let Some(name) = word.strip_suffix(".shape").filter(|name| *name != "attr") {
                shapes.push((name, key, value));
            } else if let Some(name) = word.strip_prefix("attr.").or(spec.attributes.has(word).then_some(word)) {
                // `dtype` and its like belong to the case, even if an attribute has that name too.
                if !matches!(word, "dtype" | "shapes" | "attrs" | "attr" | "pattern" | "patterns") {
                    attributes.push((name, key, value));
                }
            }
        }
        let sides = [
            (shapes, &spec.inputs, "an input", &mut call.shapes),
            (attributes, &spec.attributes, "an attribute", &mut call.attributes),
        ];
        for (given, declared, what, kept) in sides {
            for (name, key, value) in given {
                if declared.has(name) {
                    kept.insert(name, value);
                } else if declared.lacks(name) && !spec.outputs.has(name) {
                    found.unknown_name(Rule::SampleUnknownName, &key, name, what, declared.names());
                }
            }
        }
        for target in synthesize.get("patterns").items().map(|pattern| pattern.get("target")) {
            if target.text().is_some_and(|name| spec.inputs.lacks(name)) {
                found.unknown(Rule::SampleUnknownName, &target, "an input", spec.inputs.names());
            }
        }
        call
    }

    /// The shapes, unless one is malformed or breaks its declaration.
    fn legal_shapes(&self, spec: &Subject<'_>, reordered: &HashSet<&str>, found: &mut Findings<'_>) -> Option<Inputs> {
        let mut given = Some(Inputs::default());
        for (&name, field) in &self.shapes {
            // The format does not say how a case spells the members of a list.
            let Some(node) =
                field.node.filter(|_| spec.inputs.get(name).is_some_and(|input| role(input) != "tensor_list"))
            else {
                continue;
            };
            let Some(shape) = read_shape(node) else {
                let shown = if field.is_list() { quoted(&bracketed(field.words())) } else { field.shown() };
                found.add(
                    Rule::SampleParse,
                    field,
                    format!("{shown} is not a shape"),
                    "write sizes of 0 or more, like `[2, 3]`",
                );
                given = None;
                continue;
            };
            let (rule, fault) = match spec.probe.misfit(name, &shape) {
                Some(Misfit::Rank(fault)) => (Rule::SampleRank, fault),
                Some(Misfit::Size(fault)) if !reordered.contains(name) => (Rule::SampleDimension, fault),
                _ => {
                    given = given.map(|given| given.shape(name, shape));
                    continue;
                }
            };
            contradiction(rule, field, &fault, found);
            given = None;
        }
        given
    }
}

fn read_shape(node: &Node) -> Option<Vec<u64>> {
    let size = |node: &Node| u64::try_from(i64::try_from(node.as_int()?).ok()?).ok();
    if let Some(lone) = size(node).or_else(|| node.as_str()?.trim().parse::<u32>().ok().map(u64::from)) {
        return Some(vec![lone]);
    }
    let spelled = node.as_str().and_then(list_in);
    spelled.as_ref().unwrap_or(node).items()?.iter().map(size).collect()
}

/// Reports at the case what `fault` says of a declaration, and points at both.
fn contradiction(rule: Rule, field: &Field<'_>, fault: &Diagnostic, found: &mut Findings<'_>) {
    let fix = "correct the case or the declaration, or expect `raises_error`".to_owned();
    let finding = found.placed(field, Diagnostic::new(rule.severity(), rule.id(), &fault.message).with_fix(fix));
    found.adopt(
        fault.labels.iter().take(1).fold(finding, |finding, (span, _)| finding.with_label(*span, "declared here")),
    );
}

fn run(
    spec: &Subject<'_>,
    case: &Field<'_>,
    call: &Call<'_>,
    shapes: Inputs,
    sound: &[&Output],
    found: &mut Findings<'_>,
) {
    let values = call.attributes.iter().filter_map(|(name, value)| Some((*name, value.node?.clone())));
    let given = values.fold(shapes, |given, (name, value)| given.attr_node(name, value));
    let trial = match spec.probe.case(&given) {
        Some(Ok(trial)) => trial,
        Some(Err(fault)) => {
            return contradiction(Rule::SampleAttribute, &case.get("synthesize"), fault.diagnostic(), found);
        }
        None => return,
    };
    let mut is_legal = true;
    for (value, breach) in trial.breaches().filter_map(|(name, breach)| Some((call.attributes.get(name)?, breach))) {
        contradiction(Rule::SampleAttribute, value, breach, found);
        is_legal = false;
    }
    if !is_legal {
        return;
    }
    let title = case.get("case");
    let mut filled = Vec::new();
    for output in sound {
        let (shape, findings) = trial.shape(output);
        if let Some(fault) = findings.into_iter().find(|finding| finding.is_error() && spec.bears_out(finding)) {
            let fault = fault.with_label(title.span(found.source), "this case should succeed");
            found.adopt_as(Rule::ShapeFailsOnCase, &format!("the rule fails on the case {}", title.shown()), fault);
        }
        let sizes: Option<Vec<u64>> = shape.and_then(|dims| dims.iter().map(Dim::as_constant).collect());
        filled.extend(sizes.filter(|sizes| !sizes.contains(&0)).map(|sizes| (&output.name, sizes)));
    }
    let kind = case.at("machine_check.kind");
    if let Some((name, sizes)) = filled.first()
        && kind.word() == "returns_empty"
        && filled.len() == spec.outputs.entries.len()
    {
        let message =
            format!("the case expects no elements, but the rule gives {} the shape {}", quoted(name), bracketed(sizes));
        found.add(
            Rule::CaseNotEmpty,
            &kind,
            message,
            "expect the value that an empty input gives, or correct the shapes or the rule",
        );
    }
}
