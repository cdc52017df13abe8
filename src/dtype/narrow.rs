//! Floats of 8 bits or fewer, as tables of their values.

use std::sync::OnceLock;

use super::{Dtype, FloatFormat, TABLE, power_of_two};

impl Dtype {
    /// The value of each code of a float of 8 bits or fewer. Every one is exact in `f32`.
    pub(super) fn values(self) -> &'static [f32; 256] {
        static TABLES: [OnceLock<Box<[f32; 256]>>; TABLE.len()] = [const { OnceLock::new() }; TABLE.len()];
        TABLES[self as usize].get_or_init(|| Box::new(std::array::from_fn(|code| self.value_of(code as u8) as f32)))
    }

    pub(super) fn has_nan_for_negative_zero(self) -> bool {
        matches!(self, Self::Float8E4m3fnuz | Self::Float8E5m2fnuz | Self::Float8E4m3b11fnuz | Self::Hifloat8)
    }

    fn value_of(self, code: u8) -> f64 {
        let sign_bit = 1 << (self.bits().min(8) - 1);
        let magnitude_code = code & (sign_bit - 1);
        let magnitude = match (self, self.format()) {
            (Self::Float8E8m0, _) => return if code == 0xff { f64::NAN } else { power_of_two(i32::from(code) - 127) },
            _ if code == 0x80 && self.has_nan_for_negative_zero() => f64::NAN,
            (_, Some(format)) => regular_magnitude(format, magnitude_code),
            (_, None) => hifloat8_magnitude(magnitude_code),
        };
        if code & sign_bit == 0 { magnitude } else { -magnitude }
    }

    /// The finite values of a float of 8 bits or fewer, in order.
    pub(crate) fn ladder(self) -> &'static Ladder {
        static LADDERS: [OnceLock<Ladder>; TABLE.len()] = [const { OnceLock::new() }; TABLE.len()];
        LADDERS[self as usize].get_or_init(|| Ladder::new(self))
    }
}

fn regular_magnitude(format: FloatFormat, code: u8) -> f64 {
    let exponent_field = i32::from(code) >> format.fraction_bits;
    let fraction = i32::from(code) & ((1 << format.fraction_bits) - 1);
    let significand = fraction + (i32::from(exponent_field > 0) << format.fraction_bits);
    let exponent = format.min_exponent + (exponent_field - 1).max(0);
    match f64::from(significand) * power_of_two(exponent - format.fraction_bits) {
        value if value <= format.max => value,
        _ if format.has_infinity && fraction == 0 => f64::INFINITY,
        _ => f64::NAN,
    }
}

/// A prefix code gives the exponent's width. The exponent is a sign, then a magnitude whose leading 1 is implied.
fn hifloat8_magnitude(code: u8) -> f64 {
    let (exponent_bits, fraction_bits) = match code {
        0 => return 0.0,
        0x01..=0x07 => return power_of_two(i32::from(code) - 23),
        0x6f => return f64::INFINITY,
        0x08..=0x0f => (0, 3),
        0x10..=0x1f => (1, 3),
        0x20..=0x3f => (2, 3),
        0x40..=0x5f => (3, 2),
        _ => (4, 1),
    };
    let field = i32::from(code >> fraction_bits) & ((1 << exponent_bits) - 1);
    let leading = (1 << exponent_bits) >> 1;
    let exponent = if field & leading == 0 { field | leading } else { -field };
    let significand = (code & ((1 << fraction_bits) - 1)) | (1 << fraction_bits);
    f64::from(significand) * power_of_two(exponent - fraction_bits)
}

/// The non-negative finite values of a narrow float in rising order. A value's place in it is its rung.
pub(crate) struct Ladder {
    /// Each value, and whether it wins a tie with the next.
    rungs: Vec<(f64, bool)>,
    /// The rung for each `f32` whose magnitude is cut to five fraction bits and a sticky bit. No midpoint
    /// between two rungs has more than five, so that decides the rounding.
    by_leading_bits: OnceLock<Box<[u8; 1 << 14]>>,
}

