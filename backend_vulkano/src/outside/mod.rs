//! Resources that outlive a frame, as the engine holds them.

mod cell;
mod swapchain;
mod window;

pub(crate) use cell::{Cell, CellState, Fixed, Rest, Tracked};
pub(crate) use swapchain::Chain;
pub use window::{Window, WindowSettings};

use framewright::{CreateFlags, Desc, Queue, State, kind};
use std::fmt;
use std::marker::PhantomData;
use std::panic::Location;
use std::sync::Arc;
use vulkano::acceleration_structure::AccelerationStructure;
use vulkano::buffer::Subbuffer;
use vulkano::image::Image;

/// An [`External`], a [`History`] or a [`Persistent`].
pub trait Outside: sealed::HasCell {}

pub(crate) mod sealed {
    pub struct CellRef<'c>(pub(crate) &'c std::sync::Arc<super::Cell>);

    pub trait HasCell {
        fn cell(&self) -> CellRef<'_>;
    }
}

/// An image, buffer or acceleration structure that frames import. Its state is tracked from frame to frame.
///
/// Clones are the same resource. It is freed when the last is dropped and the GPU is done with it.
#[derive(Clone, Debug)]
pub struct External<K = kind::Image> {
    pub(crate) cell: Arc<Cell>,
    pub(crate) desc: Desc,
    kind: PhantomData<K>,
}

impl<K> External<K> {
    pub(crate) fn new(cell: Arc<Cell>, desc: Desc) -> Self {
        Self { cell, desc, kind: PhantomData }
    }

    /// Its kind and shape.
    pub fn desc(&self) -> Desc {
        self.desc
    }

    /// The same resource with its kind forgotten.
    pub fn any(&self) -> External<kind::Any> {
        External::new(self.cell.clone(), self.desc)
    }

    /// Says that the engine has used it outside any graph: last as `state`, on `queue`, which owns it now.
    pub fn set_state(&self, state: State, queue: Queue) {
        self.cell.set_state(state, queue);
    }

    /// The vulkano image. An export has one once its frame is submitted.
    pub fn image(&self) -> Option<Arc<Image>> {
        self.cell.hand_out()?.image().cloned()
    }

    /// The vulkano buffer. An export has one once its frame is submitted.
    pub fn buffer(&self) -> Option<Subbuffer<[u8]>> {
        self.cell.hand_out()?.bytes().cloned()
    }

    /// The vulkano acceleration structure. An export has one once its frame is submitted.
    pub fn acceleration_structure(&self) -> Option<Arc<AccelerationStructure>> {
        self.cell.hand_out()?.structure().cloned()
    }
}

/// A resource in two copies: the one that this frame writes, and the [`previous`](framewright::Select::previous)
/// frame's. Keep one for each view. It is made at its first use, and made again, as zeros, when its shape changes. It is
/// zeros too after a frame that did not both read and write it.
#[derive(Clone, Debug)]
pub struct History(pub(crate) Arc<Cell>);

/// A resource that passes change in place from frame to frame. It is made at its first use, and made again, as zeros,
/// when its shape changes.
#[derive(Clone, Debug)]
pub struct Persistent(pub(crate) Arc<Cell>);

macro_rules! made_on_use {
    ($($name:ident),*) => {$(
        impl $name {
            /// Makes it zeros again for the next frame that is declared, as after a camera cut.
            pub fn reset(&self) {
                self.0.reset();
            }

            /// Makes its image with these flags too, for views that its first frame does not ask for.
            pub fn with_flags(self, flags: CreateFlags) -> Self {
                self.0.state.lock().flags |= flags;
                self
            }
        }

        impl Outside for $name {}

        impl sealed::HasCell for $name {
            fn cell(&self) -> sealed::CellRef<'_> {
                sealed::CellRef(&self.0)
            }
        }
    )*};
}
made_on_use!(History, Persistent);

impl<K> Outside for External<K> {}

impl<K> sealed::HasCell for External<K> {
    fn cell(&self) -> sealed::CellRef<'_> {
        sealed::CellRef(&self.cell)
    }
}

/// A resource that the engine still held when its renderer was shut down.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Leak {
    /// Its name.
    pub name: Box<str>,
    /// The line that created it.
    pub created_at: &'static Location<'static>,
}

impl fmt::Display for Leak {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "`{}` is still held; it was created at {}:{}",
            self.name,
            self.created_at.file(),
            self.created_at.line()
        )
    }
}
