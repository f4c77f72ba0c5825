//! What to compile for.

use crate::ids::named_enum;

/// How speed is traded against memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Goal {
    /// The fastest schedule whose live bytes stay within the declared order's peak plus 10%, or plus 16 MiB if that
    /// is more.
    #[default]
    Balanced,
    /// The fastest schedule.
    Speed,
    /// The least memory.
    Memory,
    /// The fastest schedule whose heaps fit in this many bytes, or [`Error::OverBudget`](crate::Error::OverBudget).
    Budget(u64),
}

named_enum! {
    /// How long to look for a better plan.
    #[derive(Default)]
    Effort {
        /// Quick enough for every frame.
        #[default]
        Fast = "fast",
        /// Searches over schedule and placement for a bounded number of steps, for plans that are kept.
        Thorough = "thorough",
    }
}

/// The switches of one compile. By default everything that helps is on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Options {
    /// How speed is traded against memory.
    pub goal: Goal,
    /// How long to look.
    pub effort: Effort,
    /// Leaves out passes whose results nothing observes.
    pub cull: bool,
    /// Lets transients share memory.
    pub alias: bool,
    /// Uses queues other than graphics. When off, pinned passes run on graphics too.
    pub async_queues: bool,
    /// Merges raster passes into one render pass.
    pub merge: bool,
    /// Runs each queue's passes in declared order, and moves only pinned ones off graphics.
    pub keep_order: bool,
    /// Gives each pass a wave of its own, behind a barrier over all commands and all memory.
    pub full_barriers: bool,
    /// Picks a random legal order and random queues from this seed, to expose undeclared dependencies.
    pub shuffle: Option<u64>,
    /// Proves each plan with the checker, and panics if it is wrong. On in debug builds.
    pub check: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            goal: Goal::Balanced,
            effort: Effort::Fast,
            cull: true,
            alias: true,
            async_queues: true,
            merge: true,
            keep_order: false,
            full_barriers: false,
            shuffle: None,
            check: cfg!(debug_assertions),
        }
    }
}

impl Options {
    /// Reference mode, the plainest right plan: declared order on one queue, with no culling, aliasing or merging,
    /// and a full barrier between passes.
    pub fn reference() -> Self {
        Self {
            cull: false,
            alias: false,
            async_queues: false,
            merge: false,
            keep_order: true,
            full_barriers: true,
            ..Self::default()
        }
    }

    /// The same with `change` applied.
    pub fn with(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }
}
