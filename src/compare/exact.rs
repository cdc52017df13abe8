//! The scan's definition: one element at a time, in `f64`, on exactly decoded values.

use super::criterion::{Bands, magnitude};
use super::record::Cross;
use super::wide_float::WideFloat;
use super::worst::ComparedElement;
use super::{Criterion, Distance, Record, Test};
use crate::dtype::{Dtype, Scalar};

/// One tensor's part of a block.
#[derive(Clone, Copy)]
pub(crate) struct OperandBlock<'a> {
    pub dtype: Dtype,
    pub bytes: &'a [u8],
}

impl OperandBlock<'_> {
    #[inline]
    pub(crate) fn get(&self, at: usize) -> Scalar {
        self.dtype.decode(self.bytes, at)
    }
}

/// A block of the tensors being compared.
#[derive(Clone, Copy)]
pub(crate) struct Block<'a> {
    pub start: u64,
    pub len: usize,
    pub actual: OperandBlock<'a>,
    pub golden: OperandBlock<'a>,
    pub third_party: Option<OperandBlock<'a>>,
    /// float64: the error that each element may have.
    pub allowance: Option<OperandBlock<'a>>,
    /// Which elements to look at, unless all.
    pub active: Option<&'a [bool]>,
}

impl<'a> Block<'a> {
    pub(crate) fn part(&self, range: std::ops::Range<usize>) -> Self {
        let cut = |operand: OperandBlock<'a>| {
            let width = operand.dtype.width();
            OperandBlock { bytes: &operand.bytes[range.start * width..range.end * width], ..operand }
        };
        Self {
            start: self.start + range.start as u64,
            len: range.len(),
            actual: cut(self.actual),
            golden: cut(self.golden),
            third_party: self.third_party.map(cut),
            allowance: self.allowance.map(cut),
            active: self.active.map(|active| &active[range.clone()]),
        }
    }

    pub(super) fn operands(&self) -> impl Iterator<Item = OperandBlock<'a>> + use<'a> {
        [self.actual, self.golden].into_iter().chain(self.third_party)
    }

    pub(crate) fn active_indices(&self) -> impl Iterator<Item = usize> {
        (0..self.len).filter(|&at| self.active.is_none_or(|active| active[at]))
    }

    #[inline]
    pub(super) fn element(&self, at: usize) -> ComparedElement {
        let (actual, golden) = (self.actual.get(at), self.golden.get(at));
        let distance = (actual.is_finite() && golden.is_finite()).then(|| Distance::between(actual, golden));
        ComparedElement { position: self.start + at as u64, actual, golden, distance }
    }
}

/// Adds the active elements, and sets the flags of those that mismatch.
pub(super) fn add_block(record: &mut Record, criterion: &Criterion, block: &Block, flags: &mut [bool]) {
    block.active_indices().for_each(|at| flags[at] = add_element(record, criterion, block, at));
}

/// Returns whether the element mismatches.
pub(super) fn add_element(record: &mut Record, criterion: &Criterion, block: &Block, at: usize) -> bool {
    let element = block.element(at);
    let ComparedElement { actual, golden, .. } = element;
    let third_party = criterion.bands.and(block.third_party).map(|operand| operand.get(at));
    let mut mismatches =
        element.distance.is_some_and(|distance| add_finite(record, criterion.test.at(block, at), element, distance));

    if let Some(distance) = element.distance.filter(|_| criterion.counts_differing) {
        record.differing += u64::from(criterion.test.differs(actual, golden, distance));
    }
    if element.distance.is_none() || third_party.is_some_and(|theirs| !theirs.is_finite()) {
        record.actual.count_nonfinite(actual);
        record.golden.count_nonfinite(golden);
        let dtype = block.actual.dtype;
        mismatches = match third_party {
            Some(theirs) => !actual.same_value(theirs) && !actual.same_value(dtype.round_scalar(golden)),
            None => !criterion.nonfinite_matches(dtype, actual, golden),
        };
        if third_party.is_some() && !mismatches && !actual.same_value(dtype.round_scalar(golden)) {
            *if actual.is_nan() { &mut record.cross.shared_nan } else { &mut record.cross.shared_others } += 1;
        }
        if mismatches {
            record.nonfinite_mismatches += 1;
            record.cross.only_third_party_nonfinite += u64::from(element.distance.is_some());
            record.worst.offer(ComparedElement { distance: None, ..element });
        }
    } else if let (Some(bands), Some(theirs)) = (criterion.bands, third_party) {
        add_cross(&mut record.cross, bands, actual, golden, theirs);
    } else if mismatches {
        record.worst.offer(element);
    }
    record.mismatches += u64::from(mismatches);
    mismatches
}

#[inline]
fn add_finite(record: &mut Record, test: Test, element: ComparedElement, distance: Distance) -> bool {
    let ComparedElement { actual, golden, .. } = element;
    record.errors.add(distance.value, magnitude(golden));
    let mut add_products = |actual: f64, golden: f64| {
        record.actual.squares += WideFloat::product(actual, actual);
        record.golden.squares += WideFloat::product(golden, golden);
        record.dot_product += WideFloat::product(actual, golden);
    };
    let (actual_parts, golden_parts) = (actual.parts(), golden.parts());
    add_products(actual_parts.0, golden_parts.0);
    if actual_parts.1 != 0.0 || golden_parts.1 != 0.0 {
        add_products(actual_parts.1, golden_parts.1);
    }
    record.offer_largest(element);
    record.max_scaled_error = record.max_scaled_error.max(test.scaled_error(actual, golden, distance));
    test.fails(actual, golden, distance)
}

pub(super) fn add_cross(cross: &mut Cross, bands: Bands, actual: Scalar, golden: Scalar, theirs: Scalar) {
    for (side, value) in [(&mut cross.ours, actual), (&mut cross.theirs, theirs)] {
        let distance = Distance::between(value, golden).value;
        if golden.to_f64().abs() >= bands.small_value {
            side.errors.add(distance, magnitude(golden));
        } else {
            side.small_mismatches += u64::from(distance > bands.small_value_atol);
        }
    }
}
