//! Single values to and from their little-endian bytes.

use half::{bf16, f16};

use super::{Dtype, Kind, Scalar};

/// The low bits of a byte as a signed number.
#[inline(always)]
pub(super) fn sign_extend(byte: u8, bits: u32) -> i8 {
    (byte << (8 - bits)) as i8 >> (8 - bits)
}

impl Dtype {
    /// The element at `index` of unpacked little-endian `bytes`.
    #[inline]
    pub(crate) fn decode(self, bytes: &[u8], index: usize) -> Scalar {
        macro_rules! read {
            ($type:ty) => {
                <$type>::from_le_bytes(bytes.as_chunks().0[index])
            };
        }
        match self {
            Self::Bool | Self::Uint2 | Self::Uint4 | Self::Uint8 => Scalar::Int(bytes[index].into()),
            Self::Int2 | Self::Int4 => Scalar::Int(sign_extend(bytes[index], self.bits()).into()),
            Self::Int8 => Scalar::Int(read!(i8).into()),
            Self::Int16 => Scalar::Int(read!(i16).into()),
            Self::Uint16 => Scalar::Int(read!(u16).into()),
            Self::Int32 => Scalar::Int(read!(i32).into()),
            Self::Uint32 => Scalar::Int(read!(u32).into()),
            Self::Int64 => Scalar::Int(read!(i64).into()),
            Self::Uint64 => Scalar::Int(read!(u64).into()),
            Self::Float16 => Scalar::Float(read!(f16).to_f64()),
            Self::Bfloat16 => Scalar::Float(read!(bf16).to_f64()),
            Self::Float32 => Scalar::Float(read!(f32).into()),
            Self::Float64 => Scalar::Float(read!(f64)),
            Self::Complex32 | Self::Complex64 | Self::Complex128 => {
                let part = |position| self.part().decode(bytes, position).to_f64();
                Scalar::Complex(part(2 * index), part(2 * index + 1))
            }
            _ => Scalar::Float(self.values()[usize::from(bytes[index])].into()),
        }
    }

    /// The least and the greatest value of an integer type.
    pub(crate) fn integer_range(self) -> Option<(i128, i128)> {
        match self.kind() {
            Kind::Bool => Some((0, 1)),
            Kind::Signed => Some((-1 << (self.bits() - 1), (1 << (self.bits() - 1)) - 1)),
            Kind::Unsigned => Some((0, (1 << self.bits()) - 1)),
            _ => None,
        }
    }

    /// Appends `value`, rounded if this is a float type. `None` if the type cannot hold it.
    pub(crate) fn encode(self, value: Scalar, bytes: &mut Vec<u8>) -> Option<()> {
        let (real, imaginary) = value.parts();
        if self.is_complex() {
            self.part().encode(Scalar::Float(real), bytes)?;
            return self.part().encode(Scalar::Float(imaginary), bytes);
        }
        if imaginary != 0.0 {
            return None;
        }
        if let Some((least, greatest)) = self.integer_range() {
            let integer = match value {
                Scalar::Int(integer) => integer,
                _ => (real.fract() == 0.0).then_some(real as i128)?,
            };
            let low_bits = (least..=greatest).contains(&integer).then_some(integer & ((1 << self.bits()) - 1))?;
            bytes.extend(&low_bits.to_le_bytes()[..self.width()]);
            return Some(());
        }
        let rounded = self.round(real);
        if real.is_finite() && !rounded.is_finite() || (self == Self::Float8E8m0 && real <= 0.0) {
            return None;
        }
        match self {
            Self::Float16 => bytes.extend(f16::from_f64(rounded).to_le_bytes()),
            Self::Bfloat16 => bytes.extend(bf16::from_f64(rounded).to_le_bytes()),
            Self::Float32 => bytes.extend((rounded as f32).to_le_bytes()),
            Self::Float64 => bytes.extend(rounded.to_le_bytes()),
            _ => {
                let values = || self.values()[..1 << self.bits()].iter().map(|&value| f64::from(value));
                let same_bits = values().position(|value| value.to_bits() == rounded.to_bits());
                let same_value = || values().position(|value| Scalar::Float(value).same_value(rounded.into()));
                bytes.push(same_bits.or_else(same_value)? as u8);
            }
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_one_byte_code_survives_a_round_trip() {
        for dtype in Dtype::all().filter(|&dtype| dtype.width() == 1 && dtype != Dtype::Bool) {
            for code in (0..1u32 << dtype.bits()).map(|code| code as u8) {
                let (value, mut bytes) = (dtype.decode(&[code], 0), Vec::new());
                dtype.encode(value, &mut bytes).unwrap();
                assert!(bytes == [code] || value.is_nan() && dtype.decode(&bytes, 0).is_nan(), "{dtype} {code}");
            }
        }
    }

    #[test]
    fn a_value_that_does_not_fit_is_refused() {
        let fits = |dtype: Dtype, value: Scalar| dtype.encode(value, &mut Vec::new()).is_some();
        assert!(fits(Dtype::Int32, 2.0.into()) && fits(Dtype::Float16, 0.1.into()));
        for (dtype, value) in [
            (Dtype::Int8, Scalar::Int(300)),
            (Dtype::Int32, 1.5.into()),
            (Dtype::Int64, f64::INFINITY.into()),
            (Dtype::Float16, 1e5.into()),
            (Dtype::Float8E4m3fn, f64::INFINITY.into()),
            (Dtype::Float4E2m1, f64::NAN.into()),
        ] {
            assert!(!fits(dtype, value), "{value} as {dtype}");
        }
    }
}
