//! Converts Python's syntax tree to a rule's. Syntax that rules lack is refused, even in a branch that is never taken.

use std::collections::HashMap;

use super::{
    ChainStep, Clause, Collection, Expr, ExprKind, Function, Method, NOUN, Operator, ParseResult, Rule, Statement,
    TensorField,
};
use crate::diagnostic::{Span, did_you_mean, nearest};
use crate::pysyntax::ast::{self, Constant};
use crate::pysyntax::{MAX_DEPTH, SyntaxError, Walk, binary_chain, span_of, walk};
use crate::rule::diagnostic::{DiagnosticKind, RuleDiagnostic};
use crate::rule::dtypes::{all_names, canonical_dtype};
use crate::rule::scope::Literal;
use crate::words::excerpt;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Dialect {
    Rule,
    /// Also has `rank(x)` and a bare `prod`.
    Bound,
}

pub(super) fn lower(body: &[ast::Stmt], dialect: Dialect) -> ParseResult<Rule> {
    let mut lowering = Lowering { dialect, names: Vec::new(), globals: HashMap::new(), locals: Vec::new(), depth: 0 };
    Ok(Rule { body: lowering.block(body)?, names: lowering.names, globals: lowering.globals })
}

struct Lowering {
    dialect: Dialect,
    names: Vec<String>,
    globals: HashMap<String, usize>,
    /// The slots of the comprehensions around this place, innermost last.
    locals: Vec<usize>,
    depth: usize,
}

/// Whether the names in a target belong to the rule or to a comprehension.
#[derive(Clone, Copy, PartialEq, Eq)]
enum TargetScope {
    Rule,
    Comprehension,
}

