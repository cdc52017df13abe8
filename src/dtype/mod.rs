//! The table of element types: names, widths, decoding, rounding and promotion.

mod bulk;
mod codec;
mod lanes;
mod narrow;
mod promote;
mod registers;
mod round;
mod scalar;

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::diagnostic::{Error, did_you_mean};
use crate::words::series;
pub(crate) use lanes::Lane;
pub(crate) use registers::WithNarrow;
pub(crate) use round::{FloatFormat, power_of_two};
pub use scalar::Scalar;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Bool,
    Signed,
    Unsigned,
    /// Evenly spaced within each power of two, with subnormals below the least.
    Float(FloatFormat),
    /// A float whose spacing only a table of its values describes.
    Tapered,
    /// A pair of this float type.
    Complex(Dtype),
}

struct Row {
    dtype: Dtype,
    name: &'static str,
    bits: u32,
    kind: Kind,
    aliases: &'static str,
}

const fn float(fraction_bits: i32, min_exponent: i32, max: f64, has_infinity: bool) -> Kind {
    Kind::Float(FloatFormat { fraction_bits, min_exponent, max, has_infinity })
}

macro_rules! dtypes {
    ($($variant:ident $name:literal $bits:literal $kind:expr, $aliases:literal;)*) => {
        /// The type of a tensor's elements.
        ///
        /// Parsing ignores case and accepts the usual other spellings, such as `bf16` or `torch.float16`.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Dtype {
            $(#[doc = concat!("`", $name, "`")] $variant,)*
        }

        const TABLE: &[Row] =
            &[$(Row { dtype: Dtype::$variant, name: $name, bits: $bits, kind: $kind, aliases: $aliases },)*];
    };
}

dtypes! {
    Bool "bool" 8 Kind::Bool, "bool_ boolean";
    Int4 "int4" 4 Kind::Signed, "i4 s4";
    Uint4 "uint4" 4 Kind::Unsigned, "u4";
    Int8 "int8" 8 Kind::Signed, "i8 s8 int8_t";
    Uint8 "uint8" 8 Kind::Unsigned, "u8 uint8_t";
    Int16 "int16" 16 Kind::Signed, "i16 s16 int16_t short";
    Uint16 "uint16" 16 Kind::Unsigned, "u16 uint16_t";
    Int32 "int32" 32 Kind::Signed, "i32 s32 int32_t";
    Uint32 "uint32" 32 Kind::Unsigned, "u32 uint32_t";
    Int64 "int64" 64 Kind::Signed, "i64 s64 int64_t long";
    Uint64 "uint64" 64 Kind::Unsigned, "u64 uint64_t";
    Float16 "float16" 16 float(10, -14, 65504.0, true), "fp16 f16 half";
    Bfloat16 "bfloat16" 16 float(7, -126, 3.3895313892515355e38, true), "bf16 bfp16";
    Float32 "float32" 32 float(23, -126, f32::MAX as f64, true), "fp32 f32 float single";
    Float64 "float64" 64 float(52, -1022, f64::MAX, true), "fp64 f64 double";
    Complex32 "complex32" 32 Kind::Complex(Dtype::Float16), "c32 chalf";
    Complex64 "complex64" 64 Kind::Complex(Dtype::Float32), "c64 cfloat";
    Complex128 "complex128" 128 Kind::Complex(Dtype::Float64), "c128 cdouble";
    Float8E4m3fn "float8_e4m3fn" 8 float(3, -6, 448.0, false), "fp8_e4m3fn fp8_e4m3 f8_e4m3 e4m3fn e4m3";
    Float8E5m2 "float8_e5m2" 8 float(2, -14, 57344.0, true), "fp8_e5m2 f8_e5m2 e5m2";
    Float8E4m3fnuz "float8_e4m3fnuz" 8 float(3, -7, 240.0, false), "fp8_e4m3fnuz f8_e4m3fnuz e4m3fnuz";
    Float8E5m2fnuz "float8_e5m2fnuz" 8 float(2, -15, 57344.0, false), "fp8_e5m2fnuz f8_e5m2fnuz e5m2fnuz";
    Float8E8m0 "float8_e8m0" 8 Kind::Tapered, "float8_e8m0fnu fp8_e8m0 f8_e8m0 e8m0";
    Hifloat8 "hifloat8" 8 Kind::Tapered, "hif8 hifp8";
    Float6E2m3 "float6_e2m3" 6 float(3, 0, 7.5, false), "float6_e2m3fn fp6_e2m3 f6_e2m3 e2m3";
    Float6E3m2 "float6_e3m2" 6 float(2, -2, 28.0, false), "float6_e3m2fn fp6_e3m2 f6_e3m2 e3m2";
    Float4E2m1 "float4_e2m1" 4 float(1, 0, 6.0, false), "float4_e2m1fn fp4_e2m1 f4_e2m1 e2m1";
    Float4E1m2 "float4_e1m2" 4 float(2, 0, 1.75, false), "float4_e1m2fn fp4_e1m2 f4_e1m2 e1m2";
    Int2 "int2" 2 Kind::Signed, "s2";
    Uint2 "uint2" 2 Kind::Unsigned, "";
    Float8E3m4 "float8_e3m4" 8 float(4, -2, 15.5, true), "fp8_e3m4 f8_e3m4 e3m4";
    Float8E4m3 "float8_e4m3" 8 float(3, -6, 240.0, true), "";
    Float8E4m3b11fnuz "float8_e4m3b11fnuz" 8 float(3, -10, 30.0, false), "fp8_e4m3b11fnuz f8_e4m3b11fnuz e4m3b11fnuz";
}

