//! Turns a pass's `cost_us` and `share` into idle work of that length and width on this device.

use super::shader::GROUP;
use framewright::{Device, PassDecl};

/// No pass idles for longer, since a driver resets a device that seems to hang.
const LONGEST_US: f32 = 500_000.0;

/// How fast one kind of shader goes round the idle loop.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Pace {
    pub spins_per_us: f32,
    /// The lanes that can spin at once without slowing each other.
    pub full_lanes: f32,
    pub most_spins: u32,
}

/// The default makes no pass idle.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Paces {
    pub compute: Pace,
    pub raster: Pace,
}

impl Pace {
    /// How many lanes of a pass spin, and how often.
    pub fn spins(&self, pass: &PassDecl, lanes: u32) -> (u32, u32) {
        let Some(cost_us) = pass.cost_us else { return (0, 0) };
        let share = pass.share.unwrap_or(lanes as f32 / Device::desktop().full_texels).min(1.0);
        let spins = (cost_us.min(LONGEST_US) * self.spins_per_us) as u32;
        (((share * self.full_lanes) as u32).max(1), spins.min(self.most_spins))
    }

    /// Finds the pace from `time`, which gives the microseconds that some lanes take to spin some number of times.
    pub fn measure<E>(is_software: bool, mut time: impl FnMut(u32, u32) -> Result<f32, E>) -> Result<Self, E> {
        // Lavapipe ends a shader's loops, those that write included, after 65,535 rounds in all.
        let (wide, spins, most_spins) =
            if is_software { (16 * GROUP, 4096, 30_000) } else { (1 << 18, 1024, u32::MAX) };
        let mut added_by_spinning = |lanes| Ok((time(lanes, spins)? - time(lanes, 0)?).max(1.0));
        let (narrow_us, wide_us): (f32, f32) = (added_by_spinning(1)?, added_by_spinning(wide)?);
        Ok(Self {
            spins_per_us: spins as f32 / narrow_us,
            full_lanes: wide as f32 * (narrow_us / wide_us).min(1.0),
            most_spins,
        })
    }

    /// The pace at which a pass with a cost and a share of 1 has `lanes` spin `spins` times.
    pub fn exactly(lanes: u32, spins: u32) -> Self {
        Self { spins_per_us: spins as f32, full_lanes: lanes as f32, most_spins: spins }
    }
}
