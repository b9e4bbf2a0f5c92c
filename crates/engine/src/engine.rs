use std::sync::Arc;

use farfield_check::Invalid;
use farfield_geometry::{NearField, Priors, Sensors, kind, segment_ground_with_priors};
use farfield_parallel::Cpu;
use farfield_raster::{Appearance, Confidence, Encoder};
use farfield_terrain::{
    Job, Learning, Memory, MemoryUpdate, Method, MethodName, MethodParams, Methods, ModelId, Outcome, Ranked,
    Selection, Stage, StoredModel, Unteachable, path,
};

use crate::difficulty::Recalled;
use crate::{Frame, FrameError, Observation, blank};

#[derive(Clone, Debug)]
pub struct Settings {
    /// How many models vote, unless a request says.
    pub k: usize,
    pub methods: MethodParams,
    pub geometry: farfield_geometry::Params,
    pub encoder: Option<Arc<dyn Encoder>>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            k: farfield_terrain::DEFAULT_K,
            methods: MethodParams::default(),
            geometry: Default::default(),
            encoder: None,
        }
    }
}

/// Checked settings. It has no state, so any number of cameras may use it at once.
pub struct Engine {
    settings: Settings,
    methods: Methods,
}

/// How one frame is to be answered.
#[derive(Clone)]
pub struct Options<'a> {
    pub method: &'a dyn Method,
    pub learning: Learning,
    /// `None`: the engine's, or the path method's own.
    pub k: Option<usize>,
    /// If present, exactly these vote.
    pub named: Option<&'a [Arc<StoredModel>]>,
    /// The camera's [last voters](crate::RobotState::last_voters), for a frame with no near field to choose by.
    pub last_voters: &'a [ModelId],
}

impl<'a> Options<'a> {
    pub fn new(method: &'a dyn Method) -> Self {
        Self { method, learning: Learning::AsNeeded, k: None, named: None, last_voters: &[] }
    }
}

/// What a frame shows, and what it taught.
#[derive(Clone, Debug)]
pub struct Perception {
    pub confidence: Confidence,
    /// Best first.
    pub voters: Vec<Ranked>,
    /// Whether the near field chose the voters, and not the caller or habit.
    pub chosen_by_near_field: bool,
    pub update: MemoryUpdate,
}

impl Engine {
    pub fn new(settings: Settings) -> Result<Self, Invalid> {
        settings.geometry.check().map_err(|fault| fault.under("geometry"))?;
        let methods = Methods::new(settings.methods.clone()).map_err(|fault| fault.under("methods"))?;
        Ok(Self { settings, methods })
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn methods(&self) -> &Methods {
        &self.methods
    }

    pub fn check<'a>(
        &self,
        appearance: Appearance<'a>,
        sensors: Sensors<'a>,
    ) -> Result<Frame<'a>, FrameError> {
        Frame::new(appearance, sensors, &self.settings.geometry)
    }

    /// Labels the near field, and decides whether the frame may teach.
    pub fn observe<'a>(&'a self, frame: &'a Frame, cpu: Cpu) -> Observation<'a> {
        self.observe_recalling(frame, &Memory::default(), None, cpu)
    }

    /// The same, with what driving has taught `memory`. That comes first, since what gives way is no part of the ground.
    /// `usual_height_m` is the camera's [usual height](crate::RobotState::usual_height_m).
    pub fn observe_recalling<'a>(
        &'a self,
        frame: &'a Frame,
        memory: &Memory,
        usual_height_m: Option<f32>,
        cpu: Cpu,
    ) -> Observation<'a> {
        let (appearance, sensors) = (frame.appearance(), frame.sensors());
        let mounting = sensors.camera.and_then(|camera| camera.mounting).unwrap_or_default();
        let unmeasured =
            Observation::new(appearance, NearField::default(), None, mounting.quarter_turns(), cpu)
                .with_embedding(frame.embedding(), self.settings.encoder.as_deref());
        let recalled = match memory.has_any(MethodName::Difficulty) {
            true => Recalled::of(&unmeasured, memory, sensors.thresholds.crossable_m.unwrap_or(0.0)),
            false => Recalled::default(),
        };
        let crossable_m = recalled.crossable.as_ref().map(|crossable| &crossable.up_to_m);
        let priors = Priors { crossable_m, usual_height_m };
        let near = segment_ground_with_priors(appearance, sensors, priors, &self.settings.geometry, cpu);
        let unteachable = blank::reason(appearance).or_else(|| near.fault.clone().map(Unteachable));
        unmeasured.measured(near, unteachable, recalled)
    }

    /// Chooses the voters, learns if need be, classifies every pixel, and lets measurement overrule that.
    pub fn perceive(
        &self,
        observation: &Observation,
        memory: &Memory,
        options: &Options,
        on_stage: &mut dyn FnMut(Stage),
    ) -> Perception {
        let Observation { near, unteachable, cpu, .. } = observation;
        let scene = observation.scene(options.method);
        let method = options.method.space(&scene).method;
        let k =
            options.k.unwrap_or(if method == MethodName::Path { path::DEFAULT_K } else { self.settings.k });
        let selection =
            options.named.map_or(Selection::Best { k, last_voters: options.last_voters }, Selection::Exactly);
        let learning = if unteachable.is_some() { Learning::Never } else { options.learning };

        let job = Job { memory, selection, learning, cpu: *cpu };
        let Outcome { confidence, voters, update } = options.method.classify(&scene, job, on_stage);

        let mut confidence = observation.turned_back(confidence);

        // The published methods stay as published: they answer from appearance alone.
        if method == MethodName::Adaptive {
            near.impose(&mut confidence, *cpu);
            if let Some(kinds) = near.kinds.as_ref().filter(|_| observation.recalled.crossable.is_some()) {
                for (levels, sure) in [(&mut confidence.ground, u8::MAX), (&mut confidence.obstacle, 0)] {
                    levels.paint(
                        kinds,
                        *cpu,
                        move |level, kind| if kind == kind::YIELDING { sure } else { level },
                    );
                }
            }
        }
        near.blank_ignored(&mut confidence, *cpu);

        let update = match unteachable {
            Some(reason) if options.learning != Learning::Never => MemoryUpdate::Unteachable(reason.clone()),
            _ => update,
        };
        let chosen_by_near_field =
            options.named.is_none() && voters.iter().all(|voter| voter.score.is_some());
        Perception { confidence, voters, chosen_by_near_field, update }
    }
}
