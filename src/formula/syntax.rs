//! The formula's own syntax tree. Functions are looked up while it is built, so a branch that never runs is checked too.

use std::collections::BTreeSet;

use super::Dialect;
use super::error::{FormulaError, Result, invalid, unsupported};
use super::functions::{self, Function};
use crate::diagnostic::Span;
use crate::pysyntax::ast::{self, CmpOp, Constant, Operator, UnaryOp};
use crate::pysyntax::{MAX_DEPTH, SyntaxError, binary_chain, dotted_name, span_of};

pub(super) struct Statement {
    pub span: Span,
    pub kind: StatementKind,
}

pub(super) enum StatementKind {
    Assign(Vec<Expr>, Expr),
    Update(Expr, Operator, Expr),
    Bare(Expr),
    Assert(Expr),
    If(Expr, Vec<Statement>, Vec<Statement>),
    For(Expr, Expr, Vec<Statement>),
    Break,
    Continue,
    Pass,
}

pub(super) struct Expr {
    pub span: Span,
    pub kind: ExprKind,
}

impl Expr {
    /// The array or the list that this call changes in place, if it is such a call.
    pub(super) fn written_argument(&self) -> Option<&Self> {
        const WRITERS: [&str; 5] = ["np.add.at", "np.put_along_axis", ".fill", ".append", ".extend"];
        let ExprKind::Call { function, arguments, .. } = &self.kind else { return None };
        WRITERS.contains(&function.name).then(|| arguments.first().unwrap_or(self))
    }
}

pub(super) enum ExprKind {
    Literal(Literal),
    Name(String),
    Attribute(Box<Expr>, String),
    Subscript(Box<Expr>, Box<Expr>),
    Slice([Option<Box<Expr>>; 3]),
    Tuple(Vec<Expr>),
    List(Vec<Expr>),
    Starred(Box<Expr>),
    Unary(UnaryOp, Box<Expr>),
    /// The first operand, and each operation that follows, with the span of all up to it.
    Binary(Box<Expr>, Vec<(Operator, Expr, Span)>),
    Compare(Box<Expr>, Vec<(CmpOp, Expr)>),
    /// `or` stops at a true operand, and `and` at a false one.
    Logic {
        stops_at: bool,
        operands: Vec<Expr>,
    },
    Choice {
        condition: Box<Expr>,
        if_true: Box<Expr>,
        if_false: Box<Expr>,
    },
    /// The object of a method is its first argument.
    Call {
        function: &'static Function,
        arguments: Vec<Expr>,
        keywords: Vec<(String, Expr)>,
    },
    Comprehension {
        element: Box<Expr>,
        clauses: Vec<Clause>,
        is_list: bool,
    },
}

#[derive(Clone)]
pub(super) enum Literal {
    None,
    Ellipsis,
    Bool(bool),
    Int(i128),
    Float(f64),
    Imaginary(f64),
    Text(std::sync::Arc<str>),
    Dtype(crate::dtype::Dtype),
}

pub(super) struct Clause {
    pub target: Expr,
    pub source: Expr,
    pub conditions: Vec<Expr>,
}

/// A whole formula, and the names in it.
pub(super) struct Program {
    /// Each statement at the top level, with the names that it mentions.
    pub statements: Vec<(Statement, BTreeSet<String>)>,
    pub read: BTreeSet<String>,
    /// In the order of the text, with repeats.
    pub assigned: Vec<String>,
    /// Where in the text the last call ends that looks for infinities or NaNs. 0 if there is none.
    pub end_of_finiteness_tests: usize,
}

pub(super) fn lower(statements: &[ast::Stmt], dialect: Dialect) -> Result<Program> {
    let mut lowering = Lowering {
        dialect,
        depth: 0,
        loops: 0,
        mentioned: BTreeSet::new(),
        read: BTreeSet::new(),
        assigned: Vec::new(),
        end_of_finiteness_tests: 0,
    };
    let statements = statements
        .iter()
        .map(|statement| Ok((lowering.statement(statement)?, std::mem::take(&mut lowering.mentioned))));
    let statements = statements.collect::<Result<_>>()?;
    let Lowering { read, assigned, end_of_finiteness_tests, .. } = lowering;
    Ok(Program { statements, read, assigned, end_of_finiteness_tests })
}

