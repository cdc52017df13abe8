//! Cuts a call that would need much memory into tiles, along axes whose indices the reference treats alike and apart.
//!
//! Nothing says which axes those are, so each is tried out. With the other long axes cut short, the tiles must give just
//! what the whole call gives. They must also do so when the first tile holds huge values, which shows a dependence that
//! only starts at some size, as in clipping by a norm.

use std::ops::Range;

use super::Reference;
use crate::context::Context;
use crate::diagnostic::Result;
use crate::dtype::Scalar;
use crate::formula::{Argument, Arguments, Computed, Evaluation, FormulaError, Limits};
use crate::rounding::Values;
use crate::tensor::{Mosaic, Tensor};

/// A call that needs more memory than this is tiled, if it can be.
pub(super) const TILE_MEMORY: u64 = 512 << 20;
const MAX_TILES_PER_AXIS: u64 = 128;
/// Shorter axes keep their length in a trial, since a reference may count on it.
const MIN_LONG_AXIS: u64 = 256;

/// With no split, the whole call is one tile.
#[derive(Default)]
pub(super) struct Tiling(Vec<Split>);

#[derive(Clone)]
struct Split {
    count: u64,
    /// The axis to split in each input tensor that has it, and in each result.
    inputs: Vec<Option<usize>>,
    results: Vec<usize>,
}

fn tensors<'a>(arguments: &'a Arguments<'static>) -> impl Iterator<Item = &'a Tensor<'static>> {
    arguments.iter().flat_map(|(_, argument)| argument.tensors())
}

/// `change` gets each tensor with its number.
fn with_tensors(
    arguments: &Arguments<'static>,
    change: impl Fn(usize, &Tensor<'static>) -> Result<Tensor<'static>>,
) -> Result<Arguments<'static>> {
    let mut arguments = arguments.clone();
    let all = arguments.iter_mut().map(|(_, argument)| argument).flat_map(Argument::tensors_mut);
    for (number, tensor) in all.enumerate() {
        *tensor = change(number, tensor)?;
    }
    Ok(arguments)
}

impl Tiling {
    /// `None` if the reference treats no axis so.
    pub(super) fn find(context: &Context, reference: &Reference) -> Option<Self> {
        let largest =
            tensors(&reference.arguments).reduce(|most, own| if own.len() > most.len() { own } else { most })?;
        let mut tiling = Self::default();
        for axis in 0..largest.shape.len() {
            let Some(split) = Split::along(context, reference, &largest.shape, axis) else { continue };
            tiling.0.push(split);
            let (first, limits) = (tiling.arguments(context, reference, 0).ok()?, reference.limits.within(TILE_MEMORY));
            if !reference.run(context, Some(&first), limits, None).is_err_and(|error| error.needs_memory()) {
                break;
            }
        }
        Some(tiling).filter(|tiling| !tiling.is_whole())
    }

    pub(super) fn is_whole(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn count(&self) -> u64 {
        self.0.iter().map(|split| split.count).product()
    }

    /// The limits of one tile. The work of all counts together.
    pub(super) fn limits(&self, whole: Limits) -> Limits {
        Limits { operations: whole.operations / self.count(), ..whole }
    }

    fn ranges(&self, mut tile: u64, shape: &[u64], axis_of: impl Fn(&Split) -> Option<usize>) -> Vec<Range<u64>> {
        let mut ranges: Vec<Range<u64>> = shape.iter().map(|&length| 0..length).collect();
        for split in &self.0 {
            if let Some(range) = axis_of(split).map(|axis| &mut ranges[axis]) {
                let length = (range.end - range.start) / split.count;
                let start = range.start + tile % split.count * length;
                *range = start..start + length;
            }
            tile /= split.count;
        }
        ranges
    }

    /// Where a tile lies in the result with this number.
    pub(super) fn place(&self, tile: u64, result: usize, shape: &[u64]) -> Vec<Range<u64>> {
        self.ranges(tile, shape, |split| Some(split.results[result]))
    }

    pub(super) fn arguments(&self, context: &Context, reference: &Reference, tile: u64) -> Result<Arguments<'static>> {
        self.cut(context, &reference.arguments, tile)
    }

