//! Proves how a kernel misread its call. Each proof changes the call in one way, and holds only if the reference then
//! gives the whole of the kernel's answer. `causes/proofs` does the same with changes that need no case.

use std::collections::HashMap;

use super::lab::Lab;
use super::trial::Trial;
use crate::cases::{Prepared, SizeClass};
use crate::diagnostic::{Reason, Result, Verdict};
use crate::formula::Argument;
use crate::judge::{Depth, Outcome};
use crate::operator::{Answer, Case, Placement};
use crate::tensor::{Tensor, unravel};
use crate::words::{comma_list, output_noun, series};

/// One element may agree by chance.
pub(super) fn has_enough_elements(failure: &Trial) -> bool {
    failure.outcomes.each.iter().map(|own| own.details.statistics.compared).sum::<u64>() > 1
}

/// `larger` is another failing case with the same choices.
pub(super) fn prove(lab: &mut Lab, failure: &Trial, larger: Option<&Case>) -> Result<Option<String>> {
    let has_reference = failure.prepared.expected.usable_reference().is_some();
    if !(lab.reason == Some(Reason::ToleranceExceeded) && has_enough_elements(failure) && has_reference) {
        return Ok(None);
    }
    if let Some(proof) = stale_result(lab, failure).or_else(|| ignored_strides(lab, failure)) {
        return Ok(Some(proof));
    }
    let mut proof = ignored_attribute(lab, failure);
    // In a small case many values of an attribute do the same, as every window does that is longer than the row.
    if let Some(larger) = larger.filter(|_| proof.is_some())
        && let Some(larger) = lab.again(larger)?.filter(|trial| lab.fails_alike(trial))
    {
        proof.take_if(|proof| ignored_attribute(lab, &larger).as_ref() != Some(proof));
    }
    Ok(proof.or_else(|| unmasked_tail(lab, failure)))
}

fn failed_output(failure: &Trial) -> String {
    let failed = failure.outcomes.each.iter().find(|own| own.verdict() == Verdict::Fail);
    output_noun(failed.map_or("", |own| &own.name))
}

fn gives_the_answer(lab: &Lab, changed: Option<Prepared>, failure: &Trial) -> bool {
    let judge = |own: Prepared| own.expected.judge(lab.maker.context, &failure.launch.answer, Depth::Hasty, false);
    // An answer of NaN fits any reference that gives NaN.
    let has_numbers =
        |own: &Outcome| own.details.statistics.nonfinite_counts.actual_nan < own.details.statistics.compared;
    changed
        .map(judge)
        .is_some_and(|outcomes| outcomes.verdict() == Verdict::Pass && outcomes.each.iter().any(has_numbers))
}

fn stale_result(lab: &Lab, failure: &Trial) -> Option<String> {
    let earlier = lab.maker.earlier_case(&failure.prepared.call.case)?;
    let words =
        match failure.prepared.call.case.attributes.iter().find(|own| earlier.attribute(&own.name) != Some(&own.value))
        {
            Some(changed) => format!("the output is the reference's with the `{}` of the earlier call", changed.name),
            None => "the output is the right result of the earlier call".to_owned(),
        };
    gives_the_answer(lab, lab.maker.prepare(earlier).ok(), failure).then_some(words)
}

fn ignored_attribute(lab: &Lab, failure: &Trial) -> Option<String> {
    let call = &failure.prepared.call;
    // Another choice may only keep a special value from where it does harm.
    call.case.conditions.values.is_empty().then_some(())?;
    let mut others = lab.maker.signature.attributes.iter().filter(|own| !own.is_dtype()).flat_map(|own| {
        let values = [&own.default].into_iter().chain(own.alternatives().iter().take(4));
        values.filter(|&value| Some(value) != call.case.attribute(&own.name)).map(move |value| (own, value))
    });
    let (attribute, value) = others.find(|&(attribute, value)| {
        let mut other = Case { title: None, ..call.case.clone() };
        other.set(attribute, value.clone());
        gives_the_answer(lab, lab.maker.prepare(other).ok(), failure)
    })?;
    let (name, given) = (&attribute.name, call.case.attribute(&attribute.name)?.to_text());
    let (output, value) = (failed_output(failure), value.to_text());
    Some(format!("{output} is the reference's with {name}={value}, as if {name}={given} had no effect"))
}

fn ignored_strides(lab: &Lab, failure: &Trial) -> Option<String> {
    let call = &failure.prepared.call;
    call.inputs.iter().enumerate().find_map(|(at, (name, argument))| {
        let Argument::Tensor(tensor) = argument else { return None };
        let (real, plain) =
            (call.case.placement(call.case.input(name)?, &tensor.shape), Placement::contiguous(&tensor.shape));
        let long_axes = || (0..tensor.shape.len()).filter(|&axis| tensor.shape[axis] > 1);
        let one_axis = long_axes().filter(|&axis| real.strides[axis] != plain.strides[axis]).map(|axis| {
            let mut read = real.clone();
            read.strides[axis] = plain.strides[axis];
            (read, format!("its stride on axis {axis} is"))
        });
        let guesses = one_axis.chain([
            (Placement { offset: real.offset, ..plain.clone() }, "its strides are".to_owned()),
            (Placement { offset: 0, ..real.clone() }, "its storage offset is".to_owned()),
        ]);
        guesses.filter(|(read, _)| !real.is_plain(&tensor.shape) && *read != real).find_map(|(read, what)| {
            let mut inputs = call.inputs.clone();
            inputs[at].1 = Argument::Tensor(read_as(tensor, (&real, &read), call.case.conditions.around.fill())?);
            let how = if read.offset == real.offset {
                format!("with strides ({})", comma_list(&read.strides))
            } else {
                "from offset 0".to_owned()
            };
            gives_the_answer(lab, lab.maker.prepare_with(call, inputs).ok(), failure).then(|| {
                format!("{} is the reference's for `{name}` read {how}, so {what} ignored", failed_output(failure))
            })
        })
    })
}

