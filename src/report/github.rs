//! GitHub Actions' workflow commands, which become annotations on a pull request.

use std::collections::HashSet;

use super::{detail, digest};
use crate::diagnostic::{Diagnostic, Severity, Verdict};
use crate::suite::{Judged, Report};
use crate::words::printable;

fn command(level: &str, properties: &[(&str, Option<String>)], lines: impl IntoIterator<Item = String>) -> String {
    let data = |text: &str| printable(text).replace('%', "%25").replace("##", "# #");
    let property = |(name, value): &(&str, Option<String>)| {
        Some(format!("{name}={}", data(value.as_ref()?).replace(':', "%3A").replace(',', "%2C")))
    };
    let properties: Vec<String> = properties.iter().filter_map(property).collect();
    let message: Vec<String> = lines.into_iter().map(|line| data(&line)).collect();
    format!("::{level} {}::{}\n", properties.join(","), message.join("%0A"))
}

fn annotation(found: &Diagnostic) -> String {
    let level = match found.severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Info => "notice",
    };
    let number = |number: Option<usize>| number.map(|number| number.to_string());
    let properties = [
        ("file", found.file.clone()),
        ("line", number(found.line)),
        ("col", number(found.column)),
        ("title", Some(found.rule_id.clone())),
    ];
    command(level, &properties, [found.message.clone()].into_iter().chain(found.suggested_fix.clone()))
}

/// The diagnostics alone, and then the last line.
pub(crate) fn diagnostics<Output: Judged>(report: &Report<Output>) -> String {
    report.diagnostics.iter().map(annotation).chain([digest::tally(report, 0) + "\n"]).collect()
}

pub(super) fn comparison(report: &Report) -> String {
    let mut text = String::new();
    // A diagnostic says the same with its place and its fix.
    let diagnosed: HashSet<&String> = report.diagnostics.iter().map(|found| &found.message).collect();
    for output in &report.outputs {
        let place =
            |kind: &str| [("file", output.golden_file.clone()), ("title", Some(format!("{}: {kind}", output.title())))];
        if let Some(reason) =
            output.reason.filter(|_| output.verdict > Verdict::Pass && !diagnosed.contains(&output.message))
        {
            let causes = detail::causes(output).map(|cause| format!("cause: {cause}"));
            let lines = [format!("{}: {}", output.title(), output.message)].into_iter().chain(causes);
            text += &command(
                "error",
                &place(reason.id()),
                lines.chain(detail::requirement(output).filter(|_| output.compared > 0)),
            );
        }
        for warning in &output.warnings {
            text += &command(
                if report.strict { "error" } else { "warning" },
                &place(&warning.code),
                [format!("{}: {}", output.title(), warning.message)],
            );
        }
    }
    text.extend(report.diagnostics.iter().map(annotation));
    text + &digest::comparison_tally(report) + "\n"
}
