use super::{Definition, Guess, Specificity};
use crate::causes::evidence::Evidence;
use crate::dtype::{Dtype, power_of_two};

pub(super) const DEFINITION: Definition = Definition {
    kind: "narrow_intermediate",
    manual: "A float32 output is near its golden, and its low 16 or 13 bits are all zero. Its last step was done in \
        bfloat16, or in float16 or TF32, and only widened afterwards. If you widened it yourself, as `.float()` \
        does, save it in its own type, so that it gets the tolerance of that type.",
    guess,
};

fn guess<'e>(evidence: &'e Evidence<'e>) -> Vec<Guess<'e>> {
    let is_narrow = |value: f64, bits: u32| (value as f32).to_bits() & ((1 << bits) - 1) == 0;
    let survey = &evidence.survey;
    let outputs_are_narrow =
        |bits: u32| survey.elements.iter().chain(&survey.mismatches).all(|point| is_narrow(point.actual, bits));
    // Small integers have no low bits either, and then neither has their golden.
    let goldens_are_wide = |bits: u32| {
        2 * survey.mismatches.iter().filter(|point| !is_narrow(point.golden, bits)).count() > survey.mismatches.len()
    };
    let is_widened_too =
        |bits: u32| survey.elements.iter().chain(&survey.mismatches).all(|point| is_narrow(point.golden, bits));
    // Far more zero bits than the type has would point to integers or an 8-bit float instead.
    let step = [(16, "bfloat16"), (13, "float16 or TF32")]
        .into_iter()
        .find(|(bits, _)| outputs_are_narrow(*bits) && !outputs_are_narrow(bits + 2));
    let Some((bits, types)) = step.filter(|_| evidence.dtype() == Dtype::Float32 && evidence.has_real_values()) else {
        return Vec::new();
    };
    let (epsilon, size) = (power_of_two(bits as i32 - 23), evidence.record.golden_rms());
    let advice = "if it was only widened to be saved, save it in that type";
    let (specificity, message) = match goldens_are_wide(bits) {
        true => (
            Specificity::Transform,
            format!("the low {bits} bits of every value are zero, so the result passed through {types}; {advice}"),
        ),
        false if evidence.is_partly_right() && is_widened_too(bits) => (
            Specificity::Fallback,
            format!("the low {bits} bits are zero on both sides, so both are {types} judged as float32; {advice}"),
        ),
        false => return Vec::new(),
    };
    vec![Guess::pointwise(
        specificity,
        message,
        #[inline(always)]
        move |point| {
            let is_near =
                (point.actual - point.golden).abs() <= 4.0 * epsilon * (point.golden.abs() + size) + power_of_two(-24);
            is_narrow(point.actual, bits) & (is_near | !point.mismatches)
        },
    )]
}
