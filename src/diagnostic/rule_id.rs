//! The ids of the diagnostics that come from evaluating a spec's rules, or from checking one call against a spec.

use super::{Diagnostic, Id, Severity};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum RuleId {
    ShapeParseError,
    ShapeEvalError,
    ShapeUnresolvedSymbol,
    ShapeIncompatibleDims,
    FoldedDimMisuse,
    RankUnhandled,
    ShapeRuleKindUnknown,
    DtypeParseError,
    DtypeEvalError,
    DtypeUnresolvedSymbol,
    DtypeIncompatibleDims,
    InputMismatch,
    AttributeOutOfRange,
    SymbolConflict,
    Undecided,
}

impl RuleId {
    /// The manual entries of the ids that `lint` never reports, because they are about one call. The entries of the
    /// other ids stand beside the checks in `lint`.
    pub(crate) const ABOUT_ONE_CALL: [(Self, Severity, &str); 4] = [
        (
            Self::InputMismatch,
            Severity::Error,
            "A given input breaks its ranks, constant axes, symbol ranges, `dtype_set` or `list_length`.",
        ),
        (Self::AttributeOutOfRange, Severity::Error, "An attribute's value breaks its `machine_constraint`."),
        (
            Self::SymbolConflict,
            Severity::Warning,
            "Given inputs have two sizes for one symbol, as a transposed operand may.",
        ),
        (Self::Undecided, Severity::Info, "The answer turns on something that was not given. The fix names the flag."),
    ];

    pub(crate) const fn name(self) -> &'static str {
        match self {
            Self::ShapeParseError => "shape_closure.dsl_parse_error",
            Self::ShapeEvalError => "shape_closure.dsl_eval_error",
            Self::ShapeUnresolvedSymbol => "shape_closure.unresolved_symbol",
            Self::ShapeIncompatibleDims => "shape_closure.incompatible_dims",
            Self::FoldedDimMisuse => "shape_closure.folded_dim_misuse",
            Self::RankUnhandled => "shape_closure.rank_unhandled",
            Self::ShapeRuleKindUnknown => "shape_closure.shape_rule_kind_unknown",
            Self::DtypeParseError => "dtype_closure.dsl_parse_error",
            Self::DtypeEvalError => "dtype_closure.dsl_eval_error",
            Self::DtypeUnresolvedSymbol => "dtype_closure.unresolved_symbol",
            Self::DtypeIncompatibleDims => "dtype_closure.incompatible_dims",
            Self::InputMismatch => "shape_closure.input_mismatch",
            Self::AttributeOutOfRange => "shape_closure.attr_out_of_range",
            Self::SymbolConflict => "shape_closure.symbol_conflict",
            Self::Undecided => "shape_closure.undecided",
        }
    }

    /// Whether `diagnostic` has this id.
    pub(crate) fn matches(self, diagnostic: &Diagnostic) -> bool {
        diagnostic.rule_id == self.id()
    }

    /// An error diagnostic with this id.
    pub(crate) fn error(self, message: impl Into<String>, fix: impl Into<String>) -> Diagnostic {
        Diagnostic::error(self, message).with_fix(fix.into())
    }
}

impl Id for RuleId {
    fn id(self) -> &'static str {
        self.name()
    }
}
