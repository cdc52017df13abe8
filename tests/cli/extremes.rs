//! Values at the ends of float64, where the arithmetic of a check could itself overflow or underflow.

use crate::standards::OVER;
use crate::support::{Scratch, compare, slightly_off};

#[test]
fn an_error_that_overflows_is_not_allowed() {
    let scratch = Scratch::new();
    scratch.vector("o.npy", "float64", &[1.7e308]).vector("g.npy", "float64", &[-1.7e308]);
    scratch.json("compare o.npy g.npy --rtol 1.5").expect("tolerance_exceeded");
}

#[test]
fn an_integer_error_is_held_to_its_allowance_exactly() {
    let scratch = Scratch::new();
    scratch.write("zero.json", "[0]").write("at.json", "[9007199254740992]").write("past.json", "[9007199254740993]");
    let rows = [("at.json zero.json", "pass"), ("past.json zero.json", "tolerance_exceeded")];
    scratch.expect_each("compare --atol 9007199254740992", &rows);
}

#[test]
fn a_complex_golden_too_large_for_its_modulus_allows_no_more_than_others() {
    for flags in ["", "--rtol 0", "--standard stat_rel_err"] {
        let golden = ("complex128", &[1.5e308, 1.5e308][..]);
        compare(flags, golden, golden).expect("pass");
        compare(flags, ("complex128", &[1.5e308, 1e308]), golden).expect(OVER);
    }
    // Within the limit for one element, and past that for the mean.
    let [actual, golden] = [[1.5e308, 1.499e308], [1.5e308, 1.5e308]];
    compare("--standard stat_rel_err", ("complex128", &actual), ("complex128", &golden)).expect(OVER).says("mean");
}

#[test]
fn a_complex_error_counts_though_a_square_leaves_the_range() {
    // The first element has the largest error, so that nothing else calls for a second look at the last.
    for (first, last) in [([1.0001, 1.0], [1e-170, 2e-170]), ([1.0001e300, 1e300], [1e155, 1.01e155])] {
        let [actual, golden] = [0, 1].map(|side| {
            let reals = [first[side]].into_iter().chain([1.0; 254]).chain([last[side]]);
            reals.flat_map(|real| [real, 0.0]).collect::<Vec<_>>()
        });
        compare("--rtol 1e-3 --atol 0", ("complex128", &actual), ("complex128", &golden)).expect(OVER);
    }
}

#[test]
fn a_relative_error_too_small_for_float32_still_meets_its_limit() {
    let flags = "--standard stat_rel_err --param threshold=1 --param max_threshold=1e-60";
    compare(flags, ("float32", &[1.0, 1e-45]), ("float32", &[1.0, 0.0])).expect(OVER);
}

#[test]
fn an_empty_golden_passes_only_if_it_says_that_it_is_empty() {
    let scratch = slightly_off();
    scratch.write("lost.bin", "").json("compare o/scale.npy lost.bin --prefix --flatten").expect("nothing_compared");
    scratch.tensor("none.npy", "float32", &[0, 2], &[]);
    scratch.json("compare o/scale.npy none.npy --prefix").expect("pass").warns("nothing_compared");
}
