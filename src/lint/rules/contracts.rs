//! `semantic_cases` and `layout_contract`.

use std::collections::{BTreeSet, HashMap};

use super::{Checker, Group, guard, rules};
use crate::spec::{Role, Spec};
use crate::words::counted;
use crate::yaml::Field;

rules! {
    ContractRule;
    Error CaseDuplicateId("interface_contract.semantic_case_duplicate_id")
        "Two semantic cases have one id."
    Error CaseInvalidGuard("interface_contract.semantic_case_invalid_guard")
        "A semantic case's `when` is not a guard: a comparison of attributes, input dtypes or input presence with \
         literals."
    Error CaseConflictingMembers("interface_contract.semantic_case_conflicting_members")
        "A semantic case both demands and rules out one tensor."
    Error CaseUnknownMember("interface_contract.semantic_case_unknown_member")
        "A semantic case names a tensor that is not declared."
    Error CaseInputNotOptional("interface_contract.semantic_case_input_not_optional")
        "A semantic case decides on an input that is not optional."
    Error CaseOutputNotOptional("interface_contract.semantic_case_output_not_optional")
        "A semantic case decides on an output that is not optional."
    Error CaseConflictingSameGuard("interface_contract.semantic_case_conflicting_same_guard")
        "Two semantic cases have the same condition and different consequences."
    Error LayoutDuplicateVariantId("interface_contract.layout_contract_duplicate_variant_id")
        "Two layout variants have one id."
    Error LayoutInvalidGuard("interface_contract.layout_contract_invalid_guard")
        "A layout variant's `when` is not a valid guard."
    Error LayoutDuplicateTensorRef("interface_contract.layout_contract_duplicate_tensor_ref")
        "A layout variant describes one tensor twice."
    Error LayoutUnknownRef("interface_contract.layout_contract_unknown_ref")
        "A layout variant refers to a tensor that is not declared."
    Error LayoutRefNotTensor("interface_contract.layout_contract_ref_not_tensor")
        "A layout variant refers to an entry whose role is not `tensor`."
    Error LayoutRankMismatch("interface_contract.layout_contract_rank_mismatch")
        "A layout variant names more or fewer axes than an input of fixed rank has."
}

pub(in crate::lint) const GROUP: Group = Group { check, rules: &[ContractRule::ENTRIES] };

fn check(spec: &Spec, checker: &mut Checker<'_>) {
    check_semantic_cases(spec, checker);
    let variants = spec.root().at("layout_contract.variants");
    checker.report_duplicates(
        ContractRule::LayoutDuplicateVariantId,
        "layout variants",
        variants.items().map(|variant| variant.get("id")),
    );
    let known = if variants.exists() { spec.declared.tensor_references() } else { Vec::new() };
    for variant in variants.items() {
        guard::check(spec, &variant.get("when"), ContractRule::LayoutInvalidGuard, checker);
        let tensors = variant.get("tensors");
        checker.report_duplicates(
            ContractRule::LayoutDuplicateTensorRef,
            "tensors of a variant",
            tensors.items().map(|tensor| tensor.get("ref")),
        );
        for tensor in tensors.items().filter(Field::is_mapping) {
            check_logical_axes(spec, &tensor, &known, checker);
        }
    }
}

fn check_semantic_cases(spec: &Spec, checker: &mut Checker<'_>) {
    let cases = spec.root().get("semantic_cases");
    checker.report_duplicates(
        ContractRule::CaseDuplicateId,
        "semantic cases",
        cases.items().map(|case| case.get("id")),
    );
    let mut by_guard = HashMap::new();
    for case in cases.items() {
        let sides = [
            (
                &spec.declared.inputs,
                "an input",
                ContractRule::CaseInputNotOptional,
                ["inputs.required", "inputs.forbidden"],
            ),
            (
                &spec.declared.outputs,
                "an output",
                ContractRule::CaseOutputNotOptional,
                ["outputs.present", "outputs.absent"],
            ),
        ];
        let mut members: Vec<BTreeSet<&str>> = Vec::new();
        for (declared, what, not_optional, paths) in sides {
            let [wanted, unwanted] = paths.map(|path| case.at(path));
            for member in wanted.items().chain(unwanted.items()) {
                match declared.get(member.text()) {
                    None => checker.report_unknown(ContractRule::CaseUnknownMember, &member, what, declared.names()),
                    Some(tensor) if !tensor.is_optional() => {
                        let message = format!("{} is always there, so no case can decide on it", member.quoted());
                        checker.report(not_optional, &member, message, "give it `optional: true`, or remove it here");
                    }
                    Some(_) => {}
                }
            }
            let demanded: BTreeSet<_> = wanted.item_texts().collect();
            for member in unwanted.items().filter(|member| demanded.contains(member.text())) {
                checker.report(
                    ContractRule::CaseConflictingMembers,
                    &member,
                    format!("the case both demands and rules out {}", member.quoted()),
                    "keep it in one list",
                );
            }
            members.extend([demanded, unwanted.item_texts().collect()]);
        }
        let when = case.get("when");
        let Some(condition) = guard::check(spec, &when, ContractRule::CaseInvalidGuard, checker) else { continue };
        let (first, first_members) = by_guard.entry(condition).or_insert_with(|| (case.get("id"), members.clone()));
        if *first_members != members {
            let message = format!("the case {} has the same condition, and other tensors", first.quoted());
            checker.report(
                ContractRule::CaseConflictingSameGuard,
                &when,
                message,
                "merge the two, or tell their conditions apart",
            );
        }
    }
}

fn check_logical_axes(spec: &Spec, entry: &Field<'_>, known: &[String], checker: &mut Checker<'_>) {
    let (reference, axes) = (entry.get("ref"), entry.get("logical_axes"));
    let Some(tensor) = spec.declared.resolve_tensor(reference.text()) else {
        return checker.report_unknown(
            ContractRule::LayoutUnknownRef,
            &reference,
            "a declared tensor",
            known.iter().map(String::as_str),
        );
    };
    if tensor.role() != Some(Role::Tensor) {
        let message = format!(
            "{} has the role {}, so it has no axes of its own",
            tensor.quoted_name(),
            tensor.get("role").quoted()
        );
        return checker.report(
            ContractRule::LayoutRefNotTensor,
            &reference,
            message,
            "refer to an entry whose role is `tensor`",
        );
    }
    let count = axes.item_nodes().len();
    if let Some((rank, _)) =
        tensor.get("rank_range").as_int_pair().filter(|&(min, max)| min == max && min != count as i128)
    {
        let message =
            format!("{} has rank {rank}, but {} here", tensor.quoted_name(), counted(count as u64, "axis name"));
        checker.report(ContractRule::LayoutRankMismatch, &axes, message, "name each axis once");
    }
}
