//! One attempt to design a case: its dtypes, ranks, optional inputs and values.
//!
//! Each choice goes through its values in shuffled rounds, so that any run of cases covers it. A design that turns out
//! to be illegal is drawn again, and each attempt gives up a little more of what was first chosen.

use super::{Design, Fill, Maker, PlannedInput, Rejection, Sizes, Values};
use crate::spec::InputDomain;

const FILLS: [Fill; 8] =
    [Fill::Unit, Fill::Unit, Fill::Unit, Fill::Unit, Fill::Unit, Fill::Small, Fill::Large, Fill::Negative];

/// From these attempts on, one more thing is given up.
pub(super) const PERMUTES_AXES: usize = 2;
pub(super) const ROUNDS_SIZES: usize = 8;
pub(super) const DROPS_EDGE: usize = 20;
pub(super) const DROPS_RANK: usize = 28;
pub(super) const TIES_SYMBOLS: usize = 34;
pub(super) const DROPS_ATTRIBUTES: usize = 40;

/// One attempt at one case.
pub(super) struct Draw<'m, 'a> {
    pub maker: &'m Maker<'a>,
    /// The case's number, which picks its place in each round.
    pub number: usize,
    pub attempt: usize,
    pub sizes: Sizes,
    /// Sizes are cut down until the inputs have about this many elements.
    pub max_elements: u64,
    pub random: fastrand::Rng,
}

