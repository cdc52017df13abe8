//! Finds from a formula's text what an integer input is for: positions, packed bits or plain numbers.
//!
//! The input's values are followed through every assignment, in any branch, to the places that show their purpose.

use std::collections::HashMap;

use super::Formula;
use super::syntax::{Expr, ExprKind, Statement, StatementKind};
use crate::pysyntax::ast::Operator;

/// What a formula does with the values of one input.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct IntegerUse {
    /// They are indices, lengths or counts.
    pub is_position: bool,
    /// They say where to store. If two were equal, a parallel kernel could keep either value.
    pub stores: bool,
    /// Nothing else tells the stored places apart, so they must differ.
    pub must_differ: bool,
    /// They are shifted, masked or viewed as another type.
    pub has_bit_fields: bool,
}

/// What an expression's values are made from.
#[derive(Clone, Copy, Default, PartialEq)]
struct Sources {
    input: bool,
    /// `np.arange` or `range`.
    counter: bool,
    /// The size of an array.
    size: bool,
}

impl std::ops::BitOr for Sources {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self { input: self.input || other.input, counter: self.counter || other.counter, size: self.size || other.size }
    }
}

/// The functions that take positions or sizes, each with the number of the first such argument and of the last.
const TAKE_POSITIONS: [(&str, usize, usize); 4] = [
    ("np.take np.take_along_axis np.put_along_axis np.add.at np.repeat np.tile np.roll np.pad np.split", 1, 1),
    ("np.array_split np.reshape .reshape np.broadcast_to np.tril np.triu np.partition np.sum", 1, usize::MAX),
    ("np.bincount np.zeros np.ones np.empty np.full", 0, 0),
    ("range slice np.arange np.eye np.tri", 0, 2),
];
const POSITION_KEYWORDS: &str = "indices repeats reps shift axis shape k minlength";
const COMPARISONS: &str =
    "np.searchsorted np.isin np.equal np.not_equal np.less np.less_equal np.greater np.greater_equal";
/// Their results are facts about an array, and not its values.
const DESCRIBE: &str = "np.ndim np.zeros_like np.ones_like np.empty_like np.iinfo np.result_type \
    np.argsort np.argmax np.argmin np.argpartition np.nonzero np.flatnonzero np.argwhere np.count_nonzero np.bincount";

fn lists(names: &str, name: &str) -> bool {
    names.split_whitespace().any(|own| own == name)
}

impl Formula {
    pub(crate) fn integer_use(&self, input: &str) -> IntegerUse {
        let mut tracer = Tracer::default();
        tracer.variables.insert(input, Sources { input: true, ..Sources::default() });
        // A loop can carry a value back to an earlier line, so the text is read until nothing new is found.
        loop {
            let known = tracer.variables.clone();
            for (statement, _) in &self.program.statements {
                tracer.gathered.clear();
                tracer.statement(statement, false);
            }
            if known == tracer.variables {
                // A kernel that loses an update shows it only where places repeat, whatever else is stored there.
                let (found, is_plain) = (tracer.found, !tracer.accumulates);
                return IntegerUse {
                    stores: found.stores && is_plain,
                    must_differ: found.must_differ && is_plain,
                    ..found
                };
            }
        }
    }
}

#[derive(Default)]
struct Tracer<'a> {
    variables: HashMap<&'a str, Sources>,
    /// The arrays that the current statement or loop has read at the input's positions.
    gathered: Vec<&'a str>,
    /// Some place is read and then written in a loop, or is added to by `np.add.at`.
    accumulates: bool,
    found: IntegerUse,
}

impl<'a> Tracer<'a> {
    fn statement(&mut self, statement: &'a Statement, is_in_loop: bool) {
        match &statement.kind {
            StatementKind::Assign(targets, value) => {
                let sources = self.expr(value);
                targets.iter().for_each(|target| self.assign(target, sources, is_in_loop));
            }
            StatementKind::Update(target, operator, value) => {
                let current = self.expr(target);
                let sources = self.operation(current, *operator, value);
                self.assign(target, sources, is_in_loop);
            }
            StatementKind::Bare(expr) | StatementKind::Assert(expr) => drop(self.expr(expr)),
            StatementKind::If(condition, first, second) => {
                self.expr(condition);
                first.iter().chain(second).for_each(|inner| self.statement(inner, is_in_loop));
            }
            StatementKind::For(target, source, body) => {
                let sources = self.expr(source);
                self.assign(target, sources, is_in_loop);
                body.iter().for_each(|inner| self.statement(inner, true));
            }
            StatementKind::Break | StatementKind::Continue | StatementKind::Pass => {}
        }
    }

