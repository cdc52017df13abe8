//! Applies a function to each element, and carries the errors through it.
//!
//! No function states its slope. The slope is measured, by evaluating the function at both ends of the range in
//! which a kernel's operand may lie. That also covers kinks, jumps and poles, where a slope would say nothing.

use std::f64::consts::LN_2;

use super::array::*;
use super::env::Env;
use super::error::Result;
use super::rounding::{Errors, Precision, Provenance, RoundingModel};
use crate::dtype::{Dtype, Scalar};

/// How an operation rounds its own result.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Rounding {
    /// It only moves or selects bits, as `abs` and `maximum` do.
    None,
    /// It jumps between exact values, as `floor` and comparisons do.
    Step,
    /// A cast to 16 bits, which a kernel may make or leave out.
    OptionalStep,
    Sum,
    Product,
    /// Division and roots, which hardware may build from an approximate reciprocal.
    Quotient,
    Function,
    /// A sine or a cosine.
    Periodic,
    /// Its relative error grows with the exponent of its result.
    Exponential,
    /// It is usually computed as the logarithm of 1 plus something, so its error has a fixed part.
    LogOfSum,
}

/// `f64` is the fast case. `Scalar` serves integers and complex values too.
pub(super) trait Number: Copy {
    fn load(chunk: &Chunk, at: usize) -> Self;
    fn scalar(self) -> Scalar;
    fn magnitude(self) -> f64;
    fn distance(self, other: Self) -> f64;
    /// This value moved by `distance` in one of up to four directions, or `None` past the last.
    fn moved(self, dtype: Dtype, distance: f64, direction: usize) -> Option<Self>;
}

impl Number for f64 {
    #[inline(always)]
    fn load(chunk: &Chunk, at: usize) -> Self {
        chunk.planes[REAL][at]
    }

    #[inline(always)]
    fn scalar(self) -> Scalar {
        Scalar::Float(self)
    }

    #[inline(always)]
    fn magnitude(self) -> f64 {
        self.abs()
    }

    #[inline(always)]
    fn distance(self, other: Self) -> f64 {
        (self - other).abs()
    }

    #[inline(always)]
    fn moved(self, _: Dtype, distance: f64, direction: usize) -> Option<Self> {
        [self - distance, self + distance].get(direction).copied()
    }
}

impl Number for Scalar {
    #[inline(always)]
    fn load(chunk: &Chunk, at: usize) -> Self {
        chunk.get(at)
    }

    #[inline(always)]
    fn scalar(self) -> Scalar {
        self
    }

    fn magnitude(self) -> f64 {
        self.to_f64().abs()
    }

    fn distance(self, other: Self) -> f64 {
        match (self, other, self.parts(), other.parts()) {
            (Self::Int(left), Self::Int(right), ..) => (left - right).abs() as f64,
            (.., left, right) => Self::Complex(left.0 - right.0, left.1 - right.1).to_f64(),
        }
    }

    fn moved(self, dtype: Dtype, distance: f64, direction: usize) -> Option<Self> {
        let step = if direction.is_multiple_of(2) { -distance } else { distance };
        Some(match (self, direction) {
            (Self::Int(value), 0 | 1) => {
                let (least, greatest) = dtype.integer_range()?;
                Self::Int(value.saturating_add(step.round() as i128).clamp(least, greatest))
            }
            (Self::Float(value), 0 | 1) => Self::Float(value + step),
            (Self::Complex(real, imaginary), 0 | 1) => Self::Complex(real + step, imaginary),
            (Self::Complex(real, imaginary), 2 | 3) => Self::Complex(real, imaginary + step),
            _ => return None,
        })
    }
}

/// One operand of one element.
#[derive(Clone, Copy)]
struct Uncertain<N> {
    value: N,
    errors: Errors,
    dtype: Dtype,
}

impl<N: Number> Uncertain<N> {
    /// Visits the other values that a kernel may hold in its place.
    #[inline(always)]
    fn for_each_alternative(self, model: RoundingModel, mut visit: impl FnMut(N)) {
        let (spread, size) = (model.sigmas * self.errors.total(), self.value.magnitude());
        for direction in 0..4 {
            let Some(end) = self.value.moved(self.dtype, spread, direction) else { break };
            visit(end);
            // Zero may lie in between, and a value past the compute type's range is infinite in the kernel.
            if size <= spread || size > model.compute.format.max {
                let distance = if size <= spread { size } else { f64::INFINITY };
                let is_outward = end.magnitude() > size;
                self.value
                    .moved(self.dtype, distance, direction)
                    .filter(|_| size <= spread || is_outward)
                    .into_iter()
                    .for_each(&mut visit);
            }
        }
    }
}