impl Ladder {
    fn new(dtype: Dtype) -> Self {
        let codes = dtype.values()[..1 << dtype.bits()].iter().enumerate();
        let mut rungs: Vec<_> = codes
            .filter(|(_, value)| value.is_finite() && value.is_sign_positive())
            .map(|(code, &value)| (f64::from(value), code % 2 == 0 && dtype.format().is_some()))
            .collect();
        rungs.sort_by(|a, b| a.0.total_cmp(&b.0));
        Self { rungs, by_leading_bits: OnceLock::new() }
    }

    /// The rung nearest to `magnitude`, and the top one beyond the range. Ties go as in [`Dtype::round`].
    fn rung(&self, magnitude: f64) -> usize {
        let above = self.rungs.partition_point(|rung| rung.0 < magnitude).clamp(1, self.rungs.len() - 1);
        let ((low, low_wins_ties), (high, _)) = (self.rungs[above - 1], self.rungs[above]);
        let midpoint = (low + high) / 2.0;
        above - usize::from(magnitude < midpoint || (magnitude == midpoint && low_wins_ties))
    }

    pub(super) fn nearest(&self, magnitude: f64) -> f64 {
        self.rungs[self.rung(magnitude)].0
    }

    pub(super) fn top(&self) -> f64 {
        self.rungs[self.rungs.len() - 1].0
    }

    /// The distance from the value at or below `magnitude` to the next.
    pub(super) fn gap(&self, magnitude: f64) -> f64 {
        let above = self.rungs.partition_point(|rung| rung.0 <= magnitude).clamp(1, self.rungs.len() - 1);
        self.rungs[above].0 - self.rungs[above - 1].0
    }

    /// How many representable values apart two numbers are once rounded. Both zeros are one value.
    pub(crate) fn steps(&self, left: f64, right: f64) -> u32 {
        let place = |value: f64| self.rung(value.abs()) as i32 * if value < 0.0 { -1 } else { 1 };
        place(left).abs_diff(place(right))
    }

    /// [`Self::steps`] by table look-up, for 8-bit types, whose values all lie well inside `f32`'s normal range.
    pub(crate) fn fast_steps(&self) -> impl Fn(f32, f32) -> u32 + Copy {
        let table = self.by_leading_bits.get_or_init(|| {
            let bits_of = |key: usize| ((key as u32 >> 1) << 18) | (key as u32 & 1);
            Box::new(std::array::from_fn(|key| self.rung(f32::from_bits(bits_of(key)).into()) as u8))
        });
        #[inline(always)]
        move |left, right| {
            let place = |value: f32| {
                let bits = value.to_bits();
                let key = ((bits >> 17) & 0x3ffe) | u32::from(bits & 0x3_ffff != 0);
                let negative = bits as i32 >> 31;
                (i32::from(table[key as usize]) ^ negative) - negative
            };
            place(left).abs_diff(place(right))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_largest_code_is_the_stated_maximum() {
        for dtype in Dtype::all().filter(|dtype| dtype.bits() <= 8 && dtype.format().is_some()) {
            assert_eq!(dtype.ladder().top(), dtype.format().unwrap().max, "{dtype}");
        }
    }

    #[test]
    fn hifloat8_tapers_away_from_one() {
        let value = |code: usize| Dtype::Hifloat8.values()[code];
        assert_eq!([0x08, 0x09, 0x18, 0x41, 0x6e].map(value), [1.0, 1.125, 0.5, 20.0, 32768.0]);
        assert_eq!([0x01, 0x7e, 0xef].map(value), [2f32.powi(-22), 2f32.powi(-15), f32::NEG_INFINITY]);
        assert_eq!(Dtype::Hifloat8.ladder().steps(0.9375, 1.0), 1);
    }

    #[test]
    fn the_table_agrees_with_the_search_around_every_midpoint() {
        for dtype in Dtype::all().filter(|dtype| dtype.is_float8()) {
            let ladder = dtype.ladder();
            let midpoints = ladder.rungs.windows(2).map(|pair| (pair[0].0 + pair[1].0) as f32 / 2.0);
            for near in midpoints.chain([0.0, 1e30]).flat_map(|mid| [mid.next_down(), mid, mid.next_up(), -mid]) {
                assert_eq!(ladder.fast_steps()(near, 1.0), ladder.steps(near.into(), 1.0), "{dtype} {near}");
            }
        }
    }
}
