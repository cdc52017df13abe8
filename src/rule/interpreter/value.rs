//! The values of a running rule. Sequences live in an arena, so nesting and cycles cost no recursion to drop.

use std::rc::Rc;
use std::sync::Arc;

use super::Interpreter;
use super::range::RangeValue;
use super::ratio::Ratio;
use crate::rule::diagnostic::{RunResult, fail};
use crate::rule::scope::Literal;
use crate::rule::shape::{Dim, Fold};
use crate::rule::size::Size;
use crate::rule::syntax::Collection;
use crate::words::{bracketed, excerpt};

#[derive(Debug, Clone)]
pub(super) enum Value {
    None,
    Bool(bool),
    Int(Size),
    Float(f64),
    /// A `np.float32`, which makes arithmetic round to that type.
    Float32(f32),
    Range(RangeValue),
    /// A float that depends on a symbol.
    Ratio(Rc<Ratio>),
    /// A string or a dtype.
    Text(Arc<str>),
    /// A position in the arena.
    Sequence(usize),
    /// An item of a sequence that stands for any number of sizes. It never appears outside a sequence.
    Fold(Fold),
    /// A position in the scope, and a member if this is one tensor of a list.
    Input(usize, Option<usize>),
    Output,
    /// See [`Literal::Unset`].
    Unset(Size),
    UnsetList(Arc<str>),
}

impl Value {
    pub(super) fn count(count: usize) -> Self {
        Self::Int((count as i64).into())
    }

    pub(super) fn as_fold(&self) -> Option<&Fold> {
        match self {
            Self::Fold(fold) => Some(fold),
            _ => None,
        }
    }

    /// The value as an operand of integer arithmetic.
    pub(super) fn as_integer(&self) -> Option<Size> {
        match self {
            Self::Int(size) | Self::Unset(size) => Some(size.clone()),
            Self::Bool(value) => Some(i64::from(*value).into()),
            _ => None,
        }
    }

    pub(super) fn is_none(&self) -> bool {
        matches!(self, Self::None | Self::Unset(_) | Self::UnsetList(_))
    }
}

impl From<Dim> for Value {
    fn from(dim: Dim) -> Self {
        match dim {
            Dim::Size(size) => Self::Int(size),
            Dim::Fold(fold) => Self::Fold(fold),
        }
    }
}

#[derive(Debug)]
pub(super) struct Sequence {
    pub kind: Collection,
    pub items: Vec<Value>,
    /// It comes from an input's shape, which joins with lists as well as tuples.
    pub is_shape: bool,
}

impl Interpreter<'_> {
    pub(super) fn sequence(&mut self, kind: Collection, items: Vec<Value>) -> RunResult<Value> {
        self.store(Sequence { kind, items, is_shape: false })
    }

    pub(super) fn shape(&mut self, items: Vec<Value>) -> RunResult<Value> {
        self.store(Sequence { kind: Collection::Tuple, items, is_shape: true })
    }

    pub(super) fn store(&mut self, sequence: Sequence) -> RunResult<Value> {
        self.spend_steps(sequence.items.len())?;
        self.arena.push(sequence);
        Ok(Value::Sequence(self.arena.len() - 1))
    }

    pub(super) fn literal(&mut self, literal: &Literal) -> RunResult<Value> {
        Ok(match literal {
            Literal::None => Value::None,
            Literal::Bool(value) => Value::Bool(*value),
            Literal::Int(value) => Value::Int((*value).into()),
            Literal::Float(value) => Value::Float(*value),
            Literal::Text(text) => Value::Text(text.clone()),
            Literal::Unset(symbol) => Value::Unset(symbol.clone()),
            Literal::UnsetList(name) => Value::UnsetList(name.clone()),
            Literal::List(items) => {
                let items = items.iter().map(|item| self.literal(item)).collect::<RunResult<_>>()?;
                self.sequence(Collection::List, items)?
            }
        })
    }

    /// The position of a tuple or a list.
    pub(super) fn indexable(&self, value: &Value) -> Option<usize> {
        match *value {
            Value::Sequence(id) if self.arena[id].kind != Collection::Iterator => Some(id),
            _ => None,
        }
    }

    pub(super) fn list(&self, value: &Value) -> RunResult<usize> {
        match *value {
            Value::Sequence(id) if self.arena[id].kind == Collection::List => Ok(id),
            _ => fail(format!("{} cannot be changed", self.describe(value)), "make a list first: `s = list(x.shape)`"),
        }
    }

    /// A value with its type, for a message.
    pub(super) fn describe(&self, value: &Value) -> String {
        match value {
            Value::None => "`None`".to_owned(),
            Value::Unset(name) => format!("the attribute `{name}`, which has no value"),
            Value::Bool(value) => format!("the bool `{}`", if *value { "True" } else { "False" }),
            Value::Int(size) => format!("the integer `{}`", excerpt(&size.to_string())),
            Value::Float(value) => format!("the float `{value:?}`"),
            Value::Ratio(_) | Value::Float32(_) => "a float".to_owned(),
            Value::Range(_) => "a range".to_owned(),
            Value::UnsetList(name) => format!("the attribute `{name}`, which has no value"),
            Value::Text(text) => format!("the string `'{}'`", excerpt(text)),
            Value::Fold(fold) => format!("the axes `...{fold}`"),
            Value::Input(input, _) => format!("the input `{}`", self.scope.inputs[*input].name),
            Value::Output => format!("the output `{}`", self.settings.output),
            Value::Sequence(id) => match self.arena[*id].kind {
                _ if self.arena[*id].is_shape => format!("the shape {}", self.format_items(&self.arena[*id].items)),
                Collection::Tuple => "a tuple".to_owned(),
                Collection::List => "a list".to_owned(),

                Collection::Iterator => "an iterator".to_owned(),
            },
        }
    }

    /// Items that are mostly sizes, as `[...b, M, 4]`.
    pub(super) fn format_items(&self, items: &[Value]) -> String {
        let shown = items.iter().take(32).map(|item| match item {
            Value::Int(size) | Value::Unset(size) => size.to_string(),
            Value::Fold(fold) => format!("...{fold}"),
            _ => "?".to_owned(),
        });
        excerpt(&bracketed(shown)).into_owned()
    }
}
