//! Diagnostics about a rule, with spans in the rule's own text, and the reasons why a run may end early.

use super::shape::Fold;
use crate::diagnostic::{RuleId, Severity, Span};
use crate::pysyntax::{SyntaxError, SyntaxErrorKind};

/// What a diagnostic is about. It decides the id, together with whether the rule gives a shape or a dtype.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum DiagnosticKind {
    Parse,
    Eval,

    UnresolvedSymbol,
    IncompatibleDims,
    FoldedDimMisuse,
    RankUnhandled,
    Undecided,
}

impl DiagnosticKind {
    pub(crate) fn id_in_shape_rule(self) -> RuleId {
        match self {
            Self::Parse => RuleId::ShapeParseError,
            Self::Eval => RuleId::ShapeEvalError,
            Self::UnresolvedSymbol => RuleId::ShapeUnresolvedSymbol,
            Self::IncompatibleDims => RuleId::ShapeIncompatibleDims,
            Self::FoldedDimMisuse => RuleId::FoldedDimMisuse,
            Self::RankUnhandled => RuleId::RankUnhandled,
            Self::Undecided => RuleId::Undecided,
        }
    }

    pub(crate) fn id_in_dtype_rule(self) -> RuleId {
        match self {
            Self::Parse => RuleId::DtypeParseError,
            Self::Eval => RuleId::DtypeEvalError,
            Self::UnresolvedSymbol => RuleId::DtypeUnresolvedSymbol,
            Self::IncompatibleDims => RuleId::DtypeIncompatibleDims,
            // Only shape rules report these.
            Self::FoldedDimMisuse | Self::RankUnhandled | Self::Undecided => self.id_in_shape_rule(),
        }
    }
}

#[derive(Debug, Clone)]
pub(crate) struct RuleDiagnostic {
    pub severity: Severity,
    pub kind: DiagnosticKind,
    pub message: String,
    pub fix: Option<String>,
    /// The innermost expression that it is about, or `None` if it is about the whole rule.
    pub span: Option<Span>,
    pub labels: Vec<(Span, String)>,
}

impl RuleDiagnostic {
    pub(super) fn new(kind: DiagnosticKind, message: impl Into<String>) -> Box<Self> {
        let severity = match kind {
            DiagnosticKind::RankUnhandled => Severity::Warning,
            DiagnosticKind::Undecided => Severity::Info,
            _ => Severity::Error,
        };
        Box::new(Self { severity, kind, message: message.into(), fix: None, span: None, labels: Vec::new() })
    }

    pub(super) fn eval(message: impl Into<String>) -> Box<Self> {
        Self::new(DiagnosticKind::Eval, message)
    }

    pub(super) fn with_fix(mut self: Box<Self>, fix: impl Into<String>) -> Box<Self> {
        self.fix = Some(fix.into());
        self
    }

    pub(super) fn with_label(mut self: Box<Self>, span: Span, caption: impl Into<String>) -> Box<Self> {
        self.labels.push((span, caption.into()));
        self
    }

    /// Places the diagnostic, unless it has a place already.
    pub(super) fn at(mut self: Box<Self>, span: Span) -> Box<Self> {
        self.span.get_or_insert(span);
        self
    }

    pub(super) fn into_warning(self) -> Self {
        Self { severity: Severity::Warning, ..self }
    }
}

impl From<SyntaxError> for Box<RuleDiagnostic> {
    fn from(error: SyntaxError) -> Self {
        let kind = match error.kind {
            SyntaxErrorKind::Invalid => DiagnosticKind::Parse,
            SyntaxErrorKind::TooLarge | SyntaxErrorKind::Unsupported => DiagnosticKind::Eval,
        };
        let mut diagnostic = RuleDiagnostic::new(kind, error.message).with_fix(error.fix);
        diagnostic.span = error.span;
        diagnostic
    }
}

/// What an undecided run would need in order to go on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Missing {
    /// A shape or a value that only the user can give.
    UserInput,
    /// The dtype of the input at this position.
    Dtype(usize),
    /// The choice of one member of the list input at this position.
    Member(usize),
}

/// Why a run ended without a result.
#[derive(Debug)]
pub(super) enum Stop {
    /// The rule is wrong for these inputs.
    Error(Box<RuleDiagnostic>),
    /// The result depends on something that is not known.
    Undecided(Box<RuleDiagnostic>, Missing),
    /// The run needs to know how many axes this fold stands for.
    NeedsRank(Fold),
}

pub(super) type RunResult<T> = Result<T, Stop>;

impl Stop {
    pub(super) fn undecided(message: impl Into<String>, fix: impl Into<String>, need: Missing) -> Self {
        Self::Undecided(RuleDiagnostic::new(DiagnosticKind::Undecided, message).with_fix(fix), need)
    }

    pub(super) fn at(self, span: Span) -> Self {
        match self {
            Self::Error(diagnostic) => Self::Error(diagnostic.at(span)),
            Self::Undecided(diagnostic, need) => Self::Undecided(diagnostic.at(span), need),
            Self::NeedsRank(fold) => Self::NeedsRank(fold),
        }
    }
}

impl From<Box<RuleDiagnostic>> for Stop {
    fn from(diagnostic: Box<RuleDiagnostic>) -> Self {
        Self::Error(diagnostic)
    }
}

/// Ends a run with a `dsl_eval_error`.
pub(super) fn fail<T>(message: impl Into<String>, fix: impl Into<String>) -> RunResult<T> {
    Err(RuleDiagnostic::eval(message).with_fix(fix).into())
}
