//! Runs numpy formulas on real arrays, with no Python. It reports each step to `rounding`, which may round it at random.
//!
//! Nothing here knows YAML, and a formula can reach nothing but its arguments.

mod array;
mod cast;
mod complex;
mod computed;
mod contraction;
mod elementwise;
mod env;
mod error;
mod functions;
mod index;
mod interpreter;
mod iteration;
mod lanes;
mod matmul;
mod operators;
mod scatter;
mod steps;
mod stored;
mod sum;
mod syntax;
#[cfg(test)]
mod tests;
mod ties;
mod uses;
mod value;

use std::cell::RefCell;
use std::collections::HashMap;

use crate::context::Context;
use crate::pysyntax;
use crate::rounding::{Provenance, Sample, Sampler};
use crate::rule::Literal;
use crate::tensor::Tensor;
use array::Array;
pub(crate) use computed::Computed;
use env::Env;
pub(crate) use env::Limits;
pub(crate) use error::{ErrorKind, FormulaError};
use error::{Result, invalid};
pub(crate) use functions::reference;
use interpreter::Interpreter;
pub(crate) use sum::PartialSum;
use sum::Reductions;
use syntax::{Program, StatementKind};
pub(crate) use uses::IntegerUse;
use value::Value;

/// Where a text stands, which decides what it may use beside numpy.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dialect {
    Formula,
    /// Adds `rank` and `broadcast`.
    Constraint,
    /// Adds `rng`.
    TestValues,
}

/// The value of one name that a formula may read.
#[derive(Clone)]
pub(crate) enum Argument<'a> {
    Tensor(Tensor<'a>),
    List(Vec<Tensor<'a>>),
    /// An attribute. An absent input is `Literal::None`.
    Literal(Literal),
    /// A tuple of integers.
    Shape(Vec<u64>),
}

pub(crate) type Arguments<'a> = Vec<(String, Argument<'a>)>;

impl<'a> Argument<'a> {
    pub(crate) fn tensors_mut(&mut self) -> &mut [Tensor<'a>] {
        match self {
            Self::Tensor(tensor) => std::slice::from_mut(tensor),
            Self::List(members) => members,
            Self::Literal(_) | Self::Shape(_) => &mut [],
        }
    }

    pub(crate) fn tensors(&self) -> &[Tensor<'a>] {
        match self {
            Self::Tensor(tensor) => std::slice::from_ref(tensor),
            Self::List(members) => members,
            Self::Literal(_) | Self::Shape(_) => &[],
        }
    }
}

/// How to evaluate.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Settings {
    pub limits: Limits,
    /// Without it, the values are the true ones.
    pub sample: Option<Sample>,
    pub partial_sum: Option<PartialSum>,
    /// For `rng`.
    pub seed: Option<u64>,
    pub variant: Option<Variant>,
}

/// Another way to run a reference, which shows what else a correct kernel may give.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Variant {
    /// A value that is masked away still makes the result NaN unless it is finite, as when a mask is added.
    Leaky,
    /// In its own dtypes, as its user would run it. Only a PyTorch function can.
    Native,
    /// No terms of a gradient cancel, so it gives the size of all that was added up. Only a PyTorch function has those.
    Magnitudes,
    /// Each input that has a gradient is moved by a tiny amount, up or down. Only a PyTorch function has those.
    Nudged { is_up: bool },
}

/// The value of one variable after a formula has run.
#[derive(Clone)]
#[expect(clippy::large_enum_variant, reason = "nearly every output is one tensor")]
pub(crate) enum Output {
    /// It was never assigned, or it is `None`.
    Absent,
    One(Computed),
    List(Vec<Computed>),
}

#[derive(Clone)]
pub(crate) struct Evaluation {
    /// One for each name that was asked for.
    pub outputs: Vec<Output>,
    /// How many terms each of the first few sums and matrix products had.
    pub sum_lengths: Vec<usize>,
    pub operations: u64,
}

impl Evaluation {
    /// Every tensor, with the members of a list in their order.
    pub(crate) fn results(&self) -> impl Iterator<Item = &Computed> {
        self.outputs.iter().flat_map(|output| match output {
            Output::Absent => &[][..],
            Output::One(computed) => std::slice::from_ref(computed),
            Output::List(members) => members,
        })
    }

    pub(crate) fn results_mut(&mut self) -> impl Iterator<Item = &mut Computed> {
        self.outputs.iter_mut().flat_map(|output| match output {
            Output::Absent => &mut [][..],
            Output::One(computed) => std::slice::from_mut(computed),
            Output::List(members) => members,
        })
    }
}

pub(crate) struct Formula {
    program: Program,
}

/// What the value of a last, bare expression is called.
pub(crate) const RESULT: &str = "y";

impl Formula {
    pub(crate) fn parse(text: &str, dialect: Dialect) -> Result<Self> {
        Ok(Self { program: pysyntax::parse(text, "formula", |statements| syntax::lower(statements, dialect))?? })
    }

    pub(crate) fn reads(&self, name: &str) -> bool {
        self.program.read.contains(name)
    }

    /// The names that it reads and never assigns, apart from Python's types.
    pub(crate) fn free_names(&self) -> impl Iterator<Item = &str> {
        let names = self.program.read.iter().map(String::as_str);
        names.filter(|name| !self.assigns(name) && !matches!(*name, "bool" | "int" | "float" | "complex"))
    }

    pub(crate) fn assigns(&self, name: &str) -> bool {
        self.program.assigned.iter().any(|assigned| assigned == name)
    }

    /// The expression at its end, if that has a value. A call that only writes to an array has none.
    fn last_expression(&self) -> Option<&syntax::Expr> {
        let StatementKind::Bare(expr) = &self.program.statements.last()?.0.kind else { return None };
        expr.written_argument().is_none().then_some(expr)
    }

