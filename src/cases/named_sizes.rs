//! Draws a case of an operator that makes its own inputs from its sizes.

use super::draw::Draw;
use super::sizes::EDGES;
use super::{Change, SizeRules, Sizes};
use crate::formula::Limits;
use crate::operator::{Case, Rejection};

/// The inputs of a case of the sweep have at most about this many elements.
const SWEEP_ELEMENTS: u64 = 1 << 17;

impl Draw<'_, '_> {
    pub(super) fn named_case(&mut self, start: &Case, rules: &SizeRules) -> Result<Case, Rejection> {
        let (maker, signature) = (self.maker, self.maker.signature);
        let names = signature.symbols.iter().map(|symbol| symbol.name.clone());
        let mut case = Case { seed: maker.seed, sizes: names.zip(self.named_sizes(rules)).collect(), ..start.clone() };
        for attribute in &signature.attributes {
            let (name, count) = (&attribute.name, attribute.listed.len());
            let place = match self.dtype_turn.filter(|_| attribute.is_dtype()) {
                Some(turn) => (turn + self.attempt / 2) % count,
                None => self.choose(name, count, 2),
            };
            case.set(attribute, start.attribute(name).unwrap_or(&attribute.listed[place]).clone());
        }
        let mut limits = maker.limits;
        if self.sizes == Sizes::TileEdges && self.attempt < 4 {
            limits = Limits { memory: limits.memory.min(16 * SWEEP_ELEMENTS * rules.thinning.pow(2) as u64), ..limits };
        }
        maker.operator.complete(case, limits)
    }

    fn named_sizes(&mut self, rules: &SizeRules) -> Vec<u64> {
        let (base, attempt) = (&rules.base, self.attempt);
        let chosen = match self.sizes {
            Sizes::Example => return self.maker.signature.example.clone().unwrap_or_default(),
            Sizes::One { turn, .. } | Sizes::Long { turn, .. } => turn,
            // The innermost axis is the one that kernels tile most, and it is usually named last.
            Sizes::TileEdges if self.turn("is innermost", 3) == 0 => base.len().saturating_sub(1),
            Sizes::Large => (0..base.len()).find(|&at| rules.moved(at, base[at], 1) != base[at]).unwrap_or(0),
            _ => self.turn("edge axis", base.len()),
        };
        let mut size_of = |at: usize| {
            let (own, small) = (base[at], base[at].min(2 + self.below(4) as u64));
            let size = match self.sizes {
                Sizes::One { change: Change::OneMore, .. } if at == chosen => return own + 1,
                Sizes::One { change: Change::Least, .. } if at == chosen => 1,
                Sizes::One { change: Change::StepLess, .. } if at == chosen => rules.moved(at, own, -1),
                Sizes::Long { size, .. } if at == chosen => size,
                // Each other axis of 2 doubles the cost, so beside the longest axes only one has that.
                Sizes::Long { size, .. } if attempt == 0 && size > 8192 && at != (chosen + 1) % base.len() => 1,
                // The shortest can afford odd sizes beside it, and a path for long axes may need even ones.
                Sizes::Long { size, .. } if attempt == 0 && size < 2048 => own.min(3),
                Sizes::Long { .. } => [own.min(2), own.min(1), own.min(4), own][attempt.min(3)],
                Sizes::Large if at == chosen => own * (16 >> attempt.min(4)) + 1,
                Sizes::Awkward if attempt < 6 && own > 8 => rules.moved(at, own, self.any(&[-5, -3, -1, -1, 1, 3])),
                Sizes::Awkward if attempt < 6 => rules.moved(at, own, 1).max(3),
                Sizes::Round if attempt > 0 => own.max(3),
                Sizes::TileEdges if at == chosen && attempt < 4 => EDGES[self.turn("edge", EDGES.len())],
                Sizes::TileEdges if attempt > 0 => self.any(&[own, small, small]),
                Sizes::TileEdges => {
                    let (edge, few) = (self.any(&EDGES[..8]), 2 + self.below(11) as u64);
                    self.any(&[1, own, own, own + 1, small, few, few, if own > 8 { edge } else { few }])
                }
                _ => own,
            };
            rules.round(at, size)
        };
        (0..base.len()).map(&mut size_of).collect()
    }
}
