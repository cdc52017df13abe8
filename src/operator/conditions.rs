//! What is unusual about a call, beside its sizes and its choices. The probes set these, and shrinking takes them away.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Domain, Integers, Layout};
use crate::dtype::Dtype;

/// The default is an ordinary call. The maps go by the names of inputs.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Conditions {
    #[serde(skip_serializing_if = "is_default")]
    pub values: BTreeMap<String, Special>,
    #[serde(skip_serializing_if = "is_default")]
    pub layouts: BTreeMap<String, Layout>,
    /// The layout of the gradients that the backward pass gets.
    #[serde(skip_serializing_if = "is_default")]
    pub upstream: Option<Layout>,
    /// What lies around each tensor, and in the gaps of a view.
    #[serde(skip_serializing_if = "is_default")]
    pub around: Poison,
    /// What `torch.empty` gives.
    #[serde(skip_serializing_if = "is_default")]
    pub fresh: Poison,
    #[serde(skip_serializing_if = "is_default")]
    pub earlier: Option<Earlier>,
    /// How often the call is made again. Each answer must be right.
    #[serde(skip_serializing_if = "is_default")]
    pub repeats: u32,
    /// The rows of the inputs are repeated until one input has over 2^31 elements.
    #[serde(skip_serializing_if = "is_default")]
    pub is_tiled: bool,
    /// It was made with an axis far longer than a spec's fixed tolerance is meant for.
    #[serde(skip_serializing_if = "is_default")]
    pub is_long: bool,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// A call on the same memory, just before the one that is judged.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Earlier {
    OtherValues,
    /// `value` is as a report writes it.
    OtherChoice {
        attribute: String,
        value: String,
    },
}

/// No one value shows every mistake. `max` ignores NaN, and adding to NaN or to a large value changes nothing.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Poison {
    #[default]
    Nan,
    Large,
    Small,
    Negative,
    /// It hides most mistakes, so only experiments use it.
    Zero,
}

impl Poison {
    pub(crate) const HARMFUL: [Self; 4] = [Self::Nan, Self::Large, Self::Small, Self::Negative];

    /// The byte that fills a float of any width, and the value of an integer. A wild index could end the process.
    pub(crate) fn fill(self) -> (u8, i8) {
        match self {
            Self::Nan => (0xff, -1),
            Self::Large => (0x7b, 3),
            Self::Small => (0x3c, 1),
            Self::Negative => (0xfb, -2),
            Self::Zero => (0, 0),
        }
    }
}

macro_rules! specials {
    ($($variant:ident $words:literal)*) => {
        /// A change to the values of one input.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        pub(crate) enum Special { $($variant,)* }

        impl Special {
            /// Those that have found the most bugs come first.
            pub(crate) const ALL: &[Self] = &[$(Self::$variant),*];

            /// It follows "`x` has".
            pub(crate) fn words(self) -> &'static str {
                match self { $(Self::$variant => $words,)* }
            }
        }
    };
}

specials! {
    Large "large values"
    VeryNegative "very negative values"
    ZeroRow "a row of zeros"
    Ties "many equal values"
    Tiny "tiny values"
    LargeMean "a large mean"
    Zeros "some zeros"
    Outlier "one very large value"
    ConstantRow "a row of one value"
    Positive "only positive values"
    Ones "many values of size 1"
    ZeroColumn "a column of zeros"
    EqualRows "equal rows"
    Trend "values that rise along each row"
    LargeIntegers "large integers"
    RepeatedIndices "repeated indices"
    EdgeIndices "the first and the last index"
    Nan "a NaN"
    MinusInfinityFirst "a row that starts with -inf"
    Infinity "an infinity"
    MinusInfinityRow "a row of -inf"
    MinusInfinityLast "a row that ends in -inf"
}

impl Special {
    pub(crate) fn is_non_finite(self) -> bool {
        matches!(
            self,
            Self::Nan | Self::Infinity | Self::MinusInfinityFirst | Self::MinusInfinityRow | Self::MinusInfinityLast
        )
    }

    pub(crate) fn is_of_indices(self) -> bool {
        matches!(self, Self::RepeatedIndices | Self::EdgeIndices)
    }

    /// Whether an input of this dtype stays inside its domain.
    pub(crate) fn fits(self, dtype: Dtype, domain: &Domain) -> bool {
        let has_zeros = matches!(self, Self::Zeros | Self::ZeroRow | Self::ZeroColumn);
        match self {
            _ if domain.is_fixed || dtype == Dtype::Bool => false,
            Self::LargeIntegers => dtype.is_integer() && domain.integers == Integers::Data,
            Self::RepeatedIndices | Self::EdgeIndices => dtype.is_integer() && domain.integers == Integers::Indices,
            _ if !dtype.is_real_float() || dtype.bits() < 8 || dtype == Dtype::Float8E8m0 => false,
            _ if self.is_non_finite() => {
                let sign =
                    [(Self::Nan, 0), (Self::Infinity, 1)].into_iter().find(|own| own.0 == self).map_or(-1, |own| own.1);
                dtype.bits() >= 16 && domain.rows.is_none() && (domain.sign == 0 || domain.sign == sign)
            }
            Self::VeryNegative => domain.sign <= 0,
            Self::Positive => domain.sign == 0,
            _ => !(has_zeros && domain.is_strict),
        }
    }
}

impl Conditions {
    /// How many things are unusual. The poison does not count, since every call has one.
    pub(crate) fn count(&self) -> usize {
        let flags = [self.upstream.is_some(), self.earlier.is_some(), self.is_tiled];
        self.values.len() + self.layouts.len() + flags.into_iter().filter(|&is_set| is_set).count()
    }

    pub(crate) fn has_non_finite(&self) -> bool {
        self.values.values().any(|special| special.is_non_finite())
    }

    /// Whether it asks for something that a spec does not promise.
    pub(crate) fn may_be_refused(&self) -> bool {
        !self.layouts.is_empty() || self.is_tiled || self.has_non_finite()
    }
}
