//! The histogram's counts, and inputs that are odd in shape, layout or value.

use super::{compare, diagnose, normals, tensor};
use crate::compare::Pair;
use crate::diagnostic::Verdict;
use crate::dtype::Dtype::{self, *};
use crate::tensor::{Tensor, element_count};
use crate::tolerance::Tolerance;

fn message(actual: &Tensor, golden: &Tensor) -> String {
    compare(actual, golden, &Tolerance::default()).causes.pop().map(|cause| cause.message).unwrap_or_default()
}

#[test]
fn the_histogram_counts_each_error_once_and_an_edge_belongs_below() {
    let errors = [0.0, 0.0625, 1.0, 10.0, 11.0, 1000.0, 1001.0, f64::NAN];
    let out: Vec<f64> = errors.iter().zip(1..).flat_map(|(&error, count)| vec![error; 100 * count]).collect();
    let (actual, golden) = (tensor(Float32, &[3600], &out), tensor(Float32, &[3600], &[0.0; 3600]));
    let report = compare(&actual, &golden, &Tolerance::default().param("atol", 1).param("rtol", 0));
    let counts: Vec<u64> = report.histogram.iter().map(|bin| bin.count).collect();
    assert_eq!(counts, [100, 200, 300, 400, 500, 600, 700, 800]);
    assert_eq!(counts[3..].iter().sum::<u64>(), report.mismatches);
}

#[test]
fn only_the_valid_region_is_counted_and_explained() {
    let (golden, lengths) = (normals(40 * 200), (0..40).map(|row| 100 + 2 * row).collect::<Vec<u64>>());
    let out = |at: usize| if (at % 200) < lengths[at / 200] as usize { 2.0 * golden[at] } else { f64::NAN };
    let out: Vec<f64> = (0..golden.len()).map(out).collect();
    let context = crate::context::Context::default();
    let mut pair = Pair::new(&context, tensor(Float32, &[40, 200], &out), tensor(Float32, &[40, 200], &golden));
    pair.region.restrict_to_lengths(&lengths.clone().into(), &[40, 200]).unwrap();
    let found = diagnose(&pair, true);
    assert_eq!(found.causes[0].kind, "scale");
    assert_eq!(found.histogram.iter().map(|bin| bin.count).sum::<u64>(), lengths.iter().sum::<u64>());
}

#[test]
fn two_sides_that_were_widened_to_be_saved_are_told_so() {
    let narrow = |value: &f64| f64::from(half::bf16::from_f64(*value));
    let golden: Vec<f64> = normals(5000).iter().map(narrow).collect();
    let nudge = |at: usize| if crate::causes::survey::unit_hash(at as u64) < 0.1 { 1.007 } else { 1.0 };
    let out: Vec<f64> = golden.iter().enumerate().map(|(at, value)| narrow(&(value * nudge(at)))).collect();
    let message = message(&tensor(Float32, &[5000], &out), &tensor(Float32, &[5000], &golden));
    assert!(message.contains("both are bfloat16"), "{message}");
}

#[test]
fn a_factor_within_one_step_is_never_put_down_to_rows() {
    let golden = normals(64 * 256);
    for (factor, expected) in [(1.0008, &["scale"][..]), (0.9992, &["value_dependent"])] {
        let out: Vec<f64> = golden.iter().map(|value| value * factor).collect();
        let (actual, golden) = (tensor(Float16, &[64, 256], &out), tensor(Float64, &[64, 256], &golden));
        let report = compare(&actual, &golden, &Tolerance::default().param("rtol", 5e-4));
        assert_eq!(report.causes.iter().map(|cause| cause.kind.as_str()).collect::<Vec<_>>(), expected);
    }
}

