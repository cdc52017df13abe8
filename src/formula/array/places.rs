//! Reads and writes chosen elements of an array.

use std::rc::Rc;
use std::sync::Arc;

use super::*;
use crate::formula::cast::cast;
use crate::formula::error::unsupported;

/// Elements of one array, in the shape in which they are read or written.
pub(in crate::formula) struct Places {
    pub layout: Layout,
    /// What index arrays add to each offset of the layout, in the same shape.
    pub extra_offsets: Option<Snapshot>,
}

impl Places {
    /// The offsets of `count` places, from the row-major position `start` on.
    pub(in crate::formula) fn offsets(&self, start: usize, count: usize, scratch: &mut Scratch) -> Vec<usize> {
        let mut offsets = vec![0isize; count];
        self.layout.for_each_run(start, count, |run, first, stride| {
            (0..).zip(&mut offsets[run]).for_each(|(at, offset)| *offset = first + at * stride);
        });
        if let Some(extra) = &self.extra_offsets {
            let extra = extra.read(start, count, scratch).planes[REAL];
            offsets.iter_mut().zip(extra).for_each(|(offset, extra)| *offset += extra.to_bits() as isize);
        }
        offsets.into_iter().map(|offset| offset as usize).collect()
    }
}

impl Array {
    /// A copy of the elements at these places.
    pub(in crate::formula) fn gather(&self, env: &Env, places: &Places) -> Result<Self> {
        check_shape(&places.layout.shape)?;
        let (source, size) = (self.snapshot(), places.layout.size());
        let wanted = source.planes.each_ref().map(Option::is_some);
        let planes = produce(env, (size, CHUNK), wanted, &|start, out, [scratch, ..]| {
            let offsets = places.offsets(start, out[REAL].len(), scratch);
            for (out, plane) in out.iter_mut().zip(&source.planes) {
                let plane: &[f64] = plane.as_deref().map_or(&[], |plane| plane);
                out.iter_mut().zip(&offsets).for_each(|(slot, &offset)| *slot = plane[offset]);
            }
        })?;
        Ok(self.with_planes(places.layout.shape.clone(), planes).with_form(Form::Array))
    }

    /// `self[...] = values`.
    pub(in crate::formula) fn assign(&self, env: &Env, values: &Self) -> Result<()> {
        self.scatter(env, &Places { layout: self.layout.clone(), extra_offsets: None }, values)
    }

    /// Writes the values, cast and broadcast as numpy does. Where a place is repeated, the last value stays.
    pub(in crate::formula) fn scatter(&self, env: &Env, places: &Places, values: &Self) -> Result<()> {
        self.check_writable()?;
        let (shape, size) = (&places.layout.shape, places.layout.size());
        env.count_operations(size)?;
        let mut values = cast(env, values, self.dtype)?;
        while values.rank() > shape.len() && values.shape()[0] == 1 {
            values = values.at_index(0, 0);
        }
        // The source may overlap the places, and numpy then acts as if it had been copied first.
        if Rc::ptr_eq(&values.buffer, &self.buffer) {
            values = values.copy(env)?;
        }
        let mut source = values.broadcast_to(shape)?.snapshot();
        let Buffer { provenance, ranking, .. } = values.buffer().clone();
        drop(values);

        let mut buffer = self.buffer_mut();
        (buffer.provenance, buffer.unrounded) = (buffer.provenance.merge(provenance), None);
        // An array keeps the ties of one sort. Indices from another must then be exact.
        match (&buffer.ranking, ranking) {
            (Some(own), Some(other)) if !Arc::ptr_eq(own, &other) => source.planes[LANE] = None,
            (None, other) => buffer.ranking = other,
            _ => {}
        }
        let length = buffer.planes[REAL].as_ref().map_or(0, |plane| plane.len());
        for (number, plane) in buffer.planes.iter_mut().enumerate() {
            let needs_own_plane = plane.as_ref().map_or(source.has(number), |plane| Arc::strong_count(plane) > 1);
            if needs_own_plane {
                env.count_operations(length)?;
                let mut own = Plane::zeros(env, length)?;
                plane.iter().for_each(|shared| own.copy_from_slice(shared));
                *plane = Some(Arc::new(own));
            }
        }
        let mut targets = buffer.planes.each_mut().map(|plane| plane.as_mut().and_then(Arc::get_mut));
        let [mut for_values, mut for_offsets] = <[Scratch; 2]>::default();
        for start in (0..size).step_by(CHUNK) {
            let chunk = source.read(start, CHUNK.min(size - start), &mut for_values);
            let offsets = places.offsets(start, chunk.len(), &mut for_offsets);
            for (target, plane) in targets.iter_mut().zip(chunk.planes) {
                let Some(target): Option<&mut [f64]> = target.as_mut().map(|plane| &mut plane[..]) else { continue };
                (0..).zip(&offsets).for_each(|(at, &offset)| target[offset] = plane.get(at).copied().unwrap_or(0.0));
            }
        }
        Ok(())
    }

    fn check_writable(&self) -> Result<()> {
        if self.form != Form::Array || self.is_read_only {
            return Err(invalid("this is a scalar or a read-only view, so it cannot be written")
                .with_fix("write to a `.copy()`"));
        }
        if Rc::strong_count(&self.buffer().alias_group) > 1 {
            return Err(unsupported("writing to an array that may share its memory with another").with_fix(
                "add `.copy()` after the reshape, `.view`, `.real`, `broadcast_to` or `einsum` that made one of them",
            ));
        }
        Ok(())
    }
}
