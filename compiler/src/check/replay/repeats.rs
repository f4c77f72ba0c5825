//! A short cut for many passes that read one range of many cells, which would otherwise take quadratic time.
//!
//! A read that repeats a checked one, with no write between them, is as well ordered and finds the same contents. So it
//! is only noted, and reaches the cells when something could conflict with it.

use super::Replay;
use super::hazards::{Manner, Touch};
use super::order::{Effect, Event};
use crate::check::finding::Actor;
use crate::{Layout, PassId, Queue, Range, Scope, Use};

#[derive(Clone, Copy, PartialEq)]
struct Read {
    range: Range,
    layout: Layout,
    scope: Scope,
    queue: Queue,
    epoch: usize,
}

/// A checked read, and its repeats so far.
pub(super) struct Repeats {
    read: Read,
    touches: Vec<Touch>,
}

impl Replay<'_> {
    /// Makes and checks a plain read.
    pub(super) fn read(&mut self, pass: PassId, one: &Use, scope: Scope) {
        const MOST_KINDS: usize = 16;
        let binding = self.plan.bindings[one.id.index()];
        let (body, by, region) =
            (binding.instance.index(), Actor::Pass(pass), self.cells.region(one.resource, one.range));
        let read = region.is_wide().then(|| Read {
            range: one.range,
            layout: binding.layout,
            scope,
            queue: self.queue,
            epoch: self.versions.epoch(pass, one),
        });
        let era = self.era();
        if let Some(known) = self.repeats.get_mut(&body).into_iter().flatten().find(|known| Some(known.read) == read) {
            let event = Event { time: self.now, queue: self.queue, scope, effect: Effect::Read };
            return Touch { planes: region.planes, ..Touch::new(event, Manner::Plain, by) }
                .add_to(&mut known.touches, era);
        }
        self.access(body, one.range, binding.layout, scope, Manner::Plain, by);
        self.expect(pass, one);
        if let Some(read) = read.filter(|_| self.bodies[body].written < self.begun) {
            if self.repeats.get(&body).is_some_and(|known| known.len() == MOST_KINDS) {
                self.end_repeats(body);
            }
            self.repeats.entry(body).or_default().push(Repeats { read, touches: Vec::new() });
        }
    }

    /// Ends the short cut if an access with this effect changes an instance's contents, layout or owner.
    pub(super) fn disturb(&mut self, body: usize, effect: Effect) {
        let changes_owner = |known: &Vec<Repeats>| self.bodies[body].is_exclusive && known[0].read.queue != self.queue;
        if effect != Effect::Read || self.repeats.get(&body).is_some_and(changes_owner) {
            self.bodies[body].written = self.now;
            self.end_repeats(body);
        }
    }

    /// Gives the noted reads of an instance to its cells.
    pub(super) fn end_repeats(&mut self, body: usize) {
        let era = self.era();
        for Repeats { read, touches } in self.repeats.remove(&body).into_iter().flatten() {
            let body = &self.bodies[body];
            for touch in touches {
                for cell in self.cells.region(body.resource, read.range).cells() {
                    touch.add_to(&mut self.states[body.first_cell + cell].touches, &era);
                }
            }
        }
    }
}
