//! Turns one access to some cells into waits, transitions and global dependencies.

use super::reuse::{Reuse, widen};
use super::state::{Opening, Stamp, State};
use crate::systems::clocks::Clock;
use crate::systems::lists::List;
use crate::systems::lower::Shape;
use crate::systems::lower::rules::{as_source, source_on};
use crate::systems::scope::ScopeBits;
use crate::systems::tables::{Class, Does, Touch};
use crate::{Accesses, InstanceId, Layout, Queue, Range, Scope, Span, Stages, Transition, Wave, WaveId};
use bumpalo::Bump;
use std::hint::select_unpredictable;

/// What a use, or the world after the frame, needs of some cells.
#[derive(Clone, Copy)]
pub(super) struct Need {
    pub scope: ScopeBits,
    pub layout: Layout,
    pub class: Class,
    pub discards: bool,
}

impl Need {
    #[inline(always)]
    pub fn of(touch: &Touch) -> Self {
        Self {
            scope: touch.scope,
            layout: touch.layout,
            class: touch.class,
            discards: touch.does.contains(Does::DISCARD),
        }
    }
}

/// How far back a global barrier is looked for that already waits for a source.
const LOOK_BACK: usize = 8;

pub(super) struct Emitter<'a, 'b, const Q: usize> {
    pub waves: &'a mut [Wave],
    pub transitions: &'a mut Vec<Transition>,
    /// The transitions after waves, each with its wave.
    pub afterwards: List<'b, (Stamp, Transition)>,
    /// The waves that have passes.
    body: Span,
    families: [Option<u32>; 3],
    now: Stamp,
    queue: Queue,
    /// Waves of this queue up to here are known to have ended, by way of another queue.
    settled: Stamp,
    pub reuse: Reuse<'b, Q>,
}

impl<'a, 'b, const Q: usize> Emitter<'a, 'b, Q> {
    pub fn new(
        waves: &'a mut [Wave],
        transitions: &'a mut Vec<Transition>,
        body: Span,
        families: [Option<u32>; 3],
        scratch: &'b Bump,
    ) -> Self {
        Self {
            waves,
            transitions,
            afterwards: List::new_in(scratch),
            body,
            families,
            now: 0,
            queue: Queue::Graphics,
            settled: 0,
            reuse: Reuse::new(scratch),
        }
    }

    #[inline(always)]
    pub fn queue(&self) -> Queue {
        if Q == 1 { Queue::Graphics } else { self.queue }
    }

    #[inline(always)]
    pub fn now(&self) -> Stamp {
        self.now
    }

    #[inline]
    fn wave(&mut self, stamp: Stamp) -> &mut Wave {
        &mut self.waves[stamp as usize - 1]
    }

    /// Starts on a wave. `clock` counts the waves of the body alone.
    #[inline]
    pub fn open(&mut self, row: usize, clock: Option<&Clock>) {
        (self.now, self.queue) = (row as Stamp + 1, self.waves[row].queue);
        self.settled = clock
            .map(|clock| clock[self.queue.index()])
            .filter(|&known| known > 0)
            .map_or(0, |known| known + self.body.start);
        self.waves[row].before.transitions = Span::new(self.transitions.len(), self.transitions.len());
    }

    #[inline]
    pub fn close(&mut self) {
        let (lane, now, end) = (self.queue().index(), self.now, self.transitions.len() as u32);
        let wave = &mut self.waves[now as usize - 1];
        wave.before.transitions.end = end;
        self.reuse.close(lane, now, wave);
    }

    #[inline(always)]
    fn changes_owner(&self, state: &State<Q>) -> bool {
        Q > 1
            && !state.concurrent
            && state.has_contents
            && self.families[state.owner.index()] != self.families[self.queue.index()]
    }

    /// Whether `need` belongs to the phase that the cells are in. The uses of one node do, whatever they are.
    #[inline(always)]
    pub fn joins(&self, state: &State<Q>, need: &Need) -> bool {
        let same_node = state.current_waves[self.queue().index()] == self.now;
        // The validation layer takes unordered writes in two submissions for a race, so there they share only a wave.
        let shares = need.class == Class::Read || need.class == Class::Unordered && Q == 1;
        (need.layout == state.layout) & (need.class == state.class) & (shares | same_node) && !self.changes_owner(state)
    }

