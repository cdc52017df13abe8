//! Walks Python's syntax tree. Nothing here recurses, so a deep tree needs no large stack.

use rustpython_parser::ast::{Comprehension, Expr, ExprBinOp, Ranged};

use crate::diagnostic::Span;

/// Where a statement or an expression is in the Python text.
pub(crate) fn span_of(node: &impl Ranged) -> Span {
    Span::new(node.start().to_usize(), node.end().to_usize())
}

/// What [`walk`] does after it has visited an expression.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Walk {
    EnterChildren,
    SkipChildren,
}

/// Visits `root` and the expressions inside it. A parent comes before its children.
pub(crate) fn walk<'a>(root: &'a Expr, mut visit: impl FnMut(&'a Expr) -> Walk) {
    let mut pending = vec![root];
    while let Some(expr) = pending.pop() {
        if visit(expr) == Walk::EnterChildren {
            pending.extend(children(expr).into_iter().rev());
        }
    }
}

/// The expressions directly inside `expr`, from left to right. A call's keyword arguments come last.
pub(crate) fn children(expr: &Expr) -> Vec<&Expr> {
    match expr {
        Expr::Constant(_) | Expr::Name(_) => Vec::new(),
        Expr::Attribute(attribute) => vec![&attribute.value],
        Expr::Subscript(subscript) => vec![&subscript.value, &subscript.slice],
        Expr::Slice(slice) => {
            [&slice.lower, &slice.upper, &slice.step].into_iter().filter_map(Option::as_deref).collect()
        }
        Expr::Starred(starred) => vec![&starred.value],
        Expr::Tuple(tuple) => tuple.elts.iter().collect(),
        Expr::List(list) => list.elts.iter().collect(),
        Expr::Set(set) => set.elts.iter().collect(),
        Expr::Dict(dict) => {
            dict.keys.iter().zip(&dict.values).flat_map(|(key, value)| key.iter().chain([value])).collect()
        }
        Expr::UnaryOp(unary) => vec![&unary.operand],
        Expr::BinOp(binary) => vec![&binary.left, &binary.right],
        Expr::BoolOp(logic) => logic.values.iter().collect(),
        Expr::Compare(chain) => [&*chain.left].into_iter().chain(&chain.comparators).collect(),
        Expr::IfExp(choice) => vec![&choice.body, &choice.test, &choice.orelse],
        Expr::NamedExpr(assignment) => vec![&assignment.target, &assignment.value],
        Expr::Call(call) => {
            let keywords = call.keywords.iter().map(|keyword| &keyword.value);
            [&*call.func].into_iter().chain(&call.args).chain(keywords).collect()
        }
        Expr::ListComp(list) => with_clauses(vec![&list.elt], &list.generators),
        Expr::SetComp(set) => with_clauses(vec![&set.elt], &set.generators),
        Expr::GeneratorExp(generator) => with_clauses(vec![&generator.elt], &generator.generators),
        Expr::DictComp(dict) => with_clauses(vec![&dict.key, &dict.value], &dict.generators),
        Expr::Lambda(lambda) => {
            let parameters = lambda.args.posonlyargs.iter().chain(&lambda.args.args).chain(&lambda.args.kwonlyargs);
            parameters.filter_map(|parameter| parameter.default.as_deref()).chain([&*lambda.body]).collect()
        }
        Expr::Await(awaited) => vec![&awaited.value],
        Expr::Yield(yielded) => yielded.value.as_deref().into_iter().collect(),
        Expr::YieldFrom(yielded) => vec![&yielded.value],
        Expr::JoinedStr(string) => string.values.iter().collect(),
        Expr::FormattedValue(part) => [&*part.value].into_iter().chain(part.format_spec.as_deref()).collect(),
    }
}

fn with_clauses<'a>(mut parts: Vec<&'a Expr>, clauses: &'a [Comprehension]) -> Vec<&'a Expr> {
    for clause in clauses {
        parts.extend([&clause.target, &clause.iter]);
        parts.extend(&clause.ifs);
    }
    parts
}

/// Splits `a + b - c` into `a` and the operations that apply to it, in the order in which they run.
///
/// The tree of a long sum is as deep as the sum is long, so an evaluator should loop over this and not recurse.
pub(crate) fn binary_chain(mut expr: &Expr) -> (&Expr, Vec<&ExprBinOp>) {
    let mut operations = Vec::new();
    while let Expr::BinOp(operation) = expr {
        operations.push(operation);
        expr = &operation.left;
    }
    operations.reverse();
    (expr, operations)
}

/// The parts of `a.b.c`, or `None` for an expression of any other form.
pub(crate) fn dotted_name(mut expr: &Expr) -> Option<Vec<&str>> {
    let mut parts = Vec::new();
    while let Expr::Attribute(attribute) = expr {
        parts.push(attribute.attr.as_str());
        expr = &attribute.value;
    }
    parts.push(expr.as_name_expr()?.id.as_str());
    parts.reverse();
    Some(parts)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pysyntax::parse;

    fn names_in(text: &str) -> String {
        let names = parse(text, "test", |body| {
            let mut names = String::new();
            walk(&body[0].as_expr_stmt().unwrap().value, |expr| {
                if let Expr::Name(name) = expr {
                    names.push_str(&name.id);
                }
                if expr.is_set_expr() { Walk::SkipChildren } else { Walk::EnterChildren }
            });
            names
        });
        names.unwrap()
    }

    #[test]
    fn a_walk_goes_from_left_to_right_and_can_skip() {
        assert_eq!(names_in("a(b[c:d], *e, k=-f) if g < h else [i for j in k if l or m.x]"), "abcdefghijklm");
        assert_eq!(names_in("{a: b, **c}, {x, y}, lambda p=d: e"), "abcde");
    }
}
