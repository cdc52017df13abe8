//! The scan's definition: one element at a time, in `f64`, on exactly decoded values.

use super::criterion::{Bands, magnitude};
use super::record::Cross;
use super::wide::Wide;
use super::worst::Miss;
use super::{Criterion, Distance, Record, Test};
use crate::dtype::{Dtype, Scalar};

/// One tensor's part of a block.
#[derive(Clone, Copy)]
pub(crate) struct Column<'a> {
    pub dtype: Dtype,
    pub bytes: &'a [u8],
}

impl Column<'_> {
    #[inline]
    pub(crate) fn get(&self, at: usize) -> Scalar {
        self.dtype.decode(self.bytes, at)
    }
}

/// A block of the tensors being compared.
#[derive(Clone, Copy)]
pub(crate) struct Rows<'a> {
    pub start: u64,
    pub len: usize,
    pub actual: Column<'a>,
    pub golden: Column<'a>,
    pub third_party: Option<Column<'a>>,
    /// Which elements to look at, unless all.
    pub active: Option<&'a [bool]>,
}

impl<'a> Rows<'a> {
    pub(crate) fn part(&self, range: std::ops::Range<usize>) -> Self {
        let cut = |column: Column<'a>| {
            let width = column.dtype.width();
            Column { bytes: &column.bytes[range.start * width..range.end * width], ..column }
        };
        Self {
            start: self.start + range.start as u64,
            len: range.len(),
            actual: cut(self.actual),
            golden: cut(self.golden),
            third_party: self.third_party.map(cut),
            active: self.active.map(|active| &active[range.clone()]),
        }
    }

    pub(super) fn active_places(&self) -> impl Iterator<Item = usize> {
        (0..self.len).filter(|&at| self.active.is_none_or(|active| active[at]))
    }

    #[inline]
    pub(super) fn miss(&self, at: usize) -> Miss {
        let (actual, golden) = (self.actual.get(at), self.golden.get(at));
        let distance = (actual.is_finite() && golden.is_finite()).then(|| Distance::between(actual, golden));
        Miss { position: self.start + at as u64, actual, golden, distance }
    }
}

/// Adds the active elements, and sets the flags of those that mismatch.
pub(super) fn add_rows(record: &mut Record, criterion: &Criterion, rows: &Rows, flags: &mut [bool]) {
    rows.active_places().for_each(|at| flags[at] = add_element(record, criterion, rows, at));
}

/// Returns whether the element mismatches.
pub(super) fn add_element(record: &mut Record, criterion: &Criterion, rows: &Rows, at: usize) -> bool {
    let miss = rows.miss(at);
    let Miss { actual, golden, .. } = miss;
    let third_party = criterion.bands.and(rows.third_party).map(|column| column.get(at));
    let mut mismatches = miss.distance.is_some_and(|distance| add_finite(record, criterion.test, miss, distance));

    if miss.distance.is_none() || third_party.is_some_and(|theirs| !theirs.is_finite()) {
        record.actual.count_nonfinite(actual);
        record.golden.count_nonfinite(golden);
        let dtype = rows.actual.dtype;
        mismatches = match third_party {
            Some(theirs) => !actual.same_value(theirs) && !actual.same_value(dtype.round_scalar(golden)),
            None => !criterion.nonfinite_matches(dtype, actual, golden),
        };
        if mismatches {
            record.nonfinite_mismatches += 1;
            record.cross.only_theirs_nonfinite += u64::from(miss.distance.is_some());
            record.worst.offer(Miss { distance: None, ..miss });
        }
    } else if let (Some(bands), Some(theirs)) = (criterion.bands, third_party) {
        add_cross(&mut record.cross, bands, actual, golden, theirs);
    } else if mismatches {
        record.worst.offer(miss);
    }
    record.mismatches += u64::from(mismatches);
    mismatches
}

#[inline]
fn add_finite(record: &mut Record, test: Test, miss: Miss, distance: Distance) -> bool {
    let Miss { actual, golden, .. } = miss;
    record.errors.add(distance.value, magnitude(golden));
    let mut add_products = |actual: f64, golden: f64| {
        record.actual.squares += Wide::product(actual, actual);
        record.golden.squares += Wide::product(golden, golden);
        record.dot_product += Wide::product(actual, golden);
    };
    let (actual_parts, golden_parts) = (actual.parts(), golden.parts());
    add_products(actual_parts.0, golden_parts.0);
    if actual_parts.1 != 0.0 || golden_parts.1 != 0.0 {
        add_products(actual_parts.1, golden_parts.1);
    }
    record.offer_largest(miss);
    record.largest_measure = record.largest_measure.max(test.measure(actual, golden, distance));
    test.fails(actual, golden, distance)
}

pub(super) fn add_cross(cross: &mut Cross, bands: Bands, actual: Scalar, golden: Scalar, theirs: Scalar) {
    for (contender, value) in [(&mut cross.ours, actual), (&mut cross.theirs, theirs)] {
        let distance = Distance::between(value, golden).value;
        if golden.to_f64().abs() >= bands.small_value {
            contender.errors.add(distance, magnitude(golden));
        } else {
            contender.small_misses += u64::from(distance > bands.small_value_atol);
        }
    }
}
