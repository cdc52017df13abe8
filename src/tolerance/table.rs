//! The tolerance section of a spec or a preset.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use super::misplaced::{holds_settings, refuse_misplaced};

use crate::compare::standards::{Definition, Param, Parameter, REGISTRY};
use crate::diagnostic::{Error, Reason, Result, Source, did_you_mean, nearest};
use crate::dtype::Dtype;
use crate::words::{comma_list, excerpt};
use crate::yaml::{Document, Field, Node};

/// An invalid entry matters only to the outputs that it applies to.
#[derive(Default)]
pub(crate) struct Table {
    pub per_dtype: Vec<(Dtype, Result<Entry>)>,
    pub per_output: BTreeMap<String, Result<Entry>>,
}

#[derive(Clone)]
pub(crate) struct Entry {
    pub standard: &'static Definition,
    pub params: Vec<(&'static str, Param)>,
    pub source: Arc<Source>,
    pub node: Node,
}

pub(crate) const METRICS: [(&str, &str); 5] = [
    ("max_relative", "allclose"),
    ("max_absolute", "allclose"),
    ("mean_relative", "stat_rel_err"),
    ("cosine_similarity", "cosine"),
    ("bitwise_equal", "binary_equal"),
];

pub(crate) fn bad_tolerance(message: impl Into<String>, fix: impl Into<String>) -> Error {
    Error::new(Reason::BadTolerance, message).with_fix(fix)
}

pub(crate) fn standard_named(name: &str) -> Result<&'static Definition> {
    Definition::named(name).ok_or_else(|| {
        let fix = did_you_mean(name, REGISTRY.iter().map(|standard| standard.name));
        bad_tolerance(format!("`{}` is not a standard", excerpt(name)), fix)
    })
}

pub(crate) fn parameter_of(standard: &Definition, name: &str) -> Result<&'static Parameter> {
    standard.parameter(name).ok_or_else(|| {
        let own = || standard.parameters.iter().map(|parameter| parameter.name);
        let fix = match nearest(name, own()).filter(|_| !is_any_parameter(name)) {
            Some(near) => format!("did you mean `{near}`?"),
            None if standard.parameters.is_empty() => "remove it, or choose another standard".to_owned(),
            None => format!("{} takes {}", standard.name, comma_list(own())),
        };
        bad_tolerance(format!("`{}` is not a parameter of {}", excerpt(name), standard.name), fix)
    })
}

pub(crate) fn value_of(parameter: &Parameter, text: &str) -> Result<Param> {
    parameter.parse(text).map_err(|wanted| {
        bad_tolerance(format!("`{}` is not a valid {}", excerpt(text), parameter.name), format!("write {wanted}"))
    })
}

/// Refuses a flag that no standard could take, even if it reaches no output.
pub(crate) fn check_flag(name: &str, text: &str) -> Result<()> {
    let takers = REGISTRY.iter().filter_map(|standard| standard.parameter(name));
    let parsed = takers.map(|parameter| value_of(parameter, text).map(drop)).reduce(Result::or);
    parsed.unwrap_or_else(|| {
        let names: std::collections::BTreeSet<&str> = all_parameters().collect();
        Err(bad_tolerance(format!("`{}` is not a parameter", excerpt(name)), did_you_mean(name, names)))
    })
}

/// Why a standard cannot judge this dtype, if it cannot.
pub(crate) fn unfit(standard: &Definition, dtype: Dtype) -> Option<Error> {
    (!standard.fits(dtype)).then(|| {
        let message = format!("{} cannot judge a {dtype} output", standard.name);
        bad_tolerance(message, format!("it is for {}; choose another standard", standard.dtypes.in_words))
    })
}

fn all_parameters() -> impl Iterator<Item = &'static str> {
    REGISTRY.iter().flat_map(|standard| standard.parameters).map(|parameter| parameter.name)
}

pub(super) fn is_any_parameter(name: &str) -> bool {
    all_parameters().any(|known| known == name)
}

pub(crate) fn per_dtype_of(root: &Node) -> Option<&Node> {
    root.get("numerical_tolerance").map_or(root.get("tolerance"), |section| section.get("per_dtype"))
}

