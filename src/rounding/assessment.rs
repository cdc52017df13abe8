//! Draws samples of a reference until it is clear whether rounding explains the errors of an output.
//!
//! Most outputs are the true values rounded once, and need no sample. Others pass after a few, by stricter limits than
//! the last. Only an output that is close to a limit, or past it, gets them all.

use rayon::prelude::*;

use super::allowance::Allowances;
use super::noise::larger;
use super::overall::{Element, Figures, has_trend};
use super::ties::Choices;
use super::{Provenance, Ranking, RoundingModel, Sample};
use crate::diagnostic::Result;
use crate::dtype::Dtype;
use crate::tensor::{Floats, Tensor};

/// How many samples there are at each look, and the share of `sigmas` that is allowed then.
const STAGES: [(usize, f64); 5] = [(0, 1.0 / 6.0), (1, 1.0 / 3.0), (2, 0.5), (6, 0.5), (Sample::FIRST_WIDE, 1.0)];
/// An error is gross if it is this many times what rounding does to any element.
const GROSS: f64 = 2.0;
/// The tests of the whole output look at about this many elements.
const WATCHED: usize = 1 << 15;
const CHUNK: usize = 1 << 13;

/// In a float64 output, it stands for an element that lies outside the compared region.
pub(crate) const NOT_COMPARED: f64 = f64::from_bits(0x7ff8_5a5a_5a5a_5a5a);

/// One result of one run of a reference.
#[derive(Clone)]
pub(crate) struct Values {
    /// float64, complex128 or integers.
    pub tensor: Tensor<'static>,
    /// The last step is a cast to this narrow float, which has not been applied.
    pub pending_cast: Option<Dtype>,
    pub provenance: Provenance,
    pub ranking: Option<Ranking>,
}

/// What each element of an output is judged against.
pub(crate) struct Bound {
    /// The true values, with the output's own where it has made another choice that is just as right.
    pub golden: Tensor<'static>,
    /// float64: the error that each element may have.
    pub allowance: Tensor<'static>,
    pub assessment: Assessment,
}

/// What is known of an output beside the errors of single elements.
#[derive(Debug, Clone, Default)]
pub(crate) struct Assessment {
    /// Which test of the whole output it fails.
    pub violation: Option<String>,
    pub figures: Figures,
    /// The elements that rounding decides, so that they are not tested.
    pub left_out: u64,
    rejects_zeros: bool,
    is_inaccurate: bool,
}

impl Assessment {
    /// Zeros would pass too, and the output is not close to the true values.
    pub(crate) fn proves_nothing(&self) -> bool {
        !self.rejects_zeros && self.is_inaccurate
    }

    /// For two parts of one output.
    pub(crate) fn merge(self, other: Self) -> Self {
        Self {
            violation: self.violation.or(other.violation),
            figures: if other.figures.typical > self.figures.typical { other.figures } else { self.figures },
            left_out: self.left_out + other.left_out,
            rejects_zeros: self.rejects_zeros || other.rejects_zeros,
            is_inaccurate: self.is_inaccurate || other.is_inaccurate,
        }
    }
}

/// `actual` can be read at random, and has an element for each true value. `run` gives `None` if the reference fails
/// under that sample's rounding. With `is_hasty`, a gross error fails early. On rare occasions all the samples would have
/// explained it, so this is only for a kernel that has failed with all of them.
pub(crate) fn assess(
    (model, is_hasty): (RoundingModel, bool),
    truth: &Values,
    actual: &Tensor,
    mut run: impl FnMut(Sample) -> Result<Option<Values>>,
) -> Result<Bound> {
    let mut run = |number| {
        let fits = |sample: &Values| sample.tensor.shape == truth.tensor.shape;
        run(Sample { model, number }).map(|sample| sample.filter(fits))
    };
    let (mut study, mut drawn) = (Study::new(model, truth, actual)?, 0);
    for (count, share) in STAGES {
        for number in drawn..count {
            run(number)?.map_or(Ok(()), |sample| study.add(&sample))?;
        }
        drawn = count;
        let look = study.look(share)?;
        let (is_last, outside) = (count == Sample::FIRST_WIDE, look.outside as f64 / study.length as f64);
        let is_plain = look.outside == 0 && (count == 0 || look.figures.are_plainly_usual()) && !model.is_guess;
        if is_plain || is_last && (look.outside == 0 || model.is_guess) {
            return study.finish(look, !is_plain);
        }
        // More samples of a large output take long, and cannot save one that is wrong nearly everywhere.
        let is_hopeless = match model.is_guess {
            true => outside > 0.1 || look.figures.typical < 0.03,
            false => outside > 0.5 && study.length > 2 * WATCHED,
        };
        let mut is_gross = is_hasty && count == 2 && look.largest_miss > GROSS * look.largest_allowance;
        // Wide samples show the jumps, such as those of a cast to integers, that these two may have missed.
        for number in (Sample::FIRST_WIDE..).take(4) {
            if let Some(sample) = if is_gross { run(number)? } else { None } {
                is_gross = look.largest_miss > GROSS * study.largest_error(&sample)?;
            }
        }
        if count > 1 && is_hopeless || is_gross {
            let look = study.look(1.0)?;
            return study.finish(look, true);
        }
    }
    // A value near a kink or a boundary may cross it in a kernel, although it did so in no sample.
    for number in drawn..2 * drawn {
        run(number)?.map_or(Ok(()), |sample| study.add_wide(&sample))?;
    }
    let look = study.look(1.0)?;
    study.finish(look, true)
}

