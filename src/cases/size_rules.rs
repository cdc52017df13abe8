//! Learns which sizes a kernel and its reference accept, so that the calls are not spent on refusals.
//!
//! It is only for an operator that has an example. A spec states its rules.

use super::{Maker, Prepared};
use crate::diagnostic::Result;
use crate::formula::Limits;
use crate::operator::{Case, Rejection};

/// The probes start from the example. It is cut down if it has more elements or takes more operations than this.
const BASE_ELEMENTS: u64 = 1 << 15;
const BASE_OPERATIONS: u64 = 1 << 24;
/// The example may take this many operations, which is about ten seconds for each run of the reference.
pub(super) const EXAMPLE_OPERATIONS: u64 = 1 << 30;
const MAX_DIVISORS: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Step {
    Multiple(u64),
    PowerOfTwo,
    Fixed,
}

#[derive(Clone, Debug)]
pub(crate) struct SizeRules {
    /// The sizes that the probes start from.
    pub base: Vec<u64>,
    /// For each size: how it can change, and the least that is known to be accepted.
    rules: Vec<(Step, u64)>,
    pub limits: Limits,
    /// Only one in this many cases is made, since even the base is costly.
    pub thinning: usize,
}

/// Whether the kernel takes the call. It need not be right.
pub(crate) type Accepts<'f> = &'f mut dyn FnMut(&Prepared) -> Result<bool>;

impl SizeRules {
    /// Before anything is learned.
    pub(super) fn any(example: &[u64], limits: Limits) -> Self {
        let rules = vec![(Step::Multiple(1), 1); example.len()];
        Self { base: example.to_vec(), rules, limits: Limits::USUAL.within(limits.memory), thinning: 1 }
    }

    /// The nearest accepted size that is no smaller.
    pub(crate) fn round(&self, at: usize, size: u64) -> u64 {
        match self.rules[at] {
            (Step::Multiple(step), least) => size.max(least).next_multiple_of(step),
            (Step::PowerOfTwo, least) => size.max(least).next_power_of_two(),
            (Step::Fixed, _) => self.base[at],
        }
    }

    /// The accepted size that is this many steps above another, or below it.
    pub(crate) fn moved(&self, at: usize, size: u64, steps: i64) -> u64 {
        self.round(
            at,
            match self.rules[at].0 {
                Step::Multiple(step) => size.saturating_add_signed(steps * step as i64),
                _ if steps > 0 => 2 * size,
                _ => size / 2,
            },
        )
    }

    pub(crate) fn learn(maker: &Maker, example: &[u64], accepts: Accepts) -> Result<Self> {
        let mut learner = Learner { maker, accepts, limits: Limits { operations: BASE_OPERATIONS, ..Limits::USUAL } };
        let base = learner.small_base(example)?;
        let cost =
            learner.at_limits(Limits { operations: EXAMPLE_OPERATIONS, ..maker.limits }).cost(&base)?.unwrap_or(0);
        let limits = match 4 * cost > Limits::USUAL.operations {
            true => Limits { operations: 4 * cost, ..maker.limits },
            false => Limits::USUAL.within(maker.limits.memory),
        };
        learner.limits = limits;
        let rules = (0..base.len()).map(|at| learner.rule(&base, at)).collect::<Result<_>>()?;
        Ok(Self { base, rules, limits, thinning: cost.div_ceil(2 * BASE_OPERATIONS).max(1) as usize })
    }
}

struct Learner<'l, 'a, 'f> {
    maker: &'l Maker<'a>,
    accepts: Accepts<'f>,
    limits: Limits,
}

impl<'a> Learner<'_, 'a, '_> {
    fn at_limits(&mut self, limits: Limits) -> &mut Self {
        self.limits = limits;
        self
    }

