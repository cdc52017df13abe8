//! `case.yaml` and `inputs/`: what one case says of its inputs, attributes and outputs.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use crate::diagnostic::{Error, Reason, Result, did_you_mean};
use crate::discover::{CASE_KEYS, Entry, Listing, Origin, TypeHints, UserHint, is_misplaced_case_file, read_lengths};
use crate::dtype::Dtype;
use crate::files::FileId;
use crate::formula::Limits;
use crate::judge::Alignment;
use crate::judge::claims::{Claim, NamedClaim};
use crate::operator::{Expected, GoldenSource};
use crate::pairing::{InputTensors, OutputOptions, SpecNames};
use crate::spec::{Expectation, Spec};
use crate::tensor::parse_shape;
use crate::yaml::{Document, Field, Node, Unread};

const OUTPUT_KEYS: &[&str] = &["dtype", "golden_dtype", "shape", "lengths", "mask", "prefix", "padding", "flatten"];

struct Reader<'a> {
    document: &'a Document,
    folder: &'a Path,
    spec: &'a Spec,
    output_names: &'a BTreeSet<&'a str>,
}

/// What a folder expects of a kernel, and the files of its inputs. `case.yaml` may name any tensor of either side.
pub(crate) fn read_case<'a>(
    (spec, names): (&Spec, SpecNames<'a>),
    folder: &Path,
    (golden, actual): (&Listing, &Listing),
    limits: Limits,
) -> Result<(Expected<'a>, InputTensors)> {
    let mut case = Expected::new(names, folder.to_owned(), golden.clone(), GoldenSource::Author);
    match &golden.case_files[..] {
        [] if let Some((_, file)) = golden.other_files.iter().find(|(_, path)| is_misplaced_case_file(path)) => {
            return Err(Error::in_file(Reason::BadCase, file, "is not read, so its settings would not apply")
                .with_fix("name it case.yaml, in lower case, at the top of the case's folder"));
        }
        [] => case.claims = NamedClaim::all(spec, None),
        [file] => {
            let document = Document::load_or_empty(file).map_err(|error| match error.reason() {
                Reason::BadSpec => Error::caused_by(Reason::BadCase, error.into()),
                _ => error,
            })?;
            let found = golden.entries.iter().chain(&actual.entries).flat_map(Entry::names);
            let output_names =
                &names.all().into_iter().chain(found.flat_map(|name| [name.as_str(), name.base()])).collect();
            Reader { document: &document, folder, spec, output_names }.read(&mut case)?;
        }
        _ => {
            return Err(
                Error::in_file(Reason::BadCase, folder, "holds both case.yaml and case.yml").with_fix("remove one")
            );
        }
    }
    let mut tensors = InputTensors::default();
    if let Some(inputs) = &golden.inputs_folder {
        tensors = InputTensors::in_listing(Listing::of_folder(inputs), Some(spec), Reason::BadCase)?;
        case.inputs = tensors.describe_in(&case.inputs)?;
    }
    if case.inputs.has_shapes() {
        case.inputs = case.inputs.others_absent();
    }
    let has_values = !tensors.named.is_empty() || spec.input_names().next().is_none();
    let code = (has_values && case.error.is_none()).then(|| spec.formula()).flatten();
    case.reference = code.map(|code| tensors.reference((spec, &spec.bind(&case.inputs)?), code?, &case.inputs, limits));
    let conditions = case.conditions.clone();
    Ok((case.under(&conditions), tensors))
}

