//! Holds an output's and its golden's shape and dtype against the spec's rules.

use super::infer::{Declared, Typed};
use crate::diagnose::Warning;
use crate::diagnostic::{Diagnostic, Error, Reason, Result};
use crate::dtype::Dtype;
use crate::spec::{Binding, Conformance, Inputs};
use crate::tensor::element_count;
use crate::words::{Spelled, bracketed, series};

/// A spec with the inputs of one run of its operator.
pub(super) struct Rules<'a> {
    pub binding: Binding<'a>,
    pub inputs: &'a Inputs,
    /// In a check, what a case does not say is meant to be the default, and its golden is held against the rules too.
    /// Elsewhere a disagreement with defaults is only a warning.
    pub is_case: bool,
}

fn cite(finding: &Diagnostic) -> String {
    match (&finding.file, finding.line) {
        (Some(file), Some(line)) => format!("{} ({file}:{line})", finding.message),
        _ => finding.message.clone(),
    }
}

impl Rules<'_> {
    pub(super) fn declared(&self, name: &str) -> Declared {
        Declared { dtypes: self.binding.allowed_dtypes(name), shape: self.binding.concrete_shape(name) }
    }

    /// How the output's dtype breaks the spec, if it does.
    pub(super) fn dtype_breach(&self, name: &str, dtype: Dtype, warnings: &mut Vec<Warning>) -> Result<Option<String>> {
        let doubt = match self.binding.check_dtype(name, dtype) {
            Conformance::Faulty(fault) if self.inputs.has_dtypes() => {
                return Err(Error::caused_by(Reason::BadSpec, fault));
            }
            Conformance::Differs(finding) => {
                let message = format!("the output is {dtype}, but {}", cite(&finding));
                if self.is_case || self.inputs.has_dtypes() {
                    return Ok(Some(message));
                }
                Some(message)
            }
            Conformance::Fits | Conformance::Faulty(_) => {
                let allowed = self.binding.allowed_dtypes(name);
                (!allowed.is_empty() && !allowed.contains(&dtype))
                    .then(|| format!("the output is {dtype}, but the spec allows only {}", series(allowed, "and")))
            }
        };
        warnings.extend(doubt.map(|message| Warning::new("spec_dtype", message)));
        Ok(None)
    }

    /// How the shapes break the spec, if they do. `is_padded` if the output may be larger than the golden.
    pub(super) fn shape_breach(
        &self,
        name: &str,
        [actual, golden]: [&Typed; 2],
        (flatten, is_padded): (bool, bool),
        warnings: &mut Vec<Warning>,
    ) -> Result<Option<String>> {
        let mut findings = [None, None];
        for (side, finding) in [actual, golden].into_iter().zip(&mut findings) {
            let shape = &side.tensor.shape;
            match self.binding.check_shape(name, shape) {
                Conformance::Faulty(fault) if self.is_case || self.inputs.has_shapes_or_attributes() => {
                    return Err(Error::caused_by(Reason::BadSpec, fault));
                }
                Conformance::Faulty(fault) => {
                    warnings.push(Warning::new("bad_spec", format!("the shape was not checked: {}", cite(&fault))));
                    return Ok(None);
                }
                Conformance::Differs(found) if flatten || !side.has_stated_shape => {
                    let count = self.binding.concrete_shape(name).map(|shape| element_count(&shape));
                    *finding = count.is_some_and(|count| count != side.tensor.len()).then_some(found);
                }
                Conformance::Differs(found) => *finding = Some(found),
                Conformance::Fits => {}
            }
        }
        let (subject, side, finding) = match findings {
            [None, None] => return Ok(None),
            // The rule may describe the padded buffer or what it holds.
            [None, Some(_)] | [Some(_), None] if is_padded => return Ok(None),
            [_, Some(finding)] if self.is_case => {
                let (label, shape) = (golden.tensor.label().spelled(), bracketed(&golden.tensor.shape));
                let message = format!("{label} is {shape}, but {}", finding.message);
                return Err(Error::caused_by(Reason::BadGolden, Diagnostic { message, ..finding })
                    .with_fix("give the case's inputs and attributes in its case.yaml, or generate the golden again"));
            }
            [Some(finding), _] => ("output", actual, finding),
            [None, Some(finding)] => ("golden", golden, finding),
        };
        let message = format!("the {subject} is {}, but {}", bracketed(&side.tensor.shape), cite(&finding));
        if self.is_case || self.inputs.has_shapes_or_attributes() {
            return Ok(Some(message));
        }
        warnings.push(Warning::new("spec_shape", format!("{message}; pass --input and --attr to settle it")));
        Ok(None)
    }
}
