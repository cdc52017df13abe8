//! Keeps the numbers of a text until their dtype is chosen: as int64 while that holds them all, and then as float64.

use std::path::Path;

use super::runs::Numbers;
use crate::dtype::Dtype;
use crate::tensor::{Encoding, LONG_BLOCK, Storage, StorageWriter, Tensor};

pub(super) struct Keeper<'a> {
    path: &'a Path,
    dtype: Dtype,
    /// `None` once a write has failed. That is an error only if the values are needed.
    writer: Option<StorageWriter<'a>>,
}

pub(super) struct Kept {
    pub dtype: Dtype,
    storage: Storage<'static>,
}

impl<'a> Keeper<'a> {
    pub(super) fn new(path: &'a Path) -> Self {
        Self { path, dtype: Dtype::Int64, writer: Some(StorageWriter::new(path)) }
    }

    /// `are_int64` speaks of these numbers and all before them.
    #[inline(always)]
    pub(super) fn add(&mut self, Numbers { floats, integers }: Numbers, are_int64: bool) {
        if self.dtype == Dtype::Int64 && !are_int64 {
            self.change_to_floats();
        }
        match self.writer.as_mut().map(StorageWriter::buffer) {
            Some(Ok(bytes)) if are_int64 => {
                Dtype::Int64.encode_low_bits(integers.iter().map(|&value| value as u64), bytes)
            }
            Some(Ok(bytes)) => floats.iter().for_each(|value| bytes.extend_from_slice(&value.to_le_bytes())),
            _ => self.writer = None,
        }
    }

    #[cold]
    fn change_to_floats(&mut self) {
        self.writer = self.finish().and_then(|kept| kept.copy_as(self.path, Dtype::Float64));
        self.dtype = Dtype::Float64;
    }

    pub(super) fn finish(&mut self) -> Option<Kept> {
        Some(Kept { dtype: self.dtype, storage: self.writer.take()?.finish().ok()? })
    }
}

impl Kept {
    /// The values pass through float64, unless they have this dtype. `None` if one does not fit, or a write fails.
    pub(super) fn into_storage(self, path: &Path, dtype: Dtype) -> Option<Storage<'static>> {
        if dtype == self.dtype { Some(self.storage) } else { self.copy_as(path, dtype)?.finish().ok() }
    }

    fn copy_as(self, path: &Path, dtype: Dtype) -> Option<StorageWriter<'_>> {
        let count = self.storage.len() / 8;
        let kept = Tensor::stored(self.dtype, vec![count], self.storage, 0, Encoding::LittleEndian);
        let mut writer = StorageWriter::new(path);
        for start in (0..count).step_by(LONG_BLOCK) {
            let values = kept.floats_at(start, LONG_BLOCK.min((count - start) as usize)).ok()?;
            dtype.encode_floats(&values, writer.buffer().ok()?)?;
        }
        Some(writer)
    }
}
