//! The shape and dtype of every output, as data for people and for JSON.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use super::list_length::ListLength;
use super::output::{Kind, Output};
use super::section::shape_error;
use super::{Binding, Inputs, ShapeBounds, Spec};
use crate::diagnostic::{Diagnostic, Error, Reason, Result, Severity, Verdict};
use crate::rule::{Answer, Code, Dim, Dtypes, RankTable};

/// What [`Spec::shapes`] found.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Shapes {
    /// One for each declared output, in the spec's order.
    pub outputs: Vec<OutputShape>,
    /// Every finding about the inputs, the attributes and the rules.
    pub diagnostics: Vec<Diagnostic>,
}

/// What the rules give for one output.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct OutputShape {
    /// The spec's file.
    pub spec: String,
    /// The output's name.
    pub name: String,
    /// `Fail` if a rule or an input is faulty, and `Skip` if the shape has no rule by its kind.
    pub verdict: Verdict,
    /// The `shape_rule_kind`.
    pub kind: String,
    /// `None` where no one list is right. For a `tensor_list`, the shape of each member.
    pub shape: Option<Vec<Axis>>,
    /// The shapes, if they turn on the ranks of inputs.
    pub by_rank: Option<Vec<RankShape>>,
    /// `None` until the inputs' dtypes decide it. A name, since specs know types that no tensor file holds.
    pub dtype: Option<String>,
    /// `tensor` or `tensor_list`.
    pub role: String,
    /// Whether a call may lack this output.
    pub optional: bool,
    /// How many members a `tensor_list` has, in words.
    pub list_length: Option<String>,
    /// The shape of each member of a `tensor_list`, if the rule gives them one by one.
    pub members: Option<Vec<Vec<Axis>>>,
    /// The bounds of a `data_dependent` output.
    pub bounds: Option<ShapeBounds>,
    /// The spec's own words, for an output without a rule.
    pub description: Option<String>,
}

/// The shape at one combination of ranks.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct RankShape {
    /// The rank of each input that the shape turns on.
    pub ranks: BTreeMap<String, usize>,
    /// `None` if the rule fails, or gives no one shape, at these ranks.
    pub shape: Option<Vec<Axis>>,
    /// As [`OutputShape::members`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub members: Option<Vec<Vec<Axis>>>,
}

/// One element of a shape.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Axis {
    /// A known size.
    Size(u64),
    /// Python source such as `N // 2`, or any number of axes such as `...batch`.
    Symbolic(String),
}

impl Axis {
    pub(super) fn of(dim: &Dim) -> Self {
        dim.as_constant().map_or_else(|| Self::Symbolic(dim.to_string()), Self::Size)
    }
}

impl fmt::Display for Axis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Size(size) => size.fmt(f),
            Self::Symbolic(text) => text.fmt(f),
        }
    }
}

impl OutputShape {
    /// The shape, if it is all integers.
    pub fn concrete(&self) -> Option<Vec<u64>> {
        let size = |axis: &Axis| if let Axis::Size(size) = axis { Some(*size) } else { None };
        self.shape.as_ref()?.iter().map(size).collect()
    }
}

impl Spec {
    /// Evaluates every output's rules. A faulty rule is a diagnostic, and hides no other output.
    ///
    /// This fails if `inputs` names something that is not declared or gives an attribute a value of another type, or
    /// if the spec's `inputs`, `attributes` or `outputs` cannot be read.
    pub fn shapes(&self, inputs: &Inputs) -> Result<Shapes> {
        let outputs = self.usable_outputs()?;
        let mut binding = self.bind(inputs)?;
        for (tensor, input) in binding.scope.inputs.iter_mut().zip(&self.inputs.entries) {
            tensor.declared = &input.shared;
        }
        let malformed = self.inputs.entries.iter().flat_map(|input| input.faults.iter().cloned());
        let mut diagnostics: Vec<Diagnostic> = malformed.chain(binding.diagnostics.drain(..)).collect();
        let inputs_are_sound = !diagnostics.iter().any(Diagnostic::is_error);
        let outputs =
            outputs.iter().map(|output| binding.describe(output, inputs_are_sound, &mut diagnostics)).collect();
        Ok(Shapes { outputs, diagnostics })
    }

    /// Fails unless the spec declares outputs and every one can be read.
    pub(crate) fn usable_outputs(&self) -> Result<&[Output]> {
        let outputs = self.outputs.complete()?;
        if outputs.is_empty() {
            let root = &self.document.root;
            return Err(Error::new(Reason::BadSpec, format!("{} declares no outputs", self.source().name))
                .at(self.source(), root.get("outputs").map(|node| node.span).unwrap_or_default())
                .with_fix("add `outputs:`, with a `name` and a `shape_rule` for each"));
        }
        Ok(outputs)
    }
}