    fn cut(&self, context: &Context, arguments: &Arguments<'static>, tile: u64) -> Result<Arguments<'static>> {
        with_tensors(arguments, |number, tensor| {
            tensor.window(context, &self.ranges(tile, &tensor.shape, |split| split.inputs[number]))
        })
    }

    /// Runs the reference on each tile, and joins the results.
    pub(super) fn evaluate(&self, context: &Context, reference: &Reference) -> Result<Evaluation, FormulaError> {
        let run = |tile| {
            let arguments = self.arguments(context, reference, tile)?;
            reference.run(context, Some(&arguments), self.limits(reference.limits), None)
        };
        let mut whole = run(0)?;
        let mut mosaics = Vec::new();
        for (number, first) in whole.results().enumerate() {
            let mut shape = first.shape().to_vec();
            self.0.iter().for_each(|split| shape[split.results[number]] *= split.count);
            mosaics.push((Mosaic::new(Computed::LABEL, first.tensor().dtype, shape.clone())?, shape));
        }
        for tile in 0..self.count() {
            let part = if tile == 0 { whole.clone() } else { run(tile)? };
            if !part.results().map(Computed::shape).eq(whole.results().map(Computed::shape)) {
                return Err(FormulaError::out_of_memory(None, TILE_MEMORY));
            }
            for (number, (result, (mosaic, shape))) in part.results().zip(&mosaics).enumerate() {
                mosaic.put(&self.place(tile, number, shape), result.tensor())?;
            }
        }
        for (result, (mosaic, _)) in whole.results_mut().zip(mosaics) {
            result.values = Values { tensor: mosaic.finish()?, ranking: None, ..result.values.clone() };
        }
        Ok(Evaluation { operations: whole.operations * self.count(), ..whole })
    }
}

impl Split {
    /// For one axis of the largest input, which has this shape.
    fn along(context: &Context, reference: &Reference, shape: &[u64], axis: usize) -> Option<Self> {
        // Keys may have fewer heads than queries, and a tensor of lower rank has the axis wherever it has its length.
        let own_axis = |tensor: &Tensor| match tensor.shape.len() == shape.len() {
            true => (tensor.shape[axis] > 1 && shape[axis].is_multiple_of(tensor.shape[axis])).then_some(axis),
            false => tensor.shape.iter().position(|&length| length == shape[axis]),
        };
        let inputs: Vec<Option<usize>> = tensors(&reference.arguments).map(own_axis).collect();
        let lengths = || tensors(&reference.arguments).zip(&inputs).filter_map(|(own, axis)| Some(own.shape[(*axis)?]));
        let count = (2..=MAX_TILES_PER_AXIS.min(shape[axis])).rfind(|&n| lengths().all(|own| own.is_multiple_of(n)))?;

        let mut long: Vec<u64> = tensors(&reference.arguments).flat_map(|tensor| tensor.shape.clone()).collect();
        long.retain(|&length| length >= MIN_LONG_AXIS);
        long.sort_unstable();
        long.dedup();
        let short = with_tensors(&reference.arguments, |number, tensor| {
            let shorten = |(axis, length): (usize, &u64)| match long.binary_search(length) {
                Ok(rank) if inputs[number] != Some(axis) => 0..16 * (rank as u64 + 1).min(16),
                _ => 0..*length,
            };
            tensor.window(context, &tensor.shape.iter().enumerate().map(shorten).collect::<Vec<_>>())
        });
        let (short, mut tiling) = (short.ok()?, Tiling(vec![Self { count, inputs, results: Vec::new() }]));
        let run = |arguments: &Arguments<'static>| {
            reference.run(context, Some(arguments), reference.limits.within(TILE_MEMORY), None).ok()
        };
        let (whole, first) = (run(&short)?, run(&tiling.cut(context, &short, 0).ok()?)?);
        let axis_of = |(whole, part): (&Computed, &Computed)| {
            whole.shape().iter().zip(part.shape()).position(|(&whole, &part)| whole > 0 && whole == part * count)
        };
        tiling.0[0].results = whole.results().zip(first.results()).map(axis_of).collect::<Option<_>>()?;
        let loud = run(&with_tensors(&short, |number, tensor| tiling.with_huge_first_tile(number, tensor)).ok()?)?;
        for tile in 0..count {
            let part = run(&tiling.cut(context, &short, tile).ok()?)?;
            let agrees = |whole: &Evaluation| tiling.agrees(context, tile, &part, whole);
            (agrees(&whole) && (tile == 0 || agrees(&loud))).then_some(())?;
        }
        // A constant would agree with anything.
        let varies = |result: &Computed| result.iter().any(|value| !value.same_value(result.get(0)));
        tiling.0.pop().filter(|_| whole.results().all(varies))
    }
}

/// The trial of a single split.
impl Tiling {
    fn with_huge_first_tile(&self, number: usize, tensor: &Tensor<'static>) -> Result<Tensor<'static>> {
        let (dtype, mut huge) = (tensor.dtype, Vec::new());
        let Some(format) = dtype.format().filter(|_| self.0[0].inputs[number].is_some()) else {
            return Ok(tensor.clone());
        };
        dtype.encode(dtype.cast_scalar(format.max.min(1e30).into()), &mut huge);
        let ranges = self.ranges(0, &tensor.shape, |split| split.inputs[number]);
        let shape: Vec<u64> = ranges.iter().map(|range| range.end).collect();
        let huge = Tensor::from_bytes("", dtype, shape.clone(), huge.repeat(shape.iter().product::<u64>() as usize));
        let mosaic = Mosaic::new("an input", dtype, tensor.shape.clone())?;
        mosaic.put(&tensor.shape.iter().map(|&length| 0..length).collect::<Vec<_>>(), tensor)?;
        mosaic.put(&ranges, &huge)?;
        mosaic.finish()
    }

    fn agrees(&self, context: &Context, tile: u64, part: &Evaluation, whole: &Evaluation) -> bool {
        let agrees = |(number, (part, whole)): (usize, (&Computed, &Computed))| {
            let window = whole.tensor().window(context, &self.place(tile, number, whole.shape())).ok()?;
            let values = window.values_at(0, part.len()).ok().filter(|_| window.shape == part.shape())?;
            let slack = 1e-11 * part.typical_magnitude();
            let is_near = |(ours, theirs): (Scalar, Scalar)| {
                let ((a, b), (c, d)) = (ours.parts(), theirs.parts());
                ours.same_value(theirs) || !part.dtype.is_integer() && (a - c).hypot(b - d) <= slack + 1e-11 * a.abs()
            };
            part.iter().zip(values).all(is_near).then_some(())
        };
        part.results().count() == whole.results().count()
            && part.results().zip(whole.results()).enumerate().all(|pair| agrees(pair).is_some())
    }
}
