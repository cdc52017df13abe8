//! `check`: every case of an operator repository, or of an ops-test-kit dump.

mod case;
mod case_file;
mod expected_error;

mod repository;
mod shard;
mod specs;
mod ttk;

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::compare::DEFAULT_TOP;
use super::ledger::Results;
use super::selection::Selection;
use super::spec_names::unused_standard;
use crate::context::Context;
use crate::diagnostic::{Diagnostic, Error, Reason, Result, Severity, Verdict};
use crate::discover::{Child, ChildKind, children};
use crate::files;

use crate::formula::Limits;
use crate::results::{OutputReport, Report, ShardStamp};
use crate::tolerance::Tolerance;
use crate::words::natural_order;
use crate::yaml;
pub(super) use case::{OpenCase, Operator, load_case_file};
pub(super) use case_file::{CaseFile, Generated};
pub(super) use expected_error::{ERROR_FILE, describe_error, judge_error, read_error_file, rejected_legal_case};
pub(super) use repository::case_folders;
pub(crate) use repository::check_repository;
pub(crate) use shard::{Shard, merge};
pub(super) use specs::SpecFiles;
pub(crate) use ttk::check_dump;

#[derive(Clone)]
pub(crate) struct CheckOptions {
    pub tolerance: Tolerance,
    /// The spec of a dump, which has no folder of them.
    pub tolerance_file: Option<PathBuf>,
    pub filters: Vec<String>,
    pub shard: Option<Shard>,
    pub top: usize,
    pub limits: Limits,
    pub strict: bool,
    /// The settings of `run` that decide what its cases are. All shards must agree on them.
    pub case_settings: String,
    /// Gives each report a hash of its output's bits.
    pub hashes_outputs: bool,
}

impl CheckOptions {
    pub(crate) fn new(tolerance: Tolerance, strict: bool) -> Self {
        Self {
            tolerance,
            tolerance_file: None,
            filters: Vec::new(),
            shard: None,
            top: DEFAULT_TOP,
            limits: Limits::default(),
            strict,
            case_settings: String::new(),
            hashes_outputs: false,
        }
    }
}

/// The folders in a folder, and its files. A link to nothing may have been a case, so it counts as a folder, and fails
/// when it is read.
fn folders_and_files(folder: &Path) -> Result<(Vec<Child>, Vec<Child>)> {
    Ok(children(folder)?.into_iter().partition(|child| child.kind != ChildKind::File))
}

/// Operator by operator, so that `add/x` comes before `add_v2/a`.
fn case_order(left: &str, right: &str) -> std::cmp::Ordering {
    let [left, right] = [left, right].map(|case| case.split_once('/').unwrap_or((case, "")));
    natural_order(left.0, right.0).then_with(|| natural_order(left.1, right.1))
}

/// Narrows `cases` to the filters and then to the shard, in the report's order.
/// `shared` gives, for a case that every shard's machine can see, its spec if it has one.
pub(super) fn select<'a, Case: Send>(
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
    if let Some(twins) = cases.windows(2).find(|pair| pair[0].0 == pair[1].0) {
        let message =
            format!("two cases are both called `{}`, since bytes that are not UTF-8 are spelled out", twins[0].0);
        return Err(Error::new(Reason::BadCase, message).with_fix("rename one of their folders"));
    }
    let Some(shard) = options.shard else { return Ok(None) };
    let (names, mut specs): (Vec<&str>, Vec<_>) =
        cases.iter().filter_map(|(name, case)| Some((name.as_str(), shared(case)?))).unzip();
    specs.dedup();
    // A spec that cannot be read is an error in the shards that need it.
    let specs: Vec<String> = specs
        .into_iter()
        .flatten()
        .chain(options.tolerance_file.as_deref())
        .filter_map(|spec| files::read_text(spec, yaml::MAX_MIB).ok())
        .collect();
    let mut stamp = shard.stamp(names.into_iter().chain(specs.iter().flat_map(|text| text.lines())), options);
    let unshared = cases.iter().filter(|(name, case)| !shard.owns(name) && shared(case).is_none());
    stamp.left_to_others = unshared.map(|(name, _)| name.clone()).collect();
    cases.retain(|(name, _)| shard.owns(name));
    Ok(Some(stamp))
}

