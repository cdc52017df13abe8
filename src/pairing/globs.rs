//! The globs of `--output` and `--filter`.

use globset::{GlobBuilder, GlobMatcher};

use crate::diagnostic::{Error, Flag, Reason, Result, did_you_mean};

/// Globs that choose among names. Each must match something, so that a typo cannot shrink a run unnoticed.
pub(crate) struct Globs<'a> {
    flag: Flag,
    patterns: Vec<(&'a str, Option<GlobMatcher>)>,
}

impl<'a> Globs<'a> {
    pub(crate) fn new(flag: Flag, patterns: &'a [String]) -> Self {
        let matcher = |pattern| GlobBuilder::new(pattern).build().ok().map(|glob| glob.compile_matcher());
        Self { flag, patterns: patterns.iter().map(|pattern| (pattern.as_str(), matcher(pattern))).collect() }
    }

    /// A name always matches itself, whatever characters it has, and so does anything below it.
    fn pattern_matches((text, glob): &(&str, Option<GlobMatcher>), name: &str) -> bool {
        let below =
            name.strip_prefix(text.trim_end_matches('/')).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
        below || glob.as_ref().is_some_and(|glob| glob.is_match(name))
    }

    pub(crate) fn includes(&self, name: &str) -> bool {
        self.patterns.is_empty() || self.patterns.iter().any(|pattern| Self::pattern_matches(pattern, name))
    }

    pub(crate) fn check<'n>(&self, names: impl Iterator<Item = &'n str> + Clone) -> Result<()> {
        let is_unused = |pattern: &&(&str, _)| !names.clone().any(|name| Self::pattern_matches(pattern, name));
        let Some((text, _)) = self.patterns.iter().find(is_unused) else { return Ok(()) };
        Err(Error::new(Reason::NothingToCompare, format!("{} `{text}` matches nothing", self.flag))
            .with_fix(did_you_mean(text, names)))
    }
}
