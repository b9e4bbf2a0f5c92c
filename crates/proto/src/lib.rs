//! Generated code for Farfield's gRPC API, `farfield.v1`. The files in `proto/` document it.

#![allow(clippy::doc_overindented_list_items, clippy::large_enum_variant)]

tonic::include_proto!("farfield.v1");

/// For server reflection.
pub const FILE_DESCRIPTOR_SET: &[u8] = tonic::include_file_descriptor_set!("descriptors");

impl Image {
    /// Unpadded rows of raw pixels.
    pub fn raw(width: usize, height: usize, encoding: Encoding, data: impl Into<bytes::Bytes>) -> Self {
        let side = |length: usize| length.try_into().unwrap_or(u32::MAX);
        Self {
            width: side(width),
            height: side(height),
            encoding: encoding.into(),
            row_stride: 0,
            data: data.into(),
        }
    }

    pub fn rgb8(width: usize, height: usize, data: impl Into<bytes::Bytes>) -> Self {
        Self::raw(width, height, Encoding::Rgb8, data)
    }

    pub fn mono8(width: usize, height: usize, data: impl Into<bytes::Bytes>) -> Self {
        Self::raw(width, height, Encoding::Mono8, data)
    }
}
