//! Declaring a frame: its structure, which goes to the compiler, and its payload, which goes to the executor.

mod arena;
mod compiled;
mod compose;
mod pass;
mod payload;
mod readback;
mod ready_made;
mod resources;
mod view;

pub use compiled::{CompiledFrame, Recorded};
pub use compose::{Feature, Features};
pub use pass::PassBuilder;
pub(crate) use payload::{Attached, Payload};
pub use readback::Readback;
pub(crate) use readback::ReadbackSlot;
pub use view::View;

use crate::formats::Choice;
use crate::renderer::Shared;
use crate::{BoxError, Encoder, Result, Timing};
use framewright::{Graph, Name, Options, PassId, PassKind};
use std::marker::PhantomData;
use std::sync::Arc;
use vulkano::sync::semaphore::Semaphore;

/// The memory of one frame, which the renderer recycles.
#[derive(Default)]
pub(crate) struct Storage {
    graph: Graph,
    payload: Payload,
    /// The names of the open scopes, each followed by a slash.
    prefix: String,
    /// Room to put a name together.
    scratch: String,
    formats: Vec<Choice>,
}

/// A frame's storage, on loan. What callbacks borrow for `'a` outlives it.
struct Lease<'a> {
    shared: Arc<Shared>,
    storage: Option<Box<Storage>>,
    borrows: PhantomData<Box<dyn Send + 'a>>,
}

impl std::ops::Deref for Lease<'_> {
    type Target = Storage;

    #[inline]
    fn deref(&self) -> &Storage {
        self.storage.as_ref().expect("a lease has its storage until it is dropped")
    }
}

impl std::ops::DerefMut for Lease<'_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Storage {
        self.storage.as_mut().expect("a lease has its storage until it is dropped")
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        if let Some(mut storage) = self.storage.take() {
            storage.payload.clear();
            storage.graph.clear();
            storage.prefix.clear();
            storage.formats.clear();
            self.shared.spare_frames.lock().push(storage);
        }
    }
}

/// A name inside the open scopes.
struct Scoped<'s, N>(&'s str, N);

impl<N: Name> Name for Scoped<'_, N> {
    #[inline]
    fn append_to(&self, text: &mut String) {
        if !self.0.is_empty() {
            text.push_str(self.0);
        }
        self.1.append_to(text);
    }
}

/// One frame being declared. Its callbacks may borrow anything that lives for `'a`.
///
/// Declaring never fails: the first mistake comes back from [`submit`](Self::submit). Dropping a frame abandons it.
pub struct Frame<'a> {
    lease: Lease<'a>,
    options: Options,
}

macro_rules! pass_kinds {
    ($($(#[$doc:meta])* $method:ident => $kind:ident;)*) => {$(
        $(#[$doc])*
        #[inline]
        #[track_caller]
        pub fn $method(&mut self, name: impl Name) -> PassBuilder<'_, 'a> {
            self.pass(name, PassKind::$kind)
        }
    )*};
}

impl<'a> Frame<'a> {
    pub(crate) fn new(shared: Arc<Shared>, begins_frame: bool) -> Self {
        let mut storage = shared.spare_frames.lock().pop().unwrap_or_default();
        storage.payload.begins_frame = begins_frame;
        Self { options: shared.options, lease: Lease { shared, storage: Some(storage), borrows: PhantomData } }
    }

    pass_kinds! {
        /// Begins a pass that draws. The graph begins and ends its render pass.
        raster => Raster;
        /// Begins a pass that dispatches, or builds acceleration structures.
        compute => Compute;
        /// Begins a pass that copies, blits or clears.
        transfer => Transfer;
        /// Begins a pass that traces rays.
        ray_tracing => RayTracing;
    }

    /// Begins a pass of any kind.
    #[inline]
    #[track_caller]
    pub fn pass(&mut self, name: impl Name, kind: PassKind) -> PassBuilder<'_, 'a> {
        let Storage { graph, payload, prefix, .. } = &mut *self.lease;
        PassBuilder::new(graph.pass(Scoped(prefix, name), kind), payload)
    }

    /// Runs `declare`, and puts `name/` before the names of the passes and transients that it declares.
    pub fn scope<R>(&mut self, name: impl Name, declare: impl FnOnce(&mut Self) -> R) -> R {
        let outer = self.lease.prefix.len();
        name.append_to(&mut self.lease.prefix);
        self.lease.prefix.push('/');
        let result = declare(self);
        self.lease.prefix.truncate(outer);
        result
    }

    /// Compiles this frame with other options than the renderer's.
    pub fn set_options(&mut self, options: Options) {
        self.options = options;
    }

    /// Has this frame timed on the GPU. [`Renderer::timings`](crate::Renderer::timings) gives the result.
    pub fn set_timing(&mut self, timing: Timing) {
        self.lease.payload.timing = timing;
    }

    /// Signals `semaphore` when all of the frame is done. A binary semaphore ignores `value`.
    ///
    /// # Safety
    /// The signal must be valid for `vkQueueSubmit2` each time that the frame is submitted.
    pub unsafe fn signal(&mut self, semaphore: Arc<Semaphore>, value: u64) {
        self.lease.payload.signals.push((semaphore, value));
    }

    /// What has been declared so far.
    pub fn graph(&self) -> &Graph {
        &self.lease.graph
    }

    /// The graph, for declaring what is known only at run time. Give its passes work with
    /// [`set_callback`](Self::set_callback), and what outlives the frame a home with [`attach`](Self::attach).
    pub fn graph_mut(&mut self) -> &mut Graph {
        &mut self.lease.graph
    }

    /// Sets what a pass records, as [`PassBuilder::try_run`] does. An id that the graph lacks is ignored.
    pub fn set_callback(
        &mut self,
        pass: PassId,
        record: impl FnMut(&mut Encoder<'_>) -> Result<(), BoxError> + Send + 'a,
    ) {
        if pass.index() < self.graph().counts().0 {
            // SAFETY: the lease drops the payload's contents within `'a`.
            unsafe { self.lease.payload.set_callback(pass, record) }
        }
    }

    /// Sets a pass's area, as [`PassBuilder::area`] does. An id that the graph lacks is ignored.
    pub fn set_area(&mut self, pass: PassId, size: [u32; 2]) {
        if pass.index() < self.graph().counts().0 {
            self.lease.payload.areas.set(pass.index(), size);
        }
    }

    /// Finds the frame's plan in the cache, or compiles it. The result can go to another thread, and can be
    /// submitted any number of times.
    pub fn compile(self) -> Result<CompiledFrame<'a>> {
        CompiledFrame::new(self.lease, self.options)
    }

    /// Compiles, records and submits the frame. It waits only if too many frames are in flight.
    pub fn submit(self) -> Result<()> {
        self.compile()?.submit()
    }
}
