//! One attempt to design a case: its dtypes, ranks, optional inputs, attributes and kind of values.
//!
//! Each choice goes through its values in shuffled rounds, so that any run of cases covers it. A case that turns out
//! to be illegal is drawn again, and each attempt gives up a little more of what was first chosen.

use super::Maker;
use crate::operator::{Attribute, Case, CaseInput, Fill, Input, Outline, Rejection, Values, random_stream};
use crate::rule::Literal;

const FILLS: [Fill; 8] =
    [Fill::Unit, Fill::Unit, Fill::Unit, Fill::Unit, Fill::Unit, Fill::Small, Fill::Large, Fill::Negative];

/// From these attempts on, one more thing is given up.
pub(super) const PERMUTES_AXES: usize = 2;
pub(super) const ROUNDS_SIZES: usize = 8;
pub(super) const DROPS_EDGE: usize = 20;
pub(super) const DROPS_RANK: usize = 28;
pub(super) const TIES_SYMBOLS: usize = 34;
pub(super) const DROPS_ATTRIBUTES: usize = 40;

/// Which sizes are drawn.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Sizes {
    /// Around the edges of tiles, for a kernel.
    #[default]
    TileEdges,
    /// A few elements to an axis, for `lint` and for what a declared case leaves out.
    Small,
    /// Of a moderate size, and no multiple of a tile.
    Awkward,
    /// Of a moderate size, as in the example or as multiples of 16.
    Round,
    /// With many tiles.
    Large,
    /// The symbol at the place `turn` has this size, and the others are small.
    Long { turn: usize, size: u64 },
    /// The user's own.
    Example,
    /// The example's, apart from the symbol at the place `turn`.
    One { turn: usize, change: Change },
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Change {
    /// Even if such a size is known to be refused, so that the report can say how.
    OneMore,
    StepLess,
    Least,
}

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
    /// It picks the dtypes in place of the case's number.
    pub dtype_turn: Option<usize>,
}

impl Draw<'_, '_> {
    pub(super) fn below(&mut self, count: usize) -> usize {
        self.random.u64(..count.max(1) as u64) as usize
    }

    pub(super) fn any<T: Clone>(&mut self, values: &[T]) -> T {
        values[self.below(values.len())].clone()
    }

    /// This case's turn among `count` values, for the choice that has this name.
    pub(super) fn turn(&self, choice: &str, count: usize) -> usize {
        let count = count.max(1);
        let (mut random, mut order) = (
            random_stream(self.maker.seed, &["round", choice, &(self.number / count).to_string()]),
            Vec::from_iter(0..count),
        );
        (1..count).for_each(|at| order.swap(at, random.u64(..=at as u64) as usize));
        order[self.number % count]
    }

    /// Its turn at first, and any value from the attempt `given_up` on.
    pub(super) fn choose(&mut self, choice: &str, count: usize, given_up: usize) -> usize {
        if self.attempt < given_up { self.turn(choice, count) } else { self.below(count) }
    }

    /// A stream that is the same for each use of these words within this attempt.
    pub(super) fn shared_stream(&self, choice: &str, name: &str) -> fastrand::Rng {
        random_stream(self.maker.seed, &[choice, name, &self.number.to_string(), &self.attempt.to_string()])
    }

    /// Draws all that the outline leaves open.
    pub(super) fn case(&mut self, outline: &Outline) -> Result<Case, Rejection> {
        let (signature, start, is_free) = (self.maker.signature, &outline.start, outline.dtypes.is_none());
        if let Some(rules) = &self.maker.rules {
            return self.named_case(start, rules);
        }
        let dtypes = match &outline.dtypes {
            Some(dtypes) => dtypes,
            None if let Some(turn) = self.dtype_turn => {
                &signature.dtypes[(turn + self.attempt / 4) % signature.dtypes.len()]
            }
            None => &signature.dtypes[self.choose("dtypes", signature.dtypes.len(), DROPS_ATTRIBUTES)],
        };
        let mut case = Case { inputs: Vec::new(), seed: self.maker.seed, ..start.clone() };
        let mut ranked = Vec::new();
        for (input, dtype) in signature.inputs.iter().zip(dtypes) {
            let Some(dtype) = *dtype else { continue };
            let (name, is_list) = (input.name.clone(), input.is_list);
            ranked.push((
                input,
                CaseInput { name, dtype, shapes: Vec::new(), is_list, strides: None },
                self.rank(input, start),
            ));
        }
        for attribute in signature.attributes.iter().filter(|own| start.attribute(&own.name).is_none()) {
            let rank = ranked.iter().find(|(input, ..)| attribute.axis_of.contains(&input.name)).map(|own| own.2);
            match is_free || attribute.is_required {
                true if attribute.is_computed => {}
                true => case.set(attribute, self.attribute(attribute, rank)),
                false => case.set(attribute, attribute.default.clone()),
            }
        }
        let stated =
            |rules: &[(&str, bool)], input: &Input| rules.iter().find(|own| own.0 == input.name).map(|own| own.1);
        for (input, unsized_input, _) in &ranked {
            let by_turn =
                !input.is_optional || is_free && self.choose(&format!("has {}", input.name), 3, DROPS_RANK) > 0;
            case.inputs.extend(stated(&outline.presence, input).unwrap_or(by_turn).then(|| unsized_input.clone()));
        }
        let rules = [outline.presence.clone(), self.maker.operator.decided_inputs(&case)].concat();
        ranked.retain(|(input, ..)| stated(&rules, input).unwrap_or(case.input(&input.name).is_some()));
        case.inputs = self.sized_inputs(&ranked, Case { inputs: start.inputs.clone(), ..case.clone() })?;
        case.values = self.values(&case, is_free);
        Ok(case)
    }

