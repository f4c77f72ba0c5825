//! Lifetimes: the waves in which each track is used, and how. O(uses + waves).

use super::clocks::Clock;
use super::lists::{List, filled};
use super::schedule::{Life, live_bytes};
use super::tables::{Does, Touch, Track};
use crate::{AccessSet, Plan, Role, Wave};
use bumpalo::Bump;

/// A track's uses on each queue.
#[derive(Clone, Copy)]
pub(crate) struct Spread {
    pub lives: [Life; 3],
    /// A bit for each queue that only reads it in some use.
    pub readers: u8,
}

pub(crate) struct Lifetimes<'b> {
    pub lives: &'b mut [Life],
    pub accesses: &'b mut [AccessSet],
    /// Empty if all waves are on graphics.
    pub spreads: &'b [Spread],
}

impl Lifetimes<'_> {
    /// A track's life on each queue.
    #[inline]
    pub fn on_queues(&self, track: usize) -> [Life; 3] {
        self.spreads.get(track).map_or([self.lives[track], Life::NEVER, Life::NEVER], |spread| spread.lives)
    }

    /// A bit for each queue that uses a track.
    #[inline]
    pub fn queues(&self, track: usize) -> u8 {
        (0..).zip(self.on_queues(track)).map(|(queue, life)| u8::from(!life.is_never()) << queue).sum()
    }

    /// For each queue, how many waves must be known to have ended for a track to be dead, and how many are known to
    /// have ended wherever it is first used.
    #[inline]
    pub fn bounds(&self, track: usize, clocks: &[Clock]) -> (Clock, Clock) {
        let lives = self.on_queues(track);
        let mut known = [u32::MAX; 3];
        for (queue, life) in lives.iter().enumerate().filter(|(_, life)| !life.is_never()) {
            let mut clock = clocks.get(life.first as usize).copied().unwrap_or_default();
            clock[queue] = life.first;
            known = [0, 1, 2].map(|other| known[other].min(clock[other]));
        }
        (lives.map(|life| if life.is_never() { 0 } else { life.last + 1 }), known)
    }
}

#[inline(never)]
pub(crate) fn measure<'b>(
    plan: &Plan,
    wave_of: &[u32],
    several_queues: bool,
    tracks: usize,
    touches: &[Touch],
    scratch: &'b Bump,
) -> Lifetimes<'b> {
    let (lives, accesses) = (filled(scratch, tracks, Life::NEVER), filled(scratch, tracks, AccessSet::EMPTY));
    for touch in touches {
        let track = touch.track as usize;
        (lives[track], accesses[track]) =
            (lives[track].with(wave_of[touch.pass.index()]), accesses[track].with(touch.access));
    }
    let spreads =
        filled(scratch, if several_queues { tracks } else { 0 }, Spread { lives: [Life::NEVER; 3], readers: 0 });
    for touch in touches.iter().take_while(|_| several_queues) {
        let (spread, wave) = (&mut spreads[touch.track as usize], wave_of[touch.pass.index()]);
        let queue = plan.waves[wave as usize].queue.index();
        spread.lives[queue] = spread.lives[queue].with(wave);
        spread.readers |= u8::from(!touch.does.contains(Does::WRITE)) << queue;
    }
    Lifetimes { lives, accesses, spreads }
}

/// The longest wait between two versions over which one piece of memory is kept for both.
const LONGEST_GAP: u32 = 64;

/// Gives a renamed version the track of the one before it, where that costs neither time nor peak memory. Points the
/// uses and attachments of each such track at the other.
pub(crate) fn undo_renaming(
    tracks: &[Track],
    renamed: &[u32],
    lifetimes: &mut Lifetimes,
    touches: &mut [Touch],
    plan: &mut Plan,
    scratch: &Bump,
) {
    let Lifetimes { lives, accesses, spreads } = lifetimes;
    if !spreads.is_empty() || tracks.last().is_none_or(|track| track.role != Role::FreeVersion) {
        return;
    }
    let live =
        live_bytes(plan.waves.len(), lives.iter().zip(tracks).map(|(&life, track)| (life, track.bytes)), scratch);
    let peak = live.iter().copied().max().unwrap_or(0);
    let becomes = scratch.alloc_slice_fill_iter(0..tracks.len() as u32);
    for (row, track) in tracks.iter().enumerate().filter(|(_, track)| track.role == Role::FreeVersion) {
        let earlier = becomes[track.twin as usize] as usize;
        let (dies, born) = (lives[earlier].last, lives[row].first);
        let Some(gap) = live.get_mut(dies as usize + 1..born as usize).filter(|_| born - dies <= LONGEST_GAP) else {
            continue;
        };
        if gap.iter().all(|live| live + track.bytes <= peak) {
            gap.iter_mut().for_each(|live| *live += track.bytes);
            (lives[earlier].last, lives[row], becomes[row]) = (lives[row].last, Life::NEVER, earlier as u32);
            accesses[earlier] = accesses[earlier].union(accesses[row]);
        }
    }
    renamed.iter().for_each(|&id| touches[id as usize].track = becomes[touches[id as usize].track as usize]);
    plan.attachments.iter_mut().for_each(|attachment| attachment.instance.0 = becomes[attachment.instance.index()]);
}

/// Maps each wave to the interval of moments at which it runs, by its predicted times. Waves that share a moment are
/// not ordered, so what they use is alive at once.
pub(crate) fn moments<'b>(waves: &[Wave], scratch: &'b Bump) -> &'b [Life] {
    let mut by_start = List::from_iter_in(0..waves.len() as u32, scratch);
    by_start.sort_unstable_by_key(|&row| (waves[row as usize].start_us.to_bits(), row));
    let spans = filled(scratch, waves.len(), Life::NEVER);
    let mut running = [None::<usize>; 3];
    for (moment, &row) in (0..).zip(&by_start) {
        let wave = &waves[row as usize];
        running[wave.queue.index()] = Some(row as usize);
        for other in
            running.into_iter().flatten().filter(|&other| other == row as usize || waves[other].end_us > wave.start_us)
        {
            spans[other] = spans[other].with(moment);
        }
    }
    spans
}
