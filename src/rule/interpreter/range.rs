//! Python's `range`. Its items are made only when they are needed, so it may be as long as an axis.

use super::sequence::SliceBounds;

#[derive(Debug, Clone, Copy)]
pub(super) struct RangeValue {
    start: i128,
    step: i128,
    pub len: i64,
}

impl RangeValue {
    /// `step` is not 0.
    pub(super) fn new(start: i64, stop: i64, step: i64) -> Self {
        let (start, step) = (i128::from(start), i128::from(step));
        let len = (i128::from(stop) - start + step - step.signum()) / step;
        Self { start, step, len: len.clamp(0, i64::MAX.into()) as i64 }
    }

    /// The item at an index, which counts from the end if it is negative.
    pub(super) fn get(self, index: i64) -> Option<i64> {
        let position = if index < 0 { index + self.len } else { index };
        (0..self.len).contains(&position).then(|| (self.start + self.step * i128::from(position)) as i64)
    }

    pub(super) fn values(self) -> impl Iterator<Item = i64> {
        (0..self.len).filter_map(move |position| self.get(position))
    }

    pub(super) fn contains(self, value: i64) -> bool {
        let offset = i128::from(value) - self.start;
        offset % self.step == 0 && (0..self.len.into()).contains(&(offset / self.step))
    }

    pub(super) fn slice(self, bounds: SliceBounds) -> Self {
        let positions = Self::of_slice(bounds, self.len);
        let step = if positions.len > 1 { self.step * positions.step } else { 1 };
        Self { start: self.start + self.step * positions.start, step, len: positions.len }
    }

    /// The positions that a slice selects among `length` items. Its step is not 0.
    pub(super) fn of_slice(SliceBounds { start, stop, step }: SliceBounds, length: i64) -> Self {
        let (lowest, highest) = if step > 0 { (0, length) } else { (-1, length - 1) };
        let place = |bound: i64| (if bound < 0 { bound + length } else { bound }).clamp(lowest, highest);
        let (from, to) = if step > 0 { (lowest, highest) } else { (highest, lowest) };
        Self::new(start.map_or(from, place), stop.map_or(to, place), step)
    }

    pub(super) fn has_items_of(self, other: Self) -> bool {
        (self.len, self.get(0), self.get(1)) == (other.len, other.get(0), other.get(1))
    }
}
