//! Finds and parses the runs of ordinary numbers in a piece of text, which is most of the work of reading it.
//!
//! A piece may start anywhere, so pieces can be parsed side by side. Nothing here knows whether a run lies in a quote or
//! a comment. [`super::words`] decides that, and reads all that lies between the runs.

use std::ops::Range;

use super::words::MAX_WORD_BYTES;

/// The numbers of neighbouring cells.
#[derive(Clone, Copy)]
pub(super) struct Numbers<'a> {
    /// The nearest float to each.
    pub floats: &'a [f64],
    /// Those that are written as integers.
    pub integers: &'a [i128],
}

/// Whole cells of one line, each with one number and with the delimiter or the line end that follows it.
pub(super) struct Run<'a> {
    /// Where it lies in its piece.
    pub bytes: Range<usize>,
    pub numbers: Numbers<'a>,
}

#[derive(Default)]
pub(super) struct Piece {
    pub text: Vec<u8>,
    floats: Vec<f64>,
    integers: Vec<i128>,
    /// For each run: its first byte, and where it ends in the text, the floats and the integers.
    bounds: Vec<[u32; 4]>,
}

impl Piece {
    /// A space as the delimiter stands for any run of white space.
    pub(super) fn find_runs(&mut self, delimiter: u8) {
        // As locals, their lengths can stay in registers.
        let (mut floats, mut integers) = (std::mem::take(&mut self.floats), std::mem::take(&mut self.integers));
        let (text, bounds) = (&self.text[..], &mut self.bounds);
        floats.clear();
        integers.clear();
        bounds.clear();
        let is_boundary = |&byte: &u8| byte == delimiter || byte == b'\n' || delimiter == b' ' && byte == b'\t';
        let after_cell = |at: usize| text[at..].iter().position(is_boundary).map_or(text.len(), |end| at + end + 1);
        // The first cell may have begun in the piece before.
        let mut at = after_cell(0);
        while at < text.len() {
            let start = at;
            while let Some((float, integer, end)) = cell(text, at, delimiter) {
                floats.push(float);
                if let Some(integer) = integer {
                    integers.push(integer);
                }
                at = end;
                if text[end - 1] == b'\n' {
                    break;
                }
            }
            if at == start {
                at = after_cell(at);
            } else {
                bounds.push([start, at, floats.len(), integers.len()].map(|bound| bound as u32));
            }
        }
        (self.floats, self.integers) = (floats, integers);
    }

    pub(super) fn runs(&self) -> impl Iterator<Item = Run<'_>> {
        self.bounds.iter().scan((0, 0), |(first_float, first_integer), bounds| {
            let [start, end, floats, integers] = bounds.map(|bound| bound as usize);
            let floats = &self.floats[std::mem::replace(first_float, floats)..floats];
            let integers = &self.integers[std::mem::replace(first_integer, integers)..integers];
            Some(Run { bytes: start..end, numbers: Numbers { floats, integers } })
        })
    }
}

/// The number in the cell that starts at `start`, and where the next cell starts. `None` if it needs a closer look.
#[inline(always)]
fn cell(text: &[u8], start: usize, delimiter: u8) -> Option<(f64, Option<i128>, usize)> {
    let is_blank = |byte: u8| byte == b' ' || byte == b'\t' && delimiter != b'\t';
    let after_blanks = |at: usize| at + text[at..].iter().take_while(|&&byte| is_blank(byte)).count();
    let first = after_blanks(start);
    let (float, integer, length) = number(&text[first..], delimiter).filter(|found| found.2 < MAX_WORD_BYTES)?;
    let last = first + length;
    let at = if *text.get(last)? == delimiter { last } else { after_blanks(last) };
    let end = match text[at..] {
        [byte, ..] if byte == delimiter || byte == b'\n' => at + 1,
        [b'\r', b'\n', ..] => at + 2,
        _ if delimiter == b' ' && at > last => at,
        _ => return None,
    };
    Some((float, integer, end))
}

/// The number that `text` starts with, and its length.
#[inline(always)]
fn number(text: &[u8], delimiter: u8) -> Option<(f64, Option<i128>, usize)> {
    // Signs follow no pattern, so a branch on one would often be mispredicted.
    let is_negative = *text.first()? == b'-';
    let sign_length = usize::from(is_negative | (text[0] == b'+'));
    let signed = |float: f64| f64::from_bits(float.to_bits() | u64::from(is_negative) << 63);
    let (unsigned, mut magnitude, mut digits) = (&text[sign_length..], 0u64, 0);
    while let Some(value) = unsigned[digits..].first_chunk().and_then(eight_digits) {
        magnitude = magnitude.checked_mul(100_000_000)?.checked_add(value)?;
        digits += 8;
    }
    while let Some(digit @ b'0'..=b'9') = unsigned.get(digits) {
        magnitude = magnitude.checked_mul(10)?.checked_add((digit - b'0').into())?;
        digits += 1;
    }
    match (digits, *unsigned.get(digits)?) {
        // A leading zero may come from a decimal comma.
        (2.., _) if delimiter == b',' && unsigned[0] == b'0' => None,
        (0, b'-' | b'+') => None,
        (0, _) | (_, b'.' | b'e' | b'E') => {
            let (float, length) = fast_float2::parse_partial(unsigned).ok()?;
            Some((signed(float), None, sign_length + length))
        }
        _ if is_negative & (magnitude == 0) => None,
        _ => {
            let integer = (i128::from(magnitude) ^ -i128::from(is_negative)) + i128::from(is_negative);
            Some((signed(magnitude as f64), Some(integer), sign_length + digits))
        }
    }
}

/// The value of eight bytes, if all are digits. Each step joins neighbours: into pairs, into fours, and into one.
#[inline(always)]
fn eight_digits(bytes: &[u8; 8]) -> Option<u64> {
    const EACH: u64 = u64::MAX / 0xff;
    let digits = u64::from_le_bytes(*bytes) ^ (EACH * u64::from(b'0'));
    // Adding 0x76 to a byte above 9 sets its top bit.
    if (digits | digits.wrapping_add(EACH * 0x76)) & (EACH * 0x80) != 0 {
        return None;
    }
    let pairs = (digits * 10 + (digits >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
    Some((fours & 0xffff) * 10_000 + (fours >> 32))
}
