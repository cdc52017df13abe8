//! What each kind of step may lose. `docs/tolerances.md` gives this table in words.

use std::cell::Cell;

use super::noise::{Grid, Noise, draw, larger, round};
use super::step::Form;
use super::{Precision, Provenance, RoundingModel, Step};
use crate::dtype::Dtype;

/// A value that the reference keeps in float32 for more steps than this is a state or an accumulator. A kernel may not
/// round it to 16 bits any more.
const MAX_NARROWED_STEPS: u8 = 32;

/// Libraries seldom split a shorter product into partial sums. Allowing that would also pass a 16-bit accumulator.
const MIN_SPLIT_TERMS: usize = 384;

/// One run of a reference under random rounding.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Sample {
    pub(super) model: RoundingModel,
    pub(super) number: usize,
}

impl Sample {
    /// The samples from this number on have errors several times too large. They come in pairs of opposite sign.
    pub(super) const FIRST_WIDE: usize = 16;
    /// This one rounds on the real grid, as eager PyTorch would.
    const UNSTRETCHED: usize = 2;

    #[cfg(any(test, fuzzing))]
    pub(crate) fn first(model: RoundingModel) -> Self {
        Self { model, number: 0 }
    }

    pub(crate) fn is_first(self) -> bool {
        self.number == 0
    }

    /// Whether it takes the other way where a kernel has two: the last of tied indices and not the first, and the
    /// operands of a comparison as they are and not as they are stored.
    pub(crate) fn takes_other_choice(self) -> bool {
        self.number % 2 == 1
    }
}

/// Gives each step of one sample its errors.
pub(crate) struct Sampler {
    pub sample: Sample,
    state: Cell<u64>,
}

/// The errors of one step.
#[derive(Clone, Copy)]
pub(crate) struct Loss {
    first_operand: Noise,
    other_operands: Noise,
    result: Noise,
    accumulator: Precision,
    /// It multiplies the error of a sum.
    pessimism: f64,
    /// How much an 8-bit tensor core shrinks its result if the terms have one sign.
    coherent_shrink: f64,
}

impl Sampler {
    pub(crate) fn new(sample: Sample) -> Self {
        let seed = if sample.number < Sample::FIRST_WIDE { sample.number } else { sample.number & !1 };
        Self { sample, state: Cell::new(seed as u64) }
    }

    /// A number that a kernel holds in a register, and the reference in float64.
    pub(crate) fn constant(&self, value: f64) -> f64 {
        let mut values = [value];
        self.with_random(|random| self.rounding(random, self.sample.model.registers(), false)).apply(&mut values);
        values[0]
    }

    /// `dtype` is the one that the reference gives the result. With `is_stored`, the reference really rounds to it.
    /// With `allows_tf32`, the platform is set to round the operands of a float32 product.
    pub(crate) fn loss(
        &self,
        step: Step,
        operands: &[Provenance],
        (dtype, is_stored): (Dtype, bool),
        allows_tf32: bool,
    ) -> Option<Loss> {
        let (model, step) = (self.sample.model, step.simplified(operands, dtype));
        let sources = operands.iter().copied().reduce(Provenance::merge).unwrap_or(Provenance::EXACT);
        if step == Step::Exact || sources.is_constant || step == Step::Cast && dtype.bits() < 16 {
            return None;
        }
        let (registers, own) = (model.registers(), Precision::for_arithmetic_on(dtype));
        let width = match model.working(sources) {
            _ if step == Step::Cast => own,
            declared if model.compute.is_some() => declared,
            working if own.is_narrow() => working.coarser(if is_stored { own } else { working }),
            _ if sources.wide_steps >= MAX_NARROWED_STEPS => registers,
            working => working.coarser(if is_stored { own } else { working }),
        };
        Some(self.with_random(|random| self.table(random, (step, operands, sources), width, allows_tf32)))
    }