impl Reader<'_> {
    fn error_at(&self, node: &Node, message: impl Into<String>, fix: impl Into<String>) -> Error {
        Error::new(Reason::BadCase, message).with_fix(fix).at(&self.document.source, node.span)
    }

    fn entries<'n>(
        &self,
        node: Option<&'n Node>,
    ) -> Result<impl Iterator<Item = (String, &'n Node, &'n Node)> + use<'n>> {
        let mapping = |node: &'n Node| {
            node.entries().ok_or_else(|| {
                self.error_at(
                    node,
                    format!("expected a mapping, found {}", node.describe()),
                    "write `name: value` pairs",
                )
            })
        };
        let entries = node.filter(|node| !node.is_null()).map(mapping).transpose()?.unwrap_or_default();
        Ok(entries.iter().map(|(key, value)| (key.text().unwrap_or_default(), key, value)))
    }

    /// At the top, a key that nothing else explains is a note. Any other was probably meant to check something.
    fn refuse_unknown_keys(&self, node: &Node, known: &'static [&'static str]) -> Result<()> {
        drop(self.entries(Some(node))?);
        let mut fields = Field::new(&self.document.source, node, String::new()).reader();
        fields.mark_read(known);
        let lost_its_indent = |name: &str| {
            let declared = &self.spec.declared;
            let homes = [
                ("inputs", declared.inputs.has(name)),
                ("attrs", declared.attributes.has(name)),
                ("outputs", self.output_names.contains(name)),
            ];
            let is_missing_there = |section: &str| node.get(section).and_then(|section| section.get(name)).is_none();
            homes
                .into_iter()
                .find(|&(section, is_home)| is_home && is_missing_there(section))
                .map(|(section, _)| section)
        };
        fields.refuse_unread(Reason::BadCase, |name, value| {
            Unread::Mistake(match name {
                "note" | "notes" | "description" | "comment" | "seed" | "tags" | "title" | "expect" | "generated"
                | "conditions" => {
                    return Unread::Note;
                }
                "rtol"
                | "atol"
                | "ptol"
                | "standard"
                | "tolerance"
                | "numerical_tolerance"
                | "per_output"
                | "per_dtype" => "set tolerances in the spec's numerical_tolerance".to_owned(),
                "attributes" => "did you mean `attrs`?".to_owned(),
                "skip" | "disabled" | "ignore" => {
                    "write `xfail: REASON`, or waive an output with a .status file".to_owned()
                }
                _ if known != CASE_KEYS
                    || known.iter().any(|key| name.starts_with(&key[..4])) && lost_its_indent(name).is_none() =>
                {
                    did_you_mean(name, known)
                }
                _ if self.output_names.contains(name) && value.node.is_some_and(|node| node.as_str().is_some()) => {
                    return Unread::Note;
                }
                _ if let Some(section) = lost_its_indent(name) => format!("indent it under `{section}`"),
                _ if OUTPUT_KEYS.contains(&name) => "move it under `outputs: {NAME: ...}`".to_owned(),
                _ => return Unread::Unknown,
            })
        })
    }

    fn read(&self, case: &mut Expected) -> Result<()> {
        let root = &self.document.root;
        self.refuse_unknown_keys(root, CASE_KEYS)?;
        for (name, _, input) in self.entries(root.get("inputs"))? {
            self.read_input(case, &name, input)?;
        }
        for (name, _, value) in self.entries(root.get("attrs"))? {
            case.inputs = std::mem::take(&mut case.inputs).attr_node(name, value.clone());
        }
        for (name, key, output) in self.entries(root.get("outputs"))? {
            if !self.output_names.contains(name.as_str()) {
                return Err(self.error_at(
                    key,
                    format!("`{name}` is none of this case's outputs"),
                    did_you_mean(&name, self.output_names),
                ));
            }
            case.options.insert(name, self.read_output(output, &mut case.region_files)?);
        }
        let fields = self.document.root_field();
        case.source = match (fields.at("generated.by").text(), fields.at("generated.goldens").text()) {
            ("specchk", "formula") => GoldenSource::Formula,
            ("specchk", _) => GoldenSource::Program,
            _ => GoldenSource::Author,
        };
        // In a case that someone wrote, a key of this name is a note.
        if let Some(node) = root.get("conditions").filter(|_| case.source != GoldenSource::Author) {
            case.conditions = serde_json::from_value(node.to_json()).map_err(|cause| {
                self.error_at(
                    node,
                    format!("`conditions` cannot be read: {cause}"),
                    "make the case again, or remove the key",
                )
            })?;
        }
        case.title = fields.get("title").written().map(str::to_owned);
        let claim = Claim::of_expectation(self.spec, &Expectation::read(&fields.get("expect")));
        case.claims = NamedClaim::all(self.spec, claim.as_ref());
        case.error = root
            .get("expect")
            .and_then(|expect| expect.get("raises_error"))
            .and_then(|kind| kind.as_bool().map_or_else(|| kind.text(), |is_any| is_any.then(String::new)));
        let means_no = |xfail: &&Node| {
            xfail.as_bool() == Some(false)
                || xfail.text().is_some_and(|text| matches!(text.trim(), "" | "0" | "none" | "None"))
        };
        if let Some(xfail) = root.get("xfail").filter(|xfail| !means_no(xfail)) {
            let reason = xfail
                .text()
                .ok_or_else(|| self.error_at(xfail, "`xfail` is not a reason", "write why the case fails"))?;
            case.xfail =
                Some(if xfail.as_bool().is_some() { "no reason given".to_owned() } else { reason.trim().to_owned() });
        }
        Ok(())
    }

    /// An input is `{shape, dtype}`, a bare shape, a list of either for a tensor list, or null if it is left out.
    fn read_input(&self, case: &mut Expected, name: &str, node: &Node) -> Result<()> {
        let is_collection = |item: &Node| item.entries().is_some() || item.items().is_some();
        if let Some(members) = node.items().filter(|items| items.iter().any(is_collection)) {
            return members.iter().try_for_each(|member| self.read_input(case, name, member));
        }
        let mut inputs = std::mem::take(&mut case.inputs);
        if node.is_null() || node.as_str() == Some("none") {
            case.inputs = inputs.absent(name);
            return Ok(());
        }
        if node.entries().is_some() {
            self.refuse_unknown_keys(node, &["shape", "dtype"])?;
        }
        if let Some(shape) = if node.entries().is_some() { node.get("shape") } else { Some(node) } {
            inputs = inputs.shape(name, self.sizes(shape)?);
        }
        if let Some(dtype) = node.get("dtype") {
            inputs = inputs.dtype(name, self.parsed(dtype)?);
        }
        case.inputs = inputs;
        Ok(())
    }

    fn read_output(&self, node: &Node, region_files: &mut HashSet<FileId>) -> Result<OutputOptions> {
        self.refuse_unknown_keys(node, OUTPUT_KEYS)?;
        fn hint<T>(value: T) -> UserHint<T> {
            UserHint { value, source: "case.yaml", is_specific: true }
        }
        let dtype = |key| node.get(key).map(|dtype| self.parsed::<Dtype>(dtype).map(hint)).transpose();
        let switch = |key| {
            let read = |switch: &Node| {
                switch
                    .as_bool()
                    .ok_or_else(|| self.error_at(switch, format!("`{key}` is not a bool"), "write true or false"))
            };
            node.get(key).map_or(Ok(false), read)
        };
        let path = |file: &Node| {
            let name = file.as_str().ok_or_else(|| {
                self.error_at(file, "expected a file's name", "name a tensor file, relative to the case's folder")
            })?;
            Ok(self.folder.join(name))
        };
        let lengths = node.get("lengths").map(|lengths| {
            self.sizes(lengths).or_else(|error| read_lengths(&path(lengths).map_err(|_: Error| error)?))
        });
        let alignment = Alignment {
            flatten: switch("flatten")?,
            prefix: switch("prefix")?,
            lengths: lengths.transpose()?.map(Into::into),
            padding: node.get("padding").map(|padding| self.parsed(padding)).transpose()?.unwrap_or_default(),
        };
        let mask_file = node.get("mask").map(path).transpose()?;
        let lengths_file = node.get("lengths").and_then(|lengths| path(lengths).ok());
        region_files.extend(lengths_file.iter().chain(&mask_file).filter_map(|file| FileId::of(file)));
        let hints = TypeHints {
            dtype: dtype("dtype")?,
            golden_dtype: dtype("golden_dtype")?,
            shape: node.get("shape").map(|shape| self.sizes(shape).map(hint)).transpose()?,
            may_be_larger: alignment.prefix,
        };
        Ok(OutputOptions { hints, alignment, mask: mask_file.map(Origin::from), ..OutputOptions::default() })
    }

    fn sizes(&self, node: &Node) -> Result<Vec<u64>> {
        let listed = node.items().map(|items| items.iter().map(|item| item.as_int()?.try_into().ok()).collect());
        listed.unwrap_or_else(|| parse_shape(&node.text()?)).ok_or_else(|| {
            self.error_at(node, "expected a list of sizes", "write whole numbers, 0 or more, as in [2, 3]")
        })
    }

    fn parsed<T: std::str::FromStr<Err = Error>>(&self, node: &Node) -> Result<T> {
        // YAML spells the non-finite numbers `.nan` and `-.inf`.
        let text = node.as_f64().filter(|number| !number.is_finite()).map(|number| number.to_string()).or(node.text());
        let parsed = text.unwrap_or_else(|| node.describe()).parse();
        parsed.map_err(|error: Error| {
            Error::caused_by(Reason::BadCase, error.at(&self.document.source, node.span).into())
        })
    }
}
