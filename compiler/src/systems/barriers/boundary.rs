//! The states in which what outlives the frame enters and leaves it.

use super::emit::Need;
use super::state::State as Cells;
use crate::declare::rows::NONE;
use crate::systems::lower::rules;
use crate::systems::scope::ScopeBits;
use crate::systems::tables::{Class, Touch};
use crate::{Access, AccessSet, Accesses, Device, Import, Ownership, Queue, Resting, Stages, State};

/// How an outside track is tied to the frames around this one.
#[derive(Clone, Copy)]
pub(super) struct Terms {
    pub track: u32,
    /// Its last use before the frame, if it has contents.
    pub entry: Option<Need>,
    /// Its next use after the frame, if one is known.
    pub exit: Option<Need>,
    /// Whether `exit` only restores the entry state, and promises no use.
    pub restores: bool,
    pub from_queue: Queue,
    pub to_queue: Queue,
    /// Whether `entry` says nothing of the device's uses in the frame before, so that it must wait for them.
    pub wraps: bool,
    pub is_written: bool,
}

/// What is known of an outside track.
pub(super) struct Facts {
    pub track: u32,
    pub ownership: Ownership,
    pub texels: rules::Texels,
    pub accesses: AccessSet,
}

/// `first_use` gives the first live use of its resource, or of a history's previous contents.
#[inline(always)]
pub(super) fn terms<'t>(facts: &Facts, first_use: impl FnOnce() -> Option<&'t Touch>, device: &Device) -> Terms {
    let graphics = Queue::Graphics;
    let open = Terms {
        track: facts.track,
        entry: None,
        exit: None,
        restores: true,
        from_queue: graphics,
        to_queue: graphics,
        wraps: true,
        is_written: facts.accesses.intersects(rules::WRITING),
    };
    match facts.ownership {
        Ownership::Import(Import { from, to, from_queue, to_queue, .. }) => {
            let (from_queue, to_queue) = (device.stand_in(from_queue), device.stand_in(to_queue));
            let changes = open.is_written
                || facts.texels != rules::Texels::None
                    && !facts.accesses.is_within(AccessSet::of(&[Access::StorageRead]));
            let entry = need(from, facts.texels, from_queue, device);
            let is_same = to.is_none() && to_queue == from_queue;
            Terms {
                entry,
                exit: if is_same { entry } else { need(to.unwrap_or(from), facts.texels, to_queue, device) },
                restores: to.is_none(),
                from_queue,
                to_queue,
                wraps: from == State::Undefined || !matches!(from, State::Used(_)) && changes,
                ..open
            }
        }
        // These rest ready for their first use, so that frames follow each other with no barrier of their own.
        Ownership::History | Ownership::Persistent => {
            let rest = first_use().map(|touch| {
                let class = if touch.class == Class::Read { Class::Read } else { Class::Exclusive };
                Need { scope: touch.scope, layout: touch.layout, class, discards: false }
            });
            Terms { entry: rest, exit: rest, wraps: false, ..open }
        }
        Ownership::Export | Ownership::Transient => open,
    }
}

#[inline(always)]
fn need(state: State, texels: rules::Texels, queue: Queue, device: &Device) -> Option<Need> {
    let (scope, writes) = match state {
        State::Undefined => return None,
        State::Used(access) => (rules::outside_scope(access, queue, device), access.writes()),
        State::Present => (ScopeBits::NONE, false),
        State::HostRead => (ScopeBits::new(Stages::HOST, Accesses::HOST_READ), false),
        State::HostWrite => (ScopeBits::new(Stages::HOST, Accesses::HOST_WRITE), false),
    };
    let layout = texels.layout_in(state);
    Some(Need { scope, layout, class: if writes { Class::Exclusive } else { Class::Read }, discards: false })
}

impl Terms {
    /// The state of its cells as the frame begins. The first rows of the waves stand for the time before it.
    #[inline]
    pub fn opening<const Q: usize>(&self) -> Cells<Q> {
        let Some(entry) = self.entry else { return Cells::default() };
        let (queue, scope) = (self.from_queue, self.entry_scope());
        let waves = std::array::from_fn(|lane| if lane == queue.index() { lane as u32 + 1 } else { 0 });
        let known = Cells {
            layout: entry.layout,
            class: entry.class,
            owner: queue,
            visible_on: queue,
            has_contents: true,
            source_waves: waves,
            ..Cells::default()
        };
        if self.wraps {
            return known;
        }
        let source = ScopeBits::of(scope.stages());
        let visible = if entry.class == Class::Read { scope } else { ScopeBits::NONE };
        Cells {
            source,
            visible,
            current: rules::as_source(scope),
            current_waves: waves,
            follows_retired: false,
            ..known
        }
    }

    /// Submitting orders the host's accesses, so they have no scope.
    #[inline]
    pub fn entry_scope(&self) -> ScopeBits {
        self.entry.map(|entry| entry.scope).filter(|scope| scope.stages() != Stages::HOST).unwrap_or_default()
    }

    /// What the plan assumes.
    #[inline]
    pub fn entry(&self) -> Resting {
        let layout = self.entry.map(|entry| entry.layout).unwrap_or_default();
        Resting { layout, scope: self.entry_scope().into(), queue: self.from_queue }
    }

    #[inline]
    pub fn is_for_host(&self) -> bool {
        matches!(&self.exit, Some(exit) if exit.scope.stages() == Stages::HOST)
    }
}

/// Each track's first use.
pub(super) fn first_uses<'b>(tracks: usize, touches: &[Touch], scratch: &'b bumpalo::Bump) -> &'b [u32] {
    let first = crate::systems::lists::filled(scratch, tracks, NONE);
    let mut id = touches.len() as u32;
    for touch in touches.iter().rev() {
        id -= 1;
        first[touch.track as usize] = id;
    }
    first
}
