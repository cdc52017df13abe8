//! Transposes a matrix in squares, so that each cache line is used up before it is dropped.

use std::ops::Range;

use crate::cpu::{Cpu, LINE_BYTES, LineWriter};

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
        1 => in_squares::<1, 16>(cpu, stored, ordered),
        2 => in_squares::<2, 8>(cpu, stored, ordered),
        4 => in_squares::<4, 4>(cpu, stored, ordered),
        8 => in_squares::<8, 2>(cpu, stored, ordered),
        _ => in_squares::<16, 1>(cpu, stored, ordered),
    }
}

/// `LANES` elements of `WIDTH` bytes fill 128 bits.
fn in_squares<const WIDTH: usize, const LANES: usize>(cpu: Cpu, (stored, columns): Columns, (ordered, rows): Rows) {
    let side = SQUARE_BYTES / WIDTH;
    // The last square of a row or a column overlaps the one before it, so that all are whole.
    let corners = |range: Range<usize>| range.clone().step_by(side).map(move |corner| corner.min(range.end - side));
    // The CPU fetches ahead in only so many columns at once.
    let strip = STRIP.max(side);
    let mut writer = LineWriter::new(ordered);
    for first in (0..columns.len()).step_by(strip) {
        for top in corners(0..rows.len()) {
            for left in corners(first..columns.len().min(first + strip)) {
                let square = (&stored[top * WIDTH..], &columns[left..][..side]);
                if !by_shuffles::<WIDTH, LANES>(cpu, square, (&rows[top..][..side], left as u64), &mut writer) {
                    drop(writer);
                    return one_by_one::<WIDTH>((stored, columns), (ordered, rows));
                }
            }
        }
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

/// Each half of a vector takes `LANES` elements from a column. Interleaving the first half of the vectors with the
/// second, once for each bit of `LANES`, turns them into rows. Returns false if the CPU cannot do that.
#[cfg(target_arch = "x86_64")]
fn by_shuffles<const WIDTH: usize, const LANES: usize>(
    cpu: Cpu,
    (stored, columns): Columns,
    (rows, first_column): (&[u64], u64),
    writer: &mut LineWriter,
) -> bool {
    use bytemuck::{Zeroable, cast, pod_read_unaligned};
    use std::arch::x86_64::{__m128i, __m256i};

    let simd = match cpu {
        Cpu::Portable => return false,
        Cpu::Avx2(simd) => simd,
        Cpu::Avx512(simd) => *simd,
    };
    let avx2 = simd.avx2;
    simd.vectorize(
        #[inline(always)]
        move || {
            // Each column's line is cut out once, so that the loops below check no bounds.
            let mut lines = [&[0; SQUARE_BYTES]; SQUARE_BYTES];
            for (column, line) in lines[..4 * LANES].iter_mut().enumerate() {
                *line = stored[columns[column] as usize * WIDTH..].first_chunk().expect("the square is whole");
            }
            for quarter in 0..4 {
                let piece = |column: usize| -> __m128i { pod_read_unaligned(&lines[column][quarter * 16..][..16]) };
                let mut halves = [[__m256i::zeroed(); LANES]; 2];
                for (half, vectors) in halves.iter_mut().enumerate() {
                    for (column, vector) in (half * 2 * LANES..).zip(&mut *vectors) {
                        *vector = cast([piece(column), piece(column + LANES)]);
                    }
                    for _ in 0..LANES.ilog2() {
                        let before = *vectors;
                        for pair in 0..LANES / 2 {
                            let (a, b) = (before[pair], before[pair + LANES / 2]);
                            (vectors[2 * pair], vectors[2 * pair + 1]) = match WIDTH {
                                1 => (avx2._mm256_unpacklo_epi8(a, b), avx2._mm256_unpackhi_epi8(a, b)),
                                2 => (avx2._mm256_unpacklo_epi16(a, b), avx2._mm256_unpackhi_epi16(a, b)),
                                4 => (avx2._mm256_unpacklo_epi32(a, b), avx2._mm256_unpackhi_epi32(a, b)),
                                _ => (avx2._mm256_unpacklo_epi64(a, b), avx2._mm256_unpackhi_epi64(a, b)),
                            };
                        }
                    }
                }
                for row in 0..LANES {
                    let place = (rows[quarter * LANES + row] + first_column) as usize * WIDTH;
                    writer.write(simd, place, [halves[0][row], halves[1][row]]);
                }
            }
        },
    );
    true
}

#[cfg(not(target_arch = "x86_64"))]
fn by_shuffles<const WIDTH: usize, const LANES: usize>(
    _: Cpu,
    _: Columns,
    _: (&[u64], u64),
    _: &mut LineWriter,
) -> bool {
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_element_reaches_its_place() {
        let mut random = fastrand::Rng::with_seed(1);
        let (height, spacing) = (133, 140);
        let columns: Vec<u64> = (0..140).map(|column| column * 3 % 140 * spacing as u64).collect();
        let rows: Vec<u64> = (0..height).map(|row| row * 5 % height * 145).collect();
        for (width, cpu) in [1, 2, 4, 8, 16].into_iter().flat_map(|width| Cpu::available().map(move |cpu| (width, cpu)))
        {
            let bytes: Vec<u8> = (0..columns.len() * spacing * width).map(|_| random.u8(..)).collect();
            let mut expected = vec![0; rows.len() * 145 * width];
            for (row, row_place) in rows.iter().enumerate() {
                for (column, &column_start) in columns.iter().enumerate() {
                    expected[(*row_place as usize + column) * width..][..width]
                        .copy_from_slice(&bytes[(column_start as usize + row) * width..][..width]);
                }
            }
            // Rows that start at a cache line are written in another way.
            for shift in [0, 16] {
                let mut buffer = Vec::new();
                let found = &mut crate::cpu::aligned(&mut buffer, expected.len() + shift)[shift..];
                transpose(cpu, width, (&bytes, &columns), (found, &rows));
                assert!(*found == expected, "{width} bytes on {cpu:?}");
            }
        }
    }
}
