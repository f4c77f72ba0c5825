//! Copies texels into new images, with staging, a command buffer and a timeline that no frame knows of.
//!
//! An image is this module's alone until it is whole, and its last barrier leaves it ready to be sampled. The timeline's
//! signal makes the copies available, and the host waits for that before it hands the image out. Any later
//! `vkQueueSubmit` makes all that is available visible, so a frame needs no semaphore and no barrier.

use super::texture::Chain;
use crate::device::{Context, Owned};
use crate::memory::{Staging, Unbound, layers_of, subresource_range};
use crate::{BoxError, Error, Result};
use ash::vk;
use std::ops::Range;
use std::sync::Arc;
use vulkano::VulkanObject;
use vulkano::image::view::ImageView;
use vulkano::sync::semaphore::{Semaphore, SemaphoreWaitInfo};

/// The rows of a band are a multiple of this, unless it ends its mip. Some queues copy whole mips only.
pub(super) fn least_rows(context: &Context) -> u32 {
    let families = context.device.physical_device().queue_family_properties();
    let [_, rows, _] = families[context.streaming.queue_family_index() as usize].min_image_transfer_granularity;
    if rows == 0 { u32::MAX } else { rows }
}

/// A new image, which is filled from its first mip to its last.
pub(super) struct Filling {
    view: Arc<ImageView>,
    chain: Chain,
    /// Where its next band begins.
    mip: u32,
    row: u32,
}

impl Filling {
    /// The image, if all of it has been staged.
    pub fn whole(&self) -> Option<Arc<ImageView>> {
        (self.mip > self.chain.last()).then(|| self.view.clone())
    }

    fn barrier(&self) -> vk::ImageMemoryBarrier2<'static> {
        let barrier = vk::ImageMemoryBarrier2::default().image(self.view.image().handle());
        let barrier = barrier.src_queue_family_index(vk::QUEUE_FAMILY_IGNORED);
        barrier
            .dst_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
            .subresource_range(subresource_range(self.chain.0.whole()))
    }
}

/// What the next submission does.
#[derive(Default)]
struct Batch {
    before: Vec<vk::ImageMemoryBarrier2<'static>>,
    copies: Vec<(vk::Buffer, Arc<ImageView>, vk::BufferImageCopy)>,
    after: Vec<vk::ImageMemoryBarrier2<'static>>,
}

pub(super) struct Transfer {
    context: Arc<Context>,
    pool: Owned<vk::CommandPool>,
    commands: vk::CommandBuffer,
    timeline: Semaphore,
    submissions: u64,
    staging: Staging,
    texels: Vec<u8>,
    batch: Batch,
}

impl Transfer {
    pub fn new(context: &Arc<Context>) -> Result<Self> {
        let info = vk::CommandPoolCreateInfo::default().queue_family_index(context.streaming.queue_family_index());
        // SAFETY: the family is this device's.
        let create = |vk: &ash::Device| unsafe { vk.create_command_pool(&info, None) };
        let pool = context.own(create, ash::Device::destroy_command_pool)?;
        let info = vk::CommandBufferAllocateInfo::default().command_pool(pool.handle).command_buffer_count(1);
        // SAFETY: the pool is new.
        let commands = unsafe { context.vk.allocate_command_buffers(&info) }?[0];
        let (timeline, (staging, texels, batch)) = (crate::device::timeline(&context.device)?, Default::default());
        Ok(Self { context: context.clone(), pool, commands, timeline, submissions: 0, staging, texels, batch })
    }

    pub fn begin(&self, name: &str, chain: Chain) -> Result<Filling> {
        let object = Unbound::new(&self.context, &chain.physical())?.allocated(&self.context, name)?;
        let image = object.image().ok_or_else(|| Error::invalid("it is not an image"))?;
        Ok(Filling { view: ImageView::new_default(image.clone())?, chain, mip: 0, row: 0 })
    }

    /// Adds the image's next bands to the batch, as far as `allowance` goes. `read` gives some rows of one of its mips.
    pub fn stage(
        &mut self,
        image: &mut Filling,
        allowance: &mut u64,
        read: impl Fn(u32, Range<u32>, &mut [u8]) -> Result<(), BoxError>,
    ) -> Result<(), BoxError> {
        let (chain, least) = (image.chain, u64::from(least_rows(&self.context)));
        while image.mip <= chain.last() {
            let (mip, row_bytes, left) = (image.mip, chain.row_bytes(image.mip), chain.rows(image.mip) - image.row);
            let allowed = *allowance / row_bytes;
            let count = if allowed >= left.into() { left } else { (allowed / least * least) as u32 };
            if count == 0 {
                break;
            }
            let len = u64::from(count) * row_bytes;
            self.texels.clear();
            self.texels.resize(len as usize, 0);
            *allowance -= len;
            read(mip, image.row..image.row + count, &mut self.texels)?;
            self.add_band(image, count)?;
        }
        Ok(())
    }

