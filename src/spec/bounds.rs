//! `shape_bounds`: what is known of a shape that depends on the values of the inputs.

use serde::Serialize;

use super::Declaration;
use super::rule_text::{RuleKind, RuleText};
use super::{Axis, Conformance};
use crate::diagnostic::{Diagnostic, Error, Reason, Result, Severity};
use crate::rule::{Dim, Scope, Size};
use crate::words::counted;
use crate::yaml::{Field, Unread};

/// The bounds of a `data_dependent` output, worked out as far as the inputs allow.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ShapeBounds {
    /// The most elements that the output may have.
    pub max_elements: Option<Axis>,
    /// The most axes that it may have.
    pub output_rank: Option<u64>,
    /// The axes whose size does not depend on the data.
    pub static_dims: Vec<StaticDim>,
}

/// An axis whose size the input shapes settle.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct StaticDim {
    /// Counted from the end if it is negative.
    pub axis: i64,
    /// Its size.
    pub value: Axis,
}

#[derive(Debug)]
pub(super) struct BoundRules {
    max_elements: Option<RuleText>,
    output_rank: Option<u64>,
    static_dims: Vec<(i64, RuleText)>,
    /// Why a part of the bounds cannot be applied.
    error: Option<Error>,
}

impl BoundRules {
    pub(super) fn read(field: &Field<'_>) -> Self {
        let mut bounds = Self { max_elements: None, output_rank: None, static_dims: Vec::new(), error: None };
        bounds.error = bounds.fill(field).err();
        bounds
    }

    fn fill(&mut self, field: &Field<'_>) -> Result<()> {
        let bound = |field: Field<'_>| field.node.map(|node| RuleText::new(node, RuleKind::Bound));
        let malformed = |field: &Field<'_>, example: &str| {
            field.error(
                Reason::BadSpec,
                format!("`{}` cannot be read", field.path),
                format!("write it like `{example}`"),
            )
        };
        let mut fields = field.reader();
        self.max_elements = bound(fields.get("max_elements"));
        let (rank, dims) = (fields.get("output_rank"), fields.get("static_dims"));
        self.output_rank = rank.as_int().and_then(|rank| rank.try_into().ok());
        let static_dim = |dim: Field<'_>| Some((dim.get("axis").as_int()?.try_into().ok()?, bound(dim.get("value"))?));
        self.static_dims = dims.items().filter_map(static_dim).collect();
        if !field.is_mapping() {
            return Err(malformed(field, "{max_elements: prod(x.shape)}"));
        }
        if rank.exists() && self.output_rank.is_none() {
            return Err(malformed(&rank, "2"));
        }
        if dims.exists() && (!dims.is_list() || self.static_dims.len() < dims.item_nodes().len()) {
            return Err(malformed(&dims, "[{axis: 1, value: rank(x)}]"));
        }
        fields.refuse_unread(Reason::BadSpec, |_, _| Unread::Unknown)
    }

    /// A bound that cannot be worked out is shown as it is written. The format gives these no grammar, so that is
    /// only a warning.
    pub(super) fn evaluate(
        &self,
        declaration: &Declaration,
        scope: &Scope<'_>,
        warnings: &mut Vec<Diagnostic>,
    ) -> ShapeBounds {
        let mut shown = |bound: &RuleText| {
            let size = value_of(bound, declaration, scope).unwrap_or_else(|error| {
                warnings.push(Diagnostic { severity: Severity::Warning, ..*error });
                None
            });
            size.map_or_else(|| Axis::Symbolic(bound.text().trim().to_owned()), |size| Axis::of(&Dim::Size(size)))
        };
        ShapeBounds {
            max_elements: self.max_elements.as_ref().map(&mut shown),
            output_rank: self.output_rank,
            static_dims: self
                .static_dims
                .iter()
                .map(|(axis, size)| StaticDim { axis: *axis, value: shown(size) })
                .collect(),
        }
    }

    /// `shape` is `None` for a tensor of which only the number of elements is known.
    pub(super) fn check(
        &self,
        declaration: &Declaration,
        scope: &Scope<'_>,
        shape: Option<&[u64]>,
        elements: u64,
    ) -> Conformance {
        if let Some(error) = &self.error {
            return Conformance::BadRule(error.clone().into());
        }
        let shape = shape.unwrap_or_default();
        if let Some(rank) = self.output_rank.filter(|&rank| shape.len() as u64 > rank) {
            let diagnostic = Conformance::difference(format!("the bounds allow a rank of at most {rank}"));
            return Conformance::Differs(declaration.place(RuleKind::Bound.key(), diagnostic));
        }

        let too_many = self.max_elements.iter().map(|bound| {
            check_bound(bound, declaration, scope, |limit| {
                let max = u64::try_from(limit.range().high.max(0)).ok().filter(|&max| elements > max)?;
                Some(format!("the bounds allow at most {}", counted(max, "element")))
            })
        });
        let wrong_axes = self.static_dims.iter().map(|(axis, bound)| {
            check_bound(bound, declaration, scope, |size| {
                let position = if *axis < 0 { shape.len() as i64 + axis } else { *axis };
                let actual = *shape.get(usize::try_from(position).ok()?)?;
                (!size.may_equal(actual)).then(|| format!("the bounds give {size} for axis {axis}"))
            })
        });
        // A definite difference is more useful to report than a bound that cannot be evaluated.
        let verdicts = too_many.chain(wrong_axes);
        verdicts.fold(Conformance::Fits, |worst, verdict| match (&worst, &verdict) {
            (Conformance::Fits, _) | (Conformance::BadRule(_), Conformance::Differs(_)) => verdict,
            _ => worst,
        })
    }
}

fn check_bound(
    bound: &RuleText,
    declaration: &Declaration,
    scope: &Scope<'_>,
    describe_violation: impl Fn(&Size) -> Option<String>,
) -> Conformance {
    match value_of(bound, declaration, scope).map(|size| describe_violation(&size?)) {
        Ok(None) => Conformance::Fits,
        Ok(Some(message)) => Conformance::Differs(bound.place(declaration, Conformance::difference(message))),
        Err(error) => Conformance::BadRule(*error),
    }
}

fn value_of(bound: &RuleText, declaration: &Declaration, scope: &Scope<'_>) -> Result<Option<Size>, Box<Diagnostic>> {
    let rule = bound.rule().map_err(|diagnostic| bound.report(declaration, diagnostic))?;
    Ok(rule.bound(scope).map_err(|diagnostic| bound.report(declaration, &diagnostic))?)
}
