//! Gathers the errors of the samples, and tests an output by them.

use rayon::prelude::*;

use super::allowance::Allowances;
use super::noise::{larger, mean_size};
use super::overall::{Element, Figures, has_trend};
use super::ties::Choices;
use super::{Assessment, Bound, NOT_COMPARED, RoundingModel, Values};
use crate::cpu::Cpu;
use crate::diagnostic::Result;
use crate::dtype::Dtype;
use crate::tensor::{Floats, Tensor};

/// The tests of the whole output look at about this many elements.
pub(super) const WATCHED: usize = 1 << 15;
const CHUNK: usize = 1 << 13;
static NO_ROOTS: [f64; CHUNK] = [0.0; CHUNK];

/// The samples so far. Each part of a complex value counts as an element.
pub(super) struct Study<'a> {
    model: RoundingModel,
    truth: &'a Values,
    actual: &'a Tensor<'a>,
    parts: usize,
    pub length: usize,
    /// Every element at a multiple of this is watched.
    stride: usize,
    /// The true values of those, and the output's.
    watched: [Vec<f64>; 2],
    /// Their errors in each sample.
    errors: Vec<Vec<f64>>,
    /// The mean size of the finite true values.
    scale: f64,
    /// Values below this may be 0, since the output has no other subnormal value.
    flushed: f64,
    /// For each element, the root of the sum of its squared errors. It is empty before the first sample. It is
    /// negative if some sample was not finite there, which counts as an error as large as the value.
    roots: Floats,
    /// It turns that into a root mean square.
    per_sample: f64,
    /// The largest error of each, for an integer or once there are wide samples.
    reach: Floats,
    allowance: Floats,
    choices: Option<Choices>,
}

/// The result of judging the output by the samples so far.
#[derive(Default)]
pub(super) struct Look {
    pub outside: u64,
    /// Of the elements that are outside. It is infinite for an unmatched NaN.
    pub largest_miss: f64,
    pub largest_allowance: f64,
    left_out: u64,
    rejects_zeros: bool,
    accepted: Vec<usize>,
    pub figures: Figures,
}

/// `hypot` without its cost. The squares of float64 errors could leave the range.
#[inline(always)]
fn quadrature(left: f64, right: f64) -> f64 {
    let scale = left + right.abs() + f64::MIN_POSITIVE;
    scale * ((left / scale).powi(2) + (right / scale).powi(2)).sqrt()
}

/// Takes the values out, so that they can be written while the rest of the study is read.
fn or_zeros(values: &mut Floats, length: usize) -> Result<Floats> {
    if values.is_empty() { Floats::zeros(length) } else { Ok(std::mem::take(values)) }
}

impl<'a> Study<'a> {
    pub(super) fn new(model: RoundingModel, truth: &'a Values, actual: &'a Tensor<'a>) -> Result<Self> {
        let parts = if truth.tensor.dtype.is_complex() { 2 } else { 1 };
        let length = truth.tensor.len() as usize * parts;
        // A prime reaches every column, whatever the shape.
        let is_prime = |number: &usize| (2..=number.isqrt()).all(|divisor| !number.is_multiple_of(divisor));
        let is_fit = |stride: &usize| *stride == 1 || is_prime(stride) && !length.is_multiple_of(*stride);
        let stride = ((length / WATCHED).max(1)..).find(is_fit).unwrap_or(1);
        let mut study = Self {
            model,
            truth,
            actual,
            parts,
            length,
            stride,
            watched: Default::default(),
            errors: Vec::new(),
            scale: 0.0,
            per_sample: 0.0,
            flushed: 0.0,
            roots: Floats::default(),
            reach: Floats::default(),
            allowance: Floats::zeros(length)?,
            choices: None,
        };
        let watch = |tensor: &Tensor| {
            let in_chunk = |number| {
                study.read(tensor, number, |values| Vec::from_iter(study.watched_in(number).map(|at| values[at])))
            };
            (0..length.div_ceil(CHUNK))
                .into_par_iter()
                .map(in_chunk)
                .collect::<Result<Vec<_>>>()
                .map(|all| all.concat())
        };
        study.watched = [watch(&truth.tensor)?, watch(actual)?];
        study.scale = mean_size(&study.watched[0]);
        let least = model.output.format().filter(|_| model.output.bits() == 16).map_or(0.0, |own| own.min_normal());
        let has_subnormals = least > 0.0 && study.watched[1].iter().any(|own| own.abs() < least && *own != 0.0);
        study.flushed = if truth.provenance.is_rounded && !has_subnormals { least } else { 0.0 };
        if let Some(ranking) = &truth.ranking {
            let (truth, actual) = (truth.tensor.floats_at(0, length)?, actual.floats_at(0, length)?);
            study.choices = Some(Choices::new(ranking, &truth, &actual)?);
        }
        Ok(study)
    }

