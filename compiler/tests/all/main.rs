//! The compiler's tests, through its public API.

mod checker;
mod properties;
mod report;
mod scene;
mod seeded;
