//! What a rule has to say, placed within the rule's own text, and why a run may end early.

use super::shape::Fold;
use crate::diagnostic::{Severity, Span};

/// The last part of a diagnostic's `rule_id`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Code {
    Parse,
    Eval,
    /// The text is past a limit, and was not parsed.
    TooLarge,
    UnresolvedSymbol,
    IncompatibleDims,
    FoldedDimMisuse,
    RankUnhandled,
    Undecided,
}

impl Code {
    pub(crate) fn id(self) -> &'static str {
        match self {
            Self::Parse => "dsl_parse_error",
            Self::Eval | Self::TooLarge => "dsl_eval_error",
            Self::UnresolvedSymbol => "unresolved_symbol",
            Self::IncompatibleDims => "incompatible_dims",
            Self::FoldedDimMisuse => "folded_dim_misuse",
            Self::RankUnhandled => "rank_unhandled",
            Self::Undecided => "undecided",
        }
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Finding {
    pub severity: Severity,
    pub code: Code,
    pub message: String,
    pub fix: Option<String>,
    /// `None` until the innermost expression claims it, and for the rule as a whole.
    pub span: Option<Span>,
    pub labels: Vec<(Span, String)>,
}

impl Finding {
    pub(super) fn new(code: Code, message: impl Into<String>) -> Box<Self> {
        let severity = match code {
            Code::RankUnhandled => Severity::Warning,
            Code::Undecided => Severity::Info,
            _ => Severity::Error,
        };
        Box::new(Self { severity, code, message: message.into(), fix: None, span: None, labels: Vec::new() })
    }

    pub(super) fn eval(message: impl Into<String>) -> Box<Self> {
        Self::new(Code::Eval, message)
    }

    pub(super) fn with_fix(mut self: Box<Self>, fix: impl Into<String>) -> Box<Self> {
        self.fix = Some(fix.into());
        self
    }

    pub(super) fn with_label(mut self: Box<Self>, span: Span, caption: impl Into<String>) -> Box<Self> {
        self.labels.push((span, caption.into()));
        self
    }

    /// Places the finding, unless it has a place already.
    pub(super) fn at(mut self: Box<Self>, span: Span) -> Box<Self> {
        self.span.get_or_insert(span);
        self
    }

    pub(super) fn into_warning(self) -> Self {
        Self { severity: Severity::Warning, ..self }
    }
}

/// What a driver could supply to get past an undecided step.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Need {
    /// Only the user can.
    Flag,
    /// The dtype of the input at this position.
    Dtype(usize),
    /// The choice of one member of the list input at this position.
    Member(usize),
}

/// Why a run ended without a result.
#[derive(Debug)]
pub(super) enum Stop {
    Fault(Box<Finding>),
    Undecided(Box<Finding>, Need),
    /// The run needs to know how many axes this stands for.
    Rank(Fold),
}

pub(super) type Flow<T> = Result<T, Stop>;

impl Stop {
    pub(super) fn undecided(message: impl Into<String>, fix: impl Into<String>, need: Need) -> Self {
        Self::Undecided(Finding::new(Code::Undecided, message).with_fix(fix), need)
    }

    pub(super) fn at(self, span: Span) -> Self {
        match self {
            Self::Fault(finding) => Self::Fault(finding.at(span)),
            Self::Undecided(finding, need) => Self::Undecided(finding.at(span), need),
            Self::Rank(fold) => Self::Rank(fold),
        }
    }
}

impl From<Box<Finding>> for Stop {
    fn from(finding: Box<Finding>) -> Self {
        Self::Fault(finding)
    }
}

/// Ends a run with a `dsl_eval_error`.
pub(super) fn fail<T>(message: impl Into<String>, fix: impl Into<String>) -> Flow<T> {
    Err(Finding::eval(message).with_fix(fix).into())
}
