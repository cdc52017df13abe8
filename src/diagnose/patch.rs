//! One block of a failing pair, decoded for a close look.

use crate::compare::{Column, Criterion, Distance, Flagger, Rows, Test};
use crate::cpu::Cpu;
use crate::dtype::Lane;

#[derive(Clone, Copy)]
pub(super) struct Patch<'a, L = f64> {
    pub rows: Rows<'a>,
    pub mismatches: &'a [bool],
    /// Zero outside the region. A complex pair is its golden's modulus, and that plus its distance.
    pub actual: &'a [L],
    pub golden: &'a [L],
}

impl<L: Lane> Patch<'_, L> {
    pub(super) fn is_valid(&self, at: usize) -> bool {
        self.rows.active.is_none_or(|active| active[at])
    }

    /// Flags the elements that are right although a zero would have been wrong, so that they show the kernel at work.
    pub(super) fn flag_witnesses(&self, test: Test, flags: &mut Vec<bool>) {
        let least = L::from_f64(least_telling(test));
        flags.resize(self.rows.len, false);
        let elements = flags.iter_mut().zip(self.golden).zip(self.mismatches);
        Cpu::best().run(
            #[inline(always)]
            move || {
                for ((flag, golden), mismatches) in elements {
                    *flag = (golden.magnitude() > least) & !mismatches;
                }
            },
        );
    }
}

/// An output of zero matches any golden up to this size.
pub(super) fn least_telling(test: Test) -> f64 {
    match test {
        Test::Within { atol, rtol } if rtol < 1.0 => atol / (1.0 - rtol),
        _ => 0.0,
    }
}

/// Flags the elements that have these bytes.
pub(super) fn flag_equal(column: Column, wanted: Option<&[u8]>, flags: &mut Vec<bool>) {
    fn equal<const WIDTH: usize>(bytes: &[u8], wanted: &[u8], flags: &mut Vec<bool>) {
        let wanted: [u8; WIDTH] = wanted.as_chunks().0[0];
        flags.extend(bytes.as_chunks().0.iter().map(|value| *value == wanted));
    }
    flags.clear();
    match wanted.map(|wanted| (wanted, wanted.len())) {
        None => flags.resize(column.bytes.len() / column.dtype.width(), false),
        Some((wanted, 1)) => equal::<1>(column.bytes, wanted, flags),
        Some((wanted, 2)) => equal::<2>(column.bytes, wanted, flags),
        Some((wanted, 4)) => equal::<4>(column.bytes, wanted, flags),
        Some((wanted, 8)) => equal::<8>(column.bytes, wanted, flags),
        Some((wanted, _)) => equal::<16>(column.bytes, wanted, flags),
    }
}

#[derive(Default)]
pub(super) struct Decoder<L = f64> {
    flagger: Flagger,
    lanes: [Vec<L>; 2],
    kept: [Vec<L>; 2],
}

impl<L: Lane> Decoder<L> {
    pub(super) fn decode<'a>(&'a mut self, criterion: &Criterion, rows: Rows<'a>) -> Patch<'a, L> {
        let [actual_lanes, golden_lanes] = &mut self.lanes;
        let mut sides = if rows.actual.dtype.is_complex() || rows.golden.dtype.is_complex() {
            *golden_lanes = (0..rows.len).map(|at| L::from_f64(rows.golden.get(at).to_f64())).collect();
            let distance = |at| Distance::between(rows.actual.get(at), rows.golden.get(at)).value;
            *actual_lanes = (0..rows.len).map(|at| golden_lanes[at] + L::from_f64(distance(at))).collect();
            [&actual_lanes[..], &golden_lanes[..]]
        } else {
            let widen = |column: Column<'a>, lanes| column.dtype.widen(Cpu::best(), column.bytes, lanes);
            [widen(rows.actual, actual_lanes), widen(rows.golden, golden_lanes)]
        };
        if let Some(active) = rows.active {
            for (side, kept) in sides.iter_mut().zip(&mut self.kept) {
                kept.clear();
                kept.extend(side.iter().zip(active).map(|(&value, &active)| if active { value } else { L::default() }));
                *side = kept;
            }
        }
        Patch { rows, mismatches: self.flagger.flag(criterion, &rows), actual: sides[0], golden: sides[1] }
    }
}

/// A block copied out of its tile.
pub(super) struct KeptBlock {
    pub start: u64,
    pub actual: Vec<u8>,
    pub golden: Vec<u8>,
    pub valid: Option<Vec<bool>>,
}

impl KeptBlock {
    pub(super) fn of(rows: &Rows) -> Self {
        Self {
            start: rows.start,
            actual: rows.actual.bytes.to_vec(),
            golden: rows.golden.bytes.to_vec(),
            valid: rows.active.map(<[_]>::to_vec),
        }
    }
}
