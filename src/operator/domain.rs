//! The values that an input may have, as far as a tensor of the user's own shows that.

use crate::tensor::Tensor;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Domain {
    /// 1 or -1 if no value has the other sign, and otherwise 0.
    pub sign: i8,
    /// It has one sign, and no zero.
    pub is_strict: bool,
    pub rows: Option<Rows>,
    /// Its values may not be changed. It is a mask, a table, or an input with `test_values`.
    pub is_fixed: bool,
    pub integers: Integers,
}

/// What holds along the last axis. Chance gives none of these, so a kernel may count on them.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Rows {
    /// As in a table of rotary angles.
    EqualHalves,
    EqualPairs,
    Probabilities,
    LogProbabilities,
    UnitLength,
    Rising,
    Falling,
}

/// What the reference's steps allow for an input of integers.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) enum Integers {
    #[default]
    Unknown,
    /// They reach only integer results, by plain arithmetic.
    Data,
    /// They only gather or accumulate, so they may repeat.
    Indices,
}

impl Rows {
    const ALL: [Self; 7] = [
        Self::EqualHalves,
        Self::EqualPairs,
        Self::Probabilities,
        Self::LogProbabilities,
        Self::UnitLength,
        Self::Rising,
        Self::Falling,
    ];

    /// Changes a row so that this holds. False if a row of its length cannot be so.
    fn impose(self, row: &mut [f64]) -> bool {
        let total = |term: fn(f64) -> f64| row.iter().copied().map(term).sum::<f64>();
        match self {
            Self::EqualHalves | Self::EqualPairs if row.len() % 2 == 1 => return false,
            Self::EqualHalves => row.copy_within(..row.len() / 2, row.len() / 2),
            Self::EqualPairs => row.chunks_exact_mut(2).for_each(|pair| pair[1] = pair[0]),
            Self::Probabilities | Self::UnitLength => {
                let size = if self == Self::UnitLength { total(|value| value * value).sqrt() } else { total(f64::abs) };
                row.iter_mut().for_each(|value| *value /= size);
            }
            Self::LogProbabilities => {
                let shift = total(f64::exp).ln();
                row.iter_mut().for_each(|value| *value -= shift);
            }
            Self::Rising => row.sort_by(f64::total_cmp),
            Self::Falling => row.sort_by(|left, right| right.total_cmp(left)),
        }
        row.iter().all(|value| value.is_finite())
    }

    fn holds(self, row: &[f64]) -> bool {
        // A sum is 1 only to within the rounding of its terms, which may have 8 bits.
        let slack = match self {
            Self::Probabilities if row.iter().any(|&value| value < 0.0) => return false,
            Self::Probabilities | Self::LogProbabilities | Self::UnitLength => 0.01,
            _ => 0.0,
        };
        let mut imposed = row.to_vec();
        self.impose(&mut imposed) && row.iter().zip(imposed).all(|(own, new)| (own - new).abs() <= slack * own.abs())
    }
}

impl Domain {
    pub(crate) const FIXED: Self =
        Self { sign: 0, is_strict: false, rows: None, is_fixed: true, integers: Integers::Unknown };

    pub(crate) fn of(tensor: &Tensor) -> Self {
        const MAX_READ: u64 = 1 << 18;
        let length = tensor.shape.last().map_or(1, |&length| length.max(1));
        let count = tensor.len().min((MAX_READ / length).max(1) * length);
        let values = tensor.floats_at(0, count as usize).unwrap_or_default();
        if values.is_empty() || tensor.dtype.is_complex() || values.iter().any(|value| !value.is_finite()) {
            return Self::FIXED;
        }
        let zeros = values.iter().filter(|&&value| value == 0.0).count();
        let sign = [1, -1].into_iter().find(|&sign| values.iter().all(|&value| value * f64::from(sign) >= 0.0));
        let varies = values.iter().any(|&value| value != values[0]);
        let holds = |rows: &Rows| values.chunks(length as usize).all(|row| rows.holds(row));
        let rows = Rows::ALL.into_iter().filter(|_| varies && length > 1 && values.len() > 2).find(holds);
        Self {
            sign: sign.unwrap_or(0),
            is_strict: sign.is_some() && zeros == 0,
            rows,
            is_fixed: !tensor.dtype.is_integer() && 4 * zeros > values.len(),
            integers: Integers::Unknown,
        }
    }

    /// Moves values into the domain. `length` is that of the last axis. False if that cannot be done.
    pub(crate) fn impose(&self, values: &mut [f64], length: usize) -> bool {
        if self.sign != 0 {
            let sizes = values.iter().map(|value| value.abs()).filter(|&size| size > 0.0);
            let least = if self.is_strict { sizes.reduce(f64::min).unwrap_or(1.0) } else { 0.0 };
            values.iter_mut().for_each(|value| *value = value.abs().max(least) * f64::from(self.sign));
        }
        self.rows.is_none_or(|rows| values.chunks_mut(length.max(1)).all(|row| rows.impose(row)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dtype::Dtype;
    use crate::tensor::Floats;

    fn domain(row: &[f64]) -> Domain {
        Domain::of(&Floats::Heap(row.to_vec()).into_tensor("x", Dtype::Float64, vec![row.len() as u64]))
    }

    #[test]
    fn new_values_keep_what_the_example_shows() {
        for (example, rows, imposed) in [
            ([0.5, -1.0, 0.5, -1.0], Some(Rows::EqualHalves), [3.0, -1.0, 3.0, -1.0]),
            ([0.1, 0.4, 0.3, 0.2], Some(Rows::Probabilities), [3.0 / 7.0, 1.0 / 7.0, 1.0 / 7.0, 2.0 / 7.0]),
            ([-2.0, 0.5, 1.0, 4.0], Some(Rows::Rising), [-1.0, 0.0, 2.0, 3.0]),
            ([-2.0, -0.5, -1.0, -4.0], None, [-3.0, -1.0, -1.0, -2.0]),
            ([2.0, -0.5, 1.0, 4.0], None, [3.0, -1.0, 0.0, 2.0]),
        ] {
            let mut values = [3.0, -1.0, 0.0, 2.0];
            assert!(domain(&example).impose(&mut values, 4));
            assert_eq!((domain(&example).rows, values), (rows, imposed));
        }
    }

    #[test]
    fn a_mask_is_fixed() {
        assert!(domain(&[0.0, f64::NEG_INFINITY]).is_fixed && domain(&[0.0, 1.0, 1.0, 0.0]).is_fixed);
        assert!(!domain(&[1.0, 1.0]).is_fixed);
    }
}
