//! Passes that every renderer needs. Each returns its pass, or its result.

use super::{Frame, PassBuilder, Readback, Scoped, Storage};
use crate::memory::format_features;
use crate::{Bind, ClearValue, Filter};
use framewright::kind::Data;
use framewright::{Access, Aspects, DeclarePass, Image, Name, Part, Pass, Select, SelectImage, kind};
use vulkano::format::FormatFeatures;

impl<'a> Frame<'a> {
    /// Begins a transfer pass that is named for what it does to `resource`.
    #[track_caller]
    fn transfer_of(&mut self, verb: impl Name, resource: Part<kind::Any>) -> PassBuilder<'_, 'a> {
        let Storage { graph, payload, prefix, scratch, .. } = &mut *self.lease;
        scratch.clear();
        verb.append_to(scratch);
        if let Some(id) = graph.resolve(resource.resource) {
            scratch.extend([" ", graph.declared().resource_name(id).rsplit('/').next().unwrap_or_default()]);
        }
        PassBuilder::new(graph.transfer(Scoped(prefix, &*scratch)), payload)
    }

    /// Fills an image or a buffer, or a part of one, from the host. Texels are laid out as [`Readback`] gives them.
    ///
    /// An image takes exactly its bytes. A buffer may take fewer, and keeps the rest.
    #[track_caller]
    pub fn upload(&mut self, to: impl Select<Kind: Data>, bytes: impl AsRef<[u8]> + Send + 'a) -> Pass {
        let to = to.part().any();
        let is_whole = self.desc(to.resource).is_some_and(|desc| {
            desc.image().is_some()
                || to.selection.bytes.map_or(desc.bytes(), |[_, size]| size) == bytes.as_ref().len() as u64
        });
        let pass = self.transfer_of("upload", to).copy_dst(if is_whole { to.discard() } else { to });
        pass.run(move |pass| pass.copy(Bind::bytes(bytes.as_ref()), to))
    }

    /// Copies an image or a buffer, or a part of one, to the host without stalling the frame.
    #[track_caller]
    pub fn readback(&mut self, from: impl Select<Kind: Data>) -> Readback {
        let (from, readback) = (from.part().any(), Readback::new(self.lease.shared.context.clone()));
        let slot = readback.slot();
        self.transfer_of("read back", from).copy_src(from).side_effect().run(move |pass| pass.read_back(from, &slot));
        readback
    }

    /// Sets every texel of an image, or every word of a buffer, to `value`.
    #[track_caller]
    pub fn clear(&mut self, target: impl Select<Kind: Data>, value: impl Into<ClearValue>) -> Pass {
        let (target, value) = (target.part().any(), value.into());
        self.transfer_of("clear", target)
            .uses(Access::Clear, target.discard())
            .run(move |pass| pass.clear(target, value))
    }

    /// Copies between images and buffers, as [`Encoder::copy`](crate::Encoder::copy) does.
    #[track_caller]
    pub fn copy(&mut self, from: impl Select<Kind: Data>, to: impl Select<Kind: Data>) -> Pass {
        let (from, to) = (from.part().any(), to.part().any());
        let is_image = self.desc(to.resource).is_some_and(|desc| desc.image().is_some());
        let pass = self.transfer_of("copy to", to).copy_src(from).copy_dst(if is_image { to.discard() } else { to });
        pass.run(move |pass| pass.copy(from, to))
    }

    /// Scales one image onto another, converting its format.
    #[track_caller]
    pub fn blit(&mut self, from: impl SelectImage, to: impl SelectImage, filter: Filter) -> Pass {
        let (from, to) = (from.part(), to.part());
        let pass = self.transfer_of("blit to", to.any()).blit_src(from).blit_dst(to.discard());
        pass.run(move |pass| pass.blit(from, to, filter))
    }

    /// Makes each mip from the one before, with a pass for each. It filters linearly where the format allows.
    #[track_caller]
    pub fn generate_mips(&mut self, image: Image) {
        let desc = self.desc(image).and_then(|desc| desc.image().copied());
        let features = desc.and_then(|desc| format_features(&self.lease.shared.context, desc.format).ok());
        let is_linear = features
            .is_some_and(|features| features.intersects(FormatFeatures::SAMPLED_IMAGE_FILTER_LINEAR))
            && desc.is_some_and(|desc| desc.format.aspects() == Aspects::COLOR);
        // A stale handle gets one pass, which reports it.
        for mip in 1..desc.map_or(2, |desc| desc.mips.min(u32::BITS)) {
            let (from, to) = (image.mip(mip - 1), image.mip(mip));
            let filter = if is_linear { Filter::Linear } else { Filter::Nearest };
            let pass = self.transfer_of(format_args!("mip {mip} of"), to.any()).blit_src(from).blit_dst(to.discard());
            pass.run(move |pass| pass.blit(from, to, filter));
        }
    }
}
