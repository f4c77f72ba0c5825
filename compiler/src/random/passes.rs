//! Random reads and writes, and the passes outside render passes that are made of them.

use super::draft::Author;
use super::pool::{Entry, is_readable};
use crate::{Access, Desc, DraftUse, Format, Load, Ownership, PassKind, Range, ShaderStages};

impl Author<'_, '_, '_> {
    pub fn shader_pass(&mut self, kind: PassKind) {
        self.kind = kind;
        self.shader_reads();
        if kind == PassKind::RayTracing {
            self.read(Access::ShaderTable);
            self.read(Access::AccelRead);
        }
        for _ in 0..self.dice.pick(&[1, 1, 1, 2, 3, 0]) {
            let access = self.dice.pick(&[Access::StorageWrite, Access::StorageWrite, Access::StorageReadWrite]);
            self.write_to(access);
        }
    }

    pub fn shader_reads(&mut self) {
        use Access::*;
        for _ in 0..self.dice.between(0, 4) {
            match self.dice.pick(&[Sampled, Sampled, Sampled, StorageRead, StorageRead, Uniform, Indirect, AccelRead]) {
                AccelRead if !self.device.ray_query => {}
                access => self.read(access),
            }
        }
    }

    pub fn transfer_pass(&mut self) {
        self.kind = PassKind::Transfer;
        for _ in 0..self.dice.pick(&[1, 1, 2]) {
            let (read, write) = self.dice.pick(&[
                (Some(Access::CopySrc), Access::CopyDst),
                (None, Access::CopyDst),
                (None, Access::Clear),
                (Some(Access::BlitSrc), Access::BlitDst),
            ]);
            read.into_iter().for_each(|read| self.read(read));
            self.write_to(write);
        }
    }

    pub fn build_pass(&mut self) {
        self.kind = PassKind::Compute;
        self.read(Access::AccelInput);
        if self.dice.chance(20) {
            self.read(Access::Indirect);
        }
        let refitted = self.choose(Access::AccelBuild, |entry| !entry.written.is_empty());
        if let Some(structure) = refitted.filter(|_| self.dice.chance(40)) {
            let whole = self.pool[structure].desc.whole();
            self.uses
                .extend([Access::AccelRead, Access::AccelBuild].map(|access| DraftUse::new(structure, access, whole)));
        } else {
            let structure = self.resource_for(Access::AccelBuild);
            if let Some(below) = refitted.filter(|_| self.dice.chance(60)) {
                self.graph.set_references(self.pool[structure].handle, [self.pool[below].handle]);
                self.try_use(DraftUse::new(below, Access::AccelRead, self.pool[below].desc.whole()));
            }
            let load = self.dice.pick(&[Load::Discard, Load::Keep]);
            self.try_use(DraftUse {
                load,
                ..DraftUse::new(structure, Access::AccelBuild, self.pool[structure].desc.whole())
            });
        }
        self.write_to(Access::AccelScratch);
    }

    /// A pass that updates, in any order with its like, a resource that others often updated so before.
    pub fn unordered_pass(&mut self) {
        self.kind = PassKind::Compute;
        let runnable = self.runnable;
        let has_atomics = |entry: &Entry| entry.desc.image().is_none_or(|image| image.format == Format::R32_UINT);
        let joined =
            self.choose(Access::StorageWrite, |entry| entry.versions.last().is_some_and(|last| last.unordered));
        let chosen = joined.filter(|_| !self.dice.chance(15)).or_else(|| {
            self.choose(Access::StorageWrite, |entry| !entry.written.is_empty() && (!runnable || has_atomics(entry)))
        });
        if let Some(resource) = chosen {
            let accesses = [Access::StorageReadWrite, Access::StorageWrite, Access::StorageRead];
            let access = if runnable { accesses[0] } else { self.dice.pick(&accesses) };
            let range = self.readable_range(resource, self.pool[resource].written.len());
            self.try_use(DraftUse { unordered: true, ..DraftUse::new(resource, access, range) });
        }
        self.shader_reads();
        if self.dice.chance(30) {
            self.write_to(Access::StorageWrite);
        }
    }

    /// A pass that reads an overwritten version and writes a new resource, so that it can always run earlier.
    pub fn late_reader(&mut self) -> bool {
        self.kind = PassKind::Compute;
        let access = self.dice.pick(&[Access::Sampled, Access::StorageRead]);
        let is_rewritten = |entry: &Entry| entry.versions.len() > 1 && entry.versions.iter().all(|one| !one.unordered);
        let Some(resource) = self.choose(access, is_rewritten) else { return false };
        let version = self.dice.pick(&self.pool[resource].versions);
        let range = self.readable_range(resource, version.written);
        self.try_use(DraftUse { written_by: Some(version.pass), ..DraftUse::new(resource, access, range) });
        let output = self.resource_for(Access::StorageWrite);
        self.try_use(DraftUse::new(output, Access::StorageWrite, self.pool[output].desc.whole()))
    }

    /// Usually adds a read of something that has contents.
    pub fn read(&mut self, access: Access) {
        let chosen = self.choose(access, |entry| !entry.written.is_empty());
        let resource = match chosen {
            Some(resource) if !self.dice.chance(6) => resource,
            _ => self.resource_for(access),
        };
        let entry = &self.pool[resource];
        if entry.written.is_empty() {
            return;
        }
        let previous = entry.ownership == Ownership::History && self.dice.chance(60);
        // A version that the next one replaces whole can be kept apart, so reading it makes no cycle.
        let apart = entry.versions.windows(2).rev().find(|pair| pair[1].replaces_all).map(|pair| pair[0]);
        let pinned = match apart {
            Some(version) if self.dice.chance(35) => Some(version),
            _ => entry.versions.last().copied().filter(|_| self.dice.chance(4)),
        };
        let pinned = pinned.filter(|version| !version.unordered && !previous && access != Access::AccelRead);
        let range = self.readable_range(resource, pinned.map_or(entry.written.len(), |version| version.written));
        let written_by = pinned.map(|version| version.pass);
        self.try_shader_use(DraftUse { previous, written_by, ..DraftUse::new(resource, access, range) });
    }

    /// Usually adds a write, to a new resource or an old one.
    pub fn write_to(&mut self, access: Access) {
        let old = self.choose(access, |_| true).filter(|_| self.dice.chance(55));
        let resource = old.unwrap_or_else(|| self.resource_for(access));
        let desc = self.pool[resource].desc;
        let range = self.range_in(&desc, desc.whole());
        let must_discard = access == Access::StorageReadWrite && !is_readable(&self.pool[resource].written, range);
        let load = if must_discard || self.dice.chance(55) { Load::Discard } else { Load::Keep };
        self.try_shader_use(DraftUse { load, ..DraftUse::new(resource, access, range) });
    }

    /// Adds a use, sometimes with stages and a view if it is a shader's.
    fn try_shader_use(&mut self, mut new: DraftUse) {
        if new.is_storage() || matches!(new.access, Access::Sampled | Access::Uniform) {
            if self.dice.chance(40) {
                let stages = ShaderStages::from_bits_truncate(self.dice.between(0, 255) as u8);
                new.stages = stages & self.kind.shader_stages() & self.device.shader_stages;
            }
            if let (Desc::Image(image), Range::Image(part)) = (self.pool[new.resource].desc, new.range) {
                let is_cube = image.size[0] == image.size[1] && image.samples == 1 && part.layers.len() % 6 == 0;
                new.cube = is_cube && new.access == Access::Sampled && self.dice.chance(60);
                let other = Format::R32_UINT;
                if image.format != other && image.format.is_compatible_with(other) && !self.runnable {
                    new.format = self.dice.chance(8).then_some(other);
                }
            }
        }
        self.try_use(new);
    }

    /// A resource that can be used this way, and that `wanted` accepts.
    pub fn choose(&mut self, access: Access, wanted: impl Fn(&Entry) -> bool) -> Option<usize> {
        const LOOK_BACK: usize = 48;
        let rows = self.pool.len().saturating_sub(LOOK_BACK)..self.pool.len();
        let fitting: Vec<_> =
            rows.filter(|&row| self.suits(&self.pool[row].desc, access) && wanted(&self.pool[row])).collect();
        self.dice.pick_recent(&fitting)
    }

    /// A range that the first `writes` written ranges of a resource make readable.
    fn readable_range(&mut self, resource: usize, writes: usize) -> Range {
        let desc = self.pool[resource].desc;
        let range = self.range_in(&desc, desc.whole());
        let written = &self.pool[resource].written[..writes];
        if is_readable(written, range) {
            return range;
        }
        let part = self.dice.pick(written);
        self.range_in(&desc, part)
    }
}
