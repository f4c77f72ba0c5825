//! The compiler's tests, through its public API.

mod checker;
mod errors;
mod frames;
mod plans;
mod properties;
mod report;
mod scene;
mod seeded;
