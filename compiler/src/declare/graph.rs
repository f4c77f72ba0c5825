//! The structure of one frame: its resources, passes and uses, as entities of a hecs world.

use super::handle::Stamp;
use super::rows::{Detail, FirstUse, Label, Labels, NONE, References, UseRow};
use crate::store::{Columns, Filling};
use crate::{
    AccelerationStructure, AccessSet, Buffer, Desc, Error, Handle, Image, ImageDesc, Import, Named, Ownership, Pass,
    PassBuilder, PassDecl, PassId, PassKind, ResourceDecl, ResourceId, Span, kind, limits,
};
use hecs::World;
use std::fmt::{self, Write};
use std::marker::PhantomData;
use std::sync::atomic::{AtomicU32, Ordering};

/// Text that names a pass or a resource. `format_args!` makes one without allocating.
pub trait Name {
    /// Appends the text.
    fn append_to(&self, text: &mut String);
}

impl<T: AsRef<str> + ?Sized> Name for &T {
    #[inline]
    fn append_to(&self, text: &mut String) {
        text.push_str((*self).as_ref());
    }
}

impl Name for String {
    fn append_to(&self, text: &mut String) {
        text.push_str(self);
    }
}

impl Name for fmt::Arguments<'_> {
    fn append_to(&self, text: &mut String) {
        // Only a broken `Display` fails, and what it wrote so far still serves as a name.
        let _ = text.write_fmt(*self);
    }
}

/// A description that tells which kind of handle its resource gets.
pub trait Describe {
    /// The kind of resource.
    type Kind;

    /// The description.
    fn describe(self) -> Desc;
}

impl Describe for ImageDesc {
    type Kind = kind::Image;

    #[inline]
    fn describe(self) -> Desc {
        Desc::Image(self)
    }
}

/// A buffer of this many bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BufferDesc(pub u64);

impl Describe for BufferDesc {
    type Kind = kind::Buffer;

    #[inline]
    fn describe(self) -> Desc {
        Desc::Buffer(self.0)
    }
}

/// An acceleration structure of this many bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AccelerationStructureDesc(pub u64);

impl Describe for AccelerationStructureDesc {
    type Kind = kind::AccelerationStructure;

    fn describe(self) -> Desc {
        Desc::AccelerationStructure(self.0)
    }
}

impl Describe for Desc {
    type Kind = kind::Any;

    #[inline]
    fn describe(self) -> Desc {
        self
    }
}

/// The structure of one frame: what each pass reads and writes.
///
/// Declaring never fails. The first mistake is kept, and [`Compiler::compile`](crate::Compiler::compile) returns it.
/// Keep a graph and [`clear`](Self::clear) it each frame: it then allocates only when it grows.
pub struct Graph {
    pub(super) world: World,
    pub(super) passes: Filling<(PassDecl, FirstUse)>,
    pub(super) resources: Filling<(ResourceDecl,)>,
    pub(super) uses: Filling<(UseRow,)>,
    pub(super) details: Filling<(Detail,)>,
    pub(super) pass_labels: Labels,
    pub(super) resource_labels: Labels,
    /// By resource, as far as the last structure that has references or was read.
    pub(super) reference_lists: Vec<References>,
    pub(super) references: Vec<ResourceId>,
    /// The structures that the read being declared has yet to follow.
    pub(super) unfollowed: Vec<ResourceId>,
    pub(super) stamp: Stamp,
    pub(super) mistake: Option<Error>,
    /// The line of a file that is cited, or [`NONE`].
    line: u32,
}

impl Default for Graph {
    fn default() -> Self {
        Self::new()
    }
}

impl Graph {
    /// An empty graph.
    pub fn new() -> Self {
        static GRAPHS: AtomicU32 = AtomicU32::new(0);
        let mut world = World::new();
        Self {
            passes: Filling::new(&mut world),
            resources: Filling::new(&mut world),
            uses: Filling::new(&mut world),
            details: Filling::new(&mut world),
            world,

            pass_labels: Labels::default(),
            resource_labels: Labels::default(),
            reference_lists: Vec::new(),
            references: Vec::new(),
            unfollowed: Vec::new(),
            stamp: Stamp::first_of(GRAPHS.fetch_add(1, Ordering::Relaxed)),
            mistake: None,
            line: NONE,
        }
    }

    /// Forgets everything declared, mistakes included. Handles made so far become stale.
    pub fn clear(&mut self) {
        self.passes.clear();
        self.resources.clear();
        self.uses.clear();
        self.details.clear();

        self.pass_labels.clear();
        self.resource_labels.clear();
        self.reference_lists.clear();
        self.references.clear();
        self.stamp = self.stamp.next_frame();
        self.mistake = None;
        self.line = NONE;
    }

