//! Each cell's layout, owner and pending accesses, and what a new access or transition must be ordered after.

use super::Replay;
use super::contents::Contents;
use super::order::{Effect, Event, Front, Time};
use crate::check::cells::Region;
use crate::check::commands::same_family;
use crate::check::finding::{Actor, Rule, Site};
use crate::check::stages::{WRITES, spelled_scope};
use crate::{Layout, Queue, Range, Scope, Span, Transition};

/// How an access relates to others that no barrier parts it from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Manner {
    Plain,
    /// It may race with its like.
    Unordered,
    /// A draw's access to an attachment, in rasterisation order with its like.
    Drawn,
    /// A read of an input attachment. Only a local barrier orders it with draws.
    Input,
    /// A load op, which comes before all draws.
    Load,
    /// A store op or a resolve's read, which come after all draws.
    Store,
    /// An access to the same memory through another instance.
    Aliased,
    /// The wait for a semaphore that guards an import, on each queue whose bit is set.
    Guard(u8),
}

/// An access that later ones may conflict with.
#[derive(Clone, Copy)]
pub(super) struct Touch {
    pub event: Event,
    pub manner: Manner,
    pub planes: Span,
    pub by: Actor,
    /// When a later access was first shown to see this write.
    pub seen: Option<Time>,
}

impl Touch {
    pub fn new(event: Event, manner: Manner, by: Actor) -> Self {
        Self { event, manner, planes: Span::new(0, 2), by, seen: None }
    }

    /// The event as `queue` has it, if it has it.
    fn event_on(&self, queue: Queue) -> Event {
        match self.manner {
            Manner::Guard(queues) if queues >> queue.index() & 1 != 0 => Event { queue, ..self.event },
            _ => self.event,
        }
    }

    /// Adds this to `touches`. Of those that are alike and in one `era`, the latest stands for all.
    pub fn add_to(self, touches: &mut Vec<Self>, era: impl Fn(Time) -> usize) {
        let kind =
            |Self { event, manner, planes, .. }: &Self| (event.queue, event.scope, event.effect, *manner, *planes);
        if touches.is_empty() {
            // Most cells never hold more than two.
            touches.reserve_exact(2);
        }
        let mut likes = touches.iter_mut().filter(|touch| kind(touch) == kind(&self));
        match (likes.next(), likes.next()) {
            (None, _) => return touches.push(self),
            (Some(like), None) if era(like.event.time) == era(self.event.time) => {
                return *like = if like.event.time > self.event.time { *like } else { self };
            }
            _ => touches.push(self),
        }
        let mut latest = [None; 3];
        for (row, touch) in touches.iter().enumerate().filter(|(_, touch)| kind(touch) == kind(&self)) {
            let slot = &mut latest[era(touch.event.time)];
            *slot = (*slot).max(Some((touch.event.time, row)));
        }
        let mut rows = 0..;
        touches.retain(|touch| {
            let this = rows.next().map(|row| (touch.event.time, row));
            kind(touch) != kind(&self) || latest[era(touch.event.time)] == this
        });
    }

    fn shares_planes(&self, other: &Self) -> bool {
        self.planes.start < other.planes.end && other.planes.start < self.planes.end
    }
}

#[derive(Clone, Default)]
pub(super) struct Cell {
    pub touches: Vec<Touch>,
    /// When the pass, render pass or barrier that last wrote it began. It came after all earlier touches.
    pub written: Time,
    pub layout: Layout,
    /// A queue of the family that owns it, if it is exclusive and in use.
    pub owner: Option<Queue>,
    /// The row of the release that awaits its acquire.
    pub released: Option<u32>,
}

impl Cell {
    /// Drops the touches that a write before `now` has replaced.
    pub fn settle(&mut self, now: Time) {
        if self.written < now {
            self.touches.retain(|touch| touch.event.time >= self.written);
        }
    }

    fn is_written_since(&self, time: Time, planes: Span) -> bool {
        let mut writes = self.touches.iter().filter(|old| old.event.time >= time && old.event.effect == Effect::Write);
        writes.any(|old| old.planes.start <= planes.start && planes.end <= old.planes.end)
    }

    fn last_user(&self) -> Actor {
        self.touches.iter().max_by_key(|touch| touch.event.time).map_or(Actor::Outside, |touch| touch.by)
    }
}

