//! A transfer pass, made of transfer commands alone so that it runs on any queue that its uses allow.
//!
//! A source is copied or blitted to a target that fits it, or else to a witness. Targets left over receive noise.

use super::{Author, Command, Piece};
use crate::replay::contents::{by_aspect, by_mip};
use crate::replay::shader::Scalar;
use framewright::{
    Access, Aspects, Desc, DraftUse, Format, FormatKind, ImageDesc, Import, Ownership, Range, Subresources,
};

impl Author<'_> {
    pub(super) fn transfer(&mut self) {
        let cleared = self.uses_as(Access::Clear);
        for (read, write) in [(Access::CopySrc, Access::CopyDst), (Access::BlitSrc, Access::BlitDst)] {
            let mut targets = self.uses_as(write);
            for (nth, source) in self.uses_as(read) {
                let Some(from) = self.known_piece(nth) else { continue };
                let source = DraftUse { range: from.range, ..source };
                let to = match targets.iter().position(|(_, target)| self.fits(&source, target)) {
                    Some(row) => whole(targets.remove(row)),
                    None if self.pass().is_live => self.counterpart(&source, Ownership::Persistent, write),
                    None => continue,
                };
                self.transfer_between(from, to, write);
            }
            targets.into_iter().for_each(|target| self.fill(target));
        }
        cleared.into_iter().for_each(|target| self.clear(target));
    }

    fn transfer_between(&mut self, from: Piece, to: Piece, write: Access) {
        self.commands.push(if write == Access::BlitDst {
            Command::Blit { from, to }
        } else {
            Command::Copy { from, to }
        });
    }

    /// The description of a resource that is just the part used.
    fn shape(&self, one: &DraftUse) -> Desc {
        match (self.draft.desc(one.resource), one.range) {
            (Desc::Image(image), Range::Image(Subresources { mips, layers, .. })) => {
                let (size, mips, layers) = (image.mip_size(mips.start), mips.len() as u32, layers.len() as u32);
                Desc::Image(ImageDesc { size, mips, layers, ..*image })
            }
            (desc, range) => Desc::Buffer(desc.bytes_of(range)),
        }
    }

    fn fits(&self, source: &DraftUse, target: &DraftUse) -> bool {
        let aspects = |one: &DraftUse| one.range.image().map(|part| part.aspects);
        let alike = match (self.shape(source), self.shape(target)) {
            (Desc::Image(from), Desc::Image(to)) if source.access == Access::BlitSrc => {
                let class = |format: Format| match format.aspects() {
                    Aspects::COLOR => Ok(Scalar::of(format, Aspects::COLOR)),
                    _ => Err(format),
                };
                (from.mips, from.layers, from.volume, class(from.format))
                    == (to.mips, to.layers, to.volume, class(to.format))
            }
            (from, to) => from == to,
        };
        let stays_tame = self.contents.is_tame(source.resource) || !self.contents.is_tame(target.resource);
        alike && stays_tame && aspects(source) == aspects(target)
    }

    /// A new resource that `one` can be copied or blitted to or from.
    fn counterpart(&mut self, one: &DraftUse, ownership: Ownership, access: Access) -> Piece {
        let mut desc = self.shape(one);
        if let (Desc::Image(image), Access::BlitDst) = (&mut desc, access)
            && image.format.kind() == FormatKind::Encoded
        {
            image.format = Format::R8G8B8A8_UNORM;
        }
        let mut piece = self.add_private(desc, ownership, access);
        if let (Range::Image(part), Range::Image(like)) = (&mut piece.range, one.range) {
            part.aspects = like.aspects;
            self.draft.passes[self.row].uses[piece.nth].range = piece.range;
        }
        piece
    }

    fn fill(&mut self, (nth, target): (usize, DraftUse)) {
        let (desc, to) = (*self.draft.desc(target.resource), whole((nth, target)));
        if target.access == Access::BlitDst {
            let ownership = Ownership::Import(Import::new(Access::BlitSrc).concurrent());
            let from = self.counterpart(&target, ownership, Access::BlitSrc);
            self.transfer_between(from, to, Access::BlitDst);
        } else if desc.image().is_some_and(|image| image.samples > 1) {
            let pass = &mut self.draft.passes[self.row];
            self.stand_ins.note("a clear for a copy to a multisampled image that has no source", &pass.name);
            (pass.uses[nth].access, pass.decl.queue) = (Access::Clear, None);
            self.clear((nth, target));
        } else {
            let step = 4 * desc.image().map_or(1, |image| image.format.block_bytes().into());
            let tame = self.contents.is_tame(target.resource);
            // Packed together, small mips would start at offsets that a transfer queue cannot copy from.
            let ranges = match target.range {
                Range::Image(part) => by_aspect(part).flat_map(by_mip).map(Range::Image).collect(),
                bytes => vec![bytes],
            };
            let upload = |range| Command::Upload { to: Piece { nth, range }, bytes: desc.bytes_of(range), step, tame };
            self.commands.extend(ranges.into_iter().map(upload));
        }
    }

    fn clear(&mut self, target: (usize, DraftUse)) {
        let kind = self.draft.desc(target.1.resource).image().map(|image| image.format.kind());
        self.commands.push(Command::Clear { to: whole(target), kind });
    }
}

fn whole((nth, one): (usize, DraftUse)) -> Piece {
    Piece { nth, range: one.range }
}