impl Lowering {
    fn nested<T>(&mut self, span: Span, work: impl FnOnce(&mut Self) -> ParseResult<T>) -> ParseResult<T> {
        let outer = self.depth;
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(SyntaxError::too_deep(NOUN, span).into());
        }
        let result = work(self).map_err(|diagnostic| diagnostic.at(span));
        self.depth = outer;
        result
    }

    fn block(&mut self, body: &[ast::Stmt]) -> ParseResult<Vec<Statement>> {
        let statements = body.iter().filter(|statement| !statement.is_pass_stmt());
        statements.map(|statement| self.nested(span_of(statement), |this| this.statement(statement))).collect()
    }

    fn statement(&mut self, statement: &ast::Stmt) -> ParseResult<Statement> {
        use ast::Stmt::*;
        Ok(match statement {
            Assign(assign) => {
                let targets = assign.targets.iter().map(|target| self.target(target, TargetScope::Rule));
                Statement::Assign { targets: targets.collect::<ParseResult<_>>()?, value: self.expr(&assign.value)? }
            }
            AugAssign(update) => {
                let target = self.target(&update.target, TargetScope::Rule)?;
                if matches!(target.kind, ExprKind::Sequence(..)) {
                    return Err(not_assignable().at(target.span));
                }
                Statement::Update { target, operator: operator(update.op)?, value: self.expr(&update.value)? }
            }
            If(branch) => Statement::If {
                test: self.expr(&branch.test)?,
                then: self.block(&branch.body)?,
                otherwise: self.block(&branch.orelse)?,
            },
            Assert(assertion) => {
                let test = self.expr(&assertion.test)?;
                let changes_a_list = may_change_a_list(&assertion.test);
                let message = assertion.msg.as_ref().map(|message| self.expr(message)).transpose()?;
                Statement::Assert { test, message, changes_a_list }
            }
            Expr(bare) => Statement::Evaluate(self.expr(&bare.value)?),
            Import(_) | ImportFrom(_) => return refuse("`import`", "remove it: `np` and `math` are always there"),
            For(_) | AsyncFor(_) | While(_) => return refuse("a loop", "use a comprehension: `[d for d in x.shape]`"),
            FunctionDef(_) | AsyncFunctionDef(_) | ClassDef(_) => {
                return refuse("a definition", "write it out in place");
            }
            Return(_) => return refuse("`return`", "assign the result to the output's `.shape` or `.dtype`"),
            Raise(_) => return refuse("`raise`", "use `assert`"),
            Delete(_) => return refuse("`del`", "use the list's `pop`"),
            AnnAssign(_) => return refuse("an annotation", "remove it, and assign with `=`"),
            _ => return refuse("this statement", "use assignments, `if` and `assert`"),
        })
    }

    fn target(&mut self, target: &ast::Expr, scope: TargetScope) -> ParseResult<Expr> {
        let span = span_of(target);
        match target {
            ast::Expr::Name(name) if scope == TargetScope::Comprehension => {
                reject_dunder_name(&name.id).map_err(|diagnostic| diagnostic.at(span))?;
                self.locals.push(self.names.len());
                self.names.push(name.id.to_string());
                self.expr(target)
            }
            ast::Expr::Name(_) => self.expr(target),
            ast::Expr::Attribute(_) | ast::Expr::Subscript(_) if scope == TargetScope::Rule => self.expr(target),
            ast::Expr::Tuple(ast::ExprTuple { elts, .. }) | ast::Expr::List(ast::ExprList { elts, .. }) => {
                if elts.iter().filter(|part| part.is_starred_expr()).count() > 1 {
                    return Err(RuleDiagnostic::new(DiagnosticKind::Parse, "only one target may have a `*`").at(span));
                }
                let parts = self.nested(span, |this| this.with_stars(elts, |this, part| this.target(part, scope)))?;
                Ok(Expr { span, kind: ExprKind::Sequence(Collection::Tuple, parts) })
            }
            _ => Err(not_assignable().at(span)),
        }
    }

    /// Lowers the parts of a tuple, a list, a call or a target, any of which may have a `*`.
    fn with_stars(
        &mut self,
        parts: &[ast::Expr],
        lower: impl Fn(&mut Self, &ast::Expr) -> ParseResult<Expr>,
    ) -> ParseResult<Vec<Expr>> {
        let lowered = parts.iter().map(|part| match part {
            ast::Expr::Starred(starred) => {
                let kind = ExprKind::Starred(lower(self, &starred.value)?.into());
                Ok(Expr { span: span_of(starred), kind })
            }
            _ => lower(self, part),
        });
        lowered.collect()
    }

    fn expr(&mut self, expr: &ast::Expr) -> ParseResult<Expr> {
        let span = span_of(expr);
        Ok(Expr { span, kind: self.nested(span, |this| this.kind(expr, span))? })
    }

    fn exprs(&mut self, exprs: &[ast::Expr]) -> ParseResult<Vec<Expr>> {
        exprs.iter().map(|expr| self.expr(expr)).collect()
    }

    fn kind(&mut self, expr: &ast::Expr, span: Span) -> ParseResult<ExprKind> {
        use ast::Expr::*;
        Ok(match expr {
            Constant(constant) => literal(&constant.value),
            Name(name) => ExprKind::Name(self.slot(&name.id)?),
            Attribute(attribute) => self.attribute(attribute)?,
            Subscript(subscript) => self.subscript(subscript, span)?,
            Tuple(tuple) => ExprKind::Sequence(Collection::Tuple, self.with_stars(&tuple.elts, Self::expr)?),
            List(list) => ExprKind::Sequence(Collection::List, self.with_stars(&list.elts, Self::expr)?),
            BinOp(_) => self.chain(expr)?,
            UnaryOp(unary) => self.unary(unary)?,
            BoolOp(logic) => ExprKind::Logic { stop_value: logic.op.is_or(), operands: self.exprs(&logic.values)? },
            Compare(chain) => {
                let first = self.expr(&chain.left)?.into();
                ExprKind::Compare(first, chain.ops.iter().copied().zip(self.exprs(&chain.comparators)?).collect())
            }
            IfExp(choice) => ExprKind::Conditional(
                [self.expr(&choice.test)?, self.expr(&choice.body)?, self.expr(&choice.orelse)?].into(),
            ),
            ListComp(list) => self.comprehension(Collection::List, &list.elt, &list.generators)?,
            GeneratorExp(generator) => {
                self.comprehension(Collection::Iterator, &generator.elt, &generator.generators)?
            }
            Call(call) => self.call(call)?,
            Starred(_) => {
                return Err(
                    RuleDiagnostic::new(DiagnosticKind::Parse, "`*` cannot stand alone").with_fix("write `(*a,)`")
                );
            }
            Slice(_) => return refuse("a slice on several axes", "a shape has one axis: write `x.shape[a:b]`"),
            Lambda(_) => return refuse("`lambda`", "write the expression out in place"),
            Dict(_) | DictComp(_) => return refuse("a dict", "use a tuple, or `a if c else b`"),
            Set(_) | SetComp(_) => return refuse("a set", "use a tuple"),
            NamedExpr(_) => return refuse("`:=`", "assign the name in a statement of its own"),
            _ => return refuse("this expression", "use arithmetic, comparisons, tuples and lists"),
        })
    }

    fn slot(&mut self, name: &str) -> ParseResult<usize> {
        reject_dunder_name(name)?;
        if let Some(&local) = self.locals.iter().rfind(|&&slot| self.names[slot] == name) {
            return Ok(local);
        }
        Ok(*self.globals.entry(name.to_owned()).or_insert_with(|| {
            self.names.push(name.to_owned());
            self.names.len() - 1
        }))
    }

    fn attribute(&mut self, attribute: &ast::ExprAttribute) -> ParseResult<ExprKind> {
        let name = attribute.attr.as_str();
        reject_dunder_name(name)?;
        let owner = self.expr(&attribute.value)?;
        if let Some(field) = TensorField::ALL.into_iter().find(|field| field.name() == name) {
            return Ok(ExprKind::TensorField(owner.into(), field));
        }
        let unknown = match (module_of(&attribute.value), canonical_dtype(name)) {
            (Some("np"), Some(dtype)) => return Ok(ExprKind::Literal(Literal::Text(dtype.into()))),
            (Some(module), _) => RuleDiagnostic::eval(format!("`{module}.{}` is not a dtype", excerpt(name)))
                .with_fix(did_you_mean(&format!("np.{name}"), all_names().map(|dtype| format!("np.{dtype}")))),
            (None, Some(dtype)) if is_framework(&attribute.value) => {
                RuleDiagnostic::eval("a rule names a dtype as numpy does").with_fix(format!("write `np.{dtype}`"))
            }
            (None, _) => RuleDiagnostic::eval(format!("a rule cannot read `.{}`", excerpt(name)))
                .with_fix(did_you_mean(name, TensorField::ALL.map(TensorField::name))),
        };
        Ok(ExprKind::Invalid(unknown))
    }

    fn subscript(&mut self, subscript: &ast::ExprSubscript, span: Span) -> ParseResult<ExprKind> {
        let sequence = self.expr(&subscript.value)?;
        let ast::Expr::Slice(slice) = &*subscript.slice else {
            return Ok(ExprKind::Index([sequence, self.expr(&subscript.slice)?].into()));
        };
        let mut bound = |bound: &Option<Box<ast::Expr>>| match bound {
            Some(bound) => self.expr(bound),
            None => Ok(Expr { span, kind: ExprKind::Literal(Literal::None) }),
        };
        Ok(ExprKind::Slice([sequence, bound(&slice.lower)?, bound(&slice.upper)?, bound(&slice.step)?].into()))
    }

    fn chain(&mut self, expr: &ast::Expr) -> ParseResult<ExprKind> {
        let (first, operations) = binary_chain(expr);
        let first = self.expr(first)?.into();
        let steps = operations.into_iter().map(|operation| {
            let span = span_of(operation);
            let operator = operator(operation.op).map_err(|diagnostic| diagnostic.at(span))?;
            Ok(ChainStep { operator, operand: self.expr(&operation.right)?, span })
        });
        Ok(ExprKind::Chain(first, steps.collect::<ParseResult<_>>()?))
    }

    fn unary(&mut self, unary: &ast::ExprUnaryOp) -> ParseResult<ExprKind> {
        let operand = self.expr(&unary.operand)?;
        let operator = match (unary.op, &operand.kind) {
            (ast::UnaryOp::Not, _) => return Ok(ExprKind::Not(operand.into())),
            (ast::UnaryOp::Invert, _) => return refuse("`~`", "use `not`, or `-n - 1`"),
            (ast::UnaryOp::USub, &ExprKind::Literal(Literal::Int(value @ 0..))) => {
                return Ok(ExprKind::Literal(Literal::Int(-value)));
            }
            (ast::UnaryOp::USub, _) => Operator::Subtract,
            (ast::UnaryOp::UAdd, _) => Operator::Add,
        };
        Ok(ExprKind::Signed(operator, operand.into()))
    }

    fn comprehension(
        &mut self,
        kind: Collection,
        item: &ast::Expr,
        loops: &[ast::Comprehension],
    ) -> ParseResult<ExprKind> {
        let outer_locals = self.locals.len();
        let mut clauses = Vec::new();
        for clause in loops {
            if clause.is_async {
                return refuse("`async`", "remove it");
            }
            // Each clause runs inside the one before it.
            self.depth += 1;
            let source = self.expr(&clause.iter)?;
            let target = self.target(&clause.target, TargetScope::Comprehension)?;
            clauses.push(Clause { target, source, filters: self.exprs(&clause.ifs)? });
        }
        let item = self.expr(item)?;
        self.locals.truncate(outer_locals);
        Ok(ExprKind::Comprehension(kind, item.into(), clauses))
    }

    fn call(&mut self, call: &ast::ExprCall) -> ParseResult<ExprKind> {
        let callee = span_of(&*call.func);
        let name = match &*call.func {
            ast::Expr::Name(name) => name.id.to_string(),
            ast::Expr::Attribute(member) => match module_of(&member.value) {
                Some(module) => format!("{module}.{}", member.attr),
                None => return self.method(member, call),
            },
            _ => return refuse("a call of this", "call a function by its name"),
        };
        let function = self.function(&name).map_err(|diagnostic| diagnostic.at(callee))?;
        let arguments = self.with_stars(&call.args, Self::expr)?;
        let allowed = function.signature().keywords;
        let mut keywords = Vec::new();
        for keyword in &call.keywords {
            let given = keyword.arg.as_ref().map_or("**", |name| name.as_str());
            let Some(known) = allowed.iter().find(|known| **known == given) else {
                let fix = if allowed.is_empty() { "pass it by position".into() } else { did_you_mean(given, allowed) };
                let message = format!("`{name}` has no keyword `{}` in a rule", excerpt(given));
                return Err(RuleDiagnostic::eval(message).with_fix(fix).at(span_of(keyword)));
            };
            keywords.push((*known, self.expr(&keyword.value)?));
        }
        Ok(ExprKind::Call(function, arguments, keywords))
    }

    fn function(&self, name: &str) -> ParseResult<Function> {
        let all = Function::ALL
            .iter()
            .flat_map(|&function| function.signature().names.iter().map(move |&name| (name, function)));
        let known = all.filter(|(name, _)| self.dialect == Dialect::Bound || !matches!(*name, "rank" | "prod"));
        if let Some((_, function)) = known.clone().find(|(known, _)| *known == name) {
            return Ok(function);
        }
        let names = known.map(|(name, _)| name);
        let same_member = names.clone().find(|known| known.rsplit('.').next() == name.rsplit('.').next());
        let fix = match same_member.or_else(|| nearest(name, names)) {
            _ if name == "rank" => "use `x.ndim`".to_owned(),
            _ if matches!(name, "cdiv" | "ceil_div" | "ceildiv") => "write `math.ceil(a / b)`".to_owned(),
            Some(near) => format!("did you mean `{near}`?"),
            None => "use arithmetic, or a function that docs/rules.md lists".to_owned(),
        };
        Err(RuleDiagnostic::eval(format!("a rule cannot call `{}`", excerpt(name))).with_fix(fix))
    }

    fn method(&mut self, member: &ast::ExprAttribute, call: &ast::ExprCall) -> ParseResult<ExprKind> {
        let owner = self.expr(&member.value)?;
        let name = member.attr.as_str();
        let Some(method) = Method::named(name) else {
            let fix = match name {
                _ if is_framework(&member.value) => {
                    format!("a rule has only `np` and `math`; try `np.{}`", excerpt(name))
                }
                "shape" | "size" | "ndim" | "dtype" | "dim" | "numel" => {
                    "use `x.shape`, `x.shape[axis]`, `x.ndim`, `x.size` or `x.dtype`, which are not functions"
                        .to_owned()
                }
                _ => did_you_mean(name, Method::ALL.iter().map(|method| method.name())),
            };
            return refuse(&format!("`.{}()`", excerpt(name)), &fix);
        };
        if !call.keywords.is_empty() {
            return refuse(&format!("a keyword with `.{name}()`"), "pass it by position");
        }

        Ok(ExprKind::Method(owner.into(), method, self.with_stars(&call.args, Self::expr)?))
    }
}

