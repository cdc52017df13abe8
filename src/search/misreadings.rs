//! Proves how a kernel misread its call. Each proof changes the call in one way, and holds only if the reference then
//! gives the whole of the kernel's answer. `causes/proofs` does the same with changes that need no case.

use std::collections::{BTreeSet, HashMap};

use super::lab::Lab;
use super::trial::Trial;
use crate::cases::{Prepared, SizeClass};
use crate::diagnostic::{Result, Verdict};
use crate::formula::Argument;
use crate::judge::{Depth, Outcome};
use crate::operator::{Attribute, Case, Placement};
use crate::rule::Literal;
use crate::tensor::{Tensor, unravel};
use crate::words::{comma_list, output_noun, series};

enum Misreading<'s> {
    StaleResult,
    /// Of the input at this place among the arguments.
    Placement(usize, Ignored),
    Attribute(&'s Attribute, &'s Literal),
    /// Of the size with this name.
    UnmaskedTail(String),
}

#[derive(Clone, Copy)]
enum Ignored {
    Stride { axis: usize },
    Strides,
    Offset,
}

/// A proof must hold in the `witnesses`. It is worded for the small `failure` if it shows there, and names its case
/// unless that `is_smallest`.
pub(super) fn prove(
    lab: &mut Lab,
    (failure, is_smallest): (&Trial, bool),
    witnesses: &[Trial],
) -> Result<Option<String>> {
    let (first, mut padded) = (witnesses.first().unwrap_or(failure), Vec::new());
    let in_words = |lab: &Lab, own: &Misreading| {
        let named = |trial: &Trial| Some(format!("at {}, {}", trial.prepared.call.case, own.shown_by(lab, trial)?));
        (if is_smallest { own.shown_by(lab, failure) } else { named(failure) }).or_else(|| named(witnesses.first()?))
    };
    for own in suspects(lab, first).into_iter().filter(|_| first.prepared.expected.usable_reference().is_some()) {
        let holds = || witnesses.iter().all(|witness| own.shown_by(lab, witness).is_some());
        match &own {
            // The other axes of a witness may be padded too, so this one is also tried alone.
            Misreading::UnmaskedTail(name) => {
                if let Some(words) = in_words(lab, &own)
                    && (holds() || shows_on_a_longer_axis(lab, failure, name)?)
                {
                    padded.push((format!("`{name}`"), words));
                }
            }
            _ if holds()
                && let Some(words) = in_words(lab, &own) =>
            {
                return Ok(Some(words));
            }
            _ => {}
        }
    }
    // A reduction over several axes does not show which of them is padded.
    padded.sort();
    let names = series(padded.iter().map(|own| &own.0), "or");
    Ok(padded.first().map(|(name, words)| words.replacen(&format!("{name} padded"), &format!("{names} padded"), 1)))
}

fn shows_on_a_longer_axis(lab: &mut Lab, failure: &Trial, name: &str) -> Result<bool> {
    const MIN_SIZE: u64 = 3;
    let case = &failure.prepared.call.case;
    let Some(class) = axis_named(lab, case, name).filter(|_| unmasked_tail(lab, failure, name).is_some()) else {
        return Ok(false);
    };
    if class.size >= MIN_SIZE {
        return Ok(true);
    }
    let longer =
        lab.launch(lab.maker.prepare_edit(class.resized(case, lab.maker.accepted_size(&class, MIN_SIZE)), case))?;
    Ok(longer.is_some_and(|trial| lab.fails_alike(&trial) && unmasked_tail(lab, &trial, name).is_some()))
}

fn suspects<'s>(lab: &Lab<'s, '_, '_>, trial: &Trial) -> Vec<Misreading<'s>> {
    let (maker, call) = (lab.maker, &trial.prepared.call);
    let mut all = vec![Misreading::StaleResult];
    for (at, (_, argument)) in call.inputs.iter().enumerate() {
        let strides =
            (0..argument.tensors().first().map_or(0, |own| own.shape.len())).map(|axis| Ignored::Stride { axis });
        all.extend(
            strides.chain([Ignored::Strides, Ignored::Offset]).map(|ignored| Misreading::Placement(at, ignored)),
        );
    }
    // Another choice may only keep a special value from where it does harm.
    for own in maker.signature.attributes.iter().filter(|own| !own.is_dtype() && call.case.conditions.values.is_empty())
    {
        let values = [&own.default].into_iter().chain(own.alternatives().iter().take(4));
        let others = values.filter(|&value| Some(value) != call.case.attribute(&own.name));
        all.extend(others.map(|value| Misreading::Attribute(own, value)));
    }
    let axes = SizeClass::all(&call.case).into_iter().filter(|class| !class.is_argument(&call.case));
    let mut names = Vec::from_iter(axes.take(4).map(|class| maker.size_name(&call.case, &class)));
    names.dedup();
    all.extend(names.into_iter().map(Misreading::UnmaskedTail));
    all
}

impl Misreading<'_> {
    /// The proof in words, if the reference gives the kernel's answer when it misreads this call so.
    fn shown_by(&self, lab: &Lab, trial: &Trial) -> Option<String> {
        let words = match self {
            Self::StaleResult => stale_result(lab, trial),
            Self::Placement(at, ignored) => ignored_placement(lab, trial, *at, *ignored),
            Self::Attribute(attribute, value) => ignored_attribute(lab, trial, attribute, value),
            Self::UnmaskedTail(size) => unmasked_tail(lab, trial, size),
        }?;
        Some(format!("{} is {words}", output_noun(&trial.failed().next()?.name)))
    }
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
    let case = &failure.prepared.call.case;
    let earlier = lab.maker.earlier_case(case)?;
    let words = match case.attributes.iter().find(|own| earlier.attribute(&own.name) != Some(&own.value)) {
        Some(changed) => format!("the reference's with the `{}` of the earlier call", changed.name),
        None => "the right result of the earlier call".to_owned(),
    };
    gives_the_answer(lab, lab.maker.prepare(earlier).ok(), failure).then_some(words)
}

