//! A spec file as a typed model that remembers spans.

pub(crate) mod yaml;
