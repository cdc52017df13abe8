//! Supported and unsupported dtypes and formats, which under `support_universe` must partition the official ones.

use std::collections::{BTreeSet, HashMap};

use super::platform::{NEWEST_CHIPS, RESTRICTED_DTYPES, RESTRICTED_FORMATS};
use super::{Checker, Group, rules};
use crate::spec::vocabulary::{Vocabulary, usual_dtype, usual_format};
use crate::spec::{Declaration, ListedDtype, Role, Spec, TensorSide};
use crate::words::series;
use crate::yaml::{Field, quoted};

rules! {
    SupportRule;
    Error DtypeConflict("support_exclusions.dtype_conflict")
        "A tensor lists a dtype as unsupported, and also uses it."
    Error LayoutConflict("support_exclusions.layout_conflict")
        "A tensor lists a format as unsupported, and also uses it."
    Error NonTensor("support_partition.non_tensor")
        "A marker such as `undefined` or `ALL`, or a type that holds no numbers, is listed as supported."
    Error UnknownUniverse("support_partition.universe")
        "`support_universe` names an unknown set of dtypes and formats."
    Error ListMissing("support_partition.required")
        "With `support_universe`, each tensor needs both its supported and its unsupported dtypes and formats."
    Error AliasUsed("support_partition.canonical")
        "A support list uses an alias such as `DT_FLOAT` or `NZ`."
    Error NotAPartition("support_partition.coverage")
        "The supported and unsupported lists do not hold each official value exactly once between them."
    Error ChipScope("support_partition.chip_scope")
        "A dtype or format that only the 950 chips have is supported, and `supported_chips` is not limited to \
         them."
    Error DtypeContract("support_partition.dtype_contract")
        "The combinations use a dtype outside a tensor's `dtype_set`, or never give one in an output's."
    Error LayoutContract("support_partition.layout_contract")
        "A tensor's `layout`, or a format variant, is outside its `supported_layouts`."
}

pub(in crate::lint) const GROUP: Group = Group { check, rules: &[SupportRule::ENTRIES] };

/// Official names that stand for no dtype at all.
const MARKER_DTYPES: [&str; 2] = ["undefined", "max"];
/// Dtypes whose elements are not numbers.
const HANDLE_DTYPES: [&str; 5] = ["string", "string_ref", "resource", "variant", "dual"];
/// Official names that stand for no format at all.
const MARKER_FORMATS: [&str; 5] = ["RESERVED", "ALL", "NULL", "END", "MAX"];

type Names<'a> = BTreeSet<&'a str>;

/// Describes either the dtype lists or the format lists of a tensor. The same checks apply to both.
struct SupportLists {
    supported: &'static str,
    unsupported: &'static str,
    official: Vocabulary,
    markers: &'static [&'static str],
    restricted: &'static [&'static str],
    canonical: fn(&str) -> &str,
    conflict: SupportRule,
    contract: SupportRule,
}

const DTYPES: SupportLists = SupportLists {
    supported: "dtype_set",
    unsupported: "unsupported_dtypes",
    official: Vocabulary::OfficialDtype,
    markers: &MARKER_DTYPES,
    restricted: &RESTRICTED_DTYPES,
    canonical: usual_dtype,
    conflict: SupportRule::DtypeConflict,
    contract: SupportRule::DtypeContract,
};

const FORMATS: SupportLists = SupportLists {
    supported: "supported_layouts",
    unsupported: "unsupported_layouts",
    official: Vocabulary::OfficialFormat,
    markers: &MARKER_FORMATS,
    restricted: &RESTRICTED_FORMATS,
    canonical: usual_format,
    conflict: SupportRule::LayoutConflict,
    contract: SupportRule::LayoutContract,
};

fn check(spec: &Spec, checker: &mut Checker<'_>) {
    let universe = spec.root().get("support_universe");
    let has_universe = Vocabulary::SupportUniverse.has(universe.text());
    if !universe.exists() {
        check_non_tensors(spec, checker);
    } else if !has_universe {
        checker.report_unknown(
            SupportRule::UnknownUniverse,
            &universe,
            "a known universe",
            Vocabulary::SupportUniverse.names(),
        );
    }
    let chips = spec.root().at("op.platform_constraints.supported_chips");
    let has_only_newest_chips =
        !chips.item_nodes().is_empty() && chips.item_texts().all(|chip| NEWEST_CHIPS.contains(&chip));
    let variants =
        spec.math_semantics().format_variants.items().map(|variant| usual_format(variant.get("format").text()));
    let variants: Names<'_> = variants.filter(|format| Vocabulary::OfficialFormat.has(format)).collect();
    for (side, tensors) in [(TensorSide::Input, &spec.declared.inputs), (TensorSide::Output, &spec.declared.outputs)] {
        let mut combined: HashMap<&str, Names<'_>> = HashMap::new();
        for ListedDtype { tensor, dtype } in spec.dtype_policy().listed_dtypes(side) {
            if let Some(dtype) = dtype.written() {
                combined.entry(tensor.text()).or_default().insert(usual_dtype(dtype));
            }
        }
        for tensor in tensors.iter() {
            let dtypes = combined.remove(tensor.name()).unwrap_or_default();
            let mut formats: Names<'_> = tensor.get("layout").written().map(usual_format).into_iter().collect();
            if side == TensorSide::Input && matches!(tensor.role(), Some(Role::Tensor | Role::TensorList | Role::State))
            {
                formats.extend(&variants);
            }
            for (lists, used) in [(&DTYPES, &dtypes), (&FORMATS, &formats)] {
                lists.check_conflicts(tensor, used, checker);
                if has_universe && lists.check_both_present(tensor, checker) {
                    lists.check_partition(tensor, has_only_newest_chips, checker);
                    lists.check_usage(
                        tensor,
                        used,
                        side == TensorSide::Output && lists.contract == SupportRule::DtypeContract,
                        checker,
                    );
                }
            }
        }
    }
}

