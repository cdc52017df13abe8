//! Each cause on a small kernel that has its bug, with the words that its author needs.

use super::{Case, normals, product, softmax};
use crate::causes::survey::unit_hash;
use crate::dtype::Dtype::*;

#[test]
fn overflows_and_a_winning_initial_value_are_special_values() {
    let case = Case::normal(&[60, 90]);
    let scattered = case.changed(|at, value| if unit_hash(at as u64) < 0.01 { f64::INFINITY } else { value });
    scattered.is("special_values", "wherever it is wrong, the output is inf");
    let masked = case.changed(|at, value| if unit_hash(at as u64) < 0.2 { -1e4 } else { value });
    masked.is("special_values", "the output is -10000");
}

#[test]
fn the_rank_of_the_error_counts_missing_and_extra_terms() {
    let sum_of = |terms: usize| product([64, 72], 0..terms);
    let case = Case::of(&[64, 72], sum_of(200));
    case.with_output(sum_of(192)).is("missing_terms", "has rank 8, as if each sum had 8 terms");
    case.with_output(sum_of(224)).is("extra_terms", "has rank 24");
    let first_tile = sum_of(16);
    case.changed(|at, value| value + first_tile[at]).is("extra_terms", "16 of its terms added twice");
    let stale = normals(64 * 72);
    case.changed(|at, value| value + 7.0 * stale[at]).is("extra_terms", "uncleared accumulator");
}

#[test]
fn an_offset_or_a_factor_is_traced_to_its_axis() {
    let (case, table) = (Case::normal(&[4, 12, 10, 32]), normals(500));
    let [channel, column] = [|at: usize| at / 320 % 12, |at: usize| at % 32];
    case.changed(|at, value| value + table[column(at)]).is("axis_offset", "an offset for each index of axis 3");
    case.changed(|at, value| value + table[channel(at)]).is("axis_offset", "an offset for each index of axis 1");
    case.changed(|at, value| value + table[at / 32]).is("axis_offset", "an offset for each row");
    case.changed(|at, value| value * table[column(at)].exp()).is("axis_scale", "a factor for each index of axis 3");
    case.changed(|at, value| value * table[channel(at)].exp()).is("axis_scale", "a factor for each index of axis 1");
}

#[test]
fn a_vector_along_the_wrong_axis_leaves_a_line_in_both_directions() {
    let (case, vector) = (Case::normal(&[48, 64]), normals(64));
    let slip = |at: usize| vector[at / 64] - vector[at % 64];
    case.changed(|at, value| value + slip(at)).is("axis_offset", "a bias ran along the wrong axis");
    case.changed(|at, value| value * slip(at).exp()).is("axis_scale", "axis 0 and another for each index of axis 1");
}

#[test]
fn a_zero_point_is_an_offset_although_both_sides_clamp() {
    let exact = normals(6000).iter().map(|value| value * 50.0).collect();
    let case = Case { dtypes: [Int8; 2], ..Case::of(&[60, 100], exact) };
    case.changed(|_, value| value + 3.0).is("offset", "plus 3,");
}

#[test]
fn rows_longer_than_a_block_are_diagnosed_in_an_8_bit_float() {
    let case = Case { dtypes: [Float8E4m3fn; 2], ..Case::normal(&[3, 5000]) };
    case.changed(|_, value| Float8E4m3fn.round(value) * 4.0).is("scale", "times 4");
}

#[test]
fn a_layer_norm_with_wrong_statistics_is_affine_in_each_row() {
    let (x, weight, bias, slips) = (normals(48 * 128), normals(128), normals(129), normals(96));
    let norm = |slip: f64| {
        let element = |at: usize| {
            let (scale, mean) = (1.0 + slip * slips[at / 128], slip * slips[48 + at / 128]);
            (x[at] - mean) * scale * (1.0 + 0.2 * weight[at % 128]) + 0.3 * bias[at % 128]
        };
        (0..x.len()).map(element).collect()
    };
    Case::of(&[48, 128], norm(0.0)).with_output(norm(0.1)).is("row_affine", "variance, epsilon or mean");
}

#[test]
fn misplaced_values_are_found_where_they_belong() {
    let case = Case::normal(&[40, 72]);
    let moved = |source: fn(usize) -> Option<usize>| case.changed(|at, _| source(at).map_or(0.0, |at| case.golden[at]));
    moved(|at| (at % 80 < 72).then_some(at / 80 * 72 + at % 80)).is("misplaced", "the row stride were 80");
    moved(|at| Some(at / 72 * 72 + 71 - at % 72)).is("misplaced", "reversed along axis 1");
    let mut sorted = case.golden.clone();
    sorted.chunks_mut(72).for_each(|row| row.sort_by(f64::total_cmp));
    case.with_output(sorted).is("misplaced", "another order");
}

