//! JUnit XML: a suite for each operator, and a test for each output.

use std::collections::{HashMap, HashSet};
use std::io::{self, Write};
use std::time::Duration;

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::detail;
use crate::diagnostic::{Diagnostic, Verdict};
use crate::results::{HasVerdict, OutputReport, Report};
use crate::words::printable;

pub(super) fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let mut junit = quick_junit::Report::new("specchk");
    junit.set_time(Duration::from_millis(report.elapsed_ms));
    for outputs in report.outputs.chunk_by(|left, right| left.operator() == right.operator()) {
        let mut suite = TestSuite::new(&*printable(outputs[0].operator().unwrap_or(&report.command)));
        suite.add_test_cases(outputs.iter().map(|output| test_of(output, report)));
        junit.add_test_suite(suite);
    }
    // An error that no output shows must still turn the report red.
    let errors = report.outputs.iter().filter(|output| output.verdict == Verdict::Error);
    let shown: HashSet<&String> = errors.map(|output| &output.message).collect();
    let is_unshown =
        |found: &&Diagnostic| found.verdict(report.strict) > Verdict::Pass && !shown.contains(&found.message);
    let unshown = report.diagnostics.iter().filter(is_unshown);
    let mut suite = TestSuite::new("run");
    suite.add_test_cases(unshown.enumerate().map(|(number, found)| {
        let status = status_of(
            found.verdict(report.strict),
            &found.rule_id,
            &found.message,
            printable(&found.to_string()).into_owned(),
        );
        let mut test = TestCase::new(format!("{} ({})", printable(&found.rule_id), number + 1), status);
        test.set_classname("run");
        test
    }));
    if suite.tests > 0 {
        junit.add_test_suite(suite);
    }
    make_names_unique(junit.test_suites.iter_mut().flat_map(|suite| &mut suite.test_cases));
    // The writer always counts skips on the root, which comes first. Jenkins' schema allows that only on a suite.
    let xml = junit.to_string().map_err(io::Error::other)?.replacen(&format!(" skipped=\"{}\"", junit.skipped), "", 1);
    out.write_all(xml.as_bytes())
}

/// CI services keep one result for each class and name, so a pass could hide a failure. A repeated name gets a number.
fn make_names_unique<'a>(tests: impl Iterator<Item = &'a mut TestCase>) {
    let mut last_numbers = HashMap::new();
    for test in tests {
        let class = test.classname.as_deref().unwrap_or_default().to_owned();
        let mut key = (class, test.name.to_string());
        while let Some(number) = last_numbers.get_mut(&key) {
            *number += 1;
            key.1 = format!("{} ({number})", key.1);
        }
        test.name = key.1.as_str().into();
        last_numbers.insert(key, 1u64);
    }
}

fn status_of(verdict: Verdict, kind: &str, message: &str, description: String) -> TestCaseStatus {
    let mut status = match verdict {
        Verdict::Pass => return TestCaseStatus::success(),
        Verdict::Skip => TestCaseStatus::skipped(),
        Verdict::Fail => TestCaseStatus::non_success(NonSuccessKind::Failure),
        Verdict::Error => TestCaseStatus::non_success(NonSuccessKind::Error),
    };
    status.set_type(&*printable(kind)).set_message(&*printable(message)).set_description(description);
    status
}

fn test_of(output: &OutputReport, report: &Report) -> TestCase {
    let (verdict, warning) = (output.run_verdict(report.strict), output.warnings.first());
    let (kind, message) = match (output.reason, warning) {
        (None, Some(warning)) => (warning.code.as_str(), &warning.message),
        (reason, _) => (reason.map_or("", |reason| reason.id()), &output.message),
    };
    let details = if verdict > Verdict::Pass || warning.is_some() { detail::text(output) } else { String::new() };
    // GitLab shows only the body of a failure.
    let body = if verdict > Verdict::Pass {
        format!("{}\n{details}", printable(&output.message)).trim_end().to_owned()
    } else {
        details.clone()
    };
    let mut test = TestCase::new(&*printable(&output.name), status_of(verdict, kind, message, body));
    // Jenkins takes what stands before the last dot for a package.
    let class = output.case.as_ref().unwrap_or(&report.command).replace('.', "_").replace('/', ".");
    test.set_classname(&*printable(&class));
    if verdict == Verdict::Pass && warning.is_some() {
        test.set_system_out(details);
    }
    test
}
