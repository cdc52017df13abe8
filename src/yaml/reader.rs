//! Reads the fields of a mapping, and can then report the keys that nothing read.

use super::Field;
use crate::diagnostic::{Error, Reason, has_full_width_punctuation, nearest};

/// A key that nothing reads is often a typo, or has lost its indent. Ignoring it would turn a check off in silence.
#[derive(Debug)]
pub(crate) struct FieldReader<'a> {
    mapping: Field<'a>,
    read_keys: Vec<&'static str>,
}

/// What the owner of a mapping makes of a key that it did not read.
pub(crate) enum Unread {
    /// It cannot be meant to change a check.
    Note,
    /// It is a note, unless it resembles a key that was read.
    Unknown,
    /// It is a mistake, with this fix.
    Mistake(String),
}

impl<'a> FieldReader<'a> {
    pub(super) fn new(mapping: Field<'a>) -> Self {
        Self { mapping, read_keys: Vec::new() }
    }

    /// The field of `key`, which counts as read from now on.
    pub(crate) fn get(&mut self, key: &'static str) -> Field<'a> {
        self.read_keys.push(key);
        self.mapping.get(key)
    }

    /// Counts keys as read, because other code reads them or because they are only notes.
    pub(crate) fn mark_read(&mut self, keys: &[&'static str]) {
        self.read_keys.extend(keys);
    }

    pub(crate) fn was_read(&self, key: &str) -> bool {
        self.read_keys.contains(&key)
    }

    /// Each key that was not read, with its value, in the order of the file.
    pub(crate) fn unread(&self) -> impl Iterator<Item = (Field<'a>, Field<'a>)> {
        self.mapping.entries().filter(|(key, _)| !self.was_read(key.text()))
    }

    /// Fails at the first unread key that is not a note.
    pub(crate) fn refuse_unread(
        &self,
        reason: Reason,
        classify: impl Fn(&str, &Field<'a>) -> Unread,
    ) -> Result<(), Error> {
        for (key, value) in self.unread() {
            let name = key.text();
            // After a colon with no space, or a full-width one, YAML takes the value for a part of the key.
            let word = name.split([':', '\u{ff1a}']).next().unwrap_or_default().trim();
            let fix = match (classify(name, &value), nearest(word, &self.read_keys)) {
                (Unread::Mistake(fix), _) => fix,
                (Unread::Note, _) | (Unread::Unknown, None) => continue,
                (Unread::Unknown, Some(near)) if word != name || has_full_width_punctuation(name) => {
                    format!("write `{near}: VALUE`, with a plain colon and a space after it")
                }
                (Unread::Unknown, Some(near)) => format!("did you mean `{near}`?"),
            };
            return Err(key.error(reason, format!("{} is not a key here, so it would not apply", key.quoted()), fix));
        }
        Ok(())
    }
}
