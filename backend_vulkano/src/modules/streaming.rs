//! A texture whose mips arrive over several frames, on the transfer queue and within a budget, as passes ask for them.
//!
//! Passes sample only the mips that earlier frames completed, so none waits for its own frame's upload. The image has
//! memory for all of its mips from the start, and none is evicted.
//!
//! ```
//! use framewright_vulkano::prelude::*;
//! use framewright_vulkano::streaming::StreamedTexture;
//!
//! let renderer = Gpu::headless()?.renderer()?;
//! let desc = ImageDesc::new(Format::R8_UNORM, [64, 64]).all_mips();
//! let mut rock = StreamedTexture::new(&renderer, "rock", desc, 1024, |_mip, _rows, texels| texels.fill(128))?;
//! while rock.first_resident_mip() > 0 {
//!     let mut frame = renderer.begin_frame();
//!     // A real pass samples `stream.resident`, and lowers `stream.feedback` with an atomic minimum.
//!     rock.declare(&mut frame, |frame, stream| frame.upload(stream.feedback, 0u32.to_ne_bytes()))?;
//!     frame.submit()?;
//! }
//! # Ok::<(), framewright_vulkano::Error>(())
//! ```

use crate::error::ensure;
use crate::{ClearValue, External, Frame, Readback, Renderer, Result};
use framewright::{Access, AccessSet, Aspects, Buffer, DeclarePass, Image, ImageDesc, Part, Queue, SelectImage, kind};
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

type Source = dyn Fn(u32, Range<u32>, &mut [u8]) + Send + Sync;

/// A streamed texture in one frame.
#[derive(Clone, Copy, Debug)]
pub struct Stream {
    /// The mips that can be sampled.
    pub resident: Part<kind::Image>,
    /// The first of them, which is mip 0 to a shader.
    pub first_mip: u32,
    /// One `u32`, at first the greatest, for passes to lower to the finest mip that they would like.
    pub feedback: Buffer,
}

/// How far the texels have come: all mips from `mip` on, and some rows of blocks of the next finer one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Progress {
    mip: u32,
    rows: u32,
}

/// A declared frame whose feedback has not arrived.
struct Pending {
    feedback: Readback,
    uploads: Range<Progress>,
}

/// A 2D texture that is filled from its coarsest mip to the finest that is asked for.
pub struct StreamedTexture {
    image: External,
    desc: ImageDesc,
    budget: u64,
    source: Arc<Source>,
    /// The finest mip that the latest feedback asked for.
    wanted: u32,
    /// With the uploads of the frames that are known to have run.
    arrived: Progress,
    pending: VecDeque<Pending>,
}

impl StreamedTexture {
    /// Makes the texture and uploads its coarsest mip. Frames then upload at most `budget` bytes of it each.
    ///
    /// `source` fills in some rows of a mip, tightly packed; in a compressed format they are rows of blocks. It is called
    /// while a frame is recorded, so it should copy from memory, not read a disk.
    #[track_caller]
    pub fn new(
        renderer: &Renderer,
        name: &str,
        desc: ImageDesc,
        budget: u64,
        source: impl Fn(u32, Range<u32>, &mut [u8]) + Send + Sync + 'static,
    ) -> Result<Self> {
        let is_plain = !desc.volume && desc.layers == 1 && desc.samples == 1 && desc.format.aspects() == Aspects::COLOR;
        ensure!(is_plain, "`{name}` cannot be streamed: it is not one 2D colour image");
        let image = renderer.create(name, desc, AccessSet::of(&[Access::Sampled]))?;
        let (last, source) = (desc.mips - 1, Arc::new(source));
        let arrived = Progress { mip: last, rows: 0 };
        let texture = Self { image, desc, budget, source, wanted: last, arrived, pending: VecDeque::new() };
        let (row_bytes, _) = texture.rows_of(0);
        ensure!(row_bytes <= budget, "a row of `{name}` takes {row_bytes} bytes, more than its budget of {budget}");
        let mut frame = renderer.begin_graph();
        let image = frame.import(&texture.image);
        texture.upload(&mut frame, image, last, 0..texture.rows_of(last).1);
        frame.submit().map(|()| texture)
    }

    /// The finest mip that the next frame can sample, or a coarser one.
    pub fn first_resident_mip(&self) -> u32 {
        self.arrived.mip
    }

    /// Declares this frame's uploads, then the `passes` that use the texture, then the readback of their feedback.
    /// Frames must be submitted in the order in which they are declared; what an abandoned one held is sent again.
    pub fn declare<'a, R>(
        &mut self,
        frame: &mut Frame<'a>,
        passes: impl FnOnce(&mut Frame<'a>, Stream) -> R,
    ) -> Result<R> {
        self.take_feedback()?;
        let image = frame.import(&self.image);
        let start = self.pending.back().map_or(self.arrived, |last| last.uploads.end);
        let (mut end, mut budget) = (start, self.budget);
        while end.mip > self.wanted {
            let mip = end.mip - 1;
            let (row_bytes, all_rows) = self.rows_of(mip);
            let rows = (budget / row_bytes).min((all_rows - end.rows).into()) as u32;
            if rows == 0 {
                break;
            }
            self.upload(frame, image, mip, end.rows..end.rows + rows);
            budget -= u64::from(rows) * row_bytes;
            end.rows += rows;
            if end.rows == all_rows {
                end = Progress { mip, rows: 0 };
            }
        }
        let feedback = frame.buffer(format_args!("{} feedback", self.image.cell.name), 4);
        frame.clear(feedback, ClearValue::Uint([u32::MAX; 4]));
        let first_mip = self.first_resident_mip();
        let result =
            passes(frame, Stream { resident: image.mips(first_mip, self.desc.mips - first_mip), first_mip, feedback });
        self.pending.push_back(Pending { feedback: frame.readback(feedback), uploads: start..end });
        Ok(result)
    }

    /// Takes in the frames that have ended. Earlier ones that have not were abandoned, and all after their uploads is
    /// sent again.
    fn take_feedback(&mut self) -> Result<()> {
        let has_ended = |pending: &Pending| !matches!(pending.feedback.poll(), Ok(None));
        let ended = self.pending.iter().rposition(has_ended).map_or(0, |last| last + 1);
        let mut has_gap = false;
        for Pending { feedback, uploads } in self.pending.drain(..ended) {
            let Some(bytes) = feedback.poll()? else { continue };
            self.wanted = bytemuck::pod_read_unaligned(&bytes);
            has_gap |= uploads.start != self.arrived;
            if !has_gap {
                self.arrived = uploads.end;
            }
        }
        if has_gap {
            self.pending.clear();
        }
        Ok(())
    }

    /// The bytes in a row of blocks of a mip, and its rows.
    fn rows_of(&self, mip: u32) -> (u64, u32) {
        let (size, block) = (self.desc.mip_size(mip), self.desc.format.block_extent());
        (u64::from(size[0].div_ceil(block[0])) * u64::from(self.desc.format.block_bytes()), size[1].div_ceil(block[1]))
    }

    fn upload(&self, frame: &mut Frame<'_>, image: Image, mip: u32, rows: Range<u32>) {
        let (source, len) = (self.source.clone(), self.rows_of(mip).0 as usize * rows.len());
        let pass = frame.transfer(format_args!("stream mip {mip} of {}", self.image.cell.name));
        pass.on_queue(Queue::Transfer).copy_dst(image.mip(mip)).run(move |pass| {
            let mut texels = vec![0; len];
            source(mip, rows.clone(), &mut texels);
            pass.upload_rows(&texels, image.mip(mip), rows.clone());
        });
    }
}
