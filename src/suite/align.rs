//! Lays an output and its golden over each other, and marks out the region to compare.

use std::path::{Path, PathBuf};

use super::infer::{Draft, Told};
use crate::compare::{Padding, Pair};
use crate::diagnostic::{Error, Reason, Result};
use crate::dtype::Scalar;
use crate::tensor::{Entry, Region, Tensor};
use crate::words::{bracketed, counted};

#[derive(Clone, Default)]
pub(super) struct Layout {
    pub flatten: bool,
    pub prefix: bool,
    pub lengths: Option<Vec<u64>>,
    /// Where a case keeps its lengths, so that the file is not taken for a golden.
    pub lengths_file: Option<PathBuf>,
    pub mask: Option<PathBuf>,
    pub padding: Padding,
}

impl Layout {
    pub(super) fn has_idle_padding(&self, pair: &Pair) -> bool {
        let has_region = self.prefix || self.lengths.is_some() || self.mask.is_some() || pair.golden.is_ragged();
        self.padding != Padding::Ignore && (!has_region || pair.actual.is_ragged())
    }
}

/// How two shapes differ, and the flag that would get past it.
pub(super) struct Difference {
    pub fact: String,
    pub advice: Option<&'static str>,
}

/// The pair, or how the shapes differ.
pub(super) fn align<'a>(
    actual: &Tensor<'a>,
    golden: &Tensor<'a>,
    layout: &Layout,
) -> Result<Result<Pair<'a>, Difference>> {
    let (mut actual, mut golden) = (actual.clone(), golden.clone());
    if let Some(difference) = shape_difference(&actual, &golden, layout) {
        return Ok(Err(difference));
    }
    let golden_shape = golden.shape.clone();
    if actual.is_ragged() {
        actual = actual.padded_to(&golden.shape)?;
    } else if golden.is_ragged() || layout.prefix && !layout.flatten {
        golden = golden.padded_to(&actual.shape)?;
    } else if golden.len() < actual.len() {
        golden = golden.flattened()?.padded_to(&[actual.len()])?;
    }

    let mut pair = Pair::new(actual, golden);
    pair.region.keep_to_elements_of(&pair.golden);
    // Under --flatten a flat buffer has no rows, and its golden does.
    let has_rows = |tensor: &Tensor| tensor.shape.len() > 1 || !layout.flatten;
    let shape = if has_rows(&pair.actual) { &pair.actual.shape } else { &pair.golden.shape };
    if let Some(lengths) = &layout.lengths {
        if !layout.flatten && golden_shape != *shape {
            Region::default().keep_to_lengths(lengths, &golden_shape)?;
        }
        pair.region.keep_to_lengths(lengths, shape)?;
        if let Some(row) = pair.golden.first_row_shorter_than(lengths) {
            let predicate = format!("has fewer than {} items in row {row}, which the lengths ask for", lengths[row]);
            return Err(Error::in_file(Reason::BadUsage, pair.golden.label(), predicate)
                .with_fix("correct the lengths, or leave them out"));
        }
    }
    if let Some(path) = &layout.mask {
        pair.region.keep_to_mask(&open_alone(path, shape)?, shape)?;
    }
    if let Padding::Exactly(number) = layout.padding
        && pair.actual.dtype.encode(number, &mut Vec::new()).is_none()
    {
        return Err(Error::usage(format!("{} cannot hold the padding {number}", pair.actual.dtype))
            .with_fix("give a value of that dtype"));
    }
    if !pair.actual.is_ragged() {
        pair.padding = layout.padding;
    }
    Ok(Ok(pair))
}