/// Whether `root` calls a method such as `pop` anywhere.
fn may_change_a_list(root: &ast::Expr) -> bool {
    let mut found = false;
    walk(root, |expr| {
        let attribute = expr.as_call_expr().and_then(|call| call.func.as_attribute_expr());
        let method = attribute.and_then(|attribute| Method::named(&attribute.attr));
        found |= method.is_some_and(|method| !matches!(method, Method::Index | Method::Count | Method::Split));
        Walk::EnterChildren
    });
    found
}

fn module_of(expr: &ast::Expr) -> Option<&'static str> {
    match expr.as_name_expr()?.id.as_str() {
        "np" | "numpy" => Some("np"),
        "math" => Some("math"),
        _ => None,
    }
}

fn is_framework(expr: &ast::Expr) -> bool {
    expr.as_name_expr().is_some_and(|name| matches!(name.id.as_str(), "torch" | "tl" | "triton" | "jnp" | "tf"))
}

fn literal(constant: &Constant) -> ExprKind {
    let invalid = |message: &str| ExprKind::Invalid(RuleDiagnostic::eval(message).with_fix("use an ordinary integer"));
    ExprKind::Literal(match constant {
        Constant::None => Literal::None,
        Constant::Bool(value) => Literal::Bool(*value),
        Constant::Float(value) => Literal::Float(*value),
        Constant::Str(text) => Literal::Text(text.as_str().into()),
        Constant::Int(value) => match i64::try_from(value) {
            Ok(value) => Literal::Int(value),
            Err(_) => return invalid("this integer overflows 64 bits"),
        },
        _ => return invalid("this constant has no meaning in a rule"),
    })
}