/// The operation and its operands, as `estimate` needs them.
#[derive(Clone, Copy)]
struct Operation<F> {
    function: F,
    rounding: Rounding,
    model: RoundingModel,
    is_comparison: bool,
}

impl<F> Operation<F> {
    #[inline(always)]
    fn estimate<N: Number>(&self, a: Uncertain<N>, b: Uncertain<N>, result: N) -> Errors
    where
        F: Fn(N, N) -> N,
    {
        let (model, size) = (self.model, result.magnitude());
        // A NaN or an infinity must be matched exactly.
        if !size.is_finite() {
            return Errors::default();
        }
        if matches!(self.rounding, Rounding::Step | Rounding::OptionalStep) {
            return Errors { own: 0.0, shared: self.jump(a, b, result) / model.sigmas };
        }
        let mut errors = Errors::default();
        let mut carry = |operand: Uncertain<N>, is_first: bool| {
            if operand.errors.total() == 0.0 {
                return;
            }
            let mut change = 0f64;
            operand.for_each_alternative(
                model,
                #[inline(always)]
                |other| {
                    let moved =
                        if is_first { (self.function)(other, b.value) } else { (self.function)(a.value, other) };
                    let (distance, is_overflow) = (moved.distance(result), other.magnitude() == f64::INFINITY);
                    // An overflow is excused only where the result comes back into range, as in `1 / exp(x)`.
                    if distance > change && !(is_overflow && operand.errors.total().is_finite() && distance > 1e-30) {
                        change = distance;
                    }
                },
            );
            // The ends of a wide range of angles may give the same value, and hide the peak between them.
            let spread = model.sigmas * operand.errors.total();
            if self.rounding == Rounding::Periodic && spread > 1.0 {
                change = change.max(spread.min(2.0));
            }
            let error = change / model.sigmas;
            let own_share =
                if operand.errors.shared == 0.0 { 1.0 } else { (operand.errors.own / operand.errors.total()).max(0.0) };
            errors.own += if own_share > 0.0 { error * own_share } else { 0.0 };
            errors.shared += if own_share < 1.0 { error * (1.0 - own_share) } else { 0.0 };
        };
        carry(a, true);
        carry(b, false);
        let function = 2.0 * model.function_ulps;
        let scale = match self.rounding {
            Rounding::None | Rounding::Step | Rounding::OptionalStep => return errors,
            Rounding::Sum => a.value.magnitude() + b.value.magnitude(),
            Rounding::Product => size,
            Rounding::Quotient => 4.0 * size,
            Rounding::Function | Rounding::Periodic => function * size,
            Rounding::Exponential => (function + 2.0 * LN_2 * exponent_of(size).abs()) * size,
            Rounding::LogOfSum => function * (size + 1.0),
        };
        // Hardware may flush a subnormal result or operand to zero.
        let least = model.compute.format.min_normal();
        let is_subnormal = |operand: N| operand.magnitude() < least && operand.magnitude() > 0.0;
        if size < least && size > 0.0
            || (is_subnormal(a.value) || is_subnormal(b.value)) && self.rounding == Rounding::Product
        {
            errors.own += size / model.sigmas;
        }
        model.add_rounding(errors, model.compute.unit_roundoff() * if scale > least { scale } else { least })
    }

