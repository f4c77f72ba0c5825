//! A graph as plain rows that can be edited, between the scene and what is replayed.

use framewright::scene::Scene;
use framewright::{
    Access, AccessSet, Desc, DraftUse, Graph, Named, Ownership, PassDecl, PassId, PassKind, ResourceDecl, Source, State,
};

#[derive(Clone, Default)]
pub(super) struct Draft {
    pub resources: Vec<DraftResource>,
    pub passes: Vec<DraftPass>,
}

#[derive(Clone)]
pub(super) struct DraftResource {
    pub name: String,
    pub decl: ResourceDecl,
    /// The line of the scene file, for errors to cite.
    line: Option<u32>,
}

#[derive(Clone)]
pub(super) struct DraftPass {
    pub name: String,
    pub decl: PassDecl,
    pub uses: Vec<DraftUse>,
    pub is_live: bool,
    line: Option<u32>,
}

/// Whether a use has the size of what its pass draws to.
pub(super) fn is_drawn(one: &DraftUse) -> bool {
    matches!(one.access, Access::Color | Access::Depth | Access::DepthRead | Access::Input | Access::Resolve)
}

impl Draft {
    /// The rows of a graph that compiles. Uses that references imply become ordinary ones.
    pub fn of(graph: &Graph, culled: &[PassId]) -> Self {
        let declared = graph.declared();
        let line = |source| if let Source::Line(line) = source { Some(line) } else { None };
        let resource = |id| {
            let Named { name, source, .. } = declared.named_resource(id);
            DraftResource { name: name.into(), decl: *declared.resource(id), line: line(source) }
        };
        let pass = |id| {
            let first = declared.use_ids(id).start;
            let uses = declared.uses(id).map(|one| DraftUse {
                resource: one.resource.index(),
                access: one.access,
                range: one.range,
                load: one.load,
                cube: one.selection.cube,
                format: one.selection.format,
                stages: one.stages,
                previous: one.previous,
                unordered: one.unordered,
                written_by: one.written_by,
                from: declared.resolve_source(id, one.id).map(|source| (source.id.0 - first) as usize),
            });
            let is_live = culled.binary_search(&id).is_err();
            let Named { name, source, .. } = declared.named_pass(id);
            DraftPass { name: name.into(), decl: *declared.pass(id), uses: uses.collect(), is_live, line: line(source) }
        };
        Self {
            resources: declared.resource_ids().map(resource).collect(),
            passes: declared.pass_ids().map(pass).collect(),
        }
    }

    pub fn add_resource(&mut self, name: String, desc: Desc, ownership: Ownership) -> usize {
        self.resources.push(DraftResource {
            name,
            decl: ResourceDecl { desc, ownership, usage: AccessSet::EMPTY },
            line: None,
        });
        self.resources.len() - 1
    }

    pub fn add_pass(&mut self, name: String, kind: PassKind, uses: Vec<DraftUse>) -> &mut PassDecl {
        let row = self.passes.len();
        self.passes.push(DraftPass {
            name,
            decl: PassDecl { kind, ..PassDecl::default() },
            uses,
            is_live: true,
            line: None,
        });
        &mut self.passes[row].decl
    }

    pub fn desc(&self, resource: usize) -> &Desc {
        &self.resources[resource].decl.desc
    }

    pub fn uses(&self) -> impl Iterator<Item = &DraftUse> {
        self.passes.iter().flat_map(|pass| &pass.uses)
    }

    pub fn uses_mut(&mut self) -> impl Iterator<Item = &mut DraftUse> {
        self.passes.iter_mut().flat_map(|pass| &mut pass.uses)
    }

    /// What each resource must be made for: its declared usage, its uses, its import states, and being hashed or read back.
    pub fn usages(&self) -> Vec<AccessSet> {
        let outside = |DraftResource { decl, .. }: &DraftResource| {
            let states =
                if let Ownership::Import(import) = decl.ownership { [Some(import.from), import.to] } else { [None; 2] };
            let accesses = states
                .into_iter()
                .filter_map(|state| if let State::Used(access) = state? { Some(access) } else { None });
            accesses.fold(decl.usage.with(hashing_access(&decl.desc)).with(Access::CopySrc), AccessSet::with)
        };
        let mut usages: Vec<AccessSet> = self.resources.iter().map(outside).collect();
        self.uses().for_each(|one| usages[one.resource] = usages[one.resource].with(one.access));
        usages
    }

    pub fn to_scene(&self) -> Result<Scene, framewright::Error> {
        let mut graph = Graph::new();
        for DraftResource { name, decl, line } in &self.resources {
            graph.cite_line(*line);
            graph.resource(name, decl.desc, decl.ownership, decl.usage);
        }
        for DraftPass { name, decl, uses, line, .. } in &self.passes {
            graph.cite_line(*line);
            graph.pass_from_draft(name, decl, uses);
        }
        Scene::new(graph)
    }
}

/// How the checksum reads a resource.
pub(super) fn hashing_access(desc: &Desc) -> Access {
    if desc.image().is_some() { Access::Sampled } else { Access::StorageRead }
}
