//! SARIF 2.1.0, which code scanning services and editors read.

use std::collections::BTreeSet;
use std::io::{self, Write};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::diagnostic::{Diagnostic, Reason, Severity, Verdict};
use crate::lint::all_rules;
use crate::results::Report;
use crate::words::printable;

pub(crate) fn write<Output>(report: &Report<Output>, out: &mut dyn Write) -> io::Result<()> {
    let ids: BTreeSet<&str> = report.diagnostics.iter().map(|found| found.rule_id.as_str()).collect();
    let log = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "specchk",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": ids.into_iter().map(rule).collect::<Value>(),
            }},
            "invocations": [{"executionSuccessful": report.verdict != Verdict::Error}],
            "columnKind": "unicodeCodePoints",
            "results": report.diagnostics.iter().map(result).collect::<Value>(),
        }],
    });
    serde_json::to_writer_pretty(&mut *out, &log)?;
    out.write_all(b"\n")
}

fn rule(id: &str) -> Value {
    let meaning = all_rules().find(|(_, rule)| rule.id == id).map(|(_, rule)| rule.meaning);
    let meaning = meaning.or(Reason::from_id(id).map(Reason::meaning)).unwrap_or(id);
    let help = format!("{meaning} `specchk explain {id}` prints this entry, and each finding says how to fix it.");
    json!({"id": id, "shortDescription": message(meaning), "fullDescription": message(meaning), "help": message(&help)})
}

/// A viewer would make a link of `[text](target)`, and take `{0}` for a placeholder (SARIF 3.11.5).
fn message(text: &str) -> Value {
    json!({"text": printable(text).replace("](", "] (").replace('{', "{{").replace('}', "}}")})
}

fn result(found: &Diagnostic) -> Value {
    let level = match found.severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Info => "note",
    };
    let text = found.suggested_fix.as_ref().map_or(found.message.clone(), |fix| format!("{} ({fix})", found.message));
    let locations: Value = found.file.iter().map(|file| location(found, file)).collect();
    json!({"ruleId": found.rule_id, "level": level, "message": message(&text), "locations": locations})
}

fn location(found: &Diagnostic, file: &str) -> Value {
    let mut region = json!({"startLine": found.line.unwrap_or(1), "startColumn": found.column.unwrap_or(1)});
    if let Some((source, (span, _))) = found.source.as_ref().zip(found.labels.first()) {
        let (line, column) = source.position(span.end);
        (region["endLine"], region["endColumn"]) = (line.into(), column.into());
    }
    json!({"physicalLocation": {"artifactLocation": {"uri": uri(file)}, "region": region}})
}

/// A relative path stays relative, so that a service can find it in the repository.
fn uri(path: &str) -> String {
    let slashed = path.replace(std::path::MAIN_SEPARATOR, "/");
    let is_absolute = std::path::Path::new(path).is_absolute();
    const ABSOLUTE: &AsciiSet = &RELATIVE.remove(b':');
    const RELATIVE: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    let escaped = utf8_percent_encode(slashed.trim_start_matches("./"), if is_absolute { ABSOLUTE } else { RELATIVE })
        .to_string();
    if is_absolute { format!("file:///{}", escaped.trim_start_matches('/')) } else { escaped }
}