    /// How far the result of a step function can jump, over every pair of values that the operands may have.
    fn jump<N: Number>(&self, a: Uncertain<N>, b: Uncertain<N>, result: N) -> f64
    where
        F: Fn(N, N) -> N,
    {
        let (model, mut jump) = (self.model, 0f64);
        let mut try_pair = |a: N, b: N| {
            let distance = (self.function)(a, b).distance(result);
            jump = if distance.is_finite() { jump.max(distance) } else { jump };
        };
        let mut try_first = |first: N| {
            try_pair(first, b.value);
            if b.errors.total() > 0.0 {
                b.for_each_alternative(model, |second| try_pair(first, second));
            }
        };
        let spread = model.sigmas * (a.errors.total() + b.errors.total());
        // Two computed values that agree in all 64 bits are one value, as in `x >= x.max()`, and move together.
        let are_one_value =
            self.is_comparison && a.errors.total().min(b.errors.total()) > 0.0 && a.value.distance(b.value) == 0.0;
        if spread > 0.0 && !are_one_value {
            try_first(a.value);
            a.for_each_alternative(model, &mut try_first);
            // The ends of two ranges that overlap would not show that the values may be equal.
            if a.value.distance(b.value) <= spread {
                try_pair(a.value, a.value);
            }
        }
        match self.rounding {
            _ if !spread.is_finite() => f64::INFINITY,
            Rounding::OptionalStep => jump.max(a.value.distance(result) + spread),
            _ => jump,
        }
    }
}

/// About the logarithm to base 2, and 0 for zero.
#[inline(always)]
fn exponent_of(size: f64) -> f64 {
    if size == 0.0 { 0.0 } else { ((size.to_bits() >> 52) as i32 - 1023).into() }
}

/// Applies a function of one or two operands, which broadcast. A function of one ignores its second argument.
pub(super) fn map<N: Number>(
    env: &Env,
    operands: &[&Array],
    dtype: Dtype,
    rounding: Rounding,
    function: impl Fn(N, N) -> N + Copy + Sync,
) -> Result<Array> {
    let shape = broadcast_shapes(operands.iter().map(|operand| operand.shape()))?;
    let spread = |operand: &&Array| Ok(operand.broadcast_to(env, &shape)?.snapshot());
    let sources = operands.iter().map(spread).collect::<Result<Vec<_>>>()?;
    let provenance = operands.iter().map(|operand| operand.provenance()).reduce(Provenance::merge);
    let provenance = provenance.unwrap_or(Provenance::EXACT);

    let is_step = matches!(rounding, Rounding::Step | Rounding::OptionalStep);
    let any_has = |plane| sources.iter().any(|source| source.has(plane));
    let has_errors = any_has(OWN) || any_has(SHARED);
    let model = env.rounding.filter(|_| !provenance.is_constant);
    let rounds = !is_step && rounding != Rounding::None;
    let (own, shared) = match model {
        None => (false, false),
        Some(_) if is_step => (false, has_errors || rounding == Rounding::OptionalStep),
        Some(model) if model.is_worst_case => (false, has_errors || rounds),
        Some(_) => (any_has(OWN) || rounds, any_has(SHARED)),
    };
    let operation = model.filter(|_| own || shared).map(|model| Operation {
        function,
        rounding,
        model,
        is_comparison: dtype == Dtype::Bool,
    });
    let is_dyadic: Vec<bool> = operands.iter().map(|operand| is_step && operand.provenance().is_dyadic).collect();

    let size = size_of_shape(&shape);
    let planes = produce(env, (size, CHUNK), planes_for(dtype, own, shared), &|start, out, [first, second, _]| {
        let count = out[REAL].len();
        let a = sources[0].read(start, count, first);
        let unused = Chunk { planes: [a.planes[REAL], a.planes[IMAG], &[], &[], &[]], ..a };
        let b = sources.get(1).map_or(unused, |source| source.read(start, count, second));
        let Some(operation) = &operation else {
            return (0..count).for_each(|at| store(out, at, function(N::load(&a, at), N::load(&b, at)).scalar()));
        };
        let operand = |chunk: &Chunk, number: usize, at| {
            let value = N::load(chunk, at);
            let fits = || matches!(value.scalar(), Scalar::Float(real) if operation.model.compute.round(real) == real);
            let is_exact = is_step && is_dyadic.get(number) == Some(&true) && fits();
            Uncertain { value, errors: if is_exact { Errors::default() } else { chunk.errors(at) }, dtype: chunk.dtype }
        };
        for at in 0..count {
            let (a, b) = (operand(&a, 0, at), operand(&b, 1, at));
            let result = function(a.value, b.value);
            store(out, at, result.scalar());
            store_errors(out, at, operation.estimate(a, b, result));
        }
    })?;
    let stays_dyadic = match rounding {
        Rounding::None | Rounding::Sum | Rounding::Product => true,
        // A quotient of integers is an index or a count, and `floor(3 / 3)` must not be 0.
        Rounding::Quotient => operands.get(1).is_some_and(|divisor| {
            is_power_of_two(divisor) || provenance.widest_input.is_none() && !provenance.is_constant
        }),
        _ => is_step && !shared,
    };
    let provenance = if stays_dyadic { provenance } else { provenance.inexact() };
    let is_row_major = operands.iter().all(|operand| operand.is_row_major_in_numpy());
    Ok(Array::new(dtype, shape, planes, provenance)?.in_row_major_order(is_row_major).scalar_if_no_axes())
}

