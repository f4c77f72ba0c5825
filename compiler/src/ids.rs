//! Typed row numbers, and the named enums that files and messages spell out.

macro_rules! ids {
    ($($(#[$doc:meta])* $vis:vis $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
        $vis struct $name(pub u32);

        impl $name {
            /// The row that this id stands for.
            #[inline]
            $vis const fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

ids! {
    /// A pass, by its position in the order of declaration.
    pub PassId;
    /// A resource, by its position in the order of declaration.
    pub ResourceId;
    /// One pass's use of one resource, by its position in the order of declaration.
    pub UseId;
    /// A row of [`Plan::instances`](crate::Plan::instances).
    pub InstanceId;
    /// A row of [`Plan::waves`](crate::Plan::waves).
    pub WaveId;
}

/// Consecutive rows of a table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    /// The first row.
    pub start: u32,
    /// One past the last row.
    pub end: u32,
}

impl Span {
    /// The rows from `start` up to, and not including, `end`.
    #[inline]
    pub const fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end as u32 }
    }

    /// The rows, for indexing.
    #[inline]
    pub const fn rows(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }

    /// How many rows there are.
    #[inline]
    pub const fn len(self) -> usize {
        (self.end - self.start) as usize
    }

    /// Whether there are none.
    #[inline]
    pub const fn is_empty(self) -> bool {
        self.start == self.end
    }
}

/// Defines an enum whose variants have the names used in scene files, reports and messages.
macro_rules! named_enum {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $text:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum $name { $($(#[$doc])* $variant,)* }

        impl $name {
            /// Every variant, in order.
            pub const ALL: [Self; [$($text),*].len()] = [$(Self::$variant),*];

            /// The name in scene files and reports.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $text,)* }
            }

            /// The variant with this name.
            pub fn from_name(name: &str) -> Option<Self> {
                match name { $($text => Some(Self::$variant),)* _ => None }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.name())
            }
        }
    };
}
pub(crate) use named_enum;
