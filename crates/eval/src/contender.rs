//! One line of the plan, in one run, with what it remembers from frame to frame.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use farfield_terrain::paper::{self, Paper, Rules};
use farfield_terrain::pipeline::{Job, Learning, Lesson, Pipeline, Selection};
use farfield_terrain::{
    Confidence, Cpu, Known, Memory, Method, MethodName, MethodParams, Methods, ModelId, Observation,
    Unteachable, Voter, path,
};
use fastrand::Rng;

use crate::baselines::{GaussianSvm, by_image_row};
use crate::drives::Frame;
use crate::plan::{Kind, PAPER_K, Pick, Prior};
use crate::{Error, Plan, Visit};

/// A model's weight by recency halves over this many frames.
const HALF_LIFE_FRAMES: f32 = 10.0;

/// A frame, surveyed once for every contender.
pub(crate) struct Moment<'a> {
    pub index: usize,
    pub frame: &'a Frame,
    pub observation: Observation<'a>,
}

/// One seed's methods, and its model of every frame that could teach one.
pub(crate) struct Run {
    pub seed: u64,
    methods: Methods,
    paper: Paper,
    memory: Memory,
    /// In the order of their frames.
    lessons: Vec<(usize, Arc<Known>)>,
    last_lesson_took: Duration,
}

impl Run {
    pub fn new(plan: &Plan, seed: u64) -> Result<Self, Error> {
        let params = paper::Params { seed, ..plan.methods.paper.clone() };
        let methods = Methods::new(MethodParams { paper: params.clone(), ..plan.methods.clone() })
            .map_err(Error::Settings)?;
        let paper = Paper::new(params).map_err(Error::Settings)?;
        Ok(Self {
            seed,
            methods,
            paper,
            memory: Memory::default(),
            lessons: Vec::new(),
            last_lesson_took: Duration::ZERO,
        })
    }

    pub fn learn(&mut self, moment: &Moment) {
        let start = Instant::now();
        if let Ok(learned) = moment.observation.train(&self.paper, Cpu::best()) {
            self.memory.insert(learned.known.clone());
            self.lessons.push((moment.index, learned.known));
        }
        self.last_lesson_took = start.elapsed();
    }

    /// The models that `pick` names without scoring any.
    fn picked(&self, pick: Pick, frame: usize) -> Vec<Arc<Known>> {
        let so_far = self.lessons.partition_point(|&(taught_at, _)| taught_at <= frame);
        let lessons: Vec<_> = match pick {
            Pick::Best(_) => Vec::new(),
            Pick::Random(k) => {
                let mut rng = Rng::with_seed(self.seed << 32 | frame as u64);
                rng.choose_multiple(&self.lessons, k)
            }
            Pick::Previous(k) => self.lessons[..so_far].iter().rev().take(k).collect(),
            Pick::First => self.lessons.iter().take(1).collect(),
        };
        lessons.into_iter().map(|(_, known)| known.clone()).collect()
    }
}

pub(crate) struct Contender {
    kind: Kind,
    k: usize,
    /// Unused by those that share the run's.
    memory: Memory,
    last_served: Vec<ModelId>,
    /// The sum of each model's scores above chance on the frames that it answered, and their count.
    usefulness: HashMap<ModelId, (f32, f32)>,
    gaussian: Option<GaussianSvm>,
}

impl Contender {
    pub fn new(kind: Kind, plan: &Plan) -> Self {
        let k = match kind {
            Kind::Served(MethodName::Path) | Kind::Path(_) => path::DEFAULT_K,
            Kind::Served(_) => plan.k,
            _ => PAPER_K,
        };
        Self {
            kind,
            k,
            memory: Memory::default(),
            last_served: Vec::new(),
            usefulness: HashMap::new(),
            gaussian: None,
        }
    }

    /// Builds this frame's model ahead of a second visit.
    pub fn prebuild(&mut self, run: &Run, moment: &Moment) {
        let learned =
            with_own_method(&self.kind, run, |method| moment.observation.train(method, Cpu::best()));
        if let Some(Ok(learned)) = learned {
            self.memory.insert(learned.known);
        }
    }

