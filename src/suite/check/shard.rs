//! Splits a suite between machines, and joins their reports.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{CheckOptions, case_order, conclude};
use crate::diagnostic::{Diagnostic, Error, Reason, Result};
use crate::files;
use crate::suite::Report;
use crate::words::{Spelled, series};

#[derive(Debug, Clone, Copy)]
pub(crate) struct Shard {
    /// From 1.
    index: u32,
    count: u32,
}

/// Which share of which run a report is.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct ShardStamp {
    pub index: u32,
    pub count: u32,
    /// A digest of the suite's cases and specs, and of the flags that bear on verdicts.
    suite: String,
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let numbers =
            text.split_once('/').and_then(|(index, count)| index.trim().parse().ok().zip(count.trim().parse().ok()));
        let shard = numbers.map(|(index, count)| Self { index, count });
        shard.filter(|shard| (1..=shard.count).contains(&shard.index) && shard.count <= 1_000_000).ok_or_else(|| {
            Error::usage(format!("`{text}` is not a shard"))
                .with_fix("write I/N with I from 1 to N and N up to 1,000,000, as in --shard 2/8")
        })
    }
}

impl Shard {
    /// By the case's name alone, so that adding a case moves no other.
    pub(super) fn owns(self, case: &str) -> bool {
        // A CRC is linear, so similar names would share their low bits without the multiplication.
        let mixed = u64::from(crc32fast::hash(case.as_bytes())).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
        (mixed * u64::from(self.count)) >> 32 == u64::from(self.index - 1)
    }

    pub(super) fn stamp<'a>(self, suite: impl Iterator<Item = &'a str>, options: &'a CheckOptions) -> ShardStamp {
        let (tolerance, mut digest) = (&options.tolerance, crc32fast::Hasher::new());
        let params = tolerance.params.iter().flat_map(|(name, value)| [name, value]);
        let flags = options.filters.iter().chain(&tolerance.standard).chain(&tolerance.preset).chain(params);
        for text in suite.chain(flags.map(String::as_str)) {
            digest.update(text.as_bytes());
            digest.update(b"\0");
        }
        ShardStamp { index: self.index, count: self.count, suite: format!("{:08x}", digest.finalize()) }
    }
}

fn load(path: &Path) -> Result<Report> {
    #[derive(Deserialize)]
    struct Version {
        schema: u32,
    }
    let text = files::read_text(path, 4096)?;
    let foreign = |problem: String| {
        Error::unreadable(path, format!("is not a whole report of `check`: {problem}"))
            .with_fix("write it with --report FILE.json")
    };
    let Version { schema } = serde_json::from_str(&text).map_err(|cause| foreign(cause.to_string()))?;
    if schema > <Report>::SCHEMA {
        return Err(Error::unreadable(path, format!("has schema {schema}, which is newer than this program"))
            .with_fix("update specchk"));
    }
    let report: Report = serde_json::from_str(&text).map_err(|cause| foreign(cause.to_string()))?;
    let recounted = Report::new("check", report.strict, report.outputs, report.diagnostics);
    match report.command.as_str() {
        "check" if (recounted.summary, recounted.verdict) == (report.summary, report.verdict) => {
            Ok(Report { shard: report.shard, ..recounted })
        }
        "check" => Err(foreign("its summary or verdict does not agree with its outputs".to_owned())),
        other => Err(foreign(format!("it is a report of `{other}`"))),
    }
}

/// The report of the unsharded run. It is an error unless each shard is there exactly once.
pub(crate) fn merge(paths: &[PathBuf], mut strict: bool) -> Report {
    let (mut outputs, mut diagnostics, mut stamps) =
        (Vec::new(), Vec::<Diagnostic>::new(), Vec::<(&Path, ShardStamp)>::new());
    let fault = |path: &Path, predicate: String, fix: &str| {
        Error::in_file(Reason::BadShards, path, predicate).with_fix(fix).into()
    };
    for path in paths {
        let report = match load(path) {
            Ok(report) => report,
            Err(error) => {
                diagnostics.push(error.into());
                continue;
            }
        };
        strict |= report.strict;
        diagnostics.extend(report.diagnostics);
        let is_other_run = |(_, known): &&(&Path, ShardStamp), stamp: &ShardStamp| {
            (known.count, &known.suite) != (stamp.count, &stamp.suite)
        };
        match report.shard {
            None if paths.len() == 1 => outputs.extend(report.outputs),
            None => diagnostics.push(fault(
                path,
                "is not a finished shard".to_owned(),
                "run `check` with --shard to its end",
            )),
            Some(stamp) => {
                if let Some((other, _)) = stamps.iter().find(|known| is_other_run(known, &stamp)) {
                    let predicate = format!("and {} come from different runs", other.spelled());
                    diagnostics.push(fault(
                        path,
                        predicate,
                        "give every shard the same specs, goldens, flags and shard count",
                    ));
                } else if let Some((other, _)) = stamps.iter().find(|(_, known)| known.index == stamp.index) {
                    let predicate = format!("and {} are both shard {}", other.spelled(), stamp.index);
                    diagnostics.push(fault(path, predicate, "name each shard once"));
                } else {
                    stamps.push((path, stamp));
                    outputs.extend(report.outputs);
                }
            }
        }
    }
    if let Some((_, ShardStamp { count, .. })) = stamps.first() {
        let absent = (1..=*count).filter(|&index| stamps.iter().all(|(_, stamp)| stamp.index != index));
        let absent: Vec<u32> = absent.take(1000).collect();
        if !absent.is_empty() {
            let error = Error::new(
                Reason::BadShards,
                format!("there is no report for shard {} of {count}", series(absent, "or")),
            );
            diagnostics.push(error.with_fix("run it, and merge again").into());
        }
    }
    outputs.sort_by(|left, right| case_order(left.case.as_deref().unwrap_or(""), right.case.as_deref().unwrap_or("")));
    conclude((outputs, diagnostics), None, strict)
}
