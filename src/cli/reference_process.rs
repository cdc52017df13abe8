//! A run whose reference is Python code. This program has no interpreter, so the package runs the same command in a
//! process of its own, and starts the kernel's worker from there. Only the progress and the report come back.

use std::time::Duration;

use serde::Deserialize;

use crate::context::Context;
use crate::diagnostic::{Error, Reason, Result};
use crate::kernel::PythonProcess;
use crate::results::Report;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum News {
    /// How many cases are done, and how many there are.
    Progress(u64, u64),
    Report(Box<Report>),
}

pub(super) fn run(context: &Context) -> Result<Report> {
    let mut process = PythonProcess::start(None, "_command", &Vec::from_iter(std::env::args_os()))?;
    loop {
        let message = match process.receive(context, Duration::MAX)? {
            Ok(message) => message,
            Err(silence) => {
                let (how, said) = process.end(&silence)?;
                let said = said.map(|text| format!("; it said: {}", text.lines().last().unwrap_or_default()));
                let message = format!("the process of the reference {how}{}", said.unwrap_or_default());
                return Err(Error::new(Reason::Incomplete, message).with_fix("check that the reference runs by itself"));
            }
        };
        let news = serde_json::from_str(&message.header).map_err(|cause| {
            Error::new(Reason::Incomplete, format!("the report of the reference's process cannot be read: {cause}"))
                .with_fix("install the same version of the program and of the Python package")
        });
        match news? {
            News::Progress(done, total) => {
                let before = context.items.done_and_total();
                context.items.add_done(done.saturating_sub(before.0));
                context.items.add_total(total.saturating_sub(before.1));
            }
            News::Report(mut report) => {
                report.diagnostics.iter_mut().for_each(|found| found.reason = Reason::from_id(&found.rule_id));
                return Ok(*report);
            }
        }
    }
}
