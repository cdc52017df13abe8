//! Whether a tensor's shape and dtype are ones that the spec's rules can give.

use super::Binding;
use super::output::{Kind, Output};
use super::rule_text::RuleText;
use super::yaml::Node;
use crate::diagnostic::{Diagnostic, Reason, Severity};
use crate::dtype::Dtype;
use crate::rule::{Answer, Dim, Dtypes, Presence, may_be};
use crate::words::{bracketed, counted, series};

#[derive(Debug, Clone)]
pub(crate) enum Conformance {
    /// It fits, or nothing can be said.
    Fits,
    /// No legal input gives it. The message says what the rule gives, and is placed at the rule.
    Differs(Diagnostic),
    /// The rule cannot be evaluated.
    Faulty(Diagnostic),
}

impl Conformance {
    pub(super) fn difference(message: String) -> Diagnostic {
        Diagnostic::error(Reason::SpecMismatch.id(), message)
    }
}

impl Binding<'_> {
    pub(crate) fn check_shape(&self, tensor_name: &str, shape: &[u64]) -> Conformance {
        let Some((output, member)) = self.spec.output_and_member(tensor_name) else { return self.undeclared() };
        if let Some(typo) = output.mistyped(&["shape_rule", "shape_rule_kind", "shape_bounds"]) {
            return Conformance::Faulty(typo);
        }
        let entry = &output.entry;
        let text = match (output.kind(), &output.shape_rule, &output.bounds) {
            (Err(fault), ..) => return Conformance::Faulty(*fault),
            (Ok(Kind::DataDependent), _, Some(bounds)) => return bounds.check(entry, &self.scope, shape),
            (Ok(Kind::Rule), Some(text), _) => text,
            _ => return Conformance::Fits,
        };
        let outcome = match text.rule() {
            Ok(rule) => rule.shape(&self.scope, output.question(member, true)),
            Err(fault) => return Conformance::Faulty(text.report(entry, fault)),
        };
        if let Some(fault) = outcome.findings.iter().find(|finding| finding.severity == Severity::Error) {
            return Conformance::Faulty(text.report(entry, fault));
        }
        let Some(candidates) = candidates(&outcome.answer, member) else { return Conformance::Fits };
        if candidates.iter().any(|dims| may_be(dims, shape)) {
            return Conformance::Fits;
        }
        let message = match &outcome.answer {
            Answer::Members(shapes) if candidates.is_empty() => {
                format!("the rule gives a list of {}", counted(shapes.len() as u64, "tensor"))
            }
            _ => format!("the rule gives {}{}", alternatives(&candidates), self.defaults_in(text)),
        };
        Conformance::Differs(text.place(entry, Conformance::difference(message)))
    }

    /// Names the attributes that a rule reads and the call does not give, since those are the likely oversight.
    fn defaults_in(&self, text: &RuleText) -> String {
        let attributes = self.scope.attributes.iter().zip(&self.is_given);
        let left =
            attributes.filter(|((name, _), is_given)| !**is_given && text.rule().is_ok_and(|rule| rule.mentions(name)));
        match series(left.map(|((name, _), _)| format!("`{name}`")), "and") {
            names if names.is_empty() => names,
            names => format!(" with {names} not given"),
        }
    }

    pub(crate) fn check_dtype(&self, tensor_name: &str, dtype: Dtype) -> Conformance {
        let Some((output, member)) = self.spec.output_and_member(tensor_name) else { return self.undeclared() };
        let Some(text) = &output.dtype_rule else {
            return output.mistyped(&["dtype_rule"]).map_or(Conformance::Fits, Conformance::Faulty);
        };
        match self.dtypes_by_rule(output, member, false) {
            Dtypes::OneOf(names) if !names.contains(dtype.name()) => {
                let finding = Conformance::difference(format!("the rule gives {}", series(names, "or")));
                Conformance::Differs(text.place(&output.entry, finding))
            }
            Dtypes::Failed(fault) => Conformance::Faulty(text.report(&output.entry, &fault)),
            _ => Conformance::Fits,
        }
    }

    /// The shape, if the rule gives one that is all integers.
    pub(crate) fn concrete_shape(&self, tensor_name: &str) -> Option<Vec<u64>> {
        let (output, member) = self.spec.output_and_member(tensor_name)?;
        let text = output.shape_rule.as_ref().filter(|_| matches!(output.kind(), Ok(Kind::Rule)))?;
        let answer = text.rule().ok()?.shape(&self.scope, output.question(member, true)).answer;
        match (&answer, &candidates(&answer, member)?[..]) {
            (Answer::Shape(_) | Answer::Members(_), [only]) => only.iter().map(Dim::as_constant).collect(),
            _ => None,
        }
    }

    /// The dtypes that the output may have, from the most telling source that names any. Empty if none does.
    pub(crate) fn allowed_dtypes(&self, tensor_name: &str) -> Vec<Dtype> {
        let Some((output, member)) = self.spec.output_and_member(tensor_name) else { return Vec::new() };
        let by_rule = |tries_dtype_sets| match self.dtypes_by_rule(output, member, tries_dtype_sets) {
            Dtypes::OneOf(names) => known_dtypes(names),
            Dtypes::Undecided | Dtypes::Failed(_) => None,
        };
        by_rule(false)
            .or_else(|| known_dtypes(output.dtype_set.iter().map(String::as_str)))
            .or_else(|| self.dtypes_by_combination(output))
            .or_else(|| by_rule(true))
            .unwrap_or_default()
    }

    pub(super) fn dtypes_by_rule(&self, output: &Output, member: Option<usize>, tries_dtype_sets: bool) -> Dtypes {
        match output.dtype_rule.as_ref().map(|text| text.rule()) {
            Some(Ok(rule)) => rule.dtypes(&self.scope, output.question(member, true), tries_dtype_sets),
            Some(Err(fault)) => Dtypes::Failed(fault.clone().into()),
            None => Dtypes::Undecided,
        }
    }

    /// From the rows of `supported_combinations` that agree with the given dtypes.
    fn dtypes_by_combination(&self, output: &Output) -> Option<Vec<Dtype>> {
        fn cell<'a>(row: &'a Node, side: &str, name: &str) -> Option<&'a str> {
            row.get(side)?.get(name)?.written()
        }
        let rows = self.spec.document.root.get("dtype_policy")?.get("supported_combinations")?.items()?;
        let agrees = |row: &&Node| {
            self.scope.inputs.iter().filter(|input| input.presence == Presence::Present).all(|input| {
                let listed = || cell(row, "inputs", input.name).and_then(Dtype::from_name);
                input.dtypes.iter().all(|given| listed().is_none_or(|listed| listed.name() == *given))
            })
        };
        known_dtypes(rows.iter().filter(agrees).filter_map(|row| cell(row, "outputs", &output.name)))
    }

    /// A tensor that no output describes may be the one whose entry could not be read.
    fn undeclared(&self) -> Conformance {
        self.spec.outputs.complete().map_or_else(|fault| Conformance::Faulty(fault.into()), |_| Conformance::Fits)
    }
}

/// Every shape that the tensor may have, or `None` if it may have any.
fn candidates(answer: &Answer, member: Option<usize>) -> Option<Vec<&[Dim]>> {
    Some(match (answer, member) {
        (Answer::Shape(shape), _) => vec![shape],
        (Answer::Members(shapes), Some(member)) => shapes.get(member).map(Vec::as_slice).into_iter().collect(),
        (Answer::Members(shapes), None) => shapes.iter().map(Vec::as_slice).collect(),
        (Answer::ByRank(table), _) => {
            table.rows.iter().map(|(_, answer)| candidates(answer, member)).collect::<Option<Vec<_>>>()?.concat()
        }
        (Answer::Failed, _) => Vec::new(),
        (Answer::Undecided, _) => return None,
    })
}

fn alternatives(shapes: &[&[Dim]]) -> String {
    const MOST_SHOWN: usize = 3;
    let mut shown: Vec<String> = shapes.iter().take(MOST_SHOWN).map(|dims| bracketed(*dims)).collect();
    shown.dedup();
    match shapes.len() {
        0 => "no such tensor".to_owned(),
        1..=MOST_SHOWN => series(shown, "or"),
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
