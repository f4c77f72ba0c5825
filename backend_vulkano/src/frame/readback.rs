//! Results on their way from the GPU to the host.

use crate::device::Context;
use crate::execute::Ticket;
use crate::memory::Staged;
use crate::{Error, Result};
use parking_lot::Mutex;
use std::sync::Arc;

/// Where the bytes will be and when, from the last time that their frame was submitted.
pub(crate) type ReadbackSlot = Mutex<Option<(Vec<Staged>, Ticket)>>;

/// The bytes of an image or a buffer, once the GPU has copied them.
///
/// Texels are tightly packed: mip after mip, each with all its layers; and all of depth before stencil.
pub struct Readback {
    context: Arc<Context>,
    slot: Arc<ReadbackSlot>,
}

impl Readback {
    pub(super) fn new(context: Arc<Context>) -> Self {
        Self { context, slot: Arc::default() }
    }

    pub(super) fn slot(&self) -> Arc<ReadbackSlot> {
        self.slot.clone()
    }

    /// The bytes, if they have arrived. It never waits.
    pub fn poll(&self) -> Result<Option<Vec<u8>>> {
        self.read(0)
    }

    /// Waits for the bytes. It is an error if their frame has not been submitted.
    pub fn wait(&self) -> Result<Vec<u8>> {
        self.read(u64::MAX)?.ok_or(Error::NotSubmitted)
    }

    fn read(&self, timeout_ns: u64) -> Result<Option<Vec<u8>>> {
        self.context.ensure_not_lost()?;
        let Some((pieces, ticket)) = self.slot.lock().clone() else { return Ok(None) };
        if !ticket.is_done(&self.context, timeout_ns)? {
            return Ok(None);
        }
        // SAFETY: the copy is done, and a barrier after it made the bytes visible to the host.
        Ok(Some(pieces.iter().map(|piece| unsafe { piece.read() }).collect::<Vec<_>>().concat()))
    }
}
