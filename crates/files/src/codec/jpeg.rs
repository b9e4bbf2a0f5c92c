//! JPEG through its decoder directly, since `image` offers only the mode that hides damage.

use image::metadata::Orientation;
use image::{DynamicImage, ImageBuffer};
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use super::{CodecError, check_size};

pub struct Jpeg<'a>(JpegDecoder<ZCursor<&'a [u8]>>);

impl<'a> Jpeg<'a> {
    /// Reads the headers leniently, since cameras pad them.
    pub fn open(bytes: &'a [u8]) -> Result<Self, CodecError> {
        let any_size = DecoderOptions::default().set_max_width(usize::MAX).set_max_height(usize::MAX);
        let mut decoder = JpegDecoder::new_with_options(ZCursor::new(bytes), any_size.set_strict_mode(false));
        decoder.decode_headers()?;
        Ok(Self(decoder))
    }

    pub fn orientation(&self) -> Option<Orientation> {
        Orientation::from_exif_chunk(self.0.exif()?)
    }

    /// Reads the pixels strictly. Otherwise a missing part is painted grey, and learned as terrain.
    pub fn decode(mut self) -> Result<DynamicImage, CodecError> {
        let (width, height) = self.0.info().map_or((0, 0), |info| (info.width.into(), info.height.into()));
        check_size(width, height)?;
        let is_grey = self.0.input_colorspace() == Some(ColorSpace::Luma);
        let colours = if is_grey { ColorSpace::Luma } else { ColorSpace::RGB };
        self.0.set_options(self.0.options().set_strict_mode(true).jpeg_set_out_colorspace(colours));
        let samples = self.0.decode()?;
        let picture = match is_grey {
            true => ImageBuffer::from_raw(width, height, samples).map(DynamicImage::ImageLuma8),
            false => ImageBuffer::from_raw(width, height, samples).map(DynamicImage::ImageRgb8),
        };
        picture.ok_or(CodecError::Size(width, height))
    }
}
