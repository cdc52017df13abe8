//! The values that the sweep gives an attribute.

use super::Rejection;
use super::draw::{DROPS_ATTRIBUTES, Draw, ROUNDS_SIZES};
use crate::diagnostic::Reason;
use crate::rule::Literal;
use crate::spec::{AttributeDomain, ValueType};

impl AttributeDomain<'_> {
    /// Whether every call must give it a value.
    pub(super) fn is_required(&self) -> bool {
        self.default.is_none() && !self.may_be_null()
    }

    /// Whether the sweep can only give it its default, though the spec allows other values.
    pub(crate) fn is_stuck(&self) -> bool {
        let varies = |item: &Option<Literal>| self.near(item.as_ref()).iter().any(|own| Some(own) != item.as_ref());
        let is_listed = self.choices.is_some() || self.declaration.get("test_values").exists();
        !is_listed && self.axis_of.is_none() && !self.usual_items().iter().any(varies)
    }

    /// The default's items, or the default itself if it is no list. `None` is an item with no default.
    fn usual_items(&self) -> Vec<Option<Literal>> {
        const MAX_LENGTH: i128 = 64;
        let length = self.declaration.constraint().length.as_int().unwrap_or(0).clamp(0, MAX_LENGTH) as usize;
        match &self.default {
            Literal::List(items) if !items.is_empty() => items.iter().cloned().map(Some).collect(),
            Literal::List(_) | Literal::UnsetList(_) => vec![None; length],
            default => vec![Some(default.clone()).filter(|default| !default.is_none())],
        }
    }

    /// The legal values to try in place of one item. The usual value is there twice, so it comes up more often.
    fn near(&self, usual: Option<&Literal>) -> Vec<Literal> {
        let constraint = self.declaration.constraint();
        let listed = constraint.values.items().filter_map(|item| self.read(item.node?).ok());
        let listed: Vec<Literal> = listed.flat_map(|value| items_of(&value).to_vec()).collect();
        if !listed.is_empty() {
            return listed;
        }
        let limits = constraint.limits().map(|limit| limit.node.and_then(|node| node.as_f64()));
        let (low, high) = (limits[0].or(limits[1]).unwrap_or(f64::MIN), limits[2].or(limits[3]).unwrap_or(f64::MAX));
        let floats = |around: f64, values: &[f64]| {
            let within = |&value: &f64| match value {
                _ if value == around => value,
                _ if value <= low => low.midpoint(around),
                _ if value >= high => high.midpoint(around),
                _ => value,
            };
            values.iter().map(within).map(Literal::Float).collect()
        };
        let integers = |around: i64| {
            let least = self.range.low.clamp(i64::MIN.into(), 1 << 40) as i64;
            let first = if least == 0 || around == 0 && least < 0 { 0 } else { least.max(1) };
            let values = [around, around, first, first + 1, first + 2, around.saturating_add(1), first + 4];
            // A negative value is legal only where a limit says so.
            let lower = (low < 0.0 && low > f64::MIN).then(|| around.min(0).saturating_sub(1));
            let legal = values.into_iter().chain(lower).filter(|&value| self.range.contains(value));
            legal.map(Literal::Int).collect()
        };
        match (usual, self.value_type) {
            (Some(Literal::Bool(_)), _) | (None, ValueType::Bool) => [false, true].map(Literal::Bool).to_vec(),
            (Some(&Literal::Int(value)), _) => integers(value),
            (None, ValueType::Int) => integers(self.range.low.clamp(2, 1 << 40) as i64),
            (Some(&Literal::Float(0.0)), _) => floats(0.0, &[0.0, 0.0, 0.25, 0.75]),
            // Such a default means that there is no limit, and so would any value near it.
            (Some(&Literal::Float(value)), _) if value.abs() > 1e30 => {
                floats(value, &[value, value, 0.25_f64.copysign(value), 1.5_f64.copysign(value)])
            }
            (Some(&Literal::Float(value)), _) => floats(value, &[value, value, value * 0.5, value * 4.0]),
            (None, ValueType::Float) if (low..high).contains(&0.75) => floats(0.75, &[0.25, 0.75, 1.5]),
            (None, ValueType::Float) => {
                let start = if low > f64::MIN { low } else { high - 2.0 };
                [0.25, 0.5, 0.75].map(|share| Literal::Float(start + share * (high - start).min(2.0))).to_vec()
            }
            _ => usual.into_iter().cloned().collect(),
        }
    }
}

fn items_of(value: &Literal) -> &[Literal] {
    if let Literal::List(items) = value { items } else { std::slice::from_ref(value) }
}

impl Draw<'_, '_> {
    /// `rank` is that of the input whose axis it names. `None` leaves it to be drawn once the sizes are known.
    pub(super) fn attribute(
        &mut self,
        attribute: &AttributeDomain,
        rank: Option<usize>,
    ) -> Result<Option<Literal>, Rejection> {
        let (listed, default) = (attribute.declaration.get("test_values"), &attribute.default);
        if listed.exists() {
            let Some(item) = listed.item(self.choose(attribute.name, listed.item_nodes().len(), DROPS_ATTRIBUTES))
            else {
                return Ok(None);
            };
            let value = item.node.map_or(Ok(Literal::None), |node| attribute.read(node));
            return value.map(Some).map_err(|error| {
                Rejection::Fatal(item.error(Reason::BadSpec, &error.diagnostic().message, "list values of its type"))
            });
        }
        // Only enumerated values are worth keeping through many attempts.
        let given_up = if attribute.choices.is_some() { DROPS_ATTRIBUTES } else { ROUNDS_SIZES / 2 };
        let is_unset =
            attribute.may_be_null() && self.choose(&format!("has {}", attribute.name), 3, DROPS_ATTRIBUTES) == 0;
        if is_unset || self.attempt >= given_up && !default.is_none() && self.below(2) == 0 {
            return Ok(Some(default.clone()));
        }
        let is_list = attribute.is_list || matches!(default, Literal::List(_));
        let mut candidates = match (&attribute.choices, rank.map(|rank| rank.max(1) as i64)) {
            (Some(choices), _) if !choices.is_empty() => choices.clone(),
            (_, Some(rank)) if is_list => {
                let axes = (0..rank).filter_map(|axis| [None, Some(axis), None, Some(axis - rank)][self.below(4)]);
                let axes: Vec<Literal> = axes.map(Literal::Int).collect();
                vec![Literal::List(if axes.is_empty() { [Literal::Int(-1)].into() } else { axes.into() })]
            }
            (_, Some(rank)) => [-1, 0].into_iter().chain(-rank..rank).map(Literal::Int).collect(),
            _ if is_list => {
                let items = attribute.usual_items().into_iter().map(|item| {
                    let values = attribute.near(item.as_ref());
                    values.get(self.below(values.len())).cloned()
                });
                let varied = items.collect::<Option<Vec<_>>>().filter(|items| !items.is_empty());
                let usual = Some(default.clone()).filter(|default| !default.is_none());
                usual.into_iter().chain(varied.map(|items| Literal::List(items.into()))).collect()
            }
            _ => attribute.near(attribute.usual_items()[0].as_ref()),
        };
        candidates.retain(|value| attribute.admits(value));
        Ok(Some(candidates.get(self.choose(attribute.name, candidates.len(), given_up)).unwrap_or(default).clone()))
    }
}
