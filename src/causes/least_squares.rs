//! Sums over pairs of values, and the least squares of a few terms.

use crate::cpu::Cpu;

/// The sum of `term` over the pairs for which it is finite.
#[inline(always)]
pub(super) fn sum_of(left: &[f64], right: &[f64], term: impl Fn(f64, f64) -> f64 + Copy) -> f64 {
    const LANES: usize = 16;
    let finite = move |left, right| Some(term(left, right)).filter(|term| term.abs() < f64::INFINITY).unwrap_or(0.0);
    Cpu::best().run(
        #[inline(always)]
        move || {
            let ((left, left_rest), (right, right_rest)) = (left.as_chunks::<LANES>(), right.as_chunks::<LANES>());
            let mut sums = [0.0; LANES];
            for (left, right) in left.iter().zip(right) {
                for lane in 0..LANES {
                    sums[lane] += finite(left[lane], right[lane]);
                }
            }
            let rest = left_rest.iter().zip(right_rest).map(|(&left, &right)| finite(left, right));
            sums.into_iter().chain(rest).sum()
        },
    )
}

pub(super) fn dot(left: &[f64], right: &[f64]) -> f64 {
    sum_of(left, right, |left, right| left * right)
}

/// The weights that bring the sum of the terms nearest to `target`. A term that adds nothing to the earlier ones gets 0.
pub(super) fn least_squares<const N: usize>(terms: [&[f64]; N], target: &[f64]) -> [f64; N] {
    let mut products = [[0.0; N]; N];
    for (row, column) in (0..N).flat_map(|row| (0..=row).map(move |column| (row, column))) {
        products[row][column] = dot(terms[row], terms[column]);
        products[column][row] = products[row][column];
    }
    let (norms, mut sums): ([f64; N], _) =
        (std::array::from_fn(|row| products[row][row]), terms.map(|term| dot(term, target)));
    // Gauss-Jordan elimination. The matrix is positive semidefinite, so it needs no exchange of rows.
    let mut is_used = [false; N];
    for pivot in 0..N {
        is_used[pivot] = products[pivot][pivot] > 1e-10 * norms[pivot];
        let (pivot_row, pivot_sum) = (products[pivot], sums[pivot]);
        for row in (0..N).filter(|&row| row != pivot && is_used[pivot]) {
            let factor = products[row][pivot] / pivot_row[pivot];
            products[row].iter_mut().zip(pivot_row).for_each(|(own, other)| *own -= factor * other);
            sums[row] -= factor * pivot_sum;
        }
    }
    std::array::from_fn(|row| if is_used[row] { sums[row] / products[row][row] } else { 0.0 })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn weights_are_recovered_and_a_repeated_term_gets_none() {
        let ramp: Vec<f64> = (0..40).map(f64::from).collect();
        let (ones, twice): (Vec<f64>, Vec<f64>) = ramp.iter().map(|value| (1.0, 2.0 * value)).unzip();
        let target: Vec<f64> = ramp.iter().map(|value| 3.0 * value - 5.0).collect();
        let weights = least_squares([&ramp, &twice, &ones], &target);
        assert!(weights.iter().zip([3.0, 0.0, -5.0]).all(|(found, wanted)| (found - wanted).abs() < 1e-9));
    }

    #[test]
    fn a_sum_leaves_out_what_is_not_finite() {
        assert_eq!(dot(&[1.0, f64::NAN, 2.0, f64::INFINITY], &[3.0; 4]), 9.0);
    }
}
