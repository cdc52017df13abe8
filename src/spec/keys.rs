//! The keys that say which cases are made and what they expect, with the form of each value.
//!
//! The readers of a spec are lenient, so that `lint` can report many mistakes at once. A key that they pass over would
//! leave cases or checks out of a run with no sign. So before any case is made, each key must be here or be a note.

use super::symbols::size_range;
use super::vocabulary::Vocabulary;
use super::{ExpectationKind, Input, InvariantKind, Role, Spec};
use crate::diagnostic::{Error, Reason, Result, did_you_mean, nearest};
use crate::dtype::Dtype;
use crate::rule::canonical_dtype;
use crate::words::reads_as_prose;
use crate::yaml::{Field, Node};

enum Form {
    /// It is only a note, or its reader reports its mistakes.
    Any,
    Bool,
    Number,
    Text,
    OneOf(&'static [&'static str]),
    /// The least size and the greatest.
    Range,
    Dtype,
    /// One value, or a list that is not empty.
    OneOrMore(&'static Form),
    List(&'static Form),
    /// A mapping whose keys the spec's author chooses.
    Named(&'static Form),
    /// A mapping with these keys. One row may list several keys of the same form.
    Keys(&'static [(&'static str, Form)]),
    /// A case's `synthesize`, whose keys may hold the names of inputs and attributes.
    Synthesize,
}

use Form::*;

const NOTES: &str = "description desc doc note notes comment comments semantics rationale reason source title tags";

const SPEC: &[(&str, Form)] = &[
    ("inputs", List(&INPUT)),
    ("attributes", List(&ATTRIBUTE)),
    ("outputs", List(&OUTPUT)),
    ("shape_constraints", Keys(&[("symbols", Named(&SYMBOL)), ("global_constraints", List(&Text))])),
    (
        "dtype_policy",
        Keys(&[("supported_combinations", List(&DTYPES)), ("accumulator_dtype", Dtype), ("promotion", Any)]),
    ),
    ("broadcast", Keys(&[("kind", OneOf(&["numpy", "none", "explicit"])), ("rules", List(&BROADCAST_RULE))])),
    ("semantic_cases", List(&SEMANTIC_CASE)),
    ("boundary_conditions extreme_inputs", List(&CASE)),
    ("math_semantics", MATH_SEMANTICS),
    ("determinism", Keys(&[("bitwise_reproducible", Bool), ("required accumulation_order partition_constraint", Any)])),
    ("formula numerical_tolerance tolerance schema_version support_universe op layout_contract reduction", Any),
    ("numerical_stability test_matrix interface_binding performance_budget performance_baseline metadata", Any),
];
const INPUT: Form = Keys(&[
    ("dtype_set", OneOrMore(&Dtype)),
    ("test_values", OneOrMore(&Any)),
    ("optional", Bool),
    ("role", OneOf(Role::NAMES)),
    ("data_distribution", OneOf(&["normal"])),
    ("name dtype shape rank_range list_length", Any),
    ("layout supported_layouts unsupported_layouts unsupported_dtypes contiguous aliasing", Any),
]);
const OUTPUT: Form = Keys(&[
    ("dtype_set", OneOrMore(&Dtype)),
    ("optional", Bool),
    (
        "name role dtype shape rank_range list_length shape_rule shape_rule_kind shape_bounds dtype_rule dtype_rule_kind",
        Any,
    ),
    ("shape_rule_description dtype_rule_description data_dependent_shape", Any),
    ("layout supported_layouts unsupported_layouts unsupported_dtypes contiguous aliasing", Any),
]);
const ATTRIBUTE: Form =
    Keys(&[("test_values", OneOrMore(&Any)), ("machine_constraint", CONSTRAINT), ("name type default", Any)]);
const CONSTRAINT: Form = Keys(&[
    ("values", List(&Any)),
    ("length", Number),
    ("lower_inclusive lower_exclusive upper_inclusive upper_exclusive target kind", Text),
]);
const SYMBOL: Form = Keys(&[("range", Range), ("test_values", OneOrMore(&Any)), ("kind", Any)]);
const DTYPES: Form = Keys(&[("inputs outputs", Named(&Dtype))]);
const BROADCAST_RULE: Form = Keys(&[
    ("scope", OneOf(&["trailing", "leading", "axis"])),
    ("policy", OneOf(&["no_broadcast", "numpy", "equal_or_one", "must_equal"])),
    ("count axis", Number),
]);
const SEMANTIC_CASE: Form = Keys(&[
    ("id when", Text),
    ("inputs", Keys(&[("required forbidden", List(&Text))])),
    ("outputs", Keys(&[("present absent", List(&Text))])),
]);
const CASE: Form = Keys(&[("case", Any), ("synthesize", Synthesize), ("machine_check", MACHINE_CHECK)]);
const SYNTHESIZE: &[(&str, Form)] = &[
    ("shapes attrs attr", Named(&Any)),
    ("patterns", List(&Keys(&[("pattern target", Text)]))),
    ("dtype pattern target", Any),
];
const MACHINE_CHECK: Form =
    Keys(&[("kind", OneOf(ExpectationKind::NAMES)), ("error_type name value scope along_axis tensor", Any)]);
