//! Why a pass has its queue and its wave.

use crate::report::words::{Micros, Words};
use crate::{PassId, Queue, QueueReason, Step};

/// How many passes of a wave are searched for one with something in common.
const LOOK_AROUND: usize = 16;

impl Words<'_> {
    pub(super) fn why_queue(self, pass: PassId) -> Vec<String> {
        let (step, queue, decl) = (self.step_of(pass), self.queue_of(pass), self.declared.pass(pass));
        let reason = match step.queue_reason {
            QueueReason::OnlyGraphicsCan => "no other queue can do its work".into(),
            QueueReason::OneQueue if self.plan.options.async_queues => "the device has one queue".into(),
            QueueReason::OneQueue => "other queues are switched off, so the frame has one queue".into(),
            QueueReason::Pinned => "it is pinned there".into(),
            QueueReason::StandIn => match decl.queue.unwrap_or_default() {
                pinned if self.plan.device.has(pinned) => {
                    format!("the {pinned} queue, which it is pinned to, cannot copy its images")
                }
                pinned => format!("the device has no {pinned} queue, which it is pinned to"),
            },
            QueueReason::Overlaps => "it overlaps other work there, and the frame is predicted faster for it".into(),
            QueueReason::NoGain if self.plan.options.keep_order => "in declared order only pinned passes move".into(),
            QueueReason::NoGain if step.share >= 1.0 => {
                "it fills the GPU, and overlap is predicted to gain nothing within the memory goal".into()
            }
            QueueReason::NoGain => "moving it is not predicted to pay, within the memory goal".into(),
            QueueReason::Shuffled => "the shuffle chose it".into(),
        };
        let basis = |hint: Option<f32>| if hint.is_some() { "given" } else { "estimated" };
        let timing = self.predicted_for(pass);
        let beside = Some(self.passes(self.overlapping(pass))).filter(|names| !names.is_empty());
        let mut sentences = vec![
            format!("It runs on the {queue} queue, because {reason}."),
            format!(
                "Alone it takes {} ({}) and fills {} of the GPU ({}).",
                Micros(step.cost_us),
                basis(decl.cost_us),
                if step.share < 0.01 { "under 1%".into() } else { format!("{:.0}%", step.share * 100.0) },
                basis(decl.share)
            ),
            format!(
                "It is predicted to start at {} and take {}{}, in a frame of {}.",
                Micros(timing.start_us),
                Micros(timing.end_us - timing.start_us),
                beside.map(|names| format!(", beside {names}")).unwrap_or_default(),
                Micros(self.plan.stats.predicted_us)
            ),
        ];
        if let Ok(row) = self.measured.binary_search_by_key(&pass, |timing| timing.pass) {
            let timing = self.measured[row];
            sentences.push(format!(
                "Measured, it starts at {} and takes {}.",
                Micros(timing.start_us),
                Micros(timing.end_us - timing.start_us)
            ));
        }
        sentences.push(match self.slack_us(pass).filter(|&slack| slack > 0.0) {
            Some(slack) => format!("It has {} of slack before it lengthens the critical path.", Micros(slack)),
            None => "It is on a critical path: it has no slack.".into(),
        });
        sentences
    }

    /// The first few passes of other queues that are predicted to run at the same time.
    fn overlapping(self, pass: PassId) -> impl Iterator<Item = PassId> {
        let (own, report) = (self.predicted_for(pass), self.report);
        let others = Queue::ALL.into_iter().filter(move |&queue| queue != report.queue_of(pass));
        others.flat_map(move |queue| {
            let waves = report.lookups().waves.of(queue.index());
            let waves = waves[waves.partition_point(|&id| report.wave(id).end_us <= own.start_us)..].iter();
            let steps = waves.flat_map(|&id| report.plan.steps_of(report.wave(id))).take(LOOK_AROUND);
            let timings = steps.map(|step| report.predicted_for(step.pass));
            timings
                .filter(move |other| other.start_us < own.end_us && own.start_us < other.end_us)
                .map(|other| other.pass)
                .take(3)
        })
    }

    pub(super) fn why_wave(self, pass: PassId) -> Vec<String> {
        let (wave, step, options) = (self.live(pass).wave, self.step_of(pass), &self.plan.options);
        let (number, queue) = (self.wave_number(wave), self.wave(wave).queue);
        let before = self.lookups().before.of(pass.index());
        let is_tight = |&other: &PassId| match self.live(other).wave {
            theirs if self.wave(theirs).queue == queue => self.wave_number(theirs) + 1 >= number,
            theirs => self.wave(wave).waits.contains(&Some(theirs)),
        };
        let merged = self.merged_with(pass).len() > 1;
        let reason = match self.passes(before.iter().copied().filter(is_tight)) {
            names if !names.is_empty() => format!("the earliest after {names}, which it depends on"),
            _ if number == 0 && before.is_empty() => "the first, since it depends on no other pass".into(),
            _ if number == 0 => "the first".into(),
            _ if options.full_barriers => "since each pass has a wave of its own in reference mode".into(),
            _ if options.shuffle.is_some() => "where the shuffle put it".into(),
            _ if options.keep_order => "since the declared order is kept".into(),
            _ if merged => "with the rest of its render pass".into(),
            _ => {
                "later than its dependencies demand: the scheduler spends slack on less memory and more overlap".into()
            }
        };
        let mut sentences = vec![format!("It is in wave {number} of its queue, {reason}.")];
        let is_apart = |other: &&Step| {
            other.pass != pass && (other.render_pass.is_none() || other.render_pass != step.render_pass)
        };
        let steps = self.plan.steps_of(self.wave(wave));
        let near: Vec<_> = steps.iter().take(LOOK_AROUND).filter(is_apart).map(|other| other.pass).collect();
        if !near.is_empty() {
            let names = if steps.len() > LOOK_AROUND {
                format!("{} other passes", steps.len() - 1)
            } else {
                self.passes(near.iter().copied())
            };
            sentences.push(format!("It shares the wave with {names}: no barrier is needed between them."));
            sentences.extend(near.iter().find_map(|&other| self.why_together(pass, other)));
        }
        for used in self.declared.uses(pass).filter(|used| used.written_by.is_some()).take(LOOK_AROUND) {
            let writer = self.passes(used.written_by);
            sentences.push(format!(
                "Its read of {} is pinned to what {writer} left, wherever it is declared.",
                self.part(&used)
            ));
        }
        sentences
    }

    /// Why two passes of one wave may both use a resource that one of them writes.
    fn why_together(self, pass: PassId, other: PassId) -> Option<String> {
        let uses = |pass| self.report.uses_of_pass(pass).take(LOOK_AROUND);
        let mut pairs = uses(pass).flat_map(|own| uses(other).map(move |theirs| (own, theirs)));
        let (own, theirs) = pairs
            .find(|&(a, b)| self.instance_of(a.1) == self.instance_of(b.1) && (self.writes(a) || self.writes(b)))?;
        let (own, theirs) = (self.used(own), self.used(theirs));
        let why = match own.range.intersection(theirs.range) {
            None => format!("they touch different parts: {} here, and {} there", own.range, theirs.range),
            Some(_) => "both uses are `unordered`".into(),
        };
        Some(format!("{} uses {} too, but {why}.", self.pass(other), self.resource(own.resource)))
    }
}
