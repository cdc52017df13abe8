//! Names that outside tables must know: chips with their dtypes, and anti-patterns.

use std::collections::BTreeSet;

use super::{Findings, Rule, Subject, Vocabulary, tables};
use crate::words::series;

pub(in crate::lint) fn check(spec: &Subject<'_>, found: &mut Findings<'_>) {
    let declared = spec.inputs.entries.iter().flat_map(|input| input.get("dtype_set").words());
    let combined = spec.cells("inputs").chain(spec.cells("outputs")).map(|(_, dtype)| dtype.word());
    let used: BTreeSet<_> = declared.chain(combined).collect();
    for chip in spec.root.at("op.platform_constraints.supported_chips").items() {
        if !Vocabulary::Chip.has(chip.word()) {
            found.unknown(Rule::UnknownChip, &chip, "a chip", Vocabulary::Chip.words());
            continue;
        }
        let elsewhere = tables::CHIP_DTYPES.iter().filter(|(_, chips)| !chips.contains(&chip.word()));
        let lacking: Vec<_> = elsewhere.flat_map(|(dtypes, _)| *dtypes).filter(|dtype| used.contains(*dtype)).collect();
        if !lacking.is_empty() {
            let message = format!("{} has no {}, which the spec uses", chip.word(), series(lacking, "or"));
            found.add(Rule::DtypeChip, &chip, message, "remove the chip, or what it lacks");
        }
    }
    for id in spec.root.at("numerical_stability.techniques").items().map(|technique| technique.get("anti_pattern_id")) {
        if id.text().is_some_and(|id| !tables::ANTI_PATTERNS.contains(&id)) {
            let fix = format!("check it; the known ones are {}", series(tables::ANTI_PATTERNS, "and"));
            found.add(Rule::UnknownAntiPattern, &id, format!("{} is not a known anti-pattern", id.shown()), fix);
        }
    }
}
