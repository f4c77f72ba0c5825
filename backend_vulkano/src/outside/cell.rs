//! The one record of a resource that outlives a frame: its copies, and the state that submitted work leaves them in.

use crate::device::Context;
use crate::memory::Object;
use framewright::{Access, AccessSet, CreateFlags, Desc, Layout, Physical, Queue, ResourceId, Scope, State};
use parking_lot::Mutex;
use std::fmt;
use std::panic::Location;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};

/// The state of one copy once all submitted work is done.
#[derive(Clone, Copy, Default)]
pub(crate) struct Rest {
    pub layout: Layout,
    /// The queue of its last use, which owns it if it is exclusive.
    pub queue: Queue,
    /// What a later use must wait for, or none if that is not known.
    pub scope: Option<Scope>,
    /// The plan that used it last, and as which resource.
    pub left_by: Option<(u64, ResourceId)>,
    /// Whether it must be filled with zeros before it is used.
    pub blank: bool,
}

impl Rest {
    pub fn unused(blank: bool) -> Self {
        Self { scope: Some(Scope::NONE), blank, ..Self::default() }
    }
}

pub(crate) struct Tracked {
    pub object: Arc<Object>,
    pub rest: Rest,
}

/// What never changes about an [`External`](crate::External).
#[derive(Clone, Copy)]
pub(crate) struct Fixed {
    pub physical: Physical,
    /// The state that plans hold it in between frames, until the engine names another.
    pub home: State,
}

impl Fixed {
    pub fn new(physical: Physical) -> Self {
        let used = physical.usage.iter().next();
        let home = match physical.desc {
            Desc::AccelerationStructure(_) => Access::AccelRead,
            _ => used.unwrap_or(Access::CopySrc),
        };
        Self { physical, home: home.into() }
    }
}

#[derive(Default)]
pub(crate) struct CellState {
    pub copies: [Option<Tracked>; 2],
    /// The copy that was written last.
    pub latest: usize,
    /// The frame that wrote it.
    pub written_in: Option<u64>,
    /// Whether that frame had a history to go by.
    pub had_history: bool,
    /// Whether a plan that did not have to keep the history has written it.
    pub spoiled: bool,
    pub flags: CreateFlags,
    pub resets_done: u64,
    /// The last run that it was bound in, and as which resource.
    pub bound: Option<(u64, ResourceId)>,
    /// The state and the owner that the engine last named.
    pub told: Option<(State, Queue)>,
}

pub(crate) struct Cell {
    pub context: Weak<Context>,
    pub name: Box<str>,
    pub created_at: &'static Location<'static>,
    pub usage: AccessSet,
    pub fixed: Option<Fixed>,
    pub state: Mutex<CellState>,
    resets: AtomicU64,
}

impl Cell {
    #[track_caller]
    pub fn new(context: &Arc<Context>, name: &str, usage: AccessSet, fixed: Option<Fixed>) -> Self {
        Self {
            context: Arc::downgrade(context),
            name: name.into(),
            created_at: Location::caller(),
            usage,
            fixed,
            state: Mutex::default(),
            resets: AtomicU64::new(0),
        }
    }

    /// A frame notes this when it is declared, so a reset never reaches back to a frame that is still being recorded.
    pub fn resets(&self) -> u64 {
        self.resets.load(Ordering::Relaxed)
    }

    pub fn reset(&self) {
        self.resets.fetch_add(1, Ordering::Relaxed);
    }

    /// The state and the owner that a plain import starts from and returns to.
    pub fn home(&self) -> (State, Queue) {
        let told = self.state.lock().told.filter(|(state, _)| *state != State::Undefined);
        told.unwrap_or((self.fixed.map_or(State::Undefined, |fixed| fixed.home), Queue::Graphics))
    }

    pub fn set_state(&self, state: State, queue: Queue) {
        let mut cell = self.state.lock();
        cell.told = Some((state, queue));
        cell.written_in = (state != State::Undefined).then_some(0);
        if let Some(tracked) = &mut cell.copies[0] {
            tracked.rest = Rest { layout: state.layout(&tracked.object.desc), queue, ..Rest::default() };
        }
    }

    /// The resource, for the engine to keep as long as it likes.
    pub fn hand_out(&self) -> Option<Arc<Object>> {
        let object = self.state.lock().copies[0].as_ref()?.object.clone();
        object.handed_out.store(true, Ordering::Relaxed);
        Some(object)
    }
}

impl fmt::Debug for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` ({})", self.name, self.created_at)
    }
}
