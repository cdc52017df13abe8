//! GitHub Actions' workflow commands, which become annotations on a pull request.

use std::collections::{HashMap, HashSet};

use super::{detail, digest};
use crate::diagnostic::{Diagnostic, Severity, Verdict};
use crate::results::{HasVerdict, Report};
use crate::words::{printable, without_log_commands};

fn command(level: &str, properties: &[(&str, Option<String>)], lines: impl IntoIterator<Item = String>) -> String {
    let data = |text: &str| without_log_commands(&printable(text).replace('%', "%25"));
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

/// GitHub shows only this many annotations of each level for one step.
const MAX_SHOWN: usize = 10;

/// Orders annotations so that the first ones are of different kinds, and says how many GitHub will not show.
fn most_useful_first(annotations: Vec<(&str, String)>) -> String {
    let mut text = String::new();
    for level in ["error", "warning", "notice"] {
        let mut earlier: HashMap<&str, usize> = HashMap::new();
        let of_level = annotations.iter().filter(|(_, line)| line[2..].starts_with(level));
        let mut lines: Vec<(usize, String)> = of_level
            .map(|(kind, line)| (*earlier.entry(kind).and_modify(|count| *count += 1).or_default(), line.clone()))
            .collect();
        lines.sort_by_key(|(earlier_of_its_kind, _)| *earlier_of_its_kind);
        if lines.len() > MAX_SHOWN {
            let rest = format!("{} more, which the log of this step lists", lines.len() - (MAX_SHOWN - 1));
            lines.insert(MAX_SHOWN - 1, (0, command(level, &[("title", Some("specchk".to_owned()))], [rest])));
        }
        text.extend(lines.into_iter().map(|(_, line)| line));
    }
    text
}

fn of_diagnostics<Output>(report: &Report<Output>) -> Vec<(&str, String)> {
    report.diagnostics.iter().map(|found| (found.rule_id.as_str(), annotation(found))).collect()
}

/// The diagnostics alone, and then the last line.
pub(crate) fn diagnostics<Output: HasVerdict>(report: &Report<Output>) -> String {
    most_useful_first(of_diagnostics(report)) + &digest::tally(report, 0) + "\n"
}

pub(super) fn comparison(report: &Report) -> String {
    let mut annotations = of_diagnostics(report);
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
            let lines = lines.chain(detail::requirement(output).filter(|_| output.compared > 0));
            let kind = output.causes.first().map_or(reason.id(), |cause| &cause.kind);
            annotations.push((kind, command("error", &place(reason.id()), lines)));
        }
        for warning in &output.warnings {
            let (level, line) =
                (if report.strict { "error" } else { "warning" }, format!("{}: {}", output.title(), warning.message));
            annotations.push((&warning.code, command(level, &place(&warning.code), [line])));
        }
    }
    most_useful_first(annotations) + &digest::comparison_tally(report) + "\n"
}
