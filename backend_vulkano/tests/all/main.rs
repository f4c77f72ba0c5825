//! The backend on a real device. Every test fails if the validation layer has anything to say.

mod allocations;
mod composition;
mod encoder;
mod failure;
mod frames;
mod modules;
mod outside;
mod render_passes;
mod soak;
mod soaking;
mod support;
mod threads;
mod timing;
mod toy;
mod wgsl;
mod windows;