    /// One chunk of a tensor, as complex as the true values are.
    fn read<T>(&self, tensor: &Tensor, number: usize, visit: impl FnOnce(&[f64]) -> T) -> Result<T> {
        let (start, count) = (number * CHUNK / self.parts, CHUNK.min(self.length - number * CHUNK) / self.parts);
        tensor.with_floats(start as u64, count, |values| match (tensor.dtype.is_complex(), self.parts) {
            (false, 2) => visit(&Vec::from_iter(values.iter().flat_map(|&real| [real, 0.0]))),
            (true, 1) => visit(&Vec::from_iter(values.iter().copied().step_by(2))),
            _ => visit(values),
        })
    }

    fn watched_pairs(&self) -> impl Iterator<Item = (f64, f64)> {
        self.watched[0].iter().copied().zip(self.watched[1].iter().copied())
    }

    fn watched_in(&self, number: usize) -> impl Iterator<Item = usize> + use<> {
        let start = number * CHUNK;
        (start.next_multiple_of(self.stride) - start..CHUNK.min(self.length - start)).step_by(self.stride)
    }

    /// A sample's errors in one chunk, and the true values. An error is not finite where only one side is.
    fn errors_in(&self, sample: &Values, number: usize) -> Result<(Vec<f64>, Vec<f64>)> {
        let [truth, errors] = [self.truth, sample].map(|own| self.read(&own.tensor, number, <[f64]>::to_vec));
        let (truth, mut errors) = (truth?, errors?);
        for (value, &truth) in errors.iter_mut().zip(&truth) {
            *value = if *value == truth || value.is_nan() && truth.is_nan() { 0.0 } else { *value - truth };
        }
        // A value that rounding takes one past the end of its type wraps round. That allows no kernel to wrap.
        if let Some((least, greatest)) = self.truth.tensor.dtype.integer_range().filter(|range| range.1 > 1) {
            let period = (greatest - least + 1) as f64;
            errors
                .iter_mut()
                .filter(|error| error.abs() > 0.9 * period)
                .for_each(|error| *error -= period.copysign(*error));
        }
        Ok((errors, truth))
    }

    pub(super) fn add(&mut self, sample: &Values) -> Result<()> {
        let mut roots = or_zeros(&mut self.roots, self.length)?;
        let add = |(number, roots): (usize, &mut [f64])| {
            let (mut errors, truth) = self.errors_in(sample, number)?;
            for ((root, error), value) in roots.iter_mut().zip(&mut errors).zip(truth) {
                let sign = if error.is_finite() { *root } else { -1.0 };
                *error = if error.is_finite() { *error } else { value };
                *root = quadrature(root.abs(), *error).copysign(sign);
            }
            // A complex product mixes the errors of both parts.
            for parts in roots.chunks_exact_mut(2).filter(|_| self.parts == 2) {
                let mixed = quadrature(parts[0].abs(), parts[1]) * std::f64::consts::FRAC_1_SQRT_2;
                parts.iter_mut().for_each(|part| *part = mixed.copysign(*part));
            }
            Ok(self.watched_in(number).map(|at| errors[at]).collect::<Vec<_>>())
        };
        let errors = roots.par_chunks_mut(CHUNK).enumerate().map(add).collect::<Result<Vec<_>>>()?;
        self.roots = roots;
        self.errors.push(errors.concat());
        self.per_sample = (self.errors.len() as f64).sqrt().recip();
        if let Some((choices, ranking)) = self.choices.as_mut().zip(sample.ranking.as_ref()) {
            choices.add(ranking)?;
        }
        if self.stored().is_integer() { self.add_wide(sample) } else { Ok(()) }
    }

