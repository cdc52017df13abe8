use super::{Check, Definition, Guess, Specificity};
use crate::causes::decoded::DecodedBlock;
use crate::causes::evidence::{Evidence, FitTolerance};
use crate::causes::survey::Sample;
use crate::cpu::Cpu;
use crate::dtype::Dtype::{self, *};

pub(super) const DEFINITION: Definition = Definition {
    kind: "dtype_confusion",
    manual: "The output matches when its bits are read as a sibling type, at that type's precision. Siblings are \
        float16 and bfloat16, the 8-bit floats, a signed and an unsigned integer, and an integer and a float of one \
        width. The dtype was lost on the way to the file, or the kernel was built for the other one.",
    guess,
};

const SIBLINGS: &[&[Dtype]] = &[
    &[Float16, Bfloat16, Int16, Uint16],
    &[Float8E4m3fn, Float8E4m3fnuz, Float8E5m2, Float8E5m2fnuz, Hifloat8, Int8, Uint8],
    // The first family of a type counts, so these rare types are never guessed for the common ones.
    &[Float8E3m4, Float8E4m3, Float8E4m3b11fnuz, Float8E4m3fn, Float8E5m2],
    &[Float6E2m3, Float6E3m2],
    &[Int2, Uint2],
    &[Float4E2m1, Float4E1m2, Int4, Uint4],
    &[Float32, Int32, Uint32],
    &[Float64, Int64, Uint64],
];

fn guess<'e>(evidence: &'e Evidence<'e>) -> Vec<Guess<'e>> {
    let own = evidence.dtype();
    let family = SIBLINGS.iter().find(|family| family.contains(&own) && evidence.has_real_values());
    // Values that fit both a signed and an unsigned type would name two siblings for one bug.
    let is_signed = evidence.survey.elements.iter().any(|point| point.golden < 0.0);
    let is_candidate = |sibling: &Dtype| {
        let is_unsigned = sibling.integer_range().is_some_and(|(least, _)| least == 0);
        *sibling != own && (!sibling.is_integer() || own.is_integer() || is_signed != is_unsigned)
    };
    let guess_for = |sibling: Dtype| {
        let rounding = FitTolerance::new(evidence.strict_criterion().test, sibling);
        let fit_tolerance = FitTolerance {
            epsilon: rounding.epsilon.max(evidence.fit_tolerance().epsilon.min(2.0 * rounding.epsilon)),
            ..rounding
        };
        let test = move |decoded: &DecodedBlock, fits: &mut [bool]| {
            let mut lanes = Vec::<f64>::new();
            let reread = sibling.widen(Cpu::best(), decoded.block.actual.bytes, &mut lanes);
            for (at, fits) in fits.iter_mut().enumerate() {
                let (misread, golden) = (decoded.actual[at], decoded.golden[at]);
                let point = Sample::unplaced(reread[at], golden, false);
                // It must be the reading that helps, and not the sibling's coarser precision.
                let is_no_better = 2.0 * (reread[at] - golden).abs() >= (misread - golden).abs();
                *fits = fit_tolerance.accepts(point, golden, 1.0) && !(decoded.mismatches[at] && is_no_better);
            }
        };
        let message = format!("the output matches when its bits are read as {sibling}, so it is probably not {own}");
        Guess::new(Specificity::Misread, Check::Values(Box::new(test)), message)
    };
    family.into_iter().flat_map(|family| family.iter().copied()).filter(is_candidate).map(guess_for).collect()
}
