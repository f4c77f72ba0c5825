//! What a frame holds beside its structure. Changing any of it needs no new plan.

use super::arena::Arena;
use crate::outside::{Cell, Chain};
use crate::{BoxError, ClearValue, Encoder, Result, Timing};
use framewright::{Format, ImageDesc, PassId, ResourceId, UseId};
use std::ptr::NonNull;
use std::sync::Arc;
use vulkano::sync::semaphore::Semaphore;

/// Values for some rows of a table. It costs nothing while there are none.
pub(crate) struct Sparse<T>(Vec<Option<T>>);

impl<T> Default for Sparse<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Sparse<T> {
    #[inline]
    pub fn get(&self, row: usize) -> Option<&T> {
        self.0.get(row)?.as_ref()
    }

    #[inline]
    pub fn set(&mut self, row: usize, value: T) {
        if row < self.0.len() {
            self.0[row] = Some(value);
        } else {
            self.0.resize_with(row, || None);
            self.0.push(Some(value));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

type Call = unsafe fn(NonNull<()>, &mut Encoder<'_>, u32) -> Result<(), BoxError>;

/// A closure in the arena.
#[derive(Clone, Copy)]
pub(crate) struct Callback {
    closure: NonNull<()>,
    call: Call,
    pub parts: u32,
}

// SAFETY: the closure is `Send`.
unsafe impl Send for Callback {}
// SAFETY: it is called through `record` alone, whose caller rules out races.
unsafe impl Sync for Callback {}

impl Callback {
    /// # Safety
    /// Its payload must not have been cleared, and no other thread may be recording the same part.
    #[inline]
    pub unsafe fn record(&self, encoder: &mut Encoder<'_>, part: u32) -> Result<(), BoxError> {
        // SAFETY: `call` was made for this closure, which has one part unless it is `Sync`.
        unsafe { (self.call)(self.closure, encoder, part) }
    }
}

/// What stands behind a resource that outlives the frame.
pub(crate) enum Attached {
    Cell { cell: Arc<Cell>, resets: u64 },
    Window(Arc<Chain>),
}

impl From<&Arc<Cell>> for Attached {
    fn from(cell: &Arc<Cell>) -> Self {
        Self::Cell { resets: cell.resets(), cell: cell.clone() }
    }
}

#[derive(Default)]
pub(crate) struct Payload {
    /// By pass.
    pub callbacks: Sparse<Callback>,
    /// By pass.
    pub areas: Sparse<[u32; 2]>,
    /// By use.
    pub clear_values: Sparse<ClearValue>,
    /// By resource: the part of the first mip that is in use.
    pub extents: Sparse<[u32; 2]>,
    /// By resource.
    pub attached: Sparse<Attached>,
    pub waits: Vec<(ResourceId, Arc<Semaphore>, u64)>,
    pub signals: Vec<(Arc<Semaphore>, u64)>,
    pub timing: Timing,
    /// False for a further graph of the same frame.
    pub begins_frame: bool,
    pub(super) arena: Arena,
}

impl Payload {
    pub fn clear(&mut self) {
        self.callbacks.0.clear();
        self.areas.0.clear();
        self.clear_values.0.clear();
        self.extents.0.clear();
        self.attached.0.clear();
        self.waits.clear();
        self.signals.clear();
        self.timing = Timing::Off;
        self.arena.clear();
    }

    /// # Safety
    /// What `record` borrows must live until the payload is cleared.
    #[inline]
    pub unsafe fn set_callback<F>(&mut self, pass: PassId, record: F)
    where
        F: FnMut(&mut Encoder<'_>) -> Result<(), BoxError> + Send,
    {
        // SAFETY: the closure is an `F`, and with one part only one thread calls it.
        let call: Call = |closure, encoder, _| unsafe { closure.cast::<F>().as_mut()(encoder) };
        // SAFETY: passed on to the caller.
        self.callbacks.set(pass.index(), Callback { closure: unsafe { self.arena.alloc(record) }, call, parts: 1 });
    }

    /// # Safety
    /// What `record` borrows must live until the payload is cleared.
    pub unsafe fn set_split_callback<F>(&mut self, pass: PassId, parts: u32, record: F)
    where
        F: Fn(&mut Encoder<'_>, u32) + Send + Sync,
    {
        let call: Call = |closure, encoder, part| {
            // SAFETY: the closure is an `F`, which threads may share.
            (unsafe { closure.cast::<F>().as_ref() })(encoder, part);
            Ok(())
        };
        if parts > 0 {
            // SAFETY: passed on to the caller.
            self.callbacks.set(pass.index(), Callback { closure: unsafe { self.arena.alloc(record) }, call, parts });
        }
    }

    /// Lets a frame that is run again see the resets since it was declared.
    pub fn note_resets(&mut self) {
        for attached in self.attached.0.iter_mut().flatten() {
            if let Attached::Cell { cell, resets } = attached {
                *resets = cell.resets();
            }
        }
    }

    /// What an attachment is cleared to.
    pub fn clear_value(&self, used: UseId, format: Format) -> ash::vk::ClearValue {
        self.clear_values.get(used.index()).copied().unwrap_or(ClearValue::default_for(format)).to_vulkan(format)
    }

    /// The part of a mip that is in use.
    pub fn extent(&self, resource: ResourceId, image: &ImageDesc, mip: u32) -> [u32; 3] {
        let [width, height, depth] = image.size;
        let used =
            self.extents.get(resource.index()).map_or(image.size, |&[w, h]| [w.min(width), h.min(height), depth]);
        ImageDesc { size: used, ..*image }.mip_size(mip)
    }
}
