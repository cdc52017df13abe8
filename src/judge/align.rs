//! Lays an output and its golden over each other, and marks out the region to compare.

use std::sync::Arc;

use super::Operands;
use crate::compare::{Padding, Pair};
use crate::context::Context;
use crate::diagnostic::{Error, Reason, Result, Warning, WarningCode};
use crate::tensor::{Region, Tensor};
use crate::words::bracketed;

/// Each field is the flag of `compare` with that name.
#[derive(Clone, Default)]
pub(crate) struct Alignment {
    pub flatten: bool,
    pub prefix: bool,
    pub lengths: Option<Arc<[u64]>>,
    pub padding: Padding,
}

impl Alignment {
    pub(super) fn has_unused_padding(&self, operands: &Operands) -> bool {
        let has_region =
            self.prefix || self.lengths.is_some() || operands.mask.is_some() || operands.golden.tensor.is_ragged();
        self.padding != Padding::Ignore && (!has_region || operands.actual.tensor.is_ragged())
    }

    /// Finds a mask with fewer axes that would also fit the first axes, as `[1, S]` does on `[1, S, S]`. One of a single
    /// axis is nearly always meant for the last, so that is only a warning.
    pub(super) fn ambiguous_mask(&self, operands: &Operands) -> Result<Option<Warning>> {
        let shape = self.region_shape(&operands.actual.tensor, &operands.golden.tensor);
        let Some(mask) = operands.mask.as_ref().filter(|mask| mask.shape.len() <= shape.len()) else { return Ok(None) };
        let ones = vec![1; shape.len() - mask.shape.len()];
        let (first, last) = ([&mask.shape[..], &ones].concat(), [&ones[..], &mask.shape].concat());
        if first == last || !first.iter().zip(shape).all(|(&own, &size)| own == 1 || own == size) {
            return Ok(None);
        }
        let (own, shape, first, last) = (bracketed(&mask.shape), bracketed(shape), bracketed(first), bracketed(last));
        if mask.shape.len() > 1 {
            return Err(Error::in_file(
                Reason::BadUsage,
                mask.label(),
                format!("is {own}, which fits {shape} in two ways"),
            )
            .with_fix(format!("reshape it to {first} or to {last}")));
        }
        let message = format!(
            "the mask {own} fits {shape} in two ways, and was read as {last}; reshape it to that, or to {first}"
        );
        Ok(Some(Warning::new(WarningCode::AmbiguousMask, message)))
    }

    /// The shape that lengths and a mask are laid over.
    pub(crate) fn region_shape<'t>(&self, actual: &'t Tensor, golden: &'t Tensor) -> &'t [u64] {
        // Under --flatten a flat buffer has no rows, and its golden does.
        let is_flat_buffer = self.flatten && actual.shape.len() <= 1 && golden.len() == actual.len();
        if actual.is_ragged() || is_flat_buffer { &golden.shape } else { &actual.shape }
    }
}

/// How two shapes differ, and the flag that would get past it.
pub(super) struct ShapeDifference {
    pub fact: String,
    /// A switch such as `flatten`, and what it would do.
    pub advice: Option<(&'static str, &'static str)>,
}

