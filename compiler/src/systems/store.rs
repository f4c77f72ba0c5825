//! What a compiler keeps from one compile to the next: the hecs world of derived tables, and its caches.

use super::colouring::Sizes;
use super::hazards::Edge;

use super::instances::Physicals;
use super::lower::Shapes;
use super::merging::SharedIndex;
use super::tables::{Touch, Track, Work};
use super::versions::{Content, Version};
use crate::store::{Growing, Table};
use fixedbitset::FixedBitSet;
use hecs::{ArchetypeColumnMut, World};

pub(crate) struct Store {
    world: World,
    passes: Table<(Work,)>,
    uses: Table<(Touch, Content)>,
    tracks: Table<(Track,)>,
    versions: Table<(Version,)>,
    edges: Table<(Edge,)>,
}

pub(super) struct Columns<'s> {
    pub work: ArchetypeColumnMut<'s, Work>,
    pub touches: ArchetypeColumnMut<'s, Touch>,
    pub contents: ArchetypeColumnMut<'s, Content>,
    pub tracks: ArchetypeColumnMut<'s, Track>,
    pub versions: ArchetypeColumnMut<'s, Version>,
    pub edges: ArchetypeColumnMut<'s, Edge>,
}

impl Store {
    pub fn new() -> Self {
        let mut world = World::new();
        Self {
            passes: Table::new(&mut world),
            uses: Table::new(&mut world),
            tracks: Table::new(&mut world),
            versions: Table::new(&mut world),
            edges: Table::new(&mut world),
            world,
        }
    }

    /// Spawns what a graph of this size usually needs.
    pub fn reserve(&mut self, (passes, resources, uses): (usize, usize, usize)) {
        self.passes.reserve(&mut self.world, passes);
        self.uses.reserve(&mut self.world, uses);
        self.tracks.reserve(&mut self.world, resources + 64);
        self.versions.reserve(&mut self.world, resources.max(passes) + 256);
        self.edges.reserve(&mut self.world, uses.saturating_sub(resources).max(passes) + 256);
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
