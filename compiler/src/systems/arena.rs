//! Memory that is emptied, and then used again without allocating.

use bumpalo::Bump;

#[derive(Default)]
pub(crate) struct Arena(Bump);

impl Arena {
    /// Spares a new arena from growing by doubling. Bytes that are never used cost no page.
    pub fn expect(&mut self, bytes: usize) {
        if self.0.allocated_bytes() == 0 {
            self.0 = Bump::with_capacity(bytes);
        }
    }

    /// Empties the arena, and leaves it one chunk that holds all that it has held.
    pub fn fresh(&mut self) -> &Bump {
        let used = self.0.allocated_bytes();
        self.0.reset();
        if self.0.allocated_bytes() < used {
            self.0 = Bump::with_capacity(used);
        }
        &self.0
    }
}
