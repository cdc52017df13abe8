//! Advice that works where it is read. `compare` takes an output's settings as flags, and `check` from `case.yaml`.

use super::{Flag, by_front_end};
use crate::words::shell_word;

/// Where the user gives the settings of one output.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) enum SettingsPlace {
    #[default]
    Flags,
    CaseFile,
    /// There is no such place, as for a dump or for two arrays.
    Nowhere,
}

impl SettingsPlace {
    /// How to turn on a setting such as `flatten`.
    pub(crate) fn switch(self, key: &'static str, output: &str) -> Option<String> {
        match self {
            Self::Flags => Some(format!("`{}`", Flag::named(key).on())),
            Self::CaseFile | Self::Nowhere => self.value(key, output, "true"),
        }
    }

    /// How to give a setting such as `golden_dtype` to one output.
    pub(crate) fn value(self, key: &str, output: &str, value: &str) -> Option<String> {
        match self {
            // Python has none of these, since an array states its own dtype and shape.
            Self::Flags => by_front_end(
                Some(format!("`--{} {}`", key.replace('_', "-"), shell_word(&format!("{output}={value}")))),
                None,
            ),
            Self::CaseFile => Some(format!("`outputs: {{{output}: {{{key}: {value}}}}}` in case.yaml")),
            Self::Nowhere => None,
        }
    }
}