impl<'a> Draw<'_, 'a> {
    pub(super) fn below(&mut self, count: usize) -> usize {
        self.random.u64(..count.max(1) as u64) as usize
    }

    pub(super) fn any<T: Clone>(&mut self, values: &[T]) -> T {
        values[self.below(values.len())].clone()
    }

    /// This case's turn among `count` values, for the choice that has this name.
    pub(super) fn turn(&self, choice: &str, count: usize) -> usize {
        let count = count.max(1);
        let (mut random, mut order) =
            (self.maker.random(&["round", choice, &(self.number / count).to_string()]), Vec::from_iter(0..count));
        (1..count).for_each(|at| order.swap(at, random.u64(..=at as u64) as usize));
        order[self.number % count]
    }

    /// Its turn at first, and any value from the attempt `given_up` on.
    pub(super) fn choose(&mut self, choice: &str, count: usize, given_up: usize) -> usize {
        if self.attempt < given_up { self.turn(choice, count) } else { self.below(count) }
    }

    /// Completes `start`, which may have some inputs and attributes already. `combination` fixes the dtypes, and
    /// `is_present` may say whether an input is given.
    pub(super) fn design(
        &mut self,
        start: &Design,
        combination: Option<&[Option<crate::dtype::Dtype>]>,
        is_present: &dyn Fn(&InputDomain) -> Option<bool>,
    ) -> Result<Design, Rejection> {
        let (maker, is_sweep) = (self.maker, combination.is_none());
        let dtypes = combination
            .unwrap_or_else(|| &maker.combinations[self.choose("dtypes", maker.combinations.len(), DROPS_ATTRIBUTES)]);
        let (mut wanted, mut design) = (Vec::new(), Design { inputs: Vec::new(), ..start.clone() });
        for (input, dtype) in maker.inputs.iter().zip(dtypes) {
            let Some(dtype) = *dtype else { continue };
            let given = start.inputs.iter().find(|given| given.name == input.name);
            let rank = given.map_or_else(|| self.rank(input, start), |given| given.shapes.first().map_or(0, Vec::len));
            wanted.push((input, dtype, given, rank));
        }
        for attribute in maker.attributes.iter().filter(|attribute| start.attribute(attribute.name).is_none()) {
            let target = attribute
                .axis_of
                .and_then(|target| wanted.iter().find(|(input, ..)| target.is_none_or(|name| name == input.name)));
            let value = if is_sweep || attribute.is_required() {
                self.attribute(attribute, target.map(|wanted| wanted.3))?
            } else {
                Some(attribute.default.clone())
            };
            design.attributes.extend(value.map(|value| (attribute.name.to_owned(), value)));
        }
        let planned = |input: &InputDomain, dtype, shapes| PlannedInput {
            name: input.name.to_owned(),
            dtype,
            shapes,
            is_list: input.declaration.is_list(),
        };
        for &(input, dtype, ..) in &wanted {
            let by_turn = !input.declaration.is_optional()
                || is_sweep && self.choose(&format!("has {}", input.name), 3, DROPS_RANK) > 0;
            design.inputs.extend(is_present(input).unwrap_or(by_turn).then(|| planned(input, dtype, Vec::new())));
        }
        let decided: Vec<_> = maker.semantic_cases_of(&design).into_iter().flat_map(|case| &case.inputs).collect();
        wanted.retain(|(input, ..)| {
            let by_rule = decided.iter().find(|(name, _)| *name == input.name).map(|(_, is_there)| *is_there);
            is_present(input).or(by_rule).unwrap_or(design.inputs.iter().any(|own| own.name == input.name))
        });
        let width = wanted.first().map_or(4, |(_, dtype, ..)| dtype.width() as u64);
        let prefix_length =
            wanted.iter().map(|(input, _, _, rank)| rank.saturating_sub(input.axes.len())).max().unwrap_or(0);
        let (mut symbols, mut prefix, edge) = self.first_sizes(start, prefix_length, width);
        let shapes_seed = self.random.u64(..);
        loop {
            let mut solved = symbols.clone();
            self.apply_test_values(&mut solved, start, &design)?;
            maker.constraints.solve(maker.context, &mut solved, &design.attributes);
            // Cutting a size down must not change the other choices.
            self.random.seed(shapes_seed);
            design.inputs.clear();
            for &(input, dtype, given, rank) in &wanted {
                let shapes = given.map_or_else(
                    || self.shapes(input, rank, (&solved, &prefix), &design),
                    |given| given.shapes.clone(),
                );
                design.inputs.push(planned(input, dtype, shapes));
            }
            // A constraint may tie other sizes to a long axis, so they get more room once small ones have failed.
            let is_long = self.long_axis().is_some();
            let limit = self.max_elements.saturating_mul(if is_long && self.attempt > 1 { 8 } else { 1 });
            let hard_limit = self.max_elements.saturating_mul(if is_long { 16 } else { 4 });
            let sizes = symbols.iter_mut().map(|(_, size)| size).chain(&mut prefix).enumerate();
            // The size at a tile's edge is cut last, and only if the case is still far too large.
            let may_cut = |&(position, ref size): &(usize, &mut u64)| {
                **size > 2 && (Some(position) != edge || design.elements() > hard_limit)
            };
            match sizes.filter(may_cut).max_by_key(|(position, size)| (Some(*position) != edge, **size)) {
                Some((_, size)) if design.elements() > limit => {
                    *size = if *size > 9 { (*size / 4).max(3) } else { *size - 1 }
                }
                _ => break,
            }
        }
        design.values = self.values(&design, is_sweep);
        Ok(design)
    }

    fn rank(&mut self, input: &InputDomain, start: &Design) -> usize {
        let (least, greatest) = (*input.ranks.start(), *input.ranks.end());
        let others = self.maker.inputs.iter().filter(|other| other.prefix == input.prefix && !input.prefix.is_empty());
        if let Some((other, given)) =
            others.clone().find_map(|other| Some((other, start.inputs.iter().find(|given| given.name == other.name)?)))
        {
            return (given.shapes.first().map_or(0, Vec::len) + input.axes.len()).saturating_sub(other.axes.len());
        } else if !start.inputs.is_empty() {
            return input.axes.len().clamp(least, greatest);
        }
        // Inputs with one prefix share its length. Low ranks are the usual ones, and leave room for long axes.
        let shortest = others
            .clone()
            .map(|other| other.ranks.start().saturating_sub(other.axes.len()) + input.axes.len())
            .max()
            .map_or(least, |rank| rank.clamp(least, greatest));
        let longest = others
            .map(|other| other.ranks.end().saturating_sub(other.axes.len()) + input.axes.len())
            .min()
            .map_or(greatest, |rank| rank.clamp(shortest, greatest));
        let ranks: Vec<usize> = match self.sizes {
            Sizes::Small => vec![shortest, longest, (shortest + 1).min(longest), (shortest + 2).min(longest)],
            Sizes::TileEdges => (shortest..=longest)
                .chain((shortest..=longest).skip(usize::from(shortest == 0)).take(2).flat_map(|rank| [rank; 2]))
                .collect(),
        };
        let choice = format!("rank {}", input.prefix);
        if self.attempt < DROPS_RANK || input.prefix.is_empty() {
            return ranks[self.choose(&choice, ranks.len(), DROPS_RANK)];
        }
        ranks[self
            .maker
            .random(&[&choice, &self.number.to_string(), &self.attempt.to_string()])
            .u32(..ranks.len() as u32) as usize]
    }

    fn values(&mut self, design: &Design, is_sweep: bool) -> Values {
        let has_fill = self.attempt < ROUNDS_SIZES || self.attempt.is_multiple_of(2);
        let fill = if is_sweep && self.sizes == Sizes::TileEdges && has_fill {
            FILLS[self.turn("values", FILLS.len())]
        } else {
            Fill::Unit
        };
        // The formula rejects a bound that is too high, so each size gets its turn, and then the least.
        let sizes: Vec<u64> = design.inputs.iter().flat_map(|input| input.shapes.concat()).collect();
        let bound = match self.attempt % 4 {
            0 => sizes.get(self.turn("index bound", sizes.len())),
            1 => sizes.first(),
            2 => sizes.get(self.below(sizes.len())),
            _ => sizes.iter().min(),
        };
        Values {
            fill,
            is_positive: self.attempt % 8 == 6 && design.inputs.iter().all(|input| input.dtype.is_integer()),
            index_bound: bound.copied().unwrap_or(2),
            has_only_indices: self.attempt % 2 == 1,
            ..Values::default()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::context::Context;
    use crate::formula::Limits;
    use crate::spec::Spec;

    #[test]
    fn sizes_are_cut_down_whether_or_not_the_dtypes_are_given() {
        let (context, spec) =
            (Context::default(), Spec::parse("matmul", include_str!("../../specs/matmul.yaml")).unwrap());
        let maker = Maker::new(&context, &spec, None, 0, Limits::default()).unwrap();
        for combination in [None, Some(&maker.combinations[0][..])] {
            for attempt in 0..DROPS_ATTRIBUTES {
                let (random, max_elements) = (fastrand::Rng::with_seed(attempt as u64), 4096);
                let mut draw = Draw { maker: &maker, number: 0, attempt, sizes: Sizes::Small, max_elements, random };
                let design = draw.design(&Design::default(), combination, &|_| None).ok().unwrap();
                assert!(design.elements() <= max_elements, "{}", design.describe());
            }
        }
    }
}
