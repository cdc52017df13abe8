//! `check`: every case of an operator repository, or of an ops-test-kit dump.

mod case;
mod case_file;
mod lists;
mod repository;
mod shard;
mod ttk;

use std::fs;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::pairing::Selection;
use super::{OutputReport, Report, Tolerance};
use crate::diagnostic::{Diagnostic, Error, Reason, Result, Verdict};
use crate::files;
use crate::progress;
use crate::spec::yaml;
use crate::words::{Spelled, natural_order};
pub(crate) use repository::check_repository;
pub(crate) use shard::{Shard, ShardStamp, merge};
pub(crate) use ttk::check_dump;

pub(crate) struct CheckOptions {
    pub tolerance: Tolerance,
    /// The spec of a dump, which has no folder of them.
    pub tolerance_file: Option<PathBuf>,
    pub filters: Vec<String>,
    pub shard: Option<Shard>,
    pub top: usize,
    pub strict: bool,
}

/// The outputs of one case, and the diagnostics that explain their errors.
type CaseResults = (Vec<OutputReport>, Vec<Diagnostic>);

/// What a folder holds, hidden things aside.
#[derive(Default)]
struct Children {
    folders: Vec<(String, PathBuf)>,
    files: Vec<PathBuf>,
}

fn children(folder: &Path) -> Result<Children> {
    let mut found = Children::default();
    let unreadable = |cause| files::read_error(folder, &cause);
    for entry in fs::read_dir(folder).map_err(unreadable)? {
        let entry = entry.map_err(unreadable)?;
        let (name, path, kind) = (entry.file_name().spelled(), entry.path(), entry.file_type().map_err(unreadable)?);
        // A link to nothing may have been a case, so it counts as one and fails when it is read.
        let is_folder = kind.is_dir() || kind.is_symlink() && !path.is_file();
        match name.as_str() {
            hidden if hidden.starts_with('.') || matches!(hidden, "__MACOSX" | "__pycache__") => {}
            _ if is_folder => found.folders.push((name, path)),
            _ => found.files.push(path),
        }
    }
    Ok(found)
}

/// Operator by operator, so that `add/x` comes before `add_v2/a`.
fn case_order(left: &str, right: &str) -> std::cmp::Ordering {
    let [left, right] = [left, right].map(|case| case.split_once('/').unwrap_or((case, "")));
    natural_order(left.0, right.0).then_with(|| natural_order(left.1, right.1))
}

/// Narrows `cases` to the filters and then to the shard, in the report's order.
/// `shared` gives, for a case that every shard's machine can see, its spec if it has one.
fn select<'a, Case: Send>(
    cases: &mut Vec<(String, Case)>,
    root: &Path,
    options: &CheckOptions,
    shared: impl Fn(&Case) -> Option<Option<&'a Path>>,
) -> Result<Option<ShardStamp>> {
    if cases.is_empty() {
        return Err(Error::in_file(Reason::NothingToCompare, root, "holds no case")
            .with_fix("a case is a folder OP/CASE under the golden root, or a folder of dumps with --layout ttk"));
    }
    let selection = Selection::new("--filter", &options.filters);
    selection.check(cases.iter().map(|(name, _)| name.as_str()))?;
    cases.retain(|(name, _)| selection.includes(name));
    cases.par_sort_by(|left, right| case_order(&left.0, &right.0));
    let Some(shard) = options.shard else { return Ok(None) };
    let (names, mut specs): (Vec<&str>, Vec<_>) =
        cases.iter().filter_map(|(name, case)| Some((name.as_str(), shared(case)?))).unzip();
    specs.dedup();
    // A spec that cannot be read is an error in the shards that need it.
    let specs: Vec<String> = specs
        .into_iter()
        .flatten()
        .chain(options.tolerance_file.as_deref())
        .filter_map(|spec| files::read_text(spec, yaml::MOST_MIB).ok())
        .collect();
    let stamp = shard.stamp(names.into_iter().chain(specs.iter().flat_map(|text| text.lines())), options);
    cases.retain(|(name, _)| shard.owns(name));
    Ok(Some(stamp))
}

fn run_cases<Case: Sync>(cases: &[(String, Case)], run: impl Fn(&Case) -> CaseResults + Sync) -> CaseResults {
    progress::ITEMS.begin(cases.len() as u64);
    let results = cases.par_iter().map(|(name, case)| {
        let (mut outputs, diagnostics) = run(case);
        outputs.iter_mut().for_each(|output| output.case = Some(name.clone()));
        progress::ITEMS.finish(1);
        (outputs, diagnostics)
    });
    let (outputs, diagnostics): (Vec<_>, Vec<_>) = results.unzip();
    (outputs.into_iter().flatten().collect(), diagnostics.into_iter().flatten().collect())
}

/// Gives each of these outputs the same error. With none, the case itself gets it, under the name `*`.
fn reject_all<'a>(names: impl IntoIterator<Item = &'a str>, error: Error) -> CaseResults {
    let mut outputs: Vec<OutputReport> = names.into_iter().map(OutputReport::new).collect();
    if outputs.is_empty() {
        outputs.push(OutputReport::new("*"));
    }
    outputs.iter_mut().for_each(|output| output.reject(error.reason(), &error.diagnostic().message));
    (outputs, vec![error.into()])
}

/// The diagnostics are sorted, so that merged shards list them as one run does.
fn conclude((outputs, mut diagnostics): CaseResults, shard: Option<ShardStamp>, strict: bool) -> Report {
    let is_idle = |output: &OutputReport| output.verdict == Verdict::Skip && output.compared == 0;
    let is_explained = diagnostics.iter().any(|found| found.verdict(false) == Verdict::Error);
    // A shard cannot know what the others compared.
    if shard.is_none() && !is_explained && outputs.iter().all(is_idle) {
        let error = Error::new(Reason::NothingCompared, "every output was skipped, so nothing was checked");
        diagnostics.push(error.with_fix("check that the kernels were built and run").into());
    }
    diagnostics.sort_by(|left, right| {
        let key = |found: &'_ Diagnostic| (found.severity, found.file.clone(), found.line, found.column);
        key(left).cmp(&key(right)).then_with(|| (&left.rule_id, &left.message).cmp(&(&right.rule_id, &right.message)))
    });
    Report { shard, ..Report::new("check", strict, outputs, diagnostics) }
}
