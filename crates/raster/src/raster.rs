use std::borrow::Cow;
use std::ops::Range;

use bytemuck::Zeroable;
use farfield_parallel::Cpu;
use fearless_simd::dispatch;

pub type Rgb = [u8; 3];

/// Unpadded row-major pixels, top row first. Borrowed where the wire's bytes can be used as they are.
#[derive(Clone, Debug, PartialEq)]
pub struct Raster<'a, T: Copy> {
    width: usize,
    height: usize,
    pixels: Cow<'a, [T]>,
}

impl<'a, T: Copy> Raster<'a, T> {
    /// # Panics
    /// If a side is zero, or there are not `width * height` pixels.
    pub fn new(width: usize, height: usize, pixels: impl Into<Cow<'a, [T]>>) -> Self {
        let pixels = pixels.into();
        assert!(width > 0 && height > 0 && pixels.len() == width * height, "not a {width}x{height} raster");
        Self { width, height, pixels }
    }

    pub fn filled(width: usize, height: usize, value: T) -> Self {
        Self::new(width, height, vec![value; width * height])
    }

    /// Calls `pixel(x, y)` for each pixel.
    pub fn from_fn(width: usize, height: usize, mut pixel: impl FnMut(usize, usize) -> T) -> Self {
        let mut pixels = Vec::with_capacity(width * height);
        for y in 0..height {
            pixels.extend((0..width).map(|x| pixel(x, y)));
        }
        Self::new(width, height, pixels)
    }

    #[inline]
    pub fn width(&self) -> usize {
        self.width
    }

    #[inline]
    pub fn height(&self) -> usize {
        self.height
    }

    #[inline]
    pub fn size(&self) -> (usize, usize) {
        (self.width, self.height)
    }

    #[inline]
    pub fn pixels(&self) -> &[T] {
        &self.pixels
    }

    #[inline]
    pub fn pixels_mut(&mut self) -> &mut [T] {
        self.pixels.to_mut()
    }

    pub fn into_pixels(self) -> Vec<T> {
        self.pixels.into_owned()
    }

    #[inline]
    pub fn row(&self, y: usize) -> &[T] {
        &self.pixels[y * self.width..][..self.width]
    }

    #[inline]
    pub fn at(&self, x: usize, y: usize) -> T {
        self.pixels[y * self.width + x]
    }

    pub fn borrowed(&self) -> Raster<'_, T> {
        Raster::new(self.width, self.height, self.pixels())
    }

    pub fn into_owned<'b>(self) -> Raster<'b, T> {
        Raster::new(self.width, self.height, self.into_pixels())
    }

    /// Turned clockwise by this many quarters.
    pub fn turned(self, quarters: usize) -> Self {
        let (width, height) = self.size();
        match quarters % 4 {
            0 => self,
            1 => Self::from_fn(height, width, |x, y| self.at(y, height - 1 - x)),
            2 => Self::from_fn(width, height, |x, y| self.at(width - 1 - x, height - 1 - y)),
            _ => Self::from_fn(height, width, |x, y| self.at(width - 1 - y, x)),
        }
    }

    pub fn map<'b, U: Copy>(&self, change: impl FnMut(T) -> U) -> Raster<'b, U> {
        Raster::new(self.width, self.height, self.pixels.iter().copied().map(change).collect::<Vec<_>>())
    }
}

impl<'a, T: Copy + Zeroable + Send + Sync> Raster<'a, T> {
    /// Calls `fill` with each band's rows and pixels, which are zero until then.
    ///
    /// Every band starts on an even row, as NV12's pairs of rows need.
    pub fn from_bands(
        width: usize,
        height: usize,
        cpu: Cpu,
        fill: impl Fn(Range<usize>, &mut [T]) + Sync,
    ) -> Self {
        /// Small enough to stay in a core's cache from one step of `fill` to the next.
        const BAND_BYTES: usize = 96 << 10;
        let rows = (BAND_BYTES / (width * size_of::<T>())).min(cpu.thin_band_rows(height));
        let (rows, mut pixels) = (rows.max(1).next_multiple_of(2), bytemuck::zeroed_vec(width * height));
        cpu.for_each((0..).step_by(rows).zip(pixels.chunks_mut(rows * width)), |(first, band)| {
            fill(first..height.min(first + rows), band);
        });
        Self::new(width, height, pixels)
    }

