use super::lanes::{update, update2};

/// Values on a grid of cells, one row-major plane for each dimension.
#[derive(Clone, Debug, PartialEq)]
pub struct Planes {
    pub width: usize,
    pub height: usize,
    planes: Vec<Vec<f32>>,
}

impl Planes {
    pub fn new(width: usize, height: usize, planes: Vec<Vec<f32>>) -> Self {
        Self { width, height, planes }
    }

    pub fn zeros(width: usize, height: usize, depth: usize) -> Self {
        Self::new(width, height, (0..depth).map(|_| vec![0.0; width * height]).collect())
    }

    #[inline(always)]
    pub fn cells(&self) -> usize {
        self.width * self.height
    }

    #[inline(always)]
    pub fn depth(&self) -> usize {
        self.planes.len()
    }

    #[inline(always)]
    pub fn iter(&self) -> impl Iterator<Item = &[f32]> {
        self.planes.iter().map(Vec::as_slice)
    }

    #[inline(always)]
    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut [f32]> {
        self.planes.iter_mut().map(Vec::as_mut_slice)
    }

    /// These cells, as one row.
    pub fn sample(&self, cells: &[usize]) -> Self {
        Self::new(
            cells.len(),
            1,
            self.iter().map(|plane| cells.iter().map(|&cell| plane[cell]).collect()).collect(),
        )
    }

    /// Sets `out` to `offset` plus the planes, each times its weight.
    #[inline(always)]
    pub fn weigh(&self, weights: &[f32], offset: f32, out: &mut [f32]) {
        out.fill(offset);
        let mut planes = self.iter().zip(weights);
        while let Some((a, &a_weight)) = planes.next() {
            match planes.next() {
                Some((b, &b_weight)) => update2(out, a, b, |sum, a, b| sum + (a * a_weight + b * b_weight)),
                None => update(out, a, |sum, a| sum + a * a_weight),
            }
        }
    }
}

/// The mean of each cell and its eight neighbours, with the border repeated.
#[inline(always)]
pub fn blur(plane: &[f32], width: usize) -> Vec<f32> {
    let last_row = plane.len() / width - 1;
    let row = |y: usize| &plane[y.min(last_row) * width..][..width];
    let (mut columns, mut out) = (vec![0.0; width + 2], vec![0.0; plane.len()]);
    for (y, out) in out.chunks_exact_mut(width).enumerate() {
        update2(&mut columns[1..], row(y.saturating_sub(1)), row(y + 1), |_, above, below| above + below);
        update(&mut columns[1..], row(y), |sum, here| sum + here);
        (columns[0], columns[width + 1]) = (columns[1], columns[width]);
        update2(out, &columns, &columns[2..], |_, left, right| left + right);
        update(out, &columns[1..], |sum, here| (sum + here) * (1.0 / 9.0));
    }
    out
}

/// What [`blur`] gives at these cells alone.
pub fn blurred_at(plane: &[f32], width: usize, cells: &[usize]) -> Vec<f32> {
    let around = |at: usize, end: usize| [at.saturating_sub(1), at, (at + 1).min(end - 1)];
    let mean = |cell: &usize| {
        let (columns, rows) = (around(cell % width, width), around(cell / width, plane.len() / width));
        rows.iter().flat_map(|y| columns.map(|x| plane[y * width + x])).sum::<f32>() * (1.0 / 9.0)
    };
    cells.iter().map(mean).collect()
}

pub fn median(mut values: Vec<f32>) -> Option<f32> {
    values.sort_unstable_by(f32::total_cmp);
    values.get(values.len() / 2).copied()
}
