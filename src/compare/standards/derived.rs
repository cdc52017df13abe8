use super::parameters::{Domain, EQUAL_NAN, PTOL, size};
use super::per_element::PerElement;
use super::{ANY_DTYPE, Definition, Judgement, Parameter, Standard};
use crate::compare::{Criterion, LinearBound, Record, Test};
use crate::rounding::{Assessment, Precision, RoundingModel};

const PRECISIONS: Domain =
    Domain::OneOf(&["float64", "float32", "tf32", "float16", "bfloat16", "float8_e4m3fn", "float8_e5m2"]);

pub(super) const DEFINITION: Definition = Definition {
    name: "derived",
    aliases: &[],
    manual: "The errors must be no larger than rounding causes. To measure that, the formula or the PyTorch function is \
        run again under random rounding, so it and the inputs are needed and a golden file is not. An element mismatches \
        when `|out - value| > s + ulp(|value| + s) / 2`, where `s` is `sigmas` standard errors. An output also fails if its \
        typical error is too large, or if all its values are off by one factor. Indices whose keys tie, and a quantised \
        value at a boundary, may go either way.",
    parameters: &[
        Parameter {
            name: "operands",
            meaning: "the type that a matrix product rounds its operands to; that of its narrowest input, unless given",
            domain: PRECISIONS,
        },
        Parameter {
            name: "accumulate",
            meaning: "the type that sums are kept in; the spec's `accumulator_dtype` or else `compute` or float32, unless given",
            domain: PRECISIONS,
        },
        Parameter {
            name: "compute",
            meaning: "the type of all other arithmetic; unless given, 16 bits between 16-bit inputs and a narrow output, and otherwise float32 or float64",
            domain: PRECISIONS,
        },
        size("function_ulps", "how many ulps a function such as `exp` may be off; 4 unless given"),
        Parameter { name: "sigmas", meaning: "how many standard errors are allowed", domain: Domain::AtLeast(1.0) },
        Parameter {
            name: "bound",
            meaning: "`worst_case` adds the errors of a sum in full, and tests only single elements",
            domain: Domain::OneOf(&["statistical", "worst_case"]),
        },
        PTOL,
        EQUAL_NAN,
    ],
    dtypes: ANY_DTYPE,
    build: |settings, dtype| {
        let mut precision = |name| settings.word_if_given(name).and_then(|name| Precision::named(&name));
        let model = RoundingModel {
            output: dtype,
            is_guess: false,
            is_extreme: false,
            compute: precision("compute"),
            accumulate: precision("accumulate"),
            operands: precision("operands"),
            function_ulps: settings.number_if_given("function_ulps"),
            sigmas: settings.number("sigmas", RoundingModel::SIGMAS),
            is_worst_case: settings.word("bound", "statistical") == "worst_case",
        };
        let requirement = "have no more error than rounding causes".to_owned();
        let per_element = PerElement::new(Test::PerElement(LinearBound::default()), requirement, settings, 0.0);
        Box::new(Derived { per_element, model, assessment: Assessment::default() })
    },
};

#[derive(Clone)]
struct Derived {
    per_element: PerElement,
    model: RoundingModel,
    assessment: Assessment,
}

impl Standard for Derived {
    fn criterion(&self) -> Criterion {
        self.per_element.criterion()
    }

    fn rounding_model(&self) -> Option<RoundingModel> {
        Some(self.model)
    }

    fn assessed(&self, assessment: &Assessment) -> Option<Box<dyn Standard>> {
        Some(Box::new(Self { assessment: assessment.clone(), ..self.clone() }))
    }

    fn requirement(&self) -> String {
        self.per_element.requirement()
    }

    fn judge(&self, record: &Record) -> Judgement {
        let Assessment { violation, figures, left_out, .. } = &self.assessment;
        let mut judgement = self.per_element.judge(record);
        judgement.violation = judgement.violation.or_else(|| violation.clone());
        judgement
            .metrics
            .extend((figures.count > 0 && record.mismatches == 0).then_some(("typical_error_ratio", figures.typical)));
        judgement.metrics.extend((*left_out > 0).then_some(("left_out", *left_out as f64)));
        judgement
    }
}
