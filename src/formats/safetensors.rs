//! `.safetensors`: a JSON header, then the tensors back to back.

use std::collections::HashMap;
use std::path::Path;

use safetensors::tensor::{Metadata, TensorInfo};

use super::stored::Header;
use super::{Content, Format, Member, OpenFile, Reader, Role, contains, foreign};
use crate::diagnostic::{Error, Reason, Result};
use crate::dtype::Dtype;
use crate::files;
use crate::tensor::{Encoding, Storage, read_exact_at, validate_shape};
use crate::words::{counted, natural_order, with_commas};

pub(super) const FORMAT: Format = Format {
    extensions: &["safetensors"],
    // Raw data could start with a small number and a brace, but not with these words too.
    has_magic: |head| {
        head.get(4..10) == Some(b"\0\0\0\0{\"") && (contains(head, b"\"dtype\"") || contains(head, b"\"__metadata__\""))
    },
    role: |_, _| Some(Role::Tensor),
    reader: Reader::Container(members),
};

const MAX_HEADER_BYTES: u64 = 100_000_000;

fn members(opened: &OpenFile) -> Result<Vec<Member>> {
    let OpenFile { path, file, head, .. } = opened;
    let damaged = |predicate: String| Error::unreadable(path, predicate).with_fix("save or copy it again");
    let Some((length, [b'{', ..])) = head.split_first_chunk() else {
        return Err(foreign::mislabelled(path, ".safetensors", head));
    };
    let header_length = u64::from_le_bytes(*length);
    if header_length > MAX_HEADER_BYTES {
        let predicate = format!("claims a header of {}, past the limit of 100 MB", counted(header_length, "byte"));
        return Err(Error::in_file(Reason::LimitExceeded, path, predicate).with_fix("save or copy it again"));
    }
    let data_start = 8 + header_length;
    let Some(found) = opened.length.checked_sub(data_start) else {
        return Err(damaged(format!("is cut off inside its header, after {}", counted(opened.length, "byte"))));
    };
    let mut text = vec![0; header_length as usize];
    read_exact_at(file, 8, &mut text).map_err(|cause| files::read_error(path, &cause))?;
    // Deserialising also checks that the tensors' sizes fit their shapes and leave no gap.
    let header: Metadata =
        serde_json::from_slice(&text).map_err(|cause| damaged(format!("has a malformed header: {cause}")))?;
    if header.data_len() as u64 != found {
        let needed = counted(header.data_len() as u64, "byte");
        return Err(damaged(format!(
            "is cut off or padded: its header lists {needed} of data, and it has {}",
            with_commas(found)
        )));
    }
    // The writer sorts tensors by size and name, so only this metadata can say in which order they were made.
    let order = header.metadata().as_ref().and_then(|metadata| metadata.get("order")).map_or(Vec::new(), |order| {
        serde_json::from_str(order).unwrap_or_else(|_| order.split(',').map(|name| name.trim().to_owned()).collect())
    });
    let places: HashMap<String, usize> = order.into_iter().zip(0..).collect();
    let mut tensors: Vec<_> = header.tensors().into_iter().collect();
    let place = |name: &String| places.get(name).copied().unwrap_or(usize::MAX);
    tensors.sort_by(|left, right| place(&left.0).cmp(&place(&right.0)).then_with(|| natural_order(&left.0, &right.0)));
    let members = tensors.into_iter().map(|(name, info)| {
        let (info, (from, to)) = (info.clone(), info.data_offsets);
        let (start, length) = (data_start + from as u64, (to - from) as u64);
        let open = move |file, label: &Path| {
            Ok(Content::Described(header_of(&info, label)?, Storage::file(label, file, start, length)?))
        };
        Member::new(name, start, open)
    });
    Ok(members.collect())
}

fn header_of(info: &TensorInfo, label: &Path) -> Result<Header> {
    let name = info.dtype.to_string();
    let dtype = if name == "F4" { Some(Dtype::Float4E2m1) } else { Dtype::from_name(&name) };
    let dtype = dtype.ok_or_else(|| {
        Error::unreadable(label, format!("holds values of the unsupported type {name}")).with_fix("convert it first")
    })?;
    let shape: Vec<u64> = info.shape.iter().map(|&size| size as u64).collect();
    validate_shape(label, &shape)?;
    let encoding = if dtype.bits() < 8 { Encoding::Packed } else { Encoding::LittleEndian };
    Ok(Header::plain(dtype, shape, encoding))
}
