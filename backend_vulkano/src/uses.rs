//! Structs of typed uses, which both declare a pass and are what its callback receives.
//!
//! ```
//! use framewright_vulkano::prelude::*;
//! use framewright_vulkano::uses::{BlitDst, BlitSrc};
//!
//! framewright_vulkano::uses! {
//!     /// Shrinks one image into another.
//!     struct Shrink => ResolvedShrink {
//!         from: BlitSrc,
//!         to: BlitDst,
//!     }
//! }
//!
//! let renderer = Gpu::headless()?.renderer()?;
//! let mut frame = renderer.begin_frame();
//! let large = frame.image("large", ImageDesc::new(Format::R8G8B8A8_UNORM, [8, 8]));
//! let small = frame.image("small", ImageDesc::new(Format::R8G8B8A8_UNORM, [2, 1]));
//! frame.clear(large, 1.0);
//! frame.transfer("shrink").run_with(Shrink { from: large.into(), to: small.discard().into() }, |pass, uses| {
//!     assert_eq!(uses.to.extent, [2, 1, 1]);
//!     pass.blit(uses.from, uses.to, Filter::Linear);
//! });
//! let pixels = frame.readback(small);
//! frame.submit()?;
//! assert_eq!(pixels.wait()?, [255; 8]);
//! # Ok::<(), framewright_vulkano::Error>(())
//! ```

use crate::{Bind, Encoder, Nth, PassBuilder};
use framewright::{Access, DeclarePass, Format, Handle, Load, Part, Pass, Select, SelectImage, kind};

/// One typed use, an `Option` or an array of such, or a struct of them made by [`uses!`](crate::uses!).
pub trait Uses {
    /// Where its uses stand among the pass's.
    type Places: Send + 'static;
    /// What the callback receives.
    type Resolved;

    /// Adds the uses to a pass.
    #[track_caller]
    fn declare(self, pass: &mut PassBuilder<'_, '_>) -> Self::Places;

    /// Looks them up while the pass is recorded.
    fn resolve(places: &Self::Places, pass: &Encoder<'_>) -> Self::Resolved;
}

/// One use of an image, as its callback receives it. Commands take it as they take a handle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ResolvedImage {
    place: Nth,
    /// The part in use of its first mip.
    pub extent: [u32; 3],
    /// The format that it is viewed as.
    pub format: Format,
}

/// One use of a buffer or an acceleration structure, as its callback receives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ResolvedBytes {
    place: Nth,
    /// The length of its range.
    pub len: u64,
}

impl From<ResolvedImage> for Bind<'_> {
    fn from(image: ResolvedImage) -> Self {
        image.place.into()
    }
}

impl From<ResolvedBytes> for Bind<'_> {
    fn from(bytes: ResolvedBytes) -> Self {
        bytes.place.into()
    }
}

impl Encoder<'_> {
    fn declared_use(&self, place: Nth) -> (framewright::Use, framewright::Desc) {
        let used = self.nth_use(place.0).expect("the place is one that `declare` gave for this pass");
        (used, self.declared.resource(used.resource).desc)
    }

    fn resolve_image_use(&self, place: Nth) -> ResolvedImage {
        let (used, desc) = self.declared_use(place);
        let format = used.view_format(desc.image().expect("the use was declared of an image").format);
        ResolvedImage { place, extent: self.extent_of(place), format }
    }

    fn resolve_bytes_use(&self, place: Nth) -> ResolvedBytes {
        let (used, desc) = self.declared_use(place);
        ResolvedBytes { place, len: desc.bytes_of(used.range) }
    }
}

impl<'a> PassBuilder<'_, 'a> {
    /// Declares a struct of uses, and sets what the pass records with them, as [`run`](Self::run) does.
    #[track_caller]
    pub fn run_with<U: Uses>(
        mut self,
        uses: U,
        mut record: impl FnMut(&mut Encoder<'_>, U::Resolved) + Send + 'a,
    ) -> Pass {
        let places = uses.declare(&mut self);
        self.run(move |pass| {
            let resolved = U::resolve(&places, pass);
            record(pass, resolved);
        })
    }

    #[track_caller]
    fn add_typed(&mut self, access: Access, part: Part<kind::Any>) -> Nth {
        let place = Nth(self.uses_so_far());
        self.builder().add_use(access, part, None);
        place
    }
}

