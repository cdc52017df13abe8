//! The outcomes of one call of an operator. They stay facts until [`Outcomes::into_reports`] words them.

use super::{Conclusion, Outcome};
use crate::diagnostic::{Diagnostic, Reason, Verdict, Warning, WarningCode};
use crate::results::{OutputReport, Results};

#[derive(Default)]
pub(crate) struct Outcomes {
    pub each: Vec<Outcome>,
    /// What went unchecked, and other remarks on the call.
    pub diagnostics: Vec<Diagnostic>,
    pub title: Option<String>,
    /// Why the case is known to fail.
    pub xfail: Option<String>,
    /// Which launch they speak of, if earlier ones passed.
    pub launch: Option<u64>,
    /// The end of what the kernel said.
    pub stderr: Option<String>,
    /// The kernel's folder. It will be gone when the report is read, so messages call it by its variable.
    pub scratch: Option<String>,
}

impl Outcomes {
    /// For a call with no tensor to judge. It is one entry, with the name `*`.
    pub(crate) fn of_whole(conclusion: Conclusion) -> Self {
        Self { each: vec![Outcome::new("*", conclusion)], ..Self::default() }
    }

    pub(crate) fn verdict(&self) -> Verdict {
        self.each.iter().map(Outcome::verdict).max().unwrap_or(Verdict::Pass)
    }

    /// Why the first output that failed did so, unless that was expected.
    pub(crate) fn failure(&self) -> Option<Reason> {
        let mut verdicts = self.each.iter().map(Outcome::verdict_and_reason);
        verdicts.find(|&(verdict, _)| verdict == Verdict::Fail && self.xfail.is_none())?.1
    }

    /// `case` is the `OP/CASE` of the call, if it has one.
    pub(crate) fn into_reports(self, case: Option<&str>) -> Results {
        let Self { each, mut diagnostics, title, xfail, launch, stderr, scratch } = self;
        let report = |outcome: Outcome| {
            let (mut output, error) = outcome.into_report();
            diagnostics.extend(error.map(Diagnostic::from));
            let later = launch.filter(|_| output.verdict > Verdict::Pass);
            output.message.extend(later.map(|launch| format!(" (in launch {launch}; the earlier ones passed)")));
            OutputReport { case: case.map(str::to_owned), case_title: title.clone(), stderr: stderr.clone(), ..output }
        };
        let mut outputs: Vec<OutputReport> = each.into_iter().map(report).collect();
        if let Some(reason) = &xfail {
            expect_failure(&mut outputs, reason);
        }
        if let Some(scratch) = &scratch {
            let of_outputs = outputs.iter_mut().flat_map(|output| {
                output.warnings.iter_mut().map(|warning| &mut warning.message).chain([&mut output.message])
            });
            let of_diagnostics =
                diagnostics.iter_mut().flat_map(|found| found.file.iter_mut().chain([&mut found.message]));
            of_outputs.chain(of_diagnostics).for_each(|text| *text = text.replace(scratch, "$SPECCHK_DIR"));
        }
        (outputs, diagnostics)
    }
}

fn expect_failure(outputs: &mut [OutputReport], reason: &str) {
    let has_passed = outputs.iter().all(|output| output.verdict <= Verdict::Pass);
    if let Some(first) = outputs.iter_mut().find(|output| has_passed && output.verdict == Verdict::Pass) {
        first.warnings.push(Warning::new(
            WarningCode::UnexpectedPass,
            format!("the case is marked xfail ({reason}), and it passed"),
        ));
    }
    for output in outputs.iter_mut().filter(|output| output.verdict == Verdict::Fail) {
        output.message = format!("XFAIL ({reason}): {}", output.message);
        (output.verdict, output.reason, output.marker) =
            (Verdict::Skip, Some(Reason::Marker), Some("XFAIL".to_owned()));
        output.warnings.clear();
    }
}