fn is_power_of_two(divisor: &Array) -> bool {
    divisor.provenance().is_constant && divisor.item().is_ok_and(|value| value.to_f64().to_bits() << 12 == 0)
}

/// Takes each element from `a` where the bool `condition` is true, and from `b` elsewhere. Both have one dtype.
pub(super) fn select(env: &Env, condition: &Array, a: &Array, b: &Array) -> Result<Array> {
    let shape = broadcast_shapes([condition.shape(), a.shape(), b.shape()])?;
    let spread = |operand: &Array| operand.broadcast_to(env, &shape).map(|spread| spread.snapshot());
    let sources = [spread(condition)?, spread(a)?, spread(b)?];
    let any_has = |plane| a.has(plane) || b.has(plane);
    let wanted = planes_for(a.dtype, any_has(OWN), any_has(SHARED) || condition.has_errors());
    let sigmas = env.rounding.map_or(1.0, |model| model.sigmas);
    let planes = produce(env, (size_of_shape(&shape), CHUNK), wanted, &|start, out, [first, second, third]| {
        let count = out[REAL].len();
        let condition = sources[0].read(start, count, first);
        let (a, b) = (sources[1].read(start, count, second), sources[2].read(start, count, third));
        for at in 0..count {
            let (taken, other) = if condition.planes[REAL][at].to_bits() != 0 { (&a, &b) } else { (&b, &a) };
            store(out, at, taken.get(at));
            let is_undecided = condition.errors(at).total() > 0.0;
            store_errors(out, at, if is_undecided { covering(taken, other, at, sigmas) } else { taken.errors(at) });
        }
    })?;
    let provenance = Provenance { is_constant: false, ..a.provenance().merge(b.provenance()) };
    Array::new(a.dtype, shape, planes, if condition.has_errors() { provenance.inexact() } else { provenance })
}

/// The errors of `taken`, widened until they reach `other`.
fn covering(taken: &Chunk, other: &Chunk, at: usize, sigmas: f64) -> Errors {
    let errors = taken.errors(at);
    let needed = taken.get(at).distance(other.get(at)) / sigmas + other.errors(at).total();
    let missing = if needed.is_finite() { (needed - errors.total()).max(0.0) } else { 0.0 };
    Errors { shared: errors.shared + missing, ..errors }
}

/// A Python float that a kernel may hold either as it is or rounded to this precision.
pub(super) fn possibly_rounded(env: &Env, constant: &Array, precision: Precision) -> Result<Array> {
    let value = constant.item()?.to_f64();
    let rounded = precision.round(value);
    if env.rounding.is_none() || rounded == value || !rounded.is_finite() {
        return Ok(constant.clone());
    }
    // Twice as far, so that the rounded value lies inside the range and not at its very end.
    let either = allowing(env, constant, &Array::float(env, 2.0 * rounded - value)?)?;
    either.buffer_mut().provenance.is_constant = false;
    Ok(either.with_form(Form::Python))
}

/// `array`, with errors that also allow `other`, which has the same shape and dtype.
pub(super) fn allowing(env: &Env, array: &Array, other: &Array) -> Result<Array> {
    let Some(model) = env.rounding else { return Ok(array.clone()) };
    let (taken, other) = (array.snapshot(), other.snapshot());
    let wanted = planes_for(array.dtype, array.has(OWN), true);
    let planes = produce(env, (array.size(), CHUNK), wanted, &|start, out, [first, second, _]| {
        let count = out[REAL].len();
        let (taken, other) = (taken.read(start, count, first), other.read(start, count, second));
        for at in 0..count {
            store(out, at, taken.get(at));
            store_errors(out, at, covering(&taken, &other, at, model.sigmas));
        }
    })?;
    Array::new(array.dtype, array.shape().to_vec(), planes, array.provenance().inexact())
}
