//! What a piece of Python uses, read from its syntax without running it.

use std::fmt;

use crate::diagnostic::{Span, did_you_mean};
use crate::pysyntax::ast::{CmpOp, Expr, ExprContext, Operator, Ranged, Stmt, UnaryOp};
use crate::pysyntax::{self, SyntaxError, Walk, dotted_name, span_of, walk};
use crate::spec::Declarations;
use crate::words::excerpt;
use crate::yaml::quoted;

/// The names that the Python validator refuses in rules and formulas.
const BANNED_NAMES: [&str; 16] = [
    "exec",
    "eval",
    "compile",
    "open",
    "input",
    "globals",
    "locals",
    "vars",
    "dir",
    "getattr",
    "setattr",
    "delattr",
    "hasattr",
    "breakpoint",
    "exit",
    "quit",
];

/// The names and the syntax that a rule or a formula uses.
#[derive(Debug, Default)]
pub(super) struct Usage {
    /// The syntax that the Python validator refuses. Only the operands of a refused operator are searched further.
    pub refused: Vec<(RefusedSyntax, Span)>,
    pub read: Vec<(String, Span)>,
    pub assigned: Vec<(String, Span)>,
    pub attributes: Vec<AttributeAccess>,
    /// `x` if the whole text is `y.shape = x.shape`.
    pub copied_shape: Option<String>,
}

/// `owner.name`. The owner is empty unless it is a plain name.
#[derive(Debug)]
pub(super) struct AttributeAccess {
    pub owner: String,
    pub name: String,
    pub span: Span,
}

/// Syntax that the Python validator does not allow.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum RefusedSyntax {
    If,
    Assert,
    Pass,
    Loop,
    Import,
    Definition,
    OtherStatement,
    MatrixProduct,
    BitwiseOperator,
    Invert,
    In,
    Comprehension,
    DictOrSet,
    Lambda,
    OtherExpression,
}

impl fmt::Display for RefusedSyntax {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::If => "an `if` statement",
            Self::Assert => "`assert`",
            Self::Pass => "`pass`",
            Self::Loop => "a loop",
            Self::Import => "`import`",
            Self::Definition => "a definition",
            Self::OtherStatement => "this statement",
            Self::MatrixProduct => "`@`",
            Self::BitwiseOperator => "a bitwise operator",
            Self::Invert => "`~`",
            Self::In => "`in`",
            Self::Comprehension => "a comprehension",
            Self::DictOrSet => "a dict or a set",
            Self::Lambda => "`lambda`",
            Self::OtherExpression => "this expression",
        })
    }
}

impl Usage {
    pub(super) fn of(statements: &[Stmt]) -> Self {
        let mut usage = Self { copied_shape: copied_shape(statements), ..Self::default() };
        for statement in statements {
            usage.record_statement(statement);
        }
        usage
    }

    /// `None` if the rule does not parse, which the checks that run the rule report.
    pub(super) fn of_rule(text: &str) -> Option<Self> {
        pysyntax::parse(text, "rule", Self::of).ok()
    }

    /// The variables and attributes that the Python validator refuses by name.
    pub(super) fn banned_names(&self) -> impl Iterator<Item = (&str, Span)> {
        let is_banned = |name: &str| BANNED_NAMES.contains(&name) || name.starts_with("__") && name.ends_with("__");
        let variables = self.read.iter().chain(&self.assigned).filter(move |(name, _)| is_banned(name));
        let attributes = self.attributes.iter().filter(|attribute| attribute.name.starts_with("__"));
        variables
            .map(|(name, span)| (name.as_str(), *span))
            .chain(attributes.map(|attribute| (attribute.name.as_str(), attribute.span)))
    }

    fn record_statement(&mut self, statement: &Stmt) {
        // An assignment is read from right to left.
        let (refused, expressions): (_, Vec<&Expr>) = match statement {
            Stmt::Assign(assign) => (None, assign.targets.iter().chain([&*assign.value]).rev().collect()),
            Stmt::AugAssign(update) => (refused_operator(update.op), vec![&update.value, &update.target]),
            Stmt::Expr(bare) => (None, vec![&bare.value]),
            other => (Some(refused_statement(other)), Vec::new()),
        };
        self.refuse(refused, span_of(statement));
        for root in expressions {
            walk(root, |expr| self.record_expression(expr));
        }
    }

