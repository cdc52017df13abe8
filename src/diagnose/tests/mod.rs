//! Whole comparisons in memory, judged by what their reports say.

mod edges;
mod faults;
mod passes;
mod score;
mod trial;

use crate::dtype::Dtype;
use crate::suite::{OutputReport, Tolerance, compare_tensors};
use crate::tensor::Tensor;

/// Rounds each value to `dtype`. An integer saturates.
fn encode(dtype: Dtype, values: &[f64]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for &value in values {
        let value = match dtype.integer_range() {
            Some((least, greatest)) => value.round().clamp(least as f64, greatest as f64),
            None => dtype.round(value),
        };
        dtype.encode(value.into(), &mut bytes).unwrap_or_else(|| panic!("{dtype} cannot hold {value}"));
    }
    bytes
}

fn tensor(dtype: Dtype, shape: &[u64], values: &[f64]) -> Tensor<'static> {
    Tensor::from_bytes("memory", dtype, shape.to_vec(), encode(dtype, values))
}

fn compare(actual: &Tensor, golden: &Tensor, tolerance: &Tolerance) -> OutputReport {
    compare_tensors(actual, golden, tolerance).unwrap()
}

fn normal(rng: &mut fastrand::Rng) -> f64 {
    (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (std::f64::consts::TAU * rng.f64()).cos()
}

/// Normal values that float32 holds exactly.
fn normals(count: usize) -> Vec<f64> {
    let mut rng = fastrand::Rng::with_seed(count as u64);
    (0..count).map(|_| Dtype::Float32.round(normal(&mut rng))).collect()
}
