//! Writing a random graph pass by pass. A pass is drafted first, so that a use that would be wrong can be left out.

use super::dice::Dice;
use super::pool::{Entry, Version, is_readable, least_queue};
use super::raster::Target;
use crate::{Access, Device, DraftUse, Graph, Load, Ownership, PassDecl, PassKind, Queue, ShaderStages};

pub(super) struct Author<'a, 'u, 'd> {
    pub dice: Dice<'u, 'd>,
    pub device: &'a Device,
    pub runnable: bool,
    pub graph: Graph,
    pub pool: Vec<Entry>,
    /// The extent of most images.
    pub screen: [u32; 2],
    /// The raster passes so far, for later ones to continue.
    pub drawn: Vec<(Target, Vec<DraftUse>)>,
    /// The pass being drafted.
    pub kind: PassKind,
    pub uses: Vec<DraftUse>,
    /// How often passes are pinned to a queue, and given costs, in percent.
    pinned: u32,
    hinted: u32,
}

impl DraftUse {
    pub(super) fn is_storage(&self) -> bool {
        matches!(self.access, Access::StorageRead | Access::StorageWrite | Access::StorageReadWrite)
    }

    fn reads(&self) -> bool {
        let updates = matches!(self.access, Access::Color | Access::Depth | Access::StorageReadWrite);
        !self.access.writes() || updates && self.load == Load::Keep
    }
}

impl<'a, 'u, 'd> Author<'a, 'u, 'd> {
    pub fn new(mut dice: Dice<'u, 'd>, device: &'a Device, runnable: bool) -> Self {
        let screens = if runnable { [[16, 16], [32, 16], [32, 32]] } else { [[1024, 1024], [1920, 1080], [64, 64]] };
        Self {
            screen: dice.pick(&screens),
            pinned: dice.pick(&[0, 15, 50]),
            hinted: dice.pick(&[0, 30, 100]),
            dice,
            device,
            runnable,
            graph: Graph::new(),
            pool: Vec::new(),
            drawn: Vec::new(),
            kind: PassKind::Compute,
            uses: Vec::new(),
        }
    }

    pub fn write(mut self, most_passes: usize) -> Graph {
        let passes = most_passes - self.dice.between(0, most_passes.saturating_sub(1) as u32) as usize;
        let raster_share = self.dice.pick(&[40, 10, 80]);
        for left in (0..passes).rev() {
            if self.dice.0.is_empty() {
                break;
            }
            let mut view_mask = 0;
            let mut side_effect = left == 0 || self.dice.chance(8);
            if self.dice.chance(raster_share) {
                view_mask = self.raster_pass();
            } else {
                match self.dice.between(0, 11) {
                    6 | 7 => self.transfer_pass(),
                    8 if self.builds() => self.build_pass(),
                    9 if self.traces() => self.shader_pass(PassKind::RayTracing),
                    10 => self.unordered_pass(),
                    // A side effect would hold it behind the passes that it must overtake.
                    11 if self.late_reader() => side_effect = false,
                    _ => self.shader_pass(PassKind::Compute),
                }
            }
            self.declare(view_mask, side_effect);
        }
        self.graph
    }

    pub fn traces(&self) -> bool {
        self.device.shader_stages.contains(ShaderStages::RAY_TRACING)
    }

    pub fn builds(&self) -> bool {
        self.traces() || self.device.ray_query
    }

    /// Adds a use to the draft, unless it reads what nothing wrote or conflicts with another.
    pub fn try_use(&mut self, new: DraftUse) -> bool {
        let conflicts = |old: &DraftUse| {
            let shares_storage = old.is_storage() && new.is_storage() && old.unordered == new.unordered;
            old.overlaps(&new) && (old.access.writes() || new.access.writes()) && (self.runnable || !shares_storage)
        };
        // A pinned read needs its version to itself, which no write in the same pass may then touch.
        let disturbs_pin = |old: &DraftUse| {
            old.resource == new.resource
                && (old.written_by.is_some() && new.access.writes() || new.written_by.is_some() && old.access.writes())
        };
        let is_unwritten = new.reads() && !is_readable(&self.pool[new.resource].written, new.range);
        let fits = !is_unwritten && !self.uses.iter().any(|old| conflicts(old) || disturbs_pin(old));
        self.uses.extend(fits.then_some(new));
        fits
    }

    /// Declares the drafted pass, and notes what it writes.
    fn declare(&mut self, view_mask: u32, side_effect: bool) {
        let uses = std::mem::take(&mut self.uses);
        let least = match self.kind {
            PassKind::Raster => Queue::Graphics,
            PassKind::Compute | PassKind::RayTracing => Queue::Compute,
            PassKind::Transfer => Queue::Transfer,
        };
        let least = uses.iter().map(|one| least_queue(&self.pool[one.resource].desc, one.access)).fold(least, Ord::min);

        let mut decl = PassDecl { kind: self.kind, side_effect, view_mask, ..PassDecl::default() };
        if self.dice.chance(self.pinned) {
            decl.queue = Some(self.dice.pick(&[least, least, least.min(Queue::Compute), Queue::Graphics]));
        }
        if self.dice.chance(self.hinted) {
            let costs = if self.runnable { [20.0, 1.0, 5.0, 60.0] } else { [500.0, 0.0, 30.0, 4000.0] };
            (decl.cost_us, decl.share) = (Some(self.dice.pick(&costs)), Some(self.dice.pick(&[0.1, 0.3, 0.02, 1.0])));
        }
        let row = self.graph.counts().0;
        let pass = self.graph.pass_from_draft(format_args!("p{row}"), &decl, &uses).id();

        for one in uses.iter().filter(|one| one.access.writes()) {
            let entry = &mut self.pool[one.resource];
            if !entry.written.contains(&one.range) {
                entry.written.push(one.range);
            }
            let uses_before = |other: &DraftUse| other.resource == one.resource && other.reads();
            let mut version = Version {
                pass,
                written: entry.written.len(),
                replaces_all: entry.ownership == Ownership::Transient
                    && one.load != Load::Keep
                    && one.range == entry.desc.whole()
                    && !one.unordered
                    && !uses.iter().any(uses_before),
                unordered: one.unordered,
            };
            if let Some(same) = entry.versions.pop_if(|last| last.pass == pass) {
                version.replaces_all &= same.replaces_all;
                version.unordered |= same.unordered;
            }
            entry.versions.push(version);
        }
    }
}