    /// `width` is the precision that the result may be rounded to.
    fn table(
        &self,
        random: &mut fastrand::Rng,
        (step, operands, sources): (Step, &[Provenance], Provenance),
        width: Precision,
        allows_tf32: bool,
    ) -> Loss {
        let model = self.sample.model;
        let (accumulator, u) = (model.accumulator(), width.finer(Precision::float32()).unit_roundoff());
        let of_function = 0.6 * model.function_ulps.unwrap_or(4.0) * u;
        let is_fast = width.is_narrow() || model.function_ulps.is_some();
        let of_sum = |terms: usize| accumulator.unit_roundoff() * (terms as f64).sqrt() / 3.0;
        let pessimism = match step {
            Step::Sum(n) | Step::Accumulation(n) | Step::Product(n) if model.is_worst_case => (n as f64 / 4.0).max(1.0),
            // Values that rise along a row make partial sums far larger than the terms and the result.
            Step::Product(n) if model.is_extreme => (n as f64 / 128.0).sqrt().clamp(1.0, 4.0),
            _ => 1.0,
        };
        let (mut first, mut others) = (self.noise(random), self.noise(random));
        let mut result = self.rounding(random, width, step == Step::Cast);
        let (either_way, downward) = ((2.0 * random.f64() - 1.0) * 3f64.sqrt(), -random.f64());
        let mut coherent_shrink = 0.0;

        match step {
            Step::Exact | Step::Cast | Step::Add | Step::Multiply => {}
            Step::Sum(_) => first.common = either_way,
            // Welford's method subtracts a running mean, whose error is another for each element.
            Step::Subtract => {
                if let [_, Provenance { form: Form::Mean(terms), .. }] = operands {
                    first.relative = u * (*terms as f64).sqrt() / 3.0;
                }
            }
            // A quotient of integers is an index or a count, and `floor(3 / 3)` must not be 0.
            Step::Divide if sources.narrowest.is_none() => {}
            Step::Divide => {
                result.relative = u;
                let divisor = if operands.len() == 1 { &mut first } else { &mut others };
                match operands.last().map(|own| own.form) {
                    Some(Form::SigmoidDivisor) => divisor.in_reciprocal = of_function,
                    // A kernel may have saved only the rounded logarithm, and take its exponential.
                    Some(Form::Logged) => divisor.per_exponent = 0.4 * width.unit_roundoff(),
                    _ => {}
                }
            }
            Step::Function | Step::Exponential | Step::Logarithm | Step::Periodic | Step::Sigmoid => {
                (result.relative, result.common) = (of_function, 0.4 * of_function * either_way);
                match step {
                    // `exp2(x * log2(e))` rounds its argument.
                    Step::Exponential => result.per_exponent = 0.4 * u,
                    Step::Periodic if is_fast => (first.relative, result.absolute) = (0.5 * u, of_function),
                    Step::Logarithm if is_fast => result.absolute = of_function,
                    Step::Sigmoid => result.absolute = of_function,
                    _ => {}
                }
            }
            // An error in each term gives the sum an error that goes with the root of their squares.
            Step::Accumulation(terms) | Step::Product(terms) => {
                // Tensor cores truncate, and equal terms all round the same way. Neither error cancels.
                let drift = terms as f64 * accumulator.finer(Precision::float32()).unit_roundoff() / 24.0;
                first.relative = of_sum(terms) * pessimism;
                (result.relative, result.common) = (of_sum(terms), drift * either_way);
                if step == Step::Accumulation(terms) {
                    others.relative = first.relative;
                }
            }
            Step::Other(length) => {
                first = Noise { relative: 2.0 * u, ..self.rounding(random, width, false) };
                (others, result.relative) = (first, u * (2.0 + (length as f64).sqrt() / 2.0));
            }
        }
        // A kernel that computes in a narrow type casts its inputs to it first.
        if let Some(compute) = model.compute.filter(|compute| compute.is_narrow() && !matches!(step, Step::Sum(_))) {
            for (noise, _) in [&mut first, &mut others].into_iter().zip(operands).filter(|(_, own)| !own.is_rounded) {
                noise.grid = self.rounding(random, compute, true).grid;
            }
        }
        if let Step::Product(terms) = step {
            let by_inputs = sources.narrowest.map(Precision::for_arithmetic_on).filter(|own| own.is_narrow());
            let by_platform = allows_tf32.then(Precision::tf32);
            if let Some(mut precision) = model.operands.or(by_inputs).or(by_platform) {
                // A tensor core ignores the low bits of a float32 operand, which doubles the error and shrinks it.
                if precision == Precision::tf32() {
                    precision.format.fraction_bits -= 1;
                    result.common += precision.unit_roundoff() * downward;
                }
                first.grid = self.rounding(random, precision, true).grid;
                others.grid = self.rounding(random, precision, true).grid;
            }
            // Split-K keeps its partial sums in the output's type.
            if width.is_narrow() && terms >= MIN_SPLIT_TERMS {
                first.relative = first.relative.hypot(0.6 * width.unit_roundoff());
            }
            // An 8-bit tensor core cuts each term, and the total after every 32, to 14 bits of that total.
            if operands.iter().take(2).all(|operand| operand.has_8_bits()) {
                let (unit, terms) = (1.0 / 8192.0, terms as f64);
                first.relative = first.relative.hypot(unit * terms.sqrt() / 3.0);
                result.common += unit * (terms / 32.0 + terms.sqrt()) / 8.0 * downward;
                coherent_shrink = unit * terms / 8.0 * downward;
            }
        }
        Loss { first_operand: first, other_operands: others, result, accumulator, pessimism, coherent_shrink }
    }

