//! Integers that may be symbolic, as polynomials in a normal form.
//!
//! Sizes that are written alike are equal. Others may be equal too, so only the [`Size::range`] of their difference
//! decides a comparison.

mod divide;
mod extremes;
mod interval;
mod print;

use std::sync::Arc;

use super::shape::{Fold, Prefix};
pub(crate) use interval::Interval;

/// The most atoms and terms in one size, nested ones included. It bounds both time and recursion.
const MAX_COMPLEXITY: usize = 200;

/// Why arithmetic has no result.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ArithmeticError {
    Overflow,
    DivisionByZero,
    TooComplex,
}

pub(crate) type ArithmeticResult<T = Size> = Result<T, ArithmeticError>;

/// A constant plus a sum of terms.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Size {
    /// Sorted, with distinct factors and no zero coefficient. It is `None` for a constant, which then never allocates.
    terms: Option<Arc<Vec<Term>>>,
    constant: i64,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Term {
    /// Sorted, and repeated for a power.
    factors: Vec<Arc<Atom>>,
    coefficient: i64,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Atom {
    kind: AtomKind,
    range: Interval,
    complexity: usize,
}

/// A factor that is not itself a sum or a product. Atoms are printed in the order of these variants.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum AtomKind {
    /// The product of a fold's axes.
    Product(Fold),
    /// The number of a fold's axes.
    Rank(Fold),
    /// One axis of a prefix whose rank is fixed for this run.
    Axis(Prefix, usize),
    /// Symbols of one name are the same only if they have the same owner.
    Symbol {
        name: Arc<str>,
        owner: usize,
    },
    Quotient([Size; 2]),
    Remainder([Size; 2]),
    Min(Vec<Size>),
    Max(Vec<Size>),
    Broadcast(Vec<Size>),
}

impl AtomKind {
    fn operands(&self) -> &[Size] {
        match self {
            Self::Quotient(pair) | Self::Remainder(pair) => pair,
            Self::Min(sizes) | Self::Max(sizes) | Self::Broadcast(sizes) => sizes,
            _ => &[],
        }
    }
}

impl From<i64> for Size {
    fn from(constant: i64) -> Self {
        Self { terms: None, constant }
    }
}

impl Size {
    pub(crate) fn symbol(name: &str, owner: usize, range: Interval) -> Self {
        Self::leaf(AtomKind::Symbol { name: name.into(), owner }, range)
    }

    pub(super) fn axis(prefix: &Prefix, index: usize) -> Self {
        Self::leaf(AtomKind::Axis(prefix.clone(), index), Interval::SIZES)
    }

    pub(super) fn rank_of(fold: &Fold) -> Self {
        match fold.ranks() {
            (min_axes, max_axes) if min_axes == max_axes => Self::from(min_axes as i64),
            (min_axes, max_axes) => {
                Self::leaf(AtomKind::Rank(fold.clone()), Interval::new(min_axes as i128, max_axes as i128))
            }
        }
    }

    pub(super) fn product_of(fold: &Fold) -> Self {
        Self::leaf(AtomKind::Product(fold.clone()), Interval::SIZES)
    }

    fn leaf(kind: AtomKind, range: Interval) -> Self {
        Self::from_atom(Atom { kind, range, complexity: 1 })
    }

    fn compound(kind: AtomKind, range: Interval) -> ArithmeticResult {
        let complexity = 1 + kind.operands().iter().map(Self::complexity).sum::<usize>();
        match range.only_value() {
            Some(value) => Ok(value.into()),
            None if complexity > MAX_COMPLEXITY => Err(ArithmeticError::TooComplex),
            None => Ok(Self::from_atom(Atom { kind, range, complexity })),
        }
    }

    fn from_atom(atom: Atom) -> Self {
        Self { terms: Some(Arc::new(vec![Term { factors: vec![Arc::new(atom)], coefficient: 1 }])), constant: 0 }
    }

    /// Brings any terms into the normal form. One without factors is a constant.
    fn from_terms(terms: impl IntoIterator<Item = Term>) -> ArithmeticResult {
        let mut terms: Vec<Term> = terms.into_iter().collect();
        terms.sort();
        let (mut merged, mut constant) = (Vec::<Term>::new(), 0i64);
        for term in terms {
            let total = match merged.last_mut() {
                _ if term.factors.is_empty() => &mut constant,
                Some(last) if last.factors == term.factors => &mut last.coefficient,
                _ => {
                    merged.push(term);
                    continue;
                }
            };
            *total = total.checked_add(term.coefficient).ok_or(ArithmeticError::Overflow)?;
        }
        merged.retain(|term| term.coefficient != 0);
        let size = Self { terms: (!merged.is_empty()).then(|| Arc::new(merged)), constant };
        if size.complexity() > MAX_COMPLEXITY { Err(ArithmeticError::TooComplex) } else { Ok(size) }
    }

    fn terms(&self) -> &[Term] {
        self.terms.as_deref().map_or(&[], Vec::as_slice)
    }

