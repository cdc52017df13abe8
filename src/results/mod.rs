//! What a run found. These types are also the JSON report, so a field's name is promised to both kinds of reader.

mod coverage;
mod output;
mod shrunk;
mod suite;

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use crate::diagnostic::{Diagnostic, Error, Verdict};
use crate::spec::OutputShape;
pub(crate) use coverage::{Coverage, ProbeCoverage};
pub use output::{Mismatch, NonfiniteCounts, OutputReport};
pub(crate) use shrunk::{CallSummary, Evidence, ShrunkCase, Trigger};
pub(crate) use suite::{Results, case_order, conclude, drop_repeated_faults};

/// The result of one command.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report<Output = OutputReport> {
    /// The version of the JSON layout.
    pub schema: u32,
    /// Such as `compare`.
    pub command: String,
    /// Pass, fail or error, whichever is the worst found.
    pub verdict: Verdict,
    /// Whether a warning was enough to fail.
    pub strict: bool,
    /// How many outputs got each verdict.
    pub summary: Summary,
    /// Which share of a suite this is, for `merge`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) shard: Option<ShardStamp>,
    /// Under `--trace`, the name of the first output that diverges, if one does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_divergence: Option<Option<String>>,
    /// In a `run`, the smallest failing case of each bug that was found.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) shrunk: Option<Vec<ShrunkCase>>,
    /// In a `run`, what each probe tried.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) coverage: Option<Coverage>,
    /// How long the command took. Two runs on the same files differ only here.
    pub(crate) elapsed_ms: u64,
    /// A result for each output.
    pub outputs: Vec<Output>,
    /// Diagnostics about files, specs and the run itself.
    pub diagnostics: Vec<Diagnostic>,
}

/// How many outputs got each verdict.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Summary {
    /// Checked, and right.
    pub pass: u64,
    /// Checked, and wrong.
    pub fail: u64,
    /// Waived by name.
    pub skip: u64,
    /// Could not be checked.
    pub error: u64,
}

impl Summary {
    pub(crate) fn of(verdicts: impl IntoIterator<Item = Verdict>) -> Self {
        let mut summary = Self::default();
        for verdict in verdicts {
            *match verdict {
                Verdict::Pass => &mut summary.pass,
                Verdict::Fail => &mut summary.fail,
                Verdict::Skip => &mut summary.skip,
                Verdict::Error => &mut summary.error,
            } += 1;
        }
        summary
    }
}

/// Something that a report lists among its outputs.
pub(crate) trait HasVerdict {
    fn verdict(&self) -> Verdict;

    fn has_warnings(&self) -> bool {
        false
    }

    /// The verdict of a run that had only this output.
    fn run_verdict(&self, strict: bool) -> Verdict {
        self.verdict().max(if strict && self.has_warnings() { Verdict::Fail } else { Verdict::Skip })
    }
}

impl HasVerdict for OutputReport {
    fn verdict(&self) -> Verdict {
        self.verdict
    }

    fn has_warnings(&self) -> bool {
        !self.warnings.is_empty()
    }
}

impl HasVerdict for OutputShape {
    fn verdict(&self) -> Verdict {
        self.verdict
    }
}

impl<Output> Report<Output> {
    pub(crate) const SCHEMA: u32 = 1;

    /// The one place where a run's verdict is decided.
    pub(crate) fn new(command: &str, strict: bool, outputs: Vec<Output>, mut diagnostics: Vec<Diagnostic>) -> Self
    where
        Output: HasVerdict,
    {
        let mut seen = HashSet::new();
        diagnostics.retain(|diagnostic| seen.insert(diagnostic.identity()));
        diagnostics.iter_mut().for_each(Diagnostic::name_full_width_punctuation);
        let verdicts = outputs.iter().map(|output| output.run_verdict(strict));
        let verdict =
            verdicts.chain(diagnostics.iter().map(|found| found.verdict(strict))).fold(Verdict::Pass, Ord::max);
        let summary = Summary::of(outputs.iter().map(HasVerdict::verdict));
        let command = command.to_owned();
        Self {
            schema: Self::SCHEMA,
            command,
            verdict,
            strict,
            summary,
            shard: None,
            first_divergence: None,
            shrunk: None,
            coverage: None,
            elapsed_ms: 0,
            outputs,
            diagnostics,
        }
    }

    /// A run that an error stopped before it had any result.
    pub(crate) fn stopped(command: &str, strict: bool, error: Error) -> Self
    where
        Output: HasVerdict,
    {
        Self::new(command, strict, Vec::new(), vec![error.into()])
    }

    pub(crate) fn add_diagnostic(&mut self, diagnostic: Diagnostic) {
        self.verdict = self.verdict.max(diagnostic.verdict(self.strict));
        if self.diagnostics.iter().all(|known| known.identity() != diagnostic.identity()) {
            self.diagnostics.push(diagnostic);
        }
    }
}

/// Which share of which run a report is.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct ShardStamp {
    pub index: u32,
    pub count: u32,
    /// A digest of the suite's cases and specs, and of the flags that bear on verdicts.
    pub suite: String,
    /// The cases that this shard found and left to another, and that `suite` does not cover.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left_to_others: Vec<String>,
}
