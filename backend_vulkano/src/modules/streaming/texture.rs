//! One streamed texture: its shape, its place in the feedback, and what is resident of it.

use crate::error::ensure;
use crate::{BoxError, Result};
use framewright::{Access, AccessSet, Desc, ImageDesc, Physical, Sharing};
use parking_lot::Mutex;
use std::ops::Range;
use std::sync::Arc;
use vulkano::image::view::ImageView;

type Source = dyn Fn(u32, Range<u32>, &mut [u8]) -> Result<(), BoxError> + Send + Sync;

/// The mips of a texture that can be sampled. They never change, and stay for as long as this does.
#[derive(Clone, Debug)]
pub struct Resident {
    /// A read-only asset: any pass may bind it without declaring it, and a [table](crate::bindless) may hold it.
    pub view: Arc<ImageView>,
    /// The mip of the whole texture that is mip 0 of the view.
    pub first_mip: u32,
}

/// A texture of a [`Streamer`](super::Streamer). Dropping its last clone gives its memory and its index back.
#[derive(Clone)]
pub struct StreamedTexture(pub(super) Arc<Texture>);

impl StreamedTexture {
    /// Its word in the feedback buffer.
    pub fn index(&self) -> u32 {
        self.0.slot.index
    }

    /// What can be sampled now: nothing until the coarsest mip has arrived.
    pub fn resident(&self) -> Option<Resident> {
        self.0.resident.lock().clone()
    }
}

pub(super) struct Texture {
    pub name: Box<str>,
    pub chain: Chain,
    pub source: Box<Source>,
    pub slot: Slot,
    pub resident: Mutex<Option<Resident>>,
}

impl Texture {
    pub fn new(name: &str, chain: Chain, source: Box<Source>, slot: Slot) -> Self {
        Self { name: name.into(), chain, source, slot, resident: Mutex::default() }
    }
}

/// The mips of a 2D image. Its rows are rows of blocks.
#[derive(Clone, Copy)]
pub(super) struct Chain(pub ImageDesc);

impl Chain {
    pub fn last(self) -> u32 {
        self.0.mips - 1
    }

    pub fn rows(self, mip: u32) -> u32 {
        self.0.mip_size(mip)[1].div_ceil(self.0.format.block_extent()[1])
    }

    pub fn row_bytes(self, mip: u32) -> u64 {
        let blocks = self.0.mip_size(mip)[0].div_ceil(self.0.format.block_extent()[0]);
        u64::from(blocks) * u64::from(self.0.format.block_bytes())
    }

    /// The bytes of `mip` and all coarser ones.
    pub fn bytes_from(self, mip: u32) -> u64 {
        (mip..self.0.mips).map(|mip| self.row_bytes(mip) * u64::from(self.rows(mip))).sum()
    }

    /// `mip` and all coarser ones.
    pub fn starting_at(self, mip: u32) -> Self {
        Self(ImageDesc { size: self.0.mip_size(mip), mips: self.0.mips - mip, ..self.0 })
    }

    /// An image of it that all queues share, so that it never changes its owner.
    pub fn physical(self) -> Physical {
        let usage = AccessSet::of(&[Access::Sampled, Access::CopyDst]);
        Physical { desc: Desc::Image(self.0), usage, sharing: Sharing::Lasting, ..Physical::default() }
    }
}

/// The indices that are taken, and the bytes that are promised to coarsest mips.
#[derive(Default)]
pub(super) struct Slots {
    count: u32,
    free: Vec<u32>,
    bytes: u64,
}

/// One texture's share of the [`Slots`].
pub(super) struct Slot {
    pub index: u32,
    bytes: u64,
    slots: Arc<Mutex<Slots>>,
}

impl Slots {
    /// One more than the highest index that has been given out.
    pub fn count(&self) -> u32 {
        self.count
    }

    pub fn reserve(slots: &Arc<Mutex<Self>>, bytes: u64, budget: u64) -> Result<Slot> {
        let mut all = slots.lock();
        let left = budget - all.bytes;
        ensure!(bytes <= left, "its coarsest mip takes {bytes} bytes, and those of other textures leave {left}");
        let index = all.free.pop().unwrap_or(all.count);
        (all.count, all.bytes) = (all.count.max(index + 1), all.bytes + bytes);
        Ok(Slot { index, bytes, slots: slots.clone() })
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let mut all = self.slots.lock();
        all.free.push(self.index);
        all.bytes -= self.bytes;
    }
}
