//! Transposes a matrix in squares, so that each cache line is used up before it is dropped.

use crate::cpu::{Cpu, LINE_BYTES};

/// The side of a square.
pub(super) const SQUARE_BYTES: usize = LINE_BYTES;

/// How many columns are read side by side.
const STRIP: usize = 32;

/// The bytes of a matrix, and the element at which each column starts.
type Columns<'a> = (&'a [u8], &'a [u64]);

/// The same for each row.
type Rows<'a> = (&'a mut [u8], &'a [u64]);

/// The matrix must hold at least one square.
pub(super) fn transpose(cpu: Cpu, width: usize, stored: Columns, ordered: Rows) {
    match width {
        1 => with_width::<1, 16>(cpu, stored, ordered),
        2 => with_width::<2, 8>(cpu, stored, ordered),
        4 => with_width::<4, 4>(cpu, stored, ordered),
        8 => with_width::<8, 2>(cpu, stored, ordered),
        _ => with_width::<16, 1>(cpu, stored, ordered),
    }
}

/// `LANES` elements of `WIDTH` bytes fill 128 bits.
fn with_width<const WIDTH: usize, const LANES: usize>(cpu: Cpu, stored: Columns, ordered: Rows) {
    match cpu {
        #[cfg(target_arch = "x86_64")]
        Cpu::Avx2(simd) => simd.vectorize(
            #[inline(always)]
            move || shuffles::in_squares::<WIDTH, LANES>(simd, stored, ordered),
        ),
        #[cfg(target_arch = "x86_64")]
        Cpu::Avx512(simd) => simd.vectorize(
            #[inline(always)]
            move || shuffles::in_squares::<WIDTH, LANES>(simd, stored, ordered),
        ),
        _ => one_by_one::<WIDTH>(stored, ordered),
    }
}

