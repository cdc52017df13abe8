//! Stage 7: every output has a tolerance that `compare` can use and a kernel can meet.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::{Checker, Group, rules};
use crate::diagnostic::{Diagnostic, Error};
use crate::dtype::Dtype;
use crate::spec::vocabulary::{Vocabulary, usual_dtype};
use crate::spec::{ListedDtype, Spec, TensorSide};
use crate::tolerance::{Table, unfit};
use crate::words::exact;
use crate::yaml::Field;

rules! {
    ToleranceRule;
    Error UncoveredOutputDtype("tolerance_coverage.uncovered_output_dtype")
        "An output can have a dtype for which neither `per_dtype` nor `per_output` gives a tolerance."
    Warning ToleranceTooTight("tolerance_coverage.tolerance_too_tight")
        "An rtol is above zero, but below what one rounding in that dtype can cost."
    Error InvalidTolerance("tolerance_coverage.invalid_tolerance")
        "`compare` would refuse this tolerance: its standard, parameter, value or output is unknown or out of \
         range."
}

pub(in crate::lint) const GROUP: Group = Group { check, rules: &[ToleranceRule::ENTRIES] };

/// The least rtol above zero that each dtype can be expected to meet.
const TIGHTEST_RTOL: [(&str, f64); 3] = [("float32", 1e-7), ("float16", 1e-4), ("bfloat16", 1e-3)];

fn check(spec: &Spec, checker: &mut Checker<'_>) {
    let section = spec.root().get("numerical_tolerance");
    if checker.is_short() && !section.exists() {
        check_as_compare_does(spec, &spec.root(), checker);
        return check_tightness(&spec.root().get("tolerance"), checker);
    }
    check_as_compare_does(spec, &section, checker);
    let mut covered: HashSet<_> =
        section.get("per_dtype").entries().map(|(dtype, _)| usual_dtype(dtype.text())).collect();
    let named: HashSet<_> = section.get("per_output").entries().map(|(output, _)| output.text()).collect();
    for ListedDtype { tensor: output, dtype } in
        spec.dtype_policy().listed_dtypes(TensorSide::Output).filter(|listed| !named.contains(listed.tensor.text()))
    {
        if Vocabulary::Dtype.has(dtype.text()) && covered.insert(dtype.text()) {
            let message = format!("{} can be {}, which has no tolerance", output.quoted(), dtype.text());
            checker.report(
                ToleranceRule::UncoveredOutputDtype,
                &dtype,
                message,
                format!("add `{}` to `numerical_tolerance.per_dtype`", dtype.text()),
            );
        }
    }
    check_tightness(&section.get("per_dtype"), checker);
}

fn check_tightness(per_dtype: &Field<'_>, checker: &mut Checker<'_>) {
    for (dtype, entry) in per_dtype.entries() {
        let rtol = entry.get("rtol");
        // Other standards apply their rtol to a mean or an angle, whose error can be far below one rounding.
        let is_per_element = matches!(entry.get("standard").text(), "" | "allclose" | "isclose")
            && !matches!(entry.get("metric").text(), "cosine_similarity" | "bitwise_equal" | "max_absolute");
        if let Some(&(name, min)) = TIGHTEST_RTOL.iter().find(|(name, _)| *name == usual_dtype(dtype.text()))
            && let Some(value) =
                rtol.node.and_then(|node| node.as_f64()).filter(|&value| is_per_element && 0.0 < value && value < min)
        {
            let message = format!("an rtol of {} is finer than {name} can round", exact(value));
            checker.report(
                ToleranceRule::ToleranceTooTight,
                &rtol,
                message,
                format!("use at least {min:.1e}, or 0 if the result must be exact"),
            );
        }
    }
}

/// Reports each entry that `compare` would refuse.
fn check_as_compare_does(spec: &Spec, section: &Field<'_>, checker: &mut Checker<'_>) {
    if !section.is_mapping() {
        return;
    }
    let mut refuse = |error: &Error| {
        let field_path = Some(section.path.clone());
        checker.add_as(ToleranceRule::InvalidTolerance, Diagnostic { field_path, ..error.diagnostic().clone() });
    };
    let table = match Table::read(spec.document(), &spec.declared.outputs.names().collect::<Vec<_>>()) {
        Ok(table) => table,
        Err(error) => return refuse(&error),
    };
    let mut dtypes_of: HashMap<&str, BTreeSet<Dtype>> = HashMap::new();
    for ListedDtype { tensor: output, dtype } in spec.dtype_policy().listed_dtypes(TensorSide::Output) {
        dtypes_of.entry(output.text()).or_default().extend(Dtype::from_name(dtype.text()));
    }
    let per_dtype = table.per_dtype.iter().map(|(dtype, entry)| (BTreeSet::from([*dtype]), entry));
    let per_output =
        table.per_output.iter().map(|(name, entry)| (dtypes_of.remove(name.as_str()).unwrap_or_default(), entry));
    for (dtypes, entry) in per_dtype.chain(per_output) {
        match entry {
            Ok(entry) => {
                for error in dtypes.into_iter().filter_map(|dtype| unfit(entry.standard, dtype)) {
                    refuse(&error.at(&entry.source, entry.node.span));
                }
            }
            Err(error) => refuse(error),
        }
    }
}
