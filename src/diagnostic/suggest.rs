//! The nearest known name to one that was mistyped.

use crate::words::series_of_at_most;

/// Every list of names that specchk itself knows is shorter, so only a user's own names are ever cut short.
const MAX_LISTED: usize = 60;

/// A search for the nearest name reads every candidate, so only this many mistakes of one kind get one.
pub(crate) const MAX_SUGGESTIONS: usize = 20;

/// The candidate that `name` is most likely a typo of, if any is close.
pub(crate) fn nearest<S: AsRef<str>>(name: &str, candidates: impl IntoIterator<Item = S>) -> Option<S> {
    let name = name.to_lowercase();
    let length = name.chars().count();
    let most_edits = (length / 3).clamp(1, 3);
    candidates
        .into_iter()
        .filter(|candidate| length <= 100 && candidate.as_ref().chars().count().abs_diff(length) <= most_edits)
        .map(|candidate| (strsim::osa_distance(&name, &candidate.as_ref().to_lowercase()), candidate))
        .filter(|(edits, _)| *edits <= most_edits && *edits < length)
        .min_by_key(|(edits, _)| *edits)
        .map(|(_, candidate)| candidate)
}

/// A fix for an unknown name: the nearest candidate, or else the list of them.
pub(crate) fn did_you_mean<S: AsRef<str>>(name: &str, candidates: impl IntoIterator<Item = S>) -> String {
    let candidates: Vec<S> = candidates.into_iter().collect();
    let names = || candidates.iter().map(AsRef::as_ref);
    match nearest(name, names()) {
        Some(near) => format!("did you mean `{near}`?"),
        None if candidates.is_empty() => "there is none to choose from".to_owned(),
        None => format!("use {}", series_of_at_most(MAX_LISTED, names().map(|name| format!("`{name}`")), "or")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_typo_gets_its_name_and_a_stranger_gets_the_list() {
        assert_eq!(did_you_mean("wieght", ["bias", "weight"]), "did you mean `weight`?");
        assert_eq!(did_you_mean("z", ["x", "w"]), "use `x` or `w`");
    }
}
