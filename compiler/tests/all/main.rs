//! The compiler's tests, through its public API.

#[cfg(feature = "report")]
mod report;
#[cfg(feature = "scene")]
mod scene;
