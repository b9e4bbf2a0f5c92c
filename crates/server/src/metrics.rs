//! What the node has done, for Prometheus.

use std::time::Instant;

use farfield_proto::{GetFleetStatusResponse, MemoryInfo, Timings, lesson};
use farfield_store::Health;
use farfield_terrain::Stage;
use prometheus::{
    Histogram, HistogramOpts, HistogramVec, IntCounter, IntCounterVec, IntGaugeVec, Opts, Registry,
    TextEncoder, exponential_buckets,
};

type StageTime = (&'static str, fn(&Timings) -> f32);

const STAGES: [StageTime; 10] = [
    ("queue", |t| t.queue_ms),
    ("decode", |t| t.decode_ms),
    ("geometry", |t| t.geometry_ms),
    ("features", |t| t.features_ms),
    ("score", |t| t.score_ms),
    ("learn", |t| t.learn_ms),
    ("evaluate", |t| t.evaluate_ms),
    ("output", |t| t.output_ms),
    ("store", |t| t.store_ms),
    ("total", |t| t.total_ms),
];

pub struct Metrics {
    registry: Registry,
    stages: [Histogram; STAGES.len()],
    lessons: IntCounterVec,
    refusals: IntCounterVec,
    dropped_frames: IntCounter,
}

impl Metrics {
    pub fn new() -> prometheus::Result<Self> {
        let buckets = exponential_buckets(0.000_125, 2.0, 15)?;
        let stages = HistogramOpts::new("farfield_stage_seconds", "Wall time of each stage of a frame.");
        let stages = HistogramVec::new(stages.buckets(buckets), &["stage"])?;
        let lessons =
            IntCounterVec::new(Opts::new("farfield_frames_total", "Frames answered."), &["lesson"])?;
        let refusals =
            IntCounterVec::new(Opts::new("farfield_refusals_total", "Calls and frames refused."), &["code"])?;
        let dropped_frames =
            IntCounter::new("farfield_dropped_frames_total", "Frames that gave way to newer ones.")?;

        let registry = Registry::new();
        registry.register(Box::new(stages.clone()))?;
        registry.register(Box::new(lessons.clone()))?;
        registry.register(Box::new(refusals.clone()))?;
        registry.register(Box::new(dropped_frames.clone()))?;
        let stages = STAGES.map(|(name, _)| stages.with_label_values(&[name]));
        Ok(Self { registry, stages, lessons, refusals, dropped_frames })
    }

    pub fn answered(&self, timings: &Timings, lesson: lesson::Result) {
        for (histogram, (_, ms)) in self.stages.iter().zip(STAGES) {
            histogram.observe(f64::from(ms(timings)) / 1000.0);
        }
        self.lessons.with_label_values(&[lesson.as_str_name().trim_start_matches("RESULT_")]).inc();
    }

    pub fn refused(&self, code: tonic::Code) {
        self.refusals.with_label_values(&[format!("{code:?}")]).inc();
    }

    pub fn dropped(&self) {
        self.dropped_frames.inc();
    }

    /// Gauges are made for each scrape, from the memories that its caller may read.
    pub fn render(
        &self,
        memories: &[MemoryInfo],
        fleet: &GetFleetStatusResponse,
        health: &Health,
        problems: usize,
    ) -> prometheus::Result<String> {
        let gauges = Registry::new();
        let gauge = |name: &str, help: &str, labels: &[&str]| {
            let gauge = IntGaugeVec::new(Opts::new(name, help), labels)?;
            gauges.register(Box::new(gauge.clone())).map(|()| gauge)
        };
        let models = gauge("farfield_models", "Models held.", &["memory"])?;
        let full = gauge("farfield_memory_full", "1 while a memory is at its limit of models.", &["memory"])?;
        for memory in memories {
            full.with_label_values(&[&memory.name]).set(memory.full.into());
            models.with_label_values(&[&memory.name]).set(memory.models as i64);
        }
        for (name, help, value) in [
            ("farfield_problems", "Problems that `farfield info` lists.", problems as u64),
            ("farfield_disk_full", "1 while the disk has no room for a model.", health.disk_full.into()),
            ("farfield_disk_stalled", "1 while a write is stuck.", health.stalled_for.is_some().into()),
            ("farfield_fleet_connected", "1 while NATS is reachable.", fleet.connected.into()),
            ("farfield_fleet_lag", "The fleet's messages yet to be read.", fleet.lag),
            ("farfield_fleet_outbox", "This node's changes yet to be sent.", fleet.outbox),
            ("farfield_fleet_set_aside", "Malformed or newer-format messages.", fleet.set_aside),
        ] {
            gauge(name, help, &[])?.with_label_values::<&str>(&[]).set(value as i64);
        }
        TextEncoder::new().encode_to_string(&[self.registry.gather(), gauges.gather()].concat())
    }
}

/// Times one frame's stages.
pub struct Stopwatch {
    pub timings: Timings,
    last_lap: Instant,
}

impl Stopwatch {
    /// The time until now was spent in the queue.
    pub fn since(arrived: Instant) -> Self {
        let mut clock = Self { timings: Timings::default(), last_lap: arrived };
        clock.lap(|timings| &mut timings.queue_ms);
        clock
    }

    pub fn lap(&mut self, stage: impl FnOnce(&mut Timings) -> &mut f32) {
        let started = std::mem::replace(&mut self.last_lap, Instant::now());
        let ms = (self.last_lap - started).as_secs_f32() * 1000.0;
        *stage(&mut self.timings) += ms;
        self.timings.total_ms += ms;
    }

    pub fn stage(&mut self, stage: Stage) {
        self.lap(|timings| match stage {
            Stage::Features => &mut timings.features_ms,
            Stage::Score => &mut timings.score_ms,
            Stage::Learn => &mut timings.learn_ms,
            Stage::Evaluate => &mut timings.evaluate_ms,
        });
    }
}