impl Binding<'_> {
    fn describe(&self, output: &Output, inputs_are_sound: bool, diagnostics: &mut Vec<Diagnostic>) -> OutputShape {
        let (entry, kind, mut found) = (&output.entry, output.kind(), Vec::new());
        let answer = match &kind {
            Ok(Kind::Rule) => self.answer(output, inputs_are_sound, &mut found),
            Ok(Kind::DataDependent | Kind::Textual) => Answer::Undecided,
            Err(fault) => {
                found.push((**fault).clone());
                Answer::Failed
            }
        };
        let is_skipped = matches!(kind, Ok(Kind::DataDependent | Kind::Textual));
        let bounds = output.bounds.as_ref().filter(|_| matches!(kind, Ok(Kind::DataDependent)) && inputs_are_sound);
        let bounds = bounds.map(|bounds| bounds.evaluate(entry, &self.scope, &mut found));
        let dtype = self.dtype(output, &mut found).filter(|_| inputs_are_sound);
        let description = entry.word("shape_rule_description").or(entry.word("description")).filter(|_| is_skipped);
        let verdict = match is_skipped {
            _ if !inputs_are_sound || found.iter().any(Diagnostic::is_error) => Verdict::Fail,
            true => Verdict::Skip,
            false => Verdict::Pass,
        };
        diagnostics.append(&mut found);
        OutputShape {
            spec: self.spec.source().name.clone(),
            name: output.name.clone(),
            verdict,
            kind: output.kind_name().to_owned(),
            shape: one_shape(&answer),
            by_rank: if let Answer::ByRank(table) = &answer { Some(self.by_rank(table)) } else { None },
            dtype,
            role: if output.is_list { "tensor_list" } else { "tensor" }.to_owned(),
            optional: output.optional,
            list_length: ListLength::read(entry).map(|length| length.to_string()),
            members: members(&answer),
            bounds,
            description: description.map(|text| text.trim().to_owned()),
        }
    }

    fn answer(&self, output: &Output, inputs_are_sound: bool, found: &mut Vec<Diagnostic>) -> Answer {
        let Some(text) = &output.shape_rule else {
            let message = format!("`{}` has no `shape_rule`", output.name);
            let fix = format!("add `shape_rule: {}.shape = ...`, or another `shape_rule_kind`", output.name);
            found.push(output.entry.place("shape_rule", shape_error(Code::Parse.id(), message, fix)));
            return Answer::Failed;
        };
        let (answer, mut findings) = match text.rule().map(|rule| rule.shape(&self.scope, output.question(None, false)))
        {
            Ok(outcome) => (outcome.answer, outcome.findings),
            Err(fault) => (Answer::Failed, vec![fault.clone()]),
        };
        if !inputs_are_sound {
            // Keep what is wrong with the rule itself, and not what follows from the inputs.
            findings.retain(|finding| text.rule().is_err() || finding.code == Code::UnresolvedSymbol);
        }
        found.extend(findings.iter().map(|finding| text.report(&output.entry, finding)));
        if inputs_are_sound { answer } else { Answer::Failed }
    }

    fn dtype(&self, output: &Output, found: &mut Vec<Diagnostic>) -> Option<String> {
        match (self.dtypes_by_rule(output, None, true), &output.dtype_rule, &output.dtype_set[..]) {
            (Dtypes::OneOf(names), ..) if names.len() == 1 => names.first().map(|name| (*name).to_owned()),
            (Dtypes::Failed(fault), Some(text), _) => {
                let has_dtypes = self.scope.inputs.iter().any(|input| !input.dtypes.is_empty());
                let severity = if has_dtypes { Severity::Error } else { Severity::Warning };
                found.push(Diagnostic { severity, ..text.report(&output.entry, &fault) });
                None
            }
            (_, _, [only]) => Some(only.clone()),
            _ => None,
        }
    }

    fn by_rank(&self, table: &RankTable) -> Vec<RankShape> {
        let rows = table.rows.iter().map(|(lengths, answer)| {
            let ranks = self.scope.ranks_of_inputs(&table.prefixes, lengths).into_iter();
            let ranks = ranks.map(|(name, rank)| (name.to_owned(), rank)).collect();
            RankShape { ranks, shape: one_shape(answer), members: members(answer) }
        });
        rows.collect()
    }
}

fn axes(dims: &[Dim]) -> Vec<Axis> {
    dims.iter().map(Axis::of).collect()
}

fn one_shape(answer: &Answer) -> Option<Vec<Axis>> {
    match answer {
        Answer::Shape(dims) => Some(axes(dims)),
        Answer::Members(shapes) => {
            shapes.first().filter(|first| shapes.iter().all(|shape| shape == *first)).map(|first| axes(first))
        }
        _ => None,
    }
}

fn members(answer: &Answer) -> Option<Vec<Vec<Axis>>> {
    let Answer::Members(shapes) = answer else { return None };
    Some(shapes.iter().map(|dims| axes(dims)).collect())
}
