//! Runs a reference under random rounding, for the bound that `derived` judges an output by.

use std::sync::{Arc, PoisonError};

use super::{Reference, output_in};
use crate::context::Context;
use crate::diagnostic::Result;
use crate::dtype::{Dtype, Scalar};
use crate::formula::{Arguments, Computed, ErrorKind, Evaluation, Limits};
use crate::rounding::{Assessment, Bound, RoundingModel, Sample, Values, assess};
use crate::spec::OutputId;
use crate::tensor::{Mosaic, Tensor};

/// Samples are kept for the other outputs of the call, up to this many elements in all.
const MAX_KEPT_ELEMENTS: usize = 1 << 23;
const MAX_KEPT_SAMPLES: usize = 64;

impl Reference {
    /// `actual` has the result's shape, and can be read at random.
    pub(crate) fn bound(
        &self,
        context: &Context,
        id: OutputId,
        (model, is_hasty): (RoundingModel, bool),
        actual: &Tensor,
    ) -> Result<Bound> {
        let model = RoundingModel { is_extreme: self.leeway.is_extreme, ..model };
        let (truth, exact) = (self.output(context, id)?.values, self.exact(context)?);
        let values_in = |evaluation: &Evaluation| output_in(evaluation, id).map(|computed| computed.values.clone());
        let tiling = &exact.tiling;
        if tiling.is_whole() {
            return assess((model, is_hasty), &truth, actual, |sample| {
                Ok(self.kept_sample(context, sample)?.and_then(|own| values_in(&own)))
            });
        }
        let is_wanted =
            |result: &Computed| output_in(&exact.evaluation, id).is_some_and(|own| std::ptr::eq(own, result));
        let number = exact.evaluation.results().position(is_wanted).unwrap_or(0);
        let golden = Mosaic::new(Computed::LABEL, truth.tensor.dtype, actual.shape.clone())?;
        let allowance = Mosaic::new("the derived bound", Dtype::Float64, actual.shape.clone())?;
        let mut assessment = Assessment::default();
        for tile in 0..tiling.count() {
            let (place, arguments) =
                (tiling.place(tile, number, &actual.shape), tiling.arguments(context, self, tile)?);
            let run = |sample| {
                let evaluation = self.sample(context, Some(&arguments), tiling.limits(self.limits), sample)?;
                Ok(evaluation.and_then(|own| values_in(&own)))
            };
            // The keys that indices were chosen by are too large to keep, so those are worked out again.
            let again = truth.tensor.dtype.is_integer().then(|| run(None)).transpose()?.flatten();
            let truth = again.unwrap_or(Values { tensor: truth.tensor.window(context, &place)?, ..truth.clone() });
            let part = assess((model, is_hasty), &truth, &actual.window(context, &place)?, |sample| run(Some(sample)))?;
            golden.put(&place, &part.golden)?;
            allowance.put(&place, &part.allowance)?;
            assessment = assessment.merge(part.assessment);
        }
        Ok(Bound { golden: golden.finish()?, allowance: allowance.finish()?, assessment })
    }

    /// `None` if rounding makes the reference fail, as when it moves an index out of range.
    fn sample(
        &self,
        context: &Context,
        arguments: Option<&Arguments<'static>>,
        limits: Limits,
        sample: Option<Sample>,
    ) -> Result<Option<Arc<Evaluation>>> {
        match self.run(context, arguments, limits, sample) {
            Ok(evaluation) => Ok(Some(Arc::new(evaluation))),
            Err(error) if error.kind == ErrorKind::Invalid => Ok(None),
            Err(error) => Err(self.error(error)),
        }
    }

    /// Any change from one call of a function to the next would be taken for rounding.
    pub(crate) fn require_same_again(&self, context: &Context) -> Result<()> {
        let (first, again) = (self.evaluate(context)?, self.sample(context, None, self.limits, None)?);
        let is_same = |(first, again): (&Computed, &Computed)| {
            let slack = 1e-10 * first.typical_magnitude();
            let is_near = |(a, b): (Scalar, Scalar)| a.same_value(b) || (a.to_f64() - b.to_f64()).abs() <= slack;
            first.iter().zip(again.iter()).all(is_near)
        };
        if again.is_some_and(|again| first.results().zip(again.results()).all(is_same)) {
            return Ok(());
        }
        let fix = "let it depend on its inputs alone; if it fills a cache, call it once before the comparison";
        Err(self.refusal("the reference gives another result when it is called again".to_owned(), fix.to_owned()))
    }

    fn kept_sample(&self, context: &Context, sample: Sample) -> Result<Option<Arc<Evaluation>>> {
        let kept = || self.known.samples.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, evaluation)) = kept().iter().find(|(known, _)| *known == sample) {
            return Ok(Some(evaluation.clone()));
        }
        // Among generated cases, the first has shown that for all.
        if kept().is_empty() && sample.is_first() && self.formula().is_none() && !self.leeway.is_on && !self.is_changed
        {
            self.require_same_again(context)?;
        }
        let evaluation = self.sample(context, None, self.limits, Some(sample))?;
        let count = kept().len() + 1;
        let has_room =
            |own: &Arc<Evaluation>| count * own.results().map(Computed::len).sum::<usize>() <= MAX_KEPT_ELEMENTS;
        if count <= MAX_KEPT_SAMPLES {
            kept().extend(evaluation.clone().filter(has_room).map(|evaluation| (sample, evaluation)));
        }
        Ok(evaluation)
    }
}
