//! Results as plain text, for a Rust test to print when it fails.

use std::fmt;

use super::{detail, digest, text};
use crate::results::{OutputReport, Report};
use crate::words::printable;

/// The verdict's line, and then the cause and the evidence. The wording may change between versions.
impl fmt::Display for OutputReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&printable(&text::comparison::row(self).join("  ")))?;
        let has_details = self.reason.is_some() || !self.warnings.is_empty();
        match Some(detail::text(self)).filter(|details| has_details && !details.is_empty()) {
            Some(details) => write!(f, "\n{details}"),
            None => Ok(()),
        }
    }
}

/// Each output, each diagnostic and the tally. The wording may change between versions.
impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.outputs.iter().try_for_each(|output| writeln!(f, "{output}"))?;
        for (_, line) in self.shrunk.iter().flatten().flat_map(|shrunk| text::run::shrunk_lines(shrunk, &self.outputs))
        {
            writeln!(f, "{}", printable(&line))?;
        }
        for found in &self.diagnostics {
            writeln!(f, "{}", printable(&format!("{}[{}]: {found}", found.severity, found.rule_id)))?;
        }
        f.write_str(&digest::comparison_tally(self))
    }
}