struct Lowering {
    dialect: Dialect,
    depth: usize,
    loops: usize,
    mentioned: BTreeSet<String>,
    read: BTreeSet<String>,
    assigned: Vec<String>,
    end_of_finiteness_tests: usize,
}

impl Lowering {
    fn nested<T>(&mut self, span: Span, lower: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.depth += 1;
        let lowered =
            if self.depth > MAX_DEPTH { Err(SyntaxError::too_deep("formula", span).into()) } else { lower(self) };
        self.depth -= 1;
        lowered.map_err(|error: FormulaError| error.at(span))
    }

    fn block(&mut self, statements: &[ast::Stmt]) -> Result<Vec<Statement>> {
        statements.iter().map(|statement| self.statement(statement)).collect()
    }

    fn statement(&mut self, statement: &ast::Stmt) -> Result<Statement> {
        let span = span_of(statement);
        Ok(Statement { span, kind: self.nested(span, |lowering| lowering.statement_kind(statement))? })
    }

    fn statement_kind(&mut self, statement: &ast::Stmt) -> Result<StatementKind> {
        use ast::Stmt;
        let is_usual_import = |alias: &ast::Alias| {
            matches!(
                (alias.name.as_str(), alias.asname.as_deref()),
                ("numpy", None | Some("np")) | ("math" | "ml_dtypes", None)
            )
        };
        Ok(match statement {
            Stmt::Assign(assign) => {
                let value = self.expr(&assign.value)?;
                StatementKind::Assign(
                    assign.targets.iter().map(|target| self.target(target)).collect::<Result<_>>()?,
                    value,
                )
            }
            Stmt::AugAssign(update) => {
                self.expr(&update.target)?;
                StatementKind::Update(self.target(&update.target)?, update.op, self.expr(&update.value)?)
            }
            // A string on a line of its own is a comment.
            Stmt::Expr(bare) if bare.value.as_constant_expr().is_some_and(|literal| literal.value.is_str()) => {
                StatementKind::Pass
            }
            Stmt::Expr(bare) => {
                let expr = self.expr(&bare.value)?;
                if let Some(ExprKind::Name(name)) = expr.written_argument().map(|written| &written.kind) {
                    self.assigned.push(name.clone());
                }
                StatementKind::Bare(expr)
            }
            Stmt::Assert(assert) => StatementKind::Assert(self.expr(&assert.test)?),
            Stmt::If(choice) => {
                StatementKind::If(self.expr(&choice.test)?, self.block(&choice.body)?, self.block(&choice.orelse)?)
            }
            Stmt::For(each) if each.orelse.is_empty() => {
                let (source, target) = (self.expr(&each.iter)?, self.target(&each.target)?);
                self.loops += 1;
                let body = self.block(&each.body)?;
                self.loops -= 1;
                StatementKind::For(target, source, body)
            }
            Stmt::Break(_) | Stmt::Continue(_) if self.loops == 0 => return Err(invalid("this is not inside a loop")),
            Stmt::Break(_) => StatementKind::Break,
            Stmt::Continue(_) => StatementKind::Continue,
            Stmt::Pass(_) => StatementKind::Pass,
            Stmt::Import(import) if import.names.iter().all(is_usual_import) => StatementKind::Pass,
            Stmt::Import(_) | Stmt::ImportFrom(_) => {
                return Err(unsupported("this import").with_fix("use `np` and `math`, which need none"));
            }
            Stmt::While(_) => return Err(unsupported("`while`").with_fix("use `for` over a `range`, with `break`")),
            Stmt::FunctionDef(_) => return Err(unsupported("`def`").with_fix("write its body where it is called")),
            _ => return Err(unsupported("this statement")),
        })
    }