fn shape_difference(actual: &Tensor, golden: &Tensor, layout: &Layout) -> Option<Difference> {
    let (ours, theirs) = (&actual.shape, &golden.shape);
    let covers = ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(ours, theirs)| ours >= theirs);
    if actual.is_ragged() {
        let fits = match &layout.lengths {
            _ if golden.is_ragged() => actual.has_lists_of(golden),
            Some(lengths) => actual.has_lengths(lengths, theirs) && ours[0] == theirs[0],
            None => {
                let fact = "the output is ragged and the golden is not".to_owned();
                return Some(Difference { fact, advice: Some("--lengths says what it should hold") });
            }
        };
        let fact = || "the output's lists do not have the expected lengths".to_owned();
        return (!fits).then(|| Difference { fact: fact(), advice: None });
    }
    let (fits, remark, advice) = match (layout.flatten, layout.prefix) {
        _ if golden.is_ragged() => (covers && (layout.prefix || ours[0] == theirs[0]), " once padded", None),
        (true, true) => (actual.len() >= golden.len(), ", which has more elements", None),
        (true, false) => (actual.len() == golden.len(), ", with another number of elements", None),
        (false, true) => (covers, ", which does not fit inside it", None),
        _ if actual.len() == golden.len() => {
            (ours == theirs, "", Some("--flatten would compare them in row-major order"))
        }
        _ => (false, "", covers.then_some("--prefix would compare the part that the golden covers")),
    };
    let fact = || format!("the output is {} and the golden {}{remark}", bracketed(ours), bracketed(theirs));
    (!fits).then(|| Difference { fact: fact(), advice })
}

/// Gives a third party's result the output's layout.
pub(super) fn align_third_party<'a>(
    theirs: Tensor<'a>,
    pair: &Pair,
    golden: &Tensor,
    layout: &Layout,
) -> Result<Tensor<'a>> {
    let ours = &pair.actual;
    if !theirs.is_ragged() && (theirs.shape == ours.shape || layout.flatten && theirs.len() == ours.len()) {
        return Ok(theirs);
    }
    if theirs.shape == golden.shape
        && theirs.has_lists_of(golden)
        && theirs.shape.len() == ours.shape.len()
        && !layout.flatten
    {
        return theirs.padded_to(&ours.shape);
    }
    let predicate = format!("is {}, so it is no third party for {}", bracketed(&theirs.shape), bracketed(&ours.shape));
    Err(Error::in_file(Reason::ThirdPartyMissing, theirs.label(), predicate)
        .with_fix("give its result for the same inputs"))
}

/// A tensor that has no partner. A raw file takes this shape.
fn open_alone(path: &Path, shape: &[u64]) -> Result<Tensor<'static>> {
    let entry = Entry::only(path)?;
    let shape = Told { value: shape.to_vec(), source: "the output", is_specific: false };
    let draft = Draft::new(&entry, entry.open()?, None, Some(&shape).filter(|told| !told.value.is_empty()));
    draft.alone().map(|typed| typed.tensor).map_err(|error| match error.reason() {
        Reason::AmbiguousDtype => error.with_fix("end the file's name with its dtype, as in `mask_bool.bin`"),
        _ => error,
    })
}

/// Reads a list of lengths from a tensor file.
pub(crate) fn read_lengths(path: &Path) -> Result<Vec<u64>> {
    const MOST: u64 = 1 << 28;
    let tensor = open_alone(path, &[])?.random_access()?;
    let unfit = |found: String| {
        Error::in_file(Reason::BadUsage, path, format!("holds {found} where lengths are needed"))
            .with_fix("save one whole number, 0 or more, for each index of axis 0")
    };
    if tensor.shape.iter().filter(|&&size| size != 1).count() > 1 || tensor.len() > MOST {
        return Err(unfit(format!("{} shaped {}", counted(tensor.len(), "value"), bracketed(&tensor.shape))));
    }
    let length = |value: Scalar| match value {
        Scalar::Int(length) if length >= 0 => Ok(length as u64),
        Scalar::Float(length) if length >= 0.0 && length.fract() == 0.0 => Ok(length as u64),
        _ => Err(unfit(value.to_string())),
    };
    tensor.values_at(0, tensor.len() as usize)?.into_iter().map(length).collect()
}
