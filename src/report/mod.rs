//! Renders results, one file per format. Nothing here computes a metric.
//!
//! Names and messages hold text from users' files. Each format makes it printable and then escapes it its own way.

mod charts;
mod detail;
mod digest;
mod display;
pub(crate) mod github;
mod html;
mod junit;
mod markdown;
pub(crate) mod sarif;
pub(crate) mod text;
pub(crate) mod validator;

use std::io::{self, Write};
use std::path::Path;

use serde::Serialize;

use crate::diagnostic::{Error, Result};
use crate::files::{self, StagedFile};
use crate::results::Report;
use crate::words::DisplayEscaped;
use text::TextStyle;

#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
pub(crate) enum Format {
    Text,
    Json,
    Junit,
    Markdown,
    Html,
    Github,
}

impl Format {
    pub(crate) fn of_file(path: &Path) -> Result<Self> {
        match files::extension(path).as_str() {
            "json" => Ok(Self::Json),
            "xml" => Ok(Self::Junit),
            "md" => Ok(Self::Markdown),
            "html" | "htm" => Ok(Self::Html),
            _ => Err(Error::usage(format!("the extension of {} names no report format", path.display_escaped()))
                .with_fix("end it in .json, .xml (JUnit), .md or .html")),
        }
    }

    pub(crate) fn write(self, report: &Report, style: TextStyle, out: &mut dyn Write) -> io::Result<()> {
        match self {
            Self::Text => out.write_all(text::results(report, style).as_bytes()),
            Self::Json => json(report, out),
            Self::Junit => junit::write(report, out),
            Self::Markdown => out.write_all(markdown::page(report).as_bytes()),
            Self::Html => html::write(report, out),
            Self::Github => out.write_all(github::comparison(report).as_bytes()),
        }
    }
}

/// In the format of its extension.
pub(crate) fn write_file(path: &Path, report: &Report) -> Result<()> {
    let format = Format::of_file(path)?;
    StagedFile::write(path, |out| format.write(report, TextStyle::default(), out))?.commit()
}

/// Indented while it is short enough for a person to read.
pub(crate) fn json<Output: Serialize>(report: &Report<Output>, out: &mut dyn Write) -> io::Result<()> {
    let mut out = io::BufWriter::with_capacity(64 << 10, out);
    match report.outputs.len() {
        ..=100 => serde_json::to_writer_pretty(&mut out, report)?,
        _ => serde_json::to_writer(&mut out, report)?,
    }
    out.write_all(b"\n").and_then(|()| out.flush())
}
