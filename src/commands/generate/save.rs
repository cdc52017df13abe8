//! Writes a case in the layout that `check` reads.

use std::fs;
use std::path::{Path, PathBuf};

use super::ReadyCase;
use crate::commands::check::Generated;
use crate::commands::kernel::named_tensors;
use crate::compare::Test;
use crate::context::Context;
use crate::diagnostic::{Error, Reason, Result};
use crate::discover::{Entry, children};
use crate::files::{self, StagedFile};
use crate::formats::write_npy;
use crate::formula::Argument;
use crate::rule::Literal;
use crate::tensor::Tensor;
use crate::tolerance::Reach;
use crate::words::{bracketed, comma_list};
use crate::yaml::{Document, write as yaml};

/// The keys of a `case.yaml` that is as `gen` wrote it.
const OWN_KEYS: [&str; 5] = ["generated", "title", "inputs", "attrs", "expect"];

/// No file is replaced until all have been written.
pub(crate) fn save_case(context: &Context, case: &ReadyCase, folder: &Path, seed: u64) -> Result<()> {
    let mut stale = replaceable_files(folder)?;
    // A tensor with another name was put there by someone else.
    stale.retain(|path| {
        let (spec, stem) = (case.open.operator.spec, files::stem(path));
        let list = stem.trim_end_matches(|letter: char| letter.is_ascii_digit()).trim_end_matches('_');
        spec.output_id(&stem).is_some() || spec.input_names().any(|name| name == stem || name == list)
    });
    // It comes first, so that a case that is cut short can still be recognised and written again.
    let mut staged =
        vec![StagedFile::write(&folder.join("case.yaml"), |out| out.write_all(case_yaml(case, seed).as_bytes()))?];
    let mut stage = |path: PathBuf, tensor: &Tensor| {
        stale.retain(|old| *old != path);
        StagedFile::write(&path, |out| write_npy(tensor, out)).map(|file| staged.push(file))
    };
    for (name, tensor) in named_tensors(&case.call.inputs) {
        stage(folder.join("inputs").join(name + ".npy"), tensor)?;
    }
    for entry in &case.open.golden.entries {
        stage(folder.join(format!("{}.npy", entry.name.as_str())), &golden(context, case, entry)?)?;
    }
    staged.into_iter().try_for_each(StagedFile::commit)?;
    stale.iter().try_for_each(|path| fs::remove_file(path).map_err(|cause| files::write_error(path, cause)))
}

/// The tensors of an earlier generated case. Fails if the folder holds someone else's case.
fn replaceable_files(folder: &Path) -> Result<Vec<PathBuf>> {
    let list = |folder: &Path| if folder.exists() { children(folder) } else { Ok(Vec::new()) };
    let found = list(folder)?;
    let is_own = |document: Document| {
        let root = document.root_field();
        Generated::read(&root).is_some() && root.entries().all(|(key, _)| OWN_KEYS.contains(&key.text()))
    };
    let all = found.into_iter().filter(|child| child.name != "inputs").chain(list(&folder.join("inputs"))?);
    let mut paths: Vec<PathBuf> = all.map(|child| child.path).collect();
    if !paths.is_empty() && !Document::load(&folder.join("case.yaml")).is_ok_and(is_own) {
        return Err(Error::in_file(
            Reason::NotGenerated,
            folder,
            "holds a case that was written or edited by hand, so it was kept",
        )
        .with_fix("give that folder another name, or remove it"));
    }
    paths.retain(|path| files::extension(path) == "npy");
    Ok(paths)
}

/// In float64, unless the output's standard needs a golden of the output's own dtype.
fn golden(context: &Context, case: &ReadyCase, entry: &Entry) -> Result<Tensor<'static>> {
    if let Some(tensor) = entry.tensor_in_memory() {
        return Ok(tensor.clone());
    }
    let (operator, name) = (case.open.operator, entry.name.as_str());
    let (Some(Ok(reference)), Some(id)) = (&case.open.reference, operator.spec.output_id(name)) else {
        return Err(Error::new(Reason::NoGolden, format!("the formula gives no `{name}`")));
    };
    let computed = reference.output(context, id, None)?;
    let needs_equal_types = |dtype: &_| {
        let reach = Reach { flags_apply_to_integers: false, derived_is_default: true };
        let tolerance = operator.policy.resolve([name, &operator.spec.outputs()[id.index].name], *dtype, reach);
        tolerance.is_ok_and(|tolerance| tolerance.standard.criterion().test == Test::Identical)
    };
    let dtype = case.call.outputs.iter().find(|output| output.name == name).and_then(|output| output.dtype);
    let rounded = dtype.filter(needs_equal_types).and_then(|dtype| computed.to_tensor_of(name, dtype).ok());
    Ok(rounded.unwrap_or_else(|| computed.to_tensor(name)))
}

fn case_yaml(ReadyCase { open, call, design }: &ReadyCase, seed: u64) -> String {
    let goldens = if open.file.generated.is_some_and(|own| own.has_formula_goldens) { "formula" } else { "program" };
    let describe = |tensor: &Tensor| format!("{{shape: {}, dtype: {}}}", bracketed(&tensor.shape), tensor.dtype);
    let inputs = call.inputs.iter().map(|(name, argument)| match argument {
        Argument::List(members) => (name, bracketed(members.iter().map(describe))),
        single => (name, comma_list(single.tensors().iter().map(describe))),
    });
    let attributes = call.attributes.iter().map(|(name, value)| (name, literal_yaml(value)));
    let expect = match (&design.expected_error, &design.machine_check) {
        (Some(kind), _) if kind.is_empty() => Some("{raises_error: true}".to_owned()),
        (Some(kind), _) => Some(format!("{{raises_error: {}}}", yaml::string(kind))),
        (None, check) => check.as_ref().map(yaml::node),
    };
    let lines = [
        "# specchk may write this case again. To keep it as it is, add a line such as `note: mine`.".to_owned(),
        format!("generated: {{by: specchk, seed: {seed}, goldens: {goldens}}}"),
        format!("title: {}", yaml::string(open.file.title.as_deref().unwrap_or_default())),
        yaml::section("inputs", inputs),
        yaml::section("attrs", attributes),
    ];
    lines.into_iter().chain(expect.map(|expect| format!("expect: {expect}"))).map(|line| line + "\n").collect()
}

fn literal_yaml(value: &Literal) -> String {
    match value {
        Literal::Float(number) => yaml::float(*number),
        Literal::Text(text) => yaml::string(text),
        Literal::List(items) => bracketed(items.iter().map(literal_yaml)),
        other => other.to_json().to_string(),
    }
}
