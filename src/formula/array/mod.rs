//! Arrays with numpy's views. Every value is held in 64 bits, and the dtype is a tag.

mod layout;
mod places;
mod plane;
mod tensors;

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use super::env::Env;
use super::error::{Result, invalid, past_limit};
use super::ties::Keys;
use crate::dtype::{Dtype, Scalar};
use crate::rounding::Provenance;
use crate::tensor::MAX_AXES;
use crate::words::{bracketed, counted};
pub(super) use layout::{Layout, broadcast_shapes, size_of_shape};
pub(super) use places::Places;
pub(super) use plane::*;

/// What Python would take a value for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    Array,
    /// A numpy scalar, which cannot change.
    Scalar,
    /// A Python number. Its dtype gives way to that of any array.
    Python,
}

/// Cloning an array makes a view of it.
#[derive(Clone)]
pub(super) struct Array {
    pub dtype: Dtype,
    pub form: Form,
    pub layout: Layout,
    pub is_read_only: bool,
    buffer: Rc<RefCell<Buffer>>,
}

/// What the views of an array share.
#[derive(Clone)]
pub(super) struct Buffer {
    pub planes: Planes,
    pub provenance: Provenance,
    /// What the indices in it were chosen by, if a sort or a search gave them.
    pub ranking: Option<Arc<Keys>>,
    /// The values before the narrow cast that made this buffer.
    pub unrounded: Option<Array>,
    /// A cast from a wider type to float32 made it, and its values are not rounded yet.
    pub has_pending_cast: bool,
    /// Whether numpy, too, would surely hold it in row-major order. That decides if a reshape is a view.
    pub is_row_major_in_numpy: bool,
    /// Shared with each buffer that may be the same memory in numpy. Writing is refused while there is another.
    alias_group: Rc<()>,
}

/// Refuses a shape that later arithmetic could overflow on.
pub(super) fn check_shape(shape: &[usize]) -> Result<()> {
    if shape.len() > MAX_AXES {
        return Err(invalid(format!("an array has at most {MAX_AXES} axes")));
    }
    if shape.iter().fold(1usize, |size, &length| size.saturating_mul(length.max(1))) > 1 << 56 {
        return Err(past_limit(format!("the shape {} is too large", bracketed(shape)), "use smaller sizes"));
    }
    Ok(())
}

impl Array {
    pub(super) fn new(dtype: Dtype, shape: Vec<usize>, planes: Planes, provenance: Provenance) -> Result<Self> {
        check_shape(&shape)?;
        let buffer = Buffer {
            planes,
            provenance,
            ranking: None,
            unrounded: None,
            has_pending_cast: false,
            is_row_major_in_numpy: shape.iter().filter(|&&length| length > 1).count() <= 1,
            alias_group: Rc::default(),
        };
        let (layout, buffer) = (Layout::row_major(shape), Rc::new(RefCell::new(buffer)));
        Ok(Self { dtype, form: Form::Array, layout, is_read_only: false, buffer })
    }

    /// `value_at` gives the element at each row-major position, as a value of the dtype.
    pub(super) fn from_fn(
        env: &Env,
        dtype: Dtype,
        shape: Vec<usize>,
        value_at: impl Fn(usize) -> Scalar + Sync,
    ) -> Result<Self> {
        let planes = produce(env, (size_of_shape(&shape), CHUNK), planes_for(dtype), &|start, out, _| {
            (0..out[REAL].len()).for_each(|at| store(out, at, value_at(start + at)));
        })?;
        Ok(Self::new(dtype, shape, planes, Provenance::EXACT)?.in_row_major_order(true))
    }

    pub(super) fn zeros(env: &Env, dtype: Dtype, shape: Vec<usize>) -> Result<Self> {
        let planes = produce(env, (size_of_shape(&shape), usize::MAX), planes_for(dtype), &|_, _, _| ())?;
        Ok(Self::new(dtype, shape, planes, Provenance::EXACT)?.in_row_major_order(true))
    }

