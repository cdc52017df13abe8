//! The sizes and the shapes of a case that is being drawn.

use super::Sizes;
use super::draw::{DROPS_ATTRIBUTES, DROPS_EDGE, DROPS_RANK, Draw, PERMUTES_AXES, ROUNDS_SIZES, TIES_SYMBOLS};
use crate::operator::{Axis, Case, CaseInput, Input, Rejection};

/// Below, at and above the usual tiles. 96 and 1,000 tell a remainder of 64 from one of 2 or 32.
pub(super) const EDGES: [u64; 13] = [1, 63, 64, 65, 96, 127, 128, 129, 255, 256, 257, 1000, 1031];

/// More than one block of threads can hold, and each leaves a tail.
const LONG: [u64; 2] = [1000, 1031];

impl Draw<'_, '_> {
    /// Gives these inputs shapes of these ranks. `draft` has the attributes, and the inputs whose shapes are fixed.
    pub(super) fn sized_inputs(
        &mut self,
        ranked: &[(&Input, CaseInput, usize)],
        draft: Case,
    ) -> Result<Vec<CaseInput>, Rejection> {
        let (signature, fixed) = (self.maker.signature, self.maker.signature.sizes(&draft));
        let width = ranked.first().map_or(4, |(_, first, _)| first.dtype.width() as u64);
        let prefix_length =
            ranked.iter().map(|(input, _, rank)| rank.saturating_sub(input.axes.len())).max().unwrap_or(0);
        let (mut sizes, edge) = self.first_sizes(&draft, prefix_length, width);
        // A constraint may tie other sizes to a long axis, so they get more room once small ones have failed.
        let is_long = self.long_axis().is_some();
        let limit = self.max_elements.saturating_mul(if is_long && self.attempt > 1 { 8 } else { 1 });
        let hard_limit = self.max_elements.saturating_mul(if is_long { 16 } else { 4 });
        let shapes_seed = self.random.u64(..);
        loop {
            let (symbols, prefix) = sizes.split_at(signature.symbols.len());
            let mut symbols = symbols.to_vec();
            for ((size, symbol), fixed) in symbols.iter_mut().zip(&signature.symbols).zip(&fixed) {
                if fixed.is_none() && !symbol.listed.is_empty() {
                    *size =
                        symbol.listed[self.choose(&format!("symbol {}", symbol.name), symbol.listed.len(), DROPS_EDGE)];
                }
            }
            self.maker.operator.settle_sizes(&draft, &mut symbols, self.attempt)?;
            // Cutting a size down must not change the other choices.
            self.random.seed(shapes_seed);
            let mut case = Case { inputs: Vec::new(), ..draft.clone() };
            for (input, unsized_input, rank) in ranked {
                let given = draft.input(&input.name).map(|given| given.shapes.clone());
                let shapes = given.unwrap_or_else(|| self.shapes(input, *rank, (&symbols, prefix), &case));
                case.inputs.push(CaseInput { shapes, ..unsized_input.clone() });
            }
            // The size at a tile's edge is cut last, and only if the case is still far too large.
            let may_cut =
                |(at, size): &(usize, &mut u64)| **size > 2 && (Some(*at) != edge || case.elements() > hard_limit);
            match sizes.iter_mut().enumerate().filter(may_cut).max_by_key(|(at, size)| (Some(*at) != edge, **size)) {
                Some((_, size)) if case.elements() > limit => {
                    *size = if *size > 9 { (*size / 4).max(3) } else { *size - 1 }
                }
                _ => return Ok(case.inputs),
            }
        }
    }