    #[inline]
    pub fn rows(&self, rows: Range<usize>) -> &[T] {
        &self.pixels[rows.start * self.width..rows.end * self.width]
    }

    /// Nearest-neighbour resampling, which invents no values: right for labels and masks.
    pub fn resized(self, width: usize, height: usize) -> Self {
        self.resized_on(Cpu::best(), (width, height))
    }

    /// Smaller by the least whole factor that leaves no side longer than `max_side`.
    pub fn shrunk(&self, max_side: usize) -> Raster<'_, T> {
        let factor = self.width.max(self.height).div_ceil(max_side);
        self.borrowed().resized(self.width.div_ceil(factor), self.height.div_ceil(factor))
    }

    pub fn resized_on(self, cpu: Cpu, (width, height): (usize, usize)) -> Self {
        if self.size() == (width, height) {
            return self;
        }
        let columns: Vec<usize> = (0..width).map(|x| nearest(x, width, self.width)).collect();
        Self::from_bands(width, height, cpu, |rows, band| {
            let mut held = None;
            for (y, start) in rows.zip((0..).step_by(width)) {
                let source_y = nearest(y, height, self.height);
                if held.replace(source_y) == Some(source_y) {
                    band.copy_within(start - width..start, start);
                } else {
                    let row = self.row(source_y);
                    band[start..].iter_mut().zip(&columns).for_each(|(pixel, &x)| *pixel = row[x]);
                }
            }
        })
    }

    /// Mixes each pixel with the one that covers it in `layer`, which may have another resolution.
    pub fn paint(&mut self, layer: &Raster<T>, cpu: Cpu, mix: impl Fn(T, T) -> T + Copy + Sync) {
        let (layer, width) = (layer.borrowed().resized_on(cpu, self.size()), self.width);
        cpu.for_each(cpu.bands_of(self.pixels_mut(), width), |(rows, band)| {
            dispatch!(cpu.level, _ => mix_all(band, layer.rows(rows), mix));
        });
    }
}

/// Takes `mix` by value, or what it captures would be read again after each pixel is written.
#[inline(always)]
fn mix_all<T: Copy>(pixels: &mut [T], layer: &[T], mix: impl Fn(T, T) -> T) {
    for (pixel, &over) in pixels.iter_mut().zip(layer) {
        *pixel = mix(*pixel, over);
    }
}

impl Raster<'_, u8> {
    /// Sets the pixels that `mask`, of any resolution, marks with other than zero.
    pub fn erase(&mut self, mask: &Raster<u8>, blank: u8, cpu: Cpu) {
        self.paint(mask, cpu, move |pixel, masked| if masked != 0 { blank } else { pixel });
    }
}

/// The pixel, of `to` across, that covers the centre of pixel `at` of `from`.
#[inline]
pub fn nearest(at: usize, from: usize, to: usize) -> usize {
    if from == to { at } else { (2 * at + 1) * to / (2 * from) }
}

/// The pixels under one of `cells` cells; never none.
#[inline]
pub fn span(cell: usize, cells: usize, pixels: usize) -> Range<usize> {
    let start = cell * pixels / cells;
    start..((cell + 1) * pixels / cells).max(start + 1)
}

/// Whether one is the other at another resolution, give or take a rounded pixel.
pub fn same_view(found: (usize, usize), view: (usize, usize)) -> Result<(), String> {
    let mismatch = (found.0 as u64 * view.1 as u64).abs_diff(found.1 as u64 * view.0 as u64);
    if found.0 > 0 && found.1 > 0 && mismatch <= found.0.max(found.1).max(view.0).max(view.1) as u64 {
        return Ok(());
    }
    Err(format!(
        "expected {}x{} or another size of that aspect ratio, but found {}x{}",
        view.0, view.1, found.0, found.1
    ))
}
