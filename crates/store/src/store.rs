use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::mpsc::{self, Sender};
use std::thread::JoinHandle;

use arc_swap::{ArcSwap, ArcSwapOption};
use farfield_terrain::{Learned, Memory, ModelId};
use parking_lot::{Mutex, RwLock};

use crate::batch::Source;
use crate::folder::Folder;
use crate::log::{Log, LogWriter, Slot};
use crate::pending::PendingModel;
use crate::recovery::recover_at_start;
use crate::state::State;
use crate::writer::{Job, Outcome, Request, Writer};
use crate::{
    Change, Health, MemoryName, MergeCounts, PauseFlag, RobotName, Scope, Settings, StoreError, Teacher,
};

/// A handle on an open data folder. Clones share it, and the last one closes it.
///
/// Methods that write block until the change would survive a power cut, except for
/// [`Store::teach_in_background`].
#[derive(Clone)]
pub struct Store {
    pub(crate) shared: Arc<Shared>,
    writer: Arc<WriterThread>,
}

pub(crate) struct Shared {
    pub folder: Folder,
    pub settings: Settings,
    pub state: ArcSwap<State>,
    /// The log, or why it is not open.
    pub log: RwLock<Result<Log, StoreError>>,
    /// Why the last write failed, until the log has been reopened.
    pub failure: ArcSwapOption<StoreError>,
    /// The free bytes that the last model needed, if it was refused for lack of them, or else zero.
    pub refused_model_needs: AtomicU64,
    /// Oldest first.
    pub pending: Mutex<Vec<Arc<PendingModel>>>,
    pub last_health: Mutex<Health>,
    listeners: Mutex<Vec<Box<dyn Fn() + Send>>>,
}

