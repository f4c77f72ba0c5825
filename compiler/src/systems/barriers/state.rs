//! What is pending on some cells of an instance, as the barrier sweep has seen it so far.

use crate::systems::scope::ScopeBits;
use crate::systems::tables::Class;
use crate::{InstanceId, Layout, Queue};

/// One more than a wave's row, so that 0 is no wave.
pub(super) type Stamp = u32;

/// The barrier that made a phase's source visible. Later uses of the phase widen it, and need none of their own.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Opening {
    #[default]
    None,
    /// The global barrier before this wave.
    Global(Stamp),
    /// This row of the transitions before waves.
    Before(u32),
    /// All of the instance's transitions to its layout before this wave.
    Several(Stamp),
    /// This row of the transitions after waves.
    After(u32),
}

/// Uses come in phases, as in the hazards system. `Q` is the number of queues told apart: 1 or 3.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct State<const Q: usize> {
    /// What the uses of this phase must come after.
    pub source: ScopeBits,
    /// The scope to which `source` is visible on `visible_on`.
    pub visible: ScopeBits,
    /// The stages and writes of this phase.
    pub current: ScopeBits,
    pub opening: Opening,
    /// The last wave of `source` on each queue.
    pub source_waves: [Stamp; Q],
    /// The last wave of `current` on each queue.
    pub current_waves: [Stamp; Q],
    pub layout: Layout,
    pub class: Class,
    pub owner: Queue,
    pub visible_on: Queue,
    /// Whether the source is whatever used these bytes before: another instance, or the frame before.
    pub follows_retired: bool,
    pub has_contents: bool,
    /// Whether every queue family may use it without a transfer.
    pub concurrent: bool,
    /// Whether it outlives the frame, and so may be guarded by a semaphore.
    pub outside: bool,
    pub instance: InstanceId,
    /// A row of the compile's shapes.
    pub shape: u32,
    /// The wave on each queue after which the instance's bytes can be reused, or 0 if that never matters.
    pub retires: [Stamp; Q],
}

impl<const Q: usize> Default for State<Q> {
    fn default() -> Self {
        Self {
            source: ScopeBits::NONE,
            visible: ScopeBits::NONE,
            current: ScopeBits::NONE,
            opening: Opening::None,
            source_waves: [0; Q],
            current_waves: [0; Q],
            layout: Layout::Undefined,
            class: Class::Exclusive,
            owner: Queue::Graphics,
            visible_on: Queue::Graphics,
            follows_retired: true,
            has_contents: false,
            concurrent: false,
            outside: false,
            instance: InstanceId(0),
            shape: 0,
            retires: [0; Q],
        }
    }
}

impl<const Q: usize> State<Q> {
    /// Ends the phase: it becomes the source of the next.
    #[inline]
    pub fn roll(&mut self, class: Class) {
        if self.current_waves != [0; Q] {
            (self.source, self.source_waves, self.follows_retired) = (self.current, self.current_waves, false);
        }
        (self.current, self.current_waves, self.class) = (ScopeBits::NONE, [0; Q], class);
        (self.visible, self.opening) = (ScopeBits::NONE, Opening::None);
    }

    /// Whether one barrier can serve the cells of both.
    pub fn is_like(&self, other: &Self) -> bool {
        let kind = |state: &Self| {
            let unused = state.current_waves == [0; Q];
            (state.layout, state.class, state.owner, state.follows_retired, state.has_contents, unused)
        };
        kind(self) == kind(other)
    }

    /// Stands for the cells of a like state too, by assuming the worst of both.
    pub fn absorb(&mut self, other: &Self) {
        (self.source, self.current) = (self.source | other.source, self.current | other.current);
        self.source_waves = std::array::from_fn(|queue| self.source_waves[queue].max(other.source_waves[queue]));
        self.current_waves = std::array::from_fn(|queue| self.current_waves[queue].max(other.current_waves[queue]));
        self.visible = (self.visible & other.visible).only_if(self.visible_on == other.visible_on);
        if (self.opening, self.visible_on) != (other.opening, other.visible_on) {
            self.opening = Opening::None;
        }
    }
}
