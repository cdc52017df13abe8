//! Stage 7: every output has a tolerance that `compare` can use and a kernel can meet.

use std::collections::HashSet;

use super::support::usual_dtype;
use super::{Findings, Rule, Subject, Vocabulary, tables};
use crate::words::exact;

pub(in crate::lint) fn check(spec: &Subject<'_>, found: &mut Findings<'_>) {
    let section = spec.root.get("numerical_tolerance");
    let mut covered: HashSet<_> =
        section.get("per_dtype").entries().map(|(dtype, _)| usual_dtype(dtype.word())).collect();
    let named: HashSet<_> = section.get("per_output").entries().map(|(output, _)| output.word()).collect();
    for (output, dtype) in spec.cells("outputs").filter(|(output, _)| !named.contains(output.word())) {
        if Vocabulary::Dtype.has(dtype.word()) && covered.insert(dtype.word()) {
            let message = format!("{} can be {}, which has no tolerance", output.shown(), dtype.word());
            found.add(
                Rule::UncoveredDtype,
                &dtype,
                message,
                format!("add `{}` to `numerical_tolerance.per_dtype`", dtype.word()),
            );
        }
    }
    for (dtype, entry) in section.get("per_dtype").entries() {
        let rtol = entry.get("rtol");
        // Other standards hold a mean or an angle to their rtol, which can be far below one rounding.
        let is_per_element = matches!(entry.get("standard").word(), "" | "allclose" | "isclose")
            && !matches!(entry.get("metric").word(), "cosine_similarity" | "bitwise_equal" | "max_absolute");
        if let Some(&(name, least)) = tables::TIGHTEST_RTOL.iter().find(|(name, _)| *name == usual_dtype(dtype.word()))
            && let Some(value) =
                rtol.node.and_then(|node| node.as_f64()).filter(|&value| is_per_element && 0.0 < value && value < least)
        {
            let message = format!("an rtol of {} is finer than {name} can round", exact(value));
            found.add(
                Rule::TooTight,
                &rtol,
                message,
                format!("use at least {least:.1e}, or 0 if the result must be exact"),
            );
        }
    }
}
