//! PNG and JPEG, to and from rasters. A file's size is checked before its pixels are allocated.

use std::io::Cursor;

use farfield_terrain::{Raster, Rgb};
use image::{DynamicImage, ImageDecoder, ImageReader};

/// A little over 4096x4096.
pub const MAX_PIXELS: u64 = 20_000_000;
pub const MAX_SIDE_PX: u32 = 16_384;

#[derive(Debug, thiserror::Error)]
pub enum CodecError {
    #[error("expected 1 to {MAX_SIDE_PX} pixels a side and at most {MAX_PIXELS} in all, but found {0}x{1}")]
    Size(u32, u32),
    #[error("not a whole PNG or JPEG file: {0}")]
    Picture(#[from] image::ImageError),
    #[error("not a whole JPEG file: it stops before its end marker")]
    CutShort,
    #[error("not a whole PNG file: {0}")]
    Png(#[from] png::DecodingError),
    #[error("expected a PNG, but found a JPEG, whose compression invents values that were never there")]
    Lossy,
    #[error("expected a grey PNG of 8 or 16 bits, but found a colour one")]
    NotGrey,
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

fn decode(bytes: &[u8]) -> Result<DynamicImage, CodecError> {
    let reader =
        ImageReader::new(Cursor::new(bytes)).with_guessed_format().map_err(image::ImageError::from)?;
    let decoder = reader.into_decoder()?;
    check_size(decoder.dimensions().0, decoder.dimensions().1)?;
    // The decoder paints the missing part of a JPEG grey, which would be learned as terrain.
    let last_marker = bytes.windows(2).rfind(|pair| matches!(pair, [0xFF, 0xDA | 0xD9]));
    if is_jpeg(bytes) && last_marker != Some(&[0xFF, 0xD9]) {
        return Err(CodecError::CutShort);
    }
    Ok(DynamicImage::from_decoder(decoder)?)
}

pub fn decode_colour(bytes: &[u8]) -> Result<Raster<'static, Rgb>, CodecError> {
    let picture = decode(bytes)?.into_rgb8();
    let (width, height) = (picture.width() as usize, picture.height() as usize);
    let mut channels = picture.into_raw();
    channels.shrink_to_fit();
    Ok(Raster::new(width, height, bytemuck::cast_vec(channels)))
}

/// A PNG whose pixels are codes, not light, so that none may be rescaled.
pub enum Coded {
    Grey(Raster<'static, u16>),
    Palette { indices: Raster<'static, u16>, colours: Vec<Rgb> },
    Colour(Raster<'static, Rgb>),
}

pub fn decode_coded(bytes: &[u8]) -> Result<Coded, CodecError> {
    if is_jpeg(bytes) {
        return Err(CodecError::Lossy);
    }
    let mut reader = png::Decoder::new(Cursor::new(bytes)).read_info()?;
    let (width, height) = check_size(reader.info().width, reader.info().height)?;
    let (colour_type, bits) = (reader.info().color_type, reader.info().bit_depth as usize);
    if matches!(colour_type, png::ColorType::Rgb | png::ColorType::Rgba) {
        return decode_colour(bytes).map(Coded::Colour);
    }
    let mut packed = vec![0; reader.output_buffer_size().unwrap_or_default()];
    let frame = reader.next_frame(&mut packed)?;
    if (frame.width as usize, frame.height as usize) != (width, height) {
        return Err(CodecError::Size(frame.width, frame.height));
    }
    let (step, mut codes) = (colour_type.samples(), Vec::with_capacity(width * height));
    for row in packed.chunks_exact(frame.line_size).take(height) {
        match bits {
            16 => codes.extend(row.chunks_exact(2 * step).map(|p| u16::from_be_bytes([p[0], p[1]]))),
            8 => codes.extend(row.chunks_exact(step).map(|p| u16::from(p[0]))),
            _ => {
                codes.extend((0..width).map(|x| u16::from(row[x * bits / 8] << (x * bits % 8) >> (8 - bits))))
            }
        }
    }
    let codes = Raster::new(width, height, codes);
    Ok(match &reader.info().palette {
        Some(palette) => Coded::Palette { indices: codes, colours: palette.as_chunks().0.to_vec() },
        // White is 255 in any viewer, and a mask's white must not pass for 1, which is ground.
        None if bits < 8 => Coded::Grey(codes.map(|code| code * (255 / ((1 << bits) - 1)))),
        None => Coded::Grey(codes),
    })
}

/// 1 where the PNG is painted: opaque, if it has a transparent background, or else not black.
pub fn decode_mask(bytes: &[u8]) -> Result<Raster<'static, u8>, CodecError> {
    if is_jpeg(bytes) {
        return Err(CodecError::Lossy);
    }
    let picture = decode(bytes)?;
    let (width, height) = (picture.width() as usize, picture.height() as usize);
    if let Some(levels) = picture.as_luma8() {
        return Ok(Raster::new(width, height, levels.as_raw().as_slice()).map(|level| u8::from(level != 0)));
    }
    let channels = picture.into_rgba16();
    let pixels = Raster::new(width, height, channels.as_raw().as_chunks::<4>().0);
    let has_background = pixels.pixels().iter().any(|pixel| pixel[3] != pixels.at(0, 0)[3]);
    Ok(pixels.map(|[r, g, b, alpha]| u8::from(if has_background { alpha != 0 } else { r | g | b != 0 })))
}

/// Depth or disparity.
pub fn decode_samples(bytes: &[u8]) -> Result<Raster<'static, u16>, CodecError> {
    match decode_coded(bytes)? {
        Coded::Grey(samples) => Ok(samples),
        _ => Err(CodecError::NotGrey),
    }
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
    fn a_file_cut_anywhere_in_its_pixels_is_refused() {
        for file in [encode_jpeg(&noise(), 90).unwrap(), encode_colour_png(&noise())] {
            assert!(decode_colour(&file).is_ok());
            for length in (0..file.len() - 30).step_by(17) {
                assert!(decode_colour(&file[..length]).is_err(), "{length} of {}", file.len());
            }
        }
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
