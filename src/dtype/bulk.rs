//! Many values to their little-endian bytes at once. [`Dtype::encode`] defines the result.

use super::{Dtype, FloatFormat, Scalar, power_of_two};
use crate::cpu::Cpu;

/// One unusual value, such as a NaN, sends this many down the slow path.
const GROUP: usize = 256;

impl Dtype {
    /// Appends real values, as [`Self::encode`] does with each.
    pub(crate) fn encode_floats(self, values: &[f64], bytes: &mut Vec<u8>) -> Option<()> {
        self.encode_floats_on(Cpu::best(), values, bytes)
    }

    fn encode_floats_on(self, cpu: Cpu, values: &[f64], bytes: &mut Vec<u8>) -> Option<()> {
        let mut codes = [0; GROUP];
        for values in values.chunks(GROUP) {
            let codes = &mut codes[..values.len()];
            let is_done = cpu.run(
                #[inline(always)]
                || {
                    let are_ordinary = self.find_codes(values, codes);
                    if are_ordinary {
                        self.encode_low_bits(codes.iter().copied(), bytes);
                    }
                    are_ordinary
                },
            );
            if !is_done {
                values.iter().try_for_each(|&value| self.encode(Scalar::Float(value), bytes))?;
            }
        }
        Some(())
    }

    /// Appends as many of the low bits of each code as this real type has.
    #[inline(always)]
    pub(crate) fn encode_low_bits(self, codes: impl ExactSizeIterator<Item = u64>, bytes: &mut Vec<u8>) {
        #[inline(always)]
        fn write<const WIDTH: usize>(codes: impl Iterator<Item = u64>, mask: u64, into: &mut [u8]) {
            for (element, code) in into.as_chunks_mut::<WIDTH>().0.iter_mut().zip(codes) {
                element.copy_from_slice(&(code & mask).to_le_bytes()[..WIDTH]);
            }
        }
        let (start, mask) = (bytes.len(), u64::MAX >> (64 - self.bits()));
        bytes.resize(start + codes.len() * self.width(), 0);
        match self.width() {
            1 => write::<1>(codes, mask, &mut bytes[start..]),
            2 => write::<2>(codes, mask, &mut bytes[start..]),
            4 => write::<4>(codes, mask, &mut bytes[start..]),
            _ => write::<8>(codes, mask, &mut bytes[start..]),
        }
    }

    /// Returns false if the type, or any value, needs the slow path.
    #[inline(always)]
    fn find_codes(self, values: &[f64], codes: &mut [u64]) -> bool {
        let mut are_ordinary = true;
        let pairs = codes.iter_mut().zip(values);
        if self == Self::Float64 {
            pairs.for_each(|(code, value)| *code = value.to_bits());
        } else if let Some(format) = self.format() {
            let (sign_bit, has_negative_zero) = (1 << (self.bits() - 1), !self.has_nan_for_negative_zero());
            for (code, &value) in pairs {
                let magnitude = magnitude_code(format, value.abs());
                let has_sign = value.is_sign_negative() & (has_negative_zero | (magnitude != 0));
                *code = magnitude | if has_sign { sign_bit } else { 0 };
                are_ordinary &= value.abs() <= format.max;
            }
        } else if let Some((least, greatest)) = self.integer_range() {
            // Adding this to a smaller whole number leaves that number in the low bits of the sum.
            const SHIFT: f64 = 1.5 * power_of_two(52);
            let (least, greatest) = (least.max(-1 << 50) as i64 as f64, greatest.min(1 << 50) as i64 as f64);
            for (code, &value) in pairs {
                *code = (value + SHIFT).to_bits().wrapping_sub(SHIFT.to_bits());
                are_ordinary &= (least <= value) & (value <= greatest) & (value + SHIFT - SHIFT == value);
            }
        } else {
            return false;
        }
        are_ordinary
    }
}

/// The bits of the nearest value, for a magnitude within the range of a format narrower than float64.
#[inline(always)]
fn magnitude_code(format: FloatFormat, magnitude: f64) -> u64 {
    let rounder = format.rounder(magnitude);
    let ulps = (magnitude + rounder).to_bits().wrapping_sub(rounder.to_bits());
    let binades = rounder.to_bits().wrapping_sub(format.rounder(0.0).to_bits()) >> 52;
    (binades << format.fraction_bits).wrapping_add(ulps)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_values_get_the_bytes_that_each_would_get_alone() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut values = vec![0.0, f64::NAN, f64::INFINITY, f64::MAX, 5e-324];
        values.extend(Dtype::all().filter_map(Dtype::format).map(|format| format.max));
        // Few digits give ties, and whole numbers at the limits of the integer types.
        for _ in 0..3000 {
            let (digits, reach) = (random.u32(1..=26), if random.bool() { 12 } else { 160 });
            values.push(f64::from(random.u32(..1 << digits)) * power_of_two(random.i32(-reach..reach / 2)));
        }
        let near = |value: f64| [value, value.next_up(), value.next_down(), -value, -value - 1.0];
        let values: Vec<f64> = values.into_iter().flat_map(near).collect();
        for (dtype, cpu) in Dtype::all().flat_map(|dtype| Cpu::available().map(move |cpu| (dtype, cpu))) {
            let (mut held, mut expected, mut found) = (Vec::new(), Vec::new(), Vec::new());
            for &value in &values {
                let (mut alone, mut bytes) = (Vec::new(), Vec::new());
                let alone = dtype.encode(value.into(), &mut alone).map(|()| alone);
                assert_eq!(dtype.encode_floats_on(cpu, &[value], &mut bytes).map(|()| bytes), alone, "{value} {dtype}");
                held.extend(alone.as_ref().map(|_| value));
                expected.extend(alone.unwrap_or_default());
            }
            dtype.encode_floats_on(cpu, &held, &mut found).unwrap();
            assert!(found == expected, "{dtype} on {cpu:?}");
        }
    }
}
