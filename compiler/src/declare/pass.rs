//! Declaring what a pass uses.

use super::rows::{Detail, UseFlags, UseRow};
use crate::kind::{self, Data};
use crate::{
    Access, Graph, Load, Part, Pass, PassDecl, PassId, Queue, ResourceId, Select, SelectBuffer, SelectImage,
    ShaderStages, limits,
};

/// Declares the uses and options of the pass just begun, through [`DeclarePass`].
pub struct PassBuilder<'g> {
    pub(super) graph: &'g mut Graph,
    pub(super) pass: Pass,
}

impl PassBuilder<'_> {
    /// The pass, for pinning later reads to what it writes.
    #[inline]
    pub fn handle(&self) -> Pass {
        self.pass
    }

    /// The graph so far.
    #[inline]
    pub fn graph(&self) -> &Graph {
        self.graph
    }

    /// Adds any use. A resolve names the multisampled attachment that it is `from`.
    #[inline(always)]
    #[track_caller]
    pub fn add_use(&mut self, access: Access, part: Part<kind::Any>, from: Option<Part<kind::Any>>) {
        let (graph, pass) = (&mut *self.graph, Some(self.pass.id));

        // A closure would hide the caller's line.
        if !(graph.accepts(part.resource.stamp, pass)
            && match part.written_by {
                Some(writer) => graph.accepts(writer.stamp, pass),
                None => true,
            }
            && match from {
                Some(from) => graph.accepts(from.resource.stamp, pass),
                None => true,
            })
        {
            return;
        }
        let mut flags = UseFlags::empty();
        flags.set(UseFlags::PREVIOUS, part.previous);
        flags.set(UseFlags::UNORDERED, part.unordered);
        let load = if access == Access::Resolve { Load::Discard } else { part.load };
        let row = UseRow {
            resource: part.resource.id,
            pass: self.pass.id,
            detail: 0,
            access,
            load,
            stages: part.stages,
            flags,
        };
        if part.selection.is_whole() && part.written_by.is_none() && from.is_none() {
            return graph.add_row(|| row);
        }
        let resolve_from = from.map(|from| (from.resource.id, from.selection));
        let written_by = part.written_by.map(Pass::id);
        graph.add_detailed_row(row, &Detail { selection: part.selection, written_by, resolve_from });
    }

    /// Adds a use as another graph has it, but of `resource`, and with this graph's own `detail`.
    #[cfg(feature = "scene")]
    #[inline(always)]
    #[track_caller]
    pub(crate) fn copy_use(&mut self, row: &UseRow, resource: &crate::Resource, detail: Option<&Detail>) {
        if self.graph.accepts(resource.stamp, Some(self.pass.id)) {
            let row = || UseRow { resource: resource.id, pass: self.pass.id, ..*row };
            match detail {
                Some(detail) => self.graph.add_detailed_row(row(), detail),
                None => self.graph.add_row(row),
            }
        }
    }

    /// Gives the pass all of `decl`.
    #[cfg(feature = "scene")]
    pub(crate) fn set(&mut self, decl: &PassDecl) {
        self.graph.change_pass(self.pass.id, |own| *own = *decl);
    }
}

impl Graph {
    #[inline(always)]
    fn add_row(&mut self, row: impl FnOnce() -> UseRow) {
        if self.has_room_for_use() {
            let row = row();
            self.uses.push((row,));
            if row.access == Access::AccelRead {
                self.read_references(row.pass, row.resource, row.stages);
            }
        }
    }

    fn add_detailed_row(&mut self, row: UseRow, detail: &Detail) {
        if self.has_room(|graph| (&mut graph.details, &mut graph.world), limits::USES, "uses") {
            let row = UseRow { detail: self.details.len() as u32, flags: row.flags | UseFlags::DETAIL, ..row };
            self.details.push((*detail,));
            self.add_row(|| row);
        }
    }

    #[inline(always)]
    fn has_room_for_use(&mut self) -> bool {
        self.has_room(|graph| (&mut graph.uses, &mut graph.world), limits::USES, "uses")
    }

    /// Adds a read of each structure that the references of `structure` lead to, once.
    #[cold]
    fn read_references(&mut self, pass: PassId, structure: ResourceId, stages: ShaderStages) {
        let mark = self.uses.len() as u32;
        let read = UseRow { pass, access: Access::AccelRead, stages, flags: UseFlags::IMPLIED, ..UseRow::default() };
        self.unfollowed.push(structure);
        while let Some(resource) = self.unfollowed.pop() {
            let references = self.references_of(resource);
            if std::mem::replace(&mut references.reached_by, mark) != mark {
                let rows = references.rows.rows();
                self.unfollowed.extend(&self.references[rows]);
                if resource != structure && self.has_room_for_use() {
                    self.uses.push((UseRow { resource, ..read },));
                }
            }
        }
    }
}

impl<'g> DeclarePass<'g> for PassBuilder<'g> {
    #[inline]
    fn builder(&mut self) -> &mut Self {
        self
    }
}

#[inline]
fn change<'g, B: DeclarePass<'g>>(mut pass: B, change: impl FnOnce(&mut PassDecl)) -> B {
    let builder = pass.builder();
    builder.graph.change_pass(builder.pass.id, change);
    pass
}

