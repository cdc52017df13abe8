//! Runs a reference in other ways, to learn where a correct kernel has more than one answer.

use std::sync::{Arc, PoisonError};

use super::{Reference, output_in};
use crate::context::Context;
use crate::formula::{Arguments, Evaluation, Variant};
use crate::spec::OutputId;
use crate::tensor::Tensor;

/// What is allowed on a case that specchk chose and its user never saw.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Leeway {
    /// The rules for NaN, infinity and kinks apply.
    pub is_on: bool,
    /// A fixed tolerance was not meant for its values or its sizes.
    pub is_extreme: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Alternative {
    Run(Variant),
    /// Each input that is not finite is this many times the typical size of the others.
    Replaced(f64),
    /// Each infinity is a very large number.
    Limit,
}

impl Reference {
    /// The name of the input whose gradient this output is, if it is one.
    pub(crate) fn gradient_of(&self, id: OutputId) -> Option<&str> {
        self.output_names().nth(id.index)?.strip_suffix(".grad").filter(|_| self.formula().is_none())
    }

    /// The values among the inputs that are not finite, each once.
    pub(crate) fn bad_inputs(&self) -> &[f64] {
        self.known.bad_inputs.get_or_init(|| self.find_bad_inputs())
    }

    fn find_bad_inputs(&self) -> Vec<f64> {
        let mut found: Vec<f64> = Vec::new();
        let floats = self.arguments.iter().flat_map(|(_, own)| own.tensors()).filter(|own| own.dtype.is_real_float());
        let has_some = |values: &Vec<f64>| values.iter().fold(false, |any, value| any | !value.is_finite());
        for value in floats.map(values_of).filter(has_some).flatten().filter(|value| !value.is_finite()) {
            found.extend(
                found.iter().all(|known| *known != value && !(known.is_nan() && value.is_nan())).then_some(value),
            );
        }
        found
    }

    /// One result of that run. `None` if the reference cannot be run so, or gives another shape then.
    pub(crate) fn alternative(&self, context: &Context, id: OutputId, wanted: Alternative) -> Option<Vec<f64>> {
        let kept = || self.known.alternatives.lock().unwrap_or_else(PoisonError::into_inner);
        let known = kept().iter().find(|(own, _)| *own == wanted).map(|(_, evaluation)| evaluation.clone());
        let evaluation = known.unwrap_or_else(|| {
            let evaluation = self.run_alternative(context, wanted);
            kept().push((wanted, evaluation.clone()));
            evaluation
        })?;
        let result = output_in(&evaluation, id)?;
        (result.shape() == self.output(context, id).ok()?.shape()).then(|| values_of(result.tensor()))
    }

    fn run_alternative(&self, context: &Context, wanted: Alternative) -> Option<Arc<Evaluation>> {
        let (arguments, variant) = match wanted {
            Alternative::Run(variant) if variant != Variant::Leaky && self.formula().is_some() => return None,
            Alternative::Run(variant) => (self.arguments.clone(), Some(variant)),
            Alternative::Replaced(times) => (self.with_finite_inputs(|_, typical| times * typical)?, None),
            // The square of this still fits in float32.
            Alternative::Limit => (self.with_finite_inputs(|bad, _| bad.clamp(-1e18, 1e18))?, None),
        };
        Self { variant, ..self.changed(arguments, None) }.evaluate(context).ok()
    }

    /// `replace` gets a value that is not finite, and the mean size of the finite ones in its tensor.
    fn with_finite_inputs(&self, replace: impl Fn(f64, f64) -> f64) -> Option<Arguments<'static>> {
        let mut arguments = self.arguments.clone();
        for tensor in
            arguments.iter_mut().flat_map(|(_, own)| own.tensors_mut()).filter(|own| own.dtype.is_real_float())
        {
            let mut values = values_of(tensor);
            let sizes: Vec<f64> = values.iter().filter(|value| value.is_finite()).map(|value| value.abs()).collect();
            if sizes.len() < values.len() {
                let typical = Some(sizes.iter().sum::<f64>() / sizes.len() as f64).filter(|&size| size > 0.0);
                // Equal values could cancel, and so hide that a result depends on them.
                for (at, value) in values.iter_mut().enumerate().filter(|(_, value)| !value.is_finite()) {
                    *value = replace(*value, typical.unwrap_or(1.0) * (1.0 + (at % 7) as f64 / 8.0));
                }
                *tensor = Tensor::of_floats("an input", tensor.dtype, tensor.shape.clone(), &values)?;
            }
        }
        Some(arguments)
    }
}

fn values_of(tensor: &Tensor) -> Vec<f64> {
    tensor.floats_at(0, tensor.len() as usize).unwrap_or_default()
}
