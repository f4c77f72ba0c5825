//! What a compiler keeps from one compile to the next: the hecs world of derived tables, and its caches.

use super::colouring::Sizes;
use super::hazards::Edge;
use super::instances::Physicals;
use super::lower::Shapes;
use super::merging::SharedIndex;
use super::tables::{Touch, Track, Work};
use super::versions::{Content, Version};
use crate::store::{Growing, Table};
use crate::{Declared, Load, Ownership};
use fixedbitset::FixedBitSet;
use hecs::{ArchetypeColumnMut, World};

pub(crate) struct Store {
    world: World,
    passes: Table<(Work,)>,
    uses: Table<(Touch, Content)>,
    tracks: Table<(Track,)>,
    versions: Table<(Version,)>,
    edges: Table<(Edge,)>,
    /// The most passes, resources and uses so far.
    largest: [usize; 3],
}

pub(super) struct Columns<'s> {
    pub work: ArchetypeColumnMut<'s, Work>,
    pub touches: ArchetypeColumnMut<'s, Touch>,
    pub contents: ArchetypeColumnMut<'s, Content>,
    pub tracks: ArchetypeColumnMut<'s, Track>,
    pub versions: ArchetypeColumnMut<'s, Version>,
    pub edges: ArchetypeColumnMut<'s, Edge>,
}

/// The rows that a graph is expected to need. A table that turns out too small costs a new start.
#[derive(Clone, Copy)]
struct Demand {
    tracks: usize,
    versions: usize,
    edges: usize,
}

impl Demand {
    fn of(declared: &Declared) -> Self {
        let (resources, uses) = (declared.resources(), declared.use_rows());
        let mut used = FixedBitSet::with_capacity(resources.len());
        let (mut writes, mut rewrites, mut renames) = (0, 0, 0);
        for row in uses {
            let is_rewrite = used.put(row.resource.index()) & row.access.writes();
            writes += usize::from(row.access.writes());
            rewrites += usize::from(is_rewrite);
            renames += usize::from(is_rewrite & (row.load != Load::Keep) & !row.has_detail());
        }
        let histories = resources.iter().filter(|decl| matches!(decl.ownership, Ownership::History)).count();
        let parts = declared.details().len();
        Self {
            tracks: resources.len() + histories + renames + 16,
            versions: writes + rewrites - renames + histories + 2 * parts + 256,
            edges: uses.len() - used.count_ones(..) + rewrites + parts + 256,
        }
    }
}

impl Store {
    /// `spare_tracks` is what the caller adds to those of the systems.
    pub fn new(declared: &Declared, spare_tracks: usize) -> Self {
        let (mut world, demand, counts) = (World::new(), Demand::of(declared), counts(declared));
        Self {
            passes: Table::new(&mut world, counts[0]),
            uses: Table::new(&mut world, counts[2]),
            tracks: Table::new(&mut world, demand.tracks + spare_tracks),
            versions: Table::new(&mut world, demand.versions),
            edges: Table::new(&mut world, demand.edges),
            world,
            largest: counts,
        }
    }

    /// Spawns what a graph needs, if it is larger than those before it.
    pub fn reserve(&mut self, declared: &Declared) {
        let counts = counts(declared);
        if (0..3).any(|at| counts[at] > self.largest[at]) {
            let demand = Demand::of(declared);
            self.largest = [0, 1, 2].map(|at| counts[at].max(self.largest[at]));
            self.passes.reserve(&mut self.world, counts[0]);
            self.uses.reserve(&mut self.world, counts[2]);
            self.tracks.reserve(&mut self.world, demand.tracks);
            self.versions.reserve(&mut self.world, demand.versions);
            self.edges.reserve(&mut self.world, demand.edges);
        }
    }

    /// Doubles a table that turned out too small.
    pub fn grow(&mut self, table: Growing) {
        match table {
            Growing::Tracks => self.tracks.double(&mut self.world),
            Growing::Versions => self.versions.double(&mut self.world),
            Growing::Edges => self.edges.double(&mut self.world),
        }
    }

    pub(super) fn columns(&self) -> Columns<'_> {
        Columns {
            work: self.passes.column_mut(&self.world),
            touches: self.uses.column_mut(&self.world),
            contents: self.uses.column_mut(&self.world),
            tracks: self.tracks.column_mut(&self.world),
            versions: self.versions.column_mut(&self.world),
            edges: self.edges.column_mut(&self.world),
        }
    }
}

fn counts(declared: &Declared) -> [usize; 3] {
    [declared.passes().len(), declared.resources().len(), declared.use_rows().len()]
}

/// Nothing iterates over these maps, so their order cannot reach a plan.
#[derive(Default)]
pub(crate) struct Caches {
    pub(super) shapes: Shapes,
    pub(super) shared: SharedIndex,
    pub(super) physicals: Physicals,
    pub(super) live: FixedBitSet,
    pub(super) sizes: Sizes,
    /// Holds what a system needs only while it runs.
    pub temporary: super::Arena,
}

impl Caches {
    pub fn ask(&mut self, oracle: Box<dyn crate::MemoryOracle>) {
        self.sizes.oracle = Some(oracle);
    }
}