    pub(super) fn largest_error(&self, sample: &Values) -> Result<f64> {
        (0..self.length.div_ceil(CHUNK)).try_fold(0.0, |largest, number| {
            Ok(self.errors_in(sample, number)?.0.iter().map(|own| own.abs().min(f64::INFINITY)).fold(largest, f64::max))
        })
    }

    pub(super) fn add_wide(&mut self, sample: &Values) -> Result<()> {
        let mut reach = or_zeros(&mut self.reach, self.length)?;
        reach.par_chunks_mut(CHUNK).enumerate().try_for_each(|(number, reach)| {
            let (errors, _) = self.errors_in(sample, number)?;
            let pairs = reach.iter_mut().zip(errors).filter(|(_, error)| error.is_finite());
            pairs.for_each(|(reach, error)| *reach = reach.max(error.abs()));
            Result::<()>::Ok(())
        })?;
        self.reach = reach;
        Ok(())
    }

    /// The output's dtype, or the narrower one of the reference's last cast.
    fn stored(&self) -> Dtype {
        let output = self.model.output;
        self.truth.pending_cast.filter(|cast| !output.is_integer() && cast.gap(1.0) > output.gap(1.0)).unwrap_or(output)
    }

    #[inline(always)]
    fn spread(&self, at: usize) -> Option<f64> {
        self.roots.get(at).map(|roots| roots.abs() * self.per_sample)
    }

    fn allowances(&self) -> Allowances {
        let spreads = Vec::from_iter(self.roots.iter().step_by(self.stride).map(|root| root.abs() * self.per_sample));
        Allowances::new((self.model, self.truth.provenance, self.stored()), &self.watched[0], &spreads)
    }

    /// An element counts as outside if it uses more than `share` of the standard errors that are allowed.
    /// With `is_early`, more samples follow if any is outside, so the figures are then left out.
    pub(super) fn look(&mut self, share: f64, is_early: bool) -> Result<Look> {
        let allowances = self.allowances();
        let mut allowance = std::mem::take(&mut self.allowance);
        let chunks = allowance.par_chunks_mut(CHUNK).enumerate();
        let looks: Vec<Look> =
            chunks.map(|(number, out)| self.look_at(number, (&allowances, share), out)).collect::<Result<_>>()?;
        self.allowance = allowance;
        let tied = self.choices.as_ref().map_or(Vec::new(), |choices| choices.accepted(share * self.model.sigmas));
        let rejects_zeros = looks.iter().any(|look| look.rejects_zeros);
        let outside = looks.iter().map(|look| look.outside).sum::<u64>() - tied.len() as u64;
        let (output, zeros) =
            if is_early && outside > 0 { Default::default() } else { self.figures(&allowances, !rejects_zeros) };
        Ok(Look {
            outside,
            largest_miss: looks.iter().map(|look| look.largest_miss).fold(0.0, f64::max),
            largest_allowance: looks.iter().map(|look| look.largest_allowance).fold(0.0, f64::max),
            left_out: looks.iter().map(|look| look.left_out).sum(),
            rejects_zeros: rejects_zeros || zeros.is_some_and(|zeros| self.violation(&zeros).is_some()),
            accepted: looks.into_iter().flat_map(|look| look.accepted).chain(tied).collect(),
            figures: output,
        })
    }

    /// Tests each element of one chunk, and writes its allowance.
    fn look_at(&self, number: usize, limits: (&Allowances, f64), out: &mut [f64]) -> Result<Look> {
        self.read(&self.truth.tensor, number, |truth| {
            self.read(self.actual, number, |actual| {
                let plain = self.look_at_plain(number, limits, (truth, actual), out);
                plain.unwrap_or_else(|| self.look_at_each(number, limits, (truth, actual), out))
            })
        })?
    }

