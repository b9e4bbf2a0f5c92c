//! A picture file's format, orientation and colours.

use std::io::Cursor;
use std::path::Path;

use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader};

use super::jpeg::Jpeg;
use super::{CodecError, Raster, Rgb, check_size};

/// An encoded picture. It is decoded as a viewer shows it, since that is what labels are drawn on.
#[derive(Clone, Copy)]
pub(crate) struct Picture<'a> {
    pub(super) bytes: &'a [u8],
    pub(super) format: ImageFormat,
}

impl<'a> Picture<'a> {
    /// From a request. The API has only these two formats, so no other decoder meets the network.
    pub fn png_or_jpeg(bytes: &'a [u8]) -> Result<Self, CodecError> {
        match image::guess_format(bytes) {
            Ok(format @ (ImageFormat::Png | ImageFormat::Jpeg)) => Ok(Self { bytes, format }),
            _ => Err(CodecError::NotPngOrJpeg),
        }
    }

    /// From a user's file. Its name counts only if its contents do not tell, as TGA's do not.
    pub fn of_file(bytes: &'a [u8], path: &Path) -> Result<Self, CodecError> {
        let format = image::guess_format(bytes).or_else(|_| ImageFormat::from_path(path)).ok();
        let format = format.filter(ImageFormat::reading_enabled).ok_or(CodecError::UnknownFormat)?;
        Ok(Self { bytes, format })
    }

    pub fn colour(self) -> Result<Raster<'static, Rgb>, CodecError> {
        self.decode().map(to_raster)
    }

    /// Depth and intrinsics may describe the stored pixels or the turned ones, and nothing says which.
    pub fn require_unturned(self) -> Result<(), CodecError> {
        let orientation = match self.format {
            ImageFormat::Jpeg => Jpeg::open(self.bytes)?.orientation(),
            _ => Some(self.decoder()?.orientation()?),
        };
        match orientation {
            None | Some(Orientation::NoTransforms) => Ok(()),
            Some(turn) => Err(CodecError::Turned(turn.to_exif())),
        }
    }

    pub(super) fn decode(self) -> Result<DynamicImage, CodecError> {
        let (orientation, mut picture) = if self.format == ImageFormat::Jpeg {
            let jpeg = Jpeg::open(self.bytes)?;
            (jpeg.orientation(), jpeg.decode()?)
        } else {
            let mut decoder = self.decoder()?;
            (Some(decoder.orientation()?), DynamicImage::from_decoder(decoder)?)
        };
        picture.apply_orientation(orientation.unwrap_or(Orientation::NoTransforms));
        Ok(picture)
    }

    fn decoder(self) -> Result<impl ImageDecoder + 'a, CodecError> {
        let decoder = ImageReader::with_format(Cursor::new(self.bytes), self.format).into_decoder()?;
        check_size(decoder.dimensions().0, decoder.dimensions().1)?;
        Ok(decoder)
    }
}

pub(super) fn to_raster(picture: DynamicImage) -> Raster<'static, Rgb> {
    let (width, height) = (picture.width() as usize, picture.height() as usize);
    let mut channels = picture.into_rgb8().into_raw();
    channels.shrink_to_fit();
    Raster::new(width, height, bytemuck::cast_vec(channels))
}