    /// Every few cases, the next symbol gets a long axis, whatever the seed. The last turn is a folded dimension's.
    fn long_axis(&self) -> Option<usize> {
        if let Sizes::Long { turn, .. } = self.sizes {
            return Some(turn);
        }
        let has_prefix = self.maker.signature.inputs.iter().any(|input| *input.ranks.end() > input.axes.len());
        let turns = self.maker.signature.symbols.len() + usize::from(has_prefix);
        let step = (60 / turns.max(1)).clamp(1, 6);
        let is_due = self.sizes == Sizes::TileEdges && turns > 0 && self.number % step == step / 2;
        (is_due && self.attempt < DROPS_ATTRIBUTES).then(|| self.number / step % turns)
    }

    /// The sizes of the symbols and then of the longest prefix, and which of them all lies at a tile's edge.
    fn first_sizes(&mut self, draft: &Case, prefix_length: usize, width: u64) -> (Vec<u64>, Option<usize>) {
        let (signature, named) = (self.maker.signature, &self.maker.signature.symbols);
        let (count, block) = (named.len() + prefix_length, (32 / width).max(2));
        let edges = [&EDGES[..], &[block - 1, block, block + 1]].concat();
        let has_edges = self.sizes == Sizes::TileEdges && self.attempt < DROPS_EDGE && count > 0;
        // The innermost axis of the first input is the one that kernels tile most, so it gets every other turn.
        let innermost = match signature.inputs.first().and_then(|input| input.axes.last()) {
            Some(&Axis::Symbol(symbol)) => symbol,
            _ => count.saturating_sub(1),
        };
        let long = self.long_axis().map(|turn| match self.sizes {
            _ if turn < named.len() => turn,
            Sizes::Long { .. } if turn == named.len() => count.saturating_sub(1),
            Sizes::Long { .. } => named.len(),
            _ => turn + self.below(prefix_length),
        });
        let long = long.filter(|&position| position < count);
        let is_moderate =
            matches!(self.sizes, Sizes::Awkward | Sizes::Round | Sizes::Large) && self.attempt < DROPS_EDGE;
        let edge = long.or(is_moderate.then_some(innermost)).or_else(|| {
            has_edges.then(|| if self.turn("is innermost", 2) == 0 { innermost } else { self.turn("edge axis", count) })
        });
        let edge_size = match self.sizes {
            Sizes::Long { size, .. } => size,
            Sizes::Awkward => self.any(&[33, 67, 100, 131]),
            Sizes::Round => self.any(&[64, 128]),
            Sizes::Large => 515,
            _ if long.is_some() => self.any(&LONG),
            _ => edges[self.turn("edge", edges.len())],
        };
        let multiple = if self.attempt >= ROUNDS_SIZES { self.any(&[1, 1, 2, 4, 8, 16, 32, 64]) } else { 1 };
        let mut sizes: Vec<u64> = Vec::new();
        for position in 0..count {
            let is_prefix = position >= named.len();
            let mut size = match self.below(10) {
                _ if matches!(self.sizes, Sizes::One { turn, .. } if turn == position) => 1,
                _ if Some(position) == edge => edge_size,
                // A constraint such as `L <= S` can be met only by a second long axis.
                7.. if long.is_some() && self.attempt > 1 && !is_prefix && edge_size < 1 << 13 => edge_size + 1,
                0 if self.sizes == Sizes::TileEdges => 1,
                1..=4
                    if has_edges
                        && long.is_none()
                        && self.attempt < ROUNDS_SIZES
                        && (!is_prefix || prefix_length <= 2) =>
                {
                    self.any(&edges)
                }
                _ if matches!(self.sizes, Sizes::Long { .. }) => 2,
                _ if is_moderate && self.sizes == Sizes::Large => 67,
                _ if is_moderate && self.sizes == Sizes::Round => self.any(&[4, 8, 16]),
                _ if is_prefix && prefix_length > 3 => self.any(&[1, 2, 2, 3]),
                _ => 2 + self.below(if self.sizes == Sizes::Small { 5 } else { 11 }) as u64,
            };
            size = if is_prefix && position + 1 < count { size } else { size.next_multiple_of(multiple) };
            let ties = self.attempt >= TIES_SYMBOLS && position > 0 && Some(position) != long && self.below(2) == 0;
            while !ties
                && !matches!(self.sizes, Sizes::Long { .. } | Sizes::Round)
                && Some(position) != edge
                && prefix_length <= 3 + 64 * usize::from(!is_prefix)
                && (sizes.contains(&size) || edge.is_some_and(|edge| edge > position) && size == edge_size)
            {
                size += multiple;
            }
            let (least, greatest) =
                named.get(position).map_or((1, 1 << 40), |symbol| symbol.range.clone().into_inner());
            size = if ties { self.any(&sizes) } else { size };
            sizes.push(if size < least { least + size - 1 } else { size }.min(greatest));
        }
        sizes.iter_mut().zip(signature.sizes(draft)).for_each(|(size, fixed)| *size = fixed.unwrap_or(*size));
        if let Some((input, given)) = signature.shapes_in(draft).next() {
            let prefix = sizes[named.len()..].iter_mut().rev();
            prefix.zip(given.iter().rev().skip(input.axes.len())).for_each(|(size, given)| *size = *given);
        }
        (sizes, edge)
    }

