//! Stage 7: every output has a tolerance that `compare` can use and a kernel can meet.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::tables::usual_dtype;
use super::{Field, Findings, Rule, Subject, Vocabulary, tables};
use crate::diagnostic::{Diagnostic, Error};
use crate::dtype::Dtype;
use crate::tolerance::{Table, unfit};
use crate::words::exact;

pub(in crate::lint) fn check(spec: &Subject<'_>, found: &mut Findings<'_>) {
    let section = spec.root.get("numerical_tolerance");
    usable(spec, &section, found);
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

/// Reads the section as `compare` does.
fn usable(spec: &Subject<'_>, section: &Field<'_>, found: &mut Findings<'_>) {
    if !section.is_mapping() {
        return;
    }
    let mut refuse = |fault: &Error| {
        let (rule_id, field_path) = (Rule::InvalidTolerance.id().to_owned(), Some(section.path.clone()));
        found.adopt(Diagnostic { rule_id, field_path, ..fault.diagnostic().clone() });
    };
    let table = match Table::read(spec.probe.spec().document(), &spec.outputs.names().collect::<Vec<_>>()) {
        Ok(table) => table,
        Err(fault) => return refuse(&fault),
    };
    let mut dtypes_of: HashMap<&str, BTreeSet<Dtype>> = HashMap::new();
    for (output, dtype) in spec.cells("outputs") {
        dtypes_of.entry(output.word()).or_default().extend(Dtype::from_name(dtype.word()));
    }
    let per_dtype = table.per_dtype.iter().map(|(dtype, entry)| (BTreeSet::from([*dtype]), entry));
    let per_output =
        table.per_output.iter().map(|(name, entry)| (dtypes_of.remove(name.as_str()).unwrap_or_default(), entry));
    for (dtypes, entry) in per_dtype.chain(per_output) {
        match entry {
            Ok(entry) => dtypes
                .into_iter()
                .filter_map(|dtype| unfit(entry.standard, dtype))
                .for_each(|fault| refuse(&fault.at(&entry.source, entry.node.span))),
            Err(fault) => refuse(fault),
        }
    }
}
