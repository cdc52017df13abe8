//! Static checks of specs, in the twelve stages of the format's Python validator. Nothing here opens a tensor.

mod field;
mod findings;
mod python;
mod registry;
mod rules;
mod search;
mod stages;
mod subject;
mod tables;

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::Serialize;

use crate::diagnostic::{Diagnostic, Error, Reason, Result, Severity, Verdict};
use crate::spec::Probe;
use crate::spec::yaml::{Document, Node};
use crate::suite::Judged;
use crate::words::{Spelled, grouped};
use findings::Findings;
pub(crate) use registry::{Rule, SHAPE_ONLY};
use stages::STAGES;
use subject::Subject;

/// A key is found by search, once for each reference to its mapping.
const MOST_KEYS: usize = 2000;

/// How one spec fared.
#[derive(Debug, Clone, Serialize)]
pub(crate) struct LintedSpec {
    /// The path.
    pub name: String,
    pub verdict: Verdict,
    /// Empty if the file could not be read.
    pub stages: Vec<StageResult>,
}

#[derive(Debug, Clone, Serialize)]
pub(crate) struct StageResult {
    pub id: u8,
    pub name: &'static str,
    pub verdict: Verdict,
    /// Why the stage was not run, or not in full.
    pub reason: Option<&'static str>,
    #[serde(skip)]
    pub findings: Vec<Diagnostic>,
}

impl Judged for LintedSpec {
    fn verdict(&self) -> Verdict {
        self.verdict
    }
}

impl LintedSpec {
    fn findings(&self) -> impl Iterator<Item = &Diagnostic> {
        self.stages.iter().flat_map(|stage| &stage.findings)
    }

    pub(crate) fn count(&self, severity: Severity) -> usize {
        self.findings().filter(|finding| finding.severity == severity).count()
    }
}

/// Checks files, and the specs in folders, with the given stages or else with all.
pub(crate) fn lint(paths: &[PathBuf], stages: &[u8]) -> (Vec<LintedSpec>, Vec<Diagnostic>) {
    let (files, mut diagnostics) = search::specs_in(paths);
    let results: Vec<_> = files.par_iter().map(|path| lint_file(path, stages)).collect();
    let mut specs = Vec::with_capacity(results.len());
    for (spec, fault) in results {
        let start = diagnostics.len();
        diagnostics.extend(spec.findings().cloned().chain(fault));
        diagnostics[start..].sort_by_key(|finding| (finding.line, finding.column));
        specs.push(spec);
    }
    (specs, diagnostics)
}

/// The result, and the reason why the file could not be checked in full.
fn lint_file(path: &Path, selected: &[u8]) -> (LintedSpec, Option<Diagnostic>) {
    let mut stages = Vec::new();
    let fault = Document::load(path).and_then(|document| run_stages(document, selected, &mut stages)).err();
    let verdict = match fault {
        Some(_) => Verdict::Error,
        None if stages.iter().any(|stage| stage.verdict == Verdict::Fail) => Verdict::Fail,
        None if stages.iter().all(|stage| stage.verdict == Verdict::Skip) => Verdict::Skip,
        None => Verdict::Pass,
    };
    (LintedSpec { name: path.spelled(), verdict, stages }, fault.map(Diagnostic::from))
}

fn run_stages(document: Document, selected: &[u8], results: &mut Vec<StageResult>) -> Result<()> {
    if let Some(key) = key_past_limit(&document.root) {
        let message =
            format!("a mapping in {} is past the limit of {} keys", document.source.name, grouped(MOST_KEYS as u64));
        let fault = Error::new(Reason::LimitExceeded, message).at(&document.source, key.span);
        return Err(fault.with_fix("check that it is a spec"));
    }
    let probe = Probe::new(document)?;
    let spec = Subject::new(&probe);
    for stage in STAGES.iter().filter(|stage| selected.is_empty() || selected.contains(&stage.id)) {
        let mut found = Findings::new(&probe.spec().document().source);
        stage.checks.iter().for_each(|check| check(&spec, &mut found));
        let ran_out = stage.runs_rules && probe.within_budget().is_err();
        let reason = stage.left_out.or(found.skip_reason).or(ran_out.then_some("the rules ran out of steps"));
        let findings = found.finish();
        let verdict = match reason {
            _ if findings.iter().any(Diagnostic::is_error) => Verdict::Fail,
            Some(_) => Verdict::Skip,
            None => Verdict::Pass,
        };
        results.push(StageResult { id: stage.id, name: stage.name, verdict, reason, findings });
    }
    probe.within_budget()
}

fn key_past_limit(node: &Node) -> Option<&Node> {
    let entries = node.entries().unwrap_or_default();
    let mut children = entries.iter().map(|(_, value)| value).chain(node.items().unwrap_or_default());
    entries.get(MOST_KEYS).map(|(key, _)| key).or_else(|| children.find_map(key_past_limit))
}