    fn with_random<T>(&self, work: impl FnOnce(&mut fastrand::Rng) -> T) -> T {
        let mut random = fastrand::Rng::with_seed(self.state.get());
        let result = work(&mut random);
        self.state.set(random.u64(..));
        result
    }

    fn noise(&self, random: &mut fastrand::Rng) -> Noise {
        let Sample { model, number } = self.sample;
        let wide_gain = model.sigmas * 2.0 / 3.0 * if number % 2 == 0 { 1.0 } else { -1.0 };
        Noise {
            gain: if number < Sample::FIRST_WIDE { 1.0 } else { wide_gain },
            key: random.u32(..),
            ..Noise::default()
        }
    }

    fn rounding(&self, random: &mut fastrand::Rng, precision: Precision, has_subnormals: bool) -> Noise {
        let stretch = if self.sample.number == Sample::UNSTRETCHED { 1.0 } else { 1.0 + random.f64() };
        // Hardware may flush subnormal values to zero.
        let least = self.sample.model.registers().finer(Precision::float32()).format.min_normal();
        let flushed = if self.sample.takes_other_choice() { least } else { 0.0 };
        Noise { grid: Some(Grid { precision, stretch, has_subnormals }), flushed, ..self.noise(random) }
    }
}

impl Loss {
    fn of_operand(&self, position: usize) -> Noise {
        if position == 0 { self.first_operand } else { self.other_operands }
    }

    /// It is never true for a [`Step::Sum`].
    pub(crate) fn changes_operand(&self, position: usize) -> bool {
        let noise = self.of_operand(position);
        !Noise { common: 0.0, ..noise }.is_none()
    }

    /// Changes a copy of a float operand, before the step.
    pub(crate) fn change_operand(&mut self, position: usize, values: &mut [f64]) {
        if self.coherent_shrink != 0.0 && position < 2 {
            let (sum, sizes) = values.iter().fold((0.0, 0.0), |(sum, sizes), value| (sum + value, sizes + value.abs()));
            self.coherent_shrink *= (f64::abs(sum) / sizes).max(0.0);
        }
        self.of_operand(position).apply(values);
    }

    /// Changes the result, or any part of it.
    pub(crate) fn change_result(&self, values: &mut [f64]) {
        Noise { common: self.result.common + self.coherent_shrink, ..self.result }.apply(values);
    }

    /// Changes the result of a [`Step::Sum`] of each of `rows` rows of terms, which is its total or every partial sum.
    ///
    /// The error of adding in any order comes from the largest partial sum. Terms that are nearly equal also round the
    /// same way, so they are really added in the accumulator's type, to see how far that drifts.
    pub(crate) fn add_up(&self, rows: usize, terms: &[f64], sums: &mut [f64]) {
        let (unit, is_float32) = (self.accumulator.unit_roundoff(), self.accumulator == Precision::float32());
        let [length, results] = [terms.len(), sums.len()].map(|all| (all / rows.max(1)).max(1));
        for (terms, sums) in terms.chunks(length).zip(sums.chunks_mut(results)) {
            let (mut narrow, mut wide) = (0f32, 0.0);
            match is_float32 {
                true => self.disturb_sums(unit, terms, sums, |term| (narrow += term as f32, narrow.into()).1),
                false => self.disturb_sums(unit, terms, sums, |term| (wide = round(wide + term, unit, 0.0), wide).1),
            }
        }
        self.result.apply(sums);
    }

    /// `accumulate` adds a term in the accumulator's type, and gives the total.
    #[inline(always)]
    fn disturb_sums(&self, unit: f64, terms: &[f64], sums: &mut [f64], mut accumulate: impl FnMut(f64) -> f64) {
        let Noise { gain, key, common, .. } = self.first_operand;
        let (mut total, mut peak, mut squares) = (0.0, 0f64, 0.0);
        // Vector lanes add the even and the odd terms apart, so alternating signs do not cancel.
        let (mut alternate, mut are_whole) = ([0.0; 2], true);
        let first_kept = terms.len().saturating_sub(sums.len());
        for (at, &term) in terms.iter().enumerate() {
            (total, squares, alternate) = (total + term, squares + term * term, [alternate[1], alternate[0] + term]);
            let rounded = accumulate(term);
            peak = larger(peak, larger(f64::abs(total), f64::abs(alternate[1])));
            are_whole &= term == f64::from(term as i32);
            if at < first_kept {
                continue;
            }
            let (sum, count) = (&mut sums[at - first_kept], (at + 1) as f64);
            // A count is exact in any order.
            if !(are_whole && (squares * count).sqrt() * unit < 1.0) {
                let spread = unit * count.sqrt() / 3.0 * (peak * peak + squares).sqrt() * self.pessimism;
                let error = gain * (spread * draw(*sum, key) + 0.7 * (rounded - total) * common);
                *sum += if error.is_finite() { error } else { 0.0 };
            }
        }
    }
}