#[test]
fn rows_that_a_race_spoils_are_scattered_rows() {
    let (case, stale) = (Case::normal(&[200, 64]), normals(12_801));
    let rows = [3, 41, 58, 97, 110, 163, 181];
    let raced = case.changed(|at, value| if rows.contains(&(at / 64)) { stale[at] } else { value });
    raced.is("scattered_rows", "such as [3, :], [41, :] and [58, :]");
}

#[test]
fn a_large_error_that_is_independent_of_the_golden_counts_no_terms() {
    let (case, noise) = (Case::normal(&[4, 64, 32]), normals(16_385));
    assert!(case.changed(|at, value| value + 4.0 * noise[at + 8192]).report().causes.is_empty());
}

#[test]
fn a_row_of_nan_is_first_put_down_to_arithmetic() {
    let row = Case::normal(&[20, 64]).changed(|at, value| if at / 64 == 7 { f64::NAN } else { value });
    row.is("block", "[7, :] is all nan, as if an overflow, 0/0");
}

#[test]
fn an_error_that_follows_the_value_says_how() {
    let case = Case::normal(&[50, 80]);
    let leaky = case.changed(|_, value| if value < 0.0 { 0.1 * value } else { value });
    leaky.is("value_dependent", "only where the golden is below 0, and there it is the golden times 0.1");
    case.changed(|_, value| value + 0.01 * (3.0 * value).sin())
        .is("value_dependent", "a function of the golden's value");

    let quantised = |factor: f64, cast: fn(f64) -> f64| {
        let exact: Vec<f64> = case.golden.iter().map(|value| value * factor).collect();
        let out = exact.iter().map(|&value| cast(value)).collect();
        Case { dtypes: [Int8; 2], ..Case::of(&case.shape, exact).with_output(out) }
    };
    quantised(20.0, f64::trunc).is("value_dependent", "at most one step nearer zero");
    quantised(60.0, |value| f64::from(value.round() as i32 as i8)).is("value_dependent", "wrapped round");
}

#[test]
fn pairs_that_keep_their_norm_are_a_rotation() {
    let case = Case::normal(&[3, 40, 64]);
    for distance in [1, 32] {
        let turned = case.changed(|at, value| {
            let angle = 0.3 + 0.1 * (at / 64 % 40) as f64 + 0.02 * ((at % 64) & !distance) as f64;
            value * angle.cos() + case.golden[at ^ distance] * angle.sin() * if at & distance == 0 { -1.0 } else { 1.0 }
        });
        turned.is("rotation", &format!("i and i + {distance} "));
    }
}

#[test]
fn a_softmax_at_another_temperature_is_a_power() {
    let scores = normals(40 * 96);
    let at_scale = |scale: f64| softmax(&scores.iter().map(|score| score * scale).collect::<Vec<_>>(), 96);
    let case = Case::of(&[40, 96], at_scale(1.0));
    case.with_output(at_scale(std::f64::consts::LN_2)).is("power", "without a factor of log2(e)");
    case.with_output(at_scale(2.0)).is("power", "to the power 2,");
}

#[test]
fn a_wrong_outer_ring_is_a_border() {
    let (case, noise) = (Case::normal(&[3, 26, 30]), normals(2341));
    let is_outer = |at: usize| [0, 25].contains(&(at / 30 % 26)) || [0, 29].contains(&(at % 30));
    let padded = case.changed(|at, value| if is_outer(at) { value + noise[at] } else { value });
    padded.is("border", "[:, 0, :], [:, 25:, :], [:, :, 0] and [:, :, 29:]");
}

#[test]
fn a_narrow_accumulator_is_low_precision_and_gets_no_offer() {
    let case = Case { dtypes: [Float16, Float64], ..Case::of(&[32, 48], product([32, 48], 0..512)) };
    let mut sums = vec![0.0; 32 * 48];
    for term in 0..512 {
        let terms = product([32, 48], term..term + 1);
        sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum = Float16.round(*sum + term));
    }
    let cause = case.with_output(sums).is("low_precision", "kept in 16 bits");
    assert!(cause.suggested_params.is_empty() && !cause.message.contains("--atol"), "{cause:?}");
}

#[test]
fn notable_factors_are_named() {
    let case = Case::normal(&[30, 50]);
    case.changed(|_, value| value * std::f64::consts::LOG2_E).is("scale", "which is log2(e)");
    case.changed(|_, value| value * 50.0 / 49.0).is("scale", "50/49, as if N and N - 1 were confused");
}

#[test]
fn only_the_uneven_axes_get_a_line() {
    let spoiled = Case::normal(&[2, 6, 20, 32]).changed(|at, value| if at / 640 % 6 == 4 { 9.0 } else { value });
    let axes = spoiled.report().map.unwrap().axes;
    assert_eq!(axes.iter().map(|axis| (axis.axis, axis.line.as_str())).collect::<Vec<_>>(), [(1, "....#.")]);
}
