//! An attribute's `machine_constraint`. A part that cannot be read constrains nothing.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::sync::OnceLock;

use super::Declaration;
use super::attribute::read_untyped;
use crate::rule::{Interval, Literal, Rule, Scope, ScopeInput};
use crate::tensor::MAX_AXES;
use crate::words::{bracketed, counted, exact, excerpt, series};
use crate::yaml::{Field, Node};

/// The fields of a `machine_constraint`. Each limit is a number, or an expression such as `-rank(x)`.
#[derive(Debug)]
pub(crate) struct MachineConstraint<'a> {
    pub kind: Field<'a>,
    /// The input whose rank the limits may mention.
    pub target: Field<'a>,
    pub lower_inclusive: Field<'a>,
    pub lower_exclusive: Field<'a>,
    pub upper_inclusive: Field<'a>,
    pub upper_exclusive: Field<'a>,
    /// The list of allowed values.
    pub values: Field<'a>,
    /// How many items a list must have.
    pub length: Field<'a>,
    is_mapping: bool,
}

impl Declaration {
    /// The constraint of an attribute. Its fields are all absent if there is none.
    pub(crate) fn constraint(&self) -> MachineConstraint<'_> {
        let field = self.get("machine_constraint");
        let mut fields = field.reader();
        MachineConstraint {
            kind: fields.get("kind"),
            target: fields.get("target"),
            lower_inclusive: fields.get("lower_inclusive"),
            lower_exclusive: fields.get("lower_exclusive"),
            upper_inclusive: fields.get("upper_inclusive"),
            upper_exclusive: fields.get("upper_exclusive"),
            values: fields.get("values"),
            length: fields.get("length"),
            is_mapping: field.is_mapping(),
        }
    }
}

impl<'a> MachineConstraint<'a> {
    pub(crate) fn limits(&self) -> [&Field<'a>; 4] {
        [&self.lower_inclusive, &self.lower_exclusive, &self.upper_inclusive, &self.upper_exclusive]
    }
}

/// A [`MachineConstraint`] in the form that checks values.
#[derive(Debug)]
pub(super) struct Constraint {
    /// The input whose rank the limits may mention.
    pub target: Option<String>,
    limits: Vec<(Relation, Limit)>,
    /// The allowed values as [`format_literal`] writes them, so that `1` matches `"1"` and `1.0`.
    choices: Option<BTreeSet<String>>,
    length: Option<usize>,
}

/// How a value must compare with a limit.
#[derive(Debug, Clone, Copy)]
enum Relation {
    AtLeast,
    Above,
    AtMost,
    Below,
}

#[derive(Debug)]
enum Limit {
    Fixed(Number),
    /// Such as `-rank(x)`, with its value at each rank of the target once that is asked for.
    Relative(String, OnceLock<Vec<Option<i64>>>),
}

/// Integers stay exact, since limits near 2^63 are common.
#[derive(Debug, Clone, Copy)]
enum Number {
    Int(i128),
    Float(f64),
}

impl Constraint {
    pub(super) fn read(fields: &MachineConstraint<'_>) -> Option<Self> {
        let limits = [
            (Relation::AtLeast, &fields.lower_inclusive),
            (Relation::Above, &fields.lower_exclusive),
            (Relation::AtMost, &fields.upper_inclusive),
            (Relation::Below, &fields.upper_exclusive),
        ];
        let limits: Vec<_> =
            limits.into_iter().filter_map(|(relation, limit)| Some((relation, Limit::read(limit.node?)?))).collect();
        let mentioned = || {
            limits.iter().find_map(|(_, limit)| match limit {
                Limit::Relative(text, _) => Some(text.split_once("rank(")?.1.split_once(')')?.0.trim().to_owned()),
                Limit::Fixed(_) => None,
            })
        };
        let choice = |value| read_untyped(value).as_ref().map(format_literal);
        fields.is_mapping.then_some(Self {
            target: fields.target.node.and_then(Node::text).or_else(mentioned),
            choices: fields.values.node.and_then(|values| values.items()?.iter().map(choice).collect()),
            length: fields.length.as_int().and_then(|length| length.try_into().ok()),
            limits,
        })
    }

    /// Every allowed value as YAML, if they are listed or are a few integers.
    pub(super) fn few_values(&self) -> Option<Vec<String>> {
        const MAX_VALUES: i128 = 16;
        let Interval { low, high } = self.integer_range();
        let integers =
            || (high.saturating_sub(low) < MAX_VALUES).then(|| (low..=high).map(|value| value.to_string()).collect());
        self.choices.as_ref().map(|choices| choices.iter().cloned().collect()).or_else(integers)
    }

    /// The integers that the fixed limits allow.
    pub(super) fn integer_range(&self) -> Interval {
        let narrowed = self.limits.iter().fold(Interval::ANY, |Interval { low, high }, limit| match *limit {
            (Relation::AtLeast, Limit::Fixed(Number::Int(end))) => Interval::new(low.max(end), high),
            (Relation::Above, Limit::Fixed(Number::Int(end))) => Interval::new(low.max(end.saturating_add(1)), high),
            (Relation::AtMost, Limit::Fixed(Number::Int(end))) => Interval::new(low, high.min(end)),
            (Relation::Below, Limit::Fixed(Number::Int(end))) => Interval::new(low, high.min(end.saturating_sub(1))),
            _ => Interval { low, high },
        });
        if narrowed.low <= narrowed.high { narrowed } else { Interval::ANY }
    }

