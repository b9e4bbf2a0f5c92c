//! What a node does with a frame: check it, run the pipeline, and keep what was learned.

use std::sync::Arc;
use std::time::Instant;

use farfield_proto::lesson::Result as LessonResult;
use farfield_proto::{self as proto, *};
use farfield_store::{MemoryName, RobotName};
use farfield_terrain::pipeline::{self, Job, Outcome, Pipeline, Selection, Stage};
use farfield_terrain::{Cpu, Known, MethodName, ModelId, Observation, Space, Unteachable, path};

use crate::access::Right;
use crate::admission::Turn;
use crate::error::Refusal;
use crate::gate::Call;
use crate::node::Node;
use crate::settings::MAX_K;
use crate::wire::{self, Frame, Options};

const BYTES_PER_SCORE: usize = 41;

impl Node {
    pub fn train(
        &self,
        call: &Call,
        request: &TrainModelRequest,
        mut turn: Turn,
    ) -> Result<TrainModelResponse, Refusal> {
        let (memory, robot) = (call.memory(&request.memory, Right::Teach)?, call.robot(&request.robot)?);
        let method = self.method(request.method, request.path_distance)?;
        let (frame, cpu) = self.check(&request.frame, &mut turn)?;
        let learned = self.observe(&frame, cpu).train(method, cpu)?;
        drop(turn);
        let lesson = self.keep(&memory, robot, &learned)?;
        let already_known = lesson.result() == LessonResult::AlreadyKnown;
        Ok(TrainModelResponse { already_known, model_id: lesson.model_id, summary: lesson.reason })
    }

    pub fn score(
        &self,
        call: &Call,
        request: &ScoreModelsRequest,
        mut turn: Turn,
    ) -> Result<ScoreModelsResponse, Refusal> {
        let memory = self.store.snapshot(&call.memory(&request.memory, Right::Read)?);
        let method = self.method(request.method, request.path_distance)?;
        let (frame, cpu) = self.check(&request.frame, &mut turn)?;
        let limit = if request.limit == 0 { self.settings.k } else { request.limit as usize };
        call.ticket.make_room_for_reply(limit.min(memory.len()) * BYTES_PER_SCORE)?;
        let ranked = method.rank(&self.observe(&frame, cpu).scene(), &memory, limit, cpu);
        let (shown, held) = (ranked.len(), memory.shelf_len(&method.space_of(&frame.appearance)));
        let summary = match ranked.first().map(|best| best.score) {
            None => "this memory holds no model of this method and feature space".into(),
            Some(None) => format!("no near field to score on: the newest {shown} of {held} models"),
            Some(Some(score)) => format!("the best {shown} of {held} models; the first scores {score:.2}"),
        };
        Ok(ScoreModelsResponse { models: wire::scored(&ranked), summary })
    }

