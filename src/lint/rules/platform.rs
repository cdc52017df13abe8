//! The names of chips and anti-patterns, and the dtypes that each chip has.

use std::collections::BTreeSet;

use super::portability::PortabilityRule;
use super::{Checker, Group, rules};
use crate::spec::Spec;
use crate::spec::vocabulary::Vocabulary;
use crate::words::series;

rules! {
    PlatformRule;
    Error UnknownChip("paradigm_constraint.unknown_chip")
        "`supported_chips` names a chip that is not known."
    Error DtypeChipMismatch("paradigm_constraint.dtype_chip_mismatch")
        "A supported chip lacks a dtype that the spec uses."
    Warning UnknownAntiPattern("paradigm_constraint.unknown_anti_pattern")
        "An `anti_pattern_id` is none of those that specchk knows, which may not be all."
}

pub(in crate::lint) const GROUP: Group = Group { check, rules: &[PlatformRule::ENTRIES] };

const ANTI_PATTERNS: [&str; 3] = ["AP-004", "AP-006", "AP-007"];
pub(super) const RESTRICTED_DTYPES: [&str; 8] = [
    "hifloat8",
    "float8_e5m2",
    "float8_e4m3fn",
    "float8_e8m0",
    "float6_e3m2",
    "float6_e2m3",
    "float4_e2m1",
    "float4_e1m2",
];
pub(super) const RESTRICTED_FORMATS: [&str; 5] =
    ["FRACTAL_NZ_C0_2", "FRACTAL_NZ_C0_4", "FRACTAL_NZ_C0_8", "FRACTAL_NZ_C0_16", "FRACTAL_NZ_C0_32"];
/// The chips that have the restricted dtypes and formats.
pub(super) const NEWEST_CHIPS: [&str; 2] = ["Ascend950PR", "Ascend950DT"];
/// The dtypes that only some chips have, and those chips. Nothing is known against any other dtype.
const CHIP_DTYPES: [(&[&str], &[&str]); 4] = [
    (&["uint16", "uint32"], &["KirinX90", "Ascend910", "Ascend910B", "Ascend950PR", "Ascend950DT"]),
    (&["float64", "int64", "complex64"], &["Ascend910", "Ascend910B", "Ascend950PR", "Ascend950DT"]),
    (&["bfloat16", "int4", "uint4", "uint64", "complex128"], &["Ascend910B", "Ascend950PR", "Ascend950DT"]),
    (&RESTRICTED_DTYPES, &NEWEST_CHIPS),
];

fn check(spec: &Spec, checker: &mut Checker<'_>) {
    let declared = spec.declared.inputs.iter().flat_map(|input| input.get("dtype_set").item_texts());
    let combined = spec.dtype_policy().all_dtypes().map(|dtype| dtype.text());
    let used: BTreeSet<_> = declared.chain(combined).collect();
    for chip in spec.root().at("op.platform_constraints.supported_chips").items() {
        if !Vocabulary::Chip.has(chip.text()) {
            checker.report_unknown(PlatformRule::UnknownChip, &chip, "a chip", Vocabulary::Chip.names());
            continue;
        }
        for dtype in ["complex32", "uint1"].into_iter().filter(|dtype| used.contains(dtype)) {
            let message = format!("the Python validator lists {dtype} for no chip, so it refuses {}", chip.text());
            checker.report(
                PortabilityRule::NotPortable,
                &chip,
                message,
                format!("remove {dtype}, if that validator must pass"),
            );
        }
        let elsewhere = CHIP_DTYPES.iter().filter(|(_, chips)| !chips.contains(&chip.text()));
        let lacking: Vec<_> = elsewhere.flat_map(|(dtypes, _)| *dtypes).filter(|dtype| used.contains(*dtype)).collect();
        if !lacking.is_empty() {
            let message = format!("{} has no {}, which the spec uses", chip.text(), series(lacking, "or"));
            checker.report(PlatformRule::DtypeChipMismatch, &chip, message, "remove the chip, or what it lacks");
        }
    }
    for id in spec.root().at("numerical_stability.techniques").items().map(|technique| technique.get("anti_pattern_id"))
    {
        if id.written().is_some_and(|id| !ANTI_PATTERNS.contains(&id)) {
            let fix = format!("check it; the known ones are {}", series(ANTI_PATTERNS, "and"));
            checker.report(
                PlatformRule::UnknownAntiPattern,
                &id,
                format!("{} is not a known anti-pattern", id.quoted()),
                fix,
            );
        }
    }
}
