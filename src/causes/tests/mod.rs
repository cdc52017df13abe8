//! Whole comparisons in memory, judged by what their reports say.

mod edges;
mod faults;
mod large;
mod mechanisms;
mod misleading;
mod passes;
mod score;
mod trial;

use super::{Cause, Diagnosis, compare_and_gather, explain};
use crate::commands::compare::compare_tensors;
use crate::compare::Pair;
use crate::diagnostic::Verdict;
use crate::dtype::Dtype;
use crate::results::OutputReport;
use crate::tensor::{Tensor, element_count};
use crate::tolerance::{Reach, Tolerance, TolerancePolicy};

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

/// Under the default tolerance of float32, with or without what the scan gathers.
fn diagnose(pair: &Pair, shares_the_scan: bool) -> Diagnosis {
    let (flags, reach) = (Tolerance::default(), Reach { flags_apply_to_integers: true, derived_is_default: false });
    let tolerance = TolerancePolicy::new(None, &flags).resolve(["output"; 2], Dtype::Float32, reach).unwrap();
    let applied = (&tolerance, &*tolerance.standard);
    let (comparison, gathered) = compare_and_gather(pair, applied, 1).unwrap();
    explain(pair, applied, &comparison, gathered.filter(|_| shares_the_scan), false).unwrap()
}

fn normal(rng: &mut fastrand::Rng) -> f64 {
    (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (std::f64::consts::TAU * rng.f64()).cos()
}

/// Normal values that float32 holds exactly.
fn normals(count: usize) -> Vec<f64> {
    let mut rng = fastrand::Rng::with_seed(count as u64);
    (0..count).map(|_| Dtype::Float32.round(normal(&mut rng))).collect()
}

/// A matrix product over these terms of its sums. A term is the same whichever others are taken.
fn product([rows, columns]: [usize; 2], terms: std::ops::Range<usize>) -> Vec<f64> {
    let mut sums = vec![0.0; rows * columns];
    for term in terms {
        let mut rng = fastrand::Rng::with_seed(term as u64);
        let factors: Vec<f64> = (0..rows + columns).map(|_| normal(&mut rng)).collect();
        sums.iter_mut().enumerate().for_each(|(at, sum)| *sum += factors[at / columns] * factors[rows + at % columns]);
    }
    sums
}

fn softmax(scores: &[f64], row_length: usize) -> Vec<f64> {
    let normalise = |row: &[f64]| {
        let total: f64 = row.iter().map(|score| score.exp()).sum();
        row.iter().map(|score| score.exp() / total).collect::<Vec<_>>()
    };
    scores.chunks(row_length).flat_map(normalise).collect()
}

/// The same flags, followed by those that the cause offers.
fn with_offer(tolerance: Tolerance, cause: &Cause) -> Tolerance {
    cause.suggested_params.iter().fold(tolerance, |tolerance, (name, value)| match name.as_str() {
        "standard" => tolerance.standard(value.to_string()),
        _ => tolerance.param(name, value),
    })
}

/// An output and its golden.
#[derive(Clone)]
struct Case {
    shape: Vec<u64>,
    out: Vec<f64>,
    golden: Vec<f64>,
    /// Of the output and of the golden.
    dtypes: [Dtype; 2],
    tolerance: Tolerance,
}

impl Case {
    /// With a right output.
    fn of(shape: &[u64], golden: Vec<f64>) -> Self {
        let (dtypes, tolerance) = ([Dtype::Float32; 2], Tolerance::default());
        Self { shape: shape.to_vec(), out: golden.clone(), golden, dtypes, tolerance }
    }

    fn normal(shape: &[u64]) -> Self {
        Self::of(shape, normals(element_count(shape) as usize))
    }

    fn with_output(&self, out: Vec<f64>) -> Self {
        Self { out, ..self.clone() }
    }

    /// `output` is given each position and its golden.
    fn changed(&self, output: impl Fn(usize, f64) -> f64) -> Self {
        self.with_output(self.golden.iter().enumerate().map(|(at, &golden)| output(at, golden)).collect())
    }

    fn judged(&self) -> OutputReport {
        let [dtype, golden_dtype] = self.dtypes;
        let golden = tensor(golden_dtype, &self.shape, &self.golden);
        compare(&tensor(dtype, &self.shape, &self.out), &golden, &self.tolerance)
    }

    /// The output must fail.
    #[track_caller]
    fn report(&self) -> OutputReport {
        let report = self.judged();
        assert_eq!(report.verdict, Verdict::Fail, "{}", report.message);
        report
    }

    /// The first cause must be of this kind, and hold these words.
    #[track_caller]
    fn is(&self, kind: &str, words: &str) -> Cause {
        self.is_one_of(&[kind], words)
    }

    #[track_caller]
    fn is_one_of(&self, kinds: &[&str], words: &str) -> Cause {
        let causes = self.report().causes;
        let is_wanted = |cause: &&Cause| kinds.contains(&cause.kind.as_str()) && cause.message.contains(words);
        let Some(cause) = causes.first().filter(is_wanted) else { panic!("no {kinds:?} with `{words}`: {causes:?}") };
        cause.clone()
    }
}
