//! One exactly decoded value, and its form in JSON.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

use crate::diagnostic::Error;
use crate::words;

/// An element, an error or a metric, held without loss.
///
/// In JSON it is a number, one of `"nan"`, `"inf"` and `"-inf"`, or a `[real, imaginary]` pair of those.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Scalar {
    /// An integer or a bool.
    Int(i128),
    /// A real float.
    Float(f64),
    /// The real and the imaginary part.
    Complex(f64, f64),
}

impl Scalar {
    /// The nearest `f64`, or the modulus of a complex value.
    pub fn to_f64(self) -> f64 {
        match self {
            Self::Int(value) => i64::try_from(value).map_or_else(|_| value as f64, |small| small as f64),
            Self::Float(value) => value,
            Self::Complex(real, imaginary) => {
                // `hypot` is many times slower, and needed only where the squares leave the range.
                let squares = real * real + imaginary * imaginary;
                if (1e-290..1e290).contains(&squares) { squares.sqrt() } else { real.hypot(imaginary) }
            }
        }
    }

    pub(crate) fn parts(self) -> (f64, f64) {
        match self {
            Self::Complex(real, imaginary) => (real, imaginary),
            _ => (self.to_f64(), 0.0),
        }
    }

    pub(crate) fn is_finite(self) -> bool {
        let (real, imaginary) = self.parts();
        real.is_finite() && imaginary.is_finite()
    }

    pub(crate) fn is_nan(self) -> bool {
        let (real, imaginary) = self.parts();
        real.is_nan() || imaginary.is_nan()
    }

    /// Equal in value, with NaN equal to NaN.
    pub(crate) fn same_value(self, other: Self) -> bool {
        if let (Self::Int(left), Self::Int(right)) = (self, other) {
            return left == right;
        }
        let same = |left: f64, right: f64| left == right || (left.is_nan() && right.is_nan());
        let (left, right) = (self.parts(), other.parts());
        same(left.0, right.0) && same(left.1, right.1)
    }

    /// Three significant digits, or every digit of an integer.
    pub(crate) fn short(self) -> String {
        match self {
            Self::Float(value) => words::short(value),
            _ => self.to_string(),
        }
    }
}

impl From<f64> for Scalar {
    fn from(value: f64) -> Self {
        Self::Float(value)
    }
}

impl From<i64> for Scalar {
    fn from(value: i64) -> Self {
        Self::Int(value.into())
    }
}

impl FromStr for Scalar {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text.trim() {
            "true" | "True" => Ok(Self::Int(1)),
            "false" | "False" => Ok(Self::Int(0)),
            number => number.parse().map(Self::Int).or_else(|_| number.parse().map(Self::Float)).map_err(|_| {
                Error::usage(format!("`{text}` is not a number")).with_fix("write it like 0, -1, 0.5, nan or -inf")
            }),
        }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&match *self {
            Self::Int(value) => value.to_string(),
            Self::Float(value) => words::exact(value),
            Self::Complex(real, imaginary) => {
                let sign = if imaginary < 0.0 { '-' } else { '+' };
                format!("{}{sign}{}j", words::exact(real), words::exact(imaginary.abs()))
            }
        })
    }
}

impl Serialize for Scalar {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match *self {
            Self::Int(value) => serializer.serialize_i128(value),
            Self::Float(value) if value.is_finite() => serializer.serialize_f64(value),
            Self::Float(value) => serializer.serialize_str(&words::exact(value)),
            Self::Complex(real, imaginary) => [Self::Float(real), Self::Float(imaginary)].serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Scalar {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // From the raw text, because serde_json would round an integer past 64 bits.
        let raw = Box::<RawValue>::deserialize(deserializer)?;
        let real = |text: &str| text.trim().trim_matches('"').parse::<Self>().map_err(serde::de::Error::custom);
        match raw.get().strip_prefix('[').and_then(|pair| pair.strip_suffix(']')?.split_once(',')) {
            Some((first, second)) => Ok(Self::Complex(real(first)?.to_f64(), real(second)?.to_f64())),
            None => real(raw.get()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_keeps_every_value() {
        let text = r#"[27670116110564327423,-1,0.1,1.0,"-inf","nan",[1.5,"inf"]]"#;
        let values: Vec<Scalar> = serde_json::from_str(text).unwrap();
        assert_eq!(values[0], Scalar::Int(27_670_116_110_564_327_423));
        assert_eq!(serde_json::to_string(&values).unwrap(), text);
    }
}