    fn assign(&mut self, target: &'a Expr, sources: Sources, is_in_loop: bool) {
        match &target.kind {
            ExprKind::Name(name) => {
                let known = self.variables.entry(name).or_default();
                *known = *known | sources;
            }
            ExprKind::Tuple(items) => items.iter().for_each(|item| self.assign(item, sources, is_in_loop)),
            ExprKind::Starred(inner) => self.assign(inner, sources, is_in_loop),
            ExprKind::Subscript(owner, index) => {
                // A loop that reads a place and then writes it accumulates there, so places may repeat.
                let accumulates =
                    is_in_loop && matches!(&owner.kind, ExprKind::Name(name) if self.gathered.contains(&name.as_str()));
                let places = self.position(index);
                self.accumulates |= places.input && accumulates;
                self.found.stores |= places.input;
                self.found.must_differ |= places.input && !places.counter;
                self.assign(owner, sources, is_in_loop);
            }
            _ => {}
        }
    }

    fn position(&mut self, expr: &'a Expr) -> Sources {
        let sources = self.expr(expr);
        self.found.is_position |= sources.input;
        sources
    }

    fn all(&mut self, exprs: impl IntoIterator<Item = &'a Expr>) -> Sources {
        exprs.into_iter().fold(Sources::default(), |sources, expr| sources | self.expr(expr))
    }

    /// A value that is compared with a counter is a length or a label.
    fn comparison(&mut self, operands: Sources) -> Sources {
        self.found.is_position |= operands.input && operands.counter;
        Sources::default()
    }

    fn operation(&mut self, left: Sources, operator: Operator, right: &'a Expr) -> Sources {
        let right = self.expr(right);
        // The remainder by an array's size is a position in it.
        let (both, is_remainder) = (left | right, operator == Operator::Mod && !right.size && !right.input);
        // A field that is cut out of a word is in range whatever the word holds.
        if operator == Operator::BitAnd || is_remainder {
            self.found.has_bit_fields |= both.input;
            return Sources::default();
        }
        self.found.has_bit_fields |= match operator {
            Operator::BitOr | Operator::BitXor => both.input,
            Operator::LShift | Operator::RShift => left.input,
            _ => false,
        };
        both
    }

    fn expr(&mut self, expr: &'a Expr) -> Sources {
        match &expr.kind {
            ExprKind::Literal(_) => Sources::default(),
            ExprKind::Name(name) => self.variables.get(name.as_str()).copied().unwrap_or_default(),
            ExprKind::Attribute(owner, name) => {
                let sources = self.expr(owner);
                if lists("shape dtype ndim size itemsize", name) {
                    Sources { size: true, ..Sources::default() }
                } else {
                    sources
                }
            }
            ExprKind::Subscript(owner, index) => {
                if let (true, ExprKind::Name(name)) = (self.position(index).input, &owner.kind) {
                    self.gathered.push(name);
                }
                self.expr(owner)
            }
            ExprKind::Slice(parts) => {
                self.found.is_position |= self.all(parts.iter().flatten().map(|part| &**part)).input;
                Sources::default()
            }
            ExprKind::Tuple(items) | ExprKind::List(items) | ExprKind::Logic { operands: items, .. } => self.all(items),
            ExprKind::Starred(inner) | ExprKind::Unary(_, inner) => self.expr(inner),
            ExprKind::Binary(first, rest) => {
                let first = self.expr(first);
                rest.iter().fold(first, |left, (operator, right, _)| self.operation(left, *operator, right))
            }
            ExprKind::Compare(first, rest) => {
                let operands = self.expr(first) | self.all(rest.iter().map(|(_, operand)| operand));
                self.comparison(operands)
            }
            ExprKind::Choice { condition, if_true, if_false } => {
                self.expr(condition);
                self.all([&**if_true, if_false])
            }
            ExprKind::Call { function, arguments, keywords } => {
                let sources = self.call(function.name, arguments, keywords);
                expr.written_argument().into_iter().for_each(|written| self.assign(written, sources, false));
                sources
            }
            ExprKind::Comprehension { element, clauses, .. } => {
                for clause in clauses {
                    let sources = self.expr(&clause.source);
                    self.assign(&clause.target, sources, false);
                    self.all(&clause.conditions);
                }
                self.expr(element)
            }
        }
    }

