//! Tables over a hecs world: the one place that ties row numbers to entities.
//!
//! Each kind of entity has one archetype. Entities are spawned in batches and never despawned, so an entity keeps
//! its row, and the next frame overwrites it.

use hecs::{
    Archetype, ArchetypeColumn, ArchetypeColumnMut, ColumnBatch, ColumnBatchType, Component, Entity, Query, World,
};
use std::marker::PhantomData;

/// The entities made of the components `B`.
pub(crate) struct Table<B> {
    entities: Vec<Entity>,
    archetype: usize,
    bundle: PhantomData<B>,
}

/// Components that can be spawned a column at a time.
pub(crate) trait Columns {
    fn batch(rows: u32) -> ColumnBatch;
}

macro_rules! columns {
    ($($component:ident),*) => {
        impl<$($component: Component + Default),*> Columns for ($($component,)*) {
            fn batch(rows: u32) -> ColumnBatch {
                let mut kind = ColumnBatchType::new();
                $(kind.add::<$component>();)*
                let batch = kind.into_batch(rows);
                $(if let Some(mut column) = batch.writer::<$component>() {
                    (0..rows).for_each(|_| drop(column.push($component::default())));
                })*
                batch.build().expect("every column is full")
            }
        }
    };
}
columns!(A);
columns!(A, B);

impl<B: Columns> Table<B> {
    pub fn new(world: &mut World) -> Self {
        let mut table = Self { entities: Vec::new(), archetype: world.archetypes().len(), bundle: PhantomData };
        table.reserve(world, 1);
        table
    }

    pub fn double(&mut self, world: &mut World) {
        self.grow(world, 2 * self.entities.len());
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
        self.entities.extend(world.spawn_column_batch(B::batch((new - old) as u32)));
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

/// A column that a system appends to, with no bound known beforehand.
pub(crate) struct Rows<'c, T> {
    column: &'c mut [T],
    len: usize,
    kind: Growing,
}

/// The tables whose size only the systems find out.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Growing {
    Tracks,
    Versions,
    Edges,
}

impl<'c, T> Rows<'c, T> {
    pub fn new(column: &'c mut [T], kind: Growing) -> Self {
        Self { column, len: 0, kind }
    }

    /// Appends a row and gives its number. A borrowed column cannot grow, so a full one makes the compile start
    /// again with more entities.
    #[inline]
    pub fn push(&mut self, row: T) -> Result<u32, Growing> {
        *self.column.get_mut(self.len).ok_or(self.kind)? = row;
        self.len += 1;
        Ok(self.len as u32 - 1)
    }

    /// Appends rows whose values are yet to be written.
    #[inline]
    pub fn extend(&mut self, rows: usize) -> Result<&mut [T], Growing> {
        let new = self.column.get_mut(self.len..self.len + rows).ok_or(self.kind)?;
        self.len += rows;
        Ok(new)
    }

    /// All rows, used or not, and how many are used: for a hot loop that then calls [`Self::set_count`].
    #[inline]
    pub fn raw(&mut self) -> (&mut [T], usize) {
        (self.column, self.len)
    }

    #[inline]
    pub fn set_count(&mut self, len: usize) {
        self.len = len;
    }

    #[inline]
    pub fn count(&self) -> u32 {
        self.len as u32
    }

    pub fn clear(&mut self) {
        self.len = 0;
    }
}

impl<T> std::ops::Deref for Rows<'_, T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        &self.column[..self.len]
    }
}

impl<T> std::ops::DerefMut for Rows<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.column[..self.len]
    }
}
