//! `list_length`: how many tensors a `tensor_list` may hold in one call.

use std::ops::RangeInclusive;

use super::Declaration;
use super::{Binding, Output, OutputId};
use crate::diagnostic::{Reason, Result, did_you_mean};
use crate::rule::{Rule, ShapeAnswer};
use crate::yaml::{Field, FieldReader, Unread};

/// A chain of `same_as` that is longer than this is treated as a cycle.
const MAX_REFERENCES: usize = 64;

#[derive(Debug)]
pub(crate) struct ListLength<'a> {
    /// The whole mapping.
    pub field: Field<'a>,
    pub kind: LengthKind<'a>,
    pub kind_name: &'a str,
    /// Knows which keys belong to this kind.
    pub reader: FieldReader<'a>,
}

#[derive(Debug)]
pub(crate) enum LengthKind<'a> {
    Unconstrained,
    Fixed(Field<'a>),
    Range {
        min: Field<'a>,
        max: Field<'a>,
    },
    /// A reference to another list, such as `input.xs`.
    SameAs(Field<'a>),
    /// Arithmetic on attributes and sizes, such as `len(attr.sizes) + 1`.
    Expression(Field<'a>),
}

impl Declaration {
    /// `None` if `list_length` is absent, or its kind is unknown.
    pub(crate) fn list_length(&self) -> Option<ListLength<'_>> {
        let field = self.get("list_length");
        let mut reader = field.reader();
        let kind_name = reader.get("kind").written()?;
        let kind = match kind_name {
            "unconstrained" => LengthKind::Unconstrained,
            "fixed" => LengthKind::Fixed(reader.get("value")),
            "range" => LengthKind::Range { min: reader.get("min"), max: reader.get("max") },
            "same_as" => LengthKind::SameAs(reader.get("ref")),
            "expression" => LengthKind::Expression(reader.get("value")),
            _ => return None,
        };
        Some(ListLength { field, kind, kind_name, reader })
    }
}

impl ListLength<'_> {
    /// The allowed lengths, if they are given as valid numbers.
    fn counts(&self) -> Option<RangeInclusive<u64>> {
        let count = |field: &Field<'_>| field.as_int()?.try_into().ok();
        match &self.kind {
            LengthKind::Fixed(value) => Some(count(value)?..=count(value)?),
            LengthKind::Range { min, max } => Some(count(min)?..=count(max)?),
            LengthKind::Unconstrained | LengthKind::SameAs(_) | LengthKind::Expression(_) => None,
        }
    }

    /// The length in words, or `None` if it is unconstrained or malformed.
    pub(super) fn describe(&self) -> Option<String> {
        match &self.kind {
            LengthKind::Unconstrained => None,
            LengthKind::Fixed(_) | LengthKind::Range { .. } => {
                let (min, max) = self.counts()?.into_inner();
                Some(if min == max { min.to_string() } else { format!("{min} to {max}") })
            }
            LengthKind::SameAs(reference) => Some(format!("that of {}", reference.written()?)),
            LengthKind::Expression(expression) => expression.written().map(str::to_owned),
        }
    }
}

impl Declaration {
    /// As [`Self::list_length`], but one that cannot be applied is an error. Ignoring it would waive members.
    fn usable_list_length(&self) -> Result<Option<ListLength<'_>>> {
        let field = self.get("list_length");
        if !field.exists() {
            return Ok(None);
        }
        let is_complete = |length: &ListLength<'_>| match &length.kind {
            LengthKind::Unconstrained => true,
            LengthKind::Fixed(_) | LengthKind::Range { .. } => length.counts().is_some_and(|counts| !counts.is_empty()),
            LengthKind::SameAs(text) | LengthKind::Expression(text) => text.written().is_some(),
        };
        let length = self.list_length().filter(is_complete).ok_or_else(|| {
            let fix = "write it like `{kind: fixed, value: 3}`, `{kind: range, min: 1, max: 8}` or \
                       `{kind: same_as, ref: input.xs}`";
            field.error(Reason::BadSpec, format!("the `list_length` of {} cannot be read", self.quoted_name()), fix)
        })?;
        length.reader.refuse_unread(Reason::BadSpec, |name, _| match name {
            "value" | "min" | "max" | "ref" => Unread::Mistake("remove it, or change the `kind`".to_owned()),
            _ => Unread::Unknown,
        })?;
        Ok(Some(length))
    }
}