    /// Does what [`Self::access`] would for the two commonest uses on one queue: of a whole image, that either changes
    /// its layout, or joins reads that began so.  Tells whether it was either.
    #[inline(always)]
    pub fn plain_access(&mut self, state: &mut State<Q>, touch: &Touch, shapes: &[Shape]) -> bool {
        if Q > 1 {
            return false;
        }
        if touch.layout != state.layout {
            let is_born = state.follows_retired & !state.outside & !self.reuse.is_early(0);
            let src = state.current | self.reuse.retired[0].only_if(is_born);
            if src.is_empty() {
                return false;
            }
            self.reuse.give_birth(touch.scope.only_if(is_born));
            let old = select_unpredictable(touch.does.contains(Does::DISCARD), Layout::Undefined, state.layout);
            // The phase's source is not kept: nothing reads it while a transition opens the phase.
            (state.layout, state.class) = (touch.layout, touch.class);
            (state.visible, state.current) = (touch.scope, as_source(touch.scope));
            (state.follows_retired, state.has_contents) = (false, true);
            state.opening = Opening::Before(self.transitions.len() as u32);
            let (instance, range) = (state.instance, &shapes[state.shape as usize].whole);
            let (src, dst, new) = (src.into(), touch.scope.into(), touch.layout);
            self.transitions.push(Transition { instance, range: *range, src, dst, old, new, transfer: None });
        } else if let (Opening::Before(row), Class::Read, Class::Read) = (state.opening, state.class, touch.class) {
            state.visible |= touch.scope;
            state.current |= as_source(touch.scope);
            self.transitions[row as usize].dst = state.visible.into();
        } else {
            return false;
        }
        state.current_waves[0] = self.now;
        true
    }

    #[inline(always)]
    pub fn access(&mut self, state: &mut State<Q>, need: &Need, range: impl FnOnce() -> (InstanceId, Range)) {
        let queue = self.queue();
        if self.joins(state, need) {
            self.make_visible(state, need.scope);
        } else {
            let moves = self.changes_owner(state);
            state.roll(need.class);
            if moves && !need.discards {
                self.hand_over(state, need, range());
            } else if need.layout != state.layout || moves && need.layout != Layout::Undefined {
                self.transition(state, need, range());
            } else {
                self.make_visible(state, need.scope);
            }
        }
        state.current |= as_source(need.scope);
        (state.current_waves[queue.index()], state.owner, state.has_contents) = (self.now, queue, true);
    }

    #[inline(always)]
    fn wait_for(&mut self, waiter: Stamp, sources: [Stamp; Q]) {
        if Q > 1 {
            let wave = self.wave(waiter);
            for (lane, stamp) in
                sources.into_iter().enumerate().filter(|&(lane, stamp)| stamp != 0 && lane != wave.queue.index())
            {
                wave.waits[lane] = wave.waits[lane].max(Some(WaveId(stamp - 1)));
            }
        }
    }

    /// What a barrier on this queue must wait for. Semaphores cover the rest.
    #[inline(always)]
    fn local_source(&mut self, state: &State<Q>, dst: ScopeBits) -> ScopeBits {
        let lane = self.queue().index();
        if state.follows_retired {
            self.reuse.give_birth(dst);
            // A swapchain's semaphore is waited for in the stages of the first use, and must chain into this.
            self.reuse.retired[lane] | ScopeBits::of(dst.stages()).only_if(state.outside)
        } else if state.source_waves[lane] > self.settled {
            source_on(self.queue(), state.source)
        } else {
            ScopeBits::NONE
        }
    }

    #[inline(always)]
    fn make_visible(&mut self, state: &mut State<Q>, scope: ScopeBits) {
        self.wait_for(self.now, state.source_waves);
        if !(state.visible.contains(scope) && (Q == 1 || state.visible_on == self.queue)) {
            self.widen(state, scope);
        }
    }

    #[inline(always)]
    fn widen(&mut self, state: &mut State<Q>, scope: ScopeBits) {
        let queue = self.queue();
        match state.opening {
            _ if Q > 1 && state.visible_on != queue => {}
            Opening::None => {}
            Opening::Several(wave) => return self.widen_several(state, wave, scope),
            opening => {
                *match opening {
                    Opening::Before(row) => &mut self.transitions[row as usize].dst,
                    Opening::After(row) => &mut self.afterwards[row as usize].1.dst,
                    Opening::Global(wave) => &mut self.wave(wave).before.global.dst,
                    Opening::None | Opening::Several(_) => return,
                } |= scope.into();
                return state.visible |= scope;
            }
        }
        self.open_globally(state, scope);
    }

    #[inline(never)]
    fn widen_several(&mut self, state: &mut State<Q>, wave: Stamp, scope: ScopeBits) {
        let Span { start, end } = self.wave(wave).before.transitions;
        let end = if wave == self.now { self.transitions.len() } else { end as usize };
        let own = self.transitions[start as usize..end]
            .iter_mut()
            .filter(|it| (it.instance, it.new) == (state.instance, state.layout) && !it.dst.is_empty());
        own.for_each(|transition| transition.dst |= scope.into());
        state.visible |= scope;
    }

