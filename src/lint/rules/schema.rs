//! Stage 1: the JSON Schema, with each violation placed and worded for a person.

use std::collections::HashSet;
use std::sync::LazyLock;

use jsonschema::error::{TypeKind, ValidationErrorKind as Kind};
use jsonschema::{ValidationError, Validator};
use serde_json::Value;

use super::{Field, Findings, Rule, Subject, portability, quoted, tables};
use crate::diagnostic::{did_you_mean, nearest};
use crate::rule::canonical_dtype;
use crate::spec::yaml::Node;
use crate::words::{counted, joined, series};

static VALIDATOR: LazyLock<Validator> =
    LazyLock::new(|| jsonschema::draft202012::new(&tables::SCHEMA).expect("a test compiles the schema"));

pub(in crate::lint) fn check(spec: &Subject<'_>, found: &mut Findings<'_>) {
    let Some(instance) = spec.root.node.map(to_json) else { return };
    if VALIDATOR.is_valid(&instance) {
        return;
    }
    // A value may break several parts of the schema, and the first says enough.
    let mut reported = HashSet::new();
    for error in VALIDATOR.iter_errors(&instance) {
        if found.is_full(Rule::Schema) {
            break;
        }
        let field = field_at(&spec.root, error.instance_path().as_str());
        match error.kind() {
            Kind::Required { property } => missing_key(&error, &field, property.as_str().unwrap_or_default(), found),
            Kind::AdditionalProperties { unexpected } => unknown_keys(&error, &field, unexpected, found),
            _ if !reported.insert(field.path.clone()) => {}
            Kind::Enum { .. } if field.path == "op.category" && !spec.category.is_empty() => {
                let message = format!("{} is the old spelling of a category", field.shown());
                found.add(Rule::LegacyCategory, &field, message, format!("write `{}`", spec.category));
            }
            Kind::Type { kind } if wants_string(kind) && field.node.is_some_and(portability::is_text_to_python) => {}
            _ => {
                let (message, fix) = explain(&error, &field);
                found.add(Rule::Schema, &field, message, fix);
            }
        }
    }
}

