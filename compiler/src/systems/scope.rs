//! A [`Scope`] in one word, so that the sweeps join and test it with one instruction.

use crate::{Accesses, Scope, Stages};
use std::ops::{BitAnd, BitOr, BitOrAssign};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct ScopeBits(u64);

impl ScopeBits {
    pub const NONE: Self = Self(0);

    #[inline(always)]
    pub const fn new(stages: Stages, accesses: Accesses) -> Self {
        Self(stages.bits() as u64 | (accesses.bits() as u64) << 32)
    }

    /// These stages, with no access.
    #[inline(always)]
    pub const fn of(stages: Stages) -> Self {
        Self::new(stages, Accesses::empty())
    }

    #[inline(always)]
    pub const fn stages(self) -> Stages {
        Stages::from_bits_retain(self.0 as u32)
    }

    #[inline(always)]
    pub const fn accesses(self) -> Accesses {
        Accesses::from_bits_retain((self.0 >> 32) as u32)
    }

    #[inline(always)]
    pub const fn in_stages(self, stages: Stages) -> Self {
        Self::new(stages, self.accesses())
    }

    /// Whether no stage is named.
    #[inline(always)]
    pub const fn is_empty(self) -> bool {
        self.stages().is_empty()
    }

    #[inline(always)]
    pub const fn contains(self, other: Self) -> bool {
        other.0 & !self.0 == 0
    }

    /// Itself if `wanted`, and else nothing, with no branch.
    #[inline(always)]
    pub fn only_if(self, wanted: bool) -> Self {
        Self(std::hint::select_unpredictable(wanted, self.0, 0))
    }
}

impl From<Scope> for ScopeBits {
    #[inline(always)]
    fn from(scope: Scope) -> Self {
        Self::new(scope.stages, scope.accesses)
    }
}

impl From<ScopeBits> for Scope {
    #[inline(always)]
    fn from(bits: ScopeBits) -> Self {
        Self::new(bits.stages(), bits.accesses())
    }
}

impl BitOr for ScopeBits {
    type Output = Self;

    #[inline(always)]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for ScopeBits {
    type Output = Self;

    #[inline(always)]
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl BitOrAssign for ScopeBits {
    #[inline(always)]
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}