    /// The requirement that `value` breaks, in words that follow "it must". `None` if the value is valid for at
    /// least one of the target's `ranks`.
    pub(super) fn violation(&self, value: &Literal, ranks: RangeInclusive<usize>) -> Option<String> {
        let items = match value {
            Literal::None | Literal::Unset(_) | Literal::UnsetList(_) => return None,
            Literal::List(items) => match self.length {
                Some(length) if length != items.len() => {
                    return Some(format!("have {}", counted(length as u64, "item")));
                }
                _ => items,
            },
            single => std::slice::from_ref(single),
        };
        let verb = if matches!(value, Literal::List(_)) { "hold values that are" } else { "be" };
        if let Some(choices) = &self.choices {
            let is_choice = |item: &Literal| choices.contains(&format_literal(item));
            if !is_choice(value) && !items.iter().all(is_choice) {
                return Some(format!(
                    "{verb} {}",
                    series(choices.iter().map(|choice| format!("`{}`", excerpt(choice))), "or")
                ));
            }
        }
        let fits = |rank: usize| {
            let mut numbers = items.iter().filter_map(Number::of);
            numbers.all(|number| self.limits_at(rank).all(|(relation, limit)| relation.admits(number, limit)))
        };
        if ranks.clone().rev().any(fits) {
            return None;
        }
        let demands = series(self.limits_at(*ranks.end()).map(|(relation, limit)| relation.describe(limit)), "and");
        let is_relative = self.limits.iter().any(|(_, limit)| matches!(limit, Limit::Relative(..)));
        let reason = match &self.target {
            Some(target) if is_relative && ranks.start() == ranks.end() => {
                format!(", as `{target}` has rank {}", ranks.end())
            }
            Some(target) if is_relative => format!(", as `{target}` has rank {} at most", ranks.end()),
            _ => String::new(),
        };
        Some(format!("{verb} {demands}{reason}"))
    }

    fn limits_at(&self, rank: usize) -> impl Iterator<Item = (Relation, Number)> {
        self.limits
            .iter()
            .filter_map(move |(relation, limit)| Some((*relation, limit.at(self.target.as_deref(), rank)?)))
    }
}

impl Limit {
    fn read(node: &Node) -> Option<Self> {
        let number = node.as_int().map(Number::Int).or(node.as_f64().map(Number::Float));
        number.map(Self::Fixed).or_else(|| Some(Self::Relative(node.text()?, OnceLock::new())))
    }

    fn at(&self, target: Option<&str>, rank: usize) -> Option<Number> {
        match self {
            Self::Fixed(number) => Some(*number),
            Self::Relative(text, by_rank) => {
                let by_rank = by_rank.get_or_init(|| values_by_rank(text, target.unwrap_or_default()));
                by_rank.get(rank)?.map(|value| Number::Int(value.into()))
            }
        }
    }
}

/// Whether a limit is a number or depends only on a rank. Any other can be checked only on a whole call.
pub(crate) fn is_plain_limit(limit: &Field) -> bool {
    limit.node.is_none_or(|node| node.as_f64().is_some())
        || limit.text().contains("rank(") && is_about_rank(limit.text())
}

fn is_about_rank(text: &str) -> bool {
    text.len() <= 100 && !text.contains(['.', '[']) && !text.contains("range")
}

/// Empty for a limit that depends on more than the target's rank.
fn values_by_rank(text: &str, target: &str) -> Vec<Option<i64>> {
    let Some(rule) = Some(text).filter(|text| is_about_rank(text)).and_then(|text| Rule::parse_bound(text).ok()) else {
        return Vec::new();
    };
    let at = |rank: usize| {
        // A scalar has the one axis 0, or -1, as in PyTorch.
        let tensor = ScopeInput { name: target, shapes: vec![vec![1; rank.max(1)]], ..ScopeInput::default() };
        rule.bound(&Scope { inputs: vec![tensor], ..Scope::default() }).ok()??.as_constant()
    };
    (0..=MAX_AXES).map(at).collect()
}

impl Relation {
    fn admits(self, value: Number, limit: Number) -> bool {
        let order = match (value, limit) {
            (Number::Int(value), Number::Int(limit)) => Some(value.cmp(&limit)),
            _ => value.as_f64().partial_cmp(&limit.as_f64()),
        };
        order.is_some_and(|order| match self {
            Self::AtLeast => order.is_ge(),
            Self::Above => order.is_gt(),
            Self::AtMost => order.is_le(),
            Self::Below => order.is_lt(),
        })
    }

    fn describe(self, limit: Number) -> String {
        let relation = ["at least", "above", "at most", "below"][self as usize];
        match limit {
            Number::Int(limit) => format!("{relation} {limit}"),
            Number::Float(limit) => format!("{relation} {}", exact(limit)),
        }
    }
}

impl Number {
    fn of(literal: &Literal) -> Option<Self> {
        match *literal {
            Literal::Int(value) => Some(Self::Int(value.into())),
            Literal::Float(value) => Some(Self::Float(value)),
            _ => None,
        }
    }

    fn as_f64(self) -> f64 {
        match self {
            Self::Int(value) => value as f64,
            Self::Float(value) => value,
        }
    }
}

/// A value as YAML writes it.
pub(super) fn format_literal(literal: &Literal) -> String {
    match literal {
        Literal::None | Literal::Unset(_) | Literal::UnsetList(_) => "null".to_owned(),
        Literal::Bool(value) => value.to_string(),
        Literal::Int(value) => value.to_string(),
        Literal::Float(value) => exact(*value),
        Literal::Text(text) => text.to_string(),
        Literal::List(items) => excerpt(&bracketed(items.iter().take(32).map(format_literal))).into_owned(),
    }
}
