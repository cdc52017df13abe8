//! The edits of a case that make it simpler, and the check that an edited case is still one that the operator allows.

use super::{Maker, Prepared};
use crate::dtype::Dtype;
use crate::operator::{Case, Fill, Layout};
use crate::rule::Literal;

/// Axes that have one size, and change together. Each is an input, a member and an axis.
pub(crate) struct SizeClass {
    pub size: u64,
    axes: Vec<(usize, usize, usize)>,
    /// Its place among the sizes of a case that has them by name. The axes then follow from it.
    named: Option<usize>,
}

impl SizeClass {
    pub(crate) fn resized(&self, case: &Case, size: u64) -> Case {
        let mut resized = case.clone();
        self.named.iter().for_each(|&at| resized.sizes[at].1 = size);
        self.axes.iter().for_each(|&(input, member, axis)| resized.inputs[input].shapes[member][axis] = size);
        resized
    }

    /// The next size, and some at and between the multiples of the tile that this size may have passed.
    pub(crate) fn larger_sizes(&self) -> [u64; 5] {
        let tile = 1 << self.size.max(1).ilog2();
        [self.size + 1, tile + tile / 2, 2 * tile, 3 * tile, 2 * tile + 1]
    }

    /// Whether it is a number that the operator is given, such as a stride, and the length of no axis.
    pub(crate) fn is_argument(&self, case: &Case) -> bool {
        self.named.is_some_and(|at| case.arguments.contains(&at))
    }

    /// `None` for a size that has no name.
    pub(crate) fn size_in(&self, other: &Case) -> Option<u64> {
        Some(other.sizes.get(self.named?)?.1)
    }

    /// All the axes of each size, and then each axis and each pair of them alone, in case the sizes were equal by chance.
    pub(crate) fn all(case: &Case) -> Vec<Self> {
        const MAX_TO_SPLIT: usize = 4;
        let named = |(at, &(_, size)): (usize, &(String, u64))| Self { size, axes: Vec::new(), named: Some(at) };
        let mut classes: Vec<Self> = case.sizes.iter().enumerate().map(named).collect();
        for (input, given) in case.inputs.iter().enumerate().filter(|_| case.sizes.is_empty()) {
            for (member, shape) in given.shapes.iter().enumerate() {
                for (axis, &size) in shape.iter().enumerate() {
                    match classes.iter_mut().find(|class| class.size == size) {
                        Some(class) => class.axes.push((input, member, axis)),
                        None => classes.push(Self { size, axes: vec![(input, member, axis)], named: None }),
                    }
                }
            }
        }
        classes.sort_by_key(|class| std::cmp::Reverse(class.size));
        let parts = classes.iter().filter(|class| class.axes.len() <= MAX_TO_SPLIT).flat_map(|class| {
            let subsets = (1..(1u32 << class.axes.len()) - 1).filter(|subset| subset.count_ones() <= 2);
            subsets.map(|subset| Self {
                size: class.size,
                axes: (0..).zip(&class.axes).filter(|(bit, _)| subset >> bit & 1 == 1).map(|(_, axis)| *axis).collect(),
                named: None,
            })
        });
        let parts: Vec<Self> = parts.collect();
        classes.into_iter().chain(parts).collect()
    }
}

impl<'a> Maker<'a> {
    /// The nearest size to this one, and no smaller, that the kernel is thought to accept.
    pub(crate) fn accepted_size(&self, class: &SizeClass, size: u64) -> u64 {
        self.rules.as_ref().zip(class.named).map_or(size, |(rules, at)| rules.round(at, size))
    }

    /// The size that the probes start from, or else the next multiple of a usual tile.
    pub(crate) fn round_size(&self, class: &SizeClass) -> u64 {
        self.rules.as_ref().zip(class.named).map_or(class.size.next_multiple_of(64), |(rules, at)| rules.base[at])
    }

    /// What a message calls it.
    pub(crate) fn size_name(&self, case: &Case, class: &SizeClass) -> String {
        let Some(&(input, _, axis)) = class.axes.first() else { return case.sizes[class.named.unwrap_or(0)].0.clone() };
        let resized = class.resized(case, class.size + 1);
        let mut sizes = self.signature.named_sizes(case).zip(self.signature.named_sizes(&resized));
        let symbol = sizes.find(|(before, after)| before != after).map(|(before, _)| before.0.to_owned());
        symbol.unwrap_or_else(|| format!("{}.shape[{axis}]", case.inputs[input].name))
    }

    /// The case in each other row of dtypes. A choice of dtype is an attribute, and is not among these.
    pub(crate) fn other_dtypes(&self, case: &Case) -> Vec<Case> {
        let with = |dtype_of: &dyn Fn(&str, Dtype) -> Option<Dtype>| {
            let mut other = case.clone();
            other
                .inputs
                .iter_mut()
                .try_for_each(|own| dtype_of(&own.name, own.dtype).map(|dtype| own.dtype = dtype))?;
            other.inputs.iter().zip(&case.inputs).any(|(new, old)| new.dtype != old.dtype).then_some(other)
        };
        if self.signature.example.is_some() {
            let widened = |_: &str, dtype: Dtype| {
                Some(if dtype.is_real_float() && dtype.bits() == 16 { Dtype::Float32 } else { dtype })
            };
            return with(&widened).filter(|_| self.signature.attributes.is_empty()).into_iter().collect();
        }
        let place = |name: &str| self.signature.inputs.iter().position(|input| input.name == name);
        self.signature.dtypes.iter().filter_map(|row| with(&|name, _| row[place(name)?])).collect()
    }

