//! The backend on a real device. Every test fails if the validation layer has anything to say.

mod allocations;
#[cfg(feature = "variants")]
mod catalogue;
mod composition;
mod encoder;
mod failure;
mod frames;
mod modules;
mod outside;
mod render_passes;
mod soak;
mod soaking;
mod state;
mod streaming;
mod support;
mod threads;
mod timing;
mod toy;
#[cfg(feature = "variants")]
mod variants;
mod wgsl;
mod windows;
