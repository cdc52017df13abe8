//! The tolerance that would pass an output whose errors are rounding, as flags to add to the same command.

use crate::compare::standards::Param;
use crate::compare::{LinearBound, Record};
use crate::diagnostic::{Flag, by_front_end};
use crate::dtype::Dtype;
use crate::tolerance::AppliedTolerance;
use crate::words::round_to_digits;

/// An offer may allow this share of a value at most. A wider one would pass a wrong kernel too.
const MAX_RELATIVE_ALLOWANCE: f64 = 0.25;

/// The same for a fixed allowance, as a share of the golden's RMS.
const MAX_FIXED_ALLOWANCE: f64 = 0.125;

/// Parameters of a standard, after the standard itself if that changes.
#[derive(Clone, Default)]
pub(super) struct Offer(pub Vec<(&'static str, Param)>);

/// Whether the user asked for more than closeness to the golden, so that no looser tolerance answers the failure.
pub(super) fn is_ruled_out(tolerance: &AppliedTolerance) -> bool {
    tolerance.name == "binary_equal" || tolerance.standard.needs_third_party()
}

impl Offer {
    pub(super) fn standard(name: &str) -> Self {
        Self(vec![("standard", Param::Word(name.to_owned()))])
    }

    /// `output` is the output's name and dtype.
    pub(super) fn passing(
        tolerance: &AppliedTolerance,
        record: &Record,
        (output, dtype): (&str, Dtype),
    ) -> Option<Self> {
        if is_ruled_out(tolerance) || record.nonfinite_mismatches > 0 {
            return None;
        }
        if dtype.is_integer() {
            let name = if matches!(dtype, Dtype::Int4 | Dtype::Int8 | Dtype::Uint8) { "quant" } else { "requant" };
            let is_one_step = record.max_abs_error().to_f64() <= 1.0 && !tolerance.name.ends_with("quant");
            // A flag reaches an integer output among others only if it names it.
            return (is_one_step && tolerance.gives_way_to(name)).then(|| Self::standard(&format!("{output}={name}")));
        }
        let (size, largest) = (record.golden_rms(), round_up(record.max_abs_error().to_f64()));
        let LinearBound { atol, rtol } = passing_bound(tolerance, record);
        let bound = vec![("rtol", rtol), ("atol", atol)];
        let is_narrow = atol <= MAX_FIXED_ALLOWANCE * size;
        // A flag that only the present standard takes stays on the command line, so the offer must keep that standard.
        let (standard, numbers, is_narrow) = match tolerance.name {
            _ if tolerance.gives_way_to("allclose") => (Self::standard("allclose"), bound, is_narrow),
            "allclose" | "isclose" => (Self::default(), bound, is_narrow),
            "mix_tolerance" => (Self::default(), [bound, vec![("max_abs_error_limit", largest)]].concat(), is_narrow),
            "ulp" => {
                let ulps = round_up(record.max_scaled_error * MARGIN);
                (Self::default(), vec![("max_ulp", ulps)], ulps * dtype.gap(1.0)? <= MAX_RELATIVE_ALLOWANCE)
            }
            "stat_rel_err" => {
                let [mean, most] =
                    [record.errors.relative_mean(), record.errors.relative_max].map(|error| round_up(error * MARGIN));
                (Self::default(), vec![("threshold", mean), ("max_threshold", most)], most <= MAX_RELATIVE_ALLOWANCE)
            }
            _ => return None,
        };
        let numbers = numbers.into_iter().map(|(name, value)| (name, Param::Number(value)));
        is_narrow.then(|| Self(standard.0.into_iter().chain(numbers).collect()))
    }

    /// The end of a message about rounding.
    pub(super) fn outlook(offer: Option<&Self>, tolerance: &AppliedTolerance) -> String {
        match offer {
            Some(offer) => format!("`{}` would pass", offer.flags()),
            None => format!("the standard {} leaves no room for that", tolerance.name),
        }
    }

    /// Such as `--standard allclose --rtol 0.001 --atol 0`.
    pub(super) fn flags(&self) -> String {
        let flag = |(name, value): &(&'static str, Param)| match *name {
            "standard" | "rtol" | "atol" => Flag::named(name).with(value),
            _ => Flag::PARAM.keyed(name, value),
        };
        self.0.iter().map(flag).collect::<Vec<_>>().join(by_front_end(" ", ", "))
    }
}

/// Covers the rounding of a ratio that the scan worked out.
const MARGIN: f64 = 1.0001;

/// To two digits.
fn round_up(value: f64) -> f64 {
    [1.0, 1.05, 1.1]
        .map(|margin| round_to_digits(value * margin, 2))
        .into_iter()
        .find(|&up| up >= value)
        .unwrap_or(value)
}

/// The tighter, at a typical golden, of widening the whole allowance and raising its fixed part.
fn passing_bound(tolerance: &AppliedTolerance, record: &Record) -> LinearBound {
    let (size, largest) = (record.golden_rms(), round_up(record.max_abs_error().to_f64()));
    let Some(bound @ LinearBound { atol, rtol }) = tolerance.standard.criterion().test.linear_bound() else {
        return LinearBound { atol: largest, rtol: 0.0 };
    };
    let used = record.max_scaled_error * MARGIN;
    match used > 1.0 && record.mismatches > 0 && used * bound.at(size) < largest + rtol * size {
        true => LinearBound { atol: round_up(atol * used), rtol: round_up(rtol * used) },
        false => LinearBound { atol: largest, rtol },
    }
}
