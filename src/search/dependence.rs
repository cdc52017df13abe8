//! Halves one input element at a time, to find out which ones a wrong element is made from. Where the kernel and the
//! reference differ in that, an index, a bound or a comparison is wrong.

use super::lab::Lab;
use super::steadiness::redrawn;
use super::trial::Trial;
use crate::cases::Prepared;
use crate::diagnostic::Result;
use crate::formula::{Argument, Arguments};
use crate::tensor::{Tensor, offset_of, row_major_strides, unravel};
use crate::words::{bracketed, series};

/// This many elements are tried at each end of an input.
const AT_EACH_END: u64 = 8;
const MAX_REFERENCE_RUNS: usize = 48;
const MAX_NAMED: usize = 3;
const MAX_CALLS: u64 = 10;
const MAX_ELEMENTS: u64 = 1 << 13;
/// A finding is confirmed with this many other values, and this larger change.
const OTHER_DRAWS: usize = 5;
const LARGE_FACTOR: f64 = 8.0;
/// A value that moves by less than this share may only have been rounded in another way.
const MIN_CHANGE: f64 = 1.0 / 16.0;

/// The place of an input among the arguments, and a position in it.
type Element = (usize, u64);

/// One wrong element of an output.
struct Target<'t, 'a> {
    failure: &'t Trial<'a>,
    output: &'t str,
    position: u64,
}

fn has_moved(before: f64, after: f64) -> bool {
    (before - after).abs() > MIN_CHANGE * before.abs().max(after.abs())
}

/// Scaling keeps the sign of a float, and would spoil any other rule that an input follows.
fn is_free(lab: &Lab, (name, argument): &(String, Argument)) -> bool {
    matches!(argument, Argument::Tensor(tensor) if tensor.dtype.is_real_float())
        && lab.maker.signature.input(name).is_some_and(|own| !own.domain.is_fixed && own.domain.rows.is_none())
}

