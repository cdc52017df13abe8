//! The test cases that a spec declares: how to make their inputs, and what they expect.

use super::Spec;
use super::attribute::parse_list;
use super::vocabulary::named_enum;
use crate::yaml::{Field, Node};

/// The two lists of cases.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum CaseList {
    /// Unusual shapes, and arguments that must be rejected.
    Boundary,
    /// Unusual values, such as NaN.
    Extreme,
}

#[derive(Debug)]
pub(crate) struct DeclaredCase<'a> {
    pub title: Field<'a>,
    pub tags: Field<'a>,
    pub expectation: Expectation<'a>,
    synthesize: Field<'a>,
    spec: &'a Spec,
}

/// A case's `machine_check`.
#[derive(Debug)]
pub(crate) struct Expectation<'a> {
    /// The whole mapping.
    pub field: Field<'a>,
    /// `None` if it is absent or unknown.
    pub kind: Option<ExpectationKind>,
    pub kind_field: Field<'a>,
    /// For `raises_error`.
    pub error_type: Field<'a>,
    /// For `matches_invariant`.
    pub invariant_name: Field<'a>,
}

named_enum! {
    ExpectationKind {
        Equals = "equals",
        EqualsTensor = "equals_tensor",
        EqualsInput = "equals_input",
        ReturnsEmpty = "returns_empty",
        RaisesError = "raises_error",
        MatchesInvariant = "matches_invariant",
        InfClampsTo = "inf_clamps_to",
        ProducesNan = "produces_nan",
        NanPropagates = "nan_propagates",
        MatchesOracle = "matches_oracle",
    }
}

/// A case's `synthesize`, with its nested and flat forms merged. Where a name is repeated, the last value applies.
#[derive(Debug)]
pub(crate) struct CaseInputs<'a> {
    /// The whole mapping.
    pub field: Field<'a>,
    /// From `shapes: {x: ...}`, and then from `x.shape: ...`.
    pub shapes: Vec<NamedValue<'a>>,
    /// From `attr: {k: ...}` and `attrs: {k: ...}`, and then from `attr.k: ...` and a bare `k: ...`.
    pub attributes: Vec<NamedValue<'a>>,
    /// One dtype for all inputs, or a mapping with one for each.
    pub dtype: Field<'a>,
    /// From that mapping, and then from `x.dtype: ...`.
    pub dtypes: Vec<NamedValue<'a>>,
    /// `None` unless `patterns` is a list.
    pub patterns: Option<Vec<PatternStep<'a>>>,
    /// The old key `pattern`, which names no input. The Python validator never applies it.
    pub legacy_pattern: Field<'a>,
}

/// A value that a case gives to an input or an attribute. The name need not be declared.
#[derive(Debug)]
pub(crate) struct NamedValue<'a> {
    pub name: &'a str,
    /// The key that holds the name, such as `x.shape`.
    pub key: Field<'a>,
    pub value: Field<'a>,
}

/// One item of `patterns`, which overwrites values of the input `target`.
#[derive(Debug)]
pub(crate) struct PatternStep<'a> {
    /// The text for [`ValuePattern::parse`].
    pub pattern: Field<'a>,
    pub target: Field<'a>,
}

impl CaseList {
    pub(crate) fn key(self) -> &'static str {
        match self {
            Self::Boundary => "boundary_conditions",
            Self::Extreme => "extreme_inputs",
        }
    }
}

impl Spec {
    /// The boundary cases, and then the extreme ones.
    pub(crate) fn cases(&self) -> impl Iterator<Item = DeclaredCase<'_>> {
        self.cases_in(CaseList::Boundary).chain(self.cases_in(CaseList::Extreme))
    }

    /// Each with a name such as `boundary_02`.
    pub(crate) fn named_cases(&self) -> impl Iterator<Item = (String, DeclaredCase<'_>)> {
        let of_list = |(list, word)| {
            self.cases_in(list).zip(1..).map(move |(case, number)| (format!("{word}_{number:02}"), case))
        };
        [(CaseList::Boundary, "boundary"), (CaseList::Extreme, "extreme")].into_iter().flat_map(of_list)
    }

    /// The cases of one list that are written as mappings.
    pub(crate) fn cases_in(&self, list: CaseList) -> impl Iterator<Item = DeclaredCase<'_>> {
        self.root().get(list.key()).items().filter(Field::is_mapping).map(|case| {
            let mut fields = case.reader();
            DeclaredCase {
                title: fields.get("case"),
                tags: fields.get("tags"),
                expectation: Expectation::read(&fields.get("machine_check")),
                synthesize: fields.get("synthesize"),
                spec: self,
            }
        })
    }
}

