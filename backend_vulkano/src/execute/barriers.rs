//! A plan's barriers as Vulkan's structs, built once so that recording one is a single call.

use crate::device::Context;
use crate::memory::{Object, subresource_range};
use ash::vk;
use framewright::{Accesses, Dependency, InstanceId, Plan, Range, Scope, Span, Stages, Transition};
use vulkano::VulkanObject;

/// All work, as what comes before.
pub(super) const ALL_BEFORE: Scope = Scope::new(Stages::ALL_COMMANDS, Accesses::MEMORY_WRITE);
/// All work, as what comes after.
pub(super) const ALL_AFTER: Scope =
    Scope::new(Stages::ALL_COMMANDS, Accesses::MEMORY_READ.union(Accesses::MEMORY_WRITE));
pub(super) const FULL: Dependency = Dependency { src: ALL_BEFORE, dst: ALL_AFTER };

pub(super) fn stage_mask(stages: Stages) -> vk::PipelineStageFlags2 {
    vk::PipelineStageFlags2::from_raw(stages.to_vulkan())
}

/// One of Vulkan's three barrier structs, with the masks of two scopes.
macro_rules! between {
    ($barrier:ty, $src:expr, $dst:expr) => {
        <$barrier>::default()
            .src_stage_mask(stage_mask($src.stages))
            .src_access_mask(vk::AccessFlags2::from_raw($src.accesses.to_vulkan()))
            .dst_stage_mask(stage_mask($dst.stages))
            .dst_access_mask(vk::AccessFlags2::from_raw($dst.accesses.to_vulkan()))
    };
}

/// Records one barrier over all memory. Its stages must suit the queue.
pub(crate) fn global_barrier(
    vk: &ash::Device,
    commands: vk::CommandBuffer,
    dependency: Dependency,
    flags: vk::DependencyFlags,
) {
    let barriers = [between!(vk::MemoryBarrier2<'_>, dependency.src, dependency.dst)];
    let info = vk::DependencyInfo::default().dependency_flags(flags).memory_barriers(&barriers);
    // SAFETY: the command buffer is recording, and the barrier names no resource.
    unsafe { vk.cmd_pipeline_barrier2(commands, &info) }
}

struct Call {
    global: Option<vk::MemoryBarrier2<'static>>,
    images: Span,
    buffers: Span,
}

/// A barrier that needs the handle of an instance.
#[derive(Clone, Copy)]
pub(super) struct Blank {
    pub instance: InstanceId,
    row: u32,
    /// Where the range of a buffer starts.
    start: Option<u64>,
}

#[derive(Default)]
pub(super) struct Barriers {
    calls: Vec<Call>,
    images: Vec<vk::ImageMemoryBarrier2<'static>>,
    buffers: Vec<vk::BufferMemoryBarrier2<'static>>,
}

impl Barriers {
    pub fn with_room_for(plan: &Plan) -> Self {
        let (calls, images) = (Vec::with_capacity(plan.waves.len() + 1), Vec::with_capacity(plan.transitions.len()));
        Self { calls, images, buffers: Vec::new() }
    }

    /// Adds a call, and returns its number. Each of its transitions goes to `blank`, to be filled in later.
    pub fn push(
        &mut self,
        context: &Context,
        global: Dependency,
        transitions: &[Transition],
        mut blank: impl FnMut(Blank),
    ) -> u32 {
        let (images, buffers) = (self.images.len(), self.buffers.len());
        for &Transition { instance, range, src, dst, old, new, transfer } in transitions {
            let ignored = (vk::QUEUE_FAMILY_IGNORED, vk::QUEUE_FAMILY_IGNORED);
            let (from, to) = transfer.map_or(ignored, |(from, to)| (context.family(from), context.family(to)));
            match range {
                Range::Image(part) => {
                    blank(Blank { instance, row: self.images.len() as u32, start: None });
                    let barrier = between!(vk::ImageMemoryBarrier2<'_>, src, dst)
                        .old_layout(vk::ImageLayout::from_raw(old.to_vulkan()))
                        .new_layout(vk::ImageLayout::from_raw(new.to_vulkan()))
                        .subresource_range(subresource_range(part));
                    self.images.push(barrier.src_queue_family_index(from).dst_queue_family_index(to));
                }
                Range::Bytes { start, end } => {
                    blank(Blank { instance, row: self.buffers.len() as u32, start: Some(start) });
                    let barrier = between!(vk::BufferMemoryBarrier2<'_>, src, dst).size(end - start);
                    self.buffers.push(barrier.src_queue_family_index(from).dst_queue_family_index(to));
                }
            }
        }
        self.calls.push(Call {
            global: (!global.is_empty()).then(|| between!(vk::MemoryBarrier2<'_>, global.src, global.dst)),
            images: Span::new(images, self.images.len()),
            buffers: Span::new(buffers, self.buffers.len()),
        });
        self.calls.len() as u32 - 1
    }

    pub fn fill(&mut self, blank: &Blank, object: &Object) {
        match blank.start.zip(object.bytes()) {
            Some((start, bytes)) => {
                let barrier = &mut self.buffers[blank.row as usize];
                (barrier.buffer, barrier.offset) = (bytes.buffer().handle(), bytes.offset() + start);
            }
            None => {
                let barrier = &mut self.images[blank.row as usize];
                barrier.image = object.image_handle();
                // With maintenance9, one layer of a 3D image is only its first slice.
                if object.desc.image().is_some_and(|image| image.volume) {
                    barrier.subresource_range.layer_count = vk::REMAINING_ARRAY_LAYERS;
                }
            }
        }
    }

    /// # Safety
    /// The call's blanks must be filled, and its transitions true at this point of the command buffer.
    #[inline]
    pub unsafe fn record(&self, vk: &ash::Device, commands: vk::CommandBuffer, call: u32) {
        let call = &self.calls[call as usize];
        let info = vk::DependencyInfo::default()
            .memory_barriers(call.global.as_slice())
            .image_memory_barriers(&self.images[call.images.rows()])
            .buffer_memory_barriers(&self.buffers[call.buffers.rows()]);
        // SAFETY: passed on to the caller.
        unsafe { vk.cmd_pipeline_barrier2(commands, &info) }
    }
}
