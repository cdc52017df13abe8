//! Whether a tensor's shape and dtype are ones that the spec's rules can give.

use std::sync::Arc;

use super::output::{Output, ShapeRuleKind};
use super::rule_text::RuleText;
use super::{Binding, Combination, OutputId, TensorSide};
use crate::diagnostic::{Diagnostic, Reason, Severity};
use crate::dtype::Dtype;
use crate::rule::{DiagnosticKind, Dim, DtypeAnswer, Presence, Rule, ShapeAnswer, ShapeOutcome, may_match};
use crate::tensor::element_count;
use crate::words::{bracketed, counted, series};

#[derive(Debug, Clone)]
pub(crate) enum Conformance {
    /// The tensor fits the rule, or there is no rule.
    Fits,
    /// The rule could not be applied, since it depends on something that was not given.
    Undecided(Diagnostic),
    /// No legal input gives it. The message says what the rule gives, and is placed at the rule.
    Differs(Diagnostic),
    /// The rule cannot be evaluated.
    BadRule(Diagnostic),
}

impl Conformance {
    pub(super) fn difference(message: String) -> Diagnostic {
        Diagnostic::error(Reason::SpecMismatch, message)
    }
}

impl Binding<'_> {
    /// One run of the rule usually answers for all the members of a list, so it is kept.
    pub(super) fn shape_outcome(&self, id: OutputId, rule: &Rule) -> Arc<ShapeOutcome> {
        let run = |member| Arc::new(rule.shape(&self.scope, self.spec.outputs()[id.index].query(member, true)));
        let whole = self.shape_outcomes[id.index].get_or_init(|| run(None));
        match (&whole.answer, id.member) {
            (ShapeAnswer::Shape(_) | ShapeAnswer::Members(_), _) | (_, None) => whole.clone(),
            (_, member) => run(member),
        }
    }

    /// For a tensor of which only the number of elements counts, such as a raw file.
    pub(crate) fn check_element_count(&self, id: OutputId, count: u64) -> Conformance {
        self.check(id, None, count)
    }

    pub(crate) fn check_shape(&self, id: OutputId, shape: &[u64]) -> Conformance {
        self.check(id, Some(shape), element_count(shape))
    }

    fn check(&self, id: OutputId, shape: Option<&[u64]>, count: u64) -> Conformance {
        let (output, member) = (&self.spec.outputs()[id.index], id.member);
        if let Some(error) = self.spec.stray_key(output) {
            return Conformance::BadRule(error.into());
        }
        let declaration = &output.declaration;
        let text = match (output.kind(), &output.shape_rule, &output.bounds) {
            (Err(error), ..) => return Conformance::BadRule(*error),
            (Ok(ShapeRuleKind::NumpyExpr), Some(text), _) => text,
            (Ok(ShapeRuleKind::NumpyExpr | ShapeRuleKind::DataDependent), _, Some(bounds)) => {
                return bounds.check(declaration, &self.scope, shape, count);
            }
            _ => return Conformance::Fits,
        };
        let outcome = match text.rule() {
            Ok(rule) => self.shape_outcome(id, rule),
            Err(error) => return Conformance::BadRule(text.report(declaration, error)),
        };
        if let Some(error) = outcome.diagnostics.iter().find(|diagnostic| diagnostic.severity == Severity::Error) {
            return Conformance::BadRule(text.report(declaration, error));
        }
        let Some(candidates) = candidates(&outcome.answer, member) else {
            let why = outcome.diagnostics.iter().find(|diagnostic| diagnostic.kind == DiagnosticKind::Undecided);
            let unexplained =
                || text.place(declaration, Conformance::difference("this depends on the inputs' shapes".into()));
            return Conformance::Undecided(why.map_or_else(unexplained, |why| text.report(declaration, why)));
        };
        if candidates
            .iter()
            .any(|dims| shape.map_or_else(|| may_have_count(dims, count), |shape| may_match(dims, shape)))
        {
            return Conformance::Fits;
        }
        let message = match &outcome.answer {
            ShapeAnswer::Members(shapes) if candidates.is_empty() => {
                format!("the rule gives a list of {}", counted(shapes.len() as u64, "tensor"))
            }
            _ => format!("the rule gives {}{}", alternatives(&candidates), self.attributes_not_given(text)),
        };
        Conformance::Differs(text.place(declaration, Conformance::difference(message)))
    }

    /// Names the attributes that a rule reads and the call does not give, since the user probably forgot them.
    fn attributes_not_given(&self, text: &RuleText) -> String {
        let attributes = self.scope.attributes.iter().zip(&self.is_given);
        let left =
            attributes.filter(|((name, _), is_given)| !**is_given && text.rule().is_ok_and(|rule| rule.mentions(name)));
        match series(left.map(|((name, _), _)| format!("`{name}`")), "and") {
            names if names.is_empty() => names,
            names => format!(" with {names} not given"),
        }
    }

    /// The attributes that the call moves off their defaults, and that the output's shape rule never reads.
    pub(crate) fn attributes_ignored_by(&self, id: OutputId) -> Vec<&str> {
        let rule = self.spec.outputs()[id.index].shape_rule.as_ref().and_then(|text| text.rule().ok());
        let attributes = self.scope.attributes.iter().zip(&self.spec.attributes.entries);
        let changed = attributes.filter(|((_, value), declared)| *value != declared.default);
        changed.map(|((name, _), _)| *name).filter(|name| rule.is_some_and(|rule| !rule.mentions(name))).collect()
    }

    pub(crate) fn check_dtype(&self, id: OutputId, dtype: Dtype) -> Conformance {
        let (output, member) = (&self.spec.outputs()[id.index], id.member);
        let Some(text) = &output.dtype_rule else {
            return Conformance::Fits;
        };
        match self.dtypes_by_rule(output, member, false) {
            DtypeAnswer::OneOf(names) if !names.contains(dtype.name()) => {
                let diagnostic = Conformance::difference(format!("the rule gives {}", series(names, "or")));
                Conformance::Differs(text.place(&output.declaration, diagnostic))
            }
            DtypeAnswer::Failed(error) => Conformance::BadRule(text.report(&output.declaration, &error)),
            _ => Conformance::Fits,
        }
    }

    /// The shape, if the rule gives one that is all integers.
    pub(crate) fn concrete_shape(&self, id: OutputId) -> Option<Vec<u64>> {
        let (output, member) = (&self.spec.outputs()[id.index], id.member);
        let text = output.shape_rule.as_ref().filter(|_| output.shape_rule_kind == Some(ShapeRuleKind::NumpyExpr))?;
        let answer = &self.shape_outcome(id, text.rule().ok()?).answer;
        match (answer, &candidates(answer, member)?[..]) {
            (ShapeAnswer::Shape(_) | ShapeAnswer::Members(_), [only]) => only.iter().map(Dim::as_constant).collect(),
            _ => None,
        }
    }

    /// The dtypes that the output may have, from the most specific source that names any. Empty if none does.
    pub(crate) fn allowed_dtypes(&self, id: OutputId) -> Vec<Dtype> {
        let (output, member) = (&self.spec.outputs()[id.index], id.member);
        let by_rule = |try_dtype_sets| match self.dtypes_by_rule(output, member, try_dtype_sets) {
            DtypeAnswer::OneOf(names) => known_dtypes(names),
            DtypeAnswer::Undecided | DtypeAnswer::Failed(_) => None,
        };
        by_rule(false)
            .or_else(|| known_dtypes(output.dtype_set.iter().map(String::as_str)))
            .or_else(|| self.dtypes_by_combination(output))
            .or_else(|| by_rule(true))
            .unwrap_or_default()
    }

    pub(super) fn dtypes_by_rule(&self, output: &Output, member: Option<usize>, try_dtype_sets: bool) -> DtypeAnswer {
        match output.dtype_rule.as_ref().map(|text| text.rule()) {
            Some(Ok(rule)) => rule.dtypes(&self.scope, output.query(member, true), try_dtype_sets),
            Some(Err(error)) => DtypeAnswer::Failed(error.clone().into()),
            None => DtypeAnswer::Undecided,
        }
    }

    /// From the rows of `supported_combinations` that agree with the given dtypes.
    fn dtypes_by_combination(&self, output: &Output) -> Option<Vec<Dtype>> {
        let agrees = |combination: &Combination<'_>| {
            self.scope.inputs.iter().filter(|input| input.presence == Presence::Present).all(|input| {
                let listed = || combination.dtype_of(TensorSide::Input, input.name).and_then(Dtype::from_name);
                input.dtypes.iter().all(|given| listed().is_none_or(|listed| listed.name() == *given))
            })
        };
        let combinations = self.spec.dtype_policy().combinations().filter(agrees);
        known_dtypes(combinations.filter_map(|combination| combination.dtype_of(TensorSide::Output, &output.name)))
    }
}

