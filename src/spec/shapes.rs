//! The shape and dtype of every output, as data for people and for JSON.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use super::output::{Output, ShapeRuleKind};
use super::{Binding, Inputs, ShapeBounds, Spec};
use crate::diagnostic::{Diagnostic, Error, Reason, Result, RuleId, Severity, Verdict};
use crate::rule::{DiagnosticKind, Dim, DtypeAnswer, RankTable, ShapeAnswer};

/// What [`Spec::shapes`] found.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Shapes {
    /// One for each declared output, in the spec's order.
    pub outputs: Vec<OutputShape>,
    /// Every diagnostic about the inputs, the attributes and the rules.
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
    /// `Fail` if a rule or an input is invalid, and `Skip` if the shape has no rule by its kind.
    pub verdict: Verdict,
    /// The `shape_rule_kind`.
    pub kind: String,
    /// `None` where no one list is right. For a `tensor_list`, the shape of each member.
    pub shape: Option<Vec<Axis>>,
    /// The shapes, if they depend on the ranks of inputs.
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
    /// The rank of each input that the shape depends on.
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
    /// Evaluates every output's rules. An invalid rule is a diagnostic, and hides no other output.
    ///
    /// This fails if `inputs` names something that is not declared or gives an attribute a value of another type, or
    /// if the spec's `inputs`, `attributes` or `outputs` cannot be read.
    pub fn shapes(&self, inputs: &Inputs) -> Result<Shapes> {
        let outputs = self.usable_outputs()?;
        let mut binding = self.bind(inputs)?;
        for (tensor, input) in binding.scope.inputs.iter_mut().zip(&self.inputs.entries) {
            tensor.declared = &input.shared_dims;
        }
        let malformed = self.inputs.entries.iter().flat_map(|input| input.shape_errors.iter().cloned());
        let mut diagnostics: Vec<Diagnostic> = malformed.chain(binding.diagnostics.drain(..)).collect();
        let inputs_are_valid = !diagnostics.iter().any(Diagnostic::is_error);
        let outputs =
            outputs.iter().map(|output| binding.describe(output, inputs_are_valid, &mut diagnostics)).collect();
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
    fn describe(&self, output: &Output, inputs_are_valid: bool, diagnostics: &mut Vec<Diagnostic>) -> OutputShape {
        let (declaration, kind, mut found) = (&output.declaration, output.kind(), Vec::new());
        let answer = match &kind {
            Ok(ShapeRuleKind::NumpyExpr) => self.answer(output, inputs_are_valid, &mut found),
            Ok(ShapeRuleKind::DataDependent | ShapeRuleKind::TextualOnly) => ShapeAnswer::Undecided,
            Err(error) => {
                found.push((**error).clone());
                ShapeAnswer::Failed
            }
        };
        let is_skipped = matches!(kind, Ok(ShapeRuleKind::DataDependent | ShapeRuleKind::TextualOnly));
        let bounds =
            output.bounds.as_ref().filter(|_| matches!(kind, Ok(ShapeRuleKind::DataDependent)) && inputs_are_valid);
        let bounds = bounds.map(|bounds| bounds.evaluate(declaration, &self.scope, &mut found));
        let dtype = self.dtype(output, &mut found).filter(|_| inputs_are_valid);

        let verdict = match is_skipped {
            _ if !inputs_are_valid || found.iter().any(Diagnostic::is_error) => Verdict::Fail,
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
            by_rank: if let ShapeAnswer::ByRank(table) = &answer { Some(self.by_rank(output, table)) } else { None },
            dtype,
            role: if output.is_list { "tensor_list" } else { "tensor" }.to_owned(),
            optional: output.optional,
            list_length: declaration.list_length().and_then(|length| length.describe()),
            members: members(&answer),
            bounds,
            description: output.description.clone().filter(|_| is_skipped),
        }
    }

    fn answer(&self, output: &Output, inputs_are_valid: bool, found: &mut Vec<Diagnostic>) -> ShapeAnswer {
        let Some(text) = &output.shape_rule else {
            let message = format!("`{}` has no `shape_rule`", output.name);
            let fix = format!("add `shape_rule: {}.shape = ...`, or another `shape_rule_kind`", output.name);
            found.push(output.declaration.place("shape_rule", RuleId::ShapeParseError.error(message, fix)));
            return ShapeAnswer::Failed;
        };
        let (answer, mut diagnostics) = match text.rule().map(|rule| rule.shape(&self.scope, output.query(None, false)))
        {
            Ok(outcome) => (outcome.answer, outcome.diagnostics),
            Err(error) => (ShapeAnswer::Failed, vec![error.clone()]),
        };
        if !inputs_are_valid {
            // Keep what is wrong with the rule itself, and not what follows from the inputs.
            diagnostics
                .retain(|diagnostic| text.rule().is_err() || diagnostic.kind == DiagnosticKind::UnresolvedSymbol);
        }
        found.extend(diagnostics.iter().map(|diagnostic| text.report(&output.declaration, diagnostic)));
        if inputs_are_valid { answer } else { ShapeAnswer::Failed }
    }

    fn dtype(&self, output: &Output, found: &mut Vec<Diagnostic>) -> Option<String> {
        match (self.dtypes_by_rule(output, None, true), &output.dtype_rule, &output.dtype_set[..]) {
            (DtypeAnswer::OneOf(names), ..) if names.len() == 1 => names.first().map(|name| (*name).to_owned()),
            (DtypeAnswer::Failed(error), Some(text), _) => {
                let has_dtypes = self.scope.inputs.iter().any(|input| !input.dtypes.is_empty());
                let severity = if has_dtypes { Severity::Error } else { Severity::Warning };
                found.push(Diagnostic { severity, ..text.report(&output.declaration, &error) });
                None
            }
            (_, _, [only]) => Some(only.clone()),
            _ => None,
        }
    }

    fn by_rank(&self, output: &Output, table: &RankTable) -> Vec<RankShape> {
        /// Past this many inputs that share a prefix, those that the rule never reads are not worth listing.
        const MAX_INPUTS: usize = 16;
        let rule = output.shape_rule.as_ref().and_then(|text| text.rule().ok());
        let rows = table.rows.iter().map(|(lengths, answer)| {
            let mut ranks = self.scope.ranks_of_inputs(&table.prefixes, lengths);
            if ranks.len() > MAX_INPUTS {
                ranks.retain(|(name, _)| rule.is_some_and(|rule| rule.mentions(name)));
            }
            let ranks = ranks.into_iter().map(|(name, rank)| (name.to_owned(), rank)).collect();
            RankShape { ranks, shape: one_shape(answer), members: members(answer) }
        });
        rows.collect()
    }
}

fn axes(dims: &[Dim]) -> Vec<Axis> {
    dims.iter().map(Axis::of).collect()
}

fn one_shape(answer: &ShapeAnswer) -> Option<Vec<Axis>> {
    match answer {
        ShapeAnswer::Shape(dims) => Some(axes(dims)),
        ShapeAnswer::Members(shapes) => {
            shapes.first().filter(|first| shapes.iter().all(|shape| shape == *first)).map(|first| axes(first))
        }
        _ => None,
    }
}

fn members(answer: &ShapeAnswer) -> Option<Vec<Vec<Axis>>> {
    let ShapeAnswer::Members(shapes) = answer else { return None };
    Some(shapes.iter().map(|dims| axes(dims)).collect())
}