    fn look_at_each(
        &self,
        number: usize,
        (allowances, share): (&Allowances, f64),
        (truth, actual): (&[f64], &[f64]),
        out: &mut [f64],
    ) -> Look {
        let mut look = Look::default();
        for (at, (slot, (&value, &actual))) in (number * CHUNK..).zip(out.iter_mut().zip(truth.iter().zip(actual))) {
            let spread = self.spread(at).unwrap_or(0.0);
            let is_index = self.choices.as_ref().is_some_and(|choices| choices.is_index(at));
            let reach = self.reach.get(at).map_or(0.0, |&reach| allowances.reaching(value, reach));
            let (statistical, plain) = allowances.of(value, spread);
            let allowance = if is_index || !value.is_finite() { 0.0 } else { larger(reach, plain) };
            let is_flushed = actual == 0.0 && value.abs() < self.flushed;
            *slot = if is_flushed { allowance.max(value.abs()) } else { allowance };
            let limit = if is_flushed || is_index { *slot } else { larger(reach, plain - (1.0 - share) * statistical) };
            if actual.to_bits() == NOT_COMPARED.to_bits() {
                *slot = slot.min(f64::MAX);
            } else if !spread.is_finite()
                || !actual.is_finite() && self.roots.get(at).is_some_and(|root| root.is_sign_negative())
            {
                *slot = f64::MAX;
                look.left_out += 1;
                look.accepted.extend((!(actual - value).is_finite()).then_some(at));
            } else {
                let is_hidden = value.abs() <= allowance || value.abs() < self.flushed;
                look.largest_allowance = larger(allowance, look.largest_allowance);
                look.rejects_zeros |= !is_hidden && value.is_finite();
                look.left_out += u64::from(is_hidden && allowance > self.scale && spread > 0.0);
                if (actual - value).abs() <= limit || actual == value || actual.is_nan() && value.is_nan() {
                    continue;
                }
                if allowances.may_overflow_to(value, allowance, actual) {
                    look.accepted.push(at);
                    continue;
                }
                look.outside += 1;
                // Another index may be a tie that later samples accept.
                let miss = if is_index { 0.0 } else { (actual - value).abs().min(f64::INFINITY) };
                look.largest_miss = look.largest_miss.max(miss);
            }
        }
        look
    }

    /// The fast path of that, in vector instructions: for a chunk of finite floats.
    fn look_at_plain(
        &self,
        number: usize,
        (allowances, share): (&Allowances, f64),
        (truth, actual): (&[f64], &[f64]),
        out: &mut [f64],
    ) -> Option<Look> {
        let of = allowances.of_plain().filter(|_| self.choices.is_none() && self.reach.is_empty())?;
        let roots = self.roots.get(number * CHUNK..).filter(|_| !self.roots.is_empty()).unwrap_or(&NO_ROOTS);
        let (per_sample, flushed, scale) = (self.per_sample, self.flushed, self.scale);
        // The largest value of a type with no infinity may stand for an overflow.
        let may_saturate = allowances.stored.part().format().is_some_and(|format| !format.has_infinity);
        let (look, odd) = Cpu::best().run(
            #[inline(always)]
            move || {
                let (mut outside, mut odd, mut shown, mut left_out, mut largest, mut miss) = (0, 0, 0, 0, 0, 0);
                for (slot, ((&value, &actual), root)) in out.iter_mut().zip(truth.iter().zip(actual).zip(roots)) {
                    let (spread, error) = (root.abs() * per_sample, (actual - value).abs());
                    let (statistical, allowance) = of(value, spread);
                    let is_flushed = (actual == 0.0) & (value.abs() < flushed);
                    *slot = if is_flushed { larger(allowance, value.abs()) } else { allowance };
                    let is_outside = (error > allowance - (1.0 - share) * statistical) & !is_flushed;
                    let is_hidden = (value.abs() <= allowance) | (value.abs() < flushed);
                    outside += u64::from(is_outside);
                    odd += u64::from(!(error + allowance).is_finite());
                    shown += u64::from(!is_hidden);
                    left_out += u64::from(is_hidden & (allowance > scale) & (spread > 0.0));
                    // Positive floats have the order of their bits.
                    largest = i64::max(largest, allowance.to_bits() as i64);
                    miss = i64::max(miss, if is_outside { error.to_bits() as i64 } else { 0 });
                }
                let [largest_allowance, largest_miss] = [largest, miss].map(|bits| f64::from_bits(bits as u64));
                (
                    Look {
                        outside,
                        largest_miss,
                        largest_allowance,
                        left_out,
                        rejects_zeros: shown > 0,
                        ..Look::default()
                    },
                    odd,
                )
            },
        );
        (odd == 0 && (look.outside == 0 || !may_saturate)).then_some(look)
    }

