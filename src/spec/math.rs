//! `math_semantics`: the formula that defines the operator, and the invariants of its result.

use super::Spec;
use super::vocabulary::named_enum;
use crate::pysyntax::ast::Stmt;
use crate::pysyntax::{self, SyntaxError};
use crate::yaml::Field;

#[derive(Debug)]
pub(crate) struct MathSemantics<'a> {
    pub formula: FormulaText<'a>,
    /// The list that [`MathSemantics::invariants`] reads.
    pub invariant_list: Field<'a>,
    pub composition: Field<'a>,
    pub format_variants: Field<'a>,
    pub reference_oracle: Field<'a>,
}

#[derive(Debug)]
pub(crate) struct FormulaText<'a> {
    /// `None` if `formula_kind` is absent or unknown.
    pub kind: Option<FormulaKind>,
    /// The formula's text. [`Field::part`] maps a span in it to its place in the file.
    pub code: Field<'a>,
}

named_enum! {
    FormulaKind {
        /// Python statements that call numpy.
        NumpyExpr = "numpy_expr",
        PythonBlock = "python_block",
        TextualOnly = "textual_only",
    }
}

/// A property that the result has for any input. Its kind decides which of the parameters it uses.
#[derive(Debug)]
pub(crate) struct Invariant<'a> {
    /// The whole entry.
    pub field: Field<'a>,
    pub name: Field<'a>,
    /// `None` if it is absent or unknown.
    pub kind: Option<InvariantKind>,
    pub kind_field: Field<'a>,
    /// True if the invariant is checked with the output's tolerance.
    pub tolerance_inherit: Field<'a>,
    /// An integer, or a placeholder such as `${attr.axis}`.
    pub axis: Field<'a>,
    pub range: Field<'a>,
    /// The names of two inputs.
    pub swap: Field<'a>,
    pub identity_input: Field<'a>,
    pub zero_input: Field<'a>,
}

named_enum! {
    InvariantKind {
        ElementwiseGe = "elementwise_ge",
        ElementwiseLe = "elementwise_le",
        ElementwiseEq = "elementwise_eq",
        ReduceEquals = "reduce_equals",
        RangeIn = "range_in",
        ProducesInSet = "produces_in_set",
        EqualsUnderSwap = "equals_under_swap",
        EqualsInputWhenOtherIsZero = "equals_input_when_other_is_zero",
        EqualsWhenInputIsZero = "equals_when_input_is_zero",
        AssociativeAlongBatch = "associative_along_batch",
        Idempotent = "idempotent",
        MonotoneAlong = "monotone_along",
        EqualsInputWhenOtherIsIdentity = "equals_input_when_other_is_identity",
        EqualsAfterOp = "equals_after_op",
        ShapeEqualsMacro = "shape_equals_macro",
        NoLeakIntermediates = "no_leak_intermediates",
        PermutationOfInput = "permutation_of_input",
    }
}

impl Spec {
    pub(crate) fn math_semantics(&self) -> MathSemantics<'_> {
        let mut fields = self.root().get("math_semantics").reader();
        let (kind, code, short_code) = (fields.get("formula_kind"), fields.get("formula"), self.root().get("formula"));
        let code = if short_code.exists() && !code.exists() { short_code } else { code };
        let kind = if self.is_short() && !kind.exists() {
            code.exists().then_some(FormulaKind::NumpyExpr)
        } else {
            FormulaKind::named(kind.text())
        };
        MathSemantics {
            formula: FormulaText { kind, code },
            invariant_list: fields.get("invariants"),
            composition: fields.get("composition"),
            format_variants: fields.get("format_variants"),
            reference_oracle: fields.get("reference_oracle"),
        }
    }
}

impl<'a> MathSemantics<'a> {
    /// The invariants that are written as mappings.
    pub(crate) fn invariants(&self) -> impl Iterator<Item = Invariant<'a>> + use<'a> {
        self.invariant_list.items().filter(Field::is_mapping).map(Invariant::read)
    }
}

impl FormulaText<'_> {
    /// What error messages call the text of a formula.
    pub(crate) const NOUN: &'static str = "formula";

    /// Whether the formula is absent, or holds only white space and comments.
    pub(crate) fn is_blank(&self) -> bool {
        self.code.text().lines().map(str::trim).all(|line| line.is_empty() || line.starts_with('#'))
    }

    /// Passes the formula's statements to `read`.
    pub(crate) fn parse<T: Send>(&self, read: impl FnOnce(&[Stmt]) -> T + Send) -> Result<T, SyntaxError> {
        pysyntax::parse(self.code.text(), Self::NOUN, read)
    }
}

impl<'a> Invariant<'a> {
    fn read(field: Field<'a>) -> Self {
        let mut fields = field.reader();
        let kind_field = fields.get("kind");
        Self {
            field,
            name: fields.get("name"),
            kind: InvariantKind::named(kind_field.text()),
            kind_field,
            tolerance_inherit: fields.get("tolerance_inherit"),
            axis: fields.get("axis"),
            range: fields.get("range"),
            swap: fields.get("swap"),
            identity_input: fields.get("identity_input"),
            zero_input: fields.get("zero_input"),
        }
    }
}

impl InvariantKind {
    /// The keys of the parameters that an invariant of this kind needs.
    pub(crate) fn required_keys(self) -> &'static [&'static str] {
        match self {
            Self::ElementwiseGe | Self::ElementwiseLe | Self::ElementwiseEq | Self::EqualsWhenInputIsZero => &["value"],
            Self::ReduceEquals => &["reducer", "axis", "value"],
            Self::RangeIn => &["range"],
            Self::ProducesInSet => &["set"],
            Self::EqualsUnderSwap => &["swap"],
            Self::EqualsInputWhenOtherIsZero => &["identity_input", "zero_input"],
            Self::ShapeEqualsMacro => &["macro"],
            Self::AssociativeAlongBatch
            | Self::Idempotent
            | Self::MonotoneAlong
            | Self::EqualsInputWhenOtherIsIdentity
            | Self::EqualsAfterOp
            | Self::NoLeakIntermediates
            | Self::PermutationOfInput => &[],
        }
    }
}
