//! An attribute's `machine_constraint`. A part that cannot be read constrains nothing.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::sync::OnceLock;

use super::attribute::untyped;
use super::yaml::Node;
use crate::rule::{Interval, Literal, Rule, Scope, Tensor};
use crate::tensor::MOST_AXES;
use crate::words::{bracketed, counted, exact, excerpt, series};

#[derive(Debug)]
pub(super) struct Constraint {
    /// The input whose rank the limits may mention.
    pub target: Option<String>,
    limits: Vec<(Side, Limit)>,
    /// The allowed values as [`show`] writes them, so that `1` matches `"1"` and `1.0`.
    choices: Option<BTreeSet<String>>,
    length: Option<usize>,
}

#[derive(Debug, Clone, Copy)]
enum Side {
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
    pub(super) fn read(node: &Node) -> Option<Self> {
        let sides = [
            ("lower_inclusive", Side::AtLeast),
            ("lower_exclusive", Side::Above),
            ("upper_inclusive", Side::AtMost),
            ("upper_exclusive", Side::Below),
        ];
        let limits: Vec<_> =
            sides.iter().filter_map(|&(key, side)| Some((side, Limit::read(node.get(key)?)?))).collect();
        let mentioned = || {
            limits.iter().find_map(|(_, limit)| match limit {
                Limit::Relative(text, _) => Some(text.split_once("rank(")?.1.split_once(')')?.0.trim().to_owned()),
                Limit::Fixed(_) => None,
            })
        };
        let constraint = Self {
            target: node.get("target").and_then(Node::text).or_else(mentioned),
            choices: node
                .get("values")
                .and_then(|values| values.items()?.iter().map(|value| untyped(value).as_ref().map(show)).collect()),
            length: node.get("length").and_then(|length| length.as_int()?.try_into().ok()),
            limits,
        };
        node.entries().map(|_| constraint)
    }

    /// Every allowed value as YAML, if they are listed or are a few integers.
    pub(super) fn few_values(&self) -> Option<Vec<String>> {
        const MOST: i128 = 16;
        let Interval { low, high } = self.integer_range();
        let integers =
            || (high.saturating_sub(low) < MOST).then(|| (low..=high).map(|value| value.to_string()).collect());
        self.choices.as_ref().map(|choices| choices.iter().cloned().collect()).or_else(integers)
    }

    /// What the fixed limits leave for an integer.
    pub(super) fn integer_range(&self) -> Interval {
        let narrowed = self.limits.iter().fold(Interval::ANY, |Interval { low, high }, limit| match *limit {
            (Side::AtLeast, Limit::Fixed(Number::Int(end))) => Interval::new(low.max(end), high),
            (Side::Above, Limit::Fixed(Number::Int(end))) => Interval::new(low.max(end.saturating_add(1)), high),
            (Side::AtMost, Limit::Fixed(Number::Int(end))) => Interval::new(low, high.min(end)),
            (Side::Below, Limit::Fixed(Number::Int(end))) => Interval::new(low, high.min(end.saturating_sub(1))),
            _ => Interval { low, high },
        });
        if narrowed.low <= narrowed.high { narrowed } else { Interval::ANY }
    }

    /// What `value` must be and is not, unless it is right for some of the target's `ranks`.
    pub(super) fn breach(&self, value: &Literal, ranks: RangeInclusive<usize>) -> Option<String> {
        let items = match value {
            Literal::None | Literal::Unset(_) => return None,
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
            let is_choice = |item: &Literal| choices.contains(&show(item));
            if !is_choice(value) && !items.iter().all(is_choice) {
                return Some(format!(
                    "{verb} {}",
                    series(choices.iter().map(|choice| format!("`{}`", excerpt(choice))), "or")
                ));
            }
        }
        let fits = |rank: usize| {
            let mut numbers = items.iter().filter_map(Number::of);
            numbers.all(|number| self.limits_at(rank).all(|(side, limit)| side.admits(number, limit)))
        };
        if ranks.clone().rev().any(fits) {
            return None;
        }
        let demands = series(self.limits_at(*ranks.end()).map(|(side, limit)| side.words(limit)), "and");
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

    fn limits_at(&self, rank: usize) -> impl Iterator<Item = (Side, Number)> {
        self.limits.iter().filter_map(move |(side, limit)| Some((*side, limit.at(self.target.as_deref(), rank)?)))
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

/// Empty for a limit that turns on more than the target's rank.
fn values_by_rank(text: &str, target: &str) -> Vec<Option<i64>> {
    let is_about_rank = |text: &&str| text.len() <= 100 && !text.contains(['.', '[']) && !text.contains("range");
    let Some(rule) = Some(text).filter(is_about_rank).and_then(|text| Rule::parse_bound(text).ok()) else {
        return Vec::new();
    };
    let at = |rank: usize| {
        // A scalar has the one axis 0, or -1, as in PyTorch.
        let tensor = Tensor { name: target, shapes: vec![vec![1; rank.max(1)]], ..Tensor::default() };
        rule.bound(&Scope { inputs: vec![tensor], ..Scope::default() }).ok()??.as_constant()
    };
    (0..=MOST_AXES).map(at).collect()
}

impl Side {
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

    fn words(self, limit: Number) -> String {
        let side = ["at least", "above", "at most", "below"][self as usize];
        match limit {
            Number::Int(limit) => format!("{side} {limit}"),
            Number::Float(limit) => format!("{side} {}", exact(limit)),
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
pub(super) fn show(literal: &Literal) -> String {
    match literal {
        Literal::None | Literal::Unset(_) => "null".to_owned(),
        Literal::Bool(value) => value.to_string(),
        Literal::Int(value) => value.to_string(),
        Literal::Float(value) => exact(*value),
        Literal::Text(text) => text.to_string(),
        Literal::List(items) => excerpt(&bracketed(items.iter().take(32).map(show))).into_owned(),
    }
}