    /// Every term, with the constant as one without factors.
    fn summands(&self) -> impl Iterator<Item = Term> {
        let constant = (self.constant != 0).then(|| Term { factors: Vec::new(), coefficient: self.constant });
        self.terms().iter().cloned().chain(constant)
    }

    pub(crate) fn as_constant(&self) -> Option<i64> {
        self.terms.is_none().then_some(self.constant)
    }

    /// The atom, if the size is one atom plus a constant.
    fn offset_atom(&self) -> Option<&AtomKind> {
        match self.terms() {
            [Term { factors, coefficient: 1 }] if factors.len() == 1 => Some(&factors[0].kind),
            _ => None,
        }
    }

    fn as_atom(&self) -> Option<&AtomKind> {
        self.offset_atom().filter(|_| self.constant == 0)
    }

    /// A measure of the work that one operation on this size takes.
    pub(super) fn complexity(&self) -> usize {
        1 + self.terms().iter().flat_map(|term| &term.factors).map(|atom| atom.complexity).sum::<usize>()
    }

    pub(crate) fn range(&self) -> Interval {
        let range_of = |term: &Term| {
            term.factors.iter().fold(Interval::point(term.coefficient), |range, atom| range.times(atom.range))
        };
        self.terms().iter().map(range_of).fold(Interval::point(self.constant), Interval::plus)
    }

    /// False only if no values of the symbols give `value`.
    pub(crate) fn may_equal(&self, value: u64) -> bool {
        let stride = self.terms().iter().fold(0, |stride, term| divide::gcd(stride, term.coefficient.unsigned_abs()));
        let offset = i128::from(value) - i128::from(self.constant);
        self.range().contains(value) && offset.checked_rem(stride.into()).unwrap_or(offset) == 0
    }

    /// Every symbol, folded axis and measure of a fold that the size is made of.
    pub(super) fn leaves(&self) -> Vec<&AtomKind> {
        let atoms = self.terms().iter().flat_map(|term| &term.factors);
        atoms
            .flat_map(|atom| match atom.kind.operands() {
                [] => vec![&atom.kind],
                operands => operands.iter().flat_map(Self::leaves).collect(),
            })
            .collect()
    }

    pub(super) fn plus(&self, other: &Self) -> ArithmeticResult {
        if self.terms.is_some() && other.terms.is_some() {
            return Self::from_terms(self.summands().chain(other.summands()));
        }
        let constant = self.constant.checked_add(other.constant).ok_or(ArithmeticError::Overflow)?;
        Ok(Self { terms: self.terms.as_ref().or(other.terms.as_ref()).cloned(), constant })
    }

    pub(super) fn minus(&self, other: &Self) -> ArithmeticResult {
        match (self.as_constant(), other.as_constant()) {
            (Some(left), Some(right)) => left.checked_sub(right).map(Self::from).ok_or(ArithmeticError::Overflow),
            _ => self.plus(&other.negated()?),
        }
    }

    pub(super) fn negated(&self) -> ArithmeticResult {
        self.times(&Self::from(-1))
    }

    pub(super) fn times(&self, other: &Self) -> ArithmeticResult {
        if let (Some(left), Some(right)) = (self.as_constant(), other.as_constant()) {
            return left.checked_mul(right).map(Self::from).ok_or(ArithmeticError::Overflow);
        }
        if self.terms().len() * other.terms().len() > MAX_COMPLEXITY {
            return Err(ArithmeticError::TooComplex);
        }
        let mut products = Vec::new();
        for left in self.summands() {
            for right in other.summands() {
                let mut factors = [&left.factors[..], &right.factors[..]].concat();
                factors.sort();
                let coefficient = left.coefficient.checked_mul(right.coefficient).ok_or(ArithmeticError::Overflow)?;
                products.push(Term { factors, coefficient });
            }
        }
        Self::from_terms(products)
    }

    pub(super) fn power(&self, exponent: u64) -> ArithmeticResult {
        match (self.as_constant(), u32::try_from(exponent)) {
            (Some(base), Ok(exponent)) => base.checked_pow(exponent).map(Self::from).ok_or(ArithmeticError::Overflow),
            (Some(base @ -1..=1), Err(_)) => {
                Ok(Self::from(if exponent.is_multiple_of(2) { base * base } else { base }))
            }
            (Some(_), Err(_)) => Err(ArithmeticError::Overflow),
            (None, _) if exponent > 8 => Err(ArithmeticError::TooComplex),
            (None, _) => (0..exponent).try_fold(Self::from(1), |product, _| product.times(self)),
        }
    }

    /// What `self - other` can be.
    pub(super) fn difference_range(&self, other: &Self) -> Interval {
        let apart = self.range().plus(other.range().times(Interval::point(-1)));
        if self.terms.is_none() || other.terms.is_none() {
            return apart;
        }
        self.minus(other).map_or(apart, |difference| difference.range())
    }
}
