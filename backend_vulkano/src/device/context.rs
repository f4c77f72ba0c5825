//! What all parts of a renderer share: the device, its queues and their timelines.

use super::Fault;
use super::describe::require_features;
use super::objects::Counters;
use crate::error::ensure;
use crate::{Error, Result};
use ahash::AHashMap;
use ash::vk;
use framewright::{AccessSet, Format, Queue};
use parking_lot::{Mutex, RwLock};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use vulkano::VulkanObject;
use vulkano::device::{self, Device};
use vulkano::format::FormatFeatures;
use vulkano::memory::allocator::{GenericMemoryAllocatorCreateInfo, StandardMemoryAllocator};
use vulkano::sync::Sharing;
use vulkano::sync::semaphore::{Semaphore, SemaphoreCreateInfo, SemaphoreType};

/// What outlives a frame is allocated from blocks of this size.
pub(crate) const BLOCK_BYTES: u64 = 32 << 20;

/// The engine's queues that a renderer may submit to. They may share a family.
#[derive(Clone, Debug)]
pub struct Queues {
    /// A queue that can draw and dispatch. Windows present on it.
    pub graphics: Arc<device::Queue>,
    /// A second queue that can dispatch.
    pub compute: Option<Arc<device::Queue>>,
    /// A third queue, for copies.
    pub transfer: Option<Arc<device::Queue>>,
    /// Another queue for copies, which [`streaming`](crate::streaming) has to itself. Without it, uploads take their
    /// turn among the passes on the last of the other queues.
    pub streaming: Option<Arc<device::Queue>>,
}

/// A value of each queue's timeline.
pub(crate) type Progress = [u64; 3];

pub(crate) struct Context {
    pub device: Arc<Device>,
    /// The same device, for the calls that are made too often to go through vulkano's structs.
    pub vk: ash::Device,
    pub queues: [Option<Arc<device::Queue>>; 3],
    pub timelines: [Semaphore; 3],
    /// The queue of uploads that belong to no frame.
    pub streaming: Arc<device::Queue>,
    pub allocator: Arc<StandardMemoryAllocator>,
    /// Whether debug labels and object names are on.
    pub labels: bool,
    pub counters: Arc<Counters>,
    pub fault: Mutex<Option<Fault>>,
    pub format_features: RwLock<AHashMap<Format, FormatFeatures>>,
    /// As in [`Settings::without_formats`](crate::Settings::without_formats).
    pub without_formats: Vec<(Format, AccessSet)>,
    families: Vec<u32>,
    lost: AtomicBool,
}

impl Context {
    pub fn new(
        Queues { graphics, compute, transfer, streaming }: Queues,
        without_formats: &[(Format, AccessSet)],
    ) -> Result<Arc<Self>> {
        let device = graphics.device().clone();
        require_features(&device)?;
        let compute = compute.filter(|queue| *queue != graphics);
        let transfer = transfer.filter(|queue| *queue != graphics && Some(queue) != compute.as_ref());
        let streaming = streaming.or(transfer.clone()).or(compute.clone()).unwrap_or(graphics.clone());
        ensure!(*streaming.device() == device, "the streaming queue belongs to another device");
        let queues = [Some(graphics), compute, transfer];
        let physical = device.physical_device();
        let needs = [device::QueueFlags::GRAPHICS | device::QueueFlags::COMPUTE, device::QueueFlags::COMPUTE];
        for (role, queue) in Queue::ALL.iter().zip(&queues).filter_map(|(role, queue)| Some((role, queue.as_ref()?))) {
            ensure!(*queue.device() == device, "the {role} queue belongs to another device");
            let flags = physical.queue_family_properties()[queue.queue_family_index() as usize].queue_flags;
            let able = needs.get(role.index()).is_none_or(|&needed| flags.contains(needed));
            ensure!(able, "the {role} queue cannot do that work: its family has only {flags:?}");
        }
        let all = queues.iter().flatten().chain([&streaming]);
        let mut families: Vec<_> = all.map(|queue| queue.queue_family_index()).collect();
        families.sort_unstable();
        families.dedup();

        let block_sizes = &vec![BLOCK_BYTES; physical.memory_properties().memory_types.len()];
        let blocks = GenericMemoryAllocatorCreateInfo { block_sizes, ..Default::default() };
        let fns = device.fns();
        Ok(Arc::new(Self {
            vk: ash::Device::from_parts_1_3(
                device.handle(),
                fns.v1_0.clone(),
                fns.v1_1.clone(),
                fns.v1_2.clone(),
                fns.v1_3.clone(),
            ),
            queues,
            timelines: [timeline(&device)?, timeline(&device)?, timeline(&device)?],
            streaming,
            allocator: Arc::new(StandardMemoryAllocator::new(device.clone(), blocks)),
            labels: device.instance().enabled_extensions().ext_debug_utils,
            counters: Arc::default(),
            fault: Mutex::new(None),
            format_features: RwLock::default(),
            without_formats: without_formats.into(),
            families,
            lost: AtomicBool::new(false),
            device,
        }))
    }

