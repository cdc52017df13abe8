//! The edits of a case that make it simpler, and the check that an edited case is still one that the operator allows.

use super::{Maker, Prepared};
use crate::operator::{Case, Fill};
use crate::rule::Literal;

/// Axes that have one size, and change together. Each is an input, a member and an axis.
pub(crate) struct SizeClass {
    pub size: u64,
    axes: Vec<(usize, usize, usize)>,
}

impl SizeClass {
    pub(crate) fn resized(&self, case: &Case, size: u64) -> Case {
        let mut resized = case.clone();
        self.axes.iter().for_each(|&(input, member, axis)| resized.inputs[input].shapes[member][axis] = size);
        resized
    }

    /// All the axes of each size, and then each axis and each pair of them alone, in case the sizes were equal by chance.
    pub(crate) fn all(case: &Case) -> Vec<Self> {
        const MAX_TO_SPLIT: usize = 4;
        let mut classes: Vec<Self> = Vec::new();
        for (input, given) in case.inputs.iter().enumerate() {
            for (member, shape) in given.shapes.iter().enumerate() {
                for (axis, &size) in shape.iter().enumerate() {
                    match classes.iter_mut().find(|class| class.size == size) {
                        Some(class) => class.axes.push((input, member, axis)),
                        None => classes.push(Self { size, axes: vec![(input, member, axis)] }),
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
            })
        });
        let parts: Vec<Self> = parts.collect();
        classes.into_iter().chain(parts).collect()
    }
}

impl<'a> Maker<'a> {
    /// The case with ordinary values, with fewer inputs, with a default attribute, or with fewer axes.
    pub(crate) fn simpler_cases(&self, case: &Case) -> Vec<Case> {
        let (signature, mut simpler) = (self.signature, Vec::new());
        let mut edit = |change: &dyn Fn(&mut Case)| {
            let mut edited = case.clone();
            change(&mut edited);
            simpler.extend((edited < *case).then_some(edited));
        };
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
            for input in (0..case.inputs.len()).filter(|_| !attribute.choices.is_empty()) {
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
        let rank = case.shapes().map(Vec::len).max().unwrap_or(0);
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
        let mut sizes = signature.symbols.iter().zip(signature.sizes(&edited)).zip(signature.sizes(original));
        let leaves_its_sizes = sizes.any(|((symbol, size), before)| {
            let is_stated = symbol.is_computed || !symbol.listed.is_empty();
            size != before && size.is_some_and(|size| is_stated && !symbol.listed.contains(&size))
        });
        let leaves_its_list = signature
            .attributes
            .iter()
            .any(|own| !own.listed.is_empty() && edited.attribute(&own.name) != original.attribute(&own.name));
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
            .filter(|prepared| !prepared.has_only_empty_outputs() || original.shapes().any(|shape| shape.contains(&0)))
    }
}