struct WriterThread(Mutex<Option<(Sender<Job>, JoinHandle<()>)>>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Taught {
    Stored,
    AlreadyKnown,
}

impl Taught {
    pub(crate) fn from_outcome(
        outcome: Outcome,
        memory: &MemoryName,
        id: ModelId,
    ) -> Result<Self, StoreError> {
        match outcome? {
            MergeCounts { stored: 1, .. } => Ok(Self::Stored),
            MergeCounts { already_known: 1, .. } => Ok(Self::AlreadyKnown),
            _ => Err(StoreError::Deleted { memory: memory.clone(), id }),
        }
    }
}

impl Store {
    /// Opens a data folder, or makes one, and loads every model.
    pub fn open(path: impl AsRef<Path>, settings: Settings) -> Result<Self, StoreError> {
        let folder = Folder::open(path.as_ref())?;
        let (log, replayed) = recover_at_start(&folder)?;
        let shared = Arc::new(Shared {
            folder,
            settings,
            state: ArcSwap::from_pointee(replayed.state),
            failure: ArcSwapOption::from_pointee(log.as_ref().err().cloned()),
            log: RwLock::new(log),
            refused_model_needs: AtomicU64::new(0),
            pending: Mutex::default(),
            last_health: Mutex::default(),
            listeners: Mutex::default(),
        });
        shared.check_health();
        let (writer, (jobs, queue)) = (Writer::new(shared.clone(), replayed.obsolete), mpsc::channel());
        let thread = std::thread::Builder::new().name("store-writer".into()).spawn(|| writer.run(queue))?;
        Ok(Self { shared, writer: Arc::new(WriterThread(Mutex::new(Some((jobs, thread))))) })
    }

    /// Finishes the writes under way and frees the folder. Snapshots can still be taken.
    pub fn close(&self) {
        self.writer.stop();
    }

    pub fn node_id(&self) -> &str {
        &self.shared.folder.node_id
    }

    pub fn settings(&self) -> &Settings {
        &self.shared.settings
    }

    /// The durable models. Never waits for the disk. An unused name gives an empty memory.
    pub fn snapshot(&self, memory: &MemoryName) -> Memory {
        self.state().memories.get(memory).map(|index| index.memory.clone()).unwrap_or_default()
    }

    /// Whether a pause or a limit would refuse a new model. Never waits for the disk.
    pub fn may_teach(&self, memory: &MemoryName, robot: Option<&RobotName>) -> Result<(), StoreError> {
        let state = self.state();
        state.check_not_paused(memory, robot)?;
        state.check_limits(memory, &self.shared.settings)
    }

    pub fn teach(
        &self,
        memory: &MemoryName,
        model: &Learned,
        teacher: Teacher,
    ) -> Result<Taught, StoreError> {
        let change = Change::Taught { memory: memory.clone(), teacher, model: model.clone() };
        Taught::from_outcome(self.submit(Request::Merge(vec![change], Source::Robot)), memory, model.known.id)
    }

    /// Gives these ids tombstones, whether or not their models have arrived, and returns how many had.
    pub fn delete(&self, memory: &MemoryName, ids: &[ModelId]) -> Result<u64, StoreError> {
        Ok(self.submit(Request::Merge(Change::deleting(memory, ids), Source::Operator))?.removed)
    }

    /// Pauses or resumes learning, here and across the fleet.
    pub fn set_paused(&self, scope: Scope, paused: bool) -> Result<(), StoreError> {
        let flag = PauseFlag { version: self.state().pause_flag(&scope).version.saturating_add(1), paused };
        self.submit(Request::Merge(vec![Change::PauseSet { scope, flag }], Source::Operator)).map(drop)
    }

    /// Merges changes that another node has accepted, so pauses and limits do not apply. Those
    /// that the disk has no room for are passed over, and counted as [`MergeCounts::skipped`].
    pub fn merge(&self, changes: Vec<Change>) -> Result<MergeCounts, StoreError> {
        self.submit(Request::Merge(changes, Source::Fleet))
    }

    /// The log's positions run from zero up to this one, which the next change will take.
    pub fn log_end(&self) -> u64 {
        self.state().log_end
    }

    /// `None` where a model has since been deleted, or a record is set aside.
    pub fn change_at(&self, position: u64) -> Result<Option<Change>, StoreError> {
        let Slot::Record(record) = self.with_log(|log| log.read(position))? else { return Ok(None) };
        Ok(Change::decode(&record).ok().filter(|change| match change {
            Change::Taught { memory, model, .. } => !self.state().is_deleted(memory, model.known.id),
            _ => true,
        }))
    }

    /// Calls `listener` after each write. It runs on the writer's thread, and must not block.
    pub fn on_change(&self, listener: impl Fn() + Send + 'static) {
        self.shared.listeners.lock().push(Box::new(listener));
    }

    /// A few bytes kept with the log, such as a reader's place in it. They are forgotten if the
    /// log ever loses a record.
    pub fn bookmark(&self, name: &str) -> Result<Option<Vec<u8>>, StoreError> {
        self.with_log(|log| log.bookmark(name))
    }

    pub fn set_bookmark(&self, name: &str, value: Vec<u8>) -> Result<(), StoreError> {
        self.submit(Request::Bookmark(name.into(), value)).map(drop)
    }

    pub(crate) fn state(&self) -> Arc<State> {
        self.shared.state.load_full()
    }

    pub(crate) fn submit(&self, request: Request) -> Outcome {
        let (reply, outcome) = mpsc::sync_channel(1);
        self.send(Job { request, reply: Box::new(move |outcome| drop(reply.send(outcome))) })?;
        outcome.recv().unwrap_or(Err(StoreError::Closed))
    }

    pub(crate) fn send(&self, job: Job) -> Result<(), StoreError> {
        self.writer.0.lock().as_ref().and_then(|(jobs, _)| jobs.send(job).ok()).ok_or(StoreError::Closed)
    }

    fn with_log<T>(&self, read: impl FnOnce(&Log) -> Result<T, StoreError>) -> Result<T, StoreError> {
        read(self.shared.log.read().as_ref().map_err(Clone::clone)?).map_err(|error| match error {
            StoreError::Damaged(cause) => StoreError::Damaged(format!("{cause}; a restart repairs it")),
            other => other,
        })
    }
}

impl Shared {
    pub fn publish(&self, state: State) {
        self.state.store(Arc::new(state));
        self.listeners.lock().iter().for_each(|listener| listener());
    }

    /// Only for the writer's thread.
    pub fn write_log(
        &self,
        write: impl FnOnce(&mut LogWriter) -> Result<(), StoreError>,
    ) -> Result<(), StoreError> {
        let log = self.log.read();
        let mut writer = log.as_ref().map_err(Clone::clone)?.writer(&self.folder.watchdog);
        write(&mut writer).inspect_err(|error| self.note_failure(error))
    }

    pub fn note_failure(&self, error: &StoreError) {
        if self.failure.swap(Some(Arc::new(error.clone()))).is_none() {
            tracing::error!(%error, "a write failed; the store keeps answering and will try again");
        }
    }
}

impl WriterThread {
    fn stop(&self) {
        let running = self.0.lock().take();
        if let Some((jobs, thread)) = running {
            drop(jobs);
            // A panic there has been printed, and has failed every write since.
            let _ = thread.join();
        }
    }
}

impl Drop for WriterThread {
    fn drop(&mut self) {
        self.stop();
    }
}
