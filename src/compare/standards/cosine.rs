use super::parameters::{Domain, EQUAL_NAN};
use super::{ANY_DTYPE, Definition, Judgement, Parameter, SUM_ERROR, Standard};
use crate::compare::{Criterion, Record, Test};
use crate::words::{exact, short};

pub(super) const DEFINITION: Definition = Definition {
    name: "cosine",
    aliases: &["cosine_similarity"],
    manual: "The output must point the way the golden does, at any scale. It passes when `1 - cosine <= rtol`. Two \
        sides of all zeros pass, and one fails.",
    parameters: &[
        Parameter {
            name: "rtol",
            meaning: "how far the cosine may fall short of 1",
            domain: Domain::Below(0.5, "for a similarity of 0.999, write 0.001"),
        },
        EQUAL_NAN,
    ],
    dtypes: ANY_DTYPE,
    build: |settings, _| Box::new(Cosine { rtol: settings.number("rtol", 0.01), equal_nan: settings.equal_nan() }),
};

struct Cosine {
    rtol: f64,
    equal_nan: bool,
}

impl Standard for Cosine {
    fn criterion(&self) -> Criterion {
        Criterion { equal_nan: self.equal_nan, ..Criterion::new(Test::Never) }
    }

    fn requirement(&self) -> String {
        format!("meet 1 - cosine <= {}", exact(self.rtol))
    }

    fn judge(&self, record: &Record) -> Judgement {
        let Some(cosine) = record.cosine() else {
            let violation = match (record.actual.squares.is_zero(), record.golden.squares.is_zero()) {
                (true, true) => None,
                (true, false) => Some("the output is all zero and the golden is not".to_owned()),
                (false, _) => Some("the golden is all zero and the output is not".to_owned()),
            };
            return Judgement { violation, ..Judgement::default() };
        };
        let shortfall = 1.0 - cosine;
        // The vector path derives the cosine of close tensors from their difference, so its error shrinks with that.
        // A block whose error is over a quarter of its golden's norm adds up its products, which round as the norms do.
        let difference = record.errors.squares.over(record.golden.squares).sqrt().to_f64().min(1.0);
        Judgement {
            violation: (shortfall > self.rtol)
                .then(|| format!("1 - cosine is {}, above {}", short(shortfall), exact(self.rtol))),
            borderline: difference > 0.0 && (shortfall - self.rtol).abs() <= 8.0 * SUM_ERROR * difference + 1e-11,
            ..Judgement::default()
        }
    }
}