impl Table {
    /// `outputs` are the names that `per_output` may use. If there is none, it may use any.
    pub(crate) fn read(document: &Document, outputs: &[&str]) -> Result<Self> {
        let (root, source) = (&document.root, &document.source);
        let entries = |node: Option<&'_ Node>, name: &str| -> Result<Vec<(Node, Node)>> {
            let Some(node) = node else { return Ok(Vec::new()) };
            let not_a_mapping =
                || bad_tolerance(format!("`{name}` is not a mapping"), "write it as `name: {rtol: .., atol: ..}`");
            Ok(node.entries().ok_or_else(|| not_a_mapping().at(source, node.span))?.to_vec())
        };
        let section = root.get("numerical_tolerance");
        let known: HashSet<&str> = outputs.iter().copied().collect();
        refuse_misplaced(&document.root_field(), &known)?;
        entries(section, "numerical_tolerance")?;
        let mut table = Self::default();
        for (key, node) in entries(per_dtype_of(root), "per_dtype")? {
            // The format has dtypes, such as qint8, that no file here can hold.
            let Some(dtype) = key.as_str().and_then(Dtype::from_name) else { continue };
            if table.per_dtype.iter().any(|(known, _)| *known == dtype) {
                return Err(bad_tolerance(format!("{dtype} has two tolerances"), "remove one").at(source, key.span));
            }
            table.per_dtype.push((dtype, Entry::read(source, &node)));
        }
        for (key, node) in entries(section.and_then(|section| section.get("per_output")), "per_output")? {
            let name = key.text().unwrap_or_default();
            if !outputs.is_empty() && !known.contains(name.as_str()) {
                let message = format!("`per_output` names `{name}`, which is not among the spec's outputs");
                return Err(bad_tolerance(message, did_you_mean(&name, outputs)).at(source, key.span));
            }
            table.per_output.insert(name, Entry::read(source, &node));
        }
        Ok(table)
    }
}

impl Entry {
    fn read(source: &Arc<Source>, node: &Node) -> Result<Self> {
        let placed = |node: &Node| {
            let span = node.span;
            move |error: Error| error.at(source, span)
        };
        let text = |node: &Node| {
            node.text().unwrap_or_else(|| if node.is_null() { "null" } else { "a collection" }.to_owned())
        };
        let keys = node.entries().ok_or_else(|| {
            placed(node)(bad_tolerance("a tolerance is not a mapping", "write it like {rtol: 1.0e-3, atol: 1.0e-3}"))
        })?;
        let metric = node.get("metric").map(|metric| {
            let name = text(metric);
            METRICS.into_iter().find(|(known, _)| known.eq_ignore_ascii_case(&name)).ok_or_else(|| {
                let fix = did_you_mean(&name, METRICS.map(|(known, _)| known));
                placed(metric)(bad_tolerance(format!("`{}` is not a metric", excerpt(&name)), fix))
            })
        });
        let (standard, meaning) = match node.get("standard") {
            Some(name) => {
                let standard = standard_named(&text(name)).map_err(placed(name))?;
                // A metric that agrees with the standard still says what the rtol and the atol mean.
                let agreeing = metric.clone().transpose()?.filter(|(_, implied)| *implied == standard.name);
                (standard, agreeing.map_or("", |(metric, _)| metric))
            }
            None => {
                let (metric, standard) = metric.clone().unwrap_or(Ok(METRICS[0]))?;
                (standard_named(standard)?, metric)
            }
        };

        let mut params = if meaning == "max_absolute" { vec![("rtol", Param::Number(0.0))] } else { Vec::new() };
        for (key, value) in keys {
            let written = text(key);
            let name = match (written.as_str(), meaning) {
                ("standard" | "metric", _) | ("rtol", "max_absolute") => continue,
                ("rtol", "mean_relative") if node.get("threshold").is_none() => "threshold",
                ("max_relative_rtol", "mean_relative") => "max_threshold",
                // The format requires these two beside a metric, whether or not it uses them.
                (name @ ("rtol" | "atol"), _) if metric.is_some() && standard.parameter(name).is_none() => continue,
                (name, _) if is_any_parameter(name) => name,
                (name, _) => match nearest(name, all_parameters().chain(["standard", "metric", "max_relative_rtol"])) {
                    Some(near) if near != name => {
                        let message = format!("`{name}` is not a parameter");
                        return Err(placed(key)(bad_tolerance(message, format!("did you mean `{near}`?"))));
                    }
                    _ if value.is_null() => {
                        let fix = "write `name: value`, with a plain colon and a space after it";
                        return Err(placed(key)(bad_tolerance(format!("`{}` has no value", excerpt(name)), fix)));
                    }
                    _ if holds_settings(&Field::new(source, value, String::new()), 3) => {
                        let message = format!("`{}` holds tolerances that would not apply", excerpt(name));
                        let fix = "write parameters directly in the entry, and give each entry the same indent";
                        return Err(placed(key)(bad_tolerance(message, fix)));
                    }
                    // A number is no note, unless the format's own metrics brought it along.
                    _ if metric.is_none() && (value.as_f64().is_some() || value.as_bool().is_some()) => name,
                    _ => continue,
                },
            };
            let parameter = parameter_of(standard, name).map_err(placed(key))?;
            params.push((parameter.name, value_of(parameter, &text(value)).map_err(placed(value))?));
        }
        Ok(Self { standard, params, source: source.clone(), node: node.clone() })
    }
}
