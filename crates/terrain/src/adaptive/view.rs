use std::cell::OnceCell;

use fearless_simd::dispatch;

use super::cells::Cells;
use super::class::{Class, Classes};
use super::extent::Band;
use super::study::Study;
use crate::samples::labels_on_grid;
use crate::{Cpu, GROUND, OBSTACLE, Scene, UNKNOWN};

/// A class in fewer than one cell of this many is a speck, and teaches nothing.
const CELLS_PER_SPECK: usize = 500;

/// A frame's cells and what its near field shows.
pub struct View {
    pub(super) cells: Cells,
    pub(super) labels: Vec<u8>,
    pub(super) ground_cells: Vec<usize>,
    pub(super) ground: Option<Class>,
    pub(super) obstacle: Option<Class>,
    /// `None` if the frame came with no near field.
    pub(super) band: Option<Band>,
    pub(super) horizon: Option<f32>,
    pub(super) size: (usize, usize),
    pub(super) cpu: Cpu,
    lesson: OnceCell<Option<Lesson>>,
}

/// What the frame teaches with no help from memory.
pub(super) struct Lesson {
    pub study: Study,
    pub weights: Box<[f32]>,
}

/// The labels, cell by cell.
struct Near {
    labels: Vec<u8>,
    band: Option<Band>,
    ground_cells: Vec<usize>,
    obstacle_cells: Vec<usize>,
}

impl Near {
    fn of(scene: &Scene, cpu: Cpu) -> Self {
        let (columns, rows) = Cells::size(scene.appearance);
        let labels = match scene.labels {
            Some(labels) => labels_on_grid(labels, (columns, rows), cpu).into_pixels(),
            None => vec![UNKNOWN; columns * rows],
        };
        let members = |class: u8| (0..labels.len()).filter(|&cell| labels[cell] == class).collect();
        let band = scene.labels.map(|labels| dispatch!(cpu.level, _ => Band::of(labels)));
        Self { ground_cells: members(GROUND), obstacle_cells: members(OBSTACLE), labels, band }
    }
}

impl View {
    pub(super) fn new(scene: &Scene, cpu: Cpu) -> Self {
        let (cells, near) = Cells::of(scene.appearance, cpu, || Near::of(scene, cpu.one_core()));
        let Near { labels, band, ground_cells, obstacle_cells } = near;
        let class =
            |members: &[usize]| (members.len() >= least_cells(&cells)).then(|| Class::of(&cells, members));
        let (ground, obstacle) = cpu.join(|| class(&ground_cells), || class(&obstacle_cells));
        let (horizon, size) = (scene.horizon, scene.appearance.size());
        Self {
            cells,
            labels,
            ground_cells,
            ground,
            obstacle,
            band,
            horizon,
            size,
            cpu,
            lesson: OnceCell::new(),
        }
    }

    pub(super) fn near(&self) -> Classes<'_> {
        Classes { ground: self.ground.as_ref(), obstacle: self.obstacle.as_ref() }
    }

    /// `None` with no near ground.
    pub(super) fn lesson(&self) -> Option<&Lesson> {
        let learn = || {
            let (ground, near) = (&self.ground.as_ref()?.whole, self.band?);
            let study = Study::new(&self.cells, ground, &self.ground_cells, near, self.horizon, self.cpu);
            Some(Lesson { weights: study.teach(&self.labels), study })
        };
        self.lesson.get_or_init(learn).as_ref()
    }
}

pub(super) fn least_cells(cells: &Cells) -> usize {
    cells.planes.cells().div_ceil(CELLS_PER_SPECK)
}