    /// An int64 vector.
    pub(super) fn of_indices(env: &Env, length: usize, index_at: impl Fn(usize) -> usize + Sync) -> Result<Self> {
        Self::from_fn(env, Dtype::Int64, vec![length], |at| Scalar::Int(index_at(at) as i128))
    }

    /// A Python number.
    pub(super) fn constant(env: &Env, dtype: Dtype, value: Scalar) -> Result<Self> {
        let array = Self::from_fn(env, dtype, Vec::new(), |_| value)?;
        array.buffer_mut().provenance = Provenance::constant(value.to_f64());
        Ok(array.with_form(Form::Python))
    }

    pub(super) fn float(env: &Env, value: f64) -> Result<Self> {
        Self::constant(env, Dtype::Float64, Scalar::Float(value))
    }

    pub(super) fn shape(&self) -> &[usize] {
        &self.layout.shape
    }

    pub(super) fn rank(&self) -> usize {
        self.layout.shape.len()
    }

    pub(super) fn size(&self) -> usize {
        self.layout.size()
    }

    pub(super) fn buffer(&self) -> std::cell::Ref<'_, Buffer> {
        self.buffer.borrow()
    }

    pub(super) fn buffer_mut(&self) -> std::cell::RefMut<'_, Buffer> {
        self.buffer.borrow_mut()
    }

    pub(super) fn provenance(&self) -> Provenance {
        self.buffer().provenance
    }

    pub(super) fn has(&self, plane: usize) -> bool {
        self.buffer().planes[plane].is_some()
    }

    pub(super) fn snapshot(&self) -> Snapshot {
        Snapshot { dtype: self.dtype, layout: self.layout.clone(), planes: self.buffer().planes.clone() }
    }

    pub(super) fn with_form(self, form: Form) -> Self {
        Self { form, ..self }
    }

    /// Where numpy gives a scalar in place of an array with no axes.
    pub(super) fn scalar_if_no_axes(self) -> Self {
        let form = if self.rank() == 0 { Form::Scalar } else { Form::Array };
        self.with_form(form)
    }

    pub(super) fn in_row_major_order(self, is_so_in_numpy: bool) -> Self {
        self.buffer_mut().is_row_major_in_numpy |= is_so_in_numpy;
        self
    }

    pub(super) fn is_row_major_in_numpy(&self) -> bool {
        self.layout.is_row_major() && self.buffer().is_row_major_in_numpy
    }

    pub(super) fn view(&self, layout: Layout) -> Self {
        // A view of a scalar is a view of a new array.
        let base = if self.form == Form::Array { self.clone() } else { self.with_buffer(|_| ()) };
        Self { layout, form: Form::Array, ..base }
    }

    /// A separate array, whose buffer starts as a copy of this one's. The planes are shared until one is written.
    pub(super) fn with_buffer(&self, change: impl FnOnce(&mut Buffer)) -> Self {
        let mut buffer = Buffer { unrounded: None, alias_group: Rc::default(), ..self.buffer().clone() };
        change(&mut buffer);
        Self { buffer: Rc::new(RefCell::new(buffer)), is_read_only: false, ..self.clone() }
    }

    /// Notes that numpy may hold this array in the memory of `base`, although we do not.
    pub(super) fn possibly_a_view_of(self, base: &Self) -> Self {
        if base.form == Form::Array && !Rc::ptr_eq(&self.buffer, &base.buffer) {
            self.buffer_mut().alias_group = base.buffer().alias_group.clone();
        }
        Self { is_read_only: base.is_read_only, ..self }
    }

    /// A separate array in row-major order.
    pub(super) fn copy(&self, env: &Env) -> Result<Self> {
        let source = self.snapshot();
        let is_whole = source.planes[REAL].as_ref().is_some_and(|plane| plane.len() == self.size());
        let planes = match is_whole && self.layout.is_row_major() {
            true => source.planes,
            false => {
                let wanted = source.planes.each_ref().map(Option::is_some);
                produce(env, (self.size(), CHUNK), wanted, &|start, out, [scratch, ..]| {
                    let chunk = source.read(start, out[REAL].len(), scratch);
                    out.iter_mut().zip(chunk.planes).for_each(|(out, plane)| out.copy_from_slice(plane));
                })?
            }
        };
        Ok(self.with_planes(self.shape().to_vec(), planes))
    }

    /// A row-major array of these planes, which hold elements of this one.
    pub(super) fn with_planes(&self, shape: Vec<usize>, planes: Planes) -> Self {
        let is_vector = shape.iter().filter(|&&length| length > 1).count() <= 1;
        let array = self.with_buffer(|buffer| (buffer.planes, buffer.is_row_major_in_numpy) = (planes, is_vector));
        Self { layout: Layout::row_major(shape), ..array }
    }

    pub(super) fn reshape(&self, env: &Env, shape: Vec<usize>) -> Result<Self> {
        check_shape(&shape)?;
        if size_of_shape(&shape) != self.size() {
            let elements = counted(self.size() as u64, "element");
            return Err(invalid(format!("{elements} cannot take the shape {}", bracketed(shape))));
        }
        if let Some(layout) = self.layout.with_unit_axes(&shape) {
            return Ok(self.view(layout));
        }
        if self.is_row_major_in_numpy() {
            return Ok(self.view(Layout { offset: self.layout.offset, ..Layout::row_major(shape) }));
        }
        Ok(Self { layout: Layout::row_major(shape), ..self.copy(env)? }.possibly_a_view_of(self))
    }

    pub(super) fn flat(&self, env: &Env) -> Result<Self> {
        self.reshape(env, vec![self.size()])
    }

    pub(super) fn permuted(&self, axes: &[usize]) -> Self {
        self.view(self.layout.with_axes(axes))
    }

    pub(super) fn sliced(&self, axis: usize, start: usize, length: usize) -> Self {
        self.view(self.layout.clone().sliced(axis, start, length, 1))
    }

    /// The elements at one index of an axis, without that axis.
    pub(super) fn at_index(&self, axis: usize, index: usize) -> Self {
        let others: Vec<usize> = (0..self.rank()).filter(|&other| other != axis).collect();
        self.sliced(axis, index, 1).permuted(&others)
    }

    /// Copies nothing of the new size. The result is for reading only.
    pub(super) fn broadcast_to(&self, shape: &[usize]) -> Result<Self> {
        check_shape(shape)?;
        let layout = self.layout.broadcast_to(shape).ok_or_else(|| {
            invalid(format!("{} does not broadcast to {}", bracketed(self.shape()), bracketed(shape)))
        })?;
        Ok(Self { is_read_only: true, ..self.view(layout) })
    }

    /// The only element.
    pub(super) fn item(&self) -> Result<Scalar> {
        if self.size() != 1 {
            return Err(invalid(format!("one value is needed, not an array of shape {}", bracketed(self.shape()))));
        }
        Ok(self.snapshot().read(0, 1, &mut Scratch::default()).get(0))
    }

    /// Visits the elements in row-major order, on this thread.
    pub(super) fn for_each(&self, env: &Env, mut visit: impl FnMut(Scalar) -> Result<()>) -> Result<()> {
        env.count_operations(self.size())?;
        let (source, mut scratch) = (self.snapshot(), Scratch::default());
        for start in (0..self.size()).step_by(CHUNK) {
            env.context.check_cancelled()?;
            let chunk = source.read(start, CHUNK.min(self.size() - start), &mut scratch);
            (0..chunk.len()).try_for_each(|at| visit(chunk.get(at)))?;
        }
        Ok(())
    }

    /// An axis that may count from the end.
    pub(super) fn axis(&self, axis: i128) -> Result<usize> {
        axis_of_rank(axis, self.rank())
    }
}

pub(super) fn axis_of_rank(axis: i128, rank: usize) -> Result<usize> {
    let from_start = if axis < 0 { axis + rank as i128 } else { axis };
    let found = usize::try_from(from_start).ok().filter(|&axis| axis < rank);
    found.ok_or_else(|| invalid(format!("an array of rank {rank} has no axis {axis}")))
}
