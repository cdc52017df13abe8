//! Failures that invite a wrong cause or bad advice.

use super::{Case, normals, product};
use crate::causes::survey::unit_hash;
use crate::diagnostic::Verdict;
use crate::dtype::Dtype::*;
use crate::tolerance::Tolerance;

#[track_caller]
fn names_no_region(case: &Case) {
    let causes = case.report().causes;
    let is_region = |kind: &str| ["block", "periodic", "tail", "border", "unwritten"].contains(&kind);
    assert!(!causes.iter().any(|cause| is_region(&cause.kind)), "{causes:?}");
}

#[test]
fn one_term_lost_from_a_long_bfloat16_sum_is_not_rounding() {
    let case = Case { dtypes: [Bfloat16, Float64], ..Case::of(&[48, 48], product([48, 48], 0..2049)) };
    let cause = case.with_output(product([48, 48], 0..2048)).is_one_of(&["missing_terms", "extra_terms"], "1 term of");
    assert!(cause.suggested_params.is_empty());
}

/// A float32 output with the errors of a long sum, whose golden is nowhere near zero.
fn noisy(tolerance: Tolerance) -> Case {
    let (golden, noise) = (normals(4000).iter().map(|value| value.signum() + value).collect(), normals(9000));
    Case { tolerance, ..Case::of(&[50, 80], golden).changed(|at, value| value + 2e-5 * noise[at]) }
}

#[test]
fn an_offer_passes_when_it_is_added_to_the_same_flags() {
    let standard = |name: &str| Tolerance::default().standard(name);
    for tolerance in [
        Tolerance::default(),
        Tolerance::default().param("rtol", 1e-7).param("atol", 0),
        Tolerance::default().preset("numpy-testing"),
        standard("isclose").param("rtol", 1e-7).param("atol", 1e-7),
        standard("ulp"),
        standard("ulp").param("max_ulp", 2),
        standard("stat_rel_err").param("threshold", 1e-7),
    ] {
        let case = noisy(tolerance.clone());
        let cause = case.is("rounding_noise", "would pass");
        assert!(cause.message.contains("times that of rounding the golden to float32"), "{cause:?}");
        let offered = Case { tolerance: super::with_offer(tolerance, &cause), ..case };
        assert_eq!(offered.judged().verdict, Verdict::Pass, "{cause:?}");
    }
}

#[test]
fn no_tolerance_is_offered_where_equal_bits_were_asked_for() {
    let cause = noisy(Tolerance::default().standard("binary_equal")).is("rounding_noise", "leaves no room");
    assert!(cause.suggested_params.is_empty());
}

#[test]
fn an_output_that_is_nan_throughout_gets_both_readings() {
    let causes = Case::normal(&[20, 30]).changed(|_, _| f64::NAN).report().causes;
    assert_eq!(causes.iter().map(|cause| cause.kind.as_str()).collect::<Vec<_>>(), ["special_values", "unwritten"]);
    assert!(causes[0].message.contains("nan throughout") && causes[1].message.contains("never ran"), "{causes:?}");
}

#[test]
fn the_edge_of_the_tolerance_is_no_region() {
    let ramp: Vec<f64> = (0..2000).map(|at| f64::from(at) / 250.0 - 4.0).collect();
    let bump = Case::of(&[2000], ramp).changed(|_, value| value + 4e-5 * (-(value - 1.0).powi(2)).exp());
    names_no_region(&bump);

    // As in a rotary embedding, whose slow frequencies hardly turn.
    let noise = normals(4097);
    names_no_region(
        &Case::normal(&[4096]).changed(|at, value| value + 1e-3 * noise[at] * 0.75f64.powi(at as i32 % 32)),
    );
}

#[test]
fn scattered_nans_and_updated_slots_are_no_region() {
    let (case, stale) = (Case::normal(&[64, 128]), normals(8193));
    let nans = case.changed(|at, value| if unit_hash(at as u64) < 0.0025 { f64::NAN } else { value });
    nans.is("special_values", "the output is nan");
    let slots = case.changed(|at, value| if [5, 22, 47].contains(&(at / 128)) { stale[at] } else { value });
    slots.is("scattered_rows", "[5, :], [22, :] and [47, :]");
}

#[test]
fn heads_in_another_order_are_misplaced() {
    let case = Case::normal(&[2, 6, 16, 32]);
    let swapped =
        case.changed(|at, _| case.golden[at / 3072 * 3072 + [0, 3, 1, 4, 2, 5][at / 512 % 6] * 512 + at % 512]);
    swapped.is("misplaced", "axis 1 holds the golden's indices 3, 1, 4, 2, 5");
}

#[test]
fn a_nan_in_the_golden_alone_points_to_the_golden() {
    let mut case = Case::normal(&[8, 16, 32]).changed(|at, value| if at < 160 { 0.0 } else { value });
    case.golden[..160].fill(f64::NAN);
    case.is("golden_nonfinite", "or the reference has a wholly masked row");
    names_no_region(&case);
}

#[test]
fn tiles_are_named_only_where_the_numbers_fit_them() {
    let (case, other) = (Case::normal(&[3, 70, 32]), normals(6721));
    let wrong_from = |first: fn(usize) -> bool| case.changed(|at, value| if first(at) { 0.0 } else { value });
    let no_offset = wrong_from(|at| at >= 2240).is("tail", "only index 0 of axis 0 is right");
    let odd_start = wrong_from(|at| at / 32 % 70 >= 45).is("tail", "everything past index 44");
    assert!(!no_offset.message.contains("tile") && !odd_start.message.contains("tile"));
    wrong_from(|at| at / 32 % 70 >= 64).is("tail", "after tiles of 8 to 64");
    let computed = case.changed(|at, value| if at / 32 % 70 >= 64 { other[at] } else { value });
    assert_eq!(computed.is("tail", "").message, "[:, 64:, :] is wrong");
}

#[test]
fn a_tail_is_found_among_mismatches_of_rounding() {
    let case = noisy(Tolerance::default());
    let cut = case.changed(|at, _| if at % 80 >= 72 { 0.0 } else { case.out[at] });
    let cause = cut.is("tail", "[:, 72:] is all 0");
    assert!(cause.explains == 400 && cause.message.ends_with("the other mismatches are as small as rounding"));
    assert!(cut.report().mismatches > 1000);
}

#[test]
fn three_unwritten_elements_of_17_are_a_tail() {
    Case::normal(&[17]).changed(|at, value| if at >= 14 { 0.0 } else { value }).is("tail", "[14:] is all 0");
}

#[test]
fn a_clamp_against_a_golden_that_overflows_to_nan_is_saturation() {
    let exact: Vec<f64> = normals(2000).iter().map(|value| value * 250.0).collect();
    let golden = exact.iter().map(|&value| if value.abs() > 464.0 { f64::NAN } else { value }).collect();
    let clamped = exact.iter().map(|value| value.clamp(-448.0, 448.0)).collect();
    let case = Case { dtypes: [Float8E4m3fn; 2], ..Case::of(&[2000], golden).with_output(clamped) };
    case.is("saturation", "stops at -448 and 448");
}

#[test]
fn a_bug_that_spares_only_an_edge_is_no_block() {
    let (case, noise) = (Case::normal(&[4, 26, 30]), normals(9000));
    names_no_region(&case.changed(|at, value| value + noise[at] * f64::from(at / 30 % 26 < 25 && at % 30 < 29)));
}