impl<'a> Target<'_, 'a> {
    fn halved(&self, lab: &Lab<'_, '_, 'a>, elements: &[Element]) -> Option<Prepared<'a>> {
        self.scaled(lab, self.failure.prepared.call.inputs.clone(), elements, 0.5)
    }

    fn scaled(
        &self,
        lab: &Lab<'_, '_, 'a>,
        mut inputs: Arguments<'static>,
        elements: &[Element],
        factor: f64,
    ) -> Option<Prepared<'a>> {
        for of_one in elements.chunk_by(|left, right| left.0 == right.0) {
            let (name, Argument::Tensor(tensor)) = &mut inputs[of_one[0].0] else { return None };
            let mut values = tensor.floats_at(0, tensor.len() as usize).ok()?;
            of_one.iter().for_each(|&(_, position)| values[position as usize] *= factor);
            *tensor = Tensor::of_floats(name, tensor.dtype, tensor.shape.clone(), &values)?;
        }
        lab.maker.prepare_with(&self.failure.prepared.call, inputs).ok()
    }

    /// The failing inputs, and then the same with other floats. Indices, lengths and masks stay.
    fn draws(&self, lab: &Lab) -> Vec<Arguments<'static>> {
        let call = &self.failure.prepared.call;
        let with_other_floats = |draw| {
            let other = lab.maker.prepare(redrawn(&call.case, draw)).ok()?.call;
            let mut inputs = other.has_shapes_of(call).then_some(other.inputs)?;
            let kept = inputs.iter_mut().zip(&call.inputs).filter(|(_, own)| !is_free(lab, own));
            kept.for_each(|(new, own)| new.clone_from(own));
            Some(inputs)
        };
        [call.inputs.clone()].into_iter().chain((0..OTHER_DRAWS).filter_map(with_other_floats)).collect()
    }

    /// Whether the reference does without this element on any values. A ReLU or a maximum does so only on some.
    fn is_never_used(&self, lab: &Lab<'_, '_, 'a>, draws: &[Arguments<'static>], element: Element) -> bool {
        draws.iter().all(|inputs| {
            let right = |factor| self.right_value(lab, &self.scaled(lab, inputs.clone(), &[element], factor)?);
            right(1.0) == right(LARGE_FACTOR)
        })
    }

    /// The same for the kernel. One that rounds coarsely ignores only a small change.
    fn are_never_read(
        &self,
        lab: &mut Lab<'_, '_, 'a>,
        draws: &[Arguments<'static>],
        elements: &[Element],
    ) -> Result<bool> {
        for inputs in draws.iter().take(2) {
            let mut given = |factor| {
                Result::<_>::Ok(
                    lab.launch(self.scaled(lab, inputs.clone(), elements, factor))?
                        .and_then(|trial| self.given_value(&trial)),
                )
            };
            if given(1.0)? != given(LARGE_FACTOR)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn right_value(&self, lab: &Lab, prepared: &Prepared) -> Option<f64> {
        self.value_in(lab.right_output(prepared, self.output)?.tensor())
    }

    fn given_value(&self, trial: &Trial) -> Option<f64> {
        self.value_in(trial.given(self.output)?)
    }

    fn value_in(&self, tensor: &Tensor) -> Option<f64> {
        (self.position < tensor.len())
            .then(|| tensor.floats_at(self.position, 1).ok()?.pop())?
            .filter(|own| own.is_finite())
    }

    fn given_with(&self, lab: &mut Lab<'_, '_, 'a>, halved: &[Element]) -> Result<Option<f64>> {
        Ok(lab.launch(self.halved(lab, halved))?.and_then(|trial| self.given_value(&trial)))
    }

    fn candidates(&self, lab: &Lab) -> Vec<Element> {
        let mut all = Vec::new();
        for (at, (_, argument)) in
            self.failure.prepared.call.inputs.iter().enumerate().filter(|own| is_free(lab, own.1))
        {
            let length = argument.tensors()[0].len();
            let head = length.min(AT_EACH_END);
            let positions = (0..head).chain(length.saturating_sub(AT_EACH_END).max(head)..length);
            all.extend(positions.rev().map(|position| (at, position)));
        }
        all.truncate(MAX_REFERENCE_RUNS);
        all
    }

    /// The first of the `unused` elements that moves the kernel's value.
    fn needless(&self, lab: &mut Lab<'_, '_, 'a>, given: f64, mut unused: &[Element]) -> Result<Option<Element>> {
        let mut moves =
            |some: &[Element]| Result::<_>::Ok(self.given_with(lab, some)?.is_some_and(|own| has_moved(given, own)));
        if unused.is_empty() || !moves(unused)? {
            return Ok(None);
        }
        let mut is_shown = true;
        while unused.len() > 1 {
            let (first, second) = unused.split_at(unused.len() / 2);
            is_shown = moves(first)?;
            unused = if is_shown { first } else { second };
        }
        Ok((is_shown || moves(unused)?).then(|| unused[0]))
    }

    fn words(&self, (at, position): Element) -> String {
        let (name, argument) = &self.failure.prepared.call.inputs[at];
        element_name(name, &unravel(position, &argument.tensors()[0].shape))
    }
}

fn element_name(tensor: &str, index: &[u64]) -> String {
    format!("`{tensor}{}`", if index.is_empty() { String::new() } else { bracketed(index) })
}

/// Names an element that the worst one ignores and should use, one that it uses and should ignore, or both.
pub(super) fn wrong_dependence<'a>(lab: &mut Lab<'_, '_, 'a>, failure: &Trial<'a>) -> Result<Option<String>> {
    let call = &failure.prepared.call;
    let failed = failure.failed().next();
    let is_plain = call.case.elements() <= MAX_ELEMENTS && call.case.conditions.layouts.is_empty();
    let found = failed.filter(|_| is_plain).and_then(|outcome| {
        let index = &outcome.details.statistics.worst.first()?.index;
        let output = lab.right_output(&failure.prepared, &outcome.name)?;
        // An index or a rounded integer stays as it is under most changes.
        output.dtype.is_real_float().then_some(())?;
        let target =
            Target { failure, output: &outcome.name, position: offset_of(index, &row_major_strides(output.shape())) };
        Some((target.right_value(lab, &failure.prepared)?, target.given_value(failure)?, index, target))
    });
    let Some((right, given, index, target)) = found else { return Ok(None) };

    let (mut used, mut unused) = (Vec::new(), Vec::new());
    for element in target.candidates(lab) {
        match target.halved(lab, &[element]).and_then(|prepared| target.right_value(lab, &prepared)) {
            Some(value) if value == right => unused.push(element),
            // The change must show beside the kernel's value too, which may be far larger.
            Some(value) if has_moved(right, value) && has_moved(given, given + value - right) => used.push(element),
            _ => {}
        }
    }
    lab.max_launches = lab.launches + MAX_CALLS;
    let (needless, mut ignored) = (target.needless(lab, given, &unused)?, Vec::new());
    for element in used {
        ignored.extend((target.given_with(lab, &[element])? == Some(given)).then_some(element));
    }
    lab.max_launches = u64::MAX;

    ignored.truncate(MAX_NAMED);
    ignored.sort_unstable();
    let draws = if needless.is_some() || !ignored.is_empty() { target.draws(lab) } else { Vec::new() };
    let needless = needless.filter(|&own| target.is_never_used(lab, &draws, own));
    if !ignored.is_empty() && !target.are_never_read(lab, &draws, &ignored)? {
        ignored.clear();
    }
    // A reference may use an element only at these values, as a maximum does.
    let wrong = format!("on these inputs, {}", element_name(target.output, index));
    let ignored = (!ignored.is_empty()).then(|| series(ignored.iter().map(|&own| target.words(own)), "and"));
    Ok(match (ignored, needless.map(|own| target.words(own))) {
        (Some(ignored), Some(needless)) => {
            Some(format!("{wrong} should change with {ignored}, and changes with {needless} instead"))
        }
        (Some(ignored), None) => Some(format!("{wrong} should change with {ignored}, and does not")),
        (None, Some(needless)) => Some(format!("{wrong} changes with {needless}, and should not")),
        (None, None) => None,
    })
}
