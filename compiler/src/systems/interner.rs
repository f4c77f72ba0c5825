//! Numbers for descriptions, kept from compile to compile. Frames repeat a few, which a small table answers.

use ahash::AHashMap;

const RECENT: usize = 1024;

/// Numbers keys of `N` words in the order that they are added.
pub(crate) struct Interner<const N: usize> {
    /// A guess at the number, by a hash of the key.
    recent: Box<[u32; RECENT]>,
    keys: Vec<[u64; N]>,
    numbers: AHashMap<[u64; N], u32>,
}

impl<const N: usize> Default for Interner<N> {
    fn default() -> Self {
        Self { recent: Box::new([0; RECENT]), keys: Vec::new(), numbers: AHashMap::default() }
    }
}

impl<const N: usize> Interner<N> {
    pub fn len(&self) -> usize {
        self.keys.len()
    }

    /// Whether it holds far more keys than a frame of `items` can have, as when sizes change every frame.
    pub fn is_stale(&self, items: usize) -> bool {
        self.len() > items + 256
    }

    pub fn clear(&mut self) {
        self.keys.clear();
        self.numbers.clear();
    }

    #[inline(always)]
    fn slot(key: [u64; N]) -> usize {
        let mixed = key.into_iter().fold(0, |mixed: u64, word| mixed.rotate_left(21) ^ word);
        (mixed.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - RECENT.ilog2())) as usize
    }

    /// The key's number, which is the count of keys so far if it is new.
    #[inline(always)]
    pub fn number(&mut self, key: [u64; N]) -> u32 {
        let guess = self.recent[Self::slot(key)];
        match self.keys.get(guess as usize) {
            Some(known) if (0..N).fold(0, |differ, at| differ | known[at] ^ key[at]) == 0 => guess,
            _ => self.look_up(key),
        }
    }

    #[cold]
    #[inline(never)]
    fn look_up(&mut self, key: [u64; N]) -> u32 {
        let number = *self.numbers.entry(key).or_insert_with(|| {
            self.keys.push(key);
            self.keys.len() as u32 - 1
        });
        self.recent[Self::slot(key)] = number;
        number
    }
}
