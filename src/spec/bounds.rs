//! `shape_bounds`: what is known of a shape that turns on the values of the inputs.

use serde::Serialize;

use super::rule_text::{Purpose, RuleText};
use super::section::Entry;
use super::yaml::Node;
use super::{Axis, Conformance};
use crate::diagnostic::{Diagnostic, Severity};
use crate::rule::{Dim, Scope, Size};
use crate::words::counted;

/// The bounds of a `data_dependent` output, worked out as far as the inputs allow.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ShapeBounds {
    /// The most elements that the output may have.
    pub max_elements: Option<Axis>,
    /// The most axes that it may have.
    pub output_rank: Option<u64>,
    /// The axes whose size does not turn on the data.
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
pub(super) struct Bounds {
    max_elements: Option<RuleText>,
    output_rank: Option<u64>,
    static_dims: Vec<(i64, RuleText)>,
}

impl Bounds {
    pub(super) fn read(node: &Node) -> Self {
        let bound = |node: &Node| RuleText::new(node, Purpose::Bound);
        let static_dim = |dim: &Node| Some((dim.get("axis")?.as_int()?.try_into().ok()?, bound(dim.get("value")?)));
        Self {
            max_elements: node.get("max_elements").map(bound),
            output_rank: node.get("output_rank").and_then(|rank| rank.as_int()?.try_into().ok()),
            static_dims: node
                .get("static_dims")
                .and_then(Node::items)
                .unwrap_or_default()
                .iter()
                .filter_map(static_dim)
                .collect(),
        }
    }

    /// A bound that cannot be worked out is shown as it is written. The format gives these no grammar, so that is
    /// only a warning.
    pub(super) fn evaluate(&self, entry: &Entry, scope: &Scope<'_>, warnings: &mut Vec<Diagnostic>) -> ShapeBounds {
        let mut shown = |bound: &RuleText| {
            let size = value_of(bound, entry, scope).unwrap_or_else(|fault| {
                warnings.push(Diagnostic { severity: Severity::Warning, ..*fault });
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

    pub(super) fn check(&self, entry: &Entry, scope: &Scope<'_>, shape: &[u64]) -> Conformance {
        if let Some(rank) = self.output_rank.filter(|&rank| shape.len() as u64 > rank) {
            let finding = Conformance::difference(format!("the bounds allow a rank of at most {rank}"));
            return Conformance::Differs(entry.place(Purpose::Bound.field(), finding));
        }
        let elements = shape.iter().fold(1i128, |count, &size| count.saturating_mul(size.into()));
        let too_many = self.max_elements.iter().map(|bound| {
            judge(bound, entry, scope, |limit| {
                let most = u64::try_from(limit.range().high.max(0)).ok().filter(|&most| elements > most.into())?;
                Some(format!("the bounds allow at most {}", counted(most, "element")))
            })
        });
        let wrong_axes = self.static_dims.iter().map(|(axis, bound)| {
            judge(bound, entry, scope, |size| {
                let position = if *axis < 0 { shape.len() as i64 + axis } else { *axis };
                let actual = *shape.get(usize::try_from(position).ok()?)?;
                (!size.may_be(actual)).then(|| format!("the bounds give {size} for axis {axis}"))
            })
        });
        // A plain difference says more than a bound that cannot be worked out.
        let verdicts = too_many.chain(wrong_axes);
        verdicts.fold(Conformance::Fits, |worst, verdict| match (&worst, &verdict) {
            (Conformance::Fits, _) | (Conformance::Faulty(_), Conformance::Differs(_)) => verdict,
            _ => worst,
        })
    }
}

fn judge(
    bound: &RuleText,
    entry: &Entry,
    scope: &Scope<'_>,
    objection: impl Fn(&Size) -> Option<String>,
) -> Conformance {
    match value_of(bound, entry, scope).map(|size| objection(&size?)) {
        Ok(None) => Conformance::Fits,
        Ok(Some(message)) => Conformance::Differs(bound.place(entry, Conformance::difference(message))),
        Err(fault) => Conformance::Faulty(*fault),
    }
}

fn value_of(bound: &RuleText, entry: &Entry, scope: &Scope<'_>) -> Result<Option<Size>, Box<Diagnostic>> {
    let rule = bound.rule().map_err(|finding| bound.report(entry, finding))?;
    Ok(rule.bound(scope).map_err(|finding| bound.report(entry, &finding))?)
}
