//! Picture files, to and from rasters. A file's size is checked before its pixels are allocated.
//!
//! The functions here take the API's two formats, PNG and JPEG. The crate's `read_` functions take
//! all of [`FORMATS`].

mod coded;
mod jpeg;
mod picture;

pub use coded::Coded;
use farfield_raster::{Raster, Rgb};
pub(crate) use picture::Picture;

pub const FORMATS: &str = "PNG, JPEG, BMP, GIF, PNM, QOI, TGA, TIFF, WebP";
/// A little over 4096x4096.
pub const MAX_PIXELS: u64 = 20_000_000;
pub const MAX_SIDE_PX: u32 = 16_384;

#[derive(Debug, thiserror::Error)]
pub enum CodecError {
    #[error("expected 1 to {MAX_SIDE_PX} pixels a side and at most {MAX_PIXELS} in all, but found {0}x{1}")]
    Size(u32, u32),
    #[error("expected a PNG or JPEG file, but it starts like neither")]
    NotPngOrJpeg,
    #[error("expected a picture in one of these formats: {FORMATS}")]
    UnknownFormat,
    #[error("not a whole picture that can be read: {0}")]
    Picture(#[from] image::ImageError),
    #[error("not a whole JPEG file: {0}")]
    Jpeg(#[from] zune_jpeg::errors::DecodeErrors),
    #[error("not a whole PNG file: {0}")]
    Png(#[from] png::DecodingError),
    #[error("expected a PNG, but found a {0}, whose compression invents values that were never there")]
    Lossy(&'static str),
    #[error("expected a grey picture, such as a PNG of 8 or 16 bits, but found a colour one")]
    NotGrey,
    #[error(
        "has EXIF orientation {0}, so the camera's intrinsics and range may describe it as stored or as shown: \
         save it without an orientation, the same way up as they are"
    )]
    Turned(u8),
}

pub fn check_size(width: u32, height: u32) -> Result<(usize, usize), CodecError> {
    let sides = 1..=MAX_SIDE_PX;
    if sides.contains(&width) && sides.contains(&height) && u64::from(width) * u64::from(height) <= MAX_PIXELS
    {
        Ok((width as usize, height as usize))
    } else {
        Err(CodecError::Size(width, height))
    }
}

pub fn is_jpeg(bytes: &[u8]) -> bool {
    image::guess_format(bytes).is_ok_and(|format| format == image::ImageFormat::Jpeg)
}

/// Turned as its EXIF orientation says.
pub fn decode_colour(bytes: &[u8]) -> Result<Raster<'static, Rgb>, CodecError> {
    Picture::png_or_jpeg(bytes)?.colour()
}

/// Labels, with no code rescaled.
pub fn decode_coded(bytes: &[u8]) -> Result<Coded, CodecError> {
    Picture::png_or_jpeg(bytes)?.coded()
}

/// 1 where the PNG is painted: opaque, if it has a transparent background, or else not black.
pub fn decode_mask(bytes: &[u8]) -> Result<Raster<'static, u8>, CodecError> {
    Picture::png_or_jpeg(bytes)?.mask()
}

/// Depth or disparity.
pub fn decode_samples(bytes: &[u8]) -> Result<Raster<'static, u16>, CodecError> {
    Picture::png_or_jpeg(bytes)?.samples()
}

/// For a picture that comes with a camera, whose geometry an EXIF orientation would make ambiguous.
pub fn require_unturned(bytes: &[u8]) -> Result<(), CodecError> {
    Picture::png_or_jpeg(bytes)?.require_unturned()
}

pub fn encode_colour_png(picture: &Raster<Rgb>) -> Vec<u8> {
    encode_png(picture.size(), png::ColorType::Rgb, picture.pixels().as_flattened())
}

pub fn encode_grey_png(picture: &Raster<u8>) -> Vec<u8> {
    encode_png(picture.size(), png::ColorType::Grayscale, picture.pixels())
}

fn encode_png((width, height): (usize, usize), colour_type: png::ColorType, samples: &[u8]) -> Vec<u8> {
    let mut file = Vec::with_capacity(samples.len() / 2);
    let mut encoder = png::Encoder::new(&mut file, width as u32, height as u32);
    encoder.set_color(colour_type);
    encoder.set_compression(png::Compression::Fastest);
    let written = encoder.write_header().and_then(|mut writer| writer.write_image_data(samples));
    written.expect("a raster is a valid picture, and a Vec takes any write");
    file
}

pub fn encode_jpeg(picture: &Raster<Rgb>, quality: u8) -> Result<Vec<u8>, CodecError> {
    let (mut file, channels) = (Vec::new(), picture.pixels().as_flattened());
    let mut encoder = image::codecs::jpeg::JpegEncoder::new_with_quality(&mut file, quality);
    encoder.encode(
        channels,
        picture.width() as u32,
        picture.height() as u32,
        image::ExtendedColorType::Rgb8,
    )?;
    Ok(file)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn noise() -> Raster<'static, Rgb> {
        Raster::from_fn(37, 29, |x, y| [(x * y * 31) as u8, (x * 7) as u8, (y * 13) as u8])
    }

    #[test]
    fn png_keeps_every_pixel() {
        assert_eq!(decode_colour(&encode_colour_png(&noise())).unwrap(), noise());
    }

    #[test]
    fn white_in_one_bit_is_255() {
        let mut file = Vec::new();
        let mut encoder = png::Encoder::new(&mut file, 2, 1);
        encoder.set_depth(png::BitDepth::One);
        encoder.write_header().unwrap().write_image_data(&[0b1000_0000]).unwrap();
        assert_eq!(decode_samples(&file).unwrap().pixels(), [255, 0]);
    }

    #[test]
    fn a_mask_is_what_is_painted_on_black_or_on_nothing() {
        for (colour_type, samples) in [
            (png::ColorType::Grayscale, &[0, 1][..]),
            (png::ColorType::Rgb, &[0, 0, 0, 0, 0, 9]),
            (png::ColorType::Rgba, &[0, 0, 0, 255, 9, 0, 0, 255]),
            (png::ColorType::Rgba, &[255, 255, 255, 0, 0, 0, 0, 255]),
        ] {
            assert_eq!(decode_mask(&encode_png((2, 1), colour_type, samples)).unwrap().pixels(), [0, 1]);
        }
    }

    #[test]
    fn a_two_bit_palette_keeps_its_indices() {
        let mut file = Vec::new();
        let mut encoder = png::Encoder::new(&mut file, 3, 1);
        encoder.set_color(png::ColorType::Indexed);
        encoder.set_depth(png::BitDepth::Two);
        encoder.set_palette(&[0, 0, 0, 0, 255, 0, 255, 0, 0][..]);
        encoder.write_header().unwrap().write_image_data(&[0b1001_0000]).unwrap();
        let Ok(Coded::Palette { indices, colours }) = decode_coded(&file) else { panic!("not a palette") };
        assert_eq!((indices.pixels(), colours[2]), (&[2, 1, 0][..], [255, 0, 0]));
    }
}
