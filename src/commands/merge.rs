//! `merge`: joins the reports of the shards of one run.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::diagnostic::{Diagnostic, Error, Reason, Result};
use crate::files;
use crate::results::{Coverage, OutputReport, Report, ShardStamp, ShrunkCase, case_order, conclude};
use crate::words::{DisplayEscaped, series};

fn load(path: &Path) -> Result<Report> {
    #[derive(Deserialize)]
    struct Version {
        schema: u32,
    }
    let text = files::read_text(path, 4096)?;
    let not_a_report = |problem: String| {
        Error::unreadable(path, format!("is not a whole report of `check` or `run`: {problem}"))
            .with_fix("write it with --report FILE.json")
    };
    let Version { schema } = serde_json::from_str(&text).map_err(|cause| not_a_report(cause.to_string()))?;
    if schema > <Report>::SCHEMA {
        return Err(Error::unreadable(path, format!("has schema {schema}, which is newer than this program"))
            .with_fix("update specchk"));
    }
    let mut report: Report = serde_json::from_str(&text).map_err(|cause| not_a_report(cause.to_string()))?;
    for diagnostic in &mut report.diagnostics {
        diagnostic.reason = Reason::from_id(&diagnostic.rule_id);
    }
    let recounted = Report::new(&report.command, report.strict, report.outputs, report.diagnostics);
    match report.command.as_str() {
        "check" | "run" if (recounted.summary, recounted.verdict) == (report.summary, report.verdict) => {
            Ok(Report { shard: report.shard, shrunk: report.shrunk, coverage: report.coverage, ..recounted })
        }
        "check" | "run" => Err(not_a_report("its summary or verdict does not agree with its outputs".to_owned())),
        other => Err(not_a_report(format!("it is a report of `{other}`"))),
    }
}

/// The report of the unsharded run. It is an error unless each shard is there exactly once.
pub(crate) fn merge(paths: &[PathBuf], mut strict: bool) -> Report {
    let (mut outputs, mut diagnostics, mut stamps) =
        (Vec::new(), Vec::<Diagnostic>::new(), BTreeMap::<u32, (&Path, ShardStamp)>::new());
    let bad_shard = |path: &Path, predicate: String, fix: &str| {
        Error::in_file(Reason::BadShards, path, predicate).with_fix(fix).into()
    };
    let (mut command, mut shrunk, mut coverage) = ("check".to_owned(), Vec::new(), None::<Coverage>);
    for path in paths {
        let report = match load(path) {
            Ok(report) => report,
            Err(error) => {
                diagnostics.push(error.into());
                continue;
            }
        };
        strict |= report.strict;
        command = report.command;
        shrunk.extend(report.shrunk.unwrap_or_default());
        if let Some(own) = report.coverage {
            let all = coverage.get_or_insert_default();
            own.into_iter().for_each(|(probe, counts)| all.entry(probe).or_default().add(counts));
        }
        diagnostics.extend(report.diagnostics);
        let is_other_run = |(_, known): &&(&Path, ShardStamp), stamp: &ShardStamp| {
            (known.count, &known.suite) != (stamp.count, &stamp.suite)
        };
        match report.shard {
            None if paths.len() == 1 => outputs.extend(report.outputs),
            None => diagnostics.push(bad_shard(
                path,
                "is not a finished shard".to_owned(),
                "run `check` with --shard to its end",
            )),
            Some(stamp) => {
                if let Some((other, _)) = stamps.values().next().filter(|known| is_other_run(known, &stamp)) {
                    let predicate = format!("and {} come from different runs", other.display_escaped());
                    diagnostics.push(bad_shard(
                        path,
                        predicate,
                        "give every shard the same specs, goldens, flags and shard count",
                    ));
                } else if let Some((other, _)) = stamps.get(&stamp.index) {
                    let predicate = format!("and {} are both shard {}", other.display_escaped(), stamp.index);
                    diagnostics.push(bad_shard(path, predicate, "name each shard once"));
                } else {
                    stamps.insert(stamp.index, (path, stamp));
                    outputs.extend(report.outputs);
                }
            }
        }
    }
    if let Some((_, ShardStamp { count, .. })) = stamps.values().next() {
        let absent = (1..=*count).filter(|index| !stamps.contains_key(index));
        let absent: Vec<u32> = absent.take(1000).collect();
        if !absent.is_empty() {
            let error = Error::new(
                Reason::BadShards,
                format!("there is no report for shard {} of {count}", series(absent, "or")),
            );
            diagnostics.push(error.with_fix("run it, and merge again").into());
        } else {
            let checked: HashSet<&String> =
                outputs.iter().filter_map(|output: &OutputReport| output.case.as_ref()).collect();
            let seen = stamps.values().flat_map(|(_, stamp)| &stamp.left_to_others);
            let unchecked: BTreeSet<&String> = seen.filter(|case| !checked.contains(case)).collect();
            if !unchecked.is_empty() {
                let error = Error::new(
                    Reason::BadShards,
                    format!("a shard found {}, which no shard checked", series(unchecked, "and")),
                );
                diagnostics.push(error.with_fix("give every shard the same outputs").into());
            }
        }
    }
    outputs.sort_by(|left, right| case_order(left.case.as_deref().unwrap_or(""), right.case.as_deref().unwrap_or("")));
    shrunk.sort_by_key(|case: &ShrunkCase| (case.op.clone(), case.case.clone(), case.elements()));
    let mut seen = HashSet::new();
    shrunk.retain(|case| seen.insert((case.op.clone(), case.triggers.first().copied())));
    let shrunk = (command == "run").then_some(shrunk);
    Report { shrunk, coverage, ..conclude(&command, (outputs, diagnostics), None, strict) }
}