    fn target(&mut self, target: &ast::Expr) -> Result<Expr> {
        let span = span_of(target);
        let kind = self.nested(span, |lowering| match target {
            ast::Expr::Name(name) if matches!(name.id.as_str(), "np" | "numpy" | "math") => {
                Err(unsupported("assigning to a module's name"))
            }
            ast::Expr::Name(name) => {
                lowering.mentioned.insert(name.id.to_string());
                lowering.assigned.push(name.id.to_string());
                Ok(ExprKind::Name(name.id.to_string()))
            }
            ast::Expr::Tuple(ast::ExprTuple { elts, .. }) | ast::Expr::List(ast::ExprList { elts, .. }) => {
                Ok(ExprKind::Tuple(elts.iter().map(|item| lowering.target(item)).collect::<Result<_>>()?))
            }
            ast::Expr::Starred(starred) => Ok(ExprKind::Starred(Box::new(lowering.target(&starred.value)?))),
            ast::Expr::Subscript(subscript) => {
                lowering.assigned.extend(subscript.value.as_name_expr().map(|name| name.id.to_string()));
                lowering.expr_kind(target)
            }
            _ => Err(unsupported("assigning to this")),
        })?;
        Ok(Expr { span, kind })
    }

    fn expr(&mut self, expr: &ast::Expr) -> Result<Expr> {
        let span = span_of(expr);
        Ok(Expr { span, kind: self.nested(span, |lowering| lowering.expr_kind(expr))? })
    }

    fn boxed(&mut self, expr: &ast::Expr) -> Result<Box<Expr>> {
        self.expr(expr).map(Box::new)
    }

    fn exprs(&mut self, exprs: &[ast::Expr]) -> Result<Vec<Expr>> {
        exprs.iter().map(|expr| self.expr(expr)).collect()
    }

    /// `np.linalg.norm` for an expression that names something in a module.
    fn module_member(&self, expr: &ast::Expr) -> Option<String> {
        let parts = dotted_name(expr).filter(|parts| parts.len() > 1)?;
        let module = match parts[0] {
            "np" | "numpy" | "ml_dtypes" => "np",
            "math" => "math",
            "rng" if self.dialect == Dialect::TestValues => "rng",
            _ => return None,
        };
        Some(format!("{module}.{}", parts[1..].join(".")))
    }

    fn expr_kind(&mut self, expr: &ast::Expr) -> Result<ExprKind> {
        if let Some(name) = self.module_member(expr) {
            return functions::constant(&name).map(ExprKind::Literal);
        }
        Ok(match expr {
            ast::Expr::Constant(literal) => ExprKind::Literal(match &literal.value {
                Constant::None => Literal::None,
                Constant::Ellipsis => Literal::Ellipsis,
                Constant::Bool(value) => Literal::Bool(*value),
                Constant::Int(value) => {
                    Literal::Int(value.try_into().map_err(|_| unsupported("an integer of more than 127 bits"))?)
                }
                Constant::Float(value) => Literal::Float(*value),
                Constant::Complex { imag, .. } => Literal::Imaginary(*imag),
                Constant::Str(text) => Literal::Text(text.as_str().into()),
                _ => return Err(unsupported("this literal")),
            }),
            ast::Expr::Name(name) => {
                self.mentioned.insert(name.id.to_string());
                self.read.insert(name.id.to_string());
                ExprKind::Name(name.id.to_string())
            }
            ast::Expr::Attribute(attribute) => {
                let owner = self.boxed(&attribute.value)?;
                functions::check_attribute(&attribute.attr)?;
                ExprKind::Attribute(owner, attribute.attr.to_string())
            }
            ast::Expr::Subscript(subscript) => {
                ExprKind::Subscript(self.boxed(&subscript.value)?, self.boxed(&subscript.slice)?)
            }
            ast::Expr::Slice(slice) => {
                let mut part = |part: &Option<Box<ast::Expr>>| part.as_deref().map(|part| self.boxed(part)).transpose();
                ExprKind::Slice([part(&slice.lower)?, part(&slice.upper)?, part(&slice.step)?])
            }
            ast::Expr::Tuple(tuple) => ExprKind::Tuple(self.exprs(&tuple.elts)?),
            ast::Expr::List(list) => ExprKind::List(self.exprs(&list.elts)?),
            ast::Expr::Starred(starred) => ExprKind::Starred(self.boxed(&starred.value)?),
            ast::Expr::UnaryOp(unary) => ExprKind::Unary(unary.op, self.boxed(&unary.operand)?),
            ast::Expr::BinOp(_) => {
                let (first, operations) = binary_chain(expr);
                let first = self.boxed(first)?;
                let operations =
                    operations.into_iter().map(|step| Ok((step.op, self.expr(&step.right)?, span_of(step))));
                ExprKind::Binary(first, operations.collect::<Result<_>>()?)
            }
            ast::Expr::Compare(chain) => {
                let (first, rest) = (self.boxed(&chain.left)?, self.exprs(&chain.comparators)?);
                ExprKind::Compare(first, chain.ops.iter().copied().zip(rest).collect())
            }
            ast::Expr::BoolOp(logic) => {
                ExprKind::Logic { stops_at: logic.op.is_or(), operands: self.exprs(&logic.values)? }
            }
            ast::Expr::IfExp(choice) => ExprKind::Choice {
                condition: self.boxed(&choice.test)?,
                if_true: self.boxed(&choice.body)?,
                if_false: self.boxed(&choice.orelse)?,
            },
            ast::Expr::Call(call) => self.call(call)?,
            ast::Expr::ListComp(list) => self.comprehension(&list.elt, &list.generators, true)?,
            ast::Expr::GeneratorExp(generator) => self.comprehension(&generator.elt, &generator.generators, false)?,
            ast::Expr::Lambda(_) => return Err(unsupported("`lambda`")),
            ast::Expr::Dict(_) | ast::Expr::Set(_) => return Err(unsupported("a dict or a set")),
            _ => return Err(unsupported("this expression")),
        })
    }

