//! A request as a list of buffers, so that its pixels reach the socket without being copied.
//!
//! A message is the concatenation of its fields, and a nested message that comes twice is merged. So each
//! large field can follow the rest of the request, wrapped in the headers of the messages that hold it.

use std::mem::take;

use bytes::Bytes;
use farfield_proto::frame::{Appearance, NearField};
use farfield_proto::{ClassifyRequest, Frame};
use prost::Message;
use prost::encoding::{WireType, encode_key, encode_varint};

const FRAME_FIELD: u32 = 2;

/// Together they are one gRPC message, with its prefix.
pub fn pieces(mut request: ClassifyRequest) -> Vec<Bytes> {
    let large = request.frame.iter_mut().flat_map(take_large_fields).flatten();
    let large: Vec<Bytes> = large.flat_map(|(path, data)| [headers(path, data.len()), data]).collect();
    let length = request.encoded_len() + large.iter().map(Bytes::len).sum::<usize>();
    // The server refuses a length that does not fit, as it does any message that is too large.
    let length = u32::try_from(length).unwrap_or(u32::MAX).to_be_bytes();
    let head = [&[0], &length[..], &request.encode_to_vec()].concat();
    std::iter::once(head.into()).chain(large).collect()
}

/// Each with the numbers of the fields that lead to it from the frame.
fn take_large_fields(frame: &mut Frame) -> [Option<(&'static [u32], Bytes)>; 3] {
    let lift = |path: &'static [u32], data: &mut Bytes| Some((path, take(data)));
    [
        frame.appearance.as_mut().and_then(|appearance| match appearance {
            Appearance::Image(image) => lift(&[2, 5], &mut image.data),
            Appearance::Features(grid) => lift(&[3, 6], &mut grid.data),
        }),
        frame.near_field.as_mut().and_then(|near_field| match near_field {
            NearField::Labels(image) => lift(&[4, 5], &mut image.data),
            NearField::Depth(range) => lift(&[5, 1, 5], &mut range.image.as_mut()?.data),
            NearField::Disparity(range) => lift(&[6, 1, 5], &mut range.image.as_mut()?.data),
            NearField::Right(image) => lift(&[7, 5], &mut image.data),
            NearField::Points(cloud) => lift(&[15, 1], &mut cloud.data),
        }),
        frame.embedding.as_mut().and_then(|grid| lift(&[20, 6], &mut grid.data)),
    ]
}

fn headers(path: &[u32], data_length: usize) -> Bytes {
    let wrap = |inner: Vec<u8>, &field: &u32| {
        let mut outer = Vec::new();
        encode_key(field, WireType::LengthDelimited, &mut outer);
        encode_varint((inner.len() + data_length) as u64, &mut outer);
        [outer, inner].concat()
    };
    path.iter().rev().chain(&[FRAME_FIELD]).fold(Vec::new(), wrap).into()
}

#[cfg(test)]
mod tests {
    use farfield_proto::{FeatureImage, Image, PointCloud, RangeImage};

    use super::*;

    #[test]
    fn the_pieces_of_any_kind_of_frame_decode_to_the_request_and_share_its_pixels() {
        for length in [0, 1, 125, 128, 20_000] {
            let data = Bytes::from_iter((0..length).map(|n| n as u8));
            let image = Image { width: 7, data: data.clone(), ..Default::default() };
            let grid = FeatureImage { depth: 3, data: data.clone(), ..Default::default() };
            let range = RangeImage { image: Some(image.clone()), scale: 0.5 };
            let (colour, features) = (Appearance::Image(image.clone()), Appearance::Features(grid.clone()));
            for (appearance, near_field, shared) in [
                (&colour, NearField::Labels(image.clone()), 3),
                (&features, NearField::Depth(range.clone()), 3),
                (&colour, NearField::Disparity(range), 3),
                (&colour, NearField::Depth(RangeImage::default()), 2),
                (&colour, NearField::Right(image.clone()), 3),
                (&colour, NearField::Points(PointCloud { data: data.clone(), ..Default::default() }), 3),
            ] {
                let (appearance, near_field) = (Some(appearance.clone()), Some(near_field));
                let frame = Frame {
                    id: 9,
                    appearance,
                    near_field,
                    embedding: Some(grid.clone()),
                    ..Default::default()
                };
                let request = ClassifyRequest { k: 4, frame: Some(frame), ..Default::default() };
                let pieces = pieces(request.clone());
                let wire = pieces.concat();
                assert_eq!(wire[..5], (wire.len() as u64 - 5).to_be_bytes()[3..]);
                assert!(ClassifyRequest::decode(&wire[5..]).unwrap() == request);
                assert_eq!(pieces.iter().filter(|piece| piece.as_ptr() == data.as_ptr()).count(), shared);
            }
        }
    }
}
