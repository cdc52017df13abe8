//! Little-endian values with no header, as `tofile` and `fwrite` save them.

use std::io::{self, Write};

use super::stored::raw_bits;
use super::{Content, Format, Reader, Role, foreign};
use crate::tensor::Tensor;

pub(super) const FORMAT: Format = Format {
    extensions: &["bin", "raw"],
    has_magic: |_| false,
    role: |_, head| (!foreign::is_program(head)).then_some(Role::Tensor),
    reader: Reader::Single(|storage| Ok(Content::Raw(storage))),
};

/// Writes a tensor that is not strided. Values of 2 and 4 bits are packed, as the reader expects them.
pub(crate) fn write(tensor: &Tensor, out: &mut dyn Write) -> io::Result<()> {
    let bits = raw_bits(tensor.dtype) as usize;
    tensor.for_each_piece(|bytes| {
        if bits >= 8 {
            return out.write_all(bytes);
        }
        let pack = |values: &[u8]| values.iter().rev().fold(0, |byte, value| byte << bits | value & ((1 << bits) - 1));
        out.write_all(&bytes.chunks(8 / bits).map(pack).collect::<Vec<u8>>())
    })
}
