//! Makes inputs of other sizes from the user's one example.
//!
//! Floats get new values from the example's own distribution. Integers and masks often mean something, so they are
//! only repeated or cut.

use fastrand::Rng;

use super::{Made, MadeTensor, illegal};
use crate::dtype::Dtype;
use crate::formula::{ErrorKind, FormulaError, standard_normal};
use crate::operator::{Case, Domain, Integers, Placement, Rejection, Rows};
use crate::tensor::{Tensor, element_count, row_major_strides};

/// How many of a tensor's values stand for its distribution.
const QUANTILES: u64 = 1 << 12;

pub(super) struct Example {
    pub made: Made,
    /// The example's value of each size that can change.
    pub sizes: Vec<u64>,
    /// For each axis of each tensor: its size's place, and how many times that size it is. `None` if it never changes.
    pub axes: Vec<Vec<Option<(usize, u64)>>>,
    pub domains: Vec<Domain>,
    /// Some of each tensor's values, in rising order. It is empty for one that keeps its values.
    quantiles: Vec<Vec<f64>>,
}

impl Example {
    /// No size can change yet.
    pub(super) fn new(made: Made) -> Self {
        let domains: Vec<Domain> = made.tensors.iter().map(|own| Domain::of(&own.tensor)).collect();
        let quantiles = |(MadeTensor { tensor, .. }, domain): (&MadeTensor, &Domain)| {
            if domain.is_fixed || tensor.dtype.is_integer() || tensor.len() < 2 {
                return Vec::new();
            }
            let mut random = Rng::with_seed(0);
            let place = |at| if tensor.len() > QUANTILES { random.u64(..tensor.len()) } else { at };
            let places = (0..tensor.len().min(QUANTILES)).map(place);
            let mut values: Vec<f64> = places.flat_map(|at| tensor.floats_at(at, 1).unwrap_or_default()).collect();
            values.retain(|value| value.is_finite());
            values.sort_by(f64::total_cmp);
            values
        };
        Self {
            sizes: Vec::new(),
            axes: made.tensors.iter().map(|own| vec![None; own.tensor.shape.len()]).collect(),
            quantiles: made.tensors.iter().zip(&domains).map(quantiles).collect(),
            domains,
            made,
        }
    }

    pub(super) fn learn_uses(&mut self, uses: &[(String, Integers)]) {
        for (own, domain) in self.made.tensors.iter().zip(&mut self.domains) {
            domain.integers = uses.iter().find(|(name, _)| *name == own.name).map_or(Integers::Unknown, |own| own.1);
        }
    }

    pub(super) fn domain(&self, name: &str) -> Option<Domain> {
        Some(self.domains[self.made.tensors.iter().position(|own| own.name == name)?])
    }

    /// The case's dtypes, or the example's where it has none yet.
    pub(super) fn dtypes_in(&self, case: &Case) -> Vec<Dtype> {
        let dtype = |own: &MadeTensor| case.input(&own.name).map_or(own.tensor.dtype, |input| input.dtype);
        self.made.tensors.iter().map(dtype).collect()
    }

    /// With `is_own`, and the example's sizes and dtypes, it gives the example itself.
    pub(super) fn make(
        &self,
        (sizes, dtypes): (&[u64], &[Dtype]),
        (seed, is_own): (u64, bool),
        max_elements: u64,
    ) -> Result<Made, Rejection> {
        let shape = |(own, axes): (&MadeTensor, &Vec<Option<(usize, u64)>>)| {
            let size = |(&own, axis): (&u64, &Option<(usize, u64)>)| axis.map_or(own, |(at, times)| sizes[at] * times);
            own.tensor.shape.iter().zip(axes).map(size).collect()
        };
        let shapes: Vec<Vec<u64>> = self.made.tensors.iter().zip(&self.axes).map(shape).collect();
        let elements = shapes.iter().fold(0, |total: u64, shape| total.saturating_add(element_count(shape)));
        if elements > max_elements {
            let error = FormulaError::out_of_memory(Some(elements.saturating_mul(16)), max_elements.saturating_mul(16));
            return Err(Rejection::Formula(ErrorKind::Limit, error.into()));
        }
        if is_own && sizes == self.sizes && self.made.tensors.iter().map(|own| &own.tensor.dtype).eq(dtypes) {
            return Ok(self.made.clone());
        }
        let resized = |(at, shape): (usize, Vec<u64>)| {
            let (own, mut random) = (&self.made.tensors[at], Rng::with_seed(seed ^ (at as u64) << 40));
            let tensor = match self.quantiles[at].is_empty() {
                true => self.kept_values(at, &shape, sizes, dtypes[at]),
                false => self.new_values(at, &shape, dtypes[at], &mut random),
            };
            let strides = if shape == own.tensor.shape { own.strides.clone() } else { same_order(own, &shape) };
            Some(MadeTensor { name: own.name.clone(), tensor: tensor?, strides })
        };
        let tensors = shapes.into_iter().enumerate().map(resized).collect::<Option<_>>();
        let tensors = tensors.ok_or_else(|| illegal("the example's values do not fit these sizes"))?;
        Ok(Made { template: self.made.template.clone(), tensors })
    }

