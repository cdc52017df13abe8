//! Where a correct kernel has more than one answer on a case that specchk chose: beside NaN and infinity, at a kink, and
//! where the reference itself overflows. An element that has such an answer is given the true value, and the output
//! is then judged as any other. `docs/cases.md` has the rules in words.

use std::collections::{BTreeSet, HashSet};

use crate::context::Context;
use crate::diagnostic::Result;
use crate::dtype::Dtype;
use crate::formula::{Computed, Variant};
use crate::reference::{Alternative, Reference};
use crate::rounding::mean_size;
use crate::spec::OutputId;
use crate::tensor::Tensor;

pub(super) struct Answers<'a> {
    context: &'a Context,
    reference: &'a Reference,
    output: OutputId,
    computed: Computed,
    dtype: Dtype,
    truth: Vec<f64>,
    actual: Vec<f64>,
    typical: f64,
}

impl<'a> Answers<'a> {
    /// `None` if the two cannot be compared element by element.
    pub(super) fn new(
        context: &'a Context,
        (reference, output): (&'a Reference, OutputId),
        actual: &Tensor,
    ) -> Option<Self> {
        let computed = reference.output(context, output).ok()?;
        let is_real = !actual.dtype.is_complex() && !computed.dtype.is_complex();
        (is_real && computed.shape() == actual.shape && !actual.is_ragged()).then_some(())?;
        let (dtype, truth) = (actual.dtype, computed.tensor().floats_at(0, computed.len()).ok()?);
        let actual = actual.to_seekable(context).ok()?.floats_at(0, computed.len()).ok()?;
        let typical = mean_size(&truth);
        Some(Self { context, reference, output, computed, dtype, truth, actual, typical })
    }

    fn other(&self, alternative: Alternative) -> Option<Vec<f64>> {
        self.reference.alternative(self.context, self.output, alternative)
    }

    fn is_near(&self, value: f64, other: f64, share: f64) -> bool {
        value == other || (value - other).abs() <= share * (other.abs() + self.typical) && other.is_finite()
    }

    fn gradient_of(&self) -> Option<&str> {
        self.reference.gradient_of(self.output)
    }

    /// Whether some element is 0 but for the rounding of float64, and the kernel's is not.
    pub(super) fn has_noise_for_zero(&self) -> bool {
        let least = 1e-12 * self.typical;
        let pairs = self.truth.iter().zip(&self.actual);
        pairs.fold(false, |any, (truth, actual)| any | (truth.abs() <= least) & (actual.abs() > least))
    }

    /// The elements that the rules for NaN and infinity excuse. Those within `share` of the true value are not looked at.
    pub(super) fn beside_non_finite(&self, share: f64) -> Vec<usize> {
        let is_same = |at: usize| {
            self.is_near(self.actual[at], self.truth[at], share) || self.actual[at].is_nan() && self.truth[at].is_nan()
        };
        let (differing, bad) = ((0..self.truth.len()).filter(|&at| !is_same(at)), self.reference.bad_inputs());
        if bad.is_empty() {
            // The inputs have left the operator's domain there, as in 0 / 0.
            return (0..self.truth.len()).filter(|&at| !self.truth[at].is_finite() && !is_same(at)).collect();
        }
        let (is_gradient, is_quantised) =
            (self.gradient_of().is_some(), self.dtype.is_integer() || self.dtype.bits() <= 8);
        let only_masks = bad == [f64::NEG_INFINITY];
        let may_differ = is_quantised || is_gradient && !only_masks;
        // Infinities tie, and no nudge can part them.
        let own_input = self.gradient_input().unwrap_or_default();
        let is_at_infinity =
            |at: usize| own_input.get(at).is_some_and(|own| own.is_infinite()) && self.actual[at].is_finite();
        let is_open = |&at: &usize| may_differ || is_at_infinity(at) || !(self.actual[at] + self.truth[at]).is_finite();
        let differing: Vec<usize> = differing.filter(is_open).collect();
        // These need no other run of the reference.
        let is_plainly_excused =
            |&at: &usize| !self.truth[at].is_finite() && (!self.actual[at].is_finite() || is_quantised || is_gradient);
        if differing.iter().all(is_plainly_excused) {
            return differing;
        }
        let replaced = [0.5, 50.0, -50.0].map(|times| self.other(Alternative::Replaced(times)));
        let has_infinity = bad.iter().any(|value| value.is_infinite());
        let limit = has_infinity.then(|| self.other(Alternative::Limit)).flatten();
        let leaky = self.other(Alternative::Run(Variant::Leaky));
        let is_excused = |&at: &usize| {
            let (actual, truth) = (self.actual[at], self.truth[at]);
            let mut without = replaced.iter().flatten().map(|values| values[at]);
            let usual = without.next();
            let depends = usual.is_none_or(|usual| without.any(|other| other != usual));
            let is_limit = |value| limit.as_ref().is_some_and(|limit| self.is_near(value, limit[at], 0.05));
            if truth.is_finite() {
                let has_leaked = !actual.is_finite() && leaky.as_ref().is_some_and(|leaky| !leaky[at].is_finite());
                // A mask of -inf has a meaning, also for an index.
                let is_choice = self.computed.values.ranking.is_some() || self.dtype == Dtype::Bool;
                let is_meant = only_masks && is_choice && limit.as_ref().is_some_and(|limit| limit[at] == truth);
                return has_leaked
                    || is_at_infinity(at)
                    || may_differ && (depends || usual != Some(truth)) && !is_meant;
            }
            let is_without = actual == 0.0 || usual.is_some_and(|usual| self.is_near(actual, usual, 0.05));
            let is_undefined = truth.is_nan() && (has_infinity || !depends);
            is_plainly_excused(&at) || is_undefined && (is_without || is_limit(actual))
        };
        differing.into_iter().filter(is_excused).collect()
    }

    /// The elements in which the kernel does just what the reference does in its own dtypes, although that is far off.
    pub(super) fn like_the_reference(&self) -> Vec<usize> {
        let Some(native) = self.other(Alternative::Run(Variant::Native)) else { return Vec::new() };
        let step = self.dtype.gap(1.0).filter(|_| !self.dtype.is_integer()).unwrap_or(0.0);
        let is_alike = |&at: &usize| {
            let (actual, native, truth) = (self.actual[at], native[at], self.truth[at]);
            match native.is_finite() {
                true => {
                    (actual - native).abs() <= step * native.abs()
                        && (!truth.is_finite() || (native - truth).abs() > step * truth.abs())
                }
                false => !actual.is_finite(),
            }
        };
        (0..self.truth.len()).filter(is_alike).collect()
    }

    /// The elements of a gradient whose terms cancel, as for a softmax of few values, and whose error is only rounding of
    /// those terms. A kernel may work each term out in its own way, and no sample does.
    pub(super) fn cancelled(&self) -> Vec<usize> {
        let Some(terms) = self.gradient_of().and_then(|_| self.other(Alternative::Run(Variant::Magnitudes))) else {
            return Vec::new();
        };
        // A step whose terms that run cannot see keeps its sign.
        let terms = Vec::from_iter(terms.into_iter().map(f64::abs));
        let step = self.dtype.gap(1.0).unwrap_or(0.0);
        let fine = step.min(f32::EPSILON.into());
        let largest = terms.iter().copied().filter(|own| own.is_finite()).fold(0.0, f64::max);
        let is_rounding = |&at: &usize| {
            let (size, error) =
                (self.truth[at].abs() / terms[at], (self.actual[at] - self.truth[at]).abs() / terms[at]);
            let has_cancelled =
                size < fine && error <= 4.0 * step || size < 1.0 / 64.0 && error <= (step / 4.0).max(4.0 * fine);
            // A backward pass that works its activations out again, as from a saved log-sum-exp, loses digits on large ones.
            // A tiny probability may come from its rounded logarithm. In bfloat16 that costs up to 28%.
            let from_logarithm = (0.7 * step * (largest / terms[at]).ln()).min(0.3);
            let recomputed = f64::max(1024.0 * fine * (1.0 + 64.0 * size), from_logarithm.max(8.0 * step) * size);
            let is_recomputed = self.reference.leeway.is_extreme && error <= recomputed;
            terms[at].is_finite() && (has_cancelled || is_recomputed)
        };
        (0..self.truth.len()).filter(is_rounding).collect()
    }

    /// The elements of a gradient that lie at a kink, and hold a subgradient.
    pub(super) fn at_kinks(&self) -> Vec<usize> {
        let nudged = |is_up| self.gradient_of().and_then(|_| self.other(Alternative::Run(Variant::Nudged { is_up })));
        let Some((up, down)) = nudged(true).zip(nudged(false)) else { return Vec::new() };
        let jump = |at: usize| f64::max((up[at] - self.truth[at]).abs(), (down[at] - self.truth[at]).abs());
        let all = || 0..self.truth.len();
        let kinks: Vec<usize> = all().filter(|&at| jump(at) > 1e-4 * (self.truth[at].abs() + self.typical)).collect();
        let total = |values: &[f64], among: &[usize]| among.iter().map(|&at| values[at] - self.truth[at]).sum::<f64>();
        let largest = kinks.iter().map(|&at| jump(at)).fold(0.0, f64::max);
        // Where values tie, a kernel may share the gradient among them in any way, as long as its sum stays.
        if let Some(tied) = self.tied_with(&kinks)
            && [&up, &down].into_iter().all(|values| total(values, &tied).abs() <= 1e-4 * largest)
        {
            let size = tied.iter().map(|&at| self.truth[at].powi(2) + self.actual[at].powi(2)).sum::<f64>().sqrt();
            let slack = 4.0 * self.dtype.gap(1.0).unwrap_or(0.0).max(1e-5) * size;
            let is_a_share = |&at: &usize| (self.actual[at] - self.truth[at]).abs() <= 1.05 * largest;
            return tied
                .iter()
                .copied()
                .filter(|_| total(&self.actual, &tied).abs() <= slack)
                .filter(is_a_share)
                .collect();
        }
        let is_between = |&at: &usize| {
            let ends = [up[at], down[at], self.truth[at]];
            let [low, high] = [f64::min, f64::max].map(|pick| ends.into_iter().reduce(pick).unwrap_or_default());
            self.is_near(self.actual[at], self.actual[at].clamp(low, high), 0.03)
        };
        kinks.into_iter().filter(is_between).collect()
    }

    /// The values of the input whose gradient this output is.
    fn gradient_input(&self) -> Option<Vec<f64>> {
        let (_, input) = self.reference.arguments.iter().find(|(name, _)| Some(name.as_str()) == self.gradient_of())?;
        input.tensors().first()?.floats_at(0, self.truth.len()).ok()
    }

    /// The elements whose input equals that of one of these.
    fn tied_with(&self, kinks: &[usize]) -> Option<Vec<usize>> {
        let values = self.gradient_input()?;
        let tied: HashSet<u64> = kinks.iter().map(|&at| (values[at] + 0.0).to_bits()).collect();
        Some((0..values.len()).filter(|&at| tied.contains(&(values[at] + 0.0).to_bits())).collect())
    }

    /// The output with the true value in these elements.
    pub(super) fn excusing(&self, actual: &Tensor, excused: &BTreeSet<usize>) -> Result<Tensor<'static>> {
        let (mut bytes, width) = (actual.to_seekable(self.context)?.bytes_at(0, self.truth.len())?, self.dtype.width());
        for &at in excused {
            let (value, mut encoded) =
                (if self.dtype.is_integer() { self.computed.get(at) } else { self.truth[at].into() }, Vec::new());
            if self.dtype.encode(self.dtype.round_scalar(value), &mut encoded).is_some() {
                bytes[at * width..][..width].copy_from_slice(&encoded);
            }
        }
        Ok(Tensor::from_bytes(&actual.label().to_string_lossy(), self.dtype, actual.shape.clone(), bytes))
    }
}
