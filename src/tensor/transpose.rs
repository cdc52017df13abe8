//! Transposes a matrix in squares, so that each cache line is used up before it is dropped.

use crate::cpu::Cpu;

/// The side of a square, which is one cache line.
pub(super) const SQUARE_BYTES: usize = 64;

/// The columns of a matrix, `spacing` elements apart.
#[derive(Clone, Copy)]
pub(super) struct Columns<'a> {
    pub bytes: &'a [u8],
    pub spacing: usize,
    pub width: usize,
}

/// Copies element `row` of column `column` to element `rows[row] + columns[column]` of `ordered`. `columns` must rise.
pub(super) fn transpose(cpu: Cpu, stored: Columns, places: (&[u64], &[u64]), ordered: &mut [u8]) {
    match stored.width {
        1 => in_squares::<1, 16>(cpu, stored, places, ordered),
        2 => in_squares::<2, 8>(cpu, stored, places, ordered),
        4 => in_squares::<4, 4>(cpu, stored, places, ordered),
        8 => in_squares::<8, 2>(cpu, stored, places, ordered),
        _ => in_squares::<16, 1>(cpu, stored, places, ordered),
    }
}

/// `LANES` elements of `WIDTH` bytes fill 128 bits.
fn in_squares<const WIDTH: usize, const LANES: usize>(
    cpu: Cpu,
    stored: Columns,
    (rows, columns): (&[u64], &[u64]),
    ordered: &mut [u8],
) {
    let side = SQUARE_BYTES / WIDTH;
    for (top, rows) in (0..).step_by(side).zip(rows.chunks(side)) {
        for (left, columns) in (0..).step_by(side).zip(columns.chunks(side)) {
            let square = Columns { bytes: &stored.bytes[(left * stored.spacing + top) * WIDTH..], ..stored };
            let is_whole = rows.len() == side && columns.get(side - 1) == Some(&(columns[0] + side as u64 - 1));
            let from_first_column = &mut ordered[columns[0] as usize * WIDTH..];
            if !(is_whole && by_shuffles::<WIDTH, LANES>(cpu, square, rows, from_first_column)) {
                one_by_one::<WIDTH>(square, (rows, columns), ordered);
            }
        }
    }
}

fn one_by_one<const WIDTH: usize>(stored: Columns, (rows, columns): (&[u64], &[u64]), ordered: &mut [u8]) {
    let (elements, ordered) = (stored.bytes.as_chunks::<WIDTH>().0, ordered.as_chunks_mut().0);
    for (row, row_place) in rows.iter().enumerate() {
        for (column, column_place) in columns.iter().enumerate() {
            ordered[(row_place + column_place) as usize] = elements[column * stored.spacing + row];
        }
    }
}

/// Each half of a vector takes `LANES` elements from a column. Interleaving the first half of the vectors with the
/// second, once for each bit of `LANES`, turns them into rows. Returns false if the CPU cannot do that.
#[cfg(target_arch = "x86_64")]
fn by_shuffles<const WIDTH: usize, const LANES: usize>(
    cpu: Cpu,
    stored: Columns,
    rows: &[u64],
    ordered: &mut [u8],
) -> bool {
    use bytemuck::{Zeroable, bytes_of, cast, pod_read_unaligned};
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
            for (top, left) in (0..8).map(|part| (part / 2 * LANES, part % 2 * 2 * LANES)) {
                let piece = |column: usize| -> __m128i {
                    pod_read_unaligned(&stored.bytes[((left + column) * stored.spacing + top) * WIDTH..][..16])
                };
                let mut vectors = [__m256i::zeroed(); LANES];
                for (column, vector) in vectors.iter_mut().enumerate() {
                    *vector = cast([piece(column), piece(column + LANES)]);
                }
                for _ in 0..LANES.ilog2() {
                    let before = vectors;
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
                for (&place, vector) in rows[top..][..LANES].iter().zip(&vectors) {
                    ordered[(place as usize + left) * WIDTH..][..32].copy_from_slice(bytes_of(vector));
                }
            }
        },
    );
    true
}

#[cfg(not(target_arch = "x86_64"))]
fn by_shuffles<const WIDTH: usize, const LANES: usize>(_: Cpu, _: Columns, _: &[u64], _: &mut [u8]) -> bool {
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_element_reaches_its_place() {
        let mut random = fastrand::Rng::with_seed(1);
        let (height, spacing) = (133, 140);
        // Two groups of 70 columns with a gap between them, so that one square has columns that are not neighbours.
        let columns: Vec<u64> = (0..70).chain(75..145).collect();
        let rows: Vec<u64> = (0..height).map(|row| row * 7 % height * 145).collect();
        for (width, cpu) in [1, 2, 4, 8, 16].into_iter().flat_map(|width| Cpu::available().map(move |cpu| (width, cpu)))
        {
            let bytes: Vec<u8> = (0..columns.len() * spacing * width).map(|_| random.u8(..)).collect();
            let mut expected = vec![0; rows.len() * 145 * width];
            let mut found = expected.clone();
            for (row, row_place) in rows.iter().enumerate() {
                for (column, column_place) in columns.iter().enumerate() {
                    expected[(row_place + column_place) as usize * width..][..width]
                        .copy_from_slice(&bytes[(column * spacing + row) * width..][..width]);
                }
            }
            transpose(cpu, Columns { bytes: &bytes, spacing, width }, (&rows, &columns), &mut found);
            assert!(found == expected, "{width} bytes on {cpu:?}");
        }
    }
}