    /// Makes errors about what is declared next cite this line of a file, in place of the calling code.
    #[inline]
    pub fn cite_line(&mut self, line: Option<u32>) {
        self.line = line.unwrap_or(NONE);
    }

    /// Declares a transient image.
    #[inline]
    #[track_caller]
    pub fn image(&mut self, name: impl Name, desc: ImageDesc) -> Image {
        self.resource(name, desc, Ownership::Transient, AccessSet::EMPTY)
    }

    /// Declares a transient buffer.
    #[inline]
    #[track_caller]
    pub fn buffer(&mut self, name: impl Name, bytes: u64) -> Buffer {
        self.resource(name, BufferDesc(bytes), Ownership::Transient, AccessSet::EMPTY)
    }

    /// Declares a transient acceleration structure.
    #[track_caller]
    pub fn acceleration_structure(&mut self, name: impl Name, bytes: u64) -> AccelerationStructure {
        self.resource(name, AccelerationStructureDesc(bytes), Ownership::Transient, AccessSet::EMPTY)
    }

    /// Declares a resource that the caller owns.
    #[inline]
    #[track_caller]
    pub fn import<D: Describe>(&mut self, name: impl Name, desc: D, import: Import) -> Handle<D::Kind> {
        self.resource(name, desc, Ownership::Import(import), AccessSet::EMPTY)
    }

    /// Declares any resource. `usage` is as in [`ResourceDecl::usage`].
    #[inline]
    #[track_caller]
    pub fn resource<D: Describe>(
        &mut self,
        name: impl Name,
        desc: D,
        ownership: Ownership,
        usage: AccessSet,
    ) -> Handle<D::Kind> {
        let id = ResourceId(self.resources.len() as u32);
        if self.has_room(|graph| (&mut graph.resources, &mut graph.world), limits::RESOURCES, "resources") {
            self.resources.push((ResourceDecl { desc: desc.describe(), ownership, usage },));
            self.label(&name, |graph| &mut graph.resource_labels);
        }
        Handle { id, stamp: self.stamp, kind: PhantomData }
    }

    /// Says that whatever reads `structure` reads `referenced` too. Call it once, before any pass reads `structure`.
    #[track_caller]
    pub fn set_references<K>(&mut self, structure: Handle<K>, referenced: impl IntoIterator<Item = Handle<K>>) {
        let start = self.references.len();
        if !self.accepts(structure.stamp, None) || self.mistake.is_some() {
            return;
        }
        for other in referenced {
            if self.accepts(other.stamp, None) {
                self.references.push(other.id);
            }
        }
        let declared = self.declared();
        let is_other = |id: &ResourceId| !matches!(declared.resource(*id).desc, Desc::AccelerationStructure(_));
        let other = self.references[start..].iter().copied().chain([structure.id]).find(is_other);
        drop(declared);
        let end = self.references.len();
        let references = self.references_of(structure.id);
        let (id, cause) = match other {
            Some(id) => (id, "only acceleration structures have references, or are referenced"),
            None if references.reached_by != 0 || !references.rows.is_empty() => {
                (structure.id, "its references are set once, before any pass reads it")
            }
            None => return references.rows = Span::new(start, end),
        };
        let resource = self.declared().named_resource(id);
        self.fail(Error::InvalidResource { resource, cause });
    }

    pub(super) fn references_of(&mut self, structure: ResourceId) -> &mut References {
        self.reference_lists.resize(self.reference_lists.len().max(structure.index() + 1), References::default());
        &mut self.reference_lists[structure.index()]
    }

