//! Textures whose mips arrive over several frames, as passes ask for them, and leave when memory is short.
//!
//! A thread of the [`Streamer`] reads texels and copies them on the transfer queue, apart from all frames. It fills a
//! new image, and hands that out only when it has seen the copies end. So no frame waits for an upload, a resident image
//! never changes, and a frame's plan does not depend on what is resident.
//!
//! ```
//! use framewright_vulkano::prelude::*;
//! use framewright_vulkano::streaming::{Budget, Streamer};
//!
//! let renderer = Gpu::headless()?.renderer()?;
//! let mut streamer = Streamer::new(&renderer, Budget { bytes_per_frame: 1024, resident_bytes: 1 << 20 })?;
//! let desc = ImageDesc::new(Format::R8_UNORM, [64, 64]).all_mips();
//! let rock = streamer.add("rock", desc, |_mip, _rows, texels| Ok(texels.fill(128)))?;
//! while rock.resident().is_none_or(|resident| resident.first_mip > 0) {
//!     let mut frame = renderer.begin_frame();
//!     // A real pass binds `&resident.view`, and lowers word `rock.index()` of `feedback` with an atomic minimum.
//!     streamer.declare(&mut frame, |frame, feedback| frame.clear(feedback, 0u32))?;
//!     frame.submit()?;
//! }
//! # Ok::<(), framewright_vulkano::Error>(())
//! ```

mod loader;
mod residency;
mod texture;
mod transfer;

pub use texture::{Resident, StreamedTexture};

use super::worker::Worker;
use crate::device::Context;
use crate::error::ensure;
use crate::memory::Unbound;
use crate::{BoxError, Error, Frame, Readback, Renderer, Result};
use framewright::{Aspects, Buffer, ImageDesc};
use loader::{Loader, Turn};
use parking_lot::Mutex;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use texture::{Chain, Slots, Texture};
use transfer::Transfer;

/// More frames than are ever in flight. The feedback of abandoned ones would pile up without end.
const MOST_AWAITED: usize = 64;

/// What all textures of a [`Streamer`] may take together, in bytes of tightly packed texels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Budget {
    /// What is read and uploaded for each frame. A large mip arrives in bands of rows.
    pub bytes_per_frame: u64,
    /// What is resident. An image that is being filled comes on top, and so does one that has been replaced, until the
    /// last frame that bound it is done.
    pub resident_bytes: u64,
}

/// Streams textures within a [`Budget`].
///
/// If not all that is asked for fits, mips that the latest feedback did not ask for leave first, the longest unseen
/// before others. Then all textures fall short by as few mips as will fit.
pub struct Streamer {
    context: Arc<Context>,
    budget: Budget,
    slots: Arc<Mutex<Slots>>,
    /// The feedback of declared frames, the oldest first.
    awaited: VecDeque<Readback>,
    /// What the loader has not been told yet.
    next: Turn,
    errors: Arc<Mutex<Vec<Error>>>,
    loader: Worker<Turn>,
}

impl Streamer {
    /// A streamer with no textures, which copies on [`Queues::streaming`](crate::Queues::streaming).
    pub fn new(renderer: &Renderer, budget: Budget) -> Result<Self> {
        let (context, errors) = (renderer.context().clone(), Arc::default());
        let mut loader = Loader::new(Transfer::new(&context)?, budget, Arc::clone(&errors));
        let loader = Worker::spawn("texture streaming", move |turn| {
            loader.take_turn(turn);
            Vec::new()
        })?;
        Ok(Self {
            context,
            budget,
            slots: Arc::default(),
            awaited: VecDeque::new(),
            next: Turn::default(),
            errors,
            loader,
        })
    }

    /// Adds a 2D colour texture. Its coarsest mip arrives unasked, and stays until the texture is dropped.
    ///
    /// `source` fills in some rows of a mip, tightly packed; in a compressed format they are rows of blocks. It runs on
    /// the streamer's thread, so it may read a disk. It is asked for a mip again whenever the resident mips change.
    pub fn add(
        &mut self,
        name: &str,
        desc: ImageDesc,
        source: impl Fn(u32, Range<u32>, &mut [u8]) -> Result<(), BoxError> + Send + Sync + 'static,
    ) -> Result<StreamedTexture> {
        let (chain, Budget { bytes_per_frame, resident_bytes }) = (Chain(desc), self.budget);
        let reserve = || {
            let is_plain = !desc.volume && desc.layers == 1 && desc.samples == 1;
            ensure!(is_plain && desc.format.aspects() == Aspects::COLOR, "it is not one 2D colour image");
            Unbound::new(&self.context, &chain.physical())?;
            let band = chain.row_bytes(0) * u64::from(transfer::least_rows(&self.context).min(chain.rows(0)));
            ensure!(band <= bytes_per_frame, "its least upload takes {band} bytes, and a frame has {bytes_per_frame}");
            Slots::reserve(&self.slots, chain.bytes_from(chain.last()), resident_bytes)
        };
        let slot = reserve().map_err(|error| cannot_stream(name, error))?;
        let texture = Arc::new(Texture::new(name, chain, Box::new(source), slot));
        self.next.added.push(Arc::downgrade(&texture));
        Ok(StreamedTexture(texture))
    }

    /// Declares the `passes` that use the textures, and the readback of their feedback, and lets one frame's bytes be
    /// uploaded. Call it once in a frame. It never waits: while earlier uploads go on, no more begin.
    ///
    /// The feedback has a `u32` for each texture, at its [`index`](StreamedTexture::index). Each starts as the greatest,
    /// for passes to lower to the finest mip that they would like, counted in the whole texture.
    #[track_caller]
    pub fn declare<'a, R>(
        &mut self,
        frame: &mut Frame<'a>,
        passes: impl FnOnce(&mut Frame<'a>, Buffer) -> R,
    ) -> Result<R> {
        // A power of two, so that a new texture seldom changes the plan.
        let words = self.slots.lock().count().next_power_of_two();
        let feedback = frame.buffer("streaming feedback", u64::from(words) * 4);
        frame.clear(feedback, u32::MAX);
        let result = passes(frame, feedback);
        self.take_feedback()?;
        self.awaited.push_back(frame.readback(feedback));
        if self.loader.pending() == 0 {
            self.loader.send([std::mem::take(&mut self.next)]);
        }
        Ok(result)
    }

    /// Keeps the latest feedback that has arrived, and forgets the frames before it.
    fn take_feedback(&mut self) -> Result<()> {
        let mut spent = (self.awaited.len() + 1).saturating_sub(MOST_AWAITED);
        for (row, readback) in self.awaited.iter().enumerate().rev() {
            if let Some(bytes) = readback.poll()? {
                (self.next.feedback, spent) = (Some(bytes), row + 1);
                break;
            }
        }
        self.awaited.drain(..spent);
        Ok(())
    }

    /// Waits for the uploads that have begun, for a picture that does not depend on timing.
    pub fn wait(&self) {
        self.loader.wait();
    }

    /// Why textures have stopped streaming since the last call. Each keeps the mips that it has.
    pub fn take_errors(&self) -> Vec<Error> {
        std::mem::take(&mut self.errors.lock())
    }
}

fn cannot_stream(name: &str, cause: impl std::fmt::Display) -> Error {
    Error::invalid(format_args!("`{name}` cannot be streamed: {cause}"))
}
