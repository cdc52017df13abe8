//! The dtype and shape that a file's name may end in.

use super::parse_shape;
use crate::dtype::Dtype;

/// What a file's stem says about its content, as in `y_bfloat16` or `golden_0_int4_shape_2x8`.
#[derive(Debug, PartialEq)]
pub(crate) struct NameHints<'a> {
    /// The stem without its hints.
    pub base: &'a str,
    pub dtype: Option<Dtype>,
    pub shape: Option<Vec<u64>>,
}

impl<'a> NameHints<'a> {
    pub(crate) fn of(stem: &'a str) -> Self {
        let shaped = stem.rsplit_once("_shape_").and_then(|(base, shape)| {
            let shape = if shape == "scalar" { vec![1] } else { parse_shape(shape)? };
            Some((base.trim_end_matches('_'), Some(shape)))
        });
        let (stem, shape) = shaped.unwrap_or((stem, None));
        // From the left, so that the longest spelling wins.
        let typed = stem.match_indices(['_', '.', '-']).find_map(|(at, _)| {
            let word = &stem[at + 1..];
            // In a name, `half` or `s8` is as likely to mean something else.
            let is_plain = word.len() > 2 && (word.contains(|letter: char| letter.is_ascii_digit()) || word == "bool");
            // ml_dtypes' `float8_e4m3` is another type than the `e4m3` that ends it.
            let is_plain = is_plain && !stem[..at].ends_with("float8");
            Some((&stem[..at], Some(Dtype::from_name(word).filter(|_| is_plain)?)))
        });
        let (base, dtype) = typed.unwrap_or((stem, None));
        Self { base, dtype, shape }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hints_end_a_stem() {
        let hints =
            |base, dtype, shape: &[u64]| NameHints { base, dtype, shape: (!shape.is_empty()).then(|| shape.into()) };
        assert_eq!(NameHints::of("y_float8_e4m3fn"), hints("y", Some(Dtype::Float8E4m3fn), &[]));
        assert_eq!(NameHints::of("golden_0_int4__shape_2x8"), hints("golden_0", Some(Dtype::Int4), &[2, 8]));
        assert_eq!(NameHints::of("y.bf16_shape_scalar"), hints("y", Some(Dtype::Bfloat16), &[1]));
        assert_eq!(NameHints::of("y_float8_e4m3"), hints("y_float8_e4m3", None, &[]));
        assert_eq!(NameHints::of("first_half"), hints("first_half", None, &[]));
        assert_eq!(NameHints::of("float16_y"), hints("float16_y", None, &[]));
    }
}
