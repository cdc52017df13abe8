//! How a message names a setting: as a flag on the command line, and as an option in Python.

use std::fmt::{self, Display};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::words::shell_word;

/// A process serves the command line or a user of the package, and never both. So this is no part of a call's context.
static IS_PYTHON: AtomicBool = AtomicBool::new(false);

#[cfg(feature = "python")]
pub(crate) fn speak_python(is_python: bool) {
    IS_PYTHON.store(is_python, Relaxed);
}

/// For words that differ by more than a setting's name.
pub(crate) fn by_front_end<T>(command_line: T, python: T) -> T {
    if IS_PYTHON.load(Relaxed) { python } else { command_line }
}

/// A setting that both front ends have. It displays as `--baseline`, or as `baseline=`.
#[derive(Clone, Copy)]
pub(crate) struct Flag {
    flag: &'static str,
    option: &'static str,
}

impl Flag {
    pub(crate) const ATTR: Self = Self { flag: "attr", option: "attrs" };
    pub(crate) const BASELINE: Self = Self::named("baseline");
    pub(crate) const COUNT: Self = Self::named("count");
    pub(crate) const DTYPE: Self = Self::named("dtype");
    pub(crate) const FILTER: Self = Self::named("filter");
    pub(crate) const FORMULA: Self = Self::named("formula");
    pub(crate) const GOLDEN: Self = Self { flag: "golden-command", option: "golden" };
    pub(crate) const INPUT: Self = Self { flag: "input", option: "inputs" };
    pub(crate) const OUTPUT: Self = Self { flag: "output", option: "outputs" };
    pub(crate) const PAD_VALUE: Self = Self { flag: "pad-value", option: "pad_value" };
    pub(crate) const PARAM: Self = Self { flag: "param", option: "params" };
    pub(crate) const PRESET: Self = Self::named("preset");
    pub(crate) const SKIP: Self = Self::named("skip");
    pub(crate) const SPEC: Self = Self { flag: "tol", option: "spec" };
    pub(crate) const STANDARD: Self = Self::named("standard");

    pub(crate) const fn named(name: &'static str) -> Self {
        Self { flag: name, option: name }
    }

    /// `--flatten`, or `flatten=True`.
    pub(crate) fn on(self) -> String {
        format!("{self}{}", by_front_end("", "True"))
    }

    /// `--preset torch`, or `preset="torch"`.
    pub(crate) fn with(self, value: impl Display) -> String {
        let value = value.to_string();
        by_front_end(format!("{self} {}", shell_word(&value)), format!("{self}{}", python_literal(&value)))
    }

    /// `--param max_ulp=2`, or `params={"max_ulp": 2}`.
    pub(crate) fn keyed(self, key: impl Display, value: impl Display) -> String {
        let (key, value) = (key.to_string(), value.to_string());
        by_front_end(format!("{self} {key}={value}"), format!("{self}{{{key:?}: {}}}", python_literal(&value)))
    }
}

impl Display for Flag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&by_front_end(format!("--{}", self.flag), format!("{}=", self.option)))
    }
}

/// A word in capitals stands for a value that the user must fill in.
fn python_literal(value: &str) -> String {
    match value {
        "true" => "True".to_owned(),
        "false" => "False".to_owned(),
        "none" => "None".to_owned(),
        _ if value.parse::<f64>().is_ok() => value.to_owned(),
        _ if value.chars().all(|letter| letter.is_ascii_uppercase()) => "...".to_owned(),
        _ => format!("{value:?}"),
    }
}
