//! The sizes and the shapes of a case that is being drawn.

use super::draw::{DROPS_ATTRIBUTES, DROPS_EDGE, DROPS_RANK, Draw, PERMUTES_AXES, ROUNDS_SIZES, TIES_SYMBOLS};
use super::{Design, Rejection, Sizes};
use crate::diagnostic::Reason;
use crate::rule::{Interval, Literal};
use crate::spec::{AttributeDomain, AxisDomain, InputDomain, LengthKind};

/// Below, at and above the usual tiles. 96 and 1,000 tell a remainder of 64 from one of 2 or 32.
const EDGES: [u64; 13] = [1, 63, 64, 65, 96, 127, 128, 129, 255, 256, 257, 1000, 1031];

/// More than one block of threads can hold, and each leaves a tail.
const LONG: [u64; 2] = [1000, 1031];

impl<'a> Draw<'_, 'a> {
    /// Every few cases, the next symbol gets a long axis, whatever the seed. The last turn is a folded dimension's.
    pub(super) fn long_axis(&self) -> Option<usize> {
        let has_prefix = self.maker.inputs.iter().any(|input| *input.ranks.end() > input.axes.len());
        let turns = self.maker.symbols().len() + usize::from(has_prefix);
        let step = (60 / turns.max(1)).clamp(1, 6);
        let is_due = self.sizes == Sizes::TileEdges && turns > 0 && self.number % step == step / 2;
        (is_due && self.attempt < DROPS_ATTRIBUTES).then(|| self.number / step % turns)
    }

    /// The sizes of the symbols and of the longest prefix, and which of them all lies at a tile's edge.
    pub(super) fn first_sizes(
        &mut self,
        start: &Design,
        prefix_length: usize,
        width: u64,
    ) -> (Vec<(&'a str, u64)>, Vec<u64>, Option<usize>) {
        let named = self.maker.symbols();
        let (count, block) = (named.len() + prefix_length, (32 / width).max(2));
        let edges = [&EDGES[..], &[block - 1, block, block + 1]].concat();
        let has_edges = self.sizes == Sizes::TileEdges && self.attempt < DROPS_EDGE && count > 0;
        // The innermost axis of the first input is the one that kernels tile most, so it gets every other turn.
        let innermost = match self.maker.inputs.first().and_then(|input| input.axes.last()) {
            Some(AxisDomain::Symbol(name, _)) => named.iter().position(|(own, _)| own == name).unwrap_or(0),
            _ => count.saturating_sub(1),
        };
        let long =
            self.long_axis().map(|turn| if turn < named.len() { turn } else { turn + self.below(prefix_length) });
        let long = long.filter(|&position| position < count);
        let edge = long.or_else(|| {
            has_edges.then(|| if self.turn("is innermost", 2) == 0 { innermost } else { self.turn("edge axis", count) })
        });
        let edge_size = if long.is_some() { self.any(&LONG) } else { edges[self.turn("edge", edges.len())] };
        let multiple = if self.attempt >= ROUNDS_SIZES { self.any(&[1, 1, 2, 4, 8, 16, 32, 64]) } else { 1 };
        let mut sizes: Vec<u64> = Vec::new();
        for position in 0..count {
            let is_prefix = position >= named.len();
            let mut size = match self.below(10) {
                _ if Some(position) == edge => edge_size,
                // A constraint such as `L <= S` can be met only by a second long axis.
                7.. if long.is_some() && self.attempt > 1 && !is_prefix => edge_size + 1,
                0 if self.sizes == Sizes::TileEdges => 1,
                1..=4
                    if has_edges
                        && long.is_none()
                        && self.attempt < ROUNDS_SIZES
                        && (!is_prefix || prefix_length <= 2) =>
                {
                    self.any(&edges)
                }
                _ if is_prefix && prefix_length > 3 => self.any(&[1, 2, 2, 3]),
                _ => 2 + self.below(if self.sizes == Sizes::Small { 5 } else { 11 }) as u64,
            };
            size = if is_prefix && position + 1 < count { size } else { size.next_multiple_of(multiple) };
            let ties = self.attempt >= TIES_SYMBOLS && position > 0 && Some(position) != long && self.below(2) == 0;
            while !ties
                && Some(position) != edge
                && prefix_length <= 3 + 64 * usize::from(!is_prefix)
                && (sizes.contains(&size) || edge.is_some_and(|edge| edge > position) && size == edge_size)
            {
                size += multiple;
            }
            let range = named.get(position).map_or(Interval::SIZES, |(_, range)| *range);
            let (least, greatest) = (range.low.clamp(0, 1 << 40) as u64, range.high.clamp(0, 1 << 40) as u64);
            size = if ties { self.any(&sizes) } else { size };
            sizes.push(if size < least { least + size - 1 } else { size }.min(greatest));
        }
        let mut prefix = sizes.split_off(named.len());
        let known = self.maker.symbols_of(start);
        let size_of = |((name, _), size): ((&'a str, Interval), u64)| {
            (name, known.iter().find(|(own, _)| *own == name).map_or(size, |known| known.1))
        };
        if let Some((domain, given)) = self.maker.inputs.iter().find_map(|domain| {
            Some((domain, start.inputs.iter().find(|given| given.name == domain.name)?.shapes.first()?))
        }) {
            prefix
                .iter_mut()
                .rev()
                .zip(given.iter().rev().skip(domain.axes.len()))
                .for_each(|(size, given)| *size = *given);
        }
        (named.into_iter().zip(sizes).map(size_of).collect(), prefix, edge)
    }

    pub(super) fn apply_test_values(
        &mut self,
        symbols: &mut [(&'a str, u64)],
        start: &Design,
        design: &Design,
    ) -> Result<(), Rejection> {
        let known = self.maker.symbols_of(start);
        for position in 0..symbols.len() {
            let name = symbols[position].0;
            let field = self.maker.spec.symbol_test_values(name);
            if !field.exists() || known.iter().any(|(own, _)| *own == name) {
                continue;
            }
            let value = match field.item(self.choose(&format!("symbol {name}"), field.item_nodes().len(), DROPS_EDGE)) {
                Some(item) => item.as_int().map(|size| size as f64),
                None => {
                    let sizes = symbols.iter().map(|&(name, size)| {
                        (name.to_owned(), crate::formula::Argument::Literal(Literal::Int(size as i64)))
                    });
                    let scope = self.maker.scope_of(design).into_iter().chain(sizes).collect();
                    let drawn = self.maker.evaluate(
                        &field,
                        &scope,
                        &[&design.name, "symbol", name, &self.attempt.to_string()],
                    )?;
                    (drawn.len() == 1).then(|| drawn.get(0).to_f64())
                }
            };
            let size = value.filter(|size| *size >= 0.0 && size.fract() == 0.0);
            let not_a_size = || {
                Rejection::Fatal(field.error(
                    Reason::BadSpec,
                    "this does not give a size",
                    "write it like [64, 128] or `2 * N`",
                ))
            };
            symbols[position].1 = size.ok_or_else(not_a_size)? as u64;
        }
        Ok(())
    }

    /// The shape of an input, or of each member of a list.
    pub(super) fn shapes(
        &mut self,
        input: &InputDomain,
        rank: usize,
        (symbols, prefix): (&[(&str, u64)], &[u64]),
        design: &Design,
    ) -> Vec<Vec<u64>> {
        let size = |axis: &AxisDomain| match *axis {
            AxisDomain::Constant(size) => size,
            AxisDomain::Symbol(name, _) => symbols.iter().find(|(own, _)| *own == name).map_or(1, |symbol| symbol.1),
        };
        let mut shape: Vec<u64> = prefix.iter().copied().chain(input.axes.iter().map(size)).collect();
        shape.drain(..shape.len().saturating_sub(rank));
        let folded = shape.len().saturating_sub(input.axes.len());
        // Prefixes of different names may broadcast. The inputs of one name must all get the same axes of size 1.
        let has_rival = self.maker.inputs.iter().any(|other| !other.prefix.is_empty() && other.prefix != input.prefix);
        if has_rival && !input.prefix.is_empty() && self.maker.may_broadcast && self.attempt < ROUNDS_SIZES {
            let mut random =
                self.maker.random(&["broadcast", input.prefix, &self.number.to_string(), &self.attempt.to_string()]);
            shape[..folded].iter_mut().rev().filter(|_| random.u8(..4) == 0).for_each(|size| *size = 1);
        }
        // An attribute such as `transpose_a` puts the axes in another order than they are declared in.
        let is_changed = |attribute: &AttributeDomain| {
            attribute.choices.is_some() && design.attribute(attribute.name) != Some(&attribute.default)
        };
        if self.attempt >= PERMUTES_AXES
            && input.axes.len() >= 2
            && shape.len() >= 2
            && self.maker.attributes.iter().any(is_changed)
        {
            match self.below(5) {
                0 | 1 => shape.swap(rank - 2, rank - 1),
                2 if shape.len() - folded > 2 => shape[folded + 1..].rotate_left(1),
                _ => {}
            }
        }
        let count = if input.declaration.is_list() { self.list_length(input, design) } else { 1 };
        // Members may differ in size, which `concatenate` allows along one axis only. So later attempts keep them equal.
        let varied = (count > 1 && self.attempt < ROUNDS_SIZES && self.turn("members differ", 2) == 0)
            .then(|| self.below(shape.len()));
        let is_free =
            |axis: &usize| match (axis + input.axes.len()).checked_sub(shape.len()).and_then(|at| input.axes.get(at)) {
                Some(&AxisDomain::Symbol(name, _)) => {
                    !self.maker.spec.symbol_test_values(name).exists() && !self.maker.constraints.reads(name)
                }
                Some(AxisDomain::Constant(_)) => false,
                None => true,
            };
        let varied = varied.filter(is_free);
        let member = |number: usize| {
            (0..shape.len()).map(|axis| shape[axis] + if Some(axis) == varied { number as u64 } else { 0 }).collect()
        };
        (0..count).map(member).collect()
    }

    fn list_length(&mut self, input: &InputDomain, design: &Design) -> usize {
        let length = input.declaration.list_length();
        if let Some(LengthKind::SameAs(other)) = length.as_ref().map(|length| &length.kind)
            && let Some(other) =
                design.inputs.iter().find(|planned| other.text().strip_prefix("input.") == Some(&planned.name))
        {
            return other.shapes.len();
        }
        let allowed = self
            .maker
            .spec
            .bind(&design.to_inputs())
            .ok()
            .and_then(|binding| binding.declared_lengths(input.declaration, |_| 0).ok()?);
        let (least, greatest) = allowed.map_or((1, 4), |allowed| {
            ((*allowed.start()).clamp(1, 1000) as usize, (*allowed.end()).clamp(1, 1000) as usize)
        });
        least + self.choose("list length", greatest.min(least + 3) + 1 - least, DROPS_RANK)
    }
}