impl Dtype {
    /// The name in reports.
    pub fn name(self) -> &'static str {
        TABLE[self as usize].name
    }

    /// The bits in one value.
    pub fn bits(self) -> u32 {
        TABLE[self as usize].bits
    }

    pub(crate) fn all() -> impl Iterator<Item = Self> + Clone {
        TABLE.iter().map(|row| row.dtype)
    }

    pub(crate) fn from_name(name: &str) -> Option<Self> {
        let lower = name.trim().to_ascii_lowercase();
        let prefixes = ["torch.", "np.", "numpy.", "jnp.", "tf.", "ml_dtypes.", "ge::dt_", "dt_", "acl_"];
        let bare = prefixes.iter().find_map(|prefix| lower.strip_prefix(prefix)).unwrap_or(&lower);
        let by_alias = || TABLE.iter().find(|row| row.aliases.split_whitespace().any(|alias| alias == bare));
        TABLE.iter().find(|row| row.name == bare).or_else(by_alias).map(|row| row.dtype)
    }

    /// The names that mean another type to numpy than to [`Self::from_name`], or only to numpy: `i8` counts bytes.
    pub(crate) fn from_numpy_code(code: &str) -> Option<Self> {
        let (family, bytes) = match code.trim_start_matches(['<', '=', '|']) {
            "?" | "b1" => return Some(Self::Bool),
            "int" => return Some(Self::Int64),
            "float" => return Some(Self::Float64),
            "complex" => return Some(Self::Complex128),
            code => code.split_at_checked(1)?,
        };
        let family = ["int", "uint", "float", "complex"].into_iter().find(|name| name.starts_with(family))?;
        let name = format!("{family}{}", 8 * u32::from(bytes.parse::<u8>().ok()?));
        Self::all().find(|dtype| dtype.name() == name && *dtype != Self::Complex32)
    }

    /// The bytes that one value takes when it is not packed.
    pub(crate) fn width(self) -> usize {
        self.bits().div_ceil(8) as usize
    }

    pub(crate) fn kind(self) -> Kind {
        TABLE[self as usize].kind
    }

    /// True for bool as well.
    pub(crate) fn is_integer(self) -> bool {
        matches!(self.kind(), Kind::Bool | Kind::Signed | Kind::Unsigned)
    }

    pub(crate) fn is_complex(self) -> bool {
        matches!(self.kind(), Kind::Complex(_))
    }

    pub(crate) fn is_real_float(self) -> bool {
        matches!(self.kind(), Kind::Float(_) | Kind::Tapered)
    }

    /// The 8-bit floats that hold results. `float8_e8m0` holds only scales.
    pub(crate) fn is_float8(self) -> bool {
        self.is_real_float() && self.bits() == 8 && self != Self::Float8E8m0
    }

    /// The type of each part of a complex value, and any other type itself.
    pub(crate) fn part(self) -> Self {
        match self.kind() {
            Kind::Complex(part) => part,
            _ => self,
        }
    }

    pub(crate) fn format(self) -> Option<FloatFormat> {
        match self.kind() {
            Kind::Float(format) => Some(format),
            _ => None,
        }
    }
}

impl FromStr for Dtype {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        Self::from_name(name).ok_or_else(|| {
            // `fp8` and `float4` are families.
            let family = format!("{}_", name.trim().to_ascii_lowercase().replace("fp", "float"));
            let kin: Vec<&str> = Self::all().map(Self::name).filter(|known| known.starts_with(&family)).collect();
            let fix = if kin.is_empty() {
                did_you_mean(name, Self::all().map(Self::name))
            } else {
                format!("use {}", series(kin, "or"))
            };
            Error::usage(format!("`{name}` is not a dtype")).with_fix(fix)
        })
    }
}

impl fmt::Display for Dtype {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl Serialize for Dtype {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl<'de> Deserialize<'de> for Dtype {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_and_alias_means_its_own_row() {
        for row in TABLE {
            for name in row.aliases.split_whitespace().chain([row.name]) {
                assert_eq!(Dtype::from_name(&name.to_uppercase()), Some(row.dtype), "{name}");
            }
        }
    }

    #[test]
    fn framework_spellings_are_known() {
        let parsed = ["torch.bfloat16", "np.float16", "DT_FLOAT", "DT_BF16", "DT_DOUBLE"].map(Dtype::from_name);
        assert_eq!(
            parsed,
            [Dtype::Bfloat16, Dtype::Float16, Dtype::Float32, Dtype::Bfloat16, Dtype::Float64].map(Some)
        );
        assert!("flaot16".parse::<Dtype>().unwrap_err().to_string().contains("`float16`"));
        assert!("fp8".parse::<Dtype>().unwrap_err().to_string().contains("use float8_e4m3fn, float8_e5m2"));
    }
}
