//! Reading back what a graph declares.

use super::rows::{Detail, FirstUse, UseFlags, UseRow};
use crate::{
    Access, AccessSet, Error, Format, Graph, Load, Named, PassDecl, PassId, Range, ResourceDecl, ResourceId, Selection,
    ShaderStages, Source, Span, Subresources, UseId,
};
use hecs::ArchetypeColumn;

/// One use of a resource by a pass, with its defaults filled in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Use {
    /// The use.
    pub id: UseId,
    /// The resource.
    pub resource: ResourceId,
    /// How it is used.
    pub access: Access,
    /// What a write does with earlier contents. A resolve always discards them.
    pub load: Load,
    /// The part used. With multiview, an attachment's layers end with the last view.
    pub range: Range,
    /// The part as it was asked for.
    pub selection: Selection,
    /// The shader stages. If empty, all of the pass's kind that the device has on.
    pub stages: ShaderStages,
    /// Whether it reads what the last frame left in a history resource.
    pub previous: bool,
    /// Whether it may race with other unordered uses.
    pub unordered: bool,
    /// Whether it follows from reading an acceleration structure that references this one.
    pub implied: bool,
    /// The pass whose contents this read is pinned to.
    pub written_by: Option<PassId>,
}

impl Use {
    /// The format that an image is viewed as.
    pub fn view_format(&self, image: Format) -> Format {
        self.selection.format.unwrap_or(image)
    }
}

/// A graph's tables, borrowed for reading. Making one takes about a hundred nanoseconds; a lookup is an index.
///
/// Ids must come from this graph or its plan: others panic, as a slice index does.
pub struct Declared<'g> {
    graph: &'g Graph,
    passes: ArchetypeColumn<'g, PassDecl>,
    first_uses: ArchetypeColumn<'g, FirstUse>,
    resources: ArchetypeColumn<'g, ResourceDecl>,

    uses: ArchetypeColumn<'g, UseRow>,
    details: ArchetypeColumn<'g, Detail>,
}

impl Graph {
    /// Borrows the declarations for reading.
    pub fn declared(&self) -> Declared<'_> {
        let world = &self.world;
        let passes = self.passes.stored(world);
        Declared {
            graph: self,
            passes: passes.column(world),
            first_uses: passes.column(world),

            resources: self.resources.stored(world).column(world),

            uses: self.uses.stored(world).column(world),
            details: self.details.stored(world).column(world),
        }
    }

    /// How many passes, resources and uses are declared.
    #[inline]
    pub fn counts(&self) -> (usize, usize, usize) {
        (self.passes.len(), self.resources.len(), self.uses.len())
    }

    /// Whether both graphs compile to the same plan: they differ in names and source lines at most.
    pub fn same_structure(&self, other: &Self) -> bool {
        self.counts() == other.counts() && self.mistake.is_none() && other.mistake.is_none() && {
            let (a, b) = (self.declared(), other.declared());
            a.use_rows() == b.use_rows()
                && a.first_uses() == b.first_uses()
                && a.passes() == b.passes()
                && a.resources() == b.resources()
                && a.details() == b.details()
        }
    }
}