    /// The shape of an input, or of each member of a list. `draft` has the inputs before it.
    fn shapes(
        &mut self,
        input: &Input,
        rank: usize,
        (symbols, prefix): (&[u64], &[u64]),
        draft: &Case,
    ) -> Vec<Vec<u64>> {
        let signature = self.maker.signature;
        let size = |axis: &Axis| match *axis {
            Axis::Constant(size) => size,
            Axis::Symbol(symbol) => symbols[symbol],
        };
        let mut shape: Vec<u64> = prefix.iter().copied().chain(input.axes.iter().map(size)).collect();
        shape.drain(..shape.len().saturating_sub(rank));
        let folded = shape.len().saturating_sub(input.axes.len());
        // Prefixes of different names may broadcast. The inputs of one name must all get the same axes of size 1.
        let has_rival = signature.inputs.iter().any(|other| !other.prefix.is_empty() && other.prefix != input.prefix);
        if has_rival && !input.prefix.is_empty() && signature.may_broadcast && self.attempt < ROUNDS_SIZES {
            let mut random = self.shared_stream("broadcast", &input.prefix);
            shape[..folded].iter_mut().rev().filter(|_| random.u8(..4) == 0).for_each(|size| *size = 1);
        }
        if self.attempt >= PERMUTES_AXES
            && input.axes.len() >= 2
            && shape.len() >= 2
            && signature.has_changed_choice(draft)
        {
            match self.below(5) {
                0 | 1 => shape.swap(rank - 2, rank - 1),
                2 if shape.len() - folded > 2 => shape[folded + 1..].rotate_left(1),
                _ => {}
            }
        }
        if !input.is_list {
            return vec![shape];
        }
        let lengths = self.maker.operator.list_lengths(input, draft).unwrap_or(1..=4);
        let [least, greatest] = [lengths.start(), lengths.end()].map(|&length| length.clamp(1, 1000) as usize);
        let count = least + self.choose("list length", greatest.clamp(least, least + 3) + 1 - least, DROPS_RANK);
        // Members may differ in size, which `concatenate` allows along one axis only. So later attempts keep them equal.
        let varied = (count > 1 && self.attempt < ROUNDS_SIZES && self.turn("members differ", 2) == 0)
            .then(|| self.below(shape.len()));
        let is_free =
            |axis: &usize| match (axis + input.axes.len()).checked_sub(shape.len()).and_then(|at| input.axes.get(at)) {
                Some(&Axis::Symbol(symbol)) => !signature.symbols[symbol].is_constrained,
                Some(Axis::Constant(_)) => false,
                None => true,
            };
        let varied = varied.filter(is_free);
        let member = |number: usize| {
            (0..shape.len()).map(|axis| shape[axis] + if Some(axis) == varied { number as u64 } else { 0 }).collect()
        };
        (0..count).map(member).collect()
    }
}