    /// The answer, and what it would cost a robot that ran this contender alone.
    pub fn answer(&mut self, run: &Run, moment: &Moment, visit: Visit) -> (Confidence, Duration) {
        let (start, mut shared) = (Instant::now(), Duration::ZERO);
        let confidence = match self.kind.clone() {
            Kind::Shelf(pick, rules, prior) => {
                if visit == Visit::First && pick != Pick::First {
                    shared = run.last_lesson_took;
                }
                self.answer_from_shelf(run, moment, pick, rules, prior)
            }
            Kind::GaussianSvm => {
                // Like the linear one, it keeps the last model through frames that teach none.
                self.gaussian =
                    GaussianSvm::fit(&run.paper, &moment.observation, run.seed).or(self.gaussian.take());
                let (width, height) = moment.frame.appearance.size();
                let answer = |svm: &GaussianSvm| svm.classify(&run.paper, &moment.frame.appearance);
                self.gaussian.as_ref().map_or_else(|| Confidence::unknown(width, height), answer)
            }
            Kind::ImageRow => by_image_row(moment.frame),
            kind => {
                let learning = match (visit, &kind) {
                    (Visit::Second, _) => frozen(),
                    (Visit::First, Kind::Sparse { .. }) => Learning::Always,
                    (Visit::First, _) => Learning::AsNeeded,
                };
                let memory = self.memory.clone();
                let answer = |method: &dyn Pipeline| self.classify(method, moment, &memory, None, learning);
                with_own_method(&kind, run, answer).expect("the other kinds are matched above")
            }
        };
        (confidence, start.elapsed() + shared)
    }

    /// As the server does it: through the observation, keeping what was learned and who answered.
    fn classify(
        &mut self,
        method: &dyn Pipeline,
        moment: &Moment,
        memory: &Memory,
        named: Option<&[Arc<Known>]>,
        learning: Learning,
    ) -> Confidence {
        let selection =
            named.map_or(Selection::Best { k: self.k, last_served: &self.last_served }, Selection::Exactly);
        let outcome = moment.observation.classify(
            method,
            Job { memory, selection, learning, cpu: Cpu::best() },
            &mut |_| (),
        );
        self.last_served = outcome.voters.iter().map(|voter| voter.known.id).collect();
        if let Lesson::Learned(learned) = outcome.lesson {
            self.memory.insert(learned.known);
        }
        outcome.confidence
    }

    fn answer_from_shelf(
        &mut self,
        run: &Run,
        moment: &Moment,
        pick: Pick,
        rules: Rules,
        prior: Prior,
    ) -> Confidence {
        let paper = run.paper.clone().with_rules(rules);
        let Pick::Best(k) = pick else {
            return self.classify(
                &paper,
                moment,
                &run.memory,
                Some(&run.picked(pick, moment.index)),
                frozen(),
            );
        };
        self.k = k;
        if prior == Prior::Equal {
            return self.classify(&paper, moment, &run.memory, None, frozen());
        }
        let scene = moment.observation.scene();
        let (mut voters, mut priors) = (Vec::new(), Vec::new());
        let ranked = paper.rank(&scene, &run.memory, k, Cpu::best());
        for ranked in &ranked {
            let (id, score) = (ranked.known.id, ranked.score);
            voters.extend(ranked.known.model().map(|model| Voter { model, score }));
            priors.push(if prior == Prior::Recency {
                let lessons = run.lessons.iter().filter(|(_, known)| known.id == id);
                let age = lessons.map(|(taught_at, _)| taught_at.abs_diff(moment.index)).min().unwrap_or(0);
                0.5f32.powf(age as f32 / HALF_LIFE_FRAMES)
            } else {
                let (sum, count) = self.usefulness.entry(id).or_default();
                (*sum, *count) = (*sum + score.map_or(0.0, |score| score - 0.5), *count + 1.0);
                (*sum / *count).max(0.0)
            });
        }
        paper.evaluate_weighted(&paper.view(&scene, Cpu::best()), &voters, Some(&priors))
    }
}

fn frozen() -> Learning {
    Learning::Never(Unteachable("its models are built beforehand".into()))
}

/// `None` for the kinds that keep no memory of their own.
fn with_own_method<T>(kind: &Kind, run: &Run, work: impl FnOnce(&dyn Pipeline) -> T) -> Option<T> {
    match *kind {
        Kind::Served(name) => Some(work(run.methods.get(name))),
        Kind::Path(distance) => Some(work(run.methods.path_with(distance))),
        Kind::Sparse { kept_weights } => Some(work(
            &run.paper.clone().with_rules(Rules { kept_weights: Some(kept_weights), ..Rules::default() }),
        )),
        Kind::Shelf(..) | Kind::GaussianSvm | Kind::ImageRow => None,
    }
}
