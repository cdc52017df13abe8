use super::{Check, Definition, Guess, Specificity, View};
use crate::causes::evidence::Evidence;
use crate::compare::{Block, MismatchFlagger, OperandBlock, Pair};
use crate::context::Context;
use crate::tensor::{Tensor, element_count};

pub(super) const DEFINITION: Definition = Definition {
    kind: "fractal_nz",
    manual: "The output is in Ascend's FRACTAL_NZ layout and was read as row-major. Element `[i, j]` of an M by N matrix \
        lies at `(j / C0) * M' * C0 + i * C0 + j % C0`, where M' is M rounded up to 16 and C0 is 16 or 32. Convert the \
        output to ND before comparing.",
    guess,
};

/// A batch of matrices cut into columns of `c0`.
#[derive(Clone, Copy)]
struct Fractal {
    batch: u64,
    rows: u64,
    columns: u64,
    strips: u64,
    c0: u64,
}

impl Fractal {
    fn all(shape: &[u64]) -> Vec<Self> {
        let [ref batch @ .., rows, columns] = *shape else { return Vec::new() };
        let fractal = |c0| Self { batch: element_count(batch), rows, columns, strips: columns.div_ceil(c0), c0 };
        [16, 32].map(fractal).to_vec()
    }

    fn strip_len(self) -> u64 {
        self.rows.next_multiple_of(16) * self.c0
    }

    fn stored_len(self) -> u64 {
        self.batch.saturating_mul(self.strips).saturating_mul(self.strip_len())
    }

    /// Where the element at this row-major position lies.
    fn place(self, position: u64) -> u64 {
        let (row, column) = (position / self.columns, position % self.columns);
        (row / self.rows * self.strips + column / self.c0) * self.strip_len()
            + row % self.rows * self.c0
            + column % self.c0
    }

    fn as_row_major<'a>(self, actual: &Tensor<'a>) -> Option<Tensor<'a>> {
        let strides = vec![self.strips * self.strip_len(), self.c0, self.strip_len(), 1];
        actual.restrided(vec![self.batch, self.rows, self.strips, self.c0], strides)
    }

    /// Reads row-major positions strip by strip, for columns that end inside a strip and so fit no strides.
    fn gather(self, actual: &Tensor, start: u64, count: usize) -> Vec<u8> {
        let (mut bytes, mut position, end) = (Vec::new(), start, start + count as u64);
        while position < end {
            let column = position % self.columns;
            let run = (self.c0 - column % self.c0).min(self.columns - column).min(end - position);
            bytes.extend(actual.bytes_at(self.place(position), run as usize).unwrap_or_default());
            position += run;
        }
        bytes.resize(count * actual.dtype.width(), 0);
        bytes
    }

    fn message(self) -> String {
        format!("the output is in the FRACTAL_NZ layout with C0 = {}; convert it to ND before comparing", self.c0)
    }
}

fn guess<'e>(evidence: &'e Evidence<'e>) -> Vec<Guess<'e>> {
    let count = evidence.pair.actual.len();
    let guess_for = |fractal: Fractal| {
        // A padded layout that was cut to the golden's size has lost its end.
        let is_lost = move |position| fractal.place(position) >= count;
        let places = |position| (!is_lost(position)).then(|| [fractal.place(position), position]);
        let moves_anything = fractal.rows > 1 && fractal.strips > 1;
        let actual = (moves_anything && evidence.rearrangement_fits(places)).then(|| evidence.seekable_sides())??[0];
        let check = if fractal.columns.is_multiple_of(fractal.c0) {
            let tensor = fractal.as_row_major(actual)?;
            Check::View(View { tensor, replaces_golden: false, is_exempt: Box::new(is_lost) })
        } else {
            Check::Values(Box::new(move |decoded, fits| {
                let bytes = fractal.gather(actual, decoded.block.start, decoded.block.len);
                let (block, mut flagger) = (
                    Block { actual: OperandBlock { bytes: &bytes, ..decoded.block.actual }, ..decoded.block },
                    MismatchFlagger::default(),
                );
                let mismatches_left = flagger.flag(&evidence.criterion, &block).iter().zip(block.start..);
                fits.iter_mut()
                    .zip(mismatches_left)
                    .for_each(|(fits, (mismatch_left, position))| *fits = !mismatch_left || is_lost(position));
            }))
        };
        Some(Guess::new(Specificity::Transform, check, fractal.message()))
    };
    Fractal::all(evidence.shape()).into_iter().filter_map(guess_for).collect()
}

/// Whether this shape takes `count` elements in the layout.
pub(in crate::causes) fn could_pad(shape: &[u64], count: u64) -> bool {
    Fractal::all(shape).into_iter().any(|fractal| fractal.stored_len() == count)
}

/// The output read as the padded layout of the golden.
pub(in crate::causes) fn of_other_shape<'a>(
    context: &'a Context,
    actual: &Tensor<'a>,
    golden: &Tensor<'a>,
) -> impl Iterator<Item = (&'static str, Pair<'a>, String)> {
    Fractal::all(&golden.shape).into_iter().filter(|fractal| fractal.stored_len() == actual.len()).filter_map(
        move |fractal| {
            let padded_shape = [&golden.shape[..golden.shape.len() - 1], &[fractal.strips * fractal.c0]].concat();
            let mut pair =
                Pair::new(context, fractal.as_row_major(actual)?, golden.padded_to(context, &padded_shape).ok()?);
            pair.region.restrict_to_elements_of(&pair.golden);
            Some((DEFINITION.kind, pair, fractal.message()))
        },
    )
}
