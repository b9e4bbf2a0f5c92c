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
    pub products: bool,
    pub column_distance: bool,
    pub toward_horizon: f32,
    pub beyond_band: f32,
    pub change_overrules: [f32; 2],
    pub most_raised: f32,
    pub least_change: f32,
    pub same_mounting: f32,
    pub label_evidence: f32,
    pub obstacle_evidence: f32,
    pub likeness_evidence: f32,
    pub score_evidence: f32,
    pub largest_score: f32,
    pub edge_evidence: f32,
    pub rise_evidence: f32,
    pub ceiling: f32,
    pub climb_cost: f32,
    pub rounds: usize,
    pub ridge: f32,
    pub pseudo_label_weight: f32,
    pub ceiling_weight: f32,
    pub near_fade: f32,
    pub own_votes: f32,
    pub backdrop_weight: f32,
    pub same_terrain: f32,
    pub novel: f32,
    pub typical: f32,
    pub novelty_exception: f32,
    pub remembered_lead: f32,
    pub least_lead: f32,
    pub severe: f32,
}

impl Params {
    pub const TUNED: Self = Self {
        // Classes and scores.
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

        // Step 2. Only an ablation turns these terms off.
        products: true,
        column_distance: true,

        // Step 3. Half of the ground has ended this share of the way from the near field to the horizon.
        toward_horizon: 0.85,
        // With no horizon: the same, in heights of the labelled band. Both grow with the focal length
        // and the camera's height, so their ratio depends only on the band's ranges.
        beyond_band: 0.37,
        // The image's change point is noisier than that guess, so it takes over only as they differ this much.
        change_overrules: [0.13, 0.2],
        // Hills in haze can hide the change, so it may lift the guess only this share of the way.
        most_raised: 0.8,
        // Layers of rows differ when their means do by this much, squared, against the variance of all cells.
        least_change: 0.03,
        // Near fields whose tops differ by less were seen from a like mounting.
        same_mounting: 0.05,

        // The boundary. A label outweighs all the other evidence of its cell together.
        label_evidence: 3.0,
        // With no horizon, nothing else says how high the ground goes, so it ends at a labelled obstacle.
        obstacle_evidence: 3.0,
        // For a cell that looks just like the near ground. With no horizon it would let ground climb into haze.
        likeness_evidence: 0.0,
        // For each unit of the regression's score. Low, since neighbouring cells are not independent.
        score_evidence: 0.7,
        // Targets are 1 and -1, so a larger score is only an extreme colour.
        largest_score: 1.5,
        // Shadows make edges too, so an edge only chooses among boundaries that are otherwise alike.
        edge_evidence: 0.3,
        // Against ground, for each unit of rise above the expected middle. The unit is the ground's height below it.
        rise_evidence: 1.4,
        // Nothing that rises above this is ground, or a white sky would continue snow.
        ceiling: 0.33,
        // For each row that the boundary moves between columns, on a grid 64 wide: about one cell's evidence.
        climb_cost: 0.9,

        // Step 4. A third round gains nothing.
        rounds: 2,
        // Small, since 768 samples face only 31 terms.
        ridge: 0.01,
        // The far field is what is to be classified, so its pseudo-labels count in full.
        pseudo_label_weight: 1.0,
        // Cells above the ceiling teach little: sky is easy, and there is much of it.
        ceiling_weight: 0.15,
        // Labelled cells count less the farther they lie below the far field, which they resemble less.
        near_fade: 0.2,

        // Step 5. The frame's own weights count as this many perfect voters, as they alone have seen its far field.
        own_votes: 2.0,
        // Like ground can lie before woods or before bare hills, and weights from one mislead on the other.
        backdrop_weight: 12.0,
        // A voter that knew a Gaussian this near as the other class contradicts the frame.
        same_terrain: 0.5,

        // Step 6. A cell this far from a Gaussian is not that terrain; nearly all of its own cells are nearer.
        novel: 1.9,
        // Most of its own cells are nearer than this.
        typical: 0.7,
        // Below the boundary, a cell is still not ground if it is this far from all ground...
        novelty_exception: 1.9,
        // ...or this much nearer to a remembered obstacle, which was seen in another light and needs a clear lead...
        remembered_lead: 0.6,
        // ...or if its score and its likeness to the near classes together favour ground by less than this.
        least_lead: 0.1,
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
        self.likeness_evidence = 0.2 + 0.4 * hilly;
        self.ceiling = 0.5 + hilly;
        self.rise_evidence *= 1.0 - 0.5 * hilly;
        self.toward_horizon += (1.0 - self.toward_horizon) * hilly;
        self
    }

    pub fn without(mut self, part: Part) -> Self {
        match part {
            Part::PseudoLabels => self.pseudo_label_weight = 0.0,
            Part::SecondRound => self.rounds = 1,
            Part::ScoreEvidence => self.score_evidence = 0.0,
            Part::HeightEvidence => self.rise_evidence = 0.0,
            Part::EdgeEvidence => self.edge_evidence = 0.0,
            Part::Smoothness => self.climb_cost = 0.0,
            Part::Mixtures => self.components = 1,
            Part::Products => self.products = false,
            Part::ColumnDistance => self.column_distance = false,
            Part::ChangePoint => self.change_overrules = [2.0, 3.0],
            Part::Backdrop => self.backdrop_weight = 0.0,
            Part::Contradiction => self.same_terrain = 0.0,
            Part::NoveltyException => self.novelty_exception = f32::INFINITY,
            Part::RememberedException => self.remembered_lead = f32::INFINITY,
            Part::NearException => self.least_lead = f32::NEG_INFINITY,
            Part::StreakFilter => self.severe = 0.0,
            Part::MostRaised => self.most_raised = 1.0,
            Part::Steadying => self.same_mounting = 0.0,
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
    SecondRound,
    ScoreEvidence,
    HeightEvidence,
    EdgeEvidence,
    Smoothness,
    Mixtures,
    Products,
    ColumnDistance,
    ChangePoint,
    Backdrop,
    Contradiction,
    NoveltyException,
    RememberedException,
    NearException,
    StreakFilter,
    MostRaised,
    Steadying,
    CeilingWeight,
    NearFade,
}
