//! Every tuned number of the default method that can change an answer by much.
//!
//! Any of these may be retuned, since none says what a stored model means. Those that do are in `colour`
//! and `design_matrix`, and a test pins them. Values were chosen on five public drives, and
//! `farfield eval --compare ablations` shows what each [`Part`] gains.
//!
//! Evidence is in log odds of ground. Rows are shares of the image's height. A *distance* between two
//! Gaussians is about one when they barely overlap, and that of a cell from one is about one at its edge.

use super::mixture::MOST_COMPONENTS;
use crate::Horizon;

#[derive(Clone, Copy, Debug)]
pub struct Params {
    pub components: usize,
    pub distinct_components: f32,
    pub known_component: f32,
    pub explained_score: f32,
    pub obstacle_share: f32,
    pub ground_only_distance: f32,
    pub place_sharpness: f32,
    pub same_terrain: f32,
    pub products: bool,
    pub column_distance: bool,
    pub toward_horizon: f32,
    pub beyond_band: f32,
    pub usual_middle: f32,
    pub change_point: bool,
    pub least_change: f32,
    pub caution: f32,
    pub label_evidence: f32,
    pub obstacle_evidence: f32,
    pub blocked_evidence: f32,
    pub likeness_evidence: f32,
    pub upright_evidence: f32,
    pub score_evidence: f32,
    pub largest_score: f32,
    pub edge_evidence: f32,
    pub rise_evidence: f32,
    pub ceiling: f32,
    pub climb_cost: f32,
    pub labelled_exemplars: usize,
    pub far_exemplars: usize,
    pub own_share: f32,
    pub rarest_class: f32,
    pub pool_ridge: f32,
    pub embedding_weight: f32,
    pub ridge: f32,
    pub pseudo_label_weight: f32,
    pub ceiling_weight: f32,
    pub near_fade: f32,
    pub own_votes: f32,
    pub pool_share: f32,
    pub novel: f32,
    pub typical: f32,
    pub novelty_exception: f32,
    pub remembered_lead: f32,
    pub least_lead: f32,
    pub least_pooled: f32,
    pub most_contrast: f32,
    pub deepest_dip: f32,
    pub severe: f32,
}

impl Params {
    pub const TUNED: Self = Self {
        // Step 1.
        // A trail, its verge and their shadow are the most that one near field tends to hold.
        components: MOST_COMPONENTS,
        // Halves nearer than this are one terrain in two lights.
        distinct_components: 0.2,
        // A component that overlaps a remembered one is nothing new.
        known_component: 1.0,
        // Under the 0.96 that a model scores on its own frame at worst, so that a repeated frame is not learned.
        explained_score: 0.91,
        // Obstacles vary far more than the ground does, so they count less in a score.
        obstacle_share: 0.2,
        // Charged to a model that never saw an obstacle, so that such models do not crowd out the rest.
        ground_only_distance: 0.2,
        // With no near field to correct them, the few most alike places should outvote the rest.
        place_sharpness: 6.0,
        // A voter that knew a Gaussian this near as the other class contradicts the frame.
        same_terrain: 0.5,

        // Step 2. Only an ablation turns these terms off.
        products: true,
        column_distance: true,

        // Step 3. Half of the ground has ended this share of the way from the near field to the horizon.
        toward_horizon: 0.85,
        // With no horizon, one of three guesses: the same, in heights of the labelled band. Both grow with the
        // focal length and the camera's height, so their ratio depends only on the band's ranges.
        beyond_band: 0.37,
        // Another: a level camera sees the ground end a little below the middle of its image.
        usual_middle: 0.54,
        // Only an ablation leaves the third out.
        change_point: true,
        // Layers of rows differ when their means do by this much, squared, against the variance of all cells.
        least_change: 0.03,
        // Lowers the guess. A near field leaves no need to.
        caution: -0.007,

        // The boundary. A label outweighs all the other evidence of its cell together.
        label_evidence: 3.0,
        // With no horizon, nothing else says how high the ground goes, so it ends at a labelled obstacle.
        obstacle_evidence: 3.0,
        // Bushes and walls are wider than their labelled feet, so the columns beside those are in doubt too.
        blocked_evidence: 1.4,
        // For a cell that looks just like the near ground. With no horizon it would let ground climb into haze.
        likeness_evidence: 0.0,
        // Against ground, for each unit by which texture runs up and down: distance flattens that of ground.
        upright_evidence: 0.29,
        // For each unit of a cell's score. Low, since neighbouring cells are not independent.
        score_evidence: 0.6,
        // Targets are 1 and -1, so a larger score is only an extreme colour.
        largest_score: 1.5,
        // Shadows make edges too, so an edge only chooses among boundaries that are otherwise alike.
        edge_evidence: 0.57,
        // Against ground, for each unit of rise above the expected middle. The unit is the ground's height below it.
        rise_evidence: 1.33,
        // Nothing that rises above this is ground, or a white sky would continue snow.
        ceiling: 0.25,
        // For each row that the boundary moves between columns, on a grid 64 wide: about one cell's evidence.
        climb_cost: 0.9,

        // Step 4. Small, since 768 samples face only 31 terms.
        ridge: 0.01,
        // The far field is what is to be classified, so its pseudo-labels count in full.
        pseudo_label_weight: 1.0,
        // Cells above the ceiling teach little: sky is easy, and there is much of it.
        ceiling_weight: 0.2,
        // Labelled cells count less the farther they lie below the far field, which they resemble less.
        near_fade: 0.15,

        // Step 5. Exemplars of each labelled class. Half as many miss more obstacles, and more gain nothing.
        labelled_exemplars: 32,
        // Of each class from afar. They are only pseudo-labelled, so they should not outnumber the rest.
        far_exemplars: 16,
        // The frame's own exemplars count as this many perfect voters', as they alone were seen in its light.
        own_share: 4.0,
        // A class with less than this share of the pool is too thinly sampled to be given half of the weight.
        rarest_class: 0.08,
        // Larger than the frame's own ridge, since the exemplars come from other places.
        pool_ridge: 0.06,
        // The length of an embedding's deviations, in units of colour. More lets it learn the exemplars by heart.
        embedding_weight: 5.4,

        // Step 6. The frame's own weights count as this many perfect voters, as they alone have seen its far field.
        own_votes: 4.5,
        // Of a cell's score. The pool rests on real labels, and so counts for more than those averaged weights.
        pool_share: 0.7,

        // Step 7. A cell this far from a Gaussian is not that terrain; nearly all of its own cells are nearer.
        novel: 1.9,
        // Most of its own cells are nearer than this.
        typical: 0.7,
        // Below the boundary, a cell is still not ground if it is this far from all ground...
        novelty_exception: 1.9,
        // ...or this much nearer to a remembered obstacle, which was seen in another light and needs a clear lead...
        remembered_lead: 0.6,
        // ...or if its score and its likeness to the near classes together are under this...
        least_lead: -0.65,
        // ...or if the pool alone scores it under this, halfway to an obstacle's target...
        least_pooled: -0.5,
        // ...or if it stands out: its contrast with the ground around it, less its score, is over this...
        most_contrast: 0.87,
        // ...or if its score dips this far under that of the ground on both sides.
        deepest_dip: 0.46,
        // A failure one cell tall is a streak of colour, unless it fails by this much.
        severe: 3.0,
    };