    fn rank(&mut self, input: &Input, start: &Case) -> usize {
        let (least, greatest) = (*input.ranks.start(), *input.ranks.end());
        let others =
            self.maker.signature.inputs.iter().filter(|other| other.prefix == input.prefix && !input.prefix.is_empty());
        if let Some((other, given)) =
            [input].into_iter().chain(others.clone()).find_map(|own| Some((own, start.input(&own.name)?)))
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
            // Most layouts and most special values need rows.
            Sizes::Awkward | Sizes::Round | Sizes::Large | Sizes::Long { .. } => {
                [2, 3, 2, 4].map(|rank| rank.clamp(shortest, longest)).to_vec()
            }
            _ => (shortest..=longest)
                .chain((shortest..=longest).skip(usize::from(shortest == 0)).take(2).flat_map(|rank| [rank; 2]))
                .collect(),
        };
        if self.attempt < DROPS_RANK || input.prefix.is_empty() {
            return ranks[self.choose(&format!("rank {}", input.prefix), ranks.len(), DROPS_RANK)];
        }
        ranks[self.shared_stream("rank", &input.prefix).u32(..ranks.len() as u32) as usize]
    }

    pub(super) fn leaves_unset(&mut self, attribute: &Attribute) -> bool {
        attribute.may_be_unset() && self.choose(&format!("has {}", attribute.name), 3, DROPS_ATTRIBUTES) == 0
    }

    /// `rank` is that of the input whose axis it names.
    fn attribute(&mut self, attribute: &Attribute, rank: Option<usize>) -> Literal {
        let Attribute { name, default, listed, choices, near, .. } = attribute;
        if !listed.is_empty() {
            return listed[self.choose(name, listed.len(), DROPS_ATTRIBUTES)].clone();
        }
        // Only enumerated values are worth keeping through many attempts.
        let given_up = if choices.is_empty() { ROUNDS_SIZES / 2 } else { DROPS_ATTRIBUTES };
        if self.leaves_unset(attribute) || self.attempt >= given_up && !default.is_none() && self.below(2) == 0 {
            return default.clone();
        }
        let mut candidates = match rank.map(|rank| rank.max(1) as i64) {
            _ if !choices.is_empty() => choices.clone(),
            Some(rank) if attribute.is_list => {
                let axes = (0..rank).filter_map(|axis| [None, Some(axis), None, Some(axis - rank)][self.below(4)]);
                let axes: Vec<Literal> = axes.map(Literal::Int).collect();
                vec![Literal::List(if axes.is_empty() { [Literal::Int(-1)].into() } else { axes.into() })]
            }
            Some(rank) => [-1, 0].into_iter().chain(-rank..rank).map(Literal::Int).collect(),
            None if attribute.is_list => {
                let items = near.iter().map(|values| values.get(self.below(values.len())).cloned());
                let varied = items.collect::<Option<Vec<_>>>().filter(|items| !items.is_empty());
                let usual = Some(default.clone()).filter(|default| !default.is_none());
                usual.into_iter().chain(varied.map(|items| Literal::List(items.into()))).collect()
            }
            None => near.concat(),
        };
        candidates.retain(|value| self.maker.operator.admits(name, value));
        candidates.get(self.choose(name, candidates.len(), given_up)).unwrap_or(default).clone()
    }

    fn values(&mut self, case: &Case, is_free: bool) -> Values {
        let has_fill = self.attempt < ROUNDS_SIZES || self.attempt.is_multiple_of(2);
        let fill = if is_free && self.sizes == Sizes::TileEdges && has_fill {
            FILLS[self.turn("values", FILLS.len())]
        } else {
            Fill::Unit
        };
        // The formula rejects a bound that is too high, so each size gets its turn, and then the least.
        let sizes: Vec<u64> = case.inputs.iter().flat_map(|input| input.shapes.concat()).collect();
        let bound = match self.attempt % 4 {
            0 => sizes.get(self.turn("index bound", sizes.len())),
            1 => sizes.first(),
            2 => sizes.get(self.below(sizes.len())),
            _ => sizes.iter().min(),
        };
        Values {
            fill,
            is_positive: self.attempt % 8 == 6 && case.inputs.iter().all(|input| input.dtype.is_integer()),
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
    use crate::operator::SpecOperator;
    use crate::spec::Spec;
    use crate::tolerance::Tolerance;

    #[test]
    fn sizes_are_cut_down_whether_or_not_the_dtypes_are_given() {
        let (context, flags) = (Context::default(), Tolerance::default());
        let spec = Spec::parse("matmul", include_str!("../../specs/matmul.yaml")).unwrap();
        let operator = SpecOperator::lenient(&context, &spec, &flags, Limits::default());
        let maker = Maker::new(&context, &operator, 0, Limits::default()).unwrap();
        for dtypes in [None, Some(maker.signature.dtypes[0].clone())] {
            for attempt in 0..DROPS_ATTRIBUTES {
                let (random, max_elements) = (fastrand::Rng::with_seed(attempt as u64), 4096);
                let (number, sizes) = (0, Sizes::Small);
                let mut draw = Draw { maker: &maker, number, attempt, sizes, max_elements, random, dtype_turn: None };
                let case = draw.case(&Outline { dtypes: dtypes.clone(), ..Outline::default() }).ok().unwrap();
                assert!(case.elements() <= max_elements, "{case}");
            }
        }
    }
}
