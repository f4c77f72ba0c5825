//! What a group has attached and used so far, and whether one more pass fits inside its render pass.

use super::Merger;
use crate::declare::rows::NONE;
use crate::systems::lists::List;
use crate::systems::lower::{Target, drawn_target, rules};
use crate::systems::tables::{Class, Does, Touch};
use crate::{Access, Declared, Layout, PassId, Subresources, Unmerged, UseId};
use ahash::AHashMap;

/// How a group uses a track.
#[derive(Clone, Copy)]
pub(crate) struct Shared {
    class: Class,
    layout: Layout,
    /// Whether some use is not through an attachment.
    plain: bool,
}

/// By group and track.
pub(crate) type SharedIndex = AHashMap<u64, Shared>;

struct Held {
    track: u32,
    id: UseId,
    access: Access,
}

pub(super) struct Group<'b> {
    target: Target,
    view_mask: u32,
    attachments: List<'b, Held>,
    resolves: bool,
    /// Whether the index has how its last pass uses each track. It gets that only once another pass may join.
    is_indexed: bool,
    pub last: u32,
    /// How many passes it has.
    pub size: u32,
}

/// Whether the other uses of its pass left a use the layout that it would have alone.
fn has_own_layout(touch: &Touch) -> bool {
    rules::rule(touch.access, crate::Load::Keep).layouts.contains(&touch.layout)
}

fn key(leader: u32, track: u32) -> u64 {
    u64::from(leader) << 32 | u64::from(track)
}

/// Compares two uses of one image in one render pass by their parts and their views' formats, unless both are whole.
#[inline(always)]
fn views_agree(declared: &Declared, a: UseId, b: UseId, parts_agree: fn(Subresources, Subresources) -> bool) -> bool {
    let (a, b) = (&declared.use_rows()[a.index()], &declared.use_rows()[b.index()]);
    !a.has_detail() && !b.has_detail()
        || declared.detail(a).selection.format == declared.detail(b).selection.format
            && declared.range(a).image().zip(declared.range(b).image()).is_some_and(|(a, b)| parts_agree(a, b))
}

/// Whether `input` reads what `attachment` draws to.
pub(crate) fn reads_own_pixel(declared: &Declared, input: UseId, attachment: UseId) -> bool {
    views_agree(declared, input, attachment, |read, drawn| {
        drawn.aspects.contains(read.aspects) && (read.mips, read.layers) == (drawn.mips, drawn.layers)
    })
}

impl Held {
    fn is(&self, declared: &Declared, (id, touch): (UseId, &Touch)) -> bool {
        self.track == touch.track && views_agree(declared, self.id, id, |a, b| a == b)
    }
}

impl Merger<'_, '_> {
    fn target(&self, pass: PassId) -> Target {
        self.drawn_by(pass).next().map_or([0; 4], |(id, touch)| {
            let shape = &self.shapes[self.uses.tracks[touch.track as usize].shape as usize];
            drawn_target(self.declared, shape, id.index(), touch)
        })
    }

    pub(super) fn group(&mut self, leader: u32) -> usize {
        if self.group_of[leader as usize] == NONE {
            let pass = self.order[leader as usize];
            self.group_of[leader as usize] = self.groups.len() as u32;
            self.groups.push(Group {
                target: self.target(pass),
                view_mask: self.declared.pass(pass).view_mask,
                attachments: List::with_capacity_in(4, self.scratch),
                resolves: false,
                is_indexed: false,
                last: leader,
                size: 0,
            });
            self.add(leader, self.groups.len() - 1, leader);
        }
        self.group_of[leader as usize] as usize
    }

    pub(super) fn add(&mut self, leader: u32, group: usize, rank: u32) {
        let (pass, declared) = (self.order[rank as usize], self.declared);
        let attached = self.drawn_by(pass).filter(|(_, touch)| touch.does.contains(Does::ATTACH));
        let (rate, resolve) = (self.uncommon(pass, Access::ShadingRate), self.uncommon(pass, Access::Resolve));
        let group = &mut self.groups[group];
        (self.leaders[rank as usize], group.last, group.is_indexed) = (leader, rank, false);
        (group.size, group.resolves) = (group.size + 1, group.resolves || resolve.is_some());
        attached.chain(rate).for_each(|(id, touch)| {
            if !group.attachments.iter().any(|held| held.is(declared, (id, touch))) {
                group.attachments.push(Held { track: touch.track, id, access: touch.access });
            }
        });
    }

