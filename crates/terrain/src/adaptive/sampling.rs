//! Which cells stand for a frame.

use super::embedding::Embedding;
use super::frame::Frame;

/// Deep features get fewer exemplars, so that a class of them holds about this many bytes at most.
const MOST_VALUES: usize = 4096;
/// Above and below the row where the ground ends, as shares of the height: about where range stops reaching.
const FAR_ROWS: [f32; 2] = [-0.15, 0.2];

/// At most `most` of them, each from its own stretch at a seeded place, so that no pattern in the image is missed.
pub fn spread(cells: &[usize], most: usize) -> Vec<usize> {
    let (mut rng, taken) = (fastrand::Rng::with_seed(0), most.min(cells.len()));
    let start = |sample: usize| (sample * cells.len() / taken) as u32;
    (0..taken).map(|n| cells[rng.u32(start(n)..start(n + 1)) as usize]).collect()
}

/// Cells of each labelled class, with whether they are ground.
pub fn labelled(frame: &Frame) -> impl Iterator<Item = (usize, bool)> {
    let near = &frame.near;
    let classes = [(&near.ground_cells, true), (&near.obstacle_cells, false)].into_iter();
    classes
        .filter(|(cells, _)| cells.len() >= frame.cells.least_in_a_class())
        .flat_map(|(cells, is_ground)| of_one_class(frame, cells, is_ground, near.params.labelled_exemplars))
}

/// The same from the rows about `middle`, where things are seen from afar. Real labels there decide the `posterior`.
pub fn far(frame: &Frame, posterior: &[f32], middle: Option<f32>) -> impl Iterator<Item = (usize, bool)> {
    let ((width, height), wanted) = (frame.near.labels.size(), frame.near.params.far_exemplars);
    let rows = middle.map_or([0.0, 1.0], |middle| FAR_ROWS.map(|offset| middle + offset));
    let [first, end] = rows.map(|row| ((row * height as f32) as usize).min(height) * width);
    [true, false].into_iter().flat_map(move |is_ground| {
        let members = Vec::from_iter((first..end).filter(|&cell| (posterior[cell] > 0.5) == is_ground));
        of_one_class(frame, &members, is_ground, wanted)
    })
}

fn of_one_class(frame: &Frame, members: &[usize], is_ground: bool, wanted: usize) -> Vec<(usize, bool)> {
    let depth = frame.cells.planes.depth() + frame.embedding.map_or(0, Embedding::depth);
    let affordable = (MOST_VALUES / depth).clamp(wanted / 4, wanted);
    spread(members, affordable).into_iter().map(|cell| (cell, is_ground)).collect()
}
