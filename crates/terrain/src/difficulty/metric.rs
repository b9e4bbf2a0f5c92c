//! How unlike two looks are: a squared distance in which each feature is divided by its tolerance.

use crate::adaptive::colour;

/// How much each colour feature of one kind of ground varies from field to field, and with distance.
/// Distance flattens any ground's texture into streaks, so the fifth says little.
const LYING: [f32; colour::DEPTH] = [0.25, 0.07, 0.09, 0.4, 0.45, 0.17];
/// What stands has a lit side, a shaded side and a top, so its brightness and texture say less.
const STANDING: [f32; colour::DEPTH] = [0.5, 0.08, 0.09, 0.8, 1.0, 0.5];
/// The weights of colour and of a network's features, where there are both. On real grass and trail the network
/// is far the better. What stands keeps all of colour's say, since either may then refuse to let a robot through.
const LYING_WEIGHTS: [f32; 2] = [0.35, 2.4];
const STANDING_WEIGHTS: [f32; 2] = [1.0, 1.4];

/// Closer than this, two looks cannot be told apart.
pub const SAME: f32 = 1.3;
/// Further than this, a prototype says little of a look.
pub const FAMILIAR: f32 = 6.0;
/// Ground is only made dearer, so its prototypes reach further. One that was learned from 2 m away is about 6 from
/// the same patch at 10 m. In a network's features, one cell strays further still from its stretch's median.
const COLOUR_REACH: f32 = 7.0;
const NETWORK_REACH: f32 = 12.0;

pub struct Metric {
    /// One over each feature's tolerance.
    pub scales: Vec<f32>,
    /// At this distance, a prototype of ground has as much say as the unknown.
    pub reach: f32,
}

impl Metric {
    /// `std_devs` are those of the last of the `depth` features, which are a network's.
    pub fn new(depth: usize, std_devs: &[f32], stands: bool) -> Self {
        let (tolerances, [colour, network]) =
            if stands { (STANDING, STANDING_WEIGHTS) } else { (LYING, LYING_WEIGHTS) };
        let (colour, reach) = if std_devs.is_empty() { (1.0, COLOUR_REACH) } else { (colour, NETWORK_REACH) };
        let each = network / (std_devs.len() as f32).sqrt();
        let colours = tolerances.iter().take(depth - std_devs.len()).map(|tolerance| colour / tolerance);
        Self { scales: colours.chain(std_devs.iter().map(|std_dev| each / std_dev)).collect(), reach }
    }

    pub fn between(&self, a: &[f32], b: &[f32]) -> f32 {
        let terms = a.iter().zip(b).zip(&self.scales).map(|((a, b), scale)| ((a - b) * scale).powi(2));
        terms.sum::<f32>().min(f32::MAX)
    }

    /// From `look` to each of a run of cells, which starts at `first` in `planes`.
    #[inline(always)]
    pub fn to_cells(&self, look: &[f32], planes: &[Vec<f32>], first: usize, out: &mut [f32]) {
        out.fill(0.0);
        for ((plane, &mean), &scale) in planes.iter().zip(look).zip(&self.scales) {
            for (sum, value) in out.iter_mut().zip(&plane[first..]) {
                let apart = (value - mean) * scale;
                *sum += apart * apart;
            }
        }
    }
}
