//! The pass encoder: what a callback records with.

mod bind;
mod clear;
mod copy;
mod descriptors;
mod draw;
mod probe;
mod raw;
mod resolve;
mod state;

pub use bind::{Bind, Bindings, Nth};
pub use clear::ClearValue;
pub(crate) use copy::regions;
pub use raw::RawImage;
pub use state::Binds;
pub(crate) use state::State;

use crate::execute::{Recorder, Run};
use crate::pipeline::Target;
use crate::{Error, Result};
use ash::vk;
use framewright::{Declared, PassId, PassKind, Queue};
use std::cell::OnceCell;
use vulkano::VulkanObject;
use vulkano::command_buffer::RecordingCommandBuffer;

/// Records one pass. It reaches what the pass declared, and the engine's own read-only assets.
///
/// Recording never fails on the spot. After a mistake the encoder records nothing more, and submitting the frame
/// returns the mistake. All that it is given stays alive until the GPU is done.
pub struct Encoder<'r> {
    pub(crate) run: &'r Run<'r>,
    pub(crate) declared: &'r Declared<'r>,
    pub(crate) recorder: &'r mut Recorder,
    pub(crate) handle: vk::CommandBuffer,
    pub(crate) queue: Queue,
    commands: &'r mut RecordingCommandBuffer,
    pass: PassId,
    target: &'r Target,
    mistake: OnceCell<Error>,
}

impl<'r> Encoder<'r> {
    pub(crate) fn new(
        run: &'r Run<'r>,
        declared: &'r Declared<'r>,
        recorder: &'r mut Recorder,
        commands: &'r mut RecordingCommandBuffer,
        queue: Queue,
    ) -> Self {
        recorder.state.forget();
        let (handle, target) = (commands.handle(), &run.program.targets[0]);
        Self { run, declared, recorder, handle, queue, commands, pass: PassId(0), target, mistake: OnceCell::new() }
    }

    /// Starts on a pass, or on a part of one, with nothing bound.
    #[inline]
    pub(crate) fn begin_pass(&mut self, pass: PassId, target: &'r Target) {
        (self.pass, self.target) = (pass, target);
        self.recorder.state.begin_pass();
    }

    #[inline]
    pub(crate) fn end_pass(&mut self) -> Result<()> {
        if self.mistake.get().is_none() { Ok(()) } else { self.mistake.take().map_or(Ok(()), Err) }
    }

    /// The pass.
    pub fn id(&self) -> PassId {
        self.pass
    }

    /// The pass's name.
    pub fn name(&self) -> &str {
        self.declared.pass_name(self.pass)
    }

    /// The queue that the pass runs on.
    pub fn queue(&self) -> Queue {
        self.queue
    }

    /// The pass's area: the part of its attachments that is in use, or else of the first image that it writes.
    pub fn extent(&self) -> [u32; 2] {
        self.run.extent_of_pass(self.declared, self.pass)
    }

    /// The part of a declared image that is in use, in the first mip that is named.
    pub fn extent_of<'b>(&self, image: impl Into<Bind<'b>>) -> [u32; 3] {
        self.noting(self.any_image(image.into()).map(|image| image.extent(self.run, 0))).unwrap_or([1; 3])
    }

    /// What to multiply coordinates by so that 0 to 1 spans the part of a declared image that is in use.
    pub fn uv_scale<'b>(&self, image: impl Into<Bind<'b>>) -> [f32; 2] {
        let scale = self.any_image(image.into()).map(|image| {
            let (used, whole) = (image.extent(self.run, 0), image.desc.mip_size(image.range.mips.start));
            [0, 1].map(|i| used[i] as f32 / whole[i] as f32)
        });
        self.noting(scale).unwrap_or([1.0; 2])
    }

    /// Whether a history holds what the frame just before wrote, or a persistent resource what any frame wrote. It
    /// does not after a resize or a reset, and a history does not after a frame that skipped it or failed.
    pub fn has_history<'b>(&self, resource: impl Into<Bind<'b>>) -> bool {
        let id = self.noting(self.resource_of(resource.into()));
        id.is_some_and(|id| self.run.has_history.get(id.index()).is_some_and(|&has| has))
    }

    fn kind(&self) -> PassKind {
        self.declared.pass(self.pass).kind
    }

    #[inline]
    fn vk(&self) -> &'r ash::Device {
        &self.run.context.vk
    }

    fn in_this_pass(&self, error: Error) -> Error {
        error.in_pass(|| self.declared.named_pass(self.pass))
    }

    /// Keeps the first mistake.
    #[inline]
    fn noting<T>(&self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.mistake.get_or_init(|| self.in_this_pass(error))).ok()
    }

    /// Runs one command, unless there has been a mistake.
    #[inline]
    pub(crate) fn attempt(&mut self, command: impl FnOnce(&mut Self) -> Result<()>) -> &mut Self {
        if self.mistake.get().is_none() {
            let result = command(self);
            self.noting(result);
        }
        self
    }
}