/// The pair, or how the shapes differ.
pub(super) fn align<'a>(
    context: &'a Context,
    operands: &Operands<'a>,
    alignment: &Alignment,
) -> Result<Result<Pair<'a>, ShapeDifference>> {
    let (mut actual, mut golden) = (operands.actual.tensor.clone(), operands.golden.tensor.clone());
    // Lists can be ragged, so their extra items are padding only if an option says that there is some.
    let is_padded = alignment.prefix || alignment.lengths.is_some() || alignment.padding != Padding::Ignore;
    if operands.actual.notation.is_lists && golden.is_ragged() && !actual.is_ragged() && !is_padded {
        let fact = "the golden's lists differ in length, and the output's do not".to_owned();
        return Ok(Err(ShapeDifference { fact, advice: Some(("prefix", "take the extra items for padding")) }));
    }
    if let Some(difference) = shape_difference(&actual, &golden, alignment) {
        return Ok(Err(difference));
    }
    let golden_shape = golden.shape.clone();
    if actual.is_ragged() {
        actual = actual.padded_to(context, &golden.shape)?;
    } else if golden.is_ragged() || alignment.prefix && !alignment.flatten {
        golden = golden.padded_to(context, &actual.shape)?;
    } else if golden.len() < actual.len() {
        golden = golden.flattened(context)?.padded_to(context, &[actual.len()])?;
    }

    let mut pair = Pair::new(context, actual, golden);
    pair.region.restrict_to_elements_of(&pair.golden);
    let shape = alignment.region_shape(&operands.actual.tensor, &operands.golden.tensor);
    if let Some(lengths) = &alignment.lengths {
        if !alignment.flatten && golden_shape != *shape {
            Region::default().restrict_to_lengths(lengths, &golden_shape)?;
        }
        pair.region.restrict_to_lengths(lengths, shape)?;
        if let Some(row) = pair.golden.first_row_shorter_than(lengths) {
            let predicate = format!("has fewer than {} items in row {row}, which the lengths ask for", lengths[row]);
            return Err(Error::in_file(Reason::BadUsage, pair.golden.label(), predicate)
                .with_fix("correct the lengths, or leave them out"));
        }
    }
    if let Some(mask) = &operands.mask {
        pair.region.restrict_to_mask(context, mask, shape)?;
    }
    if let Padding::Exactly(number) = alignment.padding
        && pair.actual.dtype.encode(number, &mut Vec::new()).is_none()
    {
        return Err(Error::usage(format!("{} cannot hold the padding {number}", pair.actual.dtype))
            .with_fix("give a value of that dtype"));
    }
    if !pair.actual.is_ragged() {
        pair.padding = alignment.padding;
    }
    Ok(Ok(pair))
}

fn shape_difference(actual: &Tensor, golden: &Tensor, alignment: &Alignment) -> Option<ShapeDifference> {
    let (ours, theirs) = (&actual.shape, &golden.shape);
    let covers = ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(ours, theirs)| ours >= theirs);
    if actual.is_ragged() {
        let fits = match &alignment.lengths {
            _ if golden.is_ragged() => actual.has_lists_of(golden),
            Some(lengths) => actual.has_lengths(lengths, theirs) && ours[0] == theirs[0],
            None => {
                let fact =
                    "the output is ragged and the golden is not, and no lengths say what it should hold".to_owned();
                return Some(ShapeDifference { fact, advice: None });
            }
        };
        let fact = || "the output's lists do not have the expected lengths".to_owned();
        return (!fits).then(|| ShapeDifference { fact: fact(), advice: None });
    }
    let (fits, remark, advice) = match (alignment.flatten, alignment.prefix) {
        _ if golden.is_ragged() => (covers && (alignment.prefix || ours[0] == theirs[0]), " once padded", None),
        (true, true) => (actual.len() >= golden.len(), ", which has more elements", None),
        (true, false) => (actual.len() == golden.len(), ", with another number of elements", None),
        (false, true) => (covers, ", which does not fit inside it", None),
        _ if actual.len() == golden.len() => (ours == theirs, "", Some(("flatten", "compare them in row-major order"))),
        _ => (false, "", covers.then_some(("prefix", "compare the part that the golden covers"))),
    };
    let fact = || format!("the output is {} and the golden {}{remark}", bracketed(ours), bracketed(theirs));
    (!fits).then(|| ShapeDifference { fact: fact(), advice })
}

/// Gives a third party's result the output's layout.
pub(super) fn align_third_party<'a>(
    theirs: Tensor<'a>,
    pair: &Pair,
    golden: &Tensor,
    alignment: &Alignment,
) -> Result<Tensor<'a>> {
    let ours = &pair.actual;
    if !theirs.is_ragged() && (theirs.shape == ours.shape || alignment.flatten && theirs.len() == ours.len()) {
        return Ok(theirs);
    }
    if theirs.shape == golden.shape
        && theirs.has_lists_of(golden)
        && theirs.shape.len() == ours.shape.len()
        && !alignment.flatten
    {
        return theirs.padded_to(pair.context, &ours.shape);
    }
    let predicate = format!("is {}, so it is no third party for {}", bracketed(&theirs.shape), bracketed(&ours.shape));
    Err(Error::in_file(Reason::ThirdPartyMissing, theirs.label(), predicate)
        .with_fix("give its result for the same inputs"))
}
