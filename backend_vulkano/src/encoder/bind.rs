//! The things that a command can be given.

use crate::Sampler;
use crate::bindless::FrameTable;
use bytemuck::NoUninit;
use framewright::{Handle, Part, Range, Select, Selection, kind};
use std::sync::Arc;
use vulkano::acceleration_structure::AccelerationStructure;
use vulkano::buffer::Subbuffer;
use vulkano::image::view::ImageView;

#[derive(Clone, Copy, Debug)]
pub(super) enum Source<'b> {
    Nothing,
    Part(Part<kind::Any>),
    Nth(usize, Selection),
    View(&'b Arc<ImageView>),
    Buffer(&'b Subbuffer<[u8]>),
    Structure(&'b Arc<AccelerationStructure>),
    Table(&'b FrameTable),
    Bytes(&'b [u8]),
    Array(&'b [Bind<'b>]),
}

/// Something for a shader or a command to use. These convert into one:
///
/// - A handle, or a part of one. It stands for the pass's declared use that suits the binding, and may narrow it.
/// - [`Nth`], for a use by its position.
/// - A [`Sampler`], or a reference to a [`FrameTable`].
/// - A reference to one of the engine's own read-only assets, which need no declaring: an `Arc<ImageView>` in the
///   layout `SHADER_READ_ONLY_OPTIMAL`, a `Subbuffer` or an `Arc<AccelerationStructure>`. Off the graphics queue, an
///   asset must be shared concurrently, as those of [`Renderer::image_asset`](crate::Renderer::image_asset) are.
#[derive(Clone, Copy, Debug)]
pub struct Bind<'b> {
    pub(super) source: Source<'b>,
    pub(super) sampler: Option<Sampler>,
}

impl<'b> Bind<'b> {
    /// Fills the place of a binding that the shader does not use.
    pub const NONE: Self = Self::of(Source::Nothing);

    const fn of(source: Source<'b>) -> Self {
        Self { source, sampler: None }
    }

    /// A value that is copied into a read-only buffer for this frame, such as a block of uniforms.
    pub fn data(value: &'b impl NoUninit) -> Self {
        Self::bytes(bytemuck::bytes_of(value))
    }

    /// Bytes that are copied into a read-only buffer for this frame.
    pub fn bytes(bytes: &'b [u8]) -> Self {
        Self::of(Source::Bytes(bytes))
    }

    /// The elements of a binding that is an array.
    pub fn array(elements: &'b [Bind<'b>]) -> Self {
        Self::of(Source::Array(elements))
    }
}

impl Sampler {
    /// An image with this sampler, for a combined binding such as GLSL's `sampler2D`.
    pub fn with<'b>(self, image: impl Into<Bind<'b>>) -> Bind<'b> {
        Bind { sampler: Some(self), ..image.into() }
    }
}

/// A use of the pass, by its position among those that the pass declared, from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Nth(pub usize);

impl Nth {
    /// A range inside the use, counted from the start of the resource.
    pub fn within<'b>(self, range: Range) -> Bind<'b> {
        let span = |span: framewright::Span| Some([span.start, span.end.saturating_sub(span.start)]);
        let selection = match range {
            Range::Image(part) => Selection {
                mips: span(part.mips),
                layers: span(part.layers),
                aspect: Some(part.aspects),
                ..Selection::default()
            },
            Range::Bytes { start, end } => {
                Selection { bytes: Some([start, end.saturating_sub(start)]), ..Selection::default() }
            }
        };
        Bind::of(Source::Nth(self.0, selection))
    }
}

macro_rules! conversions {
    ($([$($generics:tt)*] $value:ident: $from:ty => $bind:expr;)*) => {$(
        impl<'b, $($generics)*> From<$from> for Bind<'b> {
            #[inline]
            fn from($value: $from) -> Self {
                $bind
            }
        }
    )*};
}

conversions! {
    [K] handle: Handle<K> => handle.part().into();
    [K] part: Part<K> => Self::of(Source::Part(part.any()));
    [] table: &'b FrameTable => Self::of(Source::Table(table));
    [] nth: Nth => Self::of(Source::Nth(nth.0, Selection::default()));
    [] sampler: Sampler => sampler.with(Self::NONE);
    [] view: &'b Arc<ImageView> => Self::of(Source::View(view));
    [T: ?Sized] buffer: &'b Subbuffer<T> => Self::of(Source::Buffer(buffer.as_bytes()));
    [] structure: &'b Arc<AccelerationStructure> => Self::of(Source::Structure(structure));
}

/// What to bind to one descriptor set: item `n` goes to binding `n`. Tuples, arrays and slices are such lists.
pub trait Bindings<'b> {
    /// The items.
    fn items(self) -> impl AsRef<[Bind<'b>]>;
}

impl<'b> Bindings<'b> for &[Bind<'b>] {
    fn items(self) -> impl AsRef<[Bind<'b>]> {
        self
    }
}

impl<'b> Bindings<'b> for &Vec<Bind<'b>> {
    fn items(self) -> impl AsRef<[Bind<'b>]> {
        self
    }
}

impl<'b, T: Into<Bind<'b>>, const N: usize> Bindings<'b> for [T; N] {
    #[inline]
    fn items(self) -> impl AsRef<[Bind<'b>]> {
        self.map(Into::into)
    }
}

macro_rules! tuples {
    () => {
        impl<'b> Bindings<'b> for () {
            fn items(self) -> impl AsRef<[Bind<'b>]> {
                [Bind::NONE; 0]
            }
        }
    };
    ($first:ident $First:ident $($item:ident $Item:ident)*) => {
        impl<'b, $First: Into<Bind<'b>>, $($Item: Into<Bind<'b>>),*> Bindings<'b> for ($First, $($Item,)*) {
            #[inline]
            fn items(self) -> impl AsRef<[Bind<'b>]> {
                let ($first, $($item,)*) = self;
                [$first.into(), $($item.into()),*]
            }
        }
        tuples!($($item $Item)*);
    };
}
tuples!(a A b B c C d D e E f F g G h H i I j J k K l L m M n N o O p P);
