//! The few vector operations that the kernel needs, for both lane types on any instruction set.

use bytemuck::{Pod, cast};
use pulp::Simd;

use crate::dtype::Lane;

pub(super) trait Lanes: Lane {
    type Vector<S: Simd>: Pod;

    /// A sum of squares below this may have lost digits to underflow.
    const TINY: f64;

    fn splat<S: Simd>(simd: S, value: Self) -> Self::Vector<S>;
    fn plus<S: Simd>(simd: S, left: Self::Vector<S>, right: Self::Vector<S>) -> Self::Vector<S>;
    fn minus<S: Simd>(simd: S, left: Self::Vector<S>, right: Self::Vector<S>) -> Self::Vector<S>;
    fn over<S: Simd>(simd: S, left: Self::Vector<S>, right: Self::Vector<S>) -> Self::Vector<S>;
    /// `left * right + addend`, fused where the CPU can.
    fn mul_add<S: Simd>(
        simd: S,
        left: Self::Vector<S>,
        right: Self::Vector<S>,
        addend: Self::Vector<S>,
    ) -> Self::Vector<S>;
    fn abs<S: Simd>(simd: S, value: Self::Vector<S>) -> Self::Vector<S>;
    fn negate<S: Simd>(simd: S, value: Self::Vector<S>) -> Self::Vector<S>;
    /// The greater of the two, and `kept` where `candidate` is NaN.
    fn raise<S: Simd>(simd: S, kept: Self::Vector<S>, candidate: Self::Vector<S>) -> Self::Vector<S>;
    /// The power of two at or below the magnitude.
    fn binade<S: Simd>(simd: S, value: Self::Vector<S>) -> Self::Vector<S>;
}

macro_rules! lanes {
    ($lane:ty, $vector:ident, $tiny:expr,
     $splat:ident $add:ident $sub:ident $div:ident $mul_add:ident $abs:ident $neg:ident $max:ident $greater:ident $select:ident $and:ident) => {
        impl Lanes for $lane {
            type Vector<S: Simd> = S::$vector;

            const TINY: f64 = $tiny;

            #[inline(always)]
            fn splat<S: Simd>(simd: S, value: Self) -> S::$vector {
                simd.$splat(value)
            }

            #[inline(always)]
            fn plus<S: Simd>(simd: S, left: S::$vector, right: S::$vector) -> S::$vector {
                simd.$add(left, right)
            }

            #[inline(always)]
            fn minus<S: Simd>(simd: S, left: S::$vector, right: S::$vector) -> S::$vector {
                simd.$sub(left, right)
            }

            #[inline(always)]
            fn over<S: Simd>(simd: S, left: S::$vector, right: S::$vector) -> S::$vector {
                simd.$div(left, right)
            }

            #[inline(always)]
            fn mul_add<S: Simd>(simd: S, left: S::$vector, right: S::$vector, addend: S::$vector) -> S::$vector {
                simd.$mul_add(left, right, addend)
            }

            #[inline(always)]
            fn abs<S: Simd>(simd: S, value: S::$vector) -> S::$vector {
                simd.$abs(value)
            }

            #[inline(always)]
            fn negate<S: Simd>(simd: S, value: S::$vector) -> S::$vector {
                simd.$neg(value)
            }

            #[inline(always)]
            fn raise<S: Simd>(simd: S, kept: S::$vector, candidate: S::$vector) -> S::$vector {
                // x86's maximum gives its second operand for a NaN. Others need telling.
                if cfg!(target_arch = "x86_64") {
                    simd.$max(candidate, kept)
                } else {
                    simd.$select(simd.$greater(candidate, kept), candidate, kept)
                }
            }

            #[inline(always)]
            fn binade<S: Simd>(simd: S, value: S::$vector) -> S::$vector {
                cast(simd.$and(cast(value), cast(simd.$splat(<$lane>::INFINITY))))
            }
        }
    };
}

lanes!(f32, f32s, 1e-30,
    splat_f32s add_f32s sub_f32s div_f32s mul_add_e_f32s abs_f32s neg_f32s max_f32s greater_than_f32s select_f32s and_u32s);
lanes!(f64, f64s, 1e-280,
    splat_f64s add_f64s sub_f64s div_f64s mul_add_e_f64s abs_f64s neg_f64s max_f64s greater_than_f64s select_f64s and_u64s);
