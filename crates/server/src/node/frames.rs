//! A frame's way through the node: from the wire, through the engine, to the store and the reply.

use std::cell::LazyCell;
use std::sync::Arc;
use std::time::Instant;

use farfield_engine::{Frame, Options, Perception};
use farfield_geometry::Measured;
use farfield_parallel::Cpu;
use farfield_proto::lesson::Result as LessonResult;
use farfield_proto::{
    self as proto, ClassifyRequest, ClassifyResponse, ScoreModelsRequest, ScoreModelsResponse,
    TrainModelRequest, TrainModelResponse,
};
use farfield_store::{MemoryName, RobotName};
use farfield_terrain::{Learning, ModelId, Space, StoredModel};

use super::lessons::refused;
use super::{Node, watching};
use crate::access::Right;
use crate::admission::Turn;
use crate::call::Call;
use crate::error::Refusal;
use crate::metrics::Stopwatch;
use crate::settings::MAX_K;
use crate::wire::{self, Asked};

const BYTES_PER_SCORE: usize = 41;

impl Node {
    pub fn classify(
        &self,
        call: &Call,
        request: &ClassifyRequest,
        turn: Turn,
        arrived: Instant,
        dropped_frames: u32,
    ) -> Result<ClassifyResponse, Refusal> {
        self.answer(call, request, turn, arrived, dropped_frames)
            .inspect_err(|why| self.note_refusal(call, request, why, dropped_frames))
    }

    fn answer(
        &self,
        call: &Call,
        request: &ClassifyRequest,
        mut turn: Turn,
        arrived: Instant,
        dropped_frames: u32,
    ) -> Result<ClassifyResponse, Refusal> {
        let mut clock = Stopwatch::since(arrived);
        let (name, robot) = (call.memory(&request.memory, Right::Read)?, call.robot(&request.robot)?);
        let method = wire::method(self.engine.methods(), request.method, request.path_distance)?;
        let (mut frame, cpu) = self.decode(&request.frame, &mut turn)?;
        let (asked, echo) = (Asked::check(request, &frame)?, wire::echo(request.frame.as_ref()));
        let size = frame.appearance().size();
        call.ticket.make_room_for_reply(asked.reply_bytes(size))?;
        if method.is_scale_free() && !asked.wants_pixels() {
            frame.shrink(cpu);
        }
        let visit = frame.visit(&echo.frame_name, echo.stamp_ns);
        if visit.is_some() && robot.is_none() {
            return Err(Refusal::invalid(
                "robot",
                "expected a name to keep the map under, since the frame has a pose, but found none",
            ));
        }
        clock.lap(|timings| &mut timings.decode_ms);

        let memory = self.store.snapshot_with_pending(&name);
        let state = self.robots.state(&name, call.robot_key(&request.robot));
        let usual_height_m = state.lock().usual_height_m(&echo.frame_name);
        let observation = self.engine.observe_recalling(&frame, &memory, usual_height_m, cpu);
        clock.lap(|timings| &mut timings.geometry_ms);

        let space = method.space(&observation.scene(method));
        let named = self.named_models(&name, &request.model_ids, &space)?;
        let last_voters = state.lock().last_voters(&echo.frame_name, &space).to_vec();
        let barred =
            self.bar_to_learning(call, &name, robot.as_ref()).filter(|_| asked.learning != Learning::Never);
        let learning = if barred.is_some() { Learning::Never } else { asked.learning };
        let named = Some(&named[..]).filter(|named| !named.is_empty());
        let options = Options { method, learning, k: asked.k, named, last_voters: &last_voters };
        // A grid or a map needs the relief, which a spare core can make meanwhile.
        let measured =
            observation.near.measured.as_deref().filter(|_| visit.is_some() || asked.grid.is_some());
        let (perception, _) = cpu.join(
            || self.engine.perceive(&observation, &memory, &options, &mut |stage| clock.stage(stage)),
            || measured.map(Measured::relief),
        );

        let evidence = LazyCell::new(|| observation.evidence(&perception.confidence));
        let seen = visit.map(|visit| (visit, &*evidence));
        let mut held = state.lock();
        held.integrate(&echo.frame_name, &perception);
        let taught = (learning != Learning::Never).then_some(&memory);
        let (started, felt) =
            seen.map(|(visit, evidence)| held.visit(&visit, evidence, taught)).unwrap_or_default();
        let map = asked.map.and_then(|spec| held.map.costs(&spec)).map(wire::cost_grid);
        drop(held);

        let map_started = started.map(|why| why.to_string()).unwrap_or_default();
        let grid = asked.grid.map(|spec| evidence.cost_grid(&spec));
        let hidden = observation.near.measured.as_ref().and_then(|measured| measured.hidden_by());
        let misses = grid.as_ref().and_then(|grid| evidence.misses(grid));
        let warnings = [misses, hidden].into_iter().flatten().map(String::from).collect();
        let robot_name = robot.as_ref().map_or("", RobotName::as_str);
        let shoot = || watching::shoot(&frame, &observation, &perception.confidence, &evidence);
        let shot = self.live.wants_shot(&name, robot_name, &echo.frame_name).then(shoot);
        drop(evidence);
        let Perception { confidence, voters, update, .. } = perception;
        let mut reply = asked.reply(
            &observation,
            confidence,
            &voters,
            grid,
            ClassifyResponse { dropped_frames, warnings, map, map_started, ..echo },
        );
        clock.lap(|timings| &mut timings.output_ms);

        // Waiting for the disk needs no core.
        drop(turn);
        let take = |update| match &barred {
            Some(refusal) => refused(refusal),
            None => self.take_lesson(&name, robot.clone(), update),
        };
        let lesson = take(update);
        // A stretch with two looks teaches two models, and the reply names one.
        reply.difficulty_lesson = felt.into_iter().map(take).min_by_key(|lesson| lesson.model_id.is_empty());
        clock.lap(|timings| &mut timings.store_ms);

        self.usage.record(&name, &self.store.snapshot_with_pending(&name), &voters);
        self.metrics.answered(&clock.timings, lesson.result());
        reply.summary += &format!("; {}; {:.1} ms", lesson.reason, clock.timings.total_ms);
        (reply.lesson, reply.timings) = (Some(lesson), Some(clock.timings));
        self.live.record(&name, robot_name, size, frame.sensors().pose, &reply, shot);
        Ok(reply)
    }

