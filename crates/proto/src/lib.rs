//! Generated code for Farfield's gRPC API, `farfield.v1`. The files in `proto/` document it.
//!
//! A [`Frame`] holds what a robot sees. A [`ClassifyRequest`] carries one to the server, and a
//! [`ClassifyResponse`] brings back confidences and a cost grid. A field left at zero takes the
//! server's default. [`model_memory_client`] and [`model_memory_server`] hold tonic's stubs; a robot
//! will usually want `farfield-client`, which adds deadlines and retries to them.
//!
//! ```
//! use farfield_proto::frame::{Appearance, NearField};
//! use farfield_proto::{ClassifyRequest, Frame, Image, Learning};
//!
//! // One pixel of ground beside one of obstacle.
//! let frame = Frame {
//!     appearance: Some(Appearance::Image(Image::rgb8(2, 1, vec![170, 140, 95, 25, 70, 25]))),
//!     near_field: Some(NearField::Labels(Image::mono8(2, 1, vec![1, 2]))),
//!     ..Frame::default()
//! };
//! let mut request = ClassifyRequest { frame: Some(frame), memory: "yard".into(), ..Default::default() };
//! request.set_learning(Learning::Never);
//! assert_eq!(request.learning(), Learning::Never);
//! ```

#![allow(clippy::doc_overindented_list_items, clippy::large_enum_variant)]

#[cfg(feature = "geometry")]
mod geometry;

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