#[test]
fn fortran_order_is_diagnosed_by_index_and_not_by_storage() {
    let golden = normals(70 * 100);
    let in_fortran_order = |values: &[f64]| {
        let stored: Vec<f64> = (0..7000).map(|at| values[at % 70 * 100 + at / 70]).collect();
        tensor(Float32, &[7000], &stored).restrided(vec![70, 100], vec![1, 70]).unwrap()
    };
    let cut: Vec<f64> = (0..7000).map(|at| if at % 100 < 96 { golden[at] } else { 0.0 }).collect();
    let rotated = [&golden[5..], &golden[..5]].concat();
    for (out, expected) in [(cut, "[:, 96:] is all 0"), (rotated, "golden[i + 5]")] {
        let message = message(&in_fortran_order(&out), &tensor(Float32, &[70, 100], &golden));
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn a_complex_output_has_a_tail_too() {
    let golden = normals(2000);
    let out = [&golden[..1920], &[0.0; 80]].concat();
    let complex = |parts: &[f64]| Tensor::from_bytes("memory", Complex64, vec![1000], super::encode(Float32, parts));
    assert!(message(&complex(&out), &complex(&golden)).starts_with("[960:] is all"));
}

#[test]
fn arbitrary_bits_in_any_dtype_and_odd_shape_are_survived() {
    let shapes: [&[u64]; 9] = [&[], &[1], &[0, 3], &[1, 1, 1], &[9], &[1, 40, 1], &[33, 1], &[2, 32], &[2; 7]];
    let mut rng = fastrand::Rng::with_seed(0);
    for (dtype, shape) in Dtype::all().flat_map(|dtype| shapes.map(|shape| (dtype, shape))) {
        let mask = if dtype == Bool { 1 } else { u8::MAX >> 8u32.saturating_sub(dtype.bits()) };
        let length = element_count(shape) as usize * dtype.width();
        let mut random = || (0..length).map(|_| rng.u8(..) & mask).collect::<Vec<u8>>();
        let (noise, other) = (random(), random());
        let half = [&noise[..length / 2], &other[length / 2..]].concat();
        let all = [noise, other, half, vec![0; length], vec![mask; length]]
            .map(|bytes| Tensor::from_bytes("memory", dtype, shape.to_vec(), bytes));
        for (actual, golden) in [(0, 1), (2, 0), (3, 0), (0, 3), (4, 0), (0, 4), (3, 4)] {
            for tolerance in [Tolerance::default(), Tolerance::default().standard("cosine")] {
                let report = compare(&all[actual], &all[golden], &tolerance);
                assert!(report.verdict == Verdict::Pass || !report.histogram.is_empty(), "{report:?}");
                let is_bounded = |explains| report.mismatches == 0 || explains <= report.mismatches;
                assert!(report.causes.iter().all(|cause| is_bounded(cause.explains)), "{report:?}");
            }
        }
    }
}

#[test]
fn small_errors_with_structure_get_no_looser_tolerance_and_no_other_fault_s_name() {
    let (shape, golden, columns) = ([40, 72], normals(40 * 72), normals(72));
    let faulty = |dtype: Dtype, fault: &dyn Fn(usize, f64) -> f64| {
        let out: Vec<f64> = golden.iter().enumerate().map(|(at, &value)| fault(at, value)).collect();
        let report = compare(&tensor(dtype, &shape, &out), &tensor(dtype, &shape, &golden), &Tolerance::default());
        assert_eq!(report.verdict, Verdict::Fail);
        assert!(report.causes.iter().all(|cause| cause.suggested_params.is_empty()), "{report:?}");
        report.causes.into_iter().map(|cause| cause.kind).collect::<String>()
    };
    assert_eq!(faulty(Float16, &|at, value| value + 0.002 * columns[at % 72]), "axis_offset");
    assert_eq!(faulty(Float16, &|_, value| value + 0.01 * (3.0 * value).sin()), "value_dependent");
    assert_eq!(faulty(Float16, &|_, value| Bfloat16.round(value)), "low_precision");
    assert_eq!(faulty(Float32, &|_, value| (value * 8.0).round() / 8.0), "value_dependent");
    assert_eq!(faulty(Float32, &|at, value| if at % 73 == 0 { 0.0 } else { value }), "special_values");
}
