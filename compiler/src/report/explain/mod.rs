//! Explains a pass or a resource in plain sentences. Long lists are cut short, so each takes about constant time.

mod liveness;
mod render_pass;
mod resource;
mod schedule;
mod sync;

use super::Report;
use super::index::{Groups, PassUse};
use super::words::{Words, count, counted};
use crate::scene::did_you_mean;
use crate::{PassId, Queue, ResourceId, WaveId};
use std::fmt;

/// Why a pass or a resource was treated as it was. It displays as text.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Explanation {
    /// What is explained, and where it was declared.
    pub title: String,
    /// The sections that apply.
    pub sections: Vec<Section>,
}

/// The sentences about one decision.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Section {
    /// The decision.
    pub heading: &'static str,
    /// The reasons.
    pub sentences: Vec<String>,
}

impl Explanation {
    pub(super) fn new(title: String, sections: impl IntoIterator<Item = (&'static str, Vec<String>)>) -> Self {
        let sections = sections.into_iter().filter(|(_, sentences)| !sentences.is_empty());
        Self { title, sections: sections.map(|(heading, sentences)| Section { heading, sentences }).collect() }
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.title)?;
        for Section { heading, sentences } in &self.sections {
            writeln!(f, "\n{heading}")?;
            sentences.iter().try_for_each(|sentence| writeln!(f, "  {sentence}"))?;
        }
        Ok(())
    }
}

/// No pass or resource has the name that was asked about.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("there is no pass or resource named `{name}`{suggestion}")]
pub struct UnknownName {
    name: String,
    suggestion: String,
}

/// One list of sentences stops here.
const MOST_SENTENCES: usize = 10;

/// The first few sentences, and a count of the items left out.
fn abridged<T>(items: impl IntoIterator<Item = T>, noun: &str, sentence: impl FnMut(T) -> String) -> Vec<String> {
    let mut items = items.into_iter();
    let mut sentences: Vec<_> = items.by_ref().take(MOST_SENTENCES).map(sentence).collect();
    let more = Some(count(items)).filter(|&more| more > 0);
    sentences.extend(more.map(|more| format!("And {}.", counted(more, &format!("more {noun}")))));
    sentences
}

/// The links and the plan's tables, grouped by what they are looked up by.
pub(super) struct Lookups {
    /// By use: the reads that see a write, and the writes that a read sees.
    readers: Groups<PassUse>,
    writers: Groups<PassUse>,
    /// By pass: those that must run before it, and after it.
    before: Groups<PassId>,
    after: Groups<PassId>,
    /// By instance: its transitions as wave, whether after the passes, and row; its attachments as render pass and row.
    transitions: Groups<(WaveId, bool, u32)>,
    attachments: Groups<(u32, u32)>,
    /// By queue: the waves that have passes.
    waves: Groups<WaveId>,
}

impl Report<'_> {
    /// Explains every pass and resource with this name.
    pub fn explain(&self, name: &str) -> Result<Vec<Explanation>, UnknownName> {
        let passes = self.declared.pass_ids().map(|id| (id, self.declared.pass_name(id)));
        let resources = self.declared.resource_ids().map(|id| (id, self.declared.resource_name(id)));
        let mut found: Vec<_> = passes.clone().filter(|it| it.1 == name).map(|it| self.explain_pass(it.0)).collect();
        found.extend(resources.clone().filter(|it| it.1 == name).map(|it| self.explain_resource(it.0)));
        if found.is_empty() {
            let suggestion = did_you_mean(name, passes.map(|it| it.1).chain(resources.map(|it| it.1)));
            return Err(UnknownName { name: name.into(), suggestion });
        }
        Ok(found)
    }

    /// Why a pass runs or is culled, why it has its queue and wave, why it merged or not, and what it waits for.
    pub fn explain_pass(&self, pass: PassId) -> Explanation {
        self.words().about_pass(pass)
    }

    /// A resource's versions, its lifetime, what shares its memory, and the reason for each load and store.
    pub fn explain_resource(&self, resource: ResourceId) -> Explanation {
        self.words().about_resource(resource)
    }

    fn lookups(&self) -> &Lookups {
        self.index.lookups.get_or_init(|| {
            let (plan, links) = (self.plan, self.links());
            let (passes, uses) = (self.declared.passes().len(), self.declared.use_rows().len());
            let waves = (0..).map(WaveId).zip(&plan.waves);
            let transitions = waves.clone().flat_map(|(id, wave)| {
                let rows = |barrier: crate::Barrier, is_after| {
                    barrier.transitions.rows().map(move |row| (id, is_after, row as u32))
                };
                rows(wave.before, false).chain(rows(wave.after, true))
            });
            let attachments = plan.render_passes.iter().zip(0..);
            let attachments =
                attachments.flat_map(|(it, number)| it.attachments.rows().map(move |row| (number, row as u32)));
            let instances = plan.instances.len();
            Lookups {
                readers: Groups::new(uses, links.flows.iter().map(|&[write, read]| (write.1.index(), read))),
                writers: Groups::new(uses, links.flows.iter().map(|&[write, read]| (read.1.index(), write))),
                before: Groups::new(passes, links.orderings.iter().map(|&(from, to)| (to.index(), from))),
                after: Groups::new(passes, links.orderings.iter().map(|&(from, to)| (from.index(), to))),
                transitions: Groups::new(
                    instances,
                    transitions.map(|it| (plan.transitions[it.2 as usize].instance.index(), it)),
                ),
                attachments: Groups::new(
                    instances,
                    attachments.map(|it| (plan.attachments[it.1 as usize].instance.index(), it)),
                ),
                waves: Groups::new(
                    Queue::ALL.len(),
                    waves.filter(|it| !it.1.steps.is_empty()).map(|(id, wave)| (wave.queue.index(), id)),
                ),
            }
        })
    }
}

impl Words<'_> {
    pub fn about_pass(self, pass: PassId) -> Explanation {
        let (kind, source) = (self.declared.pass(pass).kind, self.declared.pass_source(pass));
        let title = format!("Pass {} ({kind}, {source})", self.pass(pass));
        if self.place(pass).is_none() {
            return Explanation::new(title, [("Why it is culled", self.why_culled(pass))]);
        }
        let sections = [
            ("Why it runs", self.why_alive(pass)),
            ("Queue and time", self.why_queue(pass)),
            ("Wave", self.why_wave(pass)),
            ("Render pass", self.why_render_pass(pass)),
            ("Barriers and waits", self.why_barriers(pass)),
            ("What waits for it", self.followers(pass)),
        ];
        Explanation::new(title, sections)
    }
}
