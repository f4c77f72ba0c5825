//! Bringing outside resources from the state that they are in to the one that a plan starts from.
//!
//! A plan that runs again finds them as it needs them. This is for the frames after a change.

use super::Run;
use super::barriers::{ALL_AFTER, ALL_BEFORE, Barriers};
use super::flight::Recorder;
use super::outside::{Backing, Bound};
use crate::device::Context;
use crate::encoder::regions;
use crate::planner::Planned;
use crate::{ClearValue, Result};
use ash::vk;
use framewright::{Dependency, FormatKind, Layout, Preparation, Queue, Scope, Transition};
use vulkano::VulkanObject;

struct Bridge {
    /// All releases are submitted before all acquires.
    acquires: bool,
    queue: Queue,
    transition: Transition,
    /// Whether the resource is filled with zeros after the transition.
    zeroes: bool,
    is_first: bool,
}

#[derive(Default)]
pub(super) struct Bridges {
    /// Whether some resource was last used in a way that the plan's own barriers do not wait for.
    pub needs_barrier: bool,
    bridges: Vec<Bridge>,
}

pub(super) fn plan(context: &Context, planned: &Planned, bound: &[Bound]) -> Bridges {
    let mut all = Bridges::default();
    for (bound, boundary) in bound.iter().zip(&planned.plan.boundaries) {
        let Backing::Cell { rest, .. } = bound.backing else { continue };
        let (instance, entry, physical) = (boundary.instance, boundary.entry, planned.plan.physical(boundary.instance));
        let awaited = rest.scope.is_some_and(|scope| match boundary.has_contents {
            true => entry.scope.contains(scope) && (scope.is_empty() || entry.queue == rest.queue),
            false => scope.is_empty() || rest.left_by == Some((planned.id, bound.resource)),
        });
        all.needs_barrier |= !awaited;

        let (range, is_image) = (physical.desc.whole(), physical.desc.image().is_some());
        let change =
            |old, new| Transition { instance, range, src: ALL_BEFORE, dst: ALL_AFTER, old, new, transfer: None };
        let mut is_first = true;
        let mut push = |acquires, queue, transition, zeroes| {
            all.bridges.push(Bridge { acquires, queue, transition, zeroes, is_first: std::mem::take(&mut is_first) });
        };
        let (mut layout, mut owner) = (rest.layout, rest.queue);
        if rest.blank {
            (layout, owner) = (if is_image { Layout::TransferDst } else { Layout::Undefined }, Queue::Graphics);
            push(false, owner, change(Layout::Undefined, layout), true);
        }
        if !boundary.has_contents {
            continue;
        }
        let new = if entry.layout == Layout::Undefined { layout } else { entry.layout };
        let has_owner = !physical.sharing.is_concurrent() && (!is_image || layout != Layout::Undefined);
        if has_owner && context.family(owner) != context.family(entry.queue) {
            let moved = Transition { transfer: Some((owner, entry.queue)), ..change(layout, new) };
            push(false, owner, Transition { dst: Scope::NONE, ..moved }, false);
            push(true, entry.queue, Transition { src: Scope::NONE, ..moved }, false);
        } else if layout != new {
            let queue = if physical.sharing.is_concurrent() || rest.blank { Queue::Graphics } else { entry.queue };
            push(false, queue, change(layout, new), false);
        }
    }
    all.bridges.sort_by_key(|bridge| (bridge.acquires, bridge.queue));
    all.needs_barrier |= !all.bridges.is_empty();
    all
}

impl Bridges {
    pub fn is_empty(&self) -> bool {
        self.bridges.is_empty()
    }

    /// One for each resource that is touched.
    pub fn preparations(&self) -> impl Iterator<Item = Preparation> {
        self.bridges.iter().filter(|bridge| bridge.is_first).map(|&Bridge { transition, zeroes, .. }| match zeroes {
            true => Preparation::Zero(transition.instance),
            false => Preparation::Move(transition.instance, transition.old),
        })
    }

    pub fn stay_on_graphics(&self) -> bool {
        self.bridges.iter().all(|bridge| bridge.queue == Queue::Graphics)
    }

    /// Records command buffers that must run one after the other, before the frame.
    pub fn record(&self, run: &Run<'_>, recorder: &mut Recorder) -> Result<Vec<(Queue, vk::CommandBuffer)>> {
        let groups = self.bridges.chunk_by(|a, b| (a.acquires, a.queue) == (b.acquires, b.queue)).map(|group| {
            let fill = |recorder: &mut Recorder, commands: &mut _| {
                record(group, run, recorder, VulkanObject::handle(commands))
            };
            Ok((group[0].queue, recorder.record(run.context, group[0].queue, fill)?))
        });
        groups.collect()
    }

    /// Records them all into one command buffer for the graphics queue.
    pub fn record_into(&self, run: &Run<'_>, recorder: &mut Recorder, commands: vk::CommandBuffer) -> Result<()> {
        record(&self.bridges, run, recorder, commands)
    }
}

fn record(bridges: &[Bridge], run: &Run<'_>, recorder: &mut Recorder, commands: vk::CommandBuffer) -> Result<()> {
    let (vk, mut barriers) = (&run.context.vk, Barriers::default());
    for bridge in bridges {
        let (object, mut blank) = (run.object(bridge.transition.instance), None);
        let call = barriers.push(run.context, Dependency::default(), &[bridge.transition], |it| blank = Some(it));
        blank.inspect(|blank| barriers.fill(blank, object));
        // SAFETY: the transition starts from the tracked state.
        unsafe { barriers.record(vk, commands, call) };
        if !bridge.zeroes {
            continue;
        }
        let (handle, layout) = (object.image_handle(), vk::ImageLayout::TRANSFER_DST_OPTIMAL);
        match (object.desc.image(), object.bytes()) {
            (Some(image), _) if image.format.kind() == FormatKind::Encoded => {
                for region in regions(image, image.whole()) {
                    let zeros = recorder.staging.zeros(run.context, region.len, region.alignment())?;
                    // SAFETY: the image is ready for a copy, and the region has as many zeros as it takes.
                    unsafe {
                        vk.cmd_copy_buffer_to_image(commands, zeros.buffer(), handle, layout, &region.at(zeros.offset))
                    };
                }
            }
            // SAFETY: the image is ready for a clear, on the graphics queue.
            (Some(image), _) => unsafe {
                ClearValue::Uint([0; 4]).record(vk, commands, (handle, layout, image.format), image.whole())
            },
            (None, Some(bytes)) => {
                let (buffer, words, tail) = (bytes.buffer().handle(), bytes.size() / 4 * 4, bytes.size() % 4);
                if words > 0 {
                    // SAFETY: the range is whole words of the buffer.
                    unsafe { vk.cmd_fill_buffer(commands, buffer, bytes.offset(), words, 0) };
                }
                if tail > 0 {
                    let zeros = recorder.staging.zeros(run.context, tail, 1)?;
                    let region =
                        vk::BufferCopy { src_offset: zeros.offset, dst_offset: bytes.offset() + words, size: tail };
                    // SAFETY: both ranges lie in their buffers.
                    unsafe { vk.cmd_copy_buffer(commands, zeros.buffer(), buffer, &[region]) };
                }
            }
            (None, None) => {}
        }
    }
    Ok(())
}