fn check_non_tensors(spec: &Spec, checker: &mut Checker<'_>) {
    let combined = spec.dtype_policy().all_dtypes();
    let dtypes = spec.declared.tensors().flat_map(|tensor| tensor.get("dtype_set").items()).chain(combined);
    let is_no_number = |name: &str| MARKER_DTYPES.contains(&name) || HANDLE_DTYPES.contains(&name);
    let formats = spec
        .declared
        .tensors()
        .flat_map(|tensor| tensor.get("supported_layouts").items().chain([tensor.get("layout")]));
    let markers = formats.filter(|format| MARKER_FORMATS.contains(&usual_format(format.text())));
    for field in dtypes.filter(|dtype| is_no_number(usual_dtype(dtype.text()))).chain(markers) {
        checker.report(
            SupportRule::NonTensor,
            &field,
            format!("{} describes no tensor of numbers", field.quoted()),
            "remove it",
        );
    }
}

fn quoted_series<'a>(names: impl IntoIterator<Item = &'a &'a str>) -> String {
    series(names.into_iter().map(|name| quoted(name)), "and")
}

impl SupportLists {
    fn names<'a>(&self, list: &Field<'a>) -> Names<'a> {
        list.item_texts().map(self.canonical).collect()
    }

    fn check_conflicts(&self, tensor: &Declaration, used: &Names<'_>, checker: &mut Checker<'_>) {
        let supported = self.names(&tensor.get(self.supported));
        for excluded in tensor.get(self.unsupported).items() {
            let name = (self.canonical)(excluded.text());
            if supported.contains(name) || used.contains(name) {
                let message = format!(
                    "{} is unsupported for {}, yet the spec uses it there",
                    excluded.quoted(),
                    tensor.quoted_name()
                );
                checker.report(self.conflict, &excluded, message, "remove it here, or wherever it is used");
            }
        }
    }

    fn check_both_present(&self, tensor: &Declaration, checker: &mut Checker<'_>) -> bool {
        let missing = [self.supported, self.unsupported].into_iter().find(|key| !tensor.get(key).is_list());
        if let Some(key) = missing {
            let message = format!("with `support_universe`, {} needs `{key}`", tensor.quoted_name());
            checker.report(SupportRule::ListMissing, &tensor.get(key), message, format!("add `{key}`"));
        }
        missing.is_none()
    }

    fn check_partition(&self, tensor: &Declaration, has_only_newest_chips: bool, checker: &mut Checker<'_>) {
        let (supported, unsupported) = (tensor.get(self.supported), tensor.get(self.unsupported));
        for item in supported.items().chain(unsupported.items()) {
            let usual = (self.canonical)(item.text());
            if usual != item.text() {
                checker.report(
                    SupportRule::AliasUsed,
                    &item,
                    format!("{} is an alias", item.quoted()),
                    format!("write {}", quoted(usual)),
                );
            } else if !self.official.has(usual) {
                checker.report_unknown(SupportRule::NotAPartition, &item, "an official name", self.official.names());
            }
        }
        for item in supported.items() {
            let name = (self.canonical)(item.text());
            if self.markers.contains(&name) {
                let fix = format!("move it to `{}`", self.unsupported);
                checker.report(SupportRule::NonTensor, &item, format!("{} is only a marker", item.quoted()), fix);
            } else if self.restricted.contains(&name) && !has_only_newest_chips {
                let message = format!("only {} have {}", series(NEWEST_CHIPS, "and"), item.quoted());
                checker.report(
                    SupportRule::ChipScope,
                    &item,
                    message,
                    "limit `supported_chips` to those, or list it as unsupported",
                );
            }
        }
        let (supported_names, unsupported_names) = (self.names(&supported), self.names(&unsupported));
        let forgotten: Vec<_> = self
            .official
            .names()
            .filter(|name| !supported_names.contains(name) && !unsupported_names.contains(name))
            .collect();
        if supported_names.is_empty() {
            checker.report(
                SupportRule::NotAPartition,
                &supported,
                format!("{} supports nothing", tensor.quoted_name()),
                "list what it supports",
            );
        }
        if !forgotten.is_empty() {
            let message = format!("neither list of {} has {}", tensor.quoted_name(), quoted_series(&forgotten));
            checker.report(SupportRule::NotAPartition, &unsupported, message, "add each to one of the two");
        }
        if !supported_names.is_disjoint(&unsupported_names) {
            let message = format!(
                "both lists of {} have {}",
                tensor.quoted_name(),
                quoted_series(supported_names.intersection(&unsupported_names))
            );
            checker.report(SupportRule::NotAPartition, &unsupported, message, "keep each in one of the two");
        }
    }

    fn check_usage(&self, tensor: &Declaration, used: &Names<'_>, must_use_all: bool, checker: &mut Checker<'_>) {
        let list = tensor.get(self.supported);
        let supported = self.names(&list);
        if !used.is_subset(&supported) {
            let message = format!(
                "the spec uses {} for {}, outside its `{}`",
                quoted_series(used.difference(&supported)),
                tensor.quoted_name(),
                self.supported
            );
            checker.report(self.contract, &list, message, "list that here too, or stop using it");
        } else if must_use_all && *used != supported {
            let message =
                format!("no combination gives {} {}", tensor.quoted_name(), quoted_series(supported.difference(used)));
            checker.report(self.contract, &list, message, "add a combination, or list that as unsupported");
        }
    }
}
