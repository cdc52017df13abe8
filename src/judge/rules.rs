//! Checks an output's and its golden's shape and dtype against the spec's rules.

use super::{Alignment, Operand, Operands};
use crate::diagnostic::{Diagnostic, Error, Flag, Reason, Result, Warning, WarningCode};
use crate::spec::{Binding, Conformance, Inputs, OutputId};

use crate::words::{DisplayEscaped, bracketed, series};

/// A spec with the inputs of one run of its operator.
pub(crate) struct SpecRules<'a> {
    pub binding: Binding<'a>,
    pub inputs: &'a Inputs,
    pub strictness: Strictness,
}

/// What it means that an input or an attribute was not given.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Strictness {
    /// A case means the default, so a disagreement fails. Its golden is checked against the rules too.
    Case,
    /// The same, for a case that specchk made. The kernel was told each output's dtype.
    GeneratedCase,
    /// A user who gave none may not have meant the defaults, so a shape that disagrees with those is only a warning.
    CommandLine,
}

fn cite(difference: &Diagnostic) -> String {
    match (&difference.file, difference.line) {
        (Some(file), Some(line)) => format!("{} ({file}:{line})", difference.message),
        _ => difference.message.clone(),
    }
}

impl SpecRules<'_> {
    pub(super) fn is_case(&self) -> bool {
        self.strictness != Strictness::CommandLine
    }

    /// How the output's dtype breaks the spec, if it does.
    pub(super) fn check_dtype(
        &self,
        output: OutputId,
        actual: &Operand,
        warnings: &mut Vec<Warning>,
    ) -> Result<Option<String>> {
        let dtype = actual.tensor.dtype;
        // Written numbers do not say what type the kernel gave them in.
        if actual.notation.has_implied_dtype && !self.is_case() && !self.inputs.has_dtypes() {
            return Ok(None);
        }
        Ok(match self.binding.check_dtype(output, dtype) {
            Conformance::BadRule(error) if self.inputs.has_dtypes() => {
                return Err(Error::caused_by(Reason::BadSpec, error));
            }
            Conformance::Differs(difference) => Some(format!("the output is {dtype}, but {}", cite(&difference))),
            found @ (Conformance::Fits | Conformance::Undecided(_) | Conformance::BadRule(_)) => {
                if let Conformance::BadRule(error) = found {
                    warnings.push(Warning::new(
                        WarningCode::BadSpec,
                        format!("the dtype rule was not applied: {}", cite(&error)),
                    ));
                }
                let allowed = self.binding.allowed_dtypes(output);
                (!allowed.is_empty() && !allowed.contains(&dtype))
                    .then(|| format!("the output is {dtype}, but the spec allows only {}", series(allowed, "and")))
            }
        })
    }

    /// How the shapes break the spec, if they do.
    pub(super) fn check_shapes(
        &self,
        output: OutputId,
        operands: &Operands,
        alignment: &Alignment,
        warnings: &mut Vec<Warning>,
    ) -> Result<Option<String>> {
        let (actual, golden, flatten) = (&operands.actual, &operands.golden, alignment.flatten);
        let is_padded = alignment.prefix || golden.tensor.is_ragged() || actual.tensor.is_ragged();
        let mut differences = [None, None];
        for (side, difference) in [actual, golden].into_iter().zip(&mut differences) {
            let conformance = match flatten || !side.has_stated_shape {
                true => self.binding.check_element_count(output, side.tensor.len()),
                false => self.binding.check_shape(output, &side.tensor.shape),
            };
            match conformance {
                Conformance::BadRule(error) if self.is_case() || self.inputs.has_shapes_or_attributes() => {
                    return Err(Error::caused_by(Reason::BadSpec, error));
                }
                Conformance::BadRule(error) => {
                    warnings.push(Warning::new(
                        WarningCode::BadSpec,
                        format!("the shape was not checked: {}", cite(&error)),
                    ));
                    return Ok(None);
                }
                Conformance::Undecided(why) => {
                    if self.is_case() || self.inputs.has_shapes_or_attributes() {
                        let fix = if self.is_case() {
                            "give it in case.yaml"
                        } else {
                            why.suggested_fix.as_deref().unwrap_or("give them all")
                        };
                        warnings.push(Warning::new(
                            WarningCode::RuleUndecided,
                            format!("the shape rule was not applied: {}; {fix}", cite(&why)),
                        ));
                    }
                    return Ok(None);
                }
                Conformance::Differs(found) => *difference = Some(found),
                Conformance::Fits => {}
            }
        }
        let (subject, side, difference) = match differences {
            [None, None] => return Ok(None),
            // The rule may describe the padded buffer or what it holds.
            [None, Some(_)] | [Some(_), None] if is_padded => return Ok(None),
            [_, Some(difference)] if self.is_case() => {
                let (label, shape) = (golden.tensor.label().display_escaped(), bracketed(&golden.tensor.shape));
                let message = format!("{label} is {shape}, but {}", difference.message);
                let fix = match series(
                    self.binding.attributes_ignored_by(output).iter().map(|name| format!("`{name}`")),
                    "and",
                ) {
                    ignored if ignored.is_empty() => {
                        "give the case's inputs and attributes in its case.yaml, or generate the golden again"
                            .to_owned()
                    }
                    ignored => format!(
                        "the case sets {ignored}, which the rule never reads; correct the rule if that changes the shape, or else the golden"
                    ),
                };
                return Err(Error::caused_by(Reason::BadGolden, Diagnostic { message, ..difference }).with_fix(fix));
            }
            [Some(difference), _] => ("output", actual, difference),
            [None, Some(difference)] => ("golden", golden, difference),
        };
        let message = format!("the {subject} is {}, but {}", bracketed(&side.tensor.shape), cite(&difference));
        if self.is_case() || self.inputs.has_shapes_or_attributes() {
            return Ok(Some(message));
        }
        warnings.push(Warning::new(
            WarningCode::SpecShape,
            format!("{message}; pass {} and {} to settle it", Flag::INPUT, Flag::ATTR),
        ));
        Ok(None)
    }
}
