//! One line of the plan, in one run, with what it remembers from frame to frame.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use farfield_engine::{Engine, Observation, Options, RobotState, Settings};
use farfield_parallel::Cpu;
use farfield_raster::Confidence;
use farfield_terrain::adaptive::Adaptive;
use farfield_terrain::paper::{Paper, Rules};
use farfield_terrain::{Ensemble, Learning, Memory, Method, MethodName, ModelId, StoredModel, Voter};
use fastrand::Rng;

use crate::ablations::Condition;
use crate::baselines::{GaussianSvm, by_image_row};
use crate::drives::LabelledFrame;
use crate::plan::{Kind, PAPER_K, Pick, Prior};
use crate::without_encoder::WithoutEncoder;
use crate::{Error, Plan, Visit};

/// A model's weight by recency halves over this many frames.
const HALF_LIFE_FRAMES: f32 = 10.0;

/// A frame, whose near field is labelled once for every method.
pub(crate) struct ObservedFrame<'a> {
    pub index: usize,
    pub frame: &'a LabelledFrame,
    pub observation: Observation<'a>,
}

/// One seed's methods, and its model of every frame that could teach one.
pub(crate) struct Run {
    pub seed: u64,
    pub engine: Engine,
    paper: Paper,
    memory: Memory,
    /// In the order of their frames.
    taught: Vec<(usize, Arc<StoredModel>)>,
    last_training_took: Duration,
}

impl Run {
    pub fn new(plan: &Plan, seed: u64) -> Result<Self, Error> {
        let mut settings: Settings = plan.engine.clone();
        settings.methods.paper.seed = seed;
        let (engine, paper) = (Engine::new(settings.clone())?, Paper::new(settings.methods.paper)?);
        Ok(Self {
            seed,
            engine,
            paper,
            memory: Memory::default(),
            taught: Vec::new(),
            last_training_took: Duration::ZERO,
        })
    }

    pub fn learn(&mut self, observed: &ObservedFrame) {
        let start = Instant::now();
        if let Ok(learned) = observed.observation.train(&self.paper) {
            self.memory.insert(learned.known.clone());
            self.taught.push((observed.index, learned.known));
        }
        self.last_training_took = start.elapsed();
    }

    /// The models that `pick` names without scoring any.
    fn picked(&self, pick: Pick, frame: usize) -> Vec<Arc<StoredModel>> {
        let so_far = self.taught.partition_point(|&(taught_at, _)| taught_at <= frame);
        let taught: Vec<_> = match pick {
            Pick::Best(_) => Vec::new(),
            Pick::Random(k) => {
                let mut rng = Rng::with_seed(self.seed << 32 | frame as u64);
                rng.choose_multiple(&self.taught, k)
            }
            Pick::Previous(k) => self.taught[..so_far].iter().rev().take(k).collect(),
            Pick::First => self.taught.iter().take(1).collect(),
        };
        taught.into_iter().map(|(_, known)| known.clone()).collect()
    }
}

pub(crate) struct MethodUnderTest {
    kind: Kind,
    /// Unused by those that share the run's.
    memory: Memory,
    robot: RobotState,
    /// The sum of each model's scores above chance on the frames that it answered, and their count.
    usefulness: HashMap<ModelId, (f32, f32)>,
    gaussian: Option<GaussianSvm>,
}

impl MethodUnderTest {
    pub fn new(kind: Kind) -> Self {
        Self {
            kind,
            memory: Memory::default(),
            robot: RobotState::default(),
            usefulness: HashMap::new(),
            gaussian: None,
        }
    }

    pub fn condition(&self) -> Condition {
        if let Kind::Ablation(ablation) = self.kind { ablation.condition } else { Condition::AsRecorded }
    }

    /// Builds this frame's model ahead of a second visit.
    pub fn prebuild(&mut self, run: &Run, observed: &ObservedFrame) {
        let learned = with_own_method(&self.kind, run, |method| observed.observation.train(method));
        if let Some(Ok(learned)) = learned {
            self.memory.insert(learned.known);
        }
    }