impl Replay<'_> {
    /// Makes an access on the current queue to a range that must be in `layout`.
    pub(super) fn access(
        &mut self,
        body: usize,
        range: Range,
        layout: Layout,
        scope: Scope,
        manner: Manner,
        by: Actor,
    ) {
        self.occupy(body, by);
        let effect = if scope.accesses.intersects(WRITES) { Effect::Write } else { Effect::Read };
        self.disturb(body, effect);
        let (region, era) = (self.cells.region(self.bodies[body].resource, range), self.era());
        let event = Event { time: self.now, queue: self.queue, scope, effect };
        let new = Touch { planes: region.planes, ..Touch::new(event, manner, by) };
        self.cells_accessed += region.cell_count();
        for cell in region.cells() {
            self.claim(body, &region, cell, range.image().map(|_| layout), by);
            let row = self.bodies[body].first_cell + cell;
            if let Some(old) = self.conflict(row, &new) {
                self.race(body, &old, by, format_args!("{} of {range}", spelled_scope(scope)));
            }
            new.add_to(&mut self.states[row].touches, &era);
            if effect == Effect::Write && manner != Manner::Unordered {
                self.states[row].written = self.begun;
            }
        }
    }

    /// Tells apart the times before this render pass, in it, and in this pass: a write that is yet to come in either
    /// may follow the later ones and race with the earlier.
    pub(super) fn era(&self) -> impl Fn(Time) -> usize + use<> {
        let (begun, now) = (self.begun, self.now);
        move |time| usize::from(time >= begun) + usize::from(time >= now)
    }

    /// The earliest touch of a cell that `new` is not ordered after.
    fn conflict(&mut self, row: usize, new: &Touch) -> Option<Touch> {
        let (cell, order, begun) = (&mut self.states[row], &self.orders[self.queue.index()], self.begun);
        cell.settle(begun);
        // Once the render pass has written an attachment, what follows there need only follow that write.
        let is_shielded = matches!(new.manner, Manner::Drawn | Manner::Input | Manner::Store)
            && cell.is_written_since(begun, new.planes);
        let mut earliest: Option<Touch> = None;
        for old in &mut cell.touches {
            let both_read = old.event.effect == Effect::Read && new.event.effect == Effect::Read;
            if both_read || old.manner == Manner::Unordered && new.manner == Manner::Unordered {
                continue;
            }
            let is_ordered = if old.event.time >= begun {
                !old.shares_planes(new)
                    || match (old.manner, new.manner) {
                        (Manner::Load | Manner::Drawn | Manner::Store, Manner::Drawn | Manner::Store) => true,
                        (Manner::Input, Manner::Store) | (Manner::Load, Manner::Load) => true,
                        (Manner::Load | Manner::Drawn, Manner::Input) | (Manner::Input, Manner::Drawn) => {
                            old.event.time < self.local_barrier
                        }
                        (Manner::Load | Manner::Aliased, _) | (_, Manner::Store) => false,
                        _ => old.by == new.by,
                    }
            } else {
                let read_since = old.seen.is_some_and(|seen| seen < begun);
                old.seen = old.seen.or(Some(new.event.time));
                is_shielded || order.may_follow(&old.event_on(self.queue), new.event.scope, read_since)
            };
            if !is_ordered && earliest.is_none_or(|other| old.event.time < other.event.time) {
                earliest = Some(*old);
            }
        }
        earliest
    }

    /// Whether the current render pass has written `range`.
    pub(super) fn is_drawn_to(&self, body: usize, range: Range) -> bool {
        let body = &self.bodies[body];
        let region = self.cells.region(body.resource, range);
        region.cells().any(|cell| self.states[body.first_cell + cell].is_written_since(self.begun, region.planes))
    }

    /// Requires that the current queue may use a cell, and that it is in `layout` if one is given.
    pub(super) fn claim(&mut self, body: usize, region: &Region, cell: usize, layout: Option<Layout>, by: Actor) {
        let body = &self.bodies[body];
        let state = &mut self.states[body.first_cell + cell];
        let is_foreign = state.owner.is_some_and(|owner| !same_family(&self.plan.device, owner, self.queue));
        let is_misplaced = layout.is_some_and(|layout| layout != state.layout);
        if is_foreign || is_misplaced || state.released.is_some() {
            let site = Site::at(by).after(state.last_user()).on(body.resource);
            if state.released.take().is_some() {
                self.log.add(Rule::Ownership, site, "it is released, and not yet acquired");
            } else if let Some(layout) = layout {
                self.log.require(!is_foreign, Rule::Ownership, site, "another queue family owns it");
                let detail = format_args!("it is in {:?}, not in {layout:?}", state.layout);
                self.log.require(!is_misplaced, Rule::Layout, site, detail);
                state.layout = layout;
            } else {
                self.contents[body.first_plane..][region.planes_of(cell)]
                    .fill(Contents::lost(Rule::Ownership, state.last_user()));
            }
        }
        state.owner = body.is_exclusive.then_some(self.queue);
    }

    /// Makes the transition in this row of the plan. `own` and `global` are behind it and its call's global barrier.
    pub(super) fn transition(&mut self, row: usize, own: &Front, global: &Front, by: Actor) {
        let transition = self.plan.transitions[row];
        let Transition { range, src, old, new, transfer, .. } = transition;
        let (body, queue) = (transition.instance.index(), self.queue);
        self.occupy(body, by);
        self.disturb(body, Effect::Transition);
        let region = self.cells.region(self.bodies[body].resource, range);
        let releases = transfer.is_some_and(|(from, _)| from == queue);
        let acquires = transfer.is_some() && !releases;
        let flushed = own.flushing(src, self.now);
        let dst = if releases { Scope::NONE } else { transition.dst };
        let event = Event { time: self.now, queue, scope: dst, effect: Effect::Transition };
        let discards = range.image().is_some() && old == Layout::Undefined;
        for cell in region.cells() {
            let state = self.bodies[body].first_cell + cell;
            if acquires {
                self.acquire(body, state, &transition, by);
            } else {
                self.claim(body, &region, cell, range.image().filter(|_| !discards).map(|_| old), by);
            }
            self.states[state].settle(self.now);
            let clock = self.orders[queue.index()].clock;
            self.require_past(body, state, by, "a transition", |old| {
                let event = old.event_on(queue);
                let ended = Event { effect: Effect::Read, ..event };
                match old.manner {
                    _ if acquires => clock[event.queue.index()] > event.time,
                    // It takes a global barrier to make another instance's writes available.
                    Manner::Aliased => {
                        own.is_past(&event, queue) || own.is_past(&ended, queue) && global.is_past(&event, queue)
                    }
                    _ => flushed.is_past(&event, queue),
                }
            });
            let state = &mut self.states[state];
            state.touches.clear();
            Touch::new(event, Manner::Plain, by).add_to(&mut state.touches, |_| 0);
            (state.written, state.layout, state.released) = (self.now, new, releases.then_some(row as u32));
        }
        if discards {
            self.lose(body, range, Rule::Layout, by);
        }
    }

    fn acquire(&mut self, body: usize, state: usize, acquire: &Transition, by: Actor) {
        let state = &mut self.states[state];
        let halves = |half: &Transition| (half.range, half.old, half.new, half.transfer);
        let release = state.released.take().map(|row| halves(&self.plan.transitions[row as usize]));
        let site = Site::at(by).after(state.last_user()).on(self.bodies[body].resource);
        self.log.require(release == Some(halves(acquire)), Rule::Ownership, site, "no release matches this acquire");
        state.owner = Some(self.queue);
    }

    /// Requires that every touch of the cell in row `state` `is_past`.
    pub(super) fn require_past(
        &mut self,
        body: usize,
        state: usize,
        by: Actor,
        what: &str,
        is_past: impl Fn(&Touch) -> bool,
    ) {
        let pending = self.states[state].touches.iter().filter(|touch| !is_past(touch));
        if let Some(old) = pending.min_by_key(|touch| touch.event.time).copied() {
            self.race(body, &old, by, format_args!("{what}"));
        }
    }

    #[cold]
    fn race(&mut self, body: usize, old: &Touch, by: Actor, what: std::fmt::Arguments) {
        let (rule, through) = match old.manner {
            Manner::Aliased => (Rule::Aliasing, " to the same memory"),
            Manner::Guard(_) => (Rule::Boundary, " by a wait for its semaphore"),
            _ if by == Actor::Outside => (Rule::Boundary, ""),
            _ => (Rule::Race, ""),
        };
        let earlier = if old.event.effect == Effect::Transition { "what was handed to" } else { "the access" };
        let frame = if old.event.time < self.frame_start { " in the frame before" } else { "" };
        let (queue, scope) = (old.event.queue, spelled_scope(old.event.scope));
        let detail =
            format_args!("{what} is not synchronised with {earlier} {scope}{through} on the {queue} queue{frame}");
        self.unordered(old.event.time, rule, Site::at(by).after(old.by).on(self.bodies[body].resource), detail);
    }
}
