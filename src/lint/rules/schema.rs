//! Stage 1: the JSON Schema, with each violation placed and worded for a person.

use std::collections::HashSet;
use std::sync::LazyLock;

use jsonschema::error::{TypeKind, ValidationErrorKind as Kind};
use jsonschema::{ValidationError, Validator};
use serde_json::Value;

use super::{Checker, Group, portability, rules};
use crate::diagnostic::{did_you_mean, nearest};
use crate::rule::canonical_dtype;
use crate::spec::Spec;
use crate::spec::vocabulary::{SCHEMA, Vocabulary};
use crate::words::{comma_list, counted, series};
use crate::yaml::{Field, Node, quoted};

rules! {
    SchemaRule;
    Error Violation("schema_static")
        "The spec breaks `docs/spec.schema.json`: a key is missing or unknown, or a value has the wrong type or \
         is not one of those allowed."
    Warning LegacyCategory("legacy_category")
        "`op.category` has its old snake_case spelling. It is read as the category that it became."
}

pub(in crate::lint) const GROUP: Group = Group { check, rules: &[SchemaRule::ENTRIES] };

static VALIDATOR: LazyLock<Validator> =
    LazyLock::new(|| jsonschema::draft202012::new(&SCHEMA).expect("a test compiles the schema"));

fn check(spec: &Spec, checker: &mut Checker<'_>) {
    let Some(mut instance) = spec.root().node.map(Node::to_json) else { return };
    if checker.is_short() {
        remove_short_forms(&mut instance);
    }
    if VALIDATOR.is_valid(&instance) {
        return;
    }
    // A value may break several parts of the schema, and the first says enough.
    let mut reported = HashSet::new();
    for error in VALIDATOR.iter_errors(&instance) {
        if checker.is_full(SchemaRule::Violation) {
            break;
        }
        let field = field_at(&spec.root(), error.instance_path().as_str());
        match error.kind() {
            Kind::Required { property } if checker.is_short() && !is_needed_in_short_spec(&field, property) => {}
            Kind::Required { property } => {
                report_missing_key(&error, &field, property.as_str().unwrap_or_default(), checker)
            }
            Kind::AdditionalProperties { unexpected } => report_unknown_keys(&error, &field, unexpected, checker),
            _ if !reported.insert(field.path.clone()) => {}
            Kind::Enum { .. } if field.path == "op.category" && !spec.category().is_empty() => {
                let message = format!("{} is the old spelling of a category", field.quoted());
                checker.report(SchemaRule::LegacyCategory, &field, message, format!("write `{}`", spec.category()));
            }
            Kind::Type { kind } if wants_string(kind) && field.node.is_some_and(portability::is_string_in_pyyaml) => {}
            _ => {
                let (message, fix) = describe_violation(&error, &field);
                checker.report(SchemaRule::Violation, &field, message, fix);
            }
        }
    }
}

fn is_needed_in_short_spec(mapping: &Field<'_>, key: &Value) -> bool {
    key == "name" && ["inputs[", "attributes[", "outputs["].iter().any(|list| mapping.path.starts_with(list))
}

/// Takes out what only a short spec may write. Other stages check those values.
fn remove_short_forms(spec: &mut Value) {
    let is_dtype = |name: &Value| name.as_str().is_some_and(|name| canonical_dtype(name).is_some());
    let Some(sections) = spec.as_object_mut() else { return };
    sections.retain(|key, value| match key.as_str() {
        "formula" | "name" | "description" => !value.is_string(),
        "tolerance" | "numerical_tolerance" => !value.is_object(),
        _ => true,
    });
    let lists = sections.iter_mut().filter(|(key, _)| matches!(key.as_str(), "inputs" | "attributes" | "outputs"));
    for entry in lists.filter_map(|(_, list)| list.as_array_mut()).flatten().filter_map(Value::as_object_mut) {
        entry.retain(|key, value| match (key.as_str(), &*value) {
            ("shape", Value::Array(_)) | ("name", Value::String(_)) => key == "name",
            ("dtype_set", Value::Array(names)) => !names.iter().all(is_dtype),
            ("dtype_set", name) => !is_dtype(name),
            ("type", Value::String(name)) => !matches!(
                name.trim_start_matches("list[").trim_end_matches(']'),
                "int" | "int32" | "float" | "float64" | "str"
            ),
            _ => true,
        });
    }
}

