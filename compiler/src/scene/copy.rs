//! Declares a scene again: into a graph, or into anything that wraps one.

use super::Scene;
use crate::declare::rows::{Detail, UseFlags, UseRow};
use crate::{Declared, Graph, Pass, PassBuilder, PassDecl, Resource, ResourceDecl, ResourceId};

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
    /// Indexed by the scene's [`PassId`](crate::PassId).
    pub passes: Vec<Pass>,
}

/// One pass of a scene, on its way into a [`Target`].
#[derive(Clone, Copy)]
pub struct PassToCopy<'s> {
    /// Its name.
    pub name: &'s str,
    /// Its kind and options.
    pub decl: &'s PassDecl,
    handles: &'s Handles,
    declared: &'s Declared<'s>,
    rows: &'s [UseRow],
}

impl PassToCopy<'_> {
    /// Gives a pass that was just begun its options and all its uses.
    #[inline(always)]
    pub fn declare(self, builder: &mut PassBuilder<'_>) -> Pass {
        if self.decl.has_options() {
            builder.set(self.decl);
        }
        let resources = &*self.handles.resources;
        for row in self.rows {
            if !row.flags.intersects(UseFlags::DETAIL | UseFlags::IMPLIED) {
                builder.copy_use(row, &resources[row.resource.index()], None);
            } else if row.has_detail() {
                declare_detailed(row, self.declared.detail(row), self.handles, builder);
            }
        }
        builder.handle()
    }
}

#[cold]
fn declare_detailed(row: &UseRow, detail: &Detail, Handles { resources, passes }: &Handles, builder: &mut PassBuilder) {
    let resource = &resources[row.resource.index()];
    if detail.written_by.is_none() && detail.resolve_from.is_none() {
        return builder.copy_use(row, resource, Some(detail));
    }
    let mut detail = *detail;
    if let Some(writer) = &mut detail.written_by {
        *writer = passes[writer.index()].id();
    }
    if let Some((source, _)) = &mut detail.resolve_from {
        *source = resources[source.index()].id();
    }
    builder.copy_use(row, resource, Some(&detail));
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
        let (rows, ends) = (declared.use_rows(), declared.use_ends());
        let mut start = 0;
        for ((decl, end), (name, line)) in declared.passes().iter().zip(ends).zip(pass_labels.iter()) {
            let rows = &rows[std::mem::replace(&mut start, end)..end];
            target.cite_line(line);
            let pass = target.pass(PassToCopy { name, decl, handles, declared, rows });
            handles.passes.push(pass);
        }
        target.cite_line(None);
    }
}
