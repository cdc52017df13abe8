//! `semantic_cases` and `layout_contract`.

use std::collections::{BTreeSet, HashMap};

use super::{Field, Findings, Rule, Subject, guard, role};
use crate::words::counted;

pub(in crate::lint) fn check(spec: &Subject<'_>, found: &mut Findings<'_>) {
    semantic_cases(spec, found);
    let variants = spec.root.at("layout_contract.variants");
    found.repeats(Rule::LayoutDuplicateId, "layout variants", variants.items().map(|variant| variant.get("id")));
    let known = if variants.exists() { spec.tensor_references() } else { Vec::new() };
    for variant in variants.items() {
        guard::check(spec, &variant.get("when"), Rule::LayoutGuard, found);
        let tensors = variant.get("tensors");
        found.repeats(
            Rule::LayoutDuplicateRef,
            "tensors of a variant",
            tensors.items().map(|tensor| tensor.get("ref")),
        );
        tensors.items().filter(Field::is_mapping).for_each(|tensor| logical_axes(spec, &tensor, &known, found));
    }
}

fn semantic_cases(spec: &Subject<'_>, found: &mut Findings<'_>) {
    let cases = spec.root.get("semantic_cases");
    found.repeats(Rule::CaseDuplicateId, "semantic cases", cases.items().map(|case| case.get("id")));
    let mut by_guard = HashMap::new();
    for case in cases.items() {
        let sides = [
            (&spec.inputs, "an input", Rule::CaseInputNotOptional, ["inputs.required", "inputs.forbidden"]),
            (&spec.outputs, "an output", Rule::CaseOutputNotOptional, ["outputs.present", "outputs.absent"]),
        ];
        let mut members: Vec<BTreeSet<&str>> = Vec::new();
        for (declared, what, not_optional, paths) in sides {
            let [wanted, unwanted] = paths.map(|path| case.at(path));
            for member in wanted.items().chain(unwanted.items()) {
                match declared.get(member.word()) {
                    None => found.unknown(Rule::CaseUnknownMember, &member, what, declared.names()),
                    Some(tensor) if !tensor.get("optional").is_true() => {
                        let message = format!("{} is always there, so no case can decide on it", member.shown());
                        found.add(not_optional, &member, message, "give it `optional: true`, or remove it here");
                    }
                    Some(_) => {}
                }
            }
            let demanded: BTreeSet<_> = wanted.words().collect();
            for member in unwanted.items().filter(|member| demanded.contains(member.word())) {
                found.add(
                    Rule::CaseConflict,
                    &member,
                    format!("the case both demands and rules out {}", member.shown()),
                    "keep it in one list",
                );
            }
            members.extend([demanded, unwanted.words().collect()]);
        }
        let when = case.get("when");
        let Some(condition) = guard::check(spec, &when, Rule::CaseGuard, found) else { continue };
        let (first, its_members) = by_guard.entry(condition).or_insert_with(|| (case.get("id"), members.clone()));
        if *its_members != members {
            let message = format!("the case {} has the same condition, and other tensors", first.shown());
            found.add(Rule::CaseSameGuard, &when, message, "merge the two, or tell their conditions apart");
        }
    }
}

fn logical_axes(spec: &Subject<'_>, entry: &Field<'_>, known: &[String], found: &mut Findings<'_>) {
    let (reference, axes) = (entry.get("ref"), entry.get("logical_axes"));
    let Some(tensor) = spec.tensor_at(reference.word()) else {
        return found.unknown(
            Rule::LayoutUnknownRef,
            &reference,
            "a declared tensor",
            known.iter().map(String::as_str),
        );
    };
    if role(tensor) != "tensor" {
        let message =
            format!("{} has the role {}, so it has no axes of its own", tensor.name(), tensor.get("role").shown());
        return found.add(Rule::LayoutRefNotTensor, &reference, message, "refer to an entry whose role is `tensor`");
    }
    let count = axes.list().len();
    if let Some((rank, _)) =
        tensor.get("rank_range").int_pair().filter(|&(least, most)| least == most && least != count as i128)
    {
        let message = format!("{} has rank {rank}, but {} here", tensor.name(), counted(count as u64, "axis name"));
        found.add(Rule::LayoutRank, &axes, message, "name each axis once");
    }
}
