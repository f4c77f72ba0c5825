//! One swapchain: acquiring its images and presenting them.
//!
//! An image is acquired when its frame is submitted, not when it is declared. If that frame fails, the image stays
//! acquired for the next.

use crate::device::{Context, Progress};
use crate::memory::{Object, Storage, Unbound};
use crate::{Error, Result};
use ash::vk;
use framewright::{Desc, Physical, Queue};
use parking_lot::Mutex;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use vulkano::VulkanObject;
use vulkano::swapchain::{Surface, Swapchain, SwapchainCreateInfo};
use vulkano::sync::semaphore::Semaphore;

/// A hidden window may give no image for ever. Its frames go on unshown after this long.
const ACQUIRE_TIMEOUT_NS: u64 = 1_000_000_000;

#[derive(Default)]
struct ChainState {
    retired: bool,
    /// The image that is acquired, and the semaphore that says when it is ready.
    held: Option<(u32, Semaphore)>,
    /// Acquire semaphores, each free once the queues have got this far.
    spent: Vec<(Semaphore, Progress)>,
    /// What frames draw to when there is no image to be had.
    stand_in: Option<(Physical, Arc<Object>)>,
}

pub(crate) struct Chain {
    pub context: Arc<Context>,
    swapchain: Arc<Swapchain>,
    /// Each image has a semaphore of its own for presenting: only acquiring it again shows that one to be free.
    images: Vec<(Arc<Object>, Semaphore)>,
    stale: AtomicBool,
    state: Mutex<ChainState>,
}

pub(crate) struct Acquired {
    pub object: Arc<Object>,
    /// The semaphores to wait for and to signal, unless the image is a stand-in.
    pub semaphores: Option<(vk::Semaphore, vk::Semaphore)>,
}

impl Chain {
    pub fn new(
        context: &Arc<Context>,
        surface: &Arc<Surface>,
        info: SwapchainCreateInfo,
        old: Option<&Self>,
    ) -> Result<Arc<Self>> {
        let (swapchain, images) = match old {
            Some(old) => {
                let mut state = old.state.lock();
                state.retired = true;
                old.swapchain.recreate(info)
            }
            None => Swapchain::new(context.device.clone(), surface.clone(), info),
        }?;
        let images = images.into_iter().map(|image| {
            let semaphore = Semaphore::new(context.device.clone(), Default::default())?;
            Ok((Object::new(Storage::Image(image), 0, context.count()?)?, semaphore))
        });
        let (images, stale) = (images.collect::<Result<_>>()?, AtomicBool::new(false));
        Ok(Arc::new(Self { context: context.clone(), swapchain, images, stale, state: Mutex::default() }))
    }

    pub fn desc(&self) -> Desc {
        self.images[0].0.desc
    }

    pub fn is_stale(&self) -> bool {
        self.stale.load(Ordering::Relaxed)
    }

    pub fn acquire(&self, needed: &Physical) -> Result<Acquired> {
        self.images[0].0.ensure_suits(needed)?;
        let mut state = self.state.lock();
        if state.held.is_none() && !state.retired {
            state.held = self.next_image(&mut state.spent)?;
        }
        if let Some((index, ready)) = &state.held {
            let (object, drawn) = &self.images[*index as usize];
            return Ok(Acquired { object: object.clone(), semaphores: Some((ready.handle(), drawn.handle())) });
        }
        let stand_in = match state.stand_in.take().filter(|(made_for, _)| made_for == needed) {
            Some((_, object)) => object,
            None => Unbound::new(&self.context, needed)?.allocated(&self.context, "unshown window")?,
        };
        Ok(Acquired { object: state.stand_in.insert((*needed, stand_in)).1.clone(), semaphores: None })
    }

    fn next_image(&self, spent: &mut Vec<(Semaphore, Progress)>) -> Result<Option<(u32, Semaphore)>> {
        let context = &self.context;
        let semaphore = match spent.first() {
            Some((_, progress)) if context.reached(progress, 0)? => spent.remove(0).0,
            _ => Semaphore::new(context.device.clone(), Default::default())?,
        };
        let (acquire, mut index) = (context.device.fns().khr_swapchain.acquire_next_image_khr, 0);
        let (device, swapchain, fence) = (context.vk.handle(), self.swapchain.handle(), vk::Fence::null());
        // SAFETY: the swapchain is locked and not retired, and the semaphore has nothing pending.
        let result = unsafe { acquire(device, swapchain, ACQUIRE_TIMEOUT_NS, semaphore.handle(), fence, &mut index) };
        Ok(self.succeeded(result)?.then_some((index, semaphore)))
    }

    /// Presents the held image, whose frame is done when the queues reach `progress`.
    pub fn present(&self, progress: Progress) -> Result<()> {
        let mut state = self.state.lock();
        let Some((index, ready)) = state.held.take() else { return Ok(()) };
        state.spent.push((ready, progress));
        let (drawn, swapchain, index) = ([self.images[index as usize].1.handle()], [self.swapchain.handle()], [index]);
        let info = vk::PresentInfoKHR::default().wait_semaphores(&drawn).swapchains(&swapchain).image_indices(&index);
        let (queue, present) =
            (self.context.queue(Queue::Graphics), self.context.device.fns().khr_swapchain.queue_present_khr);
        // SAFETY: the queue and the swapchain are locked, and the signal of `drawn` has been submitted.
        self.succeeded(queue.with(|_| unsafe { present(queue.handle(), &info) })).map(drop)
    }

    /// Gives up the swapchain after a frame that was submitted in part, which may have waited for the held image.
    pub fn abandon(&self, progress: Progress) {
        let mut state = self.state.lock();
        state.retired = true;
        let held = state.held.take();
        state.spent.extend(held.map(|(_, ready)| (ready, progress)));
        self.stale.store(true, Ordering::Relaxed);
    }

    fn succeeded(&self, result: vk::Result) -> Result<bool> {
        use vk::Result as R;
        self.stale.fetch_or(!matches!(result, R::SUCCESS | R::TIMEOUT | R::NOT_READY), Ordering::Relaxed);
        match result {
            R::SUCCESS | R::SUBOPTIMAL_KHR => Ok(true),
            R::TIMEOUT | R::NOT_READY | R::ERROR_OUT_OF_DATE_KHR => Ok(false),
            error => Err(self.context.noted(Error::from(error))),
        }
    }
}

impl Drop for Chain {
    /// Nothing but an idle queue shows that presenting is done with the semaphores. Errors mean a lost device, which
    /// uses nothing any more.
    fn drop(&mut self) {
        if let Some((_, ready)) = &self.state.get_mut().held {
            let wait = [vk::SemaphoreSubmitInfo::default()
                .semaphore(ready.handle())
                .stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS)];
            // SAFETY: the semaphore has a signal pending that nothing waits for.
            let _ = unsafe {
                self.context.submit(Queue::Graphics, &[vk::SubmitInfo2::default().wait_semaphore_infos(&wait)])
            };
        }
        let _ = self.context.queue(Queue::Graphics).with(|mut queue| queue.wait_idle());
    }
}
