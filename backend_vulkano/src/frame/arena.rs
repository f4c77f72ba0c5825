//! A frame's arena: callbacks and their parameters, with their destructors.

use bumpalo::Bump;
use std::ptr::NonNull;

type Destructor = (NonNull<()>, unsafe fn(NonNull<()>));

#[derive(Default)]
pub(super) struct Arena {
    bump: Bump,
    destructors: Vec<Destructor>,
}

// SAFETY: it holds `Send` values alone.
unsafe impl Send for Arena {}
// SAFETY: nothing can be done with a shared reference to it.
unsafe impl Sync for Arena {}

impl Arena {
    /// Moves `value` into the arena, where it stays until [`clear`](Self::clear).
    ///
    /// # Safety
    /// What `value` borrows must live until then.
    #[inline]
    pub unsafe fn alloc<T: Send>(&mut self, value: T) -> NonNull<()> {
        let place = NonNull::from(self.bump.alloc(value)).cast();
        if std::mem::needs_drop::<T>() {
            // SAFETY: `clear` calls it once, with the `T` above.
            self.destructors.push((place, |place| unsafe { place.cast::<T>().drop_in_place() }));
        }
        place
    }

    pub fn clear(&mut self) {
        while let Some((place, destroy)) = self.destructors.pop() {
            // SAFETY: the value is alive, and off the list now.
            unsafe { destroy(place) }
        }
        self.bump.reset();
    }
}

impl Drop for Arena {
    fn drop(&mut self) {
        self.clear();
    }
}
