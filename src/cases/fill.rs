//! Gives the inputs of a case their values: the operator's own or random ones, and then a declared case's patterns.

use super::Maker;
use super::special::with_special;
use crate::diagnostic::{Error, Reason, by_front_end};
use crate::dtype::{Dtype, Scalar};
use crate::formula::{Argument, Arguments, ErrorKind};
use crate::operator::{Case, InputTensor, Layout, Rejection, random_stream};
use crate::spec::{PatternKind, ValuePattern};
use crate::tensor::{Tensor, row_major_strides, validate_shape};
use crate::words::{byte_size, member_name};

impl Maker<'_> {
    pub(super) fn fill(&self, case: &Case) -> Result<Arguments<'static>, Rejection> {
        if case.elements().saturating_mul(16) > self.limits.memory {
            let message = format!("the inputs need {} of memory", byte_size(case.elements().saturating_mul(16)));
            return Err(Rejection::Formula(
                ErrorKind::Limit,
                Error::new(Reason::LimitExceeded, message)
                    .with_fix(by_front_end("use smaller sizes, or raise --memory", "use smaller sizes")),
            ));
        }
        let mut arguments = Arguments::new();
        for input in &case.inputs {
            let member = |(number, shape): (usize, &Vec<u64>)| {
                let label = if input.is_list { member_name(&input.name, number) } else { input.name.clone() };
                validate_shape(label.as_ref(), shape).map_err(Rejection::Illegal)?;
                let tensor = InputTensor { input: &input.name, label: &label, shape };
                let mut patterns = case.patterns.iter().filter(|(target, _)| *target == input.name).peekable();
                let mut values = match self.operator.legal_values(case, tensor, &arguments)? {
                    Some(values) => values,
                    None => {
                        let mut random = random_stream(case.seed, &[&case.name, "input", &label]);
                        let bytes = self.random_values(case, input, shape, &mut random)?;
                        if patterns.peek().is_none() {
                            return Ok(Tensor::from_bytes(&label, input.dtype, shape.clone(), bytes));
                        }
                        (0..bytes.len() / input.dtype.width()).map(|at| input.dtype.decode(&bytes, at)).collect()
                    }
                };
                for (_, pattern) in patterns {
                    overwrite(&mut values, *pattern, input.dtype);
                }
                encode(&label, input.dtype, shape, values)
            };
            let mut members = input.shapes.iter().enumerate().map(member).collect::<Result<Vec<_>, _>>()?;
            let argument = if input.is_list { None } else { members.pop().map(Argument::Tensor) };
            arguments.push((input.name.clone(), argument.unwrap_or(Argument::List(members))));
        }
        Ok(arguments)
    }

    /// With the special values of the case, and with equal values wherever its layouts give elements one address.
    pub(super) fn under_conditions(&self, case: &Case, mut inputs: Arguments<'static>) -> Option<Arguments<'static>> {
        for at in 0..inputs.len() {
            let (name, conditions) = (inputs[at].0.clone(), &case.conditions);
            let mut random = random_stream(case.seed, &[&case.name, "special", &name]);
            for tensor in inputs[at].1.tensors_mut() {
                if let Some(&special) = conditions.values.get(&name) {
                    *tensor = with_special(tensor, (special, &self.domain(case, &name)), case, &mut random)?;
                }
                let placed = case.placement(case.input(&name)?, &tensor.shape);
                if placed.strides.contains(&0) {
                    let read = row_major_strides(&tensor.shape).into_iter().zip(placed.strides);
                    let read: Vec<u64> = read.map(|(own, stride)| own * u64::from(stride > 0)).collect();
                    *tensor = tensor.gathered(&tensor.shape, &read, None).ok()?;
                }
            }
            if conditions.layouts.get(&name) == Some(&Layout::Shared) {
                let twin = &case.twin_of(case.input(&name)?)?.name;
                inputs[at].1 = inputs.iter().find(|(own, _)| own == twin)?.1.clone();
            }
        }
        Some(inputs)
    }
}

/// The limits that a pattern speaks of are those of the input's own dtype.
fn overwrite(values: &mut [Scalar], pattern: ValuePattern, dtype: Dtype) {
    let format = dtype.part().format();
    let limits = dtype.integer_range().map(|(least, greatest)| [greatest, least].map(Scalar::Int));
    let limits =
        limits.unwrap_or([1.0, -1.0].map(|sign| Scalar::Float(sign * format.map_or(32768.0, |format| format.max))));
    let least_normal = format.map_or(1.0, |format| format.min_normal());
    let (count, value) = match pattern.kind {
        PatternKind::InjectNanOneElement => (1, f64::NAN),
        PatternKind::SinglePosInf => (1, f64::INFINITY),
        PatternKind::SingleNegInf => (1, f64::NEG_INFINITY),
        PatternKind::AllPosInf => (usize::MAX, f64::INFINITY),
        PatternKind::AllNegInf => (usize::MAX, f64::NEG_INFINITY),
        PatternKind::AllZero => (usize::MAX, 0.0),
        PatternKind::AllSame => (usize::MAX, pattern.argument.unwrap_or_default()),
        PatternKind::SubnormalOnly => (usize::MAX, least_normal / 2.0),
        PatternKind::DenormalBoundary => (usize::MAX, least_normal),
        PatternKind::MinMaxAlternate => {
            return values.iter_mut().zip(limits.iter().cycle()).for_each(|(slot, limit)| *slot = *limit);
        }
    };
    values.iter_mut().take(count).for_each(|slot| *slot = Scalar::Float(value));
}

fn encode(label: &str, dtype: Dtype, shape: &[u64], values: Vec<Scalar>) -> Result<Tensor<'static>, Rejection> {
    let mut bytes = Vec::with_capacity(values.len() * dtype.width());
    for value in values {
        dtype.encode(value, &mut bytes).ok_or_else(|| {
            let error = Error::new(Reason::NotGenerated, format!("`{label}` is {dtype}, which cannot hold {value}"));
            Rejection::Illegal(error.with_fix("give it another dtype, or other values"))
        })?;
    }
    Ok(Tensor::from_bytes(label, dtype, shape.to_vec(), bytes))
}