/// Every shape that the tensor may have, or `None` if it may have any.
fn candidates(answer: &ShapeAnswer, member: Option<usize>) -> Option<Vec<&[Dim]>> {
    Some(match (answer, member) {
        (ShapeAnswer::Shape(shape), _) => vec![shape],
        (ShapeAnswer::Members(shapes), Some(member)) => shapes.get(member).map(Vec::as_slice).into_iter().collect(),
        (ShapeAnswer::Members(shapes), None) => shapes.iter().map(Vec::as_slice).collect(),
        (ShapeAnswer::ByRank(table), _) => {
            table.rows.iter().map(|(_, answer)| candidates(answer, member)).collect::<Option<Vec<_>>>()?.concat()
        }
        (ShapeAnswer::Failed, _) => Vec::new(),
        (ShapeAnswer::Undecided, _) => return None,
    })
}

fn alternatives(shapes: &[&[Dim]]) -> String {
    const MAX_SHOWN: usize = 3;
    let mut shown: Vec<String> = shapes.iter().take(MAX_SHOWN).map(|dims| bracketed(*dims)).collect();
    shown.dedup();
    match shapes.len() {
        0 => "no such tensor".to_owned(),
        1..=MAX_SHOWN => series(shown, "or"),
        _ => format!("{} and so on", shown.join(", ")),
    }
}

fn known_dtypes<'a>(names: impl IntoIterator<Item = &'a str>) -> Option<Vec<Dtype>> {
    let mut dtypes = Vec::new();
    for dtype in names.into_iter().filter_map(Dtype::from_name) {
        if !dtypes.contains(&dtype) {
            dtypes.push(dtype);
        }
    }
    (!dtypes.is_empty()).then_some(dtypes)
}

fn may_have_count(dims: &[Dim], count: u64) -> bool {
    let known: Vec<u64> = dims.iter().filter_map(Dim::as_constant).collect();
    if known.len() == dims.len() { element_count(&known) == count } else { count.is_multiple_of(element_count(&known)) }
}
