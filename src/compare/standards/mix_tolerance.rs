use super::parameters::{ATOL, Domain, EQUAL_NAN, RTOL, size};
use super::per_element::bound_in_words;
use super::{Definition, Judgement, Parameter, REAL_DTYPES, Standard, tally};
use crate::compare::{Criterion, Record, Test};
use crate::dtype::{Dtype, power_of_two};
use crate::words::{exact, percent, short};

pub(super) const DEFINITION: Definition = Definition {
    name: "mix_tolerance",
    aliases: &["mixed"],
    manual: "Most elements must meet the `allclose` test, and none may pass a hard limit. The output passes when at \
        least `required_matched_ratio` of the elements match and the largest error is at most `max_abs_error_limit`. \
        Unless it is given, that limit is 32 ulps at the golden with the first largest error, and no less than a floor: \
        0.1 for float16 and float8_e5m2, 1 for bfloat16 and float8_e4m3fn, and 0.01 for the rest. At the largest \
        value of a type with no infinity, the limit is that floor.",
    parameters: &[
        RTOL,
        ATOL,
        Parameter { name: "required_matched_ratio", meaning: "the share that must match", domain: Domain::Share },
        size("max_abs_error_limit", "the largest error that any element may have"),
        EQUAL_NAN,
    ],
    dtypes: REAL_DTYPES,
    build: |settings, dtype| {
        let (rtol_exponent, atol_exponent, floor) = match dtype {
            Dtype::Float16 => (-9, -9, 0.1),
            Dtype::Bfloat16 => (-6, -6, 1.0),
            Dtype::Float8E4m3fn => (-2, -4, 1.0),
            Dtype::Float8E5m2 => (-1, -3, 0.1),
            _ => (-10, -16, 0.01),
        };
        Box::new(MixTolerance {
            dtype,
            rtol: settings.number("rtol", power_of_two(rtol_exponent)),
            atol: settings.number("atol", power_of_two(atol_exponent)),
            required_ratio: settings.number("required_matched_ratio", 0.99),
            given_limit: settings.number_if_given("max_abs_error_limit"),
            floor,
            equal_nan: settings.equal_nan(),
        })
    },
};

struct MixTolerance {
    dtype: Dtype,
    rtol: f64,
    atol: f64,
    required_ratio: f64,
    given_limit: Option<f64>,
    floor: f64,
    equal_nan: bool,
}

impl MixTolerance {
    fn hard_limit(&self, record: &Record) -> f64 {
        let golden = record.largest.map(|element| self.dtype.round(element.golden.to_f64()));
        // In a type with no infinity, nothing lies above the largest value, so there is no gap there.
        let top = self.dtype.format().filter(|format| !format.has_infinity).map_or(f64::INFINITY, |format| format.max);
        let gap = golden.filter(|golden| golden.abs() < top).and_then(|golden| self.dtype.gap(golden));
        self.given_limit.unwrap_or(self.floor.max(32.0 * gap.unwrap_or(0.0)))
    }
}

impl Standard for MixTolerance {
    fn criterion(&self) -> Criterion {
        let test = Test::within(self.atol, self.rtol);
        Criterion { allowed_share: 1.0 - self.required_ratio, equal_nan: self.equal_nan, ..Criterion::new(test) }
    }

    fn requirement(&self) -> String {
        let limit = self.given_limit.map_or_else(|| format!("max({}, 32 ulp)", self.floor), exact);
        let (bound, share) = (bound_in_words(self.atol, self.rtol), percent(self.required_ratio));
        format!("{bound} in {share} of its elements, with no error above {limit}")
    }

    fn judge(&self, record: &Record) -> Judgement {
        let limit = self.hard_limit(record);
        let violation = if record.matched_ratio() < self.required_ratio {
            Some(tally(record, "outside tolerance"))
        } else if record.largest_distance().is_some_and(|distance| distance.exceeds(limit)) {
            Some(format!("max error {} is above the hard limit of {}", record.max_abs_error().short(), short(limit)))
        } else {
            None
        };
        Judgement { violation, metrics: vec![("max_abs_error_limit", limit)], ..Judgement::default() }
    }
}
