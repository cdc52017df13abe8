//! The static part of stage 9: the oracle's placeholders and nodes refer to things that exist.

use std::collections::BTreeSet;

use super::{Checker, Group, LintRule, rules};
use crate::spec::vocabulary::Vocabulary;
use crate::spec::{Spec, TensorSide};
use crate::words::series;
use crate::yaml::{Field, quoted};

rules! {
    OracleRule;
    Error Incomplete("oracle_reachable.incomplete")
        "The oracle is not marked absent, and lacks its framework, its `api` or its composition's `output`."
    Warning UnknownFramework("oracle_reachable.unknown_framework")
        "The oracle's framework is not one of the five."
    Error PlaceholderUnresolved("oracle_reachable.placeholder_unresolved")
        "A placeholder such as `${attr.dim}` names something that is not declared, or a composition node uses an \
         output."
    Error NodeInvalid("oracle_reachable.composition_node_invalid")
        "A node of the oracle's composition has no id."
    Error IdCollision("oracle_reachable.composition_id_collision")
        "Two nodes of the oracle's composition have one id."
    Error IdShadowsInput("oracle_reachable.composition_id_shadows_input")
        "A node of the oracle's composition has the name of an input."
    Error ArgUnresolved("oracle_reachable.composition_arg_unresolved")
        "A node's argument is neither an input nor an earlier node."
    Error OutputUnresolved("oracle_reachable.composition_output_unresolved")
        "The oracle's `output` is not one of its nodes."
    Error ApiFrameworkMismatch("oracle_reachable.api_framework_mismatch")
        "An `api` does not start with the oracle's framework."
    Warning DtypeUnsupported("oracle_reachable.dtype_unsupported")
        "The oracle is not available for an input dtype that a combination uses."
}

pub(in crate::lint) const GROUP: Group = Group { check, rules: &[OracleRule::ENTRIES] };

fn check(spec: &Spec, checker: &mut Checker<'_>) {
    let oracle = spec.math_semantics().reference_oracle;
    if !oracle.is_mapping() || oracle.get("absent").is_true() {
        return;
    }
    let [framework, api, nodes, output] = ["framework", "api", "composition", "output"].map(|key| oracle.get(key));
    let needed = if nodes.exists() {
        [(&framework, "framework"), (&output, "output")]
    } else {
        [(&framework, "framework"), (&api, "api")]
    };
    for (field, key) in needed.into_iter().filter(|(field, _)| field.text().is_empty()) {
        checker.report(
            OracleRule::Incomplete,
            field,
            format!("the oracle has no `{key}`"),
            format!("add `{key}`, or set `absent: true`"),
        );
    }
    if Vocabulary::Framework.has(framework.text()) {
        for api in nodes.items().map(|node| node.get("api")).chain([api]) {
            if api.written().is_some_and(|path| path.split('.').next() != framework.written()) {
                let message = format!("{} is not part of {}", api.quoted(), framework.text());
                checker.report(
                    OracleRule::ApiFrameworkMismatch,
                    &api,
                    message,
                    format!("start it with `{}.`, or change `framework`", framework.text()),
                );
            }
        }
    } else if framework.exists() {
        checker.report_unknown(
            OracleRule::UnknownFramework,
            &framework,
            "a known framework",
            Vocabulary::Framework.names(),
        );
    }
    for (_, value) in oracle.get("kwargs").entries() {
        check_placeholders(spec, &value, OracleRule::PlaceholderUnresolved, checker);
    }
    check_composition(spec, &nodes, &output, checker);
    check_dtypes(spec, &oracle.get("available_for_dtype"), checker);
}

/// The family and the first name of each `${family.name...}`.
fn placeholders(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.split("${").skip(1).filter_map(|rest| {
        let (family, path) = rest.split_once('}')?.0.split_once('.')?;
        Some((family, path.split(['.', '[']).next()?))
    })
}

pub(super) fn check_placeholders(spec: &Spec, field: &Field<'_>, rule: impl LintRule, checker: &mut Checker<'_>) {
    for (family, name) in placeholders(field.text()).collect::<BTreeSet<_>>() {
        let (declared, what) = match family {
            "attr" => (&spec.declared.attributes, "an attribute"),
            "input" => (&spec.declared.inputs, "an input"),
            "output" => (&spec.declared.outputs, "an output"),
            _ => continue,
        };
        if declared.lacks(name) {
            checker.report_unknown_name(rule, field, name, what, declared.names());
        }
    }
}

fn check_composition(spec: &Spec, nodes: &Field<'_>, output: &Field<'_>, checker: &mut Checker<'_>) {
    checker.report_duplicates(OracleRule::IdCollision, "nodes", nodes.items().map(|node| node.get("id")));
    let mut earlier = BTreeSet::new();
    for node in nodes.items() {
        let (id, arguments) = (node.get("id"), node.get("args"));
        for value in arguments.items().chain(node.get("kwargs").entries().map(|(_, value)| value)) {
            if placeholders(value.text()).any(|(family, _)| family == "output") {
                checker.report(
                    OracleRule::PlaceholderUnresolved,
                    &value,
                    "a node cannot use the outputs that it helps to make",
                    "use an input or an earlier node",
                );
            } else {
                check_placeholders(spec, &value, OracleRule::PlaceholderUnresolved, checker);
            }
        }
        for argument in arguments.items() {
            let name = argument.node.filter(|node| node.as_bool().is_none()).and_then(|node| node.as_str());
            if name
                .is_some_and(|name| !name.contains("${") && spec.declared.inputs.lacks(name) && !earlier.contains(name))
            {
                checker.report_unknown(
                    OracleRule::ArgUnresolved,
                    &argument,
                    "an input or an earlier node",
                    spec.declared.inputs.names().chain(earlier.iter().copied()),
                );
            }
        }
        if id.text().is_empty() {
            checker.report(OracleRule::NodeInvalid, &id, "the node has no id", "add `id: NAME`");
        } else if spec.declared.inputs.has(id.text()) {
            checker.report(
                OracleRule::IdShadowsInput,
                &id,
                format!("the node hides the input {}", id.quoted()),
                "rename the node",
            );
        }
        if let Some(id) = id.written() {
            earlier.insert(id);
        }
    }
    if nodes.is_list() && output.written().is_some_and(|id| !earlier.contains(id)) {
        checker.report_unknown(OracleRule::OutputUnresolved, output, "a node", earlier);
    }
}

fn check_dtypes(spec: &Spec, available: &Field<'_>, checker: &mut Checker<'_>) {
    let listed: BTreeSet<_> = available.item_texts().collect();
    let used = spec.dtype_policy().listed_dtypes(TensorSide::Input).map(|listed| listed.dtype.text());
    let missing: BTreeSet<_> = used.filter(|dtype| !listed.contains(dtype) && Vocabulary::Dtype.has(dtype)).collect();
    if !listed.is_empty() && !missing.is_empty() {
        let message = format!(
            "the oracle is not available for {}, which combinations use",
            series(missing.into_iter().map(quoted), "or")
        );
        checker.report(
            OracleRule::DtypeUnsupported,
            available,
            message,
            "list what the oracle can take; the rest has no reference",
        );
    }
}
