//! Physical resources and the memory under them.

mod make;
mod object;
mod slab;
mod staging;
mod transients;

pub(crate) use make::{SHADING_RATE_USAGE, Unbound, allocate, format_features, lasting, vulkano_format};
pub(crate) use object::{Object, Storage, ViewKey, layers_of, subresource_range};
pub(crate) use slab::{Key, Slab};
pub(crate) use staging::{Staged, Staging};
pub(crate) use transients::{HeapId, Place, Transients};

use std::sync::Arc;

/// Objects that must live until the GPU has done some work.
pub(crate) type Keep = Vec<Arc<dyn Send + Sync>>;
