//! Diagnostics: what is wrong, where it is, and how to fix it. Nothing here prints.

mod advice;
mod finding;
mod front_end;
mod punctuation;
mod reason;
mod rule_id;
mod source;
mod suggest;
mod warning;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::words::DisplayEscaped;
pub(crate) use advice::SettingsPlace;
pub(crate) use finding::Finding;
#[cfg(feature = "python")]
pub(crate) use front_end::speak_python;
pub(crate) use front_end::{Flag, by_front_end};
pub(crate) use punctuation::has_full_width_punctuation;
pub use reason::{Reason, Verdict};
pub(crate) use rule_id::RuleId;
pub(crate) use source::{Source, Span};
pub(crate) use suggest::{MAX_SUGGESTIONS, did_you_mean, nearest};
pub use warning::Warning;
pub(crate) use warning::{InfoCode, WarningCode};

/// An enum whose variants have public names, which reports give as `rule_id`.
pub(crate) trait Id: Copy {
    fn id(self) -> &'static str;

    /// Only a [`Reason`] can mean that something could not be checked. An error of any other id is a failure.
    fn reason(self) -> Option<Reason> {
        None
    }
}

/// How much a [`Diagnostic`] matters.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Severity {
    /// Fails the run.
    Error,
    /// Fails the run only when it is strict.
    Warning,
    /// Never fails the run.
    Info,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Info => "info",
        })
    }
}

/// One diagnostic about a file or a run.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Diagnostic {
    /// How much it matters.
    pub severity: Severity,
    /// A stable name for this kind of diagnostic, such as `shape_closure.unresolved_symbol`.
    pub rule_id: String,
    /// What is wrong.
    pub message: String,
    /// What to do about it.
    pub suggested_fix: Option<String>,
    /// The place in a spec's structure, such as `outputs[0].shape_rule`.
    pub field_path: Option<String>,
    /// The file that it is about.
    pub file: Option<String>,
    /// The line, from 1.
    pub line: Option<usize>,
    /// The column in characters, from 1.
    pub column: Option<usize>,
    /// What `rule_id` names, if that is a reason.
    #[serde(skip)]
    pub(crate) reason: Option<Reason>,
    #[serde(skip)]
    pub(crate) source: Option<Arc<Source>>,
    /// What to underline in `source`. The first is the diagnostic's own place.
    #[serde(skip)]
    pub(crate) labels: Vec<(Span, String)>,
}

impl Diagnostic {
    pub(crate) fn new(severity: Severity, id: impl Id, message: impl Into<String>) -> Self {
        Self {
            severity,
            rule_id: id.id().to_owned(),
            reason: id.reason(),
            message: message.into(),
            suggested_fix: None,
            field_path: None,
            file: None,
            line: None,
            column: None,
            source: None,
            labels: Vec::new(),
        }
    }

    pub(crate) fn error(id: impl Id, message: impl Into<String>) -> Self {
        Self::new(Severity::Error, id, message)
    }

    pub(crate) fn warning(id: impl Id, message: impl Into<String>) -> Self {
        Self::new(Severity::Warning, id, message)
    }

    pub(crate) fn with_fix(mut self, fix: impl Into<Option<String>>) -> Self {
        self.suggested_fix = fix.into();
        self
    }

    pub(crate) fn at(mut self, source: &Arc<Source>, span: Span) -> Self {
        let (line, column) = source.position(span.start);
        (self.line, self.column) = (Some(line), Some(column));
        self.file = Some(source.name.clone());
        self.source = Some(source.clone());
        self.labels = vec![(span, String::new())];
        self
    }

    /// Adds a caption, to the diagnostic's own place or to a second one.
    pub(crate) fn with_label(mut self, span: Span, caption: impl Into<String>) -> Self {
        match self.labels.iter_mut().find(|(known, _)| *known == span) {
            Some((_, text)) => *text = caption.into(),
            None => self.labels.push((span, caption.into())),
        }
        self
    }

    pub(crate) fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// What this diagnostic alone makes of a run.
    pub(crate) fn verdict(&self, strict: bool) -> Verdict {
        match self.severity {
            Severity::Error => self.reason.map_or(Verdict::Fail, Reason::verdict),
            Severity::Warning if strict => Verdict::Fail,
            Severity::Warning | Severity::Info => Verdict::Pass,
        }
    }

    /// Two diagnostics with the same identity say the same thing about the same place.
    pub(crate) fn identity(&self) -> (String, String, Option<String>, [Option<usize>; 2]) {
        (self.rule_id.clone(), self.message.clone(), self.file.clone(), [self.line, self.column])
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let (Some(file), Some(line), Some(column)) = (&self.file, self.line, self.column) {
            write!(f, "{file}:{line}:{column}: ")?;
        }
        f.write_str(&self.message)?;
        self.suggested_fix.iter().try_for_each(|fix| write!(f, " ({fix})"))
    }
}

/// Why something could not be checked.
#[derive(Debug, Clone)]
pub struct Error {
    reason: Reason,
    diagnostic: Box<Diagnostic>,
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// The kind of error.
    pub fn reason(&self) -> Reason {
        self.reason
    }

    /// The error in words, with its place and fix.
    pub fn diagnostic(&self) -> &Diagnostic {
        &self.diagnostic
    }

    pub(crate) fn new(reason: Reason, message: impl Into<String>) -> Self {
        Self { reason, diagnostic: Box::new(Diagnostic::error(reason, message)) }
    }

    /// An error about one file. The message is a predicate whose subject is the file's name.
    pub(crate) fn in_file(reason: Reason, path: &Path, predicate: impl fmt::Display) -> Self {
        let mut error = Self::new(reason, format!("{} {predicate}", path.display_escaped()));
        error.diagnostic.file = Some(path.display_escaped());
        error
    }

    pub(crate) fn unreadable(path: &Path, predicate: impl fmt::Display) -> Self {
        Self::in_file(Reason::Unreadable, path, predicate)
    }

    pub(crate) fn usage(message: impl Into<String>) -> Self {
        Self::new(Reason::BadUsage, message)
    }

    /// Reports a diagnostic as the reason why something else could not be checked.
    pub(crate) fn caused_by(reason: Reason, diagnostic: Diagnostic) -> Self {
        let diagnostic = Diagnostic {
            severity: Severity::Error,
            rule_id: reason.id().to_owned(),
            reason: Some(reason),
            ..diagnostic
        };
        Self { reason, diagnostic: Box::new(diagnostic) }
    }

    pub(crate) fn with_fix(mut self, fix: impl Into<String>) -> Self {
        self.diagnostic.suggested_fix = Some(fix.into());
        self
    }

    pub(crate) fn at(mut self, source: &Arc<Source>, span: Span) -> Self {
        *self.diagnostic = self.diagnostic.at(source, span);
        self
    }
}

impl From<Error> for Diagnostic {
    fn from(error: Error) -> Self {
        *error.diagnostic
    }
}

impl From<Error> for std::io::Error {
    fn from(error: Error) -> Self {
        Self::other(error)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.diagnostic.fmt(f)
    }
}

impl std::error::Error for Error {}
