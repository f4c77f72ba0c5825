//! A frame's arena: callbacks, their parameters and the blackboard, with their destructors.

use bumpalo::Bump;
use std::any::TypeId;
use std::ptr::NonNull;

type Destructor = (NonNull<()>, unsafe fn(NonNull<()>));

#[derive(Default)]
pub(super) struct Arena {
    bump: Bump,
    destructors: Vec<Destructor>,
    board: Vec<(TypeId, NonNull<()>)>,
}

// SAFETY: it holds `Send` values alone.
unsafe impl Send for Arena {}
// SAFETY: a shared reference to it reaches `Sync` values alone.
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

    pub fn post<T: Send + 'static>(&mut self, value: T) {
        // SAFETY: it borrows nothing.
        let place = unsafe { self.alloc(value) };
        self.board.push((TypeId::of::<T>(), place));
    }

    /// The latest `T` on the board.
    pub fn posted<T: Sync + 'static>(&self) -> Option<&T> {
        let (_, place) = self.board.iter().rfind(|(its, _)| *its == TypeId::of::<T>())?;
        // SAFETY: it is a `T`, and alive while it is on the board.
        Some(unsafe { place.cast().as_ref() })
    }

    pub fn posts(&self) -> usize {
        self.board.len()
    }

    /// Leaves only so many posts on the board.
    pub fn take_down(&mut self, posts: usize) {
        self.board.truncate(posts);
    }

    pub fn clear(&mut self) {
        self.board.clear();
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
