//! What a graphics pipeline must know of the render pass that it draws in, merged or not.

use framewright::{Access, Aspects, Declared, Format, PassId, Plan, RenderPass, Slot, UseId};

/// The colour attachments of one render pass.
pub(crate) const MAX_COLORS: usize = 8;
/// A render pass with no colour has one empty slot. After a pipeline with none, lavapipe gives all slots the first
/// one's blending and write mask, for the rest of the command buffer.
pub(crate) const LEAST_COLORS: usize = 1;

/// A binding that is read as an input attachment, because its pass was merged with the writer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct InputAttachment {
    pub set: u32,
    pub binding: u32,
    pub slot: Slot,
}

/// Where a pipeline is used: all that decides which Vulkan pipeline its description becomes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Site {
    pub target: Target,
    pub inputs: Vec<InputAttachment>,
}

impl Site {
    #[inline]
    pub fn is(&self, target: &Target, inputs: &[InputAttachment]) -> bool {
        self.target == *target && self.inputs == inputs
    }
}

/// A render pass as one of its passes sees it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Target {
    /// The format in each colour slot.
    pub colors: [Option<Format>; MAX_COLORS],
    /// The pass's location for each colour slot that it draws to.
    pub locations: [Option<u8>; MAX_COLORS],
    pub depth: Option<Format>,
    pub stencil: Option<Format>,
    /// The aspects that the pass may test.
    pub tested: Aspects,
    /// The aspects that it may write.
    pub written: Aspects,
    pub samples: u32,
    pub view_mask: u32,
    pub shading_rate: bool,
}

impl Target {
    pub fn new(declared: &Declared<'_>, plan: &Plan, render_pass: &RenderPass, pass: PassId) -> Self {
        let mut target = Self { samples: render_pass.samples, view_mask: render_pass.view_mask, ..Self::default() };
        for attachment in plan.attachments_of(render_pass) {
            let used = declared.use_in(attachment.pass, attachment.first_use);
            let format = declared.resource(used.resource).desc.image().map(|image| used.view_format(image.format));
            match attachment.slot {
                Slot::Color(slot) => target.colors[usize::from(slot)] = format,
                Slot::Depth => target.depth = format,
                Slot::Stencil => target.stencil = format,
                Slot::ShadingRate => target.shading_rate = true,
            }
        }
        let mut locations = 0..;
        for id in declared.use_ids(pass).rows().filter(|&id| plan.bindings[id].slot.is_some()) {
            let used = declared.use_in(pass, UseId(id as u32));
            let aspects = used.range.image().map_or(Aspects::empty(), |range| range.aspects);
            match (used.access, plan.bindings[used.id.index()].slot) {
                (Access::Color, Some(Slot::Color(slot))) => target.locations[usize::from(slot)] = locations.next(),
                (Access::DepthRead, _) => target.tested |= aspects,
                (Access::Depth, _) => target.written |= aspects,
                _ => {}
            }
        }
        target.tested |= target.written;
        target
    }

    pub fn color_count(&self) -> usize {
        self.colors.iter().flatten().count().max(LEAST_COLORS)
    }

    /// The location of each colour slot, unless each that the pass draws to has its own number.
    pub fn remapping(&self) -> Option<[u32; MAX_COLORS]> {
        let moved = self.locations.iter().zip(0..).any(|(location, slot)| location.is_some_and(|it| it != slot));
        moved.then(|| self.locations.map(|location| location.map_or(ash::vk::ATTACHMENT_UNUSED, u32::from)))
    }
}