/// The samples so far. Each part of a complex value counts as an element.
struct Study<'a> {
    model: RoundingModel,
    truth: &'a Values,
    actual: &'a Tensor<'a>,
    parts: usize,
    length: usize,
    /// Every element at a multiple of this is watched.
    stride: usize,
    /// The true value and the output's, for each of those.
    watched: Vec<(f64, f64)>,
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
struct Look {
    outside: u64,
    /// Of the elements that are outside. It is infinite for an unmatched NaN.
    largest_miss: f64,
    largest_allowance: f64,
    left_out: u64,
    rejects_zeros: bool,
    accepted: Vec<usize>,
    figures: Figures,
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
    fn new(model: RoundingModel, truth: &'a Values, actual: &'a Tensor<'a>) -> Result<Self> {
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
            watched: Vec::new(),
            errors: Vec::new(),
            scale: 0.0,
            per_sample: 0.0,
            flushed: 0.0,
            roots: Floats::default(),
            reach: Floats::default(),
            allowance: Floats::zeros(length)?,
            choices: None,
        };
        let watch = |number: usize| {
            let (truth, actual) = (study.read(&truth.tensor, number)?, study.read(actual, number)?);
            Ok(study.watched_in(number).map(|at| (truth[at], actual[at])).collect::<Vec<_>>())
        };
        study.watched = (0..length.div_ceil(CHUNK)).into_par_iter().map(watch).collect::<Result<Vec<_>>>()?.concat();
        let count = study.watched.len() as f64;
        study.scale = study.watched.iter().map(|own| own.0.abs() / count).filter(|size| size.is_finite()).sum();
        let least = model.output.format().filter(|_| model.output.bits() == 16).map_or(0.0, |own| own.min_normal());
        let has_subnormals = study.watched.iter().any(|own| own.1 != 0.0 && own.1.abs() < least);
        study.flushed = if truth.provenance.is_rounded && !has_subnormals { least } else { 0.0 };
        if let Some(ranking) = &truth.ranking {
            let (truth, actual) = (truth.tensor.floats_at(0, length)?, actual.floats_at(0, length)?);
            study.choices = Some(Choices::new(ranking, &truth, &actual)?);
        }
        Ok(study)
    }

    /// One chunk of a tensor, as complex as the true values are.
    fn read(&self, tensor: &Tensor, number: usize) -> Result<Vec<f64>> {
        let start = number * CHUNK;
        let values = tensor.floats_at((start / self.parts) as u64, CHUNK.min(self.length - start) / self.parts)?;
        Ok(match (tensor.dtype.is_complex(), self.parts) {
            (false, 2) => values.into_iter().flat_map(|real| [real, 0.0]).collect(),
            (true, 1) => values.into_iter().step_by(2).collect(),
            _ => values,
        })
    }

    fn watched_in(&self, number: usize) -> impl Iterator<Item = usize> + use<> {
        let start = number * CHUNK;
        (start.next_multiple_of(self.stride) - start..CHUNK.min(self.length - start)).step_by(self.stride)
    }

    /// A sample's errors in one chunk, and the true values. An error is not finite where only one side is.
    fn errors_in(&self, sample: &Values, number: usize) -> Result<(Vec<f64>, Vec<f64>)> {
        let (truth, mut errors) = (self.read(&self.truth.tensor, number)?, self.read(&sample.tensor, number)?);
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

    fn add(&mut self, sample: &Values) -> Result<()> {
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

    fn largest_error(&self, sample: &Values) -> Result<f64> {
        (0..self.length.div_ceil(CHUNK)).try_fold(0.0, |largest, number| {
            Ok(self.errors_in(sample, number)?.0.iter().map(|own| own.abs().min(f64::INFINITY)).fold(largest, f64::max))
        })
    }

    fn add_wide(&mut self, sample: &Values) -> Result<()> {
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

    /// An element counts as outside if it uses more than `share` of the standard errors that are allowed.
    fn look(&mut self, share: f64) -> Result<Look> {
        let watched = self.watched.iter().enumerate().map(|(number, own)| (own.0, self.spread(number * self.stride)));
        let allowances = Allowances::new((self.model, self.truth.provenance, self.stored()), watched);
        let mut allowance = std::mem::take(&mut self.allowance);
        let chunks = allowance.par_chunks_mut(CHUNK).enumerate();
        let looks: Vec<Look> =
            chunks.map(|(number, out)| self.look_at(number, (&allowances, share), out)).collect::<Result<_>>()?;
        self.allowance = allowance;
        let tied = self.choices.as_ref().map_or(Vec::new(), |choices| choices.accepted(share * self.model.sigmas));
        let rejects_zeros = looks.iter().any(|look| look.rejects_zeros);
        let (output, zeros) = self.figures(&allowances, !rejects_zeros);
        Ok(Look {
            outside: looks.iter().map(|look| look.outside).sum::<u64>() - tied.len() as u64,
            largest_miss: looks.iter().map(|look| look.largest_miss).fold(0.0, f64::max),
            largest_allowance: looks.iter().map(|look| look.largest_allowance).fold(0.0, f64::max),
            left_out: looks.iter().map(|look| look.left_out).sum(),
            rejects_zeros: rejects_zeros || zeros.is_some_and(|zeros| self.violation(&zeros).is_some()),
            accepted: looks.into_iter().flat_map(|look| look.accepted).chain(tied).collect(),
            figures: output,
        })
    }

    /// Tests each element of one chunk, and writes its allowance.
    fn look_at(&self, number: usize, (allowances, share): (&Allowances, f64), out: &mut [f64]) -> Result<Look> {
        let (truth, actual) = (self.read(&self.truth.tensor, number)?, self.read(self.actual, number)?);
        let mut look = Look::default();
        for (at, (slot, (value, actual))) in (number * CHUNK..).zip(out.iter_mut().zip(truth.into_iter().zip(actual))) {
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
        Ok(look)
    }

    /// The figures of the output, and of an output of zeros if those are wanted.
    fn figures(&self, allowances: &Allowances, wants_zeros: bool) -> (Figures, Option<Figures>) {
        if self.errors.is_empty() {
            return (Figures::of(&[], &[], 0.0), None);
        }
        let element = |(number, &(value, actual)): (usize, &(f64, f64))| {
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
        let mut elements: Vec<Element> = self.watched.iter().enumerate().filter_map(element).collect();
        let (registers, working) = (self.model.registers(), self.model.working(self.truth.provenance));
        let slack = match registers.is_narrow() {
            true => registers.unit_roundoff() / 32.0,
            false => 8.0 * registers.unit_roundoff() + working.unit_roundoff() / 32.0,
        };
        let mut output = Figures::of(&elements, &self.errors, slack);
        output.has_trend = self.model.is_guess && has_trend(&elements, &self.errors);
        elements.iter_mut().for_each(|element| element.error = -element.value);
        (output, wants_zeros.then(|| Figures::of(&elements, &self.errors, slack)))
    }

    fn violation(&self, figures: &Figures) -> Option<String> {
        figures.violation(self.model.sigmas / RoundingModel::SIGMAS).filter(|_| !self.model.is_worst_case)
    }

    /// Whether the output is far from the true values: by more than 1/256 of them, and one rounding.
    fn is_inaccurate(&self) -> bool {
        let compared = self.watched.iter().filter(|own| own.0.is_finite() && own.1.to_bits() != NOT_COMPARED.to_bits());
        let (mut errors, mut values) = (0.0, 0.0);
        for &(value, actual) in compared {
            let rounding = self.stored().gap(value).unwrap_or(0.0) / 2.0;
            let error = if actual.is_finite() { ((actual - value).abs() - rounding).max(0.0) } else { f64::INFINITY };
            (errors, values) = (errors + (error / self.scale).powi(2), values + (value / self.scale).powi(2));
        }
        self.scale > 0.0 && errors > values / 65536.0
    }

    fn finish(mut self, look: Look, tests_the_whole: bool) -> Result<Bound> {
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
