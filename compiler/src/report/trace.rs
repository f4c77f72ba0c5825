//! The frame's timeline in the Trace Event Format, which Perfetto opens.

use super::json::{Rounded, rounded};
use super::{Report, Timing};
use crate::scene::layout::document;
use crate::{PassId, Queue};
use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};
use std::io::{self, Write};

/// A pass on a track. Passes that overlap on one queue are in different lanes.
#[derive(Clone, Copy)]
pub(super) struct Slice {
    pub timing: Timing,
    pub is_measured: bool,
    pub queue: Queue,
    pub lane: u32,
}

impl Slice {
    fn track(&self) -> (u32, u32) {
        (1 + u32::from(self.is_measured), 1 + self.queue as u32 * (1 << 24) + self.lane)
    }
}

enum Event<'s> {
    Process(u32, &'static str),
    Thread(&'s Slice),
    Pass(&'s Slice),
    /// One end of the arrow for a wait.
    Wait(&'s Slice, &'static str, u32),
}

impl Report<'_> {
    /// The predicted slices, in the order of the plan's steps, and then the measured ones.
    pub(super) fn slices(&self) -> Vec<Slice> {
        let timings = self.predicted().iter().map(|&it| (it, false)).chain(self.measured.iter().map(|&it| (it, true)));
        let slice = |(timing, is_measured): (Timing, _)| Slice {
            timing,
            is_measured,
            queue: self.queue_of(timing.pass),
            lane: 0,
        };
        let mut slices: Vec<Slice> = timings.map(slice).collect();
        let mut by_start: Vec<&mut Slice> = slices.iter_mut().collect();
        by_start.sort_by(|a, b| a.track().cmp(&b.track()).then(a.timing.start_us.total_cmp(&b.timing.start_us)));
        for track in by_start.chunk_by_mut(|a, b| (a.is_measured, a.queue) == (b.is_measured, b.queue)) {
            let (mut busy, mut free) = (BinaryHeap::new(), BTreeSet::new());
            for slice in track {
                while busy.peek().is_some_and(|&Reverse((end, _))| end <= rounded(slice.timing.start_us)) {
                    free.extend(busy.pop().map(|Reverse((_, lane))| lane));
                }
                slice.lane = free.pop_first().unwrap_or(busy.len() as u32);
                busy.push(Reverse((rounded(slice.timing.end_us), slice.lane)));
            }
        }
        slices
    }

    /// Writes the predicted timeline, and any measured one, as a trace that Perfetto opens. Arrows are waits.
    pub fn write_trace(&self, out: impl Write) -> io::Result<()> {
        let slices = self.slices();
        let mut tracks = BTreeSet::new();
        let threads = slices.iter().filter(|slice| tracks.insert(slice.track())).map(Event::Thread);
        let slice_of = |pass: PassId| &slices[self.live(pass).step as usize];
        let waits = self.waits().zip(1..).flat_map(|((waiter, awaited), id)| {
            [Event::Wait(slice_of(awaited), "s", id), Event::Wait(slice_of(waiter), "f", id)]
        });
        let processes = [Event::Process(1, "predicted"), Event::Process(2, "measured")];
        let processes = processes.into_iter().take(1 + usize::from(!self.measured.is_empty()));
        let events = processes.chain(threads).chain(slices.iter().map(Event::Pass)).chain(waits);
        document(out, |trace| {
            trace.lines("traceEvents", events, |event, row| {
                let (name, phase, (process, thread)) = match event {
                    Event::Process(process, _) => ("process_name", "M", (process, 0)),
                    Event::Thread(slice) => ("thread_name", "M", slice.track()),
                    Event::Pass(slice) => (self.declared.pass_name(slice.timing.pass), "X", slice.track()),
                    Event::Wait(slice, phase, _) => ("wait", phase, slice.track()),
                };
                row.field("name", name)?;
                row.field("ph", phase)?;
                row.field("pid", process)?;
                row.field("tid", thread)?;
                match event {
                    Event::Process(_, name) => row.object("args", |args| args.field("name", name)),
                    Event::Thread(slice) => row.object("args", |args| args.field("name", slice.queue)),
                    Event::Pass(&Slice { timing: Timing { pass, start_us, end_us }, .. }) => {
                        row.field("ts", rounded(start_us))?;
                        row.field("dur", Rounded(rounded(end_us).0.saturating_sub(rounded(start_us).0)))?;
                        row.object("args", |args| {
                            args.field("wave", self.wave_number(self.live(pass).wave))?;
                            args.optional("slack_us", self.slack_us(pass).map(rounded))
                        })
                    }
                    Event::Wait(slice, _, id) => {
                        row.field("cat", "wait")?;
                        row.field("id", id)?;
                        row.field("bp", "e")?;
                        row.field("ts", rounded(slice.timing.start_us.midpoint(slice.timing.end_us)))
                    }
                }
            })
        })
    }
}
