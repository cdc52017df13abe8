//! The JSON of the format's Python validator, for scripts that were written against it.

use std::io::{self, Write};

use serde::Serialize;

use crate::diagnostic::Severity;
use crate::lint::{LintedSpec, StageResult};

#[derive(Serialize)]
struct Layout<'a> {
    spec: &'a str,
    stages: Vec<Stage<'a>>,
}

#[derive(Serialize)]
struct Stage<'a> {
    stage_id: u8,
    status: String,
    findings: Vec<Finding<'a>>,
}

#[derive(Serialize)]
struct Finding<'a> {
    severity: Severity,
    rule_id: &'a str,
    field_path: String,
    message: &'a str,
    suggested_fix: Option<&'a str>,
}

pub(crate) fn write(spec: &LintedSpec, out: &mut dyn Write) -> io::Result<()> {
    serde_json::to_writer_pretty(
        &mut *out,
        &Layout { spec: &spec.name, stages: spec.stages.iter().map(stage).collect() },
    )?;
    out.write_all(b"\n")
}

fn stage(result: &StageResult) -> Stage<'_> {
    let findings = result.diagnostics.iter().map(|found| {
        let path = found.field_path.clone().unwrap_or_default();
        Finding {
            severity: found.severity,
            rule_id: &found.rule_id,
            // Its schema stage alone writes `inputs/0/role`.
            field_path: if result.id == 1 { path.replace(['.', '['], "/").replace(']', "") } else { path },
            message: &found.message,
            suggested_fix: found.suggested_fix.as_deref(),
        }
    });
    let skip = result.reason.map(|message| Finding {
        severity: Severity::Info,
        rule_id: "stage_skipped",
        field_path: "<root>".to_owned(),
        message,
        suggested_fix: None,
    });
    Stage { stage_id: result.id, status: result.verdict.to_string(), findings: findings.chain(skip).collect() }
}
