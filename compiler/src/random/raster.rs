//! Random raster passes, which often continue on the attachments of an earlier one so that they can merge.

use super::draft::Author;
use super::pool::{Entry, is_readable};
use crate::{Access, Aspects, Desc, DraftUse, Format, ImageDesc, Load, Ownership, PassKind, Range, Span, Subresources};

/// What all attachments of a pass have in common.
#[derive(Clone, Copy)]
pub(super) struct Target {
    extent: [u32; 2],
    layers: u32,
    samples: u32,
    view_mask: u32,
}

impl Target {
    /// The mip of `desc` that has this target's extent, if it has the samples and layers too.
    fn mip_of(&self, desc: &Desc) -> Option<u32> {
        let image = desc.image().filter(|image| image.samples == self.samples && image.layers >= self.layers)?;
        (0..image.mips).find(|&mip| !image.volume && image.mip_size(mip)[..2] == self.extent)
    }
}

impl Author<'_, '_, '_> {
    /// Drafts a raster pass, and returns its view mask.
    pub fn raster_pass(&mut self) -> u32 {
        self.kind = PassKind::Raster;
        if !self.runnable && self.dice.chance(2) {
            self.draw_to_volume();
            return 0;
        }
        let earlier = self.drawn.len().checked_sub(self.dice.pick(&[1, 1, 1, 2]));
        let continued = earlier.filter(|_| self.dice.chance(65)).map(|row| self.drawn[row].clone());
        let target = match &continued {
            Some((target, attachments)) => {
                attachments.iter().for_each(|&attachment| self.continue_on(attachment));
                *target
            }
            None => self.target(),
        };
        let colors = self.dice.pick(if continued.is_some() { &[0, 0, 0, 1, 2] } else { &[1, 1, 2, 3, 0] });
        (0..colors).for_each(|_| self.attach(target, Access::Color));
        if self.dice.chance(if continued.is_some() { 12 } else { 50 }) {
            let access = self.dice.pick(&[Access::Depth, Access::Depth, Access::DepthRead]);
            self.attach(target, access);
        }
        if self.uses.iter().all(|one| one.access == Access::Input) && !self.uses.is_empty() {
            let resource = self.attachment_image(target, Access::Color);
            self.attach_part(target, resource, Access::Color);
        }
        if !self.uses.is_empty() && self.dice.chance(10) {
            self.attach(target, Access::Input);
        }
        self.drawn.push((target, self.uses.clone()));
        if self.uses.is_empty() {
            self.write_to(Access::StorageWrite);
            return 0;
        }
        self.resolves(target);
        self.other_uses(target);
        target.view_mask
    }

    fn target(&mut self) -> Target {
        let layers = if self.dice.chance(15) { self.dice.between(2, 3) } else { 1 };
        let view_mask = if layers > 1 && self.dice.chance(60) { (1 << layers) - 1 } else { 0 };
        Target { extent: self.extent(), layers, samples: if self.dice.chance(22) { 4 } else { 1 }, view_mask }
    }

    fn continue_on(&mut self, earlier: DraftUse) {
        let Range::Image(mut part) = earlier.range else { return };
        let access = match part.aspects {
            Aspects::COLOR => self.dice.pick(&[Access::Color, Access::Color, Access::Input]),
            _ => self.dice.pick(&[Access::Depth, Access::DepthRead, Access::Depth, Access::DepthRead, Access::Input]),
        };
        if self.dice.chance(20) {
            part.aspects = self.aspects_in(
                self.pool[earlier.resource].desc.image().map_or(part.aspects, |image| image.format.aspects()),
            );
        }
        if !self.dice.chance(12) {
            self.try_attachment(earlier.resource, access, part);
        }
    }

    /// Usually adds an attachment: an old image that fits, or a new one.
    fn attach(&mut self, target: Target, access: Access) {
        let fits =
            |entry: &Entry| target.mip_of(&entry.desc).is_some() && (access.writes() || !entry.written.is_empty());
        let old = self.choose(access, fits).filter(|_| !access.writes() || self.dice.chance(40));
        let resource = old.unwrap_or_else(|| self.attachment_image(target, access));
        self.attach_part(target, resource, access);
    }

    fn attachment_image(&mut self, target: Target, access: Access) -> usize {
        let is_depth = matches!(access, Access::Depth | Access::DepthRead);
        let format = if is_depth { self.depth_format() } else { self.color_format() };
        self.image_for(target, format)
    }

    fn image_for(&mut self, target: Target, format: Format) -> usize {
        let image = self.enlarged(ImageDesc::new(format, target.extent).layers(target.layers).samples(target.samples));
        self.add(Desc::Image(image))
    }

    fn attach_part(&mut self, target: Target, resource: usize, access: Access) {
        let Some(mut part) = self.part_for(target, resource) else { return };
        if self.dice.chance(35) {
            part.aspects = self.aspects_in(part.aspects);
        }
        self.try_attachment(resource, access, part);
    }

    fn part_for(&mut self, target: Target, resource: usize) -> Option<Subresources> {
        let desc = self.pool[resource].desc;
        let (image, mip) = (desc.image()?, target.mip_of(&desc)?);
        let first = self.dice.between(0, image.layers - target.layers);
        let (mips, layers) = (Span { start: mip, end: mip + 1 }, Span { start: first, end: first + target.layers });
        Some(Subresources { aspects: image.format.aspects(), mips, layers })
    }

    /// Adds an attachment if its slot is free. One aspect of a depth and stencil image often brings the other.
    fn try_attachment(&mut self, resource: usize, access: Access, part: Subresources) {
        let is_depth = |access| matches!(access, Access::Depth | Access::DepthRead);
        let colors = self.uses.iter().filter(|one| one.access == Access::Color).count() as u32;
        let takes_slot = |one: &DraftUse| {
            let beside = |other: Subresources| {
                (other.mips, other.layers) == (part.mips, part.layers) && !other.aspects.intersects(part.aspects)
            };
            is_depth(one.access) && !(one.resource == resource && one.range.image().is_some_and(beside))
        };
        if is_depth(access) && self.uses.iter().any(takes_slot)
            || access == Access::Color && colors >= self.device.max_color_attachments.min(5)
        {
            return;
        }
        let range = Range::Image(part);
        let load = match access.writes() {
            true if is_readable(&self.pool[resource].written, range) && !self.dice.chance(25) => Load::Keep,
            true => self.dice.pick(&[Load::Clear, Load::Discard]),
            false => Load::Keep,
        };
        let added = self.try_use(DraftUse { load, ..DraftUse::new(resource, access, range) });
        let other =
            self.pool[resource].desc.image().map_or(part.aspects, |image| image.format.aspects()) - part.aspects;
        if added && is_depth(access) && !other.is_empty() && self.dice.chance(50) {
            let access = self.dice.pick(&[Access::Depth, Access::DepthRead]);
            self.try_attachment(resource, access, Subresources { aspects: other, ..part });
        }
    }

    fn resolves(&mut self, target: Target) {
        let single = Target { samples: 1, ..target };
        let mut resolves_depth = false;
        for from in 0..self.uses.len() {
            let source = self.uses[from];
            let (Some(&image), Range::Image(part)) = (self.pool[source.resource].desc.image(), source.range) else {
                continue;
            };
            let is_depth = part.aspects != Aspects::COLOR;
            if target.samples == 1
                || source.access == Access::Input
                || is_depth && resolves_depth
                || !self.dice.chance(45)
            {
                continue;
            }
            resolves_depth |= is_depth;
            let fits = |entry: &Entry| {
                single.mip_of(&entry.desc).is_some() && entry.desc.image().is_some_and(|old| old.format == image.format)
            };
            let old = self.choose(Access::Resolve, fits).filter(|_| self.dice.chance(40));
            let resource = old.unwrap_or_else(|| self.image_for(single, image.format));
            if let Some(to) = self.part_for(single, resource) {
                let range = Range::Image(Subresources { aspects: part.aspects, ..to });
                self.try_use(DraftUse {
                    load: Load::Discard,
                    from: Some(from),
                    ..DraftUse::new(resource, Access::Resolve, range)
                });
            }
        }
    }

    fn other_uses(&mut self, target: Target) {
        if self.dice.chance(50) {
            self.shader_reads();
        }
        for access in [Access::Vertex, Access::Index] {
            if self.dice.chance(12) {
                self.read(access);
            }
        }
        if self.dice.chance(10) {
            let access = self.dice.pick(&[Access::StorageWrite, Access::StorageReadWrite]);
            self.write_to(access);
        }
        let tested = self.uses.iter().find(|one| one.access == Access::DepthRead).copied();
        if let Some(tested) = tested.filter(|_| self.dice.chance(30)) {
            let access = self.dice.pick(&[Access::Sampled, Access::Input]);
            self.try_use(DraftUse { access, ..tested });
        }
        if !self.runnable && target.layers == 1 && self.dice.chance(8) {
            self.shading_rate(target);
        }
    }

    fn shading_rate(&mut self, target: Target) {
        let desc = Desc::Image(ImageDesc::new(Format::R8_UINT, target.extent.map(|side| side.div_ceil(16))));
        let old = self.choose(Access::ShadingRate, |entry| entry.desc == desc && !entry.written.is_empty());
        let resource = old.unwrap_or_else(|| self.add_owned(desc, Ownership::Persistent));
        self.try_use(DraftUse::new(resource, Access::ShadingRate, desc.whole()));
    }

    /// Draws to the slices of a 3D image as layers.
    fn draw_to_volume(&mut self) {
        let [width, height] = self.extent();
        let desc = Desc::Image(ImageDesc::volume(self.color_format(), [width, height, 4]));
        let resource = self.add(desc);
        self.try_use(DraftUse { load: Load::Clear, ..DraftUse::new(resource, Access::Color, desc.whole()) });
        self.shader_reads();
    }
}