macro_rules! plain_uses {
    ($($(#[$doc:meta])* $method:ident($resource:ty) => $access:ident;)*) => {$(
        $(#[$doc])*
        #[inline]
        #[track_caller]
        fn $method(self, resource: $resource) -> Self {
            self.uses(Access::$access, resource)
        }
    )*};
}

/// The methods that declare a pass. A backend's builder gets them all by wrapping a [`PassBuilder`].
///
/// A use sees what the passes declared before it left. A write keeps earlier contents wherever it does not write,
/// unless it is marked [`discard`](Select::discard).
pub trait DeclarePass<'g>: Sized {
    /// The builder that receives the declarations.
    fn builder(&mut self) -> &mut PassBuilder<'g>;

    /// Uses a resource in a way chosen at run time.
    #[inline(always)]
    #[track_caller]
    fn uses(mut self, access: Access, resource: impl Select) -> Self {
        self.builder().add_use(access, resource.part().any(), None);
        self
    }

    plain_uses! {
        /// Samples an image, or fetches its texels.
        sample(impl SelectImage) => Sampled;
        /// Reads a storage image or buffer.
        storage_read(impl Select<Kind: Data>) => StorageRead;
        /// Writes a storage image or buffer.
        storage_write(impl Select<Kind: Data>) => StorageWrite;
        /// Reads and writes a storage image or buffer.
        storage_read_write(impl Select<Kind: Data>) => StorageReadWrite;
        /// Reads a uniform buffer.
        uniform(impl SelectBuffer) => Uniform;
        /// Reads a vertex buffer.
        vertex(impl SelectBuffer) => Vertex;
        /// Reads an index buffer.
        index(impl SelectBuffer) => Index;
        /// Reads the arguments of an indirect command.
        indirect(impl SelectBuffer) => Indirect;
        /// Reads a shader binding table.
        shader_table(impl SelectBuffer) => ShaderTable;
        /// Copies from an image or a buffer.
        copy_src(impl Select<Kind: Data>) => CopySrc;
        /// Copies to an image or a buffer.
        copy_dst(impl Select<Kind: Data>) => CopyDst;
        /// Blits from an image.
        blit_src(impl SelectImage) => BlitSrc;
        /// Blits to an image.
        blit_dst(impl SelectImage) => BlitDst;
        /// Clears an image, or fills a buffer.
        clear(impl Select<Kind: Data>) => Clear;
        /// Tests depth or stencil without writing. The pass may sample the image too.
        depth_read(impl SelectImage) => DepthRead;
        /// Reads an image at the fragment's own pixel alone, so that the pass may merge with the writer.
        input(impl SelectImage) => Input;
        /// Takes the shading rate from an image.
        shading_rate(impl SelectImage) => ShadingRate;
        /// Reads the geometry or instances of a build.
        accel_input(impl SelectBuffer) => AccelInput;
        /// Uses the scratch buffer of a build.
        accel_scratch(impl SelectBuffer) => AccelScratch;
        /// Traces an acceleration structure, or reads it in a build.
        accel_read(impl Select<Kind = kind::AccelerationStructure>) => AccelRead;
        /// Builds an acceleration structure. A refit also declares `accel_read`.
        accel_build(impl Select<Kind = kind::AccelerationStructure>) => AccelBuild;
    }

    /// Draws to a colour attachment. A pass's colour attachments take locations 0, 1 and so on in this order.
    #[inline]
    #[track_caller]
    fn color(self, image: impl SelectImage, load: Load) -> Self {
        self.uses(Access::Color, Part { load, ..image.part() })
    }

    /// Tests and writes a depth or stencil attachment.
    #[inline]
    #[track_caller]
    fn depth(self, image: impl SelectImage, load: Load) -> Self {
        self.uses(Access::Depth, Part { load, ..image.part() })
    }

    /// Resolves `from`, a multisampled attachment of this pass, into `to`.
    #[track_caller]
    fn resolve(mut self, from: impl SelectImage, to: impl SelectImage) -> Self {
        self.builder().add_use(Access::Resolve, to.part().any(), Some(from.part().any()));
        self
    }

    /// Keeps the pass though nothing reads what it writes. Such passes keep their order among themselves.
    fn side_effect(self) -> Self {
        change(self, |pass| pass.side_effect = true)
    }

    /// Pins the pass to a queue. If the device lacks it, one that can do the work stands in.
    fn on_queue(self, queue: Queue) -> Self {
        change(self, |pass| pass.queue = Some(queue))
    }

    /// Gives the pass's GPU time when it runs alone.
    fn cost_us(self, cost_us: f32) -> Self {
        change(self, |pass| pass.cost_us = Some(cost_us))
    }

    /// Gives how much of the GPU the pass fills when it runs alone, from 0 to 1.
    fn share(self, share: f32) -> Self {
        change(self, |pass| pass.share = Some(share))
    }

    /// Draws these layers of the attachments at once (multiview). Bit 0 is each attachment's first layer.
    fn view_mask(self, view_mask: u32) -> Self {
        change(self, |pass| pass.view_mask = view_mask)
    }
}
