//! Checks of specs, in the twelve stages of the format's Python validator. Nothing here opens a tensor file.

mod checker;
mod group;
mod python;
mod registry;
mod rules;
mod trials;

use std::cell::OnceCell;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::Serialize;

use crate::context::Context;
use crate::diagnostic::{Diagnostic, Error, Reason, Result, Severity, Verdict, WarningCode};
use crate::results::HasVerdict;
use crate::spec::{RuleRunner, Spec, specs_in};
use crate::words::{DisplayEscaped, with_commas};
use crate::yaml::{Document, Node};
use checker::{Checker, Shared};
pub(crate) use group::RuleEntry;
use registry::STAGES;
pub(crate) use registry::all_rules;

/// Keys are looked up by linear search, so checking a larger mapping could take very long.
const MAX_KEYS: usize = 2000;

/// How much a spec must contain.
#[derive(Debug, Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub(crate) enum Profile {
    /// A spec with neither `schema_version` nor `op` is short, and only what it contains is checked
    #[default]
    Auto,
    /// Every spec must be in the whole format
    Cann,
}

/// The result of checking one spec.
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
    pub diagnostics: Vec<Diagnostic>,
    /// It is about a section that this short spec need not have, so skipping it is no news.
    #[serde(skip)]
    pub is_optional: bool,
}

impl HasVerdict for LintedSpec {
    fn verdict(&self) -> Verdict {
        self.verdict
    }
}

impl LintedSpec {
    fn diagnostics(&self) -> impl Iterator<Item = &Diagnostic> {
        self.stages.iter().flat_map(|stage| &stage.diagnostics)
    }

    pub(crate) fn count(&self, severity: Severity) -> usize {
        // Two stages may find the same thing, which a report shows once.
        let found = self.diagnostics().filter(|diagnostic| diagnostic.severity == severity);
        found.map(Diagnostic::identity).collect::<HashSet<_>>().len()
    }
}

/// Checks files, and the specs in folders, with the given stages or else with all.
pub(crate) fn lint(paths: &[PathBuf], stages: &[u8], profile: Profile) -> (Vec<LintedSpec>, Vec<Diagnostic>) {
    let (files, mut diagnostics) = specs_in(paths);
    let results: Vec<_> = files.par_iter().map(|path| lint_file(path, stages, profile)).collect();
    if !stages.is_empty() && STAGES.iter().all(|stage| stage.groups.is_empty() || !stages.contains(&stage.id)) {
        let warning = Diagnostic::warning(WarningCode::NothingChecked, "the selected stages check nothing here");
        diagnostics.push(warning.with_fix("leave out --stage, to run them all".to_owned()));
    }
    let mut specs = Vec::with_capacity(results.len());
    for (spec, error) in results {
        let start = diagnostics.len();
        diagnostics.extend(spec.diagnostics().cloned().chain(error));
        diagnostics[start..].sort_by_key(|diagnostic| (diagnostic.line, diagnostic.column));
        specs.push(spec);
    }
    (specs, diagnostics)
}

/// The result, and the reason why the file could not be checked in full.
fn lint_file(path: &Path, selected: &[u8], profile: Profile) -> (LintedSpec, Option<Diagnostic>) {
    let mut stages = Vec::new();
    let error = Document::load(path).and_then(|document| run_stages(document, selected, profile, &mut stages)).err();
    let verdict = match error {
        Some(_) => Verdict::Error,
        None if stages.iter().any(|stage| stage.verdict == Verdict::Fail) => Verdict::Fail,
        None if stages.iter().all(|stage| stage.verdict == Verdict::Skip) => Verdict::Skip,
        None => Verdict::Pass,
    };
    (LintedSpec { name: path.display_escaped(), verdict, stages }, error.map(Diagnostic::from))
}

fn run_stages(document: Document, selected: &[u8], profile: Profile, results: &mut Vec<StageResult>) -> Result<()> {
    if let Some(key) = key_past_limit(&document.root) {
        let message =
            format!("a mapping in {} is past the limit of {} keys", document.source.name, with_commas(MAX_KEYS as u64));
        let error = Error::new(Reason::LimitExceeded, message).at(&document.source, key.span);
        return Err(error.with_fix("check that it is a spec"));
    }
    let spec = Spec::lenient(document)?;
    let runner = RuleRunner::new(&spec);
    let (context, tolerance) = (Context::default(), Default::default());
    let shared = Shared {
        has_errors: false.into(),
        spec: &spec,
        context: &context,
        tolerance: &tolerance,
        operator: OnceCell::new(),
        trials: OnceCell::new(),
        is_short: profile == Profile::Auto && spec.is_short(),
    };
    for stage in STAGES.iter().filter(|stage| selected.is_empty() || selected.contains(&stage.id)) {
        let mut checker = Checker::new(&runner, &shared);
        for group in stage.groups.iter().filter(|group| !shared.is_short || registry::applies_to_short_specs(group)) {
            (group.check)(&spec, &mut checker);
        }
        let ran_out = stage.runs_rules && runner.within_budget().is_err();
        let reason = stage.not_checked.or(checker.skip_reason).or(ran_out.then_some("the rules ran out of steps"));
        let diagnostics = checker.finish();
        let verdict = match reason {
            _ if diagnostics.iter().any(Diagnostic::is_error) => Verdict::Fail,
            Some(_) => Verdict::Skip,
            None => Verdict::Pass,
        };
        let has = |section: &str| spec.root().at(section).exists();
        let is_optional = shared.is_short
            && match stage.id {
                9 | 10 => !has("math_semantics.reference_oracle"),
                11 => !has("math_semantics.invariants"),
                12 => spec.cases().next().is_none(),
                _ => false,
            };
        results.push(StageResult { id: stage.id, name: stage.name, verdict, reason, diagnostics, is_optional });
    }
    runner.within_budget()
}

fn key_past_limit(node: &Node) -> Option<&Node> {
    let entries = node.entries().unwrap_or_default();
    let mut children = entries.iter().map(|(_, value)| value).chain(node.items().unwrap_or_default());
    entries.get(MAX_KEYS).map(|(key, _)| key).or_else(|| children.find_map(key_past_limit))
}
