//! A resource's versions, its lifetime and its memory.

use super::{Explanation, abridged};
use crate::report::index::PassUse;
use crate::report::words::{Bytes, Words, counted, listed, shape, sharing_mode, sharing_reason};
use crate::{Access, Import, InstanceId, Load, Memory, Ownership, ResourceId, Role, Slot, State};
use std::cmp::Reverse;

/// Of a resource that is renamed again and again, only the first instances are told of.
const MOST_INSTANCES: usize = 4;
const MOST_CONTEMPORARIES: usize = 3;

impl Words<'_> {
    pub fn about_resource(self, resource: ResourceId) -> Explanation {
        let (desc, source) = (self.declared.resource(resource).desc, self.declared.resource_source(resource));
        let title =
            format!("Resource {} ({}, {}, {source})", self.resource(resource), shape(&desc), Bytes(desc.bytes()));
        let instances = self.instances_of(resource);
        let told = || instances.iter().copied().take(MOST_INSTANCES);
        let mut memory: Vec<_> = told().flat_map(|instance| self.why_memory(instance)).collect();
        if instances.is_empty() {
            memory.push("No live pass uses it, so it takes no memory.".into());
        } else if instances.len() > MOST_INSTANCES {
            memory.push(format!("And {}.", counted(instances.len() - MOST_INSTANCES, "more such version")));
        }
        let attachments = instances.iter().flat_map(|instance| self.lookups().attachments.of(instance.index()));
        let attachments = attachments.filter_map(|&(render_pass, row)| {
            let (render_pass, own) =
                (&self.plan.render_passes[render_pass as usize], &self.plan.attachments[row as usize]);
            let (_, aspect) =
                self.distinct_attachments(render_pass).find(|(it, _)| *it == own && own.slot != Slot::ShadingRate)?;
            Some((render_pass, own, aspect))
        });
        let sections = [
            ("Versions", self.versions(resource)),
            ("Lifetime", told().flat_map(|instance| self.lifetime(instance)).collect()),
            ("Memory", memory),
            (
                "Loads and stores",
                abridged(attachments, "render pass", |(it, own, aspect)| self.why_ops(it, own, aspect)),
            ),
        ];
        Explanation::new(title, sections)
    }

    fn versions(self, resource: ResourceId) -> Vec<String> {
        let uses = self.declared_uses(resource);
        let from_outside = |&at: &PassUse| {
            let used = self.used(at);
            used.previous || (!used.access.writes() && self.lookups().writers.of(at.1.index()).is_empty())
        };
        let readers = |reads: &[PassUse]| if reads.is_empty() { "no pass".into() } else { self.users(reads) };
        let first_readers = readers(&uses.iter().copied().filter(from_outside).collect::<Vec<_>>());
        let entry = match self.declared.resource(resource).ownership {
            Ownership::Transient | Ownership::Export | Ownership::Import(Import { from: State::Undefined, .. }) => None,
            Ownership::Import(import) => {
                Some(format!("It enters with what a `{}` use left, read by {first_readers}.", import.from.name()))
            }
            Ownership::History | Ownership::Persistent => {
                Some(format!("Each frame starts with what the last one left, read by {first_readers}."))
            }
        };
        let writes = uses.iter().filter(|&&at| self.writes(at)).zip(1..);
        let versions = abridged(writes, "version", |(&at, number)| {
            let used = self.used(at);
            let how = match (used.load, used.access) {
                (Load::Keep, _) if number > 1 || entry.is_some() => ", keeping earlier contents",
                (Load::Keep, _) | (_, Access::Resolve) => "",
                (Load::Clear, _) => ", after a clear",
                (Load::Discard, _) => ", discarding earlier contents",
            };
            let culled = if self.place(at.0).is_none() { " (culled)" } else { "" };
            let read_by = readers(self.lookups().readers.of(at.1.index()));
            format!(
                "{number}. {}{culled} writes {} as `{}`{how}; read by {read_by}.",
                self.pass(at.0),
                self.part(&used),
                used.access
            )
        });
        entry.into_iter().chain(versions).collect()
    }

    fn lifetime(self, instance: InstanceId) -> Option<String> {
        let uses = self.live_uses(instance);
        let (first, last) = (uses.first()?.0, uses.last()?.0);
        let at = |pass| {
            format!("{} (wave {} on {})", self.pass(pass), self.wave_number(self.live(pass).wave), self.queue_of(pass))
        };
        let subject = self.subject(instance);
        Some(match uses.iter().rev().find(|other| other.0 != last) {
            None => format!("{subject} is used by {} alone.", at(first)),
            Some(&(before, _)) if before == first => {
                format!("{subject} is first used by {}. {} holds it longest.", at(first), at(last))
            }
            Some(&(before, _)) => format!(
                "{subject} is first used by {}. {} holds it longest, after {}.",
                at(first),
                at(last),
                at(before)
            ),
        })
    }

    fn subject(self, instance: InstanceId) -> String {
        match (self.plan.instances[instance.index()].role, self.live_uses(instance).first()) {
            (Role::Previous, _) => "The last frame's copy".into(),
            (Role::PinnedVersion | Role::FreeVersion, Some(first)) => {
                format!("The version from {}", self.pass(first.0))
            }
            _ => "It".into(),
        }
    }

    fn why_memory(self, instance: InstanceId) -> Vec<String> {
        let (row, subject) = (&self.plan.instances[instance.index()], self.subject(instance));
        let mut sentences = vec![match (row.memory, row.role) {
            (Memory::Memoryless, _) => format!(
                "{subject} never leaves its render pass, so it lives in tile memory and takes no memory at all."
            ),
            (Memory::Outside, Role::Previous) => return vec!["It has two copies, which swap each frame.".into()],
            (Memory::Outside, _) => {
                format!("It {}, so it has memory of its own and is never aliased.", self.outlives(row.resource))
            }
            (Memory::Placed { heap, offset, bytes }, role) => {
                let why = match role {
                    Role::PinnedVersion => " It has its own memory because a pinned read needs two versions at once.",
                    Role::FreeVersion => {
                        " It has its own memory so that it need not wait for the readers of the version before, or hold its bytes meanwhile."
                    }
                    _ => "",
                };
                format!("{subject} takes {} of heap {heap}, at offset {offset}.{why}", Bytes(bytes))
            }
        }];
        if self.extent(instance).is_some() {
            sentences.extend(self.neighbours(instance));
        }
        if self.plan.device.families.iter().flatten().count() > 1 && row.memory != Memory::Memoryless {
            let sharing = self.plan.physical(instance).sharing;
            sentences.push(format!("Its sharing is {}, because {}.", sharing_mode(sharing), sharing_reason(sharing)));
        }
        sentences
    }

    fn neighbours(self, instance: InstanceId) -> Vec<String> {
        if !self.plan.options.alias {
            return vec!["Aliasing is switched off, so nothing shares its bytes.".into()];
        }
        let name = |other: &InstanceId| match (self.resource_of(*other), self.live_uses(*other).first()) {
            (same, Some(first)) if same == self.resource_of(instance) => {
                format!("the version from {}", self.pass(first.0))
            }
            (resource, _) => self.resource(resource).to_string(),
        };
        let (before, after) = (self.tenancy().before.of(instance.index()), self.tenancy().after.of(instance.index()));
        let mut sentences = vec![match self.sharers(instance) {
            0 => "Nothing shares its bytes.".into(),
            count => format!("It shares bytes with {}.", counted(count, "other resource")),
        }];
        if !before.is_empty() {
            sentences.push(format!("It takes them over from {}, dead by then.", listed(before.iter().map(name))));
        }
        if !after.is_empty() {
            sentences.push(format!("Once it is dead, they go to {}.", listed(after.iter().map(name))));
        }
        let mut others: Vec<_> = self.contemporaries(instance).collect();
        others.sort_by_key(|&other| Reverse(self.extent(other).map(|(start, end)| end.1 - start.1)));
        let apart = |other| format!("It shares no memory with {}: {}.", name(other), self.why_apart(instance, *other));
        sentences.extend(others.iter().take(MOST_CONTEMPORARIES).map(apart));
        sentences
    }

    fn why_apart(self, own: InstanceId, other: InstanceId) -> String {
        let ends = |instance| [self.live_uses(instance).first(), self.live_uses(instance).last()].into_iter().flatten();
        let uses = |instance, pass| {
            self.live_uses(instance).binary_search_by_key(&self.live(pass).step, |it| self.live(it.0).step).is_ok()
        };
        if let Some(&(pass, _)) = ends(own).chain(ends(other)).find(|it| uses(own, it.0) && uses(other, it.0)) {
            return format!("{} uses both", self.pass(pass));
        }
        match [own, other].map(|instance| self.wave(self.plan.instances[instance.index()].first).queue) {
            [ours, theirs] if ours != theirs => {
                format!("they may be in use at once, on the {ours} and {theirs} queues")
            }
            _ => "both are alive at once".into(),
        }
    }
}
