//! Advice that works where it is read. `compare` takes an output's settings as flags, and `check` from `case.yaml`.

use crate::words::shell_word;

/// How the user calls specchk, which decides what a message tells them to write.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) enum FrontEnd {
    #[default]
    CommandLine,
    #[cfg(feature = "python")]
    Python,
}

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
    pub(crate) fn switch(self, key: &str, output: &str) -> Option<String> {
        match self {
            Self::Flags => Some(format!("`--{key}`")),
            Self::CaseFile | Self::Nowhere => self.value(key, output, "true"),
        }
    }

    /// How to give a setting such as `golden_dtype` to one output.
    pub(crate) fn value(self, key: &str, output: &str, value: &str) -> Option<String> {
        match self {
            Self::Flags => Some(format!("`--{} {}`", key.replace('_', "-"), shell_word(&format!("{output}={value}")))),
            Self::CaseFile => Some(format!("`outputs: {{{output}: {{{key}: {value}}}}}` in case.yaml")),
            Self::Nowhere => None,
        }
    }
}
