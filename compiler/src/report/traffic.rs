//! The bytes that render passes move between tile memory and main memory.

use super::Report;
use crate::{Access, Aspects, Attachment, Load, LoadOp, Range, RenderPass, Slot, StoreOp, Subresources, Use};

/// Attachment bytes in one frame, tightly packed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Traffic {
    /// Loaded as render passes begin.
    pub loaded: u64,
    /// Stored or resolved as they end.
    pub stored: u64,
    /// What would be loaded and stored besides, if each raster pass had a render pass of its own.
    pub saved_by_merging: u64,
}

impl Report<'_> {
    /// The attachment traffic of the whole frame.
    pub fn traffic(&self) -> Traffic {
        let mut sum = Traffic::default();
        for render_pass in &self.plan.render_passes {
            for attachment in self.plan.attachments_of(render_pass).iter().filter(|it| it.slot != Slot::ShadingRate) {
                let (loads, stores) = (attachment.load == LoadOp::Load, attachment.store == StoreOp::Store);
                let (bytes, spared) = (self.attachment_bytes(attachment), self.trips_spared(render_pass, attachment));
                let samples = u64::from(render_pass.samples.max(1));
                sum.loaded += u64::from(loads) * bytes;
                sum.stored += u64::from(stores) * bytes + attachment.resolve.map_or(0, |_| bytes / samples);
                sum.saved_by_merging += spared * bytes;
            }
        }
        sum
    }

    /// The part of its image that an attachment is.
    pub(super) fn attachment_range(&self, attachment: &Attachment) -> Range {
        let part = self.used((attachment.pass, attachment.first_use)).range.image().unwrap_or_default();
        let aspects = match attachment.slot {
            Slot::Depth => Aspects::DEPTH,
            Slot::Stencil => Aspects::STENCIL,
            _ => Aspects::COLOR,
        };
        Range::Image(Subresources { aspects, ..part })
    }

    pub(super) fn attachment_bytes(&self, attachment: &Attachment) -> u64 {
        let desc = &self.plan.physical(attachment.instance).desc;
        let bytes = desc.bytes_of(self.attachment_range(attachment));
        let both = desc.image().filter(|image| image.format.aspects() == Aspects::DEPTH | Aspects::STENCIL);
        let Some(stencil) = both.map(|image| bytes / u64::from(image.format.block_bytes())) else { return bytes };
        if attachment.slot == Slot::Stencil { stencil } else { bytes - stencil }
    }

    /// The loads and stores of an attachment that its passes would add if they were not merged.
    fn trips_spared(&self, render_pass: &RenderPass, attachment: &Attachment) -> u64 {
        if render_pass.steps.len() == 1 {
            return 0;
        }
        let range = self.attachment_range(attachment);
        let is_of_it = |used: &Use| {
            let binding = &self.plan.bindings[used.id.index()];
            let is_bound = binding.slot.is_some() && used.access != Access::Resolve;
            is_bound && binding.instance == attachment.instance && used.range.intersection(range).is_some()
        };
        let (mut trips, mut is_dirty) = (0, false);
        for step in &self.plan.steps[render_pass.steps.rows()] {
            let uses = self.declared.uses(step.pass).filter(is_of_it);
            let Some(used) = uses.max_by_key(|used| used.access.writes()) else { continue };
            if used.load == Load::Keep {
                trips += 1 + u64::from(std::mem::take(&mut is_dirty));
            }
            is_dirty |= used.access.writes();
        }
        let stores = attachment.store == StoreOp::Store;
        (trips + u64::from(is_dirty && stores))
            .saturating_sub(u64::from(attachment.load == LoadOp::Load) + u64::from(stores))
    }
}