/// What a kernel finds if it reads a tensor that lies at `real` as if it lay at `read`.
fn read_as(
    tensor: &Tensor,
    (real, read): (&Placement, &Placement),
    (float_byte, integer): (u8, i8),
) -> Option<Tensor<'static>> {
    let (width, bytes) = (tensor.dtype.width(), tensor.bytes_at(0, tensor.len() as usize).ok()?);
    let address = |placed: &Placement, at| {
        placed.offset
            + unravel(at, &tensor.shape).iter().zip(&placed.strides).map(|(index, stride)| index * stride).sum::<u64>()
    };
    let stored: HashMap<u64, &[u8]> = (0..).map(|at| address(real, at)).zip(bytes.chunks(width)).collect();
    let poison = if tensor.dtype.is_integer() { i128::from(integer).to_le_bytes() } else { [float_byte; 16] };
    let found = (0..tensor.len()).flat_map(|at| stored.get(&address(read, at)).copied().unwrap_or(&poison[..width]));
    Some(Tensor::from_bytes("an input", tensor.dtype, tensor.shape.clone(), found.copied().collect::<Vec<_>>()))
}

/// A masked load gives zeros, and they change a maximum, a softmax or a mean unless they are masked again.
fn unmasked_tail(lab: &Lab, failure: &Trial) -> Option<String> {
    let (maker, call, Answer::Outputs(answer)) = (lab.maker, &failure.prepared.call, &failure.launch.answer) else {
        return None;
    };
    let padded_sizes = |class: SizeClass| {
        let mut sizes = Vec::from_iter(
            [class.size.next_power_of_two()]
                .into_iter()
                .chain([8, 16, 32, 64, 128, 256, 1024].map(|tile| class.size.next_multiple_of(tile))),
        );
        sizes.dedup();
        sizes
            .into_iter()
            .filter(|&size| size > class.size)
            .map(|size| (class.resized(&call.case, size), maker.size_name(&call.case, &class), size))
            .collect::<Vec<_>>()
    };
    let candidates: Vec<_> = SizeClass::all(&call.case).into_iter().take(4).flat_map(padded_sizes).collect();
    let fits = |(edited, ..): &&(Case, String, u64)| {
        let matches = || {
            let larger = maker.prepare_edit(edited.clone(), &call.case)?.call;
            let mut inputs = call.inputs.clone();
            for (tensor, (_, other)) in inputs.iter_mut().flat_map(|(_, own)| own.tensors_mut()).zip(larger.tensors()) {
                let fits = tensor.shape.len() == other.shape.len()
                    && tensor.shape.iter().zip(&other.shape).all(|(own, new)| own <= new);
                *tensor = fits.then(|| tensor.padded_to(maker.context, &other.shape).ok())??;
            }
            let padded = maker.prepare_with(&larger, inputs).ok()?;
            let reference = padded.expected.usable_reference()?;
            let mut failed = failure.outcomes.each.iter().filter(|own| own.verdict() == Verdict::Fail);
            failed.try_for_each(|outcome| {
                let given =
                    answer.entries.iter().find(|entry| entry.name.as_str() == outcome.name)?.tensor_in_memory()?;
                let whole = reference.output(maker.context, reference.id_of(&outcome.name)?).ok()?;
                let fits = whole.shape().len() == given.shape.len()
                    && whole.shape().iter().zip(&given.shape).all(|(new, own)| own <= new);
                let ranges: Vec<_> = given.shape.iter().map(|&size| 0..size).collect();
                let start = fits.then(|| whole.tensor().window(maker.context, &ranges).ok())??;
                let [start, values] = [&start, given].map(|own| own.floats_at(0, given.len() as usize).ok());
                let step =
                    2.0 * given.dtype.gap(1.0).filter(|_| !given.dtype.is_integer()).map_or(0.0, |gap| gap.max(1e-5));
                let own = failure.prepared.expected.usable_reference()?;
                let truth = own.output(maker.context, own.id_of(&outcome.name)?).ok()?;
                let (start, values, truth) = (start?, values?, truth.tensor().floats_at(0, truth.len()).ok()?);
                // Padding that changes nothing explains nothing.
                let miss =
                    |right: &[f64]| right.iter().zip(&values).map(|(right, own)| (own - right).abs()).sum::<f64>();
                let is_near = start.iter().zip(&values).all(|(right, own)| (own - right).abs() <= step * right.abs());
                (is_near && 4.0 * miss(&start) < miss(&truth)).then_some(())
            })
        };
        matches().is_some()
    };
    let first = candidates.iter().position(|own| fits(&own))?;
    // A reduction over several axes does not show which of them is padded.
    let size = candidates[first].2;
    let others =
        candidates[first + 1..].iter().filter(|own| own.2 == size && own.1 != candidates[first].1).filter(fits);
    let names = series([&candidates[first]].into_iter().chain(others).map(|own| format!("`{}`", own.1)), "or");
    let output = failed_output(failure);
    Some(format!(
        "{output} is the reference's with {names} padded by zeros to {size}, so places past its end take part in it"
    ))
}
