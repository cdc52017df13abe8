//! The syntax tree of a rule: small, of limited depth, and holding only what the language allows.

mod callable;
mod lower;

use std::collections::HashMap;

use super::diagnostic::{DiagnosticKind, RuleDiagnostic};
use super::scope::Literal;
use crate::diagnostic::Span;
use crate::pysyntax;
pub(super) use callable::{Function, Method, Signature};
use lower::{Dialect, lower};

/// What error messages call the text of a rule.
const NOUN: &str = "rule";

type ParseResult<T> = Result<T, Box<RuleDiagnostic>>;

/// A parsed rule.
#[derive(Debug)]
pub(crate) struct Rule {
    pub(super) body: Vec<Statement>,
    /// The name of each variable slot. A comprehension's variables have slots of their own.
    pub(super) names: Vec<String>,
    /// The slots of the names outside comprehensions.
    globals: HashMap<String, usize>,
}

impl Rule {
    pub(crate) fn parse(text: &str) -> ParseResult<Self> {
        pysyntax::parse(text, NOUN, |body| lower(body, Dialect::Rule))?
    }

    /// Parses one expression, which may also call `rank` and `prod`.
    pub(crate) fn parse_bound(text: &str) -> ParseResult<Self> {
        let rule = pysyntax::parse(text, NOUN, |body| lower(body, Dialect::Bound))??;
        match rule.body[..] {
            [Statement::Evaluate(_)] => Ok(rule),
            _ => Err(RuleDiagnostic::new(DiagnosticKind::Parse, "a bound must be one expression")
                .with_fix("write it like `prod(x.shape) * rank(x)`")),
        }
    }

    pub(crate) fn mentions(&self, name: &str) -> bool {
        self.globals.contains_key(name)
    }

    pub(super) fn slot_of(&self, name: &str) -> Option<usize> {
        self.globals.get(name).copied()
    }
}

#[derive(Debug)]
pub(super) enum Statement {
    Assign { targets: Vec<Expr>, value: Expr },
    Update { target: Expr, operator: Operator, value: Expr },
    If { test: Expr, then: Vec<Statement>, otherwise: Vec<Statement> },
    Assert { test: Expr, message: Option<Expr>, changes_a_list: bool },
    Evaluate(Expr),
}

#[derive(Debug)]
pub(super) struct Expr {
    pub span: Span,
    pub kind: ExprKind,
}

#[derive(Debug)]
pub(super) enum ExprKind {
    Literal(Literal),
    Name(usize),
    TensorField(Box<Expr>, TensorField),
    Index(Box<[Expr; 2]>),
    /// The sequence, then start, stop and step, with `None` written in where they are left out.
    Slice(Box<[Expr; 4]>),
    /// A tuple or a list that is written out item by item.
    Sequence(Collection, Vec<Expr>),
    Starred(Box<Expr>),
    /// `a + b * c - d` as a flat list, so that a long sum is not a deep tree.
    Chain(Box<Expr>, Vec<ChainStep>),
    /// A unary `+` or `-`.
    Signed(Operator, Box<Expr>),
    Not(Box<Expr>),
    /// `or` stops at the first true operand, `and` at the first false one.
    Logic {
        stop_value: bool,
        operands: Vec<Expr>,
    },
    Compare(Box<Expr>, Vec<(CompareOp, Expr)>),
    /// The test, then the two values.
    Conditional(Box<[Expr; 3]>),
    Comprehension(Collection, Box<Expr>, Vec<Clause>),
    Call(Function, Vec<Expr>, Vec<(&'static str, Expr)>),
    Method(Box<Expr>, Method, Vec<Expr>),
    /// An expression that gives this error if it is evaluated. In a branch that is never taken, it does no harm.
    Invalid(Box<RuleDiagnostic>),
}

#[derive(Debug)]
pub(super) struct ChainStep {
    pub operator: Operator,
    pub operand: Expr,
    /// From the start of the chain to the end of this operand.
    pub span: Span,
}

/// `for target in source if filter...`
#[derive(Debug)]
pub(super) struct Clause {
    pub target: Expr,
    pub source: Expr,
    pub filters: Vec<Expr>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Collection {
    Tuple,
    List,
    /// Yields its items once, and has no length or index.
    Iterator,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum TensorField {
    Shape,
    Ndim,
    Size,
    Dtype,
}

impl TensorField {
    const ALL: [Self; 4] = [Self::Shape, Self::Ndim, Self::Size, Self::Dtype];

    pub(super) fn name(self) -> &'static str {
        ["shape", "ndim", "size", "dtype"][self as usize]
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Modulo,
    Power,
}

impl Operator {
    pub(super) fn sign(self) -> &'static str {
        ["+", "-", "*", "/", "//", "%", "**"][self as usize]
    }
}

pub(super) type CompareOp = pysyntax::ast::CmpOp;
