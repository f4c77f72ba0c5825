//! Checks how each instance is made and placed, and that it suits each use that is bound to it.

use super::accesses::layout_allows;
use super::commands::same_family;
use super::finding::{Log, Rule, Site};
use crate::{
    Access, AccessSet, Binding, CreateFlags, Declared, Goal, InstanceId, Memory, Ownership, Physical, Plan, Queue, Use,
    WaveId,
};

const DRAWN: AccessSet = AccessSet::of(&[Access::Color, Access::Depth, Access::DepthRead, Access::Input]);

/// What a use is to Vulkan: an input without a slot is sampled.
pub(super) fn bound_as(one: &Use, binding: &Binding) -> Access {
    if one.access == Access::Input && binding.slot.is_none() { Access::Sampled } else { one.access }
}

pub(super) fn check(graph: &Declared, plan: &Plan, log: &mut Log) {
    check_instances(graph, plan, log);
    check_placements(plan, log);
    for (id, wave) in (0..).map(WaveId).zip(&plan.waves) {
        for step in plan.steps_of(wave) {
            graph
                .uses(step.pass)
                .for_each(|one| check_use(plan, &one, id, Site::pass(step.pass).on(one.resource), log));
        }
    }
}

fn check_instances(graph: &Declared, plan: &Plan, log: &mut Log) {
    let device = &plan.device;
    let has_families =
        Queue::ALL.iter().any(|&queue| device.has(queue) && !same_family(device, queue, Queue::Graphics));
    for (id, instance) in (0..).map(InstanceId).zip(&plan.instances) {
        let (physical, site) = (plan.physical(id), Site::default().on(instance.resource));
        let concurrent = physical.sharing.is_concurrent();
        let wanted = match graph.resource(instance.resource).ownership {
            Ownership::Transient => concurrent,
            Ownership::Import(import) => import.concurrent,
            Ownership::Export | Ownership::History | Ownership::Persistent => true,
        };
        let detail = format_args!("its owner and the device do not allow {:?} sharing", physical.sharing);
        log.require(concurrent == (wanted && has_families), Rule::Ownership, site, detail);
        let on_tile = instance.memory == Memory::Memoryless;
        log.require(on_tile == physical.memoryless, Rule::Placement, site, "it is memoryless in part");
        log.require(!on_tile || device.memoryless, Rule::Placement, site, "the device has no memoryless attachments");
        let is_attachment = physical.usage.is_within(DRAWN.with(Access::Resolve));
        log.require(!on_tile || is_attachment, Rule::Usage, site, "it is memoryless, and more than an attachment");
    }
}

fn check_placements(plan: &Plan, log: &mut Log) {
    let placed = (0..).map(InstanceId).zip(&plan.instances).filter_map(|(id, instance)| match instance.memory {
        Memory::Placed { heap, offset, bytes } => Some((id, instance.resource, heap as usize, offset, bytes)),
        _ => None,
    });
    // A plan does not hold a real device's alignments. Where all sizes are whole units, offsets must be too.
    let unit = plan.device.alignment.max(1);
    let is_in_units = placed.clone().all(|(.., bytes)| bytes % unit == 0);
    let mut tenants = vec![0; plan.heaps.len()];
    for (id, resource, heap, offset, bytes) in placed {
        let mut require = |holds, detail| log.require(holds, Rule::Placement, Site::default().on(resource), detail);
        require(bytes >= plan.physical(id).desc.bytes().max(1), "its memory is smaller than its contents");
        require(offset.checked_add(bytes).is_some_and(|end| end <= plan.heaps[heap].bytes), "it ends past its heap");
        require(!is_in_units || offset % unit == 0, "its offset is not aligned");
        tenants[heap] += 1;
        require(!plan.heaps[heap].dedicated || (tenants[heap], offset) == (1, 0), "it shares a dedicated allocation");
    }
    let fits = plan.heaps.iter().all(|heap| heap.dedicated || heap.bytes <= plan.device.max_heap_bytes);
    log.require(fits, Rule::Placement, Site::default(), "a heap is larger than the device allows");
    if let Goal::Budget(budget) = plan.options.goal {
        let total = plan.heaps.iter().map(|heap| heap.bytes).fold(0, u64::saturating_add);
        log.require(total <= budget, Rule::Options, Site::default(), "the heaps are over the memory budget");
    }
}

fn check_use(plan: &Plan, one: &Use, wave: WaveId, site: Site, log: &mut Log) {
    let binding = &plan.bindings[one.id.index()];
    let (instance, physical) = (&plan.instances[binding.instance.index()], plan.physical(binding.instance));
    let access = bound_as(one, binding);
    log.require((instance.first..=instance.last).contains(&wave), Rule::Shape, site, "it is used outside its lifetime");
    let is_made_for_it = physical.usage.contains(access)
        || Physical { usage: physical.usage.with(access), ..*physical }.vulkan_usage() == physical.vulkan_usage();
    log.require(is_made_for_it, Rule::Usage, site, format_args!("it is not made for `{access}`"));
    let (Some(image), Some(part)) = (physical.desc.image(), one.range.image()) else { return };
    let mut flags = CreateFlags::empty();
    flags.set(CreateFlags::CUBE_COMPATIBLE, one.selection.cube);
    flags.set(CreateFlags::MUTABLE_FORMAT, one.view_format(image.format) != image.format);
    flags.set(CreateFlags::ARRAY_2D_COMPATIBLE, image.volume && DRAWN.contains(access));
    log.require(physical.flags.contains(flags), Rule::Usage, site, format_args!("it is made without {flags:?}"));
    let detail = format_args!("{:?} does not allow `{access}` of {}", binding.layout, one.range);
    log.require(layout_allows(binding.layout, access, part.aspects), Rule::Layout, site, detail);
}
