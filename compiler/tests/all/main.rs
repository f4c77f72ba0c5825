//! The compiler's tests, through its public API.

mod checker;
mod properties;
#[cfg(feature = "report")]
mod report;
#[cfg(feature = "scene")]
mod scene;
mod seeded;