    pub fn classify(
        &self,
        call: &Call,
        request: &ClassifyRequest,
        mut turn: Turn,
        arrived: Instant,
        dropped_frames: u32,
    ) -> Result<ClassifyResponse, Refusal> {
        let mut clock = Stopwatch(arrived);
        let mut timings = Timings { queue_ms: clock.lap_ms(), ..Timings::default() };

        let (name, robot) = (call.memory(&request.memory, Right::Read)?, call.robot(&request.robot)?);
        let (method, options) =
            (self.method(request.method, request.path_distance)?, Options::check(request)?);
        let (frame, cpu) = self.check(&request.frame, &mut turn)?;
        call.ticket.make_room_for_reply(options.reply_bytes(frame.appearance.size()))?;
        let (memory, space) = (self.store.snapshot(&name), method.space_of(&frame.appearance));
        let named = self.named_models(&name, &request.model_ids, &space)?;
        timings.decode_ms = clock.lap_ms();

        let observation = self.observe(&frame, cpu);
        timings.geometry_ms = clock.lap_ms();

        let barred = self.bar_to_learning(call, &name, robot.as_ref(), options.learning);
        let learning = match (&barred, options.learning) {
            (Some(lesson), _) => pipeline::Learning::Never(Unteachable(lesson.reason.clone())),
            (None, Learning::Always) => pipeline::Learning::Always,
            (None, _) => pipeline::Learning::AsNeeded,
        };
        let default_k = if space.method == MethodName::Path { path::DEFAULT_K } else { self.settings.k };
        let (k, last_served) = (options.k.unwrap_or(default_k), &self.usage.last_served(&name, &space));
        let selection =
            if named.is_empty() { Selection::Best { k, last_served } } else { Selection::Exactly(&named) };
        let mut on_stage = |stage| {
            *match stage {
                Stage::Features => &mut timings.features_ms,
                Stage::Score => &mut timings.score_ms,
                Stage::Learn => &mut timings.learn_ms,
                Stage::Evaluate => &mut timings.evaluate_ms,
            } = clock.lap_ms();
        };
        let Outcome { confidence, voters, lesson } =
            observation.classify(method, Job { memory: &memory, selection, learning, cpu }, &mut on_stage);

        let robot_name = robot.as_ref().map_or("", RobotName::as_str);
        let mut summary = wire::summary(&confidence, &voters, cpu);
        if let Some(plane) = observation.near.plane {
            // A wrong scale or baseline shows here at a glance.
            summary += &format!("; camera {:.2} m up", plane.camera_height_m);
        }
        let mut reply = ClassifyResponse {
            models: wire::scored(&voters),
            dropped_frames,
            ..wire::echo(request.frame.as_ref())
        };
        let shot =
            options.draw(&mut reply, &observation, confidence, self.live.wants_shot(&name, robot_name), cpu);
        timings.output_ms = clock.lap_ms();

        // Waiting for the disk needs no core.
        drop(turn);
        let lesson = barred.unwrap_or_else(|| self.take_lesson(&name, robot.clone(), lesson));
        timings.store_ms = clock.lap_ms();
        timings.total_ms = Stopwatch(arrived).lap_ms();

        let held = self.store.snapshot(&name);
        let stored: Vec<_> = voters.iter().filter(|voter| held.get(voter.known.id).is_some()).collect();
        self.usage.record(
            &name,
            &stored,
            named.is_empty() && voters.iter().all(|voter| voter.score.is_some()),
        );
        self.metrics.answered(&timings, lesson.result());
        reply.summary = format!("{summary}; {}; {:.1} ms", lesson.reason, timings.total_ms);
        (reply.lesson, reply.timings) = (Some(lesson), Some(timings));
        self.live.record(&name, robot_name, &reply, shot);
        Ok(reply)
    }

    fn method(&self, method: i32, path_distance: i32) -> Result<&dyn Pipeline, Refusal> {
        match (wire::method_name("method", method)?, wire::path_distance(path_distance)?) {
            (name, None) => Ok(self.methods.get(name)),
            (MethodName::Path, Some(distance)) => Ok(self.methods.path_with(distance)),
            (name, Some(_)) => Err(Refusal::invalid(
                "path_distance",
                format!("expected the path method with it, but found the {name} method"),
            )),
        }
    }

    fn check<'a>(
        &self,
        sent: &'a Option<proto::Frame>,
        turn: &mut Turn,
    ) -> Result<(Frame<'a>, Cpu), Refusal> {
        let mut borrow = |wanted| Cpu { cores: turn.borrow_cores(wanted), ..self.cpu };
        let cpu = borrow(wire::cores::for_decoding(sent.as_ref()));
        let frame = Frame::check(sent.as_ref(), self.settings.geometry.thresholds, cpu)?;
        let cpu = borrow(wire::cores::for_answering(&frame));
        Ok((frame, cpu))
    }

    fn observe<'a>(&self, frame: &'a Frame, cpu: Cpu) -> Observation<'a> {
        Observation::new(&frame.appearance, &frame.sensors, &self.settings.geometry, cpu)
    }

    fn named_models(
        &self,
        memory: &MemoryName,
        ids: &[String],
        space: &Space,
    ) -> Result<Vec<Arc<Known>>, Refusal> {
        if ids.len() > MAX_K {
            return Err(Refusal::invalid(
                "model_ids",
                format!("expected at most {MAX_K}, but found {}", ids.len()),
            ));
        }
        let find = |id: ModelId| match self.stored(memory, id)?.known.clone() {
            known if known.space == *space => Ok(known),
            known => Err(Refusal::invalid(
                "model_ids",
                format!("expected models of {space}, but {id} is of {}", known.space),
            )),
        };
        wire::model_ids(ids)?.into_iter().map(find).collect()
    }
}

struct Stopwatch(Instant);

impl Stopwatch {
    fn lap_ms(&mut self) -> f32 {
        let started = std::mem::replace(&mut self.0, Instant::now());
        (self.0 - started).as_secs_f32() * 1000.0
    }
}
