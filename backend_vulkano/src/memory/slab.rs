//! A slab with generational keys: a lookup is an index and a comparison, and a key to a removed value finds nothing.

/// Names one value of a [`Slab`]. The default names none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Key {
    row: u32,
    generation: u32,
}

struct Row<T> {
    generation: u32,
    value: Option<T>,
}

pub(crate) struct Slab<T> {
    rows: Vec<Row<T>>,
    vacant: Vec<u32>,
}

impl<T> Default for Slab<T> {
    fn default() -> Self {
        Self { rows: Vec::new(), vacant: Vec::new() }
    }
}

impl<T> Slab<T> {
    pub fn insert(&mut self, value: T) -> Key {
        let row = self.vacant.pop().unwrap_or_else(|| {
            self.rows.push(Row { generation: 1, value: None });
            self.rows.len() as u32 - 1
        });
        let vacant = &mut self.rows[row as usize];
        vacant.value = Some(value);
        Key { row, generation: vacant.generation }
    }

    #[inline]
    pub fn get(&self, key: Key) -> Option<&T> {
        self.rows.get(key.row as usize).filter(|row| row.generation == key.generation)?.value.as_ref()
    }

    pub fn remove(&mut self, key: Key) -> Option<T> {
        let row = self.rows.get_mut(key.row as usize).filter(|row| row.generation == key.generation)?;
        let value = row.value.take()?;
        // A row whose generations have run out is never used again.
        if let Some(next) = row.generation.checked_add(1) {
            row.generation = next;
            self.vacant.push(key.row);
        }
        Some(value)
    }
}

#[test]
fn a_key_never_finds_a_later_value_in_its_row() {
    let mut slab = Slab::default();
    let first = slab.insert("first");
    assert_eq!(slab.get(Key::default()), None);
    assert_eq!(slab.remove(first), Some("first"));
    let second = slab.insert("second");
    assert_eq!(first.row, second.row);
    assert_eq!((slab.remove(first), slab.get(first), slab.get(second)), (None, None, Some(&"second")));
}