    /// Begins a pass that draws.
    #[inline]
    #[track_caller]
    pub fn raster(&mut self, name: impl Name) -> PassBuilder<'_> {
        self.pass(name, PassKind::Raster)
    }

    /// Begins a pass that dispatches, or builds acceleration structures.
    #[inline]
    #[track_caller]
    pub fn compute(&mut self, name: impl Name) -> PassBuilder<'_> {
        self.pass(name, PassKind::Compute)
    }

    /// Begins a pass that copies, blits or clears.
    #[inline]
    #[track_caller]
    pub fn transfer(&mut self, name: impl Name) -> PassBuilder<'_> {
        self.pass(name, PassKind::Transfer)
    }

    /// Begins a pass that traces rays.
    #[inline]
    #[track_caller]
    pub fn ray_tracing(&mut self, name: impl Name) -> PassBuilder<'_> {
        self.pass(name, PassKind::RayTracing)
    }

    /// Begins a pass of any kind.
    #[inline]
    #[track_caller]
    pub fn pass(&mut self, name: impl Name, kind: PassKind) -> PassBuilder<'_> {
        let id = PassId(self.passes.len() as u32);
        if self.has_room(|graph| (&mut graph.passes, &mut graph.world), limits::PASSES, "passes") {
            self.passes.push((PassDecl { kind, ..PassDecl::default() }, FirstUse(self.uses.len() as u32)));
            self.label(&name, |graph| &mut graph.pass_labels);
        }
        PassBuilder { pass: Pass { id, stamp: self.stamp }, graph: self }
    }

    /// Replaces a declared pass's cost and share, as with measured ones. An id that this graph lacks is ignored.
    pub fn set_cost(&mut self, pass: PassId, cost_us: f32, share: Option<f32>) {
        self.change_pass(pass, |decl| (decl.cost_us, decl.share) = (Some(cost_us), share.or(decl.share)));
    }

    /// Replaces a declared image's format, as with one chosen for its uses. Any other id is ignored.
    pub fn set_format(&mut self, image: ResourceId, format: crate::Format) {
        let set = |decl: &mut ResourceDecl| {
            if let Desc::Image(desc) = &mut decl.desc {
                desc.format = format;
            }
        };
        if image.index() < self.resources.len() {
            self.resources.change(&mut self.world, image.index(), |row| &mut row.0, set);
        }
    }

    /// The resource that `handle` stands for, if this frame of this graph made it.
    #[inline]
    pub fn resolve<K>(&self, handle: Handle<K>) -> Option<ResourceId> {
        (handle.stamp == self.stamp && handle.id.index() < self.resources.len()).then_some(handle.id)
    }

    #[inline]
    pub(super) fn change_pass(&mut self, pass: PassId, change: impl FnOnce(&mut PassDecl)) {
        if pass.index() < self.passes.len() {
            self.passes.change(&mut self.world, pass.index(), |row| &mut row.0, change);
        }
    }

    #[inline(always)]
    #[track_caller]
    fn label(&mut self, name: &impl Name, labels: impl Fn(&mut Self) -> &mut Labels) {
        let line = self.line;
        let labels = labels(self);
        name.append_to(&mut labels.names);
        labels.rows.push(Label::new(line, labels.names.len()));
        if labels.names.len() >= limits::NAME_BYTES {
            labels.drop_last_name();
            self.exceed(limits::NAME_BYTES, "bytes of names");
        }
    }

    /// Whether a table takes another row. None does after a mistake, so no row ever refers to a missing one.
    #[inline(always)]
    pub(super) fn has_room<B: Columns + Copy + Default>(
        &mut self,
        table: fn(&mut Self) -> (&mut Filling<B>, &mut World),
        limit: usize,
        what: &'static str,
    ) -> bool {
        table(self).0.has_room() || self.make_room(table, limit, what)
    }

    #[cold]
    #[inline(never)]
    fn make_room<B: Columns + Copy + Default>(
        &mut self,
        table: fn(&mut Self) -> (&mut Filling<B>, &mut World),
        limit: usize,
        what: &'static str,
    ) -> bool {
        if table(self).0.len() >= limit {
            self.exceed(limit, what);
        }
        if self.mistake.is_none() {
            let (table, world) = table(self);
            table.make_room(world, limit);
        }
        self.mistake.is_none()
    }

    /// Whether a handle is of this frame of this graph. One that is not is a mistake.
    #[inline(always)]
    #[track_caller]
    pub(super) fn accepts(&mut self, stamp: Stamp, pass: Option<PassId>) -> bool {
        let own = stamp == self.stamp;
        if !own {
            self.refuse(stamp, pass);
        }
        own
    }

    #[cold]
    #[track_caller]
    fn refuse(&mut self, stamp: Stamp, pass: Option<PassId>) {
        if self.mistake.is_some() {
            return;
        }
        let source = Label::new(self.line, 0).source();
        let pass: Option<Named<PassId>> = pass.map(|id| self.declared().named_pass(id));
        self.fail(match stamp.graph() == self.stamp.graph() {
            true => Error::StaleHandle { pass, at: source },
            false => Error::ForeignHandle { pass, at: source },
        });
    }

    #[cold]
    fn exceed(&mut self, limit: usize, what: &'static str) {
        self.fail(Error::Limit { what, limit: limit as u64 });
    }

    #[cold]
    fn fail(&mut self, mistake: Error) {
        self.mistake.get_or_insert(mistake);
        self.passes.close();
        self.resources.close();
        self.uses.close();
        self.details.close();
    }
}
