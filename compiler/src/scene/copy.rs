//! Declares a scene again: into a graph, or into anything that wraps one.

use super::Scene;
use crate::declare::rows::{Detail, UseFlags, UseRow};
use crate::{
    Access, DeclarePass, Declared, Graph, Part, Pass, PassBuilder, PassDecl, PassId, Resource, ResourceDecl,
    ResourceId, Select, Span, UseId, kind,
};

/// What a scene can be declared into: a [`Graph`], or a backend's frame that also binds imports and callbacks.
///
/// It is given all resources, then their references, then all passes.
pub trait Target {
    /// Declares the scene's resource `id`.
    fn resource(&mut self, id: ResourceId, name: &str, decl: &ResourceDecl) -> Resource;

    /// As [`Graph::set_references`].
    fn set_references(&mut self, structure: Resource, referenced: impl Iterator<Item = Resource>);

    /// Begins the pass, and hands its builder to [`PassToCopy::declare`].
    fn pass(&mut self, pass: PassToCopy<'_>) -> Pass;

    /// As [`Graph::cite_line`].
    fn cite_line(&mut self, line: Option<u32>);
}

impl Target for Graph {
    #[inline(always)]
    fn resource(&mut self, _: ResourceId, name: &str, decl: &ResourceDecl) -> Resource {
        self.resource(name, decl.desc, decl.ownership, decl.usage)
    }

    fn set_references(&mut self, structure: Resource, referenced: impl Iterator<Item = Resource>) {
        self.set_references(structure, referenced);
    }

    #[inline(always)]
    fn pass(&mut self, pass: PassToCopy<'_>) -> Pass {
        pass.declare(&mut self.pass(pass.name, pass.decl.kind))
    }

    #[inline]
    fn cite_line(&mut self, line: Option<u32>) {
        self.cite_line(line);
    }
}

/// The target's handles for a scene's resources and passes. Keep it, and declaring again allocates nothing.
#[derive(Debug, Default)]
pub struct Handles {
    /// Indexed by the scene's [`ResourceId`].
    pub resources: Vec<Resource>,
    /// Indexed by the scene's [`PassId`].
    pub passes: Vec<Pass>,
}

/// One pass of a scene, on its way into a [`Target`].
#[derive(Clone, Copy)]
pub struct PassToCopy<'s> {
    /// Its id in the scene.
    pub id: PassId,
    /// Its name.
    pub name: &'s str,
    /// Its kind and options.
    pub decl: &'s PassDecl,
    /// The target's handles so far.
    pub handles: &'s Handles,
    declared: &'s Declared<'s>,
    first_use: u32,
    rows: &'s [UseRow],
}

/// One use of a scene's pass, with the target's handles.
#[derive(Clone, Copy, Debug)]
pub struct UseToCopy {
    /// Its id in the scene.
    pub id: UseId,
    /// How the resource is used.
    pub access: Access,
    /// The resource and the use's options.
    pub part: Part<kind::Any>,
    /// The attachment that a resolve is from.
    pub from: Option<Part<kind::Any>>,
}

impl<'s> PassToCopy<'s> {
    /// The uses, without those that an acceleration structure's references imply.
    #[inline]
    pub fn uses(self) -> impl Iterator<Item = UseToCopy> + 's {
        let stated = self.rows.iter().zip(self.first_use..).filter(|(row, _)| !row.flags.contains(UseFlags::IMPLIED));
        stated.map(move |(row, id)| self.copy(row, id, self.declared.detail(row)))
    }

    #[inline(always)]
    fn copy(self, row: &UseRow, id: u32, detail: &Detail) -> UseToCopy {
        let Handles { resources, passes } = self.handles;
        let part = Part {
            resource: resources[row.resource.index()],
            selection: detail.selection,
            load: row.load,
            stages: row.stages,
            previous: row.flags.contains(UseFlags::PREVIOUS),
            unordered: row.flags.contains(UseFlags::UNORDERED),
            written_by: detail.written_by.map(|writer| passes[writer.index()]),
        };
        let from = detail.resolve_from.map(|(id, selection)| Part { selection, ..resources[id.index()].part() });
        UseToCopy { id: UseId(id), access: row.access, part, from }
    }

    /// Gives a pass that was just begun its options and all its uses.
    #[inline(always)]
    pub fn declare(self, builder: &mut PassBuilder<'_>) -> Pass {
        if self.decl.has_options() {
            set_options(builder, self.decl);
        }
        let resources = &*self.handles.resources;
        for row in self.rows {
            if !row.flags.intersects(UseFlags::DETAIL | UseFlags::IMPLIED) {
                builder.copy_use(row, &resources[row.resource.index()]);
            } else if row.has_detail() {
                self.declare_detailed(row, builder);
            }
        }
        builder.handle()
    }

    #[inline(always)]
    fn declare_detailed(self, row: &UseRow, builder: &mut PassBuilder<'_>) {
        let used = self.copy(row, 0, self.declared.detail(row));
        builder.add_use(used.access, used.part, used.from);
    }
}

impl Scene {
    /// Adds the scene to what `graph` holds.
    pub fn declare_into(&self, graph: &mut Graph) {
        self.declare(graph, &mut Handles::default());
    }

    /// Adds the scene to what `target` holds, and leaves its handles in `handles`.
    pub fn declare(&self, target: &mut impl Target, handles: &mut Handles) {
        let declared = &self.graph.declared();
        let [pass_labels, resource_labels] = declared.labels();
        handles.resources.clear();
        handles.passes.clear();
        let resources = declared.resource_ids().zip(declared.resources()).zip(resource_labels.iter());
        handles.resources.extend(resources.map(|((id, decl), (name, line))| {
            target.cite_line(line);
            target.resource(id, name, decl)
        }));
        for id in declared.referencing() {
            let referenced = declared.references(id).iter().map(|other| handles.resources[other.index()]);
            target.set_references(handles.resources[id.index()], referenced);
        }
        let (passes, rows) = (declared.pass_ids().zip(declared.passes()), declared.use_rows());
        for ((id, decl), (name, line)) in passes.zip(pass_labels.iter()) {
            let ids @ Span { start: first_use, .. } = declared.use_ids(id);
            target.cite_line(line);
            let pass =
                target.pass(PassToCopy { id, name, decl, handles, declared, first_use, rows: &rows[ids.rows()] });
            handles.passes.push(pass);
        }
        target.cite_line(None);
    }
}

/// Gives a pass that was just begun all of `decl` but its kind.
#[inline]
pub(super) fn set_options(builder: &mut PassBuilder<'_>, decl: &PassDecl) {
    struct Borrowed<'b, 'g>(&'b mut PassBuilder<'g>);

    impl<'g> DeclarePass<'g> for Borrowed<'_, 'g> {
        fn builder(&mut self) -> &mut PassBuilder<'g> {
            self.0
        }
    }

    if let Some(queue) = decl.queue {
        Borrowed(builder).on_queue(queue);
    }
    if let Some(cost_us) = decl.cost_us {
        Borrowed(builder).cost_us(cost_us);
    }
    if let Some(share) = decl.share {
        Borrowed(builder).share(share);
    }
    if decl.side_effect {
        Borrowed(builder).side_effect();
    }
    if decl.view_mask != 0 {
        Borrowed(builder).view_mask(decl.view_mask);
    }
}