    pub(crate) fn ends_in_expression(&self) -> bool {
        self.last_expression().is_some()
    }

    /// Whether that expression computes something, and does not only name what the lines before it gave.
    pub(crate) fn ends_in_computation(&self) -> bool {
        self.last_expression()
            .is_some_and(|expr| !matches!(expr.kind, syntax::ExprKind::Name(_) | syntax::ExprKind::Tuple(_)))
    }

    /// The name of its result, if no spec names its outputs: `y` for a last expression, or the last variable assigned.
    pub(crate) fn result_name(&self) -> Option<&str> {
        if self.ends_in_expression() { Some(RESULT) } else { self.program.assigned.last().map(String::as_str) }
    }

    /// `result` is the name under which the value of a last expression is found, if it is to be an output.
    /// The flag beside each name in `outputs` says that a Python list there is a list of tensors, and not one array.
    pub(crate) fn evaluate(
        &self,
        context: &Context,
        arguments: &[(String, Argument)],
        (outputs, result): (&[(&str, bool)], Option<&str>),
        settings: &Settings,
    ) -> Result<Evaluation> {
        let mut env = Env::new(context, settings.limits);
        env.sampler = settings.sample.map(Sampler::new);
        env.reductions.partial = settings.partial_sum.clone();
        env.is_leaky = settings.variant == Some(Variant::Leaky);
        env.random = settings.seed.map(|seed| RefCell::new(fastrand::Rng::with_seed(seed)));
        let kept: Vec<&str> = outputs.iter().map(|&(name, _)| name).collect();
        let mut variables = HashMap::new();
        for (name, argument) in arguments.iter().filter(|(name, _)| self.reads(name) || kept.contains(&name.as_str())) {
            variables.insert(name.clone(), load(&env, argument)?);
        }
        let mut interpreter =
            Interpreter { env: &env, variables, overflows_until: self.program.end_of_finiteness_tests };
        if let Some((name, value)) =
            result.zip(interpreter.run(&self.program, &kept)?.filter(|_| self.ends_in_expression()))
        {
            interpreter.variables.insert(name.to_owned(), value);
        }
        let mut take = |&(name, is_list): &(&str, bool)| {
            let computed = |value: Value| {
                let array = value.to_array(&env).map_err(|error| match error.kind {
                    ErrorKind::Invalid => invalid(format!("`{name}` is {}, which is no array", value.describe())),
                    _ => error,
                });
                drop(value);
                Computed::new(&env, array?)
            };
            Ok(match interpreter.variables.remove(name) {
                None | Some(Value::None) => Output::Absent,
                Some(value @ Value::Sequence(_)) if is_list => {
                    Output::List(value.items(&env)?.into_iter().map(computed).collect::<Result<_>>()?)
                }
                Some(value) => Output::One(computed(value)?),
            })
        };
        let outputs = outputs.iter().map(&mut take).collect::<Result<_>>()?;
        Ok(Evaluation { outputs, sum_lengths: env.reductions.lengths.take(), operations: env.operations_done() })
    }

    /// The value of a text that is one expression.
    pub(crate) fn value(
        &self,
        context: &Context,
        arguments: &[(String, Argument)],
        settings: &Settings,
    ) -> Result<Computed> {
        const NAME: &str = "the result";
        match self.evaluate(context, arguments, (&[(NAME, false)], Some(NAME)), settings)?.outputs.pop() {
            Some(Output::One(computed)) => Ok(computed),
            _ => Err(invalid("this must end in an expression that has a value")),
        }
    }
}

fn load(env: &Env, argument: &Argument) -> Result<Value> {
    match argument {
        Argument::Tensor(tensor) => Array::load(env, tensor).map(Value::Array),
        Argument::List(members) => {
            Value::list(members.iter().map(|member| Array::load(env, member)).collect::<Result<Vec<_>>>()?)
        }
        Argument::Literal(literal) => literal_value(env, literal),
        Argument::Shape(shape) => Value::tuple(shape.iter().map(|&length| length as usize)),
    }
}

fn literal_value(env: &Env, literal: &Literal) -> Result<Value> {
    Ok(match literal {
        Literal::None | Literal::Unset(_) | Literal::UnsetList(_) => Value::None,
        Literal::Bool(value) => Value::Bool(*value),
        Literal::Int(value) => Value::Int((*value).into()),
        Literal::Float(value) => {
            // A kernel gets an attribute as a float of its own, so `1 - beta` is no constant to it.
            let held = env.sampler.as_ref().map_or(*value, |sampler| sampler.constant(*value));
            let number = Array::float(env, held)?;
            number.buffer_mut().provenance = Provenance::constant(*value);
            number.into()
        }
        Literal::Text(text) => Value::Text(text.clone()),
        Literal::List(items) => {
            Value::list(items.iter().map(|item| literal_value(env, item)).collect::<Result<Vec<_>>>()?)?
        }
    })
}

/// Two values of the standard normal distribution, by the polar method. `libm` gives the same bits on every machine.
#[inline]
pub(crate) fn normal_pair(random: &mut fastrand::Rng) -> [f64; 2] {
    loop {
        let point = [(); 2].map(|()| 2.0 * random.f64() - 1.0);
        let square = point[0] * point[0] + point[1] * point[1];
        if 0.0 < square && square < 1.0 {
            let factor = (-2.0 * libm::log(square) / square).sqrt();
            return point.map(|own| own * factor);
        }
    }
}

pub(crate) fn standard_normal(random: &mut fastrand::Rng) -> f64 {
    normal_pair(random)[0]
}
