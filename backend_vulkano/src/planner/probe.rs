//! Work of a known length that fills the device. What a pass adds to its time shows how much the pass fills.

use crate::device::Context;
use crate::{Pipeline, Shader};
use std::sync::LazyLock;
use vulkano::device::physical::PhysicalDeviceType;

#[derive(Clone, Copy)]
pub(crate) struct Probe {
    /// The length of each invocation's loop.
    pub rounds: u32,
}

impl Probe {
    /// The probe that finds the device's speed.
    pub const FIRST: Self = Self { rounds: 512 };

    pub fn pipeline() -> &'static Pipeline {
        static PIPELINE: LazyLock<Pipeline> = LazyLock::new(|| Pipeline::compute(&Shader::probe()));
        &PIPELINE
    }

    /// Enough workgroups to fill the device several times over.
    pub fn groups(context: &Context) -> u32 {
        if context.properties().device_type == PhysicalDeviceType::Cpu { 32 } else { 16_384 }
    }
}
