//! What an operator takes, as plain data. Cases are drawn from this, whatever the operator was made from.

use std::ops::RangeInclusive;

use super::{Case, Domain, Layout, Setting};
use crate::dtype::Dtype;
use crate::formula::IntegerUse;
use crate::rule::Literal;

/// What `may_overwrite` calls all the gradients that a backward pass is given.
pub(crate) const UPSTREAM: &str = "grad_output";

#[derive(Default)]
pub(crate) struct Signature {
    pub inputs: Vec<Input>,
    pub attributes: Vec<Attribute>,
    pub symbols: Vec<Symbol>,
    /// Each row gives every input a dtype, or none if the input is absent under it.
    pub dtypes: Vec<Vec<Option<Dtype>>>,
    /// Whether the folded dimensions of two inputs may differ by axes of size 1.
    pub may_broadcast: bool,
    /// The size of each symbol in the user's own call, if the operator makes its inputs from the sizes.
    pub example: Option<Vec<u64>>,
    /// If the example is cut down from a larger call, as for a KernelBench problem: the size of each symbol there.
    pub stated_sizes: Vec<u64>,
    /// The arguments of an example that no case gives other values: numbers, flags and most tensors of integers.
    pub constants: Vec<String>,
    /// Whether a call has a backward pass.
    pub has_gradients: bool,
    /// The backward pass may write to the gradients that it is given.
    pub may_overwrite_upstream: bool,
}

pub(crate) struct Input {
    pub name: String,
    pub is_optional: bool,
    pub is_list: bool,
    /// The ranks to try.
    pub ranks: RangeInclusive<usize>,
    /// The name of its folded dimension, which is empty if it has none. Inputs with one name have the same one.
    pub prefix: String,
    /// The axes after that.
    pub axes: Vec<Axis>,
    /// `None` if nothing shows what its values are for.
    pub integer_use: Option<IntegerUse>,
    /// The probes stay inside it.
    pub domain: Domain,
    /// The reference writes to it in some call.
    pub is_written: bool,
    /// A kernel may leave it in any state.
    pub may_be_overwritten: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Axis {
    Constant(u64),
    /// Its place in [`Signature::symbols`].
    Symbol(usize),
}

/// A size that changes from call to call.
pub(crate) struct Symbol {
    pub name: String,
    pub range: RangeInclusive<u64>,
    /// The only sizes to try, if there are any.
    pub listed: Vec<u64>,
    /// The operator works it out from other sizes, in [`Operator::settle_sizes`](super::Operator::settle_sizes).
    pub is_computed: bool,
    /// Not every size in its range is legal.
    pub is_constrained: bool,
}

pub(crate) struct Attribute {
    pub name: String,
    pub default: Literal,
    /// It has no default, and every call must give it a value.
    pub is_required: bool,
    pub is_list: bool,
    /// The only values to try, if there are any.
    pub listed: Vec<Literal>,
    /// The operator works it out from the sizes, in [`Operator::complete`](super::Operator::complete).
    pub is_computed: bool,
    /// Every legal value, if there are few.
    pub choices: Vec<Literal>,
    /// It is an axis of the first of these inputs that a case has. Empty if it is no axis.
    pub axis_of: Vec<String>,
    /// For each item of a list, or for the one value, what to try in its place.
    pub near: Vec<Vec<Literal>>,
}

impl Attribute {
    pub(crate) fn setting(&self, value: Literal) -> Setting {
        Setting { name: self.name.clone(), is_default: value == self.default, value }
    }

    /// The values that a call may give it.
    pub(crate) fn alternatives(&self) -> &[Literal] {
        let near = self.near.first().filter(|_| !self.is_list && !self.is_computed);
        [&self.listed, &self.choices].into_iter().chain(near).find(|own| !own.is_empty()).map_or(&[], Vec::as_slice)
    }

    /// Whether it chooses the dtype of the inputs.
    pub(crate) fn is_dtype(&self) -> bool {
        let names_dtype = |value: &Literal| matches!(value, Literal::Text(name) if Dtype::from_name(name).is_some());
        !self.listed.is_empty() && self.listed.iter().all(names_dtype)
    }

    /// Whether its default is null, and nothing lists its values. It is then tried both set and unset.
    pub(crate) fn may_be_unset(&self) -> bool {
        self.default.is_none() && !self.is_required && self.listed.is_empty() && !self.is_computed
    }

    /// Whether it can only be given its default, though other values are legal.
    pub(crate) fn is_stuck(&self) -> bool {
        let usual = if let Literal::List(items) = &self.default { items } else { std::slice::from_ref(&self.default) };
        let varies = |(at, near): (usize, &Vec<Literal>)| near.iter().any(|value| Some(value) != usual.get(at));
        let is_stated = self.is_computed || !self.listed.is_empty() || !self.choices.is_empty();
        !is_stated && self.axis_of.is_empty() && !self.near.iter().enumerate().any(varies)
    }
}

impl Input {
    /// Whether it may be laid out so. Giving elements one address changes their values, and spoils a write.
    pub(crate) fn admits(&self, layout: Layout, dtype: Dtype) -> bool {
        !layout.overlaps()
            || !(self.is_written
                || self.may_be_overwritten
                || dtype.is_integer()
                || self.domain.is_fixed
                || self.domain.rows.is_some())
    }

