use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use super::{Check, Definition, Guess, Specificity};
use crate::causes::decoded::DecodedBlock;
use crate::causes::evidence::{Evidence, Run, median};
use crate::cpu::Cpu;
use crate::words::short;

pub(super) const DEFINITION: Definition = Definition {
    kind: "power",
    manual: "Each row of the output is its golden to one power, times a factor of its own. In a softmax the temperature or \
        the scale of the scores is wrong, or `exp2` lacks its factor of log2(e). Elsewhere a root or a square is \
        missing.",
    guess,
};

/// Within 2e-6 for a positive normal value. Unlike the library's, it compiles to vector code.
#[inline(always)]
fn log2(value: f64) -> f64 {
    const MANTISSA: u64 = (1 << 52) - 1;
    let bits = value.to_bits().wrapping_add(1f64.to_bits() - FRAC_1_SQRT_2.to_bits());
    let exponent = f64::from_bits(bits >> 52 | 0x433 << 52) - ((1u64 << 52) + 1023) as f64;
    let mantissa = f64::from_bits((bits & MANTISSA) + FRAC_1_SQRT_2.to_bits());
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    exponent + 2.0 * LOG2_E * ratio * (1.0 + ratio * ratio * (1.0 / 3.0 + ratio * ratio / 5.0))
}

/// The exponent and the logarithm of the factor that take a row's largest golden, and a middling one, to their outputs.
fn fit(row: &Run) -> Option<(f64, f64)> {
    let mut logs: Vec<(f64, f64)> =
        row.golden.iter().zip(&row.actual).map(|(&golden, &actual)| (golden, actual)).collect();
    logs.retain(|(golden, actual)| golden.is_normal() && actual.is_normal());
    logs.sort_by(|left, right| right.0.total_cmp(&left.0));
    let (top, middling) = (*logs.first()?, *logs.get((logs.len() / 4).max(1))?);
    let exponent = (top.1 / middling.1).log2() / (top.0 / middling.0).log2();
    exponent.is_normal().then(|| (exponent, top.1.log2() - exponent * top.0.log2()))
}

fn guess<'e>(evidence: &'e Evidence<'e>) -> Vec<Guess<'e>> {
    let is_positive = evidence.survey.elements.iter().all(|point| point.actual >= 0.0 && point.golden >= 0.0);
    if !is_positive || !evidence.dtype().is_real_float() || !evidence.is_beyond_rounding() || evidence.row_length() < 6
    {
        return Vec::new();
    }
    let fits: Vec<(f64, f64)> = evidence.wrong_rows().iter().filter_map(fit).collect();
    let Some(exponent) = median(fits.iter().map(|fit| fit.0)) else { return Vec::new() };
    let tolerance = evidence.fit_tolerance();
    let spread = median(fits.iter().map(|fit| (fit.0 - exponent).abs())).unwrap_or(0.0);
    if (exponent - 1.0).abs() < (8.0 * spread).max(0.01) || exponent.abs() < 0.01 {
        return Vec::new();
    }
    let is_about = |value: f64| (exponent / value - 1.0).abs() < 0.01;
    let (shown, meaning) = match fits.iter().all(|fit| fit.1.abs() < 0.05) {
        true => (short(exponent), "a root or a square were missing or extra"),
        false if is_about(LN_2) => ("ln(2)".to_owned(), "exp2 were used without a factor of log2(e)"),
        false if is_about(LOG2_E) => ("log2(e)".to_owned(), "a factor of log2(e) were applied before exp, or twice"),
        false => (short(exponent), "a softmax's scores were scaled by that"),
    };
    let message = format!("each row is its golden to the power {shown}, times a factor of its own, as if {meaning}");

    let row_length = evidence.row_length();
    let (rounding, doubt) = (2.0 * tolerance.epsilon * (1.0 + exponent.abs()) + 1e-4, spread + tolerance.epsilon);
    let floor = tolerance.least_gap * (1.0 + exponent.abs());
    let test = move |decoded: &DecodedBlock, fits: &mut [bool]| {
        fits.fill(true);
        for row in decoded.wrong_stretches(row_length, row_length) {
            let top =
                row.clone().fold(row.start, |top, at| if decoded.actual[at] > decoded.actual[top] { at } else { top });
            let (top_actual, top_golden) = (log2(decoded.actual[top]), log2(decoded.golden[top]));
            let elements = decoded.actual[row.clone()].iter().zip(&decoded.golden[row.clone()]).zip(&mut fits[row]);
            Cpu::best().run(
                #[inline(always)]
                move || {
                    for ((&actual, &golden), fits) in elements {
                        // An output that underflowed is only known to lie below the least value of its type.
                        let (step, kept) = (log2(golden) - top_golden, actual.max(floor));
                        let miss = log2(kept) - top_actual - exponent * step;
                        let allowed = rounding + doubt * step.abs() + 2.0 * floor / kept.min(golden);
                        *fits = (miss.abs() <= allowed) | ((actual <= floor) & (miss > 0.0));
                    }
                },
            );
        }
    };
    vec![Guess::new(Specificity::LooseTransform, Check::Values(Box::new(test)), message)]
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_quick_logarithm_is_close() {
        for value in (-3000..3000).map(|step| 1.07f64.powi(step)) {
            assert!((super::log2(value) - value.log2()).abs() < 2e-6, "{value}");
        }
    }
}