    /// With a measured horizon, ground may go on past an obstacle. The less flat the near ground is, the
    /// more its looks count against its height in the image, since a hillside can rise above the horizon.
    pub fn under(mut self, horizon: Option<Horizon>) -> Self {
        /// The unevenness of slopes of up to 15 degrees. A cambered road has about a third of it.
        const HILLY: f32 = 0.03;
        let Some(horizon) = horizon else { return self };
        let hilly = (horizon.unevenness / HILLY).min(1.0);
        self.obstacle_evidence = 0.0;
        self.blocked_evidence = 0.0;
        self.likeness_evidence = 0.2 + 0.4 * hilly;
        self.ceiling = 0.5 + hilly;
        self.rise_evidence *= 1.0 - 0.5 * hilly;
        self.toward_horizon += (1.0 - self.toward_horizon) * hilly;
        self
    }

    /// With no labelled ground, nothing measured holds the boundary down, and the expected row is another
    /// frame's. So looks and edges count for more than height, and memory must be surer to say ground.
    pub fn with_no_ground(self) -> Self {
        Self {
            caution: 0.03,
            score_evidence: 1.7 * self.score_evidence,
            edge_evidence: 1.8 * self.edge_evidence,
            rise_evidence: 0.7 * self.rise_evidence,
            ceiling: self.ceiling.max(0.45),
            climb_cost: 2.2 * self.climb_cost,
            pool_share: 0.7 * self.pool_share,
            least_pooled: self.least_pooled + 0.35,
            ..self
        }
    }

    pub fn without(mut self, part: Part) -> Self {
        match part {
            Part::PseudoLabels => (self.pseudo_label_weight, self.far_exemplars) = (0.0, 0),
            Part::Pool => (self.pool_share, self.least_pooled) = (0.0, f32::NEG_INFINITY),
            Part::FarExemplars => self.far_exemplars = 0,
            Part::ScoreEvidence => self.score_evidence = 0.0,
            Part::HeightEvidence => self.rise_evidence = 0.0,
            Part::EdgeEvidence => self.edge_evidence = 0.0,
            Part::UprightEvidence => self.upright_evidence = 0.0,
            Part::BlockedEvidence => self.blocked_evidence = 0.0,
            Part::Smoothness => self.climb_cost = 0.0,
            Part::Mixtures => self.components = 1,
            Part::Products => self.products = false,
            Part::ColumnDistance => self.column_distance = false,
            Part::ChangePoint => self.change_point = false,
            Part::Contradiction => self.same_terrain = 0.0,
            Part::NoveltyException => self.novelty_exception = f32::INFINITY,
            Part::RememberedException => self.remembered_lead = f32::INFINITY,
            Part::NearException => self.least_lead = f32::NEG_INFINITY,
            Part::StandingException => {
                (self.most_contrast, self.deepest_dip) = (f32::INFINITY, f32::INFINITY)
            }
            Part::StreakFilter => self.severe = 0.0,
            Part::CeilingWeight => self.ceiling_weight = 1.0,
            Part::NearFade => self.near_fade = 1e9,
        }
        self
    }
}

/// A part of the method that an ablation can take away.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    PseudoLabels,
    Pool,
    FarExemplars,
    ScoreEvidence,
    HeightEvidence,
    EdgeEvidence,
    UprightEvidence,
    BlockedEvidence,
    Smoothness,
    Mixtures,
    Products,
    ColumnDistance,
    ChangePoint,
    Contradiction,
    NoveltyException,
    RememberedException,
    NearException,
    StandingException,
    StreakFilter,
    CeilingWeight,
    NearFade,
}
