//! Orders the first uses of an instance after the last uses of whatever had its bytes, by chaining.
//!
//! Each queue keeps the scope of the instances that have died on it since its last birth. The next birth takes that as
//! its source, and leaves its own stages behind as the link to the birth after.

use super::state::Stamp;
use crate::systems::lists::List;
use crate::systems::lower::rules::source_on;
use crate::systems::scope::ScopeBits;
use crate::{Dependency, Stages, Transition, Wave};
use bumpalo::Bump;
use std::hint::select_unpredictable;

pub(super) struct Reuse<'b, const Q: usize> {
    /// The source of each queue's next births. After the last wave, it is what the queue leaves for the next frame.
    pub retired: [ScopeBits; Q],
    /// The last uses in this wave.
    pub dying: ScopeBits,
    /// The first uses in this wave.
    born: ScopeBits,
    link: Stages,
    /// Each queue's first two waves with births, or 0, each with the scope of those. Their source includes the end of
    /// the frame before, which is known last.
    pub early: [[(Stamp, ScopeBits); 2]; Q],
    /// The transitions of those births, each with its wave.
    pub early_transitions: List<'b, (Stamp, u32)>,
}

impl<'b, const Q: usize> Reuse<'b, Q> {
    pub fn new(scratch: &'b Bump) -> Self {
        Self {
            retired: [ScopeBits::NONE; Q],
            dying: ScopeBits::NONE,
            born: ScopeBits::NONE,
            link: Stages::empty(),
            early: [[(0, ScopeBits::NONE); 2]; Q],
            early_transitions: List::with_capacity_in(16, scratch),
        }
    }

    /// Whether a birth on this queue would be in one of its early waves.
    #[inline(always)]
    pub fn is_early(&self, lane: usize) -> bool {
        self.early[lane][1].0 == 0
    }

    /// Notes a first use. An empty scope changes nothing.
    #[inline(always)]
    pub fn give_birth(&mut self, dst: ScopeBits) {
        self.born |= dst;
        self.link = select_unpredictable(self.link.is_empty(), dst.stages() - Stages::HOST, self.link);
    }

    /// Ends a wave of this lane.
    #[inline(always)]
    pub fn close(&mut self, lane: usize, now: Stamp, wave: &mut Wave) {
        let (born, link) = (std::mem::take(&mut self.born), std::mem::take(&mut self.link));
        if !link.is_empty() {
            // An image's transition covers only its own view of the bytes, so the old occupants' writes need a global
            // barrier.
            if !self.retired[lane].accesses().is_empty() {
                widen(&mut wave.before.global, self.retired[lane], born);
            }
            if let Some(early) = self.early[lane].iter_mut().find(|(wave, _)| *wave == 0) {
                *early = (now, born);
            }
            self.retired[lane] = ScopeBits::of(link);
        }
        let dying = std::mem::take(&mut self.dying);
        self.retired[lane] |= if Q == 1 { dying } else { source_on(wave.queue, dying) };
    }

    /// Orders one of the early waves after the end of the frame before.
    pub fn close_the_loop(
        &self,
        (stamp, born): (Stamp, ScopeBits),
        waves: &mut [Wave],
        transitions: &mut [Transition],
    ) {
        let wave = &mut waves[stamp as usize - 1];
        let (left, global) = (self.retired[wave.queue.index()], &mut wave.before.global);
        for &(_, row) in self.early_transitions.iter().filter(|(wave, _)| *wave == stamp) {
            transitions[row as usize].src |= left.into();
        }
        if !left.accesses().is_empty() || !global.dst.is_empty() {
            widen(global, left, born);
        }
    }
}

#[inline(always)]
pub(super) fn widen(global: &mut Dependency, src: ScopeBits, dst: ScopeBits) {
    global.src |= src.into();
    global.dst |= dst.into();
}
