//! `list_length`: how many tensors a `tensor_list` may hold in one call.

use std::fmt;
use std::ops::RangeInclusive;

use super::section::Entry;
use super::yaml::Node;
use super::{Binding, Output};
use crate::rule::Answer;

/// A chain of `same_as` that is longer than this is taken for a cycle.
const MOST_REFERENCES: usize = 64;

pub(super) enum ListLength {
    Between(u64, u64),
    /// Such as `input.xs`.
    SameAs(String),
    /// The format never evaluates one, so it is only shown.
    Expression(String),
}

impl ListLength {
    pub(super) fn read(entry: &Entry) -> Option<Self> {
        let node = entry.get("list_length")?;
        let number = |key| node.get(key).and_then(Node::as_int)?.try_into().ok();
        Some(match node.get("kind")?.written()? {
            "fixed" => Self::Between(number("value")?, number("value")?),
            "range" => Self::Between(number("min")?, number("max")?),
            "same_as" => Self::SameAs(node.get("ref")?.text()?),
            "expression" => Self::Expression(node.get("value")?.text()?),
            _ => return None,
        })
    }
}

impl fmt::Display for ListLength {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Between(least, most) if least == most => write!(f, "{least}"),
            Self::Between(least, most) => write!(f, "{least} to {most}"),
            Self::SameAs(reference) => write!(f, "that of {reference}"),
            Self::Expression(text) => f.write_str(text),
        }
    }
}

impl Binding<'_> {
    /// The lengths that an entry's `list_length` allows, where that is settled. `found` counts an output's members.
    pub(super) fn declared_lengths<'s>(
        &'s self,
        mut entry: &'s Entry,
        found: impl Fn(&Output) -> u64,
    ) -> Option<RangeInclusive<u64>> {
        for _ in 0..MOST_REFERENCES {
            let reference = match ListLength::read(entry)? {
                ListLength::Between(least, most) => return Some(least..=most),
                ListLength::SameAs(reference) => reference,
                ListLength::Expression(_) => return None,
            };
            let known;
            (entry, known) = match reference.split_once('.')? {
                ("input", name) => {
                    let position = self.spec.inputs.position(name)?;
                    let input = Some(&self.spec.inputs.entries[position]).filter(|input| input.is_list)?;
                    (&input.entry, self.scope.inputs[position].shapes.len() as u64)
                }
                (_, name) => {
                    let output = self.spec.output_named(name).filter(|output| output.is_list)?;
                    (&output.entry, found(output))
                }
            };
            if known > 0 {
                return Some(known..=known);
            }
        }
        None
    }

    /// How many members a list output may have, by both its rule and its `list_length`.
    pub(crate) fn member_counts(&self, output: &Output, found: impl Fn(&Output) -> u64) -> RangeInclusive<u64> {
        let declared = self.declared_lengths(&output.entry, found).unwrap_or(0..=u64::MAX);
        let rule = output.shape_rule.as_ref().and_then(|text| text.rule().ok());
        match rule.map(|rule| rule.shape(&self.scope, output.question(None, true)).answer) {
            Some(Answer::Members(shapes)) => (*declared.start()).max(shapes.len() as u64)..=*declared.end(),
            _ => declared,
        }
    }
}
