use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::thread::JoinHandle;

use arc_swap::{ArcSwap, ArcSwapOption};
use farfield_terrain::{Learned, Memory, ModelId};
use parking_lot::{Mutex, RwLock};

use crate::folder::Folder;
use crate::log::{Log, Slot};
use crate::recovery::{Recovered, recover};
use crate::state::State;
use crate::writer::{FREE_BYTES_TO_TEACH, Job, Source, Work, Writer};
use crate::{Change, MemoryName, RobotName, Scope, Settings, StoreError, Switch, Tally, Teacher};

/// Keeps a record of deletions within one cell, and one message.
const IDS_PER_RECORD: usize = 200;

/// A handle on an open data folder. Clones share it, and the last one closes it.
///
/// Methods that write block until the change would survive a power cut.
#[derive(Clone)]
pub struct Store {
    shared: Arc<Shared>,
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
    listeners: Mutex<Vec<Box<dyn Fn() + Send>>>,
}

struct WriterThread(Mutex<Option<(Sender<Job>, JoinHandle<()>)>>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Taught {
    Stored,
    AlreadyKnown,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Health {
    /// Records that are damaged, or that only a newer release can read.
    pub set_aside_records: u64,
    pub disk_full: bool,
    /// Why the last write failed, until one succeeds.
    pub write_failure: Option<String>,
}

impl Store {
    /// Opens a data folder, or makes one, and loads every model.
    pub fn open(path: impl AsRef<Path>, settings: Settings) -> Result<Self, StoreError> {
        let folder = Folder::open(path.as_ref())?;
        let Recovered { log, state } = recover(&folder)?;
        let shared = Arc::new(Shared {
            folder,
            settings,
            state: ArcSwap::from_pointee(state),
            log: RwLock::new(Ok(log)),
            failure: ArcSwapOption::empty(),
            listeners: Mutex::default(),
        });
        let (writer, (jobs, queue)) = (Writer::new(shared.clone()), mpsc::channel());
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

    pub fn health(&self) -> Health {
        Health {
            set_aside_records: self.state().set_aside,
            disk_full: self.shared.folder.free_bytes().is_ok_and(|free| free < FREE_BYTES_TO_TEACH),
            write_failure: self.shared.failure.load().as_ref().map(ToString::to_string),
        }
    }

    /// Never waits for the disk. An unused name gives an empty memory.
    pub fn snapshot(&self, memory: &MemoryName) -> Memory {
        self.state().memories.get(memory).map(|holdings| holdings.memory.clone()).unwrap_or_default()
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
        match self.submit(Work::Merge(vec![change], Source::Robot))? {
            Tally { stored: 1, .. } => Ok(Taught::Stored),
            Tally { already_known: 1, .. } => Ok(Taught::AlreadyKnown),
            _ => Err(StoreError::Deleted { memory: memory.clone(), id: model.known.id }),
        }
    }

    /// Marks these ids for good, whether or not their models have arrived, and returns how many had.
    pub fn delete(&self, memory: &MemoryName, ids: &[ModelId]) -> Result<u64, StoreError> {
        let record = |ids: &[ModelId]| Change::Deleted { memory: memory.clone(), ids: ids.into() };
        let changes = ids.chunks(IDS_PER_RECORD).map(record).collect();
        Ok(self.submit(Work::Merge(changes, Source::Operator))?.removed)
    }

    /// Pauses or resumes learning, here and across the fleet.
    pub fn set_paused(&self, scope: Scope, paused: bool) -> Result<(), StoreError> {
        let switch = Switch { throws: self.state().switch(&scope).throws.saturating_add(1), paused };
        self.submit(Work::Merge(vec![Change::Switched { scope, switch }], Source::Operator)).map(drop)
    }

    /// Merges changes that another node has accepted, so pauses and limits do not apply.
    pub fn merge(&self, changes: Vec<Change>) -> Result<Tally, StoreError> {
        self.submit(Work::Merge(changes, Source::Fleet))
    }

    /// The log's positions run from zero up to this one, which the next change will take.
    pub fn log_end(&self) -> u64 {
        self.state().log_end
    }

    /// `None` where a model has since been deleted, or a record is set aside.
    pub fn change_at(&self, position: u64) -> Result<Option<Change>, StoreError> {
        Ok(match self.with_log(|log| log.read(position))? {
            Slot::Record(record) => Change::decode(&record).ok(),
            Slot::Erased | Slot::Torn | Slot::Vacant => None,
        })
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
        self.submit(Work::Bookmark(name.into(), value)).map(drop)
    }

    pub(crate) fn state(&self) -> Arc<State> {
        self.shared.state.load_full()
    }

    pub(crate) fn submit(&self, work: Work) -> Result<Tally, StoreError> {
        let (reply, outcome) = mpsc::sync_channel(1);
        let sent = self.writer.0.lock().as_ref().and_then(|(jobs, _)| jobs.send(Job { work, reply }).ok());
        sent.and_then(|()| outcome.recv().ok()).unwrap_or(Err(StoreError::Closed))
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