/// A length's expression as a bound would write it: `attr.n` is `n`, and `shape.x[0]` is `x.shape[0]`.
fn as_bound(expression: &str) -> String {
    let respell = |piece: &str| {
        let (word, end) = piece.split_at(piece.find(ends_word).unwrap_or(piece.len()));
        match word.split_once('.') {
            Some(("attr", name)) => format!("{name}{end}"),
            Some(("shape", name)) => format!("{name}.shape{end}"),
            _ => piece.to_owned(),
        }
    };
    expression.trim().split_inclusive(ends_word).map(respell).collect()
}

fn ends_word(letter: char) -> bool {
    !letter.is_alphanumeric() && !"_.".contains(letter)
}

impl Binding<'_> {
    /// The lengths that a declaration's `list_length` allows, if they are known. `found` counts an output's members.
    pub(crate) fn declared_lengths<'s>(
        &'s self,
        mut declaration: &'s Declaration,
        found: impl Fn(&Output) -> u64,
    ) -> Result<Option<RangeInclusive<u64>>> {
        for _ in 0..MAX_REFERENCES {
            let Some(length) = declaration.usable_list_length()? else { return Ok(None) };
            let reference = match &length.kind {
                LengthKind::SameAs(reference) => reference,
                LengthKind::Expression(text) => return Ok(self.evaluate_length(text)?.map(|count| count..=count)),
                _ => return Ok(length.counts()),
            };
            let other = self.spec.declared.resolve_tensor(reference.text()).filter(|other| other.is_list());
            declaration = other.ok_or_else(|| {
                let fix = did_you_mean(reference.text(), self.spec.declared.tensor_references());
                reference.error(
                    Reason::BadSpec,
                    format!("{} is no `tensor_list` of this spec", reference.quoted()),
                    fix,
                )
            })?;
            let known = if reference.text().starts_with("input.") {
                self.spec.inputs.position(declaration.name()).map(|at| self.scope.inputs[at].shapes.len() as u64)
            } else {
                self.spec.outputs.get(declaration.name()).map(&found)
            };
            if let Some(known @ 1..) = known {
                return Ok(Some(known..=known));
            }
        }
        Ok(None)
    }

    /// `None` if it depends on something that the call does not give.
    fn evaluate_length(&self, expression: &Field<'_>) -> Result<Option<u64>> {
        let size = Rule::parse_bound(&as_bound(expression.text())).and_then(|rule| rule.bound(&self.scope));
        let size = size.map_err(|error| {
            let fix = "use whole numbers, `attr.NAME`, `len(attr.NAME)`, `shape.INPUT[AXIS]`, `+`, `-` and `*`";
            expression.error(Reason::BadSpec, format!("this length cannot be worked out: {}", error.message), fix)
        })?;
        Ok(size.and_then(|size| size.as_constant()?.try_into().ok()))
    }

    /// How many members a list output may have, by both its rule and its `list_length`.
    pub(crate) fn member_counts(&self, index: usize, found: impl Fn(&Output) -> u64) -> Result<RangeInclusive<u64>> {
        let output = &self.spec.outputs()[index];
        self.spec.stray_key(output).map_or(Ok(()), Err)?;
        let declared = self.declared_lengths(&output.declaration, found)?.unwrap_or(0..=u64::MAX);
        let rule = output.shape_rule.as_ref().and_then(|text| text.rule().ok());
        let by_rule =
            rule.and_then(|rule| fewest_members(&self.shape_outcome(OutputId { index, member: None }, rule).answer));
        Ok((*declared.start()).max(by_rule.unwrap_or(0))..=*declared.end())
    }
}

/// `None` for a call that the rule refuses.
fn fewest_members(answer: &ShapeAnswer) -> Option<u64> {
    match answer {
        ShapeAnswer::Members(shapes) => Some(shapes.len() as u64),
        ShapeAnswer::ByRank(table) => table.rows.iter().filter_map(|(_, answer)| fewest_members(answer)).min(),
        ShapeAnswer::Shape(_) | ShapeAnswer::Undecided => Some(0),
        ShapeAnswer::Failed => None,
    }
}
