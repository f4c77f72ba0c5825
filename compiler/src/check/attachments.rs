//! Checks that each render pass is legal to begin, and binds just what its passes declare.

use super::accesses::{is_attachment, layout_allows};
use super::finding::{Log, Rule, Site};
use crate::{
    Access, Aspects, Attachment, Declared, Load, LoadOp, Plan, Range, RenderPass, Slot, Step, StoreOp, Subresources,
    Use,
};

/// The part of an image that a use binds to a slot: depth and stencil have a slot each.
pub(super) fn in_slot(range: Range, slot: Slot) -> Range {
    let aspects = match slot {
        Slot::Depth => Aspects::DEPTH,
        Slot::Stencil => Aspects::STENCIL,
        Slot::Color(_) | Slot::ShadingRate => Aspects::COLOR,
    };
    range.image().map_or(range, |part| Range::Image(Subresources { aspects, ..part }))
}

/// The slots of a use that is bound at `slot`.
fn slots_of(one: &Use, slot: Slot) -> impl Iterator<Item = Slot> + use<> {
    let has_both = one.range.image().is_some_and(|part| part.aspects == Aspects::DEPTH | Aspects::STENCIL);
    [slot].into_iter().chain((has_both && slot == Slot::Depth).then_some(Slot::Stencil))
}

fn binds(one: &Use, slot: Slot) -> bool {
    let part = in_slot(one.range, slot);
    one.range.intersection(part) == Some(part) && (slot == Slot::ShadingRate) == (one.access == Access::ShadingRate)
}

struct Rendering<'a> {
    graph: &'a Declared<'a>,
    plan: &'a Plan,
    render_pass: &'a RenderPass,
    attachments: &'a [Attachment],
}

pub(super) fn check<'a>(graph: &'a Declared<'a>, plan: &'a Plan, log: &mut Log) {
    for step in plan.steps.iter().filter(|step| step.local_barrier) {
        let is_legal = plan.device.local_read && step.render_pass.is_some();
        log.require(is_legal, Rule::RenderPass, Site::pass(step.pass), "a local barrier takes local read");
    }
    for render_pass in &plan.render_passes {
        let rendering = Rendering { graph, plan, render_pass, attachments: plan.attachments_of(render_pass) };
        let steps = &plan.steps[render_pass.steps.rows()];
        let site = Site::pass(steps[0].pass);
        log.require(plan.options.merge || steps.len() == 1, Rule::Options, site, "merging is switched off");
        rendering.attachments.iter().enumerate().for_each(|(row, one)| rendering.check_attachment(row, one, log));
        steps.iter().for_each(|step| rendering.check_step(step, log));
    }
}

