//! What a renderer needs around its graph. Each module stands alone, and costs a frame nothing unless it is used.

pub mod acceleration;
pub mod bindless;
pub mod disk_cache;
pub mod formats;
pub mod streaming;
pub mod upscale;
#[cfg(feature = "variants")]
pub mod variants;
mod worker;
