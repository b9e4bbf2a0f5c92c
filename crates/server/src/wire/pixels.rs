//! Every spelling of an `Image`, checked and brought to one.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::OnceLock;

use bytemuck::Pod;
use farfield_files::{ClassMap, codec};
use farfield_geometry::Samples;
use farfield_parallel::Cpu;
use farfield_proto::{Encoding, Image};
use farfield_raster::{OBSTACLE, Raster, Rgb};
use yuv::{YuvBiPlanarImage, YuvConversionMode, YuvError, YuvPackedImage, YuvRange, YuvStandardMatrix};

use super::enum_value;
use crate::error::Refusal;

/// One `Image` of a request, with the name that errors give it.
#[derive(Clone, Copy)]
pub struct Field<'a> {
    name: &'static str,
    image: &'a Image,
    encoding: Encoding,
    cpu: Cpu,
}

/// Raw rows that are known to lie within their buffer.
struct Rows<'a> {
    width: usize,
    height: usize,
    stride: usize,
    row_bytes: usize,
    data: &'a [u8],
}

pub fn is_file(image: &Image) -> bool {
    matches!(image.encoding(), Encoding::Jpeg | Encoding::Png)
}

impl<'a> Field<'a> {
    pub fn new(name: &'static str, image: &'a Image, cpu: Cpu) -> Result<Self, Refusal> {
        Ok(Self { name, image, cpu, encoding: enum_value(format_args!("{name}.encoding"), image.encoding)? })
    }

    pub fn encoding(self) -> Encoding {
        self.encoding
    }

    pub fn is_jpeg(self) -> bool {
        is_file(self.image) && codec::is_jpeg(&self.image.data)
    }

    pub fn require_unturned(self) -> Result<(), Refusal> {
        let checked = if is_file(self.image) { codec::require_unturned(&self.image.data) } else { Ok(()) };
        checked.map_err(|error| self.bad("data", error))
    }

