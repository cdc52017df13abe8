//! Views of stored elements, which are lent in row-major tiles. A large file is never loaded whole.

mod checksum;
mod extent;
mod floats;
mod inflate;
mod mapping;
mod memory;
mod ragged;
mod rearrange;
mod region;
mod shape;
mod slabs;
mod storage;
mod strided;
mod summary;
mod sweep;
mod tile;
mod transpose;
mod view;
mod window;

use std::path::Path;
use std::sync::Arc;

use crate::context::Context;
use crate::diagnostic::{Error, Result};
use crate::dtype::{Dtype, Kind, Scalar};
pub(crate) use checksum::Checksum;
use extent::Extent;
pub(crate) use floats::Floats;
pub(crate) use inflate::{Inflater, ZipEntry};
pub(crate) use mapping::install_sigbus_handler;
pub use memory::Element;
pub use ragged::Ragged;
pub(crate) use ragged::{Leaf, list_path_text};
pub(crate) use region::Region;
pub(crate) use shape::{MAX_AXES, element_count, offset_of, parse_shape, row_major_strides, unravel, validate_shape};
use slabs::TileData;
use storage::Window;
pub(crate) use storage::{Storage, StorageWriter, read_exact_at};
pub(crate) use summary::summarize;
pub(crate) use sweep::{BLOCK, Blocks, LONG_BLOCK, SweepBlock, sweep};
use tile::Tile;
pub(crate) use window::Mosaic;

/// How a value lies in its storage.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Encoding {
    LittleEndian,
    BigEndian,
    /// Values of 2, 4 or 6 bits back to back, the first in the lowest bits.
    Packed,
}

/// Which parts of a float or a complex value are stored with the opposite sign.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Negated {
    pub real: bool,
    pub imaginary: bool,
}

/// Which stored element stands at each row-major position.
#[derive(Clone)]
enum Order {
    RowMajor,
    /// Fortran order, a slice, a permutation of axes or a broadcast, as a stride in elements for each axis.
    Strided(Vec<u64>),
    /// Position `i` holds element `i + k`, wrapping round.
    Rotated(u64),
    /// The stored elements lie at the start of each axis, and these bytes fill the rest.
    Padded(Arc<Extent>, Vec<u8>),
    /// Nothing is stored: true where the extent has an element.
    Coverage(Arc<Extent>),
}

/// A typed and shaped view of stored elements. Cloning it copies no data.
#[derive(Clone)]
pub(crate) struct Tensor<'a> {
    pub dtype: Dtype,
    pub shape: Vec<u64>,
    storage: Arc<Storage<'a>>,
    /// The byte of the storage at which the elements start.
    offset: u64,
    /// How many elements are stored, which a view may differ from.
    stored: u64,
    encoding: Encoding,
    negated: Negated,
    layout: Order,
}

/// What is known of numbers that were written out, as text or as lists. The default is for binary data.
#[derive(Clone, Default)]
pub(crate) struct Notation {
    pub is_lists: bool,
    /// The dtype only follows from how the numbers are written.
    pub has_implied_dtype: bool,
    /// If some are integers and others floats: the integers, with NaN for the others.
    pub integers: Option<Tensor<'static>>,
}

/// Memory that reading a tile may use.
#[derive(Default)]
struct Buffers {
    tile: Floats,
    source: Vec<u8>,
}

impl<'a> Tensor<'a> {
    /// Elements in row-major order, from byte `offset` of the storage on.
    pub(crate) fn stored(dtype: Dtype, shape: Vec<u64>, storage: Storage<'a>, offset: u64, encoding: Encoding) -> Self {
        Self { offset, encoding, ..Self::row_major(dtype, shape, storage) }
    }

    fn row_major(dtype: Dtype, shape: Vec<u64>, storage: Storage<'a>) -> Self {
        let (storage, stored) = (Arc::new(storage), element_count(&shape));
        let (encoding, negated) = (Encoding::LittleEndian, Negated::default());
        Self { dtype, shape, storage, offset: 0, stored, encoding, negated, layout: Order::RowMajor }
    }