    /// Notes how `rank` uses each track, for its group.
    fn index(&mut self, leader: u32, rank: u32) {
        for (_, touch) in self.uses_of(self.order[rank as usize]) {
            let plain = !touch.does.contains(Does::ATTACH) || !has_own_layout(touch);
            let this = Shared { class: touch.class, layout: touch.layout, plain };
            let shared = self.shared.entry(key(leader, touch.track)).or_insert(this);
            let local_input = touch.access == Access::Input && shared.class == Class::Exclusive && rank != leader;
            shared.plain |= this.plain && !local_input;
            if (shared.class, shared.layout) != (touch.class, touch.layout) {
                shared.class = Class::Exclusive;
            }
        }
    }

    /// Whether `pass` can follow the group inside its render pass.
    pub(super) fn fits(&mut self, leader: u32, row: usize, pass: PassId) -> Result<(), Unmerged> {
        let group = &self.groups[row];
        if !self.drawn_by(pass).any(|(_, touch)| group.attachments.iter().any(|held| held.track == touch.track)) {
            return Err(Unmerged::NothingShared);
        }
        let held_rate = group.attachments.iter().find(|held| held.access == Access::ShadingRate);
        let same_rate = match (self.uncommon(pass, Access::ShadingRate), held_rate) {
            (Some(rate), Some(held)) => held.is(self.declared, rate),
            (rate, held) => rate.is_none() && held.is_none(),
        };
        if !same_rate || group.target != self.target(pass) || group.view_mask != self.declared.pass(pass).view_mask {
            return Err(Unmerged::DifferentTarget);
        }
        if group.resolves {
            return Err(Unmerged::Resolved);
        }
        if !std::mem::replace(&mut self.groups[row].is_indexed, true) {
            self.index(leader, self.groups[row].last);
        }
        let group = &self.groups[row];
        self.uses_of(pass).try_for_each(|(id, touch)| self.needs_no_barrier(leader, group, id, touch))?;
        self.has_slots(group, pass)
    }

    #[inline]
    fn needs_no_barrier(&self, leader: u32, group: &Group, id: UseId, touch: &Touch) -> Result<(), Unmerged> {
        let Some(shared) = self.shared.get(&key(leader, touch.track)) else { return Ok(()) };
        if touch.class != Class::Exclusive && (touch.class, touch.layout) == (shared.class, shared.layout) {
            return Ok(());
        }
        let mut held = group.attachments.iter().filter(|held| held.track == touch.track);
        let in_attachment = !shared.plain
            && has_own_layout(touch)
            && match touch.access {
                Access::Input => {
                    shared.class == Class::Exclusive
                        && touch.class == Class::Read
                        && held.any(|held| reads_own_pixel(self.declared, id, held.id))
                }
                _ => touch.does.contains(Does::ATTACH) && held.any(|held| held.is(self.declared, (id, touch))),
            };
        match in_attachment {
            false => Err(Unmerged::Barrier(self.uses.tracks[touch.track as usize].resource)),
            true if touch.access == Access::Input && !self.device.local_read => Err(Unmerged::NoLocalRead),
            true if touch.access == Access::Input && group.target[2] > 1 && group.view_mask == 0 => {
                Err(Unmerged::LayeredInput)
            }
            true => Ok(()),
        }
    }

    fn has_slots(&self, group: &Group, pass: PassId) -> Result<(), Unmerged> {
        let colors = || group.attachments.iter().filter(|held| held.access == Access::Color);
        let depths =
            || group.attachments.iter().filter(|held| matches!(held.access, Access::Depth | Access::DepthRead));
        let (mut location, mut slots) = (0, colors().count());
        for (id, touch) in self.drawn_by(pass).filter(|(_, touch)| touch.does.contains(Does::ATTACH)) {
            let is_it = |held: &Held| held.is(self.declared, (id, touch));
            let fits = if touch.access == Access::Color {
                let slot = colors().position(is_it).unwrap_or_else(|| {
                    slots += 1;
                    slots - 1
                });
                location += 1;
                slots <= self.device.max_color_attachments as usize && (self.device.local_read || slot + 1 == location)
            } else {
                depths().next().is_none() || depths().any(is_it)
            };
            if !fits {
                return Err(Unmerged::NoSlot);
            }
        }
        Ok(())
    }
}
