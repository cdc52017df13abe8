//! `case.yaml` and `inputs/`: what one case says of its inputs, attributes and outputs.

use std::path::Path;

use crate::diagnostic::{Error, Reason, Result, did_you_mean, nearest};
use crate::dtype::Dtype;
use crate::spec::yaml::{Document, Node};
use crate::spec::{Inputs, Spec};
use crate::suite::align::{Layout, read_lengths};
use crate::suite::infer::{Hints, Told, header_of};
use crate::tensor::{Listing, NameHints, parse_shape};
use crate::words::natural_order;

const TOP_KEYS: &[&str] = &["inputs", "attrs", "outputs", "xfail"];
const OUTPUT_KEYS: &[&str] = &["dtype", "golden_dtype", "shape", "lengths", "mask", "prefix", "padding", "flatten"];

#[derive(Default)]
pub(super) struct CaseFile {
    pub inputs: Inputs,
    pub outputs: Vec<(String, Hints, Layout)>,
    /// Why the case is expected to fail.
    pub xfail: Option<String>,
    /// The inputs whose shape, and whose dtype, `case.yaml` states.
    shaped: Vec<String>,
    typed: Vec<String>,
}

struct Reader<'a> {
    document: &'a Document,
    folder: &'a Path,
}

impl CaseFile {
    /// `output_names` are those that `outputs` may use.
    pub(super) fn load(folder: &Path, aside: &[String], spec: &Spec, output_names: &[&str]) -> Result<Self> {
        let mut case = Self::default();
        let mut names = aside.iter().filter(|name| name.starts_with("case."));
        if let Some(name) = names.next() {
            if names.next().is_some() {
                let error = Error::in_file(Reason::BadCase, folder, "holds both case.yaml and case.yml");
                return Err(error.with_fix("remove one"));
            }
            let document = Document::load_or_empty(&folder.join(name)).map_err(|error| match error.reason() {
                Reason::BadSpec => Error::caused_by(Reason::BadCase, error.into()),
                _ => error,
            })?;
            case = Reader { document: &document, folder }.read(output_names)?;
        }
        if aside.iter().any(|name| name == "inputs") {
            case.add_input_files(&folder.join("inputs"), spec)?;
        }
        if case.inputs.has_shapes() {
            case.inputs = case.inputs.others_absent();
        }
        Ok(case)
    }

    /// Only headers are read. `case.yaml` outranks them for the dtype, since a file may carry bfloat16 as uint16.
    fn add_input_files(&mut self, folder: &Path, spec: &Spec) -> Result<()> {
        let mut listing = Listing::of_folder(folder);
        listing.problems.pop().map_or(Ok(()), Err)?;
        listing.entries.sort_by(|left, right| natural_order(&left.name, &right.name));
        for entry in &listing.entries {
            let base = NameHints::of(&entry.name).base;
            let list = base.trim_end_matches(|letter: char| letter.is_ascii_digit()).trim_end_matches(['_', '.', '/']);
            let names = [Some(entry.name.as_str()), Some(base), entry.name_by_file.as_deref(), Some(list)];
            let name =
                names.into_iter().flatten().find(|name| spec.input_names().any(|input| input == *name)).ok_or_else(
                    || {
                        Error::in_file(Reason::BadCase, &entry.label(), "is none of the spec's inputs")
                            .with_fix(did_you_mean(base, spec.input_names()))
                    },
                )?;
            let (shape, dtype) = header_of(entry)?;
            let is_among = |stated: &[String]| stated.iter().any(|stated| stated == name);
            let mut inputs = std::mem::take(&mut self.inputs);
            if let Some(shape) = shape.filter(|_| name != list || name == base || !is_among(&self.shaped)) {
                inputs = inputs.shape(name, shape);
            }
            self.inputs = match dtype.filter(|_| !is_among(&self.typed)) {
                Some(dtype) => inputs.dtype(name, dtype),
                None => inputs,
            };
        }
        Ok(())
    }
}