    /// The figures of the output, and of an output of zeros if those are wanted.
    fn figures(&self, allowances: &Allowances, wants_zeros: bool) -> (Figures, Option<Figures>) {
        if self.errors.is_empty() {
            return (Figures::of(&[], &[], 0.0), None);
        }
        let element = |(number, (value, actual)): (usize, (f64, f64))| {
            let (at, error) = (number * self.stride, actual - value);
            let spread = self.spread(at).filter(|&spread| spread.is_finite() && (spread > 0.0 || error != 0.0))?;
            let is_index = self.choices.as_ref().is_some_and(|choices| choices.is_index(at));
            let is_flushed = actual == 0.0 && value.abs() < self.flushed;
            // The test of single elements deals with the others.
            (error.abs() <= self.allowance[at] && !is_index && !is_flushed).then_some(())?;
            let standard_error = allowances.standard_error(value, spread).max(allowances.gap(value) / 12f64.sqrt());
            // An element that has crossed a boundary says nothing about the size of the others' errors.
            let has_crossed = error.abs() > allowances.of(value, spread).1;
            let error = if has_crossed { error.clamp(-4.0 * standard_error, 4.0 * standard_error) } else { error };
            let least_error = Some(allowances.stored.part().round(value) - value).filter(|error| error.is_finite());
            Some(Element { number, value, error, least_error: least_error.unwrap_or(0.0), standard_error })
        };
        let mut elements = Vec::with_capacity(self.watched[0].len());
        elements.extend(self.watched_pairs().enumerate().filter_map(element));
        let (registers, working) = (self.model.registers(), self.model.working(self.truth.provenance));
        let slack = match registers.is_narrow() {
            true => registers.unit_roundoff() / 32.0,
            false => 8.0 * registers.unit_roundoff() + working.unit_roundoff() / 32.0,
        };
        let mut output = Figures::of(&elements, &self.errors, slack);
        output.has_trend = self.model.is_guess && has_trend(&elements, &self.errors);
        let of_zeros = || {
            elements.iter_mut().for_each(|element| element.error = -element.value);
            Figures::of(&elements, &self.errors, slack)
        };
        (output, wants_zeros.then(of_zeros))
    }

    fn violation(&self, figures: &Figures) -> Option<String> {
        // One rounding may wipe out values that are hardly above their errors, or make them all far larger.
        let is_drowned = self.model.is_extreme && figures.signal < 2.0;
        let figures = if is_drowned { figures.without_factor() } else { *figures };
        figures.violation(self.model.sigmas / RoundingModel::SIGMAS).filter(|_| !self.model.is_worst_case)
    }

    /// Whether the output is far from the true values: by more than 1/256 of them, and one rounding.
    fn is_inaccurate(&self) -> bool {
        let compared =
            self.watched_pairs().filter(|own| own.0.is_finite() && own.1.to_bits() != NOT_COMPARED.to_bits());
        let (mut errors, mut values) = (0.0, 0.0);
        for (value, actual) in compared {
            let rounding = self.stored().gap(value).unwrap_or(0.0) / 2.0;
            let error = if actual.is_finite() { ((actual - value).abs() - rounding).max(0.0) } else { f64::INFINITY };
            (errors, values) = (errors + (error / self.scale).powi(2), values + (value / self.scale).powi(2));
        }
        self.scale > 0.0 && errors > values / 65536.0
    }