macro_rules! typed_uses {
    ($kind:ident, $resolved:ident, $resolve:ident: $($name:ident => $access:ident),*) => {$(
        #[doc = concat!("A use of a [`", stringify!($kind), "`](framewright::", stringify!($kind), ") as [`Access::", stringify!($access), "`].")]
        #[derive(Clone, Copy, Debug)]
        pub struct $name(pub Part<kind::$kind>);

        impl From<Handle<kind::$kind>> for $name {
            fn from(handle: Handle<kind::$kind>) -> Self {
                Self(handle.part())
            }
        }

        impl From<Part<kind::$kind>> for $name {
            fn from(part: Part<kind::$kind>) -> Self {
                Self(part)
            }
        }

        impl Uses for $name {
            type Places = Nth;
            type Resolved = $resolved;

            fn declare(self, pass: &mut PassBuilder<'_, '_>) -> Nth {
                pass.add_typed(Access::$access, self.0.any())
            }

            fn resolve(place: &Nth, pass: &Encoder<'_>) -> $resolved {
                pass.$resolve(*place)
            }
        }
    )*};
}

typed_uses!(Image, ResolvedImage, resolve_image_use:
    Sampled => Sampled, Input => Input, Color => Color, Depth => Depth, DepthRead => DepthRead,
    ShadingRate => ShadingRate, BlitSrc => BlitSrc, BlitDst => BlitDst, ImageRead => StorageRead,
    ImageWrite => StorageWrite, ImageReadWrite => StorageReadWrite, ImageCopySrc => CopySrc, ImageCopyDst => CopyDst
);
typed_uses!(Buffer, ResolvedBytes, resolve_bytes_use:
    Uniform => Uniform, Vertex => Vertex, Index => Index, Indirect => Indirect, BufferRead => StorageRead,
    BufferWrite => StorageWrite, BufferReadWrite => StorageReadWrite, BufferCopySrc => CopySrc,
    BufferCopyDst => CopyDst, AccelInput => AccelInput, AccelScratch => AccelScratch
);
typed_uses!(AccelerationStructure, ResolvedBytes, resolve_bytes_use: AccelRead => AccelRead, AccelBuild => AccelBuild);

impl Color {
    /// A colour attachment that starts as `load` says. One made with `into` keeps its contents.
    pub fn new(image: impl SelectImage, load: Load) -> Self {
        Self(Part { load, ..image.part() })
    }
}

impl Depth {
    /// A depth attachment that starts as `load` says. One made with `into` keeps its contents.
    pub fn new(image: impl SelectImage, load: Load) -> Self {
        Self(Part { load, ..image.part() })
    }
}

impl<U: Uses> Uses for Option<U> {
    type Places = Option<U::Places>;
    type Resolved = Option<U::Resolved>;

    fn declare(self, pass: &mut PassBuilder<'_, '_>) -> Self::Places {
        Some(self?.declare(pass))
    }

    fn resolve(places: &Self::Places, pass: &Encoder<'_>) -> Self::Resolved {
        places.as_ref().map(|places| U::resolve(places, pass))
    }
}

impl<U: Uses, const N: usize> Uses for [U; N] {
    type Places = [U::Places; N];
    type Resolved = [U::Resolved; N];

    fn declare(self, pass: &mut PassBuilder<'_, '_>) -> Self::Places {
        self.map(|uses| uses.declare(pass))
    }

    fn resolve(places: &Self::Places, pass: &Encoder<'_>) -> Self::Resolved {
        places.each_ref().map(|places| U::resolve(places, pass))
    }
}

/// Defines a struct of [`uses`](mod@crate::uses), and after `=>` the struct that a callback receives for it.
#[macro_export]
macro_rules! uses {
    ($(#[$meta:meta])* $vis:vis struct $name:ident => $resolved:ident {
        $($(#[$doc:meta])* $field_vis:vis $field:ident: $use:ty),* $(,)?
    }) => {
        $(#[$meta])*
        $vis struct $name {
            $($(#[$doc])* $field_vis $field: $use,)*
        }

        #[doc = concat!("What a callback receives for a [`", stringify!($name), "`].")]
        $vis struct $resolved {
            $($(#[$doc])* $field_vis $field: <$use as $crate::uses::Uses>::Resolved,)*
        }

        impl $crate::uses::Uses for $name {
            type Places = ($(<$use as $crate::uses::Uses>::Places,)*);
            type Resolved = $resolved;

            fn declare(self, pass: &mut $crate::PassBuilder<'_, '_>) -> Self::Places {
                ($($crate::uses::Uses::declare(self.$field, pass),)*)
            }

            fn resolve(($($field,)*): &Self::Places, pass: &$crate::Encoder<'_>) -> $resolved {
                $resolved { $($field: <$use as $crate::uses::Uses>::resolve($field, pass),)* }
            }
        }
    };
}
