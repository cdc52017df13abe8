//! Judges what a kernel gave in place of a PyTorch function. The names are ours, so nothing needs pairing.

use super::Expected;
use crate::context::Context;
use crate::diagnostic::{Finding, Reason};
use crate::discover::Listing;
use crate::judge::{self, Alignment, Conclusion, Depth, FormulaTask, Operands, Outcome, Outcomes, Task};
use crate::pairing::hash_of;
use crate::spec::OutputId;
use crate::tensor::Tensor;
use crate::words::bracketed;

impl Expected<'_> {
    pub(super) fn judge_results(&self, context: &Context, actual: &Listing, depth: Depth, hashes: bool) -> Outcomes {
        let parameters = self.outputs.effects.as_ref().map_or(&[][..], |effects| &effects.parameters);
        let judge = |(index, name): (usize, &str)| {
            let given = actual.entries.iter().find(|entry| entry.name.stem() == name);
            let Some(tensor) = given.and_then(|entry| entry.tensor_in_memory()) else {
                // The kernel may be no module, and a sum over repeated rows has no golden.
                let is_owed = name.strip_suffix(".grad").is_none_or(|source| {
                    !self.conditions.is_tiled && parameters.iter().all(|parameter| parameter != source)
                });
                let missing = Conclusion::Found(Finding::NothingGiven { output: name.to_owned() });
                return is_owed.then(|| Outcome::new(name, missing));
            };
            let outcome = self.judge_result(context, (name, OutputId { index, member: None }), tensor, depth);
            Some(Outcome { hash: hashes.then(|| hash_of(context, tensor).ok()).flatten(), ..outcome })
        };
        let names = self.outputs.tensors.iter().map(|output| output.name.as_str());
        let mut each: Vec<Outcome> = names.enumerate().filter_map(judge).collect();
        // There is no backward pass from a result of the wrong shape or dtype.
        if each.iter().any(|own| {
            matches!(own.conclusion, Conclusion::NotPassed(Reason::ShapeMismatch | Reason::DtypeMismatch, _))
        }) {
            each.retain(|own| !matches!(own.conclusion, Conclusion::Found(_)));
        }
        Outcomes { each, ..Outcomes::default() }
    }

    fn judge_result(
        &self,
        context: &Context,
        (name, output): (&str, OutputId),
        actual: &Tensor,
        depth: Depth,
    ) -> Outcome {
        let wanted = &self.outputs.tensors[output.index];
        let differs = |reason, given: String, right: String| {
            let what = if reason == Reason::ShapeMismatch { "shape" } else { "dtype" };
            Outcome::new(
                name,
                Conclusion::NotPassed(reason, format!("its {what} is {given}, and the reference's is {right}")),
            )
        };
        if let Some(dtype) = wanted.dtype.filter(|&dtype| dtype != actual.dtype) {
            return differs(Reason::DtypeMismatch, actual.dtype.to_string(), dtype.to_string());
        } else if let Some(shape) = wanted.shape.as_ref().filter(|&shape| *shape != actual.shape) {
            return differs(Reason::ShapeMismatch, bracketed(&actual.shape), bracketed(shape));
        }
        let Some(reference) = &self.reference else { unreachable!("a PyTorch function is its own reference") };
        let formula = FormulaTask { reference, output, makes_golden: true, is_default: true, untyped_inputs: &[] };
        let alignment = Alignment::default();
        let plain = Task::new(name, self.names.policy, &alignment, depth);
        let task = Task { formula: Some(formula), flags_apply_to_integers: false, ..plain };
        match judge::golden_from_formula(context, formula, &task, actual.dtype) {
            Ok(golden) => judge::judge(context, &Operands::new(actual.clone(), golden), &task),
            Err(error) => Outcome::new(name, Conclusion::Error(error)),
        }
    }
}
