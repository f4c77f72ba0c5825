//! A graph as plain rows that can be edited, between the scene and what is replayed.

use framewright::scene::Scene;
use framewright::{
    Access, AccessSet, DeclarePass, Desc, Graph, Load, Ownership, Part, PassDecl, PassId, PassKind, Range, Resource,
    ResourceDecl, Select, Selection, ShaderStages, State, kind,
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
}

#[derive(Clone)]
pub(super) struct DraftPass {
    pub name: String,
    pub decl: PassDecl,
    pub uses: Vec<DraftUse>,
    pub is_live: bool,
}

#[derive(Clone, Copy)]
pub(super) struct DraftUse {
    /// A row of [`Draft::resources`].
    pub resource: usize,
    pub access: Access,
    pub range: Range,
    pub load: Load,
    /// The cube and format of the view. Its range is not read.
    pub view: Selection,
    pub stages: ShaderStages,
    pub previous: bool,
    pub unordered: bool,
    pub written_by: Option<PassId>,
    /// Which use of the same pass a resolve is from.
    pub from: Option<usize>,
}

impl DraftUse {
    pub fn new(resource: usize, access: Access, range: Range) -> Self {
        let (load, view, stages) = Default::default();
        Self {
            resource,
            access,
            range,
            load,
            view,
            stages,
            previous: false,
            unordered: false,
            written_by: None,
            from: None,
        }
    }

    /// Whether it has the size of what its pass draws to.
    pub fn is_drawn(&self) -> bool {
        matches!(self.access, Access::Color | Access::Depth | Access::DepthRead | Access::Input | Access::Resolve)
    }

    /// Whether both may touch the same memory.
    pub fn overlaps(&self, other: &Self) -> bool {
        (self.resource, self.previous) == (other.resource, other.previous)
            && self.range.intersection(other.range).is_some()
    }

    /// The use as a graph takes it, naming only what differs from the whole resource.
    fn part(&self, desc: &Desc, resource: Resource, passes: &[framewright::Pass]) -> Part<kind::Any> {
        let mut selection = Selection { cube: self.view.cube, format: self.view.format, ..Selection::default() };
        match (self.range, desc.whole()) {
            (Range::Image(part), Range::Image(whole)) => {
                let narrowed =
                    |part: framewright::Span, whole| (part != whole).then(|| [part.start, part.len() as u32]);
                (selection.mips, selection.layers) =
                    (narrowed(part.mips, whole.mips), narrowed(part.layers, whole.layers));
                selection.aspect = (part.aspects != whole.aspects).then_some(part.aspects);
            }
            (Range::Bytes { start, end }, whole) if self.range != whole => selection.bytes = Some([start, end - start]),
            _ => {}
        }
        let Self { load, stages, previous, unordered, .. } = *self;
        let written_by = self.written_by.map(|writer| passes[writer.index()]);
        Part { selection, load, stages, previous, unordered, written_by, ..resource.part() }
    }
}

impl Draft {
    /// The rows of a graph that compiles. Uses that references imply become ordinary ones.
    pub fn of(graph: &Graph, culled: &[PassId]) -> Self {
        let declared = graph.declared();
        let resource = |id| DraftResource { name: declared.resource_name(id).into(), decl: *declared.resource(id) };
        let pass = |id| {
            let first = declared.use_ids(id).start;
            let uses = declared.uses(id).map(|one| DraftUse {
                resource: one.resource.index(),
                access: one.access,
                range: one.range,
                load: one.load,
                view: one.selection,
                stages: one.stages,
                previous: one.previous,
                unordered: one.unordered,
                written_by: one.written_by,
                from: declared.resolve_source(id, one.id).map(|source| (source.id.0 - first) as usize),
            });
            let is_live = culled.binary_search(&id).is_err();
            DraftPass { name: declared.pass_name(id).into(), decl: *declared.pass(id), uses: uses.collect(), is_live }
        };
        Self {
            resources: declared.resource_ids().map(resource).collect(),
            passes: declared.pass_ids().map(pass).collect(),
        }
    }

    pub fn add_resource(&mut self, name: String, desc: Desc, ownership: Ownership) -> usize {
        self.resources.push(DraftResource { name, decl: ResourceDecl { desc, ownership, usage: AccessSet::EMPTY } });
        self.resources.len() - 1
    }

    pub fn add_pass(&mut self, name: String, kind: PassKind, uses: Vec<DraftUse>) -> &mut PassDecl {
        let row = self.passes.len();
        self.passes.push(DraftPass { name, decl: PassDecl { kind, ..PassDecl::default() }, uses, is_live: true });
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
        let (mut graph, mut passes) = (Graph::new(), Vec::new());
        let declare =
            |one: &DraftResource| graph.resource(&one.name, one.decl.desc, one.decl.ownership, one.decl.usage);
        let resources: Vec<Resource> = self.resources.iter().map(declare).collect();
        for DraftPass { name, decl, uses, .. } in &self.passes {
            let mut builder = graph.pass(name, decl.kind).view_mask(decl.view_mask);
            builder = decl.queue.into_iter().fold(builder, DeclarePass::on_queue);
            builder = decl.cost_us.into_iter().fold(builder, DeclarePass::cost_us);
            builder = decl.share.into_iter().fold(builder, DeclarePass::share);
            builder = if decl.side_effect { builder.side_effect() } else { builder };
            let part = |one: &DraftUse| one.part(self.desc(one.resource), resources[one.resource], &passes);
            uses.iter().for_each(|one| builder.add_use(one.access, part(one), one.from.map(|from| part(&uses[from]))));
            passes.push(builder.handle());
        }
        Scene::new(graph)
    }
}

/// How the checksum reads a resource.
pub(super) fn hashing_access(desc: &Desc) -> Access {
    if desc.image().is_some() { Access::Sampled } else { Access::StorageRead }
}
