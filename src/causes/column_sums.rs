//! Counts flags by their column, over many rows.

use crate::cpu::{Cpu, aligned};

#[derive(Default)]
pub(super) struct ColumnSums {
    totals: Vec<u32>,
    /// The counts of the latest few rows, since a vector holds four times as many bytes.
    recent: Vec<u8>,
    recent_rows: u8,
}

impl ColumnSums {
    pub(super) fn new(columns: usize) -> Self {
        Self { totals: vec![0; columns], ..Self::default() }
    }

    /// Adds a part of one row, from this column on.
    #[inline(always)]
    pub(super) fn add(&mut self, column: usize, flags: impl Iterator<Item = bool>) {
        let counts = aligned(&mut self.recent, self.totals.len())[column..].iter_mut().zip(flags);
        Cpu::best().run(
            #[inline(always)]
            move || counts.for_each(|(count, flag)| *count += u8::from(flag)),
        );
        self.recent_rows += 1;
        if self.recent_rows == u8::MAX {
            self.carry();
        }
    }

    fn carry(&mut self) {
        let recent = aligned(&mut self.recent, self.totals.len());
        self.totals.iter_mut().zip(recent).for_each(|(total, recent)| *total += u32::from(std::mem::take(recent)));
        self.recent_rows = 0;
    }

    pub(super) fn finish(mut self) -> Vec<u32> {
        self.carry();
        self.totals
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_go_past_a_byte() {
        let mut sums = ColumnSums::new(3);
        (0..700).for_each(|row| sums.add(1, [true, row % 2 == 0].into_iter()));
        assert_eq!(sums.finish(), [0, 700, 350]);
    }
}
