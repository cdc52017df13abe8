//! One attempt to design a case: its dtypes, ranks, attributes and values.
//!
//! Each choice goes through its values in shuffled rounds, so that any run of cases covers it. A design that turns out
//! to be illegal is drawn again, and each attempt gives up a little more of what was first chosen.

use super::{Design, Fill, Maker, PlannedInput, Rejection, Sizes, Values};
use crate::diagnostic::Reason;
use crate::rule::Literal;
use crate::spec::{AttributeDomain, InputDomain, ValueType};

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
        let mut wanted = Vec::new();
        for (input, dtype) in maker.inputs.iter().zip(dtypes) {
            let by_turn =
                !input.declaration.is_optional() || self.choose(&format!("has {}", input.name), 3, DROPS_RANK) > 0;
            let given = start.inputs.iter().find(|given| given.name == input.name);
            if let Some(dtype) = dtype.filter(|_| is_present(input).unwrap_or(by_turn)) {
                wanted.push((
                    input,
                    dtype,
                    given,
                    given.map_or_else(|| self.rank(input, start), |given| given.shapes.first().map_or(0, Vec::len)),
                ));
            }
        }
        let mut design = start.clone();
        for attribute in maker.attributes.iter().filter(|attribute| start.attribute(attribute.name).is_none()) {
            let target = attribute
                .axis_of
                .and_then(|target| wanted.iter().find(|(input, ..)| target.is_none_or(|name| name == input.name)));
            let value = if is_sweep || attribute.default.is_none() {
                self.attribute(attribute, target.map(|wanted| wanted.3))?
            } else {
                Some(attribute.default.clone())
            };
            design.attributes.extend(value.map(|value| (attribute.name.to_owned(), value)));
        }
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
                design.inputs.push(PlannedInput {
                    name: input.name.to_owned(),
                    dtype,
                    shapes,
                    is_list: input.declaration.is_list(),
                });
            }
            let limit = self.max_elements;
            let sizes = symbols.iter_mut().map(|(_, size)| size).chain(&mut prefix).enumerate();
            // The size at a tile's edge is cut last, and only if the case is still far too large.
            let may_cut = |&(position, ref size): &(usize, &mut u64)| {
                **size > 2 && (Some(position) != edge || design.elements() > limit.saturating_mul(4))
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
        ranks[self.choose(&format!("rank {}", input.prefix), ranks.len(), DROPS_RANK)]
    }

    /// `None` leaves it to be drawn once the sizes are known.
    fn attribute(&mut self, attribute: &AttributeDomain, rank: Option<usize>) -> Result<Option<Literal>, Rejection> {
        let (listed, default) = (attribute.declaration.get("test_values"), &attribute.default);
        if listed.exists() {
            let Some(item) = listed.item(self.choose(attribute.name, listed.item_nodes().len(), DROPS_ATTRIBUTES))
            else {
                return Ok(None);
            };
            let value = item.node.map_or(Ok(Literal::None), |node| attribute.read(node));
            return value.map(Some).map_err(|error| {
                Rejection::Fatal(item.error(Reason::BadSpec, &error.diagnostic().message, "list values of its type"))
            });
        }
        // Only enumerated values are worth keeping through many attempts.
        let given_up = if attribute.choices.is_some() { DROPS_ATTRIBUTES } else { ROUNDS_SIZES / 2 };
        if self.attempt >= given_up && !default.is_none() && self.below(2) == 0 {
            return Ok(Some(default.clone()));
        }
        let integers = |around: i64| -> Vec<Literal> {
            let least = attribute.range.low.clamp(i64::MIN.into(), 1 << 40) as i64;
            let first = if least == 0 || around == 0 && least < 0 { 0 } else { least.max(1) };
            let values = [around, around, first, first + 1, first + 2, around.saturating_add(1), first + 4];
            values.into_iter().filter(|&value| attribute.range.contains(value)).map(Literal::Int).collect()
        };
        let candidates = match (&attribute.choices, rank.map(|rank| rank.max(1) as i64), default) {
            (Some(choices), ..) if !choices.is_empty() => choices.clone(),
            (_, Some(rank), _) if attribute.is_list => {
                let axes = (0..rank)
                    .filter_map(|axis| [None, Some(axis), None, Some(axis - rank)][self.below(4)])
                    .map(Literal::Int);
                vec![
                    Some(Literal::List(axes.collect()))
                        .filter(|axes| *axes != Literal::List([].into()))
                        .unwrap_or(Literal::List([Literal::Int(-1)].into())),
                ]
            }
            (_, Some(rank), _) => [-1, 0].into_iter().chain(-rank..rank).map(Literal::Int).collect(),
            (.., Literal::List(items)) => {
                let varied = |item: &Literal| {
                    if let &Literal::Int(value) = item {
                        self.any(&[integers(value), vec![item.clone()]].concat())
                    } else {
                        item.clone()
                    }
                };
                vec![default.clone(), Literal::List(items.iter().map(varied).collect())]
            }
            (.., &Literal::Int(value)) => integers(value),
            (.., Literal::Unset(_)) => integers(attribute.range.low.clamp(2, 1 << 40) as i64),
            (.., &Literal::Float(value)) if value != 0.0 => {
                [value, value, value * 0.5, value * 4.0].map(Literal::Float).to_vec()
            }
            (.., Literal::Float(_)) => [0.0, 0.0, 0.25, 0.75].map(Literal::Float).to_vec(),
            (.., Literal::None) if attribute.value_type == ValueType::Float => {
                [0.25, 0.75, 1.5].map(Literal::Float).to_vec()
            }
            _ => Vec::new(),
        };
        Ok(Some(candidates.get(self.choose(attribute.name, candidates.len(), given_up)).unwrap_or(default).clone()))
    }

    fn values(&mut self, design: &Design, is_sweep: bool) -> Values {
        let fill = if is_sweep && self.sizes == Sizes::TileEdges && self.attempt < ROUNDS_SIZES {
            FILLS[self.turn("values", FILLS.len())]
        } else {
            Fill::Unit
        };
        // Beside floats, wide integers are nearly always indices or lengths. A negative one is legal in numpy, but not in a kernel.
        let are_indices = design.inputs.iter().any(|input| !input.dtype.is_integer()) || self.attempt % 2 == 1;
        let mut lengths: Vec<u64> = design.inputs.iter().flat_map(|input| input.shapes.concat()).collect();
        let first = lengths.first().copied();
        lengths.sort_unstable();
        let bound = match self.attempt % 4 {
            0 => first,
            2 if !lengths.is_empty() => Some(self.any(&lengths)),
            _ => lengths.first().copied(),
        };
        Values {
            fill: if self.attempt % 8 == 6 && !are_indices { Fill::Positive } else { fill },
            index_bound: are_indices.then(|| bound.unwrap_or(2)),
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
