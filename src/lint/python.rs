//! What a piece of Python uses, read from its syntax without running it.

use rustpython_parser::ast::{CmpOp, Expr, ExprContext, Operator, Ranged, Stmt, UnaryOp};

use super::tables::BANNED_NAMES;
use crate::diagnostic::Span;
use crate::rule::Finding;
use crate::rule::syntax::parse::{span_of, with_python_syntax};

#[derive(Debug, Default)]
pub(super) struct Usage {
    /// The constructs that the Python validator refuses. What is inside them is not looked at.
    pub refused: Vec<(&'static str, Span)>,
    pub read: Vec<(String, Span)>,
    pub assigned: Vec<(String, Span)>,
    pub members: Vec<Member>,
    /// `(y, x)` if the whole text is `y.shape = x.shape`.
    pub copied_shape: Option<(String, String)>,
}

/// `owner.name`. The owner is empty unless it is a plain name.
#[derive(Debug)]
pub(super) struct Member {
    pub owner: String,
    pub name: String,
    pub span: Span,
}

impl Usage {
    pub(super) fn of(text: &str) -> Result<Self, Box<Finding>> {
        with_python_syntax(text, |body| {
            let mut usage = Self { copied_shape: copied_shape(body), ..Self::default() };
            let mut pending = Vec::new();
            for statement in body {
                usage.statement(statement, &mut pending);
                while let Some(expr) = pending.pop() {
                    let before = pending.len();
                    usage.expression(expr, &mut pending);
                    pending[before..].reverse();
                }
            }
            usage
        })
    }

    /// The variables and attributes that the Python validator refuses by name.
    pub(super) fn banned_names(&self) -> impl Iterator<Item = (&str, Span)> {
        let is_banned = |name: &str| BANNED_NAMES.contains(&name) || name.starts_with("__") && name.ends_with("__");
        let variables = self.read.iter().chain(&self.assigned).filter(move |(name, _)| is_banned(name));
        let members = self.members.iter().filter(|member| member.name.starts_with("__"));
        variables
            .map(|(name, span)| (name.as_str(), *span))
            .chain(members.map(|member| (member.name.as_str(), member.span)))
    }

    fn statement<'a>(&mut self, statement: &'a Stmt, parts: &mut Vec<&'a Expr>) {
        let refused = match statement {
            Stmt::Assign(assign) => return parts.extend(assign.targets.iter().chain([&*assign.value])),
            Stmt::AugAssign(update) => {
                parts.extend([&*update.target, &*update.value]);
                let Some(refused) = refused_operator(update.op) else { return };
                refused
            }
            Stmt::Expr(bare) => return parts.push(&bare.value),
            Stmt::If(_) => "an `if` statement",
            Stmt::Assert(_) => "`assert`",
            Stmt::Pass(_) => "`pass`",
            Stmt::For(_) | Stmt::While(_) => "a loop",
            Stmt::Import(_) | Stmt::ImportFrom(_) => "`import`",
            Stmt::FunctionDef(_) | Stmt::ClassDef(_) => "a definition",
            _ => "this statement",
        };
        self.refused.push((refused, span_of(statement.range())));
    }

