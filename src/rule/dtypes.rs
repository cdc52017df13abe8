//! Dtypes as rules know them: by name, including the names in specs that no tensor file can hold.

use crate::dtype::Dtype;

const SPEC_ONLY_DTYPES: [&str; 13] = [
    "uint1",
    "qint8",
    "qint16",
    "qint32",
    "quint8",
    "quint16",
    "string",
    "string_ref",
    "resource",
    "variant",
    "dual",
    "dual_sub_int8",
    "dual_sub_uint8",
];

pub(super) fn all_names() -> impl Iterator<Item = &'static str> {
    Dtype::all().map(Dtype::name).chain(SPEC_ONLY_DTYPES)
}

/// The usual name of a dtype in any spelling.
pub(crate) fn canonical_dtype(name: &str) -> Option<&'static str> {
    all_names().find(|known| *known == name).or_else(|| Dtype::from_name(name).map(Dtype::name)).or_else(|| {
        let bare = name.strip_prefix("DT_").unwrap_or(name);
        SPEC_ONLY_DTYPES.into_iter().find(|known| known.eq_ignore_ascii_case(bare))
    })
}

/// The common type of several. An `Err` holds the name of a dtype that has no common type with the others.
pub(super) fn promote(names: &[&'static str]) -> Result<&'static str, &'static str> {
    let first = names.first().copied().unwrap_or_default();
    if names.iter().all(|name| *name == first) {
        return Ok(first);
    }
    // uint1 promotes as bool does, except against bool itself.
    let as_dtype = |&name| if name == "uint1" { Ok(Dtype::Bool) } else { Dtype::from_name(name).ok_or(name) };
    let mut dtypes = names.iter().map(as_dtype).collect::<Result<Vec<_>, _>>()?;
    // numpy promotes each integer with the floats separately, so int8, uint8 and float16 give float16 in any order.
    dtypes.sort_by_key(|dtype| (dtype.is_integer(), !dtype.is_complex()));
    Ok(match dtypes.into_iter().reduce(Dtype::promote) {
        Some(Dtype::Bool) | None => "uint1",
        Some(common) => common.name(),
    })
}
