//! Which instance holds each range of heap bytes, and what a new tenant inherits from the ones before.

use super::Replay;
use super::hazards::{Cell, Manner, Touch};
use super::order::Effect;
use crate::check::finding::{Actor, Rule, Site};
use crate::{Layout, Memory};
use std::collections::BTreeMap;

/// Disjoint ranges by their start, each with its end and its last tenant.
#[derive(Clone, Default)]
pub(super) struct Tenants(BTreeMap<u64, (u64, usize)>);

impl Tenants {
    fn overlapping(&self, start: u64, end: u64) -> impl Iterator<Item = (u64, u64, usize)> {
        let before_end = self.0.range(..end).rev().map(|(&from, &(to, body))| (from, to, body));
        before_end.take_while(move |&(_, to, _)| to > start)
    }

    fn vacate(&mut self, start: u64, end: u64) {
        while let Some((from, to, body)) = { self.overlapping(start, end).next() } {
            match from < start {
                true => self.0.insert(from, (start, body)),
                false => self.0.remove(&from),
            };
            if to > end {
                self.0.insert(end, (to, body));
            }
        }
    }
}

/// Where a transient instance is in its life.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Life {
    /// This frame has not used it yet.
    #[default]
    Unborn,
    Alive,
    /// Another instance has taken some of its memory.
    Evicted(Actor),
}

impl Replay<'_> {
    /// Begins a transient's life at its first use in the frame, and requires that it still has its memory later.
    #[inline]
    pub(super) fn occupy(&mut self, body: usize, by: Actor) {
        match self.bodies[body].life {
            Life::Alive => {}
            Life::Unborn => self.begin_life(body, by),
            Life::Evicted(evictor) => {
                let site = Site::at(by).after(evictor).on(self.bodies[body].resource);
                self.log.add(Rule::Aliasing, site, "another resource has taken its memory while it is in use");
            }
        }
    }

    fn begin_life(&mut self, body: usize, by: Actor) {
        let resource = self.bodies[body].resource;
        let earlier = self.take_memory(body);
        let mut inherited = Vec::new();
        for &other in earlier.iter().filter(|&&other| other != body) {
            let site = Site::at(by).on(resource);
            self.log.require(self.plan.options.alias, Rule::Options, site, "it shares memory, with aliasing off");
            if self.bodies[other].life == Life::Alive {
                self.bodies[other].life = Life::Evicted(by);
            }
            self.last_touches(other).iter().for_each(|touch| touch.add_to(&mut inherited, |_| 0));
        }
        // Where others have had its memory since the frame before, they followed its own accesses.
        let follows_itself = earlier.is_empty() || earlier.contains(&body);
        let was_shared = self.bodies[body].last_touches.take().is_some();
        let rows = self.rows_of(body);
        for Cell { touches, written, layout, owner, released } in &mut self.states[rows] {
            touches.retain(|touch| follows_itself && touch.manner != Manner::Aliased && touch.event.time >= *written);
            touches.iter_mut().filter(|_| was_shared).for_each(|touch| touch.seen = Some(0));
            touches.extend_from_slice(&inherited);
            (*written, *layout, *owner, *released) = (0, Layout::Undefined, None, None);
        }
        self.lose(body, self.graph.resource(resource).desc.whole(), Rule::Version, Actor::Outside);
        self.bodies[body].life = Life::Alive;
    }

    /// Makes an instance the tenant of its bytes, and returns the earlier tenants that it aliases.
    fn take_memory(&mut self, body: usize) -> Vec<usize> {
        let Memory::Placed { heap, offset: start, bytes } = self.plan.instances[body].memory else { return Vec::new() };
        let [images, buffers] = &mut self.tenants[heap as usize];
        let is_image = self.graph.resource(self.bodies[body].resource).desc.image().is_some();
        let (alike, unlike) = if is_image { (images, buffers) } else { (buffers, images) };
        // An image and a buffer alias as soon as they share a page.
        let (end, page) = (start.saturating_add(bytes), self.plan.device.buffer_image_granularity.max(1));
        let pages = unlike.overlapping(start - start % page, end.div_ceil(page).saturating_mul(page));
        let earlier = alike.overlapping(start, end).chain(pages).map(|(.., other)| other).collect();
        alike.vacate(start, end);
        unlike.vacate(start, end);
        alike.0.insert(start, (end, body));
        earlier
    }

    /// The accesses to an instance that no other follows. They are gathered once, however many inherit them.
    fn last_touches(&mut self, body: usize) -> &[Touch] {
        self.end_repeats(body);
        let rows = self.rows_of(body);
        self.bodies[body].last_touches.get_or_insert_with(|| {
            let mut last = Vec::new();
            for cell in &self.states[rows] {
                for touch in cell.touches.iter().filter(|touch| touch.event.time >= cell.written) {
                    if touch.manner != Manner::Aliased && (touch.seen.is_none() || touch.event.effect == Effect::Read) {
                        Touch::new(touch.event, Manner::Aliased, touch.by).add_to(&mut last, |_| 0);
                    }
                }
            }
            last.into()
        })
    }
}
