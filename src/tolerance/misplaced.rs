//! Finds tolerances that were written where nothing reads them, which would leave a looser rule in force.

use std::collections::HashSet;

use super::table::{METRICS, is_any_parameter};
use crate::compare::standards::{Definition, REGISTRY};
use crate::diagnostic::{Reason, Result, did_you_mean, nearest};
use crate::dtype::Dtype;
use crate::rule::canonical_dtype;
use crate::yaml::{Field, Unread};

const SECTIONS: [&str; 3] = ["numerical_tolerance", "per_dtype", "per_output"];
const SIDE_BY_SIDE: &str = "put `per_dtype` and `per_output` side by side, directly under `numerical_tolerance`";
const IN_AN_ENTRY: &str = "put it in the entry of a dtype or an output, as in `per_dtype: {float16: {rtol: 1.0e-3}}`";
const UNDER_PER_DTYPE: &str = "indent it under `numerical_tolerance.per_dtype`";
const UNDER_PER_OUTPUT: &str = "an output's tolerance belongs under `numerical_tolerance.per_output`, indented";
/// Parameters whose names an operator's own description may use for something else.
const EVERYDAY_WORDS: [&str; 5] = ["level", "threshold", "bound", "compute", "operands"];

/// Whether this key and its value would mean something in a tolerance's entry.
fn is_setting(key: &str, value: &Field<'_>) -> bool {
    let Some(text) = value.written() else { return false };
    match key {
        "standard" => Definition::named(text).is_some(),
        "metric" => METRICS.iter().any(|(metric, _)| metric.eq_ignore_ascii_case(text)),
        _ => REGISTRY.iter().filter_map(|standard| standard.parameter(key)).any(|known| known.parse(text).is_ok()),
    }
}

/// Whether there is a setting in this value, at most `depth` levels down. One with an anchor is there to be referred to.
pub(super) fn holds_settings(value: &Field<'_>, depth: usize) -> bool {
    let Some(below) = depth.checked_sub(1).filter(|_| !value.has_anchor()) else { return false };
    value.entries().any(|(key, value)| is_setting(key.text(), &value) || holds_settings(&value, below))
        || value.items().any(|item| holds_settings(&item, below))
}

/// A bare number or word can only be meant as a setting, where a sentence is a note.
fn is_more_than_a_note(value: &Field<'_>) -> bool {
    let has_setting_key = value.entries().any(|(key, _)| is_setting_key(key.text()));
    has_setting_key || value.written().is_some_and(|text| !text.trim().contains(char::is_whitespace))
}

fn is_setting_key(key: &str) -> bool {
    let key = key.to_ascii_lowercase();
    key == "standard" || key == "metric" || is_any_parameter(&key)
}

fn is_named_as_a_note(key: &str) -> bool {
    const WORDS: [&str; 8] =
        ["note", "notes", "comment", "comments", "description", "rationale", "source", "reference"];
    key.rsplit('_').next().is_some_and(|word| WORDS.contains(&word))
}

/// Other tools have dtypes that no file here can hold, such as `tf32` or `qint8`.
fn is_spelt_like_a_dtype(name: &str) -> bool {
    const FAMILIES: &str = "float bfloat fp bf tf int uint qint quint complex mxfp mxint nvfp nf hifloat";
    let name = name.to_ascii_lowercase();
    let family = name.split_once(|letter: char| letter.is_ascii_digit()).map(|(family, _)| family);
    family.is_some_and(|family| FAMILIES.split(' ').any(|known| known == family))
}