    fn prepare(&self, sizes: &[u64]) -> Result<Result<Prepared<'a>, Rejection>> {
        let (signature, seed) = (self.maker.signature, self.maker.seed);
        let sizes = signature.symbols.iter().zip(sizes).map(|(symbol, &size)| (symbol.name.clone(), size)).collect();
        let mut case = Case { name: "sizes".to_owned(), seed, sizes, ..Case::default() };
        signature.attributes.iter().for_each(|attribute| case.set(attribute, attribute.default.clone()));
        match self.maker.within(self.limits).prepare(case) {
            Err(Rejection::Fatal(error)) => Err(error),
            prepared => Ok(prepared),
        }
    }

    fn cost(&self, sizes: &[u64]) -> Result<Option<u64>> {
        let prepared = self.prepare(sizes)?.ok();
        Ok(prepared
            .and_then(|own| Some(own.expected.usable_reference()?.evaluate(self.maker.context).ok()?.operations)))
    }

    fn accepts(&mut self, base: &[u64], at: usize, size: u64) -> Result<bool> {
        let mut sizes = base.to_vec();
        sizes[at] = size;
        self.prepare(&sizes)?.map_or(Ok(false), |prepared| (self.accepts)(&prepared))
    }

    /// Halves sizes until the call is cheap. A size whose halving is refused goes back, and the others go on.
    fn small_base(&mut self, example: &[u64]) -> Result<Vec<u64>> {
        let (mut base, mut is_stuck) = (example.to_vec(), vec![false; example.len()]);
        let (mut held, mut prepared): (Option<usize>, _) = (None, self.prepare(&base)?);
        let is_legal =
            |prepared: &Result<Prepared, Rejection>| prepared.as_ref().err().is_none_or(Rejection::is_past_limit);
        loop {
            let is_small = prepared.as_ref().is_ok_and(|own| own.call.case.elements() <= BASE_ELEMENTS);
            // Each size falls towards its root, so that long axes stay longer than the others.
            let excess = |at: &usize| (base[*at] as f64 / (example[*at] as f64).sqrt()).to_bits();
            let next =
                (0..base.len()).filter(|&at| base[at] > 2 && !is_stuck[at] && Some(at) != held).max_by_key(excess);
            if let Some(at) = next.filter(|_| !is_small && is_legal(&prepared)) {
                let before = base[at];
                base[at] = before.next_power_of_two() / 2;
                match self.prepare(&base)? {
                    halved if is_legal(&halved) => prepared = halved,
                    _ => (base[at], is_stuck[at]) = (before, true),
                }
            } else if base == example || prepared.map_or(Ok(false), |own| (self.accepts)(&own))? {
                return Ok(base);
            } else {
                // The kernel needs one of the sizes as it was. Inner axes are the likeliest.
                held = held.map_or(base.len().checked_sub(1), |at| at.checked_sub(1));
                base = example.to_vec();
                if held.is_none() {
                    return Ok(base);
                }
                prepared = self.prepare(&base)?;
            }
        }
    }

    fn rule(&mut self, base: &[u64], at: usize) -> Result<(Step, u64)> {
        let (size, mut step) = (base[at], None);
        let is_usual = |divisor: &u64| size.is_multiple_of(*divisor) && (divisor.is_power_of_two() || *divisor < 32);
        for divisor in (1..size.max(2)).filter(is_usual).take(MAX_DIVISORS) {
            // The example may be the largest size that the kernel takes.
            let below = Some(size - divisor).filter(|&below| below > 0 && !below.is_power_of_two());
            if self.accepts(base, at, size + divisor)?
                || below.map_or(Ok(false), |below| self.accepts(base, at, below))?
            {
                step = Some(Step::Multiple(divisor));
                break;
            }
        }
        let step = match step {
            Some(step) => step,
            None if self.accepts(base, at, 3 * size)? => Step::Multiple(size),
            None if size.is_power_of_two()
                && (self.accepts(base, at, 2 * size)? || size > 1 && self.accepts(base, at, size / 2)?) =>
            {
                Step::PowerOfTwo
            }
            None => return Ok((Step::Fixed, size)),
        };
        let rules = SizeRules { base: vec![size], rules: vec![(step, 1)], limits: self.limits, thinning: 1 };
        for least in [1, 2, 4, 16, 64].map(|least| rules.round(0, least)).into_iter().filter(|&least| least < size) {
            if self.accepts(base, at, least)? {
                return Ok((step, least));
            }
        }
        Ok((step, size))
    }
}
