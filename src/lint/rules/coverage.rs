//! Stage 6: the cases that each paradigm calls for.

use super::tables::RequiredCase;
use super::{Field, Findings, Rule, Subject, tables};

pub(in crate::lint) fn check(spec: &Subject<'_>, found: &mut Findings<'_>) {
    let applies = |required: &&RequiredCase| match required.paradigm {
        paradigm if !spec.is(paradigm) => false,
        "Broadcast" => spec.root.at("broadcast.kind").word() != "none",
        "VariableOutput" => !spec.counts_outputs_by_attribute(),
        _ => true,
    };
    for required in tables::REQUIRED_CASES.iter().filter(applies) {
        let list = spec.root.get(required.list);
        if !list.items().any(|case| covers(&case, required)) {
            let message =
                format!("{} calls for a case in `{}` about {}", required.paradigm, required.list, required.about);
            found.add(
                Rule::MissingCase,
                &list,
                message,
                format!("add one, or mark the one that covers it with `tags: [{}]`", required.tag),
            );
        }
    }
}

fn covers(case: &Field<'_>, required: &RequiredCase) -> bool {
    if case.get("tags").words().any(|tag| tag == required.tag) {
        return true;
    }
    let title: String = case.get("case").word().to_lowercase().split_whitespace().collect();
    required.keywords.split('|').any(|keyword| keyword.split('+').all(|part| title.contains(part)))
}