    /// Adds the copy of `texels`, which are the image's next `count` rows.
    fn add_band(&mut self, image: &mut Filling, count: u32) -> Result<()> {
        let (stage, access) = (vk::PipelineStageFlags2::COPY, vk::AccessFlags2::TRANSFER_WRITE);
        let Filling { chain: chain @ Chain(desc), mip, row, .. } = *image;
        // A transfer queue wants whole words as well as whole blocks.
        let staged = self.staging.write(&self.context, &self.texels, u64::from(desc.format.block_bytes()) * 4)?;
        if (mip, row) == (0, 0) {
            let barrier = image.barrier().new_layout(vk::ImageLayout::TRANSFER_DST_OPTIMAL);
            self.batch.before.push(barrier.dst_stage_mask(stage).dst_access_mask(access));
        }
        let [width, height, depth] = desc.mip_size(mip);
        let [top, bottom] = [row, row + count].map(|row| height.min(row * desc.format.block_extent()[1]));
        let region = vk::BufferImageCopy::default().buffer_offset(staged.offset);
        let region = region.image_subresource(layers_of(desc.whole(), mip));
        let region = region.image_offset(vk::Offset3D { x: 0, y: top as i32, z: 0 });
        let region = region.image_extent(vk::Extent3D { width, height: bottom - top, depth });
        self.batch.copies.push((staged.buffer(), image.view.clone(), region));

        (image.mip, image.row) = if bottom == height { (mip + 1, 0) } else { (mip, row + count) };
        if image.mip > chain.last() {
            // It has no destination stage, which would hold up the frames behind it on a device with one queue.
            let barrier = image.barrier().src_stage_mask(stage).src_access_mask(access);
            let barrier = barrier.old_layout(vk::ImageLayout::TRANSFER_DST_OPTIMAL);
            self.batch.after.push(barrier.new_layout(vk::ImageLayout::SHADER_READ_ONLY_OPTIMAL));
        }
        Ok(())
    }

    /// Submits the batch, and waits until it is done.
    pub fn copy(&mut self) -> Result<()> {
        let batch = std::mem::take(&mut self.batch);
        let result = if batch.copies.is_empty() { Ok(()) } else { self.run(&batch) };
        self.staging.reset();
        result
    }

    fn run(&mut self, batch: &Batch) -> Result<()> {
        let (context, vk, commands) = (&self.context, &self.context.vk, self.commands);
        let begin = vk::CommandBufferBeginInfo::default().flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        // SAFETY: the batch before is done. This one holds its images, and each band lies in its buffer and its mip.
        unsafe {
            vk.reset_command_pool(self.pool.handle, vk::CommandPoolResetFlags::empty())?;
            vk.begin_command_buffer(commands, &begin)?;
            vk.cmd_pipeline_barrier2(commands, &vk::DependencyInfo::default().image_memory_barriers(&batch.before));
            for (buffer, view, region) in &batch.copies {
                let (image, layout) = (view.image().handle(), vk::ImageLayout::TRANSFER_DST_OPTIMAL);
                vk.cmd_copy_buffer_to_image(commands, *buffer, image, layout, &[*region]);
            }
            vk.cmd_pipeline_barrier2(commands, &vk::DependencyInfo::default().image_memory_barriers(&batch.after));
            vk.end_command_buffer(commands)?;
        }
        self.submissions += 1;
        let signal = vk::SemaphoreSubmitInfo::default().semaphore(self.timeline.handle()).value(self.submissions);
        let signals = [signal.stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS)];
        let commands = [vk::CommandBufferSubmitInfo::default().command_buffer(commands)];
        let submit = vk::SubmitInfo2::default().command_buffer_infos(&commands).signal_semaphore_infos(&signals);
        // SAFETY: the commands are recorded for this queue, and the timeline's value grows.
        unsafe { context.submit_to(&context.streaming, &[submit]) }?;
        let done = self.timeline.wait(SemaphoreWaitInfo { value: self.submissions, ..Default::default() }, None);
        done.map_err(|error| context.noted(error.into()))
    }
}
