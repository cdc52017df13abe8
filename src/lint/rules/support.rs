//! Supported and unsupported dtypes and formats, which under `support_universe` must partition the official ones.

use std::collections::{BTreeSet, HashMap};

use super::tables::{usual_dtype, usual_format};
use super::{Field, Findings, Rule, Subject, Vocabulary, quoted, role, tables};

use crate::words::series;

type Names<'a> = BTreeSet<&'a str>;

/// Dtypes or formats: the two follow the same rules.
struct Family {
    supported: &'static str,
    unsupported: &'static str,
    official: Vocabulary,
    markers: &'static [&'static str],
    restricted: &'static [&'static str],
    canonical: fn(&str) -> &str,
    conflict: Rule,
    contract: Rule,
}

const DTYPES: Family = Family {
    supported: "dtype_set",
    unsupported: "unsupported_dtypes",
    official: Vocabulary::OfficialDtype,
    markers: &tables::MARKER_DTYPES,
    restricted: &tables::RESTRICTED_DTYPES,
    canonical: usual_dtype,
    conflict: Rule::DtypeConflict,
    contract: Rule::DtypeContract,
};

const FORMATS: Family = Family {
    supported: "supported_layouts",
    unsupported: "unsupported_layouts",
    official: Vocabulary::OfficialFormat,
    markers: &tables::MARKER_FORMATS,
    restricted: &tables::RESTRICTED_FORMATS,
    canonical: usual_format,
    conflict: Rule::LayoutConflict,
    contract: Rule::LayoutContract,
};

pub(in crate::lint) fn check(spec: &Subject<'_>, found: &mut Findings<'_>) {
    let universe = spec.root.get("support_universe");
    let is_full = Vocabulary::SupportUniverse.has(universe.word());
    if !universe.exists() {
        non_tensors(spec, found);
    } else if !is_full {
        found.unknown(Rule::Universe, &universe, "a known universe", Vocabulary::SupportUniverse.words());
    }
    let chips = spec.root.at("op.platform_constraints.supported_chips");
    let has_only_newest_chips =
        !chips.list().is_empty() && chips.words().all(|chip| tables::NEWEST_CHIPS.contains(&chip));
    let variants = spec
        .root
        .at("math_semantics.format_variants")
        .items()
        .map(|variant| usual_format(variant.get("format").word()));
    let variants: Names<'_> = variants.filter(|format| Vocabulary::OfficialFormat.has(format)).collect();
    for (side, tensors) in [("inputs", &spec.inputs), ("outputs", &spec.outputs)] {
        let mut combined: HashMap<&str, Names<'_>> = HashMap::new();
        for (name, dtype) in spec.cells(side) {
            combined.entry(name.word()).or_default().extend(dtype.text().map(usual_dtype));
        }
        for tensor in &tensors.entries {
            let dtypes = combined.remove(tensor.get("name").word()).unwrap_or_default();
            let mut formats: Names<'_> = tensor.get("layout").text().map(usual_format).into_iter().collect();
            if side == "inputs" && matches!(role(tensor), "tensor" | "tensor_list" | "state") {
                formats.extend(&variants);
            }
            for (family, used) in [(&DTYPES, &dtypes), (&FORMATS, &formats)] {
                family.conflicts(tensor, used, found);
                if is_full && family.is_stated(tensor, found) {
                    family.partition(tensor, has_only_newest_chips, found);
                    family.usage(tensor, used, side == "outputs" && family.contract == Rule::DtypeContract, found);
                }
            }
        }
    }
}

fn non_tensors(spec: &Subject<'_>, found: &mut Findings<'_>) {
    let combined = spec.cells("inputs").chain(spec.cells("outputs")).map(|(_, dtype)| dtype);
    let dtypes = spec.tensors().flat_map(|tensor| tensor.get("dtype_set").items()).chain(combined);
    let is_no_number = |name: &str| tables::MARKER_DTYPES.contains(&name) || tables::HANDLE_DTYPES.contains(&name);
    let formats =
        spec.tensors().flat_map(|tensor| tensor.get("supported_layouts").items().chain([tensor.get("layout")]));
    let markers = formats.filter(|format| tables::MARKER_FORMATS.contains(&usual_format(format.word())));
    for field in dtypes.filter(|dtype| is_no_number(usual_dtype(dtype.word()))).chain(markers) {
        found.add(Rule::NonTensor, &field, format!("{} describes no tensor of numbers", field.shown()), "remove it");
    }
}