    pub fn colour(self) -> Result<Raster<'a, Rgb>, Refusal> {
        let (range, matrix) = (YuvRange::Limited, YuvStandardMatrix::Bt601);
        match self.encoding {
            Encoding::Rgb8 => self.raw(),
            Encoding::Bgr8 => self.shuffled(3, yuv::bgr_to_rgb),
            Encoding::Rgba8 => self.shuffled(4, yuv::rgba_to_rgb),
            Encoding::Bgra8 => self.shuffled(4, yuv::bgra_to_rgb),
            Encoding::Mono8 => Ok(self.raw::<u8>()?.map(|grey| [grey; 3])),
            Encoding::Uint16 => Ok(self.raw::<u16>()?.map(|grey| [(grey >> 8) as u8; 3])),
            Encoding::Float32 => self.float_grey(),
            Encoding::Png | Encoding::Jpeg => {
                codec::decode_colour(&self.image.data).map_err(|e| self.bad("data", e))
            }
            Encoding::Yuyv | Encoding::Uyvy => {
                self.require_even("width", self.image.width)?;
                let convert =
                    if self.encoding == Encoding::Yuyv { yuv::yuyv422_to_rgb } else { yuv::uyvy422_to_rgb };
                self.converted(2, |rows, band, rgb| {
                    let (yuy, width, height) =
                        (&rows.unpadded(band.clone()), self.image.width, band.len() as u32);
                    let packed = YuvPackedImage { yuy, yuy_stride: 2 * width, width, height };
                    convert(&packed, rgb, 3 * width, range, matrix)
                })
            }
            Encoding::Nv12 => {
                self.require_even("width", self.image.width)?;
                self.require_even("height", self.image.height)?;
                self.converted(1, |rows, band, rgb| {
                    let (width, height) = (self.image.width, band.len() as u32);
                    let y_plane = &rows.unpadded(band.clone());
                    let uv_plane = &rows.unpadded(rows.height + band.start / 2..rows.height + band.end / 2);
                    let planes = YuvBiPlanarImage {
                        y_plane,
                        y_stride: width,
                        uv_plane,
                        uv_stride: width,
                        width,
                        height,
                    };
                    yuv::yuv_nv12_to_rgb(&planes, rgb, 3 * width, range, matrix, YuvConversionMode::Balanced)
                })
            }
            Encoding::Unspecified => Err(self.wrong_encoding("a picture's encoding, such as RGB8 or JPEG")),
        }
    }

    /// 0 unknown, 1 ground, 2 obstacle.
    pub fn labels(self) -> Result<Raster<'a, u8>, Refusal> {
        if self.encoding == Encoding::Png {
            let coded = codec::decode_coded(&self.image.data).map_err(|error| self.bad("data", error))?;
            return ClassMap::default().apply(coded).map_err(|problem| self.bad("data", problem));
        }
        let labels = self.mono8()?;
        // A fold, not a search, so that the usual case runs on vectors.
        let highest = |rows| labels.rows(rows).iter().fold(0, |highest: u8, &label| label.max(highest));
        match self.cpu.map(self.cpu.bands(labels.height()), highest).into_iter().fold(0, u8::max) {
            ..=OBSTACLE => Ok(labels),
            found => Err(self
                .bad("data", format!("expected 0 (unknown), 1 (ground) or 2 (obstacle), but found {found}"))),
        }
    }

    /// Non-zero where set.
    pub fn mask(self) -> Result<Raster<'a, u8>, Refusal> {
        if self.encoding != Encoding::Png {
            return self.mono8();
        }
        codec::decode_mask(&self.image.data).map_err(|error| self.bad("data", error))
    }

    /// Depth or disparity, before its scale.
    pub fn samples(self) -> Result<Samples<'a>, Refusal> {
        let integers = match self.encoding {
            Encoding::Float32 => return self.raw().map(Samples::F32),
            Encoding::Uint16 => self.raw()?,
            Encoding::Mono8 => self.raw::<u8>()?.map(u16::from),
            Encoding::Png => {
                codec::decode_samples(&self.image.data).map_err(|error| self.bad("data", error))?
            }
            _ => return Err(self.wrong_encoding("FLOAT32, UINT16, MONO8 or PNG")),
        };
        Ok(Samples::U16(integers))
    }

    pub fn mono8(self) -> Result<Raster<'a, u8>, Refusal> {
        if self.encoding == Encoding::Mono8 { self.raw() } else { Err(self.wrong_encoding("MONO8 or PNG")) }
    }

    fn float_grey(self) -> Result<Raster<'a, Rgb>, Refusal> {
        let grey = self.raw::<f32>()?;
        match grey.pixels().iter().find(|level| !(0.0..=1.0).contains(*level)) {
            Some(found) => {
                Err(self.bad("data", format!("expected grey levels from 0 to 1, but found {found}")))
            }
            None => Ok(grey.map(|level| [(level * 255.0 + 0.5) as u8; 3])),
        }
    }

    /// Borrowed if the rows are unpadded and happen to be aligned.
    fn raw<T: Pod + Send + Sync>(self) -> Result<Raster<'a, T>, Refusal> {
        let rows = self.rows(size_of::<T>())?;
        Ok(match bytemuck::try_cast_slice(rows.data) {
            Ok(pixels) if rows.stride == rows.row_bytes => Raster::new(rows.width, rows.height, pixels),
            _ => Raster::from_bands(rows.width, rows.height, self.cpu, |band, pixels| {
                let packed = bytemuck::cast_slice_mut(pixels).chunks_exact_mut(rows.row_bytes);
                packed.zip(band).for_each(|(to, y)| to.copy_from_slice(rows.row(y)));
            }),
        })
    }

    fn shuffled(
        self,
        pixel_bytes: u32,
        shuffle: impl Fn(&[u8], u32, &mut [u8], u32, u32, u32) -> Result<(), YuvError> + Sync,
    ) -> Result<Raster<'a, Rgb>, Refusal> {
        let width = self.image.width;
        self.converted(pixel_bytes as usize, |rows, band, rgb| {
            shuffle(
                &rows.unpadded(band.clone()),
                pixel_bytes * width,
                rgb,
                3 * width,
                width,
                band.len() as u32,
            )
        })
    }

    fn converted(
        self,
        pixel_bytes: usize,
        convert: impl Fn(&Rows, Range<usize>, &mut [u8]) -> Result<(), YuvError> + Sync,
    ) -> Result<Raster<'a, Rgb>, Refusal> {
        let (rows, failure) = (self.rows(pixel_bytes)?, OnceLock::new());
        let rgb = Raster::from_bands(rows.width, rows.height, self.cpu, |band, rgb: &mut [Rgb]| {
            if let Err(error) = convert(&rows, band, rgb.as_flattened_mut()) {
                failure.get_or_init(|| error);
            }
        });
        match failure.into_inner() {
            Some(error) => Err(self.bad("data", error)),
            None => Ok(rgb),
        }
    }

    fn rows(self, pixel_bytes: usize) -> Result<Rows<'a>, Refusal> {
        let Image { width, height, row_stride, ref data, .. } = *self.image;
        let (width, height) =
            codec::check_size(width, height).map_err(|e| self.bad("width and height", e))?;
        let (row_bytes, encoding) = (width * pixel_bytes, self.encoding.as_str_name());
        let stride = if row_stride == 0 { row_bytes } else { row_stride as usize };
        if stride < row_bytes {
            let problem = format!(
                "expected 0 or at least {row_bytes}, for {width} pixels of {encoding}, but found {stride}"
            );
            return Err(self.bad("row_stride", problem));
        }
        let rows = if self.encoding == Encoding::Nv12 { height + height / 2 } else { height };
        let expected = stride.saturating_mul(rows);
        // The last row's padding is optional: a crop of a larger image has none.
        if data.len() != expected && data.len() != expected - (stride - row_bytes) {
            let problem = format!(
                "expected {expected} bytes for {width}x{height} {encoding}, but found {}",
                data.len()
            );
            return Err(self.bad("data", problem));
        }
        Ok(Rows { width, height, stride, row_bytes, data })
    }

    fn require_even(self, side: &str, found: u32) -> Result<(), Refusal> {
        let problem =
            || format!("expected an even number for {}, but found {found}", self.encoding.as_str_name());
        found.is_multiple_of(2).then_some(()).ok_or_else(|| self.bad(side, problem()))
    }

    fn wrong_encoding(self, expected: &str) -> Refusal {
        self.bad("encoding", format!("expected {expected}, but found {}", self.encoding.as_str_name()))
    }

    fn bad(self, part: &str, problem: impl std::fmt::Display) -> Refusal {
        Refusal::invalid(format!("{}.{part}", self.name), problem)
    }
}

impl<'a> Rows<'a> {
    fn row(&self, y: usize) -> &'a [u8] {
        &self.data[y * self.stride..][..self.row_bytes]
    }

    fn unpadded(&self, rows: Range<usize>) -> Cow<'a, [u8]> {
        match self.stride == self.row_bytes {
            true => self.data[rows.start * self.stride..rows.end * self.stride].into(),
            false => rows.map(|y| self.row(y)).collect::<Vec<_>>().concat().into(),
        }
    }
}

const _: () = assert!(cfg!(target_endian = "little"), "the wire's samples are read in place");