    pub(super) fn finish(mut self, look: Look, tests_the_whole: bool) -> Result<Bound> {
        // A few elements prove little of an output whose others rounding decides.
        let rejects_zeros = look.rejects_zeros && 10 * look.left_out <= 9 * self.length as u64;
        let assessment = Assessment {
            violation: self.violation(&look.figures).filter(|_| tests_the_whole),
            figures: look.figures,
            left_out: look.left_out / self.parts as u64,
            rejects_zeros,
            is_inaccurate: !rejects_zeros && !self.errors.is_empty() && self.is_inaccurate(),
        };
        let (mut golden, width) = (self.truth.tensor.clone(), self.truth.tensor.dtype.width());
        if !look.accepted.is_empty() {
            let mut bytes = golden.bytes_at(0, self.length / self.parts)?;
            for at in look.accepted.into_iter().map(|at| at / self.parts) {
                let mut encoded = Vec::new();
                if golden.dtype.encode(self.actual.values_at(at as u64, 1)?[0], &mut encoded).is_some() {
                    bytes[at * width..][..width].copy_from_slice(&encoded);
                }
            }
            golden = Tensor::from_bytes(&golden.label().to_string_lossy(), golden.dtype, golden.shape.clone(), bytes);
        }
        if self.parts == 2 {
            let joined = self.allowance.chunks(2).map(|parts| parts[0].hypot(parts[1]).min(f64::MAX));
            self.allowance = Floats::Heap(joined.collect());
        }
        let allowance = self.allowance.into_tensor("the derived bound", Dtype::Float64, golden.shape.clone());
        Ok(Bound { golden, allowance, assessment })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rounding::{Provenance, Step};

    #[test]
    fn the_fast_path_agrees_wherever_it_answers() {
        let (mut random, mut answered) = (fastrand::Rng::with_seed(0), 0);
        for round in 0..600 {
            let dtype = [Dtype::Float16, Dtype::Bfloat16, Dtype::Float32][round % 3];
            let scale = [1.0, 1e-4, 300.0][random.usize(..3)];
            let mut truth: Vec<f64> = (0..37).map(|_| scale * (random.f64() - 0.5)).collect();
            let mut actual: Vec<f64> = truth.iter().map(|&value| dtype.round(value)).collect();
            let odd = [0.0, f64::NAN, f64::INFINITY, 1.01 * truth[0]][random.usize(..4)];
            [&mut truth, &mut actual].into_iter().filter(|_| random.u8(..4) == 0).for_each(|values| values[0] = odd);
            let values = |floats: &[f64]| Values {
                tensor: Tensor::of_floats("truth", Dtype::Float64, vec![37], floats).unwrap(),
                pending_cast: None,
                provenance: Step::Multiply.provenance(&[Provenance::input(dtype)], dtype),
                ranking: None,
            };
            let (true_values, output) = (values(&truth), values(&actual).tensor);
            let mut study = Study::new(RoundingModel::for_output(dtype), &true_values, &output).unwrap();
            for _ in 0..round % 2 {
                let moved = truth.iter().map(|value| value + scale * dtype.gap(1.0).unwrap() * random.f64());
                study.add(&values(&moved.collect::<Vec<_>>())).unwrap();
            }
            let (allowances, mut fast, mut slow) = (study.allowances(), [0.0; 37], [0.0; 37]);
            let Some(look) = study.look_at_plain(0, (&allowances, 0.5), (&truth, &actual), &mut fast) else { continue };
            let each = study.look_at_each(0, (&allowances, 0.5), (&truth, &actual), &mut slow);
            let facts = |own: Look| {
                (own.outside, own.largest_miss, own.largest_allowance, own.left_out, own.rejects_zeros, own.accepted)
            };
            assert_eq!((facts(look), fast), (facts(each), slow), "round {round}");
            answered += 1;
        }
        assert!((200..590).contains(&answered), "{answered}");
    }
}