    fn call(&mut self, call: &ast::ExprCall) -> Result<ExprKind> {
        let mut arguments = Vec::new();
        let name = match (self.module_member(&call.func), &*call.func) {
            (Some(name), _) => name,
            (None, ast::Expr::Name(name)) => name.id.to_string(),
            (None, ast::Expr::Attribute(method)) => {
                arguments.push(self.expr(&method.value)?);
                format!(".{}", method.attr)
            }
            _ => return Err(unsupported("calling this")),
        };
        let function = match functions::named(&name, self.dialect) {
            Ok(function) => function,
            // `np.float16(x)` is a cast.
            Err(_) if let Ok(dtype @ Literal::Dtype(_)) = functions::constant(&name) => {
                arguments.push(Expr { span: span_of(&*call.func), kind: ExprKind::Literal(dtype) });
                &functions::CONSTRUCTOR
            }
            Err(error) => return Err(error.at(span_of(&*call.func))),
        };
        const FINITENESS_TESTS: [&str; 6] = ["isfinite", "isinf", "isposinf", "isneginf", "isnan", "nan_to_num"];
        if function.name.split_once('.').is_some_and(|(_, name)| FINITENESS_TESTS.contains(&name)) {
            self.end_of_finiteness_tests = self.end_of_finiteness_tests.max(span_of(call).end);
        }
        arguments.extend(self.exprs(&call.args)?);
        let mut keywords = Vec::new();
        for keyword in &call.keywords {
            let name = keyword.arg.as_ref().ok_or_else(|| unsupported("`**` in a call"))?;
            function.check_keyword(name).map_err(|error| error.at(span_of(keyword)))?;
            keywords.push((name.to_string(), self.expr(&keyword.value)?));
        }
        Ok(ExprKind::Call { function, arguments, keywords })
    }

    fn comprehension(
        &mut self,
        element: &ast::Expr,
        clauses: &[ast::Comprehension],
        is_list: bool,
    ) -> Result<ExprKind> {
        let assigned_before = self.assigned.len();
        self.depth += clauses.len();
        let clause = |clause: &ast::Comprehension| {
            Ok(Clause {
                source: self.expr(&clause.iter)?,
                target: self.target(&clause.target)?,
                conditions: self.exprs(&clause.ifs)?,
            })
        };
        let clauses: Vec<Clause> = clauses.iter().map(clause).collect::<Result<_>>()?;
        // Its variables end with it.
        self.assigned.truncate(assigned_before);
        let element = self.boxed(element)?;
        self.depth -= clauses.len();
        Ok(ExprKind::Comprehension { element, clauses, is_list })
    }
}
