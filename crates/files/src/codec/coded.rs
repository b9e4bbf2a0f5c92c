//! Pictures whose pixels are codes, not light, so that none may be rescaled: labels, masks and depth.

use std::io::Cursor;

use image::codecs::pnm::{PnmDecoder, PnmSubtype};
use image::metadata::Orientation;
use image::{ColorType, DynamicImage, ImageBuffer, ImageFormat};

use super::picture::{Picture, to_raster};
use super::{CodecError, Raster, Rgb, check_size};

pub enum Coded {
    Grey(Raster<'static, u16>),
    Palette { indices: Raster<'static, u16>, colours: Vec<Rgb> },
    Colour(Raster<'static, Rgb>),
}

impl Picture<'_> {
    pub fn coded(self) -> Result<Coded, CodecError> {
        self.require_lossless()?;
        if self.format == ImageFormat::Png {
            return self.coded_png();
        }
        let picture = self.decode()?;
        let (codes, white) = match picture.color() {
            ColorType::L16 | ColorType::La16 => (levels(picture), u16::MAX),
            _ => {
                // BMP, GIF and WebP have no grey type, so grey is saved as three equal channels.
                let colours = to_raster(picture);
                if colours.pixels().iter().any(|&colour| colour != [colour[0]; 3]) {
                    return Ok(Coded::Colour(colours));
                }
                (colours.map(|[level, ..]| level.into()), u8::MAX.into())
            }
        };
        Ok(Coded::Grey(if self.format == ImageFormat::Pnm { self.unstretched(codes, white)? } else { codes }))
    }

    pub fn mask(self) -> Result<Raster<'static, u8>, CodecError> {
        self.require_lossless()?;
        let picture = self.decode()?;
        let (width, height) = (picture.width() as usize, picture.height() as usize);
        if let Some(levels) = picture.as_luma8() {
            let levels = Raster::new(width, height, levels.as_raw().as_slice());
            return Ok(levels.map(|level| u8::from(level != 0)));
        }
        let channels = picture.into_rgba16();
        let pixels = Raster::new(width, height, channels.as_raw().as_chunks::<4>().0);
        let has_background = pixels.pixels().iter().any(|pixel| pixel[3] != pixels.at(0, 0)[3]);
        Ok(pixels.map(|[r, g, b, alpha]| u8::from(if has_background { alpha != 0 } else { r | g | b != 0 })))
    }

    /// Depth or disparity.
    pub fn samples(self) -> Result<Raster<'static, u16>, CodecError> {
        let Coded::Grey(samples) = self.coded()? else { return Err(CodecError::NotGrey) };
        self.require_unturned().map(|()| samples)
    }

    fn require_lossless(self) -> Result<(), CodecError> {
        let is_lossy = |mut webp: image_webp::WebPDecoder<_>| webp.is_lossy();
        match self.format {
            ImageFormat::Jpeg => Err(CodecError::Lossy("JPEG")),
            ImageFormat::WebP
                if image_webp::WebPDecoder::new(Cursor::new(self.bytes)).is_ok_and(is_lossy) =>
            {
                Err(CodecError::Lossy("lossy WebP"))
            }
            _ => Ok(()),
        }
    }

    /// The decoder stretches a PGM's stated maximum to `white`. That loses nothing, so it can be undone.
    fn unstretched(
        self,
        codes: Raster<'static, u16>,
        white: u16,
    ) -> Result<Raster<'static, u16>, CodecError> {
        let decoder = PnmDecoder::new(self.bytes)?;
        if matches!(decoder.subtype(), PnmSubtype::Bitmap(_)) {
            return Ok(codes);
        }
        let factor = f64::from(decoder.header().maximal_sample()) / f64::from(white);
        Ok(codes.map(|code| (f64::from(code) * factor).round() as u16))
    }

    /// Through `png` itself, since `image` replaces a palette's indices with their colours.
    fn coded_png(self) -> Result<Coded, CodecError> {
        let mut reader = png::Decoder::new(Cursor::new(self.bytes)).read_info()?;
        let (width, height) = check_size(reader.info().width, reader.info().height)?;
        let (colour_type, bits) = (reader.info().color_type, reader.info().bit_depth as usize);
        if matches!(colour_type, png::ColorType::Rgb | png::ColorType::Rgba) {
            return self.colour().map(Coded::Colour);
        }
        let orientation = reader.info().exif_metadata.as_deref().and_then(Orientation::from_exif_chunk);
        let mut packed = vec![0; reader.output_buffer_size().unwrap_or_default()];
        let frame = reader.next_frame(&mut packed)?;
        if (frame.width as usize, frame.height as usize) != (width, height) {
            return Err(CodecError::Size(frame.width, frame.height));
        }
        let (step, mut codes) = (colour_type.samples(), Vec::with_capacity(width * height));
        for row in packed.chunks_exact(frame.line_size).take(height) {
            let narrow = |x: usize| u16::from(row[x * bits / 8] << (x * bits % 8) >> (8 - bits));
            match bits {
                16 => codes.extend(row.chunks_exact(2 * step).map(|p| u16::from_be_bytes([p[0], p[1]]))),
                8 => codes.extend(row.chunks_exact(step).map(|p| u16::from(p[0]))),
                _ => codes.extend((0..width).map(narrow)),
            }
        }
        let stored = ImageBuffer::from_raw(frame.width, frame.height, codes);
        let mut picture =
            DynamicImage::ImageLuma16(stored.ok_or(CodecError::Size(frame.width, frame.height))?);
        picture.apply_orientation(orientation.unwrap_or(Orientation::NoTransforms));
        let codes = levels(picture);
        Ok(match &reader.info().palette {
            Some(palette) => Coded::Palette { indices: codes, colours: palette.as_chunks().0.to_vec() },
            // White is 255 in any viewer, and a mask's white must not pass for 1, which is ground.
            None if bits < 8 => Coded::Grey(codes.map(|code| code * (255 / ((1 << bits) - 1)))),
            None => Coded::Grey(codes),
        })
    }
}

fn levels(picture: DynamicImage) -> Raster<'static, u16> {
    Raster::new(picture.width() as usize, picture.height() as usize, picture.into_luma16().into_raw())
}
