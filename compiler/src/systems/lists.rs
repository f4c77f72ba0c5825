//! Lists in an arena: filled, picked out, or grouped by a key.

use crate::Span;
use bumpalo::Bump;
use fixedbitset::FixedBitSet;

/// A vector in the compile's arena.
pub(crate) type List<'b, T> = bumpalo::collections::Vec<'b, T>;

/// `len` copies of `value` in the arena.
#[inline]
pub(crate) fn filled<T: Copy>(scratch: &Bump, len: usize, value: T) -> &mut [T] {
    scratch.alloc_slice_fill_copy(len, value)
}

/// Gives each group that had no row, and so is still 0, the end of the group before it.
#[inline]
pub(crate) fn fill_gaps(ends: &mut [u32]) {
    let mut last = 0;
    for end in ends {
        last = last.max(*end);
        *end = last;
    }
}

/// Empties `set` and makes room for `len` bits.
pub(crate) fn reset(set: &mut FixedBitSet, len: usize) {
    set.clear();
    set.grow(len);
}

/// The positions of the items that are `wanted`, with no branch for each.
#[inline]
pub(crate) fn positions<'b, T>(items: &[T], wanted: impl Fn(&T) -> bool, scratch: &'b Bump) -> &'b mut [u32] {
    let (found, mut count) = (filled(scratch, items.len(), 0), 0);
    for (at, item) in items.iter().enumerate() {
        found[count] = at as u32;
        count += usize::from(wanted(item));
    }
    &mut found[..count]
}

/// Each key with its position.
#[inline]
pub(crate) fn keyed(keys: &[u32]) -> impl Iterator<Item = (u32, u32)> + Clone {
    keys.iter().enumerate().map(|(at, &key)| (key, at as u32))
}

/// Items grouped by a small key, in one flat array.
pub(crate) struct Buckets<'b> {
    starts: &'b [u32],
    pub items: &'b mut [u32],
}

impl<'b> Buckets<'b> {
    /// A stable counting sort of `(key, item)` pairs.
    pub fn new(keys: usize, pairs: impl Iterator<Item = (u32, u32)> + Clone, scratch: &'b Bump) -> Self {
        let starts = filled(scratch, keys + 2, 0u32);
        pairs.clone().for_each(|(key, _)| starts[key as usize + 2] += 1);
        let mut total = 0;
        for start in &mut *starts {
            total += *start;
            *start = total;
        }
        let items = filled(scratch, starts[keys + 1] as usize, 0);
        pairs.for_each(|(key, item)| {
            let next = &mut starts[key as usize + 1];
            items[*next as usize] = item;
            *next += 1;
        });
        Self { starts: &starts[..=keys], items }
    }

    /// `starts` has each key's first item, and then the end.
    pub fn of_parts(starts: &'b [u32], items: &'b mut [u32]) -> Self {
        Self { starts, items }
    }

    #[inline]
    pub fn keys(&self) -> usize {
        self.starts.len() - 1
    }

    #[inline]
    pub fn span(&self, key: usize) -> Span {
        Span { start: self.starts[key], end: self.starts[key + 1] }
    }

    #[inline]
    pub fn of(&self, key: usize) -> &[u32] {
        &self.items[self.span(key).rows()]
    }

    #[inline]
    pub fn of_mut(&mut self, key: usize) -> &mut [u32] {
        let rows = self.span(key).rows();
        &mut self.items[rows]
    }
}
