//! Generated code for Farfield's gRPC API, `farfield.v1`. The files in `proto/` document it.

#![allow(clippy::doc_overindented_list_items, clippy::large_enum_variant)]

tonic::include_proto!("farfield.v1");

/// For server reflection.
pub const FILE_DESCRIPTOR_SET: &[u8] = tonic::include_file_descriptor_set!("descriptors");