const MATH_SEMANTICS: Form = Keys(&[
    ("invariants", List(&INVARIANT)),
    ("formula formula_kind reference_oracle composition format_variants", Any),
]);
const INVARIANT: Form = Keys(&[
    ("kind", OneOf(InvariantKind::NAMES)),
    ("tolerance_inherit", Bool),
    ("tolerance_override", Keys(&[("rtol atol", Number), ("metric", Any)])),
    ("name value range set reducer axis output target on swap identity_input zero_input input macro", Any),
    ("direction identity op", Any),
]);

fn names(keys: &'static [(&'static str, Form)]) -> impl Iterator<Item = &'static str> {
    keys.iter().flat_map(|(names, _)| names.split(' '))
}

fn mistake(field: &Field, message: String, fix: impl Into<String>) -> Result<()> {
    Err(field.error(Reason::BadSpec, message, fix))
}

impl Form {
    /// The key under which a key of this name belongs, however deep.
    fn home_of(&self, name: &str, parent: &'static str) -> Option<&'static str> {
        match self {
            Keys(keys) if names(keys).any(|own| own == name) => Some(parent),
            Keys(keys) => keys.iter().find_map(|(own, form)| form.home_of(name, own.split(' ').next()?)),
            List(form) | Named(form) => form.home_of(name, parent),
            _ => None,
        }
    }
}

impl Spec {
    /// Fails at the first key or value that was meant to shape the cases or their checks, and would not.
    pub(crate) fn refuse_unread_keys(&self) -> Result<()> {
        for (key, value) in self.root().entries() {
            // A lone word at the top, such as an author's name, is a note unless it is a key that lost its indent.
            let name = key.text();
            let is_setting = names(SPEC).any(|own| nearest(name, [own]).is_some())
                || name.contains("constraint")
                || !matches!(name, "name" | "id" | "kind" | "type") && Keys(SPEC).home_of(name, "").is_some();
            if is_setting || value.written().is_none() && !value.has_anchor() {
                self.check_entry(SPEC, &key, &value)?;
            }
        }
        self.refuse_unread_declarations()?;
        self.refuse_unknown_names()
    }