impl Declared<'_> {
    /// Every pass, indexed by [`PassId`].
    #[inline]
    pub fn passes(&self) -> &[PassDecl] {
        &self.passes[..self.graph.passes.len()]
    }

    /// Every resource, indexed by [`ResourceId`].
    #[inline]
    pub fn resources(&self) -> &[ResourceDecl] {
        &self.resources[..self.graph.resources.len()]
    }

    /// The id of every pass.
    pub fn pass_ids(&self) -> impl DoubleEndedIterator<Item = PassId> + ExactSizeIterator + Clone + use<> {
        (0..self.passes().len() as u32).map(PassId)
    }

    /// The id of every resource.
    pub fn resource_ids(&self) -> impl DoubleEndedIterator<Item = ResourceId> + ExactSizeIterator + Clone + use<> {
        (0..self.resources().len() as u32).map(ResourceId)
    }

    /// One pass.
    #[inline]
    pub fn pass(&self, pass: PassId) -> &PassDecl {
        &self.passes()[pass.index()]
    }

    /// One resource.
    #[inline]
    pub fn resource(&self, resource: ResourceId) -> &ResourceDecl {
        &self.resources()[resource.index()]
    }

    /// A pass's name.
    #[inline]
    pub fn pass_name(&self, pass: PassId) -> &str {
        self.graph.pass_labels.name(pass.index())
    }

    /// A resource's name.
    #[inline]
    pub fn resource_name(&self, resource: ResourceId) -> &str {
        self.graph.resource_labels.name(resource.index())
    }

    /// A pass with its name and source line, for an error.
    pub fn named_pass(&self, id: PassId) -> Named<PassId> {
        Named { id, name: self.pass_name(id).into(), source: self.graph.pass_labels.rows[id.index()].source() }
    }

    /// A resource with its name and source line, for an error.
    pub fn named_resource(&self, id: ResourceId) -> Named<ResourceId> {
        Named { id, name: self.resource_name(id).into(), source: self.resource_source(id) }
    }

    /// Where a pass was declared.
    pub fn pass_source(&self, pass: PassId) -> Source {
        self.graph.pass_labels.rows[pass.index()].source()
    }

    /// Where a resource was declared.
    #[inline]
    pub fn resource_source(&self, resource: ResourceId) -> Source {
        self.graph.resource_labels.rows[resource.index()].source()
    }

    /// The structures that an acceleration structure references.
    #[inline]
    pub fn references(&self, resource: ResourceId) -> &[ResourceId] {
        self.graph.reference_lists.get(resource.index()).map_or(&[], |list| &self.graph.references[list.rows.rows()])
    }

    /// The ids of a pass's uses.
    #[inline]
    pub fn use_ids(&self, pass: PassId) -> Span {
        let firsts = self.first_uses();
        let end = firsts.get(pass.index() + 1).map_or(self.graph.uses.len() as u32, |next| next.0);
        Span { start: firsts[pass.index()].0, end }
    }

    /// A pass's uses, in the order of declaration.
    #[inline]
    pub fn uses(&self, pass: PassId) -> impl DoubleEndedIterator<Item = Use> + ExactSizeIterator + Clone {
        let Span { start, end } = self.use_ids(pass);
        (start..end).map(move |id| self.use_in(pass, UseId(id)))
    }

    /// The pass that a use belongs to.
    #[inline]
    pub fn pass_of(&self, id: UseId) -> PassId {
        self.use_rows()[id.index()].pass
    }

    /// One use of `pass`.
    #[inline]
    pub fn use_in(&self, pass: PassId, id: UseId) -> Use {
        let row = &self.use_rows()[id.index()];
        debug_assert_eq!(row.pass, pass);
        let detail = self.detail(row);
        Use {
            id,
            resource: row.resource,
            access: row.access,
            load: row.load,
            range: self.range(row),
            selection: detail.selection,
            stages: row.stages,
            previous: row.flags.contains(UseFlags::PREVIOUS),
            unordered: row.flags.contains(UseFlags::UNORDERED),
            implied: row.flags.contains(UseFlags::IMPLIED),
            written_by: detail.written_by,
        }
    }

    /// The attachment of `pass` that a resolve reads: the first that overlaps the part it names, in the aspects of
    /// its target. Every resolve of a graph that compiles has one.
    pub fn resolve_source(&self, pass: PassId, resolve: UseId) -> Option<Use> {
        let (resource, mut selection) = self.detail(&self.use_rows()[resolve.index()]).resolve_from?;
        selection.aspect = self.use_in(pass, resolve).range.image().map(|target| target.aspects);
        let named = selected(&self.resource(resource).desc.whole(), &selection, 0);
        self.uses(pass).find(|other| {
            matches!(other.access, Access::Color | Access::Depth | Access::DepthRead)
                && other.resource == resource
                && other.range.intersection(named).is_some()
        })
    }

    /// The labels of the passes, and of the resources.
    #[cfg(feature = "scene")]
    pub(crate) fn labels(&self) -> [&super::rows::Labels; 2] {
        [&self.graph.pass_labels, &self.graph.resource_labels]
    }

    /// Where each pass's uses end.
    #[cfg(feature = "scene")]
    #[inline]
    pub(crate) fn use_ends(&self) -> impl Iterator<Item = usize> {
        let (mut later, all) = (self.first_uses().get(1..).unwrap_or_default().iter(), self.use_rows().len());
        std::iter::repeat_with(move || later.next().map_or(all, |first| first.0 as usize))
    }

    /// The acceleration structures that reference others.
    #[cfg(feature = "scene")]
    pub(crate) fn referencing(&self) -> impl Iterator<Item = ResourceId> {
        let lists = (0..).map(ResourceId).zip(&self.graph.reference_lists);
        lists.filter(|(_, list)| !list.rows.is_empty()).map(|(id, _)| id)
    }

    pub(crate) fn mistake(&self) -> Option<&Error> {
        self.graph.mistake.as_ref()
    }

    #[inline]
    pub(crate) fn use_rows(&self) -> &[UseRow] {
        &self.uses[..self.graph.uses.len()]
    }

    #[inline]
    pub(crate) fn detail(&self, row: &UseRow) -> &Detail {
        if row.has_detail() { &self.details[row.detail as usize] } else { &Detail::NONE }
    }

    /// As [`Use::range`].
    #[inline]
    pub(crate) fn range(&self, row: &UseRow) -> Range {
        self.range_within(row, &self.resource(row.resource).desc.whole())
    }

    /// The same, given all of its resource.
    #[inline(always)]
    pub(crate) fn range_within(&self, row: &UseRow, whole: &Range) -> Range {
        const DRAWN: AccessSet =
            AccessSet::of(&[Access::Color, Access::Depth, Access::DepthRead, Access::Input, Access::Resolve]);
        let view_mask = if DRAWN.contains(row.access) { self.pass(row.pass).view_mask } else { 0 };
        selected(whole, &self.detail(row).selection, view_mask)
    }

    #[inline]
    pub(crate) fn first_uses(&self) -> &[FirstUse] {
        &self.first_uses[..self.graph.passes.len()]
    }

    pub(crate) fn details(&self) -> &[Detail] {
        &self.details[..self.graph.details.len()]
    }
}

/// The range that a selection means. It saturates, so one out of bounds stays so.
#[inline(always)]
fn selected(whole: &Range, selection: &Selection, view_mask: u32) -> Range {
    match *whole {
        Range::Image(whole) => {
            let span = |[start, count]: [u32; 2]| Span { start, end: start.saturating_add(count) };
            let mut layers = selection.layers.map_or(whole.layers, span);
            if view_mask != 0 && layers.end <= whole.layers.end {
                layers.end = layers.end.min(layers.start.saturating_add(view_mask.ilog2() + 1));
            }
            let (aspects, mips) = (selection.aspect.unwrap_or(whole.aspects), selection.mips.map_or(whole.mips, span));
            Range::Image(Subresources { aspects, mips, layers })
        }
        whole => selection.bytes.map_or(whole, |[start, size]| Range::Bytes { start, end: start.saturating_add(size) }),
    }
}