    #[inline(never)]
    fn open_globally(&mut self, state: &mut State<Q>, scope: ScopeBits) {
        let (queue, src) = (self.queue(), self.local_source(state, scope));
        if src.is_empty() && !state.follows_retired {
            return;
        }
        let since = if state.follows_retired { self.now } else { state.source_waves[queue.index()] };
        let covers = |&wave: &Stamp| {
            let wave = &self.waves[wave as usize - 1];
            (Q == 1 || wave.queue == queue) && ScopeBits::from(wave.before.global.src).contains(src)
        };
        let wave = (since + 1..self.now).rev().take(LOOK_BACK).find(covers).unwrap_or(self.now);
        widen(&mut self.wave(wave).before.global, src, scope);
        (state.visible, state.visible_on, state.opening) = (scope, queue, Opening::Global(wave));
    }

    #[inline(always)]
    fn transition(&mut self, state: &mut State<Q>, need: &Need, (instance, range): (InstanceId, Range)) {
        let old = if need.discards { Layout::Undefined } else { state.layout };
        let mut transition = Transition {
            instance,
            range,
            src: Scope::NONE,
            dst: need.scope.into(),
            old,
            new: need.layout,
            transfer: None,
        };
        state.layout = need.layout;
        if Q > 1 && state.concurrent && need.class == Class::Read && self.hoist(state, transition) {
            return;
        }
        self.wait_for(self.now, state.source_waves);
        transition.src = self.local_source(state, need.scope).into();
        if state.follows_retired && self.reuse.is_early(self.queue().index()) {
            self.reuse.early_transitions.push((self.now, self.transitions.len() as u32));
        }
        if transition.src.is_empty() && (Q > 1 || !state.follows_retired) {
            // Any stage chains with the semaphore wait that stands in for a source.
            transition.src.stages = need.scope.stages();
        }
        self.begin_with(state, transition);
    }

    /// Records a transition before this wave as the source of the phase.
    #[inline(always)]
    fn begin_with(&mut self, state: &mut State<Q>, transition: Transition) {
        (state.source, state.source_waves) = (ScopeBits::of(transition.dst.stages), [0; Q]);
        (state.source_waves[self.queue().index()], state.follows_retired) = (self.now, false);
        (state.visible, state.visible_on, state.opening) =
            (transition.dst.into(), self.queue(), Opening::Before(self.transitions.len() as u32));
        self.transitions.push(transition);
    }

    /// Moves a transition to the end of the one wave that it follows, if that wave signals anyway, so that readers on
    /// several queues need not wait for each other.
    fn hoist(&mut self, state: &mut State<Q>, mut transition: Transition) -> bool {
        let mut sources = state.source_waves.into_iter().filter(|&wave| wave != 0);
        let (Some(source), None) = (sources.next(), sources.next()) else { return false };
        let in_body = |wave: Stamp| self.body.rows().contains(&(wave as usize - 1));
        if state.follows_retired || !in_body(source) || !in_body(self.now) || !self.wave(source).signals {
            return false;
        }
        let queue = self.wave(source).queue;
        transition.src = source_on(queue, state.source).into();
        transition.dst = if queue == self.queue { transition.dst } else { Scope::NONE };
        self.wait_for(self.now, state.source_waves);
        state.source = ScopeBits::of(transition.dst.stages);
        (state.visible, state.visible_on, state.opening) =
            (transition.dst.into(), queue, Opening::After(self.afterwards.len() as u32));
        self.afterwards.push((source, transition));
        true
    }

    /// Releases the cells after their last use, and acquires them here.
    fn hand_over(&mut self, state: &mut State<Q>, need: &Need, (instance, range): (InstanceId, Range)) {
        let last = state.source_waves.into_iter().max().unwrap_or(0);
        let from = self.wave(last).queue;
        // Other queues of the old family must be done with it too.
        self.wait_for(last, state.source_waves);
        self.wait_for(self.now, std::array::from_fn(|lane| if lane == from.index() { last } else { 0 }));
        let (old, new, transfer) =
            (std::mem::replace(&mut state.layout, need.layout), need.layout, Some((from, self.queue)));
        let halves = Transition { instance, range, src: Scope::NONE, dst: Scope::NONE, old, new, transfer };
        // What the frame before left on this queue is not known yet.
        let src = if state.follows_retired {
            ScopeBits::new(Stages::ALL_COMMANDS, Accesses::MEMORY_WRITE)
        } else {
            source_on(from, state.source)
        };
        // Any stage chains with the semaphore that guards an import.
        let src = if src.is_empty() { ScopeBits::of(Stages::ALL_COMMANDS) } else { src };
        self.afterwards.push((last, Transition { src: src.into(), ..halves }));
        self.begin_with(state, Transition { dst: need.scope.into(), ..halves });
    }
}