    fn new_values(&self, at: usize, shape: &[u64], dtype: Dtype, random: &mut Rng) -> Option<Tensor<'static>> {
        let known = &self.quantiles[at];
        // Otherwise the largest value of every long row would have the sign that it has in the example by chance.
        let (least, middle, greatest) = (known[0], known[known.len() / 2], known[known.len() - 1]);
        let is_symmetric = (0.5..=2.0).contains(&(-least / greatest)) && middle.abs() < greatest / 8.0;
        let draw = |_| match least == greatest {
            // Weights that are all 1 would hide a kernel that reads the wrong one.
            true => least * (0.25 * standard_normal(random)).exp(),
            false => {
                let place = random.f64() * (known.len() - 1) as f64;
                let below = place as u32;
                let (low, high) = (known[below as usize], known[below as usize + 1]);
                let value = low + (high - low) * (place - f64::from(below));
                if is_symmetric && random.bool() { 0.0 - value } else { value }
            }
        };
        let mut values: Vec<f64> = (0..element_count(shape)).map(draw).collect();
        self.domains[at].impose(&mut values, shape.last().map_or(1, |&length| length as usize)).then_some(())?;
        Tensor::of_floats(&self.made.tensors[at].name, dtype, shape.to_vec(), &values)
    }

    /// Repeats or cuts each axis. An index or a length that no longer fits a size gives way to one that does.
    fn kept_values(&self, at: usize, shape: &[u64], sizes: &[u64], dtype: Dtype) -> Option<Tensor<'static>> {
        let (MadeTensor { name, tensor: own, .. }, domain) = (&self.made.tensors[at], &self.domains[at]);
        let tiled = own.gathered(shape, &row_major_strides(&own.shape), Some(&own.shape)).ok()?;
        let values = |tensor: &Tensor| tensor.floats_at(0, tensor.len() as usize).ok();
        if dtype != own.dtype {
            return Tensor::of_floats(name, dtype, shape.to_vec(), &values(&tiled)?);
        } else if !dtype.is_integer() || dtype.bits() < 16 || domain.integers == Integers::Data {
            return Some(tiled);
        }
        let (all, mut new) = (values(own)?, values(&tiled)?);
        let greatest = all.iter().copied().fold(0.0, f64::max);
        // The least size that holds every value is the likeliest to be what they count, and the next ones may be too.
        let bounds = self.sizes.iter().zip(sizes).filter(|&(&old, &new)| greatest <= old as f64 && new < old);
        let bound = bounds.map(|(&old, &new)| new as f64 - f64::from(greatest < old as f64)).reduce(f64::min);
        let fitting: Vec<f64> = all.iter().copied().filter(|&value| bound.is_none_or(|bound| value <= bound)).collect();
        if fitting.len() == all.len() && shape == own.shape {
            return Some(tiled);
        }
        let mut spare = fitting.iter().cycle();
        for value in new.iter_mut().filter(|value| bound.is_some_and(|bound| **value > bound)) {
            *value = *spare.next()?;
        }
        if let Some(Rows::Rising | Rows::Falling) = domain.rows {
            Domain { sign: 0, ..*domain }.impose(&mut new, shape.last().map_or(1, |&length| length as usize));
        }
        let may_repeat = domain.integers == Integers::Indices || has_repeats(&all);
        (may_repeat || !has_repeats(&new)).then(|| Tensor::of_floats(name, dtype, shape.to_vec(), &new))?
    }
}

fn has_repeats(values: &[f64]) -> bool {
    let mut seen = std::collections::HashSet::new();
    !values.iter().all(|value| seen.insert(value.to_bits()))
}

/// Strides that store the axes in the order that the user's tensor does, since a kernel may need that order.
fn same_order(own: &MadeTensor, shape: &[u64]) -> Option<Vec<u64>> {
    let (strides, mut order) = (own.strides.as_ref()?, Vec::from_iter(0..shape.len()));
    order.sort_by_key(|&axis| std::cmp::Reverse(strides[axis]));
    let stored: Vec<u64> =
        shape.iter().zip(strides).map(|(&size, &stride)| if stride == 0 { 1 } else { size }).collect();
    let mut placed = Placement::dense(&stored, &order);
    placed.strides.iter_mut().zip(strides).for_each(|(new, &old)| *new *= u64::from(old > 0));
    (!placed.is_plain(shape)).then_some(placed.strides)
}