impl<'a> Expectation<'a> {
    pub(crate) fn read(machine_check: &Field<'a>) -> Self {
        let mut fields = machine_check.reader();
        let kind_field = fields.get("kind");
        Self {
            field: machine_check.clone(),
            kind: ExpectationKind::named(kind_field.text()),
            kind_field,
            error_type: fields.get("error_type"),
            invariant_name: fields.get("name"),
        }
    }
}

impl<'a> DeclaredCase<'a> {
    pub(crate) fn expects_error(&self) -> bool {
        self.expectation.kind == Some(ExpectationKind::RaisesError)
    }

    pub(crate) fn inputs(&self) -> CaseInputs<'a> {
        let mut fields = self.synthesize.reader();
        let named = |(key, value): (Field<'a>, Field<'a>)| NamedValue { name: key.text(), key, value };
        let step = |item: Field<'a>| PatternStep { pattern: item.get("pattern"), target: item.get("target") };
        let patterns = fields.get("patterns");
        let mut inputs = CaseInputs {
            field: self.synthesize.clone(),
            shapes: fields.get("shapes").entries().map(named).collect(),
            attributes: fields.get("attr").entries().chain(fields.get("attrs").entries()).map(named).collect(),
            dtype: fields.get("dtype"),
            dtypes: fields.get("dtype").entries().map(named).collect(),
            patterns: patterns.is_list().then(|| patterns.items().map(step).collect()),
            legacy_pattern: fields.get("pattern"),
        };
        // Only the remaining keys can be flat forms, so `dtype` never means an attribute of that name.
        for flat in fields.unread().map(named) {
            if let Some(name) = flat.name.strip_suffix(".shape").filter(|name| *name != "attr") {
                inputs.shapes.push(NamedValue { name, ..flat });
            } else if let Some(name) = flat.name.strip_prefix("attr.") {
                inputs.attributes.push(NamedValue { name, ..flat });
            } else if let Some(name) = flat.name.strip_suffix(".dtype") {
                inputs.dtypes.push(NamedValue { name, ..flat });
            } else if self.spec.declared.attributes.has(flat.name) {
                inputs.attributes.push(flat);
            }
        }
        inputs
    }
}

/// A shape as a case may write it: a list, a string such as `"(2, 3)"`, or one size for a shape of one axis.
pub(crate) fn parse_case_shape(node: &Node) -> Option<Vec<u64>> {
    let size = |node: &Node| u64::try_from(i64::try_from(node.as_int()?).ok()?).ok();
    if let Some(only) = size(node).or_else(|| node.as_str()?.trim().parse::<u32>().ok().map(u64::from)) {
        return Some(vec![only]);
    }
    let parsed = node.as_str().and_then(parse_list);
    parsed.as_ref().unwrap_or(node).items()?.iter().map(size).collect()
}

/// Special values to put into an input, such as `all_zero` or `all_same(1.5)`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct ValuePattern {
    pub kind: PatternKind,
    /// The number in brackets. `all_same` always has one.
    pub argument: Option<f64>,
}

named_enum! {
    PatternKind {
        InjectNanOneElement = "inject_nan_one_element",
        SinglePosInf = "single_pos_inf",
        SingleNegInf = "single_neg_inf",
        AllPosInf = "all_pos_inf",
        AllNegInf = "all_neg_inf",
        AllZero = "all_zero",
        AllSame = "all_same",
        SubnormalOnly = "subnormal_only",
        DenormalBoundary = "denormal_boundary",
        MinMaxAlternate = "min_max_alternate",
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum PatternError<'a> {
    /// The text is neither `name` nor `name(argument)`.
    Malformed,
    UnknownName(&'a str),
    MissingNumber,
}

impl std::fmt::Display for ValuePattern {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(PatternKind::NAMES[self.kind as usize])?;
        self.argument.iter().try_for_each(|&argument| write!(f, "({})", crate::words::exact(argument)))
    }
}

impl ValuePattern {
    pub(crate) fn parse(text: &str) -> Result<Self, PatternError<'_>> {
        let text = text.trim();
        let (name, argument) = text.strip_suffix(')').and_then(|call| call.split_once('(')).unwrap_or((text, ""));
        let is_name = !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
        if !is_name || argument.contains(['(', ')']) {
            return Err(PatternError::Malformed);
        }
        match (PatternKind::named(name), argument.trim().parse().ok()) {
            (None, _) => Err(PatternError::UnknownName(name)),
            (Some(PatternKind::AllSame), None) => Err(PatternError::MissingNumber),
            (Some(kind), argument) => Ok(Self { kind, argument }),
        }
    }
}
