use super::parameters::{Domain, EQUAL_NAN, PTOL, size};
use super::per_element::PerElement;
use super::{ANY_DTYPE, Definition, Judgement, Parameter, Standard};
use crate::compare::{Criterion, LinearBound, Record, Test};
use crate::formula::{Precision, RoundingModel};

const PRECISIONS: Domain =
    Domain::OneOf(&["float64", "float32", "tf32", "float16", "bfloat16", "float8_e4m3fn", "float8_e5m2"]);

pub(super) const DEFINITION: Definition = Definition {
    name: "derived",
    aliases: &[],
    manual: "Every element must lie within the error that rounding alone can cause in it. That error is worked out by \
        running the formula on the inputs, so both are needed and a golden file is not. An element mismatches when \
        `|out - value| > s + ulp(|value| + s) / 2`, where `s` is `sigmas` standard errors. Indices whose keys tie, and a \
        quantised value at a boundary, may go either way.",
    parameters: &[
        Parameter {
            name: "operands",
            meaning: "the type that a matrix product rounds its operands to; that of its widest input, unless given",
            domain: PRECISIONS,
        },
        Parameter {
            name: "accumulate",
            meaning: "the type that sums are kept in; the spec's `accumulator_dtype` or else `compute`, unless given",
            domain: PRECISIONS,
        },
        Parameter { name: "compute", meaning: "the type of all other arithmetic", domain: PRECISIONS },
        size("function_ulps", "how many ulps a function such as `exp` may be off"),
        Parameter { name: "sigmas", meaning: "how many standard errors are allowed", domain: Domain::AtLeast(1.0) },
        Parameter {
            name: "bound",
            meaning: "`worst_case` adds all errors in full, and is far wider for long sums",
            domain: Domain::OneOf(&["statistical", "worst_case"]),
        },
        PTOL,
        EQUAL_NAN,
    ],
    dtypes: ANY_DTYPE,
    build: |settings, dtype| {
        let defaults = RoundingModel::for_output(dtype);
        let compute =
            Precision::named(&settings.word("compute", &defaults.compute.to_string())).unwrap_or(defaults.compute);
        let accumulate = settings.word_if_given("accumulate").and_then(|name| Precision::named(&name));
        let model = RoundingModel {
            compute,
            accumulate: accumulate.unwrap_or(compute),
            operands: settings.word_if_given("operands").and_then(|name| Precision::named(&name)),
            function_ulps: settings.number("function_ulps", defaults.function_ulps),
            sigmas: settings.number("sigmas", defaults.sigmas),
            is_worst_case: settings.word("bound", "statistical") == "worst_case",
        };
        let requirement = "lie within the rounding error that the formula allows each element".to_owned();
        let per_element = PerElement::new(Test::PerElement(LinearBound::default()), requirement, settings, 0.0);
        Box::new(Derived { per_element, model, has_accumulator: accumulate.is_some() })
    },
};

struct Derived {
    per_element: PerElement,
    model: RoundingModel,
    has_accumulator: bool,
}

impl Standard for Derived {
    fn criterion(&self) -> Criterion {
        self.per_element.criterion()
    }

    fn rounding_model(&self, accumulator: Option<Precision>) -> Option<RoundingModel> {
        Some(self.model.with_accumulator(accumulator.filter(|_| !self.has_accumulator)))
    }

    fn requirement(&self) -> String {
        self.per_element.requirement()
    }

    fn judge(&self, record: &Record) -> Judgement {
        self.per_element.judge(record)
    }
}