/// The value as Python's YAML reader gives it, except that `1e-4` is a number.
fn to_json(node: &Node) -> Value {
    if let Some(entries) = node.entries() {
        return entries.iter().map(|(key, value)| (key.text().unwrap_or_default(), to_json(value))).collect();
    }
    if let Some(items) = node.items() {
        return items.iter().map(to_json).collect();
    }
    let integer = node.as_int().and_then(|value| i64::try_from(value).ok());
    match (node.as_bool().filter(|_| node.is_plain()), integer, node.as_str()) {
        _ if node.is_null() => Value::Null,
        (Some(flag), ..) => flag.into(),
        (_, Some(value), _) => value.into(),
        (_, _, Some(text)) => text.into(),
        // JSON has no NaN and no infinity, and to the schema they are just numbers.
        _ => node.as_f64().filter(|value| !value.is_nan()).map_or(0.5, |value| value.clamp(f64::MIN, f64::MAX)).into(),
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
    tables::SCHEMA.pointer(pointer).unwrap_or(&Value::Null)
}

fn known_keys(error: &ValidationError<'_>) -> impl Iterator<Item = &'static str> + Clone + use<> {
    subschema(error)["properties"].as_object().into_iter().flat_map(|keys| keys.keys()).map(String::as_str)
}

fn subject_of(field: &Field<'_>) -> String {
    if field.path.is_empty() { "the spec".to_owned() } else { format!("`{}`", field.path) }
}

fn missing_key(error: &ValidationError<'_>, mapping: &Field<'_>, key: &str, found: &mut Findings<'_>) {
    let is_stray = |name: &Field<'_>| known_keys(error).all(|known| known != name.word());
    let typo =
        mapping.entries().map(|(name, _)| name).find(|name| is_stray(name) && nearest(name.word(), [key]).is_some());
    match typo {
        // A closed mapping reports the stray key, and suggests this one.
        Some(_) if subschema(error)["additionalProperties"] == false => {}
        Some(typo) => {
            let message = format!("{} has {} but no `{key}`", subject_of(mapping), typo.shown());
            found.add(Rule::Schema, &typo, message, format!("did you mean `{key}`?"));
        }
        None => {
            let fix = format!("add `{key}: {}`", skeleton(&subschema(error)["properties"][key], 2));
            found.add(Rule::Schema, mapping, format!("{} has no `{key}`", subject_of(mapping)), fix);
        }
    }
}

/// The least that a part of the schema asks for, as YAML with `...` for what only the author knows.
fn skeleton(schema: &Value, depth: usize) -> String {
    const MOST_CHOICES: usize = 5;
    let schema = schema["$ref"].as_str().and_then(|pointer| tables::SCHEMA.pointer(&pointer[1..])).unwrap_or(schema);
    let words = |key: &str| schema[key].as_array().into_iter().flatten().filter_map(Value::as_str);
    match schema["type"].as_str() {
        _ if !schema["const"].is_null() => schema["const"].to_string(),
        _ if words("enum").count() > 0 => {
            let more = (words("enum").count() > MOST_CHOICES).then_some("...");
            words("enum").take(MOST_CHOICES).chain(more).collect::<Vec<_>>().join(" | ")
        }
        Some("boolean") => "true | false".to_owned(),
        Some("array") => "[...]".to_owned(),
        Some("object") if depth > 0 && words("required").count() > 0 => {
            let entry = |key| format!("{key}: {}", skeleton(&schema["properties"][key], depth - 1));
            format!("{{{}}}", joined(words("required").map(entry)))
        }
        Some("object") => "{...}".to_owned(),
        _ => "...".to_owned(),
    }
}

fn unknown_keys(error: &ValidationError<'_>, mapping: &Field<'_>, unexpected: &[String], found: &mut Findings<'_>) {
    let unexpected: HashSet<&str> = unexpected.iter().map(String::as_str).collect();
    let what = format!("a key of {}", subject_of(mapping));
    for (key, _) in mapping.entries().filter(|(key, _)| unexpected.contains(key.word())) {
        found.unknown(Rule::Schema, &key, &what, known_keys(error));
    }
}

/// The message and the fix.
fn explain(error: &ValidationError<'_>, field: &Field<'_>) -> (String, String) {
    let (subject, value) = (subject_of(field), field.shown());
    let (predicate, fix) = match error.kind() {
        Kind::Enum { options } => (format!("cannot be {value}"), other_value(error, field, options)),
        Kind::Constant { expected_value } => (format!("cannot be {value}"), format!("write `{expected_value}`")),
        Kind::Type { kind } => {
            let wanted = series(type_names(kind).iter().map(|name| in_yaml_terms(name)), "or");
            let fix = match field.node {
                Some(node) if wants_string(kind) && node.is_plain() => "put it in quotes".to_owned(),
                Some(node) if !node.is_plain() && node.as_f64().is_some() && wanted.contains("number") => {
                    "remove the quotes".to_owned()
                }
                None if wanted == "a list" => "write `[]` for an empty one".to_owned(),
                _ if wanted == "a mapping" => format!("write it like `{}`", skeleton(subschema(error), 2)),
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
            (format!("has {}", counted(field.list().len() as u64, "item")), format!("list at least {limit}"))
        }
        Kind::MaxItems { limit } => {
            (format!("has {}", counted(field.list().len() as u64, "item")), format!("list at most {limit}"))
        }
        Kind::MinLength { .. } | Kind::MinProperties { .. } => ("is empty".to_owned(), "fill it in".to_owned()),
        Kind::UniqueItems => {
            let mut seen = HashSet::new();
            let repeated = field.words().find(|word| !seen.insert(*word)).map_or("an item".to_owned(), quoted);
            (format!("lists {repeated} twice"), "remove one".to_owned())
        }
        Kind::FalseSchema => ("cannot stand beside `composition`".to_owned(), "keep one of the two".to_owned()),
        _ => (format!("breaks the schema's `{}`", error.kind().keyword()), "see docs/spec.schema.json".to_owned()),
    };
    (format!("{subject} {predicate}"), fix)
}

fn other_value(error: &ValidationError<'_>, field: &Field<'_>, options: &Value) -> String {
    let options = || options.as_array().into_iter().flatten().filter_map(Value::as_str);
    let is_official =
        tables::Vocabulary::OfficialDtype.has(field.word()) || tables::Vocabulary::OfficialFormat.has(field.word());
    match canonical_dtype(field.word()).filter(|usual| options().any(|option| option == *usual)) {
        Some(usual) => format!("write `{usual}`"),
        None if is_official && error.schema_path().as_str().contains("legacy") => {
            "only a spec with `support_universe` may use it".to_owned()
        }
        None => did_you_mean(field.word(), options()),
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