    /// The symbols among the last axes of this shape, each with its size there.
    fn sizes_in<'s>(&'s self, shape: &'s [u64]) -> impl Iterator<Item = (usize, u64)> {
        let axes = &self.axes[self.axes.len().saturating_sub(shape.len())..];
        let sizes = axes.iter().zip(&shape[shape.len() - axes.len()..]);
        sizes.filter_map(|(axis, &size)| if let Axis::Symbol(symbol) = *axis { Some((symbol, size)) } else { None })
    }
}

impl Signature {
    pub(crate) fn input(&self, name: &str) -> Option<&Input> {
        self.inputs.iter().find(|input| input.name == name)
    }

    pub(crate) fn overwritable_inputs(&self) -> Vec<String> {
        let inputs = self.inputs.iter().filter(|input| input.may_be_overwritten).map(|input| input.name.clone());
        inputs.chain(self.may_overwrite_upstream.then(|| UPSTREAM.to_owned())).collect()
    }

    /// Each input, with the dtypes that it can have.
    pub(crate) fn typed_inputs(&self) -> impl Iterator<Item = (&Input, Vec<Dtype>)> {
        let dtypes = |at: usize| self.dtypes.iter().filter_map(|row| row[at]).collect();
        self.inputs.iter().enumerate().map(move |(at, input)| (input, dtypes(at)))
    }

    /// The first place of this dtype among the choices of dtype, or else among the rows.
    pub(crate) fn turn_of(&self, dtype: Dtype) -> Option<usize> {
        match self.attributes.iter().find(|own| own.is_dtype() && self.example.is_some()) {
            Some(choice) => choice.listed.iter().position(|own| Dtype::from_name(&own.to_text()) == Some(dtype)),
            None => self.dtypes.iter().position(|row| row.contains(&Some(dtype))),
        }
    }

    /// Whether it is the user's own call.
    pub(crate) fn is_example(&self, case: &Case) -> bool {
        let has_its_sizes = |sizes: &Vec<u64>| sizes.iter().eq(case.sizes.iter().map(|(_, size)| size));
        case.name == super::EXAMPLE
            && self.example.as_ref().is_some_and(has_its_sizes)
            && case.conditions.count() == 0
            && case.attributes.iter().all(|own| own.is_default)
    }

    /// Each input of the case, with its first shape.
    pub(crate) fn shapes_in<'s>(&'s self, case: &'s Case) -> impl Iterator<Item = (&'s Input, &'s [u64])> + Clone {
        self.inputs.iter().filter_map(|input| Some((input, &case.input(&input.name)?.shapes.first()?[..])))
    }

    /// The size of each symbol where it first occurs in the case.
    pub(crate) fn sizes(&self, case: &Case) -> Vec<Option<u64>> {
        if self.example.is_some() {
            return case.sizes.iter().map(|&(_, size)| Some(size)).collect();
        }
        let mut sizes = vec![None; self.symbols.len()];
        for (symbol, size) in self.shapes_in(case).flat_map(|(input, shape)| input.sizes_in(shape)) {
            sizes[symbol].get_or_insert(size);
        }
        sizes
    }

    /// The same by name, for the symbols that the case has.
    pub(crate) fn named_sizes(&self, case: &Case) -> impl Iterator<Item = (&str, u64)> {
        self.symbols.iter().zip(self.sizes(case)).filter_map(|(symbol, size)| Some((symbol.name.as_str(), size?)))
    }

    /// How many axes have another size than their symbol has where it first occurs.
    pub(crate) fn conflicts(&self, case: &Case) -> usize {
        let (first, tensors) = (self.sizes(case), self.shapes_in(case).filter(|(input, _)| !input.is_list));
        tensors.flat_map(|(input, shape)| input.sizes_in(shape)).filter(|&(at, size)| first[at] != Some(size)).count()
    }

    /// Whether two inputs that share a folded dimension have different ones.
    pub(crate) fn splits_a_prefix(&self, case: &Case) -> bool {
        let tensors = self.shapes_in(case).filter(|(input, _)| !input.is_list && !input.prefix.is_empty());
        let folded =
            tensors.map(|(input, shape)| (&input.prefix, &shape[..shape.len().saturating_sub(input.axes.len())]));
        folded.clone().any(|(name, own)| folded.clone().any(|(other, theirs)| name == other && own != theirs))
    }

    /// Whether a bool or an enum is not at its default. One such as `transpose_a` may reorder an input's axes.
    pub(crate) fn has_changed_choice(&self, case: &Case) -> bool {
        self.attributes.iter().any(|own| !own.choices.is_empty() && case.attribute(&own.name) != Some(&own.default))
    }

    /// Whether the case's dtypes are one of the rows.
    pub(crate) fn has_dtypes_of(&self, case: &Case) -> bool {
        let fits = |(input, own): (&Input, &Option<Dtype>)| {
            case.input(&input.name).is_none_or(|given| Some(given.dtype) == *own)
        };
        self.dtypes.iter().any(|row| self.inputs.iter().zip(row).all(fits))
    }
}
