//! Names the full-width punctuation that a Chinese or Japanese keyboard types, which is hard to see in a message.

use super::Diagnostic;

/// The ASCII character that a full-width one was probably meant to be.
fn plain_form(letter: char) -> Option<char> {
    match letter {
        '\u{ff01}'..='\u{ff5e}' => char::from_u32(letter as u32 - 0xfee0).filter(char::is_ascii_punctuation),
        '\u{3000}' => Some(' '),
        '\u{3001}' => Some(','),
        '\u{3002}' => Some('.'),
        '\u{3010}' => Some('['),
        '\u{3011}' => Some(']'),
        '\u{2018}' | '\u{2019}' => Some('\''),
        '\u{201c}' | '\u{201d}' => Some('"'),
        _ => None,
    }
}

pub(crate) fn has_full_width_punctuation(text: &str) -> bool {
    text.contains(|letter| plain_form(letter).is_some())
}

impl Diagnostic {
    /// Puts the character first in the fix, if the text that this diagnostic quotes or underlines has one.
    pub(crate) fn name_full_width_punctuation(&mut self) {
        let underlined = self.source.as_ref().zip(self.labels.first()).and_then(|(source, (span, _))| {
            let text = &source.text;
            // A parser may stop just before the character, or just after it.
            let start = text.floor_char_boundary(span.start.saturating_sub(1));
            text.get(start..text.ceil_char_boundary(span.end.min(span.start + 200) + 1))
        });
        let quoted = self.message.split('`').skip(1).step_by(2);
        // In a sentence of such a language, the punctuation is right as it is.
        let is_code = |text: &&str| !text.contains(|letter: char| letter.is_alphabetic() && !letter.is_ascii());
        let mut letters = quoted.chain(underlined).filter(is_code).flat_map(str::chars);
        let Some((wide, plain)) = letters.find_map(|letter| Some((letter, plain_form(letter)?))) else { return };
        let note = format!("`{wide}` is a full-width character, so type `{plain}` in its place");
        self.suggested_fix = Some(match self.suggested_fix.take() {
            Some(fix) if fix.starts_with(&note) => fix,
            Some(fix) => format!("{note}; {fix}"),
            None => note,
        });
    }
}
