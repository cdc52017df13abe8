//! The CRC-32 of an uncompressed member of an archive, gathered from the pieces that are read anyway.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Mutex, OnceLock, PoisonError};

use crc32fast::Hasher;
use rayon::prelude::*;

use crate::diagnostic::Result;

/// A smaller read is not worth remembering.
const PIECE_BYTES: u64 = 256 << 10;

/// What no sweep has read is shared among the threads in ranges that end at multiples of this.
const SHARE_BYTES: u64 = 4 << 20;

/// Tensors that share their bytes share this too, so those are checked once.
pub(crate) struct Checksum {
    stated: u32,
    /// What it means if the bytes do not match.
    pub(super) mismatch: &'static str,
    /// The length and the hash of each piece, by its first byte.
    pieces: Mutex<BTreeMap<u64, (u64, Hasher)>>,
    matches: OnceLock<bool>,
}

/// Adds a range of the bytes to a hash.
type HashRange<'a> = &'a (dyn Fn(Range<u64>, &mut Hasher) -> Result<()> + Sync);

impl Checksum {
    pub(crate) fn new(stated: u32, mismatch: &'static str) -> Self {
        Self { stated, mismatch, pieces: Mutex::default(), matches: OnceLock::new() }
    }

    /// Hashes bytes that are about to be used, which saves reading them again.
    pub(super) fn add(&self, offset: u64, bytes: &[u8]) {
        if let Some(piece) = self.piece(offset, bytes.len()) {
            piece.extend(bytes);
        }
    }

    /// A piece that may grow to `length` bytes. `None` if it is not needed.
    pub(super) fn piece(&self, offset: u64, length: usize) -> Option<GrowingPiece<'_>> {
        (self.matches.get().is_none() && length as u64 >= PIECE_BYTES).then(|| GrowingPiece {
            checksum: self,
            offset,
            hashed: RefCell::default(),
        })
    }

    /// Reads whatever the pieces leave out of `length` bytes.
    pub(super) fn matches(&self, length: u64, hash_range: HashRange) -> Result<bool> {
        if let Some(&matches) = self.matches.get() {
            return Ok(matches);
        }
        let pieces = std::mem::take(&mut *self.pieces.lock().unwrap_or_else(PoisonError::into_inner));
        let (mut whole, mut hashed) = (Hasher::new(), 0);
        for (start, (length, piece)) in pieces {
            if start >= hashed {
                whole.combine(&read_and_hash(hashed..start, hash_range)?);
                whole.combine(&piece);
                hashed = start + length;
            }
        }
        whole.combine(&read_and_hash(hashed..length, hash_range)?);
        Ok(*self.matches.get_or_init(|| whole.finalize() == self.stated))
    }
}

/// A piece that is hashed a little at a time, while its bytes are in cache. It joins its checksum when it is dropped.
pub(super) struct GrowingPiece<'a> {
    checksum: &'a Checksum,
    offset: u64,
    hashed: RefCell<(u64, Hasher)>,
}

impl GrowingPiece<'_> {
    /// `bytes` start where the piece does. Those that it has already hashed are skipped.
    pub(super) fn extend(&self, bytes: &[u8]) {
        let (length, hasher) = &mut *self.hashed.borrow_mut();
        let new = bytes.get(*length as usize..).unwrap_or_default();
        hasher.update(new);
        *length += new.len() as u64;
    }
}

impl Drop for GrowingPiece<'_> {
    fn drop(&mut self) {
        self.checksum.pieces.lock().unwrap_or_else(PoisonError::into_inner).insert(self.offset, self.hashed.take());
    }
}

fn read_and_hash(range: Range<u64>, hash_range: HashRange) -> Result<Hasher> {
    let hash_share = |number: u64| {
        let (mut hasher, start) = (Hasher::new(), number * SHARE_BYTES);
        hash_range(range.start.max(start)..range.end.min(start + SHARE_BYTES), &mut hasher).map(|()| hasher)
    };
    let pieces = (range.start / SHARE_BYTES..range.end.div_ceil(SHARE_BYTES)).into_par_iter().map(hash_share);
    pieces.try_reduce(Hasher::new, |mut first, second| {
        first.combine(&second);
        Ok(first)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_may_overlap_and_leave_gaps() {
        let mut random = fastrand::Rng::with_seed(1);
        let bytes: Vec<u8> = (0..2_000_000).map(|_| random.u8(..)).collect();
        // One wrong byte in a piece, in a gap, in a piece that overlaps another, and after the last.
        for wrong in [None, Some(150_000), Some(50), Some(650_000), Some(1_999_999)] {
            let mut found = bytes.clone();
            wrong.into_iter().for_each(|at| found[at] ^= 1);
            let checksum = Checksum::new(crc32fast::hash(&bytes), "");
            for start in [1_200_000, 100_000, 300_000] {
                let piece = checksum.piece(start as u64, 500_000).unwrap();
                for length in [1000, 1000, 500, 400_000] {
                    piece.extend(&found[start..][..length]);
                }
            }
            let hash_range = |range: Range<u64>, hasher: &mut Hasher| {
                hasher.update(&found[range.start as usize..range.end as usize]);
                Ok(())
            };
            assert_eq!(checksum.matches(2_000_000, &hash_range).unwrap(), wrong.is_none());
        }
    }
}
