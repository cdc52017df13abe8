//! Flat float64 storage, and the parallel loop that fills it.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use rayon::prelude::*;

use super::Layout;
use crate::dtype::{Dtype, Scalar};
use crate::formula::env::{Env, Reservation};
use crate::formula::error::Result;
use crate::tensor::Floats;

/// The real part. An integer is kept as the bits of an `i64` or a `u64`.
pub(in crate::formula) const REAL: usize = 0;
pub(in crate::formula) const IMAG: usize = 1;
/// For an index that a sort or a search gave: the number of its lane, from 1.
pub(in crate::formula) const LANE: usize = 2;
pub(in crate::formula) const PLANES: usize = 3;

/// An absent plane is all zeros. A plane is copied before it is written, if another array has it too.
pub(in crate::formula) type Planes = [Option<Arc<Plane>>; PLANES];

/// The elements of one task. Its buffers then stay in cache.
pub(in crate::formula) const CHUNK: usize = 4096;

pub(in crate::formula) struct Plane {
    values: Floats,
    _reservation: Reservation,
}

impl Plane {
    pub(in crate::formula) fn zeros(env: &Env, length: usize) -> Result<Self> {
        Ok(Self { _reservation: env.reserve(length)?, values: Floats::zeros(length)? })
    }
}

impl Deref for Plane {
    type Target = [f64];

    fn deref(&self) -> &[f64] {
        &self.values
    }
}

impl DerefMut for Plane {
    fn deref_mut(&mut self) -> &mut [f64] {
        &mut self.values
    }
}

/// The planes of an array at one moment, which other threads can read.
#[derive(Clone)]
pub(in crate::formula) struct Snapshot {
    pub dtype: Dtype,
    pub layout: Layout,
    pub planes: Planes,
}

/// Consecutive elements. The slice of an absent plane is empty.
#[derive(Clone, Copy)]
pub(in crate::formula) struct Chunk<'a> {
    pub dtype: Dtype,
    pub planes: [&'a [f64]; PLANES],
}

/// Where a task puts its results, in the same form.
pub(in crate::formula) type ChunkMut<'a> = [&'a mut [f64]; PLANES];

/// Room for the chunks that are not contiguous in their planes.
pub(in crate::formula) type Scratch = [Vec<f64>; PLANES];

impl Snapshot {
    pub(in crate::formula) fn has(&self, plane: usize) -> bool {
        self.planes[plane].is_some()
    }

    /// `count` elements from the row-major position `start` on.
    pub(in crate::formula) fn read<'a>(&'a self, start: usize, count: usize, scratch: &'a mut Scratch) -> Chunk<'a> {
        let (mut planes, is_row_major) = ([&[][..]; PLANES], self.layout.is_row_major());
        for ((slice, plane), buffer) in planes.iter_mut().zip(&self.planes).zip(scratch) {
            let Some(plane) = plane.as_deref().map(Deref::deref).filter(|_| count > 0) else { continue };
            if is_row_major {
                *slice = &plane[self.layout.offset as usize + start..][..count];
                continue;
            }
            buffer.resize(count, 0.0);
            self.layout.for_each_run(start, count, |run, offset, stride| match stride {
                0 => buffer[run].fill(plane[offset as usize]),
                1 => buffer[run.clone()].copy_from_slice(&plane[offset as usize..][..run.len()]),
                _ => (0..).zip(&mut buffer[run]).for_each(|(at, slot)| *slot = plane[(offset + at * stride) as usize]),
            });
            *slice = buffer;
        }
        Chunk { dtype: self.dtype, planes }
    }
}

#[inline(always)]
pub(in crate::formula) fn integer_of(dtype: Dtype, slot: f64) -> i128 {
    if dtype == Dtype::Uint64 { slot.to_bits().into() } else { (slot.to_bits() as i64).into() }
}

#[inline(always)]
pub(in crate::formula) fn slot_of(integer: i128) -> f64 {
    f64::from_bits(integer as u64)
}

impl Chunk<'_> {
    pub(in crate::formula) fn len(&self) -> usize {
        self.planes[REAL].len()
    }

    #[inline(always)]
    pub(in crate::formula) fn get(&self, at: usize) -> Scalar {
        let real = self.planes[REAL][at];
        match self.planes[IMAG].get(at) {
            Some(&imaginary) => Scalar::Complex(real, imaginary),
            None if self.dtype.is_integer() => Scalar::Int(integer_of(self.dtype, real)),
            None => Scalar::Float(real),
        }
    }

    pub(in crate::formula) fn part(&self, start: usize, count: usize) -> Self {
        Self { planes: self.planes.map(|plane| plane.get(start..start + count).unwrap_or_default()), ..*self }
    }
}

#[inline(always)]
pub(in crate::formula) fn store(out: &mut ChunkMut, at: usize, value: Scalar) {
    let (real, imaginary) = if let Scalar::Int(integer) = value { (slot_of(integer), 0.0) } else { value.parts() };
    out[REAL][at] = real;
    if let Some(slot) = out[IMAG].get_mut(at) {
        *slot = imaginary;
    }
}

/// Which planes a result of this dtype needs.
pub(in crate::formula) fn planes_for(dtype: Dtype) -> [bool; PLANES] {
    [true, dtype.is_complex(), false]
}

/// Makes the `wanted` planes. `fill` gets the position at which a chunk starts, the chunk, and scratch buffers.
/// The chunks do not depend on the number of threads, so no result does.
pub(in crate::formula) fn produce(
    env: &Env,
    (length, chunk_length): (usize, usize),
    wanted: [bool; PLANES],
    fill: &(dyn Fn(usize, &mut ChunkMut, &mut [Scratch; 3]) + Sync),
) -> Result<Planes> {
    drop(env.reserve(length.saturating_mul(wanted.iter().filter(|&&is_wanted| is_wanted).count()))?);
    env.count_operations(length)?;
    let mut planes = [const { None }; PLANES];
    for (plane, _) in planes.iter_mut().zip(wanted).filter(|(_, is_wanted)| *is_wanted) {
        *plane = Some(Plane::zeros(env, length)?);
    }
    let mut cutters = planes.each_mut().map(|plane| plane.as_deref_mut().unwrap_or_default().chunks_mut(chunk_length));
    let cut = |_| cutters.each_mut().map(|chunks| chunks.next().unwrap_or_default());
    let mut chunks: Vec<ChunkMut> = (0..length.div_ceil(chunk_length)).map(cut).collect();
    let context = env.context;
    match &mut chunks[..] {
        [only] => fill(0, only, &mut Default::default()),
        _ => chunks.par_iter_mut().enumerate().try_for_each_init(Default::default, |scratch, (number, chunk)| {
            context.check_cancelled().map(|()| fill(number * chunk_length, chunk, scratch))
        })?,
    }
    Ok(planes.map(|plane| plane.map(Arc::new)))
}
