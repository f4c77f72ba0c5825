//! Declaring one pass, and what it records.

use super::Payload;
use crate::{BoxError, ClearValue, Encoder, Result};
use framewright::{DeclarePass, Load, Pass, SelectImage};
use std::marker::PhantomData;

/// Declares the pass just begun: its uses through [`DeclarePass`], and then its work through [`run`](Self::run).
///
/// A pass with no callback records nothing, but its attachments are still cleared and resolved.
pub struct PassBuilder<'f, 'a> {
    builder: framewright::PassBuilder<'f>,
    payload: &'f mut Payload,
    first_use: usize,
    /// Invariant, so that no callback borrows for less than the frame's lifetime.
    borrows: PhantomData<fn(&'a ()) -> &'a ()>,
}

impl<'f> DeclarePass<'f> for PassBuilder<'f, '_> {
    #[inline]
    fn builder(&mut self) -> &mut framewright::PassBuilder<'f> {
        &mut self.builder
    }
}

impl<'f, 'a> PassBuilder<'f, 'a> {
    #[inline]
    pub(super) fn new(builder: framewright::PassBuilder<'f>, payload: &'f mut Payload) -> Self {
        Self { first_use: builder.graph().counts().2, builder, payload, borrows: PhantomData }
    }

    pub(crate) fn uses_so_far(&self) -> usize {
        self.builder.graph().counts().2 - self.first_use
    }

    /// The pass, for pinning later reads to what it writes.
    pub fn handle(&self) -> Pass {
        self.builder.handle()
    }

    /// Draws to a colour attachment that starts as `value`. With a plain [`Load::Clear`] it starts as zeros.
    #[track_caller]
    pub fn clear_color(self, image: impl SelectImage, value: impl Into<ClearValue>) -> Self {
        self.next_clears_to(value.into()).color(image, Load::Clear)
    }

    /// Draws to a depth attachment that starts as `value`. With a plain [`Load::Clear`] depth starts as 1, and stencil
    /// as 0.
    #[track_caller]
    pub fn clear_depth(self, image: impl SelectImage, value: impl Into<ClearValue>) -> Self {
        self.next_clears_to(value.into()).depth(image, Load::Clear)
    }

    fn next_clears_to(self, value: ClearValue) -> Self {
        self.payload.clear_values.set(self.builder.graph().counts().2, value);
        self
    }

    /// Sets the size of the viewport and of [`Encoder::extent`]. By default it is that of the attachments, or else of
    /// the first image that the pass writes.
    pub fn area(self, size: [u32; 2]) -> Self {
        self.payload.areas.set(self.handle().id().index(), size);
        self
    }

    /// Sets what the pass records. `record` lives in the frame's arena, and is dropped with the frame even if the pass
    /// is culled. It may be called on another thread, and must not submit or wait for frames.
    #[inline]
    pub fn run(self, mut record: impl FnMut(&mut Encoder<'_>) + Send + 'a) -> Pass {
        self.try_run(move |encoder| {
            record(encoder);
            Ok(())
        })
    }

    /// As [`run`](Self::run), for work that can fail. Then none of the frame is submitted.
    #[inline]
    pub fn try_run(self, record: impl FnMut(&mut Encoder<'_>) -> Result<(), BoxError> + Send + 'a) -> Pass {
        // SAFETY: the frame drops its payload's contents within `'a`.
        unsafe { self.payload.set_callback(self.handle().id(), record) };
        self.handle()
    }

    /// As [`run`](Self::run), for a heavy pass whose `parts` may be recorded on different threads. They run on the GPU
    /// in order, and each starts with nothing bound.
    pub fn run_split(self, parts: u32, record: impl Fn(&mut Encoder<'_>, u32) + Send + Sync + 'a) -> Pass {
        // SAFETY: the frame drops its payload's contents within `'a`.
        unsafe { self.payload.set_split_callback(self.handle().id(), parts, record) };
        self.handle()
    }
}