fn field_at<'a>(root: &Field<'a>, pointer: &str) -> Field<'a> {
    pointer.split('/').skip(1).fold(root.clone(), |field, step| {
        let item = step.parse().ok().and_then(|index| field.item(index));
        item.unwrap_or_else(|| field.get(&step.replace("~1", "/").replace("~0", "~")))
    })
}

/// The part of the schema that holds the broken keyword.
fn subschema(error: &ValidationError<'_>) -> &'static Value {
    let pointer = error.schema_path().as_str().rsplit_once('/').map_or("", |(parent, _)| parent);
    SCHEMA.pointer(pointer).unwrap_or(&Value::Null)
}

fn known_keys(error: &ValidationError<'_>) -> impl Iterator<Item = &'static str> + Clone + use<> {
    subschema(error)["properties"].as_object().into_iter().flat_map(|keys| keys.keys()).map(String::as_str)
}

fn describe_place(field: &Field<'_>) -> String {
    if field.path.is_empty() { "the spec".to_owned() } else { format!("`{}`", field.path) }
}

fn report_missing_key(error: &ValidationError<'_>, mapping: &Field<'_>, key: &str, checker: &mut Checker<'_>) {
    let is_unknown = |name: &Field<'_>| known_keys(error).all(|known| known != name.text());
    let typo =
        mapping.entries().map(|(name, _)| name).find(|name| is_unknown(name) && nearest(name.text(), [key]).is_some());
    match typo {
        // A mapping that allows no other keys already reports the typo, and suggests this key.
        Some(_) if subschema(error)["additionalProperties"] == false => {}
        Some(typo) => {
            let message = format!("{} has {} but no `{key}`", describe_place(mapping), typo.quoted());
            checker.report(SchemaRule::Violation, &typo, message, format!("did you mean `{key}`?"));
        }
        None => {
            let fix = format!("add `{key}: {}`", example_value(&subschema(error)["properties"][key], 2));
            checker.report(SchemaRule::Violation, mapping, format!("{} has no `{key}`", describe_place(mapping)), fix);
        }
    }
}

/// The smallest value that a part of the schema accepts, as YAML, with `...` for what the author must fill in.
fn example_value(schema: &Value, depth: usize) -> String {
    const MAX_CHOICES: usize = 5;
    let schema = schema["$ref"].as_str().and_then(|pointer| SCHEMA.pointer(&pointer[1..])).unwrap_or(schema);
    let words = |key: &str| schema[key].as_array().into_iter().flatten().filter_map(Value::as_str);
    match schema["type"].as_str() {
        _ if !schema["const"].is_null() => schema["const"].to_string(),
        _ if words("enum").count() > 0 => {
            let more = (words("enum").count() > MAX_CHOICES).then_some("...");
            words("enum").take(MAX_CHOICES).chain(more).collect::<Vec<_>>().join(" | ")
        }
        Some("boolean") => "true | false".to_owned(),
        Some("array") => "[...]".to_owned(),
        Some("object") if depth > 0 && words("required").count() > 0 => {
            let entry = |key| format!("{key}: {}", example_value(&schema["properties"][key], depth - 1));
            format!("{{{}}}", comma_list(words("required").map(entry)))
        }
        Some("object") => "{...}".to_owned(),
        _ => "...".to_owned(),
    }
}

fn report_unknown_keys(
    error: &ValidationError<'_>,
    mapping: &Field<'_>,
    unexpected: &[String],
    checker: &mut Checker<'_>,
) {
    let unexpected: HashSet<&str> = unexpected.iter().map(String::as_str).collect();
    let what = format!("a key of {}", describe_place(mapping));
    for (key, _) in mapping.entries().filter(|(key, _)| unexpected.contains(key.text())) {
        checker.report_unknown(SchemaRule::Violation, &key, &what, known_keys(error));
    }
}

/// The message and the fix.
fn describe_violation(error: &ValidationError<'_>, field: &Field<'_>) -> (String, String) {
    let (subject, value) = (describe_place(field), field.quoted());
    let (predicate, fix) = match error.kind() {
        Kind::Enum { options } => (format!("cannot be {value}"), suggest_value(error, field, options)),
        Kind::Constant { expected_value } => (format!("cannot be {value}"), format!("write `{expected_value}`")),
        Kind::Type { kind } => {
            let wanted = series(type_names(kind).iter().map(|name| in_yaml_terms(name)), "or");
            let fix = match field.node {
                Some(node) if wants_string(kind) && node.is_plain() => "put it in quotes".to_owned(),
                Some(node) if !node.is_plain() && node.as_f64().is_some() && wanted.contains("number") => {
                    "remove the quotes".to_owned()
                }
                None if wanted == "a list" => "write `[]` for an empty one".to_owned(),
                _ if wanted == "a mapping" => format!("write it like `{}`", example_value(subschema(error), 2)),
                _ => format!("write {wanted}"),
            };
            (format!("must be {wanted}, not {}", field.node.map_or(value, Node::describe)), fix)
        }
        Kind::Pattern { pattern } => (
            format!("cannot be {value}"),
            format!("write {}", subschema(error)["description"].as_str().unwrap_or(pattern)),
        ),
        Kind::Minimum { limit } => (format!("is {value}, which is too small"), format!("write {limit} or more")),
        Kind::Maximum { limit } => (format!("is {value}, which is too large"), format!("write {limit} or less")),
        Kind::MinItems { limit } => {
            (format!("has {}", counted(field.item_nodes().len() as u64, "item")), format!("list at least {limit}"))
        }
        Kind::MaxItems { limit } => {
            (format!("has {}", counted(field.item_nodes().len() as u64, "item")), format!("list at most {limit}"))
        }
        Kind::MinLength { .. } | Kind::MinProperties { .. } => ("is empty".to_owned(), "fill it in".to_owned()),
        Kind::UniqueItems => {
            let mut seen = HashSet::new();
            let repeated = field.item_texts().find(|word| !seen.insert(*word)).map_or("an item".to_owned(), quoted);
            (format!("lists {repeated} twice"), "remove one".to_owned())
        }
        Kind::FalseSchema => ("cannot stand beside `composition`".to_owned(), "keep one of the two".to_owned()),
        _ => (format!("breaks the schema's `{}`", error.kind().keyword()), "see docs/spec.schema.json".to_owned()),
    };
    (format!("{subject} {predicate}"), fix)
}

fn suggest_value(error: &ValidationError<'_>, field: &Field<'_>, options: &Value) -> String {
    let options = || options.as_array().into_iter().flatten().filter_map(Value::as_str);
    let is_official = Vocabulary::OfficialDtype.has(field.text()) || Vocabulary::OfficialFormat.has(field.text());
    match canonical_dtype(field.text()).filter(|usual| options().any(|option| option == *usual)) {
        Some(usual) => format!("write `{usual}`"),
        None if is_official && error.schema_path().as_str().contains("legacy") => {
            "only a spec with `support_universe` may use it".to_owned()
        }
        None => did_you_mean(field.text(), options()),
    }
}

fn type_names(kind: &TypeKind) -> Vec<String> {
    match kind {
        TypeKind::Single(only) => vec![only.to_string()],
        TypeKind::Multiple(several) => several.iter().map(|each| each.to_string()).collect(),
    }
}

fn wants_string(kind: &TypeKind) -> bool {
    type_names(kind).iter().any(|name| name == "string")
}

fn in_yaml_terms(json_type: &str) -> &'static str {
    match json_type {
        "object" => "a mapping",
        "array" => "a list",
        "string" => "a string",
        "integer" => "a whole number",
        "number" => "a number",
        "boolean" => "a bool",
        _ => "null",
    }
}
