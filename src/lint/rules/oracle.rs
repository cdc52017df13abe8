//! The static part of stage 9: the oracle's placeholders and nodes refer to things that exist.

use std::collections::BTreeSet;

use super::{Field, Findings, Rule, Subject, Vocabulary, quoted};
use crate::words::series;

pub(in crate::lint) fn check(spec: &Subject<'_>, found: &mut Findings<'_>) {
    let oracle = spec.root.at("math_semantics.reference_oracle");
    if !oracle.is_mapping() || oracle.get("absent").is_true() {
        return;
    }
    let [framework, api, nodes, output] = ["framework", "api", "composition", "output"].map(|key| oracle.get(key));
    let needed = if nodes.exists() {
        [(&framework, "framework"), (&output, "output")]
    } else {
        [(&framework, "framework"), (&api, "api")]
    };
    for (field, key) in needed.into_iter().filter(|(field, _)| field.word().is_empty()) {
        found.add(
            Rule::OracleIncomplete,
            field,
            format!("the oracle has no `{key}`"),
            format!("add `{key}`, or set `absent: true`"),
        );
    }
    if Vocabulary::Framework.has(framework.word()) {
        for api in nodes.items().map(|node| node.get("api")).chain([api]) {
            if api.text().is_some_and(|path| path.split('.').next() != framework.text()) {
                let message = format!("{} is not part of {}", api.shown(), framework.word());
                found.add(
                    Rule::OracleApi,
                    &api,
                    message,
                    format!("start it with `{}.`, or change `framework`", framework.word()),
                );
            }
        }
    } else if framework.exists() {
        found.unknown(Rule::OracleFramework, &framework, "a known framework", Vocabulary::Framework.words());
    }
    for (_, value) in oracle.get("kwargs").entries() {
        check_placeholders(spec, &value, Rule::OraclePlaceholder, found);
    }
    composition(spec, &nodes, &output, found);
    dtypes(spec, &oracle.get("available_for_dtype"), found);
}

/// The family and the first name of each `${family.name...}`.
fn placeholders(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.split("${").skip(1).filter_map(|rest| {
        let (family, path) = rest.split_once('}')?.0.split_once('.')?;
        Some((family, path.split(['.', '[']).next()?))
    })
}

pub(super) fn check_placeholders(spec: &Subject<'_>, field: &Field<'_>, rule: Rule, found: &mut Findings<'_>) {
    for (family, name) in placeholders(field.word()).collect::<BTreeSet<_>>() {
        let (declared, what) = match family {
            "attr" => (&spec.attributes, "an attribute"),
            "input" => (&spec.inputs, "an input"),
            "output" => (&spec.outputs, "an output"),
            _ => continue,
        };
        if declared.lacks(name) {
            found.unknown_name(rule, field, name, what, declared.names());
        }
    }
}

fn composition(spec: &Subject<'_>, nodes: &Field<'_>, output: &Field<'_>, found: &mut Findings<'_>) {
    found.repeats(Rule::OracleIdCollision, "nodes", nodes.items().map(|node| node.get("id")));
    let mut earlier = BTreeSet::new();
    for node in nodes.items() {
        let (id, arguments) = (node.get("id"), node.get("args"));
        for value in arguments.items().chain(node.get("kwargs").entries().map(|(_, value)| value)) {
            if placeholders(value.word()).any(|(family, _)| family == "output") {
                found.add(
                    Rule::OraclePlaceholder,
                    &value,
                    "a node cannot use the outputs that it helps to make",
                    "use an input or an earlier node",
                );
            } else {
                check_placeholders(spec, &value, Rule::OraclePlaceholder, found);
            }
        }
        for argument in arguments.items() {
            let name = argument.node.filter(|node| node.as_bool().is_none()).and_then(|node| node.as_str());
            if name.is_some_and(|name| !name.contains("${") && spec.inputs.lacks(name) && !earlier.contains(name)) {
                found.unknown(
                    Rule::OracleArgument,
                    &argument,
                    "an input or an earlier node",
                    spec.inputs.names().chain(earlier.iter().copied()),
                );
            }
        }
        if id.word().is_empty() {
            found.add(Rule::OracleNodeInvalid, &id, "the node has no id", "add `id: NAME`");
        } else if spec.inputs.has(id.word()) {
            found.add(
                Rule::OracleIdShadows,
                &id,
                format!("the node hides the input {}", id.shown()),
                "rename the node",
            );
        }
        earlier.extend(id.text());
    }
    if nodes.is_list() && output.text().is_some_and(|id| !earlier.contains(id)) {
        found.unknown(Rule::OracleOutput, output, "a node", earlier);
    }
}

fn dtypes(spec: &Subject<'_>, available: &Field<'_>, found: &mut Findings<'_>) {
    let listed: BTreeSet<_> = available.words().collect();
    let used = spec.cells("inputs").map(|(_, dtype)| dtype.word());
    let missing: BTreeSet<_> = used.filter(|dtype| !listed.contains(dtype) && Vocabulary::Dtype.has(dtype)).collect();
    if !listed.is_empty() && !missing.is_empty() {
        let message = format!(
            "the oracle is not available for {}, which combinations use",
            series(missing.into_iter().map(quoted), "or")
        );
        found.add(Rule::OracleDtype, available, message, "list what the oracle can take; the rest has no reference");
    }
}
