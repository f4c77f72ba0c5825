//! How what outlives a frame enters it, and what must hold when it leaves.

use super::Replay;
use super::contents::Contents;
use super::hazards::{Cell, Manner, Touch};
use super::order::{Effect, Event};
use crate::check::accesses::{layout_outside, scope_outside};
use crate::check::commands::same_family;
use crate::check::finding::{Actor, Rule, Site};
use crate::check::stages::WRITES;
use crate::check::versions::starts_written;
use crate::{Accesses, Boundary, Import, Layout, Ownership, Queue, Role, Scope, Stages, State};

impl Replay<'_> {
    fn site(&self, body: usize) -> Site {
        Site::at(Actor::Outside).on(self.bodies[body].resource)
    }

    /// Sets the state in which an outside instance begins a frame.
    pub(super) fn enter(&mut self, body: usize, boundary: Option<&Boundary>, is_first_frame: bool) {
        let decl = self.graph.resource(self.bodies[body].resource);
        let rows = self.rows_of(body);
        match (decl.ownership, boundary) {
            (Ownership::Import(import), _) => self.enter_import(body, import, boundary),
            (_, Some(boundary)) if is_first_frame => {
                self.states[rows.clone()].fill(Cell { layout: boundary.entry.layout, ..Cell::default() })
            }
            (_, Some(&Boundary { has_contents: true, entry, .. })) => {
                let is_true = self.states[rows.clone()].iter().all(|cell| cell.layout == entry.layout);
                self.log.require(is_true, Rule::Boundary, self.site(body), "the frame before left another layout");
            }
            _ => {}
        }
        if !(starts_written(decl.ownership) && boundary.is_none_or(|boundary| boundary.has_contents)) {
            let rule = if starts_written(decl.ownership) { Rule::Boundary } else { Rule::Version };
            self.lose(body, decl.desc.whole(), rule, Actor::Outside);
            self.states[rows].iter_mut().for_each(|cell| (cell.layout, cell.owner) = (Layout::Undefined, None));
        }
    }

    fn enter_import(&mut self, body: usize, import: Import, boundary: Option<&Boundary>) {
        let (resource, device) = (self.bodies[body].resource, &self.plan.device);
        let (queue, layout) =
            (device.stand_in(import.from_queue), layout_outside(import.from, &self.graph.resource(resource).desc));
        let touch =
            |scope, effect, manner| Touch::new(Event { time: self.now, queue, scope, effect }, manner, Actor::Outside);
        let mut touches = Vec::new();
        if let State::Used(access) = import.from {
            let scope = scope_outside(access, queue, device);
            if access.writes() {
                touches.push(touch(scope, Effect::Write, Manner::Plain));
            } else {
                let handed = Touch { seen: Some(0), ..touch(scope, Effect::Transition, Manner::Plain) };
                touches.extend([handed, touch(scope, Effect::Read, Manner::Plain)]);
            }
        }
        if let Some(boundary) = boundary {
            let waiting = Scope::new(boundary.first_stages, Accesses::MEMORY_READ | Accesses::MEMORY_WRITE);
            touches.push(touch(waiting, Effect::Transition, Manner::Guard(boundary.queues)));
            let is_true = !boundary.has_contents || boundary.entry.layout == layout;
            self.log.require(is_true, Rule::Boundary, self.site(body), "the plan expects it in another layout");
        }
        // Its owner makes `from` true between frames. With neither `from` nor `to`, the plan's own uses are pending.
        let follows_itself = import.from == State::Undefined && import.to.is_none();
        let (owner, rows) = (self.bodies[body].is_exclusive.then_some(queue), self.rows_of(body));
        for cell in &mut self.states[rows] {
            cell.settle(self.now);
            cell.touches.retain(|touch| follows_itself && !matches!(touch.manner, Manner::Guard(_)));
            cell.touches.extend_from_slice(&touches);
            (cell.layout, cell.owner) = (layout, owner);
        }
        let planes = self.planes_of(body);
        self.contents[planes].fill(Contents::default());
    }

    /// Checks the state in which an outside instance ends a frame.
    pub(super) fn leave(&mut self, body: usize, boundary: Option<&Boundary>) {
        let resource = self.bodies[body].resource;
        let decl = self.graph.resource(resource);
        for state in self.rows_of(body) {
            self.states[state].settle(self.now);
            self.states[state].touches.retain(|touch| !matches!(touch.manner, Manner::Guard(_)));
        }
        boundary.into_iter().for_each(|boundary| self.check_exit(body, boundary, decl.ownership));
        if let Ownership::Import(import) = decl.ownership {
            self.leave_import(body, import);
        }
        let is_previous = self.plan.instances.get(body).is_some_and(|instance| instance.role == Role::Previous);
        if self.versions.roots[resource.index()] && !is_previous {
            self.expect_versions(body, decl.desc.whole(), Actor::Outside, |writes| {
                (writes.len() as u32, writes.len() as u32)
            });
        }
        for (plane, contents) in self.planes_of(body).enumerate() {
            let last = if is_previous { 0 } else { self.versions.of(self.cells.first_plane(resource) + plane).len() };
            let held = &mut self.contents[contents];
            *held = match held.is(last) {
                true => Contents::default(),
                false => Contents::lost(held.lost.unwrap_or(Rule::Version), Actor::Outside),
            };
        }
    }

    /// Checks what the plan says that it leaves. A backend relies on that when it changes plans.
    fn check_exit(&mut self, body: usize, Boundary { exit, .. }: &Boundary, ownership: Ownership) {
        let front = self.orders[exit.queue.index()].source(exit.scope.stages, self.now).flushing(exit.scope, self.now);
        let clock = self.orders[exit.queue.index()].clock;
        for state in self.rows_of(body) {
            let (Cell { layout, owner, released, .. }, site) = (&self.states[state], self.site(body));
            let detail = format_args!("it ends in {layout:?}, but the plan says {:?}", exit.layout);
            self.log.require(*layout == exit.layout, Rule::Boundary, site, detail);
            let is_owned =
                released.is_none() && owner.is_none_or(|owner| same_family(&self.plan.device, owner, exit.queue));
            self.log.require(is_owned, Rule::Ownership, site, "it does not end with the owner that the plan says");
            self.require_past(body, state, Actor::Outside, "the plan's exit scope", |Touch { event, .. }| {
                match ownership {
                    Ownership::Import(Import { to: Some(_), .. }) => true,
                    // Only the next frame uses these, and it waits for the other queues as a whole.
                    Ownership::History | Ownership::Persistent if event.queue != exit.queue => true,
                    _ => clock[event.queue.index()] > event.time || front.is_past(event, exit.queue),
                }
            });
        }
    }

    fn leave_import(&mut self, body: usize, import: Import) {
        let (resource, device) = (self.bodies[body].resource, &self.plan.device);
        let (desc, state) = (&self.graph.resource(resource).desc, import.to.unwrap_or(import.from));
        if state == State::Undefined {
            return;
        }
        let queue = device.stand_in(import.to_queue);
        self.queue = queue;
        let (layout, region) = (layout_outside(state, desc), self.cells.whole(resource));
        let scope = match state {
            State::Used(access) => scope_outside(access, queue, device),
            State::HostRead => Scope::new(Stages::HOST, Accesses::HOST_READ),
            _ => Scope::NONE,
        };
        let orders = std::mem::take(&mut self.orders);
        let order = &orders[queue.index()];
        let described = order.source(scope.stages, self.now).flushing(scope, self.now);
        let writes = scope.accesses.intersects(WRITES);
        let is_ready = |Touch { event, seen, .. }: &Touch| {
            let is_read = event.effect == Effect::Read;
            match state {
                State::Used(_) if import.to.is_some() => {
                    is_read && !writes || order.may_follow(event, scope, seen.is_some())
                }
                // Without `to`, a barrier whose source is `from` must be enough, and a read must see the contents.
                State::Used(_) if is_read || writes => described.is_past(event, queue),
                State::Used(_) => order.may_follow(event, scope, false),
                State::HostRead => is_read || orders.iter().any(|order| order.may_follow(event, scope, false)),
                State::Present => event.queue == queue || order.clock[event.queue.index()] > event.time,
                // The host waits for the frame before it writes.
                State::HostWrite | State::Undefined => true,
            }
        };
        let what = if import.to.is_some() { "its use after the frame" } else { "the state that it came in" };
        for cell in region.cells() {
            self.claim(body, &region, cell, desc.image().map(|_| layout), Actor::Outside);
            self.require_past(body, self.bodies[body].first_cell + cell, Actor::Outside, what, is_ready);
        }
        self.orders = orders;
    }

    /// Orders the next frame after this one as [`Plan`](crate::Plan) says, and swaps the copies of each history.
    pub(super) fn next_frame(&mut self) {
        let is_used = |&queue: &Queue| self.plan.waves.iter().any(|wave| wave.queue == queue);
        let ends: Vec<_> = Queue::ALL
            .into_iter()
            .filter(is_used)
            .map(|queue| (queue, self.orders[queue.index()].signal(self.now)))
            .collect();
        for (queue, _) in &ends {
            ends.iter().filter(|(other, _)| other != queue).for_each(|(_, end)| self.orders[queue.index()].wait(end));
        }
        let mut copies: Vec<_> = self.plan.boundaries.iter().map(|boundary| boundary.instance.index()).collect();
        copies.sort_by_key(|&body| self.bodies[body].resource);
        for pair in copies.windows(2) {
            if let Ok([a, b]) = self.bodies.get_disjoint_mut([pair[0], pair[1]])
                && a.resource == b.resource
            {
                std::mem::swap(a, b);
            }
        }
    }
}