fn operator(operator: ast::Operator) -> ParseResult<Operator> {
    Ok(match operator {
        ast::Operator::Add => Operator::Add,
        ast::Operator::Sub => Operator::Subtract,
        ast::Operator::Mult => Operator::Multiply,
        ast::Operator::Div => Operator::Divide,
        ast::Operator::FloorDiv => Operator::FloorDivide,
        ast::Operator::Mod => Operator::Modulo,
        ast::Operator::Pow => Operator::Power,
        ast::Operator::MatMult => return refuse("`@`", "write out the shape of the product"),
        _ => return refuse("a bitwise operator", "use `*`, `//`, `%`, `**`, `and` or `or`"),
    })
}

fn reject_dunder_name(name: &str) -> ParseResult<()> {
    if name.starts_with("__") {
        return refuse(&format!("`{}`", excerpt(name)), "use a name that does not start with `__`");
    }
    Ok(())
}

fn refuse<T>(what: &str, fix: &str) -> ParseResult<T> {
    Err(RuleDiagnostic::eval(format!("a rule cannot use {what}")).with_fix(fix))
}

fn not_assignable() -> Box<RuleDiagnostic> {
    RuleDiagnostic::new(DiagnosticKind::Parse, "this cannot be assigned to")
        .with_fix("put a name, `NAME.shape` or a list's item here")
}
