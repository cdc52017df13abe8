use super::noise::{Grid, Noise};
use super::*;
use crate::dtype::Dtype;

fn values(count: usize) -> Vec<f64> {
    let mut random = fastrand::Rng::with_seed(1);
    (0..count).map(|_| (random.f64() - 0.5) * f64::powi(2.0, random.i32(-8..8))).collect()
}

fn rounded(values: &[f64], dtype: Dtype, stretch: f64) -> Vec<f64> {
    let grid = Some(Grid { precision: Precision::of(dtype).unwrap(), stretch, has_subnormals: true });
    let mut values = values.to_vec();
    Noise { grid, gain: 1.0, ..Noise::default() }.apply(&mut values);
    values
}

#[test]
fn a_grid_that_is_not_stretched_rounds_as_the_dtype_does() {
    for dtype in [Dtype::Float32, Dtype::Float16, Dtype::Bfloat16] {
        let expected: Vec<f64> = values(40_000).into_iter().map(|value| dtype.round(value)).collect();
        assert_eq!(rounded(&values(40_000), dtype, 1.0), expected, "{dtype}");
    }
}

#[test]
fn a_stretched_grid_keeps_what_fits_and_errs_by_about_half_a_gap() {
    let (dtype, values) = (Dtype::Bfloat16, values(5000));
    let fitting: Vec<f64> = values.iter().map(|&value| dtype.round(value)).chain([0.0, f64::INFINITY]).collect();
    assert_eq!(rounded(&fitting, dtype, 1.37), fitting);
    let in_gaps = |(value, rounded): (&f64, f64)| (rounded - value).abs() / dtype.gap(*value).unwrap();
    let errors: Vec<f64> = values.iter().zip(rounded(&values, dtype, 1.37)).map(in_gaps).collect();
    let mean = errors.iter().sum::<f64>() / errors.len() as f64;
    assert!(errors.iter().all(|&error| error <= 1.0) && (0.2..0.3).contains(&mean), "{mean}");
}

#[test]
fn an_error_depends_on_the_value_and_not_on_its_place() {
    let sampler = Sampler::new(Sample::first(RoundingModel::for_output(Dtype::Float32)));
    let loss =
        sampler.loss(Step::Function, &[Provenance::input(Dtype::Float32)], (Dtype::Float32, true), false).unwrap();
    let (mut forward, mut backward) = (values(40_000), values(40_000));
    backward.reverse();
    loss.change_result(&mut forward);
    backward.chunks_mut(999).for_each(|chunk| loss.change_result(chunk));
    backward.reverse();
    assert!(forward == backward && forward != values(40_000));
}
