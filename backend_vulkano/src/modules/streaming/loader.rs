//! The streamer's thread. In each turn it takes in feedback, uploads one frame's bytes, and hands out what is complete.

use super::residency::{self, Demand};
use super::texture::{Resident, Texture};
use super::transfer::{Filling, Transfer};
use super::{Budget, cannot_stream};
use crate::modules::worker::guarded;
use crate::{BoxError, Error};
use parking_lot::Mutex;
use std::collections::VecDeque;
use std::sync::{Arc, Weak};

/// What has happened since the turn before.
#[derive(Default)]
pub(super) struct Turn {
    pub added: Vec<Weak<Texture>>,
    pub feedback: Option<Vec<u8>>,
}

/// An image that will replace a texture's resident one.
struct Upload {
    row: usize,
    first_mip: u32,
    /// None until its first rows are due.
    filling: Option<Filling>,
}

pub(super) struct Loader {
    transfer: Transfer,
    budget: Budget,
    errors: Arc<Mutex<Vec<Error>>>,
    /// Each with its word in the feedback. Its rows are those of `demands`, and move only while nothing is uploaded.
    textures: Vec<(Weak<Texture>, u32)>,
    demands: Vec<Demand>,
    uploads: VecDeque<Upload>,
    feedbacks: u64,
}

impl Loader {
    pub fn new(transfer: Transfer, budget: Budget, errors: Arc<Mutex<Vec<Error>>>) -> Self {
        let (textures, demands, uploads) = Default::default();
        Self { transfer, budget, errors, textures, demands, uploads, feedbacks: 0 }
    }

    pub fn take_turn(&mut self, Turn { added, feedback }: Turn) {
        // This comes first: an added texture may have the word of one that the feedback still speaks of.
        if let Some(feedback) = feedback {
            self.hear(feedback.as_chunks().0);
        }
        for texture in added.iter().filter_map(Weak::upgrade) {
            let chain = texture.chain;
            self.textures.push((Arc::downgrade(&texture), texture.slot.index));
            self.demands.push(Demand { chain, resident: chain.0.mips, wanted: chain.last(), seen: 0, is_stuck: false });
        }
        if self.uploads.is_empty() {
            let all = self.textures.drain(..).zip(self.demands.drain(..));
            (self.textures, self.demands) = all.filter(|((texture, _), _)| texture.strong_count() > 0).unzip();
            let images = residency::plan(&self.demands, self.budget).into_iter();
            self.uploads.extend(images.map(|(row, first_mip)| Upload { row, first_mip, filling: None }));
        }
        self.upload();
    }

    fn hear(&mut self, feedback: &[[u8; 4]]) {
        self.feedbacks += 1;
        for (demand, &(_, index)) in self.demands.iter_mut().zip(&self.textures) {
            let asked = feedback.get(index as usize).map_or(u32::MAX, |&word| u32::from_ne_bytes(word));
            demand.wanted = asked.min(demand.chain.last());
            if asked != u32::MAX {
                demand.seen = self.feedbacks;
            }
        }
    }

    fn upload(&mut self) {
        let (mut allowance, mut touched) = (self.budget.bytes_per_frame, Vec::new());
        while let Some(mut upload) = self.uploads.pop_front() {
            let Some(texture) = self.textures[upload.row].0.upgrade() else { continue };
            match self.stage(&texture, &mut upload, &mut allowance) {
                Ok(is_whole) => {
                    touched.push((texture, upload));
                    if !is_whole {
                        break;
                    }
                }
                Err(cause) => self.give_up(&texture, upload.row, cause),
            }
        }
        let copied = self.transfer.copy();
        for (texture, upload) in touched {
            match (&copied, upload.filling.as_ref().and_then(Filling::whole)) {
                (Ok(()), Some(view)) => {
                    // The old image is freed outside the lock, which frames take.
                    let _old = texture.resident.lock().replace(Resident { view, first_mip: upload.first_mip });
                    self.demands[upload.row].resident = upload.first_mip;
                }
                (Ok(()), None) => self.uploads.push_front(upload),
                (Err(error), _) => self.give_up(&texture, upload.row, error.to_string().into()),
            }
        }
    }

    /// Stages as much of an upload as is allowed, and says whether that was the rest of it.
    fn stage(&mut self, texture: &Texture, upload: &mut Upload, allowance: &mut u64) -> Result<bool, BoxError> {
        let first_mip = upload.first_mip;
        let filling = match &mut upload.filling {
            Some(filling) => filling,
            none => none.insert(self.transfer.begin(&texture.name, texture.chain.starting_at(first_mip))?),
        };
        self.transfer.stage(filling, allowance, |mip, rows, texels| {
            let read = guarded(|| (texture.source)(first_mip + mip, rows, texels));
            read.map_err(|cause| format!("its source failed at mip {}: {cause}", first_mip + mip).into())
        })?;
        Ok(filling.whole().is_some())
    }

    /// Later uploads go too, since they may count on the room that this one would have made.
    fn give_up(&mut self, texture: &Texture, row: usize, cause: BoxError) {
        self.errors.lock().push(cannot_stream(&texture.name, cause));
        self.demands[row].is_stuck = true;
        self.uploads.clear();
    }
}
