//! numpy's `.npz`: a zip archive of `.npy` files.

use super::{Format, Member, OpenFile, Reader, Role, archive, contains, foreign, npy};
use crate::diagnostic::Result;

pub(super) const FORMAT: Format = Format {
    extensions: &["npz"],
    has_magic: |head| head.starts_with(b"PK\x03\x04") && contains(head, b".npy"),
    role: |_, _| Some(Role::Tensor),
    reader: Reader::Container(members),
};

fn members(opened: &OpenFile) -> Result<Vec<Member>> {
    if !opened.head.starts_with(b"PK") {
        return Err(foreign::mislabelled(opened.path, ".npz", &opened.head));
    }
    let members = archive::list(opened, "`np.savez` or `np.savez_compressed`")?.into_iter().map(|(name, archived)| {
        let name = name.strip_suffix(".npy").unwrap_or(&name).to_owned();
        Member::new(name, archived.entry.start, move |file, label| npy::read(archived.open(file, label)?))
    });
    Ok(members.collect())
}