impl Rendering<'_> {
    fn first_use(&self, attachment: &Attachment) -> Use {
        self.graph.use_in(attachment.pass, attachment.first_use)
    }

    fn at(&self, slot: Slot) -> Option<&Attachment> {
        self.attachments.iter().find(|attachment| attachment.slot == slot)
    }

    /// Whether `one` is the same view of the same instance as the attachment, aspects aside.
    fn is_view_of(&self, one: &Use, attachment: &Attachment) -> bool {
        let (first, binding) = (self.first_use(attachment), &self.plan.bindings[one.id.index()]);
        let format =
            |one: &Use| self.graph.resource(one.resource).desc.image().map(|image| one.view_format(image.format));
        (binding.instance, binding.layout) == (attachment.instance, attachment.layout)
            && in_slot(one.range, attachment.slot) == in_slot(first.range, attachment.slot)
            && format(one) == format(&first)
    }

    fn check_attachment(&self, row: usize, attachment: &Attachment, log: &mut Log) {
        let (first, physical) = (self.first_use(attachment), self.plan.physical(attachment.instance));
        let site = Site::pass(attachment.pass).on(first.resource);
        let mut require = |holds, detail| log.require(holds, Rule::RenderPass, site, detail);
        let range = in_slot(first.range, attachment.slot);
        let (Some(image), Some(part)) = (physical.desc.image(), range.image()) else {
            return require(false, "only images are attachments");
        };
        let is_drawn = is_attachment(first.access) || first.access == Access::Input;
        require(is_drawn && binds(&first, attachment.slot), "its first use does not suit its slot");
        require(self.is_view_of(&first, attachment), "its layout is not that of its first use");
        for other in &self.attachments[..row] {
            let overlaps = in_slot(self.first_use(other).range, other.slot).intersection(range).is_some();
            require(other.slot != attachment.slot, "its slot is taken twice");
            require(other.instance != attachment.instance || !overlaps, "it is bound in two slots");
        }
        match attachment.slot {
            Slot::Color(slot) => {
                require(u32::from(slot) < self.plan.device.max_color_attachments, "the device has too few slots");
                require(slot == 0 || self.at(Slot::Color(slot - 1)).is_some(), "the colour slots have a gap");
            }
            Slot::Stencil => {
                let depth = self.at(Slot::Depth);
                require(depth.is_none_or(|depth| self.is_view_of(&first, depth)), "depth is in another view");
                let target = |attachment: &Attachment| {
                    let one = self.graph.use_in(self.graph.pass_of(attachment.resolve?), attachment.resolve?);
                    Some((self.plan.bindings[one.id.index()].instance, in_slot(one.range, Slot::Depth)))
                };
                let targets = depth.and_then(target).zip(target(attachment));
                require(targets.is_none_or(|(a, b)| a == b), "depth resolves into another view");
            }
            Slot::Depth => {}
            Slot::ShadingRate => {
                return require((attachment.load, attachment.store) == (LoadOp::Load, StoreOp::None), "it has ops");
            }
        }
        let [width, height, slices] = image.mip_size(part.mips.start);
        let layers = if image.volume { slices } else { part.layers.end.saturating_sub(part.layers.start) };
        let RenderPass { extent, samples, view_mask, .. } = *self.render_pass;
        require(
            (extent, samples) == ([width, height], image.samples),
            "its extent or samples are not the render pass's",
        );
        require(view_mask != 0 || layers == self.render_pass.layers, "its layers are not the render pass's");
        let touches_memory = attachment.load == LoadOp::Load || attachment.store == StoreOp::Store;
        require(!(physical.memoryless && touches_memory), "it is memoryless, and loaded or stored");
        let may_clear = layout_allows(attachment.layout, Access::Depth, part.aspects);
        require(attachment.load != LoadOp::Clear || may_clear, "it is cleared in a read-only layout");
        if let Some(id) = attachment.resolve {
            let pass = self.graph.pass_of(id);
            let source = self.graph.resolve_source(pass, id);
            let is_declared = source.is_some_and(|source| self.is_view_of(&source, attachment));
            require(is_declared && binds(&self.graph.use_in(pass, id), attachment.slot), "its resolve is not declared");
        }
    }

    fn check_step(&self, step: &Step, log: &mut Log) {
        let has_views = self.graph.pass(step.pass).view_mask == self.render_pass.view_mask;
        log.require(has_views, Rule::RenderPass, Site::pass(step.pass), "its views are not the render pass's");
        let mut location = 0;
        for one in self.graph.uses(step.pass) {
            let (binding, site) = (&self.plan.bindings[one.id.index()], Site::pass(step.pass).on(one.resource));
            let mut require = |holds, detail| log.require(holds, Rule::RenderPass, site, detail);
            let slot = match (one.access, binding.slot) {
                (Access::Resolve, _) => {
                    let resolved = self.attachments.iter().filter(|attachment| attachment.resolve == Some(one.id));
                    require(resolved.count() == slots_of(&one, Slot::Depth).count(), "nothing resolves into it");
                    continue;
                }
                (access, Some(slot)) if is_attachment(access) || access == Access::Input => slot,
                (access, _) => {
                    require(!is_attachment(access), "it has no slot");
                    continue;
                }
            };
            let remaps = one.access == Access::Input || one.access == Access::Color && slot != Slot::Color(location);
            require(!remaps || self.plan.device.local_read, "its slot takes local read");
            location = location.saturating_add((one.access == Access::Color).into());
            let is_bound = |slot| binds(&one, slot) && self.at(slot).is_some_and(|there| self.is_view_of(&one, there));
            let aspects = one.range.image().map_or(0, |part| part.aspects.iter().count());
            require(
                slots_of(&one, slot).filter(|&slot| is_bound(slot)).count() == aspects,
                "its slot holds something else",
            );

            let starts_clear = |there: &Attachment| (there.first_use, there.load) == (one.id, LoadOp::Clear);
            let is_cleared = binding.clears || slots_of(&one, slot).all(|slot| self.at(slot).is_some_and(starts_clear));
            let wants_clear = one.access.writes() && one.load == Load::Clear;
            log.require(!wants_clear || is_cleared, Rule::LoadOp, site, "it is declared to be cleared, and is not");
            log.require(wants_clear || !binding.clears, Rule::LoadOp, site, "it is cleared, and not declared to be");
        }
    }
}