    /// The case with fewer conditions, with ordinary values, with fewer inputs, with a default attribute, or with fewer axes.
    pub(crate) fn simpler_cases(&self, case: &Case) -> Vec<Case> {
        let (signature, mut simpler) = (self.signature, Vec::new());
        let mut edit = |change: &dyn Fn(&mut Case)| {
            let mut edited = case.clone();
            change(&mut edited);
            simpler.extend((edited < *case).then_some(edited));
        };
        let conditions = &case.conditions;
        edit(&|case| case.conditions.layouts.clear());
        edit(&|case| case.conditions.values.clear());
        edit(&|case| case.conditions.upstream = None);
        edit(&|case| case.conditions.is_tiled = false);
        for (name, &layout) in &conditions.layouts {
            edit(&|case| _ = case.conditions.layouts.remove(name));
            // A kernel that ignores a stride fails on a huge one too.
            for plainer in [Layout::Padded, Layout::Swapped].into_iter().filter(|_| layout == Layout::Huge) {
                edit(&|case| _ = case.conditions.layouts.insert(name.clone(), plainer));
            }
        }
        conditions.values.keys().for_each(|name| edit(&|case| _ = case.conditions.values.remove(name)));
        edit(&|case| (case.values.fill, case.values.damping, case.patterns) = (Fill::Unit, 0, Vec::new()));
        for optional in signature.inputs.iter().filter(|input| input.is_optional) {
            edit(&|case| case.inputs.retain(|input| input.name != optional.name));
        }
        edit(&|case| {
            case.inputs.iter_mut().filter(|input| input.shapes.len() > 1).for_each(|input| drop(input.shapes.pop()))
        });
        for attribute in signature
            .attributes
            .iter()
            .filter(|own| !own.is_required && case.attribute(&own.name) != Some(&own.default))
        {
            edit(&|case| case.set(attribute, attribute.default.clone()));
            // An attribute such as `transpose_a` goes with the order of an input's axes.
            for input in (0..case.inputs.len()).filter(|_| !attribute.choices.is_empty() && signature.example.is_none())
            {
                edit(&|case| {
                    case.set(attribute, attribute.default.clone());
                    case.inputs[input]
                        .shapes
                        .iter_mut()
                        .filter_map(|shape| shape.last_chunk_mut::<2>())
                        .for_each(|last| last.reverse());
                });
            }
        }
        // An axis goes from every input that has it, counted from the end as in broadcasting.
        let rank = case.shapes().map(Vec::len).max().filter(|_| signature.example.is_none()).unwrap_or(0);
        for (from_end, shifts_axes) in (1..=rank).rev().flat_map(|from_end| [(from_end, false), (from_end, true)]) {
            edit(&|case| {
                for shape in
                    case.inputs.iter_mut().flat_map(|input| &mut input.shapes).filter(|shape| shape.len() >= from_end)
                {
                    shape.remove(shape.len() - from_end);
                }
                for attribute in signature.attributes.iter().filter(|own| shifts_axes && !own.axis_of.is_empty()) {
                    if let Some(&Literal::Int(axis)) = case.attribute(&attribute.name) {
                        case.set(attribute, Literal::Int(axis + i64::from(axis < -1) - i64::from(axis > 0)));
                    }
                }
            });
        }
        simpler
    }

    /// `None` if the edit is illegal, or leaves the values that the operator's author has listed.
    pub(crate) fn prepare_edit(&self, mut edited: Case, original: &Case) -> Option<Prepared<'a>> {
        let signature = self.signature;
        let keeps_its_conditions = |own: &Prepared| {
            self.fitting(&own.call.case, &own.call.case.conditions).as_ref() == Some(&own.call.case.conditions)
        };
        if signature.example.is_some() {
            return self.prepare(edited).ok().filter(keeps_its_conditions);
        }
        let mut sizes = signature.symbols.iter().zip(signature.sizes(&edited)).zip(signature.sizes(original));
        let leaves_its_sizes = sizes.any(|((symbol, size), before)| {
            let is_stated = symbol.is_computed || !symbol.listed.is_empty();
            size != before && size.is_some_and(|size| is_stated && !symbol.listed.contains(&size))
        });
        let leaves_its_list = signature.attributes.iter().any(|own| {
            let value = edited.attribute(&own.name);
            !own.listed.is_empty()
                && value != original.attribute(&own.name)
                && value.is_none_or(|value| !own.listed.contains(value))
        });
        // A symbol may have two sizes only under an attribute such as `transpose_a`.
        let conflicts = if signature.has_changed_choice(&edited) { signature.conflicts(original) } else { 0 };
        if leaves_its_sizes
            || leaves_its_list
            || signature.conflicts(&edited) > conflicts + usize::from(conflicts > 0)
            || signature.splits_a_prefix(&edited) && !signature.splits_a_prefix(original)
        {
            return None;
        }
        // These may depend on the sizes.
        edited
            .attributes
            .retain(|own| signature.attributes.iter().all(|known| known.name != own.name || !known.is_computed));
        let prepared = self.prepare(edited.clone()).ok().or_else(|| {
            edited.values.index_bound = *edited.shapes().flatten().min()?;
            self.prepare(edited).ok()
        });
        prepared
            .filter(keeps_its_conditions)
            .filter(|prepared| !prepared.has_only_empty_outputs() || original.shapes().any(|shape| shape.contains(&0)))
    }
}