fn ignored_attribute(lab: &Lab, failure: &Trial, attribute: &Attribute, value: &Literal) -> Option<String> {
    let mut other = Case { title: None, ..failure.prepared.call.case.clone() };
    let (name, given) = (&attribute.name, other.attribute(&attribute.name)?.to_text());
    other.set(attribute, value.clone());
    gives_the_answer(lab, lab.maker.prepare(other).ok(), failure)
        .then(|| format!("the reference's with {name}={}, although the call has {name}={given}", value.to_text()))
}

fn ignored_placement(lab: &Lab, failure: &Trial, at: usize, ignored: Ignored) -> Option<String> {
    let call = &failure.prepared.call;
    let (name, Argument::Tensor(tensor)) = call.inputs.get(at)? else { return None };
    let (real, plain) =
        (call.case.placement(call.case.input(name)?, &tensor.shape), Placement::contiguous(&tensor.shape));
    let mut read = real.clone();
    let what = match ignored {
        Ignored::Stride { axis } => {
            read.strides[axis] = *plain.strides.get(axis).filter(|_| tensor.shape[axis] > 1)?;
            format!("its stride on axis {axis} is")
        }
        Ignored::Strides => {
            read.strides = plain.strides;
            "its strides are".to_owned()
        }
        Ignored::Offset => {
            read.offset = 0;
            "its storage offset is".to_owned()
        }
    };
    (!real.is_plain(&tensor.shape) && read != real).then_some(())?;
    let how = match ignored {
        Ignored::Offset => "from offset 0".to_owned(),
        _ => format!("with strides ({})", comma_list(&read.strides)),
    };
    let mut inputs = call.inputs.clone();
    inputs[at].1 = Argument::Tensor(read_as(tensor, (&real, &read), call.case.conditions.around.fill())?);
    gives_the_answer(lab, lab.maker.prepare_with(call, inputs).ok(), failure)
        .then(|| format!("the reference's for `{name}` read {how}, so {what} ignored"))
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

fn axis_named(lab: &Lab, case: &Case, name: &str) -> Option<SizeClass> {
    SizeClass::all(case).into_iter().find(|class| lab.maker.size_name(case, class) == name)
}

/// A masked load gives zeros, and they change a maximum, a softmax or a mean unless they are masked again.
fn unmasked_tail(lab: &Lab, failure: &Trial, name: &str) -> Option<String> {
    let case = &failure.prepared.call.case;
    let class = axis_named(lab, case, name)?;
    let tiles = [class.size.next_power_of_two(), 8, 16, 32, 64, 128, 256, 1024];
    let sizes = BTreeSet::from_iter(tiles.map(|tile| class.size.next_multiple_of(tile.max(1))));
    let fits = |&size: &u64| size > class.size && fits_when_padded(lab, failure, class.resized(case, size)).is_some();
    let mut fitting = sizes.into_iter().filter(fits);
    let size = fitting.next()?;
    let how = match fitting.next() {
        // One zero changes a maximum as much as many do.
        Some(_) => ", so a zero takes part in it: from a place past the end, or as a starting value".to_owned(),
        None => format!(" to {size}, so places past its end take part in it"),
    };
    Some(format!("the reference's with `{name}` padded by zeros{how}"))
}

fn fits_when_padded(lab: &Lab, failure: &Trial, padded: Case) -> Option<()> {
    let (maker, call) = (lab.maker, &failure.prepared.call);
    let lies_in = |inner: &[u64], outer: &[u64]| {
        inner.len() == outer.len() && inner.iter().zip(outer).all(|(own, new)| own <= new)
    };
    let (larger, mut inputs) = (maker.prepare_edit(padded, &call.case)?.call, call.inputs.clone());
    // A size may only say how much of a tensor counts.
    larger.case.shapes().ne(call.case.shapes()).then_some(())?;
    for (tensor, (_, other)) in inputs.iter_mut().flat_map(|(_, own)| own.tensors_mut()).zip(larger.tensors()) {
        *tensor =
            lies_in(&tensor.shape, &other.shape).then(|| tensor.padded_to(maker.context, &other.shape).ok())??;
    }
    let padded = maker.prepare_with(&larger, inputs).ok()?;
    failure.failed().try_for_each(|Outcome { name, .. }| {
        let (given, whole) = (failure.given(name)?, lab.right_output(&padded, name)?);
        let ranges: Vec<_> = given.shape.iter().map(|&size| 0..size).collect();
        let start =
            lies_in(&given.shape, whole.shape()).then(|| whole.tensor().window(maker.context, &ranges).ok())??;
        let truth = lab.right_output(&failure.prepared, name)?;
        let [start, values, truth] =
            [&start, given, truth.tensor()].map(|own| own.floats_at(0, own.len() as usize).ok());
        let (start, values, truth) = (start?, values?, truth?);
        let step = 2.0 * given.dtype.gap(1.0).filter(|_| !given.dtype.is_integer()).map_or(0.0, |gap| gap.max(1e-5));
        // Padding that changes nothing explains nothing.
        let miss = |right: &[f64]| right.iter().zip(&values).map(|(right, own)| (own - right).abs()).sum::<f64>();
        let is_near = start.iter().zip(&values).all(|(right, own)| (own - right).abs() <= step * right.abs());
        (is_near && 4.0 * miss(&start) < miss(&truth)).then_some(())
    })
}