    fn expression<'a>(&mut self, expr: &'a Expr, parts: &mut Vec<&'a Expr>) {
        let span = span_of(expr.range());
        let mut refuse = |what: Option<&'static str>| self.refused.extend(what.map(|what| (what, span)));
        match expr {
            Expr::Constant(_) => {}
            Expr::Name(name) if name.ctx == ExprContext::Store => self.assigned.push((name.id.to_string(), span)),
            Expr::Name(name) => self.read.push((name.id.to_string(), span)),
            Expr::Attribute(member) => {
                let owner = member.value.as_name_expr().map(|name| name.id.to_string()).unwrap_or_default();
                self.members.push(Member { owner, name: member.attr.to_string(), span });
                parts.push(&member.value);
            }
            Expr::Subscript(subscript) => parts.extend([&*subscript.value, &*subscript.slice]),
            Expr::Slice(slice) => {
                parts.extend([&slice.lower, &slice.upper, &slice.step].into_iter().filter_map(Option::as_deref))
            }
            Expr::Tuple(tuple) => parts.extend(&tuple.elts),
            Expr::List(list) => parts.extend(&list.elts),
            Expr::Starred(starred) => parts.push(&starred.value),
            Expr::BoolOp(logic) => parts.extend(&logic.values),
            Expr::IfExp(choice) => parts.extend([&*choice.body, &*choice.test, &*choice.orelse]),
            Expr::Call(call) => {
                parts.extend(
                    [&*call.func]
                        .into_iter()
                        .chain(&call.args)
                        .chain(call.keywords.iter().map(|keyword| &keyword.value)),
                );
            }
            Expr::BinOp(operation) => {
                refuse(refused_operator(operation.op));
                parts.extend([&*operation.left, &*operation.right]);
            }
            Expr::UnaryOp(unary) => {
                refuse((unary.op == UnaryOp::Invert).then_some("`~`"));
                parts.push(&unary.operand);
            }
            Expr::Compare(chain) => {
                refuse(chain.ops.iter().any(|op| matches!(op, CmpOp::In | CmpOp::NotIn)).then_some("`in`"));
                parts.extend([&*chain.left].into_iter().chain(&chain.comparators));
            }
            Expr::ListComp(_) | Expr::SetComp(_) | Expr::DictComp(_) | Expr::GeneratorExp(_) => {
                refuse(Some("a comprehension"))
            }
            Expr::Dict(_) | Expr::Set(_) => refuse(Some("a dict or a set")),
            Expr::Lambda(_) => refuse(Some("`lambda`")),
            _ => refuse(Some("this expression")),
        }
    }
}

fn refused_operator(operator: Operator) -> Option<&'static str> {
    match operator {
        Operator::MatMult => Some("`@`"),
        Operator::BitAnd | Operator::BitOr | Operator::BitXor | Operator::LShift | Operator::RShift => {
            Some("a bitwise operator")
        }
        _ => None,
    }
}

fn copied_shape(body: &[Stmt]) -> Option<(String, String)> {
    let [Stmt::Assign(assign)] = body else { return None };
    let owner = |expr: &Expr| match dotted(expr)?[..] {
        [owner, "shape"] => Some(owner.to_owned()),
        _ => None,
    };
    owner(assign.targets.first()?).zip(owner(&assign.value))
}

/// The parts of `a.b.c`.
pub(super) fn dotted(mut expr: &Expr) -> Option<Vec<&str>> {
    let mut parts = Vec::new();
    while let Expr::Attribute(member) = expr {
        parts.push(member.attr.as_str());
        expr = &member.value;
    }
    parts.push(expr.as_name_expr()?.id.as_str());
    parts.reverse();
    Some(parts)
}

/// What is wrong with part of an expression.
pub(super) struct Complaint {
    pub span: Span,
    pub message: String,
    pub fix: String,
}

impl Complaint {
    pub(super) fn new(expr: &Expr, message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { span: span_of(expr.range()), message: message.into(), fix: fix.into() }
    }
}

/// Lends `read` the one expression that `text` must be. Messages call the text `what`.
pub(super) fn with_expression<T: Send>(
    text: &str,
    what: &str,
    read: impl FnOnce(&Expr) -> Result<T, Complaint> + Send,
) -> Result<T, Complaint> {
    let whole = Span::new(0, text.len());
    let outcome = with_python_syntax(text, |body| match body {
        [Stmt::Expr(bare)] => read(&bare.value),
        _ => Err(Complaint {
            span: whole,
            message: format!("the {what} is not one expression"),
            fix: "compare with `==`, and assign nothing".to_owned(),
        }),
    });
    outcome.unwrap_or_else(|fault| Err(reworded(*fault, what, whole)))
}

/// The parser's finding, which speaks of a rule, about some other text.
pub(super) fn reworded(fault: Finding, what: &str, whole: Span) -> Complaint {
    let fix = fault.fix.filter(|_| fault.span.is_some()).unwrap_or_else(|| format!("write a short {what} in Python"));
    Complaint { span: fault.span.unwrap_or(whole), message: fault.message.replacen("rule", what, 1), fix }
}
