use std::borrow::Cow;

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

    pub fn map<'b, U: Copy>(&self, change: impl FnMut(T) -> U) -> Raster<'b, U> {
        Raster::new(self.width, self.height, self.pixels.iter().copied().map(change).collect::<Vec<_>>())
    }

    /// Nearest-neighbour resampling, which invents no values: right for labels and masks.
    pub fn resized(self, width: usize, height: usize) -> Self {
        if self.size() == (width, height) {
            return self;
        }
        let nearest = |at: usize, to: usize, from: usize| (2 * at + 1) * from / (2 * to);
        let columns: Vec<usize> = (0..width).map(|x| nearest(x, width, self.width)).collect();
        let mut pixels = Vec::with_capacity(width * height);
        for y in 0..height {
            let source_y = nearest(y, height, self.height);
            if y > 0 && source_y == nearest(y - 1, height, self.height) {
                pixels.extend_from_within(pixels.len() - width..);
            } else {
                let row = self.row(source_y);
                pixels.extend(columns.iter().map(|&x| row[x]));
            }
        }
        Self::new(width, height, pixels)
    }
}