    fn record_expression(&mut self, expr: &Expr) -> Walk {
        let span = span_of(expr);
        match expr {
            Expr::Name(name) if name.ctx == ExprContext::Store => self.assigned.push((name.id.to_string(), span)),
            Expr::Name(name) => self.read.push((name.id.to_string(), span)),
            Expr::Attribute(attribute) => {
                let owner = attribute.value.as_name_expr().map(|name| name.id.to_string()).unwrap_or_default();
                self.attributes.push(AttributeAccess { owner, name: attribute.attr.to_string(), span });
            }
            Expr::BinOp(operation) => self.refuse(refused_operator(operation.op), span),
            Expr::UnaryOp(unary) => self.refuse((unary.op == UnaryOp::Invert).then_some(RefusedSyntax::Invert), span),
            Expr::Compare(chain) => {
                let uses_in = chain.ops.iter().any(|op| matches!(op, CmpOp::In | CmpOp::NotIn));
                self.refuse(uses_in.then_some(RefusedSyntax::In), span);
            }
            Expr::Constant(_)
            | Expr::Subscript(_)
            | Expr::Slice(_)
            | Expr::Tuple(_)
            | Expr::List(_)
            | Expr::Starred(_)
            | Expr::BoolOp(_)
            | Expr::IfExp(_)
            | Expr::Call(_) => {}
            other => {
                self.refused.push((refused_expression(other), span));
                return Walk::SkipChildren;
            }
        }
        Walk::EnterChildren
    }

    fn refuse(&mut self, syntax: Option<RefusedSyntax>, span: Span) {
        if let Some(syntax) = syntax {
            self.refused.push((syntax, span));
        }
    }
}

fn refused_statement(statement: &Stmt) -> RefusedSyntax {
    match statement {
        Stmt::If(_) => RefusedSyntax::If,
        Stmt::Assert(_) => RefusedSyntax::Assert,
        Stmt::Pass(_) => RefusedSyntax::Pass,
        Stmt::For(_) | Stmt::While(_) => RefusedSyntax::Loop,
        Stmt::Import(_) | Stmt::ImportFrom(_) => RefusedSyntax::Import,
        Stmt::FunctionDef(_) | Stmt::ClassDef(_) => RefusedSyntax::Definition,
        _ => RefusedSyntax::OtherStatement,
    }
}

fn refused_expression(expr: &Expr) -> RefusedSyntax {
    match expr {
        Expr::ListComp(_) | Expr::SetComp(_) | Expr::DictComp(_) | Expr::GeneratorExp(_) => {
            RefusedSyntax::Comprehension
        }
        Expr::Dict(_) | Expr::Set(_) => RefusedSyntax::DictOrSet,
        Expr::Lambda(_) => RefusedSyntax::Lambda,
        _ => RefusedSyntax::OtherExpression,
    }
}

fn refused_operator(operator: Operator) -> Option<RefusedSyntax> {
    match operator {
        Operator::MatMult => Some(RefusedSyntax::MatrixProduct),
        Operator::BitAnd | Operator::BitOr | Operator::BitXor | Operator::LShift | Operator::RShift => {
            Some(RefusedSyntax::BitwiseOperator)
        }
        _ => None,
    }
}

fn copied_shape(statements: &[Stmt]) -> Option<String> {
    let [Stmt::Assign(assign)] = statements else { return None };
    match (&dotted_name(assign.targets.first()?)?[..], &dotted_name(&assign.value)?[..]) {
        ([_, "shape"], [input, "shape"]) => Some((*input).to_owned()),
        _ => None,
    }
}

/// What is wrong with a part of a Python text.
pub(super) struct PythonError {
    pub span: Span,
    pub message: String,
    pub fix: String,
}

impl PythonError {
    pub(super) fn new(part: &impl Ranged, message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { span: span_of(part), message: message.into(), fix: fix.into() }
    }

    /// The error for an expression that uses `name` as `what`, which `declared` does not have.
    pub(super) fn undeclared(expr: &Expr, name: &str, what: &str, declared: &Declarations) -> Self {
        Self::new(expr, format!("{} is not {what}", quoted(name)), did_you_mean(name, declared.names().map(excerpt)))
    }

    /// The parser's error about `text`, which messages call `noun`.
    pub(super) fn from_syntax(error: SyntaxError, text: &str, noun: &str) -> Self {
        let (span, fix) = match error.span {
            Some(span) => (span, error.fix.to_owned()),
            None => (Span::new(0, text.len()), format!("write a short {noun} in Python")),
        };
        Self { span, message: error.message, fix }
    }
}

/// Passes `read` the one expression that `text` must be. Messages call the text `noun`.
pub(super) fn parse_expression<T: Send>(
    text: &str,
    noun: &str,
    read: impl FnOnce(&Expr) -> Result<T, PythonError> + Send,
) -> Result<T, PythonError> {
    let parsed = pysyntax::parse(text, noun, |statements| match statements {
        [Stmt::Expr(bare)] => read(&bare.value),
        _ => Err(PythonError {
            span: Span::new(0, text.len()),
            message: format!("the {noun} is not one expression"),
            fix: "compare with `==`, and assign nothing".to_owned(),
        }),
    });
    parsed.map_err(|error| PythonError::from_syntax(error, text, noun))?
}
