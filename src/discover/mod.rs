//! Finds the tensors and specs in folders, and settles each tensor's name, dtype and shape.

mod case_file;
mod entry;
mod infer;
mod listing;
mod name;
mod optional;
mod origin;
mod overwrite;
mod walk;

pub(crate) use case_file::{CASE_KEYS, is_misplaced_case_file};
pub(crate) use entry::Entry;
pub(crate) use infer::{
    DeclaredType, DtypeSource, TypeHints, TypedTensor, UntypedTensor, UserHint, doubtful_e4m3_warning, header_of,
    infer_alone, infer_pair, infer_third_party, open_without_partner, read_lengths, refuse_another_shape,
};
pub(crate) use listing::Listing;
pub(crate) use name::TensorName;
pub use origin::Origin;
pub(crate) use overwrite::{refuse_to_replace, refuse_to_replace_tensor};
pub(crate) use walk::{Child, ChildKind, folders_and_files, walk};