    fn check_entry(&self, keys: &'static [(&'static str, Form)], key: &Field, value: &Field) -> Result<()> {
        let name = key.text();
        if let Some((_, form)) = keys.iter().find(|(names, _)| names.split(' ').any(|own| own == name)) {
            return self.check_value(form, value);
        }
        let near = nearest(name.split([':', '\u{ff1a}']).next().unwrap_or_default(), names(keys));
        let is_note = NOTES.split(' ').any(|note| note == name) || name.starts_with("x-");
        if is_note || near.is_none() && reads_as_prose(value.text()) {
            return Ok(());
        }
        let takes_values = names(keys).any(|own| own == "test_values");
        let fix = match (name, near, Keys(keys).home_of(name, "")) {
            ("dtypes", ..) if names(keys).any(|own| own == "dtype_set") => "did you mean `dtype_set`?".to_owned(),
            ("values" | "enum" | "choices", ..) if takes_values => "did you mean `test_values`?".to_owned(),
            (_, Some(near), _) => format!("did you mean `{near}`?"),
            (_, _, Some(home)) => format!("move it under `{home}`"),
            _ => format!("{}; or start the key with `x-`, if it is only a note", did_you_mean(name, names(keys))),
        };
        mistake(key, format!("{} is not a key here, so it would not apply", key.quoted()), fix)
    }

    fn check_value(&self, form: &Form, field: &Field) -> Result<()> {
        let Some(node) = field.node else { return Ok(()) };
        let (wanted, fix) = match form {
            Bool if node.as_bool().is_none() => ("a bool", "write true or false".to_owned()),
            Number if node.as_f64().is_none() => ("a number", "write it in digits".to_owned()),
            Text if node.written().is_none() => ("one value", "put it in quotes, if it holds a colon".to_owned()),
            OneOf(words) if !words.contains(&field.text()) => ("a known word", did_you_mean(field.text(), *words)),
            Range if size_range(field).is_none() => ("two sizes in rising order", "write it like [1, 4096]".to_owned()),
            Dtype if !is_dtype(node) => ("a dtype", did_you_mean(field.text(), Dtype::all().map(|own| own.name()))),
            OneOrMore(_) if field.is_list() && field.item(0).is_none() => {
                ("one value or more", "fill the list, or remove the key".to_owned())
            }
            OneOrMore(item) if !field.is_list() => return self.check_value(item, field),
            List(_) if !field.is_list() => ("a list", "start each item with `- `".to_owned()),
            OneOrMore(item) | List(item) => return field.items().try_for_each(|own| self.check_value(item, &own)),
            Named(_) | Keys(_) | Synthesize if !field.is_mapping() => {
                ("a mapping", "write `key: value` pairs".to_owned())
            }
            Named(form) => return field.entries().try_for_each(|(_, value)| self.check_value(form, &value)),
            Keys(keys) => return field.entries().try_for_each(|(key, value)| self.check_entry(keys, &key, &value)),
            Synthesize => {
                let is_flat = |name: &str| {
                    [".shape", ".dtype", ".pattern"].iter().any(|end| name.ends_with(end))
                        || name.starts_with("attr.")
                        || self.declared.attributes.has(name)
                };
                let mut nested = field.entries().filter(|(key, _)| !is_flat(key.text()));
                return nested.try_for_each(|(key, value)| self.check_entry(SYNTHESIZE, &key, &value));
            }
            _ => return Ok(()),
        };
        mistake(field, format!("`{}` must be {wanted}, not {}", field.path, node.describe()), fix)
    }

    /// The keys of an input whose forms depend on each other.
    fn refuse_unread_declarations(&self) -> Result<()> {
        for input in self.inputs.complete()? {
            if let Some(error) = input.shape_errors.first() {
                return Err(Error::caused_by(Reason::BadSpec, error.clone()));
            }
            let [shape, dtype, length] = ["shape", "dtype", "list_length"].map(|key| input.declaration.get(key));
            if shape.is_mapping() {
                self.check_value(&Keys(&[("symbolic", Any)]), &shape)?;
            }
            // Beside a list of the dtypes, `dtype` may be a type variable such as `T`.
            if input.dtype_set.is_empty() && self.dtype_policy().combinations().next().is_none() {
                self.check_value(&OneOrMore(&Dtype), &dtype)?;
            }
            if length.exists() && !input.is_list {
                let message = format!("`{}` is no list, so its `list_length` would not apply", input.name);
                return mistake(&length, message, "add `role: tensor_list`, or remove `list_length`");
            }
        }
        Ok(())
    }

    /// The settings for a symbol or an input that does not exist.
    fn refuse_unknown_names(&self) -> Result<()> {
        let used: Vec<&str> = self.inputs()?.iter().flat_map(Input::symbols).collect();
        for symbol in self.symbols().filter(|symbol| !used.contains(&symbol.name.text())) {
            // The whole format also lists the symbols of outputs.
            let name = symbol.name.text();
            let is_of_output =
                !self.is_short() || self.declared.outputs.iter().any(|output| output.get("shape").exists());
            if !is_of_output
                || self.symbol_test_values(name).exists()
                || used.iter().any(|own| own.eq_ignore_ascii_case(name))
            {
                let message = format!("no input's shape has the symbol {}", symbol.name.quoted());
                return mistake(&symbol.name, message, did_you_mean(name, &used));
            }
        }
        for row in self.dtype_policy().combinations() {
            // A row may have a name of its own for a dtype that an attribute selects.
            let unlisted: Vec<&str> = self.input_names().filter(|name| !row.inputs.has_key(name)).collect();
            let unknown = row.inputs.entries().find(|(name, _)| !self.declared.inputs.has(name.text()));
            if let Some((name, _)) = unknown.filter(|_| !unlisted.is_empty()) {
                return mistake(
                    &name,
                    format!("{} is not an input", name.quoted()),
                    did_you_mean(name.text(), unlisted),
                );
            }
        }
        Ok(())
    }
}

fn is_dtype(node: &Node) -> bool {
    node.written().is_some_and(|name| canonical_dtype(name).is_some() || Vocabulary::Dtype.has(name))
}
