//! The registry of comparison standards. Each is one file: its parameters, its element test and its verdict.

mod allclose;
mod baseline;
mod binary_equal;
mod cosine;
mod cross_check;
mod derived;
mod isclose;
mod mix_tolerance;
mod parameters;
mod per_element;
mod quant;
mod quantised;
mod requant;
mod stat_rel_err;
mod ulp;

use super::{Criterion, Pair, Record, Test};
use crate::diagnostic::Result;
use crate::dtype::Dtype;
use crate::rounding::{Assessment, RoundingModel};
use crate::words::{percent, with_commas};
pub use parameters::Param;
pub(crate) use parameters::{Parameter, Settings};

pub(crate) const REGISTRY: &[&Definition] = &[
    &derived::DEFINITION,
    &baseline::DEFINITION,
    &allclose::DEFINITION,
    &isclose::DEFINITION,
    &binary_equal::DEFINITION,
    &stat_rel_err::DEFINITION,
    &mix_tolerance::DEFINITION,
    &cosine::DEFINITION,
    &requant::DEFINITION,
    &quant::DEFINITION,
    &ulp::DEFINITION,
    &cross_check::DEFINITION,
];

pub(crate) struct Definition {
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    /// The manual's entry, in Markdown. Its first sentence can stand alone.
    pub manual: &'static str,
    pub parameters: &'static [Parameter],
    /// The output dtypes that it can judge.
    pub dtypes: Dtypes,
    /// Takes each parameter from the settings, with a default for the output's dtype.
    pub build: fn(&mut Settings, Dtype) -> Box<dyn Standard>,
}

pub(crate) struct Dtypes {
    pub include: fn(Dtype) -> bool,
    pub in_words: &'static str,
}

const ANY_DTYPE: Dtypes = Dtypes { include: |_| true, in_words: "any dtype" };
const REAL_DTYPES: Dtypes = Dtypes { include: |dtype| !dtype.is_complex(), in_words: "any dtype that is not complex" };

impl Definition {
    pub(crate) fn named(name: &str) -> Option<&'static Self> {
        let is_name = |known: &&str| known.eq_ignore_ascii_case(name.trim());
        REGISTRY.iter().copied().find(|standard| is_name(&standard.name) || standard.aliases.iter().any(is_name))
    }

    pub(crate) fn fits(&self, dtype: Dtype) -> bool {
        (self.dtypes.include)(dtype)
    }

    pub(crate) fn parameter(&self, name: &str) -> Option<&'static Parameter> {
        self.parameters.iter().find(|parameter| parameter.name == name)
    }
}

/// A standard with its parameters filled in.
pub(crate) trait Standard: Send + Sync {
    fn criterion(&self) -> Criterion;

    fn needs_third_party(&self) -> bool {
        self.criterion().bands.is_some()
    }

    /// The standard with its limits measured on this pair's third party, if it has such limits.
    fn calibrated(&self, _: &Pair) -> Result<Option<Box<dyn Standard>>> {
        Ok(None)
    }

    /// For a standard whose allowances come from running the reference.
    fn rounding_model(&self) -> Option<RoundingModel> {
        None
    }

    /// That standard, with what those runs have shown of one output.
    fn assessed(&self, _: &Assessment) -> Option<Box<dyn Standard>> {
        None
    }

    /// What an output must do, as a predicate such as `meet |out - golden| <= 0.001`.
    fn requirement(&self) -> String;

    /// Non-finite mismatches and padding are judged elsewhere, the same way for every standard.
    fn judge(&self, record: &Record) -> Judgement;
}

#[derive(Default)]
pub(crate) struct Judgement {
    /// What was not met.
    pub violation: Option<String>,
    /// A sum lies so near its limit that only the exact path can settle it.
    pub borderline: bool,
    pub metrics: Vec<(&'static str, f64)>,
    /// The test that picks out the elements which decided a violation, if it was not all of them.
    pub deciding: Option<Test>,
}

/// The relative error of the vector path's sums and ratios, with room to spare.
const SUM_ERROR: f64 = 4e-6;

fn is_borderline(value: f64, limit: f64) -> bool {
    value != 0.0 && (value - limit).abs() <= SUM_ERROR * limit
}

/// `20,480 of 512,000 outside tolerance (4%)`.
fn tally(record: &Record, predicate: &str) -> String {
    format!(
        "{} of {} {predicate} ({})",
        with_commas(record.mismatches),
        with_commas(record.compared),
        percent(record.mismatch_share())
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_finds_its_own_standard() {
        for standard in REGISTRY {
            for name in standard.aliases.iter().chain([&standard.name]) {
                assert_eq!(Definition::named(&name.to_uppercase()).unwrap().name, standard.name);
            }
        }
    }

    #[test]
    fn a_standard_reads_exactly_the_parameters_that_it_declares() {
        for standard in REGISTRY {
            let mut settings = Settings::default();
            standard.parameters.iter().for_each(|known| settings.set(known.name, known.example()));
            (standard.build)(&mut settings, Dtype::all().find(|&dtype| standard.fits(dtype)).unwrap());
            let mut declared: Vec<_> = standard.parameters.iter().map(|known| known.name).collect();
            declared.sort_unstable();
            assert_eq!(settings.into_used().keys().collect::<Vec<_>>(), declared, "{}", standard.name);
        }
    }
}