    pub fn train(
        &self,
        call: &Call,
        request: &TrainModelRequest,
        mut turn: Turn,
    ) -> Result<TrainModelResponse, Refusal> {
        let (memory, robot) = (call.memory(&request.memory, Right::Teach)?, call.robot(&request.robot)?);
        let method = wire::method(self.engine.methods(), request.method, request.path_distance)?;
        let (frame, cpu) = self.decode(&request.frame, &mut turn)?;
        let learned = self.engine.observe(&frame, cpu).train(method)?;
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
        let memory = self.store.snapshot_with_pending(&call.memory(&request.memory, Right::Read)?);
        let method = wire::method(self.engine.methods(), request.method, request.path_distance)?;
        let (frame, cpu) = self.decode(&request.frame, &mut turn)?;
        let limit = if request.limit == 0 { self.settings.k } else { request.limit as usize };
        call.ticket.make_room_for_reply(limit.min(memory.len()) * BYTES_PER_SCORE)?;
        let observation = self.engine.observe(&frame, cpu);
        let scene = observation.scene(method);
        let ranked = method.rank(&scene, &memory, limit, cpu);
        let (shown, held) = (ranked.len(), memory.count_in(&method.space(&scene)));
        let summary = match ranked.first().map(|best| best.score) {
            None => "this memory holds no model of this method and feature space".into(),
            Some(None) => format!("no near field to score on: the {shown} of {held} models that would vote"),
            Some(Some(score)) => format!("the best {shown} of {held} models; the first scores {score:.2}"),
        };
        Ok(ScoreModelsResponse { models: wire::scored(&ranked), summary })
    }

    /// Also borrows as many idle cores as the frame can use.
    fn decode<'a>(
        &self,
        sent: &'a Option<proto::Frame>,
        turn: &mut Turn,
    ) -> Result<(Frame<'a>, Cpu), Refusal> {
        let mut borrow = |wanted| Cpu { cores: turn.borrow_cores(wanted), ..self.cpu };
        let frame =
            wire::frame(sent.as_ref(), &self.engine, borrow(wire::cores::for_decoding(sent.as_ref())))?;
        let cpu = borrow(wire::cores::for_answering(&frame));
        Ok((frame, cpu))
    }

    fn named_models(
        &self,
        memory: &MemoryName,
        ids: &[String],
        space: &Space,
    ) -> Result<Vec<Arc<StoredModel>>, Refusal> {
        if ids.len() > MAX_K {
            return Err(Refusal::invalid(
                "model_ids",
                format!("expected at most {MAX_K}, but found {}", ids.len()),
            ));
        }
        let held = self.store.snapshot_with_pending(memory);
        let find = |id: ModelId| match held.get(id).cloned().ok_or_else(|| self.missing(memory, id))? {
            known if known.space.family() == space.family() => Ok(known),
            known => Err(Refusal::invalid(
                "model_ids",
                format!("expected models of {space}, but {id} is of {}", known.space),
            )),
        };
        wire::model_ids(ids)?.into_iter().map(find).collect()
    }
}
