//! Reads a spec's attribute, and works out which values near its default are worth trying.

use crate::diagnostic::{Reason, Result};
use crate::operator::Attribute;
use crate::rule::Literal;
use crate::spec::{self, Spec, ValueType};
use crate::yaml::Field;

pub(super) fn read(spec: &Spec, attribute: &spec::Attribute) -> Result<Attribute> {
    const MAX_LENGTH: i128 = 64;
    let (declaration, default) = (&attribute.declaration, &attribute.default);
    let (field, constraint) = (declaration.get("test_values"), declaration.constraint());
    let read = |item: Field| {
        let value = attribute.value_in(&item);
        value.map_err(|error| item.error(Reason::BadSpec, &error.diagnostic().message, "list values of its type"))
    };
    let is_axis = constraint.kind.text().ends_with("relative_to_rank")
        || constraint.limits().iter().any(|limit| limit.text().contains("rank("));
    let is_named_as_axis = matches!(attribute.name.as_str(), "axis" | "dim" | "axes" | "dims")
        && !declaration.get("machine_constraint").exists();
    let targets = spec.input_names().filter(|name| attribute.target().is_none_or(|target| target == *name));
    // The default's items, or the default itself if it is no list. `None` is an item with no default.
    let usual: Vec<Option<&Literal>> = match default {
        Literal::List(items) if !items.is_empty() => items.iter().map(Some).collect(),
        Literal::List(_) | Literal::UnsetList(_) => {
            vec![None; constraint.length.as_int().unwrap_or(0).clamp(0, MAX_LENGTH) as usize]
        }
        _ => vec![Some(default).filter(|default| !default.is_none())],
    };
    let allowed: Vec<Literal> = constraint.values.items().filter_map(|item| attribute.value_in(&item).ok()).collect();
    let has_whole_lists = constraint.values.items().any(|item| item.is_list());
    let near = |usual| match &allowed[..] {
        [] => near(attribute, usual),
        _ => allowed
            .iter()
            .flat_map(|value| if let Literal::List(items) = value { items.to_vec() } else { vec![value.clone()] })
            .collect(),
    };
    Ok(Attribute {
        name: attribute.name.clone(),
        default: default.clone(),
        is_required: default.is_none() && !declaration.field().has_key("default"),
        is_list: attribute.is_list || matches!(default, Literal::List(_)),
        listed: field.items().map(read).collect::<Result<_>>()?,
        is_computed: field.exists() && !field.is_list(),
        axis_of: targets.filter(|_| is_axis || is_named_as_axis).map(str::to_owned).collect(),
        near: usual.into_iter().map(near).collect(),
        choices: if has_whole_lists {
            allowed
        } else if is_axis {
            Vec::new()
        } else {
            attribute.choices()
        },
    })
}

/// The legal values to try in place of one item. The usual value is there twice, so it comes up more often.
fn near(attribute: &spec::Attribute, usual: Option<&Literal>) -> Vec<Literal> {
    let (constraint, range) = (attribute.declaration.constraint(), attribute.integer_range());
    let limits = constraint.limits().map(|limit| limit.node.and_then(|node| node.as_f64()));
    let (low, high) = (limits[0].or(limits[1]).unwrap_or(f64::MIN), limits[2].or(limits[3]).unwrap_or(f64::MAX));
    let floats = |around: f64, values: &[f64]| -> Vec<Literal> {
        let within = |&value: &f64| match value {
            _ if value == around => value,
            _ if value <= low => low.midpoint(around),
            _ if value >= high => high.midpoint(around),
            _ => value,
        };
        values.iter().map(within).map(Literal::Float).collect()
    };
    let integers = |around: i64| {
        let least = range.low.clamp(i64::MIN.into(), 1 << 40) as i64;
        let first = if least == 0 || around == 0 && least < 0 { 0 } else { least.max(1) };
        let values = [around, around, first, first + 1, first + 2, around.saturating_add(1), first + 4];
        // A negative value is legal only where a limit says so.
        let lower = (low < 0.0 && low > f64::MIN).then(|| around.min(0).saturating_sub(1));
        let legal = values.into_iter().chain(lower).filter(|&value| range.contains(value));
        legal.map(Literal::Int).collect()
    };
    match (usual, attribute.value_type) {
        (Some(Literal::Bool(_)), _) | (None, ValueType::Bool) => [false, true].map(Literal::Bool).to_vec(),
        (Some(&Literal::Int(value)), _) => integers(value),
        (None, ValueType::Int) => integers(range.low.clamp(2, 1 << 40) as i64),
        (Some(&Literal::Float(0.0)), _) => floats(0.0, &[0.0, 0.0, 0.25, 0.75]),
        // Such a default means that there is no limit, and so would any value near it.
        (Some(&Literal::Float(value)), _) if value.abs() > 1e30 => {
            floats(value, &[value, value, 0.25_f64.copysign(value), 1.5_f64.copysign(value)])
        }
        (Some(&Literal::Float(value)), _) => floats(value, &[value, value, value * 0.5, value * 4.0]),
        (None, ValueType::Float) if (low..high).contains(&0.75) => {
            // A kernel may take 0 for a value that was not given.
            floats(0.75, &[0.25, 0.75, 1.5]).into_iter().chain([Literal::Float(0.0)]).collect()
        }
        (None, ValueType::Float) => {
            let start = if low > f64::MIN { low } else { high - 2.0 };
            [0.25, 0.5, 0.75].map(|share| Literal::Float(start + share * (high - start).min(2.0))).to_vec()
        }
        _ => usual.into_iter().cloned().collect(),
    }
}
