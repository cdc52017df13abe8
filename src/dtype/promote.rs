//! The common type of two types: numpy's answer where numpy has both, and the spec format's elsewhere.

use super::{Dtype, Kind};

impl Dtype {
    pub(crate) fn promote(self, other: Self) -> Self {
        let category = |dtype: Self| match dtype.kind() {
            Kind::Bool => 0,
            Kind::Unsigned => 1,
            Kind::Signed => 2,
            Kind::Float(_) | Kind::Tapered => 3,
            Kind::Complex(_) => 4,
        };
        let order = |dtype: Self| (category(dtype), dtype.bits());
        let (low, high) = if order(self) <= order(other) { (self, other) } else { (other, self) };
        match (low.kind(), high.kind()) {
            _ if low == high => low,
            // The format lets uint8 absorb int4, although that loses the sign.
            (Kind::Unsigned, Kind::Signed) if high == Self::Int4 && low.bits() > 4 => low,
            (Kind::Unsigned, Kind::Signed) if low.bits() >= high.bits() => {
                let wider = |dtype: &Self| dtype.kind() == Kind::Signed && dtype.bits() == 2 * low.bits();
                Self::all().find(wider).unwrap_or(Self::Float64)
            }
            (_, Kind::Bool | Kind::Unsigned | Kind::Signed) => high,
            (_, Kind::Complex(_)) => {
                let numpy_widens = high == Self::Complex64 && low.is_integer() && low.bits() >= 32;
                let double = low == Self::Float64 || high == Self::Complex128 || numpy_widens;
                if double { Self::Complex128 } else { Self::Complex64 }
            }
            _ => promote_to_float(low, high),
        }
    }
}

fn promote_to_float(low: Dtype, float: Dtype) -> Dtype {
    let needed_bits = match low.bits() {
        bits if low.is_integer() => (2 * bits).min(64),
        16 if float.bits() == 16 => 32,
        bits => bits,
    };
    match needed_bits.max(float.bits()) {
        64 => Dtype::Float64,
        32 => Dtype::Float32,
        _ if float == Dtype::Bfloat16 => float,
        _ => Dtype::Float16,
    }
}

#[cfg(test)]
mod tests {
    use super::Dtype::{self, *};

    #[test]
    fn types_that_numpy_lacks_follow_the_format() {
        for (left, right, common) in [
            (Int4, Uint4, Int8),
            (Int4, Uint8, Uint8),
            (Int2, Uint2, Int4),
            (Int4, Uint2, Int4),
            (Bool, Int4, Int4),
            (Float8E4m3fn, Float8E5m2, Float16),
            (Float8E4m3fn, Bool, Float16),
            (Float4E2m1, Int32, Float64),
            (Bfloat16, Int8, Bfloat16),
            (Bfloat16, Hifloat8, Bfloat16),
            (Bfloat16, Float16, Float32),
            (Complex32, Int64, Complex64),
            (Complex32, Float64, Complex128),
        ] {
            assert_eq!(left.promote(right), common, "{left} with {right}");
        }
    }

    #[test]
    fn promotion_is_symmetric() {
        for (left, right) in Dtype::all().flat_map(|left| Dtype::all().map(move |right| (left, right))) {
            assert_eq!(left.promote(right), right.promote(left));
        }
    }
}