    pub(crate) fn with_negated(self, negated: Negated) -> Self {
        Self { negated, ..self }
    }

    pub(crate) fn len(&self) -> u64 {
        element_count(&self.shape)
    }

    /// The file, or the member of a container, as messages name it.
    pub(crate) fn label(&self) -> &Path {
        self.storage.label()
    }

    /// Consecutive elements of a tensor that [`Self::to_seekable`] gave, as little-endian bytes.
    pub(crate) fn bytes_at(&self, start: u64, count: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; count * self.dtype.width()];
        self.read_run(start, &mut bytes, &mut Vec::new())?;
        Ok(bytes)
    }

    /// Confirms that the storage is whole and has the right checksum. A sweep does that by itself.
    pub(crate) fn verify(&self) -> Result<()> {
        self.storage.verify()
    }

    /// [`Self::bytes_at`], decoded.
    pub(crate) fn values_at(&self, start: u64, count: usize) -> Result<Vec<Scalar>> {
        let bytes = self.bytes_at(start, count)?;
        Ok((0..count).map(|index| self.dtype.decode(&bytes, index)).collect())
    }

    /// Hands over the elements of a tensor that is not strided, in order and a piece at a time.
    pub(crate) fn for_each_piece<E: From<Error>>(&self, mut take: impl FnMut(&[u8]) -> Result<(), E>) -> Result<(), E> {
        const PIECE: u64 = 1 << 16;
        (0..self.len())
            .step_by(PIECE as usize)
            .try_for_each(|start| take(&self.bytes_at(start, (self.len() - start).min(PIECE) as usize)?))
    }

    /// A tile's elements: little-endian, and one to a byte or more.
    fn read<'b>(&'b self, context: &Context, tile: &Tile, buffers: &'b mut Buffers) -> Result<TileData<'b>> {
        let width = self.dtype.width();
        if let Order::Strided(strides) = &self.layout {
            return strided::read(context, (self, strides), tile, buffers);
        } else if let (Order::RowMajor, &[start]) = (&self.layout, &tile.starts[..])
            && let Some(window) = self.lend(context, start, tile.run)?
        {
            return Ok(TileData::Ordered(window));
        }
        let ordered = buffers.tile.as_scratch(tile.len() * width)?;
        for (&start, run) in tile.starts.iter().zip(ordered.chunks_mut(tile.run * width)) {
            self.read_run(start, run, &mut buffers.source)?;
        }
        Ok(TileData::Ordered(Window::Borrowed(ordered)))
    }

    /// Whether [`Self::fetch`] would only copy these stored elements.
    fn is_stored_as_read(&self, first: u64, count: u64) -> bool {
        self.encoding == Encoding::LittleEndian && self.negated == Negated::default() && first + count <= self.stored
    }

    /// What [`Self::fetch`] gives, without a copy, where that is possible and pays.
    fn lend(&self, context: &Context, first: u64, count: usize) -> Result<Option<Window<'_>>> {
        if !self.is_stored_as_read(first, count as u64) {
            return Ok(None);
        }
        let width = self.dtype.width();
        let window = self.storage.lend(context, self.offset + first * width as u64, count * width)?;
        window.map(|window| self.check_unused_bits(first, &window).map(|()| window)).transpose()
    }

    fn read_run(&self, start: u64, run: &mut [u8], scratch: &mut Vec<u8>) -> Result<()> {
        match &self.layout {
            Order::RowMajor => self.fetch(start, run),
            Order::Strided(_) => unreachable!("a strided tensor is read by the tile"),
            Order::Rotated(by) => {
                let start = (start + by) % self.stored;
                let before_wrap = ((self.stored - start) * self.dtype.width() as u64).min(run.len() as u64);
                let (head, tail) = run.split_at_mut(before_wrap as usize);
                self.fetch(start, head).and_then(|()| self.fetch(0, tail))
            }
            Order::Padded(extent, fill) => extent.read_padded(self, start, fill, run, scratch),
            Order::Coverage(extent) => {
                run.fill(0);
                extent.for_each_piece(&self.shape, start, run.len(), |at, piece| run[at..][..piece.len].fill(1));
                Ok(())
            }
        }
    }

    /// Copies stored elements from number `first` on. Those past the end read as zero bytes.
    fn fetch(&self, first: u64, into: &mut [u8]) -> Result<()> {
        let width = self.dtype.width();
        let available = (self.stored.saturating_sub(first) * width as u64).min(into.len() as u64);
        let (into, beyond) = into.split_at_mut(available as usize);
        // Even filling nothing touches the next cache line.
        if !beyond.is_empty() {
            beyond.fill(0);
        }
        if into.is_empty() {
            return Ok(());
        }
        if self.encoding == Encoding::Packed {
            return self.unpack(first, into);
        }
        self.storage.read_at(self.offset + first * width as u64, into)?;
        if self.encoding == Encoding::BigEndian {
            swap_bytes(into, self.dtype.part().width());
        }
        let part = self.dtype.part().width();
        for (end, is_negated) in [(part, self.negated.real), (2 * part, self.negated.imaginary)] {
            if is_negated && end <= width {
                into.chunks_exact_mut(width).for_each(|value| value[end - 1] ^= 0x80);
            }
        }
        self.check_unused_bits(first, into)
    }

    fn unpack(&self, first: u64, into: &mut [u8]) -> Result<()> {
        let bits = self.dtype.bits() as usize;
        let (first_byte, skipped_bits) = (first * bits as u64 / 8, (first * bits as u64 % 8) as usize);
        let length = (skipped_bits + into.len() * bits).div_ceil(8);
        let mut packed = vec![0; length + 1];
        self.storage.read_at(self.offset + first_byte, &mut packed[..length])?;
        let whole_bytes = if (bits, skipped_bits) == (4, 0) { into.len() / 2 } else { 0 };
        for (pair, byte) in into.as_chunks_mut().0.iter_mut().zip(&packed[..whole_bytes]) {
            *pair = [byte & 0xf, byte >> 4];
        }
        for (index, value) in into.iter_mut().enumerate().skip(2 * whole_bytes) {
            let bit = skipped_bits + index * bits;
            *value =
                (u16::from_le_bytes([packed[bit / 8], packed[bit / 8 + 1]]) >> (bit % 8)) as u8 & ((1 << bits) - 1);
        }
        Ok(())
    }

    /// Ignoring the high bits of a narrow value's byte would leave much of a packed file unchecked.
    fn check_unused_bits(&self, first: u64, bytes: &[u8]) -> Result<()> {
        if self.dtype.bits() >= 8 {
            return Ok(());
        }
        let (limit, sign_extends) = (1u8 << self.dtype.bits(), self.dtype.kind() == Kind::Signed);
        let is_foreign = |byte: u8| (byte >= limit) & !(sign_extends & (byte >= (limit / 2).wrapping_neg()));
        if !bytes.iter().fold(false, |found, &byte| found | is_foreign(byte)) {
            return Ok(());
        }
        let at = bytes.iter().position(|&byte| is_foreign(byte)).unwrap_or(0);
        let (byte, index) = (bytes[at], first + at as u64);
        let predicate = format!("holds the byte {byte:#04x} at element {index}, which is no {} value", self.dtype);
        Err(Error::unreadable(self.label(), predicate)
            .with_fix("check the dtype; packed 2- and 4-bit values belong in a raw .bin file, as `tofile` writes it"))
    }
}

/// Reverses the bytes of each value of `width` bytes.
pub(crate) fn swap_bytes(bytes: &mut [u8], width: usize) {
    match width {
        2 => bytes.as_chunks_mut().0.iter_mut().for_each(|value| *value = u16::from_be_bytes(*value).to_le_bytes()),
        4 => bytes.as_chunks_mut().0.iter_mut().for_each(|value| *value = u32::from_be_bytes(*value).to_le_bytes()),
        8 => bytes.as_chunks_mut().0.iter_mut().for_each(|value| *value = u64::from_be_bytes(*value).to_le_bytes()),
        _ => {}
    }
}
