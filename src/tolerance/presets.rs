//! The built-in tolerance files. A dtype that one leaves out must be equal bit for bit.

use std::sync::OnceLock;

use super::Table;
use super::table::Entry;
use crate::yaml::Document;

pub(crate) struct Preset {
    pub name: &'static str,
    /// YAML whose first line is a comment that describes it.
    pub text: &'static str,
    table: OnceLock<Table>,
}

macro_rules! presets {
    ($($name:literal),*) => {
        [$(Preset { name: $name, text: include_str!(concat!("presets/", $name, ".yaml")), table: OnceLock::new() }),*]
    };
}

pub(crate) static PRESETS: [Preset; 5] = presets!["default", "cann", "torch", "numpy-testing", "onnx"];

impl Preset {
    pub(super) fn named(name: &str) -> Option<&'static Self> {
        PRESETS.iter().find(|preset| preset.name.eq_ignore_ascii_case(&name.trim().replace('_', "-")))
    }

    /// Whether this very entry is one of its own.
    pub(super) fn has(&self, entry: &Entry) -> bool {
        let mut entries = self.table.get().into_iter().flat_map(|table| &table.per_dtype);
        entries.any(|(_, own)| own.as_ref().is_ok_and(|own| std::ptr::eq(own, entry)))
    }

    pub(crate) fn table(&self) -> &Table {
        let read = || Table::read(&Document::parse(self.name, self.text)?, &[]);
        self.table.get_or_init(|| read().expect("a test reads every preset"))
    }
}
