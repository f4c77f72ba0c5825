//! Uses as plain values that can be edited, for tools that generate or rewrite graphs.

use crate::{
    Access, Format, Graph, Handle, Load, Name, Part, Pass, PassDecl, PassId, Range, ResourceId, Selection,
    ShaderStages, Span,
};
use std::marker::PhantomData;

/// A use that is not yet declared. [`Graph::pass_from_draft`] takes it. The fields mean what those of a
/// [`Use`](crate::Use) do.
#[derive(Clone, Copy, Debug)]
pub struct DraftUse {
    /// The resource's position in the order of declaration.
    pub resource: usize,
    /// How it is used.
    pub access: Access,
    /// The part used.
    pub range: Range,
    /// What a write does with earlier contents.
    pub load: Load,
    /// Whether the layers are viewed as cubes.
    pub cube: bool,
    /// A compatible format to view an image as.
    pub format: Option<Format>,
    /// The shader stages.
    pub stages: ShaderStages,
    /// Whether it reads what the last frame left.
    pub previous: bool,
    /// Whether it may race with other unordered uses.
    pub unordered: bool,
    /// The pass whose contents this read is pinned to.
    pub written_by: Option<PassId>,
    /// Which use of the same pass a resolve is from.
    pub from: Option<usize>,
}

impl DraftUse {
    /// A use with no options.
    pub fn new(resource: usize, access: Access, range: Range) -> Self {
        let (load, cube, format, stages, previous, unordered, written_by, from) = Default::default();
        Self { resource, access, range, load, cube, format, stages, previous, unordered, written_by, from }
    }

    /// Whether both may touch the same memory.
    pub fn overlaps(&self, other: &Self) -> bool {
        (self.resource, self.previous) == (other.resource, other.previous)
            && self.range.intersection(other.range).is_some()
    }

    /// It names only what differs from the `whole` resource.
    fn selection(&self, whole: Range) -> Selection {
        let mut selection = Selection { cube: self.cube, format: self.format, ..Selection::default() };
        match (self.range, whole) {
            (Range::Image(part), Range::Image(whole)) => {
                let narrowed = |part: Span, whole| (part != whole).then(|| [part.start, part.len() as u32]);
                selection.mips = narrowed(part.mips, whole.mips);
                selection.layers = narrowed(part.layers, whole.layers);
                selection.aspect = (part.aspects != whole.aspects).then_some(part.aspects);
            }
            (Range::Bytes { start, end }, _) if self.range != whole => selection.bytes = Some([start, end - start]),
            _ => {}
        }
        selection
    }
}

impl Graph {
    /// Declares a whole pass.
    ///
    /// # Panics
    /// If a use names a resource, an earlier pass or another use that there is not.
    #[track_caller]
    pub fn pass_from_draft(&mut self, name: impl Name, decl: &PassDecl, uses: &[DraftUse]) -> Pass {
        let declared = self.declared();
        // After a mistake nothing is declared, so that later positions mean nothing.
        let uses = if declared.mistake().is_some() { &[] } else { uses };
        let part = |one: &DraftUse| {
            assert!(one.written_by.is_none_or(|id| id.index() < declared.passes().len()), "there is no such pass");
            Part {
                resource: Handle { id: ResourceId(one.resource as u32), stamp: self.stamp, kind: PhantomData },
                selection: one.selection(declared.resources()[one.resource].desc.whole()),
                load: one.load,
                stages: one.stages,
                previous: one.previous,
                unordered: one.unordered,
                written_by: one.written_by.map(|id| Pass { id, stamp: self.stamp }),
            }
        };
        let parts: Vec<_> =
            uses.iter().map(|one| (one.access, part(one), one.from.map(|nth| part(&uses[nth])))).collect();
        drop(declared);
        let mut builder = self.pass(name, decl.kind);
        for (access, part, from) in parts {
            builder.add_use(access, part, from);
        }
        let pass = builder.handle();
        self.change_pass(pass.id, |declared| *declared = *decl);
        pass
    }
}