fn run_cases<Case: Sync>(
    context: &Context,
    cases: &[(String, Case)],
    run: impl Fn(&Case) -> Results + Sync,
) -> Results {
    context.items.add_total(cases.len() as u64);
    let results = cases.par_iter().map(|(name, case)| {
        let (mut outputs, diagnostics) = run(case);
        outputs.iter_mut().for_each(|output| output.case = Some(name.clone()));
        context.items.add_done(1);
        (outputs, diagnostics)
    });
    let (outputs, diagnostics): (Vec<_>, Vec<_>) = results.unzip();
    (outputs.into_iter().flatten().collect(), diagnostics.into_iter().flatten().collect())
}

/// A `--standard NAME=STANDARD` that names none of the outputs. A shard sees only some of them, so it only warns.
pub(super) fn unused_standard_in<'a>(
    outputs: &'a [OutputReport],
    declared: impl Iterator<Item = &'a str> + Clone,
    options: &CheckOptions,
) -> Option<Diagnostic> {
    let error = unused_standard(&options.tolerance, outputs.iter().map(|output| output.name.as_str()).chain(declared))?;
    let severity = if options.shard.is_some() { Severity::Warning } else { Severity::Error };
    Some(Diagnostic { severity, ..error.into() })
}

/// The error for an operator that passes, though no number that it gave was compared.
///
/// A case that must be rejected, or that must give NaN, can pass alone. It cannot stand for the cases beside it.
fn untested_values(outputs: &[OutputReport]) -> Option<Error> {
    let has_number = |output: &&OutputReport| {
        output.compared > output.nonfinite_counts.golden_nan + output.nonfinite_counts.golden_inf
    };
    let is_swept = |output: &&OutputReport| output.case.as_ref().is_some_and(|case| case.contains("/sweep_"));
    let worst = outputs.iter().map(|output| output.verdict).max();
    let operator = outputs[0].operator().filter(|_| worst <= Some(Verdict::Pass))?;
    let is_tested = |hidden: &OutputReport| {
        let mut passed = outputs.iter().filter(|output| output.verdict == Verdict::Pass).filter(has_number);
        passed.any(|output| (&output.name, output.dtype) == (&hidden.name, hidden.dtype))
    };
    if let Some(hidden) =
        outputs.iter().find(|output| output.reason == Some(Reason::Inconclusive) && !is_tested(output))
    {
        let (case, dtype) = (hidden.case.as_deref()?, hidden.dtype?);
        let message = format!("{case}: {}, and no other case tests it in {dtype}", hidden.message);
        let fix = "give the inputs `test_values` for which the formula loses fewer digits, or give a tolerance";
        return Some(Error::new(Reason::Inconclusive, message).with_fix(fix));
    }
    // An operator whose outputs were all waived by name is no mistake.
    worst.filter(|&worst| worst == Verdict::Pass)?;
    let mut swept = outputs.iter().filter(is_swept).filter(|output| output.compared > 0).peekable();
    let (fact, fix) = if swept.peek().is_some() && !swept.any(|output| has_number(&output)) {
        ("every golden of its sweep is NaN or infinite", "give the inputs `test_values` for which the result is finite")
    } else if outputs.iter().any(|output| output.verdict == Verdict::Skip)
        && !outputs.iter().any(|output| has_number(&output))
    {
        ("every case that has one was skipped", "check that the kernel was built and run")
    } else {
        return None;
    };
    Some(Error::new(Reason::NothingCompared, format!("no value of `{operator}` was tested: {fact}")).with_fix(fix))
}

/// The diagnostics are sorted, so that merged shards list them as one run does.
pub(super) fn conclude(
    command: &str,
    (outputs, mut diagnostics): Results,
    shard: Option<ShardStamp>,
    strict: bool,
) -> Report {
    let is_skipped = |output: &OutputReport| output.verdict == Verdict::Skip && output.compared == 0;
    let is_explained = diagnostics.iter().any(|found| found.verdict(false) == Verdict::Error);
    // A shard cannot know what the others compared.
    if shard.is_none() && !is_explained && outputs.iter().all(is_skipped) {
        let error = Error::new(Reason::NothingCompared, "every output was skipped, so nothing was checked");
        diagnostics.push(error.with_fix("check that the kernels were built and run").into());
    }
    if shard.is_none() && !is_explained {
        let operators = outputs.chunk_by(|left, right| left.operator() == right.operator());
        diagnostics.extend(operators.filter_map(untested_values).map(Diagnostic::from));
    }
    diagnostics.sort_by(|left, right| {
        let key = |found: &'_ Diagnostic| (found.severity, found.file.clone(), found.line, found.column);
        key(left).cmp(&key(right)).then_with(|| (&left.rule_id, &left.message).cmp(&(&right.rule_id, &right.message)))
    });
    Report { shard, ..Report::new(command, strict, outputs, diagnostics) }
}