fn listed<'a>(names: impl IntoIterator<Item = &'a &'a str>) -> String {
    series(names.into_iter().map(|name| quoted(name)), "and")
}

impl Family {
    fn names<'a>(&self, list: &Field<'a>) -> Names<'a> {
        list.words().map(self.canonical).collect()
    }

    fn conflicts(&self, tensor: &Field<'_>, used: &Names<'_>, found: &mut Findings<'_>) {
        let supported = self.names(&tensor.get(self.supported));
        for excluded in tensor.get(self.unsupported).items() {
            let name = (self.canonical)(excluded.word());
            if supported.contains(name) || used.contains(name) {
                let message =
                    format!("{} is unsupported for {}, yet the spec uses it there", excluded.shown(), tensor.name());
                found.add(self.conflict, &excluded, message, "remove it here, or wherever it is used");
            }
        }
    }

    fn is_stated(&self, tensor: &Field<'_>, found: &mut Findings<'_>) -> bool {
        let missing = [self.supported, self.unsupported].into_iter().find(|key| !tensor.get(key).is_list());
        if let Some(key) = missing {
            let message = format!("with `support_universe`, {} needs `{key}`", tensor.name());
            found.add(Rule::PartitionRequired, &tensor.get(key), message, format!("add `{key}`"));
        }
        missing.is_none()
    }

    fn partition(&self, tensor: &Field<'_>, has_only_newest_chips: bool, found: &mut Findings<'_>) {
        let (supported, unsupported) = (tensor.get(self.supported), tensor.get(self.unsupported));
        for item in supported.items().chain(unsupported.items()) {
            let usual = (self.canonical)(item.word());
            if usual != item.word() {
                found.add(
                    Rule::PartitionCanonical,
                    &item,
                    format!("{} is an alias", item.shown()),
                    format!("write {}", quoted(usual)),
                );
            } else if !self.official.has(usual) {
                found.unknown(Rule::PartitionCoverage, &item, "an official name", self.official.words());
            }
        }
        for item in supported.items() {
            let name = (self.canonical)(item.word());
            if self.markers.contains(&name) {
                let fix = format!("move it to `{}`", self.unsupported);
                found.add(Rule::NonTensor, &item, format!("{} is only a marker", item.shown()), fix);
            } else if self.restricted.contains(&name) && !has_only_newest_chips {
                let message = format!("only {} have {}", series(tables::NEWEST_CHIPS, "and"), item.shown());
                found.add(
                    Rule::ChipScope,
                    &item,
                    message,
                    "limit `supported_chips` to those, or list it as unsupported",
                );
            }
        }
        let (yes, no) = (self.names(&supported), self.names(&unsupported));
        let forgotten: Vec<_> =
            self.official.words().filter(|name| !yes.contains(name) && !no.contains(name)).collect();
        if yes.is_empty() {
            found.add(
                Rule::PartitionCoverage,
                &supported,
                format!("{} supports nothing", tensor.name()),
                "list what it supports",
            );
        }
        if !forgotten.is_empty() {
            let message = format!("neither list of {} has {}", tensor.name(), listed(&forgotten));
            found.add(Rule::PartitionCoverage, &unsupported, message, "add each to one of the two");
        }
        if !yes.is_disjoint(&no) {
            let message = format!("both lists of {} have {}", tensor.name(), listed(yes.intersection(&no)));
            found.add(Rule::PartitionCoverage, &unsupported, message, "keep each in one of the two");
        }
    }

    fn usage(&self, tensor: &Field<'_>, used: &Names<'_>, must_use_all: bool, found: &mut Findings<'_>) {
        let list = tensor.get(self.supported);
        let supported = self.names(&list);
        if !used.is_subset(&supported) {
            let message = format!(
                "the spec uses {} for {}, outside its `{}`",
                listed(used.difference(&supported)),
                tensor.name(),
                self.supported
            );
            found.add(self.contract, &list, message, "list that here too, or stop using it");
        } else if must_use_all && *used != supported {
            let message = format!("no combination gives {} {}", tensor.name(), listed(supported.difference(used)));
            found.add(self.contract, &list, message, "add a combination, or list that as unsupported");
        }
    }
}
