//! Tables over a hecs world: the one place that ties row numbers to entities.
//!
//! Each kind of entity has one archetype. Entities are spawned in batches and never despawned, so an entity keeps
//! its row, and the next frame overwrites it.

use hecs::{Archetype, ArchetypeColumn, ArchetypeColumnMut, Bundle, Component, Entity, Query, World};
use std::marker::PhantomData;

/// The entities made of the components `B`.
pub(crate) struct Table<B> {
    entities: Vec<Entity>,
    archetype: usize,
    bundle: PhantomData<B>,
}

impl<B: Bundle + Default + 'static> Table<B> {
    pub fn new(world: &mut World) -> Self {
        let mut table = Self { entities: Vec::new(), archetype: world.archetypes().len(), bundle: PhantomData };
        table.reserve(world, 1);
        table
    }

    pub fn capacity(&self) -> usize {
        self.entities.len()
    }

    #[inline]
    pub fn reserve(&mut self, world: &mut World, rows: usize) {
        if rows > self.entities.len() {
            self.grow(world, rows);
        }
    }

    #[cold]
    fn grow(&mut self, world: &mut World, rows: usize) {
        let old = self.entities.len();
        let new = rows.max(old + old / 2).max(16);
        self.entities.extend(world.spawn_batch((old..new).map(|_| B::default())));
        let ids = &self.archetype(world).ids()[old..];
        assert!(ids.iter().copied().eq(self.entities[old..].iter().map(|e| e.id())), "hecs moved a row");
    }

    /// Components of one row, which is spawned if it is new.
    #[inline]
    pub fn row<'w, Q: Query>(&mut self, world: &'w mut World, row: usize) -> Q::Item<'w> {
        self.reserve(world, row + 1);
        world.query_one_mut::<Q>(self.entities[row]).expect("a table's entities have its components")
    }

    pub fn column<'w, T: Component>(&self, world: &'w World) -> ArchetypeColumn<'w, T> {
        self.archetype(world).get::<&T>().expect("a table's archetype has its components")
    }

    pub fn column_mut<'w, T: Component>(&self, world: &'w World) -> ArchetypeColumnMut<'w, T> {
        self.archetype(world).get::<&mut T>().expect("a table's archetype has its components")
    }

    fn archetype<'w>(&self, world: &'w World) -> &'w Archetype {
        world.archetypes().nth(self.archetype).expect("hecs keeps archetypes in the order it made them")
    }
}