    /// The queue with this role, or the graphics queue if there is none.
    pub fn queue(&self, queue: Queue) -> &Arc<device::Queue> {
        let graphics = self.queues[0].as_ref();
        self.queues[queue.index()].as_ref().or(graphics).expect("there is always a graphics queue")
    }

    pub fn family(&self, queue: Queue) -> u32 {
        self.queue(queue).queue_family_index()
    }

    pub fn family_properties(&self, queue: Queue) -> &device::QueueFamilyProperties {
        &self.device.physical_device().queue_family_properties()[self.family(queue) as usize]
    }

    pub fn properties(&self) -> &device::DeviceProperties {
        self.device.physical_device().properties()
    }

    pub fn has_several_families(&self) -> bool {
        self.families.len() > 1
    }

    pub fn sharing<I: FromIterator<u32> + IntoIterator<Item = u32>>(&self, concurrent: bool) -> Sharing<I> {
        match concurrent && self.has_several_families() {
            true => Sharing::Concurrent(self.families.iter().copied().collect()),
            false => Sharing::Exclusive,
        }
    }

    /// Whether the queues have got this far, after waiting for up to `timeout_ns`.
    pub fn reached(&self, progress: &Progress, timeout_ns: u64) -> Result<bool> {
        let semaphores = self.timelines.each_ref().map(Semaphore::handle);
        let info = vk::SemaphoreWaitInfo::default().semaphores(&semaphores).values(progress);
        // SAFETY: the semaphores are timelines of this device.
        match unsafe { self.vk.wait_semaphores(&info, timeout_ns) } {
            Ok(()) => Ok(true),
            Err(vk::Result::TIMEOUT) => Ok(false),
            Err(error) => Err(self.noted(error.into())),
        }
    }

    /// Submits to a queue, all or nothing.
    ///
    /// # Safety
    /// `batches` must be valid for `vkQueueSubmit2`.
    pub unsafe fn submit(&self, queue: Queue, batches: &[vk::SubmitInfo2<'_>]) -> Result<()> {
        // SAFETY: passed on to the caller.
        unsafe { self.submit_to(self.queue(queue), batches) }
    }

    /// As [`submit`](Self::submit), to any queue of the device.
    ///
    /// # Safety
    /// As there.
    pub unsafe fn submit_to(&self, queue: &Arc<device::Queue>, batches: &[vk::SubmitInfo2<'_>]) -> Result<()> {
        // SAFETY: the queue is locked, and the caller vouches for the batches.
        let submit = |()| queue.with(|_| unsafe { self.vk.queue_submit2(queue.handle(), batches, vk::Fence::null()) });
        self.submission_fault().and_then(submit).map_err(|error| self.noted(error.into()))
    }

    /// Remembers a lost device.
    pub fn noted(&self, error: Error) -> Error {
        self.lost.fetch_or(matches!(error, Error::DeviceLost), Ordering::Relaxed);
        error
    }

    pub fn ensure_not_lost(&self) -> Result<()> {
        if self.lost.load(Ordering::Relaxed) { Err(Error::DeviceLost) } else { Ok(()) }
    }
}

pub(crate) fn timeline(device: &Arc<Device>) -> Result<Semaphore> {
    let info = SemaphoreCreateInfo { semaphore_type: SemaphoreType::Timeline, ..Default::default() };
    Ok(Semaphore::new(device.clone(), info)?)
}