/// `outputs` are the names that the spec declares, if it declares any.
pub(super) fn refuse_misplaced(root: &Field<'_>, outputs: &HashSet<&str>) -> Result<()> {
    let classify = |name: &str, value: &Field<'_>, depth: usize| {
        let is_dtype = canonical_dtype(name).is_some();
        let depth = if is_dtype || outputs.contains(name) || name == "tolerance" { depth.max(2) } else { depth };
        Unread::Mistake(match name {
            _ if SECTIONS.contains(&name) => SIDE_BY_SIDE.to_owned(),
            _ if is_named_as_a_note(name) && !outputs.contains(name) => return Unread::Note,
            _ if is_setting(name, value) => IN_AN_ENTRY.to_owned(),
            _ if !holds_settings(value, depth) => return Unread::Unknown,
            _ if is_dtype => UNDER_PER_DTYPE.to_owned(),
            _ if name.starts_with("per") || name.contains("toleran") => SIDE_BY_SIDE.to_owned(),
            _ => UNDER_PER_OUTPUT.to_owned(),
        })
    };
    let mut top = root.reader();
    let section = top.get("numerical_tolerance");
    let mut parts = section.reader();
    let per_dtype = if section.exists() { parts.get("per_dtype") } else { top.get("tolerance") };
    parts.mark_read(&["per_dtype", "per_output"]);

    // Inside the section, a key that names a setting, an output or a dtype is no note, even with a mistyped value.
    let classify_inside = |name: &str, value: &Field<'_>| match classify(name, value, 3) {
        Unread::Unknown
            if is_more_than_a_note(value) && (is_setting_key(name) || nearest(name, ["rtol", "atol"]).is_some()) =>
        {
            Unread::Mistake(IN_AN_ENTRY.to_owned())
        }
        Unread::Unknown if is_more_than_a_note(value) && outputs.contains(name) => {
            Unread::Mistake(UNDER_PER_OUTPUT.to_owned())
        }
        Unread::Unknown if is_more_than_a_note(value) && canonical_dtype(name).is_some() => {
            Unread::Mistake(UNDER_PER_DTYPE.to_owned())
        }
        other => other,
    };
    parts.refuse_unread(Reason::BadTolerance, classify_inside)?;
    top.refuse_unread(Reason::BadTolerance, |name, value| {
        if !outputs.is_empty() && EVERYDAY_WORDS.contains(&name) {
            return Unread::Note;
        }
        let may_be_entry = outputs.is_empty();
        let resembles_section = nearest(name, SECTIONS).is_some() || name.contains("toleran");
        classify(name, value, if resembles_section { 3 } else { usize::from(may_be_entry) })
    })?;
    per_dtype.reader().refuse_unread(Reason::BadTolerance, |name, value| match name {
        _ if canonical_dtype(name).is_some() || is_spelt_like_a_dtype(name) && !outputs.contains(name) => Unread::Note,
        _ if is_any_parameter(name) => Unread::Mistake("put it under a dtype, as in `float16: {rtol: 1.0e-3}`".into()),
        _ if holds_settings(value, 1) && nearest(name, Dtype::all().map(Dtype::name)).is_some() => {
            Unread::Mistake(did_you_mean(name, Dtype::all().map(Dtype::name)))
        }
        _ => classify_inside(name, value),
    })?;
    for output in root.get("outputs").items() {
        output.reader().refuse_unread(Reason::BadTolerance, |name, value| {
            let is_tolerance = matches!(name, "tol" | "tolerance" | "tolerances") && is_more_than_a_note(value);
            match classify(name, value, 0) {
                _ if EVERYDAY_WORDS.contains(&name) => Unread::Note,
                found if is_tolerance || matches!(found, Unread::Mistake(_)) => {
                    Unread::Mistake("put it under `numerical_tolerance.per_output.NAME`".to_owned())
                }
                other => other,
            }
        })?;
    }
    // A section that gained an indent is now a part of the one above it.
    for (_, value) in top.unread() {
        for mapping in value.items().chain([value.clone()]) {
            mapping.reader().refuse_unread(Reason::BadTolerance, |name, value| match SECTIONS.contains(&name) {
                true if holds_settings(value, 3) && !mapping.has_anchor() => Unread::Mistake(SIDE_BY_SIDE.to_owned()),
                _ => Unread::Note,
            })?;
        }
    }
    Ok(())
}
