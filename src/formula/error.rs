//! Why a formula has no result.

use crate::diagnostic::{Diagnostic, Error, Reason, Span, by_front_end};
use crate::pysyntax::{SyntaxError, SyntaxErrorKind};
use crate::words::byte_size;

pub(crate) type Result<T> = std::result::Result<T, FormulaError>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ErrorKind {
    /// Python or numpy would refuse it too.
    Invalid,
    /// It names a function that numpy lacks.
    UnknownFunction,
    /// numpy could run it, and specchk cannot.
    Unsupported,
    /// It is past the limit of memory, steps or operations.
    Limit,
    /// Something outside the formula stopped it, such as an input that cannot be read.
    External,
}

#[derive(Debug, Clone)]
pub(crate) struct FormulaError {
    pub kind: ErrorKind,
    /// The place in the formula's text.
    pub span: Option<Span>,
    error: Error,
    needs_memory: bool,
}

impl FormulaError {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>, fix: impl Into<String>) -> Self {
        let reason = if kind == ErrorKind::Limit { Reason::LimitExceeded } else { Reason::BadFormula };
        Self { kind, span: None, error: Error::new(reason, message).with_fix(fix), needs_memory: false }
    }

    pub(crate) fn out_of_memory(needed: Option<u64>, limit: u64) -> Self {
        let needed = needed.map_or("more".to_owned(), |needed| format!("at least {} of", byte_size(needed)));
        let message = format!("the reference needs {needed} memory, past the limit of {}", byte_size(limit));
        let fix = by_front_end("use smaller inputs, or raise --memory", "use smaller inputs");
        Self { needs_memory: true, ..Self::new(ErrorKind::Limit, message, fix) }
    }

    pub(crate) fn needs_memory(&self) -> bool {
        self.needs_memory
    }

    pub(crate) fn with_fix(self, fix: impl Into<String>) -> Self {
        Self { error: self.error.with_fix(fix), ..self }
    }

    /// The first place that is given stays, since it is the innermost.
    pub(super) fn at(self, span: Span) -> Self {
        Self { span: self.span.or(Some(span)), ..self }
    }

    /// Says what the operands of the failed operation were.
    pub(super) fn with_operands(self, operands: &str) -> Self {
        if self.span.is_some() || self.kind == ErrorKind::External || operands.is_empty() {
            return self;
        }
        let message = format!("{} (given {operands})", self.message());
        let diagnostic = Diagnostic { message, ..self.error.diagnostic().clone() };
        Self { error: Error::caused_by(self.error.reason(), diagnostic), ..self }
    }

    pub(crate) fn message(&self) -> &str {
        &self.error.diagnostic().message
    }

    /// `place` gives a diagnostic the place in a file that a span of the formula has.
    pub(crate) fn placed(self, place: impl FnOnce(Option<Span>, Diagnostic) -> Diagnostic) -> Error {
        match self.kind {
            ErrorKind::External => self.error,
            _ => Error::caused_by(self.error.reason(), place(self.span, self.error.into())),
        }
    }
}

impl From<FormulaError> for Error {
    /// For a reference that has no text to point into.
    fn from(error: FormulaError) -> Self {
        error.placed(|_, diagnostic| diagnostic)
    }
}

pub(super) fn invalid(message: impl Into<String>) -> FormulaError {
    FormulaError::new(ErrorKind::Invalid, message, "correct the formula, or check its inputs and attributes")
}

pub(super) fn unknown_function(name: &str, fix: String) -> FormulaError {
    FormulaError::new(ErrorKind::UnknownFunction, format!("`{name}` does not exist"), fix)
}

/// `what` is the subject of "is not supported".
pub(super) fn unsupported(what: impl std::fmt::Display) -> FormulaError {
    let fix = "write it another way; `specchk explain formula` lists what a formula may use";
    FormulaError::new(ErrorKind::Unsupported, format!("{what} is not supported in a formula"), fix)
}

pub(super) fn past_limit(message: impl Into<String>, fix: &str) -> FormulaError {
    FormulaError::new(ErrorKind::Limit, message, fix)
}

impl From<Error> for FormulaError {
    fn from(error: Error) -> Self {
        Self { kind: ErrorKind::External, span: None, error, needs_memory: false }
    }
}

impl From<SyntaxError> for FormulaError {
    fn from(error: SyntaxError) -> Self {
        let kind = match error.kind {
            SyntaxErrorKind::Invalid => ErrorKind::Invalid,
            SyntaxErrorKind::TooLarge => ErrorKind::Limit,
            SyntaxErrorKind::Unsupported => ErrorKind::Unsupported,
        };
        Self { span: error.span, ..Self::new(kind, error.message, error.fix) }
    }
}
