//! A random golden and a sound output, for a fault to spoil.

use fastrand::Rng;

use super::{encode, normal, tensor};
use crate::dtype::Dtype;
use crate::tensor::{Tensor, element_count, row_major_strides, swap_bytes};
use crate::tolerance::Tolerance;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Values {
    Normal,
    Uniform,
    LogNormal,
    Softmax,
    Relu,
    /// This percentage is zero.
    Sparse(u32),
}

pub(super) struct Trial {
    pub rng: Rng,
    pub values: Values,
    pub standard: &'static str,
    pub tolerance: Tolerance,
    pub shape: Vec<u64>,
    pub golden: Vec<f64>,
    pub golden_dtype: Dtype,
    pub out_shape: Vec<u64>,
    pub out: Vec<f64>,
    /// What the output is labelled as, and what its bits are.
    pub dtype: Dtype,
    pub written_as: Dtype,
    pub is_big_endian: bool,
    /// What was done, for a reader of the misses.
    pub story: String,
    /// A slice, an order or a number that the right message holds.
    pub detail: Option<String>,
}

const SIZES: [u64; 27] =
    [1, 2, 3, 4, 5, 7, 8, 12, 16, 17, 24, 32, 33, 48, 50, 64, 77, 96, 100, 128, 130, 197, 256, 300, 512, 768, 1000];

fn draw_shape(rng: &mut Rng) -> Vec<u64> {
    let counts = match rng.u32(..20) {
        0 => 100_000..300_000,
        1..6 => 128..1_000,
        _ => 1_000..30_000,
    };
    match rng.usize(1..=5) {
        1 if rng.bool() => vec![rng.u64(counts)],
        1 => vec![rng.u64(counts).next_multiple_of(64)],
        rank => std::iter::repeat_with(|| (0..rank).map(|_| SIZES[rng.usize(..SIZES.len())]).collect::<Vec<_>>())
            .find(|shape| counts.contains(&element_count(shape)))
            .unwrap(),
    }
}

fn draw_values(rng: &mut Rng, values: Values, shape: &[u64]) -> Vec<f64> {
    let mut draw = || match values {
        Values::Normal => normal(rng),
        Values::Uniform => rng.f64(),
        Values::LogNormal | Values::Softmax => normal(rng).exp(),
        Values::Relu => normal(rng).max(0.0),
        Values::Sparse(zeros) if rng.u32(..100) < zeros => 0.0,
        Values::Sparse(_) => normal(rng),
    };
    let mut drawn: Vec<f64> = (0..element_count(shape)).map(|_| draw()).collect();
    if values == Values::Softmax {
        let row = shape.iter().copied().rfind(|&size| size > 1).unwrap_or(1);
        for row in drawn.chunks_mut(row as usize) {
            let sum: f64 = row.iter().sum();
            row.iter_mut().for_each(|value| *value /= sum);
        }
    }
    drawn
}

impl Trial {
    pub(super) fn draw(seed: u64, dtypes: &[Dtype]) -> Self {
        use Values::*;
        let mut rng = Rng::with_seed(seed);
        let (shape, dtype) = (draw_shape(&mut rng), dtypes[rng.usize(..dtypes.len())]);
        let values = [Normal, Uniform, LogNormal, Softmax, Relu, Sparse(rng.u32(50..=90))][rng.usize(..6)];
        let mut golden = draw_values(&mut rng, values, &shape);
        let golden_dtype = if dtype.is_integer() || dtype.bits() < 8 { dtype } else { Dtype::Float32 };
        if dtype.bits() <= 8 || dtype.is_integer() {
            // A quantiser maps the largest value near the end of the type's range.
            let top = dtype.integer_range().map_or(6.0, |(_, greatest)| greatest.min(20_000) as f64);
            let factor = top / golden.iter().fold(f64::MIN_POSITIVE, |most, value| value.abs().max(most));
            golden.iter_mut().for_each(|value| *value *= factor);
        }
        golden.iter_mut().for_each(|value| *value = golden_dtype.round(*value) + 0.0);
        let (standard, tolerance) = match rng.u32(..5) {
            0 if dtype.bits() >= 8 => ("cann", Tolerance::default().preset("cann")),
            1 if dtype.is_real_float() && dtype.bits() > 8 => ("cosine", Tolerance::default().standard("cosine")),
            _ => ("default", Tolerance::default()),
        };
        // Even a sound float32 kernel is an ulp or two from its golden.
        let jitter = if golden_dtype == Dtype::Float32 { 4e-7 } else { 0.0 };
        let out = golden.iter().map(|value| value * (1.0 + jitter * (rng.f64() - 0.5))).collect();
        Self {
            rng,
            values,
            standard,
            tolerance,
            out_shape: shape.clone(),
            shape,
            golden,
            golden_dtype,
            out,
            dtype,
            written_as: dtype,
            is_big_endian: false,
            story: String::new(),
            detail: None,
        }
    }

    pub(super) fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    pub(super) fn len(&self) -> u64 {
        self.golden.len() as u64
    }

    /// The golden's root mean square.
    pub(super) fn size(&self) -> f64 {
        (self.golden.iter().map(|value| value * value).sum::<f64>() / self.len() as f64).sqrt()
    }

    /// The index on `axis` of each position.
    pub(super) fn index_on(&self, axis: usize) -> impl Fn(u64) -> u64 + use<> {
        let (stride, size) = (row_major_strides(&self.shape)[axis], self.shape[axis]);
        move |position| position / stride % size
    }

    pub(super) fn axis_of_at_least(&mut self, least: u64) -> Option<usize> {
        let axes: Vec<usize> = (0..self.shape.len()).filter(|&axis| self.shape[axis] >= least).collect();
        self.rng.choice(axes)
    }

    /// Values like the golden's, and independent of them.
    pub(super) fn unrelated(&mut self) -> Vec<f64> {
        (0..self.len()).map(|_| self.golden[self.rng.usize(..self.golden.len())]).collect()
    }

    /// Leaves these positions with zeros, NaNs, a sentinel, garbage or an earlier run's results.
    pub(super) fn spoil(&mut self, is_spoiled: impl Fn(u64) -> bool) {
        self.spoil_with(&["zero", "nan", "sentinel", "garbage", "stale"], is_spoiled);
    }

    pub(super) fn spoil_with(&mut self, fills: &[&'static str], is_spoiled: impl Fn(u64) -> bool) {
        let (fill, size, stale) = (self.pick(fills), self.size(), self.unrelated());
        for at in (0..self.out.len()).filter(|&at| is_spoiled(at as u64)) {
            self.out[at] = match fill {
                "zero" => 0.0,
                "nan" if !self.dtype.is_integer() => f64::NAN,
                "garbage" => 3.0 * size * normal(&mut self.rng),
                "stale" => stale[at],
                _ => -7.0,
            };
        }
        self.story += &format!(" {fill} fill");
    }

    pub(super) fn map(&mut self, mut change: impl FnMut(f64) -> f64) {
        self.out.iter_mut().for_each(|value| *value = change(*value));
    }

    pub(super) fn tensors(&self) -> [Tensor<'static>; 2] {
        let mut bytes = encode(self.written_as, &self.out);
        if self.is_big_endian {
            swap_bytes(&mut bytes, self.dtype.width());
        }
        let actual = Tensor::from_bytes("output", self.dtype, self.out_shape.clone(), bytes);
        [actual, tensor(self.golden_dtype, &self.shape, &self.golden)]
    }
}