    fn call(&mut self, name: &str, arguments: &'a [Expr], keywords: &'a [(String, Expr)]) -> Sources {
        let operator = match name {
            "np.bitwise_and" => Some(Operator::BitAnd),
            "np.bitwise_or" | "np.bitwise_xor" => Some(Operator::BitOr),
            "np.left_shift" | "np.right_shift" => Some(Operator::RShift),
            "np.remainder" => Some(Operator::Mod),
            _ => None,
        };
        if let (Some(operator), [left, right]) = (operator, arguments) {
            let left = self.expr(left);
            return self.operation(left, operator, right);
        }
        let numbers = TAKE_POSITIONS.iter().find(|(names, ..)| lists(names, name));
        let positional = arguments.iter().enumerate().map(|(number, argument)| {
            (numbers.is_some_and(|&(_, first, last)| (first..=last).contains(&number)), argument)
        });
        let named = keywords.iter().map(|(keyword, argument)| (lists(POSITION_KEYWORDS, keyword), argument));
        let (mut values, mut positions) = (Sources::default(), Sources::default());
        for (is_position, argument) in positional.chain(named) {
            if is_position {
                positions = positions | self.position(argument);
            } else {
                values = values | self.expr(argument);
            }
        }
        match name {
            "np.put_along_axis" if positions.input => (self.found.stores, self.found.must_differ) = (true, true),
            "np.add.at" => self.accumulates |= positions.input,
            "len" | "np.shape" | "np.size" => return Sources { size: true, ..Sources::default() },
            ".view" => self.found.has_bit_fields |= values.input,
            "range" | "np.arange" => return Sources { counter: true, ..Sources::default() },
            _ if lists(COMPARISONS, name) => return self.comparison(values),
            _ if lists(DESCRIBE, name) => return Sources::default(),
            _ => {}
        }
        values
    }
}

#[cfg(test)]
mod tests {
    use super::super::Dialect;
    use super::*;

    #[test]
    fn the_text_shows_what_an_integer_input_is_for() {
        for (text, expected) in [
            ("y = x * q + q.shape[0]", ""),
            ("y = np.take_along_axis(q, np.argsort(q), 0)[:len(q)]", ""),
            ("y = np.where(q > 0, x, 0)", ""),
            ("y = x[q]", "position"),
            ("i = np.clip(q - 1, 0, 9)\ny = np.take(x, indices=i)", "position"),
            ("y = x * (np.arange(8) < q[:, None])", "position"),
            ("y = [x[a:b] for a, b in zip(q[:-1], q[1:])]", "position"),
            ("np.add.at(y, q, x)", "position"),
            ("for t in range(4):\n    y[q[t]] += x[t]", "position"),
            ("for t in range(4):\n    y[q[t]] = max(y[q[t]], x[t])", "position"),
            ("for t in range(4):\n    y[q[t]] = x[t]", "position stores differ"),
            ("y[q % len(y)] += x", "position stores differ"),
            ("np.put_along_axis(y, q, x, 0)", "position stores differ"),
            ("y[np.arange(4), q] -= 1", "position stores"),
            ("y = table[(q >> 4) & 15]", "bits"),
            ("y = table[q // 16 % 16]", "bits"),
            ("n = 2 ** bits\ny = table[q // n % n]", "bits"),
            ("for t in range(4):\n    old = y[q[t]]\n    y[q[t]] = old + x[t]", "position"),
            ("for t in range(4):\n    if x[t] > y[q[t]]:\n        y[q[t]] = x[t]\n        at[q[t]] = t", "position"),
            ("np.add.at(y, q, x)\nseen[q] = 1", "position"),
            ("y = table[q >> 4]", "position bits"),
        ] {
            let found = Formula::parse(text, Dialect::Formula).unwrap().integer_use("q");
            let words = [
                (found.is_position, "position"),
                (found.stores, "stores"),
                (found.must_differ, "differ"),
                (found.has_bit_fields, "bits"),
            ];
            let words: Vec<&str> = words.into_iter().filter(|(holds, _)| *holds).map(|(_, word)| word).collect();
            assert_eq!(words.join(" "), expected, "{text}");
        }
    }
}
