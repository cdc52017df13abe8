//! Writes a tensor as nested JSON lists.

use std::io::{self, Write};

use crate::dtype::{Dtype, Scalar};
use crate::tensor::{Tensor, element_count, row_major_strides};

/// With `is_strict`, a non-finite value is a string, as in reports. Otherwise it is spelled as Python spells it.
pub(crate) fn write(tensor: &Tensor, is_strict: bool, out: &mut dyn Write) -> io::Result<()> {
    if let Some(empty_axis) = tensor.shape.iter().position(|&size| size == 0) {
        let outer = &tensor.shape[..empty_axis];
        let mut nesting = Nesting::new(outer);
        return (0..element_count(outer)).try_for_each(|_| nesting.write("[]", out));
    }
    let (dtype, mut nesting) = (tensor.dtype, Nesting::new(&tensor.shape));
    tensor.for_each_piece(|bytes| {
        (0..bytes.len() / dtype.width())
            .try_for_each(|at| nesting.write(&json_text(dtype, dtype.decode(bytes, at), is_strict), out))
    })
}

fn json_text(dtype: Dtype, value: Scalar, is_strict: bool) -> String {
    match value {
        Scalar::Int(value) if dtype == Dtype::Bool => (value != 0).to_string(),
        Scalar::Float(value) if !value.is_finite() && !is_strict => value.to_string().replace("inf", "Infinity"),
        _ => serde_json::to_string(&value).unwrap_or_default(),
    }
}

/// Puts brackets and commas round items that come in row-major order.
struct Nesting {
    /// How many items each depth of list holds in all.
    spans: Vec<u64>,
    written: u64,
}

impl Nesting {
    fn new(shape: &[u64]) -> Self {
        Self {
            spans: shape.iter().zip(row_major_strides(shape)).map(|(size, stride)| size * stride).collect(),
            written: 0,
        }
    }

    fn write(&mut self, item: &str, out: &mut dyn Write) -> io::Result<()> {
        let edges = |at: u64| self.spans.iter().rev().take_while(|&&span| at.is_multiple_of(span)).count();
        let comma = if self.written > 0 { ", " } else { "" };
        write!(out, "{comma}{:[<2$}{item}{:]<3$}", "", "", edges(self.written), edges(self.written + 1))?;
        self.written += 1;
        Ok(())
    }
}
