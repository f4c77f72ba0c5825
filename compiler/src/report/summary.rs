//! The plan in one screen of text.

use super::Report;
use super::explain::Explanation;
use super::words::{Bytes, Micros, Moved, Words, counted, listed};
use crate::{Memory, PassId, Queue};

/// The summary stops here; the JSON report has all.
const MOST_WAVES: usize = 64;
const MOST_ADVICE: usize = 5;

impl Report<'_> {
    /// The figures, the passes of each wave, and advice.
    pub fn summary(&self) -> String {
        let words = self.words();
        let figures: Vec<_> = words.figures().iter().map(|(label, line)| format!("{label:<14} {line}")).collect();
        let sections =
            [("Schedule (+ joins the passes of one render pass)", words.schedule()), ("Advice", words.top_advice())];
        Explanation::new(figures.join("\n"), sections).to_string()
    }
}

impl Words<'_> {
    /// The plan's figures, each line with its label.
    pub fn figures(self) -> Vec<(&'static str, String)> {
        let (plan, stats, traffic) = (self.plan, &self.plan.stats, self.traffic());
        let on = |queue| plan.waves.iter().filter(|wave| wave.queue == queue).map(|wave| wave.steps.len()).sum();
        let queues =
            Queue::ALL.into_iter().map(|queue| (on(queue), queue)).filter(|&(count, _): &(usize, _)| count > 0);
        let queues = queues.map(|(count, queue)| format!(", {count} on {queue}")).collect::<String>();
        let memoryless = plan.instances.iter().filter(|instance| instance.memory == Memory::Memoryless);
        let waits = plan.waves.iter().flat_map(|wave| wave.waits).flatten().count();
        let lines = [
            ("passes", format!("{} live{queues}", plan.steps.len())),
            ("culled", self.passes(plan.culled.iter().copied())),
            (
                "memory",
                format!(
                    "{} in {}; {} alive at the peak; {} without aliasing",
                    Bytes(stats.heap_bytes),
                    counted(plan.heaps.len(), "heap"),
                    Bytes(stats.peak_live_bytes),
                    Bytes(stats.unaliased_bytes)
                ),
            ),
            ("memoryless", listed(memoryless.map(|instance| self.resource(instance.resource)))),
            (
                "sync",
                format!(
                    "{}, {}, {}",
                    counted(stats.barrier_calls as usize, "barrier call"),
                    counted(waits, "wait"),
                    counted(stats.submissions as usize, "submission")
                ),
            ),
            (
                "attachments",
                format!(
                    "{}; {} loaded and {} stored; merging saves {}",
                    counted(plan.render_passes.len(), "render pass"),
                    Moved(traffic.loaded),
                    Moved(traffic.stored),
                    Moved(traffic.saved_by_merging)
                ),
            ),
            ("predicted", format!("{} on the GPU", Micros(stats.predicted_us))),
            ("critical path", format!("{}: {}", Micros(self.critical_path_us()), self.passes(self.critical_path()))),
            ("compiled in", self.compile_us.map(|us| Micros(us).to_string()).unwrap_or_default()),
        ];
        let applies = |label: &str| match label {
            "attachments" => !plan.render_passes.is_empty(),
            "critical path" => !plan.steps.is_empty(),
            _ => true,
        };
        lines.into_iter().filter(|(label, line)| !line.is_empty() && applies(label)).collect()
    }

    fn schedule(self) -> Vec<String> {
        let mut waves = self.plan.waves.iter().filter(|wave| !wave.steps.is_empty());
        let line = |wave: &crate::Wave| {
            let steps = self.plan.steps_of(wave);
            let name = |pass: PassId| self.declared.pass_name(pass).escape_debug().to_string();
            let groups = steps.chunk_by(|a, b| a.render_pass.is_some() && a.render_pass == b.render_pass);
            let groups = groups.map(|group| {
                const MOST: usize = 8;
                let more = (group.len() > MOST).then(|| format!("{} more", group.len() - MOST));
                group.iter().take(MOST).map(|step| name(step.pass)).chain(more).collect::<Vec<_>>().join(" + ")
            });
            let awaited = wave.waits.into_iter().flatten().filter_map(|awaited| self.last_pass(awaited));
            let waits: String = awaited.map(|pass| format!("  [waits for {}]", name(pass))).collect();
            let number = self.wave_number(self.live(steps[0].pass).wave);
            format!("{:<8} {number:>3}  {}{waits}", wave.queue, listed(groups))
        };
        let mut lines: Vec<_> = waves.by_ref().take(MOST_WAVES).map(line).collect();
        lines.extend(
            Some(waves.count()).filter(|&more| more > 0).map(|more| format!("and {}", counted(more, "more wave"))),
        );
        lines
    }

    /// The advice of each kind that has the most at stake.
    pub fn top_advice(self) -> Vec<String> {
        let mut lines = Vec::new();
        for kind in self.find_advice().chunk_by(|a, b| a.kind() == b.kind()) {
            lines.extend(kind.iter().take(MOST_ADVICE).map(|found| self.advise(found).text));
            lines.extend(
                kind.len()
                    .checked_sub(MOST_ADVICE)
                    .filter(|&more| more > 0)
                    .map(|more| format!("And {more} more like that.")),
            );
        }
        lines
    }
}
