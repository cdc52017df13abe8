//! The kinds of step that a reference reports, and what is remembered of the steps that made a value.

use crate::dtype::Dtype;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Step {
    /// It moves, selects or compares values, or jumps between exact ones as `floor` does.
    Exact,
    /// A cast to a narrower float. A kernel may leave out one to 16 bits.
    Cast,
    Add,
    Subtract,
    /// Any other operation that is rounded once, such as a square root.
    Multiply,
    /// The divisor is the last operand.
    Divide,
    Function,
    /// A function whose relative error grows with the exponent of its result.
    Exponential,
    Logarithm,
    /// A sine or a cosine.
    Periodic,
    /// A function that is usually built on `1 + something`, such as a sigmoid, so that its error has a fixed part.
    Sigmoid,
    /// A sum of this many terms, which [`Loss::add_up`](super::Loss::add_up) gets to see in order.
    Sum(usize),
    /// A sum of up to this many terms that are not at hand in order, such as those of a scatter.
    #[cfg_attr(not(feature = "python"), allow(dead_code, reason = "a formula has the terms of every sum"))]
    Accumulation(usize),
    /// A matrix product or a convolution with this many terms.
    Product(usize),
    /// A step with no rule, over axes of up to this length. It is taken to be backward stable.
    Other(usize),
}

/// Where the values of an array came from, as far as that bears on how they may be rounded.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Provenance {
    /// The least precise of the float inputs and casts that reach it.
    pub narrowest: Option<Dtype>,
    /// It comes from literals alone, so a kernel gets it ready-made.
    pub is_constant: bool,
    /// Some step on the way to it rounds.
    pub is_rounded: bool,
    /// How many steps in a row the reference has kept it in 32 bits or more.
    pub(super) wide_steps: u8,
    pub(super) form: Form,
}

/// The values that a kernel often reaches by other algebra than the reference.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Form {
    Any,
    PowerOfTwo,
    /// A sum of this many terms, or a constant times that.
    Mean(usize),
    Exponential,
    /// A constant plus an exponential.
    SigmoidDivisor,
    /// Its logarithm has been taken, and a backward pass will divide by it.
    #[cfg_attr(not(feature = "python"), allow(dead_code, reason = "a formula has no backward pass"))]
    Logged,
}

impl Provenance {
    /// Values that were made from nothing, such as zeros or indices.
    pub(crate) const EXACT: Self =
        Self { narrowest: None, is_constant: false, is_rounded: false, wide_steps: 0, form: Form::Any };

    pub(crate) fn input(dtype: Dtype) -> Self {
        Self { narrowest: (!dtype.is_integer()).then(|| dtype.part()), ..Self::EXACT }
    }

    pub(crate) fn constant(value: f64) -> Self {
        let form = if value.is_normal() && value.to_bits() << 12 == 0 { Form::PowerOfTwo } else { Form::Any };
        Self { is_constant: true, form, ..Self::EXACT }
    }

    #[cfg(feature = "python")]
    pub(crate) fn logged(self) -> Self {
        Self { form: Form::Logged, ..self }
    }

    /// Of an array that holds values of both.
    pub(crate) fn merge(self, other: Self) -> Self {
        let is_coarser = |left: Dtype, right: Dtype| left.gap(1.0) > right.gap(1.0);
        let both = self.narrowest.into_iter().chain(other.narrowest);
        Self {
            narrowest: both.reduce(|left, right| if is_coarser(left, right) { left } else { right }),
            is_constant: self.is_constant && other.is_constant,
            is_rounded: self.is_rounded || other.is_rounded,
            wide_steps: self.wide_steps.max(other.wide_steps),
            form: Form::Any,
        }
    }

    pub(super) fn has_8_bits(self) -> bool {
        self.narrowest.is_some_and(|dtype| dtype.bits() <= 8)
    }
}

impl Step {
    #[cfg(feature = "python")]
    pub(crate) fn named(name: &str, terms: usize) -> Option<Self> {
        Some(match name {
            "exact" => Self::Exact,
            "cast" => Self::Cast,
            "add" => Self::Add,
            "subtract" => Self::Subtract,
            "multiply" => Self::Multiply,
            "divide" => Self::Divide,
            "function" => Self::Function,
            "exponential" => Self::Exponential,
            "logarithm" => Self::Logarithm,
            "periodic" => Self::Periodic,
            "sigmoid" => Self::Sigmoid,
            "sum" => Self::Sum(terms),
            "accumulation" => Self::Accumulation(terms),
            "product" => Self::Product(terms),
            "other" => Self::Other(terms),
            _ => return None,
        })
    }

    /// Scaling by a power of two loses nothing, and neither does a step whose result is an integer.
    pub(super) fn simplified(self, operands: &[Provenance], dtype: Dtype) -> Self {
        let is_power = |operand: &Provenance| operand.form == Form::PowerOfTwo;
        match (self, operands) {
            _ if dtype.is_integer() => Self::Exact,
            (Self::Multiply, [left, right]) if is_power(left) || is_power(right) => Self::Exact,
            (Self::Divide, [_, divisor]) if is_power(divisor) => Self::Exact,
            _ => self,
        }
    }

    /// The provenance of its result, to which the reference gives this dtype.
    pub(crate) fn provenance(self, operands: &[Provenance], dtype: Dtype) -> Provenance {
        let step = self.simplified(operands, dtype);
        let mut result = operands.iter().copied().reduce(Provenance::merge).unwrap_or(Provenance::EXACT);
        let mut varying = operands.iter().filter(|operand| !operand.is_constant);
        let lone_form = varying.next().filter(|_| varying.next().is_none()).map_or(Form::Any, |operand| operand.form);
        result.form = match (step, lone_form) {
            (Self::Sum(terms), _) | (Self::Exact | Self::Cast | Self::Multiply | Self::Divide, Form::Mean(terms)) => {
                Form::Mean(terms)
            }
            (Self::Exponential, _) => Form::Exponential,
            (Self::Add, Form::Exponential) => Form::SigmoidDivisor,
            _ => Form::Any,
        };
        if step == Self::Exact || result.is_constant {
            return result;
        }
        let starts_anew = dtype.part().bits() < 32 || matches!(step, Self::Product(_));
        result.wide_steps = if starts_anew { 0 } else { result.wide_steps.saturating_add(1) };
        result.narrowest = match step {
            Self::Cast => result.merge(Provenance::input(dtype)).narrowest,
            Self::Product(_) if result.has_8_bits() => Some(Dtype::Bfloat16),
            _ => result.narrowest,
        };
        Provenance { is_rounded: true, ..result }
    }
}
