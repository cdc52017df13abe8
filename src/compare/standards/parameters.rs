//! The parameters of standards: what values they take, and which were used.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::words;

/// The value of one parameter of a standard.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Param {
    /// Such as `rtol`.
    Number(f64),
    /// Such as `equal_nan`.
    Bool(bool),
    /// Such as `level`.
    Word(String),
}

impl fmt::Display for Param {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(value) => f.write_str(&words::exact(*value)),
            Self::Bool(value) => value.fmt(f),
            Self::Word(word) => f.write_str(word),
        }
    }
}

pub(crate) struct Parameter {
    pub name: &'static str,
    pub meaning: &'static str,
    pub(super) domain: Domain,
}

pub(super) enum Domain {
    /// Any finite number from 0.
    Size,
    /// Any finite number from this one.
    AtLeast(f64),
    /// From 0 to 1.
    Share,
    /// From 0 to below this, and the mistake that a greater value suggests.
    Below(f64, &'static str),
    Bool,
    OneOf(&'static [&'static str]),
}

pub(super) const fn size(name: &'static str, meaning: &'static str) -> Parameter {
    Parameter { name, meaning, domain: Domain::Size }
}

pub(super) const RTOL: Parameter = size("rtol", "the part of the allowance that grows with the golden");
pub(super) const ATOL: Parameter = size("atol", "the fixed part of the allowance");
pub(super) const PTOL: Parameter =
    Parameter { name: "ptol", meaning: "the share of the elements that may mismatch", domain: Domain::Share };
pub(super) const EQUAL_NAN: Parameter =
    Parameter { name: "equal_nan", meaning: "whether a NaN matches a NaN", domain: Domain::Bool };

impl Parameter {
    /// On failure, says what the value must be.
    pub(crate) fn parse(&self, text: &str) -> Result<Param, String> {
        let text = text.trim();
        let number = |is_allowed: &dyn Fn(f64) -> bool| {
            let value = text.replace('_', "").parse::<f64>().ok()?;
            (value.is_finite() && value >= 0.0 && is_allowed(value)).then_some(Param::Number(value.abs()))
        };
        match self.domain {
            Domain::Size => number(&|_| true).ok_or_else(|| "a finite number, 0 or more".to_owned()),
            Domain::AtLeast(least) => {
                number(&|value| value >= least).ok_or_else(|| format!("a finite number, {least} or more"))
            }
            Domain::Share => {
                number(&|share| share <= 1.0).ok_or_else(|| "a share from 0 to 1, so 1% is 0.01".to_owned())
            }
            Domain::Below(limit, hint) => {
                number(&|value| value < limit).ok_or_else(|| format!("a number from 0 to below {limit}; {hint}"))
            }
            Domain::Bool => match text.to_ascii_lowercase().as_str() {
                "true" | "yes" | "on" | "1" => Ok(Param::Bool(true)),
                "false" | "no" | "off" | "0" => Ok(Param::Bool(false)),
                _ => Err("true or false".to_owned()),
            },
            Domain::OneOf(words) => {
                let text = crate::dtype::Dtype::from_name(text).map_or(text, |dtype| dtype.name());
                let word = words.iter().find(|word| word.eq_ignore_ascii_case(text));
                word.map(|&word| Param::Word(word.to_owned())).ok_or_else(|| words::series(words, "or"))
            }
        }
    }

    #[cfg(test)]
    pub(super) fn example(&self) -> Param {
        ["0.25", "2", "true", "L0", "tf32", "worst_case"].into_iter().find_map(|text| self.parse(text).ok()).unwrap()
    }
}

/// The values that were given for a standard's parameters. Reading one notes the value in force, for the report.
#[derive(Default)]
pub(crate) struct Settings {
    given: BTreeMap<&'static str, Param>,
    used: BTreeMap<String, Param>,
}

impl Settings {
    pub(crate) fn set(&mut self, name: &'static str, value: Param) {
        self.given.insert(name, value);
    }

    pub(crate) fn into_used(self) -> BTreeMap<String, Param> {
        self.used
    }

    fn take(&mut self, name: &str, default: Option<Param>) -> Option<&Param> {
        let value = self.given.get(name).cloned().or(default)?;
        Some(self.used.entry(name.to_owned()).or_insert(value))
    }

    pub(super) fn number(&mut self, name: &str, default: f64) -> f64 {
        let Some(&Param::Number(value)) = self.take(name, Some(Param::Number(default))) else { return default };
        value
    }

    pub(super) fn number_if_given(&mut self, name: &str) -> Option<f64> {
        let Some(&Param::Number(value)) = self.take(name, None) else { return None };
        Some(value)
    }

    pub(super) fn word(&mut self, name: &str, default: &str) -> String {
        self.take(name, Some(Param::Word(default.to_owned()))).map(Param::to_string).unwrap_or_default()
    }

    pub(super) fn word_if_given(&mut self, name: &str) -> Option<String> {
        self.take(name, None).map(Param::to_string)
    }

    /// It is reported only when it was given, being true nearly always.
    pub(super) fn equal_nan(&mut self) -> bool {
        self.take(EQUAL_NAN.name, None) != Some(&Param::Bool(false))
    }
}