    /// The answer, and what it would cost a robot that ran this method alone.
    pub fn answer(&mut self, run: &Run, observed: &ObservedFrame, visit: Visit) -> (Confidence, Duration) {
        let (start, mut shared) = (Instant::now(), Duration::ZERO);
        let confidence = match self.kind.clone() {
            Kind::Shared(pick, rules, prior) => {
                if visit == Visit::First && pick != Pick::First {
                    shared = run.last_training_took;
                }
                self.answer_from_shared(run, observed, pick, rules, prior)
            }
            Kind::GaussianSvm => {
                // Like the linear one, it keeps the last model through frames that teach none.
                self.gaussian =
                    GaussianSvm::fit(&run.paper, &observed.observation, run.seed).or(self.gaussian.take());
                let appearance = observed.observation.appearance;
                let answer = |svm: &GaussianSvm| svm.classify(&run.paper, appearance);
                self.gaussian.as_ref().map_or_else(|| Confidence::unknown(appearance.size()), answer)
            }
            Kind::ImageRow => by_image_row(observed.frame),
            kind => {
                let learning = match (visit, &kind) {
                    (Visit::Second, _) => Learning::Never,
                    (Visit::First, Kind::Sparse { .. }) => Learning::Always,
                    (Visit::First, _) => Learning::AsNeeded,
                };
                let memory = if self.condition() == Condition::NoMemory {
                    Memory::default()
                } else {
                    self.memory.clone()
                };
                let k = matches!(kind, Kind::Sparse { .. }).then_some(PAPER_K);
                let answer = |method: &dyn Method| {
                    self.classify(run, observed, &memory, Options { learning, k, ..Options::new(method) })
                };
                with_own_method(&kind, run, answer).expect("the other kinds are matched above")
            }
        };
        (confidence, start.elapsed() + shared)
    }

    fn classify(
        &mut self,
        run: &Run,
        ObservedFrame { observation, .. }: &ObservedFrame,
        memory: &Memory,
        options: Options,
    ) -> Confidence {
        crate::mapper::perceive(&run.engine, observation, memory, options, &mut self.robot, &mut self.memory)
    }

    fn answer_from_shared(
        &mut self,
        run: &Run,
        observed: &ObservedFrame,
        pick: Pick,
        rules: Rules,
        prior: Prior,
    ) -> Confidence {
        let paper = run.paper.clone().with_rules(rules);
        let frozen = Options { learning: Learning::Never, ..Options::new(&paper) };
        let Pick::Best(k) = pick else {
            let picked = run.picked(pick, observed.index);
            return self.classify(run, observed, &run.memory, Options { named: Some(&picked), ..frozen });
        };
        if prior == Prior::Equal {
            return self.classify(run, observed, &run.memory, Options { k: Some(k), ..frozen });
        }
        let scene = observed.observation.scene(&paper);
        let (mut voters, mut priors) = (Vec::new(), Vec::new());
        let ranked = paper.rank(&scene, &run.memory, k, Cpu::best());
        for ranked in &ranked {
            let (id, score) = (ranked.known.id, ranked.score);
            voters.extend(ranked.known.model().map(|model| Voter { model, score }));
            priors.push(if prior == Prior::Recency {
                let taught = run.taught.iter().filter(|(_, known)| known.id == id);
                let age = taught.map(|(taught_at, _)| taught_at.abs_diff(observed.index)).min().unwrap_or(0);
                0.5f32.powf(age as f32 / HALF_LIFE_FRAMES)
            } else {
                let (sum, count) = self.usefulness.entry(id).or_default();
                (*sum, *count) = (*sum + score.map_or(0.0, |score| score - 0.5), *count + 1.0);
                (*sum / *count).max(0.0)
            });
        }
        observed.observation.turned_back(paper.evaluate_weighted(
            &paper.prepare(&scene, Cpu::best()),
            &voters,
            Some(&priors),
        ))
    }
}

/// `None` for the kinds that keep no memory of their own.
fn with_own_method<T>(kind: &Kind, run: &Run, work: impl FnOnce(&dyn Method) -> T) -> Option<T> {
    match *kind {
        Kind::Served(name) => Some(work(run.engine.methods().get(name))),
        Kind::WithoutEncoder => Some(work(&WithoutEncoder(run.engine.methods().get(MethodName::Adaptive)))),
        Kind::Path(distance) => Some(work(run.engine.methods().path_with(distance))),
        Kind::Sparse { kept_weights } => Some(work(
            &run.paper.clone().with_rules(Rules { kept_weights: Some(kept_weights), ..Rules::default() }),
        )),
        Kind::Ablation(ablation) => {
            Some(work(&ablation.without.map_or_else(Adaptive::default, Adaptive::without)))
        }
        Kind::Shared(..) | Kind::GaussianSvm | Kind::ImageRow => None,
    }
}
