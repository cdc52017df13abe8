//! numpy's `.npz`: a zip archive of `.npy` files.

use super::{Format, Member, Probe, Reader, Role, archive, contains, foreign, npy};
use crate::diagnostic::Result;

pub(super) const FORMAT: Format = Format {
    extensions: &["npz"],
    has_magic: |head| head.starts_with(b"PK\x03\x04") && contains(head, b".npy"),
    role: |_, _| Some(Role::Tensor),
    reader: Reader::Container(members),
};

fn members(probe: &Probe) -> Result<Vec<Member>> {
    if !probe.head.starts_with(b"PK") {
        return Err(foreign::mislabelled(probe.path, ".npz", &probe.head));
    }
    let members = archive::list(probe, "`np.savez` or `np.savez_compressed`")?.into_iter().map(|(name, archived)| {
        let name = name.strip_suffix(".npy").unwrap_or(&name).to_owned();
        Member::new(name, archived.entry.start, move |file, label| npy::read(archived.open(file, label)?))
    });
    Ok(members.collect())
}