fn one_by_one<const WIDTH: usize>((stored, columns): Columns, (ordered, rows): Rows) {
    let (elements, ordered) = (stored.as_chunks::<WIDTH>().0, ordered.as_chunks_mut().0);
    for (left, columns) in (0..).step_by(STRIP).zip(columns.chunks(STRIP)) {
        for (row, &row_start) in rows.iter().enumerate() {
            for (element, &column_start) in ordered[row_start as usize + left..].iter_mut().zip(columns) {
                *element = elements[column_start as usize + row];
            }
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod shuffles {
    use std::arch::x86_64::{__m128i, __m256i, __m512i};
    use std::ops::Range;

    use bytemuck::{Zeroable, cast, pod_read_unaligned};
    use pulp::x86::{V3, V4};

    use super::{Columns, Rows, SQUARE_BYTES, STRIP};
    use crate::cpu::{LineWriter, prefetch};

    pub(super) trait Interleave: Copy {
        fn avx2(self) -> V3;

        /// Alternates the elements of two cache lines, in each 128 bits: those of the low halves, and those of the high.
        fn interleave<const WIDTH: usize>(self, a: __m512i, b: __m512i) -> [__m512i; 2];
    }

    impl Interleave for V3 {
        fn avx2(self) -> V3 {
            self
        }

        #[inline(always)]
        fn interleave<const WIDTH: usize>(self, a: __m512i, b: __m512i) -> [__m512i; 2] {
            let (simd, mut found) = (self.avx2, [[__m256i::zeroed(); 2]; 2]);
            let [a, b]: [[__m256i; 2]; 2] = cast([a, b]);
            for (half, (a, b)) in a.into_iter().zip(b).enumerate() {
                [found[0][half], found[1][half]] = match WIDTH {
                    1 => [simd._mm256_unpacklo_epi8(a, b), simd._mm256_unpackhi_epi8(a, b)],
                    2 => [simd._mm256_unpacklo_epi16(a, b), simd._mm256_unpackhi_epi16(a, b)],
                    4 => [simd._mm256_unpacklo_epi32(a, b), simd._mm256_unpackhi_epi32(a, b)],
                    _ => [simd._mm256_unpacklo_epi64(a, b), simd._mm256_unpackhi_epi64(a, b)],
                };
            }
            cast(found)
        }
    }

    impl Interleave for V4 {
        fn avx2(self) -> V3 {
            *self
        }

        #[inline(always)]
        fn interleave<const WIDTH: usize>(self, a: __m512i, b: __m512i) -> [__m512i; 2] {
            match WIDTH {
                1 => [self.avx512bw._mm512_unpacklo_epi8(a, b), self.avx512bw._mm512_unpackhi_epi8(a, b)],
                2 => [self.avx512bw._mm512_unpacklo_epi16(a, b), self.avx512bw._mm512_unpackhi_epi16(a, b)],
                4 => [self.avx512f._mm512_unpacklo_epi32(a, b), self.avx512f._mm512_unpackhi_epi32(a, b)],
                _ => [self.avx512f._mm512_unpacklo_epi64(a, b), self.avx512f._mm512_unpackhi_epi64(a, b)],
            }
        }
    }

    #[inline(always)]
    pub(super) fn in_squares<const WIDTH: usize, const LANES: usize>(
        simd: impl Interleave,
        (stored, columns): Columns,
        (ordered, rows): Rows,
    ) {
        let side = SQUARE_BYTES / WIDTH;
        // The last square of a row or a column overlaps the one before it, so that all are whole.
        let corners = |range: Range<usize>| range.clone().step_by(side).map(move |at| at.min(range.end - side));
        // The CPU fetches ahead in only so many columns at once.
        let strip = STRIP.max(side);
        let mut writer = LineWriter::new(ordered);
        for first in (0..columns.len()).step_by(strip) {
            for top in corners(0..rows.len()) {
                for left in corners(first..columns.len().min(first + strip)) {
                    // The CPU cannot know where later columns start.
                    let ahead = left + 2 * strip;
                    for &start in columns.get(ahead..ahead + side).filter(|_| top == 0).unwrap_or_default() {
                        prefetch(stored.as_ptr().wrapping_add(start as usize * WIDTH));
                    }
                    let square = (&stored[top * WIDTH..], &columns[left..][..side]);
                    one_square::<WIDTH, LANES>(simd, square, (&rows[top..][..side], left as u64), &mut writer);
                }
            }
        }
    }

    /// Each 128 bits of a vector take `LANES` elements from a column. Interleaving the first half of the vectors with
    /// the second, once for each bit of `LANES`, turns them into rows.
    #[inline(always)]
    fn one_square<const WIDTH: usize, const LANES: usize>(
        simd: impl Interleave,
        (stored, columns): Columns,
        (rows, first_column): (&[u64], u64),
        writer: &mut LineWriter,
    ) {
        // Each column's line is cut out once, so that the loops below check no bounds.
        let mut lines = [[&[0; SQUARE_BYTES]; LANES]; 4];
        for (line, &start) in lines.as_flattened_mut().iter_mut().zip(columns) {
            *line = stored.array_windows().nth(start as usize * WIDTH).expect("the square is whole");
        }
        for quarter in 0..4 {
            let piece = |line: &[u8; SQUARE_BYTES]| -> __m128i { pod_read_unaligned(&line[quarter * 16..][..16]) };
            let mut vectors = [__m512i::zeroed(); LANES];
            for (at, vector) in vectors.iter_mut().enumerate() {
                *vector = cast([piece(lines[0][at]), piece(lines[1][at]), piece(lines[2][at]), piece(lines[3][at])]);
            }
            for _ in 0..LANES.ilog2() {
                let before = vectors;
                for at in 0..LANES / 2 {
                    [vectors[2 * at], vectors[2 * at + 1]] =
                        simd.interleave::<WIDTH>(before[at], before[at + LANES / 2]);
                }
            }
            for (row, vector) in rows[quarter * LANES..].iter().zip(vectors) {
                writer.write(simd.avx2(), (row + first_column) as usize * WIDTH, cast(vector));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The columns and the rows lie out of order, and each row has `pitch` elements of room.
    fn check(width: usize, (height, length): (u64, u64), pitch: u64) {
        let spacing = height + 7;
        let columns: Vec<u64> = (0..length).map(|column| column * 3 % length * spacing).collect();
        let rows: Vec<u64> = (0..height).map(|row| row * 5 % height * pitch).collect();
        let mut bytes = vec![0; (length * spacing) as usize * width];
        fastrand::Rng::with_seed(1).fill(&mut bytes);
        let mut expected = vec![0; (height * pitch) as usize * width];
        for (row, row_place) in rows.iter().enumerate() {
            for (column, &column_start) in columns.iter().enumerate() {
                expected[(*row_place as usize + column) * width..][..width]
                    .copy_from_slice(&bytes[(column_start as usize + row) * width..][..width]);
            }
        }
        for (cpu, shift) in Cpu::available().flat_map(|cpu| [(cpu, 0), (cpu, 16)]) {
            let mut buffer = Vec::new();
            let found = &mut crate::cpu::aligned(&mut buffer, expected.len() + shift)[shift..];
            transpose(cpu, width, (&bytes, &columns), (found, &rows));
            assert!(*found == expected, "{width} bytes, {height} by {length}, on {cpu:?}");
        }
    }

    #[test]
    fn every_element_reaches_its_place() {
        for width in [1, 2, 4, 8, 16] {
            let side = (SQUARE_BYTES / width) as u64;
            check(width, (side, side), side);
            check(width, (133, 140), 145);
            // Whole cache lines of a buffer this large are written past the cache.
            check(width, (133, 140), 128 * side);
        }
    }
}