impl Reader<'_> {
    fn fault(&self, node: &Node, message: impl Into<String>, fix: impl Into<String>) -> Error {
        Error::new(Reason::BadCase, message).with_fix(fix).at(&self.document.source, node.span)
    }

    fn entries<'n>(
        &self,
        node: Option<&'n Node>,
    ) -> Result<impl Iterator<Item = (String, &'n Node, &'n Node)> + use<'n>> {
        let mapping = |node: &'n Node| {
            node.entries().ok_or_else(|| {
                self.fault(node, format!("expected a mapping, found {}", node.describe()), "write `name: value` pairs")
            })
        };
        let entries = node.filter(|node| !node.is_null()).map(mapping).transpose()?.unwrap_or_default();
        Ok(entries.iter().map(|(key, value)| (key.text().unwrap_or_default(), key, value)))
    }

    /// At the top, a key that resembles no known one is a note. Any other was probably meant to check something.
    fn refuse_unknown_keys(&self, node: &Node, known: &[&str]) -> Result<()> {
        for (name, key, _) in self.entries(Some(node))?.filter(|(name, ..)| !known.contains(&name.as_str())) {
            let is_note = matches!(name.as_str(), "note" | "notes" | "description" | "comment" | "seed" | "tags")
                || known == TOP_KEYS
                    && nearest(&name, known).is_none()
                    && !known.iter().any(|key| name.starts_with(&key[..4]));
            let fix = match name.as_str() {
                "rtol" | "atol" | "ptol" | "standard" | "tolerance" | "numerical_tolerance" => {
                    "set tolerances in the spec's numerical_tolerance".to_owned()
                }
                "attributes" => "did you mean `attrs`?".to_owned(),
                "skip" | "disabled" | "ignore" => {
                    "write `xfail: REASON`, or waive an output with a .status file".to_owned()
                }
                name if known == TOP_KEYS && OUTPUT_KEYS.contains(&name) => {
                    "move it under `outputs: {NAME: ...}`".to_owned()
                }
                _ if is_note => continue,
                name => did_you_mean(name, known),
            };
            return Err(self.fault(key, format!("`{name}` is not a key here"), fix));
        }
        Ok(())
    }

    fn read(&self, output_names: &[&str]) -> Result<CaseFile> {
        let (root, mut case) = (&self.document.root, CaseFile::default());
        self.refuse_unknown_keys(root, TOP_KEYS)?;
        for (name, _, input) in self.entries(root.get("inputs"))? {
            self.read_input(&mut case, &name, input)?;
        }
        for (name, _, value) in self.entries(root.get("attrs"))? {
            case.inputs = case.inputs.attr_node(name, value.clone());
        }
        for (name, key, output) in self.entries(root.get("outputs"))? {
            if !output_names.contains(&name.as_str()) {
                return Err(self.fault(
                    key,
                    format!("`{name}` is none of this case's outputs"),
                    did_you_mean(&name, output_names),
                ));
            }
            let (hints, layout) = self.read_output(output)?;
            case.outputs.push((name, hints, layout));
        }
        let means_no = |xfail: &&Node| {
            xfail.as_bool() == Some(false)
                || xfail.text().is_some_and(|text| matches!(text.trim(), "" | "0" | "none" | "None"))
        };
        if let Some(xfail) = root.get("xfail").filter(|xfail| !means_no(xfail)) {
            let reason =
                xfail.text().ok_or_else(|| self.fault(xfail, "`xfail` is not a reason", "write why the case fails"))?;
            case.xfail =
                Some(if xfail.as_bool().is_some() { "no reason given".to_owned() } else { reason.trim().to_owned() });
        }
        Ok(case)
    }

    /// An input is `{shape, dtype}`, a bare shape, a list of either for a tensor list, or null if it is left out.
    fn read_input(&self, case: &mut CaseFile, name: &str, node: &Node) -> Result<()> {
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
            case.shaped.push(name.to_owned());
        }
        if let Some(dtype) = node.get("dtype") {
            inputs = inputs.dtype(name, self.parsed(dtype)?);
            case.typed.push(name.to_owned());
        }
        case.inputs = inputs;
        Ok(())
    }

    fn read_output(&self, node: &Node) -> Result<(Hints, Layout)> {
        self.refuse_unknown_keys(node, OUTPUT_KEYS)?;
        fn told<T>(value: T) -> Told<T> {
            Told { value, source: "case.yaml", is_specific: true }
        }
        let dtype = |key| node.get(key).map(|dtype| self.parsed::<Dtype>(dtype).map(told)).transpose();
        let switch = |key| {
            let read = |switch: &Node| {
                switch
                    .as_bool()
                    .ok_or_else(|| self.fault(switch, format!("`{key}` is not a bool"), "write true or false"))
            };
            node.get(key).map_or(Ok(false), read)
        };
        let path = |file: &Node| {
            let name = file.as_str().ok_or_else(|| {
                self.fault(file, "expected a file's name", "name a tensor file, relative to the case's folder")
            })?;
            Ok(self.folder.join(name))
        };
        let lengths = node.get("lengths").map(|lengths| {
            self.sizes(lengths).or_else(|error| read_lengths(&path(lengths).map_err(|_: Error| error)?))
        });
        let layout = Layout {
            flatten: switch("flatten")?,
            prefix: switch("prefix")?,
            lengths: lengths.transpose()?,
            mask: node.get("mask").map(path).transpose()?,
            lengths_file: node.get("lengths").and_then(|lengths| path(lengths).ok()),
            padding: node.get("padding").map(|padding| self.parsed(padding)).transpose()?.unwrap_or_default(),
        };
        let shape = node.get("shape").map(|shape| self.sizes(shape).map(told)).transpose()?;
        Ok((
            Hints { dtype: dtype("dtype")?, golden_dtype: dtype("golden_dtype")?, shape, may_be_larger: layout.prefix },
            layout,
        ))
    }

    fn sizes(&self, node: &Node) -> Result<Vec<u64>> {
        let listed = node.items().map(|items| items.iter().map(|item| item.as_int()?.try_into().ok()).collect());
        listed
            .unwrap_or_else(|| parse_shape(&node.text()?))
            .ok_or_else(|| self.fault(node, "expected a list of sizes", "write whole numbers, 0 or more, as in [2, 3]"))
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
