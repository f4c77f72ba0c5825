//! Tables over a hecs world: the one place that ties row numbers to entities.
//!
//! Each kind of entity has one archetype. Entities are spawned in batches and never despawned, so an entity keeps
//! its row, and the next frame overwrites it.

use hecs::{Archetype, ArchetypeColumn, ArchetypeColumnMut, ColumnBatch, ColumnBatchType, Component, World};
use std::marker::PhantomData;
use std::sync::{Mutex, PoisonError};

/// The entities made of the components `B`.
pub(crate) struct Table<B> {
    rows: usize,
    archetype: usize,
    bundle: PhantomData<B>,
}

/// Components that can be spawned a column at a time.
pub(crate) trait Columns: Sized {
    fn batch(rows: u32) -> ColumnBatch;

    /// Overwrites the rows of `archetype` from `start` on.
    fn store(rows: &[Self], archetype: &Archetype, start: usize);
}

macro_rules! columns {
    ($($component:ident $field:tt),*) => {
        impl<$($component: Component + Copy + Default),*> Columns for ($($component,)*) {
            fn batch(rows: u32) -> ColumnBatch {
                let mut kind = ColumnBatchType::new();
                $(kind.add::<$component>();)*
                let batch = kind.into_batch(rows);
                $(if let Some(mut column) = batch.writer::<$component>() {
                    (0..rows).for_each(|_| _ = column.push($component::default()));
                })*
                batch.build().expect("every column is full")
            }

            fn store(rows: &[Self], archetype: &Archetype, start: usize) {
                $(let mut column = archetype.get::<&mut $component>().expect("a table's archetype has its components");
                column[start..].iter_mut().zip(rows).for_each(|(to, row)| *to = row.$field);)*
            }
        }
    };
}
columns!(A 0);
columns!(A 0, B 1);

impl<B: Columns> Table<B> {
    /// The first batch becomes the archetype, where later ones are copied into it.
    pub fn new(world: &mut World, rows: usize) -> Self {
        let mut table = Self { rows: 0, archetype: world.archetypes().len(), bundle: PhantomData };
        table.grow(world, rows);
        table
    }

    pub fn double(&mut self, world: &mut World) {
        self.grow(world, 2 * self.rows);
    }

    #[inline]
    pub fn reserve(&mut self, world: &mut World, rows: usize) {
        if rows > self.rows {
            self.grow(world, rows);
        }
    }

    #[cold]
    fn grow(&mut self, world: &mut World, rows: usize) {
        let old = self.rows;
        // hecs doubles its own columns. Batches of one size reuse each other's memory.
        let new = rows.max(old + old.clamp(16, 4096));
        let spawned = world.spawn_column_batch(B::batch((new - old) as u32)).next().map(|entity| entity.id());
        assert_eq!(
            self.archetype(world).ids().get(old).copied(),
            spawned,
            "hecs appends new entities to their archetype"
        );
        self.rows = new;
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

/// A table that is filled one row at a time. Finding a column costs more than writing a row, so rows reach the world
/// in small batches, the last of them when the table is read.
pub(crate) struct Filling<B> {
    table: Table<B>,
    len: usize,
    /// Rows up to here can be pushed without a look at the world.
    room: usize,
    /// How many rows have reached the world. Nothing panics while the lock is held, so it is never poisoned.
    stored: Mutex<usize>,
    /// The rest, each at its number modulo the length.
    batch: Box<[B; BATCH]>,
}

const BATCH: usize = 128;

impl<B: Columns + Copy + Default> Filling<B> {
    pub fn new(world: &mut World) -> Self {
        Self {
            table: Table::new(world, BATCH),
            len: 0,
            room: 0,
            stored: Mutex::new(0),
            batch: Box::new([B::default(); BATCH]),
        }
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn clear(&mut self) {
        (self.len, self.room, self.stored) = (0, 0, Mutex::new(0));
    }

    #[inline(always)]
    pub fn has_room(&self) -> bool {
        self.len < self.room
    }

    /// Makes room for the next rows, but for no more than `limit` in all.
    pub fn make_room(&mut self, world: &mut World, limit: usize) {
        self.stored(world);
        self.room = (self.len + 1).next_multiple_of(BATCH).min(limit);
        self.table.reserve(world, self.room);
    }

    /// Leaves no room, so that the next row takes the slow way.
    pub fn close(&mut self) {
        self.room = 0;
    }

    #[inline(always)]
    pub fn push(&mut self, row: B) {
        debug_assert!(self.has_room());
        let len = self.len;
        self.len = len + 1;
        self.batch[len % BATCH] = row;
    }

    /// Changes a row that has been pushed.
    #[inline]
    pub fn change<T: Component>(
        &mut self,
        world: &mut World,
        row: usize,
        part: fn(&mut B) -> &mut T,
        change: impl FnOnce(&mut T),
    ) {
        match row < *self.stored.get_mut().unwrap_or_else(PoisonError::into_inner) {
            true => change(&mut self.table.column_mut::<T>(world)[row]),
            false => change(part(&mut self.batch[row % BATCH])),
        }
    }

    /// The table, with every row in the world.
    pub fn stored(&self, world: &World) -> &Table<B> {
        let mut stored = self.stored.lock().unwrap_or_else(PoisonError::into_inner);
        // Only a first reader finds rows here, and so no column is borrowed yet.
        if *stored < self.len {
            B::store(&self.batch[*stored % BATCH..][..self.len - *stored], self.table.archetype(world), *stored);
            *stored = self.len;
        }
        &self.table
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

    #[inline]
    pub fn has_room(&self) -> bool {
        self.len < self.column.len()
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
