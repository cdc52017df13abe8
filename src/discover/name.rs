//! A tensor's name, which may lie in folders and end in a dtype and a shape. It is parsed here and nowhere else.

use crate::dtype::Dtype;
use crate::tensor::parse_shape;

/// Such as `y`, `layers/y_bfloat16` or `golden_0_int4_shape_2x8`.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct TensorName {
    text: String,
    /// Where the part after the last folder starts, and where the dtype and the shape start.
    stem_start: usize,
    base_end: usize,
    pub dtype: Option<Dtype>,
    pub shape: Option<Vec<u64>>,
}

impl TensorName {
    pub(crate) fn new(text: impl Into<String>) -> Self {
        let text = text.into();
        let stem_start = text.rfind('/').map_or(0, |slash| slash + 1);
        let (stem, shape) = split_shape(&text[stem_start..]);
        let (base, dtype) = split_dtype(stem);
        Self { stem_start, base_end: stem_start + base.len(), dtype, shape, text }
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.text
    }

    /// The name without its dtype and shape.
    pub(crate) fn base(&self) -> &str {
        &self.text[..self.base_end]
    }

    /// The name without its folders.
    pub(crate) fn stem(&self) -> &str {
        &self.text[self.stem_start..]
    }

    pub(crate) fn is_in_folder(&self) -> bool {
        self.stem_start > 0
    }

    /// The dtype that ends the name, if it is one that specchk cannot read, such as `float8_e1m6` or `int3`.
    pub(crate) fn foreign_dtype(&self) -> Option<&str> {
        let last_word = self.base().rsplit(['_', '.', '-', '/']).next()?;
        let lower = last_word.to_ascii_lowercase();
        let is_float = matches!(lower.as_bytes(), [b'e', b'0'..=b'9', b'm', b'0'..=b'9', ..]);
        let bits = ["int", "uint", "qint", "quint", "nf"].iter().find_map(|family| lower.strip_prefix(family));
        let is_integer = bits.is_some_and(|bits| bits.parse::<u8>().is_ok());
        (self.dtype.is_none() && (is_float || is_integer)).then_some(last_word)
    }

    /// What a spec or a user may call this tensor, the most exact spelling first.
    pub(crate) fn spellings(&self) -> [&str; 4] {
        [self.as_str(), self.stem(), self.base(), &self.text[self.stem_start..self.base_end]]
    }
}

fn split_shape(stem: &str) -> (&str, Option<Vec<u64>>) {
    let split = stem.rsplit_once("_shape_").and_then(|(base, shape)| {
        let shape = if shape == "scalar" { vec![1] } else { parse_shape(shape)? };
        Some((base.trim_end_matches('_'), Some(shape)))
    });
    split.unwrap_or((stem, None))
}

fn split_dtype(stem: &str) -> (&str, Option<Dtype>) {
    // From the left, so that the longest spelling wins.
    let split = stem.match_indices(['_', '.', '-']).find_map(|(at, _)| {
        let word = &stem[at + 1..];
        // In a name, `half` or `s8` is as likely to mean something else.
        let is_clear = word.len() > 2 && (word.contains(|letter: char| letter.is_ascii_digit()) || word == "bool");
        // ml_dtypes' `float8_e4m3` is another type than the `e4m3` that ends it.
        let is_clear = is_clear && !stem[..at].to_ascii_lowercase().ends_with("float8");
        Some((&stem[..at], Some(is_clear.then(|| Dtype::from_name(word))??)))
    });
    split.unwrap_or((stem, None))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dtype_and_a_shape_may_end_a_name() {
        for (text, base, dtype, shape) in [
            ("y_float8_e4m3fn", "y", Some(Dtype::Float8E4m3fn), None),
            ("golden_0_int4__shape_2x8", "golden_0", Some(Dtype::Int4), Some(vec![2, 8])),
            ("a_int8/y.bf16_shape_scalar", "a_int8/y", Some(Dtype::Bfloat16), Some(vec![1])),
            ("y_float8_e4m3", "y", Some(Dtype::Float8E4m3), None),
            ("y_fp8_e4m3", "y", Some(Dtype::Float8E4m3fn), None),
            ("y_E3M4", "y", Some(Dtype::Float8E3m4), None),
            ("FLOAT8_E4M3", "FLOAT8_E4M3", None, None),
            ("first_half", "first_half", None, None),
            ("float16_y", "float16_y", None, None),
        ] {
            let name = TensorName::new(text);
            assert_eq!((name.base(), name.dtype, &name.shape), (base, dtype, &shape));
        }
    }
}
