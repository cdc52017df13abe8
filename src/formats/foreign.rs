//! Says what a file that is not a tensor seems to be, and what to do about it.

use std::path::Path;

use super::OpenFile;
use crate::diagnostic::{Error, Result};
use crate::files;

/// Checked for every format, since two pointers of the right size would otherwise compare as raw data.
pub(super) fn refuse_lfs_pointer(path: &Path, head: &[u8]) -> Result<()> {
    if !head.starts_with(b"version https://git-lfs") {
        return Ok(());
    }
    Err(Error::unreadable(path, "is a Git LFS pointer, not the tensor that it points to")
        .with_fix("run `git lfs pull`"))
}

/// A compiled kernel is often called `kernel.bin`. The magic alone could be a value, so the next bytes must fit too.
pub(super) fn is_program(head: &[u8]) -> bool {
    matches!(head, [0x7f, b'E', b'L', b'F', 0..=2, 0..=2, 0..=1, _, _, 0, 0, 0, 0, 0, 0, 0, ..])
}

pub(super) fn unknown_extension(path: &Path) -> Error {
    Error::unreadable(path, "has neither the extension of a tensor format nor a .npy header")
        .with_fix("use .npy, .npz, .pt, .safetensors, .pb, .json, .txt or .csv, or name it .bin if it is raw data")
}

pub(super) fn mislabelled(path: &Path, expected: &str, head: &[u8]) -> Error {
    let is_text = head.iter().all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace());
    let (found, fix) = match head {
        [] => ("is empty".to_owned(), "check that the program that writes it ran to its end"),
        _ if super::npy::MAGIC.starts_with(head) => ("is cut off in its first bytes".to_owned(), "save it again"),
        [b'P', b'K', 3 | 5, ..] => {
            ("is a zip archive".to_owned(), "if `np.savez` wrote it, name it .npz; if `torch.save` did, .pt")
        }
        [0x1f, 0x8b, ..] => ("is compressed with gzip".to_owned(), "unpack it first"),
        [0x80, 2..=5, ..] => ("is a Python pickle".to_owned(), "save it with `np.save` or `torch.save`"),
        [0x89, b'H', b'D', b'F', ..] => ("is an HDF5 file".to_owned(), "save the array with `np.save`"),
        _ if is_text => {
            let start = head[..head.len().min(24)].escape_ascii();
            (
                format!("is text that starts `{start}`"),
                "name it .txt if it holds rows of numbers, or .json if it holds nested lists",
            )
        }
        _ => {
            let start = head[..head.len().min(8)].escape_ascii();
            (format!("starts with the bytes `{start}`"), "if it is raw data, as `tofile` writes, name it .bin")
        }
    };
    Error::unreadable(path, format!("is not a {expected} file: it {found}")).with_fix(fix)
}

/// Whether a file of no tensor format is binary or mostly numbers, unlike a log, settings or a picture.
pub(crate) fn looks_like_data(path: &Path) -> bool {
    if files::is_log_or_image(path) || files::extension(path) == "pyc" {
        return false;
    }
    let head = OpenFile::of(path).map(|opened| opened.head).unwrap_or_default();
    if is_program(&head) {
        return false;
    }
    let (text, _) = files::decode_text(&head);
    // The head may end inside a character.
    let is_binary = text.trim_end_matches('\u{fffd}').contains(|letter| matches!(letter, ..'\x07' | '\u{fffd}'));
    is_binary || is_mostly_numbers(&text)
}

pub(crate) fn starts_with_numbers(path: &Path) -> bool {
    OpenFile::of(path).is_ok_and(|opened| is_mostly_numbers(&files::decode_text(&opened.head).0))
}

fn is_mostly_numbers(text: &str) -> bool {
    let words = text.split(|letter: char| letter.is_whitespace() || ",;[]()#\u{feff}".contains(letter));
    let is_number = |word: &&str| {
        let is_complex = word.ends_with('j') && word.contains(char::is_numeric);
        word.parse::<f64>().is_ok() || is_complex || word.starts_with("0x") || matches!(*word, "True" | "False")
    };
    let (numbers, others): (Vec<&str>, Vec<&str>) = words.filter(|word| !word.is_empty()).partition(is_number);
    numbers.len() > others.len() && !text.trim_start().starts_with('{')
}
