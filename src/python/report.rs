//! Reports and errors, as Python sees them.

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::Instant;

use clap::ValueEnum;
use pyo3::prelude::*;

use super::threads::{Caller, Workload, on_this_thread, with_progress};
use crate::context::Context;
use crate::diagnostic::{Diagnostic, Error, Reason, Result, Severity, Verdict};
use crate::discover::refuse_to_replace_tensor;
use crate::report::text::{self, TextStyle};
use crate::report::{Format, write_file};
use crate::results::{Report, ShrunkCase};
use crate::words::printable;

mod exceptions {
    pyo3::import_exception!(specchk._errors, Error);
}

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        exception_for(Report::stopped("", false, error))
    }
}

pub(super) fn exception_for(report: Report) -> PyErr {
    exceptions::Error::new_err(text::diagnostics_only(&report, TextStyle::default()).trim().to_owned())
}

pub(super) fn warnings_in(diagnostics: &[Diagnostic]) -> impl Iterator<Item = String> {
    let warnings = diagnostics.iter().filter(|found| found.severity == Severity::Warning);
    warnings.map(|found| printable(&format!("[{}] {found}", found.rule_id)).to_string())
}

/// pytest counts the test as skipped, so each of its outputs is.
fn as_expected_failure(mut report: Report) -> Report {
    for output in &mut report.outputs {
        output.message = format!("XFAIL: {}", output.message);
        (output.verdict, output.reason, output.marker) =
            (Verdict::Skip, Some(Reason::Marker), Some("XFAIL".to_owned()));
        output.warnings.clear();
    }
    Report { verdict: Verdict::Pass, diagnostics: Vec::new(), shrunk: None, ..report }
}

#[pyclass(name = "Report", frozen)]
pub(super) struct NativeReport(Report);

impl NativeReport {
    /// Runs a command. An error that stops it becomes a part of the report.
    pub(super) fn of(
        command: &str,
        strict: bool,
        py: Python,
        workload: (Workload, Option<Py<PyAny>>),
        work: impl FnOnce(&Context, &Caller) -> Result<Report> + Send,
    ) -> PyResult<Self> {
        let started = Instant::now();
        let report = with_progress(py, workload, work)?.unwrap_or_else(|error| Report::stopped(command, strict, error));
        Ok(Self(Report { elapsed_ms: started.elapsed().as_millis() as u64, ..report }))
    }
}

#[pymethods]
impl NativeReport {
    #[staticmethod]
    fn from_json(text: &str) -> PyResult<Self> {
        Ok(Self(serde_json::from_str(text).map_err(|cause| Error::usage(format!("this is no report: {cause}")))?))
    }

    /// One report of a pytest run. `parts` are a test's id and a report's JSON, and `gaps` say what went unchecked.
    /// `expected_failures` are the tests that are marked `xfail` and have failed.
    #[staticmethod]
    fn join(
        parts: Vec<(String, String)>,
        expected_failures: HashSet<String>,
        gaps: Vec<String>,
        strict: bool,
    ) -> PyResult<Self> {
        let gap = |message| Error::new(Reason::Incomplete, message).with_fix("see pytest's output").into();
        let (mut outputs, mut diagnostics) = (Vec::new(), gaps.into_iter().map(gap).collect::<Vec<Diagnostic>>());
        let (mut verdict, mut elapsed_ms, mut shrunk) = (Verdict::Pass, 0, Vec::new());
        for (test, text) in &parts {
            let Self(part) = Self::from_json(text)?;
            let part = if expected_failures.contains(test) { as_expected_failure(part) } else { part };
            for mut output in part.outputs {
                output.case = Some(output.case.map_or_else(|| test.clone(), |case| format!("{test}/{case}")));
                outputs.push(output);
            }
            diagnostics.extend(part.diagnostics);
            shrunk.extend(
                part.shrunk.into_iter().flatten().map(|case| ShrunkCase { op: format!("{test}/{}", case.op), ..case }),
            );
            (verdict, elapsed_ms) = (verdict.max(part.verdict), elapsed_ms + part.elapsed_ms);
        }
        if verdict == Verdict::Pass
            && outputs.iter().all(|output| output.verdict == Verdict::Skip)
            && !diagnostics.iter().any(Diagnostic::is_error)
        {
            let error = Error::new(Reason::NothingToCompare, "no test compared anything that was not skipped");
            diagnostics.push(error.with_fix("call specchk.assert_correct or specchk.assert_close in a test").into());
        }
        let report = Report::new("check", strict, outputs, diagnostics);
        let shrunk = Some(shrunk).filter(|all| !all.is_empty());
        Ok(Self(Report { verdict: verdict.max(report.verdict), elapsed_ms, shrunk, ..report }))
    }

    #[getter]
    fn verdict(&self) -> &'static str {
        match self.0.verdict {
            Verdict::Skip | Verdict::Pass => "pass",
            Verdict::Fail => "fail",
            Verdict::Error => "error",
        }
    }

    /// Whether any output passed or failed.
    #[getter]
    fn has_verdicts(&self) -> bool {
        self.0.summary.pass + self.0.summary.fail > 0
    }

    /// The cases of a run share their warnings, so each kind is given once for each output.
    fn warnings(&self) -> Vec<String> {
        let mut seen = HashSet::new();
        let all = self.0.outputs.iter().flat_map(|output| output.warnings.iter().map(move |warning| (output, warning)));
        all.filter(|(output, warning)| seen.insert((&output.name, &warning.code)))
            .map(|(output, warning)| {
                printable(&format!("[{}] {}: {}", warning.code, output.title(), warning.message)).to_string()
            })
            .chain(warnings_in(&self.0.diagnostics))
            .collect()
    }

    /// An exception's message. Its first line is the first problem, since pytest's summary shows no more.
    fn problems(&self, py: Python) -> PyResult<String> {
        let (report, quiet) = (&self.0, TextStyle { quiet: true, ..TextStyle::default() });
        let page = on_this_thread(py, |_| match report.outputs.is_empty() {
            true => text::diagnostics_only(report, quiet),
            false => text::results(report, quiet),
        })?;
        let page = page.trim().to_owned();
        let first_line = match report.diagnostics.iter().find(|found| found.is_error()) {
            Some(error) if !report.outputs.is_empty() => {
                Some(printable(&format!("{}  {error}", error.verdict(false))).to_string())
            }
            None if !page.starts_with("FAIL") => match report.outputs.iter().find(|own| own.verdict == Verdict::Fail) {
                Some(failed) => failed.to_string().lines().next().map(str::to_owned),
                None => self.warnings().first().map(|warning| format!("FAIL  {warning}")),
            },
            _ => None,
        };
        Ok(first_line.map_or_else(|| page.clone(), |line| format!("{line}\n\n{page}")))
    }

    fn render(&self, py: Python, format: &str) -> PyResult<String> {
        let (format, mut page) = (Format::from_str(format, false).map_err(Error::usage)?, Vec::new());
        on_this_thread(py, |_| format.write(&self.0, TextStyle::default(), &mut page))??;
        Ok(String::from_utf8_lossy(&page).into_owned())
    }

    fn save(&self, py: Python, path: PathBuf) -> PyResult<()> {
        Ok(on_this_thread(py, |_| refuse_to_replace_tensor(&path).and_then(|()| write_file(&path, &self.0)))??)
    }
}
