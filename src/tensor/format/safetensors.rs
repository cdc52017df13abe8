//! `.safetensors`: a JSON header, then the tensors back to back.

use std::path::Path;

use safetensors::tensor::{Metadata, TensorInfo};

use super::foreign;
use crate::diagnostic::{Error, Reason, Result};
use crate::dtype::Dtype;
use crate::files;
use crate::tensor::storage::read_exact_at;
use crate::tensor::stored::{ElementType, Header};
use crate::tensor::{Encoding, shape};
use crate::words::{counted, grouped};

const LONGEST_HEADER: u64 = 100_000_000;

#[derive(Clone)]
pub(in crate::tensor) struct Member {
    pub start: u64,
    pub length: u64,
    info: TensorInfo,
}

pub(super) fn members(path: &Path, head: &[u8]) -> Result<Vec<(String, super::Member)>> {
    let damaged = |predicate: String| Error::unreadable(path, predicate).with_fix("save or copy it again");
    let Some((length, [b'{', ..])) = head.split_first_chunk() else {
        return Err(foreign::mislabelled(path, ".safetensors", head));
    };
    let header_length = u64::from_le_bytes(*length);
    if header_length > LONGEST_HEADER {
        let predicate = format!("claims a header of {}, past the limit of 100 MB", counted(header_length, "byte"));
        return Err(Error::in_file(Reason::LimitExceeded, path, predicate).with_fix("save or copy it again"));
    }
    let (file, metadata) = files::open(path)?;
    let data_start = 8 + header_length;
    let Some(found) = metadata.len().checked_sub(data_start) else {
        return Err(damaged(format!("is cut off inside its header, after {}", counted(metadata.len(), "byte"))));
    };
    let mut text = vec![0; header_length as usize];
    read_exact_at(&file, 8, &mut text).map_err(|cause| files::read_error(path, &cause))?;
    // Deserialising also checks that the tensors' sizes fit their shapes and leave no gap.
    let header: Metadata =
        serde_json::from_slice(&text).map_err(|cause| damaged(format!("has a malformed header: {cause}")))?;
    if header.data_len() as u64 != found {
        let needed = counted(header.data_len() as u64, "byte");
        return Err(damaged(format!(
            "is cut off or padded: its header lists {needed} of data, and it has {}",
            grouped(found)
        )));
    }
    let members = header.tensors().into_iter().map(|(name, info)| {
        let (start, end) = info.data_offsets;
        let member = Member { start: data_start + start as u64, length: (end - start) as u64, info: info.clone() };
        (name, super::Member::Safetensors(member))
    });
    Ok(members.collect())
}

impl Member {
    pub(super) fn header(&self, label: &Path) -> Result<Header> {
        let name = self.info.dtype.to_string();
        let dtype = if name == "F4" { Some(Dtype::Float4E2m1) } else { Dtype::from_name(&name) };
        let dtype = dtype.ok_or_else(|| {
            Error::unreadable(label, format!("holds values of the unsupported type {name}"))
                .with_fix("convert it first")
        })?;
        let shape: Vec<u64> = self.info.shape.iter().map(|&size| size as u64).collect();
        shape::validate(label, &shape)?;
        let encoding = if dtype.bits() < 8 { Encoding::Packed } else { Encoding::LittleEndian };
        Ok(Header { element: ElementType::Stated(dtype), shape, encoding, fortran_order: false, offset: 0 })
    }
}
