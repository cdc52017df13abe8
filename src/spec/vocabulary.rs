//! The names that the spec format knows. Plain lists of names are read from the JSON Schema, so they have one home.

use std::sync::LazyLock;

use serde_json::Value;

use crate::rule::canonical_dtype;

/// Defines an enum whose variants a spec selects by name.
macro_rules! named_enum {
    ($(#[$doc:meta])* $kind:ident { $($(#[$variant_doc:meta])* $variant:ident = $name:literal,)* }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub(crate) enum $kind {
            $($(#[$variant_doc])* $variant,)*
        }

        impl $kind {
            /// The name of each variant, in order.
            pub(crate) const NAMES: &[&str] = &[$($name),*];

            pub(crate) fn named(name: &str) -> Option<Self> {
                Self::NAMES.iter().position(|known| *known == name).map(|position| [$(Self::$variant),*][position])
            }
        }
    };
}
pub(super) use named_enum;

pub(crate) static SCHEMA: LazyLock<Value> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../../docs/spec.schema.json")).expect("a test reads the schema")
});

/// A list of allowed names in the schema.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Vocabulary {
    BroadcastKind,
    Category,
    Chip,
    Dtype,
    ErrorType,
    Framework,
    OfficialDtype,
    OfficialFormat,
    Paradigm,
    Primitive,

    SupportUniverse,
}

impl Vocabulary {
    pub(crate) fn names(self) -> impl Iterator<Item = &'static str> + Clone {
        let definition = match self {
            Self::BroadcastKind => "broadcastKind",
            Self::Category => "category",
            Self::Chip => "chip",
            Self::Dtype => "dtype",
            Self::ErrorType => "errorType",
            Self::Framework => "framework",
            Self::OfficialDtype => "officialDtype",
            Self::OfficialFormat => "officialFormat",
            Self::Paradigm => "paradigm",
            Self::Primitive => "primitive",

            Self::SupportUniverse => "supportUniverse",
        };
        SCHEMA["$defs"][definition]["enum"].as_array().into_iter().flatten().filter_map(Value::as_str)
    }

    pub(crate) fn has(self, name: &str) -> bool {
        self.names().any(|known| known == name)
    }
}

/// The category of this name, or of the snake_case name that it once had.
pub(super) fn category_named(name: &str) -> Option<&'static str> {
    let joined = name.replace('_', "");
    Vocabulary::Category.names().find(|known| *known == name || known.to_ascii_lowercase() == joined)
}

/// The usual spelling of a dtype, or `name` itself if it is unknown.
pub(crate) fn usual_dtype(name: &str) -> &str {
    match name {
        "DT_UNDEFINED" => "undefined",
        "DT_MAX" => "max",
        _ => canonical_dtype(name).unwrap_or(name),
    }
}

/// The usual spelling of a memory format, or `name` itself if it is unknown.
pub(crate) fn usual_format(name: &str) -> &str {
    match name.strip_prefix("FORMAT_").unwrap_or(name) {
        "NZ" => "FRACTAL_NZ",
        bare => bare,
    }
}
